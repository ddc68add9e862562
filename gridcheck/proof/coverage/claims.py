"""Gathers what the code says of one output: which elements must be written, and how far the stores may go.

Claims are made from their sources alone, before anything is proved, and every one of them is checked.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.box import Box, Side
from gridcheck.proof.coverage.output import Output
from gridcheck.proof.coverage.sized import dense_volume, is_rounded_up, outer_extent, sized_box, volume_of
from gridcheck.proof.layout.dimensions import Layout
from gridcheck.proof.layout.evidence import Evidence, Extent, gather, sizes_in, tile_extent
from gridcheck.proof.layout.guards import varying_part
from gridcheck.proof.layout.numerators import numerators, rounded
from gridcheck.records.footprint import Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, floor_div, floor_mod
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term

_LAST_COORDINATE = (1 << 31) - 2  # beyond it, index-overflow is the rule that speaks
_NAMES = ("columns", "rows", "planes")


@dataclass(frozen=True)
class Limit:
    """No store may leave the extent of `side`, which is one of the box's. With `length`, unless it stays in that."""

    box: Box
    side: Side
    length: Term | None = None
    only_if: Term = t.TRUE
    reach: Term | None = None  # where the extent is the pitch of the rows: how long a row is


@dataclass
class Claims:
    """`own` is the box that this launch is for. `shaped` and `sized` are larger ones that the host states."""

    output: Output
    own: Box
    shaped: Box | None = None
    sized: Box | None = None
    volume: Term | None = None  # bytes that must amount to the buffer's length, where there is no `sized` box
    limits: list[Limit] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        """Whether the box is all of a buffer that the host sizes, with no padding and no border."""
        box, length = self.sized or self.own, self.output.length
        if length is None or not self.output.is_sized or box.interior is not t.TRUE or box.pairing.launch.loops:
            return False
        plain = all(side.item == 1 and not side.evidence.counted and not side.dimension.placed for side in box.sides)
        stores = box.layout.pieces
        unit = box.layout.unit if box.layout.exact else sum(piece.access.size for piece in stores)
        fills = (t.product(side.extent.size for side in box.sides) * unit - length.room).value == 0
        return plain and fills and self._always_stores

    @property
    def is_dense(self) -> bool:
        """Whether the `volume` counts only bytes that are stored, whatever the data, and so no padding."""
        return self.volume is not None and not self.own.layout.exact and self._always_stores

    @property
    def _always_stores(self) -> bool:
        """Whether no switch and no data has a say in the stores."""
        on_data = any((piece.offset.kinds | piece.guard.kinds) & t.DATA for piece in self.own.layout.pieces)
        return self.own.enabled is t.TRUE and not on_data

    @property
    def is_enclosed(self) -> bool:
        """Whether the `limits` alone keep every store within the length, which spares the solver a long product."""
        sides = (self.sized or self.own).sides
        if len(sides) < 3 or not self.is_whole or not self.own.layout.exact or self.output.start.value != 0:
            return False
        held = {limit.side.extent.size for limit in self.limits if limit.only_if is t.TRUE}
        limited = len([limit for limit in self.limits if limit.only_if is t.TRUE]) == len(sides)
        return limited and held == {side.extent.size for side in sides}


def claims_on(
    pairing: Pairing, region: Region, layout: Layout, sampled: Sequence[Pairing], alone: bool = True
) -> Claims:
    """`alone` says that the layout has all the kernel's stores to the region."""
    output, box = Output(pairing, region, layout), Box(pairing, region, layout)
    # A compare and exchange: a thread updates several places, which a table or an input picks.
    several = len(layout.pieces) > 1 and not any(piece.access.atomic for piece in layout.pieces)
    box.selective = several and output.in_place and (not layout.exact or pairing.bind(layout.base).value is None)
    strided = sum(dimension.stride is not None for dimension in layout.dimensions)
    for index, dimension in enumerate(layout.dimensions):
        names = [_unit_name(region, layout)] if strided == 1 else _NAMES
        name = names[index] if index < len(names) else f"slices (axis {index})"
        target = t.symbol(f"coordinate {index}", 0, _LAST_COORDINATE, t.THREAD)
        evidence, reach = gather(dimension, layout, region, pairing, sampled), tile_extent(dimension, layout, pairing)
        box.sides.append(Side(name if dimension.stride is not None else "indices", dimension, evidence, reach, target))
    for side in box.sides:
        side.misguarded = _on_wrong_axis(output, box, side)
        _measure(output, box, side)
        side.item = _item(output, box, side)
        side.exchanged = output.in_place and len({each.mirrored for each in side.evidence.variables}) > 1
    claims = Claims(output, box, _shaped(box), sized_box(output, box) if alone else None)
    if claims.sized is not None:
        # What the host states outranks what is inferred from its grid.
        for own, stated in zip(box.sides, claims.sized.sides, strict=True):
            own.outranked = stated.extent.source == "length" and own.extent.source != "guard"
    if alone and (not layout.exact or outer_extent(output, box) is None):
        claims.volume = volume_of(output, box)
    elif claims.sized is not None and output.length is not None and output.length.dense:
        claims.volume = dense_volume(claims.sized)
    claims.limits = list(_limits(claims))
    return claims


def _unit_name(region: Region, layout: Layout) -> str:
    if layout.unit >= (region.type.size or 0) or region.space == "texture":
        return "elements"
    return "bytes" if layout.unit == 1 else "scalars"


def _measure(output: Output, box: Box, side: Side) -> None:
    """Sets the extent that the launch is for: by the guards, a shape, the next stride or the host's count, in turn."""
    pairing, evidence = box.pairing, side.evidence
    counted = _counted_from_length(output, box, side) or next(iter(evidence.launched), None)
    if evidence.guard is not None and evidence.guard.grain and _counts_vectors(output, side, evidence.guard):
        grain = evidence.guard.grain
        evidence.guard = Extent(floor_div(evidence.guard.size, t.const(grain)) * grain, "guard", fine=False)
    if evidence.guard is not None and not side.misguarded:
        size, base = evidence.guard.size, output.in_first_round(pairing.bind(box.layout.base))
        within_tile = base.hi < (evidence.advance * pairing.bind(side.dimension.stride or t.ZERO)).lo
        if within_tile or sizes_in(base).isdisjoint(sizes_in(size)):
            side.extent = evidence.guard
        else:  # The guard is about all of the output, and an input picks the part that this launch writes.
            side.extent = replace(counted or side.extent, size=t.minimum(size, (counted or side.extent).size))
        return
    declared = [e for e in (*evidence.shapes, evidence.stride) if e and _is_launched_for(pairing, e, evidence)]
    confirmed = [extent for extent in declared if extent.size in evidence.tested or _agreed(pairing, extent, evidence)]
    declared = [e for e in declared if not (e.source == "stride" and _is_padded(e.size, counted))]
    informed = counted and any(r.divisor.value != 1 or sizes_in(r.total) for r in evidence.readings)
    interior = evidence.shrunk and (output.is_slice or output.is_stencil)
    folded = evidence.top is not None and evidence.top.role == "fold"  # `i % n` says how many there are
    reached = evidence.top.asked * evidence.advance if evidence.top and evidence.top.role == "grid" else None
    partial = interior or ((counted or folded) and (output.in_place or output.is_slice))
    if confirmed or (declared and not (partial and declared[0].source == "stride")):
        side.extent = (confirmed or declared)[0]
        if informed and not confirmed and sizes_in(side.extent.size) <= _own_sizes(evidence):
            side.dispute = f"the {side.extent.source} and the grid disagree on the extent, and no guard names it"
    elif evidence.tested and not side.misguarded and not (counted and counted.size not in evidence.tested):
        side.extent = counted or Extent(reduce(t.maximum, evidence.tested), "guard")
    elif counted:
        side.extent = counted
    elif side is box.sides[-1] and reached is not None and reached is outer_extent(output, box):
        side.extent = Extent(reached, "count")  # just what the buffer has room for
    elif not interior:
        side.dispute = evidence.standing_doubt
    if side.extent.source in ("count", "tile") and side.dispute is None and not evidence.counted:
        side.dispute = _rounded_inner_axis(pairing, evidence)


def _is_padded(stride: Term, count: Extent | None) -> bool:
    spare = stride.value is None and t.polynomial(stride).get((), 0) > 1
    return spare or (count is not None and is_rounded_up(stride, count.size))


def _counts_vectors(output: Output, side: Side, guard: Extent) -> bool:
    """`i < n / 2` on pairs is about half of n pairs, and not about n scalars, where a length or an offset says so."""
    pairing, vector = output.pairing, output.pairing.bind(side.dimension.stride or t.ZERO) * guard.grain
    if output.length is not None and not output.is_slice and output.length.room is guard.size * vector:
        return True
    own = (each.offset for each in pairing.footprint.outputs if each.region == output.region)
    starts = {pairing.bind(offset - varying_part(offset)) for offset in own}
    return len(starts) > 1 and not sizes_in(guard.size).isdisjoint(sizes_in(*starts))


def _counted_from_length(output: Output, box: Box, side: Side) -> Extent | None:
    length, stride = output.length, side.dimension.stride
    if length is None or stride is None or side is not box.sides[-1] or length.size not in _own_sizes(side.evidence):
        return None
    own = length.size.parts and box.region.space == "buffer" and len(box.sides) == 1
    return Extent(floor_div(length.room, box.pairing.bind(stride)), "count") if own else None


def _own_sizes(evidence: Evidence) -> set[Term]:
    return sizes_in(*(variable.size for variable in evidence.variables))


def _is_launched_for(pairing: Pairing, extent: Extent, evidence: Evidence) -> bool:
    """A stride or a shape that the grid knows nothing of may be padded, or equal to it for reasons out of view."""
    if extent.size.kinds & (t.DATA | t.LOST) or all(v.role == "loop" and not v.axes for v in evidence.variables):
        return extent.size in evidence.tested
    launched, own, sizes = sizes_in(*pairing.grid, *pairing.group), _own_sizes(evidence), sizes_in(extent.size)
    top = evidence.top
    single = not own and extent.source != "stride" and top is not None and top.role == "grid" and top.asked.value == 1
    related = bool(sizes & launched) or not (own or sizes) or single
    return (
        (related and (sizes <= launched or own <= sizes))
        or extent.size in evidence.tested
        or _agreed(pairing, extent, evidence)
    )


def _same(pairing: Pairing, left: Term, right: Term) -> bool:
    return (left - right).value == 0 or pairing.solver.implies(pairing.context, t.equal(left, right))


def _agreed(pairing: Pairing, extent: Extent, evidence: Evidence) -> bool:
    """Whether the host's grid is computed from this size."""
    totals = [other.size for other in evidence.launched] + [r.total for r in evidence.readings if r.divisor.value != 1]
    if evidence.top is not None and evidence.top.role == "grid":
        sizes = [size for size in pairing.launched_grid.sizes if pairing.narrow(size) is evidence.top.asked]
        written = [pairing.run.quotients[size] for size in sizes if size in pairing.run.quotients]
        totals += [total for pair in written for total, _ in rounded(*map(pairing.narrow, pair)) if pair[1].finite]
        totals.append(evidence.top.asked * evidence.advance)  # the output is padded to whole tiles
    return any(_same(pairing, extent.size, total) for total in totals)


def _on_wrong_axis(output: Output, box: Box, side: Side) -> bool:
    """Whether the guard tests another side's extent, while the layout and the grid agree on this one's."""
    evidence = side.evidence
    declared = [extent for extent in (*evidence.shapes, evidence.stride) if extent]
    if side is box.sides[-1] and len(box.sides) > 1 and box.layout.exact and (rows := outer_extent(output, box)):
        declared.append(Extent(rows, "length"))
    if not evidence.tested or any((size - e.size).value == 0 for size in evidence.tested for e in declared):
        return False
    others = [other.evidence for other in box.sides if other is not side]
    elsewhere = {e.size for other in others for e in (*other.launched, *other.shapes, other.stride) if e}
    elsewhere |= {size for other in others for size in other.tested}
    misplaced = all(size in elsewhere and size.value is None for size in evidence.tested)
    in_chunks = [e for e in declared if e.source == "length" and set() < sizes_in(e.size) <= _own_sizes(evidence)]
    return misplaced and (bool(in_chunks) or any(_agreed(box.pairing, extent, evidence) for extent in declared))


def _rounded_inner_axis(pairing: Pairing, evidence: Evidence) -> str | None:
    """With only the grid to go by, an axis that was rounded and is not the leading one cannot be vouched for."""
    for variable in evidence.variables:
        reading = numerators(variable.asked, pairing.run.quotients)[0]
        inner = variable is not evidence.top or evidence.inner
        if inner and variable.role in ("grid", "fold") and symbols(reading.total):
            whole = t.equal(floor_mod(reading.total, reading.divisor), 0)
            if not reading.plain or not pairing.solver.implies(pairing.context, whole):
                return f"grid axis {variable.axes} is rounded, and no guard, shape or stride names the extent"
    return None


def _item(output: Output, box: Box, side: Side) -> int:
    """A kernel may write some fields of a struct, or one channel of several, where nothing counts the elements."""
    step = box.static_step(side)
    if output.has_fields and side is box.sides[0]:
        return min(step, max((box.region.type.size or 1) // box.layout.unit, 1))
    if side.extent.source == "count" and not side.extent.fine and box.pairing.bind(box.layout.base).lo > 0:
        step = side.evidence.advance.value or step  # the stores start within each item, so they are for a part of it
    shared = output.in_place or output.is_slice or output.filled or (output.length and not output.is_sized)
    return step if shared and not side.extent.fine else 1


def _shaped(box: Box) -> Box | None:
    """A guard can be as wrong as a grid. A declared shape that is made from the same inputs is a claim beside it."""
    extents = {}
    for side in (side for side in box.sides if side.extent.source == "guard" and not box.has_border(side)):
        guard, shapes = side.extent.size, side.evidence.shapes
        rivals = [shape for shape in shapes if sizes_in(shape.size) == sizes_in(guard) != set()]
        if rivals and not any(_same(box.pairing, guard, shape.size) for shape in shapes):
            times = exact_quotient(rivals[0].size, guard)
            if times is None or times.value is not None:  # or else it spans another dimension too
                extents[side] = rivals[0]
    return box.with_extents(extents) if extents else None


def _limits(claims: Claims) -> Iterator[Limit]:
    box, output = claims.own, claims.output
    for index, side in enumerate(box.sides):
        evidence, outermost = side.evidence, side is box.sides[-1]
        if evidence.counted:
            continue
        stated = (claims.shaped or box).sides[index]
        if side.outranked and claims.sized is not None and not output.pairing.launch.loops:
            stated = claims.sized.sides[index]
        extent = evidence.guard if evidence.guard and stated.extent.source in ("count", "tile") else stated.extent
        plain = not evidence.shapes and box.layout.exact and not box.reads
        pitch = (evidence.stride or _whole_steps(output, box, index)) if plain else None
        # Where the buffer's length or the pitch of its rows is made from the same sizes, that is what must hold.
        padded = pitch is not None and output.length is not None and sizes_in(pitch.size) == sizes_in(extent.size)
        if extent.source != "tile" and not (padded and pitch and pitch.size is not extent.size):
            # An index with no stride says nothing of where a store lands, so only a stated length can fault it.
            spare = side.dimension.stride is None or (outermost and box.layout.exact and not _is_part(output))
            room = output.length.room if spare and output.length and extent.source != "shape" else None
            yield _limit(box, index, extent, room)
        apart = pitch is not None and (pitch.size is not extent.size or extent.source == "tile")
        if pitch is not None and apart and not any(piece.access.atomic for piece in box.layout.pieces):
            rows = t.less(t.ONE, box.sides[index + 1].extent.size)
            yield replace(_limit(box, index, pitch), only_if=rows, reach=side.extent.size)


def _whole_steps(output: Output, box: Box, index: int) -> Extent | None:
    """How many dense rows fit before the next slice, whose pitch is a number of its own."""
    if not 0 < index < len(box.sides) - 1 or output.length is None:
        return None
    inner, own, outer = (box.pairing.bind(side.dimension.stride or t.ZERO) for side in box.sides[index - 1 : index + 2])
    dense = own is inner * box.sides[index - 1].extent.size and own is not t.ZERO
    return Extent(floor_div(outer, own), "stride") if dense and outer is not t.ZERO else None


def _is_part(output: Output) -> bool:
    """Whether more of the same buffer follows what this launch is for."""
    return output.start.value is None or bool(output.pairing.launch.loops)


def _limit(box: Box, index: int, extent: Extent, length: Term | None = None) -> Limit:
    side = box.sides[index]
    bounded = box if extent is side.extent else box.with_extents({side: extent})
    return Limit(bounded, bounded.sides[index], length)
