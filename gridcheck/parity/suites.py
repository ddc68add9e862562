"""The cases of the `quick` and `full` suites. `expect` states a promise about the tile; it never picks one."""

from collections.abc import Iterator
from itertools import product

from gridcheck.parity.case import ParityCase
from gridcheck.parity.dtypes import BFLOAT, FLOAT, HALF
from gridcheck.parity.formats import EXPERT_FORMATS, IQ4_NL, IQ4_XS, Q4_K, Q5_K, Q6_K, Q8_0
from gridcheck.parity.matvec import MatvecCase
from gridcheck.parity.moe import MoeCase
from gridcheck.parity.qmm import DTYPES, QmmCase

_VECTOR, _SHORT, _DEFAULT, _LARGE = "_bm1_bn16", "_bm16_bn32", "_bm32_bn32", "_bm128_bn64"
_GROUPS = (32, 64, 128)
_BITS = (2, 3, 4, 5, 6, 8)
_SWEEP_M = (1, 7, 33, 4095, 4096, 4097, 4159, 5000, 8192, 20000, 40000)
_SWEEP_N = (1, 17, 32, 63, 64, 65, 100, 4096, 4160, 8000)
_SWEEP_FORMATS = ((32, 4), (32, 8), (64, 4), (64, 8), (128, 4))
_COLUMN_TILES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 3, 6: 3, 7: 4, 8: 4, 9: 4, 12: 4}


def suite(name: str) -> list[ParityCase]:
    cases: list[ParityCase] = [*_quick_qmm(), *_quick_moe(), *_quick_matvec()]
    if name == "full":
        cases += [*qmm_sweep(), *_every_qmm_kernel(), *_wide_qmm(), *_full_moe(), *_full_matvec()]
    return list({(case.family, case.label): case for case in reversed(cases)}.values())[::-1]


def _quick_qmm() -> Iterator[QmmCase]:
    for transposed, (m, tile) in product(
        (True, False), ((2, _SHORT), (10, _SHORT), (12, _SHORT), (16, _SHORT), (17, _DEFAULT), (32, _DEFAULT))
    ):
        yield QmmCase(HALF, 64, 4, m, 100 if transposed else 128, 128, transposed, expect=tile)
    yield QmmCase(HALF, 64, 4, 1, 100, 1088, batch=2, batched_weights=True, expect=_VECTOR)
    yield QmmCase(FLOAT, 32, 3, 1, 17, 96, batch=2, expect=_VECTOR)
    yield QmmCase(HALF, 64, 4, 1, 128, 128, transposed=False, expect=_SHORT)
    for number, bits in enumerate(_BITS):
        dtype, group = DTYPES[number % 3], _GROUPS[number // 2]
        yield QmmCase(dtype, group, bits, 33, 65, 2 * group, expect=_DEFAULT)
        yield QmmCase(dtype, group, bits, 33, group, 70 + number, transposed=False, expect=_DEFAULT)
    yield QmmCase(HALF, 64, 4, 4095, 64, 64, expect=_DEFAULT)
    yield QmmCase(HALF, 64, 4, 4096, 64, 128, expect=f"{_LARGE}_alN_true")
    # 96 is a multiple of 32 but not of 64; 100 leaves an edge of more than BK rows.
    yield QmmCase(HALF, 64, 4, 4096, 96, 64, expect=_LARGE)
    yield QmmCase(BFLOAT, 32, 8, 4097, 100, 64, expect=_LARGE)
    yield QmmCase(HALF, 64, 6, 5000, 100, 128, expect=_DEFAULT)
    yield QmmCase(HALF, 128, 4, 5000, 100, 256, expect=_DEFAULT)
    yield QmmCase(FLOAT, 64, 4, 5000, 100, 128, expect=_DEFAULT)
    yield QmmCase(HALF, 64, 4, 5000, 128, 96, transposed=False, expect=_DEFAULT)
    for transposed, batched_weights in product((True, False), repeat=2):
        yield QmmCase(HALF, 64, 4, 19, 64, 64, transposed, batch=3, batched_weights=batched_weights)
    yield QmmCase(HALF, 64, 4, 8, 64, 96, refusal="K must be a multiple of the group")
    yield QmmCase(HALF, 64, 4, 8, 96, 64, transposed=False, refusal="N must be a multiple of the group")
    yield QmmCase(HALF, 64, 7, 8, 64, 64, refusal="bits must be")
    yield QmmCase(HALF, 64, 4, 8, 64, 64, short="y", refusal="y needs 1024 bytes")


def qmm_sweep() -> Iterator[QmmCase]:
    for dtype, (group, bits), m, n in product((HALF, BFLOAT), _SWEEP_FORMATS, _SWEEP_M, _SWEEP_N):
        yield QmmCase(dtype, group, bits, m, n, 7 * group)


def _every_qmm_kernel() -> Iterator[QmmCase]:
    """With the sweep, which has the large tile, this launches every instantiation."""
    for dtype, group, bits, m in product(DTYPES, _GROUPS, _BITS, (13, 37)):
        yield QmmCase(dtype, group, bits, m, 64, 2 * group)
        yield QmmCase(dtype, group, bits, m, 45, 2 * group)
        yield QmmCase(dtype, group, bits, m, 2 * group, 76 + bits % 2, transposed=False)
        yield QmmCase(dtype, group, bits, 1, m, 640, expect=_VECTOR)


def _wide_qmm() -> Iterator[QmmCase]:
    yield QmmCase(HALF, 64, 4, 4100, 130, 128, batch=2, batched_weights=True, expect=_LARGE)
    yield QmmCase(FLOAT, 64, 4, 20, 70, 8192)
    yield QmmCase(FLOAT, 64, 4, 1, 70, 8192)
    yield QmmCase(HALF, 64, 4, 7, 4096, 1, transposed=False)


def _quick_moe() -> Iterator[MoeCase]:
    yield MoeCase(((Q8_0, Q8_0), (Q4_K, IQ4_NL), (IQ4_NL, Q8_0)), 640, expect="q4_k_16_16_128_2")
    yield MoeCase(((Q5_K, Q4_K), (IQ4_XS, Q6_K)), 768, tokens=5, experts=3, routing="uniform")
    yield MoeCase(((Q6_K, Q5_K), (Q8_0, IQ4_XS)), 256, tokens=9, routing="dropped")
    yield MoeCase(((Q4_K, Q4_K),), 640, refusal="ffn width 640 is not a multiple of 256")
    yield MoeCase(((Q8_0, Q8_0),), 672, refusal="ffn width 672 is not a multiple of 64")
    yield MoeCase(((Q4_K, Q8_0),), 640, model_width=320, refusal="model width 320 is not a multiple of 256")
    yield MoeCase(((Q8_0, Q8_0),), 64, short="hidden", refusal="hidden needs 12288 bytes")


def _full_moe() -> Iterator[MoeCase]:
    for down in EXPERT_FORMATS:
        for gates in (EXPERT_FORMATS[0::2], EXPERT_FORMATS[1::2]):
            yield MoeCase(tuple((gate, down) for gate in gates), 640 if down.weights == 32 else 768, tokens=37)
    yield MoeCase(((Q6_K, Q8_0), (IQ4_XS, IQ4_NL)), 640, model_width=512, tokens=100, experts=8, top_k=4)
    yield MoeCase(((Q4_K, Q8_0),), 672, tokens=1, top_k=1)
    yield MoeCase(((Q8_0, IQ4_NL),), 64, model_width=320, tokens=32, top_k=1)
    yield MoeCase(((Q8_0, Q8_0),), 64, model_width=64, tokens=70, experts=512, top_k=8, routing="uniform")
    yield MoeCase(((IQ4_NL, Q8_0),), 64, model_width=64, tokens=300, experts=33, top_k=16, routing="dropped")
    yield MoeCase(((Q8_0, Q8_0),), 64, routing="none")


def _quick_matvec() -> Iterator[MatvecCase]:
    for columns, width in _COLUMN_TILES.items():
        yield MatvecCase(13, columns, 384, expect=f"_c{width}")
    yield MatvecCase(16, 5, 1152, batch=4, broadcast=2, gap=3)
    yield MatvecCase(9, 7, 128, max_columns="6", expect="_c1")
    yield MatvecCase(9, 4, 128, max_columns="1", expect="_c4")
    yield MatvecCase(9, 9, 128, max_columns="99", expect="_c1")
    yield MatvecCase(9, 1, 192, refusal="multiple of 128")
    yield MatvecCase(9, 2, 128, gap=1, short="x", refusal="x needs 1028 bytes")


def _full_matvec() -> Iterator[MatvecCase]:
    for (columns, width), rows, depth in product(_COLUMN_TILES.items(), (1, 8, 67), (128, 1024, 4224)):
        yield MatvecCase(rows, columns, depth, expect=f"_c{width}")
    for columns, (batch, broadcast), gap in product(_COLUMN_TILES, ((3, 1), (3, 3), (6, 2)), (0, 1)):
        yield MatvecCase(10, columns, 256, batch, broadcast, gap)
    for columns, limit in product(range(4, 10), range(4, 9)):
        tile = 1 if columns > limit else _COLUMN_TILES[columns]
        yield MatvecCase(5, columns, 128, max_columns=str(limit), expect=f"_c{tile}")
