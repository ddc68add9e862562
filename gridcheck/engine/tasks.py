"""The unit of work that is spread over processes and cached. These are plain data."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from gridcheck.ir.nodes import FunctionId, first_word
from gridcheck.report.models import Finding, LaunchResult, Problem

OPERATOR = re.compile(r"(\w+)::operator[^\w:]+$")


@dataclass(frozen=True)
class Subclass:
    """A class and its bases. Its launches belong to the method that picks their kernel, `name` at `path:line`."""

    classes: tuple[str, ...]
    name: str
    path: str
    line: int


@dataclass(frozen=True)
class Task:
    """Judge the launches of the function `key`, which is defined at `line` of the absolute `path`.

    `wrappers` are the functions that launch on their caller's behalf, and `launchers` the keys of those that choose
    their own kernels. Both are sorted. With a `subclass`, only the launches on its objects are judged.
    """

    path: str
    line: int
    key: str
    name: str
    slot: str = ""
    wrappers: tuple[FunctionId, ...] = ()
    launchers: tuple[str, ...] = ()
    subclass: Subclass | None = None

    @property
    def id(self) -> FunctionId:
        return FunctionId(self.key, first_word(self.short_name), self.slot)

    @property
    def short_name(self) -> str:
        """What its callers are searched by. An operator is called without its name, so its class goes with it."""
        if operator := OPERATOR.search(self.name):
            return operator[0]
        return self.name.partition("::")[2] if self.name.endswith(":") else self.name.rpartition("::")[2]


@dataclass(frozen=True)
class TaskResult:
    """A `wrapper` leaves the choice of kernel to its callers, so its `launches` count only if it has none.

    `tested` names the kernels that a test launches, and `through` the wrappers that the launches went through.
    Each of the `subclasses` picks a kernel of its own, and needs a task of its own.
    """

    findings: list[Finding] = field(default_factory=list)
    launches: list[LaunchResult] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    wrapper: bool = False
    tested: list[str] = field(default_factory=list)
    through: list[str] = field(default_factory=list)
    subclasses: list[Subclass] = field(default_factory=list)
