"""Loads and stores of device and threadgroup memory, for the lanes that take part."""

from __future__ import annotations

import numpy as np

from gridcheck.interpreter.buffers import GUESSED, MISSING, WRITTEN
from gridcheck.interpreter.events import Touch, Window
from gridcheck.interpreter.layout import Packing
from gridcheck.interpreter.scalars import Array, Number, Scalar
from gridcheck.interpreter.stop import TooLarge

_EACH_BYTE = {size: int.from_bytes(b"\1" * size, "little") for size in (1, 2, 4, 8)}
_APART = 52  # two inputs do not get the same data


def invented(scalar: Scalar, offsets: Array) -> Array:
    """Data for where none is given. Floats differ from place to place. An integer may be a count or an index."""
    if scalar.floating:
        values: Array = scalar.of(((offsets * 40503 >> 5) % 61 + 32) / 64)
        return values
    return np.ones(offsets.shape, scalar.make)


def garbage(scalar: Scalar, loud: bool, low: bool = False) -> Number:
    """What a read outside the memory, or of unset threadgroup memory, gives. It is finite, so that 0 × it is 0."""
    return scalar.make(scalar.of(0 if not loud else 85 if not low else -85 if scalar.floating else 1))


def constant(window: Window, offset: int, layout: Packing) -> Number | None:
    """A scalar of the `constant` address space, if it has a value. Kernels read their arguments so, over and over."""
    buffer = window.buffer
    if not (window.constant and layout.single and 0 <= offset <= buffer.data.size - layout.extent):
        return None
    scalar = layout.parts[0][1]
    data, state = buffer.views(scalar.stored)
    return None if state[offset] or buffer.guessed else scalar.decode(data[offset])


class Transfer:
    """Fits one access to its buffer. `groups` has each lane's threadgroup."""

    def __init__(self, access: Touch, lowest: int, highest: int, groups: Array, most_bytes: int) -> None:
        window, size = access.window, access.size
        self.access, self.buffer = access, window.buffer
        self.places = access.offsets + groups[access.lanes] * window.stride if window.stride else access.offsets
        end = highest + size
        if lowest < 0 or (window.length is not None and end > window.length):
            access.outside = ~self._inside(0, size)
            end = min(end, window.length or end)
        if not window.stride:
            buffer = self.buffer
            if access.certain:
                buffer.reached = max(buffer.reached, end)
            if end > buffer.data.size:
                if buffer.kept is None and end > most_bytes:
                    raise TooLarge(f"`{window.name}` would take {end:,} bytes, over the limit of {most_bytes:,}")
                buffer.reserve(min(end, buffer.kept or end))
        self.whole = access.outside is None and (window.stride > 0 or end <= self.buffer.data.size)

    def _inside(self, offset: int, size: int) -> Array:
        offsets, length = self.access.offsets + offset, self.access.window.length
        inside: Array = offsets >= 0 if length is None else (offsets >= 0) & (offsets + size <= length)
        return inside

    def _held(self, offset: int, size: int) -> Array:
        held: Array = self._inside(offset, size) & (self.places + offset + size <= self.buffer.data.size)
        return held

    def read(self, offset: int, scalar: Scalar, loud: bool, plausible: bool) -> tuple[Array, bool]:
        """One scalar for each lane, and whether any depends on invented data."""
        data, state = self.buffer.views(scalar.stored)
        places = self.places + offset if offset else self.places
        ones = _EACH_BYTE[scalar.size]
        if self.whole:
            values, states = data[places], state[places]
        else:
            held = self._held(offset, scalar.size)
            values, states = np.zeros(places.size, scalar.stored), np.full(places.size, MISSING, state.dtype)
            values[held], states[held] = data[places[held]], state[places[held]]
        values = scalar.decode(values)
        seen = int(np.bitwise_or.reduce(states))
        if seen & MISSING * ones:
            missing = states & state.dtype.type(MISSING * ones) != 0
            shared = self.access.window.space == "threadgroup"
            own = places + _APART * (self.access.window.slot or 0)
            made_up = garbage(scalar, loud) if shared and not plausible else invented(scalar, own)
            values = np.where(missing, made_up, values)
            if self.access.outside is not None:
                inside = self._inside(offset, scalar.size)
                values, missing = np.where(inside, values, garbage(scalar, loud, plausible)), missing & inside
            self.access.invented |= bool(missing.any())
            if shared and not self.buffer.maybe_set and missing.any():
                self.access.unset = missing if self.access.unset is None else self.access.unset | missing
        return values, self.buffer.guessed or bool(seen & (MISSING | GUESSED) * ones)

    def write(self, offset: int, scalar: Scalar, values: Number, guess: bool) -> None:
        data, state = self.buffer.views(scalar.stored)
        places, encoded = self.places + offset if offset else self.places, scalar.encode(values)
        if not self.whole:
            held = self._held(offset, scalar.size)
            places, encoded = places[held], encoded[held] if encoded.ndim else encoded
        data[places] = encoded
        state[places] = (WRITTEN | GUESSED * guess) * _EACH_BYTE[scalar.size]
