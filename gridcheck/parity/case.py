"""What every family's cases provide."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from gridcheck.parity.verdict import Verdict
from gridcheck.runner.backend import Backend, Buffer, Execution, Step
from gridcheck.runner.launches import RecordedLaunch

Launches = Sequence[Sequence[RecordedLaunch]]  # Those of each call.


@dataclass(frozen=True)
class Call:
    function: str
    values: Mapping[str, int]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Staged:
    """A case with its inputs in place and its outputs poisoned."""

    steps: Sequence[Step]
    verify: Callable[[Execution], Verdict]


@dataclass(frozen=True, kw_only=True)
class Case(ABC):
    family: ClassVar[str]  # Also the stem of its .metal file.
    needs_matrices: ClassVar[bool] = True

    expect: str = ""  # Text that the name of a launched kernel must contain.
    refusal: str = ""  # If set, the dispatch code must throw a message that contains it.

    @abstractmethod
    def shape(self) -> dict[str, int | str]: ...

    @abstractmethod
    def calls(self) -> list[Call]: ...

    @abstractmethod
    def stage(self, backend: Backend, source: str, launches: Launches) -> Staged: ...

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.shape().items())

    def rng(self) -> np.random.Generator:
        """Seeded by the shape, so a case has the same data in every suite and on every back end."""
        return np.random.default_rng(zlib.crc32(self.label.encode()))


def poisoned(backend: Backend, size: int, byte: int = 0xFF) -> Buffer:
    buffer = backend.allocate(size)
    buffer.data[:] = byte
    return buffer


def under(prefix: str, **fields: int) -> dict[str, int]:
    return {f"{prefix}.{name}": int(value) for name, value in fields.items()}


def as_parameters(buffers: Mapping[str, Buffer]) -> dict[str, Buffer]:
    return {f"buffers.{name}": buffer for name, buffer in buffers.items()}
