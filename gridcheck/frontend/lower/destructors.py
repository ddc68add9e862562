"""Calls the destructors of locals, at each exit from their scopes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.libclang import ClangType, Cursor, Kind
from gridcheck.frontend.lower.context import Context, Destruction, is_constant
from gridcheck.ir import nodes as n
from gridcheck.ir.types import INT, VOID, ArrayType, RecordType, Type

_MOST_ELEMENTS = 64


def destructions(context: Context, address: int) -> list[Destruction]:
    """What ends the life of an object of this clang type, in order. Destructors that do nothing are left out."""
    type_ = context.types.lower(address)
    if not isinstance(type_, ArrayType | RecordType):
        return []
    known = context.shared.destructors
    if type_ not in known:
        known[type_] = []  # a destructor may have a local of its own class
        known[type_] = list(_destructions(context, context.api.canonical_type(address), type_))
    return known[type_]


def _destructions(context: Context, canonical: ClangType, type_: ArrayType | RecordType) -> Iterator[Destruction]:
    api, types = context.api, context.types
    if isinstance(type_, ArrayType):
        each = destructions(context, api.call.getElementType(canonical).address)
        if each and (type_.length is None or type_.length > _MOST_ELEMENTS):
            yield Destruction((), None)
            return
        for index in reversed(range(type_.length or 0) if each else ()):
            yield from (Destruction(((index, type_.element), *path), destructor) for path, destructor in each)
        return
    record = None if type_.library else api.definition(api.call.getTypeDeclaration(canonical))
    if record is None or record.kind not in Kind.RECORDS or not ast.is_cxx_record(record.decl):
        return
    yield from _own_destructor(context, record)
    for field in () if type_.union else reversed(api.fields(canonical)):
        if each := destructions(context, ast.declared_type(field.decl)):
            name = types.field_name(field)
            step = ((name, types.of_declaration(field)),) if name else ()
            yield from (Destruction((*step, *path), destructor) for path, destructor in each)
    for base in reversed(types.bases(canonical)):
        yield from destructions(context, base)


def _own_destructor(context: Context, record: Cursor) -> Iterator[Destruction]:
    api = context.api
    own = next((member for member in api.members(record) if member.kind == Kind.DESTRUCTOR), None)
    if own is not None:
        destructor = context.declarations.function(own.decl)
        if destructor.body and destructor.body.block.statements:
            yield Destruction((), destructor)
    elif context.types.dialect.metal and api.has_precompiled:
        template = api.call.getSpecializedCursorTemplate(record)
        members = api.children(template) if template.kind in Kind.CLASS_TEMPLATES else ()
        if any(member.kind == Kind.DESTRUCTOR for member in members):
            yield Destruction((), None)


class _Scope(NamedTuple):
    """The live variables, and how many of them outlive a `break` and a `continue`."""

    live: tuple[n.Variable, ...] = ()
    after_break: int = 0
    after_continue: int = 0


def with_destructors(context: Context, block: n.Block, definition: Cursor) -> n.Block:
    if not context.destroyed:
        return block
    exits = _ScopeExits(context, context.types.lower(context.api.call.getCursorResultType(definition).address))
    block = n.Block(block.at, exits.sequence(block.statements, _Scope()))
    for variable in context.destroyed.keys() - exits.seen:
        context.damage.append(n.Damage(variable.at, f"the destructor of `{variable.name}` is inside an expression"))
    return block


class _ScopeExits:
    def __init__(self, context: Context, result: Type) -> None:
        self._destroyed = context.destroyed
        self._result = result
        self.seen: set[n.Variable] = set()

    def sequence(self, statements: Sequence[n.Stmt], outer: _Scope) -> tuple[n.Stmt, ...]:
        scope, out = outer, []
        for statement in statements:
            out.append(self._statement(statement, scope))
            if isinstance(statement, n.Declare) and statement.variable in self._destroyed:
                self.seen.add(statement.variable)
                scope = scope._replace(live=(*scope.live, statement.variable))
        if statements and not isinstance(statements[-1], n.Return | n.Break | n.Continue):
            out += self._destroy(scope.live[len(outer.live) :], statements[-1].at)
        return tuple(out)

    def _statement(self, node: n.Stmt, scope: _Scope) -> n.Stmt:
        depth, at = len(scope.live), node.at
        match node:
            case n.Block():
                return n.Block(at, self.sequence(node.statements, scope))
            case n.If():
                otherwise = node.otherwise and self._statement(node.otherwise, scope)
                return n.If(at, node.condition, self._statement(node.then, scope), otherwise)
            case n.Loop() | n.ForEach():
                return replace(node, body=self._statement(node.body, _Scope(scope.live, depth, depth)))
            case n.Switch():
                inner = scope._replace(after_break=depth)
                cases = (replace(case, statements=self.sequence(case.statements, inner)) for case in node.cases)
                return n.Switch(at, node.value, tuple(cases))
            case n.Try():
                handlers = tuple(self._statement(handler, scope) for handler in node.handlers)
                return n.Try(at, self._statement(node.body, scope), handlers)
            case n.Break() | n.Continue():
                dying = scope.live[scope.after_break if isinstance(node, n.Break) else scope.after_continue :]
                return n.Block(at, (*self._destroy(dying, at), node)) if dying else node
            case n.Return() if scope.live:
                return self._return(node, scope)
            case n.Goto() if scope.live:
                return n.Block(at, (n.Evaluate(at, n.Unsupported(VOID, "goto past a destructor", at)), node))
        return node

    def _return(self, node: n.Return, scope: _Scope) -> n.Stmt:
        at, value = node.at, node.value
        if isinstance(value, n.Local) and value.variable in scope.live:  # it lives on as the result
            return n.Block(at, (*self._destroy([each for each in scope.live if each is not value.variable], at), node))
        if value is None or is_constant(value):
            return n.Block(at, (*self._destroy(scope.live, at), node))
        if value.type is VOID:
            return n.Block(at, (n.Evaluate(at, value), *self._destroy(scope.live, at), n.Return(at, None)))
        result = n.Variable("(result)", self._result, at)
        returned = n.Return(at, n.Local(value.type, result))
        return n.Block(at, (n.Declare(at, result, value), *self._destroy(scope.live, at), returned))

    def _destroy(self, variables: Sequence[n.Variable], at: n.Location) -> list[n.Stmt]:
        steps = ((variable, step) for variable in reversed(variables) for step in self._destroyed[variable])
        return [n.Evaluate(at, _call(variable, step, at)) for variable, step in steps]


def _call(variable: n.Variable, step: Destruction, at: n.Location) -> n.Expr:
    if step.destructor is None:
        return n.Unsupported(VOID, f"the destructor of `{variable.name}`", at)
    part: n.Expr = n.Local(variable.type, variable)
    for key, type_ in step.path:
        part = n.Member(type_, part, key) if isinstance(key, str) else n.Index(type_, part, n.IntLiteral(INT, key), at)
    return n.Call(VOID, step.destructor, part, (), at)
