"""Literals, casts, operators and assignments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.compile.context import Code, Compiler, Rule, deferred
from gridcheck.interpreter.compile.places import in_variable
from gridcheck.interpreter.flow import Guess, Value, guessed
from gridcheck.interpreter.gpu import Gpu, moved
from gridcheck.interpreter.lanes import GONE
from gridcheck.interpreter.layout import Packing, layout_of, scalar_of
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import BOOL, INT, LONG, VOID, IntType, PointerType, RecordType, Type, VectorType

Operator = Callable[[Gpu, Value, Value], Value]
_ADDRESS = layout_of(LONG)


def _literal(compiler: Compiler, node: ir.IntLiteral | ir.FloatLiteral) -> Code:
    number = scalar_of(node.type).of(node.value)
    return lambda m: number


def converter(source: Type, target: Type) -> Callable[[Gpu, Value], Value]:
    """Also spreads a scalar over the lanes of a vector."""
    convert = s.conversion(scalar_of(source), scalar_of(target))
    if isinstance(source, VectorType):
        return lambda m, value: [m.flow.apply(convert, item) for item in value]
    if isinstance(target, VectorType):
        lanes = target.lanes
        return lambda m, value: [m.flow.apply(convert, value)] * lanes
    return lambda m, value: Guess(convert(value.number), value.node) if type(value) is Guess else convert(value)


def converted(compiler: Compiler, expression: ir.Expr, target: Type) -> Code:
    value, source = compiler.value(expression), expression.type
    if scalar_of(source) is scalar_of(target) and isinstance(source, VectorType) == isinstance(target, VectorType):
        return value
    convert = converter(source, target)
    return lambda m: convert(m, value(m))


def _cast(compiler: Compiler, node: ir.Cast) -> Code:
    if node.type == VOID:
        return compiler.effect(node.operand)
    if node.reference:
        return compiler.loaded(node)
    if isinstance(node.type, RecordType):
        place, layout = compiler.place(node.operand), layout_of(node.type)
        return lambda m: m.load(place(m), layout)
    return converted(compiler, node.operand, node.type)


def _unary(compiler: Compiler, node: ir.Unary) -> Code:
    operand, operate = compiler.value(node.operand), s.unary(node.op, scalar_of(node.type))
    if isinstance(node.type, VectorType):
        return lambda m: [m.flow.apply(operate, item) for item in operand(m)]
    return lambda m: m.flow.apply(operate, operand(m))


def operator(op: str, type_: Type) -> Operator:
    """On two values of `type_`, but for a pointer, which moves by an integer."""
    if isinstance(type_, PointerType) and op in "+-":
        size = (type_.target.size or 1) * (1 if op == "+" else -1)
        return lambda m, address, index: moved(m, address, index, size)
    operate = s.operation(op, scalar_of(type_))

    def on_scalars(m: Gpu, a: Value, b: Value) -> Value:
        return m.flow.apply(operate, a, b) if type(a) is Guess or type(b) is Guess else operate(a, b)

    if isinstance(type_, VectorType):
        return lambda m, left, right: [on_scalars(m, a, b) for a, b in zip(left, right, strict=True)]
    return on_scalars


def _binary(compiler: Compiler, node: ir.Binary) -> Code:
    op, first, second = node.op, node.left, node.right
    if op == ",":
        before, after = compiler.effect(first), compiler.value(second)
        return lambda m: (before(m), after(m))[1]
    if op in ("&&", "||") and not isinstance(node.type, VectorType):
        rest, settled = deferred(lambda: converted(compiler, second, BOOL)), int(op == "||")
        sides: list[Code] = [rest, lambda m: settled]
        return _choice(converted(compiler, first, BOOL), sides[settled], sides[1 - settled], layout_of(BOOL))
    if isinstance(second.type, PointerType) and op == "-":
        return _distance(compiler.value(first), compiler.value(second), second.type.target.size or 1)
    if isinstance(second.type, PointerType) and op == "+":
        first, second = second, first
    common = (
        second.type if isinstance(second.type, VectorType) and not isinstance(first.type, VectorType) else first.type
    )
    left, operate = converted(compiler, first, common), operator(op, common)
    right = compiler.value(second) if isinstance(common, PointerType) else converted(compiler, second, common)
    return lambda m: operate(m, left(m), right(m))


def _distance(left: Code, right: Code, size: int) -> Code:
    subtract, divide = operator("-", LONG), operator("/", LONG)
    return lambda m: divide(m, subtract(m, left(m), right(m)), size)


def _choice(condition: Code, then: Code, otherwise: Code, layout: Packing | None) -> Code:
    def run(m: Gpu) -> Value:
        whole, test = m.mask, condition(m)
        taken, rest = m.split(test)
        if rest is GONE or taken is GONE:
            return then(m) if rest is GONE else otherwise(m)
        m.mask = taken
        first = then(m)
        m.mask = rest
        second = otherwise(m)
        m.mask = whole
        if layout is None:
            return None
        value = m.merge(taken.on, first, second, layout)
        return guessed(value) if type(test) is Guess else value

    return run


def _conditional(compiler: Compiler, node: ir.Conditional) -> Code:
    sides = deferred(lambda: compiler.value(node.then)), deferred(lambda: compiler.value(node.otherwise))
    layout = None if node.type == VOID else layout_of(node.type)
    return _choice(converted(compiler, node.condition, BOOL), *sides, layout)


def _conditional_place(compiler: Compiler, node: ir.Conditional) -> Code | None:
    then, otherwise = compiler.own_place(node.then), compiler.own_place(node.otherwise)
    return then and otherwise and _choice(converted(compiler, node.condition, BOOL), then, otherwise, _ADDRESS)


def _compound(op: str, target: Type, operand: Type) -> Operator:
    """`old op operand`, computed in the type that the usual conversions give, and converted back."""
    if isinstance(target, PointerType):
        return operator(op, target)
    common = target if isinstance(target, VectorType) or op in ("<<", ">>") else operand
    if isinstance(common, IntType) and not isinstance(target, IntType):
        common = target
    elif isinstance(common, IntType) and isinstance(target, IntType):
        common = max((INT, target, common), key=lambda candidate: (candidate.bits, not candidate.signed))
    operate = operator(op, common)
    if common == target == operand:
        return operate
    widen, adapt, narrow = converter(target, common), converter(operand, common), converter(common, target)
    return lambda m, old, value: narrow(m, operate(m, widen(m, old), adapt(m, value)))


def _update(compiler: Compiler, target: ir.Expr, value: Code, combine: Operator | None, at: ir.Location) -> Code:
    """Gives the target's address, its old value if that was read, and its new one."""
    layout, line = layout_of(target.type), None if compiler.library else at
    if isinstance(target, ir.Swizzle) and len(target.lanes) > 1:
        return _update_lanes(compiler, target, value, combine)
    if found := in_variable(target):
        variable, offset = found

        def in_place(m: Gpu) -> Value:
            new, memory, old = value(m), m.frame.scope[variable], None
            if combine:
                old = m.get(memory, offset, layout)
                new = combine(m, old, new)
            m.put(memory, offset, layout, new)
            return memory.address + offset, old, new

        return in_place
    place = compiler.place(target)

    def run(m: Gpu) -> Value:
        new, address, old = value(m), place(m), None
        m.at = line or m.at
        if combine:
            old = m.load(address, layout)
            new = combine(m, old, new)
        m.store(address, layout, new)
        return address, old, new

    return run


def _update_lanes(compiler: Compiler, target: ir.Swizzle, value: Code, combine: Operator | None) -> Code:
    assert isinstance(target.type, VectorType)
    place, lane, whole = compiler.place(target.base), layout_of(target.type.element), layout_of(target.type)

    def run(m: Gpu) -> Value:
        new, vector, old = value(m), place(m), None
        addresses = [moved(m, vector, index, lane.extent) for index in target.lanes]
        if combine:
            old = [m.load(address, lane) for address in addresses]
            new = combine(m, old, new)
        for address, item in zip(addresses, new, strict=True):
            m.store(address, lane, item)
        return m.temporary(new, whole), old, new

    return run


def _assignment(compiler: Compiler, node: ir.Assign | ir.Increment) -> Code:
    target = node.target.type
    if isinstance(node, ir.Increment):
        step = node.step
        return _update(compiler, node.target, lambda m: abs(step), _compound("+-"[step < 0], target, INT), node.at)
    if node.op:
        combine = _compound(node.op, target, node.value.type)
        return _update(compiler, node.target, compiler.value(node.value), combine, node.at)
    if isinstance(target, RecordType) and node.value.type is not target:  # the base of a derived object
        value = compiler.value(ir.Cast(target, node.value, node.at))
    else:
        value = compiler.value(node.value)
    return _update(compiler, node.target, value, None, node.at)


def _assigned_value(compiler: Compiler, node: ir.Assign | ir.Increment) -> Code:
    update, which = _assignment(compiler, node), 1 if isinstance(node, ir.Increment) and node.postfix else 2
    return lambda m: update(m)[which]


def _assigned_place(compiler: Compiler, node: ir.Assign | ir.Increment) -> Code | None:
    if isinstance(node, ir.Increment) and node.postfix:
        return None
    update = _assignment(compiler, node)
    return lambda m: update(m)[0]


def _statement_expression(compiler: Compiler, node: ir.StatementExpr) -> Code:
    statements = [compiler.statement(statement) for statement in node.block.statements]
    parts = [*statements, compiler.value(node.value) if node.value else lambda m: None]
    return lambda m: [part(m) for part in parts][-1]


VALUES: dict[type, Rule] = {
    **dict.fromkeys((ir.IntLiteral, ir.FloatLiteral), _literal),
    **dict.fromkeys((ir.Null, ir.StringLiteral), lambda compiler, node: lambda m: 0),
    **dict.fromkeys((ir.Assign, ir.Increment), _assigned_value),
    ir.Cast: _cast,
    ir.Unary: _unary,
    ir.Binary: _binary,
    ir.Conditional: _conditional,
    ir.StatementExpr: _statement_expression,
}
PLACES: dict[type, Callable[[Compiler, Any], Code | None]] = {
    **dict.fromkeys((ir.Assign, ir.Increment), _assigned_place),
    ir.Conditional: _conditional_place,
}
