"""Which fields and globals a call may change, for the calls that are not followed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from gridcheck.host.effects import callees
from gridcheck.host.kinds import record_in
from gridcheck.host.writers import Slot, assigned_by, homes_of, only_releases, writers
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import PointerType, ReferenceType

_MAX_FUNCTIONS = 60
_MAX_CALLEES = 12  # each may be in a file of its own
_MAX_HOMES = 8


def may_change(program: Program, function: ir.Function, slot: Slot) -> bool | None:
    """A function that is not in view is taken to change the fields that it is given, and no global.

    None where telling would mean parsing much of the tree.
    """
    return program.remembered(("changes", function, slot), lambda: [_may_change(program, function, slot)])[0]


def _may_change(program: Program, function: ir.Function, slot: Slot) -> bool | None:
    if not slot.record:
        changing = _leading_to_writers(program, slot)
        return changing is None or any(
            function.key == each.key or (function.virtual and each.virtual and function.slot == each.slot)
            for each in changing
        )
    if function.message and not program.definitions(function):
        return False  # a protocol's, whose receiver is another object
    if len(homes_of(program, slot)) > _MAX_HOMES:
        return (slot.record, slot.name) in assigned_by(function) or None
    if function.virtual:
        return any(not each.constructor and not only_releases(each) for each in writers(program, slot))
    if (reached := _given_objects(program, function)) is None:
        return any((slot.record, slot.name) in assigned_by(each) for each in program.definitions(function)) or None
    if not reached:
        return True
    return any(not each.constructor and (slot.record, slot.name) in assigned_by(each) for each in reached)


def _closure(
    start: Iterable[ir.Function], more: Callable[[ir.Function], Iterable[ir.Function]], most: int = _MAX_FUNCTIONS
) -> list[ir.Function] | None:
    """None if there are too many to read."""
    found = list(start)
    for current in found:
        if len(found) > most:
            return None
        found += [each for each in dict.fromkeys(more(current)) if each not in found]
    return found


def _leading_to_writers(program: Program, slot: Slot) -> list[ir.Function] | None:
    return program.remembered(("leading to", slot), lambda: [_closure(writers(program, slot), program.callers)])[0]


def _given_objects(program: Program, function: ir.Function) -> list[ir.Function] | None:
    """The definitions that a call may run and hand an object on to. Reading the others would mean parsing them."""

    def below(current: ir.Function) -> Iterator[ir.Function]:
        for callee in callees(current):
            mutable = (
                each
                for each in callee.parameter_types
                if isinstance(each, PointerType | ReferenceType) and not each.const
            )
            given = (callee.owner is not None and not callee.const) or any(map(record_in, mutable))
            if not callee.library and (given or callee.body is not None):
                yield from program.definitions(callee)

    def search() -> list[list[ir.Function] | None]:
        return [_closure(program.definitions(function), below, _MAX_CALLEES)]

    return program.remembered(("given objects", function), search)[0]
