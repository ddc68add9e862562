"""Instantiates and traces kernels on demand, and pairs a launch with the footprints of its targets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from gridcheck.kernel.evaluator import trace
from gridcheck.kernel.library import Instance, KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.link.arguments import Arguments
from gridcheck.link.indirect import Grid
from gridcheck.link.names.target import Target
from gridcheck.link.pairing import Pairing
from gridcheck.link.sampling import ALL_UP_TO, families, first_needed, representatives, varied
from gridcheck.records.footprint import Footprint, Loop
from gridcheck.records.launch import Launch
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import Rewriter, subterms
from gridcheck.symbolic.solver import Solver

_STEPS_PER_FAMILY = 4000  # beyond the first two, specializations are traced in full until they have taken this many
_MANY = 24


@dataclass
class Pairings:
    """`outputs` covers every target, and is good for stores alone. `sampled` pairs the targets traced in full."""

    outputs: list[Pairing] = field(default_factory=list)
    sampled: list[Pairing] = field(default_factory=list)
    instances: dict[Kernel, Instance] = field(default_factory=dict)
    unread: list[Instance] = field(default_factory=list)


class Footprints:
    def __init__(self, library: KernelLibrary) -> None:
        self.library = library
        self._traced: dict[tuple[Instance, frozenset[str], frozenset[Loop] | None], Footprint] = {}

    def of(
        self, kernel: Kernel, signed: frozenset[str] = frozenset(), skip: frozenset[Loop] | None = None
    ) -> Footprint | None:
        (instance,) = self.library.instantiate([kernel])
        if instance.function is None or instance.function.body is None:
            return None
        if (instance, signed, skip) not in self._traced:
            self._traced[instance, signed, skip] = trace(instance.function, signed, skip)
        return self._traced[instance, signed, skip]

    def _irrelevant_loops(self, family: list[Kernel]) -> frozenset[Loop] | None:
        """The loops without which the first kernel still writes the same. They are most of the work of a trace."""
        whole = self.of(family[0])
        if whole is None or len(family) <= 2:
            return None
        skip = frozenset(whole.storeless)
        return skip if _shape(self.of(family[0], skip=skip), False) == _shape(whole, False) else frozenset()

    def _sample(self, family: list[Kernel]) -> list[Kernel]:
        chosen: list[Kernel] = []
        steps = 0
        for kernel in dict.fromkeys([*varied(family), *family[:ALL_UP_TO]]):
            if len(chosen) >= 2 and steps > _STEPS_PER_FAMILY:
                break
            chosen.append(kernel)
            steps += footprint.steps + 200 if (footprint := self.of(kernel)) else 0
        return chosen

    def pair(self, run: HostRun, launch: Launch, grid: Grid, solver: Solver, targets: Sequence[Target]) -> Pairings:
        result = Pairings()

        def paired(target: Target, kernel: Kernel, skip: frozenset[Loop] | None) -> Pairing | None:
            (result.instances[kernel],) = self.library.instantiate([kernel])
            footprint = self.of(kernel, skip=skip)
            if footprint is None:
                result.unread.append(result.instances[kernel])
                return None
            arguments = Arguments(run, launch, target.pipeline, footprint)
            pairing = Pairing(run, launch, grid, solver, footprint, arguments, [target], target.condition)
            signed = _negative_arguments(pairing)
            if signed and (footprint := self.of(kernel, signed, skip)):
                return replace(
                    pairing, footprint=footprint, arguments=Arguments(run, launch, target.pipeline, footprint)
                )
            return pairing

        merged: dict[Hashable, list[Pairing]] = defaultdict(list)
        alike: dict[Hashable, Pairing | None] = {}
        grouped = families([target.kernel for target in targets])
        self.library.instantiate([kernel for family in grouped for kernel in first_needed(family)])
        for family in grouped:
            skip, any_size = self._irrelevant_loops(family), len(family) > _MANY

            def shapes(
                kernels: list[Kernel], skip: frozenset[Loop] | None = skip, any_size: bool = any_size
            ) -> list[Hashable]:
                self.library.instantiate(kernels)
                return [_shape(self.of(kernel, skip=skip), any_size) for kernel in kernels]

            chosen, sample = representatives(family, shapes), self._sample(family)
            for target in (target for target in targets if target.kernel in chosen):
                if target.kernel in sample and (whole := paired(target, target.kernel, None)):
                    result.sampled.append(whole)
                kernel = chosen[target.kernel]
                key = (_shape(self.of(kernel, skip=skip), any_size) or kernel, any_size, target.pipeline)
                if key not in alike:
                    alike[key] = paired(target, kernel, skip)
                if (shared := alike[key]) is not None:
                    pairing = replace(shared, targets=[target], condition=target.condition, any_size=any_size)
                    values = tuple(map(pairing.bind, shared.footprint.output_arguments))
                    merged[shared, pairing.grid, pairing.group, values].append(pairing)
        result.outputs = [_joined(pairings) for pairings in merged.values()]
        return result


@lru_cache(maxsize=1 << 12)
def _shape(footprint: Footprint | None, any_size: bool) -> Hashable:
    """Equal for footprints that write the same bytes or, with `any_size`, the same elements."""
    if footprint is None:
        return None
    terms = [term for access in footprint.outputs for term in (access.offset, access.guard)]
    made = [s for s in subterms(terms) if s.op == "sym" and s.args[0].rpartition("#")[2].isdigit()]
    made.sort(key=lambda symbol: int(symbol.args[0].rpartition("#")[2]))
    rename = Rewriter({s: t.symbol(f"#{i}", s.lo, s.hi, s.kinds & ~t.HANDLE) for i, s in enumerate(made)})
    written = set()
    for access in footprint.outputs:
        offset, unit = rename(access.offset), access.region.type.size or 1
        elements = exact_quotient(offset, t.const(unit)) if any_size and access.size % unit == 0 else None
        place = (offset, access.size, "bytes") if elements is None else (elements, access.size // unit)
        written.add((access.region, place, rename(access.guard), access.atomic))
    return frozenset(written), tuple(footprint.gaps)


def _negative_arguments(pairing: Pairing) -> frozenset[str]:
    """The arguments behind the stores for which the host may pass a negative number."""
    footprint = pairing.footprint
    return frozenset(
        symbol.args[0]
        for symbol in footprint.output_arguments
        if footprint.arguments[symbol.args[0]].type.signed
        and (value := pairing.arguments.bind(symbol)).lo < 0
        and not value.kinds & t.LOST
        and pairing.solver.possible(pairing.launch.condition, t.less(value, 0))
    )


def _joined(pairings: list[Pairing]) -> Pairing:
    """One pairing for targets whose launches are the same in every term that matters."""
    first = pairings[0]
    if len(pairings) == 1:
        return first
    condition = t.any_of_factored(pairing.condition for pairing in pairings)
    footprint = first.footprint
    values = map(first.arguments.bind, footprint.output_arguments)
    hosts = (*first.launched_grid.sizes, *first.launch.threads, *values)
    shared = {term: first.narrow(term) for term in hosts if term.op != "sym"}
    shared.update({size: own for size, own in zip(first.launched_grid.sizes, first.grid, strict=True) if own.value})
    targets = [pairing.targets[0] for pairing in pairings]
    return replace(first, targets=targets, condition=condition, shared=shared)
