"""A finding speaks in the words of the launching function, and points at the line that decides."""

from proof.small_engine import check_each

LIST = "extern std::vector<uint32_t> shape; uint32_t rows = shape[shape.size() - 1]; NEED(rows >= 1 && rows < 999);"
GUARDED = "if (p.x < a.m) out[p.x] = 1;"
HOST = "args.m = rows; enc->setBytes(&args, sizeof args, 2); uint32_t tiles = rows / 64;\nGROUPS(tiles, 1, 1, 64, 1, 1)"


def test_a_witness_names_variables_and_keeps_the_inputs_behind_them(tmp_path):
    (report,) = check_each(tmp_path, [(GUARDED, HOST, LIST)])
    (finding,) = report.findings
    assert (finding.witness, finding.inputs) == ({"rows": 1}, {"shape[shape.size() - 1]": 1})
    assert (finding.related[0].line, finding.related[0].label) == (finding.line - 1, "`tiles` gives grid.x")
