"""Lowers whole definitions, with the rules of the other modules here."""

from __future__ import annotations

import os

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import Class
from gridcheck.frontend.clang.damage import DamageFinder
from gridcheck.frontend.clang.libclang import Api, Cursor, Kind
from gridcheck.frontend.lower import calls, closures, expressions, objc, statements
from gridcheck.frontend.lower.bit_fields import cut_to_width
from gridcheck.frontend.lower.context import Context, UnitState
from gridcheck.frontend.lower.declarations import Declarations
from gridcheck.frontend.lower.destructors import with_destructors
from gridcheck.frontend.lower.types import Dialect
from gridcheck.ir.nodes import Block, Body, Construct, Damage, Evaluate, Expr, Location, Unsupported
from gridcheck.ir.types import VOID
from gridcheck.ir.validate import validate

VALIDATE = bool(os.environ.get("GRIDCHECK_DEBUG"))

_EXPRESSION_RULES = expressions.RULES | calls.RULES | closures.RULES | objc.RULES
_TOO_DEEP = "code nested too deeply"


class Bodies:
    def __init__(self, api: Api, damage: DamageFinder | None, dialect: Dialect) -> None:
        self._api = api
        self.declarations = Declarations(api, self, dialect)
        self._shared = UnitState(self.declarations, damage, _EXPRESSION_RULES, statements.RULES, self.body)

    def release(self) -> None:
        self.__dict__.clear()

    def expression(self, node: int) -> Expr:
        """An initializer that is outside any body."""
        context = Context(self._shared, self._api.at(node))
        try:
            return context.expression(node)
        except RecursionError:
            return context.unsupported(node, _TOO_DEEP)

    def body(self, definition: Cursor, outer: Context | None = None) -> Body | None:
        api, at = self._api, self._api.location(definition)
        context = Context(self._shared, at)
        children = api.children(definition)
        is_block = definition.kind == Kind.UNEXPOSED
        cursors = (
            [child for child in children if child.kind == Kind.PARAMETER] if is_block else api.parameters(definition)
        )
        context.parameters = tuple(map(self.declarations.variable, cursors))
        if self._shared.damage:
            context.enter(definition, cursors, outer)
        written = children[-1].node if children and Kind.STATEMENT <= children[-1].kind < Kind.UNIT else 0
        generated = api.call.CXXMethod_isDefaulted(definition) or ast.is_implicit(definition.decl)
        if not written and not (definition.kind == Kind.CONSTRUCTOR and generated):
            return None
        try:
            initializers = self._initializers(context, definition) if definition.kind == Kind.CONSTRUCTOR else ()
            block = context.block(written) if written else Block(at, ())
            block = with_destructors(context, block, definition)
        except RecursionError:
            return Body(context.parameters, Block(at, (Evaluate(at, Unsupported(VOID, _TOO_DEEP, at)),)))
        for label in context.gotos.keys() - context.labels:
            context.damage.append(Damage(context.gotos[label], f"the label `{label}` is in code that was left out"))
        if self._shared.damage:
            for cursor in (definition, *cursors):
                context.check_declaration(cursor)
            context.damage.extend(self._shared.damage.macros_with_failed_calls(definition))
            errors = self._shared.damage.errors_within(definition)
            context.damage[:0] = [
                error for error in errors if not any(each.holds(error.at) for each in context.contained)
            ]
        if outer:
            outer.contained += context.contained
        body = Body(context.parameters, block, initializers, tuple(dict.fromkeys(context.damage)))
        if VALIDATE:
            validate(body)
        return body

    def _initializers(self, context: Context, constructor: Cursor) -> tuple[tuple[str | None, Expr], ...]:
        found: list[tuple[str | None, Expr]] = []
        for field, node in ast.constructor_initializers(constructor.decl):
            if ast.class_of(node) == Class.DEFAULT_INIT:
                node = self._api.field_initializer(ast.referent(node))
                if not node:
                    continue
            value = context.expression(node)
            if not (isinstance(value, Construct) and value.constructor is None and not value.arguments):
                found.append(self._initialized(field, value, self._api.location(constructor)))
        return tuple(found)

    def _initialized(self, field: int, value: Expr, at: Location) -> tuple[str | None, Expr]:
        if not field:
            return None, value
        cursor, types = self._api.declaration(field), self.declarations.types
        return types.field_name(cursor), cut_to_width(value, types.bit_width(cursor), at)
