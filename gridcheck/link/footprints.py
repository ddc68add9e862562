"""Instantiates and traces kernels on demand, and pairs a launch with the footprints of its targets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from gridcheck.ir.nodes import Location
from gridcheck.kernel.evaluator import trace
from gridcheck.kernel.library import Instance, KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.link.arguments import Arguments
from gridcheck.link.names.target import Target
from gridcheck.link.pairing import Pairing
from gridcheck.link.sampling import families, first_needed, representatives, varied
from gridcheck.link.threads import Grid
from gridcheck.records.footprint import Footprint, LoopKey
from gridcheck.records.launch import Launch
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term

FOLLOWED_WHOLE = 64  # kernels of one template
_ALWAYS_WHOLE = 2
_STEPS_FOR_WHOLE = 25_000  # a few seconds; dozens of unrolled matrix kernels would take minutes and gigabytes
_STEPS_PER_FAMILY = 4000  # of a sampled template, kernels beyond the first two are followed whole up to this many


class Sample(NamedTuple):
    """Of the `total` kernels of a template, the stores of `followed` were read, and everything of `whole`."""

    template: str
    total: int
    followed: int
    whole: int
    at: Location

    @property
    def message(self) -> str:
        return (
            f"of the {self.total} kernels of `{self.template}` that can run here, the stores of {self.followed} and "
            f"the reads and bindings of {self.whole} stand for the rest; --exhaustive follows all"
        )


@dataclass
class Pairings:
    """Targets that come to the same share a pairing: in `outputs` if their stores do, in `sampled` if all does.

    `outputs` covers every target. So does `sampled`, except for the templates in `samples`.
    """

    outputs: list[Pairing] = field(default_factory=list)
    sampled: list[Pairing] = field(default_factory=list)
    instances: dict[Kernel, Instance] = field(default_factory=dict)
    unread: list[Instance] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)


class _Plan(NamedTuple):
    """For each kernel of a template, the one whose stores stand for its own; and those that are followed whole."""

    stand_ins: dict[Kernel, Kernel]
    whole: Collection[Kernel]
    skip: frozenset[LoopKey] | None = None


class Footprints:
    def __init__(self, library: KernelLibrary, exhaustive: bool = False) -> None:
        self.library = library
        self.exhaustive = exhaustive
        self._traced: dict[tuple[Instance, frozenset[str], frozenset[LoopKey] | None], Footprint] = {}

    def of(
        self, kernel: Kernel, signed: frozenset[str] = frozenset(), skip: frozenset[LoopKey] | None = None
    ) -> Footprint | None:
        (instance,) = self.library.instantiate([kernel])
        if instance.function is None or instance.function.body is None:
            return None
        if (instance, signed, skip) not in self._traced:
            self._traced[instance, signed, skip] = trace(instance.function, signed, skip)
        return self._traced[instance, signed, skip]

    def follows_whole(self, family: Collection[Kernel]) -> bool:
        if self.exhaustive or len(family) <= _ALWAYS_WHOLE:
            return True
        kernel = next(iter(family))
        if max(len(family), len(self.library.table.instances_of(kernel.template))) > FOLLOWED_WHOLE:
            return False
        first = self.of(kernel)
        return first is not None and first.steps * len(family) <= _STEPS_FOR_WHOLE

    def _sampled(self, family: list[Kernel]) -> _Plan:
        """The loops without which the first kernel still writes the same are most of the work, and are left out."""
        first = self.of(family[0])
        skip = frozenset(first.storeless if first else ())
        if _stores_of(self.of(family[0], skip=skip)) != _stores_of(first):
            skip = frozenset()

        def shapes(kernels: list[Kernel]) -> list[Hashable]:
            self.library.instantiate(kernels)
            return [_stores_of(self.of(kernel, skip=skip)) for kernel in kernels]

        whole: list[Kernel] = []
        steps = 0
        for kernel in varied(family):
            if len(whole) >= 2 and steps > _STEPS_PER_FAMILY:
                break
            whole.append(kernel)
            steps += footprint.steps + 200 if (footprint := self.of(kernel)) else 0
        return _Plan(representatives(family, shapes), whole, skip)

    def pair(self, run: HostRun, launch: Launch, grid: Grid, solver: Solver, targets: Sequence[Target]) -> Pairings:
        result = Pairings()

        made: dict[Hashable, Pairing | None] = {}

        def paired(target: Target, kernel: Kernel, skip: frozenset[LoopKey] | None) -> Pairing | None:
            key = (kernel, skip, target.pipeline)
            if key not in made:
                made[key] = bound(target, kernel, skip)
            return (shared := made[key]) and replace(shared, targets=[target], condition=target.condition)

        def bound(target: Target, kernel: Kernel, skip: frozenset[LoopKey] | None) -> Pairing | None:
            (result.instances[kernel],) = self.library.instantiate([kernel])
            footprint = self.of(kernel, skip=skip)
            if footprint is None:
                result.unread.append(result.instances[kernel])
                return None
            arguments = Arguments(run, launch, target.pipeline, footprint, grid.word)
            pairing = Pairing(run, launch, grid, solver, footprint, arguments, [target], target.condition)
            signed = _negative_arguments(pairing)
            if signed and (footprint := self.of(kernel, signed, skip)):
                arguments = Arguments(run, launch, target.pipeline, footprint, grid.word)
                return replace(pairing, footprint=footprint, arguments=arguments)
            return pairing

        outputs, wholes = _Alike(_stores_of, attrgetter("output_arguments")), _Alike(_all_of, _all_arguments)
        grouped = families([target.kernel for target in targets])
        self.library.instantiate([k for f in grouped for k in (f if self.follows_whole(f) else first_needed(f))])
        for family in grouped:
            if self.follows_whole(family):
                plan = _Plan({kernel: kernel for kernel in family}, set(family))
            else:
                plan, first = self._sampled(family), family[0]
                followed = len({*plan.stand_ins.values()})
                result.samples.append(Sample(first.template, len(family), followed, len(plan.whole), first.at))
            for target in (target for target in targets if target.kernel in plan.stand_ins):
                own = paired(target, target.kernel, None) if target.kernel in plan.whole else None
                wholes.add(own)
                outputs.add(own if plan.skip is None else paired(target, plan.stand_ins[target.kernel], plan.skip))
        result.outputs, result.sampled = outputs.joined(), wholes.joined()
        return result


class _Alike:
    """Gathers the pairings whose footprints have one `shape`, and whose launches agree in all that it depends on."""

    def __init__(self, shape: Callable[[Footprint], Hashable], used: Callable[[Footprint], list[Term]]) -> None:
        self._shape, self._used = shape, used
        self._groups: dict[Hashable, list[Pairing]] = defaultdict(list)
        self._shapes: dict[Hashable, int] = {}
        self._known: dict[Footprint, tuple[int, list[Term]]] = {}

    def add(self, pairing: Pairing | None) -> None:
        if pairing is None:
            return
        footprint = pairing.footprint
        if footprint not in self._known:
            number = self._shapes.setdefault(self._shape(footprint), len(self._shapes))
            self._known[footprint] = number, sorted(self._used(footprint), key=attrgetter("rank"))
        number, used = self._known[footprint]
        values = tuple(map(pairing.bind, used))
        self._groups[number, pairing.targets[0].pipeline, pairing.grid, pairing.group, values].append(pairing)

    def joined(self) -> list[Pairing]:
        return [_joined(group, self._known[group[0].footprint][1]) for group in self._groups.values()]


def _stores_of(footprint: Footprint | None) -> Hashable:
    """Equal for footprints that write the same bytes."""
    if footprint is None:
        return None
    stores = frozenset((store, store.scalar, store.region.type.size) for store in footprint.outputs)
    return stores, tuple(footprint.gaps), footprint.max_threads, footprint.required_threads


def _all_of(footprint: Footprint) -> Hashable:
    """Equal for footprints that no rule can tell apart. Records that are named alike have one layout."""
    types = tuple((region, getattr(region.type, "spelling", region.type)) for region in footprint.regions)
    parts: tuple[Iterable[Hashable], ...] = (
        footprint.accesses,
        footprint.narrowings,
        footprint.uses,
        footprint.constants.items(),
        footprint.simdgroups,
    )
    return footprint.function, _stores_of(footprint), types, *map(frozenset, parts)


def _all_arguments(footprint: Footprint) -> list[Term]:
    others = [
        *(use.guard for use in footprint.uses),
        *(term for n in footprint.narrowings for term in (n.value, n.guard)),
    ]
    read = (part for part in subterms(others, t.ARGUMENT) if footprint.argument(part))
    return list({*footprint.arguments_in(footprint.accesses), *read})


def _negative_arguments(pairing: Pairing) -> frozenset[str]:
    """The arguments behind the stores for which the host may pass a negative number."""
    footprint = pairing.footprint
    return frozenset(
        symbol.name
        for symbol in footprint.output_arguments
        if footprint.arguments[symbol.name].type.signed
        and (value := pairing.arguments.bind(symbol)).lo < 0
        and not value.kinds & t.LOST
        and pairing.solver.possible(pairing.launch.condition, t.less(value, 0))
    )


def _joined(pairings: list[Pairing], used: list[Term]) -> Pairing:
    """One pairing for targets whose launches are the same in every term that matters."""
    first = pairings[0]
    if len(pairings) == 1:
        return first
    condition = t.any_of_factored(pairing.condition for pairing in pairings)
    values = map(first.arguments.bind, used)
    hosts = (*first.launched_grid.sizes, *first.launch.threads, *values)
    shared = {term: first.narrow(term) for term in hosts if term.op != "sym"}
    shared.update({size: own for size, own in zip(first.launched_grid.sizes, first.grid, strict=True) if own.value})
    targets = [pairing.targets[0] for pairing in pairings]
    return replace(first, targets=targets, condition=condition, shared=shared)
