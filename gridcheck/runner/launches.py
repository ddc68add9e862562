"""What dispatch code launches for given arguments. Parity has no tile rule of its own: it asks a Dispatcher."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

Size = tuple[int, int, int]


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
    constants: Mapping[int, bool | int] = field(default_factory=dict)  # A bool constant is a Python bool.
    threadgroup_memory: Mapping[int, int] = field(default_factory=dict)
    bindings: Mapping[int, bytes | BufferOffset] = field(default_factory=dict)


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
