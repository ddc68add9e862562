"""`gridcheck vendor`, and what an engine then does with the folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from gridcheck.cli.main import main
from gridcheck.data import data_folder
from gridcheck.parity import vendor as vendoring
from gridcheck.parity.families import FAMILIES, files_of
from gridcheck.runner.sources import inline_includes

STAND_IN = Path(__file__).with_name("recorder_native")
# Names that engines and Apple's headers define.
HOST_NEIGHBOUR = """#define require(condition, label) if (!(condition)) goto label
#define UNROLL 4
struct block_q8_0 { short d; };
struct PipelineCache {};
"""
KERNEL_NEIGHBOUR = """using namespace metal;
#define UNROLL 4
#define SIMD_WIDTH 64
struct block_q8_0 { half d; };
inline void require(bool) {}
inline void dequantize(device const block_q8_0* block) {}
kernel void moe_plan(device block_q8_0* out [[buffer(0)]]) { dequantize(out); }
"""
KERNELS = {
    "qmm": ["gck_qmm_t_half_gs64_b4_bm32_bn32_alN_true"],
    "moe": ["gck_moe_plan", "gck_moe_gate_up_q4_k_16_16_128_2", "gck_moe_down_q8_0_16_64_32_2", "gck_moe_combine"],
    "matvec": ["gck_matvec_ptq1_0_c3"],
}


@pytest.fixture
def vendor(capsys):
    def run(folder, *families):
        return main(["vendor", str(folder), *(f"--family={family}" for family in families)]), *capsys.readouterr()

    return run


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_families_hold_every_shipped_file():
    vendored = {name for family in FAMILIES for name in files_of(family)}
    assert set(contents(data_folder("metal"))) - vendored == {"gridcheck.toml"}


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_builds_alone_and_beside_an_engines_names(family, tmp_path, vendor, cpu):
    folder, build = tmp_path / "third party" / "gck", tmp_path / "build"
    assert vendor(folder, family)[0] == 0
    (tmp_path / "engine.h").write_text(HOST_NEIGHBOUR)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(engine CXX)\nset(APPLE OFF)\n"
        f'add_compile_options(-Wall -Wextra -Werror -include "{tmp_path}/engine.h")\n'
        'add_subdirectory("third party/gck" gck)\n'
    )
    subprocess.run(
        ["cmake", "-S", tmp_path, "-B", build, f"-DMETAL_CPP_DIR={STAND_IN}", "-DGCK_EXAMPLES=ON"], check=True
    )
    subprocess.run(["cmake", "--build", build], check=True)
    example = build / "gck" / f"{family}_example"
    *launches, last = subprocess.run([example], check=True, capture_output=True, text=True).stdout.splitlines()
    assert ([json.loads(line)["kernel"] for line in launches], last) == (KERNELS[family], "done")

    lacking = os.environ | {"LIBRARY_LACKS": KERNELS[family][-1]}
    failed = subprocess.run([example], env=lacking, capture_output=True, text=True)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert f"{KERNELS[family][-1]}: the stand-in has no such function" in failed.stderr

    cpu.require(KERNEL_NEIGHBOUR + inline_includes(folder / f"{family}.metal"), KERNELS[family][:2])


@pytest.mark.slow
def test_check_and_parity_take_the_folder(tmp_path, vendor, compile_cache, capsys):
    vendor(tmp_path, "matvec")
    assert main(["check", str(tmp_path), "--strict", "--no-cache", "-j1"]) == 0
    assert main(["parity", str(tmp_path), "--backend=cpu", f"--cache-dir={compile_cache}"]) == 0
    assert "qmm" not in capsys.readouterr().out


def test_an_edit_is_kept_and_another_family_can_join(tmp_path, vendor):
    vendor(tmp_path, "qmm")
    (tmp_path / "qmm.cpp").write_text("// mine")
    (tmp_path / "simd.h").write_bytes((tmp_path / "simd.h").read_bytes().replace(b"\n", b"\r\n"))
    status, out, _ = vendor(tmp_path, "moe")
    assert (status, (tmp_path / "qmm.cpp").read_text()) == (0, "// mine")
    for line in ("qmm.cpp: kept, with your edits", "simd.h: unchanged", "moe.metal: added"):
        assert line in out


def test_a_new_release_updates_all_files_or_none(tmp_path, vendor, monkeypatch):
    folder, newer = tmp_path / "kernels", shutil.copytree(data_folder("metal"), tmp_path / "newer")
    vendor(folder, "qmm", "matvec")
    for name in ("qmm.cpp", "simd.h"):
        (newer / name).write_text("// newer")
    monkeypatch.setattr(vendoring, "data_folder", lambda _: newer)
    original = (folder / "qmm.cpp").read_bytes()
    (folder / "qmm.cpp").write_text("// mine")
    before = contents(folder)
    status, _, err = vendor(folder, "matvec")
    assert (status, contents(folder)) == (2, before)
    assert "qmm.cpp" in err
    (folder / "qmm.cpp").write_bytes(original)
    assert vendor(folder, "matvec")[0] == 0
    assert contents(folder)["qmm.cpp"] == contents(folder)["simd.h"] == b"// newer"


@pytest.mark.parametrize(
    ("name", "cause"), [("CMakeLists.txt", "your own"), ("examples", "your own"), (vendoring.RECORD, "is damaged")]
)
def test_what_the_user_had_there_stops_the_copy(tmp_path, vendor, name, cause):
    (tmp_path / name).write_text("mine")
    status, _, err = vendor(tmp_path)
    assert (status, contents(tmp_path)) == (2, {name: b"mine"})
    assert cause in err
    assert "is not a folder" in vendor(tmp_path / name)[2]
