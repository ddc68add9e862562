"""What the CPU and Metal back ends have in common."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gridcheck.interpreter.dispatch import Size
from gridcheck.runner.launches import BufferOffset, RecordedLaunch

MAX_THREADS = 1024
MAX_BYTES = 4096
BUFFER_SLOTS = 31
THREADGROUP_MEMORY = 32 * 1024


class KernelFault(Exception):
    """A launch is invalid, or its kernel is missing, does not compile or misbehaves. The case fails."""


class FenceBroken(KernelFault):
    """A kernel wrote outside a buffer."""


@dataclass(frozen=True, eq=False)
class SharedBuffer:
    data: NDArray[np.uint8]  # Starts as zeros.
    handle: Any = None


@dataclass(frozen=True)
class BoundLaunch:
    source: str  # The Metal library, as one string.
    launch: RecordedLaunch
    buffers: Mapping[str, SharedBuffer]
    sample: Sequence[Size] | None = None  # The threadgroups that a back end which samples may limit itself to.

    def buffer(self, name: str) -> SharedBuffer:
        if name not in self.buffers:
            raise KernelFault(f"{self.launch.kernel} is given `{name}`, which this case does not have")
        return self.buffers[name]

    def grid(self) -> Size:
        """The launch's grid; an indirect one as its buffer holds it now."""
        grid = self.launch.grid
        if not isinstance(grid, BufferOffset):
            return grid
        x, y, z = self.buffer(grid.name).data[grid.offset : grid.offset + 12].view(np.uint32).tolist()
        return x, y, z


@dataclass
class Counters:
    """Totals over the threadgroups that ran. Loads and stores are in bytes, by buffer."""

    threadgroups: int = 0
    matrix_operations: int = 0
    vector_operations: int = 0  # One for each element of a vector operator, conversion or function.
    barriers: int = 0  # Of both kinds, that the first thread of each threadgroup passes.
    threadgroup_bytes: int = 0  # The most that one threadgroup allocates.
    loads: dict[str, int] = field(default_factory=dict)
    stores: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Completion:
    counters: Counters | None = None  # From the CPU.
    gpu_seconds: float = 0.0  # From Metal: the command buffer's own clock,
    wall_seconds: float = 0.0  # and the host's, from before encoding to completion.


class Backend(Protocol):
    name: str
    device: str
    samples: bool  # Whether BoundLaunch.sample is honoured.
    missing_matrices: str | None  # Why simdgroup matrices cannot run here.

    def prepare(self, source: str, kernels: Iterable[str], advance: Callable[[int], None]) -> None:
        """Compile ahead, reporting how many kernels are done. A failure surfaces when its kernel is run."""

    def require(self, source: str, kernels: Iterable[str]) -> None:
        """Raise KernelFault unless the source compiles and has these kernels."""

    def allocate(self, size: int) -> SharedBuffer: ...

    def run(self, steps: Sequence[BoundLaunch]) -> Completion:
        """Run the steps in order and wait for them, or raise KernelFault."""
        ...


def upload(backend: Backend, array: NDArray[Any]) -> SharedBuffer:
    buffer = backend.allocate(array.nbytes)
    buffer.data[:] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return buffer


def validate(step: BoundLaunch) -> None:
    """Refuse what Metal's API forbids. Metal itself would abort the process, or say nothing."""
    if problem := _broken_rule(step):
        raise KernelFault(f"{step.launch.kernel}: {problem}")


def _broken_rule(step: BoundLaunch) -> str | None:
    launch = step.launch
    if not 1 <= math.prod(launch.threads) <= MAX_THREADS:
        return f"a threadgroup of {launch.threads} must have 1..{MAX_THREADS} threads"
    if isinstance(launch.grid, BufferOffset):
        if launch.grid.offset % 4 or launch.grid.offset + 12 > step.buffer(launch.grid.name).data.size:
            return f"no indirect grid fits at byte {launch.grid.offset} of `{launch.grid.name}`"
    elif not all(1 <= count < 2**32 for count in launch.grid):
        return f"the grid {launch.grid} is empty or too large"
    if any(not 0 <= index < BUFFER_SLOTS for index in (*launch.bindings, *launch.threadgroup_memory)):
        return f"an index is outside 0..{BUFFER_SLOTS - 1}"
    if any(length % 16 for length in launch.threadgroup_memory.values()):
        return "a threadgroup memory length is not a multiple of 16"
    for index, value in launch.bindings.items():
        if isinstance(value, bytes):
            if len(value) > MAX_BYTES:
                return f"setBytes takes at most {MAX_BYTES} bytes, and index {index} has {len(value)}"
        elif value.offset >= step.buffer(value.name).data.size:
            return f"offset {value.offset} is past the end of `{value.name}`"
    return None
