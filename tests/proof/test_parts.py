"""Launches that take a part of a buffer: one that they mean to, or one that falls short."""

from proof.small_engine import check_each, summary, table_test

NEW = "out = library->device()->newBuffer(4 * (%s), 0); enc->setBuffer(out, 0, 1); "
ROW = "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)"
UNROLLED = """device const float* row = in + p.x * a.n; float x = 0; uint i = 0;
  for (; i + 2 <= a.n; i += 2) x += row[i] + row[i + 1]; %s out[p.x] = x;"""
TABLE = "NEED(in->length() == size_t(m) * n * 4); THREADS(m, 1, 1, 32, 1, 1)"
APPEND = "if (p.x < a.n && in[p.x] < 1) "
APPEND += "out[atomic_fetch_add_explicit((device atomic_uint*)ids, 1, memory_order_relaxed)] = 1;"
PAIRS = "if (p.x < a.n / 2) { device float2* z = (device float2*)out; z[p.x] += 1; z[a.n - 1 - p.x] += 1; }"
MERGE = "float x = 0; for (uint i = 0; i < %d; ++i) if (i < a.k) x += in[i * a.n + p.x]; out[p.x] = x;"
PARTIAL = """auto* parts = library->device()->newBuffer(4 * k * n, 0); enc->setBuffer(parts, 0, 1);
  enc->setComputePipelineState(load(library, "fill")); THREADS(k * n, 1, 1, 8, 1, 1);
  enc->setBuffer(parts, 0, 0); enc->setBuffer(out, 0, 1);
  enc->setComputePipelineState(pipeline); THREADS(n, 1, 1, 8, 1, 1)"""
ROUNDS = NEW % "2 * k * n" + "for (uint32_t i = 0; i < k; ++i) { enc->setBuffer(out, %d * i * n, 1); " + ROW + "; }"

reports, test_each_part_gets_its_verdict = table_test(
    [
        (UNROLLED % "", TABLE, "tile-not-divisor"),
        (UNROLLED % "if (i < a.n) x += row[i];", TABLE, "proved"),
        # Rows that are bounded by the width, in a buffer that says how many there are.
        (
            "if (p.x < a.n && p.y < a.n) out[p.y * a.n + p.x] = 1;",
            NEW % "m * n" + "THREADS(n, m, 1, 8, 8, 1)",
            "edge-guard",
        ),
        # A count from another buffer's length.
        ("out[p.x] = in[p.x];", "THREADS(in->length() / 4, 1, 1, 64, 1, 1)", "proved"),
        ("out[p.x] = in[p.x];", "GROUPS(in->length() / 4 / 64, 1, 1, 64, 1, 1)", "tile-not-divisor?"),
        # Work in place on half of the pairs, and on a part of each item.
        (PAIRS, "GROUPS(UP(n / 2, 64), 1, 1, 64, 1, 1)", "proved"),
        ("out[g.x * 128 + 32 + l.x] += 1;", "GROUPS(m, 1, 1, 32, 1, 1)", "proved"),
        ("out[2 * p.x + 1] += 1; out[2 * p.x + 2] += 1;", "NEED(n > 2); THREADS((n - 1) / 2, 1, 1, 8, 1, 1)", "proved"),
        # The partial results of an earlier pass.
        (MERGE % 64, PARTIAL, "proved"),
        (MERGE % 8, PARTIAL, "grid-undercover"),
        # A list needs a place for each number that can be drawn.
        (APPEND * 2, NEW % "2 * n" + ROW, "proved"),
        (APPEND * 2, NEW % "n" + ROW, "grid-overrun?"),
        (APPEND + "else " + APPEND, NEW % "n" + ROW, "proved"),
        # Rounds that overlap leave the end unwritten.
        ("if (p.x < a.n) ((device float2*)out)[p.x] = 1;", ROUNDS % 8, "proved"),
        ("if (p.x < a.n) ((device float2*)out)[p.x] = 1;", ROUNDS % 4, "grid-undercover"),
    ],
    more="kernel void fill(PARAMETERS) { out[p.x] = 1; }",
)


def test_a_gap_between_two_launches_is_one_finding_and_unfollowed_code_may_excuse_one(tmp_path):
    kernel = "if (p.x < a.m) out[p.x] = 1;"
    half = "args.m = n / 2; enc->setBytes(&args, sizeof args, 2);\n" + ROW + ";\n"
    halves = NEW % "n" + "NEED(n > 1);" + half + "enc->setBufferOffset(n / 2 * 4, 1);" + half
    short = "GROUPS(m / 64, 1, 1, 64, 1, 1)"
    unread = '__asm__("nop"); enc->setComputePipelineState(pipeline);'
    unread += "enc->setBuffer(out, 0, 1); enc->setBytes(&args, sizeof args, 2);"
    between, plain, doubted = check_each(tmp_path, [(kernel, halves), (kernel, short), (kernel, unread + short)])
    assert [finding.rule for finding in between.findings] == ["grid-undercover"]
    assert (summary(plain), summary(doubted)) == ("grid-undercover", "grid-undercover?")
