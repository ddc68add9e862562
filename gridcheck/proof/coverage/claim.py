"""The box of coordinates that a launch has to fill in one output, and the two questions asked about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.nudges import nudge
from gridcheck.proof.layout.dimensions import Dimension, Layout
from gridcheck.proof.layout.evidence import Evidence, Extent, gather, sizes_in, tile_extent
from gridcheck.proof.layout.guards import bounds, uniform_part, varying_part, without_data
from gridcheck.proof.layout.inverse import Writer, writers
from gridcheck.proof.layout.linearize import Piece
from gridcheck.proof.layout.numerators import numerators, rounded
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import Region
from gridcheck.records.launch import AXES
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, floor_mod
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.solver import SolverLimit
from gridcheck.symbolic.terms import Term

_LAST_COORDINATE = (1 << 31) - 2  # beyond it, index-overflow is the rule that speaks
_NAMES = ("columns", "rows", "planes")


@dataclass(eq=False)
class Side:
    """One dimension of the box. `target` stands for any coordinate along it.

    `dispute` is set where the evidence for the extent disagrees and none of it is decisive.
    """

    name: str
    dimension: Dimension
    evidence: Evidence
    extent: Extent
    target: Term
    dispute: str | None = None
    suspicion: str | None = None  # why the extent may be a slip, though all the evidence agrees on it
    slip: int = 0  # how far the grid, which alone measures it, is from a size of the host's
    misguarded: bool = False  # its guard tests another side's extent

    @property
    def assumed(self) -> bool:
        return self.extent.source in ("numerator", "tile") or self.evidence.counted or self.dimension.placed


@dataclass(eq=False)
class Box:
    pairing: Pairing
    region: Region
    layout: Layout
    sides: list[Side] = field(default_factory=list)
    overlapping: bool = False  # whether to allow for tiles that overlap, which costs the solver more

    @cached_property
    def context(self) -> Term:
        pairing = self.pairing
        limits = [pairing.bind(b.limit) for piece in self.layout.pieces for b in bounds(piece.guard) if b.always]
        limits = [limit for limit in limits if not limit.kinds & t.THREAD]
        sizes = [*pairing.grid, *pairing.group, *limits, *(side.extent.size for side in self.sides)]
        # A threadgroup with no threads is refused aloud, and is threadgroup-size's to report.
        used = {axis for side in self.sides for axis in side.evidence.axes}
        idle = [size for axis, size in zip(AXES, pairing.grid, strict=True) if axis not in used and size.value is None]
        filled = t.all_of([not_empty(sizes), *(t.at_least(size, 1) for size in (*pairing.group, *idle))])
        return t.both(pairing.context, filled) if pairing.solver.possible(pairing.context, filled) else pairing.context

    @cached_property
    def enabled(self) -> Term:
        """The kernel writes this output at all."""
        bind = self.pairing.bind
        return t.any_of(without_data(bind(uniform_part(piece.guard))) for piece in self.layout.pieces)

    @cached_property
    def writers(self) -> list[Writer]:
        targets = [side.target for side in self.sides]
        pieces = enumerate(self.layout.pieces)
        bind = self.pairing.bind
        return [w for i, piece in pieces for w in writers(piece, self.coordinates(i), targets, bind, self.overlapping)]

    def coordinates(self, index: int) -> list[Term]:
        return [side.dimension.coordinates[index] for side in self.sides]

    @property
    def inside(self) -> Term:
        return t.all_of(t.less(side.target, side.extent.size) for side in self.sides)

    @property
    def written(self) -> Term:
        return t.any_of(writer.writes for writer in self.writers)

    @property
    def missed(self) -> Term:
        """Some element of the box is not written by the thread that should write it."""
        return t.all_of([self.inside, self.enabled, t.negate(self.written)])

    def runs(self, piece: Piece) -> Term:
        bind = self.pairing.bind
        return t.both(bind(piece.domain), without_data(bind(piece.guard)))

    def beyond(self, side: Side, size: Term) -> Term:
        """Some thread writes outside `[0, size)` along a side."""
        pairs = zip(self.layout.pieces, side.dimension.coordinates, strict=True)
        return t.any_of(t.both(self.runs(p), t.negate(t.within(self.pairing.bind(c), size))) for p, c in pairs)


def box_of(pairing: Pairing, region: Region, layout: Layout, sampled: Sequence[Pairing]) -> Box:
    box = Box(pairing, region, layout)
    found = [gather(dimension, layout, region, pairing, sampled) for dimension in layout.dimensions]
    strided = sum(dimension.stride is not None for dimension in layout.dimensions)
    for index, (dimension, evidence) in enumerate(zip(layout.dimensions, found, strict=True)):
        name = "elements" if strided == 1 else _NAMES[index] if index < len(_NAMES) else f"slices (axis {index})"
        target = t.symbol(f"coordinate {index}", 0, _LAST_COORDINATE, t.THREAD)
        fallback = tile_extent(dimension, layout, pairing)
        box.sides.append(
            Side(name if dimension.stride is not None else "indices", dimension, evidence, fallback, target)
        )
    for side in box.sides:
        _choose_extent(box, side)
    return box


def _same(pairing: Pairing, left: Term, right: Term) -> bool:
    return (left - right).value == 0 or pairing.solver.implies(pairing.context, t.equal(left, right))


def _fits(box: Box, side: Side, extent: Extent) -> bool:
    try:
        return box.pairing.solver.counterexample(box.pairing.context, box.beyond(side, extent.size)) is None
    except SolverLimit:
        return False


def _choose_extent(box: Box, side: Side) -> None:
    pairing, evidence = box.pairing, side.evidence
    launched = sizes_in(*pairing.grid, *pairing.group)
    own = sizes_in(*(variable.size for variable in evidence.variables))
    moving = any(variable.role != "loop" or variable.axes for variable in evidence.variables)
    fixed_axis = not own and evidence.top is not None and evidence.top.role == "grid"
    # A stride or a capacity that the grid knows nothing of may well be padded.
    declared = [
        extent
        for extent in evidence.declared
        if moving
        and not extent.size.kinds & (t.DATA | t.LOST)
        and (
            sizes_in(extent.size) & launched
            or not (own or sizes_in(extent.size))
            or (fixed_axis and extent.source != "stride" and evidence.top is not None and evidence.top.asked.value == 1)
            or _agreed(pairing, extent, evidence)
        )
    ]
    # A shape that has sizes of its own where the grid has others may be equal to it for reasons out of view.
    declared = [
        e for e in declared if sizes_in(e.size) <= launched or own <= sizes_in(e.size) or _agreed(pairing, e, evidence)
    ]
    backed = {extent.size for extent in (*evidence.declared, *evidence.launched)}
    shapes = {extent.size for extent in evidence.declared if extent.source == "shape"}
    guards = sorted(evidence.guards, key=lambda guard: (guard.size not in shapes, guard.size not in backed))
    guards = guards if shapes else _innermost(evidence, backed) + guards
    side.misguarded = bool(guards) and _on_wrong_axis(box, side, declared)
    if guards and not side.misguarded:
        side.extent = _first_fitting(box, side, [*guards, *_wider(box, side, declared)])
        _test_guard(box, side)
    elif declared:
        side.extent = next((extent for extent in declared if _agreed(pairing, extent, evidence)), declared[0])
        readings = [reading for reading in evidence.readings if reading.divisor.value != 1 or sizes_in(reading.total)]
        informed = evidence.launched and readings and sizes_in(side.extent.size) <= own
        if informed and not _agreed(pairing, side.extent, evidence):
            side.dispute = f"the {side.extent.source} and the grid disagree on the extent, and no guard names it"
    elif evidence.launched:
        side.extent = _first_fitting(box, side, evidence.launched)
    else:
        side.dispute = evidence.standing_doubt
    if side.extent.source in ("numerator", "tile") and side.dispute is None and not evidence.counted:
        side.dispute = _rounded_inner_axis(pairing, evidence)
    side.slip = _slip(pairing, side)
    nudged = "the grid is off a constant by one, and no guard, shape or stride names the extent" if side.slip else None
    side.suspicion = side.suspicion or _rescaled(box, side) or nudged


def _innermost(evidence: Evidence, backed: set[Term]) -> list[Extent]:
    """Threads padded to a round number meet one guard on that, and another on the stride's own size."""
    binding = [guard for guard in evidence.guards if guard.always and guard.size in backed and not guard.slack]
    if len(binding) < 2:
        return []
    return [Extent(reduce(t.minimum, (guard.size for guard in binding)), "guard")]


def _slip(pairing: Pairing, side: Side) -> int:
    top = side.evidence.top
    if top is None or top.role != "grid" or len(top.axes) != 1:
        return 0
    if top.asked.value is not None:
        counts = side.extent.source == "numerator"
        return nudge(pairing.run.entry, pairing.launch, top.axes, top.asked.lo) if counts else 0
    off = t.polynomial(top.asked).get((), 0)
    alone = side.extent.source == "tile" and side.dispute is not None and not side.evidence.counted
    return off if alone and abs(off) == 1 and (top.asked - off).op == "sym" else 0


def _test_guard(box: Box, side: Side) -> None:
    """A guard can be as wrong as a grid. It yields to a shape or a stride that is made from the same inputs."""
    pairing, guard, declared = box.pairing, side.extent, side.evidence.declared
    if guard.source != "guard" or _has_parts(side) or any((guard.size - e.size).value == 0 for e in declared):
        return
    rivals = [e for e in declared if e.source != "length" and sizes_in(e.size) == sizes_in(guard.size) != set()]
    if not rivals or any(_same(pairing, guard.size, rival.size) for rival in rivals):
        return
    rival = rivals[0]
    times = exact_quotient(rival.size, guard.size)
    if times is not None and times.value is None:
        return  # It spans another dimension too, whose stride is of unknown size.
    if rival.source == "shape":
        side.extent = replace(rival, slack=True)
    elif not pairing.solver.implies(pairing.context, t.at_least(rival.size - guard.size, 0)):
        side.extent = rival
    elif times is not None:
        side.suspicion = f"the next stride holds {times.lo} times the {side.name} that the guard lets through"


def _rescaled(box: Box, side: Side) -> str | None:
    """`n / 8` vectors of 4 are half of `n`. That may be meant, and only a shape or a length can tell."""
    size, poly = side.extent.size, t.polynomial(side.extent.size)
    confirmed = any(extent.source in ("shape", "length") for extent in (side.extent, *side.evidence.declared))
    if confirmed or len(poly) != 1 or box.layout.unit == 1 or side.dimension.stride is None or not sizes_in(size):
        return None
    ((monomial, factor),) = poly.items()
    divisor = monomial[0].args[1].value if len(monomial) == 1 and monomial[0].op == "div" else None
    if divisor and 1 < factor < divisor and divisor % factor == 0:
        return f"the host counts {side.name} in steps of {divisor}, and {factor} are written for each"
    return None


def _wider(box: Box, side: Side, declared: list[Extent]) -> list[Extent]:
    """Extents that stand in if the guards turn out to choose between stores, rather than to stop them."""
    evidence = side.evidence
    if _has_parts(side):
        return declared
    agreed = [extent for extent in declared if any(extent.size is other.size for other in evidence.launched)]
    return agreed if any(guard.always for guard in evidence.guards) else [*declared, *evidence.launched]


def _has_parts(side: Side) -> bool:
    """Whether stores start at different places along the side, so that a guard may bound only one stretch of it."""
    return any((coordinate - varying_part(coordinate)).value is None for coordinate in side.dimension.coordinates)


def _first_fitting(box: Box, side: Side, extents: list[Extent]) -> Extent:
    return next((extent for extent in extents if len(extents) > 1 and _fits(box, side, extent)), extents[0])


def _agreed(pairing: Pairing, extent: Extent, evidence: Evidence) -> bool:
    totals = [other.size for other in evidence.launched] + [r.total for r in evidence.readings if r.divisor.value != 1]
    if evidence.top is not None and evidence.top.role == "grid":
        sizes = [size for size in pairing.launched_grid.sizes if pairing.narrow(size) is evidence.top.asked]
        written = [pairing.run.quotients[size] for size in sizes if size in pairing.run.quotients]
        totals += [total for pair in written for total, _ in rounded(*map(pairing.narrow, pair)) if pair[1].finite]
        totals.append(evidence.top.asked * evidence.advance)  # the output is padded to whole tiles
    return any(_same(pairing, extent.size, total) for total in totals)


def _on_wrong_axis(box: Box, side: Side, declared: list[Extent]) -> bool:
    """Whether the guard tests another side's extent, while the layout and the grid agree on this one's."""
    pairing, evidence = box.pairing, side.evidence
    if not declared or any((guard.size - extent.size).value == 0 for guard in evidence.guards for extent in declared):
        return False
    others = [other.evidence for other in box.sides if other is not side]
    elsewhere = {extent.size for other in others for extent in (*other.launched, *other.declared)}
    misplaced = all(guard.size in elsewhere and guard.size.value is None for guard in evidence.guards)
    return misplaced and any(_agreed(pairing, extent, evidence) for extent in declared)


def _rounded_inner_axis(pairing: Pairing, evidence: Evidence) -> str | None:
    """With only the grid to go by, an axis that was rounded and is not the leading one cannot be vouched for."""
    for variable in evidence.variables:
        reading = numerators(variable.asked, pairing.run.quotients)[0]
        if (
            (variable is not evidence.top or evidence.inner)
            and variable.role in ("grid", "fold")
            and symbols(reading.total)
        ):
            whole = t.equal(floor_mod(reading.total, reading.divisor), 0)
            if not reading.plain or not pairing.solver.implies(pairing.context, whole):
                return f"grid axis {variable.axes} is rounded, and no guard, shape or stride names the extent"
    return None
