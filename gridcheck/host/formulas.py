"""Interprets the formulas of a config or profile over the evaluator's values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from gridcheck.host.containers import size_of
from gridcheck.host.launch import Library
from gridcheck.host.strings import as_text, texts_equal
from gridcheck.ir.types import (
    LONG,
    ArrayType,
    IntType,
    OtherType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
)
from gridcheck.project.schema import parse_formula
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.arithmetic import COMPARISONS
from gridcheck.symbolic.division import truncating_mod
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, literal_text
from gridcheck.symbolic.values import Choice, Pointer, Record, Value, handle, merge

if TYPE_CHECKING:
    from gridcheck.host.evaluator import HostEvaluator

Typed = tuple[Value, Type]
UNTYPED = OtherType("unknown")
_RELATIONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_parsed = cache(parse_formula)


class NotApplicable(Exception):
    """The formula names something that this code does not have. The argument is that name."""


class Formulas:
    def __init__(self, host: HostEvaluator, names: Mapping[str, Callable[[], Typed]]) -> None:
        self._host = host
        self._names = names

    def value(self, formula: str) -> Value:
        return self._evaluate(_parsed(formula))[0]

    def integer(self, formula: str) -> Term:
        return self._integer(_parsed(formula))

    def condition(self, formula: str) -> Term:
        return self._condition(_parsed(formula))

    def _integer(self, node: ast.expr) -> Term:
        return self._host.integer(self._host.typed(self._evaluate(node)[0], LONG))

    def _condition(self, node: ast.expr) -> Term:
        value, type_ = self._evaluate(node)
        return self._host.condition_of(value if isinstance(type_, PointerType) else self._host.typed(value, LONG))

    def _evaluate(self, node: ast.expr) -> Typed:
        host = self._host
        match node:
            case ast.Constant(value=str(text)):
                return literal_text(text), UNTYPED
            case ast.Constant(value=int(number)):
                return t.const(number), LONG
            case ast.Name(id=name):
                if name not in self._names:
                    raise NotApplicable(name)
                return self._names[name]()
            case ast.Attribute(value=base, attr=name):
                return self._attribute(*self._evaluate(base), name)
            case ast.Subscript(value=ast.Dict() as table, slice=key):
                return self._by_enumerator(table, key), LONG
            case ast.Subscript(value=base, slice=index):
                return self._element(*self._evaluate(base), self._integer(index))
            case ast.BinOp(left=left, op=op, right=right):
                return self._arithmetic(op, self._integer(left), self._integer(right)), LONG
            case ast.UnaryOp(op=op, operand=operand):
                return -self._integer(operand) if isinstance(op, ast.USub) else t.negate(self._condition(operand)), LONG
            case ast.BoolOp(op=op, values=values):
                return (t.all_of if isinstance(op, ast.And) else t.any_of)(map(self._condition, values)), LONG
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                (first, type_), (second, _) = self._evaluate(then), self._evaluate(otherwise)
                return merge(self._condition(test), first, second), type_
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return t.all_of(map(self._compare, ops, [left, *rights], rights)), LONG
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
        raise NotApplicable(ast.unparse(node))

    def _arithmetic(self, op: ast.operator, a: Term, b: Term) -> Term:
        if isinstance(op, ast.Div | ast.Mod):
            return self._host.integer_division(a, b) if isinstance(op, ast.Div) else truncating_mod(a, b)
        return a + b if isinstance(op, ast.Add) else a - b if isinstance(op, ast.Sub) else a * b

    def _attribute(self, value: Value, type_: Type, name: str) -> Typed:
        host = self._host
        if isinstance(type_, PointerType):
            type_ = type_.target
            value = host.load(value, type_) if isinstance(value, Pointer | Choice) else value
        fields = type_.fields if isinstance(type_, RecordType) else ()
        inner = next((member.type for member in fields if member.name == name), UNTYPED)
        inner = PointerType(inner.target) if isinstance(inner, ReferenceType) else inner
        return host.typed(host.member(value, name), inner), inner

    def _element(self, value: Value, type_: Type, index: Term) -> Typed:
        host = self._host
        if isinstance(type_, PointerType):
            return host.load(host.moved(value, index, type_.target), type_.target), type_.target
        inner = type_.element if isinstance(type_, ArrayType) else UNTYPED
        if isinstance(type_, RecordType) and type_.arguments:
            inner = type_.arguments[0]
        return host.typed(host.member(value, index), inner), inner

    def _enumerator(self, type_: Type, name: ast.expr | None) -> int | None:
        wanted = name.value if isinstance(name, ast.Constant) else None
        return dict(type_.enumerators).get(str(wanted)) if isinstance(type_, IntType) else None

    def _by_enumerator(self, table: ast.Dict, key: ast.expr) -> Value:
        value, type_ = self._evaluate(key)
        result: Value = None
        for name, item in zip(table.keys, table.values, strict=True):
            if (number := self._enumerator(type_, name)) is not None:
                result = merge(t.equal(self._host.integer(value), number), self._evaluate(item)[0], result)
        if result is None:
            raise NotApplicable(ast.unparse(key))
        return result

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> Term:
        if isinstance(op, ast.In | ast.NotIn):
            options = right.elts if isinstance(right, ast.List | ast.Tuple) else [right]
            found = t.any_of(self._compare(ast.Eq(), left, option) for option in options)
            return found if isinstance(op, ast.In) else t.negate(found)
        value, type_ = self._evaluate(left)
        if isinstance(text := self._evaluate(right)[0], Text):
            if isinstance(type_, IntType):
                number = self._enumerator(type_, right)
                same = t.FALSE if number is None else t.equal(self._host.integer(value), number)
            else:
                same = texts_equal(self._host, as_text(self._host, value), text)
            return same if isinstance(op, ast.Eq) else t.negate(same)
        return COMPARISONS[_RELATIONS[type(op)]](self._integer(left), self._integer(right))

    def _call(self, name: str, call: ast.Call) -> Typed:
        host, arguments = self._host, call.args
        if name in ("min", "max") and len(arguments) == 2:
            return (t.minimum if name == "min" else t.maximum)(*map(self._integer, arguments)), LONG
        if name == "len" and len(arguments) == 1:
            return size_of(host, self._evaluate(arguments[0])[0]), LONG
        if name == "fresh" and len(arguments) == 1:
            return handle(host.fresh_name(ast.unparse(arguments[0]).strip("'")), t.INPUT, nullable=False), UNTYPED
        if name == "compiled" and len(arguments) == 1:
            source, type_ = self._evaluate(arguments[0])
            if isinstance(type_, RecordType) and type_.name == "std::function":
                source = host.call_value(source, [], [], UNTYPED)
            return Library(as_text(host, source)), UNTYPED
        if name == "new":
            items: dict[str | int, Value] = {str(word.arg): self._evaluate(word.value)[0] for word in call.keywords}
            base = self._evaluate(arguments[0])[0] if arguments else None
            if isinstance(base, Record):
                return Record({**base.items, **items}, base.rest), UNTYPED
            rest = base if isinstance(base, Term) else handle(host.fresh_name("a new object"), t.INPUT, nullable=False)
            return Record(items, rest), UNTYPED
        return handle(name + "()", t.INPUT, tuple(host.identity(self._evaluate(a)[0]) for a in arguments)), UNTYPED
