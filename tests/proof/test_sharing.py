"""Threads that share a sum, a counter or a pair, and rounds that share a buffer."""

from proof.small_engine import table_test

NEW = "out = library->device()->newBuffer(4 * (%s), 0); enc->setBuffer(out, 0, 1); "
ROW = "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)"
ROWS = "NEED(in->length() == size_t(m) * n * 4); GROUPS(m, 1, 1, %s, 1, 1)"
BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
COUNT = f"""threadgroup atomic_uint c; if (!flat) atomic_store_explicit(&c, 0, memory_order_relaxed); %s
  if (in[p.x] > 1) atomic_fetch_add_explicit(&c, 1, memory_order_relaxed); {BARRIER}
  if (!flat) out[g.x] = atomic_load_explicit(&c, memory_order_relaxed);"""
LOOK_UP = "threadgroup float s[64]; s[flat] = in[flat]; %s if (p.x < a.n) out[p.x] = s[ids[p.x] & 63];"
SHARE = "float x = 0; for (uint i = flat; i < a.n; i += size.x) x += in[g.x * a.n + i]; "
SPREAD = SHARE + "x = simd_sum(x); for (uint i = flat; i < a.n; i += size.x) out[g.x * a.n + i] = x;"
HALVING = (
    SHARE
    + f"""scratch[flat] = x; {BARRIER}
  for (uint o = size.x / 2; o; o /= 2) {{ if (flat < o) scratch[flat] += scratch[flat + o]; {BARRIER} }}
  if (!flat) out[g.x] = scratch[0];"""
)
SCRATCH = "enc->setThreadgroupMemoryLength(4096, 0);"
SLICES = NEW % "k * n" + "for (uint32_t i = 0; %s; ++i) { enc->setBufferOffset(i * n * 4, 1); " + ROW + "; }"
FRAME = "if (p.x < a.n + 2) out[p.x] = 1;"
EXCHANGE = """uint i = 2 * p.x + (a.k & 1); if (i + 1 >= a.n) return;
  float x = out[i], y = out[i + 1]; out[i] = min(x, y); out[i + 1] = max(x, y);"""
MODES = "if (p.x >= a.n) return; if (a.k == 1) out[p.x] = 1; else if (a.k == 2) out[p.x] = 2;"

reports, test_each_gets_its_verdict = table_test(
    [
        # A barrier is needed even where data picks who accesses the memory, or where.
        (COUNT % BARRIER, "GROUPS(m, 1, 1, 64, 1, 1)", "proved"),
        (COUNT % "", "GROUPS(m, 1, 1, 64, 1, 1)", "missing-barrier"),
        (LOOK_UP % BARRIER, ROW, "proved"),
        (LOOK_UP % "", ROW, "missing-barrier"),
        (LOOK_UP % f"if (a.k < 40) {BARRIER}", ROW, "missing-barrier"),
        ("if (p.x < a.n && in[p.x] > out[0]) out[0] = in[p.x];", ROW, "write-race?"),
        (LOOK_UP % BARRIER, "GROUPS(UP(n, 32), 1, 1, 32, 1, 1)", "threadgroup-size"),
        # Shares of a sum that are never brought together.
        (SHARE + "if (!flat) out[g.x] = x;", ROWS % 32, "threadgroup-size?"),
        (HALVING, SCRATCH + ROWS % 256, "proved"),
        (HALVING, SCRATCH + ROWS % "pipeline->maxTotalThreadsPerThreadgroup()", "threadgroup-size?"),
        (SPREAD, ROWS % 32, "proved"),
        (SPREAD, ROWS % 64, "threadgroup-size?"),
        # A loop that moves only the offset still binds the same buffer.
        ("if (p.x < a.n) out[p.x] = 1;", SLICES % "i < k", "proved"),
        ("if (p.x < a.n) out[p.x] = 1;", SLICES % "i + 1 < k", "grid-undercover"),
        ("if (p.x < a.n) out[p.x] = 1;", SLICES % "i <= k", "grid-overrun"),
        (FRAME, "GROUPS(UP(n + 2, 64), 1, 1, 64, 1, 1)", "proved"),
        (FRAME, ROW, "grid-undercover"),
        (EXCHANGE, "NEED(n > 1); GROUPS(UP(n / 2, 64), 1, 1, 64, 1, 1)", "proved"),
        (EXCHANGE, "NEED(n > 1); GROUPS(UP(n / 2, 128), 1, 1, 64, 1, 1)", "grid-undercover"),
        (MODES, "NEED(k <= 2);" + NEW % "n" + ROW, "proved"),
        (MODES, "NEED(k <= 3);" + NEW % "n" + ROW, "grid-undercover"),
    ]
)
