"""What a run did."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from gridcheck.interpreter.events import Arrival, Observer, Touch, Window
from gridcheck.interpreter.lanes import Batch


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
