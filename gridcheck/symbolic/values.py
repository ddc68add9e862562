"""What an expression can evaluate to. Values are immutable.

An integer is a `Term`. So is anything whose contents are unknown (a *handle*): its members are symbols named after
the path to them. The constant 0 also stands for a null pointer and for an all-zero object of any type. `None` is
uninitialized memory.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from gridcheck.budget import spend
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import branches, map_branches
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term

HANDLE_RANGE = 1 << 64
Key: TypeAlias = str | Term


class Object:
    """Base of the values that are not terms. The commonest are not declared frozen, which triples their cost."""

    __slots__ = ()

    def joined(self, condition: Term, other: Any) -> Value:
        """`condition ? self : other` for another of this class, or None to keep both in a `Choice`."""
        return self if self == other else None

    def spanning(self, end: Any, number: Callable[[Term, Term], Term]) -> Value:
        """One value for every round of a loop that turns this into `end`, if they differ only in numbers."""
        return None


Value: TypeAlias = Term | Object | None

FLOAT = Object()


@dataclass(frozen=True, slots=True)
class Ratio(Object):
    """A float that is known to be a quotient of integers, so that `ceil(n / 64.0)` keeps its meaning."""

    numerator: Term
    denominator: Term


@dataclass(frozen=True, slots=True)
class Logarithm(Object):
    """A float that is known to be the binary logarithm of a positive integer."""

    number: Term

    def rounded(self, up: bool) -> Term:
        exponents = range(max(self.number.lo, 1).bit_length() - 1, min(self.number.hi.bit_length(), 40) + 1)
        result = t.const(exponents[-1]) if exponents else t.const(self.number.lo.bit_length() - 1)
        for exponent in reversed(exponents[:-1]):
            fits = t.less(self.number, (1 << exponent) + 1 if up else 2 << exponent)
            result = t.ite(fits, t.const(exponent), result)
        return result


@dataclass(frozen=True, slots=True, eq=False)
class Choice(Object):
    condition: Term
    then: Value
    otherwise: Value


@dataclass(slots=True, eq=False)
class Record(Object):
    """A struct, array or vector. A member missing from `items` is that member of `rest`."""

    items: dict[str | int, Value]
    rest: Term | None = None

    def get(self, key: str | int) -> Value:
        if key in self.items:
            return self.items[key]
        return None if self.rest is None else child(self.rest, key if isinstance(key, str) else t.const(key))

    def joined(self, condition: Term, other: Record) -> Value:
        items = {key: merge(condition, self.get(key), other.get(key)) for key in self.items | other.items}
        rest = merge(condition, self.rest, other.rest)
        return Record(items, rest if isinstance(rest, Term) else None)


@dataclass(frozen=True, slots=True, eq=False)
class Sequence(Object):
    """A growable container: each item is present under its condition, after the unknown items of `rest`, if any.

    `repeats` says that a loop added items, so that each stands for any number of its kind.
    """

    items: tuple[tuple[Term, Value], ...] = ()
    rest: Term | None = None
    repeats: bool = False

    def joined(self, condition: Term, other: Sequence) -> Value:
        if self.rest is not other.rest:
            return None
        spend(len(self.items) + len(other.items))
        items: list[tuple[Term, Value]] = []
        for first, second in zip(self.items, other.items, strict=False):
            # An item that both have stays one, or each merge would double the container.
            if first[0] is not second[0] and first[1] is not second[1]:
                break
            both = first is second
            items.append(
                first if both else (t.choose(condition, first[0], second[0]), merge(condition, first[1], second[1]))
            )
        mine, theirs = self.items[len(items) :], other.items[len(items) :]
        items += [(t.both(condition, held), value) for held, value in mine]
        items += [(t.both(t.negate(condition), held), value) for held, value in theirs]
        return Sequence(tuple(items), self.rest, self.repeats or other.repeats)

    def positions(self, decide: Callable[[Term], Term] = lambda held: held) -> Iterator[tuple[Term, Term, Value]]:
        """Each item with its position and its condition. `decide` settles those that are known to hold."""
        position = t.ZERO if self.rest is None else length_of(self.rest)
        for held, value in self.items:
            yield position, held, value
            position = position + decide(held)


@dataclass(frozen=True, slots=True, eq=False)
class Edited(Object):
    """A container of unknown length, with `removed` items at `position` replaced by `inserted`."""

    base: Value
    position: Term
    removed: int
    inserted: tuple[Value, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Slice(Object):
    """`length` items of a container, from `start` on."""

    base: Value
    start: Term
    length: Term


@dataclass(frozen=True, slots=True, eq=False)
class Chained(Object):
    """One container, of `split` items, followed by another."""

    first: Value
    split: Term
    second: Value


Derived: TypeAlias = Edited | Slice | Chained


@dataclass(slots=True, unsafe_hash=True)
class Pointer(Object):
    """The object of `type` that `path` reaches from a heap cell, moved on by `offset` bytes."""

    root: Hashable
    path: tuple[Key, ...]
    type: Type = field(compare=False)
    offset: Term = t.ZERO

    def joined(self, condition: Term, other: Pointer) -> Value:
        if self.root != other.root or self.path[:-1] != other.path[:-1] or self.type.size != other.type.size:
            return None
        path = self.path
        if path != other.path:
            if not (path and other.path and isinstance(path[-1], Term) and isinstance(other.path[-1], Term)):
                return None
            path = (*path[:-1], t.ite(condition, path[-1], other.path[-1]))
        return Pointer(self.root, path, self.type, t.ite(condition, self.offset, other.offset))


@dataclass(slots=True, unsafe_hash=True)
class Address(Object):
    """A byte offset into untyped memory, such as a buffer."""

    region: Hashable
    offset: Term

    def joined(self, condition: Term, other: Address) -> Value:
        if self.region != other.region:
            return None
        return Address(self.region, t.ite(condition, self.offset, other.offset))


@dataclass(frozen=True, slots=True, eq=False)
class Bytes(Object):
    """`length` bytes copied from `offset` within a value of `type`."""

    value: Value
    type: Type
    offset: Term
    length: Term

    def joined(self, condition: Term, other: Bytes) -> Value:
        same = self.type == other.type and self.offset is other.offset and self.length is other.length
        return replace(self, value=merge(condition, self.value, other.value)) if same else None


@dataclass(frozen=True, slots=True, eq=False)
class Closure(Object):
    """A lambda or block with the variables that it sees, or a function pointer."""

    function: ir.Function | None
    scope: dict[ir.Variable, Value] = field(default_factory=dict)
    this: Value = None


def edit_count(value: Value) -> int:
    """How many edits lie on top of one another. Reading an item costs up to twice as much with each."""
    if isinstance(value, Choice):
        return max(edit_count(value.then), edit_count(value.otherwise))
    return 1 + edit_count(value.base) if isinstance(value, Edited) else 0


def handle(name: str, kind: int, parts: tuple[Term, ...] = (), nullable: bool = True) -> Term:
    return t.symbol(name, 0 if nullable else 1, HANDLE_RANGE, kind | t.HANDLE, parts)


def is_handle(term: Term) -> bool:
    return term.op == "sym" and bool(term.kinds & t.HANDLE)


def pointed_at(term: Term) -> Term:
    """The pointer, for a handle that stands for its target: `p->f` and `(*p).f` are both called `p.f`."""
    return term.parts[0] if term.role is Role.TARGET else term


def child(parent: Term, key: Key) -> Term:
    """A member or element of an object whose contents are unknown."""
    if parent.op == "ite":
        return map_branches(parent, lambda leaf: child(leaf, key))
    if parent.value == 0:
        return t.ZERO
    if isinstance(key, str):
        return handle("." + key, 0, (pointed_at(parent),))
    if parent.role is Role.ADDRESS:
        target = parent.parts
        return handle("*", 0, target) if key.value == 0 else handle("[]", 0, (*target, key))
    return handle("[]", 0, (parent, key))


def length_of(container: Term) -> Term:
    return map_branches(
        container, lambda leaf: t.ZERO if leaf.value == 0 else t.symbol(".size()", 0, (1 << 31) - 1, 0, (leaf,))
    )


def merge(condition: Term, then: Value, otherwise: Value) -> Value:
    """`condition ? then : otherwise`. Reading uninitialized memory is undefined, so that side is dropped."""
    if then is otherwise or otherwise is None or condition is t.TRUE:
        return then
    if then is None or condition is t.FALSE:
        return otherwise
    spend(2)
    if isinstance(then, Term):
        if isinstance(otherwise, Term):
            return t.ite(condition, then, otherwise)
        then = _as_kind_of(then, otherwise)
    elif isinstance(otherwise, Term):
        otherwise = _as_kind_of(otherwise, then)
    if isinstance(then, Object) and type(then) is type(otherwise):
        joined = then.joined(condition, otherwise)
        if joined is not None:
            return joined
    return FLOAT if FLOAT in (then, otherwise) else Choice(condition, then, otherwise)


def _as_kind_of(term: Term, other: Value) -> Value:
    if isinstance(other, Record):
        return Record({}, term)
    if isinstance(other, Sequence) and (other.rest is term or (other.rest is None and term.value == 0)):
        return Sequence((), other.rest)
    return term


def alternatives(value: Value) -> list[tuple[Term, Value]]:
    """The outcomes of a choice, each with its condition. A choice between handles counts."""
    memo: dict[int, dict[int, tuple[Term, Value]]] = {}

    def visit(current: Value) -> dict[int, tuple[Term, Value]]:
        if id(current) not in memo:
            if isinstance(current, Choice):
                then, otherwise, absent = visit(current.then), visit(current.otherwise), (t.FALSE, None)
                found = {
                    key: (t.choose(current.condition, then.get(key, absent)[0], otherwise.get(key, absent)[0]), leaf)
                    for key, (_, leaf) in (then | otherwise).items()
                }
            elif isinstance(current, Term) and current.op == "ite" and current.kinds & t.HANDLE:
                found = {id(leaf): (held, leaf) for leaf, held in branches(current).items()}
            else:
                found = {id(current): (t.TRUE, current)}
            memo[id(current)] = found
        return memo[id(current)]

    return [(held, leaf) for held, leaf in visit(value).values() if held is not t.FALSE]


def map_choices(value: Value, change: Callable[[Value], Value]) -> Value:
    """Apply `change` to each outcome of a `Choice`, and merge the results."""
    if not isinstance(value, Choice):
        return change(value)
    memo: dict[int, Value] = {}

    def visit(current: Value) -> Value:
        if id(current) not in memo:
            if isinstance(current, Choice):
                memo[id(current)] = merge(current.condition, visit(current.then), visit(current.otherwise))
            else:
                memo[id(current)] = change(current)
        return memo[id(current)]

    return visit(value)


def terms_in(value: Any) -> list[Term]:
    """The terms of a value, or of a tuple or dict of values."""
    found: list[Term] = []
    seen: set[int] = set()
    pending = [value]
    while pending:
        current = pending.pop()
        if isinstance(current, Term):
            found.append(current)
        elif isinstance(current, dict):
            pending += current.values()
        elif isinstance(current, tuple) and not hasattr(current, "_fields"):
            pending += current
        elif isinstance(current, Object) and not isinstance(current, Closure) and id(current) not in seen:
            seen.add(id(current))
            pending += [getattr(current, name) for name in _field_names(type(current))]
    return found


def _field_names(kind: type[Object]) -> Iterable[str]:
    return getattr(kind, "__dataclass_fields__", ())


def map_terms(value: Any, change: Callable[[Term], Term]) -> Any:
    """A copy of a value, or of a tuple or dict of values, with `change` applied to each term in it.

    An object in which nothing changes is not copied, since loops and merges tell values apart by identity.
    """
    memo: dict[int, Any] = {}

    def visit(current: Any) -> Any:
        if isinstance(current, Term):
            return change(current)
        if isinstance(current, tuple) and not hasattr(current, "_fields"):
            items = tuple(map(visit, current))
            return current if all(map(operator.is_, current, items)) else items
        if isinstance(current, dict):
            entries = {key: visit(item) for key, item in current.items()}
            return (
                current
                if current is not value and all(map(operator.is_, current.values(), entries.values()))
                else entries
            )
        if not isinstance(current, Object) or current is FLOAT or isinstance(current, Closure):
            return current
        if id(current) not in memo:
            memo[id(current)] = rebuild(current)
        return memo[id(current)]

    def rebuild(current: Object) -> Any:
        if isinstance(current, Choice) and (condition := change(current.condition)).value is not None:
            return visit(current.then if condition.lo else current.otherwise)
        old = [getattr(current, name) for name in _field_names(type(current))]
        new = list(map(visit, old))
        return current if all(map(operator.is_, old, new)) else type(current)(*new)

    return visit(value)
