"""Decides which of the findings the user sees: rule selection, suppressions, the baseline and named files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from gridcheck.report.baseline import Baseline, lost_proof
from gridcheck.report.models import Finding, Problem, Report
from gridcheck.report.notices import LOST_PROOF
from gridcheck.report.rules import CORE_RULES
from gridcheck.report.suppressions import suppress
from gridcheck.report.wording import places


@dataclass(frozen=True)
class Policy:
    """`focus` holds files and folders, relative to the project. When it is empty, everything is reported."""

    rules: frozenset[str]
    focus: tuple[str, ...] = ()
    no_ignores: bool = False
    baseline: Baseline | None = None
    baseline_path: str = ""


@dataclass(frozen=True)
class Outcome:
    """`accepted` is what a new baseline would record. `doubts` counts the unknown launches that nothing excuses."""

    report: Report
    accepted: Report
    doubts: int


def triage(report: Report, commented: Mapping[str, str], policy: Policy) -> Outcome:
    """`commented` gives the text of each file that may hold a suppression."""
    # Where a file could not be read, a finding's absence shows nothing.
    judged = frozenset() if any(problem.fatal for problem in report.problems) else policy.rules
    selected = [finding for finding in report.findings if finding.rule in policy.rules]
    unsuppressed, notices = suppress(selected, {} if policy.no_ignores else commented, judged)
    findings = unsuppressed + [notice for notice in notices if notice.rule in policy.rules]
    accepted = replace(report, findings=findings)
    doubtful = [launch for launch in report.launches if launch.status == "unknown"]
    hidden = {"ignored": _left_out(report.findings, selected), "suppressed": _left_out(selected, unsuppressed)}
    problems = []
    if policy.baseline:
        new, stale = policy.baseline.sift(findings)
        hidden["baselined"] = _left_out(findings, new)
        history = list(zip(report.launches, policy.baseline.former_statuses(report.launches), strict=True))
        doubtful = [launch for launch, former in history if launch.status == "unknown" and former != "unknown"]
        lost = [launch for launch, former in history if launch.status == "unknown" and former == "proved"]
        findings = new + [lost_proof(launch) for launch in lost if LOST_PROOF in policy.rules]
        for entry in stale:
            if entry.rule in judged and (not policy.focus or _within([entry.path], policy.focus)):
                message = f"stale baseline entry: {entry.rule} no longer occurs in {entry.function} ({entry.path})"
                problems.append(Problem(policy.baseline_path, 1, message, fatal=False))
    # A launch that is unknown because of a core rule's warning is excused along with that warning.
    excused = {(f.path, f.line) for group in hidden.values() for f in group if f.rule in CORE_RULES}
    view = _View(report, policy.focus)
    shown = Report(
        sorted(filter(view.shows, findings), key=lambda f: (f.path, f.line, f.rule, f.message)),
        view.launches,
        problems + view.problems,
        report.profiles,
        {why: number for why, group in hidden.items() if (number := sum(map(view.shows, group)))},
    )
    doubts = sum((launch.path, launch.line) in view.sites - excused for launch in doubtful)
    return Outcome(shown, accepted, doubts)


def _left_out(before: list[Finding], after: list[Finding]) -> list[Finding]:
    kept = set(map(id, after))
    return [finding for finding in before if id(finding) not in kept]


def _within(paths: Collection[str], focus: Collection[str]) -> bool:
    return any(path == wanted or path.startswith(f"{wanted}/") for path in paths for wanted in focus)


class _View:
    """The part of a report that depends on the files in focus."""

    def __init__(self, report: Report, focus: tuple[str, ...]) -> None:
        self._focus = focus
        self.launches = [one for one in report.launches if not focus or _within([one.path, *one.files], focus)]
        self.sites = {(launch.path, launch.line) for launch in self.launches}
        needed = {path for launch in self.launches for path in (launch.path, *launch.files)}
        self.problems = [
            p for p in report.problems if not focus or p.interrupted or p.path in needed or _within([p.path], focus)
        ]

    def shows(self, finding: Finding) -> bool:
        if not self._focus:
            return True
        lines = {(place.path, place.line) for place in places(finding)}
        return not lines.isdisjoint(self.sites) or _within([path for path, _ in lines], self._focus)
