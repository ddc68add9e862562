"""Whether the key under which a pipeline is cached determines the pipeline.

Two calls are compared: the second has a copy of each input that can change while the program runs.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator

from gridcheck.ir.types import IntType
from gridcheck.link.names.spelling import part_term, spelled_by, text_terms
from gridcheck.link.names.target import Built
from gridcheck.proof.verdict.name_witness import making_places
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import THIS, Constant, Pipeline, Step
from gridcheck.report.models import Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.evaluator.state import enumerated_by
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.solver import Model, SolverLimit
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Either, Part, Text
from gridcheck.symbolic.values import Bytes, Record, Value, alternatives, terms_in

_UNSET = t.const(-(1 << 70))
_MOST_PAIRS = 8


def check(subject: Subject, rule: str) -> Iterator[Outcome]:
    for held, pipeline in alternatives(subject.launch.pipeline):
        if isinstance(pipeline, Pipeline) and pipeline.key is not None:
            yield from _Calls(subject, rule, pipeline, pipeline.key, held).outcomes()


class _Calls:
    def __init__(self, subject: Subject, rule: str, pipeline: Pipeline, key: Text, held: Term) -> None:
        self._subject = subject
        self._rule = rule
        self._pipeline = pipeline
        self._key = key
        self._context = t.all_of([subject.launch.condition, subject.link.domain, held])
        body = subject.run.entry.body
        self._per_call = {parameter.name for parameter in body.parameters} | {"this"} if body else {"this"}
        self._copies: dict[Term, Term] = {}
        self._agreement: dict[Either, Term] = {}

    def outcomes(self) -> Iterator[Outcome]:
        if self._key != self._pipeline.name:
            differ = t.negate(self._same(self._pipeline.name))
            yield self._ask("the kernel's name", differ, text_terms(self._pipeline.name), None)
        tables = [table for _, table in alternatives(self._pipeline.constants)]
        listed = all(
            table is t.ZERO or (isinstance(table, Record) and table.rest in (None, t.ZERO)) for table in tables
        )
        if not listed:
            yield unknown("the function constants are not all known, so neither is whether the cache key holds them")
        for slot, (value, step) in _constants(self._subject, self._pipeline).items() if listed else ():
            differ = t.negate(t.equal(value, self._second(value)))
            yield self._ask(f"function constant {slot}", differ, [value], step)
        for field, value in self._pipeline.kept:
            if self._shapes_launch(value):
                differ = t.negate(t.equal(value, self._second(value)))
                yield self._ask(f"the `{field}` that is cached beside the pipeline", differ, [value], None)
        by_name: dict[str, dict[str, Built]] = defaultdict(dict)
        for built in self._subject.link.built:
            if built.pipeline is self._pipeline and built.kernel is not None:
                by_name[built.name].setdefault(built.kernel.declaration, built)
        pairs = (pair for variants in by_name.values() for pair in itertools.combinations(variants.items(), 2))
        for (first, a), (second, b) in itertools.islice(pairs, _MOST_PAIRS):
            differ = t.both(a.condition, self._second(b.condition))
            outcome = self._ask(f"whether {first} or {second} is built", differ, [a.condition, b.condition], None)
            yield outcome
            if outcome.findings:
                return

    def _shapes_launch(self, value: Term) -> bool:
        """Whether a number sizes the threadgroups or their memory, or is the tile by which the grid is divided."""
        launch = self._subject.launch
        tiles = [part.args[1] for part in subterms(launch.grid or ()) if part.op == "div"]
        sizes = [*launch.threads, *terms_in(launch.scratch), *tiles]
        return value in subterms(sizes) or any(exact_quotient(size, value) is not None for size in sizes if size.kinds)

    def _second(self, term: Term) -> Term:
        for symbol in symbols(term):
            if symbol not in self._copies:
                varies = symbol.kinds & (t.LOST | t.THREAD | t.DATA) or any(
                    part.role is Role.NAMED and part.name in self._per_call for part in subterms([symbol])
                )
                again = t.symbol(f"{symbol.name}#again", symbol.lo, symbol.hi, symbol.own_kinds, symbol.parts)
                self._copies[symbol] = again if varies else symbol
        return Rewriter(self._copies)(term)

    def _same(self, text: Text) -> Term:
        """The condition that both calls spell the text alike."""
        return t.all_of(map(self._same_part, text.parts))

    def _same_part(self, part: Part) -> Term:
        if isinstance(part, str):
            return t.TRUE
        if not isinstance(part, Either):
            return t.equal(part_term(part), self._second(part_term(part)))
        if part not in self._agreement:
            if (code := _code(Text((part,)), {})) is not None:
                self._agreement[part] = t.equal(code, self._second(code))
            else:
                first, second = part.condition, self._second(part.condition)
                then = t.all_of([first, second, self._same(part.then)])
                otherwise = t.all_of([t.negate(first), t.negate(second), self._same(part.otherwise)])
                self._agreement[part] = t.either(then, otherwise)
        return self._agreement[part]

    def _ask(self, what: str, differ: Term, about: list[Term], step: Step | None) -> Outcome:
        subject, solver = self._subject, self._subject.solver
        if differ is t.FALSE:
            return proved()
        goal = t.both(differ, solver.related(self._same(self._key), differ))
        try:
            if solver.solve(goal) is None:
                return proved()
            context = t.all_of([self._context, self._second(self._context), self._same(self._key)])
            model = solver.solve(solver.related(context, differ, *text_terms(self._key)), differ)
        except SolverLimit:
            return unknown(f"the solver cannot tell whether the cache key determines {what}")
        if model is None:
            return proved()
        if reason := subject.lost(*about, *(term for term in text_terms(self._key) if not term.finite)):
            return unknown(f"whether the cache key determines {what} depends on {reason}")
        return self._report(what, model, about, step)

    def _report(self, what: str, model: Model, about: list[Term], step: Step | None) -> Outcome:
        subject = self._subject
        later = Model({symbol: model(self._second(symbol)) for symbol in symbols(*about)})
        first, second = subject.witness(model, *about)[0], subject.witness(later, *about)[0]
        changed = [name for name in first if first[name] != second.get(name)]
        # A member of an object that owns the cache may never change.
        differing = [symbol for symbol in symbols(*about) if model(symbol) != later(symbol)]
        severity: Severity = "warning" if all(map(_rooted_in_this, differing)) else "error"
        # Values that callers pass as literals need no single caller to pass both. `refinement` knows it by the cause.
        listed = severity == "error" and enumerated_by(self._context).issuperset(differing)
        lines = ", ".join(subject.where(each.at) for each in ([step] if step else self._pipeline.made))
        finding = subject.finding(
            self._rule,
            severity,
            f"the cache key `{spelled_by(self._key, model)}` does not determine {what}, "
            "so the variant that is made first serves both",
            label="launches whichever variant was cached first",
            at=subject.place(step.at, step.function, f"{what} is set here") if step else None,
            related=making_places(subject, self._pipeline, "leads to the cached pipeline"),
            kernels=[spelled_by(self._pipeline.name, model)],
            about=about,
            help="put it into the key",
            cause=f"{lines} leaves {what} out of its key" if listed else None,
        )
        finding.witness.update({name: f"{first[name]}, then {second.get(name)}" for name in changed})
        return found(finding)


def _rooted_in_this(symbol: Term) -> bool:
    return all(part is THIS for part in subterms([symbol]) if part.op == "sym" and not part.parts)


def _code(text: Text, codes: dict[str, int], before: str = "") -> Term | None:
    """A number that differs whenever the text does, for a tree of choices that ends in literals."""
    parts = text.parts
    if parts and isinstance(parts[0], str):
        before, parts = before + parts[0], parts[1:]
    if not parts:
        return t.const(codes.setdefault(before, len(codes)))
    if len(parts) > 1 or not isinstance(parts[0], Either) or len(codes) > t.MAX_CASES:
        return None
    then = _code(parts[0].then, codes, before)
    otherwise = then and _code(parts[0].otherwise, codes, before)
    return then and otherwise and t.ite(parts[0].condition, then, otherwise)


def _constants(subject: Subject, pipeline: Pipeline) -> dict[str | int, tuple[Term, Step]]:
    """Each integer function constant's value, and the line that sets it."""
    values: dict[str | int, tuple[Term, Step]] = {}
    for chosen, record in alternatives(pipeline.constants):
        for slot, item in record.items.items() if isinstance(record, Record) else ():
            for placed_if, placed in alternatives(item):
                for held, data in alternatives(placed.value) if isinstance(placed, Constant) else ():
                    number = _number(subject, data)
                    if number is not None and isinstance(placed, Constant):
                        before = values[slot][0] if slot in values else _UNSET
                        values[slot] = (
                            t.ite(t.all_of([chosen, placed_if, held]), number, before),
                            placed.set_for(pipeline),
                        )
    return values


def _number(subject: Subject, data: Value) -> Term | None:
    if not isinstance(data, Bytes) or data.length.value not in (1, 2, 4, 8):
        return None
    value = subject.run.memory.read_bytes(data, t.ZERO, IntType(8 * data.length.lo, False))
    return value if isinstance(value, Term) else None
