"""Follows the inputs of a reduction to its result, backwards through the record of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.checkers.bounds import element
from gridcheck.interpreter.checkers.faults import Fault, serial_of, thread_name
from gridcheck.interpreter.checkers.touches import overlaps
from gridcheck.interpreter.events import Line, Observer, Touch
from gridcheck.interpreter.flow import Flow
from gridcheck.interpreter.lanes import Batch
from gridcheck.interpreter.scalars import Array
from gridcheck.ir.metal import SIMD_WIDTH

_RULE = "threadgroup-size"


class Reductions(Observer):
    """Needs the run to record into `flow`. Only invented data leaves a record, so only that is followed."""

    def __init__(self) -> None:
        self.flow = Flow(recording=True)
        self._accesses: dict[int, tuple[Touch, Batch]] = {}
        self._shared_load: Touch | None = None
        self._gathering: list[tuple[Touch, Batch]] = []  # the loads of threadgroup memory that a SIMD group then sums
        self._rounds: dict[Line, list[Touch]] = {}  # the first two loads at each line, in this batch
        self._split: Touch | None = None  # a load that a whole threadgroup shares out, and that a SIMD group sums
        self._exchanges = False  # SIMD groups can hear of each other

    def begin(self, batch: Batch) -> None:
        self._batch, self._shared_load = batch, None
        self._rounds = {}

    def access(self, access: Touch) -> None:
        if access.node:
            self._accesses[access.node] = access, self._batch
        self._exchanges |= bool(access.window.stride) or access.atomic
        if access.node and access.certain and not access.store and not self._exchanges:
            rounds = self._rounds.setdefault(access.line, [])
            rounds += [access][: 2 - len(rounds)]
        if access.window.stride:
            self._shared_load = access if access.node and access.certain and not access.store else None

    def reduce(self, operand: int) -> None:
        if self._shared_load and self.flow.comes_from(operand, self._shared_load.node):
            self._gathering.append((self._shared_load, self._batch))
        for rounds in () if self._exchanges or self._split else self._rounds.values():
            if _is_shared_out(rounds, self._batch) and all(self.flow.comes_from(operand, r.node) for r in rounds):
                self._split = rounds[0]

    @property
    def faults(self) -> list[Fault]:
        """Only for a run that came to its end."""
        short = [found for load, batch in self._gathering for found in _short_groups(load, batch)]
        stores = (access for access, _ in self._accesses.values() if access.store and not access.window.stride)
        gathers = set(self._writers()) == {1} and all(store.certain for store in stores)
        if self._split and not self._exchanges and self.scatters:  # so it leaves no partial results for a later pass
            window = self._split.window
            message = f"the threadgroup shares out `{window.name}`, and each SIMD group's result has only its own share"
            return [Fault(_RULE, "warning", message, self._split.line, window.name, window.space, window.slot)]
        if not (short or gathers):
            return []
        live = self._live()
        faults = [fault for load, lane, fault in short if load.node in live and live[load.node][lane]]
        return (faults or list(self._lost_inputs(live) if gathers else ()))[:1]

    @property
    def scatters(self) -> bool:
        """Whether more threads of a threadgroup store than would for a reduction, which is one in each SIMD group."""
        return any(count > -(-self._batch.width // SIMD_WIDTH) for count in self._writers())

    def _writers(self) -> list[int]:
        """For each batch, the most threads of one threadgroup that store a result."""
        writers: dict[Batch, Array] = {}
        for access, batch in self._accesses.values():
            if access.store and not access.window.stride:
                writers.setdefault(batch, np.zeros(batch.size, bool))[access.lanes] = True
        return [int(on.reshape(-1, batch.width).sum(axis=1).max()) for batch, on in writers.items()]

    def _live(self) -> dict[int, Array]:
        """For each node, the lanes in which it has a say in an output, an address or a branch."""
        live: dict[int, Array] = {}
        shared: dict[Buffer, Array] = {}  # the bytes that a later load needs

        def mark(node: int, lanes: Array) -> None:
            live[node] = live[node] | lanes if node in live else lanes

        for node, lanes in self.flow.decisions:
            mark(node, lanes)
        for node in range(len(self.flow.nodes) - 1, 0, -1):
            if node in self._accesses:
                access, batch = self._accesses[node]
                if (needed := _through_memory(access, batch, live.get(node), shared)) is not None:
                    live[node] = needed
            for source, route in self.flow.nodes[node] if node in live else ():
                if source:
                    mark(source, route(live[node]) if route else live[node])
        return live

    def _lost_inputs(self, live: dict[int, Array]) -> Iterator[Fault]:
        """An element that one load gives to a thread, and that gets nowhere, though its neighbours in that load do."""
        loads: dict[Buffer, list[tuple[Touch, Batch, Array]]] = defaultdict(list)
        for access, batch in self._accesses.values():
            # Where data picks a path, an integer may be the index that goes with the winner of a search.
            summed = not self.flow.decisions or access.layout.parts[0][1].floating
            if (
                summed
                and access.window.space == "device"
                and not access.store
                and access.certain
                and access.node in live
            ):
                loads[access.window.buffer].append((access, batch, live[access.node][access.lanes]))
        for own in loads.values():
            suspects = [(a, b, lost) for a, b, needed in own if (lost := _lost_lanes(a, b, needed)).size]
            if not suspects:
                continue
            used = [replace(access, offsets=access.offsets[needed]) for access, _, needed in own]
            elsewhere = overlaps(used, np.concatenate([a.offsets[lost] for a, _, lost in suspects]), 1)
            ends = np.cumsum([lost.size for _, _, lost in suspects])
            for position in np.flatnonzero(~elsewhere)[:1]:
                which = int(np.searchsorted(ends, position, "right"))
                access, batch, lost = suspects[which]
                index, window = lost[position - ends[which]], access.window
                thread = thread_name(batch.dispatch, serial_of(batch, int(access.lanes[index])))
                place = element(window, int(access.offsets[index]))
                message = f"{thread} reads {place}, which never reaches the result"
                where = (access.line, window.name, window.space, window.slot)
                yield Fault(_RULE, "warning", message, *where, of_reduction=True)


def _is_shared_out(rounds: list[Touch], batch: Batch) -> bool:
    """Whether a loop reads one run of elements in steps of the whole threadgroup, which has several SIMD groups."""
    first, threads = rounds[0], int(batch.threads[0])
    if len(rounds) < 2 or threads <= SIMD_WIDTH or first.lanes.size < threads or first.window is not rounds[1].window:
        return False
    run = np.append(first.offsets[:threads], rounds[1].offsets[:1])
    return bool(first.lanes[threads - 1] == threads - 1 and (np.diff(run) == first.size).all())


def _lost_lanes(load: Touch, batch: Batch, needed: Array) -> Array:
    """With no length, no guard and a round number of threads, what is dropped may be padding."""
    bounded = load.window.length is not None or load.lanes.size < batch.size
    if not bounded or load.outside is not None or needed.all() or np.unique(load.offsets).size < load.offsets.size:
        return np.zeros(0, int)
    groups = batch.group[load.lanes]
    return np.flatnonzero(~needed & np.isin(groups, groups[needed]))


def _through_memory(access: Touch, batch: Batch, live: Array | None, shared: dict[Buffer, Array]) -> Array | None:
    """Carries need back over one access. For a store, gives the lanes whose value is needed."""
    window, needed = access.window, np.zeros(batch.size, bool)
    if not window.stride:
        needed[access.lanes] = True
        return needed if access.store else None
    wanted = shared.setdefault(window.buffer, np.zeros(window.buffer.data.size, bool))
    starts = access.offsets + batch.group[access.lanes] * window.stride
    places = np.clip(starts[:, None] + np.arange(access.size), 0, max(wanted.size - 1, 0))
    if not wanted.size or (live is None and not access.store):
        return None
    if live is not None and not access.store:
        wanted[places[live[access.lanes]] if not access.by_data else slice(None)] = True
        return None
    needed[access.lanes] = wanted[places].any(axis=1) | (not access.certain)
    wanted[places] &= not access.certain
    return needed


def _short_groups(load: Touch, batch: Batch) -> Iterator[tuple[Touch, int, Fault]]:
    """A last SIMD group that gathers as the first does, but has too few threads to fetch every partial result."""
    offsets = np.full(batch.size, -1)
    offsets[load.lanes] = load.offsets
    for start in range(0, batch.size, batch.width):
        threads = int(batch.threads[start])
        whole, rest = divmod(threads, SIMD_WIDTH)
        if not rest or rest > whole:  # it has a lane for each SIMD group
            continue
        first, last = offsets[start : start + SIMD_WIDTH], start + whole * SIMD_WIDTH
        if first[rest] > first[0] >= 0 and np.array_equal(first[:rest], offsets[last : last + rest]):
            window = load.window
            message = (
                f"with {threads} threads, the last SIMD group has {rest} to gather the {whole + 1} partial results in "
                f"`{window.name}`, so its own result lacks {element(window, int(first[rest]))}"
            )
            yield load, last, Fault(_RULE, "error", message, load.line, window.name, window.space, window.slot)
