"""Models of Foundation's collections and boxes, where they differ from the C++ containers."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.host.library.containers import OBJECT, as_sequence, own_value, set_own, size_of
from gridcheck.host.library.strings import as_text
from gridcheck.host.machine import Machine, MetalMachine
from gridcheck.host.models import NotModelled, family_of, model
from gridcheck.ir.types import BOOL, SIZE, VOID, IntType, PointerType, RecordType, Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.text import Decimal, Text, either_text, text_of
from gridcheck.symbolic.values import Bytes, Record, Sequence, Value

_INTEGERS = (
    *("Bool", "Char", "Short", "Int", "Long", "LongLong", "Integer"),
    *(f"Unsigned{name}" for name in ("Char", "Short", "Int", "Long", "LongLong", "Integer")),
)


@model("number", *(f"numberWith{name}:" for name in _INTEGERS))
@model("object", "valueWithPointer:")
def _boxed(host: Machine, call: Invocation) -> Value:
    return call.arguments[0]


@model("number", *(f"{name[0].lower()}{name[1:]}Value" for name in _INTEGERS))
@model("object", "pointerValue")
def _unboxed(host: Machine, call: Invocation) -> Value:
    return host.typed(call.receiver, call.result)


@model("number", "stringValue")
def _number_as_text(host: Machine, call: Invocation) -> Value:
    return text_of([Decimal(host.integer(host.typed(call.receiver, IntType(64, True))))])


@model("data", "dataWithBytes:length:")
def _new_data(host: Machine, call: Invocation) -> Value:
    return host.allocated(call.result, Record({0: host.bytes_from(call.arguments[0], host.integer(call.arguments[1]))}))


@model("data", "bytes", "length")
def _data_part(host: Machine, call: Invocation) -> Value:
    held = host.load(call.receiver, OBJECT)
    if not isinstance(held, Bytes):
        raise NotModelled
    return held.length if call.function.short_name == "length" else host.allocated(IntType(8, False), held)


def _listed(host: Machine, value: Value) -> Sequence:
    items = as_sequence(host, value)
    if items.rest is not None or items.repeats:
        raise NotModelled
    return items


def enumerated(host: Machine, collection: Value, type_: Type) -> Value:
    """What `for ... in` visits: the items of an array, or the keys of a dictionary."""
    items = host.load(collection, type_)
    if not isinstance(type_, RecordType) or family_of(type_.name) != "map":
        return items
    if not isinstance(items, Sequence):
        return host.lost_handle("the keys of a dictionary")
    return replace(items, items=tuple((held, host.member(entry, "first")) for held, entry in items.items))


@model("object", "copy", "mutableCopy")
def _copy(host: Machine, call: Invocation) -> Value:
    held = call.receiver if isinstance(call.receiver, Text) else host.load(call.receiver, OBJECT)
    described = isinstance(held, Record) and isinstance(call.receiver_type, RecordType) and call.receiver_type.library
    if not isinstance(held, Sequence | Text) and not described:
        raise NotModelled
    return host.allocated(call.receiver_type, Record({0: held}))


@model("sequence", "arrayWithArray:", "initWithArray:", "arrayByAddingObjectsFromArray:", "addObjectsFromArray:")
@model("set", "setWithArray:")
@model("map", "dictionaryWithDictionary:", "addEntriesFromDictionary:")
def _with_items_of(host: Machine, call: Invocation) -> Value:
    own = _listed(host, own_value(host, call) if call.receiver is not None else None)
    both = Sequence(own.items + _listed(host, host.load(call.arguments[0], OBJECT)).items)
    if call.result.size is None:
        return set_own(host, call, both)
    return host.allocated(call.result, Record({0: both}))


@model("sequence", "firstObject", "lastObject")
def _end_item(host: Machine, call: Invocation) -> Value:
    items = _listed(host, own_value(host, call))
    index = t.ZERO if call.function.short_name == "firstObject" else size_of(host, items) - 1
    return host.member(items, index) if items.items else t.ZERO


@model("sequence", "componentsJoinedByString:")
def _join(host: Machine, call: Invocation) -> Value:
    items, separator = _listed(host, own_value(host, call)).items, as_text(host, call.arguments[0])
    if not items or items[0][0] is not t.TRUE:
        raise NotModelled
    joined = as_text(host, items[0][1])
    for held, item in items[1:]:
        joined += either_text(held, separator + as_text(host, item), Text())
    return joined


@model("sequence", "enumerateObjectsUsingBlock:")
@model("map", "enumerateKeysAndObjectsUsingBlock:")
def _enumerate(host: Machine, call: Invocation) -> Value:
    keyed = "Keys" in call.function.short_name
    items, stop = _listed(host, own_value(host, call)), host.temporary(BOOL, t.ZERO)
    types: list[Type] = [OBJECT, OBJECT if keyed else SIZE, PointerType(BOOL)]
    for position, held, item in items.positions():
        given = [host.member(item, "first"), host.member(item, "second")] if keyed else [item, position]

        def visit(given: list[Value] = given) -> Value:
            places: list[Value] = [host.temporary(*pair) for pair in zip(types, [*given, stop], strict=True)]
            return host.call_value(call.arguments[0], places, types, VOID)

        host.branch(t.both(held, t.negate(host.condition_of(host.load(stop, BOOL)))), visit, lambda: None)
    return None


@model("object", "alloc", "new", "functionDescriptor")
@model("string", "alloc", "new")
@model("sequence", "alloc", "new")
@model("map", "alloc", "new")
def _allocate(host: MetalMachine, call: Invocation) -> Value:
    made = call.result.target if isinstance(call.result, PointerType) else None
    if not isinstance(made, RecordType) or made.library:
        return host.allocated(RecordType("object", "object", None), Record({0: t.ZERO}))
    instance = host.allocated(made, Record({0: t.ZERO}))
    initializers = host.program.named(f"{made.name}::init") if call.function.short_name == "new" else []
    if not initializers:
        return instance
    return host.dispatch(Invocation(initializers[0], instance, [], [], call.result, call.at, made))


@model("object", "init", "retain", "autorelease", "self")
@model("sequence", "init", "initWithCapacity:", "retain", "autorelease")
@model("map", "init", "initWithCapacity:", "retain", "autorelease")
@model("string", "retain", "autorelease")
def _itself(host: Machine, call: Invocation) -> Value:
    return call.receiver


@model("object", "release", "setLabel", "setLabel:", "endEncoding", "lock", "unlock", "drain")
@model("string", "release")
def _nothing(host: Machine, call: Invocation) -> Value:
    return None
