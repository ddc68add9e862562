"""Gives a concrete launch its memory, which makes it a dispatch that the interpreter can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from gridcheck.interpreter.buffers import Buffer, Texture
from gridcheck.interpreter.dispatch import Binding, Dispatch, Size
from gridcheck.ir.nodes import Function
from gridcheck.replay.concrete import ConcreteLaunch, Copy, Image, Piece, Slice, Unsettled

_GRID_BYTES = 12


def fill(buffer: Buffer, pieces: Iterable[Piece]) -> Buffer:
    for piece in pieces:
        if piece.data is not None and (buffer.length is None or piece.offset + len(piece.data) <= buffer.length):
            buffer.put(piece.offset, piece.data)
    return buffer


def _inline(slot: int, copy: Copy) -> Binding:
    """Whether the copy is as long as its type is another rule's matter, so no length is stated."""
    return Binding(fill(Buffer.blank(f"the bytes at index {slot}", kept=copy.length or 1), copy.pieces))


def _indirect_grid(source: Binding) -> Size:
    words = source.buffer.known(source.offset, _GRID_BYTES)
    if words is None:
        raise Unsettled("the indirect grid")
    x, y, z = np.frombuffer(words, np.uint32).tolist()
    return x, y, z


def staged(
    launch: ConcreteLaunch,
    function: Function,
    binding: Callable[[Slice], Binding],
    texture: Callable[[Image], Texture],
) -> Dispatch:
    """An indirect grid is read now, so the launches before must have run."""
    return Dispatch(
        function,
        _indirect_grid(binding(launch.grid)) if isinstance(launch.grid, Slice) else launch.grid,
        launch.threads,
        launch.counts_threads,
        {slot: binding(b) if isinstance(b, Slice) else _inline(slot, b) for slot, b in launch.bindings.items()},
        launch.scratch,
        {slot: copy.data for slot, copy in launch.constants.items()},
        {slot: texture(image) for slot, image in launch.textures.items()},
    )
