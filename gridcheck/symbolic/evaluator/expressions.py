"""The third layer of the evaluator: expressions. `value` gives what one evaluates to, and `place` a pointer to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import (
    INT,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
    VectorType,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.arithmetic import Arithmetic
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import literal_text
from gridcheck.symbolic.values import FLOAT, Address, Closure, Pointer, Record, Sequence, Value


@dataclass(eq=False)
class Frame:
    """One call. `scope` maps each variable to a pointer to it; `cells` are freed when the call returns."""

    function: ir.Function | None
    called_at: ir.Location
    scope: dict[ir.Variable, Value] = field(default_factory=dict)
    this: Value = None
    cells: list[Hashable] = field(default_factory=list)
    returns: list[State] = field(default_factory=list)
    jumps: dict[str, list[State]] = field(default_factory=dict)
    labels: set[str] = field(default_factory=set)


def is_float(type_: Type) -> bool:
    return isinstance(type_.element if isinstance(type_, VectorType) else type_, FloatType)


@cache
def _handler_names(evaluator: type, prefix: str) -> list[tuple[type, str]]:
    named = ((node, prefix + name.lower()) for name, node in vars(ir).items() if isinstance(node, type))
    return [(node, name) for node, name in named if hasattr(evaluator, name)]


class Expressions(Arithmetic):
    def __init__(self) -> None:
        super().__init__()
        self.frames = [Frame(None, self.at)]
        self.frame = self.frames[0]
        self.gaps: list[Gap] = []  # code whose effects are unknown: nothing after it can be proved
        self.globals: dict[str, ir.Global] = {}
        self._values = self._handlers("_value_")
        self._places = self._handlers("_place_")

    def _handlers(self, prefix: str) -> dict[type, Callable[[Any], Value]]:
        """The methods named after IR nodes, by node class."""
        evaluator: type = type(self)
        return {node: getattr(self, name) for node, name in _handler_names(evaluator, prefix)}

    def call(self, call: ir.Call | ir.IndirectCall) -> tuple[Value, bool]:
        """The result of a call, and whether it is a reference."""
        raise NotImplementedError

    def construct(self, target: Value, construct: ir.Construct) -> None:
        raise NotImplementedError

    def execute(self, statement: ir.Stmt) -> None:
        raise NotImplementedError

    def throw(self) -> None:
        self.state.alive = False

    def value(self, expression: ir.Expr) -> Value:
        handler = self._values.get(type(expression))
        if handler is not None:
            return handler(expression)
        return self.load(self.place(expression), expression.type)

    def place(self, expression: ir.Expr) -> Value:
        handler = self._places.get(type(expression))
        if handler is not None:
            return handler(expression)
        return self.temporary(expression.type, self.value(expression))

    def number(self, expression: ir.Expr) -> Term:
        return self.integer(self.value(expression), expression.type)

    def test(self, expression: ir.Expr) -> Term:
        return self.condition_of(self.value(expression))

    def temporary(self, type_: Type, value: Value, owned: bool = True) -> Pointer:
        self.serial += 1
        self.state.heap[self.serial] = value
        if owned:
            self.frame.cells.append(self.serial)
        return Pointer(self.serial, (), type_)

    def initializer(self, expression: ir.Expr, declared: Type) -> Value:
        """What a variable, parameter or field of the declared type holds: for a reference, a pointer."""
        return self.place(expression) if isinstance(declared, ReferenceType) else self.value(expression)

    def _value_intliteral(self, expression: ir.IntLiteral) -> Value:
        return t.const(expression.value)

    def _value_floatliteral(self, expression: ir.FloatLiteral) -> Value:
        return self.float_literal(expression.value)

    def _value_stringliteral(self, expression: ir.StringLiteral) -> Value:
        return literal_text(expression.value)

    def _value_null(self, expression: ir.Null) -> Value:
        return t.ZERO

    def _value_functionref(self, expression: ir.FunctionRef) -> Value:
        return Closure(expression.function)

    def _value_this(self, expression: ir.This) -> Value:
        return self.frame.this

    def _value_local(self, expression: ir.Local) -> Value:
        """Most reads are of a whole integer or address, which needs none of the care that `load` takes."""
        pointer, type_ = self._place_local(expression), expression.type
        if type(pointer) is Pointer and pointer.type is type_ and not pointer.path and pointer.offset is t.ZERO:
            value = self.state.heap.get(pointer.root)
            if type(value) is Term:
                if type(type_) is IntType and value.op != "ite" and not value.kinds & t.HANDLE:
                    return value
            elif type(value) is Address and type(type_) is PointerType:
                return value
        return self.load(pointer, type_)

    def _place_local(self, expression: ir.Local) -> Value:
        scope, variable = self.frame.scope, expression.variable
        if variable not in scope:
            scope[variable] = self.temporary(expression.type, self.unknown(expression.type, f"`{variable.name}`"))
        return scope[variable]

    def _place_globalref(self, expression: ir.GlobalRef) -> Value:
        variable = expression.variable
        if variable.defined or variable.key not in self.globals:
            self.globals[variable.key] = variable
        pointer = Pointer(("global", variable.key), (), variable.type)
        return self.load(pointer, variable.type) if isinstance(variable.type, ReferenceType) else pointer

    def _place_member(self, expression: ir.Member) -> Value:
        pointer = self.field(self.place(expression.base), expression.base.type, expression.name, expression.type)
        return self.load(pointer, ReferenceType(expression.type)) if expression.reference else pointer

    def field(self, record: Value, outer: Type, name: str, fallback: Type) -> Value:
        for member in outer.fields if isinstance(outer, RecordType) else ():
            if member.name == name:
                return self.inside(record, outer, name, member.type, t.const(member.offset or 0))
        return self.inside(record, outer, name, fallback, t.ZERO)

    def element(self, array: Value, outer: Type, index: Term, inner: Type) -> Value:
        return self.inside(array, outer, index, inner, index * (inner.size or 1))

    def _place_index(self, expression: ir.Index) -> Value:
        base = expression.base
        if isinstance(base.type, ArrayType | VectorType):
            array = self.place(base)
            result = self.element(array, base.type, self.number(expression.index), expression.type)
        else:
            result = self.moved(self.value(base), self.number(expression.index), expression.type)
        self.at = expression.at
        return result

    def _place_deref(self, expression: ir.Deref) -> Value:
        pointer = self.value(expression.pointer)
        self.at = expression.at
        return pointer

    def _place_swizzle(self, expression: ir.Swizzle) -> Value:
        if len(expression.lanes) > 1:
            return self.temporary(expression.type, self._value_swizzle(expression))
        lane = t.const(expression.lanes[0])
        return self.element(self.place(expression.base), expression.base.type, lane, expression.type)

    def _value_swizzle(self, expression: ir.Swizzle) -> Value:
        vector = self.value(expression.base)
        if is_float(expression.type):
            return FLOAT
        lanes = [self.member(vector, t.const(lane)) for lane in expression.lanes]
        return self.typed(lanes[0], expression.type) if len(lanes) == 1 else Record(dict(enumerate(lanes)))

    def _value_addressof(self, expression: ir.AddressOf) -> Value:
        operand = expression.operand
        if isinstance(operand, ir.Index) and isinstance(operand.base, ir.StringLiteral):
            return self.value(operand.base) if self.number(operand.index) is t.ZERO else self.place(operand)
        return self.value(operand) if isinstance(operand, ir.FunctionRef) else self.place(operand)

    def _value_unary(self, expression: ir.Unary) -> Value:
        return self.unary(expression.op, self.value(expression.operand), expression.type)

    def _value_binary(self, expression: ir.Binary) -> Value:
        op, left, right = expression.op, expression.left, expression.right
        if op == ",":
            self.discard(left)
            return self.value(right)
        if op in ("&&", "||") and not isinstance(expression.type, VectorType):
            if op == "&&":
                return self.branch(self.test(left), lambda: self.test(right), lambda: t.FALSE)
            return self.branch(self.test(left), lambda: t.TRUE, lambda: self.test(right))
        a, b = self.value(left), self.value(right)
        self.at = expression.at
        if type(a) is Term and type(b) is Term and type(left.type) is IntType and type(right.type) is IntType:
            return self.integer_binary(op, a, b, left.type, expression.type)
        return self.binary(op, a, b, (left.type, right.type), expression.type)

    def discard(self, expression: ir.Expr) -> None:
        """Evaluate for effect alone: nothing is read back from what an assignment or a call refers to."""
        if isinstance(expression, ir.Call | ir.IndirectCall):
            self.call(expression)
        elif isinstance(expression, ir.Cast):
            self.discard(expression.operand)
        else:
            self.value(expression)

    def _value_assign(self, expression: ir.Assign) -> Value:
        return self._assign(expression)[1]

    def _place_assign(self, expression: ir.Assign) -> Value:
        return self._assign(expression)[0]

    def _assign(self, expression: ir.Assign) -> tuple[Value, Value]:
        target, type_ = expression.target, expression.target.type
        value = self.value(expression.value)
        if isinstance(target, ir.Swizzle) and len(target.lanes) > 1:
            return self._assign_lanes(expression, target, value)
        pointer = self.place(target)
        self.at = expression.at
        if expression.op:
            value = self._compound(expression.op, self.load(pointer, type_), type_, value, expression.value.type)
        self.store(pointer, type_, value)
        return pointer, value

    def _assign_lanes(self, expression: ir.Assign, target: ir.Swizzle, value: Value) -> tuple[Value, Value]:
        if expression.op:
            value = self._compound(expression.op, self.value(target), target.type, value, expression.value.type)
        vector, outer = self.place(target.base), target.base.type
        assert isinstance(outer, VectorType)
        for lane, item in zip(target.lanes, self.lanes(value, target.type, len(target.lanes)), strict=True):
            self.store(self.element(vector, outer, t.const(lane), outer.element), outer.element, item)
        return self.temporary(target.type, value), value

    def _compound(self, op: str, old: Value, type_: Type, operand: Value, operand_type: Type) -> Value:
        """`old op= operand`, computed in the type that the usual conversions give."""
        common = type_
        if isinstance(type_, IntType) and isinstance(operand_type, IntType):
            candidates = [INT, type_] if op in ("<<", ">>") else [INT, type_, operand_type]
            common = max(candidates, key=lambda candidate: (candidate.bits, not candidate.signed))
            if op not in ("<<", ">>"):
                operand, operand_type = self.converted(operand, operand_type, common), common
        elif isinstance(type_, IntType) and isinstance(operand_type, FloatType):
            common = operand_type
        if common is not type_:
            old = self.converted(old, type_, common)
        result = self.binary(op, old, operand, (common, operand_type), common)
        return result if common is type_ else self.converted(result, common, type_)

    def _value_increment(self, expression: ir.Increment) -> Value:
        type_, pointer = expression.target.type, self.place(expression.target)
        self.at = expression.at
        old = self.load(pointer, type_)
        new = self._compound("+" if expression.step > 0 else "-", old, type_, t.ONE, INT)
        self.store(pointer, type_, new)
        return old if expression.postfix else new

    def _value_conditional(self, expression: ir.Conditional) -> Value:
        return self._conditional(expression, self.value)

    def _place_conditional(self, expression: ir.Conditional) -> Value:
        if isinstance(expression.type, IntType | PointerType) and type(expression.then) not in self._places:
            return self.temporary(expression.type, self.value(expression))
        return self._conditional(expression, self.place)

    def _conditional(self, expression: ir.Conditional, evaluate: Callable[[ir.Expr], Value]) -> Value:
        condition = self.test(expression.condition)
        return self.branch(condition, lambda: evaluate(expression.then), lambda: evaluate(expression.otherwise))

    def _value_cast(self, expression: ir.Cast) -> Value:
        if expression.reference:
            return self.load(self.place(expression.operand), expression.type)
        value = self.value(expression.operand)
        self.at = expression.at
        return self.converted(value, expression.operand.type, expression.type)

    def _place_cast(self, expression: ir.Cast) -> Value:
        if expression.reference or isinstance(expression.type, RecordType):
            return self.place(expression.operand)
        return self.temporary(expression.type, self.value(expression))

    def _value_call(self, expression: ir.Call | ir.IndirectCall) -> Value:
        result, reference = self.call(expression)
        return self.load(result, expression.type) if reference and self.state.alive else result

    def _place_call(self, expression: ir.Call | ir.IndirectCall) -> Value:
        result, reference = self.call(expression)
        return result if reference else self.temporary(expression.type, result)

    _value_indirectcall = _value_call
    _place_indirectcall = _place_call

    def _place_construct(self, expression: ir.Construct) -> Value:
        target = self.temporary(expression.type, None)
        self.construct(target, expression)
        return target

    def _value_aggregate(self, expression: ir.Aggregate) -> Value:
        type_ = expression.type
        if isinstance(type_, RecordType) and type_.name == "std::initializer_list":
            return Sequence(tuple((t.TRUE, self.value(item)) for _, item in expression.items))
        declared = {member.name: member for member in type_.fields} if isinstance(type_, RecordType) else {}
        items: dict[str | int, Value] = {}
        for key, item in expression.items:
            items[key] = self.initializer(item, declared[key].type if key in declared else item.type)
        for name, member in declared.items():
            if name not in items and member.default is not None:
                items[name] = self._default_in(Record(dict(items), t.ZERO), type_, member.default())
        return Record(items, t.ZERO) if items or isinstance(type_, RecordType | ArrayType) else t.ZERO

    def _default_in(self, partial: Record, type_: Type, default: ir.Expr) -> Value:
        outer, self.frame.this = self.frame.this, self.temporary(type_, partial)
        try:
            return self.value(default)
        finally:
            self.frame.this = outer

    def _value_lambda(self, expression: ir.Lambda) -> Value:
        scope = dict(self.frame.scope)
        for variable in expression.copies:
            type_ = variable.type.target if isinstance(variable.type, ReferenceType) else variable.type
            if variable in scope:
                scope[variable] = self.temporary(type_, self.load(scope[variable], type_), owned=False)
        for binding in expression.bindings:
            value = None if binding.value is None else self.initializer(binding.value, binding.variable.type)
            reference = isinstance(binding.variable.type, ReferenceType)
            scope[binding.variable] = value if reference else self.temporary(binding.variable.type, value, owned=False)
        return Closure(expression.function, scope, self.frame.this)

    def _value_new(self, expression: ir.New) -> Value:
        type_ = expression.type.target if isinstance(expression.type, PointerType) else expression.type
        value = None if expression.value is None else self.value(expression.value)
        return self.allocated(type_, Record({0: value}))

    def allocated(self, type_: Type, contents: Value) -> Pointer:
        """A pointer to the first element of a new array on the heap."""
        return Pointer(self.temporary(type_, contents, owned=False).root, (t.ZERO,), type_)

    def _value_throw(self, expression: ir.Throw) -> Value:
        self.throw()
        return None

    def _value_statementexpr(self, expression: ir.StatementExpr) -> Value:
        state = self.state
        for statement in expression.block.statements:  # its locals outlive it until the value is read
            if self.state.alive:
                self.execute(statement)
        self.state = state.become(self.state)
        return None if expression.value is None else self.value(expression.value)

    def _value_unsupported(self, expression: ir.Unsupported) -> Value:
        self.at = expression.at
        if self.state.alive:
            self.gaps.append(Gap(expression.at, f"{expression.what} is not supported", self.state.path))
        return self.unknown(expression.type, expression.what)
