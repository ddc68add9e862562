"""aligned-mismatch: the variant without edge checks is picked for an extent that is no multiple of its tile.

A variant is unchecked if flipping one boolean, a template argument or a function constant, brings back a bound.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gridcheck.checks import overreads
from gridcheck.checks.coverage import Coverage
from gridcheck.checks.descriptions import kernel_places, outcomes_for
from gridcheck.checks.inputs import doubt_in, kernels_at, not_empty, smallest
from gridcheck.checks.outcome import Outcome, found, proved, unknown, worst
from gridcheck.checks.subject import Subject
from gridcheck.kernel.footprint import Access, Footprint
from gridcheck.kernel.table import Kernel
from gridcheck.link.arguments import Arguments
from gridcheck.link.pairing import Pairing
from gridcheck.link.sampling import families
from gridcheck.link.tiles import tiles_in
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import Rewriter, subterms
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import SolverLimit
from gridcheck.symbolic.terms import Term

RULE = "aligned-mismatch"
_FLIPPED = {"true": "false", "false": "true", "1": "0", "0": "1"}


@dataclass(frozen=True)
class _Demand:
    """Where `picked` holds, `extent` must be a multiple of `size`, or `access` leaves its buffer."""

    extent: Term
    size: int
    picked: Term
    access: Access


def check(subject: Subject, coverage: Coverage, reads: overreads.Overreads) -> Outcome:
    own = [*outcomes_for(subject, coverage.defects, RULE), *overreads.outcomes_for(subject, reads, RULE)]
    if subject.obstacle is not None:
        own.append(unknown(*subject.obstacle))
    if any(outcome.findings for outcome in own):
        return worst(own)
    for pairing in subject.pairings.outputs:
        for demand in dict.fromkeys([*_by_constant(pairing), *_by_argument(subject, pairing)]):
            own.append(_decide(subject, pairing, demand))
            if own[-1].findings:
                return worst(own)
    return worst(own)


def _bounded(accesses: Sequence[Access], pairing: Pairing) -> dict[tuple[int, Term, int], Access]:
    """By buffer index, the extents and tiles at whose edge the accesses take care."""
    found: dict[tuple[int, Term, int], Access] = {}
    for access in accesses:
        if access.region.space == "buffer" and access.guard is not t.FALSE:
            for tile, looks_inside in tiles_in(access.guard).items():
                if looks_inside and access.offset.kinds & t.THREAD:
                    found[access.region.index, pairing.bind(tile.extent), tile.size] = access
            for extent, size in _remainders(pairing.bind(access.guard)):
                found[access.region.index, extent, size] = access
    return found


def _remainders(guard: Term) -> Iterator[tuple[Term, int]]:
    """A test on `K - 32 * (K / 32)`, where the host did the division."""
    for part in subterms([guard]):
        poly = t.polynomial(part) if part.op == "sum" and part.kinds & t.THREAD else {}
        for monomial, coefficient in poly.items():
            if len(monomial) == 1 and monomial[0].op == "div" and monomial[0].args[1].value == abs(coefficient):
                extent = monomial[0].args[0]
                if not extent.kinds & t.THREAD and poly.get((extent,), 0) * coefficient < 0:
                    yield extent, abs(coefficient)


def _dropped(
    own: Sequence[Access], pairing: Pairing, checked: dict[tuple[int, Term, int], Access], picked: Term
) -> Iterator[_Demand]:
    kept = _bounded(own, pairing)
    live = {
        access.region.index: access for access in own if access.region.space == "buffer" and access.guard is not t.FALSE
    }
    for index, extent, size in checked:
        if index in live and not any(key[:2] == (index, extent) for key in kept):
            yield _Demand(extent, size, picked, live[index])


def _by_constant(pairing: Pairing) -> Iterator[_Demand]:
    footprint = pairing.footprint
    for flag in footprint.arguments_in(footprint.accesses):
        if flag.args[4] & t.CONSTANT and flag.hi == 1:
            sides = []
            for value in (t.FALSE, t.TRUE):
                fixed = Rewriter({flag: value}, t.CONSTANT)
                sides.append([replace(access, guard=fixed(access.guard)) for access in footprint.accesses])
            chosen = t.truth(pairing.bind(flag))
            for own, other, picked in ((sides[0], sides[1], t.negate(chosen)), (sides[1], sides[0], chosen)):
                if _same_buffers(own, other):
                    yield from _dropped(own, pairing, _bounded(other, pairing), picked)


def _same_buffers(own: Sequence[Access], other: Sequence[Access]) -> bool:
    """A flag that brings in another operand switches a feature, not a check."""
    used = [{a.region for a in side if a.guard is not t.FALSE and a.offset.kinds & t.THREAD} for side in (own, other)]
    return used[0] == used[1]


def _by_argument(subject: Subject, pairing: Pairing) -> Iterator[_Demand]:
    for family in families([target.kernel for target in pairing.targets]):
        members = set(family)
        yield from _by_flag(subject, replace(pairing, targets=[x for x in pairing.targets if x.kernel in members]))


def _by_flag(subject: Subject, pairing: Pairing) -> Iterator[_Demand]:
    first = pairing.targets[0]
    for position, written in enumerate(first.kernel.arguments):
        if written not in _FLIPPED or not _is_flag(subject, first.kernel, position):
            continue
        for value in dict.fromkeys(target.kernel.arguments[position] for target in pairing.targets):
            targets = [target for target in pairing.targets if target.kernel.arguments[position] == value]
            analysed = next((x for x in targets if x.kernel in subject.pairings.instances), targets[0])
            own, other = subject.footprints.of(analysed.kernel), _twin(subject, analysed.kernel, position)
            if own is None or other is None or not _same_buffers(own.accesses, other.accesses):
                continue
            mine, theirs = (
                replace(pairing, footprint=f, arguments=Arguments(subject.run, subject.launch, analysed.pipeline, f))
                for f in (own, other)
            )
            picked = t.any_of(target.condition for target in targets)
            yield from _dropped(own.accesses, mine, _bounded(other.accesses, theirs), picked)


def _is_flag(subject: Subject, kernel: Kernel, position: int) -> bool:
    """Whether an argument is a boolean that could stand for alignment: it does not follow another kind of test."""
    written = {
        k.arguments[position]
        for k in subject.library.table.instances_of(kernel.template)
        if len(k.arguments) > position
    }
    return written | {kernel.arguments[position]} <= _FLIPPED.keys()


def _twin(subject: Subject, kernel: Kernel, position: int) -> Footprint | None:
    arguments = (*kernel.arguments[:position], _FLIPPED[kernel.arguments[position]], *kernel.arguments[position + 1 :])
    listed = subject.library.table.instances_of(kernel.template)
    twin = next((k for k in listed if k.arguments == arguments and k.defines == kernel.defines), None)
    return subject.footprints.of(twin) if twin else None


def _decide(subject: Subject, pairing: Pairing, demand: _Demand) -> Outcome:
    context = t.both(pairing.context, not_empty([demand.extent]))
    goal = t.both(demand.picked, t.negate(t.equal(floor_mod(demand.extent, t.const(demand.size)), 0)))
    try:
        model = subject.solver.counterexample(context, goal)
    except SolverLimit:
        return unknown("the solver's work limit was reached")
    if model is None:
        return proved()
    if reason := doubt_in(subject, pairing, goal):
        return unknown(f"whether the unchecked variant fits depends on {reason}")
    _, model = smallest(subject, context, goal, model, demand.extent)
    name, extent, kernels = demand.access.region.name, model(demand.extent), kernels_at(pairing, model)
    verb = "writes" if demand.access.store else "reads"
    finding = subject.finding(
        RULE,
        "error",
        f"the variant without edge checks is picked for an extent of {extent}, no multiple of its tile of {demand.size}",
        label=f"launches {kernels[0]}",
        related=kernel_places(subject, demand.access.calls, f"{verb} `{name}` for the whole tile of {demand.size}"),
        kernels=kernels,
        model=model,
        about=[demand.extent, demand.picked],
        help=f"pick this variant only where ({show(demand.extent)}) % {demand.size} == 0",
    )
    return found(finding)
