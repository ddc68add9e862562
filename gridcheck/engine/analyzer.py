"""Runs one task: evaluates a function, and has each of its launches judged."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from gridcheck.checks.outcome import Judgement
from gridcheck.engine.contexts import Contexts, undecided
from gridcheck.engine.merging import merged_findings
from gridcheck.engine.places import is_wrapper
from gridcheck.engine.tasks import Task, TaskResult
from gridcheck.frontend.program import HostProgram
from gridcheck.host.focus import launching_calls
from gridcheck.host.launch import Step
from gridcheck.ir import nodes as ir
from gridcheck.ir.metal import DISPATCH_WORDS
from gridcheck.kernel.table import KernelTable
from gridcheck.project.knowledge import Knowledge
from gridcheck.project.tree import SourceTree
from gridcheck.report.models import LaunchResult, Problem

if TYPE_CHECKING:
    from gridcheck.checks.judge import Judge

_RECURSION_LIMIT = 20_000


class Analyzer:
    """`tests` are the absolute paths of the files whose launches only say which kernels are tested."""

    def __init__(self, tree: SourceTree, table: KernelTable, knowledge: Knowledge, tests: Collection[str]) -> None:
        self.tree, self.table, self.knowledge, self.tests = tree, table, knowledge, tests
        self.program = HostProgram(tree)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))

    @cached_property
    def judge(self) -> Judge:
        from gridcheck.checks.judge import Judge

        return Judge(self.tree, self.table, self.knowledge)

    def files_calling(self, short_name: str) -> list[str]:
        """Found from the text alone."""
        return sorted({at.path for at in self.program.mentions(short_name)})

    def tasks_calling(self, short_name: str, path: str | None = None) -> list[Task]:
        return [Task(f.at.path, f.at.line, f.key, f.name) for f in self.program.functions_calling(short_name, path)]

    def function_of(self, task: Task) -> ir.Function | None:
        candidates = self.program.function_at(ir.Location(task.path, task.line))
        return next((function for function in candidates if function.key == task.key and function.body), None)

    def run(self, task: Task) -> TaskResult:
        with self.program.recording() as used:
            function = self.function_of(task)
            contexts = Contexts(self.program, self.knowledge, self.tests, task)
            wrapper, judgements, through = False, {}, set()
            if function is not None and (expected := self._expected(function, task, contexts.wrappers)):
                starts = contexts.starts((function,))
                sites = [(site, placed) for chain in starts for site, placed in contexts.sites(chain).items()]
                launches = [placement.launch for _, placed in sites for placement in placed]
                through = {step.key for launch in launches for step in launch.stack} & contexts.wrappers
                wrapper = len(starts[0]) == 1 and is_wrapper(self.program, contexts.run(starts[0]), launches)
                for site in dict(sites):
                    judgements[site] = self._judgement(contexts, function, site, wrapper)
                reached = {step.at for launch in launches for step in launch.stack}
                for at in sorted(set(expected) - reached):
                    judgements[Step(function.name, function.key, at)] = self._unreached(contexts, function)
        files = sorted(used.files)
        in_test = task.path in self.tests
        listed = {} if in_test else judgements
        return TaskResult(
            merged_findings(finding for judgement in listed.values() for finding in judgement.findings),
            [self._result(site, judgement, files) for site, judgement in listed.items()],
            self._problems(used.parsed),
            wrapper,
            sorted({name for judgement in judgements.values() for name in judgement.kernels}) if in_test else [],
            files,
            sorted(used.identifiers),
            sorted({path for judgement in judgements.values() for path in judgement.kernel_files}),
            sorted(through),
        )

    def _expected(self, function: ir.Function, task: Task, wrappers: Collection[str]) -> list[ir.Location]:
        """The lines that launch. Where clang dropped code, the text has to tell."""
        lines = launching_calls(function, wrappers)
        if function.body is not None and function.body.damage:
            words = [*DISPATCH_WORDS, *(word for key in wrappers if (word := _word_in(key)))]
            mentioned = (at for word in words for at in self.program.mentions(word) if at.path == task.path)
            lines += [at for at in mentioned if function.at.line < at.line <= function.last_line]
        return lines

    def _judgement(self, contexts: Contexts, function: ir.Function, site: Step, wrapper: bool) -> Judgement:
        if wrapper:
            return undecided("the kernel is chosen by a caller, and none is in view")
        return contexts.judge(self.judge, contexts.starts((function,)), site) or self._unreached(contexts, function)

    def _unreached(self, contexts: Contexts, function: ir.Function) -> Judgement:
        stopped = contexts.run(contexts.starts((function,))[0]).stopped
        cause = stopped or next(iter(function.body.damage if function.body else ()), None)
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
            {rule: outcome.verdict for rule, outcome in judgement.outcomes.items()},
            judgement.assumed,
            obstacle.reason if obstacle else None,
            obstacle.hint if obstacle else None,
            judgement.facts,
            sorted({self.tree.relative(path) for path in (*files, *judgement.kernel_files)}),
        )

    def _problems(self, parsed: Collection[str]) -> list[Problem]:
        return [
            Problem(self.tree.relative(problem.at.path), problem.at.line, problem.message, problem.fatal)
            for problem in self.program.problems_of(sorted(parsed))
        ]


def _word_in(key: str) -> str:
    """The function's own name within its key."""
    found = re.findall(r"(?:@F@|^[-+]\[\w+ )(\w+)", key)
    return found[-1] if found else ""
