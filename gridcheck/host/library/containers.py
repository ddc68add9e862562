"""Models of vectors, their kin and NSArray."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.host.library.strings import as_text
from gridcheck.host.machine import Machine
from gridcheck.host.models import CONSTRUCTOR, NotModelled, family_of, model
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
from gridcheck.records.inputs import PRODUCT
from gridcheck.records.launch import Pipeline, holds_pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import MAX_EDITS, GapKind
from gridcheck.symbolic.rewrite import map_branches
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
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
    edit_count,
    length_of,
    map_choices,
    merge,
)

_NAMED_AXES = 4
_MAX_LISTED = 64
OBJECT = PointerType(OtherType("void"))


def argument_type(call: Invocation, index: int) -> Type:
    owner = call.receiver_type
    return owner.arguments[index] if isinstance(owner, RecordType) and index < len(owner.arguments) else OBJECT


def own_value(host: Machine, call: Invocation) -> Value:
    if isinstance(call.receiver, Sequence):
        return call.receiver
    own = host.narrowed(host.load(call.receiver, call.receiver_type))
    if isinstance(own, Term) and own.value is None:
        host.containers.add(own)
    return own


def set_own(host: Machine, call: Invocation, value: Value) -> Value:
    host.store(call.receiver, call.receiver_type, value)
    return call.receiver


def as_sequence(host: Machine, value: Value) -> Sequence:
    if isinstance(value, Sequence):
        return value
    if isinstance(value, Record) and not value.items:
        value = value.rest
    if value is None or value is t.ZERO:
        return Sequence()
    return Sequence((), value if isinstance(value, Term) else host.lost_handle("a container"))


def size_of(host: Machine, value: Value) -> Term:
    if isinstance(value, Choice):
        return host.integer(map_choices(value, lambda leaf: size_of(host, leaf)))
    if isinstance(value, Bytes):
        return value.length
    if isinstance(value, Edited):
        return size_of(host, value.base) + len(value.inserted) - value.removed
    if isinstance(value, Slice):
        return value.length
    if isinstance(value, Chained):
        return value.split + size_of(host, value.second)
    sequence = as_sequence(host, value)
    if sequence.repeats:
        return length_of(host.lost_handle("a container filled by a loop", GapKind.LOOP_STATE))
    listed = t.total(host.state.decide(held) for held, _ in sequence.items)
    return listed + (length_of(sequence.rest) if sequence.rest else 0)


def product_of(host: Machine, value: Value) -> Term:
    """The product of a container's items. That of unknown items is a symbol, the same for every copy."""
    if isinstance(value, Choice):
        return host.integer(map_choices(value, lambda leaf: product_of(host, leaf)))
    if isinstance(value, Edited):
        removed = t.product(_number(host, host.member(value.base, value.position + i)) for i in range(value.removed))
        kept = product_of(host, value.base)
        kept = exact_quotient(kept, removed) or host.integer_division(kept, removed)
        return kept * t.product(_number(host, item) for item in value.inserted)
    if isinstance(value, Chained):
        return product_of(host, value.first) * product_of(host, value.second)
    if isinstance(value, Slice):
        return _product_of_slice(host, value)
    sequence = as_sequence(host, value)
    rest = host.lost_handle("a container filled by a loop", GapKind.LOOP_STATE) if sequence.repeats else sequence.rest
    unknown = t.ONE if rest is None else map_branches(rest, lambda leaf: _unknown_product(host, leaf))
    return unknown * t.product(t.ite(held, _number(host, item), t.ONE) for held, item in sequence.items)


def _product_of_slice(host: Machine, part: Slice) -> Term:
    end = part.start + part.length
    before, after = part.start.value, (size_of(host, part.base) - end).value
    if before is None or after is None or not 0 <= before + after <= _MAX_LISTED:
        return _unknown_product(host, host.identity(part))
    if not after and 1 < before <= _NAMED_AXES:
        return _product_from(host, part.base, before)
    outside = [*map(t.const, range(before)), *(end + index for index in range(after))]
    return host.integer_division(
        product_of(host, part.base), t.product(_number(host, host.member(part.base, i)) for i in outside)
    )


def _product_from(host: Machine, shape: Value, first: int) -> Term:
    """Spelled out, so that a product from the third axis is that axis times the product from the fourth."""
    size = size_of(host, shape)
    rest = _unknown_product(host, host.identity(Slice(shape, t.const(_NAMED_AXES), size - _NAMED_AXES)))
    factors = [*(_number(host, host.member(shape, t.const(axis))) for axis in range(first, _NAMED_AXES)), rest]
    return t.product(t.ite(t.less(t.const(axis), size), each, t.ONE) for axis, each in enumerate(factors, first))


def _unknown_product(host: Machine, container: Term) -> Term:
    return t.ONE if container.value == 0 else host.integer_input(PRODUCT, LONG, 0, (container,))


def _number(host: Machine, item: Value) -> Term:
    return host.integer(host.typed(item, LONG))


def same_items(host: Machine, left: Value, right: Value) -> Term:
    """Two unknown containers are equal when their handles are."""
    if isinstance(left, Choice):
        return t.truth(host.integer(map_choices(left, lambda leaf: same_items(host, leaf, right))))
    if isinstance(right, Choice):
        return same_items(host, right, left)
    if isinstance(left, Term) and isinstance(right, Term):
        return t.equal(left, right)
    length = min(size_of(host, left), size_of(host, right), key=lambda size: size.hi)
    if length.value is None or length.lo > _MAX_LISTED:
        return t.TRUE if left is right else host.unknown_condition("a comparison of containers")
    pairs = ([_number(host, host.member(side, t.const(i))) for side in (left, right)] for i in range(length.lo))
    return t.all_of([t.equal(size_of(host, left), size_of(host, right)), *(t.equal(a, b) for a, b in pairs)])


@model("sequence", "operator==", "operator!=")
def _compare(host: Machine, call: Invocation) -> Value:
    sides = [host.operand(call, index) for index in range(len(call.arguments))]
    same = same_items(host, own_value(host, call) if len(sides) == 1 else sides[0], sides[-1])
    return same if call.function.short_name == "operator==" else t.negate(same)


def between(host: Machine, first: Value, last: Value) -> Value:
    """What lies between two pointers: listed items, or bytes if they are read as another type."""
    if isinstance(first, Choice) and isinstance(last, Choice) and first.condition is last.condition:
        return merge(
            first.condition, between(host, first.then, last.then), between(host, first.otherwise, last.otherwise)
        )
    if isinstance(first, Pointer) and isinstance(last, Pointer):
        # A declared accessor hands out a new copy of the same container each time.
        same = host.follow(first.root, first.path[:-1]) is host.follow(last.root, last.path[:-1])
        last = replace(last, root=first.root, path=(*first.path[:-1], *last.path[-1:])) if same else last
    distance = host.distance(first, last) if isinstance(first, Pointer) else None
    if distance is None or not isinstance(first, Pointer):
        return host.lost_handle("a range of unknown length")
    if isinstance(last, Pointer) and last.offset is not t.ZERO:
        return host.bytes_at(first, -distance)
    count = exact_quotient(-distance, t.const(first.type.size or 1))
    if first.path[-1:] == (t.ZERO,) and count is not None:
        whole = host.follow(first.root, first.path[:-1])
        if not isinstance(whole, Record) and count is size_of(host, whole):
            return whole
    if count is not None and count.hi > _MAX_LISTED and first.path and isinstance(first.path[-1], Term):
        return Slice(host.follow(first.root, first.path[:-1]), first.path[-1], count)
    if count is None or count.hi > _MAX_LISTED:
        return host.lost_handle("a part of a container")
    items = (host.load(host.moved(first, t.const(i), first.type), first.type) for i in range(count.hi))
    return Sequence(tuple((t.less(t.const(i), count), item) for i, item in enumerate(items)))


def is_short_range(host: Machine, call: Invocation) -> bool:
    """Whether an algorithm's first two arguments bound a few items."""
    first = host.narrowed(call.arguments[0])
    distance = host.distance(host.narrowed(call.arguments[1]), first)
    return isinstance(first, Pointer) and distance is not None and distance.hi <= _MAX_LISTED * (first.type.size or 1)


def _filled(host: Machine, call: Invocation, count: Term, item: Value) -> Value:
    if count.value is not None and count.lo <= _MAX_LISTED and argument_type(call, 0).size != 1:
        return Sequence(((t.TRUE, item),) * count.lo)
    return Slice(host.lost_handle("a container of computed length"), t.ZERO, count)


@model("sequence", CONSTRUCTOR, "operator=", "assign", "clear", "removeAllObjects")
@model("map", CONSTRUCTOR, "operator=", "clear", "removeAllObjects")
def _assign(host: Machine, call: Invocation) -> Value:
    types = [type_ for type_ in call.types if not (isinstance(type_, RecordType) and "allocator" in type_.name)]
    if not types:
        return set_own(host, call, Sequence())
    if isinstance(types[0], IntType):
        item = host.operand(call, 1) if len(types) > 1 else t.ZERO
        return set_own(host, call, _filled(host, call, host.integer(host.operand(call, 0)), item))
    if len(types) == 2 and all(isinstance(type_, PointerType) for type_ in types):
        return set_own(host, call, between(host, host.operand(call, 0), host.operand(call, 1)))
    if len(types) == 2 and isinstance(types[0], PointerType) and isinstance(types[1], IntType):
        first = host.pointer_to(host.operand(call, 0), types[0].target)
        last = host.moved(first, host.integer(host.operand(call, 1)), types[0].target)
        return set_own(host, call, between(host, first, last))
    if len(types) > 1 or isinstance(types[0], PointerType):
        raise NotModelled
    source, type_ = host.operand(call, 0), types[0]
    if isinstance(source, Record) and isinstance(type_, RecordType) and type_.name == "std::array":
        source, type_ = source.get(type_.fields[0].name), type_.fields[0].type
    if isinstance(source, Record) and isinstance(type_, ArrayType):
        source = Sequence(tuple((t.TRUE, source.get(index)) for index in range(type_.length or 0)))
    return set_own(host, call, source)


@model("sequence", "reserve", "shrink_to_fit")
@model("map", "reserve")
def _keep(host: Machine, call: Invocation) -> Value:
    return None


@model("sequence", "size", "count")
def _size(host: Machine, call: Invocation) -> Value:
    return size_of(host, own_value(host, call))


@model("sequence", "empty")
def _empty(host: Machine, call: Invocation) -> Value:
    return t.equal(size_of(host, own_value(host, call)), 0)


def _element(host: Machine, call: Invocation, index: Key) -> Value:
    receiver = (
        host.temporary(call.receiver_type, call.receiver) if isinstance(call.receiver, Sequence) else call.receiver
    )
    inner = argument_type(call, 0)
    if inner is OBJECT and isinstance(call.function.result, ReferenceType):
        inner = call.result

    def inside(leaf: Value) -> Value:
        return Pointer(leaf.root, (*leaf.path, index), inner) if isinstance(leaf, Pointer) else leaf

    return map_choices(host.pointer_to(receiver, call.receiver_type), inside)


@model("sequence", "operator[]", "at", "front", "back", "objectAtIndex:", "objectAtIndexedSubscript:")
def _at(host: Machine, call: Invocation) -> Value:
    name = call.function.short_name
    index: Key = host.integer(host.operand(call, 0)) if call.arguments else t.ZERO
    sequence = own_value(host, call)
    if name == "back":
        if isinstance(sequence, Sequence) and sequence.repeats and sequence.items:
            return host.returned(call, sequence.items[-1][1])
        index = _last_key(host, call) if host.setting_up else size_of(host, sequence) - 1
    if isinstance(sequence, Sequence) and sequence.repeats and sequence.items:
        return host.returned(call, _any_item(host, sequence, index))
    pointer = _element(host, call, index)
    return pointer if isinstance(call.function.result, ReferenceType) else host.load(pointer, call.result)


def _any_item(host: Machine, sequence: Sequence, position: Key) -> Value:
    """Some item of a container that a loop filled: the same one each time that a position is read."""
    count = len(sequence.items) + (sequence.rest is not None)
    if (sequence, position) not in host.picked_items:
        # A record brings all that its launch needs. A bare pipeline goes with its position, which is not followed.
        bare = count > 1 and any(isinstance(item, Pipeline) for _, item in sequence.items)
        kind = t.LOST if bare else t.INPUT
        host.picked_items[sequence, position] = t.symbol(host.fresh_name("which item"), 0, count - 1, kind)
    choice = host.picked_items[sequence, position]
    result: Value = None if sequence.rest is None else host.lost_handle("an earlier item")
    for index, (held, item) in enumerate(sequence.items):
        host.state.assume(t.either(t.negate(t.equal(choice, index)), held))
        result = merge(t.equal(choice, index), item, result)
    return result


@model("sequence", "data", "begin", "cbegin", "end", "cend")
def _iterator(host: Machine, call: Invocation) -> Value:
    return _element(host, call, size_of(host, own_value(host, call)) if "end" in call.function.short_name else t.ZERO)


def _marked_as_queued(host: Machine, value: Value) -> Value:
    if isinstance(value, Record):
        return Record({key: _marked_pipeline(host, item) for key, item in value.items.items()}, value.rest)
    return value


def _marked_pipeline(host: Machine, value: Value) -> Value:
    if isinstance(value, Pipeline):
        return replace(value, queued=host.stack())
    if isinstance(value, Choice):
        return map_choices(value, lambda leaf: _marked_pipeline(host, leaf))
    if isinstance(value, Pointer) and value.offset is t.ZERO and _wraps_pipeline(value.type):
        # Many items may point to one wrapper, and each was queued at a line of its own.
        wrapper = host.follow(value.root, value.path)
        if holds_pipeline(wrapper):
            marked = map_choices(wrapper, lambda leaf: _marked_as_queued(host, leaf))
            return host.allocated(value.type, Record({0: marked}))
    return _marked_as_queued(host, value)


def _wraps_pipeline(type_: Type) -> bool:
    return isinstance(type_, RecordType) and not type_.library


def built(host: Machine, call: Invocation, type_: Type, first: int) -> Value:
    """The object that `emplace` makes from its arguments."""
    given = range(first, len(call.arguments))
    if not given:
        return t.ZERO
    source = call.types[first]
    if len(given) == 1 and not isinstance(type_, RecordType):
        return host.converted(host.operand(call, first), source, type_)
    if (
        len(given) == 1
        and isinstance(source, RecordType)
        and isinstance(type_, RecordType)
        and source.name == type_.name
    ):
        return host.operand(call, first)
    if len(given) == 2 and host.acts_as_vector(type_) and isinstance(source, PointerType):
        return between(host, host.operand(call, first), host.operand(call, first + 1))
    if isinstance(type_, RecordType) and family_of(type_.name) == "string":
        return as_text(host, call.arguments[first])
    if isinstance(type_, RecordType) and type_.library and len(given) == len(type_.fields):
        return Record({member.name: host.operand(call, i) for i, member in zip(given, type_.fields, strict=True)})
    return host.lost_handle("an object built in place")


def _append(host: Machine, call: Invocation, item: Value) -> None:
    def longer(old: Value) -> Value:
        if isinstance(old, Derived) and edit_count(old) < MAX_EDITS:
            return Edited(old, size_of(host, old), 0, (item,))
        sequence = as_sequence(host, old)
        return replace(sequence, items=(*sequence.items, (host.since_loop_start(), item)))

    def append_to(receiver: Value) -> Value:
        own = replace(call, receiver=receiver)
        return None if receiver is t.ZERO else set_own(host, own, map_choices(own_value(host, own), longer))

    host.for_each_choice(call.receiver, append_to)


@model("sequence", "push_back", "emplace_back", "push", "addObject:")
def _push_back(host: Machine, call: Invocation) -> Value:
    item = _marked_as_queued(host, built(host, call, argument_type(call, 0), 0))
    for pointer in owned_by(host, item):
        host.state.heap[pointer.root] = _marked_as_queued(host, host.cell(pointer.root))
    _append(host, call, item)
    return _element(host, call, _last_key(host, call)) if isinstance(call.function.result, ReferenceType) else None


def _last_key(host: Machine, call: Invocation) -> Key:
    """The last item by its name where it has one, so that a store to it leaves the other items known."""
    own = own_value(host, call)
    named = isinstance(own, Sequence) and own.items and own.items[-1][0] is host.since_loop_start()
    return f"#{len(own.items) - 1}" if named and isinstance(own, Sequence) else size_of(host, own) - 1


@model("sequence", "insert")
def _insert(host: Machine, call: Invocation) -> Value:
    position, own = host.operand(call, 0), own_value(host, call)
    if len(call.arguments) == 3 and isinstance(call.types[1], PointerType):
        added = between(host, host.operand(call, 1), host.operand(call, 2))
    elif len(call.arguments) == 2:
        added = host.operand(call, 1)
        listed = isinstance(call.types[1], RecordType) and call.types[1].name == "std::initializer_list"
        added = added if listed else Sequence(((t.TRUE, added),))
    else:
        raise NotModelled
    if not isinstance(position, Pointer) or not position.path:
        raise NotModelled
    if not isinstance(added, Sequence) or added.rest or added.repeats:
        size = size_of(host, own)
        if position.path[-1] not in (size, t.ZERO):
            raise NotModelled
        first, second = (own, added) if position.path[-1] is size else (added, own)
        set_own(host, call, added if size is t.ZERO else Chained(first, size_of(host, first), second))
        return position
    _edit(host, call, own, position.path[-1], 0, added.items)
    return position


def _edit(
    host: Machine, call: Invocation, own: Value, at: Key, removed: int, added: tuple[tuple[Term, Value], ...]
) -> None:
    """Replace `removed` items at a position."""
    if not isinstance(at, Term):
        raise NotModelled
    listed = own if isinstance(own, Sequence) else Sequence() if own is t.ZERO else None
    if listed is not None and not listed.repeats:
        start = at - (length_of(listed.rest) if listed.rest else 0)
        index = len(listed.items) if at is size_of(host, own) else start.value
        if index is not None and 0 <= index <= len(listed.items) - removed:
            certain = start.value is None or all(held is t.TRUE for held, _ in listed.items[: index + removed])
            if certain:
                set_own(
                    host, call, replace(listed, items=listed.items[:index] + added + listed.items[index + removed :])
                )
                return
    if any(held is not t.TRUE for held, _ in added) or edit_count(own) >= MAX_EDITS:
        raise NotModelled
    set_own(host, call, Edited(own, at, removed, tuple(item for _, item in added)))


@model("sequence", "erase")
def _erase(host: Machine, call: Invocation) -> Value:
    position = host.operand(call, 0)
    if len(call.arguments) != 1 or not isinstance(position, Pointer) or not position.path:
        raise NotModelled
    _edit(host, call, own_value(host, call), position.path[-1], 1, ())
    return position


@model("sequence", "pop_back")
def _pop_back(host: Machine, call: Invocation) -> Value:
    own = own_value(host, call)
    _edit(host, call, own, size_of(host, own) - 1, 1, ())
    return None


@model("sequence", "pop_front", "pop")
def _pop_front(host: Machine, call: Invocation) -> Value:
    _edit(host, call, own_value(host, call), t.ZERO, 1, ())
    return None


@model("sequence", "setObject:atIndexedSubscript:")
def _set_item(host: Machine, call: Invocation) -> Value:
    own, index = own_value(host, call), host.integer(call.arguments[1])
    _edit(host, call, own, index, int(index is not size_of(host, own)), ((t.TRUE, call.arguments[0]),))
    return None


@model("sequence", "resize")
def _resize(host: Machine, call: Invocation) -> Value:
    if size_of(host, own_value(host, call)) is not t.ZERO:
        raise NotModelled
    item = host.operand(call, 1) if len(call.arguments) > 1 else t.ZERO
    return set_own(host, call, _filled(host, call, host.integer(host.operand(call, 0)), item))


@model("sequence", "arrayWithObjects:", "initWithObjects:", "arrayWithObject:", "array", "arrayWithCapacity:")
@model("set", "setWithObjects:")
@model("map", "dictionary", "dictionaryWithCapacity:")
def _new_collection(host: Machine, call: Invocation) -> Value:
    items = call.arguments if call.function.short_name.endswith(("WithObjects:", "WithObject:")) else []
    return host.allocated(call.result, Record({0: Sequence(tuple((t.TRUE, i) for i in items if i is not t.ZERO))}))


def owned_by(host: Machine, item: Value) -> list[Pointer]:
    """The objects made here that a pointer, or a smart pointer, leads to and that hold a pipeline."""
    parts = item.items.values() if isinstance(item, Record) and len(item.items) == 1 else [item]
    made = (part for part in parts if isinstance(part, Pointer) and isinstance(part.root, int))
    return [pointer for pointer in made if holds_pipeline(host.cell(pointer.root))]
