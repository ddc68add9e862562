"""After an edit, only the launches whose evaluation or kernels changed are judged again."""

import shutil

import pytest
from sample_engine import CHECKOUT, break_fill, edit, write_engine

import gridcheck
from gridcheck import budget
from gridcheck.checks.judge import Judge

UNRELATED = '\n// a note\nstatic_assert(1 > 0, "");\n'


@pytest.fixture
def judged(monkeypatch, tmp_path_factory):
    """Gives the functions judged since it was last called. Workers are forks, so they tell through a file."""
    log = tmp_path_factory.mktemp("log") / "judged"
    real = Judge.of_kernels

    def spy(judge, subject, only):
        with log.open("a") as file:
            print(subject.site.function, file=file)
        return real(judge, subject, only)

    def since():
        names = set(log.read_text().split()) if log.exists() else set()
        log.unlink(missing_ok=True)
        return names

    monkeypatch.setattr(Judge, "of_kernels", spy)
    return since


@pytest.mark.parametrize(
    ("path", "old", "new", "again"),
    [
        ("host/fill.m", "\nvoid fill", "\nstatic int other(void) { return 1; }\n\nvoid fill", False),
        ("host/fill.m", "  MTLSize grid", "  // a note\n\n  MTLSize grid", False),
        ("gpu/fill.metal", "\nkernel", "\nconstant int unused = 3;\n\nkernel", False),
        ("gpu/fill.metal", "  if (i < n)", "\n\n  if (i < n)", False),
        ("host/fill.m", "atIndex:1", "atIndex:2", True),
        ("host/fill.m", "n > 65536", "n > 64", True),
        ("host/fill.m", "sizeof n", "2", True),
        ("host/fill_tile.h", "128", "64", True),
        ("gpu/fill.metal", "* 64", "* 128", True),
        ("gpu/fill.metal", "buffer(1)", "buffer(2)", True),
        ("gpu/fill.metal", "constant uint& n", "constant ushort& n", True),
        ("gpu/fill.metal", "using namespace metal;", "using namespace metal;\n#define lane group", True),
    ],
)
def test_only_a_change_of_meaning_is_judged_again(tmp_path, judged, path, old, new, again):
    break_fill(write_engine(tmp_path))
    before = gridcheck.check(tmp_path)
    assert judged() == {"fill", "scale"}
    edit(tmp_path / path, old, new)
    cached = gridcheck.check(tmp_path)
    assert judged() == ({"fill"} if again else set())
    assert cached == gridcheck.check(tmp_path, cache=False) != before


@pytest.mark.parametrize("name", ["moe-table-tn", "qmm-load-safe-axis", "jit-args-order"])
def test_the_report_follows_lines_that_move_twice_and_then_a_fix(tmp_path, name):
    fixture = CHECKOUT / "fixtures" / "core" / name
    shutil.copytree(fixture / "broken", tmp_path, dirs_exist_ok=True)
    sources = [path for path in tmp_path.rglob("*") if path.suffix in (".h", ".cpp", ".mm", ".metal")]
    assert gridcheck.check(tmp_path).findings
    for text in (UNRELATED, "\n\n"):
        for path in sources:
            path.write_text(text + path.read_text())
        moved = gridcheck.check(tmp_path)
    assert moved == gridcheck.check(tmp_path, cache=False)
    shutil.copytree(fixture / "fixed", tmp_path, dirs_exist_ok=True)
    assert not gridcheck.check(tmp_path).findings


def test_a_reason_that_names_a_line_moves_with_it(tmp_path, judged):
    write_engine(tmp_path)
    edit(tmp_path / "gpu/fill.metal", "kernel void", "void elsewhere(device float*);\nkernel void")
    edit(tmp_path / "gpu/fill.metal", "  if (i < n)", "  elsewhere(out);\n  if (i < n)")
    assert gridcheck.check(tmp_path).launches[0].reason.endswith("gpu/fill.metal:8")
    judged()
    edit(tmp_path / "gpu/fill.metal", "kernel void", "\n\nkernel void")
    assert gridcheck.check(tmp_path).launches[0].reason.endswith("gpu/fill.metal:10")
    assert not judged()


def test_a_new_kernel_leaves_the_other_launches_alone_and_one_that_was_missing_is_found(tmp_path, judged):
    write_engine(tmp_path)
    kernel = (tmp_path / "gpu/fill.metal").read_text()
    (tmp_path / "gpu/fill.metal").unlink()
    assert [launch.status for launch in gridcheck.check(tmp_path).launches] == ["failed", "proved"]
    judged()
    (tmp_path / "gpu/new.metal").write_text(kernel)
    assert [launch.status for launch in gridcheck.check(tmp_path).launches] == ["proved", "proved"]
    assert judged() == {"fill"}


def test_a_judgement_that_ran_out_of_steps_is_not_tried_again(tmp_path, judged, monkeypatch):
    spy = Judge.of_kernels

    def endless(*arguments):
        spy(*arguments)
        with budget.stage("counting"):
            budget.spend(budget.LAUNCH_STEPS)

    monkeypatch.setattr(Judge, "of_kernels", endless)
    before = gridcheck.check(write_engine(tmp_path))
    assert (judged(), before.launches[0].reason.startswith("counting passed")) == ({"fill", "scale"}, True)
    edit(tmp_path / "host/fill.m", "\n}", "\n}\n// a note")
    assert (gridcheck.check(tmp_path), judged()) == (before, set())


def test_a_build_flag_that_sets_a_tile_is_watched(tmp_path):
    write_engine(tmp_path)
    edit(tmp_path / "gpu/fill.metal", "kernel void", "#ifndef STEP\n#define STEP 64\n#endif\nkernel void")
    edit(tmp_path / "gpu/fill.metal", "* 64", "* STEP")
    (tmp_path / "Makefile").write_text("all:\n\txcrun metal -c gpu/fill.metal\n")
    assert gridcheck.check(tmp_path).launches[0].status == "proved"
    edit(tmp_path / "Makefile", "-c", "-DSTEP=$(STEP) -c")
    assert gridcheck.check(tmp_path).launches[0].status == "unknown"
