"""What a launch is linked to."""

from __future__ import annotations

from dataclasses import dataclass, field

from gridcheck.host.launch import Pipeline
from gridcheck.kernel.table import Kernel
from gridcheck.symbolic.terms import Term


@dataclass(frozen=True, eq=False)
class Target:
    """A kernel that the launch runs when `condition` holds, which the launch's own condition allows."""

    kernel: Kernel
    condition: Term
    pipeline: Pipeline


@dataclass(eq=False)
class Link:
    """`reason` is set when the launch may run a kernel that is not among `targets`, and says why that is unknown."""

    targets: list[Target] = field(default_factory=list)
    reason: str | None = None
    hint: str | None = None
