"""The state of a batch of threads: its paths, its calls and its memory.

An address is an integer, whose high bits say which variable or buffer it is in. So pointers are stored, compared and
chosen like any other number.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.dispatch import LANES_PER_STEP, RunLimits
from gridcheck.interpreter.events import Line, Observer, Outlier, Probe, Touch, Window, read_key
from gridcheck.interpreter.flow import Flow, Guess, Value, guessed, plain
from gridcheck.interpreter.lanes import GONE, Batch, Mask
from gridcheck.interpreter.layout import Packing
from gridcheck.interpreter.private import Private
from gridcheck.interpreter.scalars import ADDRESS, Array, Number, Scalar, choose, operation
from gridcheck.interpreter.stop import Stop, TooLarge
from gridcheck.interpreter.windows import Transfer, constant, garbage
from gridcheck.ir.nodes import Function, Global, Variable

OFFSET_BITS = 44
_OFFSETS = (1 << OFFSET_BITS) - 1
_MIDDLE = 1 << OFFSET_BITS - 1  # where offset 0 lies, so that a pointer can go below it
_FIRST_PRIVATE = 1 << 12
_add = operation("+", ADDRESS)


@dataclass(slots=True, eq=False)
class Activation:
    """One call. `scope` has the address for a reference, and the memory for any other variable."""

    function: str
    caller: Line | None
    mask: Mask
    scope: dict[Variable, Any] = field(default_factory=dict)
    this: Value = 0
    result: Value = None
    returns: int = 0
    breaks: list[Mask] = field(default_factory=list)
    continues: list[Mask] = field(default_factory=list)


class Gpu:
    def __init__(
        self, batch: Batch, limits: RunLimits, observers: Sequence[Observer], flow: Flow, probes: Collection[Probe]
    ) -> None:
        self.batch, self.limits, self.observers, self.flow = batch, limits, observers, flow
        self.loud = {probe.at for probe in probes if probe.reads is None}
        self._plausible = any(probe.plausible for probe in probes)
        self._last_loaded: Value | None = None  # the address of the latest load, by which an update is known
        self._spoiled = [(probe.at, np.sort(probe.reads)) for probe in probes if probe.reads is not None]
        self.mask = self.running = batch.launched
        self.at = batch.dispatch.function.at
        self.frame = self.outermost = Activation(batch.dispatch.function.name, None, self.mask)
        self.depth = 0
        self.steps, self.step_cost = 0, -(-batch.size // LANES_PER_STEP)
        self.memories: dict[int, Private | Window] = {}
        self.windows: list[Window] = []
        self.top = _FIRST_PRIVATE
        self.statics: dict[Global | Variable, Window] = {}
        self.functions: list[Function] = []

    @property
    def line(self) -> Line:
        return Line(self.at, self.frame.function, self.frame.caller)

    def check_steps(self) -> None:
        if self.steps > self.limits.steps:
            raise TooLarge(f"the run takes more than the limit of {self.limits.steps:,} steps")

    # Paths

    def split(self, condition: Value) -> tuple[Mask, Mask]:
        """The current lanes for which a condition holds, and the rest.

        Where invented data has a say, both sides are followed, so that all that either may assign becomes a Guess.
        """
        mask = self.mask
        if type(condition) is Guess:
            on = mask.on & (self.flow.decide(condition, mask.on) != 0)
            return Mask(on, True), Mask(mask.on ^ on, True)
        if type(condition) is not np.ndarray:
            return (mask, GONE) if condition else (GONE, mask)
        taken = Mask(mask.on & condition, mask.guessed)
        if not mask.guessed and taken.count in (0, mask.count):
            return (mask, GONE) if taken.count else (GONE, mask)
        return taken, Mask(mask.on ^ taken.on, mask.guessed)

    def select(self, on: Array, then: Value, otherwise: Value, scalar: Scalar) -> Value:
        if type(then) is not Guess and type(otherwise) is not Guess:
            return choose(on, then, otherwise, scalar)
        sources = [(then, lambda live: live & on), (otherwise, lambda live: live & ~on)]
        node = self.flow.node([(value.node, route) for value, route in sources if type(value) is Guess])
        return Guess(choose(on, plain(then), plain(otherwise), scalar), node)

    def merge(self, on: Array, then: Value, otherwise: Value, layout: Packing) -> Value:
        if layout.single:
            return self.select(on, then, otherwise, layout.parts[0][1])
        return [self.select(on, a, b, scalar) for a, b, (_, scalar) in zip(then, otherwise, layout.parts, strict=True)]

    def spread(self, value: Value, scalar: Scalar) -> Array:
        """A value as an array, even if all lanes agree."""
        number = plain(value)
        return number if type(number) is np.ndarray else np.full(self.batch.size, number, scalar.make)

    # Memory

    def allocate(self, name: str, size: int, unit: int = 1) -> Private:
        """A variable that lives until `top` is set back."""
        self.top += 1
        made = self.memories[self.top] = Private(name, size, unit, (self.top << OFFSET_BITS) + _MIDDLE, self.mask)
        return made

    def open(self, window: Window) -> Window:
        self.windows.append(window)
        if len(self.windows) >= _FIRST_PRIVATE:
            raise TooLarge("the kernel has too many buffers and constants")
        self.memories[len(self.windows)] = window
        window.address = (len(self.windows) << OFFSET_BITS) + _MIDDLE + window.start
        return window

    def open_shared(self, name: str, size: int, unit: int, stated: bool = True, slot: int | None = None) -> Window:
        total = size * self.batch.groups.shape[1]
        if total > self.limits.memory:
            raise TooLarge(f"`{name}` would take {size:,} bytes in each threadgroup")
        buffer = Buffer.blank(name, size if stated else None)
        buffer.reserve(total)
        return self.open(Window(name, "threadgroup", buffer, size, unit, slot, stride=max(size, 1)))

    def in_threadgroup(self, addresses: Array) -> Array:
        return np.isin(addresses >> OFFSET_BITS, [w.address >> OFFSET_BITS for w in self.windows if w.stride])

    def temporary(self, value: Value, layout: Packing) -> int:
        made = self.allocate("a temporary", layout.extent)
        self.put(made, 0, layout, value)
        return made.address

    def load(self, address: Value, layout: Packing, atomic: bool = False) -> Value:
        if type(address) is int:
            memory = self.memories.get(address >> OFFSET_BITS)
            offset = (address & _OFFSETS) - _MIDDLE
            if type(memory) is Private:
                return self.get(memory, offset, layout)
            if type(memory) is Window and (known := constant(memory, offset, layout)) is not None:
                return known
        whole, result = self.mask, None
        for memory, offsets, lowest, highest in self._targets(address):
            if type(memory) is Private:
                part = self.get(memory, lowest, layout)
            else:
                assert isinstance(memory, Window)
                access = self._access(memory, False, atomic, offsets, layout)
                access.by_data = type(address) is Guess
                part = self._read(Transfer(access, lowest, highest, self.batch.group, self.limits.memory))
            result = part if result is None else self.merge(self.mask.on, part, result, layout)
        self.mask, self._last_loaded = whole, address
        if result is None:
            zeros = [Guess(scalar.zero) for _, scalar in layout.parts]
            return zeros[0] if layout.single else zeros
        return guessed(result) if type(address) is Guess else result

    def store(self, address: Value, layout: Packing, value: Value, atomic: bool = False, sums: bool = False) -> None:
        if type(address) is int:
            memory = self.memories.get(address >> OFFSET_BITS)
            if type(memory) is Private:
                self.put(memory, (address & _OFFSETS) - _MIDDLE, layout, value)
                return
        whole = self.mask
        for memory, offsets, lowest, highest in self._targets(address):
            if type(memory) is Private:
                self.put(memory, lowest, layout, value)
            else:
                assert isinstance(memory, Window)
                access = self._access(memory, True, atomic, offsets, layout)
                access.by_data, access.accumulates = type(address) is Guess, sums
                self._write(Transfer(access, lowest, highest, self.batch.group, self.limits.memory), value)
        self.mask = whole
        if type(address) is Guess or whole.guessed:
            for key in np.unique(np.atleast_1d(plain(address)) >> OFFSET_BITS).tolist():
                if (memory := self.memories.get(key)) is not None:
                    (memory.buffer if isinstance(memory, Window) else memory).guessed = True
                    if isinstance(memory, Window) and address is not self._last_loaded:
                        memory.buffer.maybe_set = True

    def _targets(self, address: Value) -> Iterator[tuple[Private | Window, Array, int, int]]:
        """Each memory that the lanes point into, with their offsets and the range of those. Sets the mask to them.

        In a thread's own variable, each offset comes by itself.
        """
        whole = self.mask
        certain = type(address) is not Guess and not whole.guessed
        number = self.flow.decide(address, whole.on) if type(address) is Guess else address
        pending = [whole] if whole.count else []
        while pending:
            mask = pending.pop()
            if type(number) is int:
                addresses, lowest, highest = np.full(mask.count, number), number, number
            else:
                addresses = number if mask.count == number.size else number[mask.lanes]
                lowest, highest = int(addresses.min()), int(addresses.max())
            self.steps += self.step_cost
            key = lowest >> OFFSET_BITS
            memory = self.memories.get(key)
            if lowest != highest and (type(memory) is Private or key != highest >> OFFSET_BITS):
                first = number == lowest if type(memory) is Private else number >> OFFSET_BITS == key
                pending += [Mask(mask.on & ~first, mask.guessed), Mask(mask.on & first, mask.guessed)]
            elif memory is not None:
                base = (key << OFFSET_BITS) + _MIDDLE
                self.mask = mask if certain or mask.guessed else Mask(mask.on, True)
                yield memory, addresses - base, lowest - base, highest - base
            elif certain:
                raise Stop("the kernel follows a null pointer, or one to a buffer that is not bound")

    def _access(self, window: Window, store: bool, atomic: bool, offsets: Array, layout: Packing) -> Touch:
        return Touch(window, self.line, store, atomic, self.mask.lanes, offsets, layout, not self.mask.guessed)

    def _read(self, transfer: Transfer) -> Value:
        access, size = transfer.access, self.batch.size
        loud, values = self.at in self.loud, []
        for offset, scalar in access.layout.parts:
            numbers, guess = transfer.read(offset, scalar, loud, loud and self._plausible)
            for at, reads in self._spoiled:
                if at == self.at and reads.size:
                    own = read_key(self.batch.first * self.batch.width + access.lanes, access.offsets)
                    listed = reads[np.minimum(np.searchsorted(reads, own), reads.size - 1)] == own
                    numbers = np.where(listed, garbage(scalar, True, self._plausible), numbers)
            if numbers.size == 1 or (not guess and not scalar.floating and (numbers == numbers[0]).all()):
                number = scalar.of(numbers[0])
            elif numbers.size == size:
                number = numbers
            else:
                number = np.zeros(size, scalar.make)
                number[access.lanes] = numbers
            if guess:
                access.node = access.node or self.flow.node()
            values.append(Guess(number, access.node) if guess else number)
        for observer in self.observers:
            observer.access(access)
        return values[0] if access.layout.single else values

    def _write(self, transfer: Transfer, value: Value) -> None:
        access = transfer.access
        values = [value] if access.layout.single else value
        for (offset, scalar), item in zip(access.layout.parts, values, strict=True):
            number = plain(item)
            if type(number) is np.ndarray and number.size != access.lanes.size:
                number = number[access.lanes]
            access.values.append(number)
            transfer.write(offset, scalar, number, type(item) is Guess)
        access.node = self.flow.node([(item.node, None) for item in values if type(item) is Guess])
        for observer in self.observers:
            observer.access(access)

    def get(self, memory: Private, offset: int, layout: Packing) -> Value:
        if offset < 0 or offset + layout.extent > memory.size:
            self._stray(memory, offset, False)
        if layout.single:
            cell = memory.cells.get(offset)
            if cell is not None and cell[0] is layout.parts[0][1] and not memory.guessed:
                return cell[1]
        values = []
        for start, scalar in layout.parts:
            value = memory.get(offset + start, scalar, self.flow)
            if value is None:
                inside = 0 <= offset + start < memory.size
                value = Guess(scalar.zero if inside else scalar.of(garbage(scalar, self.at in self.loud)))
            values.append(guessed(value) if memory.guessed else value)
        return values[0] if layout.single else values

    def put(self, memory: Private, offset: int, layout: Packing, value: Value) -> None:
        outside = offset < 0 or offset + layout.extent > memory.size
        if outside:
            self._stray(memory, offset, True)
        mask, flow = self.mask, self.flow
        narrower = mask is not memory.mask
        partial = narrower and mask.count < memory.mask.count and mask.count < self.running.count
        for (start, scalar), item in zip(layout.parts, (value,) if layout.single else value, strict=True):
            if outside and not 0 <= offset + start <= memory.size - scalar.size:
                continue
            if partial and (old := memory.get(offset + start, scalar, flow)) is not None:
                item = self.select(mask.on, item, old, scalar)
            memory.set(offset + start, scalar, guessed(item) if narrower and mask.guessed else item, flow)

    def _stray(self, memory: Private, offset: int, store: bool) -> None:
        index, bound = offset // memory.unit, memory.size // memory.unit
        if not self.mask.guessed:
            self.report(Outlier(memory.name, "thread", self.line, store, int(self.mask.lanes[0]), (index,), (bound,)))

    def report(self, stray: Outlier) -> None:
        for observer in self.observers:
            observer.stray(stray)

    def exchange(self) -> None:
        for observer in self.observers:
            observer.exchange()

    def uniform(self, value: Value, what: str) -> Number:
        """A value that the current lanes must agree on, and that invented data has no say in."""
        if type(value) is np.ndarray:
            values = value[self.mask.lanes] if self.mask.count else value[:1]
            value = values[0].item() if (values == values[0]).all() else None
        if value is None or type(value) is Guess:
            raise Stop(f"{what} differs between threads, or depends on data")
        return value


def moved(m: Gpu, address: Value, index: Value, size: int) -> Value:
    """An address `index` elements on."""
    if type(address) is Guess or type(index) is Guess:
        return m.flow.derived(moved(m, plain(address), plain(index), size), (address, index))
    if type(index) is int:
        return _add(address, ADDRESS.wrap(index * size)) if index else address
    return address + index.astype(np.int64) * size
