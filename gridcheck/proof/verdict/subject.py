"""One launch under judgement, and the parts of a finding that all rules share."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from gridcheck.ir.nodes import Location
from gridcheck.kernel.library import KernelLibrary
from gridcheck.link.footprints import Footprints, Pairings
from gridcheck.link.indirect import grid_of
from gridcheck.link.names.resolve import link
from gridcheck.link.names.target import Link, Target
from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import Grid
from gridcheck.project.knowledge import Knowledge
from gridcheck.proof.verdict.values import Values, in_own_words, witness_values
from gridcheck.records.launch import Launch, Step
from gridcheck.records.run import HostRun
from gridcheck.report.models import Assumption, AssumptionKind, CoverageMap, Finding, Place, ReliedFact, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model, Solver
from gridcheck.symbolic.terms import Term


@cache
def _relative(path: str, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


@dataclass(eq=False)
class Subject:
    """`site` is where the project chooses the kernel and the grid, which is where findings point by default."""

    root: Path
    library: KernelLibrary
    knowledge: Knowledge
    solver: Solver
    run: HostRun
    launch: Launch
    site: Step
    link: Link
    footprints: Footprints
    linked_others: bool = False  # whether the names of other launches were looked up too
    assumptions: set[Assumption] = field(default_factory=set)
    counts: set[Term] = field(default_factory=set)  # inputs that stand for words of a buffer, in the grid and a guard
    _models: dict[tuple[str, str], Model] = field(default_factory=dict)

    def assume(self, kind: AssumptionKind, message: str, at: Location | None = None) -> None:
        self.assumptions.add(self.assumption(kind, message, at or self.site.at))

    def assumption(self, kind: AssumptionKind, message: str, at: Location) -> Assumption:
        return Assumption(kind, message, self.relative(at.path), at.line)

    def model_of(self, finding: Finding) -> Model | None:
        """All the values of a finding's witness, of which the finding itself shows a few."""
        return self._models.get((finding.rule, finding.message))

    def renew_solver(self) -> None:
        self.solver = Solver()
        self.__dict__.pop("grid", None)

    @cached_property
    def grid(self) -> Grid:
        return grid_of(self.run, self.launch, self.solver, self.pair)

    @cached_property
    def pairings(self) -> Pairings:
        pairings = self.footprints.pair(self.run, self.launch, self.grid, self.solver, self.link.targets)
        for sample in pairings.samples:
            self.assume("sampled", sample.message, sample.at)
        return pairings

    @property
    def sample(self) -> list[Target]:
        """The targets that are analysed themselves. `pairings.instances` has their instances."""
        return [pairing.targets[0] for pairing in self.pairings.sampled]

    @cached_property
    def obstacle(self) -> tuple[str, str | None] | None:
        """Why the kernels in `pairings` may not be all that happens, and what would settle it."""
        if self.link.reason is not None or not self.link.targets:
            return self.link.reason or "no kernel is linked", self.link.hint
        if self.launch.gaps:
            return f"{self.launch.gaps[0].reason} at {self.where(self.launch.gaps[0].at)}", None
        for instance in self.pairings.unread:
            return f"{instance.kernel.name} cannot be read: {instance.problem or 'it has no body'}", None
        return None

    def pair(self, other: Launch) -> list[Pairing] | None:
        """The kernels of another launch of the run, or None if they are not all known."""
        self.linked_others = True
        linked = link(self.library, self.knowledge, self.solver, self.run, other)
        grid = Grid(other.grid or tuple(t.symbol(f"grid {axis}#", 0, 1 << 32, t.DATA) for axis in "xyz"))
        pairings = self.footprints.pair(self.run, other, grid, self.solver, linked.targets)
        return None if linked.reason or pairings.unread else pairings.outputs

    def relative(self, path: str) -> str:
        return _relative(path, self.root)

    def place(self, at: Location, function: str, label: str) -> Place:
        return Place(self.relative(at.path), at.line, function, label)

    def where(self, at: Location) -> str:
        return f"{self.relative(at.path)}:{at.line}"

    def lost(self, *terms: Term) -> str | None:
        """Why a term is not understood, if it is not. A witness must not rest on such a term."""
        for symbol in symbols(*terms, kinds=t.LOST):
            inner = symbol
            while inner.args[0] not in self.run.memory.origins and (
                parts := [p for p in inner.args[1] if p.kinds & t.LOST]
            ):
                inner = symbols(parts[0], kinds=t.LOST)[0]
            gap = self.run.memory.origins.get(inner.args[0])
            return f"{gap.reason} at {self.where(gap.at)}" if gap else show(symbol)
        return None

    def witness(self, model: Model, *terms: Term) -> tuple[Values, Values]:
        return witness_values(model, terms, self.launch.variables, self.run.enums)

    def show(self, term: Term) -> str:
        return in_own_words(term, self.launch.variables)

    def bound(self, term: Term, relation: str, limit: int) -> str:
        text = self.show(term)
        return f"({text}) {relation} {limit}" if term.op == "ite" and " " in text else f"{text} {relation} {limit}"

    def alignment_test(self, extent: Term) -> list[Place]:
        """The variable that says whether the extent is a multiple of something."""

        def tests(value: Term) -> bool:
            remainders = (part for part in subterms([value]) if part.op == "mod")
            return value.op in t.CONDITIONS and any(part.args[0] is extent for part in remainders)

        return self.declaration_of(tests, "picks the variant")

    def declaration_of(self, holds: Callable[[Term], bool], label: str) -> list[Place]:
        """The first of the launching function's variables whose value is of some kind, if there is one."""
        found = (each for each in self.launch.variables if each.at != self.site.at and holds(each.value))
        return [self.place(each.at, each.function, f"`{each.name}` {label}") for each in islice(found, 1)]

    def facts(self, *terms: Term) -> list[ReliedFact]:
        """The declared facts that constrain what the terms mention."""
        used = {*symbols(*terms)}
        relied = (f for f in self.launch.facts if not used.isdisjoint(symbols(f.holds)))
        return list(dict.fromkeys(ReliedFact(fact.name, fact.source) for fact in relied))

    def finding(
        self,
        rule: str,
        severity: Severity,
        message: str,
        *,
        label: str = "",
        at: Place | None = None,
        related: Iterable[Place] = (),
        kernels: Iterable[str] = (),
        model: Model | None = None,
        about: Sequence[Term] = (),
        help: str | None = None,
        coverage: CoverageMap | None = None,
        cause: str | None = None,
    ) -> Finding:
        """`about` are the terms whose inputs make up the witness. With `at`, the site becomes a related place."""
        site = self.place(self.site.at, self.site.function, label if at is None else "launched here")
        primary = at or site
        others = [place for place in dict.fromkeys([*related, site]) if place != primary]
        witness, inputs = self.witness(model, *about) if model else ({}, {})
        if model is not None:
            self._models[rule, message] = model
        if severity == "error" and witness and self.launch.gaps:
            doubt = f"the code at {self.where(self.launch.gaps[0].at)} is not followed, and may rule this input out"
            severity, help = "warning", "; ".join(filter(None, (help, doubt)))
        return Finding(
            rule,
            severity,
            message,
            primary.path,
            primary.line,
            primary.function,
            primary.label,
            others,
            list(kernels),
            witness,
            help,
            self.facts(*about),
            coverage,
            inputs=inputs,
            cause=cause,
        )
