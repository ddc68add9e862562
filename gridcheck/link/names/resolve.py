"""Links a launch to the kernels that its pipeline's name can spell."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gridcheck.budget import stage
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.link.names import jit
from gridcheck.link.names.cases import Cases, NameCase, union
from gridcheck.link.names.domains import Projection, peer_names
from gridcheck.link.names.spelling import UNKNOWN, Speller, Stray, TooMany, cut_down_to, part_term, text_terms
from gridcheck.link.names.target import Built, Link, Missing, Target
from gridcheck.link.names.variants import Variants, source_hint
from gridcheck.project.knowledge import Knowledge, name_matches, path_matches
from gridcheck.records.launch import Launch, Library, Pipeline
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, Wildcard, all_parts, pattern
from gridcheck.symbolic.values import alternatives

_MOST_BUILT = 2000
_MOST_SOURCES = 32
_MOST_MISSING = 64
_PROBES = 4
_FEW_VALUES = 12  # a number that lacks kernels for more values than this is bounded only by chance
_DECLARE_PIPELINE = "declare the function that returns it as a [[function]] with a `pipeline`"
_DECLARE_VALUES = "declare the values that go into the name in [ranges], a [[fact]] or a [[domain]]"


@stage("linking the kernel's name")
def link(library: KernelLibrary, knowledge: Knowledge, solver: Solver, run: HostRun, launch: Launch) -> Link:
    shared = _Shared(library, knowledge, solver, run, launch)
    for held, leaf in alternatives(launch.pipeline):
        case = shared.cases.within(shared.cases.root, held)
        if case is None:
            continue
        if isinstance(leaf, Pipeline):
            try:
                _Linker(shared, leaf, case).link()
            except TooMany:
                shared.give_up(f"the name {pattern(leaf.name)} has too many spellings", _DECLARE_VALUES)
        elif isinstance(leaf, Term) and leaf.value is None:
            shared.give_up(f"the pipeline comes from {shared.origin(leaf)}", _DECLARE_PIPELINE)
        else:
            shared.give_up("no pipeline is seen to be set before the launch", _DECLARE_PIPELINE)
    return shared.result


class _Shared:
    """What the pipelines of one launch have in common."""

    def __init__(
        self, library: KernelLibrary, knowledge: Knowledge, solver: Solver, run: HostRun, launch: Launch
    ) -> None:
        self.library, self.solver, self.run, self.launch = library, solver, run, launch
        functions = [step.function for step in launch.stack]
        self.domains = [d for d in knowledge.domains if any(name_matches(name, d.functions) for name in functions)]
        self.cases = Cases(solver, launch.condition)
        self.speller = Speller(self.cases)
        self.variants = Variants(library.sources, launch)
        self.builder = jit.Builder(library)
        self.result = Link(files=self.builder.files)

    def give_up(self, reason: str, hint: str) -> None:
        if self.result.reason is None:
            self.result.reason, self.result.hint = reason, hint

    def origin(self, term: Term) -> str:
        for part in subterms([term], t.LOST):
            if gap := self.run.memory.origin(part):
                return f"{gap.reason} at {os.path.relpath(gap.at.path, self.library.sources.root)}:{gap.at.line}"
        return f"`{show(term)}`"


class _Outcome(NamedTuple):
    """What a run-time source makes of a name in a case, where `held` holds as well."""

    name: str
    case: NameCase
    held: Term
    condition: Term
    found: jit.Found


class _Linker:
    """Links one pipeline."""

    def __init__(self, shared: _Shared, pipeline: Pipeline, start: NameCase) -> None:
        self._shared, self._pipeline, self._start = shared, pipeline, start
        self._library, self._cases, self._result = shared.library, shared.cases, shared.result
        self._projections: list[Projection] = []
        self._picked: dict[Kernel, dict[NameCase, list[Term]]] = defaultdict(lambda: defaultdict(list))
        self._variants: dict[str, list[tuple[Kernel, Term]]] = {}
        self._unions: dict[tuple[Term, ...], Term] = {}
        sources = [(held, leaf.source) for held, leaf in alternatives(pipeline.library) if isinstance(leaf, Library)]
        self._sources = [(held, source) for held, source in sources if jit.is_in_view(source)]
        self._hint = "".join(source_hint(source) for _, source in sources if not jit.is_in_view(source))

    def link(self) -> None:
        name = self._pipeline.name
        if vague := self._vague_part():
            reason = f"the name {pattern(name)} depends on {self._shared.origin(vague.handle)}"
            self._shared.give_up(reason, _DECLARE_VALUES)
            return
        matches = self._shared.speller.match(name, self._start, self._library.table.names)
        listed = [(spelled, case) for spelled, cases in matches.found.items() for case in cases]
        listed = self._without_foreign(listed)
        found = [(spelled, case) for spelled, case in listed if self._cases.possible(case)]
        self._project([case for _, case in listed])
        strays = [s for s in matches.strays if not any(p.excludes(s.case, s.condition) for p in self._projections)]
        precompiled = t.negate(t.any_of(held for held, _ in self._sources))
        if precompiled is not t.FALSE:
            for spelled, case in found:
                self._pick_listed(spelled, case, precompiled)
            self._note_missing(strays, precompiled, nearest_only=bool(self._projections) and not listed)
        outcomes: list[_Outcome] = []
        for held, source in self._sources:
            outcomes += self._build(source, held, [*found, *self._unlisted(strays, source, held)])
        self._note_built(outcomes)
        self._add_targets()
        self._doubt_defaults()

    def _declared(self, text: Text) -> set[Term]:
        globs = [glob for domain in self._shared.domains for glob in domain.values]
        return {s for s in symbols(*text_terms(text)) if path_matches(show(s), globs)} if globs else set()

    def _vague_part(self) -> Wildcard | None:
        """An unknown string that nothing restricts. Matching it would link kernels that the launch never runs."""
        name = self._pipeline.name
        settled = self._declared(name) | self._start.allowed.keys()
        for part in all_parts(name):
            if isinstance(part, Wildcard) and part_term(part) not in settled:
                spellings = self._shared.speller.spellings(cut_down_to(part, name), self._start, numbers=False)
                if any(UNKNOWN in spelled for spelled, _ in spellings):
                    return part
        return None

    def _without_foreign(self, listed: list[tuple[str, NameCase]]) -> list[tuple[str, NameCase]]:
        """Drops the names of other launches' kernels, which a declared string can match as well.

        A run-time source shows them up: for such a string, it never instantiates the template that is precompiled.
        """
        declared = self._declared(self._pipeline.name) - self._start.allowed.keys()
        strings = [symbol for symbol in declared if symbol.role is Role.SPELLING]
        if not (strings and self._sources):
            return listed
        by_template: dict[str, list[tuple[str, NameCase]]] = defaultdict(list)
        for name, case in listed:
            by_template[self._library.table.lookup(name)[0].template].append((name, case))
        own: set[tuple[frozenset[int] | None, ...]] = set()
        for template, items in by_template.items():
            tried = items[:: len(items) // _PROBES + 1]
            made = (outcome.found for held, source in self._sources for outcome in self._build(source, held, tried))
            if any(isinstance(found, jit.Instantiated) and found.template == template for found in made):
                own.update(tuple(map(case.allowed.get, strings)) for _, case in items)
        return [(name, case) for name, case in listed if tuple(map(case.allowed.get, strings)) in own] or listed

    def _project(self, with_kernels: list[NameCase]) -> None:
        name, speller = self._pipeline.name, self._shared.speller
        declared = self._declared(name)
        for domain in self._shared.domains:
            if members := {symbol for symbol in declared if path_matches(show(symbol), domain.values)}:
                peers = peer_names(domain.peers, pattern(name), self._library.table.names)
                others = speller.match(name, self._start, peers).found.values() if peers else ()
                cases = itertools.chain(with_kernels, *others)
                self._projections.append(Projection(self._cases, self._start, members, cases))
                self._result.domains.append((domain.name, domain.source))
        elsewhere = t.negate(self._cases.condition(self._start))
        limit = t.either(elsewhere, t.all_of(projection.whole for projection in self._projections))
        self._result.domain = t.both(self._result.domain, limit)

    def _admitted(self, case: NameCase, *conditions: Term) -> NameCase | None:
        """The part of the case where the conditions hold within the declared domains, unless no input is in it."""
        narrower = self._cases.narrow(case, t.all_of(conditions))
        return narrower and self._cases.within(narrower, *(each.around(narrower) for each in self._projections))

    def _note_missing(self, strays: list[Stray], given: Term, nearest_only: bool) -> None:
        """With no kernel to tell the domains, the values that come nearest to having one stand for them."""
        counts: dict[Term | None, int] = defaultdict(int)
        nearest = None
        for stray in strays:
            if nearest_only and nearest not in (None, stray.unspelled):
                return
            term = part_term(stray.open) if stray.open else None
            if counts[term] < _MOST_MISSING and (case := self._admitted(stray.case, stray.condition, given)):
                counts[term] += 1
                nearest = stray.unspelled
                if term is not None and self._cases.values(case, term, _FEW_VALUES) is not None:
                    term = None
                self._result.missing.append(Missing(self._cases.condition(case), self._pipeline, term))

    def _unlisted(self, strays: list[Stray], source: Text, given: Term) -> list[tuple[str, NameCase]]:
        """The names that only a run-time build can supply, or a few of them if there is no end to them."""
        name, speller = self._pipeline.name, self._shared.speller
        starts = [case for stray in strays if (case := self._admitted(stray.case, stray.condition, given))]
        found: list[tuple[str, NameCase]] = []
        for count, (spelled, case) in enumerate(item for s in starts for item in speller.spellings(name, s, True)):
            if UNKNOWN in spelled or count >= _MOST_BUILT:
                reason = f"{pattern(name)} is built at run time in too many forms, of which a few were checked"
                self._shared.give_up(reason, _DECLARE_VALUES)
                samples = (speller.sample(name, source, starts[turn % len(starts)], turn) for turn in range(_PROBES))
                found = list(dict(filter(None, samples)).items())
                break
            found.append((spelled, case))
        return [(spelled, admitted) for spelled, case in found if (admitted := self._admitted(case))]

    def _build(self, source: Text, given: Term, wanted: list[tuple[str, NameCase]]) -> Iterator[_Outcome]:
        asked_at = (self._pipeline.made or self._shared.launch.stack)[-1].at
        # A declared input that the name does not spell has the value with which the name is precompiled.
        unspelled = frozenset(self._declared(source) - self._declared(self._pipeline.name))
        speller, builder = self._shared.speller, self._shared.builder
        for name, case in wanted:
            if (start := self._cases.within(case, given)) is None:
                continue
            blank = unspelled if name in self._library.table else frozenset()
            spellings = speller.spell(source, start, _MOST_SOURCES, blank)
            results = [(builder.find(text, name, asked_at), narrower) for text, narrower in spellings]
            if all(_differ_only_in(blank, start, narrower) for _, narrower in results):
                results = [item for item in results if not isinstance(item[0], jit.Absent)] or results
            if results and all(found == results[0][0] for found, _ in results):
                yield _Outcome(name, case, given, self._cases.condition(start), results[0][0])
                continue
            for found, narrower in results:
                condition = self._cases.condition(narrower)
                yield _Outcome(name, case, condition, condition, found)

    def _note_built(self, outcomes: list[_Outcome]) -> None:
        entries: list[tuple[Built, _Outcome]] = []
        for outcome in outcomes:
            match outcome.found:
                case jit.Instantiated(template, kernel, twin, guessed):
                    entry = Built(outcome.name, template, kernel, outcome.condition, self._pipeline, twin, guessed)
                    entries.append((entry, outcome))
                case jit.Defined(kernels):
                    for defined, chosen in self._shared.variants.choose(kernels, self._pipeline):
                        self._picked[defined][outcome.case].append(t.both(outcome.held, chosen))
                case jit.Absent(others):
                    self._result.missing.append(Missing(outcome.condition, self._pipeline, None, others))
                case jit.Unread(reason):
                    self._shared.give_up(reason, _DECLARE_VALUES)
        pairs = {index: pair for index, (entry, _) in enumerate(entries) if (pair := self._comparable(entry))}
        differences = dict(zip(pairs, self._library.differences(list(pairs.values())), strict=True))
        for index, (entry, outcome) in enumerate(entries):
            differing, doubted = differences.get(index, (None, False))
            self._result.built.append(replace(entry, differing=differing, guessed=entry.guessed or doubted))
            if differing == []:
                self._pick_listed(entry.name, outcome.case, outcome.held)
            elif entry.kernel is not None and self._library.misfit(entry.kernel) is None:
                self._picked[entry.kernel][outcome.case].append(outcome.held)

    def _comparable(self, entry: Built) -> tuple[Kernel, Kernel] | None:
        twin, kernel = entry.precompiled, entry.kernel
        if twin is None or kernel is None or twin.template != kernel.template or kernel.unit.macros:
            return None
        return None if self._library.misfit(kernel) else (twin, kernel)

    def _pick_listed(self, name: str, case: NameCase, held: Term) -> None:
        if name not in self._variants:
            kernels = self._library.table.lookup(name)
            self._variants[name] = self._shared.variants.choose(kernels, self._pipeline, self._hint)
        for kernel, chosen in self._variants[name]:
            self._picked[kernel][case].append(t.both(held, chosen))

    def _any_build(self, builds: tuple[Term, ...]) -> Term:
        """Builds that between them leave nothing out add nothing to a target's condition."""
        if builds not in self._unions:
            either = union(list(builds))
            self._unions[builds] = t.TRUE if len(builds) > 1 and self._shared.solver.implies(t.TRUE, either) else either
        return self._unions[builds]

    def _doubt_defaults(self) -> None:
        """A kernel was read with a macro's default, which may not be what it is built with."""
        for unit in dict.fromkeys(kernel.unit for kernel in self._picked):
            for macro, setting in self._library.sources.overridden(unit.parts).items():
                if setting.value is None and macro not in dict(unit.macros):
                    where = os.path.relpath(setting.files[0], self._library.sources.root)
                    reason = f"{where} sets the kernel's macro {macro} to a value that is not known"
                    self._shared.give_up(reason, f"give it in [sources] kernel_defines, as {macro}=VALUE")

    def _add_targets(self) -> None:
        for kernel, ways in self._picked.items():
            cases = (self._cases.within(case, self._any_build(tuple(builds))) for case, builds in ways.items())
            if conditions := [self._cases.condition(case) for case in cases if case]:
                built = kernel not in self._library.table.lookup(kernel.name)
                self._result.targets.append(Target(kernel, union(conditions), self._pipeline, built))


def _differ_only_in(inputs: frozenset[Term], case: NameCase, narrower: NameCase) -> bool:
    changed = (symbol for symbol, values in narrower.allowed.items() if values != case.allowed.get(symbol))
    added = (part for part, own in narrower.rest.items() if own and part not in case.rest)
    return narrower is case or inputs.issuperset(symbols(*changed, *added))
