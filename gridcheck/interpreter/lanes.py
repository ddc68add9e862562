"""The threads that run together, and the subsets of them that take a path."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from gridcheck.interpreter.dispatch import Dispatch, Size
from gridcheck.interpreter.scalars import Array
from gridcheck.ir.metal import SIMD_WIDTH

QUAD_WIDTH = 4


class Mask:
    """The lanes on a path. If it is `guessed`, invented data chose them, and it is followed even with none."""

    __slots__ = ("_lanes", "count", "guessed", "on")

    def __init__(self, on: Array, guessed: bool = False) -> None:
        self.on, self.count, self.guessed = on, int(np.count_nonzero(on)), guessed
        self._lanes: Array | None = None

    @property
    def lanes(self) -> Array:
        if self._lanes is None:
            self._lanes = np.flatnonzero(self.on)
        return self._lanes


GONE = Mask(np.zeros(0, bool))  # no path gets here


def union(masks: list[Mask]) -> Mask:
    live = [mask for mask in masks if mask is not GONE]
    if len(live) < 2:
        return live[0] if live else GONE
    return Mask(np.logical_or.reduce([mask.on for mask in live]), any(mask.guessed for mask in live))


class Batch:
    """Whole threadgroups. Each takes `width` lanes, a whole number of SIMD groups, of which some may hold no thread.

    `first` counts the threadgroups that ran before. Positions and sizes have one row for each axis.
    """

    def __init__(self, dispatch: Dispatch, groups: Array, first: int) -> None:
        self.dispatch, self.groups, self.first = dispatch, groups, first
        self.width = group_width(dispatch)
        self.size = self.width * groups.shape[1]
        self.group, self.flat = np.divmod(np.arange(self.size), self.width)
        self.asked = np.array(dispatch.threads)[:, None]
        sizes = np.broadcast_to(self.asked, groups.shape)
        if dispatch.counts_threads:
            sizes = np.minimum(sizes, np.array(dispatch.grid)[:, None] - groups * self.asked)
        self.sizes: Array = sizes[:, self.group]
        self.threads: Array = self.sizes.prod(axis=0)
        self.launched = Mask(self.flat < self.threads)

    @cached_property
    def local(self) -> Array:
        x, y, _ = self.sizes
        return np.stack([self.flat % x, self.flat // x % y, self.flat // (x * y)])

    def builtin(self, attribute: str) -> Array:
        """The value of a built-in parameter, with one row for each component."""
        return np.atleast_2d(_BUILTINS[attribute](self))


def is_builtin(attribute: str) -> bool:
    return attribute in _BUILTINS


def group_width(dispatch: Dispatch) -> int:
    threads = map(min, dispatch.threads, dispatch.grid) if dispatch.counts_threads else dispatch.threads
    return -(-math.prod(threads) // SIMD_WIDTH) * SIMD_WIDTH


def group_at(dispatch: Dispatch, serial: int) -> Size:
    """The position of the threadgroup that runs after `serial` others."""
    if dispatch.groups is not None:
        return dispatch.groups[serial]
    x, y, _ = dispatch.group_counts
    return serial % x, serial // x % y, serial // (x * y)


def batches(dispatch: Dispatch, lanes: int) -> Iterator[Batch]:
    total = dispatch.group_total
    together = max(1, lanes // group_width(dispatch)) if total else 1
    for first in range(0, total, together):
        groups = [group_at(dispatch, serial) for serial in range(first, min(total, first + together))]
        yield Batch(dispatch, np.array(groups).T, first)


def _threads_per_grid(batch: Batch) -> Array:
    grid = np.array(batch.dispatch.grid)[:, None]
    return grid if batch.dispatch.counts_threads else grid * batch.asked


_BUILTINS: dict[str, Callable[[Batch], Array]] = {
    "threadgroup_position_in_grid": lambda b: b.groups[:, b.group],
    "thread_position_in_threadgroup": lambda b: b.local,
    "thread_position_in_grid": lambda b: b.groups[:, b.group] * b.asked + b.local,
    "threads_per_threadgroup": lambda b: b.sizes,
    "dispatch_threads_per_threadgroup": lambda b: b.asked,
    "threadgroups_per_grid": lambda b: np.array(b.dispatch.group_counts)[:, None],
    "threads_per_grid": _threads_per_grid,
    "thread_index_in_threadgroup": lambda b: b.flat,
    "thread_index_in_simdgroup": lambda b: b.flat % SIMD_WIDTH,
    "simdgroup_index_in_threadgroup": lambda b: b.flat // SIMD_WIDTH,
    "thread_index_in_quadgroup": lambda b: b.flat % QUAD_WIDTH,
    "quadgroup_index_in_threadgroup": lambda b: b.flat // QUAD_WIDTH,
    "threads_per_simdgroup": lambda b: np.array([SIMD_WIDTH]),
    "thread_execution_width": lambda b: np.array([SIMD_WIDTH]),
    "simdgroups_per_threadgroup": lambda b: -(-b.threads // SIMD_WIDTH),
    "dispatch_simdgroups_per_threadgroup": lambda b: -(-b.asked.prod(axis=0) // SIMD_WIDTH),
    "quadgroups_per_threadgroup": lambda b: -(-b.threads // QUAD_WIDTH),
    "dispatch_quadgroups_per_threadgroup": lambda b: -(-b.asked.prod(axis=0) // QUAD_WIDTH),
}
