"""Witnesses for the rules that are about which kernel is picked."""

from __future__ import annotations

from collections.abc import Sequence

from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import Pipeline
from gridcheck.report.models import Place
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.solver import Model, SolverLimit
from gridcheck.symbolic.terms import Term

_MOST_MINIMIZED = 6


def doubt(subject: Subject, condition: Term, failing: Term | None = None) -> str | None:
    """What is not understood and might keep the condition from ever holding, if anything.

    A conjunct that is not understood does no harm if `failing` holds whichever way it goes.
    """
    context = subject.launch.condition
    clear = t.all_of(part for part in t.conjuncts(condition) if not part.kinds & t.LOST)
    if clear is not condition and (failing is None or not subject.solver.implies(t.both(context, clear), failing)):
        return subject.lost(condition)
    inputs = {*symbols(clear)}
    for part in t.conjuncts(context):
        # An unmodelled check of the same inputs may be what rules them out.
        checked = (s for lost in symbols(part, kinds=t.LOST) for s in subterms([lost]))
        if part.kinds & t.LOST and not inputs.isdisjoint(checked):
            return subject.lost(part)
    return None


def smallest_model(subject: Subject, condition: Term, about: Sequence[Term] = ()) -> Model | None:
    """Small inputs on which the launch is made and the condition holds."""
    solver = subject.solver
    query = t.both(solver.related(subject.launch.condition, condition, *about), condition)
    try:
        model = solver.attempt(query) or solver.counterexample(subject.launch.condition, condition)
    except SolverLimit:
        return None
    sizes = [
        s for s in symbols(condition, *about) if s.hi > 1 and not s.kinds & t.HANDLE and s.role is not Role.SPELLING
    ]
    sizes = [s for s in sizes if s not in subject.run.enums]
    return model and solver.minimize(query, model, sizes[:_MOST_MINIMIZED])


def making_places(subject: Subject, pipeline: Pipeline, label: str) -> list[Place]:
    """The calls that lead to the pipeline, from the launch's own function on."""
    callers = {step.key for step in subject.launch.stack} - {subject.site.key}
    return [subject.place(step.at, step.function, label) for step in pipeline.made if step.key not in callers]
