"""What the rules for expressions, calls and statements share. Each reaches the others through the Compiler."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gridcheck.interpreter.flow import Value
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.layout import layout_of
from gridcheck.interpreter.stop import Stop
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import VOID, ArrayType, PointerType, ReferenceType, Type

Code = Callable[[Gpu], Value]
Builder = Callable[[Gpu, Value], None]  # initializes the object at an address
Rule = Callable[["Compiler", Any], Code]


@dataclass(frozen=True, eq=False)
class Compiler:
    """A rule of `places` may give None for a node that is only a value. In `library` code, lines are not followed."""

    values: Mapping[type, Rule]
    places: Mapping[type, Callable[[Compiler, Any], Code | None]]
    builders: Mapping[type, Callable[[Compiler, Any], Builder | None]]
    statements: Mapping[type, Rule]
    library: bool = False
    result: Type = VOID  # of the function that is being compiled

    def value(self, expression: ir.Expr) -> Code:
        if rule := self.values.get(type(expression)):
            return rule(self, expression)
        return self.loaded(expression)

    def loaded(self, expression: ir.Expr) -> Code:
        place, layout = self.own_place(expression) or self._built(expression), layout_of(expression.type)
        return lambda m: m.load(place(m), layout)

    def own_place(self, expression: ir.Expr) -> Code | None:
        rule = self.places.get(type(expression))
        return rule(self, expression) if rule else None

    def place(self, expression: ir.Expr) -> Code:
        """The address of what an expression names, or else of a temporary that holds its value."""
        return self.own_place(expression) or self._built(expression)

    def _built(self, expression: ir.Expr) -> Code:
        if type(expression) not in self.values and type(expression) not in self.builders:
            return stopping(getattr(expression, "what", f"a {type(expression).__name__} expression"))
        build, size = self.builder(expression, expression.type), expression.type.size or 0

        def run(m: Gpu) -> Value:
            address = m.allocate("a temporary", size).address
            build(m, address)
            return address

        return run

    def argument(self, expression: ir.Expr, declared: Type) -> Code:
        """What a variable of the declared type holds: for a reference, an address."""
        return self.place(expression) if isinstance(declared, ReferenceType) else self.value(expression)

    def builder(self, expression: ir.Expr, declared: Type) -> Builder:
        rule = None if isinstance(declared, ReferenceType) else self.builders.get(type(expression))
        if rule and (in_place := rule(self, expression)):
            return in_place
        value, layout = self.argument(expression, declared), layout_of(declared)
        return lambda m, address: m.store(address, layout, value(m))

    def effect(self, expression: ir.Expr) -> Code:
        """Evaluates without reading what the expression names."""
        while isinstance(expression, ir.Cast):
            expression = expression.operand
        if isinstance(expression, ir.Assign | ir.Increment | ir.Conditional | ir.Binary):
            return self.value(expression)
        return self.own_place(expression) or self.value(expression)

    def statement(self, statement: ir.Stmt) -> Code:
        rule = self.statements.get(type(statement))
        return rule(self, statement) if rule else stopping(f"a {type(statement).__name__.lower()} statement")

    def located(self, code: Code, at: ir.Location) -> Code:
        """Moves to a line once `code` has run, so that the access which follows is reported there."""
        if self.library:
            return code

        def run(m: Gpu) -> Value:
            value = code(m)
            m.at = at
            return value

        return run


def stopping(what: str) -> Code:
    def run(m: Gpu) -> Value:
        raise Stop(f"{what} has no model")

    return run


def deferred(compile_: Callable[[], Code]) -> Code:
    """Compiles on first use. Much of a kernel is never reached, and what is not reached needs no model."""
    compiled: list[Code] = []

    def run(m: Gpu) -> Value:
        if not compiled:
            compiled.append(compile_())
        return compiled[0](m)

    return run


def innermost(type_: Type) -> Type:
    return innermost(type_.element) if isinstance(type_, ArrayType) else type_


def is_shared(variable: ir.Variable) -> bool:
    """Whether the variable itself is in threadgroup memory, and does not just point there."""
    return "threadgroup" in variable.attributes and not isinstance(
        innermost(variable.type), PointerType | ReferenceType
    )
