"""The common shapes of launches, each right and then broken in the ways that it breaks."""

import pytest
from proof.small_engine import check, summary, table_test

ELEMENT = "if (p.x < a.n) out[p.x] = 1;"
BARE = "out[p.x] = 1;"
MATRIX = "if (p.x < a.n && p.y < a.m) out[p.y * a.n + p.x] = 1;"
ROW = "for (uint c = l.x; c < a.n; c += size.x) out[g.x * a.n + c] = 1;"
FOUR = "for (uint i = 0; i < 4; ++i) if (p.x * 4 + i < a.n) out[p.x * 4 + i] = 1;"
VECTOR = "if (p.x < a.n / 4) ((device float4*)out)[p.x] = 1;"
STRIDING = "for (uint i = p.x; i < a.n; i += all.x) out[i] = 1;"
FOLDED = "uint r = g.x % a.m, c = g.x / a.m * 64 + l.x; if (c < a.n) out[r * a.n + c] = 1;"
UNFOLDED = "if (p.x >= a.m * a.n) return; uint r = p.x / a.n, c = p.x % a.n; out[r * a.ld + c] = 1;"
SWIZZLED = """uint y = (g.y << 2) + (g.x & 3), x = g.x >> 2, r = y * 8 + l.y, c = x * 32 + l.x;
    if (r < a.m && c < a.n) out[r * a.n + c] = 1;"""
SIMD_ROWS = "uint r = g.x * 4 + simd; if (r >= a.m) return; float s = simd_sum(in[r]); if (lane == 0) out[r] = s;"
FRAGMENTS = """simdgroup_float8x8 x(1.0f);
    for (uint i = 0; i < 2; ++i) for (uint j = 0; j < 2; ++j)
      simdgroup_store(x, out + (g.y * 32 + simd / 2 * 16 + i * 8) * a.n + g.x * 32 + simd % 2 * 16 + j * 8, a.n);"""
ODD_TILE = """for (uint i = flat; i < 48 * 8; i += 128) { uint r = g.y * 8 + i / 48, c = g.x * 48 + i % 48;
    if (r < a.m && c < a.n) out[r * a.n + c] = 1; }"""
SCATTER = "if (p.x < a.n && p.y < a.m) out[ids[p.y] * a.n + p.x] = 1;"
FIXED_PITCH = "if (p.x < a.n && p.y < a.m) out[p.y * 8192 + p.x] = 1;"
CLAMPED = "uint first = min(g.x * 8, a.n - 8); out[first + l.x] = 1;"
CHUNKED = """uint begin = g.x * 1000, end = min(begin + 1000, a.n);
    for (uint i = begin + l.x; i < end; i += size.x) out[i] = 1;"""
HALVES = "if (p.x >= a.n / 2) return; out[p.y * a.n + p.x] = 1; out[p.y * a.n + p.x + a.n / 2] = 2;"
DEPTH = """float s = 0; for (uint k = 0; k < a.k; k += 8) for (uint j = 0; j < 8; ++j) s += in[p.x * a.k + k + j];
    if (p.x < a.n) out[p.x] = s;"""
TRANSPOSED = "if (p.x < a.n && p.y < a.m) out[p.x * a.m + p.y] = 1;"
BATCHED = "if (p.x < a.n && p.y < a.m) out[(p.z * a.m + p.y) * a.n + p.x] = 1;"
STAGED = """threadgroup float tile[512]; for (uint i = flat; i < 512; i += 128) tile[i] = in[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    for (uint c = flat; c < a.n; c += size.x) out[g.x * a.n + c] = tile[c % 512];"""
REDUCED = """threadgroup float part[256]; part[l.x] = in[l.x]; threadgroup_barrier(mem_flags::mem_threadgroup);
    if (l.x == 0) out[g.x] = part[0];"""
READ_FIRST = "{ float x = in[p.x * 4 + i]; if (p.x * 4 + i < a.n) out[p.x * 4 + i] = x; }"
COUNTED = "uint r = g.y * 4 + l.y; if (p.x < a.n && r < ids[g.z]) out[ids[r] * a.n + p.x] = 1;"
WALKED = """uint at = 0, rest = p.x * 4; for (uint d = 0; d < a.k; ++d) { at += rest % a.m * a.ld; rest /= a.m; }
    for (uint i = 0; i < 4 && p.x * 4 + i < a.n; ++i) out[at + i * a.ld] = 1;"""
SUMMED = "float s = simd_sum(p.x < a.n ? in[p.x] : 0); if (l.x == 0) out[g.x] = s;"
QUADS = "if (p.x < a.ld) ((device float4*)out)[p.y * a.ld + p.x] = 1;"
PLANES = "out[g.z * a.n + g.x] = 1;"
HEADS = """uint up = (a.m + 3) / 4 * 4, head = p.y * 4 % up, batch = p.y * 4 / up;
    for (uint i = 0; i < 4 && head + i < a.m; ++i) out[(batch * a.m + head + i) * a.n + p.x] = 1;"""
PAIRED = "out[2 * p.x * a.ld] = 1; out[2 * p.x * a.ld + 1] = 2;"
PACKED = "if (p.x % 8 == 0) { out[p.x * 3 / 8] = 1; out[p.x * 3 / 8 + 1] = 1; out[p.x * 3 / 8 + 2] = 1; }"
SET = "args.ld = %s; enc->setBytes(&args, sizeof args, 2); "
PADDED_ROW = "if (l.x >= a.ld) return; if (l.x < a.n) out[g.x * a.n + l.x] = 1;"
ROUND_WIDTH = "NEED(n <= 512); uint32_t width = 1; while (width < n) width *= 2; " + SET % "width"
TILES = "NEED(m % 32 == 0 && n % 32 == 0); "

CASES = [
    (ELEMENT, "GROUPS(UP(n, 256), 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "GROUPS((n - 1) / 256 + 1, 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "GROUPS(n / 256 + (n % 256 != 0), 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "GROUPS(uint32_t(std::ceil(n / 256.0)), 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "GROUPS((n + 255) >> 8, 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "GROUPS(n / 256 + 1, 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "GROUPS(n / 256, 1, 1, 256, 1, 1)", "grid-undercover"),
    (ELEMENT, "GROUPS(UP(n, 256), 1, 1, 128, 1, 1)", "grid-undercover"),
    (ELEMENT, "GROUPS(1, UP(n, 256), 1, 256, 1, 1)", "grid-undercover"),
    (ELEMENT, "GROUPS(UP(m, 256), 1, 1, 256, 1, 1)", "grid-undercover"),
    (ELEMENT, "GROUPS(1, 1, 1, 1024, 1, 1)", "grid-undercover"),
    (ELEMENT, "GROUPS(std::min(UP(n, 64), 100u), 1, 1, 64, 1, 1)", "grid-undercover"),
    (ELEMENT, "GROUPS(1, 1, 1, n, 1, 1)", "threadgroup-size"),
    (ELEMENT.replace("<", "<="), "GROUPS(UP(n, 256), 1, 1, 256, 1, 1)", "grid-overrun"),
    (BARE, "THREADS(n, 1, 1, 256, 1, 1)", "proved"),
    (ELEMENT, "NEED(m < 2 * k); GROUPS(UP(n, 256), 1, m / k, 256, 1, 1)", "grid-undercover"),
    (BARE, "THREADS(n + 1, 1, 1, 256, 1, 1)", "unknown"),
    (BARE, "THREADS(n - 1, 1, 1, 256, 1, 1)", "unknown"),
    (BARE, "GROUPS(UP(n, 256), 1, 1, 256, 1, 1)", "grid-overrun"),
    (BARE, "GROUPS(n / 256, 1, 1, 256, 1, 1)", "tile-not-divisor"),
    (BARE, "NEED(n % 256 == 0); GROUPS(n / 256, 1, 1, 256, 1, 1)", "proved"),
    (BARE, "NEED(n % 256 == 0); GROUPS(n / 256, 1, 1, 128, 1, 1)", "grid-undercover"),
    (BARE, "NEED(n % 256 == 0); GROUPS(n / 128, 1, 1, 256, 1, 1)", "grid-overrun?"),
    (BARE, "NEED(out->length() == n * 4); THREADS(n - 1, 1, 1, 256, 1, 1)", "grid-undercover"),
    (MATRIX, "GROUPS(UP(n, 16), UP(m, 16), 1, 16, 16, 1)", "proved"),
    (MATRIX, "GROUPS(UP(m, 16), UP(n, 16), 1, 16, 16, 1)", "grid-undercover"),
    (MATRIX, "GROUPS(UP(n, 32), UP(m, 8), 1, 8, 32, 1)", "grid-undercover"),
    (MATRIX.replace(" && p.y < a.m", ""), "GROUPS(UP(n, 16), UP(m, 16), 1, 16, 16, 1)", "grid-overrun"),
    (MATRIX.replace("p.x < a.n", "p.x < a.m"), "GROUPS(UP(n, 16), UP(m, 16), 1, 16, 16, 1)", "edge-guard"),
    (MATRIX.replace("* a.n", "* a.ld"), "THREADS(n, m, 1, 16, 16, 1)", "grid-overrun"),
    (MATRIX.replace("* a.n", "* a.ld"), "NEED(ld >= n); THREADS(ld, m, 1, 16, 16, 1)", "proved"),
    (ROW, "GROUPS(m, 1, 1, std::min<size_t>(n, pipeline->maxTotalThreadsPerThreadgroup()), 1, 1)", "proved"),
    (ROW.replace("size.x", "256"), "GROUPS(m, 1, 1, 256, 1, 1)", "proved"),
    (ROW.replace("size.x", "256"), "GROUPS(m, 1, 1, 128, 1, 1)", "threadgroup-size"),
    (ROW.replace("size.x", "256").replace("= 1", "+= 1"), "GROUPS(m, 1, 1, 512, 1, 1)", "threadgroup-size"),
    ("out[p.y * a.n + p.x] = 1;", "THREADS(n + 1, m, 1, 32, 1, 1)", "grid-overrun"),
    (ROW, "GROUPS(1, m, 1, 256, 1, 1)", "grid-undercover?"),
    (FOUR, "THREADS(UP(n, 4), 1, 1, 64, 1, 1)", "proved"),
    (FOUR, "THREADS(n / 4, 1, 1, 64, 1, 1)", "grid-undercover"),
    (FOUR, "THREADS(UP(n, 8), 1, 1, 64, 1, 1)", "grid-undercover"),
    (FOUR.replace("i < 4", "i < 2"), "THREADS(UP(n, 4), 1, 1, 64, 1, 1)", "grid-undercover"),
    (VECTOR, "NEED(n % 4 == 0); GROUPS(UP(n / 4, 64), 1, 1, 64, 1, 1)", "proved"),
    (VECTOR, "GROUPS(UP(n / 4, 64), 1, 1, 64, 1, 1)", "tile-not-divisor"),
    (STRIDING, "GROUPS(std::min(UP(n, 256), 8u), 1, 1, 256, 1, 1)", "proved"),
    (STRIDING, "GROUPS(1, 1, 1, 256, 1, 1)", "proved"),
    (STRIDING.replace("all.x", "groups.x * size.x"), "GROUPS(7, 1, 1, 96, 1, 1)", "proved"),
    (STRIDING.replace("all.x", "4096"), "GROUPS(8, 1, 1, 256, 1, 1)", "grid-undercover"),
    (FOLDED, "GROUPS(m * UP(n, 64), 1, 1, 64, 1, 1)", "proved"),
    (FOLDED, "GROUPS(m * (n / 64), 1, 1, 64, 1, 1)", "grid-undercover"),
    (FOLDED, "GROUPS(m, 1, 1, 64, 1, 1)", "grid-undercover"),
    (UNFOLDED, "GROUPS(UP(m * n, 256), 1, 1, 256, 1, 1)", "grid-overrun"),
    (UNFOLDED, "NEED(ld >= n); GROUPS(UP(m * n, 256), 1, 1, 256, 1, 1)", "proved"),
    (UNFOLDED, "NEED(ld >= n); GROUPS(m * n / 256, 1, 1, 256, 1, 1)", "grid-undercover"),
    (SWIZZLED, "GROUPS(UP(n, 32) * 4, UP(UP(m, 8), 4), 1, 32, 8, 1)", "proved"),
    (SWIZZLED, "GROUPS(UP(n, 32) * 4, UP(m, 8) / 4, 1, 32, 8, 1)", "grid-undercover"),
    (SWIZZLED, "GROUPS(UP(n, 32) * 2, UP(UP(m, 8), 2), 1, 32, 8, 1)", "grid-undercover"),
    (SIMD_ROWS, "GROUPS(UP(m, 4), 1, 1, 128, 1, 1)", "proved"),
    (SIMD_ROWS, "GROUPS(UP(m, 4), 1, 1, 32, 4, 1)", "proved"),
    (SIMD_ROWS, "GROUPS(UP(m, 4), 1, 1, 32, 1, 1)", "threadgroup-size"),
    (SIMD_ROWS, "GROUPS(UP(m, 8), 1, 1, 256, 1, 1)", "grid-undercover"),
    (FRAGMENTS, TILES + "GROUPS(n / 32, m / 32, 1, 128, 1, 1)", "proved"),
    (FRAGMENTS, TILES + "GROUPS(m / 32, n / 32, 1, 128, 1, 1)", "grid-overrun grid-undercover"),
    (FRAGMENTS, TILES + "GROUPS(n / 32, m / 32, 1, 64, 1, 1)", "threadgroup-size"),
    (FRAGMENTS, "NEED(m % 32 == 0 && n % 16 == 0); GROUPS(UP(n, 32), m / 32, 1, 128, 1, 1)", "grid-overrun"),
    (ODD_TILE, "GROUPS(UP(n, 48), UP(m, 8), 1, 128, 1, 1)", "proved"),
    (ODD_TILE, "GROUPS(UP(n, 64), UP(m, 8), 1, 128, 1, 1)", "grid-undercover"),
    (ODD_TILE, "GROUPS(UP(n, 48), UP(m, 8), 1, 64, 1, 1)", "threadgroup-size"),
    (SCATTER, "GROUPS(UP(n, 32), UP(m, 4), 1, 32, 4, 1)", "proved"),
    (SCATTER, "GROUPS(UP(n, 32), m / 4, 1, 32, 4, 1)", "grid-undercover"),
    (COUNTED, "GROUPS(UP(n, 32), UP(m, 4), 1, 32, 4, 1)", "proved"),
    (COUNTED, "GROUPS(UP(n, 32), UP(m, 8), 1, 32, 4, 1)", "grid-undercover"),
    (WALKED, "THREADS(UP(n, 4), 1, 1, 64, 1, 1)", "proved"),
    (WALKED, "THREADS(n / 4, 1, 1, 64, 1, 1)", "grid-undercover"),
    (FIXED_PITCH, "GROUPS(UP(n, 16), UP(m, 16), 1, 16, 16, 1)", "proved"),
    (FIXED_PITCH, "GROUPS(n / 16, UP(m, 16), 1, 16, 16, 1)", "grid-undercover"),
    (CLAMPED, "NEED(n >= 8); GROUPS(UP(n, 8), 1, 1, 8, 1, 1)", "proved"),
    (CHUNKED, "GROUPS(UP(n, 1000), 1, 1, 256, 1, 1)", "proved"),
    (CHUNKED, "GROUPS(UP(n, 1024), 1, 1, 256, 1, 1)", "grid-undercover"),
    (HALVES, "NEED(n % 2 == 0); THREADS(n / 2, m, 1, 32, 1, 1)", "proved"),
    (HALVES, "NEED(n % 4 == 0); THREADS(n / 4, m, 1, 32, 1, 1)", "grid-undercover"),
    (DEPTH, "NEED(k % 8 == 0); THREADS(n, 1, 1, 32, 1, 1)", "proved"),
    (DEPTH, "NEED(k % 4 == 0); THREADS(n, 1, 1, 32, 1, 1)", "tile-not-divisor"),
    (
        FOUR.replace("if (p.x * 4 + i < a.n) out[p.x * 4 + i] = 1;", READ_FIRST),
        "THREADS(UP(n, 4), 1, 1, 64, 1, 1)",
        "edge-guard",
    ),
    (TRANSPOSED, "GROUPS(UP(n, 16), UP(m, 16), 1, 16, 16, 1)", "proved"),
    (BATCHED, "GROUPS(UP(n, 16), UP(m, 16), k, 16, 16, 1)", "proved"),
    (
        BATCHED,
        "NEED(out->length() == size_t(m) * n * k * 4); GROUPS(UP(n, 16), UP(m, 16), 1, 16, 16, 1)",
        "grid-undercover",
    ),
    (STAGED, "GROUPS(m, 1, 1, 128, 1, 1)", "proved"),
    (STAGED, "GROUPS(m, 1, 1, 64, 1, 1)", "threadgroup-size"),
    (REDUCED, "GROUPS(m, 1, 1, 256, 1, 1)", "proved"),
    (REDUCED, "GROUPS(m, 1, 1, 512, 1, 1)", "threadgroup-size"),
    ("scratch[l.x] = 1; " + ELEMENT, "THREADS(n, 1, 1, 64, 1, 1)", "threadgroup-memory"),
    ("scratch[l.x] = 1; " + ELEMENT, "enc->setThreadgroupMemoryLength(256, 0); THREADS(n, 1, 1, 64, 1, 1)", "proved"),
    (ELEMENT, "enc->setThreadgroupMemoryLength(n * 16, 0); THREADS(n, 1, 1, 64, 1, 1)", "threadgroup-memory"),
    (
        "if (p.x < a.n) atomic_fetch_add_explicit((device atomic_uint*)out, 1, memory_order_relaxed);",
        "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)",
        "proved",
    ),
    (
        "if (p.x < a.n) atomic_fetch_add_explicit((device atomic_uint*)out, 1, memory_order_relaxed);",
        "GROUPS(n / 64, 1, 1, 64, 1, 1)",
        "grid-undercover",
    ),
    ("if (p.x < a.n) out[a.n - 1 - p.x] = 1;", "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)", "proved"),
    ("if (p.x < a.n) out[a.n - 1 - p.x] = 1;", "GROUPS(n / 64, 1, 1, 64, 1, 1)", "grid-undercover"),
    ("if (p.x < a.n && in[p.x] > 0) out[p.x] = 1;", "GROUPS(n / 64, 1, 1, 64, 1, 1)", "grid-undercover"),
    ("if (p.x < a.n) out[p.x * 2] = 1;", "THREADS(n, 1, 1, 64, 1, 1)", "unknown"),
    (ROW, "GROUPS(m, 1, 1, std::min(n, 256u) / 2, 1, 1)", "threadgroup-size"),
    (BATCHED.replace("p.z * a.m", "p.z * a.m * 2"), "THREADS(n, m, k, 16, 16, 1)", "proved"),
    (BATCHED.replace("p.z * a.m", "p.z * (a.m / 2)"), "THREADS(n, m, k, 16, 16, 1)", "grid-overrun"),
    (QUADS, "NEED(n % 8 == 0); " + SET % "n / 4" + "THREADS(args.ld, m, 1, 64, 1, 1)", "proved"),
    (PLANES, "GROUPS(n, 1, UP(m, 16) * 64, 1, 1, 1)", "proved"),
    (PLANES, "GROUPS(n, 1, m / 16 * 64, 1, 1, 1)", "unknown"),
    (PLANES, "constexpr int experts = 4; GROUPS(n, 1, experts, 1, 1, 1)", "proved"),
    (SUMMED, "GROUPS(UP(n, 32), 1, 1, 32, 1, 1)", "proved"),
    (SUMMED, "GROUPS(n / 32, 1, 1, 32, 1, 1)", "grid-undercover"),
    (SUMMED, "GROUPS(UP(n, 64), 1, 1, 32, 1, 1)", "grid-undercover"),
    (HEADS, "THREADS(n, k * UP(m, 4), 1, 32, 1, 1)", "proved"),
    (PAIRED, "NEED(n % 2 == 0); " + SET % "1" + "THREADS(n / 2, 1, 1, 32, 1, 1)", "proved"),
    (PADDED_ROW, ROUND_WIDTH + "GROUPS(m, 1, 1, args.ld, 1, 1)", "proved"),
    (PADDED_ROW, ROUND_WIDTH + "GROUPS(m, 1, 1, 32, 1, 1)", "threadgroup-size"),
    ("out[(l.x * groups.y + g.y) * groups.z + g.z] = 1;", "GROUPS(1, 1, n, k, 1, 1)", "proved"),
    (ROW, "uint32_t w = std::min(UP(n, 4), 256u); THREADS(m * w, 1, 1, w, 1, 1)", "proved"),
    (ROW, "uint32_t w = std::min(n / 4, 256u); THREADS(m * w, 1, 1, w, 1, 1)", "threadgroup-size"),
    (PACKED, "NEED(n % 8 == 0); THREADS(n, 1, 1, 32, 1, 1)", "proved"),
    ("for (uint i = l.x; i <= a.n; i += size.x) out[i] = 1;", "GROUPS(1, 1, 1, std::min(n + 1, 256u), 1, 1)", "proved"),
]


reports, test_shape = table_test(CASES)


TAIL = "kernel void tail(PARAMETERS) { uint i = a.n / 64 * 64 + p.x; if (i < a.n) out[i] = 1; }"
THEN_TAIL = """GROUPS(n / 64, 1, 1, 64, 1, 1);
    if (%s) { enc->setComputePipelineState(load(library, "tail")); GROUPS(1, 1, 1, %d, 1, 1); }"""


@pytest.mark.parametrize(
    ("condition", "threads", "right"), [("n % 64", 64, True), ("n % 64", 32, False), ("n % 64 > 1", 64, False)]
)
def test_a_floor_grid_is_completed_by_a_tail_launch(tmp_path, condition, threads, right):
    report = check(tmp_path, THEN_TAIL % (condition, threads), BARE, more=TAIL)
    assert summary(report) == "proved" if right else any(f.severity == "error" for f in report.findings)


def test_a_tail_that_nothing_validates_is_a_warning_that_names_the_precondition(tmp_path):
    report = check(tmp_path, "GROUPS(n / 256, 1, 1, 256, 1, 1)", BARE, checks="")
    assert summary(report) == "tile-not-divisor?"
    assert "% 256 == 0" in report.findings[0].help
    assert report.launches[0].status == "unknown"


def test_an_extent_known_only_from_the_grid_is_listed_as_assumed(tmp_path):
    assert check(tmp_path, "GROUPS(m, 1, 1, 64, 1, 1)", ROW).launches[0].assumed == ["x"]
    assert check(tmp_path, "THREADS(n, m, 1, 8, 8, 1)", MATRIX).launches[0].assumed == []


def test_pairs_that_fail_only_on_odd_sizes_are_a_warning_unless_sizes_are_validated(tmp_path):
    pairs, host = "if (p.x * 2 < a.n) { out[p.x * 2] = 1; out[p.x * 2 + 1] = 2; }", "THREADS(UP(n, 2), 1, 1, 64, 1, 1)"
    assert summary(check(tmp_path, host, pairs, checks="")) == "grid-overrun?"
    assert summary(check(tmp_path, host, pairs)) == "grid-overrun"


def test_a_name_left_over_for_an_unbounded_number_is_a_warning(tmp_path):
    host = 'enc->setComputePipelineState(load(library, k == 4 || k == 8 ? "work" : "none")); THREADS(n, 1, 1, 64, 1, 1)'
    assert summary(check(tmp_path, host, ELEMENT, checks="")) == "missing-kernel?"
    assert summary(check(tmp_path, host, ELEMENT)) == "missing-kernel"


def test_a_slot_that_is_skipped_for_a_null_buffer_is_a_warning(tmp_path):
    kernel = "kernel void other(PARAMETERS, device const float* bias [[buffer(4)]]) { out[p.x] = bias[p.x]; }"
    host = 'enc->setComputePipelineState(load(library, "other")); %s THREADS(n, 1, 1, 64, 1, 1)'
    assert (
        summary(check(tmp_path, host % "if (in) enc->setBuffer(in, 0, 4);", BARE, more=kernel)) == "binding-mismatch?"
    )
    assert summary(check(tmp_path, host % "", BARE, more=kernel)) == "binding-mismatch"


def test_a_buffer_and_bytes_in_each_others_slots_are_an_error(tmp_path):
    host = "enc->setBytes(&args, sizeof args, 1); enc->setBuffer(out, 0, 2); THREADS(n, 1, 1, 64, 1, 1)"
    assert "binding-mismatch" in summary(check(tmp_path, host, ELEMENT)).split()


def test_a_flag_that_any_thread_may_set_is_not_repeated_work(tmp_path):
    assert not check(tmp_path, "THREADS(n, 1, 1, 64, 1, 1)", "if (in[p.x] < 0) out[0] = 1;").findings


def test_an_empty_slot_is_an_error_on_a_grid_that_a_kernel_counted(tmp_path):
    more = """kernel void plan(device uint* grid [[buffer(3)]], device const uint* counts [[buffer(0)]]) {
      grid[0] = counts[0]; grid[1] = 1; grid[2] = 1; }
    kernel void other(PARAMETERS, device const float* bias [[buffer(4)]]) { out[g.x] = bias[g.x]; }"""
    host = """enc->setComputePipelineState(load(library, "plan")); GROUPS(1, 1, 1, 1, 1, 1);
    enc->setComputePipelineState(load(library, "other")); %s enc->dispatchThreadgroups(ids, 0, MTL::Size(1, 1, 1))"""
    assert summary(check(tmp_path, host % "enc->setBuffer(in, 0, 4);", BARE, more=more)) == "proved"
    assert summary(check(tmp_path, host % "", BARE, more=more)) == "binding-mismatch"


def test_stores_that_an_unvalidated_input_switches_on_overrun_with_a_warning(tmp_path):
    kernel = "if (p.x >= a.n) return; out[p.x * 2] = 1; out[p.x * 2 + 1] = 1; if (a.k >= 5) out[p.x * 2 + 2] = 1;"
    report = check(tmp_path, "THREADS(n, 1, 1, 64, 1, 1)", kernel, checks="NEED(n >= 1 && n <= 4096);")
    assert summary(report) == "grid-overrun?"
    assert report.findings[0].witness["k"] >= 5
    assert summary(check(tmp_path, "THREADS(n, 1, 1, 64, 1, 1)", kernel)) == "grid-overrun"
