"""What a run did, and who did it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.dispatch import Size
from gridcheck.interpreter.events import Arrival, Observer, Touch, Window
from gridcheck.interpreter.lanes import Batch, group_at


@dataclass
class Counts(Observer):
    """Totals over the threadgroups. `loads` and `stores` are in bytes, by buffer."""

    threadgroups: int = 0
    barriers: int = 0
    matrix_operations: int = 0
    threadgroup_bytes: int = 0  # what one threadgroup allocates
    loads: Counter[str] = field(default_factory=Counter)
    stores: Counter[str] = field(default_factory=Counter)
    unset_inputs: set[str] = field(default_factory=set)  # the buffers that were read where they have no value
    steps: int = 0

    def begin(self, batch: Batch) -> None:
        self._width = batch.width
        self.threadgroups += batch.size // batch.width

    def access(self, access: Touch) -> None:
        window = access.window
        if window.space != "threadgroup" and window.slot is not None:
            (self.stores if access.store else self.loads)[window.buffer.name] += access.size * access.lanes.size
            if access.invented:
                self.unset_inputs.add(window.buffer.name)

    def barrier(self, barrier: Arrival) -> None:
        self.barriers += int(barrier.mask.on.reshape(-1, self._width).any(axis=1).sum())

    def multiply(self, count: int) -> None:
        self.matrix_operations += count

    def end(self, windows: list[Window]) -> None:
        shared = sum(window.buffer.length or 0 for window in windows if window.space == "threadgroup")
        self.threadgroup_bytes = max(self.threadgroup_bytes, shared)


class Writers(Observer):
    """Which threadgroup last wrote each byte of a buffer. It may watch several dispatches in turn."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        self._batches: list[Batch] = []
        self._writers = np.zeros((2, 0), np.int32)  # the batch from 1, and the threadgroup in it

    def begin(self, batch: Batch) -> None:
        self._batches.append(batch)

    def access(self, access: Touch) -> None:
        if access.store and access.window.buffer is self._buffer:
            size = self._buffer.data.size
            if size > self._writers.shape[1]:
                self._writers = np.pad(self._writers, ((0, 0), (0, size - self._writers.shape[1])))
            places = (access.offsets[:, None] + np.arange(access.size)).ravel()
            held = (places >= 0) & (places < size)
            self._writers[0, places[held]] = len(self._batches)
            self._writers[1, places[held]] = self._batches[-1].group[access.lanes].repeat(access.size)[held]

    def writer(self, offset: int) -> tuple[str, Size] | None:
        """The kernel and the position of the threadgroup."""
        if offset >= self._writers.shape[1] or not self._writers[0, offset]:
            return None
        batch = self._batches[self._writers[0, offset] - 1]
        return batch.dispatch.function.name, group_at(batch.dispatch, batch.first + int(self._writers[1, offset]))
