import json
import sys
from xml.etree import ElementTree

import pytest
from parity.mutations import Mutation

from gridcheck.cli.main import main
from gridcheck.parity.dtypes import HALF
from gridcheck.parity.qmm import QmmCase


@pytest.fixture
def parity(compile_cache, capsys):
    def run(*words):
        status = main(["parity", "--backend=cpu", "--family=matvec", f"--cache-dir={compile_cache}", *map(str, words)])
        return status, *capsys.readouterr()

    return run


def test_json_has_the_documented_fields(parity):
    status, out, err = parity("--format=json", "--bench")
    report = json.loads(out)
    assert (status, err, report["version"], report["backend"]) == (0, "", 1, "cpu")
    first = report["cases"][0]
    assert (first["family"], first["kernel"], first["status"]) == ("matvec", "gck_matvec_ptq1_0_c1", "pass")
    assert (first["shape"], first["sampled"]) == ({"rows": 13, "columns": 1, "depth": 384}, False)
    assert 0 < first["error"] < 1e-6
    assert all("time" not in each["metric"] for each in report["bench"])


def test_junit_survives_markup_and_control_characters(parity, tmp_path):
    edit = ("matvec.metal", '== GCK_PTQ1_BLOCK_BYTES, "GGUF layout"', '== 29, "<a & b> \x1b[31m"')
    folder = Mutation("assertion", "matvec", (edit,)).apply(tmp_path)
    assert parity(folder, "--format=junit", f"--output={tmp_path / 'report.xml'}")[:2] == (1, "")
    root = ElementTree.parse(tmp_path / "report.xml").getroot()
    failures = root.findall(".//failure")
    assert int(root.get("failures")) == len(failures) > 0
    assert "<a & b>" in failures[0].text


def test_a_project_folder_and_verbose(parity, tmp_path):
    Mutation("copy", "matvec", ()).apply(tmp_path)
    status, out, _ = parity(tmp_path, "--verbose")
    assert status == 0
    assert "PASS matvec rows=13 columns=5 depth=384\n  launches gck_matvec_ptq1_0_c3" in out


def test_metal_without_pyobjc_exits_2(parity, monkeypatch):
    monkeypatch.setitem(sys.modules, "Metal", None)
    status, out, err = parity("--backend=metal")
    assert (status, out) == (2, "")
    assert "the metal back end cannot run" in err


def test_bad_input_exits_2_with_its_cause(parity, tmp_path, monkeypatch):
    def fails_with(cause, *words):
        status, _, err = parity(*words)
        assert status == 2
        assert cause in err

    fails_with("is not a folder", tmp_path / "absent")
    fails_with("should have matvec.metal", tmp_path)
    fails_with("cannot write", f"--output={tmp_path}")
    folder = Mutation("copy", "matvec", ()).apply(tmp_path)
    fails_with("would overwrite a source file", folder, f"--output={folder / 'matvec.metal'}")
    fails_with("cannot create the cache folder", f"--cache-dir={folder / 'qmm.h'}")
    (folder / "simd.h").unlink()
    fails_with("simd.h", folder)
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    fails_with("CXX is")


def test_compiled_kernels_are_reused_until_their_source_changes(runner, runner_for, toolchain, tmp_path):
    def modules_after(runner):
        assert runner.run([QmmCase(HALF, 64, 4, 2, 32, 64)])[0].status == "pass"
        return set(toolchain.folder.glob("*.so"))

    before = modules_after(runner)
    assert modules_after(runner_for(Mutation("copy", "qmm", ()).apply(tmp_path / "same"))) == before
    edit = ("qmm.metal", "16 / int(sizeof(T))", "32 / int(sizeof(T))")
    assert modules_after(runner_for(Mutation("padding", "qmm", (edit,)).apply(tmp_path / "changed"))) > before
