"""Runs the witnesses of one launch's findings, within a fixed number of steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gridcheck.interpreter.dispatch import RunLimits, Size
from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import GROUP, Access
from gridcheck.replay.concrete import Unsettled
from gridcheck.replay.rehearsal import Rehearsal, rehearse
from gridcheck.replay.shapes import Shapes, admitted
from gridcheck.report.models import Finding, ReplayedLaunch
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model

_STEPS = 60_000
_THREADS = 1 << 16


@dataclass(frozen=True)
class Replay:
    """What came of running a witness: the dispatch that `shown` the fault, or else the `reason` that none did."""

    shown: Rehearsal | ReplayedLaunch | None
    reason: str | None = None
    refuted: bool = False

    def mark(self, finding: Finding) -> Finding:
        launch = self.shown.summary if isinstance(self.shown, Rehearsal) else self.shown
        return replace(finding, replayed=launch is not None, not_replayed=self.reason, replay=launch)


def cannot(reason: str) -> Replay:
    return Replay(None, reason)


def refuted(what: str) -> Replay:
    return Replay(None, f"the proof found a fault that a run of its witness does not show: {what}", True)


class Witnesses:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._steps = _STEPS

    def completed(self, model: Model, pairing: Pairing | None) -> Model | None:
        """A witness has values only for the inputs that its fault depends on."""
        subject = self.subject
        context = pairing.context if pairing else subject.launch.condition
        pins = {limit: limit.hi for limit in subject.run.device_limits} | model.values
        running = t.all_of(t.at_least(size, 1) for size in (pairing.grid if pairing else ()))
        attempts = (admitted(subject.solver, asked, pins, firm=True) for asked in (t.both(context, running), context))
        return next(filter(None, attempts), None)

    def rehearse(self, pairing: Pairing, model: Model, concerned: Sequence[Size] = ()) -> Rehearsal | Replay:
        whole = self.completed(model, pairing)
        if whole is None:
            return cannot("no values were found for the launch's other inputs")
        try:
            limits = RunLimits(max(self._steps, 0))
            run = rehearse(Shapes(self.subject, pairing), whole, limits, _THREADS, concerned=concerned)
        except Unsettled as unsettled:
            return cannot(str(unsettled))
        self._steps -= run.examination.counts.steps
        return run

    def towards(self, run: Rehearsal, access: Access, offset: int) -> Rehearsal:
        """In place of a run of a few threadgroups, one with the threadgroup whose access has that offset."""
        if run.dispatch.groups is None:
            return run
        pairing = run.shapes.pairing
        domain, (guard, own, *group) = pairing.on_threads(without_data(access.guard), access.offset, *GROUP)
        goal = t.all_of([domain, guard, t.within(t.const(offset) - own, access.size)])
        fix = run.model.fixing([goal, *group], keep=t.THREAD)
        if (found := pairing.solver.attempt(fix(goal))) is None:
            return run
        x, y, z = (found(fix(index)) for index in group)
        again = run if (x, y, z) in run.dispatch.groups else self.rehearse(pairing, run.model, [(x, y, z)])
        return again if isinstance(again, Rehearsal) else run

    def why_unseen(self, run: Rehearsal) -> Replay:
        if stop := run.examination.stopped:
            return cannot(stop.reason + (f" at {self.subject.where(stop.at)}" if stop.at else ""))
        return cannot("it depends on data" if run.whole else "its witness is too large to run whole")
