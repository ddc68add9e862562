"""Instantiates and traces kernels on demand, and pairs a launch with the footprints of its targets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from gridcheck.host.launch import Launch
from gridcheck.host.run import HostRun
from gridcheck.kernel.evaluator import trace
from gridcheck.kernel.footprint import Footprint
from gridcheck.kernel.library import Instance, KernelLibrary
from gridcheck.kernel.table import Kernel
from gridcheck.link.arguments import Arguments
from gridcheck.link.indirect import Grid
from gridcheck.link.pairing import Pairing
from gridcheck.link.sampling import families, representatives
from gridcheck.link.target import Target
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, subterms
from gridcheck.symbolic.solver import Solver


@dataclass
class Pairings:
    """`outputs` covers every target, and is good for stores alone. `sampled` has one pairing per analysed target."""

    outputs: list[Pairing] = field(default_factory=list)
    sampled: list[Pairing] = field(default_factory=list)
    instances: dict[Kernel, Instance] = field(default_factory=dict)
    unread: list[Instance] = field(default_factory=list)


class Footprints:
    def __init__(self, library: KernelLibrary) -> None:
        self.library = library
        self._instances: dict[Hashable, Instance] = {}
        self._traced: dict[tuple[Instance, frozenset[str]], Footprint] = {}
        self._shapes: dict[Footprint, Hashable] = {}

    def instances(self, kernels: Sequence[Kernel]) -> list[Instance]:
        new = list({_identity(k): k for k in kernels if _identity(k) not in self._instances}.values())
        self._instances.update(zip(map(_identity, new), self.library.instantiate(new), strict=True))
        return [self._instances[_identity(kernel)] for kernel in kernels]

    def of(self, kernel: Kernel, signed: frozenset[str] = frozenset()) -> Footprint | None:
        (instance,) = self.instances([kernel])
        if instance.function is None or instance.function.body is None:
            return None
        if (instance, signed) not in self._traced:
            self._traced[instance, signed] = trace(instance.function, signed)
        return self._traced[instance, signed]

    def _shape(self, footprint: Footprint | None) -> Hashable:
        """Equal for footprints that write the same elements, whatever the names of loop counters."""
        if footprint is None:
            return None
        if footprint not in self._shapes:
            stores = footprint.outputs
            terms = [term for access in stores for term in (access.offset, access.guard)]
            made = [s for s in subterms(terms) if s.op == "sym" and s.args[0].rpartition("#")[2].isdigit()]
            made.sort(key=lambda symbol: int(symbol.args[0].rpartition("#")[2]))
            rename = Rewriter({s: t.symbol(f"#{i}", s.lo, s.hi, s.kinds & ~t.HANDLE) for i, s in enumerate(made)})
            written = frozenset((a.region, rename(a.offset), a.size, rename(a.guard), a.atomic) for a in stores)
            self._shapes[footprint] = (written, tuple(footprint.gaps))
        return self._shapes[footprint]

    def _shapes_of(self, kernels: list[Kernel]) -> list[Hashable]:
        self.instances(kernels)
        return [self._shape(self.of(kernel)) for kernel in kernels]

    def pair(self, run: HostRun, launch: Launch, grid: Grid, solver: Solver, targets: Sequence[Target]) -> Pairings:
        chosen: dict[Kernel, Kernel] = {}
        for family in families([target.kernel for target in targets]):
            chosen.update(representatives(family, self._shapes_of))
        analysed = list(dict.fromkeys(chosen.values()))
        result = Pairings(instances=dict(zip(analysed, self.instances(analysed), strict=True)))
        result.unread = [result.instances[kernel] for kernel in analysed if self.of(kernel) is None]
        own: dict[Hashable, Pairing] = {}
        alike: dict[Hashable, Pairing] = {}
        merged: dict[Hashable, list[Pairing]] = defaultdict(list)
        for target in targets:
            kernel = chosen[target.kernel]
            if (footprint := self.of(kernel)) is None:
                continue
            if (kernel, target.pipeline) not in own:
                arguments = Arguments(run, launch, target.pipeline, footprint)
                plain = Pairing(run, launch, grid, solver, footprint, arguments, [target], target.condition)
                own[kernel, target.pipeline] = self._with_signs(plain, kernel)
            if kernel is target.kernel:
                result.sampled.append(_for_target(own[kernel, target.pipeline], target))
            shared = alike.setdefault((self._shape(footprint), target.pipeline), own[kernel, target.pipeline])
            pairing = _for_target(shared, target)
            values = tuple(map(pairing.bind, shared.footprint.output_arguments))
            merged[shared, pairing.grid, pairing.group, values].append(pairing)
        result.outputs = [_joined(pairings) for pairings in merged.values()]
        return result

    def _with_signs(self, pairing: Pairing, kernel: Kernel) -> Pairing:
        """Traces again if the host may pass a negative number where the first trace took none."""
        footprint, context = pairing.footprint, pairing.launch.condition
        negative = frozenset(
            symbol.args[0]
            for symbol in footprint.arguments_in(footprint.accesses)
            if footprint.arguments[symbol.args[0]].type.signed
            and (value := pairing.arguments.bind(symbol)).lo < 0
            and not value.kinds & t.LOST
            and pairing.solver.possible(context, t.less(value, 0))
        )
        retraced = self.of(kernel, negative) if negative else None
        if retraced is None:
            return pairing
        arguments = Arguments(pairing.run, pairing.launch, pairing.targets[0].pipeline, retraced)
        return replace(pairing, footprint=retraced, arguments=arguments)


def _identity(kernel: Kernel) -> Hashable:
    return kernel, tuple(kernel.defines.items())


def _for_target(pairing: Pairing, target: Target) -> Pairing:
    return replace(pairing, targets=[target], condition=target.condition)


def _joined(pairings: list[Pairing]) -> Pairing:
    """One pairing for targets whose launches are the same in every term that matters."""
    first = pairings[0]
    if len(pairings) == 1:
        return first
    parts = [t.conjuncts(pairing.condition) for pairing in pairings]
    common = set(parts[0]).intersection(*parts[1:])
    either = t.any_of(t.all_of(part for part in each if part not in common) for each in parts)
    footprint = first.footprint
    values = map(first.arguments.bind, footprint.output_arguments)
    hosts = (*first.launched_grid.sizes, *first.launch.threads, *values)
    settled = {term: first.narrow(term) for term in hosts if term.op != "sym"}
    targets = [pairing.targets[0] for pairing in pairings]
    return replace(first, targets=targets, condition=t.all_of([*common, either]), settled=settled)
