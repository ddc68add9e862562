"""What the C++ dispatch code in metal/ launches."""

import struct
from dataclasses import replace
from itertools import product

import pytest
from parity.mutations import Mutation
from parity.recorder import CompiledDispatcher

from gridcheck.data import data_folder
from gridcheck.errors import GridcheckError
from gridcheck.parity.case import ArrayPlace
from gridcheck.parity.dtypes import HALF
from gridcheck.parity.formats import IQ4_NL, IQ4_XS, Q4_K, Q5_K, Q6_K, Q8_0
from gridcheck.parity.matvec import MatvecCase
from gridcheck.parity.moe import MoeCase
from gridcheck.parity.qmm import DTYPES, QmmCase
from gridcheck.parity.suites import qmm_sweep, suite
from gridcheck.runner.dispatcher import EvaluatedDispatcher
from gridcheck.runner.launches import BufferOffset, RecordedLaunch, Refused


def test_a_whole_qmm_launch(runner):
    offsets = {"w": 8, "scales": 6, "biases": 10, "x": 56, "y": 18}
    buffers = [BufferOffset(f"buffers.{name}", at) for name, at in offsets.items()]
    bindings = dict(enumerate([*buffers, struct.pack("<4i", 4097, 96, 128, 0)]))
    expected = RecordedLaunch("gck_qmm_t_half_gs64_b4_bm128_bn64_alN_false", (2, 33, 3), (32, 2, 2), bindings=bindings)
    assert runner.launches(QmmCase(HALF, 64, 4, 4097, 96, 128, batch=3)) == [[expected]]


def test_the_qmm_guard_and_the_instantiations_are_one_set(runner, cpu):
    shapes = [(m, n, True) for m, n in product((1, 16, 17, 4096), (128, 65))] + [(16, 128, False), (4096, 128, False)]
    picked = {
        runner.launches(QmmCase(dtype, group, bits, m, n, 128, transposed))[0][0].kernel
        for dtype, group, bits, (m, n, transposed) in product(DTYPES, (32, 64, 128), (2, 3, 4, 5, 6, 8), shapes)
    }
    assert picked == set(cpu.library(runner.source("qmm")).kernels)
    assert sum("bm128" in name for name in picked) == 16


@pytest.mark.parametrize(
    ("gate", "suffix", "groups"),
    [
        (Q4_K, "_16_16_128_2", 40),
        (Q5_K, "_16_16_128_2", 40),
        (Q6_K, "_16_16_128_2", 40),
        (Q8_0, "_16_64_32_2", 10),
        (IQ4_XS, "_16_64_32_2", 10),
        (IQ4_NL, "_16_64_16_2", 10),
    ],
)
def test_a_layers_plan_carries_its_own_grid(runner, gate, suffix, groups):
    [[plan, gate_up, down, _]] = runner.launches(MoeCase(((gate, Q8_0),), 640))
    assert struct.unpack("<4i", plan.bindings[5]) == (groups, 4, 40, 4)
    assert gate_up.kernel == f"gck_moe_gate_up_{gate.name.lower()}{suffix}"
    assert (gate_up.grid, down.grid) == (BufferOffset("buffers.grids", 60), BufferOffset("buffers.grids", 72))


@pytest.mark.parametrize(
    ("columns", "width", "tiles", "full"),
    [(1, 1, 1, True), (4, 4, 1, True), (5, 3, 2, False), (6, 3, 2, True), (7, 4, 2, False), (9, 4, 3, False)],
)
def test_column_tiles(runner, columns, width, tiles, full):
    [[launch]] = runner.launches(MatvecCase(17, columns, 128))
    assert (launch.kernel, launch.grid, launch.constants) == (
        f"gck_matvec_ptq1_0_c{width}",
        (3, tiles, 1),
        {7100: full},
    )


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (QmmCase(HALF, 64, 4, 0, 64, 64), "M must be"),
        (QmmCase(HALF, 64, 4, 1, 2**20 + 1, 64), "N must be"),
        (QmmCase(HALF, 0, 4, 1, 64, 64), "group must be"),
        (MoeCase(((Q8_0, Q8_0),), 64, experts=513), "experts must be"),
        (MoeCase(((Q8_0, Q8_0),), 64, model_width=96), "96 is not a multiple of 64, the width of the down tile"),
        (MatvecCase(1, 1, 128, batch=4, broadcast=3), "broadcast must divide"),
        (MatvecCase(1, 1, 128, batch=4, broadcast=0), "broadcast must divide"),
    ],
)
def test_bad_shapes_are_refused(runner, case, message):
    with pytest.raises(Refused, match=message):
        runner.launches(case)


@pytest.mark.parametrize(
    "case",
    [QmmCase(HALF, 64, 3, 5, 7, 128, batch=2), MoeCase(((Q4_K, Q8_0),), 64), MatvecCase(3, 2, 128, 4, 2, gap=1)],
    ids=lambda case: case.family,
)
def test_every_array_is_refused_if_short_or_misaligned(case):
    dispatcher, [call] = EvaluatedDispatcher(data_folder("metal")), case.calls()
    assert isinstance(outcome(dispatcher, call), list)
    for name, (offset, size) in call.arrays.items():
        for place, need in (((offset, size - 1), f"{size} bytes"), ((offset // 2, size), "an offset")):
            refusal = outcome(dispatcher, replace(call, arrays={**call.arrays, name: ArrayPlace(*place)}))
            assert f"{case.family}: {name} needs {need}" in refusal


def outcome(dispatcher, call):
    try:
        return dispatcher.launches(call.function, call.values, call.environment)
    except Refused as refused:
        return str(refused)


def test_the_evaluator_launches_what_the_compiled_code_does(toolchain):
    """Names, grids, threads, constants, argument bytes and refusals, over the full suite, whose sweep is thinned."""
    folder = data_folder("metal")
    evaluated, compiled = EvaluatedDispatcher(folder), CompiledDispatcher(folder, toolchain)
    odd = [MatvecCase(9, 7, 128, max_columns=text) for text in ("", "-3", "7 columns", " 7", "+7", "x")]
    odd += [QmmCase(HALF, 64, 4, m, 64, 64) for m in (-1, 0, 2**20, 2**31 - 1)]
    sweep = list(qmm_sweep())
    skipped = set(sweep) - set(sweep[::7])
    calls = [call for case in (*suite("full"), *odd) if case not in skipped for call in case.calls()]
    assert len(calls) > 700
    for call in calls:
        assert outcome(evaluated, call) == outcome(compiled, call), call


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("void encode_qmm(", "void encode_other(", "no C\\+\\+ file in .* defines encode_qmm"),
        (
            "shape.M, shape.N, shape.K,",
            "shape.M, shape.N, rand(),",
            "at qmm.cpp:94: the argument at index 5 depends on",
        ),
        ("/ tile.bm, shape.batch)", "/ tile.bm, buffers.y.buffer->length() + rand())", "the grid depends on"),
        ("  validate(shape);", "  if (rand()) return;", "whether it launches depends on"),
        ("return kShortTile;", "return short_tile();", "short_tile|pick_tile"),
        ("  validate(shape);", "<<<<<<< ours\n  validate(shape);\n=======\n>>>>>>> theirs", "cannot read the code"),
    ],
)
def test_what_the_values_do_not_settle_is_never_guessed(old, new, message, tmp_path):
    folder = Mutation("open", "qmm", (("qmm.cpp", old, new),)).apply(tmp_path)
    [call] = QmmCase(HALF, 64, 4, 8, 64, 64).calls()
    with pytest.raises(GridcheckError, match=message):
        outcome(EvaluatedDispatcher(folder), call)
