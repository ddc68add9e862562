"""missing-kernel: a name that the host can ask for has no kernel."""

from __future__ import annotations

import difflib
import itertools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import KernelProblem
from gridcheck.link.names.cases import Cases
from gridcheck.link.names.spelling import UNKNOWN, Speller, spelled_by, text_terms
from gridcheck.link.names.target import Missing
from gridcheck.proof.verdict.name_witness import doubt, making_places, smallest_model
from gridcheck.proof.verdict.origins import is_bounded
from gridcheck.proof.verdict.outcome import Outcome, found, not_applicable, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import PRECOMPILED, Pipeline
from gridcheck.report.models import Place, ReliedFact
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import pattern
from gridcheck.symbolic.values import alternatives

RULE = "missing-kernel"
_MOST_LISTED = 64
_NEIGHBOURS = 8
_LONGEST_SHOWN = 60


def check(subject: Subject) -> Outcome:
    link = subject.link
    if link.unreachable:
        return not_applicable()
    causes: dict[object, list[Missing]] = defaultdict(list)
    for missing in link.missing:
        causes[missing.pipeline, missing.open, missing.defined is None].append(missing)
    outcomes = [_judge(subject, group) for group in causes.values()]
    return worst([*outcomes, unknown(link.reason, link.hint) if link.reason else proved()])


def _judge(subject: Subject, group: list[Missing]) -> Outcome:
    pipeline, open_term = group[0].pipeline, group[0].open
    shape = pattern(pipeline.name)
    failing = t.any_of(missing.condition for missing in subject.link.missing)
    doubts = [doubt(subject, missing.condition, failing) for missing in group]
    certain = [missing for missing, reason in zip(group, doubts, strict=True) if reason is None]
    if not certain:
        return unknown(f"whether {shape} always has a kernel depends on {doubts[0]}")
    first = certain[0]
    terms = text_terms(pipeline.name)
    model = smallest_model(subject, first.condition, terms)
    if model is None:
        return unknown(f"the solver cannot tell whether {shape} always has a kernel")
    name = spelled_by(pipeline.name, model)
    if first.defined is None and (hidden := _hiding_place(subject, pipeline, name)):
        return unknown(f"{name} was not found, but {hidden.message} ({subject.where(hidden.at)})")
    unlisted = [_falls_through(subject, missing) for missing in certain]
    untested = show(unlisted[0]) if open_term is None and unlisted[0] and all(unlisted) else None
    if not name and len(certain) == 1 and open_term is None:
        subject.assume("host", "no kernel is needed on the inputs for which the host leaves its name empty")
        return proved()
    if untested and _is_placeholder(subject, name):
        subject.assume("host", f"`{untested}` is one of the values that the host has a kernel's name for")
        return proved()
    offered = _offered(subject, first)
    models = _models(subject, certain) if open_term is None and len(certain) > 1 else {}
    names = list(dict.fromkeys([*_names(subject, certain, offered, name), *models]))
    others = f", and so is `{names[1]}`{' among others' if len(names) > 2 else ''}" if len(names) > 1 else ""
    if open_term is not None:
        spelled = show(open_term)
        value = f"`{spelled}`" if len(spelled) <= _LONGEST_SHOWN else "a number in the name"
        message = f"nothing in view keeps {value} to the values that have a kernel, so `{name}` may be asked for"
        allowed = f"one of {', '.join(map(str, offered))}" if offered else "a value that has a kernel"
        advice = f"require that {value} is {allowed}, or declare it in a [[domain]]"
    elif first.defined is not None:
        message = f"`{name}` is missing from the source that is compiled for it at run time{others}"
        advice = "add its instantiation to that source"
    else:
        message = f"`{name}` is asked for but not instantiated{others}"
        advice = "instantiate it, or keep these inputs from this branch"
    if untested:
        advice = f"require that `{untested}` is one of the values that the host tests for"
    finding = subject.finding(
        RULE,
        "error" if open_term is None and not untested else "warning",
        message,
        label=f"launches {name}",
        related=_places(subject, first, name),
        kernels=names,
        model=model,
        about=[first.condition, *terms],
        help=advice,
    )
    facts = [*finding.facts, *(ReliedFact(*d) for d in subject.link.domains)]
    witnesses = {other: subject.witness(own, held, *terms)[0] for other, (held, own) in models.items()}
    cause = f"no kernel {name}" if finding.severity == "error" else None
    return found(replace(finding, facts=facts, cause=cause, witnesses=witnesses))


def _models(subject: Subject, group: Sequence[Missing]) -> dict[str, tuple[Term, Model]]:
    """A name for each way of missing, so that one which is new is not lost among those that were known."""
    found = ((each, smallest_model(subject, each.condition, text_terms(each.pipeline.name))) for each in group)
    return {spelled_by(each.pipeline.name, model): (each.condition, model) for each, model in found if model}


def _is_placeholder(subject: Subject, name: str) -> bool:
    """Whether the host spells a name so that it cannot be a kernel's, as with `?` for a value that cannot occur."""
    marks = [mark for mark in name if not (mark.isalnum() or mark == "_")]
    return any(all(mark not in other for other in subject.library.table.names) for mark in marks)


def _falls_through(subject: Subject, missing: Missing) -> Term | None:
    """A number that nothing bounds, if the name is only what is left when it has none of the values tested for."""
    context = t.both(subject.launch.condition, missing.condition)
    tests = [part for part in subterms([missing.condition]) if part.op in ("eq", "ne", "ge")]
    for symbol in symbols(missing.condition):
        own = [test for test in tests if symbols(test) == [symbol]]
        is_flag = all(test.args[0] in (symbol, -symbol) for test in own)  # both zero and the rest are meant
        if not is_flag and symbol not in subject.run.enums and not is_bounded(symbol, context):
            listed = t.any_of(test if test.op == "eq" else t.negate(test) for test in own)
            if all(test.op != "ge" for test in own) and not subject.solver.possible(context, listed):
                return symbol
    return None


def _hiding_place(subject: Subject, pipeline: Pipeline, name: str) -> KernelProblem | None:
    """Source that the name table could not read, and that may define the name."""
    libraries = [library for _, library in alternatives(pipeline.library)]
    # A library that is kept in a variable may have been compiled from any text.
    if all(isinstance(library, Term) and library is not PRECOMPILED for library in libraries):
        # But not if it has precompiled kernels under like names, and nothing says that this one is built.
        among_others = any(each.pipeline is pipeline and not each.built for each in subject.link.targets)
        for stem, path, line in subject.library.sources.open_names:
            if name.startswith(stem) and (stem or not among_others):
                return KernelProblem(Location(path, line), "a kernel is named at run time", True)
    return subject.library.table.may_hide(name)


def _offered(subject: Subject, missing: Missing) -> list[int]:
    """The values of the unbounded number that do have a kernel."""
    if missing.open is None:
        return []
    values = set()
    for target in subject.link.targets:
        for part in t.conjuncts(target.condition):
            if part.op == "eq" and (value := (missing.open - part.args[0]).value) is not None:
                values.add(value)
    return sorted(values)


def _names(subject: Subject, group: Sequence[Missing], offered: list[int], first: str) -> list[str]:
    """Some of the names that are missing. Of an unbounded number, those between the values that have kernels."""
    cases = Cases(subject.solver, subject.launch.condition)
    speller, names = Speller(cases), {first: None}
    last_query = subject.solver.queries + _MOST_LISTED
    for missing in group:
        conditions: list[Term] = [missing.condition]
        if missing.open is not None:
            gaps = [v for v in range(1, min(max(offered, default=0), _MOST_LISTED)) if v not in offered]
            conditions = [t.both(missing.condition, t.equal(missing.open, value)) for value in gaps]
        for condition in conditions:
            if len(names) >= _MOST_LISTED or subject.solver.queries > last_query:
                break
            if case := cases.root and cases.narrow(cases.root, condition):
                spellings = itertools.islice(speller.spellings(missing.pipeline.name, case, False), _NEIGHBOURS)
                names.update((spelled, None) for spelled, _ in spellings if UNKNOWN not in spelled)
    return list(names)[:_MOST_LISTED]


def _places(subject: Subject, missing: Missing, name: str) -> list[Place]:
    """The calls that ask for the name, and the kernel that is most like it."""
    places = making_places(subject, missing.pipeline, "the name is asked for here")
    table = subject.library.table
    index = bisect_left(table.names, name)
    near = [
        *table.names[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS],
        *(target.kernel.name for target in subject.link.targets),
    ]
    for other in difflib.get_close_matches(name, near[:_MOST_LISTED], 1):
        kernel = table.lookup(other)[0] if other in table else None
        if kernel is not None:
            label = "only the precompiled library has it" if other == name else f"the nearest kernel is {other}"
            places.append(subject.place(kernel.at, kernel.template, label))
    return places
