"""A thread's own variables. They are held as typed cells, which are split into bytes only when a cast asks for it."""

from __future__ import annotations

from functools import partial

from gridcheck.interpreter.flow import Flow, Value, plain
from gridcheck.interpreter.lanes import Mask
from gridcheck.interpreter.scalars import BYTE, Scalar, from_bytes, reinterpret, to_bytes

_WIDEST = 8


class Private:
    """One variable of every thread. `mask` declared it, so a store under the same mask need keep no old value."""

    __slots__ = ("address", "cells", "guessed", "mask", "name", "size", "unit", "width")

    def __init__(self, name: str, size: int, unit: int, address: int, mask: Mask) -> None:
        self.name, self.size, self.unit, self.address, self.mask = name, size, unit, address, mask
        self.cells: dict[int, tuple[Scalar, Value]] = {}
        self.width = 0  # the size of every cell while they are alike and aligned, so that none overlap; or else -1
        self.guessed = False  # invented data chose where something was stored

    def get(self, offset: int, scalar: Scalar, flow: Flow) -> Value | None:
        """None if a part of it was never set."""
        cell = self.cells.get(offset)
        if cell is not None and cell[0].size == scalar.size:
            return cell[1] if cell[0] is scalar else flow.apply(reinterpret_as(cell[0], scalar), cell[1])
        if self.width in (0, scalar.size) and offset % scalar.size == 0:
            return None
        found: dict[int, Value] = {}
        for start in self._overlapping(offset, scalar.size):
            found.update(self._bytes(start, flow))
        parts = [found.get(offset + index) for index in range(scalar.size)]
        if all(part is None for part in parts):
            return None
        return flow.apply(lambda *items: from_bytes(list(items), scalar), *(0 if p is None else p for p in parts))

    def set(self, offset: int, scalar: Scalar, value: Value, flow: Flow) -> None:
        cell = self.cells.get(offset)
        if cell is None or cell[0].size != scalar.size:
            if self.width in (0, scalar.size) and offset % scalar.size == 0:
                self.width = scalar.size
            else:
                self._clear(offset, scalar.size, flow)
        self.cells[offset] = scalar, value

    def _clear(self, offset: int, size: int, flow: Flow) -> None:
        self.width = -1
        for start in self._overlapping(offset, size):
            if start < offset or start + self.cells[start][0].size > offset + size:
                self.cells.update({at: (BYTE, part) for at, part in self._bytes(start, flow).items()})
        for at in range(offset, offset + size):
            self.cells.pop(at, None)

    def _overlapping(self, offset: int, size: int) -> list[int]:
        cells = self.cells
        return [
            at for at in range(offset - _WIDEST + 1, offset + size) if at in cells and at + cells[at][0].size > offset
        ]

    def _bytes(self, start: int, flow: Flow) -> dict[int, Value]:
        scalar, value = self.cells[start]
        parts = to_bytes(plain(value), scalar)
        return {start + index: flow.derived(part, (value,)) for index, part in enumerate(parts)}


def reinterpret_as(source: Scalar, target: Scalar) -> partial[Value]:
    return partial(reinterpret, source=source, target=target)
