"""Guards that go through floats, votes or counts, where a test of the thread's place must not pass for one of data."""

from proof.small_engine import check, summary, table_test

LINE, EXACT = "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)", "THREADS(n, 1, 1, 64, 1, 1)"
PLANE = "GROUPS(UP(n, 64), UP(m, 8), 1, 64, 8, 1)"
SCALED = """float2 uv = float2(p.xy) / float2(a.n, a.m); if (uv.x >= 1 || uv.y >= 1) return;
    out[p.y * a.n + p.x] = 1;"""
SHARED_ROW = "uint r = g.x * 4 + simd_broadcast_first(simd); if (r < a.m && lane == 0) out[r] = 1;"
COUNT_IN_TILE = "uint r = g.y * 8 + l.y; if (l.y < ids[g.y] && p.x < a.n) out[r * a.n + p.x] = 1;"
SEARCHED = """uint run = 1; for (; run < 8; ++run) if (ids[g.y * 8 + run] != ids[g.y * 8]) break;
    if (l.y < run && p.x < a.n) out[(g.y * 8 + l.y) * a.n + p.x] = 1;"""
WHOLE = "NEED(m % 8 == 0); "

CASES = [
    ("if (float(p.x) < float(a.n)) out[p.x] = 1;", LINE, "unknown"),
    (SCALED, "GROUPS(UP(n, 8), UP(m, 8), 1, 8, 8, 1)", "unknown"),
    ("if (float(p.x) / a.n < 0.5f) out[p.x] = 1;", EXACT, "unknown"),
    ("if (float(p.x) / a.n < 0.5f) out[p.x] = 1; else out[p.x] = 2;", EXACT, "proved"),
    ("if (in[p.x] * p.x < 0.5f) out[p.x] = 1;", EXACT, "proved"),
    ("if (in[p.x] * p.x < 0.5f) out[p.x] = 1;", LINE, "grid-overrun"),
    (SHARED_ROW, "GROUPS(UP(m, 4), 1, 1, 128, 1, 1)", "proved"),
    (SHARED_ROW, "GROUPS(UP(m, 4), 1, 1, 64, 1, 1)", "threadgroup-size"),
    ("if (simd_all(p.x >= a.n)) return; if (p.x < a.n) out[p.x] = 1;", LINE, "proved"),
    ("if (simd_all(p.x < a.n)) out[p.x] = 1; else if (p.x < a.n) out[p.x] = 2;", LINE, "proved"),
    ("if (simd_all(p.x < a.n)) out[p.x] = 1;", LINE, "unknown"),
    ("if (simd_any(p.x < a.n)) out[p.x] = 1;", LINE, "unknown"),
    (COUNT_IN_TILE, "GROUPS(UP(n, 64), UP(m, 8), 1, 64, 8, 1)", "proved"),
    (COUNT_IN_TILE, "GROUPS(UP(n, 64), UP(m, 8) + k, 1, 64, 8, 1)", "proved"),
    (COUNT_IN_TILE, "GROUPS(UP(n, 64), UP(m, 16), 1, 64, 8, 1)", "grid-undercover"),
    (COUNT_IN_TILE, "NEED(m % 8 == 0); GROUPS(UP(n, 64), UP(m, 4), 1, 64, 8, 1)", "unknown"),
    (SEARCHED, WHOLE + "GROUPS(UP(n, 64), UP(m, 8), 1, 64, 8, 1)", "proved"),
    (SEARCHED, WHOLE + "GROUPS(UP(n, 64), UP(m, 8) + 1, 1, 64, 8, 1)", "unknown"),
    (SEARCHED, "NEED(m / k % 8 == 0); GROUPS(UP(n, 64), UP(m / k, 8) + 1, 1, 64, 8, 1)", "unknown"),
    ("if (l.y < ids[g.y] || (ids[0] && p.x < a.n)) out[p.y * a.n + p.x] = 1;", PLANE, "grid-overrun"),
    ("if (p.x < a.n && ids[p.x]) out[p.x] = 1;", "enc->setBuffer(nullptr, 0, 1); " + LINE, "binding-mismatch"),
    ("if (p.x < ids[0]) out[p.x] = 1;", "GROUPS(UP(n, 32), 1, 1, 64, 1, 1)", "proved"),
]


reports, test_guard = table_test(CASES)


def test_an_unbound_output_is_an_error_though_data_decides_each_store(tmp_path):
    other = """kernel void other(device const uint* ids [[buffer(3)]], device float* lost [[buffer(7)]],
        uint i [[thread_position_in_grid]]) { if (ids[i]) lost[i] = 1; }"""
    host = 'enc->setComputePipelineState(load(library, "other")); ' + EXACT
    assert summary(check(tmp_path, host, "", more=other)) == "binding-mismatch"
