"""What other launches of the same function write of an output: a floor grid is often followed by a tail launch."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.link.arguments import options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.claim import Box
from gridcheck.proof.coverage.defect import Undecided
from gridcheck.proof.layout.dimensions import Layout, layout_of
from gridcheck.proof.layout.inverse import writers
from gridcheck.proof.layout.stores import store_cases
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import BufferSlice, Launch
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import split_multiple
from gridcheck.symbolic.terms import Term


def written_by_others(subject: Subject, box: Box) -> Term:
    """The condition that another launch, placed or sized to go on where this one stops, writes the box's target."""
    own = buffer_of(box.region, box.pairing)
    found: list[Term] = []
    for launch in others_on(subject, box, own.buffer) if own is not None and box.layout.exact else ():
        assert own is not None
        for pairing in subject.pair(launch) or ():
            for case, outputs in store_cases(pairing):
                for region, pieces in outputs.items():
                    other = buffer_of(region, case)
                    if other is not None and other.buffer is own.buffer:
                        found += _writes(box, case, layout_of(pieces, case), other.offset - own.offset)
    return t.any_of(found)


def others_on(subject: Subject, box: Box, buffer: Term) -> list[Launch]:
    """The other launches that may run with this one, and bind the buffer."""
    binding = (launch for launch in subject.run.siblings() if _binds(launch, buffer))
    return [launch for launch in binding if subject.solver.possible(box.context, launch.condition)]


def _binds(launch: Launch, buffer: Term) -> bool:
    bound = (option.value for slot in launch.bindings.items for option in options(launch.bindings, slot))
    return any(isinstance(value, BufferSlice) and value.buffer is buffer for value in bound)


def _writes(box: Box, case: Pairing, layout: Layout, offset: Term) -> Iterator[Term]:
    shift = box.pairing.narrow(case.narrow(offset) + case.bind(layout.base)) - box.pairing.bind(box.layout.base)
    if box.pairing.any_size and (offset.value != 0 or layout.unit != box.layout.unit):
        raise Undecided(f"another launch writes a part of `{box.region.name}`")
    if shift.value == 0:
        return  # It starts at the same element, so it is another pass over the output and no continuation.
    strides = [box.pairing.bind(side.dimension.stride or t.ZERO) for side in box.sides]
    theirs = {case.bind(dimension.stride or t.ZERO): dimension for dimension in layout.dimensions}
    targets = []
    for side, stride in reversed(list(zip(box.sides, strides, strict=True))):
        start, shift = split_multiple(shift, stride)
        targets.append(side.target - start)
    if not layout.exact or not theirs.keys() <= set(strides) or shift is not t.ZERO:
        raise Undecided(f"another launch writes a part of `{box.region.name}`, and the two cannot be fitted together")
    for index, piece in enumerate(layout.pieces):
        coordinates = [theirs[stride].coordinates[index] if stride in theirs else t.ZERO for stride in strides]
        for writer in writers(piece, coordinates, targets[::-1], case.bind):
            yield t.both(case.context, writer.writes)
