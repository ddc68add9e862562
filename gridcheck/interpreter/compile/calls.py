"""Calls, constructions and closures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from gridcheck.interpreter.compile import operators, places, statements
from gridcheck.interpreter.compile.context import Builder, Code, Compiler, Rule, innermost
from gridcheck.interpreter.compile.places import constant_key
from gridcheck.interpreter.compile.statements import bind, sequence
from gridcheck.interpreter.flow import Value, plain
from gridcheck.interpreter.gpu import Activation, Gpu, moved
from gridcheck.interpreter.layout import field_named, is_closure, layout_of, offset_of
from gridcheck.interpreter.library.models import model_of
from gridcheck.interpreter.library.signature import Model, Signature
from gridcheck.interpreter.stop import Stop, TooLarge
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import ArrayType, RecordType, ReferenceType, Type, VectorType

_DEEPEST = 64


@dataclass(frozen=True, eq=False)
class Captures:
    """`copies` are declared anew in each call, since the frame that made the closure may be gone."""

    scope: dict[ir.Variable, Any]
    copies: list[tuple[ir.Variable, Value]]
    this: Value


@lru_cache(maxsize=1 << 11)
def definition(function: ir.Function) -> Model:
    """The function's own body, as a model."""
    body = function.body
    if body is None:
        raise Stop(f"{function.name} has no model" if function.library else f"{function.name} has no body")
    for damage in body.damage:
        raise Stop(damage.reason, damage.at)
    compiler = replace(COMPILER, library=function.library, result=function.result)
    block, parameters = sequence(compiler, body.block.statements), body.parameters
    members = _members(compiler, function.owner, body) if function.constructor and function.owner else None
    closure = layout_of(function.owner) if function.owner and is_closure(function.owner) else None

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        caller, mask, at, top = m.frame, m.mask, m.at, m.top
        if function.library:
            frame = Activation(caller.function, caller.caller, mask, {}, this)
        else:
            frame = Activation(function.name, m.line if m.depth else None, mask, {}, this)
        m.frame = frame
        if not m.depth:
            m.outermost = frame
        m.depth += 1
        if m.depth > _DEEPEST:
            raise TooLarge(f"calls are nested more than {_DEEPEST} deep")
        m.check_steps()
        if closure:
            _enter(m, function, m.load(this, closure))
        for parameter, argument in zip(parameters, arguments, strict=True):
            bind(m, parameter, argument)
        if members:
            members(m, this)
        block(m)
        m.frame, m.mask, m.at, m.top = caller, mask, at, top
        m.depth -= 1
        if frame.result is None and function.result.size is not None and not function.constructor:
            raise Stop(f"{function.name} ends without returning a value")
        return frame.result

    return run


def _enter(m: Gpu, function: ir.Function, closure: Value) -> None:
    closure = plain(closure)
    if isinstance(closure, Captures):  # one that captures nothing need not have been made
        if closure.copies and not function.const:
            raise Stop("a mutable lambda has no model")
        m.frame.scope.update(closure.scope)
        m.frame.this = closure.this
        for variable, value in closure.copies:
            by_reference = isinstance(variable.type, ReferenceType)
            bind(m, variable, m.temporary(value, layout_of(_referent(variable.type))) if by_reference else value)


def _referent(type_: Type) -> Type:
    return type_.target if isinstance(type_, ReferenceType) else type_


def _lambda(compiler: Compiler, node: ir.Lambda) -> Code:
    copied = [(variable, compiler.value(ir.Local(_referent(variable.type), variable))) for variable in node.copies]
    bound = [(each.variable, compiler.argument(each.value, each.variable.type)) for each in node.bindings if each.value]
    copied += [(variable, code) for variable, code in bound if not isinstance(variable.type, ReferenceType)]
    shared = [(variable, code) for variable, code in bound if isinstance(variable.type, ReferenceType)]

    def run(m: Gpu) -> Value:
        scope = m.frame.scope | {variable: code(m) for variable, code in shared}
        return Captures(scope, [(variable, code(m)) for variable, code in copied], m.frame.this)

    return run


def _invocation(
    compiler: Compiler, function: ir.Function, owner: Type | None, arguments: Sequence[ir.Expr], at: ir.Location
) -> Callable[[Gpu, Value], Value]:
    """Calls a function on an object. A reference comes back as an address."""
    declared = [*function.parameter_types, *(each.type for each in arguments[len(function.parameter_types) :])]
    codes = [compiler.argument(argument, type_) for argument, type_ in zip(arguments, declared, strict=False)]
    types = tuple(argument.type for argument in arguments)
    model = (function.library and model_of(Signature(function, owner, types))) or None
    line = None if compiler.library else at

    def run(m: Gpu, this: Value) -> Value:
        values = [code(m) for code in codes]
        m.at = line or m.at
        return (model or definition(function))(m, this, values)

    return run


def _called(compiler: Compiler, node: ir.Call) -> Code:
    if node.function.library and node.function.short_name == "is_function_constant_defined":
        return _is_defined(node.arguments[0])
    owner = node.receiver.type if node.receiver else None
    invoke = _invocation(compiler, node.function, owner, node.arguments, node.at)
    if node.receiver is None:
        return lambda m: invoke(m, 0)
    receiver = compiler.place(node.receiver)
    return lambda m: invoke(m, receiver(m))


def _is_defined(asked: ir.Expr) -> Code:
    while isinstance(asked, ir.Cast):
        asked = asked.operand
    if not isinstance(asked, ir.GlobalRef) or "function_constant" not in asked.variable.attributes:
        raise Stop("is_function_constant_defined is asked about something else than a function constant")
    variable = asked.variable
    return lambda m: int(constant_key(m, variable) is not None)


def _call_place(compiler: Compiler, node: ir.Call) -> Code | None:
    return _called(compiler, node) if isinstance(node.function.result, ReferenceType) else None


def _call_value(compiler: Compiler, node: ir.Call) -> Code:
    return compiler.loaded(node) if isinstance(node.function.result, ReferenceType) else _called(compiler, node)


def _function_address(compiler: Compiler, node: ir.FunctionRef) -> Code:
    def run(m: Gpu) -> Value:
        if node.function not in m.functions:
            m.functions.append(node.function)
        return m.functions.index(node.function) + 1

    return run


def _indirect_call(compiler: Compiler, node: ir.IndirectCall) -> Code:
    target = compiler.value(node.target)
    calls: dict[ir.Function, Code] = {}

    def run(m: Gpu) -> Value:
        index = m.uniform(target(m), "a function pointer")
        if not 0 < index <= len(m.functions):
            raise Stop("the kernel calls through a pointer that is not known")
        function = m.functions[index - 1]
        if function not in calls:
            calls[function] = compiler.value(ir.Call(node.type, function, None, node.arguments, node.at))
        return calls[function](m)

    return run


def _at_offsets(parts: list[tuple[int, Builder | None]]) -> Builder | None:
    needed = [(offset, build) for offset, build in parts if build]

    def run(m: Gpu, address: Value) -> None:
        for offset, build in needed:
            build(m, moved(m, address, offset, 1))

    return run if needed else None


def _with_this(build: Builder | None) -> Builder | None:
    """A field's default may name the other fields."""

    def run(m: Gpu, address: Value) -> None:
        assert build
        outer, m.frame.this = m.frame.this, address
        build(m, address)
        m.frame.this = outer

    return build and run


def _defaults(compiler: Compiler, type_: Type, given: frozenset[str | int] = frozenset()) -> Builder | None:
    """Runs the in-class initializers of all but the `given` parts."""
    if isinstance(type_, ArrayType) and isinstance(innermost(type_), RecordType):
        each, size = _defaults(compiler, type_.element), type_.element.size or 0
        return each and _at_offsets([(i * size, each) for i in range(type_.length or 0) if i not in given])
    if not isinstance(type_, RecordType) or type_.library or is_closure(type_):
        return None
    parts = [
        (offset_of(f), compiler.builder(f.default(), f.type) if f.default else _defaults(compiler, f.type))
        for f in type_.fields
        if f.name not in given
    ]
    return _with_this(_at_offsets(parts))


def _members(compiler: Compiler, owner: Type, body: ir.Body) -> Builder | None:
    parts: list[tuple[int, Builder | None]] = []
    done: set[str | int] = set()
    for name, value in body.initializers:
        if name is None:
            parts.append((0, compiler.builder(value, value.type)))
            done.update(member.name for member in getattr(value.type, "fields", ()))
        else:
            member = field_named(owner, name)
            parts.append((offset_of(member), compiler.builder(value, member.type)))
            done.add(name)
    return _at_offsets([(0, _defaults(compiler, owner, frozenset(done))), *parts])


def _construct(compiler: Compiler, node: ir.Construct) -> Builder | None:
    if isinstance(node.type, VectorType):
        return None
    if node.constructor is None:
        return _defaults(compiler, node.type) or (lambda m, address: None)
    return _invocation(compiler, node.constructor, node.type, node.arguments, node.at)


def _constructed(compiler: Compiler, node: ir.Construct) -> Code:
    type_ = node.type
    if not isinstance(type_, VectorType):
        return compiler.loaded(node)
    if len(node.arguments) == 1 and not isinstance(node.arguments[0].type, VectorType):
        return operators.converted(compiler, node.arguments[0], type_)
    parts = [
        (operators.converted(compiler, each, type_ if whole else type_.element), whole)
        for each in node.arguments
        for whole in [isinstance(each.type, VectorType)]
    ]
    zeros = [scalar.zero for _, scalar in layout_of(type_).parts]

    def run(m: Gpu) -> Value:
        lanes = [lane for part, whole in parts for lane in (part(m) if whole else [part(m)])]
        return lanes + zeros[len(lanes) :]

    return run


def _aggregate(compiler: Compiler, node: ir.Aggregate) -> Builder:
    type_, layout = node.type, layout_of(node.type)
    zeros = [scalar.zero for _, scalar in layout.parts]
    parts: list[tuple[int, Builder | None]] = []
    for key, item in node.items:
        if isinstance(key, str):
            member = field_named(type_, key)
            parts.append((offset_of(member), compiler.builder(item, member.type)))
        else:
            parts.append((key * (item.type.size or 0), compiler.builder(item, item.type)))
    items = _at_offsets([*parts, (0, _defaults(compiler, type_, frozenset(key for key, _ in node.items)))])

    def run(m: Gpu, address: Value) -> None:
        m.store(address, layout, zeros[0] if layout.single else zeros)
        if items:
            items(m, address)

    return run


_VALUES: dict[type, Rule] = {
    ir.Call: _call_value,
    ir.IndirectCall: _indirect_call,
    ir.FunctionRef: _function_address,
    ir.Construct: _constructed,
    ir.Lambda: _lambda,
}
COMPILER = Compiler(
    places.VALUES | operators.VALUES | _VALUES,
    places.PLACES | operators.PLACES | {ir.Call: _call_place},
    {ir.Construct: _construct, ir.Aggregate: _aggregate},
    statements.STATEMENTS,
)
