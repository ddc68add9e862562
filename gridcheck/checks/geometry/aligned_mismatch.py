"""aligned-mismatch: the variant without edge checks is picked for an extent that is no multiple of its tile.

A variant is unchecked if flipping one boolean, a template argument or a function constant, brings back a bound.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from gridcheck.kernel.table import Kernel
from gridcheck.link.arguments import Arguments
from gridcheck.link.names.target import Target
from gridcheck.link.pairing import Pairing
from gridcheck.link.sampling import may_be_tile
from gridcheck.proof.coverage import overreads
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.wording import outcomes_for
from gridcheck.proof.layout.tiles import Tile, tiles_in
from gridcheck.proof.verdict.obligations import kernel_places
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, kernels_at, not_empty, smallest
from gridcheck.records.footprint import Access, Footprint
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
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
    for pairing, demand in [*_constant_demands(subject), *_argument_demands(subject)]:
        own.append(_decide(subject, pairing, demand))
        if own[-1].findings:
            break
    return worst(own)


def _constant_demands(subject: Subject) -> Iterator[tuple[Pairing, _Demand]]:
    for sampled in subject.pairings.sampled:
        demands = list(dict.fromkeys(_by_constant(sampled)))
        tested = [demand for demand in demands if _is_tested(demand)]
        for demand in demands:
            # A flag that is about one extent also drops the bounds on others that its own tail code had.
            if demand in tested or not any(
                other.picked in (demand.picked, t.negate(demand.picked)) for other in tested
            ):
                yield sampled, demand


def _is_tested(demand: _Demand) -> bool:
    return any(part.op == "mod" and part.args[0] is demand.extent for part in subterms([demand.picked]))


def _bounded(accesses: Sequence[Access], pairing: Pairing) -> dict[tuple[int, Term, int], Access]:
    """By buffer index, the extents and tiles at whose edge the accesses take care."""
    found: dict[tuple[int, Term, int], Access] = {}
    for access in accesses:
        if access.region.space == "buffer" and access.guard is not t.FALSE:
            for tile, looks_inside in tiles_in(access.guard).items():
                if looks_inside and access.offset.kinds & t.THREAD and _moves_with(access, tile):
                    found[access.region.index, pairing.bind(tile.extent), tile.size] = access
            for extent, size in _remainders(pairing.bind(access.guard)):
                found[access.region.index, extent, size] = access
    return found


def _moves_with(access: Access, tile: Tile) -> bool:
    """The branch for a partial tile also has accesses to operands that lack that axis."""
    return not tile.on_grid or not {*symbols(access.offset)}.isdisjoint(symbols(tile.counter))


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
            sides = [_with_flag(footprint, flag, value) for value in (t.FALSE, t.TRUE)]
            chosen = t.truth(pairing.bind(flag))
            if _same_buffers(*sides):
                ways = ((sides[0], sides[1], t.negate(chosen)), (sides[1], sides[0], chosen))
                # The unchecked side is the one that loses more: the other may lose a bound that only moved.
                dropped = [list(_dropped(own, pairing, _bounded(other, pairing), held)) for own, other, held in ways]
                yield from max(dropped, key=len)


@lru_cache(maxsize=64)
def _with_flag(footprint: Footprint, flag: Term, value: Term) -> list[Access]:
    fixed = Rewriter({flag: value}, t.CONSTANT)
    guards = ((access, fixed(access.guard)) for access in footprint.accesses)
    return [access if guard is access.guard else replace(access, guard=guard) for access, guard in guards]


def _same_buffers(own: Sequence[Access], other: Sequence[Access]) -> bool:
    """A flag that brings in another operand switches a feature, not a check."""
    used = [{a.region for a in side if a.guard is not t.FALSE and a.offset.kinds & t.THREAD} for side in (own, other)]
    return used[0] == used[1]


def _argument_demands(subject: Subject) -> Iterator[tuple[Pairing, _Demand]]:
    """Each flag is tried on one kernel of each tile, and given up once it has shown that it drops no bound."""
    idle: set[tuple[str, int, str]] = set()
    traced = {target.kernel for target in subject.sample}
    tried: dict[tuple[object, ...], tuple[Target, Kernel | None]] = {}
    listed: dict[str, dict[tuple[object, ...], Kernel]] = {
        template: {(k.arguments, *k.defines.items()): k for k in reversed(subject.library.table.instances_of(template))}
        for template in {target.kernel.template for target in subject.link.targets}
    }
    for group in subject.pairings.outputs:
        flagged: dict[tuple[str, int, str], list[Target]] = defaultdict(list)
        for target in group.targets:
            for position, written in enumerate(target.kernel.arguments):
                if written in _FLIPPED:
                    flagged[target.kernel.template, position, written].append(target)
        for key, targets in flagged.items():
            if key in idle or not _is_flag(subject, targets[0].kernel, key[1]):
                continue
            if (tile := (key, targets[0].pipeline, *_common_numbers(targets))) not in tried:
                twins = {target: _twin(listed[key[0]], target.kernel, key[1]) for target in targets}
                # Each kernel that has not been traced yet costs a trace.
                best = max(targets, key=lambda each: (bool(twins[each]), len(traced & {each.kernel, twins[each]})))
                tried[tile] = best, twins[best]
            analysed, twin = tried[tile]
            if twin is None:
                idle.add(key)
                continue
            traced |= {analysed.kernel, twin}
            pairing = replace(
                group, targets=targets, condition=t.both(group.condition, t.any_of(x.condition for x in targets))
            )
            demands = list(_by_flag(subject, pairing, analysed, twin))
            idle |= set() if demands else {key}
            yield from ((pairing, demand) for demand in demands)


def _common_numbers(targets: list[Target]) -> list[tuple[int, str]]:
    """The arguments that make up the tile of kernels that store alike: all but flags and plain types."""
    shared = set.intersection(*({*enumerate(target.kernel.arguments)} for target in targets))
    return sorted((index, written) for index, written in shared if written not in _FLIPPED and may_be_tile(written))


def _by_flag(subject: Subject, pairing: Pairing, analysed: Target, twin: Kernel) -> Iterator[_Demand]:
    own, other = map(subject.footprints.of, (analysed.kernel, twin))
    if own is not None and other is not None and _same_buffers(own.accesses, other.accesses):
        mine, theirs = (
            replace(pairing, footprint=f, arguments=Arguments(subject.run, subject.launch, analysed.pipeline, f))
            for f in (own, other)
        )
        # A bound that a function constant switches belongs to that constant, whatever this flag does to its form.
        unswitched = [access for access in other.accesses if not access.guard.kinds & t.CONSTANT]
        yield from _dropped(own.accesses, mine, _bounded(unswitched, theirs), t.TRUE)


def _is_flag(subject: Subject, kernel: Kernel, position: int) -> bool:
    """Whether an argument is a boolean that could stand for alignment: it does not follow another kind of test."""
    written = {
        k.arguments[position]
        for k in subject.library.table.instances_of(kernel.template)
        if len(k.arguments) > position
    }
    return written | {kernel.arguments[position]} <= _FLIPPED.keys()


def _twin(listed: dict[tuple[object, ...], Kernel], kernel: Kernel, position: int) -> Kernel | None:
    arguments = (*kernel.arguments[:position], _FLIPPED[kernel.arguments[position]], *kernel.arguments[position + 1 :])
    return listed.get((arguments, *kernel.defines.items()))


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
    _, model = smallest(subject, context, goal, model, demand.extent, pairing.condition)
    name, extent, kernels = demand.access.region.name, model(demand.extent), kernels_at(pairing, model)
    verb = "writes" if demand.access.store else "reads"
    finding = subject.finding(
        RULE,
        "error",
        f"the unchecked variant is picked for an extent of {extent}, no multiple of its tile of {demand.size}",
        label=f"launches {kernels[0]}",
        related=[
            *subject.alignment_test(demand.extent),
            *kernel_places(subject, demand.access.calls, f"{verb} `{name}` for the whole tile of {demand.size}"),
        ],
        kernels=kernels,
        model=model,
        about=[demand.extent, demand.picked, pairing.condition],
        help=f"pick this variant only where {subject.show(floor_mod(demand.extent, t.const(demand.size)))} == 0",
    )
    return found(finding)
