"""Reductions that write their one value, and leave out a part of what they should sum."""

from proof.small_engine import table_test

TOTAL = """s = simd_sum(s); threadgroup float part[32]; if (lane == 0) part[simd] = s;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (l.x == 0) { s = 0; for (uint i = 0; i < (size.x + 31) / 32; ++i) s += part[i]; out[g.x] = s; }"""
TERM = "in[g.x * a.n + c]"
SECOND_HALF = "for (uint c = l.x + 128; c < a.n; c += 256) s += in[g.x * a.n + c]; s = simd_sum"
ONE_EACH = "float s = l.x < a.n ? in[g.x * a.n + l.x] : 0; " + TOTAL


def summed(step, term):
    return f"float s = 0; for (uint c = l.x; c < a.n; c += {step}) s += {term}; {TOTAL}"


CASES = [
    (summed("256", TERM), "GROUPS(m, 1, 1, 256, 1, 1)", "proved"),
    (summed("256", TERM), "GROUPS(m, 1, 1, 128, 1, 1)", "threadgroup-size"),
    (summed("256", TERM), "NEED(n <= 128); GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (summed("256", TERM), "GROUPS(m, 1, 1, std::min(n, 256u), 1, 1)", "proved"),
    (summed("size.x", TERM), "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (summed("size.x * 2", TERM), "GROUPS(m, 1, 1, 128, 1, 1)", "threadgroup-size"),
    (summed("256", f"{TERM} + (c + 128 < a.n ? in[g.x * a.n + c + 128] : 0)"), "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    ((summed("256", TERM)).replace("s = simd_sum", SECOND_HALF), "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (ONE_EACH, "GROUPS(m, 1, 1, 32, 1, 1)", "threadgroup-size"),
    (ONE_EACH, "GROUPS(m, 1, 1, 32, 1, 1)", "", "threadgroup-size?"),
    (ONE_EACH, "NEED(n <= 32); GROUPS(m, 1, 1, 32, 1, 1)", "proved"),
]


reports, test_reduction = table_test(CASES)
