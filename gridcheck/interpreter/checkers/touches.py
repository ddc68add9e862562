"""The bytes of device memory that a run reads and writes, however far apart they lie."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.events import Observer, Touch
from gridcheck.interpreter.scalars import Array


class Touches(Observer):
    """`doubted` has each buffer, with whether it was a store, where invented data chose some access."""

    def __init__(self) -> None:
        self._accesses: dict[tuple[Buffer, bool], list[Touch]] = defaultdict(list)
        self.doubted: set[tuple[Buffer, bool]] = set()

    def access(self, access: Touch) -> None:
        if access.certain and access.window.space != "threadgroup":
            self._accesses[access.window.buffer, access.store].append(access)
        elif not access.certain:
            self.doubted.add((access.window.buffer, access.store))

    def of(self, buffer: Buffer, store: bool) -> list[Touch]:
        return self._accesses.get((buffer, store), [])

    def reach(self, buffer: Buffer, store: bool, offsets: Array, size: int = 1) -> Array:
        """For each offset, whether any of the `size` bytes from there on is touched."""
        return overlaps(self.of(buffer, store), offsets, size)


def overlaps(accesses: list[Touch], offsets: Array, size: int) -> Array:
    if not accesses:
        return np.zeros(offsets.shape, bool)
    starts = np.concatenate([access.offsets for access in accesses])
    ends = np.concatenate([access.offsets + access.size for access in accesses])
    order = np.argsort(starts)
    before = np.searchsorted(starts[order], offsets + size)
    found: Array = (before > 0) & (np.maximum.accumulate(ends[order])[before - 1] > offsets)
    return found
