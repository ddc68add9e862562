"""What the rules on limits share: whether a line of a kernel runs, and which line of the host to blame."""

from __future__ import annotations

from collections.abc import Iterable

from gridcheck.link.arguments import Option
from gridcheck.link.pairing import Pairing
from gridcheck.proof.verdict.outcome import Outcome, beyond_reach, unknown
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.report.models import Place
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.solver import SolverLimit
from gridcheck.symbolic.terms import Term

_ENOUGH_GUARDS = 3


def reached(pairing: Pairing, held: Term, guards: Iterable[Term]) -> Term:
    """Some thread passes one of the guards. The simplest are enough to show it."""
    simplest = sorted(guards, key=lambda guard: len(t.conjuncts(guard)) + 8 * bool(guard.kinds & (t.DATA | t.LOST)))
    domain, bound = pairing.on_threads(*simplest[:_ENOUGH_GUARDS])
    return t.all_of([held, domain, t.any_of(bound), not_empty(pairing.grid)])


def compiled_in(pairing: Pairing, guards: Iterable[Term]) -> Term:
    """Where the function constants leave one of the guarded lines in the pipeline, whether or not a thread runs it."""

    def kept(test: Term) -> Term:
        if test.op in ("and", "or"):
            return (t.all_of if test.op == "and" else t.any_of)(map(kept, test.args))
        if not test.kinds & t.CONSTANT or test.kinds & (t.DATA | t.LOST):
            return t.TRUE
        bound = pairing.bind(test)
        settled = all(symbol.own_kinds & (t.CONSTANT | t.THREAD) for symbol in symbols(test))
        return bound if settled or bound.value is not None else t.TRUE

    return t.any_of(map(kept, dict.fromkeys(guards)))


def unseen(subject: Subject) -> list[Outcome]:
    """Why the footprints may not show all that the launch does. A rule that did not look has proved nothing."""
    if subject.obstacle is not None:
        return [unknown(*subject.obstacle)]
    gaps = [gap for pairing in subject.pairings.sampled for gap in pairing.footprint.gaps]
    return [beyond_reach(f"{gap.reason} at {subject.where(gap.at)}") for gap in gaps[:1]]


def can_hold(pairing: Pairing, goal: Term) -> bool:
    try:
        return pairing.solver.counterexample(pairing.context, goal) is not None
    except SolverLimit:
        return True


def host_place(subject: Subject, option: Option, label: str) -> tuple[list[Place], bool]:
    """The line that sets a slot, and whether it is the launch's own. A helper's line serves other launches too."""
    if option.at is None:
        return [], False
    return [subject.place(option.at.at, option.at.function, label)], option.at.key == subject.site.key
