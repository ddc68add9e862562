"""What `plan` returns. These are plain data, and the JSON output mirrors them. None means that a number is unknown."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from gridcheck.report.models import Finding, Status

LayerVerdict = Literal["proved", "failed", "unknown", "refused", "absent"]


@dataclass(frozen=True)
class Axis:
    """One dimension of an output, of which a threadgroup takes `tile` elements. The last two count tiles."""

    name: str
    grid_axes: str
    extent: int | None
    tile: int
    launched: int | None
    needed: int | None


@dataclass(frozen=True)
class PlannedLaunch:
    """`grid` counts threadgroups, also where the host asks for `grid_threads`. `axes` has the innermost first.

    `missing` names the values that the grid lacks, `name_missing` those that leave braces in `kernel`, and `depends_on`
    those that decide between this launch and the others. `verdict` is that of `check`, and None within a sweep.
    `constants` has the function constants that the kernel reads and the host sets.
    """

    path: str
    line: int
    function: str
    kernel: str
    grid: list[int | None]
    threads: list[int | None]
    threadgroups: int | None
    grid_threads: list[int | None] | None = None
    memory: int | None = None
    output: str | None = None
    tile: list[int] = field(default_factory=list)
    axes: list[Axis] = field(default_factory=list)
    real_share: float | None = None
    missing: list[str] = field(default_factory=list)
    name_missing: list[str] = field(default_factory=list)
    depends_on: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    verdict: Status | None = None
    findings: list[Finding] = field(default_factory=list)
    constants: dict[str, bool | int | None] = field(default_factory=dict)


@dataclass(frozen=True)
class SweepStep:
    """The values `first..last`, which have one kernel, one set of function constants, one grid
    and the same marks. `launch` is that of `first`.
    """

    first: int
    last: int
    launch: PlannedLaunch
    last_real_share: float | None
    half_padding: bool
    underfilled: bool


@dataclass(frozen=True)
class Track:
    """One launch over a sweep. `changes` are the values at which its kernel, its constants or its grid change."""

    path: str
    line: int
    function: str
    steps: list[SweepStep]
    changes: list[int]


@dataclass(frozen=True)
class Refusal:
    """Swept values for which nothing is launched. `reason` is that of `first`."""

    first: int
    last: int
    reason: str


@dataclass(frozen=True)
class Sweep:
    name: str
    first: int
    last: int
    stride: int
    cores: int
    tracks: list[Track]
    refusals: list[Refusal]


@dataclass(frozen=True)
class LayerRow:
    """Neighbouring layers that launch alike. `tn`, `width`, `needed` and `launched` are along the output's columns."""

    first: int
    last: int
    type: str
    verdict: LayerVerdict
    reason: str | None = None
    tn: int | None = None
    width: int | None = None
    needed: int | None = None
    launched: int | None = None
    launch: PlannedLaunch | None = None

    @property
    def count(self) -> int:
        return self.last - self.first + 1


@dataclass(frozen=True)
class LayerTable:
    """One launch over the layers of a model."""

    path: str
    line: int
    function: str
    rows: list[LayerRow]


@dataclass(frozen=True)
class ModelPlan:
    file: str
    architecture: str | None
    layers: int
    tables: list[LayerTable]

    def layers_with(self, *verdicts: LayerVerdict) -> list[int]:
        """The layers that have one of the verdicts in some table."""
        rows = (row for table in self.tables for row in table.rows if row.verdict in verdicts)
        return sorted({layer for row in rows for layer in range(row.first, row.last + 1)})


@dataclass(frozen=True)
class Plan:
    """With a sweep or a model, `launches` has that of each step or row. `refusal` says why there is none."""

    function: str
    values: dict[str, int | str]
    launches: list[PlannedLaunch]
    refusal: str | None = None
    notes: list[str] = field(default_factory=list)
    sweep: Sweep | None = None
    model: ModelPlan | None = None

    @property
    def missing(self) -> list[str]:
        """The values to give before every grid is known."""
        return list(dict.fromkeys(name for launch in self.launches for name in launch.missing))
