"""A box of coordinates that a launch has to fill in one output, and the two questions asked about it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.borders import border_tests, last_places
from gridcheck.proof.layout.dimensions import Dimension, Layout, digits_of
from gridcheck.proof.layout.evidence import Evidence, Extent
from gridcheck.proof.layout.guards import bounds, tests_of_place, uniform_part, without_data
from gridcheck.proof.layout.inverse import Writer, writers
from gridcheck.proof.layout.linearize import Piece
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term

if TYPE_CHECKING:
    import numpy as np

_MOST_LISTED = 1 << 22


@dataclass(eq=False)
class Side:
    """One dimension of the box. `target` stands for any coordinate along it.

    `dispute` is set where nothing measures it that can be trusted, so that the box can be neither proved nor refuted.
    """

    name: str
    dimension: Dimension
    evidence: Evidence
    extent: Extent
    target: Term
    dispute: str | None = None
    misguarded: bool = False  # its guard tests another side's extent
    outranked: bool = False  # its extent is inferred, and a stated length is claimed in its place
    exchanged: bool = False  # its two halves swap in place, which leaves a middle element where it is
    item: int = 1  # only the first of each so many elements is claimed

    @property
    def assumed(self) -> bool:
        inferred = self.extent.source in ("count", "tile") and not self.outranked
        return inferred or self.evidence.counted or self.dimension.placed


@dataclass(eq=False)
class Box:
    """`only_if` narrows the inputs on which the box is claimed. `elsewhere` is what other launches write of it."""

    pairing: Pairing
    region: Region
    layout: Layout
    sides: list[Side] = field(default_factory=list)
    only_if: Term = t.TRUE
    elsewhere: Term = t.FALSE
    room: Term | None = None  # the bytes that the host provides from where it binds the buffer
    overlapping: bool = False  # whether to allow for tiles that overlap, which costs the solver more
    reads: bool = False  # it is the input of a reduction, and its pieces are loads
    selective: bool = False  # its guards pick the elements to update, and leave the others as they are

    @cached_property
    def context(self) -> Term:
        """Empty shapes are left out. So is a threadgroup with no threads, which Metal refuses aloud."""
        pairing = self.pairing
        limits = [pairing.bind(b.limit) for piece in self.layout.pieces for b in bounds(piece.guard) if b.always]
        limits = [limit for limit in limits if not limit.kinds & t.THREAD]
        sizes = [*pairing.grid, *pairing.group, *limits, *(side.extent.size for side in self.sides)]
        staffed = (t.at_least(size, 1) for size in pairing.group)
        return t.all_of([pairing.context, self.only_if, not_empty(sizes), *staffed])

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

    @cached_property
    def borders(self) -> dict[Piece, Term]:
        """For each store, the tests by which it leaves out elements for where they lie."""
        if self.selective:
            return {piece: t.all_of(tests_of_place(piece.guard)) for piece in self.layout.pieces}
        found = {}
        for index, piece in enumerate(self.layout.pieces):
            digits = [[s for s, _ in digits_of(c, piece, self.pairing.bind)] for c in self.coordinates(index)]
            leading = [s for own in digits for s in [s for s in own if piece.variables[s].size.value != 1][:1]]
            # `x * threads_per_grid.y + y` is one coordinate, with a border along each axis of the grid.
            inner = [s for own in digits for s in own if piece.variables[s].role == "grid" and s not in leading]
            tests = border_tests(piece.guard, [*leading, *inner], [s for own in digits for s in own])
            ends = last_places(self.pairing.bind, piece.guard, {s: piece.variables[s].size for s in inner})
            found[piece] = t.all_of([*tests, *ends])
        return found

    @cached_property
    def interior(self) -> Term:
        if t.TRUE in self.borders.values():
            return t.TRUE
        tests = ((writer, self.pairing.bind(self.borders[writer.piece])) for writer in self.writers)
        return t.any_of(Rewriter(writer.values, t.THREAD)(test) for writer, test in tests)

    def with_extents(self, extents: dict[Side, Extent]) -> Box:
        sides = [replace(s, extent=extents[s], dispute=None) if s in extents else replace(s) for s in self.sides]
        return replace(self, sides=sides)

    def static_step(self, side: Side) -> int:
        """How far a side moves with the least step of any thread. What lies between is up to the kernel's text."""
        pairs = zip(self.layout.pieces, side.dimension.coordinates, strict=True)
        digits = [(p.variables[s], step) for p, c in pairs for s, step in digits_of(c, p, self.pairing.bind)]
        steps = [step.value for variable, step in digits if variable.role != "loop"]
        return 1 if side.dimension.starved or None in steps else max(min(filter(None, steps), default=1), 1)

    def has_border(self, side: Side) -> bool:
        return side.target in symbols(self.interior)

    def coordinates(self, index: int) -> list[Term]:
        return [side.dimension.coordinates[index] for side in self.sides]

    @property
    def inside(self) -> Term:
        within = (t.less(side.target, side.extent.size) for side in self.sides)
        firsts = (t.equal(floor_mod(side.target, t.const(side.item)), 0) for side in self.sides if side.item > 1)
        moved = (t.negate(t.equal(side.target * 2 + 1, side.extent.size)) for side in self.sides if side.exchanged)
        return t.all_of([*within, *firsts, *moved, self.interior])

    @property
    def has_room(self) -> Term:
        """A guard that admits more than there is room for claims no more than the room, in the buffer and in a row."""
        if self.room is None or self.room.kinds & (t.DATA | t.LOST):
            return t.TRUE
        steps = (side.target * self.pairing.bind(side.dimension.stride or t.ZERO) for side in self.sides)
        rows = (t.less(side.target, side.evidence.stride.size) for side in self.sides if side.evidence.stride)
        return t.all_of([t.less(self.pairing.bind(self.layout.base) + t.total(steps), self.room), *rows])

    @property
    def written(self) -> Term:
        return t.any_of([*(writer.writes for writer in self.writers), self.elsewhere])

    @property
    def missed(self) -> Term:
        """Some element of the box is not written by the thread that should write it."""
        return t.all_of([self.inside, self.enabled, t.negate(self.written)])

    def runs(self, piece: Piece) -> Term:
        bind = self.pairing.bind
        return t.both(bind(piece.domain), without_data(bind(piece.guard)))

    def beyond(self, side: Side, size: Term, length: Term | None = None) -> Term:
        """Some thread writes outside `[0, size)` along a side, and if one is given, past a length in bytes too."""
        bind, found = self.pairing.bind, []
        for piece, coordinate in zip(self.layout.pieces, side.dimension.coordinates, strict=True):
            past = t.TRUE if length is None else t.less(length, bind(piece.offset) + piece.access.size)
            found.append(t.all_of([self.runs(piece), t.negate(t.within(bind(coordinate), size)), past]))
        return t.any_of(found)

    def required(self, model: Model) -> np.ndarray | None:
        """The offsets in bytes, from where the buffer is bound, of the elements that this launch must write.

        None if coordinates do not give addresses, or if there are too many.
        """
        import numpy as np

        from gridcheck.symbolic.lanes import evaluate_lanes

        bind, sizes = self.pairing.bind, [max(model(side.extent.size), 0) for side in self.sides]
        if not self.layout.exact or not sizes or math.prod(sizes) > _MOST_LISTED:
            return None
        places = dict(zip((side.target for side in self.sides), np.indices(sizes).reshape(len(sizes), -1), strict=True))
        wanted = t.all_of([self.inside, self.enabled, self.only_if, self.has_room, t.negate(self.elsewhere)])
        values = {**{symbol: np.int64(model(symbol)) for symbol in symbols(wanted)}, **places}
        offsets = sum(places[side.target] * model(bind(side.dimension.stride or t.ZERO)) for side in self.sides)
        held = np.broadcast_to(evaluate_lanes(wanted, values) != 0, math.prod(sizes))
        return np.extract(held, offsets + model(bind(self.layout.base)))
