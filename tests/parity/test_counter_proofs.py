"""Parity must fail when a bug is put into a copy of metal/."""

import re

import pytest
from parity.mutations import MUTATIONS, Mutation

from gridcheck.cli.main import main
from gridcheck.data import data_folder
from gridcheck.parity.dtypes import HALF
from gridcheck.parity.formats import Q8_0
from gridcheck.parity.matvec import MatvecCase
from gridcheck.parity.moe import MoeCase
from gridcheck.parity.qmm import QmmCase

SMALL_QMM = QmmCase(HALF, 64, 4, 33, 64, 64)
SMALL_MOE = MoeCase(((Q8_0, Q8_0),), 64, model_width=64, tokens=40)
# With up to 32 experts, no thread of the planning pass reads a tile count that another simdgroup made.
MANY_EXPERTS = MoeCase(((Q8_0, Q8_0),), 64, model_width=64, tokens=40, experts=40)


@pytest.mark.parametrize(
    "mutation",
    [pytest.param(each, id=each.name, marks=[pytest.mark.slow] * (each.family != "matvec")) for each in MUTATIONS],
)
def test_parity_fails_each_corrected_bug(mutation, tmp_path, compile_cache, capsys):
    folder = mutation.apply(tmp_path)
    words = ["parity", str(folder), "--backend=cpu", f"--family={mutation.family}", f"--cache-dir={compile_cache}"]
    assert main(words) == 1
    report = capsys.readouterr().out
    for text in mutation.parity_says:
        assert text in report


@pytest.mark.parametrize(
    ("case", "edit", "problem"),
    [
        (
            QmmCase(HALF, 64, 4, 5000, 100, 64),
            ("qmm.cpp", "(shape.N + tile.bn - 1) / tile.bn", "shape.N / tile.bn"),
            "columns 64..99 never written",
        ),
        (SMALL_QMM, ("qmm.cpp", "MTL::Size(32, 2, 2)", "MTL::Size(32, 2, 1)"), "that nothing wrote"),
        (SMALL_QMM, ("qmm.cpp", "  bind_array(encoder, buffers.x, 3);\n", ""), "buffer 3, which is not bound"),
        (SMALL_QMM, ("qmm_loaders.h", "(words.y), scale, bias)", "(words.y), scale, scale)"), "wrong; the worst is"),
        (
            QmmCase(HALF, 64, 4, 4096, 64, 64, expect="_bm128_bn64"),
            ("qmm.cpp", "shape.M >= 4096", "shape.M > 4096"),
            "should launch a kernel with `_bm128_bn64`",
        ),
        (
            QmmCase(HALF, 64, 4, 8, 64, 64),
            ("qmm.metal", "  GCK_QMM_T(T, GROUP, BITS, 16, 32)    \\\n", ""),
            "no kernel gck_qmm_t_half_gs64_b4_bm16_bn32_alN_true",
        ),
        (SMALL_MOE, ("moe.cpp", 'IQ4_XS: return {"_16_64_32_2", 64}', 'IQ4_XS: return {"_16_64_32_2", 32}'), "refused"),
        (SMALL_QMM, ("buffers.h", "array.buffer, array.offset, index", "array.buffer, 0, index"), "before its offset"),
        (SMALL_QMM, ("simd_tile.h", "lane / 16 * 4 + lane / 2 % 4", "lane / 2 % 4 * 2 + lane / 16"), "wrong"),
        (SMALL_MOE, ("moe.metal", "row_pairs[row] = pair;", "row_pairs[row] = pair / 2;"), "the plan does not give"),
        (SMALL_MOE, ("moe.metal", " * route_weights[pair]", ""), "layer 0 `y`"),
        (
            MatvecCase(8, 2, 128, gap=1),
            ("matvec.metal", "long(column) * args.x_column_stride", "long(column) * args.blocks * 128"),
            "column 1 wrong",
        ),
        (MatvecCase(8, 1, 128), ("matvec.metal", "lane == 0 && ", ""), "1024 bytes were stored"),
        (
            MatvecCase(9, 1, 192, refusal="multiple of 128"),
            ("matvec.cpp", "shape.depth % GCK_PTQ1_BLOCK_WEIGHTS == 0", "true"),
            "should be refused",
        ),
    ],
)
@pytest.mark.slow
def test_other_faults_are_named(case, edit, problem, tmp_path, runner_for):
    [result] = runner_for(Mutation("fault", case.family, (edit,)).apply(tmp_path)).run([case])
    assert result.status == "fail"
    assert problem in "\n".join(result.verdict.problems)


def test_eight_row_tile_does_not_compile(tmp_path, runner_for):
    edits = (
        ("qmm.cpp", "kShortTile{16, 32}", "kShortTile{8, 32}"),
        ("qmm.metal", "QMM_T(T, GROUP, BITS, 16, 32)", "QMM_T(T, GROUP, BITS, 8, 32)"),
    )
    [result] = runner_for(Mutation("bm8", "qmm", edits).apply(tmp_path)).run([QmmCase(HALF, 64, 4, 8, 64, 64)])
    assert re.search(r"qmm\.metal:\d+.*whole 8 x 8 fragments", result.verdict.problems[0])


def barriers():
    for file in ("qmm.metal", "moe.metal"):
        for number, line in enumerate((data_folder("metal") / file).read_text().splitlines()):
            if "_barrier(" in line:
                yield pytest.param(file, number, id=f"{file}:{number + 1}")


@pytest.mark.parametrize(("file", "number"), list(barriers()))
@pytest.mark.slow
def test_every_barrier_is_needed_and_missed(file, number, tmp_path, runner_for):
    folder = Mutation("barrier", "", ()).apply(tmp_path)
    lines = (folder / file).read_text().splitlines()
    lines[number] = ""
    (folder / file).write_text("\n".join(lines))
    cases = [MANY_EXPERTS] if file == "moe.metal" else [SMALL_QMM, QmmCase(HALF, 64, 4, 33, 64, 64, transposed=False)]
    problems = [problem for result in runner_for(folder).run(cases) for problem in result.verdict.problems]
    assert re.search("with no barrier|that nothing wrote", "\n".join(problems))
