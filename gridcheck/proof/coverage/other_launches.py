"""What other launches write of an output: a tail launch, another half, or the other rounds of a host loop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gridcheck.link.arguments import options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.box import Box
from gridcheck.proof.layout.dimensions import Layout, layout_of
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.layout.inverse import writers
from gridcheck.proof.layout.stores import store_cases
from gridcheck.proof.layout.tensors import buffer_of, memory_in
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import Region
from gridcheck.records.launch import Launch
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div, split_multiple
from gridcheck.symbolic.rewrite import Rewriter, branches, linear_in, mentions, substitute
from gridcheck.symbolic.terms import Term

_MOST_READERS = 6


class Unfitting(Exception):
    """Another launch writes to the buffer, in a way that cannot be put in the box's coordinates."""


class FinerElements(Exception):
    """Another launch writes the buffer in smaller elements, in which this one has to be counted too."""

    def __init__(self, size: int) -> None:
        self.size = size


class OtherWrites(NamedTuple):
    """The box's target is written by the thread and round that are `guessed`, or by `some`, which are left free."""

    guessed: Term
    some: Term


def written_by_others(subject: Subject, box: Box, every: bool) -> OtherWrites:
    """Without `every`, a launch that starts at the same element is another pass over the output, and is left out."""
    own = buffer_of(box.region, box.pairing)
    if own is None or not box.layout.exact or box.reads:
        return OtherWrites(t.FALSE, t.FALSE)
    found: list[OtherWrites] = []

    def add(pairings: Iterable[Pairing], every: bool) -> None:
        for case, outputs in (each for pairing in pairings for each in store_cases(pairing)):
            for region, pieces in outputs.items():
                other = buffer_of(region, case)
                if other is not None and other.buffer is own.buffer:
                    found.extend(_writes(box, case, layout_of(pieces, case, box.layout.unit), other.offset, every))

    counters = [loop.counter for loop in box.pairing.launch.loops]
    if not any(mentions(own.buffer, counter) for counter in counters):
        if any(mentions(box.pairing.condition, counter) for counter in counters):
            add(subject.pairings.outputs, every=False)  # another round may take another kernel, or another case
        else:
            found += _writes(box, box.pairing, box.layout, own.offset, every=False)
    for launch in others_on(subject, box):
        pairings = [box.pairing] if launch is box.pairing.launch else subject.pair(launch)
        if every and (pairings is None or any(pairing.footprint.gaps for pairing in pairings)):
            raise Unfitting
        add(pairings or (), every)
    return OtherWrites(t.any_of(each.guessed for each in found), t.any_of(each.some for each in found))


def sharing(subject: Subject, region: Region, pairing: Pairing, context: Term) -> Iterator[Launch]:
    """The other launches that may run in the context, and bind the region's buffer."""
    bound = buffer_of(region, pairing)
    binding = (launch for launch in subject.run.siblings() if bound and _binds(launch, bound.buffer))
    return (launch for launch in binding if launch.loops or subject.solver.possible(context, launch.condition))


def others_on(subject: Subject, box: Box) -> list[Launch]:
    """The launches that share the box's buffer. This one is among them, if it writes it under a second name."""
    own, pairing = buffer_of(box.region, box.pairing), box.pairing
    regions = {access.region for access in pairing.footprint.outputs} - {box.region}
    twice = any(own and (bound := buffer_of(region, pairing)) and bound.buffer is own.buffer for region in regions)
    return [*sharing(subject, box.region, pairing, box.context), *[pairing.launch] * (twice and not box.reads)]


def is_sole_writer(subject: Subject, box: Box) -> bool:
    """Whether the launches that share the buffer only read it. This follows their kernels, so it is asked last."""
    own, others = buffer_of(box.region, box.pairing), others_on(subject, box)
    if own is None or not others:
        return True
    if len(others) > _MOST_READERS or any(launch is box.pairing.launch or launch.gaps for launch in others):
        return False
    return not any(_may_write(subject.pair(launch), own.buffer) for launch in others)


def _may_write(pairings: list[Pairing] | None, buffer: Term) -> bool:
    if not pairings or any(pairing.footprint.gaps for pairing in pairings):
        return True
    written = (buffer_of(store.region, pairing) for pairing in pairings for store in pairing.footprint.outputs)
    return any(each is None or not branches(each.buffer).keys().isdisjoint(branches(buffer)) for each in written)


def _binds(launch: Launch, buffer: Term) -> bool:
    tables = (launch.bindings, launch.textures)
    bound = (memory_in(option.value) for table in tables for slot in table.items for option in options(table, slot))
    return any(each is not None and each.buffer is buffer for each in bound)


def _writes(box: Box, case: Pairing, layout: Layout, offset: Term, every: bool) -> Iterator[OtherWrites]:
    own, pairing = buffer_of(box.region, box.pairing), box.pairing
    assert own is not None
    start = case.narrow(offset) + case.bind(layout.base)
    counters = [loop.counter for loop in case.launch.loops if mentions(start, loop.counter)]
    rounds = {c: t.symbol(f"round {index}#", 0, c.hi, t.INPUT) for index, c in enumerate(counters)}
    renamed = Rewriter(rounds)
    shift = pairing.narrow(renamed(start) - own.offset) - pairing.bind(box.layout.base)
    if shift.value == 0 and not every:
        return
    if layout.exact and layout.unit < box.layout.unit:
        raise FinerElements(layout.unit)
    strides = [pairing.bind(side.dimension.stride or t.ZERO) for side in box.sides]
    theirs = {case.bind(dimension.stride or t.ZERO): dimension for dimension in layout.dimensions}
    targets: list[Term] = []
    for side, stride in reversed(list(zip(box.sides, strides, strict=True))):
        whole, shift = split_multiple(shift, stride)
        if side is box.sides[0] and stride.value == layout.unit:
            whole, shift = whole + floor_div(shift, stride), t.ZERO
        targets.insert(0, side.target - whole)
    if not layout.exact or not theirs.keys() <= set(strides) or shift is not t.ZERO:
        raise Unfitting
    guess = {counter: _round_of(counter, targets) for counter in rounds.values()}
    for loop in case.launch.loops if box.overlapping else ():
        if loop.counter in rounds and loop.count is not None:  # the last round may go beyond its stretch
            guess[rounds[loop.counter]] = t.minimum(guess[rounds[loop.counter]], loop.count - 1)
    free = {counter: t.symbol(counter.name, 0, counter.hi, t.THREAD) for counter in rounds.values()}
    made = renamed(case.context)

    def bind(term: Term) -> Term:
        return renamed(case.bind(term))

    for index, piece in enumerate(layout.pieces):
        coordinates = [theirs[stride].coordinates[index] if stride in theirs else t.ZERO for stride in strides]
        guessed = t.any_of(writer.writes for writer in writers(piece, coordinates, targets, bind, box.overlapping))
        lands = (t.equal(bind(c), target) for c, target in zip(coordinates, targets, strict=True))
        some = t.all_of([made, bind(piece.domain), without_data(bind(piece.guard)), *lands])
        in_range = (t.within(value, counter.hi + 1) for counter, value in guess.items())
        yield OtherWrites(t.all_of([substitute(t.both(made, guessed), guess), *in_range]), substitute(some, free))


def _round_of(counter: Term, targets: list[Term]) -> Term:
    """The last round that starts at or before the target."""
    for target in reversed(targets):
        if mentions(target, counter):
            if (form := linear_in(target, counter)) is None or form[0].hi > 0:
                break
            return floor_div(form[1], -form[0])
    raise Unfitting
