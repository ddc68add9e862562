"""The grid of a launch. An indirect one is read word by word from what the host and earlier kernels wrote."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gridcheck.ir.types import UINT
from gridcheck.link.arguments import options
from gridcheck.records.footprint import Call
from gridcheck.records.launch import AXES, BufferSlice, Launch
from gridcheck.records.resources import read_buffer
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import pointed_at

if TYPE_CHECKING:
    from gridcheck.link.pairing import Pairing


@dataclass(frozen=True)
class Grid:
    """`writers` has, for an axis of an indirect grid, the line that wrote it."""

    sizes: tuple[Term, ...]
    writers: dict[str, Call] = field(default_factory=dict)


def grid_of(run: HostRun, launch: Launch, solver: Solver, pair: Callable[[Launch], Iterable[Pairing] | None]) -> Grid:
    """`pair` gives an earlier launch's kernels, or None if they are not all known."""
    if launch.indirect is None:
        assert launch.grid is not None
        return Grid(launch.grid)
    source, writers = launch.indirect, {}
    contents = (launch.memory or {}).get(pointed_at(source.buffer))
    offsets = [source.offset + UINT.size * axis for axis in range(3)]
    sizes = []
    for axis, offset in zip(AXES, offsets, strict=True):
        value, placed = read_buffer(run.memory, contents, offset, UINT, _unknown(axis, t.LOST))
        sizes.append(value if isinstance(value, Term) else _unknown(axis, t.LOST))
        if placed is not None:
            writers[axis] = Call(placed.at.function, placed.at.at)
    for earlier in run.launches[: run.launches.index(launch)] if launch in run.launches else ():
        slots = _slots_holding(earlier, source.buffer)
        pairings = pair(earlier) if slots else ()
        if pairings is None:
            sizes = [_unknown(axis, t.LOST) for axis in AXES]
        for pairing in pairings or ():
            ran = t.TRUE if solver.implies(launch.condition, pairing.context) else pairing.context
            for index, axis in enumerate(AXES):
                for value, call in _stores_to(pairing, slots, offsets[index], axis):
                    sizes[index], writers[axis] = t.ite(ran, value, sizes[index]), call
    return Grid(tuple(sizes), writers)


def _unknown(axis: str, kind: int) -> Term:
    return t.symbol(f"word {axis} of the indirect grid#", 0, UINT.highest, kind)


def _slots_holding(launch: Launch, buffer: Term) -> dict[int | str, Term]:
    return {
        slot: option.value.offset
        for slot in launch.bindings.items
        for option in options(launch.bindings, slot)
        if isinstance(option.value, BufferSlice) and option.value.buffer is buffer
    }


def _stores_to(pairing: Pairing, slots: dict[int | str, Term], word: Term, axis: str) -> list[tuple[Term, Call]]:
    found = []
    for access in pairing.footprint.outputs:
        if access.region.index not in slots:
            continue
        stored = _unknown(axis, t.DATA) if access.value is None or access.atomic else access.value
        domain, (offset, guard, value) = pairing.on_threads(access.offset, access.guard, stored)
        start = slots[access.region.index] + offset
        if pairing.solver.possible(pairing.context, domain, guard, t.within(word - start, access.size)):
            exact = (start - word).value == 0 and not value.kinds & (t.THREAD | t.DATA)
            counted = value.kinds & t.DATA or not value.kinds & t.LOST
            found.append((value if exact else _unknown(axis, t.DATA if counted else t.LOST), access.calls[-1]))
    if pairing.footprint.gaps:
        found.append((_unknown(axis, t.LOST), Call(pairing.footprint.function, pairing.footprint.at)))
    return found
