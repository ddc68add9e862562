"""Lowers Python's statements."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from gridcheck.frontend.python.expressions import OPERATORS, ExpressionLowering
from gridcheck.frontend.python.scope import apply, held, number, read, store, string
from gridcheck.frontend.python.syntax import last_name, names_in
from gridcheck.ir import nodes as ir
from gridcheck.ir.python import OBJECT
from gridcheck.ir.types import BOOL, LONG

# A loop that scales its counter by a number is unrolled, if the evaluator can see that it does.
_SCALING: dict[type, str] = {ast.Mult: "*", ast.LShift: "<<", ast.RShift: ">>", ast.FloorDiv: "/"}
_ALLOCATES = re.compile("empty|zeros|ones|full")


class StatementLowering(ExpressionLowering):
    _counters: frozenset[str] = frozenset()  # what the innermost `while` tests
    _broke: ir.Variable | None = None  # set by a `break`, in a loop that has an `else`

    def block(self, nodes: Iterable[ast.stmt], at: ir.Location) -> ir.Block:
        return ir.Block(at, tuple(lowered for node in nodes for lowered in self.statement(node)))

    def statement(self, node: ast.stmt) -> list[ir.Stmt]:
        at = self.scope.at(node)
        match node:
            case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
                return []
            case ast.Pass() | ast.Import() | ast.ImportFrom() | ast.Global() | ast.Nonlocal():
                return []
            case ast.Delete(targets) if all(isinstance(target, ast.Name) for target in targets):
                return []
            case ast.Expr(value):
                return [ir.Evaluate(at, self.value(value))]
            case ast.AugAssign(ast.Name(name), op, ast.Constant(int(by))) if self._scales(name, op):
                return self._scaled(name, op, by, at)
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), op, ast.Constant(int(by)))) if (
                name == same and self._scales(name, op)
            ):
                return self._scaled(name, op, by, at)
            case ast.Assign([ast.Name(name) as target], ast.Call() as value) if _ALLOCATES.search(last_name(value)):
                return self.assign(target, apply("named", at, self.value(value), string(name)))
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                return self.assign(target, self.value(value))
            case ast.Assign(targets, value):
                declare, once = held(self.value(value), at)
                return [declare, *(lowered for target in targets for lowered in self.assign(target, once))]
            case ast.AugAssign(target, op, value):
                operands = string(OPERATORS[type(op)]), self.value(target), self.value(value)
                return self.assign(target, apply("in place", at, *operands))
            case ast.Return(value):
                return [ir.Return(at, self.value(value))]
            case ast.If(condition, then, otherwise):
                return [ir.If(at, self.test(condition), self.block(then, at), self.block(otherwise, at))]
            case ast.Assert(condition, message):
                return [ir.If(at, ir.Unary(BOOL, "!", self.test(condition)), self._throw(message, at), None)]
            case ast.Raise(ast.Call(args=[message, *_])):
                return [self._throw(message, at)]
            case ast.Raise():
                return [self._throw(None, at)]
            case ast.For() | ast.While():
                return self._loop(node, at)
            case ast.Break():
                return [*([store(read(self._broke), number(1), at)] if self._broke else []), ir.Break(at)]
            case ast.Continue():
                return [ir.Continue(at)]
            case ast.With(items, body):
                entered = ((item.optional_vars or ast.Constant(None), self.value(item.context_expr)) for item in items)
                return [*(lowered for pair in entered for lowered in self.assign(*pair)), self.block(body, at)]
            case ast.Try(body, handlers, otherwise, last):
                caught = tuple(self.block(handler.body, at) for handler in handlers)
                return [ir.Try(at, self.block([*body, *otherwise], at), caught), self.block(last, at)]
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                if not isinstance(variable := self.scope.variables.get(name), ir.Variable):
                    return []
                if isinstance(node, ast.ClassDef):
                    return [store(read(variable), self.definitions.class_value(node, self.scope), at)]
                return [store(read(variable), self.definitions.function_value(node, self.scope), at)]
            case ast.Match(subject, cases):
                return self._match(subject, cases, at)
        return [ir.Evaluate(at, ir.Unsupported(OBJECT, f"Python's `{type(node).__name__.lower()}`", at))]

    def _throw(self, message: ast.expr | None, at: ir.Location) -> ir.Stmt:
        text = self.value(message) if isinstance(message, ast.Constant | ast.JoinedStr) else None
        return ir.Evaluate(at, ir.Throw(OBJECT, at, text))

    def _scales(self, name: str, op: ast.operator) -> bool:
        return name in self._counters and type(op) in _SCALING and name in self.scope.variables

    def _scaled(self, name: str, op: ast.operator, by: int, at: ir.Location) -> list[ir.Stmt]:
        counter = read(self.scope.variables[name])
        old = apply("integer", at, counter, result=LONG)
        return [store(counter, ir.Binary(LONG, _SCALING[type(op)], old, number(by), at), at)]

    def _loop(self, node: ast.For | ast.While, at: ir.Location) -> list[ir.Stmt]:
        outer = self._counters, self._broke
        self._broke = broke = ir.Variable("", LONG, at) if node.orelse else None
        if isinstance(node, ast.While):
            self._counters = frozenset(names_in(ast.walk(node.test)))
            loop: ir.Stmt = ir.Loop(at, self.test(node.test), None, self.block(node.body, at))
        else:
            loop = self.loop(node.target, self.value(node.iter), lambda: self.block(node.body, at), node)
        self._counters, self._broke = outer
        if broke is None:
            return [loop]
        finished = ir.If(at, ir.Unary(BOOL, "!", read(broke)), self.block(node.orelse, at), None)
        return [ir.Declare(at, broke, number(0)), loop, finished]

    def _match(self, subject: ast.expr, cases: list[ast.match_case], at: ir.Location) -> list[ir.Stmt]:
        declare, value = held(self.value(subject), at)
        rest: ir.Stmt | None = None
        for case in reversed(cases):
            condition = self._matches(case.pattern, value, at)
            if case.guard:
                condition = ir.Binary(BOOL, "&&", condition, self.test(case.guard), at)
            rest = ir.If(at, condition, self.block(case.body, at), rest)
        return [declare, *([rest] if rest else [])]

    def _matches(self, pattern: ast.pattern, value: ir.Expr, at: ir.Location) -> ir.Expr:
        match pattern:
            case ast.MatchAs(None, None):
                return ir.IntLiteral(BOOL, 1)
            case ast.MatchOr([first, *others]):
                rest = self._matches(ast.MatchOr(others) if others[1:] else others[0], value, at)
                return ir.Binary(BOOL, "||", self._matches(first, value, at), rest, at)
            case ast.MatchValue(wanted):
                return apply("truth", at, apply("compare", at, string("=="), value, self.value(wanted)), result=BOOL)
        return ir.Unsupported(BOOL, "a pattern that is no plain value", at)
