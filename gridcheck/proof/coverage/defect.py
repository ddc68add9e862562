"""Confirms a counterexample to coverage on concrete numbers, and says what went wrong and how surely."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

from gridcheck.proof.coverage.claim import Box, Side
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds, uniform_alternatives, uniform_part
from gridcheck.proof.layout.inverse import Writer
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, kernels_at, severity_of, smallest, surely
from gridcheck.records.footprint import Access
from gridcheck.records.launch import AXES
from gridcheck.report.models import AxisMap, CoverageMap, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.lanes import true_ranges
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term

_MOST_LANES = 1 << 18
_SMALL_GRAIN = 4
_MOST_ELEMENTS = 1 << 40

Cause = Literal["grid", "threads", "guard", "overrun"]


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

    @property
    def guarded(self) -> bool:
        return bool(self.side.evidence.guards) and not (self.tail and self.side.extent.grain)

    @property
    def tile(self) -> Term:
        """What has to divide the extent, if the defect is a tail."""
        return t.const(self.side.extent.grain) if self.side.extent.grain else self.side.evidence.advance

    @property
    def about(self) -> list[Term]:
        return [*_about(self.box), self.switch]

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
    """A counterexample that cannot be trusted. The arguments are the reason, and perhaps what would settle it."""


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
    inputs = [symbol for symbol in symbols(*asked) if not _is_counted_axis(symbol, box)]
    if (reason := doubt_in(subject, box.pairing, *inputs)) is None:
        return smallest(subject, box.context, goal, model, *_about(box))
    # The host's unmodelled tests may lie on branches that a witness need not take.
    if doubt_in(subject, box.pairing, *inputs, admitted=True) is None:
        sure = surely(subject.solver.related(box.context, goal, *_about(box)))
        if sure is not t.FALSE and (found := subject.solver.attempt(sure, goal)):
            return smallest(subject, sure, goal, found, *_about(box))
    raise Undecided(f"whether `{box.region.name}` is covered depends on {reason}")


def _is_counted_axis(symbol: Term, box: Box) -> bool:
    """A number of threadgroups that an earlier kernel counted, and that is taken as it comes."""
    return bool(symbol.kinds & t.DATA) and symbol in box.pairing.grid


def explain_gap(subject: Subject, box: Box, goal: Term, model: Model) -> Defect:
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
    span = _first_gap(picture.axes[picture.faulty], model(side.target))
    _confirm_gap(box, side, model, span)
    return _graded(subject, Defect(cause, box, side, writer.piece.access, model, span, picture), goal)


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
    return _graded(subject, Defect("overrun", box, side, piece.access, model, span, picture), goal)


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
    if not model(writer.lands) or not box.sides:
        raise NoPattern(f"`{box.region.name}` is written with gaps that may be meant")
    for symbol in outside:
        side = next((s for s in box.sides if symbol in symbols(s.dimension.coordinates[index])), moved[0])
        role = piece.variables[symbol].role
        if role == "local":
            tiled = any(v.role == "grid" for v in side.evidence.variables) or side.extent.size.value is not None
            return side, "threads" if tiled or piece.variables[symbol].size.value is not None else "grid"
        return side, "guard" if role == "loop" else "grid"
    if not model(writer.launched):
        local = any(v.role == "local" for v in moved[0].evidence.variables) and not moved[0].evidence.axes
        return moved[0], "threads" if local else "grid"
    if moved[0].dimension.stride is None and any(test.op == "eq" for test in _failures(writer, model)):
        raise NoPattern(f"only some threads store to `{box.region.name}`, and may do so for the others")
    return moved[0], "guard"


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


def _first_gap(axis: AxisMap, known: int) -> tuple[int, int]:
    start = axis.written[0][1] if axis.written and axis.written[0][0] == 0 else 0
    end = next((low for low, _ in axis.written if low > start), axis.extent)
    return (start, min(end, axis.extent)) if start < min(axis.extent, _MOST_LANES) else (known, known + 1)


def _confirm_gap(box: Box, side: Side, model: Model, span: tuple[int, int]) -> None:
    """No thread at all writes the span, by coordinates or, where they give one, by address."""
    bind, layout = box.pairing.bind, box.layout
    at = {s.target: t.const(model(s.target)) for s in box.sides if s is not side}
    in_span = t.within(side.target - span[0], span[1] - span[0])
    strides = [model(bind(s.dimension.stride)) for s in box.sides if s.dimension.stride is not None]
    ends = [stride * model(s.extent.size) for stride, s in zip(strides, box.sides, strict=False)]
    nested = layout.exact and all(end <= stride for end, stride in zip(ends, strides[1:], strict=False))
    hits = []
    for index, piece in enumerate(layout.pieces):
        gaps = [bind(c) - at.get(s.target, s.target) for s, c in zip(box.sides, box.coordinates(index), strict=True)]
        if nested and all(strides):
            gaps = [t.total(gap * stride for gap, stride in zip(gaps, strides, strict=True))]
        hits.append(t.all_of([box.runs(piece), *(t.equal(gap, 0) for gap in gaps)]))
    hit = t.both(in_span, t.any_of(hits))
    if box.pairing.solver.solve(_inputs_fixed(model, hit)(hit)) is not None:
        raise WrongGuess(f"no pattern was found in which threads write `{box.region.name}`")


def _graded(subject: Subject, defect: Defect, goal: Term) -> Defect:
    box, side = defect.box, defect.side
    pairing, extent, evidence = box.pairing, side.extent, side.evidence
    name, context = box.region.name, box.context
    # Padding can explain why less is written than a stride or a length holds, but not why more is.
    off_by_some = any((other.size - extent.size).value for other in evidence.launched)
    certain = defect.cause == "overrun" and (extent.source in ("stride", "length") or off_by_some)
    if (side.dispute and not certain) or (extent.source == "tile" and defect.cause != "threads"):
        raise Undecided(f"`{name}`: {side.dispute or 'it is written with gaps that may be meant'}")
    if defect.cause != "overrun" and not sizes_in(pairing.bind(box.layout.base)).isdisjoint(sizes_in(extent.size)):
        raise Undecided(f"the launch writes a part of `{name}`, and other launches may write the rest")
    if defect.cause != "overrun" and _is_outside_other_guard(box, side, goal):
        raise Undecided(f"`{name}`: its guards disagree on the extent, and nothing else names it")
    whole = t.equal(floor_mod(extent.size, defect.tile), 0)
    tail = defect.tile.value != 1 and not pairing.solver.possible(context, goal, whole)
    defect = replace(defect, tail=tail, selected=tail and _tests_divisibility(box, side, defect.model))
    if extent.slack and extent.source == "shape":
        excuse = "the buffer has room for these" if defect.cause == "overrun" else "another launch writes these"
        return replace(defect, severity="warning", precondition=excuse)
    switched = sizes_in(*symbols(defect.switch)) - {*symbols(*_about(box), pairing.condition)}
    if (
        defect.cause == "overrun"
        and switched
        and not pairing.solver.possible(context, goal, t.negate(defect.switch))
        and severity_of(subject, context, *switched) == "warning"
    ):
        # One input makes room, and another says how much is stored.
        return replace(defect, severity="warning", precondition=show(t.negate(defect.switch)))
    measured = sizes_in(
        *(
            each.size
            for s in box.sides
            for each in (s.extent, *s.evidence.guards)
            if each.source not in ("numerator", "tile")
        )
    )
    folded = [
        pairing.grid[AXES.index(axis)] for axis in evidence.axes if any(v.role == "fold" for v in evidence.variables)
    ]
    own = sizes_in(*(variable.size for variable in evidence.variables), *folded)
    inputs, wanted = sizes_in(extent.size), show(extent.size)
    if own - measured - inputs and (folded or not inputs & own):
        return _unrelated(subject, defect, own - measured)
    if extent.source == "shape" and inputs - own and own - measured:
        return _unrelated(subject, defect, own - inputs)
    if extent.source == "shape" and inputs and not inputs & own and not inputs <= sizes_in(*pairing.grid):
        return _unrelated(subject, defect, own)
    precondition = None
    if extent.slack or (defect.cause == "guard" and _stopped_by_constant(defect)):
        return replace(defect, severity="warning", precondition="another launch writes these")
    if tail and not defect.guarded and not defect.selected:
        precondition = f"({wanted}) % {show(defect.tile)} == 0"
    elif not own and not inputs & sizes_in(*pairing.grid) and defect.cause != "overrun" and inputs:
        precondition = f"{wanted} <= {defect.span[0]}" if _fits_when_small(defect, goal) else None
    elif unlaunched := inputs - sizes_in(*pairing.grid, *pairing.group):
        ones = t.all_of(t.equal(symbol, 1) for symbol in unlaunched)
        if own and not pairing.solver.possible(context, goal, ones):
            precondition = " and ".join(sorted(f"{show(symbol)} == 1" for symbol in unlaunched))
    if precondition is None and not defect.selected and (involved := sorted(inputs | own, key=show)):
        # A thread that writes a pair or a vector fails on odd sizes, which is a bare tail whatever guards the tile.
        even = t.all_of(t.equal(floor_mod(symbol, t.const(_SMALL_GRAIN)), 0) for symbol in involved)
        if pairing.solver.possible(context, even) and not pairing.solver.possible(context, goal, even):
            precondition = " and ".join(f"{show(symbol)} % {_SMALL_GRAIN} == 0" for symbol in involved)
    severity = severity_of(subject, context, extent.size) if precondition else "error"
    return replace(defect, severity=severity, precondition=precondition)


def _is_outside_other_guard(box: Box, side: Side, goal: Term) -> bool:
    """Whether all that is missed lies past a second guard, and nothing says which of the two is the extent."""
    extent, evidence = side.extent, side.evidence
    if extent.source != "guard" or any(extent.size is each.size for each in (*evidence.declared, *evidence.launched)):
        return False
    others = (guard.size for guard in evidence.guards if guard.size is not extent.size)
    return any(not box.pairing.solver.possible(box.context, goal, t.less(side.target, size)) for size in others)


def _fits_when_small(defect: Defect, goal: Term) -> bool:
    """Whether the defect needs an extent above what was launched, rather than being a hole within it."""
    small = t.less(defect.side.extent.size, defect.span[0] + 1)
    return not defect.box.pairing.solver.possible(defect.box.context, goal, small) and not (
        defect.cause == "threads" and defect.side.evidence.axes
    )


def _stopped_by_constant(defect: Defect) -> bool:
    """A loop of fixed length that leaves a part of each thread's stride may be one half of an interleaving."""
    evidence = defect.side.evidence
    return not any(variable.role == "local" for variable in evidence.variables) and not defect.tail


def _unrelated(subject: Subject, defect: Defect, foreign: set[Term]) -> Defect:
    """The grid is sized from one input and the output from another. Whether they are equal is for callers to know."""
    extent = defect.side.extent.size
    involved = sorted(foreign | sizes_in(extent), key=show)
    relation = f"{show(extent)} in terms of {', '.join(sorted(map(show, foreign))) or 'the grid'}"
    declared = defect.side.extent.source == "shape"
    if (
        declared
        or len({symbol.args[1] for symbol in involved}) > 1
        or any(s.args[0] == "[]" or "#" in s.args[0] for s in involved)
    ):
        reason = f"nothing in view relates the extent of `{defect.box.region.name}` to the grid"
        raise Undecided(reason, f"declare a [[fact]] that gives {relation}")
    severity = severity_of(subject, defect.box.context, *involved)
    return replace(defect, severity=severity, precondition=f"a fact that gives {relation}")


def _tests_divisibility(box: Box, side: Side, model: Model) -> bool:
    """Whether the choice of this kernel, or one of its function constants, rests on a remainder of the extent."""
    pairing = box.pairing
    constants = [s for s in pairing.footprint.output_arguments if s.kinds & t.CONSTANT]
    tests = [*(target.condition for target in pairing.targets), *map(pairing.arguments.bind, constants)]
    inputs = sizes_in(side.extent.size)
    if any(part.op == "mod" and not inputs.isdisjoint(symbols(part)) and not model(part) for part in subterms(tests)):
        return True
    # A bound that a function constant switches off.
    stores = [store for store in pairing.footprint.outputs if store.region == box.region]
    switched = [part for store in stores for part in t.conjuncts(store.guard) if part.kinds & t.CONSTANT]
    off = [part for part in switched if model(pairing.bind(uniform_alternatives(part)))]
    return any(pairing.bind(bound.limit) is side.extent.size for part in off for bound in bounds(part))
