"""GitHub's annotations and GitLab's code quality report. `base` is the project folder as seen from its repository."""

import hashlib
import posixpath
from collections.abc import Iterator

from gridcheck.report import wording
from gridcheck.report.fingerprints import fingerprints
from gridcheck.report.json_report import dump
from gridcheck.report.models import Finding, Report

_UNREADABLE = "unreadable-source"


def in_repository(base: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(base, path))


def _explanation(finding: Finding, base: str) -> Iterator[str]:
    yield finding.message
    for place in wording.places(finding):
        if place.label:
            yield f"{in_repository(base, place.path)}:{place.line}: {place.label}"
    yield from (f"{heading}: {text}" for heading, text in wording.notes(finding))


def _escape(text: str) -> str:
    return wording.inert(text).replace("%", "%25")


def _annotation(level: str, path: str, line: int, title: str, lines: list[str]) -> str:
    file = _escape(path).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} file={file},line={max(line, 1)},title={title}::{'%0A'.join(map(_escape, lines))}\n"


def as_github(report: Report, base: str = "") -> str:
    lines = [
        _annotation(f.severity, in_repository(base, f.path), f.line, f.rule, list(_explanation(f, base)))
        for f in report.findings
    ]
    for problem in (problem for problem in report.problems if not problem.remote):
        level, title = ("error", _UNREADABLE) if problem.fatal else ("notice", "gridcheck")
        lines.append(_annotation(level, in_repository(base, problem.path), problem.line, title, [problem.message]))
    return "".join(lines) + wording.closing_count(report) + "\n"


def _issue(check: str, description: str, fingerprint: str, severity: str, path: str, line: int) -> dict[str, object]:
    location = {"path": path, "lines": {"begin": max(line, 1)}}
    named = {"description": description, "check_name": check, "fingerprint": fingerprint}
    return {**named, "severity": severity, "location": location}


def as_gitlab(report: Report, base: str = "") -> str:
    issues = []
    for finding, fingerprint in zip(report.findings, fingerprints(report.findings), strict=True):
        description = finding.message + (f" (witness: {wording.witness(finding)})" if finding.witness else "")
        severity = "critical" if finding.severity == "error" else "minor"
        path = in_repository(base, finding.path)
        issues.append(_issue(finding.rule, description, _salted(base, fingerprint), severity, path, finding.line))
    for index, problem in enumerate(problem for problem in report.problems if problem.fatal):
        path = in_repository(base, problem.path)
        issues.append(_issue(_UNREADABLE, problem.message, _salted(path, str(index)), "blocker", path, problem.line))
    return dump(issues)


def _salted(folder: str, fingerprint: str) -> str:
    """GitLab merges the reports of a pipeline, so two projects in one repository must not share a fingerprint."""
    return hashlib.sha256(ascii((folder, fingerprint)).encode()).hexdigest()[:32] if folder else fingerprint
