"""What every family's cases provide."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridcheck.parity.verdict import Verdict
from gridcheck.runner.backend import Backend, BoundLaunch, Completion, SharedBuffer
from gridcheck.runner.launches import RecordedLaunch

Launches = Sequence[Sequence[RecordedLaunch]]  # Those of each call.


POISON = 0xFF


class ArrayPlace(NamedTuple):
    """Where an array lies in its buffer, in bytes. The buffer ends with it."""

    offset: int
    size: int


@dataclass(frozen=True)
class EncodeCall:
    function: str
    arguments: Mapping[str, int]
    arrays: Mapping[str, ArrayPlace]  # By their names in the parameter `buffers`.
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, int]:
        values = dict(self.arguments)
        for name, (offset, size) in self.arrays.items():
            values |= {f"buffers.{name}.offset": offset, f"buffers.{name}.buffer.length": offset + size}
        return values


@dataclass(frozen=True)
class Staged:
    """A case with its inputs in place and its outputs poisoned."""

    steps: Sequence[BoundLaunch]
    verify: Callable[[Completion], Verdict]


@dataclass(frozen=True, kw_only=True)
class ParityCase(ABC):
    family: ClassVar[str]  # Also the stem of its .metal file.
    needs_matrices: ClassVar[bool] = True

    expect: str = ""  # Text that the name of a launched kernel must contain.
    refusal: str = ""  # If set, the dispatch code must throw a message that contains it.
    short: str = ""  # The array whose buffer lacks its last byte.

    @abstractmethod
    def shape(self) -> dict[str, int | str]: ...

    @abstractmethod
    def calls(self) -> list[EncodeCall]: ...

    @abstractmethod
    def stage(self, backend: Backend, source: str, launches: Launches) -> Staged: ...

    @property
    def label(self) -> str:
        shape = self.shape() | ({"short": self.short} if self.short else {})
        return " ".join(f"{key}={value}" for key, value in shape.items())

    def places(self, **arrays: tuple[int, int]) -> dict[str, ArrayPlace]:
        """From each array's size and alignment. The offsets all differ, and have no more alignment than is asked."""
        return {
            name: ArrayPlace((2 * number + 1) * alignment, size - (name == self.short))
            for number, (name, (size, alignment)) in enumerate(arrays.items())
        }

    def rng(self) -> np.random.Generator:
        """Seeded by the shape, so a case has the same data in every suite and on every back end."""
        return np.random.default_rng(zlib.crc32(self.label.encode()))


class Arrays:
    """The arrays of one call, each behind poison in a buffer of its own. Indexing gives an array's bytes."""

    def __init__(self, backend: Backend, places: Mapping[str, ArrayPlace]) -> None:
        self._backend, self._places = backend, places
        self._buffers: dict[str, SharedBuffer] = {}

    def __getitem__(self, name: str) -> NDArray[np.uint8]:
        return self._buffers[name].data[self._places[name].offset :]

    def allocate(self, name: str, size: int | None = None) -> NDArray[np.uint8]:
        offset, full_size = self._places[name]
        self._buffers[name] = self._backend.allocate(offset + (full_size if size is None else size))
        self._buffers[name].data[:offset] = POISON
        return self[name]

    def upload(self, **arrays: NDArray[Any]) -> None:
        for name, array in arrays.items():
            self.allocate(name)[:] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)

    def share(self, name: str, other: "Arrays", its_name: str) -> None:
        assert self._places[name] == other._places[its_name]
        self._buffers[name] = other._buffers[its_name]

    @property
    def parameters(self) -> dict[str, SharedBuffer]:
        return {parameter(name): buffer for name, buffer in self._buffers.items()}

    def require_fronts_intact(self, verdict: Verdict) -> None:
        for name, buffer in self._buffers.items():
            if (buffer.data[: self._places[name].offset] != POISON).any():
                verdict.problems.append(f"`{name}`: bytes before its offset were overwritten")


def parameter(array: str) -> str:
    return f"buffers.{array}"


def under(prefix: str, **fields: int) -> dict[str, int]:
    return {f"{prefix}.{name}": int(value) for name, value in fields.items()}
