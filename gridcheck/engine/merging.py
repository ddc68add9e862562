"""Joins what several evaluations say of one site, and findings that have one cause."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from gridcheck.report.models import Finding, LaunchResult, Place, Status, Verdict

_STATUSES: tuple[Status, ...] = ("failed", "unknown", "proved")
_VERDICTS: tuple[Verdict, ...] = ("failed", "unknown", "tested", "proved", "n/a")


def merged_findings(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each named cause, or else for each rule and place. An error hides the warnings beside it."""
    by_place = _merged(findings, lambda each: each.cause or (each.path, each.line, each.rule))
    # One warning that is repeated for one kernel, or on one input of a function, is one thing to check.
    by_kernel = _merged(by_place, lambda each: _repeated(each, each.kernels))
    return _merged(
        by_kernel, lambda each: _repeated(each, [(each.function, item) for item in sorted(each.witness.items())])
    )


def _repeated(finding: Finding, shared: Sequence[Hashable]) -> Hashable:
    if finding.severity == "error" or not shared:
        return id(finding)
    return finding.path, finding.rule, finding.message, *shared


def _standing(finding: Finding) -> tuple[bool, bool]:
    """Of several errors, one that a run has shown speaks for the rest."""
    is_error = finding.severity == "error"
    return not is_error, is_error and not finding.replayed


def _merged(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[Finding]:
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    merged = []
    for group in groups.values():
        first = min(group, key=_standing)
        alike = [finding for finding in group if finding.severity == first.severity]
        elsewhere = (f for f in alike if (f.path, f.line) != (first.path, first.line))
        others = [*(Place(f.path, f.line, f.function, "and here") for f in elsewhere)]
        others += (place for f in alike for place in f.related)
        related = {(place.path, place.line): place for place in reversed(others)}
        order = dict.fromkeys((place.path, place.line) for place in others)
        own = {(place.path, place.line) for place in first.related}
        kernels = list(dict.fromkeys(name for finding in alike for name in finding.kernels))
        places = [*first.related, *(related[at] for at in order if at not in own)]
        witnesses = {name: values for finding in reversed(alike) for name, values in finding.witnesses.items()}
        merged.append(replace(first, kernels=kernels, related=places, witnesses=witnesses))
    return sorted(merged, key=lambda finding: (finding.path, finding.line, finding.rule))


def merged_launches(launches: Iterable[LaunchResult]) -> list[LaunchResult]:
    """One result for each line, since a template has a task for each of its instantiations."""
    groups: dict[tuple[str, int], list[LaunchResult]] = {}
    for launch in launches:
        groups.setdefault((launch.path, launch.line), []).append(launch)
    return [_worst_launch(group) for _, group in sorted(groups.items())]


def _worst_launch(group: list[LaunchResult]) -> LaunchResult:
    first = min(group, key=lambda launch: _STATUSES.index(launch.status))
    if len(group) == 1:
        return first
    return replace(
        first,
        kernels=sorted({name for launch in group for name in launch.kernels}),
        checks={
            rule: min((each.checks.get(rule, "n/a") for each in group), key=_VERDICTS.index) for rule in first.checks
        },
        assumed=sorted({axis for launch in group for axis in launch.assumed}),
        facts=list(dict.fromkeys(fact for launch in group for fact in launch.facts)),
        files=sorted({path for launch in group for path in launch.files}),
        assumptions=sorted({assumption for launch in group for assumption in launch.assumptions}),
    )
