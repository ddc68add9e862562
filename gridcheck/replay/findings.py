"""Replays every finding of a launch. One that its run contradicts is dropped, and leaves its rule unknown."""

from __future__ import annotations

import math
from dataclasses import replace

from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.link.names.spelling import spelled_by
from gridcheck.link.names.target import Built, Missing
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.overreads import Overreads
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.verdict.outcome import Outcome, found, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import Pipeline
from gridcheck.replay.concrete import BufferPlace, Unsettled, Values, concrete
from gridcheck.replay.defects import replay_defect, replay_overread
from gridcheck.replay.refusals import refusals
from gridcheck.replay.rehearsal import Rehearsal
from gridcheck.replay.witnesses import Replay, Witnesses, cannot, refuted
from gridcheck.report.models import Finding, ReplayedLaunch
from gridcheck.symbolic.model import Model

_OF_NAMES = ("missing-kernel", "jit-mismatch")
_OF_TEXT = ("tile-name-mismatch", "invalid-tile")  # these need no launch, so there is nothing to run
_PAST_A_LENGTH = ("read-overrun", "grid-overrun")  # all that these say, a run can see
# What a run calls the faults that a rule's obligations are about.
_SHOWN_BY = {
    "read-overrun": ("read-overrun",),
    "grid-overrun": ("grid-overrun",),
    "threadgroup-memory": ("threadgroup-memory", "read-overrun"),
    "threadgroup-size": ("threadgroup-size", "threadgroup-memory", "read-overrun", "unset-read"),
}


class Replays:
    """A counterexample of the proof is replayed before it is worded, and is then known by its model."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._witnesses = subject, Witnesses(subject)
        self._done: dict[Model | None, Replay] = {}

    def of_coverage(self, coverage: Coverage) -> Coverage:
        replayed = [replay_defect(self._witnesses, defect) for defect in coverage.defects]
        self._done.update((defect.model, replay) for replay, defect in replayed)
        coverage.defects = [defect for replay, defect in replayed if not replay.refuted]
        doubts = [unknown(replay.reason) for replay, _ in replayed if replay.refuted and replay.reason]
        coverage.gaps[:0] = coverage.overruns[:0] = doubts
        return coverage

    def of_overreads(self, overreads: Overreads) -> Overreads:
        self._done.update((each.model, replay_overread(self._witnesses, each)) for each in overreads.found)
        return overreads

    def of_outcome(self, outcome: Outcome) -> Outcome:
        if not outcome.findings:
            return outcome
        results = [self._replayed(finding) for finding in outcome.findings]
        findings = [finding for result in results for finding in result.findings]
        same = [each.severity for each in findings] == [each.severity for each in outcome.findings]
        return replace(outcome, findings=findings) if same else worst(results)

    def _replayed(self, finding: Finding) -> Outcome:
        model = self._subject.model_of(finding)
        if finding.replayed or finding.rule in _OF_TEXT:
            return found(finding)
        replay = self._done.get(model)
        if replay is None:
            replay, fault = self._run(finding, model or Model({}))
            if fault is not None and finding.rule in _PAST_A_LENGTH:
                lowered = fault.severity if finding.severity == "error" else finding.severity
                finding = replace(finding, message=fault.message, severity=lowered)
        return unknown(replay.reason or "") if replay.refuted else found(replay.mark(finding))

    def _run(self, finding: Finding, model: Model) -> tuple[Replay, Fault | None]:
        pairing = None if finding.rule in _OF_NAMES else self._pairing(finding, model)
        if refusal := self._refusal(finding, model, pairing):
            return refusal, None
        if pairing is None or finding.rule not in _SHOWN_BY:
            return cannot("a run has no way to see this kind of fault"), None
        run = self._witnesses.rehearse(pairing, model)
        if not isinstance(run, Rehearsal):
            return run, None
        lines = {(finding.path, finding.line), *((place.path, place.line) for place in finding.related)}
        alike = [fault for fault in run.faults if fault.rule in _SHOWN_BY[finding.rule]]
        alike.sort(key=lambda f: (f.severity, (self._subject.relative(f.at.path), f.at.line) not in lines))
        if alike:
            return Replay(run), alike[0]
        plain = run.whole and not run.touches.doubted and not run.dispatch.textures
        if plain and finding.rule in _PAST_A_LENGTH and finding.severity == "error" and _has_all_lengths(run):
            return refuted("every access is within its buffer"), None
        return cannot("a run has no way to see this kind of fault") if plain else self._witnesses.why_unseen(run), None

    def _pairing(self, finding: Finding, model: Model) -> Pairing | None:
        pairings = [*self._subject.pairings.sampled, *self._subject.pairings.outputs]
        named = [each for each in pairings if not finding.kernels or finding.kernels[0] in each.kernels]
        return max(named, key=lambda each: model(each.condition), default=None)

    def _refusal(self, finding: Finding, model: Model, pairing: Pairing | None) -> Replay | None:
        """The host on the witness, up to the call that Metal refuses. None if it refuses none under this rule."""
        subject, whole = self._subject, self._witnesses.completed(model, pairing)
        if whole is None:
            return cannot("no values were found for the launch's other inputs")
        values, name = Values(whole), finding.kernels[0] if finding.kernels else ""
        pipeline = next((each.pipeline for each in subject.link.targets if each.kernel.name == name), None)
        try:
            if finding.rule in _OF_NAMES:
                return self._unbuilt(finding, values)
            launch = concrete(
                subject.run, replace(subject.launch, pipeline=pipeline or subject.launch.pipeline), values
            )
        except Unsettled as unsettled:
            return cannot(str(unsettled))
        if finding.rule not in refusals(launch, pairing.footprint if pairing else None, values):
            return None
        grid = (0, 0, 0) if isinstance(launch.grid, BufferPlace) else launch.grid
        sizes = zip(grid, launch.threads, strict=True)
        groups = [math.ceil(count / max(size, 1)) if launch.counts_threads else count for count, size in sizes]
        return Replay(ReplayedLaunch(name, groups, list(launch.threads)))

    def _unbuilt(self, finding: Finding, values: Values) -> Replay:
        """Whether the name that the witness spells has no kernel, or one that does not compile."""
        link, library = self._subject.link, self._subject.library
        named: list[Missing | Built] = [*link.missing, *link.built]
        asked = (each.pipeline for each in named if values.known(each.condition))
        pipeline = next(asked, None) or values.chosen(self._subject.launch.pipeline, "the pipeline")
        if not isinstance(pipeline, Pipeline):
            raise Unsettled("the pipeline")
        name = spelled_by(pipeline.name, Model(values.values))
        built = [each.kernel for each in link.built if each.name == name and values.known(each.condition)]
        kernels = built if finding.rule == "jit-mismatch" or built else library.table.lookup(name)
        if all(kernel is None or library.instantiate([kernel])[0].problem for kernel in kernels):
            return Replay(ReplayedLaunch(name, [], []))
        return cannot("a run has no way to see this kind of fault")


def _has_all_lengths(run: Rehearsal) -> bool:
    bound = map(run.bound, run.shapes.lengths)
    return all(each is not None and each.buffer.length is not None for each in bound)
