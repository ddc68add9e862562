"""Each fixture gets the verdict that its case.toml expects, and keeps it when it is rewritten."""

import re
import tomllib
from functools import cache
from importlib import import_module
from itertools import cycle
from pathlib import Path
from random import Random

import pytest
from robustness import rewrites

import gridcheck

FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = {path.parent.name: tomllib.loads(path.read_text()) for path in sorted(FIXTURES.glob("*/case.toml"))}
BROKEN = [name for name, case in CASES.items() if case["rules"]]


@pytest.fixture(scope="module", autouse=True)
def _preloaded():
    """Each check forks a worker, which would otherwise spend half of its time importing clang and z3."""
    for module in ("checks.judge", "frontend.metal_probe", "frontend.metal_scan"):
        import_module(f"gridcheck.{module}")


@cache
def report_of(project):
    return gridcheck.check(FIXTURES / project, jobs=1, cache=False)


def files_of(project):
    root = FIXTURES / project
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and ".gridcheck_cache" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_text() for path in paths}


def one_side_of_each(seed):
    """One side of every case, picked by the seed. Both would take twice as long."""
    sides = {name: ["broken", "fixed"] if name in BROKEN else ["fixed"] for name in CASES}
    return [f"{name}/{Random(seed + name).choice(sides[name])}" for name in CASES]


def verdicts(report):
    return (
        sorted((finding.rule, finding.severity) for finding in report.findings),
        sorted((launch.status, len(launch.kernels), sorted(launch.checks.items())) for launch in report.launches),
        report.problems,
    )


def assert_same_verdicts(project, files, folder):
    assert files != files_of(project)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    assert verdicts(gridcheck.check(folder, jobs=1, cache=False)) == verdicts(report_of(project))


@pytest.mark.parametrize("name", BROKEN)
def test_the_broken_side_is_reported(name):
    case = CASES[name]
    expected = [finding for finding in report_of(f"{name}/broken").findings if finding.rule in case["rules"]]
    found = [each for each in expected if any(place.path in case["files"] for place in (each, *each.related))]
    assert ("warning" if case["rules"] == ["untested-tile"] else "error") in {finding.severity for finding in found}


@pytest.mark.parametrize("name", CASES)
def test_the_fixed_side_is_proved(name):
    report = report_of(f"{name}/fixed")
    assert report.findings == []
    assert {launch.status for launch in report.launches} == {"proved"}


@pytest.mark.parametrize("name", ["moe-grid-once-per-chunk", "moe-queued-records"])
def test_a_short_grid_is_told_in_columns_and_threadgroups(name):
    [finding] = report_of(f"{name}/broken").findings
    assert "columns 160..639" in finding.message
    assert "40 threadgroups are needed where 10 run" in finding.help


@pytest.mark.parametrize("project", one_side_of_each("rename"))
def test_renaming_every_identifier_changes_no_verdict(project, tmp_path):
    original = files_of(project)
    files = rewrites.renamed(original, Random(project))
    telling = re.compile(r"\b(?:b[mnk]|[BT][MNK]|[MNK]|rows|cols|aligned|grid|tile|tg|tid|require)\b(?![^\n]*\")")
    assert not any(telling.search(re.sub("//.*", "", text)) for text in files.values())
    assert_same_verdicts(project, files, tmp_path)


@pytest.mark.parametrize("project", one_side_of_each("move")[::2])
def test_wrapping_the_encoder_changes_no_verdict(project, tmp_path):
    assert_same_verdicts(project, rewrites.wrapped(files_of(project)), tmp_path)


@pytest.mark.parametrize("project", one_side_of_each("move")[1::2])
def test_moving_code_into_headers_changes_no_verdict(project, tmp_path):
    assert_same_verdicts(project, rewrites.moved_to_headers(files_of(project), Random(project)), tmp_path)


ROUNDING = [project for project in one_side_of_each("respell") if rewrites.has_ceiling(files_of(project))]


@pytest.mark.parametrize(("project", "spelling"), list(zip(ROUNDING, cycle(rewrites.CEILINGS))))
def test_respelling_a_ceiling_division_changes_no_verdict(project, spelling, tmp_path):
    assert_same_verdicts(project, rewrites.respelled(files_of(project), spelling), tmp_path)
