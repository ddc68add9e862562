"""The five rules that run a launch, and what those runs add to the other rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial

from gridcheck.budget import OutOfBudget, allowance
from gridcheck.checks.safety import neighbours, outputs, updates
from gridcheck.checks.safety.runs import Runs, Sighting
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.events import Line
from gridcheck.proof.coverage import room
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.surplus import surplus_reads
from gridcheck.proof.verdict.obligations import discharge, if_violated
from gridcheck.proof.verdict.outcome import Outcome, found, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.replay.findings import Replays
from gridcheck.replay.witnesses import Replay
from gridcheck.report.models import Finding, Place
from gridcheck.report.rules import CORE_RULES, LENGTH_RULES, RUN_RULES

_READ_STEPS = 1_000_000
_ADVICE = {
    "read-overrun": "bound the index, or make room for it",
    "write-race": "give each place one writer, use atomics, or put the two steps in launches that are ordered",
    "missing-barrier": "put a barrier between the two, with the flag for this memory",
    "barrier-divergence": "let every thread of the threadgroup reach the barrier, and guard only the accesses",
    "unset-read": "fill every slot that is read, or read only those that were filled",
    "grid-overrun": "guard the store, or make room for it",
    "grid-undercover": "cover every element, the last partial tile included",
    "threadgroup-memory": "size the memory for this kernel's tile and threads",
    "threadgroup-size": "launch a number of threads that the reduction is written for",
    "edge-guard": "bound the index by what is left, and by the size of the array",
}
# A fault in some memory is often the consequence of what one of these rules has reported.
_CAUSES = {
    "device": (*CORE_RULES, "edge-guard", "threadgroup-size", "binding-mismatch", "index-overflow"),
    "texture": (*CORE_RULES, "edge-guard", "binding-mismatch"),
    "threadgroup": ("threadgroup-memory", "threadgroup-size", "invalid-tile", "binding-mismatch"),
    "thread": ("edge-guard", "threadgroup-size"),
    "tensor": ("edge-guard", "tile-not-divisor"),
}


def check(
    subject: Subject, coverage: Coverage, replays: Replays, others: Mapping[str, Outcome], only: Collection[str]
) -> dict[str, Outcome]:
    """`others` are the outcomes of the proofs. The result has those, with what the runs add, and the five rules."""
    outcomes = dict(others)
    if "read-overrun" in only:
        outcomes["read-overrun"] = _proved_reads(subject, replays, others)
    if _ADVICE.keys().isdisjoint(only) or only == LENGTH_RULES:
        return outcomes
    runs = Runs(subject, [partial(outputs.unwritten, coverage), neighbours.unfenced, neighbours.dropped_partials])

    def is_news(fault: Fault) -> bool:
        return fault.rule in only and not subject.launch.gaps and not _is_known(outcomes, fault, fault.severity)

    try:
        with allowance("choosing shapes to run"):
            doubt, sightings = runs.make().doubt, runs.sightings(is_news)
    except OutOfBudget as error:
        doubt, sightings = str(error), []
    doubt = subject.obstacle[0] if subject.obstacle else doubt
    for rule in (rule for rule in RUN_RULES if rule in only):
        if rule not in outcomes or outcomes[rule].verdict == "n/a":
            outcomes[rule] = unknown(doubt) if doubt else Outcome("tested")
    for sighting in sightings:
        rule, finding = sighting.fault.rule, _finding(subject, sighting)
        # Where callers have a say, a run cannot better a proof's grade of a stray access. A race is another fault.
        overrules = sighting.fault.other is not None or not sighting.run.shapes.unchecked
        if not _is_known(outcomes, sighting.fault, finding.severity if overrules else "warning"):
            outcomes[rule] = found(finding) if finding.severity == "error" else worst([found(finding), outcomes[rule]])
    if "write-race" in only and not outcomes["write-race"].findings:
        outcomes["write-race"] = (
            if_violated(subject, "write-race", updates.contested(subject)) or outcomes["write-race"]
        )
    return outcomes


def _is_known(outcomes: Mapping[str, Outcome], fault: Fault, severity: str) -> bool:
    return _is_explained(outcomes, (fault.rule, *_CAUSES[fault.space]), severity)


def _is_explained(outcomes: Mapping[str, Outcome], rules: Collection[str], severity: str) -> bool:
    findings = (finding for rule in rules if rule in outcomes for finding in outcomes[rule].findings)
    return any(finding.severity in ("error", severity) for finding in findings)


def _proved_reads(subject: Subject, replays: Replays, others: Mapping[str, Outcome]) -> Outcome:
    try:
        # Reads are no part of `proved`, so they must not use up the steps of the launch.
        with allowance("bounding the reads", _READ_STEPS):
            outcome = discharge(subject, "read-overrun", room.stray_reads(subject))
            if not outcome.findings and (past := if_violated(subject, "read-overrun", surplus_reads(subject))):
                return past
    except OutOfBudget as error:
        outcome = unknown(str(error))
    if outcome.findings and _is_explained(others, _CAUSES["device"], outcome.findings[0].severity):
        return unknown("another rule reports a defect that makes the kernel read too far")
    return worst([replays.of_outcome(outcome), *([unknown(*subject.obstacle)] if subject.obstacle else [])])


def _places(subject: Subject, line: Line, label: str) -> list[Place]:
    callers = _places(subject, line.caller, "called from here") if line.caller else []
    return [subject.place(line.at, line.function, label), *callers]


def _finding(subject: Subject, sighting: Sighting) -> Finding:
    fault, run = sighting.fault, sighting.run
    own, *callers = _places(subject, fault.line, f"`{fault.memory}` is accessed here")
    other = _places(subject, fault.other, "the other access")[:1] if fault.other else []
    advice = _ADVICE[fault.rule] + "; or refuse sizes such as these" * sighting.excused
    finding = subject.finding(
        fault.rule,
        sighting.severity,
        fault.message,
        at=own,
        related=[*other, *callers],
        kernels=[run.kernel],
        model=run.model,
        about=[*run.shapes.sizes, run.shapes.pairing.targets[0].condition],
        help=advice,
    )
    return Replay(run).mark(finding)
