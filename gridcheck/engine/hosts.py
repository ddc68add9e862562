"""Lists and runs the host tasks in workers, and from the cache where it can."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, TypeVar

from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.cache.folder import Cache, digest
from gridcheck.engine.cache.relocation import lines_in
from gridcheck.engine.cache.snapshot import Snapshot, Witnessed
from gridcheck.engine.cache.store import MemoStore, Store, pack
from gridcheck.engine.pool import Pool, Workers
from gridcheck.engine.sites import find_launches
from gridcheck.engine.tasks import Task, TaskResult
from gridcheck.engine.worker import Lost
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.project.expansion import require_modest_macros
from gridcheck.project.includes import transitive_includes
from gridcheck.report.models import LaunchResult, Problem, Report


@dataclass(frozen=True)
class Search:
    """Find the functions in `path` that call `short_name`."""

    short_name: str
    path: str


@dataclass(frozen=True)
class Callers:
    """`strays` are the lines that name the callee in a damaged file, and that no function was found around."""

    tasks: list[Task]
    strays: list[int]
    problems: list[Problem]


_Result = TypeVar("_Result", Callers, TaskResult)


class HostRunner:
    """Parses nothing itself. `shape` is that of the analyzer's name table."""

    def __init__(
        self, analyzer: Analyzer, shape: str, snapshot: Snapshot, cache: Cache | None, workers: Workers
    ) -> None:
        self._analyzer, self._shape, self._snapshot = analyzer, shape, snapshot
        self._tree = analyzer.tree
        # Who calls whom does not depend on the kernels.
        self._stores = {
            Callers: Store(cache, "callers", "", snapshot),
            TaskResult: Store(cache, "launches", shape, snapshot),
        }
        self._memos = MemoStore(cache) if cache else None
        self._pool = Pool(self._work, workers)
        self._problems: list[Problem] = []
        self._unread: list[LaunchResult] = []
        self._lost_files: dict[str, Lost] = {}

    def save(self) -> None:
        for store in (*self._stores.values(), self._memos):
            if store:
                store.save()

    def report(self) -> Report:
        with self._pool:
            found = find_launches(self._analyzer, self._run_all, self._list_tasks)
        listed = {(launch.path, launch.line) for launch in found.launches}
        unread = {at: launch for launch in self._unread if (at := (launch.path, launch.line)) not in listed}
        launches = sorted((*found.launches, *unread.values()), key=lambda launch: (launch.path, launch.line))
        return Report(found.findings, launches, [*found.problems, *self._problems])

    def _work(self, job: Search | Task) -> tuple[Witnessed[Callers] | Witnessed[TaskResult], Any]:
        """The answer, and a task's memos as they are stored."""
        if isinstance(job, Search):
            return self._snapshot.witness(lambda: self._search(job)), None
        if self._memos is None:
            return self._snapshot.witness(lambda: self._analyzer.run(job)), None
        from gridcheck.engine.cache.memos import Memos

        memos = Memos(self._snapshot, self._analyzer.judge, self._shape, self._memos.earlier(_slot(job)))
        return self._snapshot.witness(lambda: self._cited(self._analyzer.run(job, memos))), pack(memos.kept)

    def _cited(self, result: TaskResult) -> TaskResult:
        """The table's shape leaves out its lines, so a result must depend on each file whose line it names."""
        for path, _ in lines_in(result, [self._tree.relative(path) for path in self._snapshot.files]):
            self._snapshot.disk.content(os.path.normpath(self._tree.root / path))
        return result

    def _search(self, search: Search) -> Callers:
        program = self._analyzer.program
        seen = {search.path, *transitive_includes(self._tree, search.path)}
        require_modest_macros(map(metal_sources(self._tree).text, sorted(seen)))
        with program.recording() as used:
            tasks = self._analyzer.tasks_calling(search.short_name, search.path)
            problems = [
                Problem(self._tree.relative(problem.at.path), problem.at.line, problem.message, problem.fatal)
                for problem in program.problems_of(sorted(used.parsed))
                if problem.at.path in seen
            ]
            lines = program.mentions(search.short_name, search.path) if problems else []
            strays = [at.line for at in lines if not program.function_at(at)]
        # Each task reports the problems in what it read. These matter where they kept a function from being a task.
        return Callers(tasks, strays, problems if strays else [])

    def _answers(self, title: str, jobs: Sequence[Search | Task], kind: type[_Result]) -> list[_Result | Lost]:
        keys, store = [digest(*astuple(job)) for job in jobs], self._stores[kind]
        known: dict[int, _Result | Lost] = {}
        for index, job in enumerate(jobs):
            if answer := self._lost_files.get(job.path) or store.get(keys[index], kind):
                known[index] = answer
        missing = [index for index in range(len(jobs)) if index not in known]
        pending = [jobs[index] for index in missing]
        results = self._pool.map(title, pending, [job.path for job in pending])
        for index, outcome in zip(missing, results, strict=True):
            if isinstance(outcome, Lost):
                known[index] = outcome
                continue
            result, memos = outcome
            if self._memos and isinstance(job := jobs[index], Task):
                self._memos.put(_slot(job), memos)
            store.put(keys[index], result)
            known[index] = result.value
        return [known[index] for index in range(len(jobs))]

    def _list_tasks(self, short_name: str) -> list[Task]:
        searches = [Search(short_name, path) for path in self._analyzer.files_calling(short_name)]
        tasks = []
        for search, answer in zip(searches, self._answers("reading host code", searches, Callers), strict=True):
            path = self._tree.relative(search.path)
            if isinstance(answer, Lost):
                self._lost_files[search.path] = answer
                lines = [at.line for at in self._analyzer.program.mentions(short_name, search.path)]
                answer = Callers([], lines, [interruption(path, 1, f"cannot parse this file: {answer.reason}")])
            tasks += answer.tasks
            self._problems += answer.problems
            for line in answer.strays if search.path not in self._analyzer.tests else ():
                cause = min(answer.problems, key=lambda problem: (not problem.fatal, abs(problem.line - line)))
                self._unread.append(_unknown(path, line, "", f"{cause.message} at {cause.path}:{cause.line}"))
        return tasks

    def _run_all(self, tasks: list[Task]) -> list[TaskResult]:
        if self._memos:
            for task in tasks:
                self._memos.keep(_slot(task))
        answers = self._answers("checking launches", tasks, TaskResult)
        pairs = zip(tasks, answers, strict=True)
        return [self._instead(task, answer) if isinstance(answer, Lost) else answer for task, answer in pairs]

    def _instead(self, task: Task, lost: Lost) -> TaskResult:
        home = task.subclass or task
        path = self._tree.relative(home.path)
        problem = interruption(path, home.line, f"cannot check {home.name}: {lost.reason}")
        launches = [] if task.path in self._analyzer.tests else [_unknown(path, home.line, home.name, lost.reason)]
        return TaskResult(launches=launches, problems=[problem])


def interruption(path: str, line: int, message: str) -> Problem:
    return Problem(path, line, message, fatal=True, interrupted=True)


def _slot(task: Task) -> str:
    return digest(task.path, task.key, len(task.wrappers), task.subclass and task.subclass.classes)


def _unknown(path: str, line: int, function: str, reason: str) -> LaunchResult:
    return LaunchResult(path, line, function, [], "unknown", {}, reason=reason, files=[path])
