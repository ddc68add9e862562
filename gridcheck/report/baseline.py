"""A record of the findings and verdicts that a project has accepted. It holds no line numbers, so code may move."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TypeVar

from gridcheck.errors import GridcheckError
from gridcheck.project.text import find_defect, read_source
from gridcheck.report.models import Finding, LaunchResult, Report
from gridcheck.report.notices import LOST_PROOF

VERSION = 1


@dataclass(frozen=True, order=True)
class KnownFinding:
    path: str
    function: str
    rule: str
    kernel: str
    severity: str

    def covers(self, finding: Finding) -> bool:
        """A new kernel under the same fault is not news. A warning that has become an error is."""
        same_kernel = self.kernel in finding.kernels or not (self.kernel or finding.kernels)
        return self.rule == finding.rule and same_kernel and self.severity in ("error", finding.severity)


@dataclass(frozen=True, order=True)
class KnownLaunch:
    path: str
    function: str
    kernel: str
    status: str


_Entry = TypeVar("_Entry", KnownFinding, KnownLaunch)


@dataclass(frozen=True)
class Baseline:
    findings: list[KnownFinding]
    launches: list[KnownLaunch]

    @staticmethod
    def of(report: Report) -> "Baseline":
        findings = (KnownFinding(f.path, f.function, f.rule, _first(f.kernels), f.severity) for f in report.findings)
        launches = (KnownLaunch(one.path, one.function, _first(one.kernels), one.status) for one in report.launches)
        return Baseline(sorted(findings), sorted(launches))

    def dump(self) -> str:
        """One entry to a line, which keeps diffs and merges small."""

        def rows(entries: Sequence[_Entry]) -> str:
            return ",".join(f"\n  {json.dumps(asdict(entry))}" for entry in entries)

        body = f' "findings": [{rows(self.findings)}\n ],\n "launches": [{rows(self.launches)}\n ]'
        return f'{{\n "version": {VERSION},\n{body}\n}}\n'

    def sift(self, findings: list[Finding]) -> tuple[list[Finding], list[KnownFinding]]:
        """The findings that are new, and the entries that are stale. An entry excuses one finding."""
        waiting = _by_function(self.findings)
        new = []
        # A finding with few kernels has the least choice of entries, and so chooses first.
        for finding in sorted(findings, key=lambda finding: (finding.severity != "error", len(finding.kernels))):
            entries = waiting[finding.path, finding.function]
            if entry := next((entry for entry in entries if entry.covers(finding)), None):
                entries.remove(entry)
            else:
                new.append(finding)
        return new, sorted(entry for entries in waiting.values() for entry in entries)

    def former_statuses(self, launches: list[LaunchResult]) -> list[str | None]:
        """What each launch was. One that is no longer linked has no kernel to go by, so the leftovers pair up last."""
        waiting = _by_function(self.launches)
        former: list[str | None] = [None] * len(launches)
        for by_kernel, by_status in ((True, True), (True, False), (False, True), (False, False)):
            for index, launch in enumerate(launches):
                entries = waiting[launch.path, launch.function]
                for entry in entries if former[index] is None else ():
                    same_kernel = entry.kernel in (launch.kernels or [""])
                    if (same_kernel or not by_kernel) and (entry.status == launch.status or not by_status):
                        former[index] = entry.status
                        entries.remove(entry)
                        break
        return former


def lost_proof(launch: LaunchResult) -> Finding:
    message = "this launch was proved in the baseline and is now unknown"
    finding = Finding(LOST_PROOF, "warning", message, launch.path, launch.line, launch.function, launch.reason or "")
    return replace(finding, kernels=launch.kernels, help=launch.hint)


def _first(kernels: list[str]) -> str:
    return min(kernels, default="")


def _by_function(entries: list[_Entry]) -> dict[tuple[str, str], list[_Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.path, entry.function].append(entry)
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


def _entries(kind: type[_Entry], rows: object, where: str) -> list[_Entry]:
    if not isinstance(rows, list):
        raise GridcheckError(f"{where} must be a list")
    keys = [field.name for field in fields(kind)]
    for number, row in enumerate(rows, 1):
        for key in keys:
            if not isinstance(row, dict) or not isinstance(row.get(key), str):
                raise GridcheckError(f"{where} entry {number} needs `{key}`, a string")
    return [kind(*(row[key] for key in keys)) for row in rows]
