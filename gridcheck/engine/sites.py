"""Finds every launch: the callers of Metal's dispatch, then the callers of those that only wrap it, and so on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gridcheck.checks.naming import tile_tables, untested_tile
from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.merging import merged_findings, merged_launches
from gridcheck.engine.tasks import Task, TaskResult
from gridcheck.ir.metal import DISPATCH_WORDS
from gridcheck.ir.nodes import FunctionId
from gridcheck.report.models import Report

MAX_WRAPPER_DEPTH = 8

RunAll = Callable[[list[Task]], list[TaskResult]]
ListTasks = Callable[[str], list[Task]]


def run_tasks(run_all: RunAll, list_tasks: ListTasks) -> dict[Task, TaskResult]:
    """The last result for each function that launches."""
    results: dict[Task, TaskResult] = {}
    wrappers: dict[str, FunctionId] = {}
    names = list(DISPATCH_WORDS)
    for _ in range(MAX_WRAPPER_DEPTH):
        found = list(dict.fromkeys(task for name in dict.fromkeys(names) for task in list_tasks(name)))
        launchers = tuple(sorted({task.key for task in (*results, *found)} - wrappers.keys()))
        tasks = [replace(task, wrappers=tuple(sorted(wrappers.values())), launchers=launchers) for task in found]
        results.update(zip(found, run_all(tasks), strict=True))
        apart = [
            (task, full, each) for task, full in zip(found, tasks, strict=True) for each in results[task].subclasses
        ]
        answers = run_all([replace(full, subclass=each) for _, full, each in apart]) if apart else []
        results.update(zip((replace(task, subclass=each) for task, _, each in apart), answers, strict=True))
        new = [task for task in found if results[task].wrapper and task.key not in wrappers]
        if not new:
            break
        wrappers.update((task.key, task.id) for task in new)
        names = [task.short_name for task in new]
    return results


def find_launches(analyzer: Analyzer, run_all: RunAll, list_tasks: ListTasks | None = None) -> Report:
    """`list_tasks` stands in for the analyzer's `tasks_calling`, so that nothing need be parsed in this process."""
    results = run_tasks(run_all, list_tasks or analyzer.tasks_calling)
    served = {key for result in results.values() for key in result.through}
    wrapped = any(result.launches and not result.wrapper for result in results.values())
    # A wrapper that nothing calls is dead code beside real launches, and otherwise all that there is to report.
    listed = [r for task, r in results.items() if not r.wrapper or not (wrapped or task.key in served)]
    problems = {problem for result in results.values() for problem in result.problems}
    launches = merged_launches(launch for result in listed for launch in result.launches)
    tested = {name for result in results.values() for name in result.tested}
    untested, launches = untested_tile.check(launches, tested, analyzer.table, analyzer.tree.relative)
    tables = tile_tables.without_launch(analyzer.tree, analyzer.table, launches)
    return Report(
        merged_findings([*(finding for result in listed for finding in result.findings), *untested, *tables]),
        launches,
        sorted(problems, key=lambda problem: (problem.path, problem.line, problem.message)),
    )
