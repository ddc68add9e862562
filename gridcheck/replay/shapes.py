"""Chooses small inputs that a launch admits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.link.arguments import options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.room import Length, stated_length
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.proof.verdict.origins import Origin, origin_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import products_fit
from gridcheck.records.footprint import Region
from gridcheck.records.launch import MAX_THREADS, PIPELINE_LIMIT
from gridcheck.records.resources import Texture
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import branches, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import terms_in

_SETTING = 8  # an input with no more values than this picks a variant, and is no size
_SLACK = 512
_UNEVEN_LIMIT = 384
_LARGEST_TILE = 4096
_MOST_MINIMIZED = 2
_GRAINS = (2, 4, 8, 16, 32, 64, 128, 256)


@dataclass(eq=False)
class Shapes:
    """What a launch's inputs mean to one of its kernels."""

    subject: Subject
    pairing: Pairing
    _settings: dict[Term, int] = field(default_factory=dict)  # what the last model had for inputs that are no sizes
    _origins: dict[Term, Origin] = field(default_factory=dict)

    @cached_property
    def lengths(self) -> dict[Region, Length]:
        buffers = (region for region in self.pairing.footprint.regions if region.space == "buffer")
        found = ((region, stated_length(region, self.pairing)) for region in buffers if region.holder is None)
        return {region: length for region, length in found if length}

    @cached_property
    def sizes(self) -> list[Term]:
        """The inputs that say how much work there is: those behind the grid, a length, or a test in the kernel."""
        pairing, launch = self.pairing, self.pairing.launch
        tested = symbols(*(access.guard for access in pairing.footprint.accesses), kinds=t.ARGUMENT)
        held = [o.value for table in (launch.scratch, launch.textures) for i in table.items for o in options(table, i)]
        terms = [
            *pairing.grid,
            *pairing.group,
            *(pairing.bind(symbol) for symbol in tested if pairing.footprint.argument(symbol)),
            *(length.size for length in self.lengths.values()),
            *(value for value in held if isinstance(value, Term)),
            *(size for value in held if isinstance(value, Texture) for size in (value.width, value.height)),
        ]
        return [symbol for symbol in symbols(*terms) if self._is_size(symbol)]

    def _is_size(self, symbol: Term) -> bool:
        run = self.subject.run
        other = symbol in run.enums or symbol in run.device_limits or symbol.role is Role.SPELLING
        counter = any(symbol is loop.counter for loop in self.pairing.launch.loops)
        plain = not symbol.kinds & (t.HANDLE | t.LOST | t.DATA | t.THREAD | t.ARGUMENT)
        return plain and symbol.hi - symbol.lo >= _SETTING and not other and not counter

    @cached_property
    def unchecked(self) -> list[Term]:
        """The sizes that code out of view may hold to more than the code in view does."""
        return [size for size in self.sizes if not self.is_answered_for(size)]

    @cached_property
    def entangled(self) -> bool:
        """Whether several sizes are read from objects, whose invariants are likely to relate them."""
        return len(self.unchecked) > 1 and Origin.STATE in map(self._origin, self.unchecked)

    def _origin(self, symbol: Term) -> Origin:
        if symbol not in self._origins:
            self._origins[symbol] = origin_of(self.subject, symbol, self.pairing.context)
        return self._origins[symbol]

    def is_answered_for(self, symbol: Term) -> bool:
        return self._origin(symbol) in (Origin.BOUNDED, Origin.DEVICE)

    def is_trusted(self, symbol: Term) -> bool:
        """Any other input, such as a free stride, is sure to obey some rule that a made-up value would break."""
        return symbol in self.sizes or not self._is_size(symbol) or self.is_answered_for(symbol)

    @cached_property
    def tile(self) -> int:
        """How much of a size one threadgroup takes on, as far as the launch shows."""
        terms = [*self.pairing.grid, *(length.size for length in self.lengths.values())]
        divisors = (part.args[1].value for part in subterms(terms) if part.op == "div")
        found = [*divisors, *(size.value for size in self.pairing.group)]
        return max((size for size in found if size and 1 < size <= _LARGEST_TILE), default=SIMD_WIDTH)

    @cached_property
    def past_one_each(self) -> int | None:
        """For the last pass of a reduction: the size at which there is one more partial result than it has threads."""
        pairing = self.pairing
        divisors = [p.args[1].value for p in subterms(n.size for n in self.lengths.values()) if p.op == "div"]
        threads = t.product(pairing.group)
        single = t.product(pairing.grid).value == 1 or (pairing.launch.counts_threads and pairing.grid == pairing.group)
        tile = max(filter(None, divisors), default=0)
        return tile * min(threads.hi, MAX_THREADS) + 1 if single and tile else None

    @cached_property
    def cooperating(self) -> list[int] | None:
        """The least sizes at which a second SIMD group runs, and a long loop that fills shared memory comes round."""
        pairing, solver = self.pairing, self.subject.solver
        stores = [each for each in pairing.footprint.accesses if each.store and each.region.in_threadgroup]
        goals = [t.at_least(t.product(pairing.group), 2 * SIMD_WIDTH)] if stores else []
        for store in stores:
            if counters := [s for s in symbols(store.guard) if _counts_rounds(s)]:
                domain, (guard,) = pairing.on_threads(without_data(store.guard))
                goals.append(t.all_of([domain, guard, t.at_least(counters[0], 1)]))
                break
        limits = t.all_of(t.equal(limit, limit.hi) for limit in self.subject.run.device_limits)
        query, found = t.both(self.running, limits), None
        for goal in (goal for goal in goals if goal.value is None):
            if model := solver.attempt(solver.related(query, goal), goal):
                query, found = t.both(query, goal), model
        if found is None:
            return None
        query = solver.related(query, *goals)
        sizes = [size for size in self.sizes if size in solver.support(query)]
        least = solver.minimize(query, solver.attempt(query) or found, sizes)
        return [least(size) if size in sizes else 1 for size in self.sizes]

    @cached_property
    def _switches(self) -> list[Term]:
        """The flags, modes and other checked inputs that steer the kernel or a barrier, and are tied to nothing."""
        launch = self.pairing.launch
        if self.unchecked:
            return []
        steering = symbols(*terms_in((launch.bindings, launch.barriers)))
        tied = {*self.sizes, *symbols(self.running), *(loop.counter for loop in launch.loops)}
        plain = (each for each in steering if each.kinds == t.INPUT and each.role is not Role.SPELLING)
        return [each for each in plain if each not in tied and self._origin(each) is Origin.BOUNDED]

    def near(self, wishes: Iterable[int], turn: int = 0) -> Model | None:
        """A model in which each size has its wish, or is as close as the launch's condition lets it be.

        Each `turn` has other values for the switches, and some have a thread limit that is no power of two.
        """
        pins = {size: min(max(wish, size.lo), size.hi) for size, wish in zip(self.sizes, wishes, strict=False)}
        pins |= {loop.counter: 0 for loop in self.pairing.launch.loops if loop.counter.op == "sym"}
        pins |= {limit: limit.hi for limit in self.subject.run.device_limits}
        far = turn in (1, 2)
        varied = {each: each.hi if far else min(each.lo + max(turn - 2, 0), each.hi) for each in self._switches}
        if PIPELINE_LIMIT in pins:
            varied[PIPELINE_LIMIT] = _UNEVEN_LIMIT if far else PIPELINE_LIMIT.hi
        solver, pins = self.subject.solver, pins | self._settings | varied
        shared = far and self._bound_twice is not t.FALSE
        model = admitted(solver, t.both(self.running, self._bound_twice), pins) if shared else None
        model = model or admitted(solver, self.running, pins)
        if model is not None:
            self._settings = {symbol: value for symbol, value in model.values.items() if not self._is_size(symbol)}
        return model

    @cached_property
    def _bound_twice(self) -> Term:
        """Where the host chooses to bind an output's buffer in a second slot."""
        footprint = self.pairing.footprint
        bound = {region: buffer_of(region, self.pairing) for region in footprint.regions if region.space == "buffer"}
        choices = {region: branches(each.buffer) for region, each in bound.items() if each}
        stored = dict.fromkeys(store.region for store in footprint.outputs if store.region in choices)
        pairs = ((choices[output], choices[other]) for output in stored for other in choices if other != output)
        same = (
            t.both(own[leaf], other[leaf])
            for own, other in pairs
            for leaf in own
            if leaf in other and leaf.value is None
        )
        return t.any_of(each for each in same if each.value is None and not each.kinds & t.LOST)

    @cached_property
    def running(self) -> Term:
        pairing = self.pairing
        staffed = (t.at_least(size, 1) for size in (*pairing.grid, *pairing.group))
        allowed = t.at_least(t.const(pairing.footprint.max_threads or MAX_THREADS), t.product(pairing.group))
        fitting = products_fit(pairing.context, *self.sizes)
        return t.all_of([pairing.context, pairing.targets[0].condition, allowed, fitting, *staffed])


def _counts_rounds(symbol: Term) -> bool:
    return symbol.role is Role.MADE and symbol.own_kinds == t.THREAD and symbol.hi > _LARGEST_TILE


def admitted(solver: Solver, context: Term, pins: Mapping[Term, int], firm: bool = False) -> Model | None:
    """A model of the context with the pinned values. Unless they are `firm`, those that it rules out move a little."""
    model = Model(dict(pins))
    for part in t.conjuncts(context):
        if not model(part):
            group = solver.related(context, part)
            found = _mended(solver, group, {s: pins[s] for s in symbols(group) if s in pins}, firm)
            if found is None:
                return None
            model = Model(model.values | {symbol: found(symbol) for symbol in solver.support(group)})
    return model if model(context) else None


def _mended(solver: Solver, group: Term, pins: dict[Term, int], firm: bool) -> Model | None:
    wished = Model(pins)
    broken = t.all_of(part for part in t.conjuncts(group) if not wished(part))
    blamed = frozenset(pins.keys() & solver.support(broken))
    large = {symbol: pins[symbol] for symbol in blamed if symbol.hi > _SLACK and not symbol.kinds & t.HANDLE}
    for grain in _GRAINS if large and not firm else ():  # most demands are for a multiple, and need no solver
        rounded = Model(pins | {symbol: -(-value // grain) * grain for symbol, value in large.items()})
        if rounded(broken) and rounded(group) and all(rounded(symbol) <= symbol.hi for symbol in large):
            return rounded
    for freed in dict.fromkeys([frozenset()] if firm else [blamed.difference(large), blamed, frozenset(pins)]):
        query = t.all_of([group, *(t.equal(symbol, value) for symbol, value in pins.items() if symbol not in freed)])
        moved = [
            s for s in pins if s in freed and s.hi > _SLACK and not s.kinds & t.HANDLE and s.role is not Role.SPELLING
        ]
        small = t.all_of(t.less(symbol, max(symbol.lo, 2 * pins[symbol]) + _SLACK) for symbol in moved)
        above = t.all_of(t.at_least(symbol, pins[symbol]) for symbol in moved)
        for asked in dict.fromkeys((t.all_of([query, small, above]), t.both(query, small))):
            if found := solver.attempt(asked):
                far = [symbol for symbol in moved if found(symbol) > 2 * pins[symbol]]
                return solver.minimize(asked, found, far[:_MOST_MINIMIZED])
    # The kernel may be one for large sizes only.
    sizes = [s for s in pins if s.hi > _LARGEST_TILE and not s.kinds & t.HANDLE and s.role is not Role.SPELLING]
    query = t.all_of([group, *(t.equal(s, value) for s, value in pins.items() if s not in sizes and s not in blamed)])
    found = None if firm else solver.attempt(query)
    return found and solver.minimize(query, found, sizes)
