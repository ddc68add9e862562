"""The claim that the host makes by sizing a buffer: that the launches write all of it."""

from __future__ import annotations

import math

from gridcheck.proof.coverage.box import Box, Side
from gridcheck.proof.coverage.output import Output
from gridcheck.proof.layout.evidence import Extent, sizes_in
from gridcheck.proof.verdict.excuses import unrelated_sizes
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, floor_div
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.terms import Term

_ROUNDING = frozenset(("mod", "max", "pow2", "ite", "&", "|"))
_SHORT_LOOP = 64


def sized_box(output: Output, box: Box) -> Box | None:
    """All of a buffer that the host sizes from the launch's own sizes, but for padding and borders."""
    if not output.is_sized or not box.sides or not box.layout.exact or any(s.evidence.counted for s in box.sides):
        return None
    extents = {}
    if (whole := outer_extent(output, box)) is None and not (output.length and output.length.dense):
        return None
    for side in box.sides:
        # What guards leave of a row is padding, whatever the stride. A texture has none.
        padded = side.extent.source == "guard" and box.region.space != "texture" and not _stops_short(box, side)
        stated = whole if side is box.sides[-1] else None if padded else side.evidence.stride
        size = stated.size if isinstance(stated, Extent) else stated
        if size is not None and _is_for(output, box, side, size):
            extents[side] = Extent(size, "length")
    if not extents:
        return None
    sized = box.with_extents(extents)
    sized.only_if = t.all_of(t.equal(loop.counter, 0) for loop in box.pairing.launch.loops)
    return sized


def outer_extent(output: Output, box: Box) -> Term | None:
    """How many steps along the outermost side the buffer has room for."""
    if output.length is None or not box.sides or output.length.room.kinds & (t.DATA | t.LOST):
        return None
    room, stride = output.in_first_round(output.length.room), box.pairing.bind(box.sides[-1].dimension.stride or t.ONE)
    return exact_quotient(room, stride) or (floor_div(room, stride) if stride.value else None)


def volume_of(output: Output, box: Box) -> Term | None:
    """The most bytes that the stores span, where a sized buffer cannot be put in their coordinates."""
    layout, bind = box.layout, box.pairing.bind
    if not output.is_sized or not box.sides or box.interior is not t.TRUE or box.pairing.launch.loops:
        return None
    assert output.length is not None
    placing = {*symbols(*(c for side in box.sides for c in side.dimension.coordinates))}
    # A thread writes several elements for each place in the box where a short loop moves its index too.
    loose = [{*symbols(piece.offset, kinds=t.THREAD)} - placing for piece in layout.pieces]
    if any(layout.exact or symbol.hi >= _SHORT_LOOP or symbol.kinds != t.THREAD for own in loose for symbol in own):
        return None
    if any(s.evidence.counted or s.dispute or s.dimension.placed for s in box.sides):
        return None
    if layout.exact:
        outer = box.sides[-1]
        if len(layout.pieces) > 1 and box.pairing.solver.possible(box.context, box.beyond(outer, outer.extent.size)):
            return None  # some store is to a plane that follows those which the guard counts
        stride = bind(outer.dimension.stride or t.ZERO)
        if any(part.op == "ite" and t.ZERO in part.args[1:] for part in subterms([stride])):
            return None  # an axis of one element is given no stride
        # A stride that cannot divide a plain product, as along a diagonal, is no pitch of padded rows.
        slanted = len(t.polynomial(output.length.room)) == 1 < len(t.polynomial(stride))
        inner = t.product(side.extent.size for side in box.sides[:-1]) * layout.unit
        volume = outer.extent.size * (inner if slanted else stride)
        # A pitch that the length is no multiple of is not the host's, so what it skips is no padding.
        dense = t.product(side.extent.size for side in box.sides) * layout.unit
        if sizes_in(dense) == sizes_in(output.length.room) and all(side.item == 1 for side in box.sides):
            volume = dense
    else:
        spans = (p.access.size * math.prod(s.hi + 1 for s in own) for p, own in zip(layout.pieces, loose, strict=True))
        volume = t.product(side.extent.size for side in box.sides) * sum(spans)
    room = output.length.room
    elements = exact_quotient(room, t.const(layout.pieces[0].access.scalar)) or room
    related = set() < sizes_in(volume) <= sizes_in(room) and not (volume.kinds | room.kinds) & (t.DATA | t.LOST)
    # A quotient that is rounded up has a term more than one that is rounded down, and yet it adds no padding.
    spare = len(t.polynomial(room)) > len(t.polynomial(volume))
    if spare and related and sizes_in(room) == sizes_in(volume):
        spare = not box.pairing.solver.possible(box.context, t.equal(room, volume))
    padded = spare or is_rounded_up(elements, volume)
    return volume if related and not padded and not (output.is_stencil and _is_reduced(volume)) else None


def dense_volume(box: Box) -> Term | None:
    """The bytes that the stores fill of an array with no padding, if their tiles do not fill its rows."""
    *inner, outer = box.sides
    row = t.product(side.extent.size for side in inner) * box.layout.unit
    spare = (box.pairing.bind(outer.dimension.stride or t.ZERO) - row).value
    plain = box.interior is t.TRUE and not box.pairing.launch.loops and all(side.item == 1 for side in box.sides)
    return outer.extent.size * row if inner and plain and spare is not None and spare > 0 else None


def _is_for(output: Output, box: Box, side: Side, stated: Term) -> bool:
    """Whether a stated extent is this launch's, rather than a capacity or the launch's own with padding."""
    own = output.in_first_round(side.extent.size)
    if box.has_border(side):
        return False
    if stated is own:
        return True
    rounds = sizes_in(*(loop.count for loop in box.pairing.launch.loops if loop.count is not None))
    if stated.value is not None:
        # Among constants alone, a capacity cannot be told from a size.
        return own.value is not None and output.length is not None and bool(sizes_in(output.length.room))
    if not sizes_in(stated) or not sizes_in(own) - rounds <= sizes_in(stated):
        # The rows of an array have no padding, so a count that the host compares with them falls short of them.
        dense = output.length is not None and output.length.dense and side is not box.sides[-1]
        compared = unrelated_sizes(box.context, sizes_in(own), sizes_in(stated)) is None
        return dense and compared and side.extent.source == "count"
    inner = sizes_in(*(each.extent.size for each in box.sides[: box.sides.index(side) + 1]))
    if not (sizes_in(own) or rounds or sizes_in(stated) <= inner) and side.extent.source != "tile":
        return len(t.polynomial(stated)) == 1 and exact_quotient(stated, own) is not None
    if output.is_stencil and _is_reduced(own) and not _is_reduced(stated):
        return False
    spare = t.polynomial(stated).get((), 0)
    return not (spare > 1 or is_rounded_up(stated, own))


def _stops_short(box: Box, side: Side) -> bool:
    """A last step left out of rows of n is the guard's doing, where a pitch of `n + 1` would be the host's."""
    stride, size = side.evidence.stride, side.extent.size
    if stride is None or stride.size is size or sizes_in(stride.size) != sizes_in(size):
        return False
    if (stride.size - size).value == 1:
        return _is_reduced(size)
    plain = len(t.polynomial(stride.size)) == 1 and all(part.op != "div" for part in subterms([stride.size]))
    return plain and box.pairing.solver.implies(box.context, t.at_least(size + box.static_step(side), stride.size))


def _is_reduced(size: Term) -> bool:
    return any(coefficient < 0 for coefficient in t.polynomial(size).values())


def is_rounded_up(stated: Term, own: Term) -> bool:
    known = {*subterms([own])}
    for monomial, coefficient in t.polynomial(stated).items():
        for atom in (atom for atom in monomial if not atom.finite and atom not in known):
            divisor = atom.args[1] if atom.op == "div" else None
            if atom.op in _ROUNDING or (divisor and (divisor in monomial or coefficient % divisor.hi == 0)):
                return True
    return False
