"""Interprets the formulas of a config or profile over the evaluator's values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from keyword import iskeyword
from typing import TYPE_CHECKING

from gridcheck.host.core import HostCore
from gridcheck.host.library.containers import product_of, same_items, size_of
from gridcheck.host.library.strings import as_text, texts_equal
from gridcheck.ir.types import (
    BOOL,
    LONG,
    ArrayType,
    IntType,
    OtherType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
)
from gridcheck.project.formula import parse_formula, parse_signature
from gridcheck.project.knowledge import name_matches
from gridcheck.records.launch import Library
from gridcheck.records.run import TensorShape
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import power_of_two, truncating_mod
from gridcheck.symbolic.evaluator.arithmetic import COMPARISONS
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.state import State, is_one_of
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, literal_text
from gridcheck.symbolic.values import Choice, Pointer, Record, Sequence, Value, alternatives, handle, map_choices, merge

if TYPE_CHECKING:
    from gridcheck.project.schema import Tensor

Typed = tuple[Value, Type]
UNTYPED = OtherType("unknown")
_RELATIONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MAX_EXPANSIONS = 8
_parsed = cache(parse_formula)
_spelling = cache(ast.unparse)
_signature = cache(parse_signature)


def given(value: Typed) -> Callable[[], Typed]:
    return lambda: value


class NotApplicable(Exception):
    """The formula names something that this code does not have. The argument is that name."""


class Formulas:
    def __init__(self, host: HostCore, names: Mapping[str, Callable[[], Typed]], depth: int = 0) -> None:
        self._depth = depth
        self._paths: dict[str, Typed] = {}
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
        if isinstance(type_, RecordType) and type_.name == "std::optional":
            value, type_ = self._attribute(value, type_, type_.fields[0].name)
        return self._host.condition_of(value if isinstance(type_, PointerType) else self._host.typed(value, BOOL))

    def _evaluate(self, node: ast.expr) -> Typed:
        """Paths such as `t.src[0].ne[1]` recur throughout a formula, and nothing changes while it is read."""
        if not isinstance(node, ast.Attribute | ast.Subscript | ast.Name):
            return self._compute(node)
        if (known := self._paths.get(spelled := _spelling(node))) is None:
            known = self._paths[spelled] = self._compute(node)
        return known

    def _compute(self, node: ast.expr) -> Typed:
        match node:
            case ast.Constant(value=str(text)):
                return literal_text(text), UNTYPED
            case ast.Constant(value=int(number)):
                return t.const(number), LONG
            case ast.Name(id=name):
                name = name[:-1] if name.endswith("_") and iskeyword(name[:-1]) and name not in self._names else name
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
                return self._either(self._host.state.decide(self._condition(test)), then, otherwise)
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return t.all_of(map(self._compare, ops, [left, *rights], rights)), LONG
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
            case ast.Call(func=ast.Attribute(value=ast.Name(id="code"), attr=name), args=arguments):
                return self._call_code(name, arguments)
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return Sequence(tuple((t.TRUE, self._evaluate(item)[0]) for item in items)), UNTYPED
        raise NotApplicable(ast.unparse(node))

    def _either(self, condition: Term, then: ast.expr, otherwise: ast.expr) -> Typed:
        if condition.value is not None:
            return self._evaluate(then if condition.lo else otherwise)
        sides = [self._evaluate(then), self._evaluate(otherwise)]
        if any(isinstance(type_, IntType) for _, type_ in sides):
            tested = any(isinstance(side, ast.UnaryOp | ast.Compare | ast.BoolOp) for side in (then, otherwise))
            numbers = map(self._condition if tested else self._integer, (then, otherwise))
            return t.ite(condition, *numbers), LONG
        return merge(condition, sides[0][0], sides[1][0]), sides[0][1]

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
        if inner is UNTYPED and isinstance(untyped := host.member(value, name), Term):
            inner = host.enum_of(untyped) or UNTYPED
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
            value, type_ = self._evaluate(left)
            if isinstance(type_, IntType) and (numbers := _enumerated(type_.enumerators, right)) is not None:
                found = is_one_of(self._host.integer(value), numbers)
            else:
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
        if name in host.knowledge.definitions:
            return self._expand(*host.knowledge.definitions[name], arguments)
        match name, arguments:
            case "min" | "max", [first, second]:
                return (t.minimum if name == "min" else t.maximum)(self._integer(first), self._integer(second)), LONG
            case "pow2", [exponent]:
                return power_of_two(self._integer(exponent)), LONG
            case "len" | "product", [container]:
                return (size_of if name == "len" else product_of)(host, self._evaluate(container)[0]), LONG
            case "same", [first, second]:
                return same_items(host, self._evaluate(first)[0], self._evaluate(second)[0]), LONG
            case "fresh", [ast.Constant(value=str(label))]:
                return handle(host.fresh_name(label), t.INPUT, nullable=False), UNTYPED
            case "defines", [ast.Constant(value=str(function))]:
                return t.TRUE if host.program.named(function) else t.FALSE, LONG
            case "buffer", [tensor]:
                return self._buffer(*self._evaluate(tensor)), UNTYPED
            case "compiled", [text]:
                source, type_ = self._evaluate(text)
                if isinstance(type_, RecordType) and type_.name == "std::function":
                    source = host.call_value(source, [], [], UNTYPED)
                return Library(as_text(host, source)), UNTYPED
            case "new", _:
                return self._new(call)
        parts = tuple(host.identity(self._evaluate(argument)[0]) for argument in arguments)
        return _applied(name + "()", parts), UNTYPED

    def _expand(self, signature: str, formula: str, arguments: list[ast.expr]) -> Typed:
        parameters = _signature(signature)[1]
        if len(parameters) != len(arguments) or self._depth >= _MAX_EXPANSIONS:
            raise NotApplicable(signature)
        names = {name: given(self._evaluate(argument)) for name, argument in zip(parameters, arguments, strict=True)}
        return Formulas(self._host, names, self._depth + 1)._evaluate(_parsed(formula))

    def _new(self, call: ast.Call) -> Typed:
        items: dict[str | int, Value] = {str(word.arg): self._evaluate(word.value)[0] for word in call.keywords}
        base, type_ = self._evaluate(call.args[0]) if call.args else (None, UNTYPED)

        def changed(old: Value) -> Value:
            if isinstance(old, Record):
                return Record({**old.items, **items}, old.rest)
            fresh = not isinstance(old, Term)
            return Record(items, handle(self._host.fresh_name("a new object"), t.INPUT) if fresh else old)  # type: ignore[arg-type]

        return map_choices(base, changed), type_

    def _buffer(self, tensor: Value, type_: Type) -> Value:
        """The memory of a tensor, whose declared shape is noted for the rules."""
        host = self._host
        record = type_.target if isinstance(type_, PointerType) else type_
        running = [frame.function.name for frame in host.frames if frame.function]
        declared = next(
            (
                each
                for each in host.knowledge.tensors
                if isinstance(record, RecordType) and name_matches(record.name, each.type)
                if any(name_matches(function, each.functions) for function in running)
            ),
            None,
        )
        result: Value = None
        for held, leaf in reversed(alternatives(host.narrowed(tensor))):
            buffer = t.ZERO if leaf is t.ZERO else _applied("buffer()", (host.identity(leaf),))
            result = merge(held, buffer, result)
            if declared is not None and leaf is not t.ZERO:
                host.declared.owners[buffer] = (leaf, type_)
                with suppress(NotApplicable):
                    host.declared.shapes[buffer] = Formulas(host, {"t": given((leaf, type_))})._shape(declared)
        return result

    def _shape(self, declared: Tensor) -> TensorShape:
        elements = None if declared.elements is None else self.integer(declared.elements)
        return TensorShape(elements, *(tuple(map(self.integer, each)) for each in (declared.extents, declared.strides)))

    def _call_code(self, name: str, arguments: list[ast.expr]) -> Typed:
        """`code.f(x)` runs the project's own function `f`."""
        host = self._host
        function = next((f for f in host.program.named(name) if len(f.parameter_types) == len(arguments)), None)
        if function is None:
            raise NotApplicable(name)
        values: list[Value] = []
        types: list[Type] = []
        for argument, declared in zip(arguments, function.parameter_types, strict=True):
            types.append(declared.target if isinstance(declared, ReferenceType) else declared)
            value = host.typed(self._evaluate(argument)[0], types[-1])
            values.append(host.temporary(types[-1], value) if isinstance(declared, ReferenceType) else value)
        # It runs apart from the path, so that its own checks do not narrow that, and its result can be kept.
        domains = {v: host.state.domains[v] for v in values if isinstance(v, Term) and v in host.state.domains}
        question = (name, tuple(values), tuple(domains.items()))
        if question not in host.declared.code_results:
            saved = host.state, host.at
            host.state = State(dict(host.state.heap), domains=domains)
            try:
                host.declared.code_results[question] = host.dispatch(
                    Invocation(function, None, values, types, function.result, host.at)
                )
            finally:
                host.state, host.at = saved
        return host.declared.code_results[question], function.result


@cache
def _enumerated(enumerators: tuple[tuple[str, int], ...], listed: ast.expr) -> tuple[int, ...] | None:
    """The values of a list of enumerators' names. A name that this version of the code lacks matches nothing."""
    items = listed.elts if isinstance(listed, ast.List | ast.Tuple) else [listed]
    names = {item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)}
    return tuple(value for name, value in enumerators if name in names) if len(names) == len(items) else None


def _applied(name: str, parts: tuple[Term, ...]) -> Term:
    """An unknown function. It is applied to each outcome of a choice of objects, so that it stays comparable."""
    for index, part in enumerate(parts):
        if part.op == "ite" and part.kinds & t.HANDLE:
            condition, *sides = part.args
            then, otherwise = (_applied(name, (*parts[:index], side, *parts[index + 1 :])) for side in sides)
            return t.ite(condition, then, otherwise)
    return handle(name, t.INPUT, parts, nullable=False)
