"""Each core fixture gets the verdict that its case.toml expects, and keeps it when it is rewritten."""

import re
from itertools import cycle
from pathlib import PurePosixPath
from random import Random

import pytest
from robustness import rewrites
from robustness.cases import CORE, FIXTURES, nonsense_of, report_of, shortfall, sides_of

import gridcheck


def files_of(project):
    root = FIXTURES / project
    paths = (path for path in sorted(root.rglob("*")) if path.is_file() and ".gridcheck_cache" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_text() for path in paths}


def one_side_of_each(seed):
    """One side of every case, picked by the seed. Both would take twice as long."""
    return [Random(seed + PurePosixPath(name).name).choice(sides_of(name)) for name in CORE]


def mostly_slow(cases):
    """Every tenth case runs by default."""
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*row, marks=[pytest.mark.slow] if index % 10 else []) for index, row in enumerate(rows)]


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


@pytest.mark.parametrize("project", [side for name in CORE for side in sides_of(name)])
def test_each_side_gets_its_verdict_in_words_that_make_sense(project):
    assert shortfall(project) is None
    assert nonsense_of(project) == {}


@pytest.mark.parametrize("name", ["moe-grid-once-per-chunk", "moe-queued-records"])
def test_a_short_grid_is_told_in_columns_and_threadgroups(name):
    [finding] = report_of(f"core/{name}/broken").findings
    assert "columns 160..639" in finding.message
    assert "40 threadgroups are needed where 10 run" in finding.help


@pytest.mark.parametrize("project", mostly_slow(one_side_of_each("rename")))
def test_renaming_every_identifier_changes_no_verdict(project, tmp_path):
    original = files_of(project)
    files = rewrites.renamed(original, Random(project))
    telling = re.compile(r"\b(?:b[mnk]|[BT][MNK]|[MNK]|rows|cols|aligned|grid|tile|tg|tid|require)\b(?![^\n]*\")")
    assert not any(telling.search(re.sub("//.*", "", text)) for text in files.values())
    assert_same_verdicts(project, files, tmp_path)


@pytest.mark.parametrize("project", mostly_slow(one_side_of_each("move")[::2]))
def test_wrapping_the_encoder_changes_no_verdict(project, tmp_path):
    assert_same_verdicts(project, rewrites.wrapped(files_of(project)), tmp_path)


@pytest.mark.parametrize("project", mostly_slow(one_side_of_each("move")[1::2]))
def test_moving_code_into_headers_changes_no_verdict(project, tmp_path):
    assert_same_verdicts(project, rewrites.moved_to_headers(files_of(project), Random(project)), tmp_path)


ROUNDING = [project for project in one_side_of_each("respell") if rewrites.has_ceiling(files_of(project))]


@pytest.mark.parametrize(("project", "spelling"), mostly_slow(zip(ROUNDING, cycle(rewrites.CEILINGS))))
def test_respelling_a_ceiling_division_changes_no_verdict(project, spelling, tmp_path):
    assert_same_verdicts(project, rewrites.respelled(files_of(project), spelling), tmp_path)
