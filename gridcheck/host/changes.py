"""Which fields and globals a call may change, for the calls that are not followed."""

from __future__ import annotations

from gridcheck.host.effects import callees
from gridcheck.host.writers import Slot, assigned_by, only_releases, writers
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program

_MAX_FUNCTIONS = 60


def reach(program: Program, function: ir.Function) -> list[ir.Function] | None:
    """The definitions that a call may run, or None if they are too many to read."""

    def search() -> list[list[ir.Function] | None]:
        found, seen = list(program.definitions(function)), {function.key}
        for current in found:
            for callee in callees(current):
                if not callee.library and callee.key not in seen:
                    seen.add(callee.key)
                    found += program.definitions(callee)
            if len(found) > _MAX_FUNCTIONS:
                return [None]
        return [found]

    return program.remembered(("reach", function), search)[0]


def may_change(program: Program, function: ir.Function, slot: Slot) -> bool:
    """Code that is not in view is taken to change the fields that it is given, and no global."""
    reached = None if function.virtual else reach(program, function)
    if reached is None:
        return any(not each.constructor and not only_releases(each) for each in writers(program, slot))
    if not reached:
        return bool(slot.record) and not function.message
    return any(not each.constructor and (slot.record, slot.name) in assigned_by(each) for each in reached)
