"""Python's tuples, lists, sets and dicts, and loops over them."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.host.frameworks import arrays, shapes
from gridcheck.host.frameworks.caches import check_kept
from gridcheck.host.frameworks.operators import equal
from gridcheck.host.frameworks.reading import (
    Python,
    Raised,
    Unfollowed,
    admitted,
    constant,
    contents,
    decided,
    doubt,
    each_of,
    function,
    integer,
    items_of,
    known,
    literal,
    method,
    new_cell,
    new_list,
    one,
    outside,
    sample,
    why_lost,
)
from gridcheck.host.frameworks.values import (
    MISSING,
    NONE,
    Array,
    Axes,
    CallArguments,
    Cut,
    Entries,
    Items,
    Mutable,
    Range,
    Spread,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, literal_text
from gridcheck.symbolic.values import Value, child, handle, length_of, merge

_FEW_ROUNDS = 8


def spread(host: Python, values: list[Value]) -> tuple[Value, ...]:
    return tuple(
        item for each in values for item in (items_of(host, each.value) if isinstance(each, Spread) else [each])
    )


def entries_of(host: Python, value: Value) -> Entries:
    if not isinstance(found := contents(host, value), Entries):
        raise Unfollowed(why_lost(host, found, "a dict that is not known"))
    return found


def _position(host: Python, entries: Entries, key: Value) -> int | None:
    return next(
        (index for index, (other, _) in enumerate(entries.pairs) if decided(host, equal(host, key, other))), None
    )


def with_entry(host: Python, entries: Entries, key: Value, value: Value) -> Entries:
    index, pairs = _position(host, entries, key), entries.pairs
    changed = (*pairs, (key, value)) if index is None else (*pairs[:index], (key, value), *pairs[index + 1 :])
    return replace(entries, pairs=changed)


def dictionary(host: Python, values: list[Value]) -> Value:
    """Keys and values take turns. A missing key stands for `**`."""
    entries = Entries()
    for key, value in zip(values[::2], values[1::2], strict=True):
        for pair in entries_of(host, value).pairs if key is MISSING else [(key, value)]:
            entries = with_entry(host, entries, *pair)
    return new_cell(host, entries)


def item(host: Python, container: Value, key: Value) -> Value:
    found, key = contents(host, container), one(host, key)
    if isinstance(found, Entries):
        if (index := _position(host, found, key)) is None:
            raise Raised
        return found.pairs[index][1]
    if arrays.is_array(host, found) or (outside(found) and isinstance(key, Items | Array)):
        return arrays.indexed(host, arrays.as_array(host, found), key)
    if (unknown := outside(found)) and not isinstance(key, Cut):
        if isinstance(key, Text):
            return handle("[]", 0, (unknown, host.identity(key)))
        return child(unknown, integer(host, key))
    if isinstance(found, Text):
        letters = tuple(map(literal_text, literal(host, found)))
        picked = item(host, Items(letters), key)
        return (
            sum((each for each in items_of(host, picked) if isinstance(each, Text)), Text())
            if isinstance(key, Cut)
            else picked
        )
    items = items_of(host, found)
    if isinstance(key, Cut):
        part = shapes.cut(host, items, key)
        return Items(part) if found is one(host, container) else new_list(host, part)
    index_term = integer(host, key)
    if (index := constant(host, index_term)) is not None:
        return shapes.around(host, items, index)[index]
    result: Value = None
    for position, each in enumerate(each_of(host, found)):
        result = merge(
            t.either(t.equal(index_term, position), t.equal(index_term, position - len(items))), each, result
        )
    host.state.assume(host.state.decide(t.within(index_term + len(items), 2 * len(items))))
    return result


def set_item(host: Python, container: Value, key: Value, value: Value) -> Value:
    container = one(host, container)
    found = contents(host, container)
    if not isinstance(container, Mutable):
        arrays.overwritten(host, container)
    elif isinstance(found, Entries):
        host.state.heap[container.cell] = with_entry(host, found, key, value)
        if found.cache:
            check_kept(host, key, value, container.cell in host.lasting)
    elif (
        isinstance(found, Items) and isinstance(key, Term) and (index := constant(host, integer(host, key))) is not None
    ):
        items = list(shapes.around(host, found.items, index))
        items[index] = value
        host.state.heap[container.cell] = Items(tuple(items))
    else:
        forget(host, container, "a store into a list")
    return NONE


def forget(host: Python, value: Value, reason: str) -> None:
    """Code that is not followed may have changed it."""
    if isinstance(value, Mutable):
        host.state.heap[value.cell] = host.lost_handle(reason)


def unpack(host: Python, value: Value, count: int, star: int) -> Value:
    """`star` is the position of the starred target, or -1."""
    found = contents(host, value)
    if isinstance(found, Array):
        return Items(tuple(arrays.computed(host) for _ in range(count)))
    if (unknown := outside(found)) and star < 0:
        host.state.assume(
            host.state.decide(t.equal(length_of(unknown), count)) if not unknown.kinds & t.LOST else t.TRUE
        )
        return Items(tuple(child(unknown, t.const(index)) for index in range(count)))
    if star < 0:
        return Items(shapes.with_count(host, items_of(host, found), count))
    items = shapes.opened(host, items_of(host, found), star, count - star - 1)
    end = len(items) - (count - star - 1)
    if end < star:
        raise Raised
    return Items((*items[:star], new_list(host, items[star:end]), *items[end:]))


def iterate(host: Python, value: Value) -> Value:
    found = contents(host, value)
    if isinstance(found, Range) or outside(found):
        return found
    return Items(each_of(host, Items(shapes.resolved(host, items_of(host, found)))))


def listed(host: Python, value: Value) -> Value:
    """Items one by one. Where their number is open, one number stands for the rest, and nothing can be proved."""
    found = iterate(host, value)
    if isinstance(found, Items) or constant(host, length := count(host, found)) is not None:
        return Items(each_of(host, found))
    if length.kinds & (t.LOST | t.DATA):
        return found
    solver = Solver()
    if few := admitted(solver, host.state.condition, length, _FEW_ROUNDS):
        rounds = next((each for each in few[:-1] if decided(host, t.equal(length, each))), few[-1])
    elif (chosen := sample(solver, host.state.condition, length, (2, 4))) is not None:
        rounds = chosen
        doubt(host, f"nothing in view bounds a loop that writes the source, which was read for {rounds} rounds")
    else:
        return found
    host.state.assume(host.state.decide(t.equal(length, rounds)))
    return Items(tuple(element(host, found, t.const(index)) for index in range(min(rounds, 256))))


def count(host: Python, value: Value) -> Term:
    match found := contents(host, value):
        case Range():
            return found.count
        case Text():
            return t.const(len(literal(host, found)))
    if arrays.is_array(host, found):
        return integer(host, shapes.around(host, arrays.as_array(host, found).shape, 0)[0])
    return length_of(unknown) if (unknown := outside(found)) else shapes.count_of(host, items_of(host, found))


def element(host: Python, sequence: Value, position: Term) -> Value:
    found = one(host, sequence)
    if isinstance(found, Range):
        return found.start + found.step * position
    if unknown := outside(found):
        return child(unknown, position)
    if not isinstance(found, Items) or position.value is None or position.lo >= len(found.items):
        raise Unfollowed("an item that a loop picks")
    return found.items[position.lo]


@function("len")
def _len(host: Python, given: CallArguments) -> Value:
    return count(host, given.get(0))


@function("range")
def _range(host: Python, given: CallArguments) -> Value:
    numbers = [integer(host, each) for each in given.positional]
    start, stop, step = (*[t.ZERO] * (len(numbers) == 1), *numbers, t.ONE, t.ONE)[:3]
    distance, stride = (start - stop, -step) if step.hi < 0 else (stop - start, step)
    return Range(start, step, t.maximum(ceil_div(distance, stride), t.ZERO))


@function("tuple", "torch.Size")
def _tuple(host: Python, given: CallArguments) -> Value:
    return given.get(0) if outside(given.get(0)) else Items(items_of(host, given.get(0, default=Items())))


@function("list", "set", "frozenset", "iter")
def _list(host: Python, given: CallArguments) -> Value:
    return given.get(0) if outside(given.get(0)) else new_list(host, items_of(host, given.get(0, default=Items())))


@function("dict", "collections.OrderedDict", "weakref.WeakValueDictionary")
def _dict(host: Python, given: CallArguments) -> Value:
    source = contents(host, given.get(0, default=Entries()))
    pairs = source.pairs if isinstance(source, Entries) else [each_of(host, each) for each in each_of(host, source)]
    named = [(literal_text(name), value) for name, value in given.keywords.items()]
    return dictionary(host, [part for pair in (*pairs, *named) for part in pair])


@function("enumerate")
def _enumerate(host: Python, given: CallArguments) -> Value:
    first, found = integer(host, given.get(1, "start", t.ZERO)), each_of(host, given.get(0))
    return Items(tuple(Items((first + index, each)) for index, each in enumerate(found)))


@function("zip")
def _zip(host: Python, given: CallArguments) -> Value:
    return Items(tuple(map(Items, zip(*(each_of(host, each) for each in given.positional), strict=False))))


@function("reversed")
def _reversed(host: Python, given: CallArguments) -> Value:
    return Items(each_of(host, given.get(0))[::-1])


@function("sorted")
def _sorted(host: Python, given: CallArguments) -> Value:
    if given.keywords:
        raise Unfollowed("a sort with a key")
    return new_list(host, sorted(each_of(host, given.get(0)), key=lambda each: known(host, each, "an item to sort")))


@function("next")
def _next(host: Python, given: CallArguments) -> Value:
    found = (*each_of(host, given.get(0)), *given.positional[1:])
    if not found:
        raise Raised
    return found[0]


def _change(host: Python, target: Value, at: int | None, added: Value) -> Value:
    target = one(host, target)
    try:
        old, new = items_of(host, target), items_of(host, added)
    except Unfollowed as unfollowed:
        forget(host, target, str(unfollowed))
        return NONE
    if isinstance(target, Mutable):
        host.state.heap[target.cell] = Items((*old, *new) if at is None else (*old[:at], *new, *old[at:]))
    return NONE


@method(Mutable, "append", "add")
def append(host: Python, given: CallArguments) -> Value:
    return _change(host, given.get(0), None, Items((given.get(1),)))


@method(Mutable, "extend")
def extend(host: Python, given: CallArguments) -> Value:
    return _change(host, given.get(0), None, given.get(1))


@method(Mutable, "insert")
def _insert(host: Python, given: CallArguments) -> Value:
    if any(isinstance(each, Axes) for each in items_of(host, given.get(0))):
        raise Unfollowed("a shape of unknown rank")
    return _change(host, given.get(0), known(host, given.get(1), "a position"), Items((given.get(2),)))


@method(Mutable, "copy")
def _copy(host: Python, given: CallArguments) -> Value:
    return new_cell(host, contents(host, given.get(0)))


@method(Mutable, "get")
def _get(host: Python, given: CallArguments) -> Value:
    entries = entries_of(host, given.get(0))
    index = _position(host, entries, given.get(1))
    return given.get(2) if index is None else entries.pairs[index][1]


@method(Mutable, "setdefault")
def _set_default(host: Python, given: CallArguments) -> Value:
    found = _get(host, given)
    set_item(host, given.get(0), given.get(1), found)
    return found


@method(Mutable, "update")
def _update(host: Python, given: CallArguments) -> Value:
    target, added = one(host, given.get(0)), _dict(host, CallArguments(given.positional[1:], given.keywords))
    if isinstance(target, Mutable):
        host.state.heap[target.cell] = contents(host, dictionary(host, [MISSING, target, MISSING, added]))
    return NONE


@method(Mutable, "items")
def _items(host: Python, given: CallArguments) -> Value:
    return Items(tuple(map(Items, entries_of(host, given.get(0)).pairs)))


@method(Mutable, "keys")
def _keys(host: Python, given: CallArguments) -> Value:
    return Items(items_of(host, given.get(0)))


@method(Mutable, "values")
def _values(host: Python, given: CallArguments) -> Value:
    return Items(tuple(value for _, value in entries_of(host, given.get(0)).pairs))
