"""Confirms a counterexample to coverage on concrete numbers, and says what went wrong."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from gridcheck.link.threads import another_thread
from gridcheck.proof.coverage.box import Box, Side
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import uniform_part
from gridcheck.proof.layout.inverse import Writer
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, kernels_at, smallest, surely
from gridcheck.records.footprint import Access
from gridcheck.report.models import AxisMap, CoverageMap, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.lanes import true_ranges
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term

_MOST_LANES = 1 << 18
_MOST_COMPARED = 4
_MOST_ELEMENTS = 1 << 40

# Too few threadgroups, or threads; none at all; a test that stops them; elements that the kernel's text steps over.
Cause = Literal["grid", "threads", "empty", "guard", "holes", "overrun"]


@dataclass(frozen=True)
class Defect:
    """`span` is a half-open range along `side` that is missed or overrun on the inputs of `model`.

    `tail` says that only extents which the tile does not divide are affected, and `selected` that the host tests the
    extent for divisibility to pick this kernel or variant. `precondition` would settle a warning.
    """

    cause: Cause
    box: Box
    side: Side
    access: Access
    model: Model
    span: tuple[int, int]
    picture: CoverageMap
    severity: Severity = "error"
    tail: bool = False
    selected: bool = False
    precondition: str | None = None
    config: str | None = None  # that declares the precondition
    reach: Term | None = None  # how long a row is, if it runs into the next

    @property
    def guarded(self) -> bool:
        return bool(self.side.evidence.tested) and not (self.tail and self.side.extent.grain)

    @property
    def tile(self) -> Term:
        """What has to divide the extent, if the defect is a tail."""
        return t.const(self.side.extent.grain) if self.side.extent.grain else self.side.evidence.advance

    @property
    def sizes(self) -> list[Term]:
        return [*_about(self.box), *filter(None, [self.reach])]

    @property
    def about(self) -> list[Term]:
        return [*self.sizes, self.switch]

    @property
    def empty_axes(self) -> list[Term]:
        return [size for size in self.box.pairing.grid if self.model(size) < 1]

    @property
    def switch(self) -> Term:
        """The launch-wide tests that the faulty store is under, and some other store to the output is not."""
        tests = [{*t.conjuncts(uniform_part(piece.guard))} for piece in self.box.layout.pieces]
        own = next(
            test for test, piece in zip(tests, self.box.layout.pieces, strict=True) if piece.access is self.access
        )
        return self.box.pairing.bind(t.all_of(own - set.intersection(*tests)))

    @property
    def kernels(self) -> list[str]:
        return kernels_at(self.box.pairing, self.model)


class Undecided(Exception):
    """A counterexample that cannot be trusted. The arguments are the reason, and perhaps a hint and its config."""


class NoPattern(Undecided):
    """The kernel writes in a way that the analysis cannot describe, whatever the inputs."""


class WrongGuess(NoPattern):
    """The element is written, by another thread than the one guessed."""


def _about(box: Box) -> list[Term]:
    pairing = box.pairing
    picked = pairing.targets[0].condition if len(pairing.targets) == 1 else pairing.condition
    return [*(side.extent.size for side in box.sides), *pairing.grid, *pairing.group, picked]


def _inputs_fixed(model: Model, *terms: Term) -> Rewriter:
    return model.fixing(terms, keep=t.THREAD)


def _trusted(subject: Subject, box: Box, goal: Term, model: Model, side: Side | None = None) -> tuple[Term, Model]:
    """A small witness that rests on nothing lost, and the query that it is a model of."""
    if any(s.dimension.stride is None and t.ZERO in s.dimension.coordinates for s in box.sides):
        raise NoPattern(f"the stores to `{box.region.name}` have no common pattern")
    asked = [goal] if side is None else [goal, side.extent.size]
    free = _free_data(box)
    inputs = [symbol for symbol in symbols(*asked) if symbol not in free]
    if (reason := doubt_in(subject, box.pairing, *inputs)) is None:
        return smallest(subject, box.context, goal, model, *_about(box))
    # The host's unmodelled tests may lie on branches that a witness need not take.
    if doubt_in(subject, box.pairing, *inputs, admitted=True) is None:
        sure = surely(subject.solver.related(box.context, goal, *_about(box)))
        if sure is not t.FALSE and (found := subject.solver.attempt(sure, goal)):
            return smallest(subject, sure, goal, found, *_about(box))
    raise Undecided(f"whether `{box.region.name}` is covered depends on {reason}")


def _free_data(box: Box) -> set[Term]:
    """Data that is taken as it comes: a number of threadgroups that was counted, or what only picks the kernel."""
    pairing = box.pairing
    picking = {*symbols(pairing.condition, kinds=t.DATA)} - sizes_in(*_about(box))
    return {symbol for symbol in (*picking, *pairing.grid) if symbol.kinds & t.DATA}


def explain_gap(subject: Subject, box: Box, goal: Term, model: Model, others: Term = t.FALSE) -> Defect:
    """`others` holds where some thread of another launch writes the target."""
    solver = subject.solver
    query, model = _trusted(subject, box, goal, model)
    if math.prod(model(side.extent.size) for side in box.sides) > _MOST_ELEMENTS:
        raise NoPattern(f"`{box.region.name}` may not be covered at sizes where indices wrap")
    fix = _inputs_fixed(model, query, box.written, *_about(box))
    missed = fix(goal)
    for side in reversed(box.sides):
        if better := solver.attempt(missed, t.equal(side.target, 0)):
            missed, model = t.both(missed, t.equal(side.target, 0)), Model({**model.values, **better.values})
    # The plain guess tells most about the cause.
    writer = min(
        replace(box, overlapping=False).writers,
        key=lambda each: len(_failures(each, model)) + 2 * (not model(each.lands)),
    )
    side, cause = _blame(box, writer, model)
    picture = _picture(box, side, model)
    excused = box.interior is not t.TRUE or side.item > 1
    span = _gap_at(picture.axes[picture.faulty], model(side.target), first=not excused)
    _confirm_gap(box, side, model, span, others)
    return Defect(cause, box, side, writer.piece.access, model, span, picture)


def explain_overrun(subject: Subject, box: Box, side: Side, goal: Term, model: Model) -> Defect:
    _, model = _trusted(subject, box, goal, model, side)
    bind, size = box.pairing.bind, model(side.extent.size)
    index, piece = next(
        (index, piece)
        for index, piece in enumerate(box.layout.pieces)
        if model(box.runs(piece)) and not 0 <= model(bind(side.dimension.coordinates[index])) < size
    )
    reached = {each.target: model(bind(c)) for each, c in zip(box.sides, box.coordinates(index), strict=True)}
    model = Model({**model.values, **reached})
    picture, at = _picture(box, side, model), reached[side.target]
    start, end = next((pair for pair in picture.axes[picture.faulty].written if pair[0] <= at < pair[1]), (at, at + 1))
    span = (max(start, size), end) if at >= size else (at, 0)
    return Defect("overrun", box, side, piece.access, model, span, picture)


def confirm_overlap(box: Box, model: Model) -> None:
    """At the witness, two different places of the box have one address."""
    bind, pieces = box.pairing.bind, box.layout.pieces
    other, meetings = another_thread(s for piece in pieces for s in piece.variables), []
    for (i, first), (j, second) in product(enumerate(pieces[:_MOST_COMPARED]), repeat=2):
        pairs = zip(box.coordinates(i), box.coordinates(j), strict=True)
        same_row = t.all_of(t.equal(bind(mine), other(bind(theirs))) for mine, theirs in list(pairs)[1:])
        meet = t.within(bind(first.offset) - other(bind(second.offset)), second.access.size)
        meetings.append(t.all_of([box.runs(first), other(box.runs(second)), meet, t.negate(same_row)]))
    met = t.any_of(meetings)
    if box.pairing.solver.solve(_inputs_fixed(model, met)(met)) is None:
        raise NoPattern(f"the stores to `{box.region.name}` interleave, and are not known to stay apart")


def _failures(writer: Writer, model: Model) -> list[Term]:
    """The variables that would have to be out of range, then the tests that fail."""
    sizes = writer.piece.variables
    outside = [s for s, value in writer.values.items() if not 0 <= model(value) < model(sizes[s].size)]
    return [*outside, *(part for part in t.conjuncts(t.both(writer.guard, writer.launched)) if not model(part))]


def _blame(box: Box, writer: Writer, model: Model) -> tuple[Side, Cause]:
    piece, index = writer.piece, box.layout.pieces.index(writer.piece)
    outside = [symbol for symbol in _failures(writer, model) if symbol in piece.variables]
    outside.sort(key=lambda symbol: ("grid", "fold", "local", "loop").index(piece.variables[symbol].role))
    moved = [side for side in box.sides if model(side.target)] or box.sides
    starved = next((side for side in moved if side.dimension.starved), None)
    if starved is not None and not any(piece.variables[symbol].role in ("grid", "fold") for symbol in outside):
        return starved, "threads"
    if not box.sides:
        raise NoPattern(f"`{box.region.name}` may not be written")
    placing = symbols(*box.coordinates(index))
    idle = (piece.variables[symbol] for symbol in outside if symbol not in placing)
    if any(variable.role == "grid" and model(variable.size) < 1 for variable in idle):
        return moved[0], "empty"
    for side in (side for side in box.sides if side.extent.fine and model(side.target) % box.static_step(side)):
        if _has_holes(box, side, model):
            return side, "holes"
    if not model(writer.lands):
        raise NoPattern(f"`{box.region.name}` is written with gaps that may be meant")
    for symbol in outside:
        side = next((s for s in box.sides if symbol in symbols(s.dimension.coordinates[index])), moved[0])
        role = piece.variables[symbol].role
        remainder = piece.original is not None and symbol not in piece.original.variables
        if role == "local" and remainder and piece.variables[symbol].size.value == symbol.hi + 1 and side.extent.fine:
            return side, "grid" if box.reads else "holes"  # more threads would not give a SIMD group more lanes
        if role == "fold" and remainder and piece.variables[symbol].size.value == symbol.hi + 1 and not box.reads:
            return side, "holes"  # nor would more threadgroups give `i % 64` more values
        if role == "local":
            tiled = any(v.role == "grid" for v in side.evidence.variables) or side.extent.size.value is not None
            return side, "threads" if tiled or piece.variables[symbol].size.value is not None else "grid"
        return side, "guard" if role == "loop" else "grid"
    if not model(writer.launched):
        local = any(v.role == "local" for v in moved[0].evidence.variables) and not moved[0].evidence.axes
        return moved[0], "threads" if local else "grid"
    inferred = any(side.dimension.stride is None and side.extent.source in ("count", "tile") for side in box.sides)
    if inferred or (moved[0].dimension.stride is None and any(test.op == "eq" for test in _failures(writer, model))):
        raise NoPattern(f"only some threads store to `{box.region.name}`, and may do so for the others")
    return moved[0], "guard"


def _has_holes(box: Box, side: Side, model: Model) -> bool:
    """Whether a thread writes the start of its stretch and not the target, with no bound on the output between."""
    start = model(side.target) - model(side.target) % box.static_step(side)
    if not Model({**model.values, side.target: start})(box.written):
        return False
    guess = min(box.writers, key=lambda each: len(_failures(each, model)))
    return not model(guess.lands) or all(not sizes_in(part) - {side.target} for part in _failures(guess, model))


def _picture(box: Box, faulty: Side, model: Model) -> CoverageMap:
    axes = []
    for side in box.sides:
        fixed = {s: t.const(model.value_of(s)) for s in symbols(box.written) if s is not side.target}
        others = {s.target: t.ZERO for s in box.sides if s is faulty and s is not side}
        extent, tile = model(side.extent.size), max(model(side.evidence.advance), 1)
        end = min(max(extent, model(side.target)) + max(extent, 2 * tile, 1024), _MOST_LANES)
        written = true_ranges(Rewriter({**fixed, **others})(box.written), side.target, end)
        axes.append(AxisMap(side.name, extent, tile, written[:64]))
    return CoverageMap(box.region.name, axes, box.sides.index(faulty))


def _gap_at(axis: AxisMap, known: int, first: bool) -> tuple[int, int]:
    """The `first` stretch that is not written, or else the one around a known element."""
    start = axis.written[0][1] if axis.written and axis.written[0][0] == 0 else 0
    start = start if first else max((end for _, end in axis.written if end <= known), default=known)
    end = next((low for low, _ in axis.written if low > start), axis.extent)
    return (start, min(end, axis.extent)) if start < min(axis.extent, _MOST_LANES) else (known, known + 1)


def _confirm_gap(box: Box, side: Side, model: Model, span: tuple[int, int], others: Term) -> None:
    """No thread at all writes the span, by coordinates or, where they give one, by address."""
    bind, layout = box.pairing.bind, box.layout
    at = {s.target: t.const(model(s.target)) for s in box.sides if s is not side}
    in_span = t.within(side.target - span[0], span[1] - span[0])
    strides = [model(bind(s.dimension.stride)) for s in box.sides if s.dimension.stride is not None]
    ends = [stride * model(s.extent.size) for stride, s in zip(strides, box.sides, strict=False)]
    nested = layout.exact and all(end <= stride for end, stride in zip(ends, strides[1:], strict=False))
    hits = [Rewriter(at)(others)]
    for index, piece in enumerate(layout.pieces):
        gaps = [bind(c) - at.get(s.target, s.target) for s, c in zip(box.sides, box.coordinates(index), strict=True)]
        if nested and all(strides):
            gaps = [t.total(gap * stride for gap, stride in zip(gaps, strides, strict=True))]
        hits.append(t.all_of([box.runs(piece), *(t.equal(gap, 0) for gap in gaps)]))
    hit = t.both(in_span, t.any_of(hits))
    if box.pairing.solver.solve(_inputs_fixed(model, hit)(hit)) is not None:
        raise WrongGuess(f"no pattern was found in which threads write `{box.region.name}`")
