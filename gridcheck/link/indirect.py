"""What earlier launches leave for a launch to read: its indirect grid, and counts in buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from gridcheck.ir.types import UINT, IntType
from gridcheck.link.arguments import Arguments, options, unwritten_word
from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import Grid
from gridcheck.records.footprint import KernelLine
from gridcheck.records.launch import AXES, BufferSlice, Launch
from gridcheck.records.resources import read_buffer
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term

Pair = Callable[[Launch], Iterable[Pairing] | None]


def grid_of(run: HostRun, launch: Launch, solver: Solver, pair: Pair) -> Grid:
    """`pair` gives another launch's kernels, or None if they are not all known."""
    history = _History(run, launch, solver, cache(pair))
    if launch.indirect is None:
        assert launch.grid is not None
        return Grid(launch.grid, word=history.unless_overwritten)
    source, sizes, writers = launch.indirect, [], {}
    contents = launch.contents(source.buffer)
    for index, axis in enumerate(AXES):
        place, name = BufferSlice(source.buffer, source.offset + UINT.size * index), f"word {axis} of the indirect grid"
        value, placed = read_buffer(run.memory, contents, place.offset, UINT, None)
        initial = value if isinstance(value, Term) else _unknown(name, UINT, t.LOST)
        size, writer = history.before(launch, place, UINT, initial, name)
        sizes.append(size)
        if writer is not None:
            writers[axis] = writer
        elif placed is not None:
            writers[axis] = KernelLine(placed.at.function, placed.at.at)
    return Grid(tuple(sizes), writers, partial(history.found_by, launch))


def _unknown(name: str, type_: IntType, kind: int) -> Term:
    return t.symbol(f"{name}#", 0, type_.highest, kind)


class _History:
    def __init__(self, run: HostRun, launch: Launch, solver: Solver, pair: Pair) -> None:
        self._run, self._launch, self._solver, self._pair = run, launch, solver, pair

    def unless_overwritten(self, place: BufferSlice, type_: IntType, initial: Term) -> Term:
        """What the host wrote is data, if the kernel of any other launch may write there too."""
        others = (other for other in (*self._run.siblings(), *self._run.launches) if other is not self._launch)
        for other in () if initial.kinds & t.DATA else others:
            pairings = self._pairings(other, place)
            if pairings is None or any(any(self._stores(each, place, type_, "a word")) for each in pairings):
                return unwritten_word(place, type_)
        return initial

    def found_by(self, reader: Launch, place: BufferSlice, type_: IntType, initial: Term) -> Term:
        name = unwritten_word(place, type_).name
        return self.before(reader, place, type_, initial, f"{name}before {self._position(reader)}")[0]

    def before(
        self, reader: Launch, place: BufferSlice, type_: IntType, value: Term, name: str
    ) -> tuple[Term, KernelLine | None]:
        """A word after the launches that precede `reader`, and the last kernel line that writes it."""
        writer = None
        for earlier in self._run.launches[: self._position(reader)]:
            pairings = self._pairings(earlier, place)
            if pairings is None:
                value = _unknown(name, type_, t.LOST)
            for own in pairings or ():
                word = partial(self.found_by, earlier)
                arguments = Arguments(self._run, earlier, own.targets[0].pipeline, own.footprint, word)
                ran = t.TRUE if self._solver.implies(self._launch.condition, own.context) else own.context
                for stored, line in self._stores(replace(own, arguments=arguments), place, type_, name):
                    value, writer = t.ite(ran, stored, value), line
        return value, writer

    def _position(self, launch: Launch) -> int:
        return self._run.launches.index(launch) if launch in self._run.launches else 0

    def _pairings(self, other: Launch, place: BufferSlice) -> Iterable[Pairing] | None:
        bound = (option.value for slot in other.bindings.items for option in options(other.bindings, slot))
        return self._pair(other) if any(_is_in(value, place) for value in bound) else ()

    def _stores(
        self, pairing: Pairing, place: BufferSlice, type_: IntType, name: str
    ) -> Iterator[tuple[Term, KernelLine]]:
        """Each store that may reach the word. Its value is known if all threads store the same, just there."""
        footprint, counted, earlier = pairing.footprint, _unknown(name, type_, t.DATA), set[Term]()
        for access in footprint.outputs:
            for bound in (option.value for option in pairing.held(access.region)):
                if not (isinstance(bound, BufferSlice) and _is_in(bound, place)):
                    continue
                stored = counted if access.value is None or access.atomic else access.value
                domain, (offset, guard, value) = pairing.on_threads(access.offset, access.guard, stored)
                distance = place.offset - bound.offset - offset
                overlaps = t.both(t.less(-distance, type_.size), t.less(distance, access.size))
                if self._solver.possible(pairing.context, domain, guard, overlaps):
                    # Two stores may be the arms of a branch, so the later does not simply replace the earlier.
                    alone = guard is t.TRUE or earlier <= {value}
                    exact = distance.value == 0 and access.size == type_.size and alone
                    if not exact or stored.kinds & t.DATA or value.kinds & t.THREAD:
                        lost = value.kinds & t.LOST and not value.kinds & t.DATA
                        value = _unknown(name, type_, t.LOST) if lost else counted
                    earlier.add(value)
                    yield value, access.calls[-1]
        if footprint.gaps:
            yield _unknown(name, type_, t.LOST), KernelLine(footprint.function, footprint.at)


def _is_in(value: object, place: BufferSlice) -> bool:
    return isinstance(value, BufferSlice) and value.buffer is place.buffer
