"""The memory that outlives a dispatch."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gridcheck.interpreter.scalars import Array

# What is known of one byte.
MISSING = 1  # nothing gave it a value
GUESSED = 2  # its value depends on invented data
WRITTEN = 4  # a kernel stored it


@dataclass(eq=False)
class Buffer:
    """`length` is what the code or the user states. `data` and `state` grow with the accesses.

    A read of a byte that is MISSING gives an invented value, on which no finding may rest. With `kept`, only that many
    bytes are remembered: the rest are always MISSING, which lets a few threadgroups of a huge launch run.
    """

    name: str
    length: int | None
    data: Array
    state: Array
    kept: int | None = None
    zeroed: bool = False  # it starts as zeros, as a new buffer of Metal's does
    reached: int = 0  # the end of the furthest access
    guessed: bool = False  # invented data chose where, or whether, something was stored
    maybe_set: bool = False  # and that store was no update, so it may be the first at any place
    _views: dict[Any, tuple[Array, Array]] = field(default_factory=dict, repr=False)

    @staticmethod
    def holding(name: str, contents: Array | bytes) -> Buffer:
        data = np.frombuffer(contents if isinstance(contents, bytes) else contents.tobytes(), np.uint8).copy()
        return Buffer(name, data.size, data, np.zeros(data.size, np.uint8))

    @staticmethod
    def blank(name: str, length: int | None = None, kept: int | None = None) -> Buffer:
        return Buffer(name, length, np.zeros(0, np.uint8), np.zeros(0, np.uint8), kept)

    @property
    def written(self) -> Array:
        written: Array = self.state & WRITTEN != 0
        return written

    def put(self, offset: int, contents: bytes) -> None:
        """Gives some bytes a value, as the host does."""
        end = offset + len(contents)
        self.reserve(end)
        self.data[offset:end] = np.frombuffer(contents, np.uint8)
        self.state[offset:end] = 0

    def known(self, offset: int, size: int) -> bytes | None:
        """Some bytes, if all have a value that owes nothing to invented data."""
        if self.zeroed and offset + size <= (self.length or 0):
            self.reserve(offset + size)
        state = self.state[offset : offset + size]
        whole = state.size == size and not self.guessed and not (state & (MISSING | GUESSED)).any()
        return self.data[offset : offset + size].tobytes() if whole else None

    def reserve(self, size: int) -> None:
        if size > self.data.size:
            room = max(size, min(2 * self.data.size, self.length or 1 << 62, self.kept or 1 << 62)) - self.data.size
            self.data = np.concatenate([self.data, np.zeros(room, np.uint8)])
            self.state = np.concatenate([self.state, np.full(room, 0 if self.zeroed else MISSING, np.uint8)])
            self._views.clear()

    def views(self, dtype: Any) -> tuple[Array, Array]:
        """The data and the state as words of a type, indexed by their first byte, aligned or not."""
        found = self._views.get(dtype)
        if found is None:
            size = np.dtype(dtype).itemsize
            shape = (max(0, self.data.size - size + 1),)
            data = np.ndarray(shape, dtype, self.data, strides=(1,))
            found = self._views[dtype] = data, np.ndarray(shape, f"u{size}", self.state, strides=(1,))
        return found

    def copy(self) -> Buffer:
        return replace(self, data=self.data.copy(), state=self.state.copy(), _views={})


@dataclass(frozen=True, eq=False)
class Texels:
    """`size` is the width, the height, and the depth or number of slices. A texel is four words of 32 bits.

    A size that is not `stated` was made up for the run, and supports no finding.
    """

    buffer: Buffer
    size: tuple[int, int, int]
    stated: bool = True


TEXEL_BYTES = 16
