"""What has become worse than a baseline, or than a revision."""

from collections.abc import Collection
from dataclasses import dataclass

from gridcheck.report.models import Finding, LaunchResult
from gridcheck.report.notices import LOST_PROOF
from gridcheck.report.triage.baseline import Baseline, KnownFinding
from gridcheck.report.wording import places


@dataclass(frozen=True)
class Reference:
    """`when` completes "this launch was proved", and `label` says why a finding is hidden.

    `path` is that of the file, if there is one.
    """

    baseline: Baseline
    when: str
    label: str
    path: str = ""


@dataclass(frozen=True)
class Worsening:
    """`lost` has a finding for each launch that was decided and is now unknown. `gone` are the fixed faults."""

    excused: list[Finding]
    lost: list[Finding]
    unknown_before: list[LaunchResult]
    gone: list[KnownFinding]


def compare(reference: Reference, findings: list[Finding], launches: list[LaunchResult]) -> Worsening:
    entries, left = reference.baseline.excuses(findings)
    formers, _ = reference.baseline.formers(launches)
    history = [(launch, former.status if former else None) for launch, former in zip(launches, formers, strict=True)]
    broken = {(launch.path, launch.line) for launch, was in history if launch.status == "failed" and was != "failed"}
    # An entry does not say which launch it is about, and must not excuse the same fault in one that was sound.
    excused = [
        finding
        for finding, entry in zip(findings, entries, strict=True)
        if entry and not (finding.severity == "error" and _names(finding, broken))
    ]
    unknown = [(launch, was) for launch, was in history if launch.status == "unknown"]
    lost = [
        _lost(launch, was, reference.when)
        for launch, was in unknown
        if was == "proved" or (was == "failed" and not _is_milder(launch, findings, entries))
    ]
    gone = [entry for entry in left if not any(_may_hide(launch, entry) for launch in launches)]
    return Worsening(excused, lost, [launch for launch, was in unknown if was == "unknown"], gone)


def _names(finding: Finding, sites: Collection[tuple[str, int]]) -> bool:
    return any((place.path, place.line) in sites for place in places(finding))


def _is_milder(launch: LaunchResult, findings: list[Finding], entries: list[KnownFinding | None]) -> bool:
    """Whether the launch's error is still reported, as a warning."""
    pairs = zip(findings, entries, strict=True)
    return any(
        entry and entry.severity == "error" and _names(each, [(launch.path, launch.line)]) for each, entry in pairs
    )


def _may_hide(launch: LaunchResult, entry: KnownFinding) -> bool:
    """Whether the finding may be missing only because its rule could not decide."""
    concerned = (launch.path, launch.function) == (entry.path, entry.function) or entry.kernel in launch.kernels
    return concerned and launch.checks.get(entry.rule, "unknown") == "unknown"


def _lost(launch: LaunchResult, was: str, when: str) -> Finding:
    message = f"this launch was proved {when} and is now unknown"
    if was == "failed":
        message = f"this launch failed {when} and is now unknown, so its fault may remain"
    where = (launch.path, launch.line, launch.function)
    return Finding(LOST_PROOF, "error", message, *where, launch.reason or "", help=launch.hint)
