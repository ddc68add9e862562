"""Decides which of the findings the user sees: rule selection, suppressions, the baseline and named files."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from gridcheck.report.models import Finding, HiddenFinding, LaunchResult, Problem, Report, Severity
from gridcheck.report.notices import LOST_PROOF
from gridcheck.report.rules import CORE_RULES
from gridcheck.report.triage.baseline import Baseline, KnownFinding, known_launches
from gridcheck.report.triage.ratchet import Reference, compare, with_only_news
from gridcheck.report.triage.suppressions import suppress
from gridcheck.report.wording import places


@dataclass(frozen=True)
class Policy:
    """`focus` holds files and folders, relative to the project. When it is empty, everything is reported.

    Only what is worse than each of the `references` is reported.
    """

    rules: frozenset[str]
    focus: tuple[str, ...] = ()
    no_ignores: bool = False
    references: tuple[Reference, ...] = ()
    severities: Mapping[str, Severity] = field(default_factory=dict)


@dataclass(frozen=True)
class Triaged:
    """`accepted` is what a new baseline would record. `doubts` are the unknown launches that nothing excuses."""

    report: Report
    accepted: Report
    doubts: list[LaunchResult]


def triage(report: Report, commented: Mapping[str, str], policy: Policy) -> Triaged:
    """`commented` gives the text of each file that may hold a suppression."""
    # Where a file could not be read, a finding's absence shows nothing.
    judged = frozenset() if any(problem.fatal for problem in report.problems) else policy.rules
    commented = {} if policy.no_ignores else commented
    selected = [finding for finding in report.findings if finding.rule in policy.rules]
    unsuppressed, notices = suppress(selected, commented, judged - {LOST_PROOF})
    findings = unsuppressed + [notice for notice in notices if notice.rule in policy.rules]
    accepted = replace(report, findings=findings)
    hidden = {"ignored": _without(report.findings, selected), "suppressed": _without(selected, unsuppressed)}
    # A launch that is unknown because of a core rule's warning is excused along with that warning.
    excused = {(f.path, f.line) for group in hidden.values() for f in group if f.rule in CORE_RULES}
    problems: list[Problem] = []
    losses: list[list[Finding]] = []
    news: dict[int, Finding] = {}
    for reference in policy.references:
        comparison = compare(reference, accepted.findings, report.launches)
        new = _without(findings, comparison.excused)
        hidden[reference.label], findings = _without(findings, new), new
        news.update((id(finding), with_only_news(reference, finding)) for finding in new if finding.witnesses)
        losses.append(comparison.lost)
        excused |= {(launch.path, launch.line) for launch in comparison.unknown_before}
        for entry in comparison.gone if reference.path else ():
            if entry.rule in judged and (not policy.focus or _within([entry.path], policy.focus)):
                message = f"stale baseline entry: {entry.rule} no longer occurs in {entry.function} ({entry.path})"
                problems.append(Problem(reference.path, 1, message, fatal=False))
    if losses and LOST_PROOF in policy.rules:
        times = Counter((finding.path, finding.line) for lost in losses for finding in lost)
        lost = [f for f in losses[-1] if times[f.path, f.line] == len(losses) and (f.path, f.line) not in excused]
        kept, _ = suppress(lost, commented, ())
        findings, hidden["suppressed"] = findings + kept, hidden["suppressed"] + _without(lost, kept)
    excused |= {(f.path, f.line) for group in hidden.values() for f in group if f.rule in (*CORE_RULES, LOST_PROOF)}
    view, findings = _Focus(report, policy.focus), [news.get(id(finding), finding) for finding in findings]
    graded = (replace(f, severity=policy.severities.get(f.rule, f.severity)) for f in findings if view.shows(f))
    unseen = [HiddenFinding(why, finding) for why, group in hidden.items() for finding in group if view.shows(finding)]
    shown = replace(
        report,
        findings=sorted(graded, key=lambda f: (f.severity != "error", f.path, f.line, f.rule, f.message)),
        launches=view.launches,
        problems=problems + view.problems,
        hidden=dict(Counter(each.why for each in unseen)),
        hidden_findings=unseen,
        unread=[place for place in report.unread if not policy.focus or _within([place.path], policy.focus)],
    )
    doubts = [one for one in view.launches if one.status == "unknown" and (one.path, one.line) not in excused]
    return Triaged(shown, accepted, doubts)


def updated(old: Baseline, accepted: Report, focus: tuple[str, ...], rules: Collection[str] | None) -> Baseline:
    """A baseline that accepts the files in `focus`, under `rules` if only some were chosen. The rest is kept."""
    view = _Focus(accepted, focus)
    shown = list(filter(view.shows, accepted.findings))
    entries, left = old.excuses(accepted.findings)
    findings = [*map(KnownFinding.of, shown)]
    findings += [
        entry for each, entry in zip(accepted.findings, entries, strict=True) if entry and not view.shows(each)
    ]
    findings += [
        each for each in left if not (view.covers(each.path, each.function) and each.rule in (rules or [each.rule]))
    ]

    named = {(place.path, place.line) for finding in shown for place in places(finding)}
    formers, vanished = old.formers(accepted.launches)
    launches = [each for each in vanished if rules is not None or not view.covers(each.path, each.function)]
    for launch, known, former in zip(accepted.launches, known_launches(accepted.launches), formers, strict=True):
        site = (launch.path, launch.line)
        if site in view.sites and (rules is None or site in named or former is None):
            launches.append(known)
        elif former:
            launches.append(replace(known, status=former.status, kernel=former.kernel, code=former.code))
    return Baseline(sorted(findings), sorted(launches))


def _without(findings: list[Finding], others: list[Finding]) -> list[Finding]:
    taken = set(map(id, others))
    return [finding for finding in findings if id(finding) not in taken]


def _within(paths: Collection[str], focus: Collection[str]) -> bool:
    return any(path == wanted or path.startswith(f"{wanted}/") for path in paths for wanted in focus)


class _Focus:
    """The part of a report that depends on the files in focus."""

    def __init__(self, report: Report, focus: tuple[str, ...]) -> None:
        self._focus = focus
        self.launches = [one for one in report.launches if not focus or _within([one.path, *one.files], focus)]
        self.sites = {(launch.path, launch.line) for launch in self.launches}
        needed = {path for launch in self.launches for path in (launch.path, *launch.files)}
        self.problems = [p for p in report.problems if p.interrupted or p.path in needed or self.covers(p.path)]

    def covers(self, path: str, function: str = "") -> bool:
        launching = ((launch.path, launch.function) for launch in self.launches)
        return not self._focus or _within([path], self._focus) or (path, function) in launching

    def shows(self, finding: Finding) -> bool:
        if not self._focus:
            return True
        lines = {(place.path, place.line) for place in places(finding)}
        return not lines.isdisjoint(self.sites) or _within([path for path, _ in lines], self._focus)
