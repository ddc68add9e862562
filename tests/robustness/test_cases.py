"""Each fixture outside the core gets the verdict that its case.toml expects."""

import pytest
from robustness.cases import CASES, CORE, shortfall, sides_of

SIDES = [side for name in CASES if name not in CORE for side in sides_of(name)]


@pytest.mark.parametrize(
    "project", [pytest.param(side, marks=[pytest.mark.slow] * side.endswith("/fixed")) for side in SIDES]
)
def test_each_side_gets_its_verdict(project):
    assert shortfall(project) is None
