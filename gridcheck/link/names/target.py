"""What a launch is linked to."""

from __future__ import annotations

from dataclasses import dataclass, field

from gridcheck.kernel.table import Kernel
from gridcheck.records.launch import Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term


@dataclass(frozen=True, eq=False)
class Target:
    """A kernel that the launch runs when `condition` holds, which the launch's own condition allows.

    `built` says that the host compiles it at run time, and that no precompiled kernel is the same.
    """

    kernel: Kernel
    condition: Term
    pipeline: Pipeline
    built: bool = False


@dataclass(frozen=True, eq=False)
class Missing:
    """Where `condition` holds, the library has no kernel of the name that the host asks for.

    `open` is a number or string in the name that nothing in view bounds, if that is the cause. `defined` lists what
    the library does have, if it is built at run time.
    """

    condition: Term
    pipeline: Pipeline
    open: Term | None = None
    defined: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Built:
    """An instantiation in run-time source, which the launch asks for where `condition` holds.

    `kernel` is None if there is no such template. `differing` lists the arguments in which it departs from the
    `precompiled` kernel of its name, and is None if that is in doubt or the templates differ. `guessed` says that
    a type argument is not known, and is taken to be the precompiled one.
    """

    name: str
    template: str
    kernel: Kernel | None
    condition: Term
    pipeline: Pipeline
    precompiled: Kernel | None = None
    guessed: bool = False
    differing: list[int] | None = None


@dataclass(eq=False)
class Link:
    """`reason` is set when the launch may run a kernel that is not among `targets`, and says why that is unknown.

    `domain` is what the declared `domains` add to the launch's condition. Targets and missing names lie within it.
    `files` are those that run-time sources include, which the name table does not answer for.
    """

    targets: list[Target] = field(default_factory=list)
    reason: str | None = None
    hint: str | None = None
    missing: list[Missing] = field(default_factory=list)
    built: list[Built] = field(default_factory=list)
    domain: Term = t.TRUE
    domains: list[tuple[str, str]] = field(default_factory=list)
    files: set[str] = field(default_factory=set)

    @property
    def unreachable(self) -> bool:
        """Whether no input makes the launch at all."""
        return not (self.targets or self.missing or self.built or self.reason)
