"""What a run tells its observers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.lanes import Batch, Mask
from gridcheck.interpreter.layout import Packing
from gridcheck.interpreter.scalars import Array, Number
from gridcheck.ir.nodes import Location

Space = Literal["device", "threadgroup", "texture", "tensor", "thread"]
FENCES: dict[Space, int] = {"device": 1, "threadgroup": 2, "texture": 4}  # the values of `mem_flags`


class Line(NamedTuple):
    """A line that is being run, and the line that called its function."""

    at: Location
    function: str
    caller: Line | None = None


@dataclass(eq=False)
class Window:
    """A buffer as one parameter or variable of the kernel sees it. Offsets count from the start of the buffer.

    Threadgroup memory has `stride` bytes for each threadgroup of the batch, and `length` is that of one of them.
    `slot` is a parameter's index. `unit` is the size of what it is declared to hold.
    """

    name: str
    space: Space
    buffer: Buffer
    length: int | None
    unit: int
    slot: int | None = None
    start: int = 0
    stride: int = 0
    writable: bool = True
    constant: bool = False
    address: int = 0


@dataclass(slots=True, eq=False)
class Touch:
    """Each of `lanes` touches `size` bytes at its offset. `certain` is false if invented data chose either.

    `outside` marks the lanes that pass an end of the memory, and `unset` those that read what nothing wrote; each is
    None if no lane does. `values` has what is stored, for each scalar of `layout`. `node` is the value's in the Flow.
    """

    window: Window
    line: Line
    store: bool
    atomic: bool
    lanes: Array
    offsets: Array
    layout: Packing
    certain: bool
    outside: Array | None = None
    unset: Array | None = None
    values: list[Number] = field(default_factory=list)
    node: int = 0
    by_data: bool = False  # invented data went into the offsets
    invented: bool = False  # some of what is read had no value
    accumulates: bool = False  # it is the store of an atomic sum, or of the like, whose order among them is free

    @property
    def size(self) -> int:
        return self.layout.extent


@dataclass(slots=True, eq=False)
class Arrival:
    """`mask` arrives, of the `running` threads that have not returned. `fences` holds the barrier's `mem_flags`."""

    line: Line
    mask: Mask
    running: Array
    fences: int

    def skipping(self, batch: Batch) -> Array:
        """The threads that go past this barrier while others of their threadgroup wait at it."""
        waiting = self.mask.on.reshape(-1, batch.width).any(axis=1).repeat(batch.width)
        skipping: Array = waiting & self.running & ~self.mask.on & (not self.mask.guessed)
        return skipping


@dataclass(slots=True, eq=False)
class Outlier:
    """A thread passes an end of one of its own variables, a texture or a tensor. `index` and `bound` count elements."""

    name: str
    space: Space
    line: Line
    store: bool
    lane: int
    index: tuple[int, ...]
    bound: tuple[int, ...]


class Probe(NamedTuple):
    """Reads at one line that a second run gives other values, which shows whether their values matter.

    `reads` lists the `read_key` of each. With None, they are those outside their memory or of unset memory.
    They are given a value far above any data. If `plausible`, those of unset memory get values like the data's, which
    may win a search, and the others one far below.
    """

    at: Location
    reads: Array | None = None
    plausible: bool = False


def read_key(threads: Array, offsets: Array) -> Array:
    key: Array = (threads << 40) + offsets
    return key


class Observer:
    """Sees the events of a run, in the order in which lock-step makes them, and changes nothing."""

    def begin(self, batch: Batch) -> None: ...

    def access(self, access: Touch) -> None: ...

    def stray(self, stray: Outlier) -> None: ...

    def barrier(self, barrier: Arrival) -> None: ...

    def exchange(self) -> None:
        """The threads of each SIMD group wait for one another, at their own barrier or in a joint operation."""

    def reduce(self, operand: int) -> None:
        """Each SIMD group combines the values of this node into one."""

    def fence(self) -> None:
        """A thread orders its own accesses, as it does before it signals through an atomic."""

    def multiply(self, count: int) -> None:
        """This many SIMD groups multiply two matrices."""

    def end(self, windows: list[Window]) -> None:
        """The batch is done. It had these parameters and threadgroup variables."""
