"""What a check returns. These are plain data, and the JSON output mirrors them. Paths are relative to the project."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning"]
Verdict = Literal["proved", "failed", "unknown", "tested", "n/a"]  # `tested`: runs found no fault, which proves nothing
Status = Literal["proved", "failed", "unknown"]
AssumptionKind = Literal["length", "extent", "data", "sampled", "host"]


@dataclass(frozen=True)
class Place:
    path: str
    line: int
    function: str
    label: str


@dataclass(frozen=True)
class ReliedFact:
    """A fact from a profile or the config, and the source that enforces it."""

    name: str
    source: str


@dataclass(frozen=True, order=True)
class Assumption:
    """What a verdict takes on trust, in plain words, and the line that it is about."""

    kind: AssumptionKind
    message: str
    path: str
    line: int


@dataclass(frozen=True)
class AxisMap:
    """One dimension of an output at a witness. `written` holds half-open ranges, which may pass `extent`."""

    name: str
    extent: int
    tile: int
    written: list[tuple[int, int]]


@dataclass(frozen=True)
class CoverageMap:
    """What a launch writes of `buffer`, innermost dimension first. The finding is about `axes[faulty]`."""

    buffer: str
    axes: list[AxisMap]
    faulty: int


@dataclass(frozen=True)
class ReplayedLaunch:
    """The dispatch that showed a finding, or that Metal refuses. `grid` counts threadgroups."""

    kernel: str
    grid: list[int]
    threads: list[int]


@dataclass(frozen=True)
class Finding:
    """`label` says what happens at the finding's own line.

    It is `replayed` if running its witness showed the fault. Otherwise `not_replayed` says why that could not run.
    The last three fields are filled in when the report is complete: `run` is the command that reproduces it.
    """

    rule: str
    severity: Severity
    message: str
    path: str
    line: int
    function: str
    label: str = ""
    related: list[Place] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)
    witness: dict[str, int | str] = field(default_factory=dict)
    help: str | None = None
    facts: list[ReliedFact] = field(default_factory=list)
    coverage: CoverageMap | None = None
    cause: str | None = None  # findings with the same cause are one, wherever they are
    replayed: bool = False
    not_replayed: str | None = None
    replay: ReplayedLaunch | None = None
    inputs: dict[str, int | str] = field(default_factory=dict)  # behind the `witness`, where that names variables
    witnesses: dict[str, dict[str, int | str]] = field(default_factory=dict)  # for each of several missing `kernels`
    id: str = ""
    column: int = 1
    run: str | None = None


@dataclass(frozen=True)
class LaunchResult:
    """One place where the project chooses a kernel and a grid.

    `reason` says why the status is unknown, `hint` what to declare to settle it, and `config` the lines that do.
    `files` are those that the verdict was read from, on both sides. `code` is a digest of its line, for a baseline.
    """

    path: str
    line: int
    function: str
    kernels: list[str]
    status: Status
    checks: dict[str, Verdict]
    assumed: list[str] = field(default_factory=list)
    reason: str | None = None
    hint: str | None = None
    facts: list[ReliedFact] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    code: str = ""
    config: str | None = None


@dataclass(frozen=True)
class Problem:
    """Source that could not be read. A `fatal` one gives exit status 2. A `remote` one is far from any launch.

    Work that was `interrupted`, by a crash or a limit, may have concerned any launch.
    """

    path: str
    line: int
    message: str
    fatal: bool
    remote: bool = False
    interrupted: bool = False


@dataclass(frozen=True)
class HiddenFinding:
    """`why` is `ignored`, `suppressed`, `baselined` or `preexisting`."""

    why: str
    finding: Finding


@dataclass(frozen=True)
class Report:
    """`hidden` counts the `hidden_findings` by reason. `unread` has launches in other languages, and which."""

    findings: list[Finding]
    launches: list[LaunchResult]
    problems: list[Problem] = field(default_factory=list)
    profiles: list[str] = field(default_factory=list)
    hidden: dict[str, int] = field(default_factory=dict)
    hidden_findings: list[HiddenFinding] = field(default_factory=list)
    unread: list[Place] = field(default_factory=list)
