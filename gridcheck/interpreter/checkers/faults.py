"""What a checker finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from gridcheck.interpreter.dispatch import Dispatch
from gridcheck.interpreter.events import Line, Probe, Space
from gridcheck.interpreter.lanes import Batch, group_at, group_width
from gridcheck.ir.nodes import Location


@dataclass(frozen=True)
class Fault:
    """Something that a run did wrong in `memory`, which is the kernel's name for it. `other` is a race's earlier line.

    A fault with a `probe` is about a read, which does harm only if its value reaches an output. `slot` is the index
    that the host binds the memory at.
    """

    rule: str
    severity: Literal["error", "warning"]
    message: str
    line: Line
    memory: str
    space: Space
    slot: int | None = None
    other: Line | None = None
    probe: Probe | None = field(default=None, compare=False)
    by_data: bool = False  # it depends on what a buffer holds
    of_reduction: bool = False  # it is one only if the kernel reduces, which a small shape cannot tell

    @property
    def at(self) -> Location:
        return self.line.at

    @property
    def function(self) -> str:
        return self.line.function


def point(coordinates: tuple[int, ...], bounds: tuple[int, ...]) -> str:
    """A position, without the trailing axes that have one place only."""
    used = max((axis for axis, size in enumerate(bounds) if size > 1 or coordinates[axis]), default=0) + 1
    return str(coordinates[0]) if used == 1 else f"({', '.join(map(str, coordinates[:used]))})"


def serial_of(batch: Batch, lane: int) -> int:
    """A number for a thread that no other of the dispatch has."""
    return batch.first * batch.width + lane


def thread_name(dispatch: Dispatch, serial: int) -> str:
    group, flat = divmod(serial, group_width(dispatch))
    position, counts, sizes = group_at(dispatch, group), dispatch.group_counts, dispatch.threads
    if dispatch.counts_threads:
        x, y, z = (min(size, total - at * size) for size, total, at in zip(sizes, dispatch.grid, position, strict=True))
        sizes = x, y, z
    thread = point((flat % sizes[0], flat // sizes[0] % sizes[1], flat // (sizes[0] * sizes[1])), sizes)
    return f"thread {thread}" + (f" of threadgroup {point(position, counts)}" if max(counts) > 1 else "")
