"""A Dispatcher that runs the dispatch code in the analyzer's evaluator, so that nothing need be compiled or built."""

from collections.abc import Mapping
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.frontend.host.program import HostProgram
from gridcheck.ir.nodes import Function
from gridcheck.planner.trial import Given, run_trial
from gridcheck.project.discovery import discover
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.launch import Launch
from gridcheck.records.run import HostRun
from gridcheck.replay.concrete import BufferPlace, Unsettled, Values, concrete
from gridcheck.runner.launches import BufferOffset, RecordedLaunch, Refused, recorded
from gridcheck.symbolic.show import show
from gridcheck.symbolic.values import is_handle


class EvaluatedDispatcher:
    """No config applies: a declared fact could make the launches differ from those of the compiled code."""

    def __init__(self, folder: Path) -> None:
        self._program = HostProgram(discover(folder, exclude=["examples"]))
        self._knowledge = Knowledge()

    def launches(
        self, function: str, values: Mapping[str, int], environment: Mapping[str, str]
    ) -> list[RecordedLaunch]:
        given = Given({**values, **{f"${name}": value for name, value in environment.items()}})
        run, trial = run_trial(self._program, self._knowledge, self._function(function), given)
        for gap in (*filter(None, [run.stopped]), *trial.gaps):
            raise GridcheckError(f"cannot run {function}: {gap.reason} at {self._where(gap.at.path, gap.at.line)}")
        for name in trial.unfollowed:
            raise GridcheckError(f"cannot run {function}: the call to {name} cannot be followed")
        if not trial.state.alive:
            raise Refused(trial.thrown[-1].message if trial.thrown else f"{function} aborts")
        launches = []
        for launch in run.launches:
            try:
                launches.append(_recorded(run, launch))
            except Unsettled as unknown:
                where = self._where(launch.at.path, launch.at.line)
                raise GridcheckError(f"cannot tell what {function} launches at {where}: {unknown}") from None
        return launches

    def _function(self, name: str) -> Function:
        found = [function for function in self._program.named(name) if function.body]
        for problem in self._program.problems:
            if problem.fatal or not found:
                where = self._where(problem.at.path, problem.at.line)
                raise GridcheckError(f"cannot read the code of {name}: {where}: {problem.message}")
        if len(found) != 1:
            count = "more than one" if found else "no"
            raise GridcheckError(f"{count} C++ file in {self._program.tree.root} defines {name}")
        return found[0]

    def _where(self, path: str, line: int) -> str:
        return f"{self._program.tree.relative(path)}:{line}"


def _recorded(run: HostRun, launch: Launch) -> RecordedLaunch:
    values = Values()
    values.number(launch.condition, "whether it launches")
    found = concrete(run, launch, values)
    if found.pipeline.name.literal is None:
        raise Unsettled("its kernel's name")
    return recorded(found, found.pipeline.name.literal, _argument)


def _argument(bound: BufferPlace) -> BufferOffset:
    if not is_handle(bound.buffer) or bound.start is None:
        raise Unsettled("a buffer or its offset")
    return BufferOffset(show(bound.buffer), bound.start)
