"""Reductions that write their one value, and leave out a part of what they should sum."""

import pytest
from proof.small_engine import check, summary

SUM = "float s = 0; for (uint c = l.x; c < a.n; c += %s) s += %s; s = simd_sum(s); if (l.x == 0) out[g.x] = s;"
TERM = "in[g.x * a.n + c]"
SECOND_HALF = "for (uint c = l.x + 128; c < a.n; c += 256) s += in[g.x * a.n + c]; s = simd_sum"
SPLIT = """float s = 0; for (uint c = l.x; c < a.n; c += 256) s += in[g.y * 128 + c];
    if (l.x == 0) out[g.y] = s;"""

CASES = [
    (SUM % ("256", TERM), "GROUPS(m, 1, 1, 256, 1, 1)", "proved"),
    (SUM % ("256", TERM), "GROUPS(m, 1, 1, 128, 1, 1)", "threadgroup-size"),
    (SUM % ("256", TERM), "NEED(n <= 128); GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (SUM % ("256", TERM), "GROUPS(m, 1, 1, std::min(n, 256u), 1, 1)", "proved"),
    (SUM % ("size.x", TERM), "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (SUM % ("size.x * 2", TERM), "GROUPS(m, 1, 1, 128, 1, 1)", "threadgroup-size"),
    (SUM % ("256", f"{TERM} + (c + 128 < a.n ? in[g.x * a.n + c + 128] : 0)"), "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    ((SUM % ("256", TERM)).replace("s = simd_sum", SECOND_HALF), "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (SPLIT, "GROUPS(1, 2, 1, 128, 1, 1)", "proved"),
]


@pytest.mark.parametrize(("kernel", "host", "expected"), CASES, ids=[f"{i}-{case[2]}" for i, case in enumerate(CASES)])
def test_reduction(tmp_path, kernel, host, expected):
    assert summary(check(tmp_path, host, kernel)) == expected
