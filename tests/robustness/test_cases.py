"""Each fixture outside the core gets the verdict that its case.toml expects."""

import pytest
from robustness.cases import CASES, CORE, nonsense_in, nonsense_of, report_of, shortfall, sides_of

SIDES = [side for name in CASES if name not in CORE for side in sides_of(name)]


@pytest.mark.parametrize(
    "project", [pytest.param(side, marks=[pytest.mark.slow] * side.endswith("/fixed")) for side in SIDES]
)
def test_each_side_gets_its_verdict_in_words_that_make_sense(project):
    assert shortfall(project) is None
    assert nonsense_of(project) == {}


@pytest.mark.parametrize(
    "text",
    [
        "1 threadgroups are needed where 1 run",
        "4 threadgroups are needed where 4 run",
        "1 elements of `out` are never written",
        "columns 7..7 are never written",
        "columns 0..-1 are never written",
        "the kernels  have no such size",
        "it is instantiated for ; add one",
        "the sizes [] have kernels",
        "it is instantiated only for the",
        "`` is never bound",
    ],
)
def test_nonsense_is_refused(text):
    assert nonsense_in(text)


def test_a_cache_key_that_callers_fill_with_literals_names_its_cause_within_the_project():
    (finding,) = report_of("blind/ssm-pipeline-cached-under-base-name/broken").findings
    assert finding.cause == "ssm.m:8 leaves function constant 0 out of its key"
