"""What is checked again after an edit: a small project as a whole, or one function of a large one."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from gridcheck.checks.judge import Judge
from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.sites import find_launches, run_tasks
from gridcheck.engine.tasks import Task, TaskResult
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.host.focus import launching_calls
from gridcheck.ir import nodes as ir
from gridcheck.ir.walk import walk
from gridcheck.kernel.table import KernelTable, read_table, read_unit
from gridcheck.project.config import open_project
from gridcheck.proof.verdict.outcome import Judgement, proved
from gridcheck.records.launch import Launch, Step
from gridcheck.records.run import HostRun
from gridcheck.report.models import LaunchResult, Report
from gridcheck.report.rules import RULES
from mutating.operators import Edit, edits
from mutating.source import Stretch

_HOST_DEPTH = 1
_KERNEL_DEPTH = 3
_CONSTANT = re.compile(r"(?:#define \w+ |(?:static |constant )*(?:constexpr|const) )[^(]*$")


def analyzer_of(root: Path, table: KernelTable | None = None) -> Analyzer:
    project = open_project(root)
    return Analyzer(project.tree, table or read_table(project.tree), project.knowledge, project.tests)


class _Lenient(Judge):
    """It leaves nothing open, so that no caller is evaluated."""

    def judge(self, run: HostRun, launch: Launch, site: Step, only: Collection[str] = RULES) -> Judgement:
        return Judgement(["not linked"], {rule: proved() for rule in only})


class _Lister(Analyzer):
    @cached_property
    def judge(self) -> Judge:
        return _Lenient(self.tree, self.table, self.knowledge)


def launching_functions(root: Path) -> list[Task]:
    """The tasks of a whole check, with relative paths. Nothing is judged."""
    project = open_project(root)
    lister = _Lister(project.tree, KernelTable(()), project.knowledge, project.tests)
    complete: dict[Task, Task] = {}

    def run(task: Task) -> TaskResult:
        complete[replace(task, wrappers=(), launchers=())] = task
        return lister.run(task)

    results = run_tasks(lambda tasks: [run(task) for task in tasks], lister.tasks_calling)
    listed = (complete[task] for task, result in results.items() if result.launches and not result.wrapper)
    return [replace(task, path=project.tree.relative(task.path)) for task in listed]


@dataclass
class Subject:
    """With no `tasks`, the whole project. Several tasks are the instantiations of one function."""

    analyzer: Analyzer
    tasks: Sequence[Task] = ()
    _linked: set[str] = field(default_factory=set)

    def check(self) -> Report:
        if not self.tasks:
            return find_launches(self.analyzer, lambda tasks: [self.analyzer.run(task) for task in tasks])
        results = [self.analyzer.run(task) for task in self.tasks]
        return Report(
            [finding for result in results for finding in result.findings],
            [launch for result in results for launch in result.launches],
            [problem for result in results for problem in result.problems],
        )

    def after(self, edit: Edit) -> "Subject":
        """This subject once the edit is on disk. What the edit cannot have changed is not read again."""
        old = self.analyzer
        if not self.tasks:
            return Subject(analyzer_of(old.tree.root))
        path = str(old.tree.root / edit.stretch.path)
        new = analyzer_of(old.tree.root, old.table)
        if path not in old.program.touched:
            new.program = old.program
        if not any(path in (unit.unit.path, *unit.files) for unit in old.table.units):
            new.judge.footprints = old.judge.footprints
            new.judge.footprints.library.sources = metal_sources(new.tree)
        elif edit.operator == "kernel-tile":
            used = {kernel.unit.path for name in self._linked for kernel in old.table.lookup(name)}
            stale = [unit for unit in old.table.units if unit.unit.path in used and path in unit.files]
            new.table = KernelTable(read_unit(new.tree, u.unit) if u in stale else u for u in old.table.units)
        return Subject(new, self.tasks)

    def edits(self, report: Report) -> list[Edit]:
        """Every edit of the code behind the launches in `report`."""
        self._linked = {name for launch in report.launches for name in launch.kernels}
        return edits(*(self._function_code(report.launches) if self.tasks else self._project_code()))

    def _project_code(self) -> tuple[list[Stretch], list[Stretch]]:
        tree, table = self.analyzer.tree, self.analyzer.table
        kernel = {path for unit in table.units for path in unit.files if path.startswith(str(tree.root))}
        host = {path for path in self.analyzer.program.touched if path.startswith(str(tree.root))}
        host -= {*self.analyzer.tests, *kernel}
        return [self._stretch(path) for path in sorted(host)], [self._stretch(path) for path in sorted(kernel)]

    def _function_code(self, launches: list[LaunchResult]) -> tuple[list[Stretch], list[Stretch]]:
        task = self.tasks[0]
        function = self.analyzer.function_of(task)
        if function is None:
            raise LookupError(f"{task.name} has changed since it was listed: start a new results file")
        lines = sorted({launch.line for launch in launches})

        def is_helper(callee: ir.Function) -> bool:
            near = os.path.dirname(callee.at.path) == os.path.dirname(task.path)
            return near and callee.owner is None and not launching_calls(callee, {each.key for each in task.wrappers})

        host: dict[tuple[str, int, int], set[int]] = {_extent(function): set(lines)}
        for call in _calls(function):
            served = [line for line in lines if line >= call.at.line]
            for callee in filter(is_helper, self.analyzer.program.definitions(call.function)):
                for each in _reached(callee, _HOST_DEPTH, is_helper):
                    host.setdefault(_extent(each), set()).update(served[:1])
        kernel: dict[tuple[str, int, int], set[int]] = {}
        library = self.analyzer.judge.footprints.library
        for launch in launches:
            linked = (each for name in launch.kernels for each in library.table.lookup(name))
            templates = {(each.template, each.path, *each.defines.items()): each for each in linked}
            for instance in library.instantiate(list(templates.values())):
                for each in _reached(instance.function, _KERNEL_DEPTH, lambda _: True) if instance.function else ():
                    kernel.setdefault(_extent(each), set()).add(launch.line)
        return self._stretches(host), self._stretches(kernel)

    def _stretches(self, extents: dict[tuple[str, int, int], set[int]]) -> list[Stretch]:
        """The functions, and the constants of their files and of the headers beside them that they name."""
        inside = {key: lines for key, lines in extents.items() if key[0].startswith(str(self.analyzer.tree.root))}
        functions = [self._stretch(*key, tuple(sorted(lines))) for key, lines in sorted(inside.items())]
        words = [(set(re.findall(r"\w+", each.code)), each.launches) for each in functions]
        folders = {os.path.dirname(path) for path, _, _ in inside}
        headers = [path for path in self.analyzer.tree.headers if os.path.dirname(path) in folders]
        shared = [path for path in headers if path in self.analyzer.program.touched]
        constants = []
        for path in sorted({*shared, *(path for path, _, _ in inside)}):
            for number, line in enumerate(Path(path).read_text().split("\n"), 1):
                if _CONSTANT.match(line) and (name := re.search(r"define (\w+)|(\w+) ?[={]", line)):
                    served = {at for names, lines in words if (name[1] or name[2]) in names for at in lines}
                    constants += [self._stretch(path, number, number, tuple(sorted(served)))] if served else []
        return functions + constants

    def _stretch(self, path: str, first: int = 1, last: int = 0, launches: tuple[int, ...] = ()) -> Stretch:
        text = Path(path).read_text()
        lines = text.split("\n")
        # A function's line is that of its name, and its template parameters come before.
        while last > first > 1 and re.search(r"[\w,<>\]]\s*$", lines[first - 2]) and lines[first - 2][0] not in "#/":
            first -= 1
        return Stretch(self.analyzer.tree.relative(path), text, first, last or len(lines), launches)


def _extent(function: ir.Function) -> tuple[str, int, int]:
    return function.at.path, function.at.line, function.last_line


def _calls(function: ir.Function) -> Iterator[ir.Call]:
    nodes: Iterable[object] = walk(function.body.block) if function.body else ()
    return (node for node in nodes if isinstance(node, ir.Call) and not node.function.library)


def _reached(function: ir.Function, depth: int, keep: Callable[[ir.Function], bool]) -> set[ir.Function]:
    found = {function}
    for _ in range(depth):
        found |= {c.function for each in found for c in _calls(each) if c.function.body and keep(c.function)}
    return found
