"""Mathematical integer terms in a normal form.

Terms are interned, so equal terms are the same object. Arithmetic is kept as a polynomial over atoms (symbols,
quotients, choices), which makes most index identities hold by construction. A condition is a term that is 0 or 1.
Nothing here wraps: C's widths are applied in `arithmetic`.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from gridcheck.symbolic.roles import Role, read_name

# What a term depends on. `Term.kinds` is the union over its symbols.
INPUT = 1  # chosen by the engine's caller or the device
THREAD = 2  # differs between threads or loop iterations of one launch
DATA = 4  # read from device memory, or derived from a float
LOST = 8  # the evaluator gave up on it, so a witness must not rest on it
ARGUMENT = 16  # a kernel argument not yet bound to the host's value
PENDING = 32  # stands for a loop variable until the loop is summarized
HANDLE = 64  # the term itself names an object of unknown contents; not inherited
CONSTANT = 128  # a function constant not yet bound

MAX_CASES = 96
_REMEMBERED = 1 << 16
CONDITIONS = frozenset(("ge", "eq", "ne", "and", "or"))

Monomial = tuple["Term", ...]
Polynomial = dict[Monomial, int]


class Term:
    """`lo` and `hi` bound the value, and `value` is set if they meet. `finite` says that all branches end in constants.

    `rank` orders terms by their structure alone, so that results never depend on what was analysed earlier. Only a
    symbol has a `role`. `serial` is the evaluator's count when it made the newest symbol within the term.
    """

    __slots__ = ("args", "cases", "finite", "hi", "kinds", "lo", "negation", "op", "rank", "role", "serial", "value")

    def __init__(self, op: str, args: tuple[Any, ...], lo: int, hi: int, kinds: int, rank: int, finite: bool) -> None:
        self.op = op
        self.args = args
        self.lo = lo
        self.hi = hi
        self.value = lo if lo == hi else None
        self.kinds = kinds
        self.rank = rank
        self.finite = finite
        self.negation: Term | None = None
        self.cases: dict[int, Term] | None = None
        self.role: Role | None = None
        self.serial = 0

    @property
    def name(self) -> str:
        """Of a symbol. It tells symbols apart and is shown to the reader; `role` says what the symbol is."""
        name: str = self.args[0]
        return name

    @property
    def parts(self) -> tuple[Term, ...]:
        """What a symbol is a function of."""
        parts: tuple[Term, ...] = self.args[1]
        return parts

    @property
    def own_kinds(self) -> int:
        """The kinds that a symbol was given, without those of its parts."""
        kinds: int = self.args[4]
        return kinds

    def __add__(self, other: Term | int) -> Term:
        return _combine(self, other, 1)

    def __sub__(self, other: Term | int) -> Term:
        return _combine(self, other, -1)

    def __mul__(self, other: Term | int) -> Term:
        return _scaled(self, other) if isinstance(other, int) else _multiply(self, other)

    def __neg__(self) -> Term:
        return _scaled(self, -1)

    def __repr__(self) -> str:
        return f"<{self.op} {self.args}>"


_interned: dict[tuple[Any, ...], Term] = {}
_constants: dict[int, Term] = {}


def _text_rank(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


_OP_RANK = {op: _text_rank(op) for op in (*CONDITIONS, "div", "mod", "min", "max", "ite", "&", "|", "^", "pow2")}


_rank = attrgetter("rank")
_serial = attrgetter("serial")


def const(value: int) -> Term:
    term = _constants.get(value)
    if term is None:
        # hash(-1) == hash(-2), hence the doubling.
        term = _constants[value] = Term("const", (int(value),), int(value), int(value), 0, hash((value * 2,)), True)
    return term


ZERO = FALSE = const(0)
ONE = TRUE = const(1)
TRUE.negation, FALSE.negation = FALSE, TRUE


def quotient_const(value: int, numerator: int, divisor: int) -> Term:
    """A constant that remembers the division that gave it: `640 / 64` names an extent, and 10 does not."""
    key = ("const", value, numerator, divisor)
    if key not in _interned:
        _interned[key] = Term("const", key[1:], value, value, 0, hash(key[1:]), True)
    return _interned[key]


def symbol(name: str, lo: int, hi: int, kind: int, parts: tuple[Term, ...] = ()) -> Term:
    """An unknown value, or with `parts` an unknown function of them."""
    if lo == hi and not kind & THREAD:
        return const(lo)
    key = ("sym", name, parts, lo, hi, kind)
    term = _interned.get(key)
    if term is None:
        kinds = kind
        for part in parts:
            kinds |= part.kinds & ~HANDLE
        role, serial = read_name(name)
        rank = hash((_text_rank(name), lo, hi, kind, *[part.rank for part in parts]))
        term = _interned[key] = Term("sym", key[1:], lo, hi, kinds, rank, False)
        term.role, term.serial = role, max([serial, *map(_serial, parts)])
    return term


def node(op: str, args: tuple[Term, ...], lo: int, hi: int) -> Term:
    """Intern an operation that could not be simplified."""
    if lo == hi:
        return const(lo)
    key = (op, args)
    term = _interned.get(key)
    if term is None:
        kinds, finite = 0, True
        for arg in args:
            kinds |= arg.kinds
            finite = finite and arg.finite
        kinds &= ~HANDLE
        if op == "ite":
            kinds |= (args[1].kinds | args[2].kinds) & HANDLE
        rank = hash((_OP_RANK[op], *[arg.rank for arg in args]))
        term = _interned[key] = Term(op, args, lo, hi, kinds, rank, finite or op in CONDITIONS)
        term.serial = max(map(_serial, args))
    return term


def polynomial(term: Term) -> Polynomial:
    """A fresh dict from monomial to coefficient. The constant's monomial is empty."""
    if term.op == "sum":
        return dict(term.args)
    if term.lo == term.hi:
        return {(): term.lo} if term.lo else {}
    return {(term,): 1}


class _Measure(NamedTuple):
    order: tuple[int, ...]
    lo: int
    hi: int
    kinds: int
    finite: bool
    rank: int
    serial: int


class _Measures(dict[Monomial, _Measure]):
    """What a sum needs to know of each monomial, worked out once."""

    def __missing__(self, monomial: Monomial) -> _Measure:
        low = high = 1
        kinds, finite = 0, True
        for atom in monomial:
            corners = (low * atom.lo, low * atom.hi, high * atom.lo, high * atom.hi)
            low, high = min(corners), max(corners)
            kinds |= atom.kinds
            finite = finite and atom.finite
        order = tuple(map(_rank, monomial))
        serial = max(map(_serial, monomial), default=0)
        measure = self[monomial] = _Measure(order, low, high, kinds & ~HANDLE, finite, hash(order), serial)
        return measure


_measures = _Measures()


def from_polynomial(poly: Polynomial) -> Term:
    ordered = sorted(poly, key=_measures.__getitem__) if len(poly) > 1 else poly
    return _from_ordered(tuple([(monomial, poly[monomial]) for monomial in ordered if poly[monomial]]))


def _from_ordered(items: tuple[tuple[Monomial, int], ...]) -> Term:
    if len(items) < 2:
        monomial, coefficient = items[0] if items else ((), 0)
        if not monomial:
            return const(coefficient)
        if coefficient == 1 and len(monomial) == 1:
            return monomial[0]
    term = _interned.get(items)
    if term is not None:
        return term
    lo = hi = kinds = rank = serial = 0
    finite = True
    for monomial, coefficient in items:
        _, low, high, own_kinds, own_finite, own_rank, own_serial = _measures[monomial]
        if own_serial > serial:
            serial = own_serial
        if coefficient < 0:
            low, high = high, low
        lo += low * coefficient
        hi += high * coefficient
        kinds |= own_kinds
        finite = finite and own_finite
        rank = hash((rank, own_rank, coefficient * 2))
    term = _interned[items] = Term("sum", items, lo, hi, kinds, rank, finite)
    term.serial = serial
    return term


def _combine(left: Term, right: Term | int, sign: int) -> Term:
    number = right if isinstance(right, int) else right.value
    if number is None:
        return _sum_of(left, right, sign)
    if not number:
        return left
    if left.value is not None:
        return const(left.value + sign * number)
    # The constant comes first in a sum, so the order stands.
    items = left.args if left.op == "sum" else (((left,), 1),)
    number *= sign
    if not items[0][0]:
        number, items = number + items[0][1], items[1:]
    return _from_ordered((((), number), *items) if number else items)


@lru_cache(maxsize=_REMEMBERED)
def _sum_of(left: Term, right: Term, sign: int) -> Term:
    poly = polynomial(left)
    for monomial, coefficient in right.args if right.op == "sum" else (((right,), 1),):
        poly[monomial] = poly.get(monomial, 0) + sign * coefficient
    return from_polynomial(poly)


def _scaled(term: Term, factor: int) -> Term:
    if factor == 1:
        return term
    if term.value is not None or not factor:
        return const(term.lo * factor)
    if term.op == "sum":
        return _from_ordered(tuple([(monomial, c * factor) for monomial, c in term.args]))
    return _from_ordered((((term,), factor),))


def _multiply(left: Term, right: Term) -> Term:
    if left.value is not None:
        return _scaled(right, left.value)
    return _product_of(left, right) if right.value is None else _scaled(left, right.value)


@lru_cache(maxsize=_REMEMBERED)
def _product_of(left: Term, right: Term) -> Term:
    product: Polynomial = {}
    add_product(product, polynomial(left).items(), right)
    return from_polynomial(product)


def add_product(target: Polynomial, items: Iterable[tuple[Monomial, int]], factor: Term) -> None:
    others = polynomial(factor).items()
    for first, a in items:
        for second, b in others:
            monomial = tuple(sorted(first + second, key=_rank)) if first and second else first or second
            target[monomial] = target.get(monomial, 0) + a * b


def total(terms: Iterable[Term]) -> Term:
    poly: Polynomial = {}
    for term in terms:
        for monomial, coefficient in polynomial(term).items():
            poly[monomial] = poly.get(monomial, 0) + coefficient
    return from_polynomial(poly)


def product(terms: Iterable[Term]) -> Term:
    result = ONE
    for term in terms:
        result = result * term
    return result


def negate(condition: Term) -> Term:
    result = condition.negation
    if result is None:
        op = condition.op
        if op == "ge":
            result = node("ge", (const(-1) - condition.args[0],), 0, 1)
        elif op in ("eq", "ne"):
            result = node("ne" if op == "eq" else "eq", condition.args, 0, 1)
        elif op in ("and", "or"):
            parts = tuple(sorted(map(negate, condition.args), key=_rank))
            result = node("or" if op == "and" else "and", parts, 0, 1)
        else:
            return negate(truth(condition))
        condition.negation, result.negation = result, condition
    return result


@lru_cache(maxsize=_REMEMBERED)
def _junction(op: str, conditions: tuple[Term, ...], absorbing: Term) -> Term:
    parts: dict[Term, None] = {}
    nested: list[Term] = []
    for condition in conditions:
        if condition.lo == condition.hi:
            if bool(condition.lo) == bool(absorbing.lo):
                return absorbing
        elif condition.op == op:
            parts.update(dict.fromkeys(condition.args))
            nested.append(condition)
        else:
            parts[condition] = None
    if len(parts) < 2:
        return next(iter(parts)) if parts else negate(absorbing)
    if any(negate(part) in parts for part in (*parts, *nested)):
        return absorbing
    return node(op, tuple(sorted(parts, key=_rank)), 0, 1)


def all_of(conditions: Iterable[Term]) -> Term:
    return _junction("and", tuple(conditions), FALSE)


def any_of(conditions: Iterable[Term]) -> Term:
    return _junction("or", tuple(conditions), TRUE)


def both(left: Term, right: Term) -> Term:
    return _junction("and", (left, right), FALSE)


def either(left: Term, right: Term) -> Term:
    return _junction("or", (left, right), TRUE)


def any_of_factored(conditions: Iterable[Term]) -> Term:
    """`any_of`, with the conjuncts that all the conditions share kept outside it."""
    parts = [conjuncts(condition) for condition in conditions]
    common = set(parts[0]).intersection(*parts[1:])
    return all_of([*common, any_of(all_of(part for part in each if part not in common) for each in parts)])


def conjuncts(condition: Term) -> tuple[Term, ...]:
    if condition.op == "and":
        return condition.args
    return () if condition is TRUE else (condition,)


def truth(term: Term) -> Term:
    """`term != 0` as a condition."""
    return term if term.op in CONDITIONS else negate(_is_zero(term))


def value_cases(term: Term) -> dict[int, Term] | None:
    """Each value of a finite term with the condition under which it has it, or None if there are too many."""
    if not term.finite:
        return None
    if term.cases is None:
        term.cases = _value_cases(term) or {}
    return term.cases or None


def _value_cases(term: Term) -> dict[int, Term] | None:
    if term.lo == term.hi:
        return {term.lo: TRUE}
    if term.op in CONDITIONS:
        return {1: term, 0: negate(term)}
    if term.op == "ite":
        condition, then, otherwise = term.args[0], value_cases(term.args[1]), value_cases(term.args[2])
        if then is None or otherwise is None or len(values := then | otherwise) > MAX_CASES:
            return None
        return {v: choose(condition, then.get(v, FALSE), otherwise.get(v, FALSE)) for v in values}
    atoms = list({atom: None for monomial, _ in term.args for atom in monomial}) if term.op == "sum" else term.args
    rows: list[tuple[dict[Term, int], Term]] = [({}, TRUE)]
    for atom in atoms:
        options = value_cases(atom)
        if options is None or len(rows) * len(options) > MAX_CASES:
            return None
        rows = [({**row, atom: v}, both(held, c)) for row, held in rows for v, c in options.items()]
    found: dict[int, list[Term]] = {}
    for row, held in rows:
        if term.op == "sum":
            value = sum(c * math.prod(row[atom] for atom in monomial) for monomial, c in term.args)
        else:
            value = concrete(term.op, [row[arg] for arg in term.args])
        if held is not FALSE:
            found.setdefault(value, []).append(held)
    return {value: any_of(conditions) for value, conditions in found.items()}


def concrete(op: str, values: list[int]) -> int:
    """Apply an arithmetic operation to numbers. Division by zero, which C leaves undefined, gives 0."""
    a, b = values[0], values[-1]
    match op:
        case "div":
            return a // b if b else 0
        case "mod":
            return a % b if b else 0
        case "min":
            return min(a, b)
        case "max":
            return max(a, b)
        case "&":
            return a & b
        case "|":
            return a | b
        case "^":
            return a ^ b
        case "pow2":
            return 1 << min(max(a, 0), 64)
    raise ValueError(op)


def _common_factor(poly: Polynomial) -> int:
    return math.gcd(*[coefficient for monomial, coefficient in poly.items() if monomial])


@lru_cache(maxsize=_REMEMBERED)
def non_negative(term: Term) -> Term:
    if term.lo >= 0:
        return TRUE
    if term.hi < 0:
        return FALSE
    if options := value_cases(term):
        return _where(options, [value for value in options if value >= 0])
    poly = polynomial(term)
    factor = _common_factor(poly)
    if factor > 1:
        term = from_polynomial({monomial: c // factor for monomial, c in poly.items()})
    return node("ge", (term,), 0, 1)


def _where(options: dict[int, Term], wanted: list[int]) -> Term:
    if len(wanted) * 2 > len(options):
        return negate(any_of(condition for value, condition in options.items() if value not in wanted))
    return any_of(options[value] for value in wanted)


@lru_cache(maxsize=_REMEMBERED)
def _is_zero(term: Term) -> Term:
    if term.lo > 0 or term.hi < 0:
        return FALSE
    if term.lo == term.hi:
        return TRUE
    if options := value_cases(term):
        return options.get(0, FALSE)
    if term.op == "ite" and term.kinds & HANDLE:
        return choose(term.args[0], _is_zero(term.args[1]), _is_zero(term.args[2]))
    if term.op == "|":
        return all_of(map(_is_zero, term.args))
    if term.op == "^":
        return _is_zero(term.args[0] - term.args[1])
    if term.op == "&" and (step := (term.args[0] - term.args[1]).value) in (1, -1):
        whole = term.args[0 if step == 1 else 1]  # `n & (n - 1)` tests for a power of two
        return any_of(equal(whole, (1 << bits) >> 1) for bits in range(max(whole.hi, 0).bit_length() + 1))
    poly = polynomial(term)
    factor = _common_factor(poly)
    if poly.get((), 0) % factor:
        return FALSE
    if next(c for monomial, c in reversed(poly.items()) if monomial) < 0:
        factor = -factor
    if factor != 1:
        term = from_polynomial({monomial: c // factor for monomial, c in poly.items()})
    if term.hi == 0 and term.lo == -1:  # one spelling for the two tests of a flag
        return negate(node("eq", (term + 1,), 0, 1))
    return node("eq", (term,), 0, 1)


def equal(left: Term, right: Term | int) -> Term:
    return _is_zero(left - right)


def at_least(left: Term, right: Term | int) -> Term:
    return non_negative(left - right)


def less(left: Term, right: Term | int) -> Term:
    return non_negative(_combine(const(right) if isinstance(right, int) else right, left, -1) - 1)


def within(term: Term, end: Term | int) -> Term:
    return both(non_negative(term), less(term, end))


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    """`condition ? then : otherwise` on conditions."""
    if then is otherwise:
        return then
    if then is TRUE:
        return either(condition, otherwise)
    if otherwise is TRUE:
        return either(negate(condition), then)
    return either(both(condition, then), both(negate(condition), otherwise))


def ite(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition.lo == condition.hi:
        return then if condition.lo else otherwise
    if then.op == "ite" and then.args[0] is condition:
        then = then.args[1]
    if otherwise.op == "ite" and otherwise.args[0] is condition:
        otherwise = otherwise.args[2]
    if then is otherwise:
        return then
    if _is_condition(then) and _is_condition(otherwise):
        return choose(condition, then, otherwise)
    if condition.op == "ge" and not (then.finite and otherwise.finite):
        slack = (condition.args[0] - (otherwise - then)).value
        if slack in (0, -1):
            return minimum(then, otherwise)
        if (condition.args[0] - (then - otherwise)).value in (0, -1):
            return maximum(then, otherwise)
    return node("ite", (condition, then, otherwise), min(then.lo, otherwise.lo), max(then.hi, otherwise.hi))


def _is_condition(term: Term) -> bool:
    return term.op in CONDITIONS or term is TRUE or term is FALSE


def minimum(left: Term, right: Term) -> Term:
    gap = right - left
    if gap.lo >= 0 or gap.hi <= 0:
        return left if gap.lo >= 0 else right
    return node("min", tuple(sorted((left, right), key=_rank)), min(left.lo, right.lo), min(left.hi, right.hi))


def maximum(left: Term, right: Term) -> Term:
    gap = right - left
    if gap.lo >= 0 or gap.hi <= 0:
        return right if gap.lo >= 0 else left
    return node("max", tuple(sorted((left, right), key=_rank)), max(left.lo, right.lo), max(left.hi, right.hi))
