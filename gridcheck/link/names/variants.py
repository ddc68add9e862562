"""Chooses among kernels of one name: by the library that holds them, and by the macros that the host sets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from gridcheck.frontend.metal.sources import MetalSources
from gridcheck.kernel.table import Kernel
from gridcheck.link.names.guarded_macros import guards_of
from gridcheck.link.names.spelling import text_terms
from gridcheck.project.includes import shared_depth
from gridcheck.records.launch import Launch, Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, Wildcard, all_parts
from gridcheck.symbolic.values import map_terms


class Variants:
    def __init__(self, sources: MetalSources, launch: Launch) -> None:
        self._sources = sources
        self._launch = launch
        self._flags: dict[str, tuple[Term, bool]] = {}

    def choose(self, kernels: Sequence[Kernel], pipeline: Pipeline, source: str = "") -> list[tuple[Kernel, Term]]:
        """Each of the same-named kernels that the pipeline may mean, with the condition under which it does."""
        if len({(kernel.unit.path, kernel.unit.line) for kernel in kernels}) > 1:
            kernels = self._likeliest(kernels, pipeline, source)
        chosen = []
        for kernel in kernels:
            tests = []
            for macro, defined in kernel.defines.items():
                flag, traced = self._flag(macro, pipeline)
                if traced or any(other.defines.get(macro) != defined for other in kernels):
                    tests.append(flag if defined else t.negate(flag))
            chosen.append((kernel, t.all_of(tests)))
        return chosen

    def _likeliest(self, kernels: Sequence[Kernel], pipeline: Pipeline, source: str) -> list[Kernel]:
        """Those whose text or file the run-time source names, or else those nearest to the code that asks for them."""
        caller = (pipeline.made or self._launch.stack)[0].at.path

        def rank(kernel: Kernel) -> tuple[bool, bool, int]:
            unit = kernel.unit
            own = self._sources.part_text(unit.parts[-1]).strip() if unit.line else unit.path.rpartition("/")[2]
            return bool(source) and own in source, bool(source) or not unit.line, shared_depth(unit.path, caller)

        best = max(map(rank, kernels))
        return [kernel for kernel in kernels if rank(kernel) == best]

    def _flag(self, macro: str, pipeline: Pipeline) -> tuple[Term, bool]:
        """The condition that the macro is defined, and whether the launch itself depends on that."""
        if macro not in self._flags:
            self._flags[macro] = self._trace(macro, pipeline)
        return self._flags[macro]

    def _trace(self, macro: str, pipeline: Pipeline) -> tuple[Term, bool]:
        kind = t.INPUT
        for flag in guards_of(self._sources, macro):
            if flag is None:
                kind = t.LOST
                continue
            named = re.compile(rf"(?:.*\W)?{flag.name}(?:\(.*\))?")
            if read := [s for s in (*self._inputs, *symbols(*text_terms(pipeline.name))) if named.fullmatch(show(s))]:
                tests = [t.truth(symbol) for symbol in read]
                return t.all_of(map(t.negate, tests) if flag.negated else tests), True
        if re.search(rf"^[ \t]*#[ \t]*(?:el)?if.*\b{macro}\b", self._host_text, re.MULTILINE):
            # The host was read in one configuration, and only the kernels of that one go with it.
            return t.FALSE, False
        return t.truth(t.symbol(f"defined({macro})", 0, 1, kind)), False

    @cached_property
    def _host_text(self) -> str:
        return "\n".join(map(self._sources.text, {step.at.path for step in self._launch.stack}))

    @cached_property
    def _inputs(self) -> list[Term]:
        launch = self._launch
        terms: list[Term] = []

        def note(term: Term) -> Term:
            terms.append(term)
            return term

        map_terms((launch.condition, launch.grid, launch.threads, launch.scratch, launch.bindings), note)
        return [symbol for symbol in symbols(*terms) if not symbol.kinds & t.HANDLE]


def source_hint(source: Text) -> str:
    """The literal text of a run-time source, and the names of what else goes into it."""
    parts = all_parts(source)
    return "".join(p if isinstance(p, str) else show(p.handle) if isinstance(p, Wildcard) else "" for p in parts)
