"""The names that are in view at a place in Python code, and the pieces of IR that all lowering uses."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Protocol

from gridcheck.frontend.python.modules import Import, Meaning, Module, Modules, TopName
from gridcheck.frontend.python.sites import Sites
from gridcheck.frontend.python.syntax import Def
from gridcheck.ir import nodes as ir
from gridcheck.ir.python import OBJECT, operation
from gridcheck.ir.types import LONG, Type


@dataclass(eq=False)
class Scope:
    """`function` is the outermost one around it. `receiver` is the name of `self`, in a method of `owner`."""

    module: Module
    parent: Scope | None = None
    function: ir.Function | None = None
    variables: dict[str, ir.Variable] = field(default_factory=dict)
    imports: dict[str, Import] = field(default_factory=dict)
    owner: ast.ClassDef | None = None
    receiver: str = ""
    constructing: bool = False

    def inner(self) -> Scope:
        return Scope(self.module, self, self.function, {}, {}, self.owner, self.receiver, self.constructing)

    def find(self, name: str) -> ir.Variable | Import | None:
        return self.variables.get(name) or self.imports.get(name) or (self.parent.find(name) if self.parent else None)

    def at(self, node: ast.AST) -> ir.Location:
        return ir.Location(self.module.path, getattr(node, "lineno", 1))


class Lowerer(Protocol):
    """What lowering a body asks about the definitions around it and within it."""

    modules: Modules

    def sites(self, module: Module) -> Sites: ...
    def variable(self, member: TopName) -> ir.Global: ...
    def callee(self, meaning: Meaning | None) -> ir.Function | None: ...
    def method(self, module: Module, owner: ast.ClassDef, name: str) -> ir.Function | None: ...
    def function_value(self, node: Def | ast.Lambda, scope: Scope) -> ir.Expr: ...
    def class_value(self, node: ast.ClassDef, scope: Scope) -> ir.Expr: ...


def apply(name: str, at: ir.Location, *arguments: ir.Expr, result: Type = OBJECT) -> ir.Expr:
    return ir.Call(result, operation(name, result), None, arguments, at)


def string(value: str) -> ir.Expr:
    return ir.StringLiteral(OBJECT, value)


def number(value: int) -> ir.Expr:
    return ir.IntLiteral(LONG if LONG.lowest <= value <= LONG.highest else OBJECT, value)


def read(variable: ir.Variable) -> ir.Expr:
    return ir.Local(LONG if variable.type is LONG else OBJECT, variable)


def store(place: ir.Expr, value: ir.Expr, at: ir.Location) -> ir.Stmt:
    return ir.Evaluate(at, ir.Assign(OBJECT, "", place, value, at))


def held(value: ir.Expr, at: ir.Location) -> tuple[ir.Stmt, ir.Expr]:
    """A declaration that evaluates `value` once, and the way to read it."""
    variable = ir.Variable("", OBJECT, at)
    return ir.Declare(at, variable, value), read(variable)


def after(statements: list[ir.Stmt], value: ir.Expr, at: ir.Location) -> ir.Expr:
    return ir.StatementExpr(OBJECT, ir.Block(at, tuple(statements)), value)
