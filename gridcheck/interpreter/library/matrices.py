"""A thread's own matrices, such as `float4x4`. They are held column by column."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.flow import Value
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.layout import layout_of, scalar_of
from gridcheck.interpreter.library.arithmetic import Formula, on_whole_values
from gridcheck.interpreter.library.signature import Model, Signature, items
from gridcheck.interpreter.scalars import Number
from gridcheck.ir.types import RecordType, Type, VectorType, template_numbers


def is_matrix(type_: Type | None) -> bool:
    return isinstance(type_, RecordType) and type_.name == "metal::matrix"


def _construct(call: Signature) -> Model:
    assert isinstance(call.owner, RecordType)
    layout, element = layout_of(call.owner), scalar_of(call.owner.arguments[0])
    columns, rows = template_numbers(call.owner)
    sources = [scalar for type_ in call.types for _, scalar in layout_of(type_).parts]

    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        given = zip(sources, (item for argument in arguments for item in items(argument)), strict=True)
        values = [m.flow.apply(s.conversion(source, element), item) for source, item in given]
        if len(values) == 1:
            values = [values[0] if i == j else element.zero for i in range(columns) for j in range(rows)]
        m.store(this, layout, values)

    return run


def _product(left: Type, right: Type) -> Formula:
    """A vector on the left is a row, and one on the right a column."""
    inner, rows = (left.lanes, 1) if isinstance(left, VectorType) else template_numbers(left)
    columns = 1 if isinstance(right, VectorType) else template_numbers(right)[0]
    return lambda a, b: [
        sum(a[k * rows + row] * b[column * inner + k] for k in range(inner))
        for column in range(columns)
        for row in range(rows)
    ]


def _determinant(values: list[Number]) -> Number:
    side = round(len(values) ** 0.5)
    stacked = np.stack(np.broadcast_arrays(*values), axis=-1)
    return np.linalg.det(stacked.reshape(*stacked.shape[:-1], side, side))


def _formula(op: str, types: tuple[Type, ...]) -> Formula | None:
    if op == "transpose":
        columns, rows = template_numbers(types[0])
        return lambda a: [a[column * rows + row] for row in range(rows) for column in range(columns)]
    if op == "determinant":
        return _determinant
    if len(types) == 1:
        return (lambda a: [-x for x in a]) if op == "-" else None
    if op == "*" and all(is_matrix(type_) or isinstance(type_, VectorType) for type_ in types):
        return _product(*types)
    operate = s.operation(op, s.DOUBLE)
    return lambda a, b: [operate(a[i % len(a)], b[i % len(b)]) for i in range(max(len(a), len(b)))]


def model(call: Signature) -> Model | None:
    if call.function.constructor:
        return _construct(call)
    name = call.name.removeprefix("operator")
    types = call.types if call.owner is None else (call.owner, *call.types)
    formula = None if name == "[]" else _formula(name.removesuffix("="), types)
    if formula is None:
        return None
    updates, first = name.endswith("="), layout_of(types[0])
    computed = replace(call, function=replace(call.function, result=types[0])) if updates else call

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        target, *rest = arguments if call.owner is None else (this, *arguments)
        by_address = updates or call.owner is not None
        result = on_whole_values(computed, formula, m, [m.load(target, first) if by_address else target, *rest])
        if updates:
            m.store(target, first, result)
        return target if updates else result

    return run
