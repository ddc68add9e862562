"""Runs one task: evaluates a function, and has each of its launches judged."""

from __future__ import annotations

import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import TYPE_CHECKING

from gridcheck.engine.callers import CallGraph
from gridcheck.engine.contexts import Contexts, site_of
from gridcheck.engine.merging import merged_findings
from gridcheck.engine.places import is_wrapper
from gridcheck.engine.refinement import joined, undecided
from gridcheck.engine.tasks import OPERATOR, Subclass, Task, TaskResult
from gridcheck.frontend.python.program import MixedProgram
from gridcheck.host.focus import launching_calls
from gridcheck.host.virtuals import ancestry, class_name, lineages, overriders
from gridcheck.ir import nodes as ir
from gridcheck.ir.metal import DISPATCH_WORDS
from gridcheck.kernel.table import KernelTable
from gridcheck.project.includes import includers
from gridcheck.project.knowledge import Knowledge
from gridcheck.project.tree import SourceTree
from gridcheck.proof.verdict.outcome import Judgement
from gridcheck.records.launch import Step
from gridcheck.records.run import HostRun
from gridcheck.report.models import LaunchResult, Problem

if TYPE_CHECKING:
    from gridcheck.checks.judge import Judge
    from gridcheck.engine.cache.memos import Memos

_NO_CALLER = "the kernel is chosen by a caller, and none is in view"
_RECURSION_LIMIT = 20_000


@dataclass
class _Found:
    judgements: dict[Step, Judgement] = field(default_factory=dict)
    wrapper: bool = False
    tested: set[str] = field(default_factory=set)
    through: set[str] = field(default_factory=set)
    subclasses: list[Subclass] = field(default_factory=list)

    def together(self, other: _Found) -> _Found:
        """Of two versions of one function. A site that only one of them reaches is as that one has it."""
        both = {
            site: joined([own, other.judgements[site]])
            for site, own in self.judgements.items()
            if site in other.judgements
        }
        judgements = self.judgements | other.judgements | both
        wrapper, subclasses = self.wrapper and other.wrapper, self.subclasses or other.subclasses
        return _Found(judgements, wrapper, self.tested | other.tested, self.through | other.through, subclasses)


class Analyzer:
    """`tests` are the absolute paths of the files whose launches only say which kernels are tested."""

    def __init__(self, tree: SourceTree, table: KernelTable, knowledge: Knowledge, tests: Collection[str]) -> None:
        self.tree, self.table, self.knowledge, self.tests = tree, table, knowledge, tests
        self.program = MixedProgram(tree, tests)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))

    @cached_property
    def judge(self) -> Judge:
        from gridcheck.checks.judge import Judge

        return Judge(self.tree, self.table, self.knowledge)

    def files_calling(self, short_name: str) -> list[str]:
        """Found from the text alone."""
        if operator := OPERATOR.fullmatch(short_name):
            naming = self.program.files_naming(operator[1])
            return sorted({*naming, *(path for header in naming for path in includers(self.tree, header))})
        return sorted({at.path for at in self.program.mentions(short_name)})

    def tasks_calling(self, short_name: str, path: str | None = None) -> list[Task]:
        """A task without a key stands for a launch in code that could not be read."""
        if OPERATOR.fullmatch(short_name):
            callers = (caller for each in self.program.named(short_name) for caller in self.program.callers(each))
            return [Task(f.at.path, f.at.line, f.key, f.name, f.slot) for f in callers if path in (None, f.at.path)]
        tasks = [
            Task(f.at.path, f.at.line, f.key, f.name, f.slot) for f in self.program.functions_calling(short_name, path)
        ]
        unread = self.program.unread_uses(short_name, path)
        # In broken code, only Metal's own names are sure to mean a launch.
        return tasks + [Task(at.path, at.line, "", name) for at, name in unread if name or short_name in DISPATCH_WORDS]

    def function_of(self, task: Task) -> ir.Function | None:
        return next(iter(self._versions(task)), None)

    def _versions(self, task: Task) -> list[ir.Function]:
        """A function in a header differs from one includer to the next, if their macros do."""
        candidates = self.program.function_at(ir.Location(task.path, task.line))
        return [function for function in candidates if function.key == task.key and function.body]

    def run(self, task: Task, memos: Memos | None = None) -> TaskResult:
        with self.program.recording() as used:
            versions = [self._examine(task, function, memos) for function in self._versions(task)]
            found = reduce(_Found.together, versions) if versions else self._unread(task)
        files = sorted(used.files)
        return TaskResult(
            merged_findings(finding for judgement in found.judgements.values() for finding in judgement.findings),
            [self._result(site, judgement, files) for site, judgement in found.judgements.items()],
            self._problems(used.parsed),
            found.wrapper,
            sorted(found.tested),
            sorted(found.through),
            found.subclasses,
        )

    def _unread(self, task: Task) -> _Found:
        if task.path in self.tests:
            return _Found()
        reason = "no instantiation of this template is in view" if task.name else "the code around it did not compile"
        return _Found({Step(task.name, task.key, ir.Location(task.path, task.line)): undecided(reason)})

    def _examine(self, task: Task, function: ir.Function, memos: Memos | None) -> _Found:
        graph = CallGraph(self.program, self.knowledge, self.tests, task.subclass.classes if task.subclass else ())
        contexts, found = Contexts(graph, self.knowledge, task, memos), _Found()
        expected = self._expected(function, task, contexts.wrappers)
        if not expected:
            return found
        starts = contexts.start(function)
        placed = [placement for chain in starts for each in contexts.sites(chain).values() for placement in each]
        sites = list(dict.fromkeys(placement.site for placement in placed))
        steps = {step for placement in placed for step in placement.launch.stack}
        found.through = {step.key for step in steps} & contexts.wrappers
        launches, run = [placement.launch for placement in placed], contexts.run(starts[0])
        if run.chooser and not task.subclass and task.path not in self.tests:
            found.subclasses = self._subclasses(function, run.chooser)
            if found.subclasses:
                return found
        found.wrapper = len(starts[0]) == 1 and not task.subclass and is_wrapper(self.program, run, launches)
        if task.path in self.tests:
            found.tested = set() if found.wrapper else contexts.tested(self.judge, function, sites)
            return found
        for site in sites:
            judgement = undecided(_NO_CALLER) if found.wrapper else contexts.judge(self.judge, starts, site)
            if judgement or not task.subclass:
                found.judgements[site] = judgement or self._unreached(run, function)
        if task.subclass:  # One that launches in a way of its own need not come here.
            if run.stopped and not sites:
                found.judgements[site_of(task.subclass)] = self._unreached(run, function)
            return found
        # Evaluating the tests is dear, and a kernel that is no template has no tile for them to miss.
        names = (name for judgement in found.judgements.values() for name in judgement.kernels)
        if self.tests and any(kernel.arguments for name in names for kernel in self.table.lookup(name)):
            found.tested = contexts.tested(self.judge, function, sites)
        for at in sorted(set(expected) - {step.at for step in steps}):
            found.judgements[Step(function.name, function.key, at)] = self._unreached(run, function)
        return found

    def _subclasses(self, function: ir.Function, chooser: ir.Function) -> list[Subclass]:
        found = []
        for lineage in lineages(self.program, class_name(function.owner)).values():
            classes = (*lineage[:-1], *ancestry(function.owner))
            if method := next(overriders(self.program, chooser, classes), None):
                found.append(Subclass(classes, method.name, method.at.path, method.at.line))
        return found

    def _expected(self, function: ir.Function, task: Task, wrappers: Collection[str]) -> list[ir.Location]:
        """The lines that launch. Where clang dropped code, the text has to tell."""
        lines = launching_calls(function, wrappers, {each.slot for each in task.wrappers if each.key in wrappers})
        if function.body is not None and function.body.damage:
            words = [*DISPATCH_WORDS, *(wrapper.word for wrapper in task.wrappers if wrapper.key in wrappers)]
            mentioned = (at for word in words for at in self.program.mentions(word, task.path))
            lines += [at for at in mentioned if function.at.line < at.line <= function.last_line]
        return lines

    def _unreached(self, run: HostRun, function: ir.Function) -> Judgement:
        cause = run.stopped or next(iter(function.body.damage if function.body else ()), None)
        if cause is None:
            return undecided("no input was found that reaches this launch")
        return undecided(f"{cause.reason} at {self.tree.relative(cause.at.path)}:{cause.at.line}")

    def _result(self, site: Step, judgement: Judgement, files: list[str]) -> LaunchResult:
        obstacle = judgement.obstacle if judgement.status == "unknown" else None
        return LaunchResult(
            self.tree.relative(site.at.path),
            site.at.line,
            site.function,
            judgement.kernels,
            judgement.status,
            judgement.verdicts,
            judgement.assumed,
            obstacle.reason if obstacle else None,
            obstacle.hint if obstacle else None,
            judgement.facts,
            sorted({self.tree.relative(path) for path in (*files, *judgement.kernel_files)}),
            judgement.assumptions,
            config=obstacle.config if obstacle else None,
        )

    def _problems(self, parsed: Collection[str]) -> list[Problem]:
        return [
            Problem(self.tree.relative(problem.at.path), problem.at.line, problem.message, problem.fatal)
            for problem in self.program.problems_of(sorted(parsed))
        ]
