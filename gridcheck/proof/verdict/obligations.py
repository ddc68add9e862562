"""Conditions that must never hold at a launch, and how one that can becomes a finding."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gridcheck.link.pairing import Pairing
from gridcheck.proof.verdict.excuses import Excuse
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, kernels_at, products_fit, severity_of, smallest
from gridcheck.records.footprint import KernelLine
from gridcheck.report.models import Place, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.solver import Model, SolverLimit
from gridcheck.symbolic.terms import Term


@dataclass(frozen=True)
class Obligation:
    """`violated` must be impossible. Without a `severity`, it is an error if the host validates the inputs `about`.

    `message` is called before the next obligation is made. With `in_kernel`, the first of `places` is the finding's
    own. `prefer` describes the more telling witnesses. A `quiet` obligation is left unknown instead of warned about.
    """

    violated: Term
    message: str | Callable[[Model], str]
    about: Sequence[Term]
    help: str
    pairing: Pairing | None = None
    places: Sequence[Place] = ()
    severity: Severity | None = None
    in_kernel: bool = False
    prefer: Term = t.TRUE
    quiet: bool = False
    provable: bool = True  # whether it can hold on sizes that nothing bounds
    trust: str | None = None  # what is assumed, in place of a warning
    any_count: bool = False  # it is violated whenever a threadgroup runs, however many an earlier kernel counted
    excuse: Callable[[], Excuse] | None = None  # what grades it once it is found violated, in place of `severity`
    on_data: bool = False  # the witness may rest on what a buffer holds
    cause: str | None = None  # what the findings of other launches have too, if they are one with this


def kernel_places(subject: Subject, calls: Sequence[KernelLine], label: str) -> list[Place]:
    """The line itself, then the calls that lead to it."""
    callers = [subject.place(call.at, call.function, "called from here") for call in reversed(calls[:-1])]
    return [subject.place(calls[-1].at, calls[-1].function, label), *callers]


def discharge(subject: Subject, rule: str, obligations: Iterable[Obligation], most: int = 1) -> Outcome:
    """Stops after `most` findings, since later obligations tend to fail for the same cause.

    A line that the solver gives up on leaves the rule unknown, so it is not asked about again in other kernels.
    """
    outcomes: list[Outcome] = []
    reported: set[object] = set()
    too_hard: set[Place] = set()
    undecided = False
    for obligation in obligations:
        place = obligation.places[0] if obligation.places else None
        if place in reported or place in too_hard:
            continue
        try:
            outcomes.append(_discharge(subject, rule, obligation, undecided))
        except SolverLimit:
            outcomes.append(unknown("the solver's work limit was reached"))
            too_hard.update(obligation.places[:1])
        undecided |= outcomes[-1].verdict == "unknown"
        if outcomes[-1].findings:
            reported.add(place)
            if len(reported) >= most:
                break
    return worst(outcomes)


def if_violated(subject: Subject, rule: str, obligations: Iterable[Obligation]) -> Outcome | None:
    """For obligations that are no part of a rule's proof, so that only a finding counts."""
    outcome = discharge(subject, rule, obligations)
    return outcome if outcome.findings else None


def _discharge(subject: Subject, rule: str, obligation: Obligation, undecided: bool) -> Outcome:
    """Where the rule is `undecided` already, only a finding can add to it."""
    pairing, goal, solver = obligation.pairing, obligation.violated, subject.solver
    context = subject.launch.condition if pairing is None else pairing.context
    if goal is t.FALSE:
        return proved()
    severity = obligation.severity or severity_of(subject, context, *obligation.about)
    if obligation.trust is not None and severity == "warning":
        subject.assume("host", obligation.trust)
        return proved()
    if obligation.quiet and severity == "warning" and (undecided or not obligation.provable):
        return unknown("nothing in view bounds the sizes", obligation.help)
    if (model := solver.counterexample(context, goal)) is None:
        return proved()
    if obligation.quiet and severity == "warning":
        return unknown("nothing in view bounds the sizes", obligation.help)
    counts = pairing.grid if pairing is not None and obligation.any_count else ()
    doubted = (symbol for symbol in symbols(goal) if not (symbol.kinds & t.DATA and symbol in counts))
    if obligation.on_data:
        doubted = (symbol for symbol in symbols(goal) if symbol.kinds & t.LOST or not symbol.kinds & t.DATA)
    if reason := doubt_in(subject, pairing, *(doubted if counts or obligation.on_data else [goal])):
        return unknown(f"it depends on {reason}")
    advice = obligation.help
    if (fitting := products_fit(context, goal)) is not t.TRUE:
        goal = t.both(goal, fitting)
        if (model := solver.attempt(solver.related(context, goal), goal)) is None:
            return unknown("it depends on how the product of a container's items relates to each item")
    if obligation.excuse is not None:
        excuse = obligation.excuse()
        if (grade := excuse.grade(subject, context)) == "unknown":
            return unknown("nothing in view relates the sizes", advice)
        severity = grade
        if grade == "warning" and excuse.precondition:
            advice += f"; this holds only if callers ensure {excuse.precondition}"
    if solver.attempt(solver.related(context, goal), goal, obligation.prefer):
        goal = t.both(goal, obligation.prefer)
    picked = [] if pairing is None else [pairing.condition]
    _, model = smallest(subject, context, goal, model, *obligation.about, *picked)
    kernels = (
        kernels_at(pairing, model)
        if pairing
        else [x.kernel.name for x in subject.link.targets if model(x.condition)][:1]
    )
    finding = subject.finding(
        rule,
        severity,
        obligation.message if isinstance(obligation.message, str) else obligation.message(model),
        label=f"launches {kernels[0]}" if kernels else "launched here",
        at=obligation.places[0] if obligation.in_kernel else None,
        related=obligation.places,
        kernels=kernels,
        model=model,
        about=[*obligation.about, *picked],
        help=advice,
        cause=obligation.cause,
    )
    return found(finding)
