"""Finds the function to plan, and the lines in it and its callees that `check` calls launches."""

from __future__ import annotations

import re
from collections.abc import Collection

from gridcheck.engine.places import Placement, is_wrapper, placements
from gridcheck.errors import GridcheckError
from gridcheck.frontend.host.program import HostProgram
from gridcheck.host.driver import evaluate
from gridcheck.host.focus import Focus, launching_calls
from gridcheck.ir import nodes as ir
from gridcheck.ir.metal import DISPATCH_WORDS
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.launch import Step
from gridcheck.records.run import HostRun

_PLACE = re.compile(r"(.+\.[\w+]+):([0-9]{1,9})")
_NAME = re.compile(r"[A-Za-z_][\w:]*")
_LISTED = 8


class Functions:
    def __init__(self, program: HostProgram, knowledge: Knowledge) -> None:
        self._program, self._knowledge = program, knowledge
        self._wrappers: dict[str, bool] = {}

    def find(self, wanted: str | None, tests: Collection[str] = ()) -> ir.Function:
        """`wanted` is a name, qualified as far as need be, or `FILE:LINE`. Without it, one function must launch."""
        found = self._dispatching() if wanted is None else self._matching(wanted)
        found = list({function.at: function for function in reversed(found) if function.body}.values())[::-1]
        found = [function for function in found if function.at.path not in tests] or found
        if wanted is not None and len(found) > 1:
            found = [function for function in found if self._run(function).launches] or found
        if len(found) == 1:
            return found[0]
        listed = ", ".join(f"{function.name} ({self.where(function.at)})" for function in found[:_LISTED])
        if wanted is None:
            choices = f"choose from {listed}" if found else "`gridcheck check --format json` lists those that launch"
            raise GridcheckError(f"name a function with --function; {choices}")
        if found:
            raise GridcheckError(f"`{wanted}` may mean {listed}; qualify the name, or give FILE:LINE")
        self.require_readable()
        raise GridcheckError(f"found no function `{wanted}` in {self._program.tree.root}")

    def require_readable(self) -> None:
        for problem in self._program.problems:
            if problem.fatal:
                raise GridcheckError(f"{self.where(problem.at)}: {problem.message}")

    def where(self, at: ir.Location) -> str:
        return f"{self._program.tree.relative(at.path)}:{at.line}"

    def placements(self, run: HostRun) -> list[Placement]:
        wrappers = set()
        for launch in run.launches:
            for step in reversed(launch.stack):
                if step.key == run.entry.key or not self._is_wrapper(step):
                    break
                wrappers.add(step.key)
        return list(placements(run, wrappers))

    def _matching(self, wanted: str) -> list[ir.Function]:
        tree = self._program.tree
        if place := _PLACE.fullmatch(wanted):
            paths = [
                path
                for path in (*tree.host_files, *tree.headers, *tree.python_files)
                if path.endswith("/" + place[1].lstrip("/"))
            ]
            return [found for path in paths for found in self._program.function_at(ir.Location(path, int(place[2])))]
        return self._program.named(name) if _NAME.fullmatch(name := wanted.replace(".", "::")) else []

    def _dispatching(self) -> list[ir.Function]:
        """The functions that launch, unless some do so through a wrapper, which takes a whole check to follow."""
        callers = [function for word in DISPATCH_WORDS for function in self._program.functions_calling(word)]
        found = [function for function in callers if launching_calls(function, ())]
        return [] if len(found) > _LISTED or any(map(self._wraps, found)) else found

    def _run(self, function: ir.Function) -> HostRun:
        return evaluate(self._program, self._knowledge, function, Focus())

    def _wraps(self, function: ir.Function) -> bool:
        run = self._run(function)
        return is_wrapper(self._program, run, run.launches)

    def _is_wrapper(self, step: Step) -> bool:
        if step.key not in self._wrappers:
            around = [function for function in self._program.function_at(step.at) if function.key == step.key]
            self._wrappers[step.key] = bool(around) and self._wraps(around[0])
        return self._wrappers[step.key]
