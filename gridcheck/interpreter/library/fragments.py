"""SIMD-group matrices. Each thread holds two neighbours in a row, as kernels for Apple's GPUs assume."""

from __future__ import annotations

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.flow import Value
from gridcheck.interpreter.gpu import Gpu, moved
from gridcheck.interpreter.layout import MATRIX_SHARE, Packing, layout_of, scalar_of
from gridcheck.interpreter.library.groups import from_whole_group
from gridcheck.interpreter.library.signature import Maker, Model, Signature
from gridcheck.interpreter.scalars import Array, Scalar
from gridcheck.interpreter.stop import Stop
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.ir.types import RecordType, Type, template_numbers

_SIDE = 8
_LANE = np.arange(SIMD_WIDTH)
_ROW = (_LANE >> 2 & 4) + (_LANE >> 1 & 3)
_COLUMN = (_LANE >> 1 & 4) + (_LANE & 1) * 2


def is_fragment(type_: Type | None) -> bool:
    return isinstance(type_, RecordType) and type_.name == "metal::simdgroup_matrix"


def _element(type_: Type | None) -> Scalar:
    if not isinstance(type_, RecordType) or set(template_numbers(type_)) != {_SIDE}:
        raise Stop("a SIMD-group matrix that is not 8 × 8 has no model")
    return scalar_of(type_.arguments[0])


def _positions(m: Gpu) -> tuple[Array, Array]:
    lane = m.batch.flat % SIMD_WIDTH
    return _ROW[lane], _COLUMN[lane]


def _diagonal(call: Signature) -> Model:
    assert call.owner is not None
    element, layout = _element(call.owner), layout_of(call.owner)
    convert = s.conversion(scalar_of(call.types[0]), element)

    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        (row, column), value = _positions(m), m.flow.apply(convert, arguments[0])
        m.store(this, layout, [m.select(row == column + i, value, element.zero, element) for i in range(MATRIX_SHARE)])

    return run


def _filled(call: Signature) -> Model:
    convert = s.conversion(scalar_of(call.types[0]), _element(call.result))
    return lambda m, this, arguments: [m.flow.apply(convert, arguments[0])] * MATRIX_SHARE


def _transfer(call: Signature) -> Model:
    element, pair = _element(call.types[0]), layout_of(call.types[0])
    one, times = Packing(((0, element),), element.size, single=True), s.operation("*", s.LONG)

    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        matrix, address, stride, (x, y), transposed = arguments
        row, column = _positions(m)
        stride = m.flow.apply(s.LONG.of, stride)
        if flipped := m.uniform(transposed, "whether a matrix is transposed"):
            row, column = column, row
        rows = m.flow.apply(lambda top, step: times(s.LONG.of(top) + row, step), y, stride)
        for index in (rows, x, column):
            address = moved(m, address, index, element.size)
        addresses = [address, moved(m, address, stride, element.size)] if flipped else []
        m.exchange()
        if call.name == "simdgroup_load":
            m.store(matrix, pair, [m.load(each, one) for each in addresses] if flipped else m.load(address, pair))
        elif flipped:
            for each, value in zip(addresses, matrix, strict=True):
                m.store(each, one, value)
        else:
            m.store(address, pair, matrix)
        m.exchange()

    return run


def _dense(m: Gpu, value: Value) -> Array:
    dense = np.empty((m.batch.size // SIMD_WIDTH, _SIDE, _SIDE), np.float32)
    for index, item in enumerate(value):
        dense[:, _ROW, _COLUMN + index] = m.spread(item, s.FLOAT).reshape(-1, SIMD_WIDTH)
    return dense


def _product(m: Gpu, element: Scalar, a: Value, b: Value, addend: Value | None = None) -> Value:
    m.exchange()
    m.steps += 2 * m.step_cost
    for observer in m.observers:
        observer.multiply(-(-m.mask.count // SIMD_WIDTH))
    product, route = _dense(m, a) @ _dense(m, b), from_whole_group(m.mask.on, SIMD_WIDTH)
    values = [m.flow.derived(product[:, _ROW, _COLUMN + i].ravel(), (*a, *b), route) for i in range(MATRIX_SHARE)]
    return [
        m.flow.apply(lambda x, y: element.of(x + y), value, extra)
        for value, extra in zip(values, addend or [s.FLOAT.zero] * MATRIX_SHARE, strict=True)
    ]


def _multiply(call: Signature) -> Model:
    element, layout = _element(call.types[0]), layout_of(call.types[0])
    return lambda m, this, arguments: m.store(arguments[0], layout, _product(m, element, *arguments[1:]))


def times(call: Signature) -> Model:
    element = _element(call.result)
    return lambda m, this, arguments: _product(m, element, *arguments)


MODELS: dict[str, Maker] = {
    "simdgroup_matrix::simdgroup_matrix": _diagonal,
    "make_filled_simdgroup_matrix": _filled,
    **dict.fromkeys(("simdgroup_load", "simdgroup_store"), _transfer),
    **dict.fromkeys(("simdgroup_multiply", "simdgroup_multiply_accumulate"), _multiply),
}
