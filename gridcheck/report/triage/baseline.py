"""A record of the findings and verdicts that a project has accepted. It holds no line numbers, so code may move."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TypeVar

from gridcheck.errors import GridcheckError
from gridcheck.project.text import find_defect, read_source
from gridcheck.report.models import Finding, LaunchResult, Report

VERSION = 1
_NUMBER = re.compile(r"\b\d[\d,.]*")


@dataclass(frozen=True, order=True)
class KnownFinding:
    """`whole` is at hand when a revision was checked just now. Wording changes between releases, so no file has it."""

    path: str
    function: str
    rule: str
    kernel: str
    severity: str
    whole: Finding | None = field(default=None, compare=False)

    @staticmethod
    def of(finding: Finding, whole: bool = False) -> "KnownFinding":
        kept = finding if whole else None
        return KnownFinding(
            finding.path, finding.function, finding.rule, _first(finding.kernels), finding.severity, kept
        )

    def covers(self, finding: Finding) -> bool:
        """A warning that has become an error is news. To a file, a new kernel under the same fault is not."""
        if self.rule != finding.rule or self.severity not in ("error", finding.severity):
            return False
        if self.whole is None:
            return self.kernel in finding.kernels or not (self.kernel or finding.kernels)
        same = self.severity != finding.severity or _sense(self.whole) == _sense(finding)
        return same and (finding.severity != "error" or {*finding.kernels} <= {*self.whole.kernels})


@dataclass(frozen=True, order=True)
class KnownLaunch:
    """`order` counts the launches of a function from 1, and `code` is a digest of the line. Old files have neither."""

    path: str
    function: str
    kernel: str
    status: str
    order: int = 0
    code: str = ""


_Known = TypeVar("_Known", KnownFinding, KnownLaunch)
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Baseline:
    findings: list[KnownFinding]
    launches: list[KnownLaunch]

    @staticmethod
    def of(report: Report, *, whole: bool = False) -> "Baseline":
        findings = (KnownFinding.of(finding, whole) for finding in report.findings)
        return Baseline(sorted(findings), sorted(known_launches(report.launches)))

    def dump(self) -> str:
        """One entry to a line, which keeps diffs and merges small."""

        def rows(entries: Sequence[_Known]) -> str:
            plain = ({key: value for key, value in asdict(entry).items() if key != "whole"} for entry in entries)
            return ",".join(f"\n  {json.dumps(row)}" for row in plain)

        body = f' "findings": [{rows(self.findings)}\n ],\n "launches": [{rows(self.launches)}\n ]'
        return f'{{\n "version": {VERSION},\n{body}\n}}\n'

    def excuses(self, findings: list[Finding]) -> tuple[list[KnownFinding | None], list[KnownFinding]]:
        """The entry for each finding, if it has one, and the entries that are left. An entry serves one finding."""
        waiting = _grouped(self.findings, lambda entry: (entry.path, entry.function))
        found: list[KnownFinding | None] = [None] * len(findings)
        # A finding with few kernels has the least choice of entries, and so chooses first.
        for index, finding in sorted(enumerate(findings), key=lambda p: (p[1].severity != "error", len(p[1].kernels))):
            entries = waiting[finding.path, finding.function]
            if (at := next((at for at, entry in enumerate(entries) if entry.covers(finding)), None)) is not None:
                found[index] = entries.pop(at)
        return found, sorted(entry for entries in waiting.values() for entry in entries)

    def formers(self, launches: list[LaunchResult]) -> tuple[list[KnownLaunch | None], list[KnownLaunch]]:
        """The entry for each launch, if it has one, and the entries that are left."""
        found: list[KnownLaunch | None] = [None] * len(launches)
        waiting = _grouped(sorted(self.launches, key=lambda entry: entry.order), lambda entry: entry.path)
        # Where a function launches a kernel as often as it did, each launch is the one that stood in its place.
        twins = _grouped(enumerate(launches), lambda pair: (pair[1].path, pair[1].function, _first(pair[1].kernels)))
        for (path, *which), group in twins.items():
            entries = [entry for entry in waiting[path] if entry.order and [entry.function, entry.kernel] == which]
            for (index, _), entry in zip(group, entries, strict=True) if len(entries) == len(group) else ():
                found[index] = entry
                waiting[path].remove(entry)
        for alike in _LIKENESSES:
            for index, launch in enumerate(launches):
                entries = [] if found[index] else waiting[launch.path]
                if former := next((entry for entry in entries if alike(entry, launch)), None):
                    found[index] = former
                    entries.remove(former)
        # A proof must not be lost unnoticed because its function was renamed, or moved to another file.
        left = [entry for entries in waiting.values() for entry in entries]
        for index, launch in sorted(enumerate(launches), key=lambda pair: pair[1].status == "unknown"):
            proofs = () if found[index] else (entry for entry in left if entry.status == "proved")
            if former := next((entry for entry in proofs if _may_have_moved(entry, launch)), None):
                found[index] = former
                left.remove(former)
        return found, sorted(left)


def _likeness(code: bool, kernel: bool, status: bool) -> Callable[[KnownLaunch, LaunchResult], bool]:
    def alike(entry: KnownLaunch, launch: LaunchResult) -> bool:
        same_code, same_kernel = entry.code == launch.code, entry.kernel in (launch.kernels or [""])
        # Among launches that have come and gone, only its own line shows that a fault is the accepted one.
        if entry.function != launch.function or (
            entry.code and entry.status == launch.status == "failed" and not same_code
        ):
            return False
        return same_code >= code and same_kernel >= kernel and (entry.status == launch.status) >= status

    return alike


# Surest first. A launch that is no longer linked has no kernel to go by.
_LIKENESSES = [
    _likeness(code, kernel, status) for kernel in (True, False) for code in (True, False) for status in (True, False)
]


def _may_have_moved(entry: KnownLaunch, launch: LaunchResult) -> bool:
    return entry.kernel in launch.kernels if launch.kernels else entry.path == launch.path


def known_launches(launches: list[LaunchResult]) -> list[KnownLaunch]:
    """One for each, in the same order."""
    counts: dict[tuple[str, str], int] = defaultdict(int)
    known = []
    for launch in launches:
        counts[where := (launch.path, launch.function)] += 1
        known.append(KnownLaunch(*where, _first(launch.kernels), launch.status, counts[where], launch.code))
    return known


def _first(kernels: list[str]) -> str:
    return min(kernels, default="")


def _sense(finding: Finding) -> str:
    """Another witness changes a message's numbers, and another fault its words."""
    return _NUMBER.sub("", finding.message)


_Key = TypeVar("_Key", bound=Hashable)


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def read_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise GridcheckError(f"the baseline {path} does not exist; create it with --write-baseline {path}")
    text = read_source(path)
    if defect := find_defect(text):
        raise GridcheckError(f"{path}:{defect.line}: {defect.message}")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise GridcheckError(f"the baseline {path} is not valid JSON: {error}") from error
    if not isinstance(document, dict) or "version" not in document:
        raise GridcheckError(f"{path} is not a baseline: it has no `version`")
    if document["version"] != VERSION:
        raise GridcheckError(f"{path} is a baseline of version {document['version']!r}; this gridcheck reads {VERSION}")
    findings = _entries(KnownFinding, document.get("findings"), f"{path} is not a baseline: `findings`")
    return Baseline(findings, _entries(KnownLaunch, document.get("launches"), f"{path} is not a baseline: `launches`"))


def _entries(kind: type[_Known], rows: object, where: str) -> list[_Known]:
    if not isinstance(rows, list):
        raise GridcheckError(f"{where} must be a list")
    stored = [each for each in fields(kind) if each.compare]
    for number, row in enumerate(rows, 1):
        for each in stored:
            if not isinstance(row, dict) or type(row.get(each.name, each.default)) is not each.type:
                wanted = "a string" if each.type is str else "a whole number"
                raise GridcheckError(f"{where} entry {number} needs `{each.name}`, {wanted}")
    return [kind(*(row.get(each.name, each.default) for each in stored)) for row in rows]
