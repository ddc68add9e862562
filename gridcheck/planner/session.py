"""One function with its given values, read at any choice of the varied ones."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from gridcheck.engine.analyzer import Analyzer
from gridcheck.errors import GridcheckError
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.planner.functions import Functions
from gridcheck.planner.naming import resolve
from gridcheck.planner.point import Point
from gridcheck.planner.reading import NeedsValues, Read, Reader, Values
from gridcheck.planner.trial import Given, Trial, run_trial
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t

TrialRunner = Callable[[Program, Knowledge, ir.Function, Given], tuple[HostRun, Trial]]


class Session:
    """The function is evaluated once, with symbols for the varied names, and again only where those fall short."""

    def __init__(
        self,
        analyzer: Analyzer,
        wanted: str | None,
        values: Values,
        varied: Collection[str] = (),
        trial: TrialRunner = run_trial,
    ) -> None:
        self._analyzer = analyzer
        self.relative = analyzer.tree.relative
        self._functions = Functions(analyzer.program, analyzer.knowledge)
        self.function = self._functions.find(wanted, analyzer.tests)
        self._evaluate = partial(trial, analyzer.program, analyzer.knowledge, self.function)
        run, self.trial, unused = resolve(self.function, Given(values, frozenset(varied)), self._evaluate)
        self._functions.require_readable()
        self._reader = self._reader_of(run, self.trial)
        self.notes = [f"the host code does not read `{name}` on these paths" for name in unused]
        for name, functions in self.trial.replaced.items():
            self.notes.append(f"`{name}` replaces a local in {', '.join(functions)}")
        for name in self.trial.unfollowed:
            self.notes.append(f"the call to {name} was not followed, so any launch within it is left out")

    def launches(self, point: Values, *, judged: bool, last: Values | None = None) -> list[Read]:
        """`last` has the values of the last layer, where the function loops over layers."""
        try:
            return self._reader.read(point, judged, last)
        except NeedsValues:
            return self._reader_of(*self._evaluate(self.trial.known.at(point))).read({}, judged)

    def every_launch(self) -> list[Read]:
        """Those that some choice of the varied values reaches."""
        return self._reader.read({}, False)

    def throws_ruled_out(self, point: Values) -> list[bool]:
        """Two points that agree in this are refused for the same reason, which costs no evaluation to tell."""
        at = Point(self.trial, {**self.trial.known.values, **point})
        return [at(thrown.condition) is t.FALSE for thrown in self.trial.thrown]

    def second_look(self, point: Values, *, judged: bool) -> list[Read] | str:
        """For a point with no launch: why not. A value that no enumerator has may still reach some."""
        run, trial = self._evaluate(self.trial.known.at(point))
        reader = self._reader_of(run, trial)
        if found := reader.read({}, judged):
            return found
        if fact := reader.broken_fact():
            return f"the values contradict the declared fact that {fact}"
        # After a throw within a loop, the path on which the loop runs no round is still alive.
        thrown = [each for each in trial.thrown if each.certain or not trial.state.alive]
        if thrown and not run.launches:
            message, at, *_ = thrown[-1]
            return f"{self._functions.where(at)} throws" + (f": {message}" if message else "")
        if not trial.state.alive:
            return f"{self.function.name} aborts before it launches"
        return f"{self.function.name} reaches no launch"

    def _reader_of(self, run: HostRun, trial: Trial) -> Reader:
        if run.stopped is not None:
            where = self._functions.where(run.stopped.at)
            raise GridcheckError(f"cannot plan {self.function.name}: {run.stopped.reason} at {where}")
        return Reader(self._analyzer.judge, run, trial, self._functions.placements(run))
