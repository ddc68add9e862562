"""A finding speaks in the words of the launching function, and points at the line that decides."""

from proof.small_engine import check_each

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.show import brief, show

LIST = "extern std::vector<uint32_t> shape; uint32_t rows = shape[shape.size() - 1]; NEED(rows >= 1 && rows < 999);"
GUARDED = "if (p.x < a.m) out[p.x] = 1;"
HOST = "args.m = rows; enc->setBytes(&args, sizeof args, 2); uint32_t tiles = rows / 64;\nGROUPS(tiles, 1, 1, 64, 1, 1)"


def test_a_witness_names_variables_and_keeps_the_inputs_behind_them(tmp_path):
    (report,) = check_each(tmp_path, [(GUARDED, HOST, LIST)])
    (finding,) = report.findings
    assert (finding.witness, finding.inputs) == ({"rows": 1}, {"shape[shape.size() - 1]": 1})
    assert (finding.related[0].line, finding.related[0].label) == (finding.line - 1, "`tiles` gives grid.x")


def test_a_choice_in_a_comparison_keeps_its_brackets():
    m, n = (t.symbol(name, 0, 4096, t.INPUT) for name in "mn")
    assert show(t.less(m, t.ite(t.equal(n, 0), m * m, n))) == "((n == 0) ? (m * m) : n) >= m + 1"


def test_a_long_term_is_cut_to_fit_a_sentence():
    term = t.symbol("n", 0, 4096, t.INPUT)
    for step in range(4):
        term = t.minimum(term + t.symbol(f"a_long_name_{step}", 0, 4096, t.INPUT), term * 3)
    assert 20 < len(brief(term)) <= 120 < len(show(term))
