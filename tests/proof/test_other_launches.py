"""A launch that only reads a buffer excuses no gap in it, and those that write it are held to it together."""

from proof.small_engine import CHECKS, check, summary, table_test

NEW = "out = library->device()->newBuffer(4 * m * n, 0); enc->setBuffer(out, 0, 1); "
EVEN = CHECKS + "NEED(n % 2 == 0);"
THEN_READ = """; enc->setComputePipelineState(load(library, "first")); enc->setBuffer(out, 0, 0);
  enc->setBuffer(in, 0, 1); THREADS(m * n, 1, 1, 8, 1, 1)"""
FIRST = "kernel void first(PARAMETERS) { if (p.x < a.m * a.n) out[p.x] = in[p.x]; }"
PAIRS = """for (uint j = 0; j < %d; ++j) { uint i = (g.x * 8 + l.x) * 2 + j; if (i >= a.n / 2 * a.m) continue;
  uint row = i / (a.n / 2), column = i - row * (a.n / 2);
  for (uint e = 0; e < 2; ++e) out[row * a.n + column * 2 + e] = 1; }"""
ALL = NEW + "THREADS(UP(n / 2 * m, 2), 1, 1, 8, 1, 1)"
PART = """args.m = %s; enc->setBytes(&args, sizeof args, 2); enc->setBuffer(out, 4 * n * (%s), 1);
  if (args.m) THREADS(UP(n / 2 * args.m, 2), 1, 1, 8, 1, 1);
"""
IN_TWO = NEW + PART % ("m / 6 * 6", "0") + PART % ("m - m / 6 * 6", "m / 6 * 6")
SMALL_SKIPPED = "if (a.n > 4 && p.x < a.m * a.n) out[p.x] = 1;"

reports, test_each_gets_its_verdict = table_test(
    [
        (PAIRS % 2, ALL + THEN_READ, EVEN, "proved"),
        (PAIRS % 1, ALL, EVEN, "grid-undercover"),
        (PAIRS % 1, ALL + THEN_READ, EVEN, "grid-undercover"),
        (PAIRS % 2, IN_TWO, EVEN, "proved"),
        (PAIRS % 1, IN_TWO, EVEN, "grid-undercover"),
        (SMALL_SKIPPED, NEW + "THREADS(m * n, 1, 1, 8, 1, 1)" + THEN_READ, "grid-undercover"),
    ],
    FIRST,
)


def test_rounds_that_take_turns_at_an_update_are_not_held_to_the_whole_count(tmp_path):
    host = """for (uint32_t first = 0; first < 4 && first < m; ++first) { args.k = first;
      enc->setBytes(&args, sizeof args, 2); GROUPS(1, (m - first + 3) / 4, 1, 256, 1, 1); }"""
    assert summary(check(tmp_path, host, "out[(a.k + p.y * 4) * 64 + p.x] += in[p.x];")) == "unknown"
