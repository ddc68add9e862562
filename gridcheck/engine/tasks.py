"""The unit of work that is spread over processes and cached. These are plain data."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from gridcheck.kernel.table import Kernel
from gridcheck.proof.verdict.outcome import Judgement
from gridcheck.report.models import Finding, LaunchResult, Problem

OPERATOR = re.compile(r"(\w+)::operator[^\w:]+$")


@dataclass(frozen=True)
class Task:
    """Judge the launches of the function `key`, which is defined at `line` of the absolute `path`.

    `wrappers` are the keys of functions that launch on their caller's behalf, and `launchers` of those that choose
    their own kernels. Both are sorted.
    """

    path: str
    line: int
    key: str
    name: str
    wrappers: tuple[str, ...] = ()
    launchers: tuple[str, ...] = ()

    @property
    def short_name(self) -> str:
        """What its callers are searched by. An operator is called without its name, so its class goes with it."""
        if operator := OPERATOR.search(self.name):
            return operator[0]
        return self.name.partition("::")[2] if self.name.endswith(":") else self.name.rpartition("::")[2]


@dataclass(frozen=True)
class TaskResult:
    """A `wrapper` leaves the choice of kernel to its callers, so its `launches` count only if it has none.

    `tested` names the kernels that a test launches, and `through` the wrappers that the launches went through. The
    result stands while `files` and `kernel_files` (absolute) are unchanged and no file gains one of `identifiers`.
    """

    findings: list[Finding] = field(default_factory=list)
    launches: list[LaunchResult] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    wrapper: bool = False
    tested: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    kernel_files: list[str] = field(default_factory=list)
    through: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Memo:
    """A judgement, under the digest of the evaluation and the question that it answers.

    The `lines` give, for each line that it names, an index into the places of the host's or the kernels' fingerprint.
    It holds while `fixed_files` are unchanged, `kernels` lower to the same code and, if `table` is set, the name table
    has that shape. A judgement of names has the digest of its `link`, which is in the key of that of the kernels.
    """

    key: str
    judgement: Judgement
    host_lines: dict[tuple[str, int], int]
    kernel_lines: dict[tuple[str, int], int]
    kernels: list[Kernel]
    kernel_digest: str
    fixed_files: list[str]
    fixed_stamp: str
    kernel_stamp: str
    table: str = ""
    link: str = ""
