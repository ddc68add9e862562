"""A whole check: runs the project, and the revision that it is compared with, and decides what the user sees."""

import hashlib
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, get_args

from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.run import RunOptions, run
from gridcheck.errors import GridcheckError
from gridcheck.project.config import Project
from gridcheck.project.listing.foreign import launches_in
from gridcheck.report import wording
from gridcheck.report.edits import with_edits
from gridcheck.report.fingerprints import fingerprints
from gridcheck.report.models import Finding, Place, Problem, Report, Severity
from gridcheck.report.notices import NOTICES
from gridcheck.report.pages import require_rule
from gridcheck.report.rules import RULES
from gridcheck.report.sources import Sources
from gridcheck.report.triage.baseline import Baseline, read_baseline
from gridcheck.report.triage.policy import Policy, Triaged, triage
from gridcheck.report.triage.ratchet import Reference

_SHORT = 8  # hexadecimal digits


@dataclass(frozen=True)
class CheckRequest:
    """`focus` is relative to the project. `words` make `gridcheck run` open the same project."""

    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    baseline: Path | None = None
    since: str | None = None
    focus: tuple[str, ...] = ()
    no_ignores: bool = False
    words: Sequence[str] = ()


class Checked(NamedTuple):
    """`files` are all those that were read."""

    triaged: Triaged
    policy: Policy
    sources: Sources
    files: list[str]


def check_project(project: Project, request: CheckRequest, options: RunOptions) -> Checked:
    if options.jobs is not None and options.jobs < 1:
        raise GridcheckError(f"the number of jobs must be at least 1, not {options.jobs}")
    policy = _policy(project, request)
    named = [str(project.tree.root / name) for name in request.focus if (project.tree.root / name).is_file()]
    project = replace(project, named_tests=project.tests.intersection(named), tests=project.tests.difference(named))
    problems: list[Problem] = []
    if request.since is not None:
        # The revision goes first, so that the cache is left with the newer code.
        earlier = project.at_revision(request.since)
        snapshot = Snapshot(earlier.tree)
        before = _sources(snapshot)
        report = _identified(run(earlier, snapshot, options, of_revision=True), before)
        accepted = triage(report, snapshot.texts_naming_us(), replace(policy, references=())).accepted
        reference = Reference(Baseline.of(accepted, whole=True), f"at {request.since}", "preexisting")
        policy = replace(policy, references=(*policy.references, reference))
        for problem in (problem for problem in report.problems if problem.fatal):
            message = f"not compared with {request.since}, where the check is incomplete: {problem.message}"
            problems.append(Problem(problem.path, 1, message, fatal=False))
    snapshot = Snapshot(project.tree)
    sources = _sources(snapshot)
    report = _identified(run(project, snapshot, options), sources)
    report = replace(report, problems=report.problems + problems, unread=_unread(project, snapshot))
    _require_read(named, project, report)
    triaged = triage(report, snapshot.texts_naming_us(), policy)
    findings = triaged.report.findings
    if request.since is not None:
        findings = with_edits(triaged.report, before, sources, request.since)
    findings = [_finished(finding, sources, request.words) for finding in _with_ids(findings)]
    return Checked(replace(triaged, report=replace(triaged.report, findings=findings)), policy, sources, snapshot.files)


def require_launches(project: Project, triaged: Triaged) -> None:
    """A check that finds nothing to check must not pass for a clean one."""
    if triaged.accepted.launches:
        return
    tree = project.tree
    if fatal := [problem for problem in triaged.accepted.problems if problem.fatal]:
        why = f"{fatal[0].path}:{fatal[0].line}: {fatal[0].message}"
    elif tree.host_files or tree.headers or tree.python_files:
        why = "no host code that could be read there dispatches a compute kernel"
    else:
        why = "it has no C, C++, Objective-C or Python source" + (" that the config selects" if tree.excluded else "")
    unread = wording.unread(triaged.accepted)
    raise GridcheckError(f"found no Metal launch in {tree.root}: {why}" + (f"; {unread}" if unread else ""))


def _policy(project: Project, request: CheckRequest) -> Policy:
    """A selection replaces the config's rules, and what is ignored adds to the config's."""
    configured: dict[str, list[str]] = {"select": [], "ignore": []}
    severities: dict[str, Severity] = {}
    if config := project.config:
        for key in configured:
            names = config.names("rules", key) or ()
            configured[key] = [require_rule(name, f"{config.path}: `rules.{key}`: ") for name in names]
        severities = config.table.get("rules", {}).get("severity", {})
        if not isinstance(severities, dict) or any(each not in get_args(Severity) for each in severities.values()):
            config.require_valid()
        for name in severities:
            require_rule(name, f"{config.path}: `rules.severity`: ")
    selected = {*map(require_rule, request.select)} or {*(configured["select"] or RULES)} - {*configured["ignore"]}
    notices = {*NOTICES} - {*configured["ignore"]}
    rules = frozenset((selected | notices).difference(map(require_rule, request.ignore)))
    references = [
        Reference(read_baseline(path), "in the baseline", "baselined", project.tree.relative(os.path.realpath(path)))
        for path in filter(None, [request.baseline])
    ]
    return Policy(rules, request.focus, request.no_ignores, tuple(references), severities)


def _sources(snapshot: Snapshot) -> Sources:
    return Sources(snapshot.tree.root, snapshot.disk)


def _identified(report: Report, sources: Sources) -> Report:
    """Ids are given before anything is hidden, so that no flag changes them."""

    def code(path: str, line: int) -> str:
        return hashlib.sha256("".join((sources.line(path, line) or "").split()).encode()).hexdigest()[:_SHORT]

    launches = [replace(launch, code=code(launch.path, launch.line)) for launch in report.launches]
    return replace(report, findings=_with_ids(report.findings), launches=launches)


def _with_ids(findings: list[Finding]) -> list[Finding]:
    marked = zip(findings, fingerprints(findings), strict=True)
    return [replace(finding, id=finding.id or mark[:_SHORT]) for finding, mark in marked]


def _finished(finding: Finding, sources: Sources, words: Sequence[str]) -> Finding:
    command = shlex.join(("gridcheck", "run", *words, "--finding", finding.id)) if finding.rule in RULES else None
    return replace(finding, column=sources.column(finding.path, finding.line), run=command)


def _unread(project: Project, snapshot: Snapshot) -> list[Place]:
    tree = project.tree
    with snapshot.in_use():
        found = ((path, launch) for path in tree.foreign if path not in project.tests for launch in launches_in(path))
        return [Place(tree.relative(path), line, "", language) for path, (line, language) in found]


def _require_read(named: list[str], project: Project, report: Report) -> None:
    """A file that the user names is checked, or refused."""
    tree = project.tree
    read = (
        {os.path.realpath(tree.root / path) for launch in report.launches for path in launch.files} if named else set()
    )
    for path in named:
        if {path, os.path.realpath(path)}.isdisjoint((*read, *tree.listed, *tree.python_files)):
            raise GridcheckError(f"{tree.relative(path)} was not checked: {project.why_unlisted(path)}")
