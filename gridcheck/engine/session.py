"""A run that has work to do: the kernels first, then the host code, then what was wrong with either's files."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.cache.folder import Cache
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.hosts import HostRunner, interruption
from gridcheck.engine.kernels import TableReader
from gridcheck.engine.pool import Workers
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.kernel.table import KernelTable
from gridcheck.project.config import Project
from gridcheck.project.includes import includers, transitive_includes
from gridcheck.project.text import find_defect
from gridcheck.report.models import LaunchResult, Problem, Report, Verdict
from gridcheck.report.wording import count, places

_MOST_PER_FILE = 20


class CheckSession:
    def __init__(self, project: Project, snapshot: Snapshot, cache: Cache | None, workers: Workers) -> None:
        self._tree = snapshot.tree
        self._ruined: dict[str, str] = {}
        self._kernels = TableReader(snapshot, cache, workers)
        table = self._kernels.table
        analyzer = Analyzer(self._tree, table, project.knowledge, project.tests)
        self._hosts = HostRunner(analyzer, self._kernels.shape, snapshot, cache, workers)
        found = self._hosts.report()
        problems = _distinct([*self._host_problems(found), *self._source_problems(table, found.launches)])
        self.report = _distrusting(replace(found, problems=problems, profiles=list(project.profiles)), self._ruined)

    def save(self) -> None:
        self._kernels.store.save()
        self._hosts.save()

    def _host_problems(self, found: Report) -> Iterator[Problem]:
        """Sources are also parsed just to look for a definition, and without their build many have errors."""
        launching = {str(self._tree.root / launch.path) for launch in found.launches}
        included = (file for path in launching for file in transitive_includes(self._tree, path))
        near = {self._tree.relative(path) for path in (*launching, *included)}
        reasons = "\n".join(launch.reason or "" for launch in found.launches)
        for problem in found.problems:
            matters = problem.fatal or problem.path in near or f"{problem.path}:{problem.line}" in reasons
            yield replace(problem, remote=not matters)

    def _source_problems(self, table: KernelTable, launches: list[LaunchResult]) -> Iterator[Problem]:
        """A file that is not source at all is fatal where a launch may need it."""
        tree, sources = self._tree, metal_sources(self._tree)
        needed = {path for launch in launches for path in launch.files}
        if not all(launch.kernels for launch in launches):
            needed.update(tree.relative(path) for unit in table.units for path in unit.files)
        for path in tree.listed:
            name = tree.relative(path)
            if defect := find_defect(sources.text(path)):
                self._ruined[name] = f"{defect.message} at {name}:{defect.line}"
                yield Problem(name, defect.line, defect.message, name in needed)
            elif path in sources.unreadable:
                used = path not in tree.headers or bool(includers(tree, path))
                yield Problem(name, 1, sources.unreadable[path].replace(path, "this file"), used)
        for unit, lost in self._kernels.lost.items():
            yield interruption(tree.relative(unit.path), unit.line or 1, lost.reason)
        for at, message, *_ in table.problems:
            name = tree.relative(at.path)
            if name not in self._ruined:
                yield Problem(name, at.line, message, fatal=False)


def _distrusting(report: Report, ruined: dict[str, str]) -> Report:
    """clang reads on past merge markers and binary content, but the result is no program that anyone wrote."""
    launches, doubted = [], set()
    for launch in report.launches:
        if reason := next((ruined[path] for path in launch.files if path in ruined), None):
            doubted.add((launch.path, launch.line))
            checks: dict[str, Verdict] = dict.fromkeys(launch.checks, "unknown")
            launch = replace(launch, status="unknown", checks=checks, assumed=[], reason=reason, hint=None, config=None)
        launches.append(launch)
    findings = [
        finding
        for finding in report.findings
        if not any(place.path in ruined or (place.path, place.line) in doubted for place in places(finding))
    ]
    return replace(report, findings=findings, launches=launches)


def _distinct(problems: list[Problem]) -> list[Problem]:
    """One for each place and message, in order, and only the first few of a file. The gravest of twins stands."""
    ordered = sorted(problems, key=lambda p: (p.path, p.line, p.message, p.fatal, p.interrupted, not p.remote))
    distinct = {(problem.path, problem.line, problem.message): problem for problem in ordered}
    kept = []
    for _, group in groupby(distinct.values(), key=lambda problem: (problem.path, problem.fatal, problem.remote)):
        first, *others = group
        kept += [first, *others[: _MOST_PER_FILE - 1]]
        if rest := others[_MOST_PER_FILE - 1 :]:
            kept.append(replace(rest[0], message=f"{count(len(rest), 'more problem')} from here on"))
    return kept
