"""Models of std::map, std::unordered_map and NSDictionary."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.host.effects import can_throw, makes_objects, makes_pipelines, stores_in_map
from gridcheck.host.kinds import is_buffer, may_hold_pipeline
from gridcheck.host.library.containers import OBJECT, argument_type, as_sequence, built, own_value, set_own
from gridcheck.host.library.strings import as_text
from gridcheck.host.machine import MetalMachine
from gridcheck.host.metal.caches import note_entry, note_lookup
from gridcheck.host.models import CONSTRUCTOR, NotModelled, family_of, model
from gridcheck.ir.types import (
    FloatType,
    IntType,
    PointerType,
    RecordType,
    Type,
)
from gridcheck.records.launch import Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Decimal, Text, Wildcard, all_parts, equals_literal, expansions, pattern, text_of
from gridcheck.symbolic.values import (
    Choice,
    Pointer,
    Record,
    Sequence,
    Value,
    alternatives,
    handle,
    merge,
    pointed_at,
)

_MAX_NAMES = 256


def _key(host: MetalMachine, value: Value, type_: Type) -> Value:
    target = type_.target if isinstance(type_, PointerType) else type_
    if isinstance(value, Text) or (isinstance(target, RecordType) and family_of(target.name) == "string"):
        return as_text(host, value)
    return value


def _same_key(left: Value, right: Value) -> Term:
    """Two keys that cannot be compared count as different, as they do in a cache that is keyed well."""
    if isinstance(left, Record) and isinstance(right, Record | Term):
        theirs = right if isinstance(right, Record) else Record({}, right)
        return t.all_of(_same_key(left.get(name), theirs.get(name)) for name in left.items | theirs.items)
    if isinstance(left, Term) and isinstance(right, Record):
        return _same_key(right, left)
    if isinstance(left, Term) and isinstance(right, Term):
        return t.equal(left, right)
    if isinstance(left, Text) and isinstance(right, Text) and left != right:
        known, other = (left, right) if left.literal is not None else (right, left)
        return t.FALSE if known.literal is None else equals_literal(other, known.literal)
    return t.TRUE if left == right else t.FALSE


def _typed(host: MetalMachine, key: Value, type_: Type) -> Value:
    """A key with each of its members read as its type."""
    if not isinstance(type_, RecordType) or not isinstance(key, Record | Term):
        return host.typed(key, type_)
    if family_of(type_.name) == "string":
        return as_text(host, key)
    members: dict[str | int, Value] = {
        each.name: _typed(host, host.member(key, each.name), each.type) for each in type_.fields
    }
    return Record(members) if members else key


def _spelled(key: Value) -> Text | None:
    """A key of numbers and strings as text, which is the form in which a cache's key is judged."""
    if isinstance(key, Term):
        return None if key.kinds & t.HANDLE else text_of([Decimal(key)])
    if not isinstance(key, Record):
        return key if isinstance(key, Text) else None
    parts = [_spelled(item) for item in key.items.values()]
    pieces = [piece for part in parts if part is not None for piece in (", ", *part.parts)]
    return None if None in parts else text_of(pieces[1:])


def _holds_objects(type_: Type) -> bool:
    """Whether a map of such values is a cache of objects, rather than a table of numbers."""
    if isinstance(type_, PointerType):
        return not isinstance(type_.target, IntType | FloatType)
    if isinstance(type_, RecordType):
        return family_of(type_.name) == "map" or any(_holds_objects(member.type) for member in type_.fields)
    return False


def _holds_data(call: Invocation) -> bool:
    """Whether its values are buffers, or records with a buffer and no room for a pipeline."""
    type_ = call.result if call.function.message else argument_type(call, 1)
    target = type_.target if isinstance(type_, PointerType) else type_
    members = [member.type for member in target.fields] if isinstance(target, RecordType) else []
    return any(map(is_buffer, (type_, *members))) and not may_hold_pipeline(type_)


def _may_fill(host: MetalMachine) -> bool:
    """Whether the function that looks something up would make it on a miss."""
    reader = host.frame.function
    return reader is None or (
        stores_in_map(reader) and makes_objects(host.program, reader) and reader.key not in host.focus.wanted
    )


def _kept_under_its_name(host: MetalMachine, entry: Value, stored: Value) -> Pipeline | None:
    """The pipeline that a loop over a library's names stored, which stands for that of any name."""
    key = as_text(host, host.member(entry, "first"))
    pipelines = (leaf for _, leaf in alternatives(stored) if isinstance(leaf, Pipeline))
    return next((pipeline for pipeline in pipelines if pipeline.name == key and pipeline.name.literal is None), None)


def _is_any_name(pipeline: Pipeline) -> bool:
    """Whether it was made by a function that registers whichever name it is given."""
    plain = isinstance(pipeline.constants, Record) and not pipeline.constants.items
    return plain and len(pipeline.name.parts) == 1 and isinstance(pipeline.name.parts[0], Wildcard)


def _asked_by_name(host: MetalMachine, table: Sequence, key: Value) -> Pipeline | None:
    """The pipeline that a key names, in a table of plain pipelines that are each kept under their own name."""
    if not isinstance(key, Text) or table.repeats or table.rest is not None or not table.items:
        return None
    entries = [(host.member(entry, "first"), host.member(entry, "second")) for _, entry in table.items]
    first = entries[0][1]
    for name, stored in entries:
        if not isinstance(first, Pipeline) or not isinstance(stored, Pipeline) or stored.name != name:
            return None
        if _is_any_name(stored):
            return None
        if not isinstance(stored.constants, Record) or stored.constants.items or stored.made != first.made:
            return None
    return replace(first, name=key, key=None) if isinstance(first, Pipeline) else None


def _absent_entry(host: MetalMachine, present: Value, key: Value) -> Value:
    """For a table of records that are kept under their pipelines' names, one that stands for a name it lacks."""
    if (
        not isinstance(present, Record)
        or not isinstance(key, Text)
        or any(isinstance(p, Wildcard) for p in all_parts(key))
    ):
        return None
    for field, item in present.items.items():
        names = expansions(item.name, _MAX_NAMES) if isinstance(item, Pipeline) else None
        if isinstance(item, Pipeline) and any(_same_key(key, name) is not t.FALSE for _, name in names or ()):
            return Record({field: replace(item, name=key)}, host.lost_handle("an entry that the table lacks"))
    return None


def _is_filled_here(host: MetalMachine) -> bool:
    """Whether a miss may be followed by making the pipeline, here or in a caller."""
    running = (frame.function for frame in host.frames[-2:] if frame.function)
    return host.setting_up or any(makes_pipelines(host.program, function) for function in running)


def _look_up_by_name(host: MetalMachine, call: Invocation, table: Sequence, named: Pipeline) -> tuple[Term, Value]:
    """Where a miss has no fallback, the name counts as found, so that it is still held against the kernels."""
    matches = [(held, _same_key(named.name, host.member(entry, "first"))) for held, entry in table.items]
    found, absent = t.any_of(t.both(*each) for each in matches), t.negate(t.any_of(same for _, same in matches))
    method, reader = call.function.short_name, host.frame.function
    if method in ("count", "contains") or _is_filled_here(host):
        return found, named
    if absent is t.TRUE:
        reason = f"the table of pipelines has no entry for {pattern(named.name)}"
        host.gaps.append(Gap(call.at, reason, host.state.path))
    if absent is t.TRUE or method == "at" or (reader is not None and can_throw(reader)):
        return t.either(found, absent), named
    host.caches.last_miss = merge(absent, named, t.ZERO)
    return found, named


def _is_cache(call: Invocation) -> bool:
    """Whether the program can keep a pipeline in it, as it cannot in its environment or a table of numbers."""
    fixed = isinstance(call.receiver_type, RecordType) and call.receiver_type.name == "NSDictionary"
    return not fixed and _holds_objects(argument_type(call, 1))


def _lookup(host: MetalMachine, call: Invocation, key: Value) -> tuple[Term, Value]:
    """Whether the key is present, and its value. A cache is taken to miss, since a hit gives what a miss made."""
    table = as_sequence(host, own_value(host, call))
    found = t.FALSE
    value: Value = None
    if table.rest is not None:
        data = _holds_data(call)
        if _holds_objects(argument_type(call, 1)) and (not data or _may_fill(host)):
            if not data:
                host.caches.missed.append(pointed_at(table.rest))
        else:
            parts = (table.rest, host.identity(key))
            found, value = t.truth(t.symbol(".contains()", 0, 1, 0, parts)), handle("[]", 0, parts)
    if _is_cache(call) and (isinstance(key, Text) or may_hold_pipeline(argument_type(call, 1))):
        note_lookup(host, _spelled(key))
    if named := _asked_by_name(host, table, key):
        return _look_up_by_name(host, call, table, named)
    for held, entry in table.items:
        stored = host.member(entry, "second")
        named = _kept_under_its_name(host, entry, stored) if isinstance(key, Text) else None
        if named and isinstance(key, Text) and (table.repeats or _is_any_name(named)):
            found, value = t.TRUE, replace(named, name=key)
            continue
        same = t.both(held, _same_key(key, host.member(entry, "first")))
        if same is not t.FALSE:
            found, value = t.either(found, same), merge(same, host.member(entry, "second"), value)
    return found, value


def _given_key(host: MetalMachine, call: Invocation, index: int = 0) -> Value:
    declared = argument_type(call, 0)
    if isinstance(declared, RecordType) and family_of(declared.name) == "string":
        return as_text(host, call.arguments[index])
    return _typed(host, _key(host, host.operand(call, index), call.types[index]), declared)


def _put(host: MetalMachine, call: Invocation, key: Value, value: Value) -> Value:
    """Add an entry, and return a pointer to it."""
    if isinstance(either := host.narrowed(host.pointer_to(call.receiver, call.receiver_type)), Choice):
        # Merging the tables first would double the entries with each addition.
        return host.for_each_choice(
            either, lambda leaf: _put(host, replace(call, receiver=leaf), key, value) if leaf is not t.ZERO else None
        )
    table = as_sequence(host, own_value(host, call))
    entry = Record({"first": key, "second": value})
    set_own(host, call, replace(table, items=(*table.items, (host.since_loop_start(), entry))))
    receiver = host.pointer_to(call.receiver, call.receiver_type)
    if not isinstance(receiver, Pointer):
        return host.temporary(OBJECT, entry)
    added = Pointer(receiver.root, (*receiver.path, f"#{len(table.items)}"), RecordType("std::pair", "pair", None))
    note_entry(host, _spelled(key), added)
    return added


@model("map", "find")
def _find(host: MetalMachine, call: Invocation) -> Value:
    key = _given_key(host, call)
    found, value = _lookup(host, call, key)
    entry = host.temporary(RecordType("std::pair", "pair", None), Record({"first": key, "second": value}), owned=False)
    return merge(found, entry, t.ZERO)


def in_key_order(host: MetalMachine, table: Value) -> Value:
    """The entries of a std::map as a loop meets them, if its keys are constants."""
    if not isinstance(table, Sequence) or table.rest is not None or table.repeats:
        return table
    keys = [host.member(entry, "first") for _, entry in table.items]
    numbers = [key.value for key in keys if isinstance(key, Term) and key.value is not None]
    words = [key.literal for key in keys if isinstance(key, Text) and key.literal is not None]
    if len(keys) not in (len(numbers), len(words)):
        return table
    latest = dict(zip(numbers or words, table.items, strict=True))
    ordered = tuple(latest[key] for key in sorted(latest))  # type: ignore[type-var]
    return table if ordered == table.items else Sequence(ordered)


@model("map", "lower_bound", "upper_bound")
def _bound(host: MetalMachine, call: Invocation) -> Value:
    table, key = in_key_order(host, own_value(host, call)), _given_key(host, call)
    if not isinstance(table, Sequence) or table.rest is not None or table.repeats or not isinstance(key, Term):
        raise NotModelled
    limits = [host.integer(host.member(entry, "first")) for _, entry in table.items]
    if any(limit.value is None for limit in limits):
        raise NotModelled
    found, value = t.FALSE, None
    for limit, (held, entry) in reversed(list(zip(limits, table.items, strict=True))):
        reaches = t.both(held, t.at_least(limit, key + int(call.function.short_name == "upper_bound")))
        found, value = t.either(found, reaches), merge(reaches, entry, value)
    return merge(found, host.temporary(RecordType("std::pair", "pair", None), value, owned=False), t.ZERO)


@model("map", "end", "cend")
@model("set", "end", "cend")
def _map_end(host: MetalMachine, call: Invocation) -> Value:
    return t.ZERO


@model("map", "count", "contains")
def _contains(host: MetalMachine, call: Invocation) -> Value:
    if not call.arguments:
        raise NotModelled
    return _lookup(host, call, _given_key(host, call))[0]


@model("set", CONSTRUCTOR)
def _new_set(host: MetalMachine, call: Invocation) -> Value:
    """Only one that is listed, in order, is followed, so that a loop over it sees what the program sees."""
    items = host.operand(call, 0) if len(call.arguments) == 1 else None
    if not isinstance(items, Sequence):
        raise NotModelled
    order = {item: item.value if isinstance(item, Term) else as_text(host, item).literal for _, item in items.items}
    if None in order.values():
        raise NotModelled
    ranked = sorted(order, key=order.__getitem__)  # type: ignore[arg-type]
    return set_own(host, call, Sequence(tuple((t.TRUE, item) for item in ranked)))


@model("set", "count", "contains", "find", "containsObject:")
@model("sequence", "containsObject:")
def _has_member(host: MetalMachine, call: Invocation) -> Value:
    own = own_value(host, call)
    if not call.arguments or not isinstance(own, Sequence) or own.rest is not None or own.repeats:
        raise NotModelled
    key = _given_key(host, call)
    if any(isinstance(item, Text) for _, item in own.items):
        key = as_text(host, key)
    found = t.any_of(t.both(held, _same_key(key, item)) for held, item in own.items)
    if call.function.short_name != "find":
        return found
    return merge(found, host.temporary(argument_type(call, 0), key, owned=False), t.ZERO)


@model("map", "at", "objectForKey:", "objectForKeyedSubscript:", "valueForKey:")
def _value_for(host: MetalMachine, call: Invocation) -> Value:
    key = _given_key(host, call)
    found, value = _lookup(host, call, key)
    if call.function.short_name == "at" and (absent := _absent_entry(host, value, key)) is not None:
        return host.returned(call, merge(host.state.decide(found), value, absent))
    if call.function.short_name == "at":
        host.state.assume(host.state.decide(found))
    return host.returned(call, merge(host.state.decide(found), value, t.ZERO))


@model("map", "operator[]")
def _slot(host: MetalMachine, call: Invocation) -> Value:
    key = _given_key(host, call)
    found, value = _lookup(host, call, key)
    if found is t.TRUE and isinstance(value, Pipeline) and not _is_filled_here(host):
        return host.returned(call, value)
    entry = _put(host, call, key, merge(found, value, t.ZERO))
    return Pointer(entry.root, (*entry.path, "second"), call.result) if isinstance(entry, Pointer) else None


@model("map", "setObject:forKey:", "setObject:forKeyedSubscript:", "setValue:forKey:")
def _set_object(host: MetalMachine, call: Invocation) -> Value:
    _put(host, call, _given_key(host, call, 1), call.arguments[0])
    return None


@model("map", "insert", "emplace", "try_emplace", "insert_or_assign")
def _emplace(host: MetalMachine, call: Invocation) -> Value:
    if len(call.arguments) == 1 and call.function.short_name != "try_emplace":
        pair = host.operand(call, 0)
        key, value = _key(host, host.member(pair, "first"), argument_type(call, 0)), host.member(pair, "second")
    else:
        key, value = _given_key(host, call), built(host, call, argument_type(call, 1), 1)
    if call.function.short_name == "try_emplace" and len(call.arguments) == 1:  # it stands for a lookup
        found, old = _lookup(host, call, key)
        return Record({"first": _put(host, call, key, merge(found, old, value)), "second": t.negate(found)})
    return Record({"first": _put(host, call, key, value), "second": t.TRUE})


@model("map", "dictionaryWithKeysAndObjects:")
def _new_dictionary(host: MetalMachine, call: Invocation) -> Value:
    keys = [_key(host, key, type_) for key, type_ in zip(call.arguments[::2], call.types[::2], strict=True)]
    entries = zip(keys, call.arguments[1::2], strict=True)
    items = tuple((t.TRUE, Record({"first": key, "second": value})) for key, value in entries)
    return host.allocated(call.result, Record({0: Sequence(items)}))
