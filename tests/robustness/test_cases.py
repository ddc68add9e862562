"""Each fixture outside the core gets the verdict that its case.toml expects, but for the known gaps."""

import pytest
from robustness.cases import CASES, CORE, shortfall, sides_of

# What these get today, and why. A change for the better fails the test too: then delete the row.
KNOWN_GAPS = {
    # The gap is found, but graded below an error. Both read their grid from a buffer, and pick a tile by a format.
    "idioms/moe-many-idioms/broken": "warning[grid-undercover]",
    "idioms/moe-queue-indexed-repeats/broken": "warning[grid-undercover]",
    # The proof finds the overrun, but the run of its witness sees no write there.
    "reports/triple-stored-as-float3/broken": "unknown",
}
SIDES = [side for name in CASES if name not in CORE for side in sides_of(name)]


@pytest.mark.parametrize(
    "project", [pytest.param(side, marks=[pytest.mark.slow] * side.endswith("/fixed")) for side in SIDES]
)
def test_each_side_gets_its_verdict(project):
    assert shortfall(project) == KNOWN_GAPS.get(project)
