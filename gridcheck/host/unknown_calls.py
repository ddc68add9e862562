"""What is still known after a call that is neither modelled nor followed."""

from __future__ import annotations

from gridcheck.budget import spend
from gridcheck.host.changes import may_change
from gridcheck.host.core import HostCore
from gridcheck.host.kinds import holds_encoder, is_error, is_resource
from gridcheck.host.metal.buffers import forget_contents
from gridcheck.host.metal.encoders import doubt_set_slots, doubt_unset_slots
from gridcheck.host.writers import Slot, locals_written_by, nodes_of
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import IntType, OtherType, PointerType, RecordType, ReferenceType, Type
from gridcheck.records.launch import comes_from, holds_pipeline
from gridcheck.records.run import Premise
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import (
    Address,
    Closure,
    Derived,
    Pointer,
    Record,
    Sequence,
    Value,
    alternatives,
    child,
    handle,
    is_handle,
    terms_in,
)

_WHOLE = PointerType(OtherType("void"))
_READING_MESSAGES = ("NSArray", "NSDictionary", "NSString", "NSSet")  # whose methods leave a mutable one unchanged


def unknown_call(host: HostCore, call: Invocation) -> Value:
    function = call.function
    reason = f"the call to {function.name.removeprefix('std::')}"
    host.at = call.at
    declared = range(min(len(call.arguments), len(function.parameter_types)))
    numbers = [host.integer(host.operand(call, i)) for i in declared if isinstance(call.types[i], IntType)]
    parts = tuple(symbols(*numbers))
    _forget_callbacks(host, call, reason)
    forget_outputs(host, call, reason)
    if _may_change_receiver(host, call):
        forget(host, call.receiver, call.receiver_type, reason)
    checks = not function.library and function.key not in host.focus.skipped
    # A function from a header that is absent counts as a library's.
    if (checks and _may_bind(host, call)) or (function.library and any(map(holds_encoder, call.types))):
        doubt_unset_slots(host, reason)
    if checks and parts and call.result.size is None:
        host.state.assume(host.unknown_condition(reason, parts=parts))  # it may be a check that throws
    if _is_accessor(call) and _reads_an_input(host, call):
        return host.typed(child(host.identity(call.receiver), function.short_name), call.result)
    if call.receiver is not None and (function.const or _is_accessor(call)) and len(numbers) == len(call.arguments):
        value = handle(f".{function.short_name}()", t.LOST, (host.identity(call.receiver), *numbers))
        host.origins[value.name] = Gap(host.at, reason)
        return host.returned(call, host.typed(value, call.result))
    return host.returned(call, host.unknown(call.result, reason, parts=parts))


def _is_accessor(call: Invocation) -> bool:
    """Whether it is a message that only asks for a number, a buffer or a texture."""
    asks = isinstance(call.result, IntType) or is_resource(call.result)
    plain = call.function.message and call.receiver is not None and not call.arguments
    return plain and asks and not call.function.word.startswith(("new", "next"))


def _reads_an_input(host: HostCore, call: Invocation) -> bool:
    """A protocol's property, or that of a system's object from outside. Metal's own have rules that need a model."""
    function = call.function
    if not function.library:
        return not host.program.definitions(function)
    owner = host.identity(call.receiver)
    from_outside = owner.op == "sym" and not owner.kinds & t.LOST
    changing = isinstance(call.receiver_type, RecordType) and "Mutable" in call.receiver_type.name
    return from_outside and not changing and not function.name.startswith("MTL")


def _may_change_receiver(host: HostCore, call: Invocation) -> bool:
    function, receiver = call.function, call.receiver
    if function.const or not isinstance(receiver, Pointer) or isinstance(receiver.root, Term):
        return False
    if function.name.partition("::")[0] in _READING_MESSAGES:
        return False
    held = host.follow(receiver.root, receiver.path)
    return (
        function.constructor or isinstance(held, Text | Sequence | Derived) or host.acts_as_vector(call.receiver_type)
    )


def _may_bind(host: HostCore, call: Invocation) -> bool:
    """Whether it is given an encoder or, if it is code that could not be followed, an object that holds one."""
    function = call.function
    unread = function.key in host.focus.too_long or bool(function.body and function.body.damage)
    depth = int(unread)
    return any(holds_encoder(type_, depth) for type_ in (call.receiver_type, *call.types))


def _forget_callbacks(host: HostCore, call: Invocation, reason: str) -> None:
    """The callee may run a closure that it is given, any number of times."""
    for index, type_ in enumerate(call.types):
        given = host.operand(call, index) if isinstance(type_, RecordType | PointerType) else None
        if not isinstance(given, Closure) or given.function is None or not given.scope:
            continue
        for variable in locals_written_by(given.function):
            if variable in given.scope:
                forget(host, given.scope[variable], variable.type, reason)
        binds = any(isinstance(node, ir.Local) and holds_encoder(node.type) for node in nodes_of(given.function))
        if binds and not host.focus.launches_in(given.function):
            doubt_unset_slots(host, reason)


def forget_outputs(host: HostCore, call: Invocation, reason: str) -> None:
    if host.numbers_read and not call.function.library and not host.focus.scouting:
        _forget_state(host, call, reason)
    for argument, declared in zip(call.arguments, call.function.parameter_types, strict=False):
        if isinstance(declared, PointerType | ReferenceType) and not declared.const:
            kept = _untouched_objects(host, call.function, argument, declared.target)
            forget(host, argument, declared.target, reason)
            if kept and isinstance(argument, Pointer):
                host.store(argument, argument.type, Record(kept, host.lost_handle(reason)))
    for argument, type_ in zip(call.arguments, call.types, strict=False):
        if isinstance(type_, RecordType) and type_.name == "std::back_insert_iterator":
            forget(host, argument, type_, reason)
    if "scanf" in call.function.name or not call.function.library:
        for argument, type_ in list(zip(call.arguments, call.types, strict=False))[
            len(call.function.parameter_types) :
        ]:
            if isinstance(type_, PointerType) and not type_.const:
                forget(host, argument, type_.target, reason)
    if not call.function.library or "Blit" in call.function.name:
        for argument in call.arguments:
            if isinstance(argument, Term) and argument.kinds & t.HANDLE:
                forget_contents(host, argument)


def _untouched_objects(host: HostCore, function: ir.Function, pointer: Value, type_: Type) -> dict[str | int, Value]:
    """The pipelines and buffers in a record of the caller's own, which a function in view is seen to leave there."""
    if function.library or not isinstance(type_, RecordType) or not isinstance(pointer, Pointer):
        return {}
    held = None if isinstance(pointer.root, Term) else host.follow(pointer.root, pointer.path)
    if not isinstance(held, Record) or pointer.type != type_:
        return {}
    items = held.items.items()
    objects = {k: v for k, v in items if holds_pipeline(v) or (isinstance(v, Term) and v in host.metal.allocations)}
    slots = ((key, Slot(type_.name, str(key))) for key in objects)
    return {key: objects[key] for key, slot in slots if may_change(host.program, function, slot) is False}


def _forget_state(host: HostCore, call: Invocation, reason: str) -> None:
    """The numbers that were read from globals, or from the objects that it is given, and that it may change."""
    function = call.function
    mutable = (
        argument
        for argument, declared in zip(call.arguments, function.parameter_types, strict=False)
        if isinstance(declared, PointerType | ReferenceType) and not declared.const
    )
    given = [*mutable, *([] if function.const else [call.receiver])]
    roots = [root for value in given for _, leaf in alternatives(value) for root in _outside_objects(host, leaf)]
    spend(len(host.numbers_read))
    for place, slot in list(host.numbers_read.items()):
        if isinstance(place.root, Term):
            reachable = bool(roots) and comes_from(place.root, roots)
        elif any(isinstance(each, Pointer) and each.root == place.root for each in given):
            reachable = True
        elif isinstance(place.root, tuple) and place.root[0] == "global" and host.globals[place.root[1]].const:
            reachable = False
        else:
            lasts = isinstance(place.root, tuple) or place.root in host.lasting
            reachable = lasts and (not slot.record or function.virtual or bool(host.program.definitions(function)))
        if not (reachable and host.is_set(place)):
            continue
        if (changed := may_change(host.program, function, slot)) is None:
            host.premises[Premise(f"`{function.short_name}` leaves `{slot.name}` as it is", call.at)] = None
        if changed:
            host.store(place, place.type, host.lost_handle(reason))


def _outside_objects(host: HostCore, pointer: Value) -> list[Term]:
    if isinstance(pointer, Pointer):
        held = pointer.root if isinstance(pointer.root, Term) else host.follow(pointer.root, pointer.path)
        pointer = held.rest if isinstance(held, Record) else held
    return [pointer] if isinstance(pointer, Term) and is_handle(pointer) else []


def forget(host: HostCore, pointer: Value, type_: Type, reason: str) -> None:
    if isinstance(pointer, Address):
        forget_contents(host, pointer.region)
    elif isinstance(pointer, Pointer) and (not isinstance(pointer.root, Term) or pointer in host.numbers_read):
        if isinstance(type_, RecordType) and type_.name in _READING_MESSAGES:
            return
        held = host.follow(pointer.root, pointer.path)
        unknown_already = isinstance(held, Term) and (held.value is None or is_error(pointer.type))
        if not unknown_already or isinstance(pointer.type, IntType) or host.acts_as_vector(pointer.type):
            whole = pointer.path[:-1] if pointer.path and isinstance(pointer.path[-1], Term) else pointer.path
            host.store(Pointer(pointer.root, whole, _WHOLE), _WHOLE, host.lost_handle(reason))


def skipped_launcher(host: HostCore, call: Invocation) -> Value:
    """A function whose launches are judged by themselves. It may bind other things to the encoder."""
    globals_used = (node.type for node in nodes_of(call.function) if isinstance(node, ir.GlobalRef))
    shares_encoder = any(holds_encoder(type_, 1) for type_ in (call.receiver_type, *call.types, *globals_used))
    host.skipping.skipped_a_launcher = True
    host.skipping.left_bindings |= shares_encoder
    given = tuple(host.operand(call, index) for index in range(len(call.arguments)))
    held = (host.follow(each.root, each.path) if isinstance(each, Pointer) else each for each in given)
    made = host.metal.allocations
    if own := {buffer for buffer in symbols(*terms_in(tuple(held))) if buffer in made and not made[buffer].kept}:
        host.skipping.handed.setdefault(call.function.key, set()).update(own)
    doubt_set_slots(host, f"the call to {call.function.name}")
    return unknown_call(host, call)
