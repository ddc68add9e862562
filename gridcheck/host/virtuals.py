"""Calls to a method that subclasses override. The class of an unknown object is an input like any other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from gridcheck.host.core import HostCore
from gridcheck.host.writers import Slot, last_word
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import VOID, IntType, RecordType, Type
from gridcheck.records.launch import THIS
from gridcheck.records.run import Premise
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Pointer, Record, handle, is_handle

_MAX_CLASSES = 256
_MAX_OVERRIDES = 16

Lineage = tuple[str, ...]  # a class, its base, that one's base...


def class_name(type_: Type | None) -> str:
    return last_word(type_.name) if isinstance(type_, RecordType) else ""


def lineages(program: Program, base: str) -> dict[str, Lineage]:
    """The class and each that derives from it, with the chain from each up to the base."""

    def search() -> list[dict[str, Lineage]]:
        found: dict[str, Lineage] = {base: (base,)}
        for name in (pending := [base] if base.isidentifier() else []):
            for child in program.subclasses(name) if len(found) <= _MAX_CLASSES else ():
                if child not in found:
                    found[child] = (child, *found[name])
                    pending.append(child)
        return [found]

    return program.remembered(("lineages", base), search)[0]


def _next_class(host: HostCore, instance: Term, base: str) -> tuple[Term, list[str]]:
    """Which of the base's direct subclasses the object belongs to, as an index into the list. The first is the base."""
    classes = [base, *host.program.subclasses(base)]
    if len(classes) == 1:
        return t.ZERO, classes
    if instance is THIS and base in host.focus.own_class:
        own = (index for index, name in enumerate(classes) if index and name in host.focus.own_class)
        return t.const(next(own, 0)), classes
    type_ = IntType(16, False, "class", tuple((name, index) for index, name in enumerate(classes)))
    return host.integer_input(".class()", type_, t.INPUT, (instance, handle(base, t.INPUT))), classes


def is_kind_of(host: HostCore, instance: Term, lineage: Lineage) -> Term:
    """That an object which is known to be of the last class is of the first, or of one derived from it."""
    choices = ((child, *_next_class(host, instance, base)) for child, base in pairwise(lineage))
    return t.all_of(t.equal(which, classes.index(child)) for child, which, classes in choices)


def _is_exactly(host: HostCore, instance: Term, lineage: Lineage) -> Term:
    return t.both(is_kind_of(host, instance, lineage), t.equal(_next_class(host, instance, lineage[0])[0], 0))


def _is_made_in_view(host: HostCore, receiver: Pointer) -> bool:
    """Whether the pointer's type is that of the object itself."""
    if receiver.path and isinstance(receiver.path[-1], str):
        return True  # a member, and not a reference to one
    held = host.follow(receiver.root, receiver.path)
    unknown = held.rest if isinstance(held, Record) else held
    return not isinstance(receiver.root, Term) and not (isinstance(unknown, Term) and is_handle(unknown))


def ancestry(type_: Type | None) -> Iterator[str]:
    """The class and all its bases, nearest first."""
    if isinstance(type_, RecordType):
        yield class_name(type_)
        yield from (name for base in type_.bases for name in ancestry(base))


def overriders(program: Program, method: ir.Function, classes: Iterable[str]) -> Iterator[ir.Function]:
    """The definitions of a method in a class and its bases. The first is the one that a call reaches."""
    return (each for name in classes for each in program.methods(name, method.short_name) if each.slot == method.slot)


def relatives(host: HostCore, slot: Slot) -> frozenset[str]:
    """The classes that inherit a field of `this`, and that `this` is known not to be of."""
    own, record = host.focus.own_class, last_word(slot.record)
    return frozenset(lineages(host.program, record).keys() - own if record in own else ())


def as_called(host: HostCore, function: ir.Function) -> ir.Function:
    """What a call to a method runs on `this`, if its class is known."""
    own = host.focus.own_class if function.virtual and class_name(function.owner) in host.focus.own_class else ()
    return next(overriders(host.program, function, own), function)


def overriding(host: HostCore, call: Invocation) -> list[tuple[Term, ir.Function]] | None:
    """Each definition that the call may reach and when. None if nothing overrides it, and empty if too much does."""
    function, program = call.function, host.program
    dynamic = (function.virtual or function.message) and (function, call.at) not in host.direct_calls
    if not dynamic or not isinstance(function.owner, RecordType):
        return None
    receiver = host.pointer_to(host.narrowed(call.receiver), call.receiver_type)
    seen_as = (receiver.type if isinstance(receiver, Pointer) else VOID, call.receiver_type)
    own = next((each for each in seen_as if class_name(function.owner) in ancestry(each)), function.owner)
    static, exact = class_name(own), isinstance(receiver, Pointer) and _is_made_in_view(host, receiver)
    candidates = {static: (static,)} if exact else lineages(program, static)
    if len(candidates) == 1 and static == class_name(function.owner):
        return None
    instance = None if exact else host.identity(receiver)
    if instance is THIS and static in host.focus.own_class:
        return [(t.TRUE, found) for found in islice(overriders(program, function, host.focus.own_class), 1)] or None
    reached: dict[ir.Function, list[Lineage]] = {}
    for lineage in candidates.values():
        if definition := next(overriders(program, function, (*lineage[:-1], *ancestry(own))), None):
            reached.setdefault(definition, []).append(lineage)
        if len(reached) > _MAX_OVERRIDES or len(candidates) > _MAX_CLASSES:
            return []
    if len(reached) < 2 or instance is None:
        return [(t.TRUE, definition) for definition in reached] or None
    host.premises[Premise(f"`{function.short_name}` is overridden only by the classes in this tree", call.at)] = None
    return [(t.any_of(_is_exactly(host, instance, each) for each in of), found) for found, of in reached.items()]
