"""Python's arithmetic and comparisons."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction

from gridcheck.host.frameworks import arrays, shapes, strings
from gridcheck.host.frameworks.dtypes import dtype_code
from gridcheck.host.frameworks.reading import (
    MOST_ITEMS,
    Python,
    Raised,
    Unfollowed,
    contents,
    each_of,
    integer,
    is_spelled,
    items_of,
    known,
    literal,
    new_list,
    one,
    outside,
    plain,
    why_lost,
)
from gridcheck.host.frameworks.values import (
    NONE,
    REAL,
    Array,
    Axes,
    Boolean,
    ElementType,
    Entries,
    FilePath,
    Foreign,
    Items,
    Mutable,
    Range,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import bitwise, floor_div, floor_mod, power_of_two
from gridcheck.symbolic.evaluator.arithmetic import COMPARISONS
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import Logarithm, Ratio, Value, child, length_of, map_choices

_RING: dict[str, Callable[[Term, Term], Term]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_HIGHEST_POWER = 64


def exactly(number: Fraction) -> Ratio:
    return Ratio(t.const(number.numerator), t.const(number.denominator))


def is_real(value: Value) -> bool:
    return value is REAL or isinstance(value, Ratio | Logarithm)


def ratio(host: Python, value: Value) -> Ratio | None:
    return value if isinstance(value, Ratio) else None if is_real(value) else Ratio(integer(host, value), t.ONE)


def quotient(host: Python, top: Term, bottom: Term) -> Term:
    """Rounded down. `-(-n // d)` comes out as the rounding up that it is."""
    if bottom.hi < 0:
        top, bottom = -top, -bottom
    _expect_divisor(host, bottom)
    if top.hi <= 0 and top.value is None:
        return -quotient(host, bottom - 1 - top, bottom)
    return host.divided(floor_div(top, bottom), top, bottom)


def _expect_divisor(host: Python, divisor: Term) -> None:
    if divisor.value == 0:
        raise Raised
    if not divisor.kinds & (t.LOST | t.DATA | t.PENDING):
        host.state.assume(host.state.decide(t.at_least(divisor, 1)))


def binary(host: Python, op: str, left: Value, right: Value) -> Value:
    left, right = one(host, left), one(host, right)
    if arrays.is_array(host, left) or arrays.is_array(host, right):
        return arrays.computed(host) if op == "@" else arrays.broadcast(host, left, right)
    if isinstance(left, FilePath) and op == "/":
        return strings.inside(left, literal(host, right, "a file's name"))
    if isinstance(left, Text) or isinstance(right, Text):
        return strings.combined(host, op, left, right)
    if isinstance(left, Items | Mutable) or isinstance(right, Items | Mutable):
        joined = _of_sequences(host, op, left, right)
        return new_list(host, joined) if Mutable in (type(left), type(right)) else Items(joined)
    if NONE in (left, right):
        raise Raised
    if isinstance(left, Boolean) and isinstance(right, Boolean) and op in "&|":
        return Boolean((t.both if op == "&" else t.either)(left.held, right.held))
    if op == "/" or is_real(left) or is_real(right):
        return _of_reals(host, op, ratio(host, left), ratio(host, right))
    return _of_integers(host, op, integer(host, left), integer(host, right))


def _of_sequences(host: Python, op: str, left: Value, right: Value) -> tuple[Value, ...]:
    if op == "+":
        return (*items_of(host, left), *items_of(host, right))
    if op != "*":
        raise Unfollowed(f"`{op}` on a container")
    items, times = (left, right) if isinstance(left, Items | Mutable) else (right, left)
    if (count := known(host, times, "a number of items")) > MOST_ITEMS:
        raise Unfollowed("a very long list")
    return each_of(host, items) * count


def _of_integers(host: Python, op: str, a: Term, b: Term) -> Value:
    if op in _RING:
        return _RING[op](a, b)
    if op == "//":
        return quotient(host, a, b)
    if op == "%" and b.hi >= 0:
        _expect_divisor(host, b)
        return floor_mod(a, b)
    if op in ("<<", ">>") and b.lo < 1 << 12:
        return a * power_of_two(b) if op == "<<" else quotient(host, a, power_of_two(b))
    if op in ("&", "|", "^"):
        return bitwise(op, a, b)
    if op == "**" and a.value == 2 and b.lo < 1 << 12 and b.hi >= 0:
        return power_of_two(b)
    if op == "**" and b.value is not None and b.lo <= (_HIGHEST_POWER if a.value is not None else 4):
        return t.product([a] * b.lo) if b.lo >= 0 else REAL
    raise Unfollowed(f"`{op}` on these numbers")


def _of_reals(host: Python, op: str, left: Ratio | None, right: Ratio | None) -> Value:
    if left is None or right is None:
        return REAL
    a, b = left.numerator * right.denominator, right.numerator * left.denominator
    if op in ("+", "-"):
        return Ratio(_RING[op](a, b), left.denominator * right.denominator)
    if op == "*":
        return Ratio(left.numerator * right.numerator, left.denominator * right.denominator)
    if op == "/" and b.lo >= 0:
        _expect_divisor(host, b)
        return Ratio(a, b)
    if op == "**" and not any(each.value is None for each in (a, b)) and left.numerator.lo > 0:
        power = right.numerator.lo / right.denominator.lo
        if abs(power) <= 2 and (base := left.numerator.lo / left.denominator.lo) < 1 << 64:
            return exactly(Fraction(base**power))
    return REAL


def compare(host: Python, op: str, left: Value, right: Value) -> Value:
    if op in ("is", "is not"):
        same = _is_none(host, left) if right is NONE else equal(host, left, right)
        return Boolean(same if op == "is" else t.negate(same))
    if op in ("in", "not in"):
        return Boolean(contains(host, right, left) if op == "in" else t.negate(contains(host, right, left)))
    left, right = one(host, left), one(host, right)
    if Array in (type(left), type(right)) and NONE not in (left, right):
        return arrays.computed(host, arrays.broadcast(host, left, right).shape)
    if op in ("==", "!="):
        return Boolean(equal(host, left, right) if op == "==" else t.negate(equal(host, left, right)))
    if not all(isinstance(each, Term | Boolean) or is_real(each) or each is NONE for each in (left, right)):
        return Boolean(_open(host, "an order"))
    return Boolean(_ordered(host, op, left, right))


def _open(host: Python, what: str) -> Term:
    """A test that says nothing of any size, and so may go either way."""
    return host.unknown_condition(f"a test of {what}", t.INPUT)


def _ordered(host: Python, op: str, left: Value, right: Value) -> Term:
    a, b = ratio(host, left), ratio(host, right)
    if a is None or b is None:
        return _open(host, "a float")
    return COMPARISONS[op](a.numerator * b.denominator, b.numerator * a.denominator)


def _is_none(host: Python, value: Value) -> Term:
    def of_one(leaf: Value) -> Value:
        if isinstance(leaf, Term) and leaf.op == "ite":
            return t.choose(leaf.args[0], _is_none(host, leaf.args[1]), _is_none(host, leaf.args[2]))
        return t.equal(unknown, 0) if (unknown := outside(leaf)) else t.const(leaf is NONE)

    return t.truth(host.integer(map_choices(host.narrowed(value), of_one)))


def equal(host: Python, left: Value, right: Value) -> Term:
    left, right = contents(host, left), contents(host, right)
    if left is right or left == right != REAL:
        return t.TRUE
    if outside(left) or right is NONE:
        left, right = right, left
    unknown = outside(right)
    match left:
        case _ if left is NONE:
            return _is_none(host, right)
        case ElementType(code) if unknown or isinstance(right, ElementType):
            return t.equal(code, dtype_code(host, right))
        case Text() if left.literal is not None and (spelled := right if isinstance(right, Text) else unknown):
            return is_spelled(spelled, left.literal)
        case Text() if isinstance(right, Text):
            return _open(host, "two strings") if right.literal is None else is_spelled(left, right.literal)
        case Items(items) if isinstance(right, Items):
            return _same_items(host, items, right.items)
        case Items(items) if unknown and not any(isinstance(item, Axes) for item in items):
            others = tuple(child(unknown, t.const(index)) for index in range(len(items)))
            return t.both(t.equal(length_of(unknown), len(items)), _same_items(host, items, others))
    if unknown and (other := outside(left)) and ".device" in (unknown.name, other.name):
        return _open(host, "a device")
    if all(isinstance(each, Term | Boolean) or is_real(each) for each in (left, right)):
        return _ordered(host, "==", left, right)
    is_foreign = Foreign in (type(left), type(right)) and type(left) is not type(right)
    return _open(host, "two objects") if unknown or is_foreign or type(left) is type(right) is Array else t.FALSE


def _same_items(host: Python, left: tuple[Value, ...], right: tuple[Value, ...]) -> Term:
    left, right = shapes.resolved(host, left), shapes.resolved(host, right)
    left, right = sorted((left, right), key=lambda items: any(isinstance(item, Axes) for item in items))
    spans = [item for item in right if isinstance(item, Axes)]
    if not spans:
        return t.all_of(map(lambda a, b: equal(host, a, b), left, right)) if len(left) == len(right) else t.FALSE
    same_count = t.equal(shapes.count_of(host, left), shapes.count_of(host, right))
    if any(isinstance(item, Axes) for item in left):
        # Two shapes of unknown rank agree in all that code reads of them.
        ends = [shapes.opened(host, items, 0, 1) for items in (left, right)]
        same_size = t.equal(shapes.product(host, left), shapes.product(host, right))
        return t.all_of([same_count, same_size, equal(host, ends[0][-1], ends[1][-1]), _open(host, "two shapes")])
    at = right.index(spans[0])
    singles = shapes.opened(host, right, len(left) - (len(right) - at - 1), 0)
    return t.both(same_count, _same_items(host, left, tuple(item for item in singles if not isinstance(item, Axes))))


def contains(host: Python, container: Value, wanted: Value) -> Term:
    found = contents(host, container)
    if isinstance(found, Text) and isinstance(part := one(host, wanted), Text):
        whole, piece = plain(host, found).literal, plain(host, part).literal
        return _open(host, "a string") if whole is None or piece is None else t.const(piece in whole)
    if isinstance(found, Range):
        steps = integer(host, wanted) - found.start
        return t.both(t.equal(floor_mod(steps, found.step), 0), t.within(floor_div(steps, found.step), found.count))
    if isinstance(found, Items | Entries) and not any(isinstance(item, Axes) for item in items_of(host, found)):
        return t.any_of(equal(host, wanted, item) for item in items_of(host, found))
    if isinstance(one(host, wanted), Term) and not outside(wanted):
        return host.unknown_condition(why_lost(host, found, "whether a container has a number"))
    return _open(host, "a container")
