"""What has become worse than a baseline, or than a revision."""

from collections.abc import Collection
from dataclasses import dataclass, replace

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


def with_only_news(reference: Reference, finding: Finding) -> Finding:
    """Where other kernels were missing at the revision too, tells of the first that was not."""
    earlier = (entry.whole for entry in reference.baseline.findings if entry.whole and entry.rule == finding.rule)
    known = {name for each in earlier for name in each.kernels}
    new = [name for name in finding.witnesses if name not in known]
    if not new or finding.kernels[0] not in known:
        return finding
    others = f", and so is `{new[1]}`{' among others' * (len(new) > 2)}" if len(new) > 1 else ""
    message, label = f"`{new[0]}` is asked for but not instantiated{others}", f"launches {new[0]}"
    witness, related = finding.witnesses[new[0]], [at for at in finding.related if at.path == finding.path]
    return replace(finding, message=message, label=label, related=related, kernels=new, witness=witness, inputs={})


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
