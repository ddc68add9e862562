"""The first layer of the evaluator: fresh symbols, typed loads and stores, and pointer arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from gridcheck.ir.nodes import Function, Location
from gridcheck.ir.types import ArrayType, FloatType, IntType, RecordType, Type, VectorType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, floor_div, floor_mod
from gridcheck.symbolic.evaluator.state import RESULT, State, is_one_of, join
from gridcheck.symbolic.rewrite import map_branches
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    FLOAT,
    Address,
    Bytes,
    Chained,
    Choice,
    Derived,
    Edited,
    Key,
    Pointer,
    Record,
    Sequence,
    Slice,
    Value,
    alternatives,
    child,
    edit_count,
    handle,
    is_handle,
    map_choices,
    merge,
)

MAX_EDITS = 6
MAX_TABLE = 1024  # entries of an array that a symbolic index may choose between


class GapKind(Enum):
    OTHER = auto()
    LOOP_NUMBER = auto()  # an integer that a loop computes, and that has no closed form
    LOOP_STATE = auto()  # anything else that a summarized loop changes, fills or returns


@dataclass(frozen=True)
class Gap:
    """Something that the evaluator could not follow, and the conditions under which it got there."""

    at: Location
    reason: str
    path: tuple[Term, ...] = field(default=(), compare=False, repr=False)
    kind: GapKind = GapKind.OTHER
    callee: Function | None = field(default=None, compare=False, repr=False)  # whose result it is


def components(type_: Type) -> list[tuple[str | int, Type, int]]:
    """The key, type and byte offset of each direct member, where they are known."""
    if isinstance(type_, RecordType):
        return [(member.name, member.type, member.offset or 0) for member in type_.fields]
    if isinstance(type_, ArrayType | VectorType):
        count = type_.lanes if isinstance(type_, VectorType) else type_.length or 0
        return [(index, type_.element, index * (type_.element.size or 0)) for index in range(count)]
    return []


def as_key(key: str | int) -> Key:
    return key if isinstance(key, str) else t.const(key)


class Memory:
    """Subclasses say what untyped memory holds, and what a cell holds before it is first written."""

    def __init__(self) -> None:
        self.state = State()
        self.at = Location("", 0)
        self.serial = 0
        self._looked_up: dict[Hashable, Value] = {}
        self.containers: set[Value] = set()  # the handles that are known to be growable containers
        self.origins: dict[str, Gap] = {}  # why each LOST symbol is unknown, by its name

    def fresh_name(self, name: str) -> str:
        self.serial += 1
        return f"{name}#{self.serial}"

    def unknown(
        self, type_: Type, reason: str, kind: int = t.LOST, parts: tuple[Term, ...] = (), why: GapKind = GapKind.OTHER
    ) -> Value:
        """Any value of the type. `parts` are what it was computed from."""
        if isinstance(type_, FloatType):
            return FLOAT
        name = self.fresh_name(reason)
        if kind & t.LOST:
            self.origins[name] = Gap(self.line(), reason, kind=why)
        if isinstance(type_, IntType):
            return t.symbol(name, type_.lowest, type_.highest, kind, parts)
        return handle(name, kind, parts)

    def unknown_condition(self, reason: str, kind: int = t.LOST, parts: tuple[Term, ...] = ()) -> Term:
        flag = self.unknown(IntType(1, False), reason, kind, parts)
        assert isinstance(flag, Term)
        return t.truth(flag)

    def integer_input(self, name: str, type_: IntType, kind: int, parts: tuple[Term, ...]) -> Term:
        return t.symbol(name, type_.lowest, type_.highest, kind, parts)

    def initial(self, cell: Hashable) -> Value:
        return handle("&", 0, (cell,)) if isinstance(cell, Term) else None

    def load_raw(self, address: Address, type_: Type) -> Value:
        raise NotImplementedError

    def store_raw(self, address: Address, type_: Type, value: Value) -> None:
        raise NotImplementedError

    def stray_store(self) -> None:
        """Called for a store through a pointer whose target is unknown."""

    def merged(self, states: list[State]) -> State:
        return join(states, self.initial)

    def branch(self, condition: Term, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Run both sides of a condition, and merge their states and values."""
        condition = self.state.decide(condition)
        if condition.value is not None:
            return then() if condition.lo else otherwise()
        rest = self.state
        self.state = rest.fork(condition)
        value = then()
        taken, self.state = self.state, rest
        taken.heap[RESULT] = value
        value = otherwise()
        self.state.heap[RESULT] = value
        self.state = rest.become(self.merged([taken, self.state]))
        return self.state.heap.pop(RESULT, None)

    def for_each_choice(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Run an action with effects on each outcome of a choice, under its condition."""
        options = alternatives(self.narrowed(value)) or [(t.TRUE, None)]

        def run(index: int) -> Value:
            held, leaf = options[index]
            if index == len(options) - 1:
                return action(leaf)
            return self.branch(held, lambda: action(leaf), lambda: run(index + 1))

        return run(0)

    def narrowed(self, value: Value) -> Value:
        """Drop the outer choices that the path has settled."""
        while True:
            if isinstance(value, Choice):
                condition, then, otherwise = value.condition, value.then, value.otherwise
            elif isinstance(value, Term) and value.op == "ite":
                condition, then, otherwise = value.args
            else:
                return value
            settled = self.state.decide(condition).value
            if settled is None:
                return value
            value = then if settled else otherwise

    def typed(self, value: Value, type_: Type) -> Value:
        """Give a handle the range of the integer that it turns out to be."""
        value = self.narrowed(value)
        if value is None:
            uninitialized = isinstance(type_, IntType | FloatType)
            return self.unknown(type_, "an uninitialized value") if uninitialized else None
        if isinstance(value, Term):
            if isinstance(type_, FloatType):
                return FLOAT
            if value.kinds & t.HANDLE and isinstance(type_, IntType):
                return map_branches(value, lambda leaf: self._as_integer(leaf, type_))
        return value

    def _as_integer(self, leaf: Term, type_: IntType) -> Term:
        if not is_handle(leaf):
            return leaf
        name, parts = ("[]", (*leaf.parts, t.ZERO)) if leaf.role is Role.TARGET else (leaf.name, leaf.parts)
        return self.integer_input(name, type_, leaf.own_kinds & ~t.HANDLE, parts)

    def member(self, value: Value, key: Key) -> Value:
        if isinstance(value, Record):
            if isinstance(key, str):
                return value.get(key)
            return value.get(key.lo) if key.value is not None else self._select(value, key)
        if isinstance(value, Term):
            return child(value, key)
        if isinstance(value, Choice):
            return map_choices(self.narrowed(value), lambda leaf: self.member(leaf, key))
        if isinstance(value, Sequence) and isinstance(key, str) and (index := _item_index(value, key)) is not None:
            return value.items[index][1]
        if isinstance(value, Sequence) and isinstance(key, Term) and not value.repeats:
            result: Value = None if value.rest is None else child(value.rest, key)
            for position, held, item in value.positions(self.state.decide):
                if (here := t.both(self.state.decide(held), t.equal(position, key))) is not t.FALSE:
                    result = merge(here, item, result)
            return result
        if isinstance(value, Edited) and isinstance(key, Term):
            return self._edited_item(value, key)
        if isinstance(value, Slice) and isinstance(key, Term):
            return self.member(value.base, key + value.start)
        if isinstance(value, Chained) and isinstance(key, Term):
            early = self.state.decide(t.less(key, value.split))
            return merge(early, self.member(value.first, key), self.member(value.second, key - value.split))
        if value is None or value is FLOAT:
            return value
        return self.lost_handle("a part of an unmodelled object")

    def _edited_item(self, edited: Edited, index: Term) -> Value:
        place = index - edited.position
        before = self.state.decide(t.less(place, 0))
        if before is t.TRUE:
            return self.member(edited.base, index)
        result = self.member(edited.base, index + edited.removed - len(edited.inserted))
        for offset, item in enumerate(edited.inserted):
            result = merge(t.equal(place, offset), item, result)
        return result if before is t.FALSE else merge(before, self.member(edited.base, index), result)

    def _select(self, table: Record, index: Term) -> Value:
        keys = [key for key in table.items if isinstance(key, int) and index.lo <= key <= index.hi]
        if index.kinds & (t.DATA | t.LOST) or len(keys) > MAX_TABLE:
            kind = index.kinds & (t.DATA | t.LOST) or t.LOST
            return handle(self.fresh_name("a table entry"), kind, (index,))
        dense = table.rest is t.ZERO and len(keys) == max(keys, default=-2) + 1 - max(index.lo, 0)
        result: Value = None if table.rest is None or dense else child(table.rest, index)
        rows: dict[int, tuple[Value, list[int]]] = {}
        possible = self.state.domains.get(index)
        for key in sorted(keys if possible is None else possible.intersection(keys)):
            rows.setdefault(id(table.items[key]), (table.items[key], []))[1].append(key)
        if (possible is not None and possible.issubset(keys)) or len(keys) == index.hi - index.lo + 1:
            result = None
        for item, chosen in reversed(rows.values()):
            result = merge(is_one_of(index, tuple(chosen)), item, result)
        return result

    def _updated(self, old: Value, path: tuple[Key, ...], new: Value) -> Value:
        if not path:
            return new
        key, deeper = path[0], path[1:]
        if isinstance(old, Choice):
            return map_choices(old, lambda leaf: self._updated(leaf, path, new))
        if isinstance(old, Sequence) and isinstance(key, str) and (index := _item_index(old, key)) is not None:
            changed_item = (old.items[index][0], self._updated(old.items[index][1], deeper, new))
            return replace(old, items=(*old.items[:index], changed_item, *old.items[index + 1 :]))
        if isinstance(old, Sequence) and isinstance(key, Term) and old.rest is None and not old.repeats:
            items = []
            for position, held, item in old.positions(self.state.decide):
                here = t.equal(position, key)
                items.append((held, item if here is t.FALSE else merge(here, self._updated(item, deeper, new), item)))
            return Sequence(tuple(items))
        if isinstance(key, Term) and (isinstance(old, Derived | Sequence) or old in self.containers):
            if edit_count(old) >= MAX_EDITS:
                return self.lost_handle("a container that is changed many times")
            return Edited(old, key, 1, (self._updated(self.member(old, key), deeper, new),))
        if not isinstance(old, Record):
            old = Record({}, old if old is None or isinstance(old, Term) else self.lost_handle("a changed object"))
        if isinstance(key, str) or key.value is not None:
            slot = key if isinstance(key, str) else key.lo
            return Record({**old.items, slot: self._updated(old.get(slot), deeper, new)}, old.rest)
        if key.kinds & t.DATA:
            return handle(self.fresh_name("an array indexed by data"), t.DATA)
        slots = list(t.value_cases(key) or ()) or [k for k in old.items if isinstance(k, int)]
        rest = old.rest if t.value_cases(key) else self._blurred(new)
        changed = {k: merge(t.equal(key, k), self._updated(old.get(k), deeper, new), old.get(k)) for k in slots}
        return Record({**old.items, **changed}, rest)  # type: ignore[dict-item]

    def _blurred(self, written: Value) -> Term:
        if isinstance(written, Term) and written.kinds & t.DATA:
            return handle(self.fresh_name("an array of data"), t.DATA)
        return self.lost_handle("an array written at an unknown index")

    def lost_handle(self, reason: str, why: GapKind = GapKind.OTHER) -> Term:
        name = self.fresh_name(reason)
        self.origins[name] = Gap(self.line(), reason, kind=why)
        return handle(name, t.LOST)

    def line(self) -> Location:
        """The place to name to the user."""
        return self.at

    def origin(self, value: Value) -> Gap | None:
        """Why the value is unknown, if it is itself a symbol that the evaluator gave up on."""
        return self.origins.get(value.name) if isinstance(value, Term) and value.op == "sym" else None

    def cell(self, root: Hashable) -> Value:
        heap = self.state.heap
        return heap[root] if root in heap else self.initial(root)

    def follow(self, root: Hashable, path: tuple[Key, ...]) -> Value:
        value = self.cell(root)
        for depth, key in enumerate(path):
            if isinstance(key, Term) and key.value is None and isinstance(value, Record) and value.rest is t.ZERO:
                return self._look_up(value, key, path[depth + 1 :])
            value = self.member(value, key)
        return value

    def _look_up(self, table: Record, index: Term, path: tuple[Key, ...]) -> Value:
        """One member of a row. Choosing the row first would merge all its other members."""
        possible = self.state.domains.get(index)
        question = (table, index, path, possible)
        if question not in self._looked_up:
            rows = {key: self._deep(row, path) for key, row in table.items.items()}
            self._looked_up[question] = self._select(Record(rows, table.rest), index)
        return self._looked_up[question]

    def _deep(self, value: Value, path: tuple[Key, ...]) -> Value:
        for key in path:
            value = self.member(value, key)
        return value

    def pointer_to(self, value: Value, type_: Type) -> Value:
        """Turn a handle that is used as a pointer into one. Null stays 0."""
        if not isinstance(value, Term) or value.value is not None:
            return value
        if value.op != "ite":
            return Pointer(value, (t.ZERO,), type_)
        result: Value = None
        for held, leaf in reversed(alternatives(value)):
            if isinstance(leaf, Term) and leaf.value is None:
                result = merge(held, Pointer(leaf, (t.ZERO,), type_), result)
        return result

    def moved(self, pointer: Value, count: Term, element: Type) -> Value:
        """`pointer + count`."""
        size = element.size or 1
        if isinstance(pointer, Address):
            return Address(pointer.region, pointer.offset + count * size)
        if isinstance(pointer, Pointer):
            last = pointer.path[-1] if pointer.path else None
            if isinstance(last, Term) and pointer.offset is t.ZERO and element.size == pointer.type.size:
                return Pointer(pointer.root, (*pointer.path[:-1], last + count), pointer.type)
            return Pointer(pointer.root, pointer.path, pointer.type, pointer.offset + count * size)
        if isinstance(pointer, Choice):
            return map_choices(pointer, lambda leaf: self.moved(leaf, count, element))
        if isinstance(pointer, Term) and pointer.value is None:
            return self.moved(self.pointer_to(pointer, element), count, element)
        return pointer if count.value == 0 or pointer is t.ZERO else self.lost_handle("a moved pointer")

    def inside(self, pointer: Value, outer: Type, key: Key, inner: Type, offset: Term) -> Value:
        """A pointer to a member or element, `offset` bytes into an object of type `outer`."""
        if isinstance(pointer, Address):
            return Address(pointer.region, pointer.offset + offset)
        if isinstance(pointer, Pointer):
            if pointer.offset is t.ZERO and (isinstance(pointer.root, Term) or _same_shape(pointer.type, outer, key)):
                return Pointer(pointer.root, (*pointer.path, key), inner)
            return Pointer(pointer.root, pointer.path, pointer.type, pointer.offset + offset)
        if isinstance(pointer, Choice):
            return map_choices(pointer, lambda leaf: self.inside(leaf, outer, key, inner, offset))
        if isinstance(pointer, Term) and pointer.value is None:
            return self.inside(self.pointer_to(pointer, outer), outer, key, inner, offset)
        return None if pointer is t.ZERO else pointer

    def load(self, pointer: Value, type_: Type) -> Value:
        pointer = self.narrowed(pointer)
        if isinstance(pointer, Pointer):
            if pointer.offset is t.ZERO and _compatible(pointer.type, type_):
                return self.typed(self.follow(pointer.root, pointer.path), type_)
            return self.read_bytes(self.bytes_at(pointer, t.const(type_.size or 0)), t.ZERO, type_)
        if isinstance(pointer, Address):
            return self.load_raw(pointer, type_)
        if isinstance(pointer, Choice):
            # Dereferencing null is undefined, so that outcome has no value.
            return self.for_each_choice(pointer, lambda leaf: None if leaf is t.ZERO else self.load(leaf, type_))
        if isinstance(pointer, Term) and pointer.value is None:
            return self.load(self.pointer_to(pointer, type_), type_)
        return self.unknown(type_, "a read through an unknown pointer")

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        pointer = self.narrowed(pointer)
        if isinstance(pointer, Pointer):
            if isinstance(pointer.root, Term) and pointer.root.kinds & (t.LOST | t.DATA):
                self.stray_store()
            path = pointer.path
            if pointer.offset is not t.ZERO or not _compatible(pointer.type, type_):
                path = path[:-1] if path and isinstance(path[-1], Term) else path
                value = self._blurred(value)
            self.state.heap[pointer.root] = self._updated(self.cell(pointer.root), path, value)
        elif isinstance(pointer, Address):
            self.store_raw(pointer, type_, value)
        elif isinstance(pointer, Choice):
            self.for_each_choice(pointer, lambda leaf: self.store(leaf, type_, value))
        elif isinstance(pointer, Term) and pointer.value is None:
            self.store(self.pointer_to(pointer, type_), type_, value)
        elif pointer is not t.ZERO:
            self.stray_store()

    def bytes_at(self, pointer: Pointer, length: Term) -> Bytes:
        """A copy of memory. From an array element it keeps the whole array, since the bytes may run on."""
        last = pointer.path[-1] if pointer.path else None
        if not isinstance(last, Term):
            return Bytes(self.follow(pointer.root, pointer.path), pointer.type, pointer.offset, length)
        whole = self.narrowed(self.follow(pointer.root, pointer.path[:-1]))
        start = last * (pointer.type.size or 1) + pointer.offset
        if isinstance(whole, Bytes):
            return Bytes(whole.value, whole.type, whole.offset + start, length)
        return Bytes(whole, ArrayType(pointer.type, None, None), start, length)

    def read_bytes(self, source: Bytes, offset: Term, wanted: Type) -> Value:
        """Read a value of another type out of copied memory, by layout."""
        if isinstance(wanted, FloatType):
            return FLOAT
        if parts := components(wanted):
            return Record({key: self.read_bytes(source, offset + at, inner) for key, inner, at in parts[:MAX_TABLE]})
        found = self.locate(source.value, source.type, source.offset + offset)
        if found is not None and found[1].size == wanted.size and _compatible(found[1], wanted):
            return self.typed(found[0], found[1])
        data = found is not None and (found[0] is FLOAT or (isinstance(found[0], Term) and found[0].kinds & t.DATA))
        return self.unknown(wanted, "memory read as another type", t.DATA if data else t.LOST)

    def locate(self, value: Value, type_: Type, offset: Term) -> tuple[Value, Type] | None:
        """The scalar that starts at a byte offset within a value, with its type."""
        if isinstance(value, Bytes):
            return self.locate(value.value, value.type, value.offset + offset)
        if isinstance(type_, ArrayType | VectorType):
            size = t.const(type_.element.size or 1)
            index = exact_quotient(offset, size) or floor_div(offset, size)
            return self.locate(self.member(value, index), type_.element, floor_mod(offset, size))
        if isinstance(type_, RecordType):
            for key, inner, start in components(type_):
                if start <= max(offset.lo, 0) < start + (inner.size or 0):
                    inside = offset.hi < start + (inner.size or 0) or isinstance(inner, ArrayType)
                    return self.locate(self.member(value, as_key(key)), inner, offset - start) if inside else None
            return None
        return (value, type_) if offset.value == 0 else None


def _item_index(sequence: Sequence, key: str) -> int | None:
    """The key `#3` names the fourth item ever added, whatever its position. Map entries are reached this way."""
    return int(key[1:]) if key.startswith("#") and int(key[1:]) < len(sequence.items) else None


def _compatible(stored: Type, wanted: Type) -> bool:
    """Whether an object can be accessed as `wanted` without reinterpreting its bytes."""
    if stored is wanted:
        return True
    if isinstance(stored, IntType | FloatType | VectorType) or isinstance(wanted, IntType | FloatType | VectorType):
        return type(stored) is type(wanted) and stored.size == wanted.size
    return True


def _same_shape(stored: Type, outer: Type, key: Key) -> bool:
    if stored is outer:
        return True
    if isinstance(key, str):
        return isinstance(stored, RecordType) and (
            stored.size is None or any(member.name == key for member in stored.fields)
        )
    return (
        isinstance(stored, ArrayType | VectorType)
        and isinstance(outer, ArrayType | VectorType)
        and stored.element.size == outer.element.size
    )
