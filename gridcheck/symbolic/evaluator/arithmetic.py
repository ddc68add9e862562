"""The second layer of the evaluator: C's operators and conversions.

Constants wrap exactly. A symbolic result that may not fit its type keeps its mathematical value and is reported to
`may_wrap`, so that index polynomials stay polynomials. One wrap is part of the meaning of correct code and is always
modelled: an unsigned value that went below zero is huge when it is compared, divided or shifted.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction

from gridcheck.ir.types import BOOL, LONG, FloatType, IntType, PointerType, Type, VectorType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import (
    bitwise,
    exact_quotient,
    floor_div,
    floor_mod,
    is_non_negative_over,
    power_of_two,
    truncating_div,
    truncating_mod,
)
from gridcheck.symbolic.evaluator.memory import Memory
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Address, Choice, Pointer, Ratio, Record, Value, map_choices
from gridcheck.symbolic.wraps import Wrap, note

COMPARISONS: dict[str, Callable[[Term, Term], Term]] = {
    "==": t.equal,
    "!=": lambda a, b: t.negate(t.equal(a, b)),
    "<": t.less,
    ">": lambda a, b: t.less(b, a),
    "<=": lambda a, b: t.at_least(b, a),
    ">=": t.at_least,
}
_RING: dict[str, Callable[[Term, Term], Term]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MAX_PRODUCT_TERMS = 400
_MAX_DEGREE = 32  # a loop that squares a number doubles the degree in each round


def wrapped(value: int, type_: IntType) -> int:
    return (value - type_.lowest) % (1 << type_.bits) + type_.lowest


def _is_vast_product(a: Term, b: Term) -> bool:
    if a.value is not None or b.value is not None:
        return False
    left, right = t.polynomial(a), t.polynomial(b)
    return len(left) * len(right) > _MAX_PRODUCT_TERMS or max(map(len, left)) + max(map(len, right)) > _MAX_DEGREE


class Arithmetic(Memory):
    exact_floats = False  # whether to follow floats that are quotients of integers
    float_kind = t.DATA  # what a test of a float that is not followed depends on
    last_compared = t.ZERO  # the difference of the operands of the latest comparison
    counter_kind = t.INPUT  # what the counter of a summarized loop depends on

    def __init__(self) -> None:
        super().__init__()
        self.wraps: list[Wrap] = []

    @property
    def on_device(self) -> bool:
        return self.counter_kind == t.THREAD

    def may_wrap(self, value: Term, type_: IntType, converted: bool) -> None:
        """Called when the result of an operation, or of a conversion, may not fit its type."""
        if type_.bits < 64 and value.hi > type_.highest and not value.kinds & (t.LOST | t.DATA):
            note(self.wraps, Wrap(value, type_, self.state.path, converted, self.at))

    def _expect_divisor(self, divisor: Term) -> None:
        """Host code that divides by zero has gone wrong before it launches, so no witness may take that path."""
        if not self.on_device and divisor.value is None and not divisor.kinds & (t.LOST | t.DATA | t.PENDING):
            self.state.assume(self.state.decide(t.truth(divisor)))

    def divided(self, quotient: Term, numerator: Term, divisor: Term) -> Term:
        """Called with each division, as it was written."""
        return quotient

    def settled_by_range(self, difference: Term) -> None:
        """Called when the ranges of its operands settle an ordering."""

    def became_float(self, value: Value) -> None:
        """Called when an integer, or a vector of them, turns into a float that is not followed."""

    def integer(self, value: Value, type_: Type = LONG) -> Term:
        if isinstance(value, Choice):
            value = map_choices(value, lambda leaf: self.integer(leaf, type_))
        if not isinstance(value, Term):
            kind = t.DATA if value is FLOAT else t.LOST
            value = self.unknown(type_ if isinstance(type_, IntType) else LONG, "a value that is no integer", kind)
        assert isinstance(value, Term)
        return value

    def condition_of(self, value: Value) -> Term:
        if isinstance(value, Term):
            return t.truth(value)
        if isinstance(value, Choice):
            return t.truth(self.integer(map_choices(value, self.condition_of)))
        if isinstance(value, Ratio):
            return t.truth(value.numerator)
        if isinstance(value, Pointer) and isinstance(value.root, Term) and value.path == (t.ZERO,):
            return t.truth(value.root)
        if value is FLOAT or value is None:
            return self.unknown_condition("a test of a float", self.float_kind)
        return t.TRUE

    def fitted(self, value: Term, type_: IntType, converted: bool = False) -> Term:
        if type_.lowest <= value.lo and value.hi <= type_.highest:
            return value
        if value.value is not None:
            return t.const(wrapped(value.lo, type_))
        if cases := t.value_cases(value):
            (last, _), *others = reversed(cases.items())
            result = t.const(wrapped(last, type_))
            for number, held in others:
                result = t.ite(held, t.const(wrapped(number, type_)), result)
            return result
        if type_.bits <= 8 and not value.kinds & t.PENDING:
            return floor_mod(value - type_.lowest, t.const(1 << type_.bits)) + type_.lowest
        self.may_wrap(value, type_, converted)
        return value

    def observed(self, value: Term, type_: Type) -> Term:
        if value.lo >= 0 or not isinstance(type_, IntType) or type_.signed or value.kinds & t.DATA:
            return value
        if t.at_least(value, 1) in self.state.known:
            return value
        return t.ite(self.state.decide(t.non_negative(value)), value, value + (1 << type_.bits))

    def converted(self, value: Value, source: Type, target: Type) -> Value:
        if isinstance(target, IntType):
            if target.bits == 1:
                return self.condition_of(value)
            if type(value) is Term and type(source) is IntType and _plainly_fits(value, target):
                return value
            if isinstance(value, Ratio):
                value = self.integer_division(value.numerator, value.denominator)
            elif isinstance(source, FloatType):
                return self.unknown(target, "a float as an integer", t.LOST if self.exact_floats else self.float_kind)
            number = self.integer(self.typed(value, target), target)
            if isinstance(source, IntType) and source.bits < target.bits:
                if source.bits < 32:
                    number = self.observed(number, source)
                if number.value is None:
                    return number
            return self.fitted(number, target, converted=True)
        if isinstance(target, FloatType):
            if self.exact_floats and isinstance(value, Term) and isinstance(source, IntType):
                return Ratio(self.observed(value, source), t.ONE)
            self.became_float(value)
            return value if isinstance(value, Ratio) else FLOAT
        if isinstance(target, VectorType):
            if isinstance(target.element, FloatType):
                self.became_float(value)
                return FLOAT
            inner = source.element if isinstance(source, VectorType) else source
            lanes = self.lanes(value, source, target.lanes)
            return Record({index: self.converted(lane, inner, target.element) for index, lane in enumerate(lanes)})
        return value

    def float_literal(self, value: float) -> Value:
        if not self.exact_floats or not abs(value) < 1 << 32 or Fraction(value).denominator > 1 << 10:
            return FLOAT
        return Ratio(*map(t.const, Fraction(value).as_integer_ratio()))

    def lanes(self, value: Value, type_: Type, count: int) -> list[Value]:
        if not isinstance(type_, VectorType):
            return [value] * count
        return [self.typed(self.member(value, t.const(lane)), type_.element) for lane in range(count)]

    def unary(self, op: str, value: Value, type_: Type) -> Value:
        if isinstance(type_, VectorType):
            lanes = self.lanes(value, type_, type_.lanes)
            return Record({index: self.unary(op, lane, type_.element) for index, lane in enumerate(lanes)})
        if op == "!":
            return t.negate(self.condition_of(value))
        if not isinstance(type_, IntType):
            return Ratio(-value.numerator, value.denominator) if isinstance(value, Ratio) else FLOAT
        number = self.integer(value, type_)
        return self.fitted(-number if op == "-" else -number - 1, type_)

    def binary(self, op: str, left: Value, right: Value, types: tuple[Type, Type], result: Type) -> Value:
        """`types` are those of the operands."""
        first, second = types
        if isinstance(first, IntType) and isinstance(second, IntType):
            return self.integer_binary(op, self.integer(left, first), self.integer(right, second), first, result)
        if isinstance(result, VectorType):
            return self._vector_binary(op, left, right, types, result)
        if isinstance(first, FloatType) or isinstance(second, FloatType):
            return self._float_binary(op, left, right, result)
        if op in COMPARISONS:
            return self._compare_pointers(op, left, right)
        if isinstance(second, PointerType) and isinstance(first, IntType):
            left, right, first, second = right, left, second, first
        if isinstance(first, PointerType) and isinstance(second, IntType):
            count = self.integer(right, second)
            return self.moved(left, -count if op == "-" else count, first.target)
        if op == "-" and isinstance(first, PointerType) and (distance := self.distance(left, right)) is not None:
            size = t.const(first.target.size or 1)
            return exact_quotient(distance, size) or truncating_div(distance, size)
        return self.unknown(result, f"the operator {op}")

    def integer_binary(self, op: str, a: Term, b: Term, type_: IntType, result: Type) -> Term:
        if op in COMPARISONS:
            a, b = self.observed(a, type_), self.observed(b, type_)
            self.last_compared = a - b
            answer = COMPARISONS[op](self.last_compared, t.ZERO)
            if answer.value is not None and type_.signed:
                self.settled_by_range(self.last_compared)
            return answer
        if not isinstance(result, IntType):
            result = type_
        if (a.kinds | b.kinds) & t.DATA and op not in _RING:
            return self._of_data(op, a, b, result)
        if op in _RING:
            if op == "*" and _is_vast_product(a, b):
                kind = (a.kinds | b.kinds) & t.DATA or t.LOST
                return self.integer(self.unknown(result, "a very large product", kind, (a, b)))
            if op != "*" and (a.value is None or b.value is None):
                a, b = _small_negative(a, result), _small_negative(b, result)
            return self.fitted(_RING[op](a, b), result)
        if op in ("<<", ">>") and b.lo < 0 and not self.on_device and not b.kinds & (t.LOST | t.DATA | t.PENDING):
            self.state.assume(self.state.decide(t.non_negative(b)))  # as with a division by zero
        if op == "<<":
            return self.fitted(a * power_of_two(b), result)
        if op in ("/", "%"):
            self._expect_divisor(b)
        if op in ("/", "%") and is_non_negative_over(a, b):
            return self.integer_division(a, b) if op == "/" else truncating_mod(a, b)
        a, b = self.observed(a, type_), self.observed(b, type_)
        if op == ">>":
            return self.divided(floor_div(a, power_of_two(b)), a, power_of_two(b))
        if op in ("/", "%"):
            return self.fitted(self.integer_division(a, b), result) if op == "/" else truncating_mod(a, b)
        if op == "&" and (a.value is None or b.value is None):
            a, b = _small_negative(a, result), _small_negative(b, result)
        return self.fitted(bitwise(op, a, b), result)

    def _of_data(self, op: str, a: Term, b: Term, type_: IntType) -> Term:
        """Unpacking data takes many operations, of which only the range can matter: to an index that it bounds."""
        low, high = type_.lowest, type_.highest
        top = min(a.hi, high) if a.lo >= 0 else None if type_.signed else high
        if op == "%" and top is not None and b.lo >= 0 and not b.kinds & t.DATA:
            return floor_mod(a if a.lo >= 0 else self.integer(self.unknown(type_, "data", t.DATA, (a,))), b)
        if op == "&" and max(a.lo, b.lo) >= 0:
            low, high = 0, min(high, *(side.hi for side in (a, b) if side.lo >= 0))
        elif top is not None and b.lo >= 0 and op in ("/", ">>"):
            low, high = 0, top // max(b.lo, 1) if op == "/" else top >> min(b.lo, 64)
        elif top is not None and b.lo >= 0 and op != "%":
            most = top << min(b.hi, 64) if op == "<<" else (1 << max(top, b.hi).bit_length()) - 1
            low, high = (0, most) if most <= high else (low, high)
        return t.symbol(self.fresh_name("data"), low, high, t.DATA, (a, b))

    def integer_division(self, numerator: Term, divisor: Term) -> Term:
        return self.divided(truncating_div(numerator, divisor), numerator, divisor)

    def _vector_binary(self, op: str, left: Value, right: Value, types: tuple[Type, Type], result: VectorType) -> Value:
        if isinstance(result.element, FloatType):
            return FLOAT
        first, second = (type_.element if isinstance(type_, VectorType) else type_ for type_ in types)
        element = first if isinstance(types[0], VectorType) else second
        pairs = zip(self.lanes(left, types[0], result.lanes), self.lanes(right, types[1], result.lanes), strict=True)
        if op in ("&&", "||"):
            combine = t.both if op == "&&" else t.either
            return Record({i: combine(self.condition_of(a), self.condition_of(b)) for i, (a, b) in enumerate(pairs)})
        return Record({i: self.binary(op, a, b, (element, element), result.element) for i, (a, b) in enumerate(pairs)})

    def _float_binary(self, op: str, left: Value, right: Value, result: Type) -> Value:
        if isinstance(left, Ratio) and isinstance(right, Ratio):
            a, b = left.numerator * right.denominator, right.numerator * left.denominator
            if op in COMPARISONS:
                return COMPARISONS[op](a, b)
            if op == "*":
                return Ratio(left.numerator * right.numerator, left.denominator * right.denominator)
            if op == "/":
                return Ratio(a, b) if b.lo >= 0 else FLOAT
            return Ratio(_RING[op](a, b), left.denominator * right.denominator)
        return self.unknown_condition("a comparison of floats", self.float_kind) if op in COMPARISONS else FLOAT

    def distance(self, left: Value, right: Value) -> Term | None:
        """`left - right` in bytes, for pointers into one object."""
        if isinstance(left, Address) and isinstance(right, Address) and left.region == right.region:
            return left.offset - right.offset
        if isinstance(left, Pointer) and isinstance(right, Pointer) and left.root == right.root:
            if left.path == right.path:
                return left.offset - right.offset
            if left.path[:-1] == right.path[:-1] and left.path and right.path:
                a, b = left.path[-1], right.path[-1]
                if isinstance(a, Term) and isinstance(b, Term):
                    return (a - b) * (left.type.size or 1) + left.offset - right.offset
        return None

    def _compare_pointers(self, op: str, left: Value, right: Value) -> Term:
        if isinstance(left, Term) and isinstance(right, Term):
            return COMPARISONS[op](left, right)
        if op in ("==", "!=") and t.ZERO in (left, right):
            present = self.condition_of(right if left is t.ZERO else left)
            return present if op == "!=" else t.negate(present)
        if (distance := self.distance(left, right)) is not None:
            return COMPARISONS[op](distance, t.ZERO)
        return t.truth(self.integer(self.unknown(BOOL, "a comparison of pointers")))


def _plainly_fits(term: Term, type_: IntType) -> bool:
    return term.lo >= 0 and term.hi <= type_.highest and term.op != "ite" and not term.kinds & t.HANDLE


def _small_negative(term: Term, type_: IntType) -> Term:
    """Read a constant such as `~15u` or `size_t(-1)` as the small negative number that it acts as."""
    if term.value is not None and not type_.signed and type_.bits >= 32 and term.lo > type_.highest - (1 << 24):
        return term - (1 << type_.bits)
    return term
