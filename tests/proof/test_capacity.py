"""Launches whose grid and guards agree with each other, and which write more than there is room for."""

from proof.small_engine import CHECKS, check, table_test

LINE, PLANE = "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)", "GROUPS(UP(n, 8), UP(m, 8), 1, 8, 8, 1)"
ELEMENT = "if (p.x < a.n) out[p.x] = 1;"
MATRIX = "if (p.x < a.n && p.y < a.m) out[p.y * a.n + p.x] = 1;"
CROSSED = MATRIX.replace("p.y * a.n", "p.y * a.m")
FLOATS = "NEED(out->length() >= n * 4); "
NEW = "enc->setBuffer(library->device()->newBuffer(%s, 0), 0, 1); "

CASES = [
    (ELEMENT, FLOATS + LINE, "proved"),
    ("if (p.x < a.n) ((device float4*)out)[p.x] = 1;", FLOATS + LINE, "grid-overrun"),
    (ELEMENT, "NEED(out->length() == n * 2); " + LINE, "grid-overrun"),
    (ELEMENT, "NEED(out->length() > 0); " + LINE, "proved"),
    (ELEMENT, "NEED(out->length() >= n); " + FLOATS + LINE, "proved"),
    (ELEMENT, FLOATS + "enc->setBuffer(out, 16, 1); " + LINE, "grid-overrun"),
    ("if (p.x < a.n) out[p.x + 1] = 1;", FLOATS + LINE, "grid-overrun"),
    ("if (p.x < a.n) out[a.n - p.x] = 1;", FLOATS + LINE, "grid-overrun"),
    ("if (p.x < a.n) out[a.n - 1 - p.x] = 1;", FLOATS + LINE, "proved"),
    ("if (p.x < a.n) out[p.x ^ 1] = 1;", FLOATS + LINE, "grid-overrun"),
    (ELEMENT, NEW % "n * 2" + LINE, "grid-overrun"),
    (ELEMENT, NEW % "4096 * 4" + LINE, "grid-overrun"),
    (ELEMENT, NEW % "8192 * 4" + LINE, "proved"),
    (MATRIX, NEW % "m * n * 4" + PLANE, "proved"),
    (MATRIX, NEW % "UP(m, 8) * 8 * n * 4" + PLANE, "proved"),
    (MATRIX, NEW % "m * n * 2" + PLANE, "grid-overrun"),
    (MATRIX, NEW % "n * 4" + PLANE, "grid-overrun"),
    (CROSSED, PLANE, "grid-overrun"),
    (CROSSED, PLANE, "", "grid-overrun?"),
    (CROSSED, "NEED(n <= m); " + PLANE, "proved"),
    (MATRIX.replace("p.y * a.n", "p.y * a.ld"), PLANE, "grid-overrun"),
    (MATRIX.replace("p.y * a.n", "p.y * a.ld"), "NEED(ld >= n); " + PLANE, "proved"),
    (ELEMENT, NEW % "4096 * 4" + LINE, "", "grid-overrun?"),
    (ELEMENT, NEW % "m * 4" + LINE, "", "grid-overrun?"),
]


reports, test_room = table_test(CASES)


def test_the_witness_is_the_first_size_that_does_not_fit(tmp_path):
    (finding,) = check(tmp_path, NEW % "4096 * 4" + LINE, ELEMENT, CHECKS).findings
    assert finding.message == "thread 0 of threadgroup 64 writes `out[4096]`, but `out` has 4,096 elements"
    assert finding.witness == {"n": 4097}
