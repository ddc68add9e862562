"""The table of errors, warnings and silence, first on the grading function and then on whole launches."""

import pytest
from proof.small_engine import check_each, table_test

from gridcheck.proof.verdict.grade import Basis, grade
from gridcheck.proof.verdict.origins import Origin

GRADES = [
    (Basis.STATED, [], "error"),
    (Basis.STATED, [Origin.BOUNDED, Origin.DEVICE], "error"),
    (Basis.STATED, [Origin.BOUNDED, Origin.PARAMETER], "warning"),
    (Basis.STATED, [Origin.STATE], "warning"),
    (Basis.STATED, [Origin.DATA], "warning"),
    (Basis.STATED, [Origin.LOST, Origin.PARAMETER], "unknown"),
    (Basis.UNRELATED, [Origin.BOUNDED], "error"),
    (Basis.UNRELATED, [Origin.PARAMETER], "warning"),
    (Basis.UNRELATED, [Origin.STATE, Origin.BOUNDED], "unknown"),
    (Basis.INTENT, [], "warning"),
    (Basis.INTENT, [Origin.LOST], "unknown"),
]


@pytest.mark.parametrize(("basis", "origins", "expected"), GRADES)
def test_grade(basis, origins, expected):
    assert grade(basis, set(origins)) == expected


def allocated(size):
    return f"enc->setBuffer(library->device()->newBuffer({size}, 0), 0, 1); "


LINE, FLOOR, EXACT = "GROUPS(UP(n, 64), 1, 1, 64, 1, 1)", "GROUPS(n / 64, 1, 1, 64, 1, 1)", "THREADS(n, 1, 1, 64, 1, 1)"
PLANE = "GROUPS(UP(n, 8), UP(m, 8), 1, 8, 8, 1)"
ELEMENT, BARE, IN_PLACE = "if (p.x < a.n) out[p.x] = 1;", "out[p.x] = 1;", "if (p.x < a.n) out[p.x] += 1;"
PITCHED = "if (p.x < a.n && p.y < a.m) out[p.y * a.ld + p.x] = 1;"
INTERIOR = "if (p.x > 0 && p.y > 0 && p.x + 1 < a.n && p.y + 1 < a.m) out[p.y * a.n + p.x] = 1;"
CHANNELS = "if (p.x < a.n && p.y < a.m) for (uint c = 0; c < %d; ++c) out[(c * a.m + p.y) * a.n + p.x] = 1;"
FLIPPED = "if (p.x < a.n && p.y < a.m) out[(a.m - 1 - p.y) * a.n + p.x] = 1;"
HALO = "int i = int(g.x * 60 + l.x) - 2; if (l.x >= 2 && l.x < 62 && i < int(a.n)) out[i] = 1;"
RELU = "if (p.x < a.n && in[p.x] > 0) out[p.x] = 1;"
LISTED = """if (p.x < a.n && in[p.x] > 0)
    out[atomic_fetch_add_explicit((device atomic_uint*)ids, 1, memory_order_relaxed)] = 1;"""
ROUNDS = """for (uint32_t r = %d; r < m; r += %d) { enc->setBuffer(whole, size_t(r) * n * 4, 1); %s; }"""
WHOLE = "auto* whole = library->device()->newBuffer(m * n * 4, 0); "
HALVES = """auto* whole = library->device()->newBuffer(n * 8, 0); enc->setBuffer(whole, 0, 1); %s;
    enc->setBuffer(whole, n * 4, 1); %s"""

CASES = [
    # The guards admit what the launch misses.
    (IN_PLACE, FLOOR, "", "grid-undercover"),
    ("if (p.x < a.n && p.x < a.m) out[p.x] = 1;", "GROUPS(UP(m, 64), 1, 1, 64, 1, 1)", "proved"),
    (PITCHED, "NEED(ld >= n); " + allocated("m * ld * 4") + PLANE, "proved"),
    # The host sizes the buffer.
    (ELEMENT, allocated("m * n * 4") + LINE, "grid-undercover"),
    (ELEMENT, "NEED(out->length() == n * 8); " + LINE, "", "grid-undercover"),
    ("if (p.x + 1 < a.n) out[p.x] = 1;", allocated("n * 4") + LINE, "grid-undercover"),
    ("if (p.x < a.n) out[p.x * 2] = 1;", allocated("n * 8") + LINE, "grid-undercover"),
    (ELEMENT, WHOLE + ROUNDS % (0, 1, LINE), "proved"),
    (ELEMENT, WHOLE + ROUNDS % (0, 2, LINE), "grid-undercover"),
    (ELEMENT, WHOLE + ROUNDS % (1, 1, LINE), "grid-undercover"),
    (CHANNELS % 3, allocated("m * n * 16") + PLANE, "grid-undercover"),
    (CHANNELS % 4, allocated("m * n * 16") + PLANE, "proved"),
    (FLIPPED, allocated("m * n * 8") + PLANE, "grid-undercover"),
    (FLIPPED, allocated("m * n * 4") + PLANE, "proved"),
    ("if (p.x < a.n) { out[p.x] = 1; out[a.n + p.x] = 2; }", allocated("n * 12") + LINE, "grid-undercover"),
    ("for (uint i = 0; i < a.n; ++i) out[i] = 1;", allocated("n * 8") + "THREADS(1, 1, 1, 1, 1, 1)", "grid-undercover"),
    (HALO, allocated("n * 4") + "GROUPS(UP(n, 60), 1, 1, 64, 1, 1)", "proved"),
    (HALO, allocated("n * 4") + LINE, "grid-undercover"),
    # A store is skipped.
    ("if (a.n > 2 && p.x < a.n) out[p.x] = 1;", LINE, "grid-undercover"),
    (RELU, allocated("n * 4") + LINE, "grid-undercover?"),
    (RELU, LINE, "proved"),
    # No guard, and a count that the host divides.
    (BARE, FLOOR, "", "tile-not-divisor?"),
    (BARE, "THREADS(out->length() / 8, 1, 1, 64, 1, 1)", "", "grid-undercover"),
    (BARE, "THREADS(out->length() / 4, 1, 1, 64, 1, 1)", "", "proved"),
    ("out[p.x] = in[2 * p.x] + in[2 * p.x + 1];", "NEED(n % 128 == 0); GROUPS(n / 128, 1, 1, 64, 1, 1)", "proved"),
    # What is meant.
    (IN_PLACE, "NEED(out->length() == m * n * 4); " + LINE, "proved"),
    (ELEMENT, "NEED(out->length() == m * n * 4 && k < m); enc->setBuffer(out, k * n * 4, 1); " + LINE, "proved"),
    (ELEMENT, "NEED(out->length() >= m * n * 4); " + LINE, "proved"),
    (ELEMENT, "NEED(n <= m); " + allocated("m * 4") + LINE, "proved"),
    (BARE, allocated("UP(n, 64) * 256") + LINE, "proved"),
    (INTERIOR, allocated("m * n * 4") + PLANE, "proved"),
    (INTERIOR, allocated("m * n * 4") + "GROUPS(n / 8, UP(m, 8), 1, 8, 8, 1)", "grid-undercover"),
    ("if (p.x + 1 < a.n) out[p.x] = in[p.x + 1] - in[p.x];", allocated("n * 4") + LINE, "proved"),
    ("out[(p.y + 1) * a.n + p.x + 1] = 1;", "NEED(n > 2 && m > 2); THREADS(n - 2, m - 2, 1, 8, 8, 1)", "proved"),
    ("if (p.x <= p.y && p.y < a.n) out[p.y * a.n + p.x] = 1;", "THREADS(n, n, 1, 8, 8, 1)", "proved"),
    (LISTED, allocated("n * 4") + LINE, "proved"),
    (ELEMENT, HALVES % (LINE, LINE), "proved"),
    # An index from data.
    ("out[ids[p.x]] = 1;", allocated("1024") + EXACT, "proved"),
    ("out[min(ids[p.x], a.m)] = 1;", allocated("m * 4") + EXACT, "grid-overrun?"),
    ("out[min(ids[p.x], a.m - 1)] = 1;", allocated("m * 4") + EXACT, "proved"),
]

reports, test_launch = table_test(CASES)


def test_what_a_proof_takes_on_trust_is_listed(tmp_path):
    cases = [(ELEMENT, allocated("n * 4") + LINE), (ELEMENT, LINE), (BARE, EXACT), (RELU, LINE)]
    kinds = [{each.kind for each in report.launches[0].assumptions} for report in check_each(tmp_path, cases)]
    assert kinds == [set(), {"length"}, {"length", "extent"}, {"length", "data"}]
