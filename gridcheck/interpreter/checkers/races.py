"""Two threads that touch one place, with a store among them and nothing to order them.

Accesses are logged and then sorted by place. Each is compared with the store before it, and each load with the store
after it. A pair is ordered if the later thread has passed a barrier since the earlier access,
and the earlier thread has not gone past it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.checkers.bounds import element
from gridcheck.interpreter.checkers.faults import Fault, serial_of, thread_name
from gridcheck.interpreter.events import FENCES, Arrival, Observer, Probe, Touch, Window, read_key
from gridcheck.interpreter.lanes import Batch
from gridcheck.interpreter.scalars import Array
from gridcheck.ir.metal import SIMD_WIDTH

_MOST_LOGGED = 1 << 21  # a longer log is examined in parts, which may miss a race but invents none
_MOST_PAIRS = 64


@dataclass(frozen=True, eq=False)
class _Clock:
    """For each lane, when it last `passed` a barrier, `skipped` one, and passed one that fences each kind of memory.

    A lane has `arrived` at the barriers that it passes, and at all that come after it has returned.
    """

    passed: Array
    arrived: Array
    skipped: Array
    fenced: dict[int, Array]


class _Entry(NamedTuple):
    access: Touch
    time: int
    batch: Batch
    clock: _Clock
    exchanged: int
    signalled: int


class Races(Observer):
    def __init__(self) -> None:
        self._found: dict[Hashable, Fault] = {}
        self._logs: dict[Buffer, list[_Entry]] = defaultdict(list)
        self._time = self._logged = self._exchanged = self._signalled = 0
        self._has_fenced = False
        self._updates: dict[str, Fault | None] = {}
        self._last_by_data: Touch | None = None

    @property
    def faults(self) -> list[Fault]:
        self._flush(list(self._logs))
        return [*self._found.values(), *filter(None, self._updates.values())]

    def begin(self, batch: Batch) -> None:
        never = np.zeros(batch.size, np.int64)
        self._batch, self._clock = batch, _Clock(never, never, never, dict.fromkeys(FENCES.values(), never))

    def exchange(self) -> None:
        self._time = self._exchanged = self._time + 1

    def fence(self) -> None:
        self._has_fenced = True

    def barrier(self, barrier: Arrival) -> None:
        self.exchange()
        self._has_fenced |= bool(barrier.fences & FENCES["device"])
        now, clock = self._time, self._clock
        on = barrier.running if barrier.mask.guessed else barrier.mask.on
        fenced = {flag: np.where(on, now, at) if barrier.fences & flag else at for flag, at in clock.fenced.items()}
        skipped = np.where(barrier.skipping(self._batch), now, clock.skipped)
        arrived = np.where(on | ~barrier.running, now, clock.arrived)
        self._clock = _Clock(np.where(on, now, clock.passed), arrived, skipped, fenced)
        if barrier.fences & FENCES["threadgroup"] and (on == barrier.running).all():
            self._flush_shared()

    def end(self, windows: list[Window]) -> None:
        self._flush_shared()

    def access(self, access: Touch) -> None:
        self._time += 1
        if access.atomic and not access.store and self._has_fenced:
            self._signalled = self._time  # threads may be handing data over through a flag or a counter
        if not access.certain and not access.atomic:
            self._update_by_data(access)
        # Data may choose who stores, or where threadgroup memory is read, and the accesses must be ordered still.
        chosen = access.store and not access.by_data
        steered = chosen or (access.window.stride and (access.accumulates or not access.store))
        if (access.certain or steered) and (access.window.writable or access.store):
            entry = _Entry(access, self._time, self._batch, self._clock, self._exchanged, self._signalled)
            self._logs[access.window.buffer].append(entry)
            self._logged += access.lanes.size
            if self._logged > _MOST_LOGGED:
                self._flush(list(self._logs))

    def _update_by_data(self, access: Touch) -> None:
        """A load and a store on one line, at a place that two threads may share if data has it so."""
        load, self._last_by_data = self._last_by_data, None if access.store else access
        window = access.window
        if not access.store:
            return
        if load is None and not access.by_data:
            return
        if load is None or (load.window, load.line) != (window, access.line):
            self._updates[window.name] = None  # a kernel that overwrites at such an index takes them all to differ
            return
        places = access.offsets + self._batch.group[access.lanes] * window.stride
        if np.array_equal(load.offsets, access.offsets) and np.unique(places).size < places.size:
            message = f"threads update `{window.name}` without atomics, where data may let two of them meet"
            where = (access.line, window.name, window.space, window.slot)
            self._updates.setdefault(window.name, Fault("write-race", "warning", message, *where, by_data=True))

    def _flush_shared(self) -> None:
        self._flush([buffer for buffer, log in self._logs.items() if log[0].access.window.stride])

    def _flush(self, buffers: list[Buffer]) -> None:
        for buffer in buffers:
            log = self._logs.pop(buffer)
            self._logged -= sum(entry.access.lanes.size for entry in log)
            for fault in _Log(log).faults() if any(entry.access.store for entry in log) else ():
                key = (frozenset((fault.at, (fault.other or fault.line).at)), fault.memory)
                if key not in self._found or (self._found[key].severity, fault.severity) == ("warning", "error"):
                    self._found[key] = fault
                elif (known := self._found[key]).severity == fault.severity:
                    self._found[key] = replace(known, probe=_together(known.probe, fault.probe))


def _together(first: Probe | None, second: Probe | None) -> Probe | None:
    if first is None or second is None or first.reads is None or second.reads is None:
        return None
    return Probe(first.at, np.union1d(first.reads, second.reads)) if first.at == second.at else first


class _Log:
    """The accesses of one buffer: a row for each thread and cell of `grain` bytes, sorted by cell and time."""

    def __init__(self, entries: list[_Entry]) -> None:
        self.entries = entries
        accesses = [entry.access for entry in entries]
        self.window, self.width = accesses[0].window, entries[0].batch.width
        counts = np.array([access.lanes.size for access in accesses])
        self.starts = np.cumsum(counts) - counts
        entry = np.repeat(np.arange(len(entries)), counts)
        self.lanes = np.concatenate([access.lanes for access in accesses])
        self.offsets = np.concatenate([access.offsets for access in accesses])
        sizes = np.array([access.size for access in accesses])
        bits = int(np.bitwise_or.reduce(self.offsets) | np.bitwise_or.reduce(sizes)) | self.window.stride
        self.grain = bits & -bits or 1
        cells = (sizes // self.grain)[entry]
        source = np.repeat(np.arange(entry.size), cells)
        offset = (
            self.offsets[source] + (np.arange(source.size) - np.repeat(np.cumsum(cells) - cells, cells)) * self.grain
        )
        inside = offset >= 0 if self.window.length is None else (offset >= 0) & (offset < self.window.length)
        source, offset = source[inside], offset[inside]
        cell = offset + self.lanes[source] // self.width * self.window.stride
        order = np.argsort(cell, kind="stable")
        self.source, self.offset, self.cell = source[order], offset[order], cell[order]
        self.entry = entry[self.source]
        self.thread = self._of([serial_of(each.batch, 0) for each in entries]) + self.lanes[self.source]
        self.store = self._of([access.store for access in accesses])

    def _of(self, values: list[int], rows: Array | slice = slice(None)) -> Array:
        """A property of entries, for rows."""
        found: Array = np.array(values)[self.entry[rows]]
        return found

    def _neighbours(self) -> tuple[Array, Array]:
        """The pairs of rows that two threads make on one cell."""
        stores, loads = np.flatnonzero(self.store), np.flatnonzero(~self.store)
        following = np.searchsorted(stores, loads)
        before, after = following > 0, following < stores.size
        earlier = np.concatenate([stores[:-1], stores[following[before] - 1], loads[after]])
        later = np.concatenate([stores[1:], loads[before], stores[following[after]]])
        atomic = self._of([entry.access.atomic for entry in self.entries])
        kept = (self.cell[earlier] == self.cell[later]) & (self.thread[earlier] != self.thread[later])
        kept &= ~(atomic[earlier] & atomic[later])
        certain = self._of([entry.access.certain for entry in self.entries])
        starts, sums = self._restarted()
        earlier, later = np.concatenate([earlier[kept], starts]), np.concatenate([later[kept], sums])
        kept = certain[earlier] | certain[later]
        return earlier[kept], later[kept]

    def _restarted(self) -> tuple[Array, Array]:
        """Each atomic sum with the store that it starts from, which has to come first, however it is made."""
        summing = self._of([entry.access.accumulates for entry in self.entries])
        starts, sums = np.flatnonzero(self.store & ~summing), np.flatnonzero(summing)
        following = np.searchsorted(starts, sums)
        starts, sums = starts[following[following > 0] - 1], sums[following > 0]
        kept = (self.cell[starts] == self.cell[sums]) & (self.thread[starts] != self.thread[sums])
        return starts[kept], sums[kept]

    def _barrier_times(self, earlier: Array, later: Array) -> tuple[Array, Array]:
        """When both threads were last at a barrier that orders the pair, and when either last skipped one."""
        clocks = {entry.clock: 0 for entry in self.entries}
        numbers = {clock: number for number, clock in enumerate(clocks)}
        which, lanes = self._of([numbers[entry.clock] for entry in self.entries], later), self.lanes[self.source[later]]
        others = self.lanes[self.source[earlier]] % self.width + lanes // self.width * self.width  # if in one group
        passed, skipped = np.zeros((2, later.size), np.int64)
        for clock, number in numbers.items():
            rows = np.flatnonzero(which == number)
            fenced = clock.fenced[FENCES[self.window.space]][lanes[rows]]
            # A load is complete at any barrier. A store is seen only after one that names its memory.
            own = np.where(self.store[earlier[rows]], fenced, clock.passed[lanes[rows]])
            passed[rows] = np.minimum(own, clock.arrived[others[rows]])
            skipped[rows] = np.maximum(clock.skipped[lanes[rows]], clock.skipped[others[rows]])
        return passed, skipped

    def _stored(self, rows: Array) -> Array:
        """The bytes that some rows store."""
        found = np.zeros((rows.size, self.grain), np.uint8)
        for number in np.unique(self.entry[rows]).tolist():
            access, chosen = self.entries[number].access, np.flatnonzero(self.entry[rows] == number)
            image = np.zeros((access.lanes.size, access.size), np.uint8)
            for (start, scalar), value in zip(access.layout.parts, access.values, strict=True):
                image[:, start : start + scalar.size] = scalar.encode(value).reshape(-1, 1).copy().view(np.uint8)
            source = self.source[rows[chosen]]
            columns = (self.offset[rows[chosen]] - self.offsets[source])[:, None] + np.arange(self.grain)
            found[chosen] = image[(source - self.starts[number])[:, None], columns]
        return found

    def faults(self) -> list[Fault]:
        earlier, later = self._neighbours()
        if not earlier.size:
            return []
        when = self._of([entry.time for entry in self.entries], earlier)
        one_group, one_simd = (self.thread[earlier] // n == self.thread[later] // n for n in (self.width, SIMD_WIDTH))
        passed, skipped = self._barrier_times(earlier, later)
        racing = ~(one_group & (passed > when))
        racing &= ~(one_simd & (self._of([entry.exchanged for entry in self.entries], later) > when))
        racing &= self._of([entry.signalled for entry in self.entries], later) <= when
        both = np.flatnonzero(racing & self.store[earlier] & self.store[later])
        racing[both] = (self._stored(earlier[both]) != self._stored(later[both])).any(axis=1)
        if not racing.any():
            return []
        # A thread that stores to a cell itself reads its own value, unless the stores differ, which is found anyway.
        owners = np.unique(self.cell, return_inverse=True)[1] * (int(self.thread.max()) + 1) + self.thread
        stores_there = np.isin(owners, owners[self.store])
        racing &= self.store[later] | ~stores_there[later]
        lines = {entry.access.line.at: number for number, entry in enumerate(self.entries)}
        line = self._of([lines[entry.access.line.at] for entry in self.entries])
        apart = self.entry[later] - self.entry[earlier]
        update = ~self.store[earlier] & (line[earlier] == line[later]) & (apart <= 2)
        collides = (apart == 0) | (update & stores_there[earlier])
        rule = np.where(~one_group | (apart == 0) | update, 0, np.where(skipped > when, 1, 2))
        mild = one_simd & ~collides
        rows = np.flatnonzero(racing)
        kinds = ((line[earlier] * len(self.entries) + line[later]) * 2 + mild)[rows]
        faults = []
        for kind in np.unique(kinds)[:_MOST_PAIRS]:
            alike = rows[kinds == kind]
            row = alike[np.argmin(one_group[alike])]  # no barrier would mend a race between threadgroups
            fault = self._fault(earlier[row], later[row], _RULES[rule[row]], bool(mild[row]))
            faults.append(replace(fault, probe=self._probe(earlier[alike], later[alike])))
        return faults

    def _probe(self, earlier: Array, later: Array) -> Probe | None:
        """The loads of some pairs that are all at the same two lines, unless a pair has none."""
        if (self.store[earlier] & self.store[later]).any():
            return None
        loads = np.where(self.store[earlier], later, earlier)
        at = self.entries[self.entry[loads[0]]].access.line.at
        return Probe(at, read_key(self.thread[loads], self.offsets[self.source[loads]]))

    def _fault(self, earlier: int, later: int, rule: str, within_simd: bool) -> Fault:
        first, second = (self.entries[self.entry[row]].access for row in (earlier, later))
        one, other = (thread_name(self.entries[0].batch.dispatch, int(self.thread[row])) for row in (earlier, later))
        place = element(second.window, int(self.offset[later]))
        if first.store and second.store:
            message = f"{one} and {other} write different values to {place}"
        elif first.store:
            message = f"{other} reads {place}, which {one} writes"
        else:
            message = f"{other} writes {place}, which {one} reads"
        if first.window.name != second.window.name:
            message += f" as `{first.window.name}`"
        window = second.window
        fault = Fault(rule, "error", message + _ENDINGS[rule], second.line, window.name, window.space, window.slot)
        if within_simd:  # these threads run in step on today's GPUs, unless the compiler reorders the accesses
            fault = replace(fault, severity="warning", message=f"{message}, with no simdgroup_barrier between")
        by_data = not (first.certain and second.certain)
        if by_data and not window.stride:
            fault = replace(fault, severity="warning", message=f"{fault.message}, on some data")
        return replace(fault, other=first.line, by_data=by_data)


_ENDINGS = {
    "write-race": "",
    "barrier-divergence": ", and one of them skips the barrier between",
    "missing-barrier": ", with no barrier between that fences this memory",
}
_RULES = tuple(_ENDINGS)
