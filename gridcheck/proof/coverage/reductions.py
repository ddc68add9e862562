"""The inputs of a reduction: a guard on the axis that is summed over claims that every term below it is read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.box import Box, Side
from gridcheck.proof.coverage.claims import claims_on
from gridcheck.proof.coverage.other_launches import others_on
from gridcheck.proof.coverage.output import Output
from gridcheck.proof.coverage.room import stated_length
from gridcheck.proof.coverage.sized import sized_box
from gridcheck.proof.layout.dimensions import layout_of
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds
from gridcheck.proof.layout.stores import store_cases
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import FLAT, IDS, LOCAL, Access
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.terms import Term

_MOST_READS = 16  # more are the unrolled loads of a tiled kernel, whose threads share what they load


def summed_inputs(subject: Subject, pairing: Pairing) -> Iterator[Box]:
    """A box for each input that threads share out along an axis on which no output depends."""
    footprint = pairing.footprint
    reads = list(dict.fromkeys(a for a in footprint.accesses if not a.store and a.region.space == "buffer"))
    placing = IDS.intersection(subterms((store.offset for store in footprint.outputs), t.THREAD))
    shared = {read.region for read in reads if _is_shared_out(read, placing)}
    # What one thread sums alone, or no guard bounds, can only fall short of a length that the host states.
    others = {read.region for read in reads if _is_looped_over(read) or _is_spread(read, footprint.outputs)} - shared
    sized = {region for region in others if (length := stated_length(region, pairing)) and length.exact}
    summed = (shared | sized) - {store.region for store in footprint.outputs}
    reads = [read for read in reads if read.region in summed]
    if not reads or len(reads) > _MOST_READS or footprint.gaps:
        return
    both = replace(footprint, accesses=[*footprint.outputs, *(replace(read, store=True) for read in reads)])
    for case, found in store_cases(replace(pairing, footprint=both)):
        stores = [piece for region, pieces in found.items() if region not in summed for piece in pieces]
        outward = {*subterms((piece.offset for piece in stores), t.THREAD)}
        for region in (region for region in found if region in summed):
            if any(piece.offset.kinds & (t.DATA | t.LOST) or piece.guard.kinds & t.LOST for piece in found[region]):
                continue
            claims = claims_on(case, region, layout_of(found[region], case), ())
            box, bound = replace(claims.own, reads=True), buffer_of(region, case)
            sides = [side for side in box.sides if _is_summed(side, outward) or _is_swept(side, outward)]
            if sides and box.layout.exact:
                first = (t.equal(side.target, 0) for side in box.sides if side not in sides)
                # Differences of neighbours read nothing of a row that is too short for one.
                slack = max((b.slack for piece in found[region] for b in bounds(piece.guard)), default=0)
                long_enough = (t.at_least(side.extent.size, slack + 1) for side in sides if slack > 0)
                box.only_if = t.all_of([*first, *long_enough])
                guarded = all(side.extent.source == "guard" and _is_summed(side, outward) for side in sides)
                yield from [box] * (region in shared and guarded)
                if bound and not case.launch.loops and _is_only_reader(subject, box, bound.buffer):
                    yield from _as_laid_out(claims.output, box, sides)


def is_cut_by_its_own_guard(box: Box, side: Side) -> bool:
    """A second test may narrow a sum on purpose, as a causal mask does. Rounds that the host rounds down do not."""
    tested = (each.limit for piece in box.layout.pieces for each in bounds(piece.guard))
    limits = (box.pairing.bind(limit) for limit in tested if limit.op == "sym")
    rounded_down = (part.args[0] for part in subterms(limits) if part.op == "div" and part.args[1].value)
    return side.extent.source == "guard" and side.extent.size not in rounded_down


def _is_only_reader(subject: Subject, box: Box, buffer: Term) -> bool:
    """No other launch has the buffer, but for the earlier pass that it was made for."""
    run, others = subject.run, others_on(subject, box)
    if len(others) != 1 or buffer not in run.allocations:
        return not others
    return any(each.stack == others[0].stack for each in run.siblings()[: run.preceding])


def _as_laid_out(output: Output, box: Box, summed: list[Side]) -> Iterator[Box]:
    """All of an input that the host sizes must be read, and all of a row of which the guard is one factor."""
    longer = {}
    for own, stated in zip(box.sides, (sized_box(output, box) or box).sides, strict=True):
        row = own.evidence.stride
        others = exact_quotient(row.size, own.extent.size) if row and box.layout.base is t.ZERO else None
        if own in summed and row and _is_cut_by_another_side(box, own, row.size):
            longer[own] = row
        elif own in summed and stated.extent.source == "length":
            longer[own] = stated.extent
        elif own in summed and row and others and (sizes_in(others) or (others is t.ONE and output.is_sized)):
            longer[own] = row
    if longer:
        yield box.with_extents(longer)


def _is_cut_by_another_side(box: Box, side: Side, row: t.Term) -> bool:
    """Whether a loop walks the whole row, and a guard within it tests the extent of another axis."""
    elsewhere = {other.extent.size for other in box.sides if other is not side and other.extent.size.value is None}
    return row in side.evidence.tested and set() < {*side.evidence.tested} - {row} <= elsewhere


def _is_shared_out(read: Access, placing: frozenset[Term]) -> bool:
    bounded = (symbols(b.varying) for b in bounds(read.guard) if b.always and b.limit.value is None)
    ids = (IDS.intersection(used).intersection(symbols(read.offset)) for used in bounded)
    # SIMD groups that each have a row take it from the index that also gives their lanes.
    return any(own and own.isdisjoint(placing - {FLAT, *LOCAL}) for own in ids)


def _is_looped_over(read: Access) -> bool:
    bounded = (symbols(b.varying) for b in bounds(read.guard) if b.always and b.limit.value is None)
    return any(IDS.isdisjoint(used) and not {*used}.isdisjoint(symbols(read.offset)) for used in bounded)


def _is_spread(read: Access, stores: list[Access]) -> bool:
    """Whether the threads of a threadgroup read different places, and one of them stores for all."""
    chosen = (test for store in stores for test in t.conjuncts(store.guard) if test.op == "eq")
    return not {FLAT, *LOCAL}.intersection(symbols(*chosen)).isdisjoint(symbols(read.offset))


def _is_swept(side: Side, outward: set[Term]) -> bool:
    """Whether a threadgroup walks the whole axis tile by tile, in a loop that moves no output."""
    counters = {*symbols(*side.dimension.coordinates, kinds=t.THREAD)} - outward
    roles = {variable.role for variable in side.evidence.variables}
    return side.extent.source == "guard" and bool(counters) and "loop" in roles and roles <= {"loop", "local"}


def _is_summed(side: Side, outward: set[Term]) -> bool:
    by_threads = any(variable.role == "local" for variable in side.evidence.variables)
    return (side.extent.source == "guard" or by_threads) and outward.isdisjoint(symbols(*side.dimension.coordinates))
