"""What a caller says of the buffers that a launch binds, which decides whether a proof is worth asking again there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gridcheck.engine.places import Placement
from gridcheck.records.launch import BufferSlice, Placed
from gridcheck.records.run import HostRun
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.values import terms_in


def binds_one_twice(placement: Placement) -> bool:
    slots = (slot.value for slot in placement.launch.bindings.items.values() if isinstance(slot, Placed))
    buffers = [each.buffer for each in slots if isinstance(each, BufferSlice) and each.buffer.value is None]
    return len(set(buffers)) < len(buffers)


def measured_slots(run: HostRun, placed: Iterable[Placement]) -> set[str | int]:
    """The slots whose buffers are allocated in view, or have their lengths tested."""
    return {slot for placement in placed for slot in _measured(run, placement)}


def _measured(run: HostRun, placement: Placement) -> Iterator[str | int]:
    launch = placement.launch
    tested = symbols(launch.condition)
    for slot, held in launch.bindings.items.items():
        if isinstance(held, Placed) and isinstance(held.value, BufferSlice) and held.value.buffer.op == "sym":
            length = run.length_of(held.value.buffer)
            if length.op != "sym" or length.parts != (held.value.buffer,) or length in tested:
                yield slot


def binds_allocation(run: HostRun, placement: Placement) -> bool:
    return not run.allocations.keys().isdisjoint(subterms(terms_in(placement.launch.bindings), into_symbols=False))
