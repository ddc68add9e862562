"""Links a launch to the kernels that its pipeline's name can spell."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from gridcheck.host.launch import Launch, Library, Pipeline
from gridcheck.host.run import HostRun
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.link import jit
from gridcheck.link.cases import Case, Cases, union
from gridcheck.link.domains import Projection
from gridcheck.link.spelling import UNKNOWN, Matches, Speller, Stray, TooMany, part_term, starting_with, text_terms
from gridcheck.link.target import Built, Link, Missing, Target
from gridcheck.link.variants import Variants, source_hint
from gridcheck.project.knowledge import Knowledge, name_matches, path_matches
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Either, Part, Text, Wildcard, all_parts, pattern
from gridcheck.symbolic.values import alternatives

if TYPE_CHECKING:
    from gridcheck.project.schema import Domain

_MOST_BUILT = 2000
_MOST_SOURCES = 32
_MOST_MISSING = 64
_FEW_VALUES = 12  # a number that lacks kernels for more values than this is bounded only by chance
_DECLARE_PIPELINE = "declare the function that returns it as a [[function]] with a `pipeline`"
_DECLARE_VALUES = "declare the values that go into the name in [ranges], a [[fact]] or a [[domain]]"


def link(library: KernelLibrary, knowledge: Knowledge, solver: Solver, run: HostRun, launch: Launch) -> Link:
    return _Linker(library, knowledge, solver, run, launch).link()


def input_name(symbol: Term) -> str:
    """A symbol as the source, and so a declaration, spells it."""
    return show(symbol.args[1][0] if symbol.op == "sym" and symbol.args[0] == ".text" else symbol)


class _Linker:
    def __init__(
        self, library: KernelLibrary, knowledge: Knowledge, solver: Solver, run: HostRun, launch: Launch
    ) -> None:
        self._library = library
        self._solver = solver
        self._run = run
        self._launch = launch
        functions = [step.function for step in launch.stack]
        self._domains = [d for d in knowledge.domains if any(name_matches(name, d.functions) for name in functions)]
        self._cases = Cases(solver, launch.condition)
        self._speller = Speller(self._cases)
        self._variants = Variants(library.sources, launch)
        self._builder = jit.Builder(library)
        self._unions: dict[tuple[Term, ...], Term] = {}
        self._projections: list[Projection] = []  # for the pipeline that is being linked
        self._result = Link()

    def link(self) -> Link:
        for held, leaf in alternatives(self._launch.pipeline):
            case = self._within(self._cases.root, held)
            if case is None:
                continue
            if not isinstance(leaf, Pipeline):
                self._give_up(self._why_no_pipeline(leaf), _DECLARE_PIPELINE)
                continue
            try:
                self._link_pipeline(leaf, case)
            except TooMany:
                self._give_up(f"the name {pattern(leaf.name)} has too many spellings", _DECLARE_VALUES)
        result = self._result
        if not (result.targets or result.missing or result.built):
            self._give_up("no input reaches the launch with a pipeline set")
        return result

    def _give_up(self, reason: str, hint: str | None = None) -> None:
        if self._result.reason is None:
            self._result.reason, self._result.hint = reason, hint

    def _why_no_pipeline(self, leaf: object) -> str:
        if not isinstance(leaf, Term) or leaf.value is not None:
            return "no pipeline is seen to be set before the launch"
        return f"the pipeline comes from {self._origin(leaf)}"

    def _origin(self, term: Term) -> str:
        for part in subterms([term], t.LOST):
            if part.op == "sym" and (gap := self._run.memory.origins.get(part.args[0])):
                return f"{gap.reason} at {os.path.relpath(gap.at.path, self._library.sources.root)}:{gap.at.line}"
        return f"`{input_name(term)}`"

    def _within(self, case: Case | None, *conditions: Term) -> Case | None:
        """The part of the case where the conditions hold, unless no input is in it."""
        case = self._narrowed(case, *conditions)
        return case if case and self._cases.possible(case) else None

    def _narrowed(self, case: Case | None, *conditions: Term) -> Case | None:
        for condition in conditions:
            case = case and self._cases.narrow(case, condition)
        return case

    def _link_pipeline(self, pipeline: Pipeline, start: Case) -> None:
        name = pipeline.name
        inputs = symbols(*text_terms(name))
        declared = [(d, {s for s in inputs if path_matches(input_name(s), d.values)}) for d in self._domains]
        if vague := self._vague_part(name, start, set().union(*(members for _, members in declared))):
            self._give_up(f"the name {pattern(name)} depends on {self._origin(vague.handle)}", _DECLARE_VALUES)
            return
        matches = self._speller.match(name, start, self._library.table.names)
        declared = [(domain, members) for domain, members in declared if members]
        self._projections = [
            Projection(self._cases, start, members, self._cases_with_kernels(domain, name, start, matches))
            for domain, members in declared
        ]
        limit = t.either(t.negate(self._cases.condition(start)), t.all_of(p.whole for p in self._projections))
        self._result.domain = t.both(self._result.domain, limit)
        self._result.domains += [(domain.name, domain.source) for domain, _ in declared]
        libraries = [(held, leaf.source) for held, leaf in alternatives(pipeline.library) if isinstance(leaf, Library)]
        generated = [(held, source) for held, source in libraries if jit.is_in_view(source)]
        precompiled = t.negate(t.any_of(held for held, _ in generated))
        hint = "".join(source_hint(source) for _, source in libraries if not jit.is_in_view(source))

        # For each kernel and case: the builds in which it runs.
        picked: dict[Kernel, dict[Case, list[Term]]] = defaultdict(lambda: defaultdict(list))
        found = [(spelled, case) for spelled, cases in matches.found.items() for case in cases]
        found = [(spelled, case) for spelled, case in found if self._cases.possible(case)]
        variants = {n: self._variants.choose(self._library.table.lookup(n), pipeline, hint) for n, _ in found}
        for spelled, case in found if precompiled is not t.FALSE else ():
            for kernel, held in variants[spelled]:
                picked[kernel][case].append(t.both(precompiled, held))
        self._note_missing(pipeline, matches.strays, precompiled)
        built = []
        for held, source in generated:
            wanted = [*found, *self._unlisted(pipeline, matches.strays, held)]
            for made, case, chosen in (
                entry for item in wanted for entry in self._build(pipeline, source, held, *item)
            ):
                if isinstance(made, Built):
                    built.append((made, case, chosen))
                else:
                    picked[made][case].append(chosen)
        for entry, case, held in self._compared(built):
            self._result.built.append(entry)
            if entry.differing == []:
                for kernel, chosen in variants[entry.name]:
                    picked[kernel][case].append(t.both(held, chosen))
            elif entry.kernel is not None and self._library.misfit(entry.kernel) is None:
                picked[entry.kernel][case].append(held)
        self._add_targets(pipeline, picked)

    def _vague_part(self, name: Text, case: Case, declared: set[Term]) -> Wildcard | None:
        """An unknown string that nothing restricts. Matching it would link kernels that the launch never runs."""
        for part in all_parts(name):
            if isinstance(part, Wildcard) and (term := part_term(part)) not in declared and term not in case.allowed:
                try:
                    spellings = self._speller.spell(_only(name, part), case, _MOST_SOURCES * 8)
                except TooMany:
                    return part
                if any(UNKNOWN in spelled for spelled, _ in spellings):
                    return part
        return None

    def _cases_with_kernels(self, domain: Domain, name: Text, start: Case, matches: Matches) -> Iterator[Case]:
        """Where the name has a kernel, or would have if it began like one of the domain's peers."""
        yield from itertools.chain.from_iterable(matches.found.values())
        for own, other in domain.peers.items():
            if pattern(name).startswith(own):
                peers = [own + peer.removeprefix(other) for peer in starting_with(other, self._library.table.names)]
                yield from itertools.chain.from_iterable(self._speller.match(name, start, peers).found.values())

    def _admitted(self, case: Case, *conditions: Term) -> Case | None:
        """Like `_within`, but inside the declared domains too."""
        narrower = self._narrowed(case, *conditions)
        return narrower and self._within(narrower, *(each.around(narrower) for each in self._projections))

    def _note_missing(self, pipeline: Pipeline, strays: Iterable[Stray], given: Term) -> None:
        counts: dict[Term | None, int] = defaultdict(int)
        for stray in strays if given is not t.FALSE else ():
            term = part_term(stray.open) if stray.open else None
            if counts[term] < _MOST_MISSING and (case := self._admitted(stray.case, stray.condition, given)):
                if term is not None and self._cases.values(case, term, _FEW_VALUES) is not None:
                    term = None
                counts[term] += 1
                self._result.missing.append(Missing(self._cases.condition(case), pipeline, term))

    def _unlisted(self, pipeline: Pipeline, strays: Iterable[Stray], given: Term) -> Iterator[tuple[str, Case]]:
        """The names that only a run-time build can supply."""
        budget = _MOST_BUILT
        for stray in strays:
            if case := self._admitted(stray.case, stray.condition, given):
                for spelled, narrower in self._speller.spell(pipeline.name, case, budget, numbers=True):
                    budget -= 1
                    if UNKNOWN in spelled:
                        reason = f"the kernel {pattern(pipeline.name)} is built at run time for any value"
                        self._give_up(reason, _DECLARE_VALUES)
                    elif admitted := self._admitted(narrower):
                        yield spelled, admitted

    def _build(
        self, pipeline: Pipeline, source: Text, given: Term, name: str, case: Case
    ) -> Iterator[tuple[Built | Kernel, Case, Term]]:
        """What the source makes of the name, with the case and the further condition under which it does."""
        start = self._within(case, given)
        spellings = self._speller.spell(source, start, _MOST_SOURCES) if start else []
        for text, narrower in spellings:
            condition = self._cases.condition(narrower)
            held = given if len(spellings) == 1 else condition
            match self._builder.find(text, name, (pipeline.made or self._launch.stack)[-1].at):
                case jit.Instantiated(template, kernel):
                    yield Built(name, template, kernel, condition, pipeline), case, held
                case jit.Defined(kernels):
                    for kernel, chosen in self._variants.choose(kernels, pipeline, text):
                        yield kernel, case, t.both(held, chosen)
                case jit.Absent(defined):
                    self._result.missing.append(Missing(condition, pipeline, None, defined))
                case jit.Unread(reason):
                    self._give_up(reason, _DECLARE_VALUES)

    def _compared(self, built: list[tuple[Built, Case, Term]]) -> list[tuple[Built, Case, Term]]:
        """The entries, each with the precompiled kernel of its name and how it differs from that."""
        pairs: dict[int, tuple[Kernel, Kernel]] = {}
        for index, (entry, case, held) in enumerate(built):
            twins = self._library.table.lookup(entry.name)
            if twins and entry.kernel is not None:
                twin = next((twin for twin in twins if twin.template == entry.kernel.template), twins[0])
                built[index] = replace(entry, precompiled=twin), case, held
                if twin.template == entry.kernel.template and self._library.misfit(entry.kernel) is None:
                    pairs[index] = twin, entry.kernel
        for index, differing in zip(pairs, self._library.differences(list(pairs.values())), strict=True):
            entry, case, held = built[index]
            built[index] = replace(entry, differing=differing), case, held
        return built

    def _any_build(self, builds: tuple[Term, ...]) -> Term:
        """Builds that between them leave nothing out add nothing to a target's condition."""
        if builds not in self._unions:
            either = union(list(builds))
            self._unions[builds] = t.TRUE if len(builds) > 1 and self._solver.implies(t.TRUE, either) else either
        return self._unions[builds]

    def _add_targets(self, pipeline: Pipeline, picked: dict[Kernel, dict[Case, list[Term]]]) -> None:
        for kernel, ways in picked.items():
            cases = (self._within(case, self._any_build(tuple(builds))) for case, builds in ways.items())
            if conditions := [self._cases.condition(case) for case in cases if case]:
                built = kernel not in self._library.table.lookup(kernel.name)
                self._result.targets.append(Target(kernel, union(conditions), pipeline, built))


def _only(text: Text, wanted: Wildcard) -> Text:
    """The text cut down to one unknown string and the choices that lead to it."""
    known: dict[Either, tuple[Part, ...]] = {}

    def kept(part: Part) -> tuple[Part, ...]:
        if not isinstance(part, Either):
            return (part,) if part == wanted else ()
        if part not in known:
            then, otherwise = cut(part.then), cut(part.otherwise)
            known[part] = (Either(part.condition, then, otherwise),) if then.parts or otherwise.parts else ()
        return known[part]

    def cut(inner: Text) -> Text:
        return Text(tuple(piece for part in inner.parts for piece in kept(part)))

    return cut(text)
