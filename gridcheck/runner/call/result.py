"""What a run returns. The launches are plain data, which the JSON output mirrors."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gridcheck.interpreter.scalars import Array
from gridcheck.runner.call.arrays import as_array, find_buffer
from gridcheck.runner.call.compare import Contents, differences

BackendName = Literal["interpreter", "metal"]


@dataclass(frozen=True)
class RunFault:
    rule: str
    message: str
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message} [{self.rule}]"


@dataclass
class RanLaunch:
    """`grid` counts threadgroups. `warnings` are doubts that fail nothing, such as a stray read that is not used."""

    path: str
    line: int
    function: str
    kernel: str
    grid: list[int | None]
    threads: list[int | None]
    faults: list[RunFault] = field(default_factory=list)
    warnings: list[RunFault] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


@dataclass
class RunResult:
    """`result["y"]` is a buffer after the last launch, flat and in the kernel's type. bfloat comes as float32."""

    backend: BackendName
    launches: list[RanLaunch]
    buffers: list[Contents] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)

    @property
    def faults(self) -> list[RunFault]:
        return list(dict.fromkeys(fault for launch in self.launches for fault in launch.faults))

    def __getitem__(self, name: str) -> Array:
        return self._find(name).values()

    def differences(
        self, name: str, expected: object, *, rtol: float | None = None, atol: float | None = None
    ) -> list[str]:
        """Where a buffer is not `expected`, in words. Nothing, if it is."""
        return differences(self._find(name), name, np.atleast_1d(as_array(name, expected)), rtol, atol)

    def assert_close(
        self, name: str, expected: object, *, rtol: float | None = None, atol: float | None = None
    ) -> None:
        """Fails if the run had a fault, or if an element is further than `atol + rtol * abs(expected)` from its own.

        `rtol` defaults to what fits the buffer's type, and `atol` to `rtol` times the RMS of `expected`.
        """
        __tracebackhide__ = True
        if problems := [*self.differences(name, expected, rtol=rtol, atol=atol), *map(str, self.faults)]:
            raise AssertionError("\n".join(problems))

    def _find(self, name: str) -> Contents:
        __tracebackhide__ = True
        if not self.buffers and self.faults:
            raise AssertionError("\n".join(map(str, self.faults)))
        return self.buffers[find_buffer(name, {index: each.role for index, each in enumerate(self.buffers)})]
