"""A launch together with one kernel footprint, on the inputs for which it runs that kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from math import prod

from gridcheck.link.arguments import Arguments, Option
from gridcheck.link.names.target import Target
from gridcheck.link.threads import Grid, Threads, launched
from gridcheck.records.footprint import IDS, LAUNCH_SIZES, Footprint, Region
from gridcheck.records.launch import PIPELINE_LIMIT, Launch, Pipeline
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, assuming, branches, operands, substitute, subterms
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import alternatives

MAX_SPLITS = 48
_FEW_VALUES = 4


def pins(condition: Term) -> dict[Term, Term]:
    """The replacements that a condition allows, with `atom == number` read as a definition."""
    known = assuming([condition])
    for part in t.conjuncts(condition):
        poly = t.polynomial(part.args[0]) if part.op in ("eq", "ne") else {}
        constant = poly.pop((), 0)
        if len(poly) == 1:
            ((monomial, sign),) = poly.items()
            if len(monomial) == 1 and part.op == "eq" and abs(sign) == 1:
                known[monomial[0]] = t.const(-constant * sign)
            elif len(monomial) == 1 and not constant and (monomial[0].lo, monomial[0].hi) == (0, 1):
                known[monomial[0]] = t.ONE
    return known


@dataclass(eq=False)
class Pairing:
    """`condition` is what this pairing adds to the launch's own, and `settled` what is known to follow from it."""

    run: HostRun
    launch: Launch
    launched_grid: Grid
    solver: Solver
    footprint: Footprint
    arguments: Arguments
    targets: Sequence[Target]
    condition: Term
    settled: dict[Term, Term] = field(default_factory=dict)
    shared: dict[Term, Term] = field(default_factory=dict)  # what each target's own condition makes of a host term

    @cached_property
    def _most_threads(self) -> int:
        """The most that the pipeline's limit can be, given the kernel's attributes and the pipeline's descriptor."""
        promised = self.targets[0].pipeline.promises.max_threads.value
        required = prod(self.footprint.required_threads or [0])
        return min(filter(None, (PIPELINE_LIMIT.hi, self.footprint.max_threads, promised, required)))

    @cached_property
    def fixed_limit(self) -> dict[Term, Term]:
        return {PIPELINE_LIMIT: t.const(self._most_threads)} if self._most_threads <= PIPELINE_LIMIT.lo else {}

    @cached_property
    def context(self) -> Term:
        context = t.both(self.launch.condition, self.condition)
        if self.fixed_limit:
            return substitute(context, self.fixed_limit)
        return t.both(context, t.less(PIPELINE_LIMIT, self._most_threads + 1))

    @cached_property
    def narrow(self) -> Callable[[Term], Term]:
        known = {**pins(self.condition), **self.fixed_limit, **self.settled}
        first, rest = Rewriter(self.shared), Rewriter(known, after=lambda term: known.get(term, term))
        return (lambda term: rest(first(term))) if self.shared else rest

    def learn(self, term: Term, value: Term) -> None:
        """Records an equality that the context implies."""
        self.settled = {**self.settled, term: value}
        for stale in ("narrow", "grid", "group"):
            self.__dict__.pop(stale, None)

    def bind(self, term: Term) -> Term:
        return self.narrow(self.arguments.bind(term))

    def held(self, region: Region) -> list[Option]:
        """What the host may give the kernel for a region, on the inputs of this pairing."""
        return [option for option in self.arguments.held(region) if self.narrow(option.condition) is not t.FALSE]

    @cached_property
    def grid(self) -> tuple[Term, ...]:
        return tuple(map(self._as_written, self.launched_grid.sizes))

    def _as_written(self, size: Term) -> Term:
        """A size under the pairing's condition. One that comes out as a number keeps the division that gave it."""
        narrowed = self.narrow(size)
        if size in self.shared and self.shared[size].op == "const":
            return self.shared[size]
        while size.op == "ite" and (chosen := self.narrow(size.args[0]).value) is not None:
            size = size.args[1 if chosen else 2]
        if narrowed.value is not None and size in self.run.quotients:
            top, divisor = (self.narrow(part).value for part in self.run.quotients[size])
            if top is not None and divisor is not None and divisor > 1:
                return t.quotient_const(narrowed.lo, top, divisor)
        return size if size.op == "const" else narrowed

    @cached_property
    def group(self) -> tuple[Term, ...]:
        return tuple(map(self.narrow, self.launch.threads))

    @property
    def kernels(self) -> list[str]:
        return list(dict.fromkeys(target.kernel.name for target in self.targets))

    def threads(self, *terms: Term) -> Threads:
        """The launch's threads, for the ids that the terms use."""
        return self._placed(terms)[0]

    def _placed(self, terms: Iterable[Term]) -> tuple[Threads, Rewriter]:
        return _placement(self.grid, self.group, self.launch.counts_threads, frozenset().union(*map(_ids_in, terms)))

    def on_threads(self, *terms: Term) -> tuple[Term, list[Term]]:
        """The terms with everything bound, and the condition that their ids are those of a launched thread."""
        threads, place = self._placed(terms)
        return threads.domain, [self.bind(place(term)) for term in terms]

    def within(self, condition: Term, settled: dict[Term, Term] | None = None) -> Pairing:
        return replace(self, condition=t.both(self.condition, condition), settled={**self.settled, **(settled or {})})

    def split(self, term: Term) -> list[Pairing]:
        """One pairing for each value that a finite host term can have."""
        cases = (t.value_cases(term) or {}).items()
        possible = [(value, held) for value, held in cases if self.solver.possible(self.context, held)]
        return [self.within(held, {**assuming([held]), term: t.const(value)}) for value, held in possible]


@lru_cache(maxsize=1 << 14)
def _ids_in(term: Term) -> frozenset[Term]:
    return (IDS | LAUNCH_SIZES).intersection(subterms([term], t.THREAD | t.ARGUMENT))


@lru_cache(maxsize=32)
def _placement(
    grid: tuple[Term, ...], group: tuple[Term, ...], counts_threads: bool, used: frozenset[Term]
) -> tuple[Threads, Rewriter]:
    """Shared, so that the accesses of a kernel are rewritten once for all rules."""
    threads = launched(grid, group, counts_threads, used)
    return threads, Rewriter(threads.ids, t.THREAD | t.ARGUMENT)


def specialized(pairing: Pairing) -> Pairing | None:
    """The pairing with its condition worked into every host term. This is costly, and can uncover equal sizes."""
    if pairing.condition is t.TRUE or pairing.launch.grid is None:
        return None
    run, launch = specialize(pairing.run, pairing.launch, pairing.condition)
    pipelines = [leaf for _, leaf in alternatives(launch.pipeline) if isinstance(leaf, Pipeline)]
    if len(pipelines) != 1 or launch.grid is None or launch.condition is t.FALSE:
        return None
    grid = Grid(launch.grid, word=pairing.launched_grid.word)
    arguments = Arguments(run, launch, pipelines[0], pairing.footprint, grid.word)
    return Pairing(run, launch, grid, pairing.solver, pairing.footprint, arguments, pairing.targets, t.TRUE)


def open_choice(terms: Iterable[Term], most: int = _FEW_VALUES) -> Term | None:
    """A finite host term that decides the shape of one of the terms: a branch's condition, or a small table's entry."""
    pending, seen = [(term, True) for term in terms][::-1], set()
    while pending:
        term, outermost = pending.pop()
        if term in seen or term.op in ("const", "sym") or term.kinds & (t.THREAD | t.DATA):
            continue
        seen.add(term)
        if term.op == "ite" and not term.finite:
            if outermost and any(part.op == "div" for part in subterms(branches(term))):
                condition: Term = term.args[0]
                return condition
        elif term.op == "ite" or term.op in t.CONDITIONS:
            if 0 < len(t.value_cases(term) or ()) <= most:
                return term
        else:
            pending += [(operand, outermost and term.op == "sum") for operand in operands(term)]
    return None


def scenarios(pairing: Pairing, choose: Callable[[Pairing], Term | None]) -> Iterator[Pairing]:
    """Splits a pairing until `choose` finds nothing to split on, or the limit is reached."""
    waiting, splits = [pairing], 0
    while waiting:
        current = waiting.pop()
        choice = choose(current) if splits < MAX_SPLITS else None
        if choice is None or choice in current.settled:
            yield current
        else:
            parts = current.split(choice)
            splits += len(parts) - 1
            waiting += reversed(parts)
