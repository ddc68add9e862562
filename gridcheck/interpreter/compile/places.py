"""Expressions that name memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.buffers import GUESSED, Buffer
from gridcheck.interpreter.compile.context import Code, Compiler, Rule, innermost, is_shared
from gridcheck.interpreter.events import Window
from gridcheck.interpreter.flow import Guess, Value, plain
from gridcheck.interpreter.gpu import Activation, Gpu, moved
from gridcheck.interpreter.lanes import is_builtin
from gridcheck.interpreter.layout import Packing, field_named, layout_of, offset_of, scalar_of
from gridcheck.interpreter.stop import Stop
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import ArrayType, ReferenceType, VectorType


def in_variable(expression: ir.Expr) -> tuple[ir.Variable, int] | None:
    """The thread's own variable that an expression is a fixed part of, and the offset. These need no address."""
    if isinstance(expression, ir.Local):
        variable = expression.variable
        return None if isinstance(variable.type, ReferenceType) or is_shared(variable) else (variable, 0)
    if isinstance(expression, ir.Member | ir.Swizzle) and (offset := _fixed_offset(expression)) is not None:
        outer = in_variable(expression.base)
        return outer and (outer[0], outer[1] + offset)
    return None


def _fixed_offset(expression: ir.Member | ir.Swizzle) -> int | None:
    if isinstance(expression, ir.Swizzle):
        return expression.lanes[0] * scalar_of(expression.type).size if len(expression.lanes) == 1 else None
    return None if expression.reference else offset_of(field_named(expression.base.type, expression.name))


def _named_value(compiler: Compiler, expression: ir.Expr) -> Code:
    if found := in_variable(expression):
        (variable, offset), layout = found, layout_of(expression.type)
        return lambda m: m.get(m.frame.scope[variable], offset, layout)
    if isinstance(expression, ir.Swizzle) and len(expression.lanes) > 1:
        vector, lanes = compiler.value(expression.base), expression.lanes
        return lambda m: list(map(vector(m).__getitem__, lanes))
    return compiler.loaded(expression)


def _local(compiler: Compiler, expression: ir.Local) -> Code:
    variable = expression.variable
    if isinstance(variable.type, ReferenceType):
        return lambda m: m.frame.scope[variable]
    return lambda m: m.frame.scope[variable].address


def _member(compiler: Compiler, expression: ir.Member) -> Code:
    record, member = compiler.place(expression.base), field_named(expression.base.type, expression.name)
    offset = offset_of(member)
    if expression.reference:
        layout = layout_of(member.type)
        return lambda m: m.load(moved(m, record(m), offset, 1), layout)
    return (lambda m: moved(m, record(m), offset, 1)) if offset else record


def _swizzle(compiler: Compiler, expression: ir.Swizzle) -> Code | None:
    offset = _fixed_offset(expression)
    if offset is None:
        return None
    vector = compiler.place(expression.base)
    return lambda m: moved(m, vector(m), offset, 1)


def _index(compiler: Compiler, expression: ir.Index) -> Code:
    whole = isinstance(expression.base.type, ArrayType | VectorType)
    base = compiler.place(expression.base) if whole else compiler.value(expression.base)
    index, size = compiler.value(expression.index), expression.type.size or 1
    at = None if compiler.library else expression.at

    def run(m: Gpu) -> Value:
        address, step = base(m), index(m)
        m.at = at or m.at
        return moved(m, address, step, size)

    return run


def _cast(compiler: Compiler, expression: ir.Cast) -> Code | None:
    return compiler.place(expression.operand) if expression.reference else None


def builtin_value(m: Gpu, attribute: str, layout: Packing) -> Value:
    rows = zip(m.batch.builtin(attribute), layout.parts, strict=False)
    values = [scalar.of(row[0] if (row == row[0]).all() else row) for row, (_, scalar) in rows]
    return values[0] if layout.single else values


def _global(compiler: Compiler, expression: ir.GlobalRef) -> Code:
    variable = expression.variable
    if attribute := next(filter(is_builtin, variable.attributes), None):
        own = layout_of(variable.type)
        return lambda m: m.temporary(builtin_value(m, attribute, own), own)
    initializer = None if "function_constant" in variable.attributes else variable.initializer
    value = compiler.argument(initializer, variable.type) if initializer else None

    def run(m: Gpu) -> Value:
        if variable not in m.statics:
            buffer = _function_constant(m, variable) if value is None else _initialized(m, variable, value)
            unit = innermost(variable.type).size or 1
            window = Window(variable.name, "device", buffer, buffer.length, unit, writable=False, constant=True)
            m.statics[variable] = m.open(window)
        return m.statics[variable].address

    if isinstance(variable.type, ReferenceType):
        layout = layout_of(variable.type)
        return lambda m: m.load(run(m), layout)
    return run


def constant_key(m: Gpu, variable: ir.Global) -> int | str | None:
    """What the host set a function constant under, if it did."""
    index = variable.attributes["function_constant"]
    keys = (int(index) if index.isdigit() else index, variable.name.rpartition("::")[2])
    return next((key for key in keys if key in m.batch.dispatch.constants), None)


def _function_constant(m: Gpu, variable: ir.Global) -> Buffer:
    if "function_constant" not in variable.attributes:
        raise Stop(f"the value of `{variable.name}` is not known")
    buffer, key = Buffer.blank(variable.name, variable.type.size), constant_key(m, variable)
    if key is not None and (given := m.batch.dispatch.constants[key]) is not None:
        buffer.put(0, given[: variable.type.size])
    return buffer


def _initialized(m: Gpu, variable: ir.Global, value: Code) -> Buffer:
    saved = m.mask, m.frame, m.at
    m.mask = m.batch.launched
    m.frame = Activation(variable.name, None, m.mask)
    layout, result = layout_of(variable.type), value(m)
    m.mask, m.frame, m.at = saved
    buffer = Buffer.holding(variable.name, bytes(variable.type.size or 0))
    for (offset, scalar), item in zip(layout.parts, [result] if layout.single else result, strict=True):
        if scalar is s.OBJECT:
            raise Stop(f"the constant `{variable.name}` has no model")
        data, state = buffer.views(scalar.stored)
        data[offset], state[offset] = scalar.encode(plain(item)).flat[0], GUESSED * (type(item) is Guess)
    return buffer


PLACES: dict[type, Callable[[Compiler, Any], Code | None]] = {
    ir.Local: _local,
    ir.GlobalRef: _global,
    ir.Member: _member,
    ir.Swizzle: _swizzle,
    ir.Index: _index,
    ir.Deref: lambda compiler, node: compiler.located(compiler.value(node.pointer), node.at),
    ir.Cast: _cast,
}
VALUES: dict[type, Rule] = {
    **dict.fromkeys((ir.Local, ir.Member, ir.Swizzle), _named_value),
    ir.This: lambda compiler, node: lambda m: m.frame.this,
    ir.AddressOf: lambda compiler, node: compiler.place(node.operand),
}
