"""What dispatch code launches for given arguments. Parity has no tile rule of its own: it asks a Dispatcher."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from gridcheck.interpreter.dispatch import Size
from gridcheck.interpreter.layout import scalar_of
from gridcheck.ir.types import FloatType, IntType
from gridcheck.replay.concrete import BufferPlace, ConcreteLaunch, Copy, Unsettled


class BufferOffset(NamedTuple):
    """A buffer, named by its parameter path (`buffers.y`), and a byte offset into it."""

    name: str
    offset: int


@dataclass(frozen=True)
class RecordedLaunch:
    """One dispatch. As in Metal, bindings and lengths set for an earlier dispatch stay until they are replaced."""

    kernel: str
    grid: Size | BufferOffset  # A slice holds the three uint32 counts of an indirect dispatch.
    threads: Size
    counts_threads: bool = False  # dispatchThreads rather than dispatchThreadgroups.
    constants: Mapping[int, np.generic] = field(default_factory=dict)
    threadgroup_memory: Mapping[int, int] = field(default_factory=dict)
    bindings: Mapping[int, bytes | BufferOffset] = field(default_factory=dict)


def recorded(launch: ConcreteLaunch, kernel: str, place: Callable[[BufferPlace], BufferOffset]) -> RecordedLaunch:
    """The launch for a back end that runs compiled kernels. Raises Unsettled if a part of it has no value."""
    if launch.textures:
        raise Unsettled("the format of a texture")
    lengths = {index: length for index, length in launch.scratch.items() if length is not None}
    if lengths != launch.scratch:
        raise Unsettled("a length of threadgroup memory")
    return RecordedLaunch(
        kernel,
        place(launch.grid) if isinstance(launch.grid, BufferPlace) else launch.grid,
        launch.threads,
        launch.counts_threads,
        dict(_constant(slot, copy) for slot, copy in launch.constants.items()),
        lengths,
        {
            index: place(bound) if isinstance(bound, BufferPlace) else _bytes(bound, f"the argument at index {index}")
            for index, bound in launch.bindings.items()
        },
    )


def _bytes(copy: Copy, what: str) -> bytes:
    if copy.data is None:
        raise Unsettled(what, next((word.open for word in copy.words if word.open is not None), None))
    return copy.data


def _constant(slot: int | str, copy: Copy) -> tuple[int, np.generic]:
    what = f"function constant {slot}"
    if not isinstance(slot, int) or not isinstance(copy.type, IntType | FloatType):
        raise Unsettled(f"the index or the type of {what}")
    is_bool = isinstance(copy.type, IntType) and copy.type.bits == 1
    return slot, np.frombuffer(_bytes(copy, what), np.bool_ if is_bool else scalar_of(copy.type).stored, 1)[0]


class Refused(Exception):
    """The dispatch code threw. The message is its own."""


class Dispatcher(Protocol):
    def launches(
        self, function: str, values: Mapping[str, int], environment: Mapping[str, str]
    ) -> list[RecordedLaunch]:
        """Return the launches of one call, in order, or raise Refused.

        `values` are keyed by parameter path (`shape.N`); enums and bools are given as integers.
        `environment` is all that getenv() sees.
        """
        ...
