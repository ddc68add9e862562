"""Gives a concrete launch its memory, which makes it a dispatch that the interpreter can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from gridcheck.interpreter.buffers import Buffer, Texels
from gridcheck.interpreter.dispatch import BoundBuffer, Dispatch, Size
from gridcheck.ir.nodes import Function
from gridcheck.replay.concrete import BufferPlace, ConcreteLaunch, Copy, Image, Unsettled, Word

_GRID_BYTES = 12


def fill(buffer: Buffer, words: Iterable[Word]) -> Buffer:
    for word in words:
        if word.data is not None and (buffer.length is None or word.offset + len(word.data) <= buffer.length):
            buffer.put(word.offset, word.data)
    return buffer


def _inline(slot: int, copy: Copy) -> BoundBuffer:
    """Whether the copy is as long as its type is another rule's matter, so no length is stated."""
    return BoundBuffer(fill(Buffer.blank(f"the bytes at index {slot}", kept=copy.length or 1), copy.words))


def _indirect_grid(source: BoundBuffer) -> Size:
    words = source.buffer.known(source.offset, _GRID_BYTES)
    if words is None:
        raise Unsettled("the indirect grid")
    x, y, z = np.frombuffer(words, np.uint32).tolist()
    return x, y, z


def staged(
    launch: ConcreteLaunch,
    function: Function,
    binding: Callable[[BufferPlace], BoundBuffer],
    texture: Callable[[Image], Texels],
) -> Dispatch:
    """An indirect grid is read now, so the launches before must have run."""
    return Dispatch(
        function,
        _indirect_grid(binding(launch.grid)) if isinstance(launch.grid, BufferPlace) else launch.grid,
        launch.threads,
        launch.counts_threads,
        {slot: binding(b) if isinstance(b, BufferPlace) else _inline(slot, b) for slot, b in launch.bindings.items()},
        launch.scratch,
        {slot: copy.data for slot, copy in launch.constants.items()},
        {slot: texture(image) for slot, image in launch.textures.items()},
    )
