"""Ways to write an index, a pass or a barrier, each beside its nearest slip."""

from proof.small_engine import table_test

NEW = "out = library->device()->newBuffer(4 * (%s), 0); enc->setBuffer(out, 0, 1); "
ROW = NEW % "n" + "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)"
ROWS = NEW % "m * n" + "GROUPS(UP(n, 8), UP(m, 8), 1, 8, 8, 1)"
PITCHED = NEW % "m * (args.ld = n + 4)" + "enc->setBytes(&args, sizeof args, 2); GROUPS(UP(n, 8), m, 1, 8, 1, 1)"
CHUNKS = NEW % "n" + (
    "for (args.k = 0; args.k < n; args.k += %d) { args.m = std::min(100u, n - args.k); "
    "enc->setBytes(&args, sizeof args, 2); GROUPS(args.m / 8 + (args.m %% 8 != 0), 1, 1, 8, 1, 1); }"
)
HALVES = NEW % "n" + "THREADS(n / 2, 1, 1, 8, 1, 1); enc->setBuffer(out, n / 2 * 4, 1); THREADS(%s, 1, 1, 8, 1, 1)"
ROUNDS = (
    "enc = library->device()->newCommandQueue()->commandBuffer()->computeCommandEncoder(MTL::DispatchTypeConcurrent); "
    "enc->setComputePipelineState(pipeline); enc->setBuffer(out, 0, 1); enc->setBytes(&args, sizeof args, 2); "
    "for (uint32_t round = 0; round < m; ++round) { THREADS(n, 1, 1, 64, 1, 1); %s }"
)
INSIDE = "if (p.x >= a.n || p.y >= a.m) return; "
BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
TREE = (
    "threadgroup float s[128]; s[flat] = in[p.x]; "
    "for (uint step = 64; step; step /= 2) { %s s[flat] += s[flat + step]; } } if (!flat) out[g.x] = s[0];"
)
PARTS = NEW % "1" + "NEED(in->length() == 4 * n); GROUPS(1, 1, 1, 32, 1, 1)"
TOTAL = "float x = 0; %s x = simd_sum(x); if (lane == 0) out[0] = x;"
ROW_SUM = "float x = 0; for (uint i = lane; i < %s; i += 32) x += in[g.x * a.n * a.k + i]; x = simd_sum(x);"
ROW_SUM += "if (lane == 0) out[g.x] = x;"
BINS = f"threadgroup uint s[128]; %s {BARRIER} if (!flat) s[ids[g.x] & 127] += 1; {BARRIER}"
BINS += "out[p.x] = s[flat] + s[flat + 64];"
NEAREST = f"""threadgroup float s[64]; if (p.x >= a.n) return; s[flat] = ((device const float*)ids)[flat]; {BARRIER}
  float x = 9; for (uint i = 0; i < 64; ++i) x = min(x, abs(s[i] - in[p.x])); out[p.x] = x;"""
SITES = "const uint at[4] = {%s}; for (uint i = 0; i < 4; ++i) out[4 * p.x + at[i]] = 1;"
TURNS = "for (uint32_t i = 0; i < m; ++i) { enc->setBuffer(in, 0, 0); enc->setBuffer(out, 0, 1); "
TURNS += "GROUPS(UP(n, 64), 1, 1, 64, 1, 1); %s; }"
LIMIT = "THREADS(n, 1, 1, %s->maxTotalThreadsPerThreadgroup(), 1, 1)"

reports, test_each_idiom_gets_its_verdict = table_test(
    [
        # An index that runs backwards.
        (INSIDE + "out[p.y * a.n + a.n - 1 - p.x] = 1;", ROWS, "proved"),
        (INSIDE + "out[(a.m - 1 - p.y) * a.n + p.x] = 1;", ROWS, "proved"),
        ("if (p.x < a.n) out[a.n - p.x] = 1;", ROW, "grid-overrun"),
        ("if (p.x < a.n) out[a.n - 1 - p.x] = 1;", ROW.replace("UP(n, 64)", "n / 64"), "grid-undercover"),
        # A clamp bounds an index as a guard does.
        ("out[p.y * a.ld + min(p.x, a.n - 1)] = 1;", PITCHED, "proved"),
        ("out[min(p.x, a.n)] = 1;", ROW, "grid-overrun"),
        # A guard that stops one step short of a dense row leaves no padding.
        (
            "if (p.x < a.n / 2 && p.y < a.m) for (uint e = 0; e < 2; ++e) out[p.y * a.n + 2 * p.x + e] = 1;",
            ROWS,
            "tile-not-divisor",
        ),
        ("for (uint i = p.x; i < a.n - 1; i += all.x) out[i] = in[i];", ROW, "grid-undercover"),
        # Rounds and launches that share an output.
        ("if (p.x < a.m) out[a.k + p.x] = 1;", CHUNKS % 100, "proved"),
        ("if (p.x < a.m) out[a.k + p.x] = 1;", CHUNKS % 101, "grid-undercover"),
        ("out[p.x] = 1;", HALVES % "n - n / 2", "proved"),
        ("out[p.x] += 1;", ROUNDS % "", "write-race"),
        ("out[p.x] += 1;", ROUNDS % "enc->memoryBarrier(MTL::BarrierScopeBuffers);", "proved"),
        # One input for each pair of outputs, and an input with room for the last tile.
        (
            "out[2 * p.x] = in[p.x]; if (2 * p.x + 1 < a.n) out[2 * p.x + 1] = 0;",
            "THREADS(UP(n, 2), 1, 1, 8, 1, 1)",
            "proved",
        ),
        (
            "float x = in[64 * g.x + l.x]; if (64 * g.x + l.x < a.n) out[64 * g.x + l.x] = x;",
            "NEED(in->length() >= UP(n, 64) * 256);" + ROW,
            "proved",
        ),
        # A size that only bounds a loop is a size too.
        (
            "if (p.x >= a.n || a.m < 2) return; float x = 0; for (uint i = 0; i < a.m; ++i) x += in[i]; out[p.x] = x;",
            ROW,
            "grid-undercover",
        ),
        # Reductions, and a table that is staged though few threads store.
        (TREE % f"{BARRIER} if (flat < step) {{", "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
        (TREE % f"if (flat < step) {{ {BARRIER}", "GROUPS(m, 1, 1, 128, 1, 1)", "barrier-divergence"),
        (TOTAL % "for (uint i = lane; i < a.n; i += 32) x += in[i];", PARTS, "proved"),
        (TOTAL % "if (lane < a.n) x = in[lane];", PARTS, "grid-undercover"),
        (
            f"threadgroup float s[64]; s[flat] = in[flat]; {BARRIER} if (p.x < a.n) out[p.x] = s[63 - flat];",
            "NEED(in->length() == 256);" + ROW,
            "proved",
        ),
        (TOTAL % "for (uint i = lane; i < a.n - 1; i += 32) x += in[i];", PARTS, "grid-undercover"),
        (ROW_SUM % "a.n * a.k", "GROUPS(m, 1, 1, 32, 1, 1)", "proved"),
        (ROW_SUM % "a.n", "GROUPS(m, 1, 1, 32, 1, 1)", "grid-undercover"),
        # Slots that nothing set, though data picks some that are updated, or only the nearest counts.
        (BINS % "s[flat] = s[flat + 64] = 0;", "GROUPS(m, 1, 1, 64, 1, 1)", "proved"),
        (BINS % "s[flat] = 0;", "GROUPS(m, 1, 1, 64, 1, 1)", "unset-read"),
        (NEAREST, ROW, "unset-read"),
        # The end of a row, a table of offsets, and bits of one word.
        (
            "if (p.x + 1 < a.n) out[p.y * a.n + p.x] = 1; if (!p.x) out[p.y * a.n + a.n - 1] = 0;",
            NEW % "m * n" + "THREADS(n, m, 1, 8, 1, 1)",
            "proved",
        ),
        (SITES % "0, 1, 2, 3", NEW % "4 * n" + "THREADS(n, 1, 1, 8, 1, 1)", "proved"),
        (SITES % "0, 2, 2, 3", NEW % "4 * n" + "THREADS(n, 1, 1, 8, 1, 1)", "grid-undercover"),
        (
            "if (p.x < a.n) atomic_fetch_or_explicit((device atomic_uint*)out + p.x / 32, 1u, memory_order_relaxed);",
            "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)",
            "proved",
        ),
        # Two buffers that take turns.
        ("if (p.x < a.n) out[p.x] = in[p.x / 2];", TURNS % "std::swap(in, out)", "proved"),
        ("if (p.x < a.n) out[p.x] = in[p.x / 2];", TURNS % "in = out", "write-race"),
        # The first half of each row is updated in place.
        (
            "uint i = p.x / a.k * a.k * 2 + p.x % a.k; if (p.x < a.m * a.k) out[i] *= out[i + a.k];",
            "THREADS(m * k, 1, 1, 64, 1, 1)",
            "k = 48;",
            "proved",
        ),
        # Two tiles that take turns.
        (
            "threadgroup float one[32], two[32]; threadgroup float *now = one, *next = two;"
            "for (uint i = 0; i < a.k; i++) { next[l.x] = 1; auto last = now; now = next; next = last; }"
            "if (p.x < a.n) out[p.x] = 1;",
            "GROUPS(UP(n, 32), 1, 1, 32, 1, 1)",
            "proved",
        ),
        # The grid's own width is the stride, and each of its axes has a border.
        (
            "if (p.x && p.y && p.x + 1 < all.x && p.y + 1 < all.y) out[p.y * all.x + p.x] = 1;",
            "THREADS(n, m, 1, 8, 8, 1)",
            "proved",
        ),
        ("if (p.x < a.k) out[p.y * all.x + p.x] = 1;", "THREADS(n, m, 1, 8, 8, 1)", "grid-undercover"),
        ("if (p.x == 200) { out[0] = 1; out[1] = 2; }", "THREADS(n, 1, 1, 1, 1, 1)", "", "grid-undercover?"),
        # Each pipeline has a limit of its own.
        ("out[p.x] = 1;", LIMIT % "pipeline", "proved"),
        ("out[p.x] = 1;", LIMIT % 'load(library, "work_aa")', "threadgroup-size?"),
    ]
)
