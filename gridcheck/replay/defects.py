"""Runs the witnesses of the proof's counterexamples, and looks in the run for the element that each one names."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gridcheck.interpreter.scalars import Array
from gridcheck.proof.coverage.defect import Defect
from gridcheck.proof.coverage.overreads import Overread
from gridcheck.proof.layout.evidence import tile_extent
from gridcheck.replay.rehearsal import FARTHEST, Rehearsal
from gridcheck.replay.shapes import admitted
from gridcheck.replay.witnesses import Replay, Witnesses, cannot, refuted
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.terms import Term

_WIDEST_MAP = 1 << 18
_MOST_RANGES = 64


def replay_defect(witnesses: Witnesses, defect: Defect, padded: bool = False) -> tuple[Replay, Defect]:
    """The defect comes back with the span and the map that the run gives."""
    box, store = defect.box, not defect.box.reads
    strides = [box.pairing.bind(side.dimension.stride or t.ZERO) for side in box.sides]
    apart = _rows_apart(defect, strides, padded)
    model = apart or defect.model
    run = witnesses.rehearse(box.pairing, model)
    if not isinstance(run, Rehearsal):
        return run, defect
    if not run.dispatch.group_total:
        return (Replay(run) if defect.cause != "overrun" else refuted("no thread runs")), defect
    steps, at = [run.model(stride) for stride in strides], [model(side.target) for side in box.sides]
    offset = _offset_of(defect, Model(run.model.values | model.values), steps)
    if offset is not None and defect.cause == "overrun":
        run = witnesses.towards(run, defect.access, offset)
    unplaced = cannot(f"the place of an element of `{box.region.name}` is not known")
    if offset is None or (bound := run.bound(box.region)) is None:
        return unplaced, defect
    origin = bound.offset + offset
    if max(map(abs, (origin, *steps))) >= FARTHEST:
        return cannot("its witness is too large to run"), defect

    def touched(axis: int, coordinates: Array) -> Array:
        return run.touches.reach(bound.buffer, store, origin + (coordinates - at[axis]) * steps[axis])

    axis = defect.picture.faulty
    is_touched = bool(touched(axis, np.array([at[axis]]))[0])
    saw_all = run.saw_all(bound.buffer, store)
    if not box.layout.exact and is_touched != (defect.cause == "overrun"):
        return unplaced, defect  # The offset was a guess, so it refutes nothing.
    if defect.cause == "overrun":
        if is_touched:
            return Replay(run), defect
        return (refuted("nothing is written there") if saw_all else witnesses.why_unseen(run)), defect
    if is_touched:
        # A store that strays from another row can land on the element, until the rows are further apart.
        if not padded and (wider := _rows_apart(defect, strides, True)) and wider is not model:
            return replay_defect(witnesses, defect, padded=True)
        return refuted("the element is reached"), defect
    if run.examination.stopped or (bound.buffer, store) in run.touches.doubted:
        return witnesses.why_unseen(run), defect
    line = defect.picture.axes[axis]
    alone = box.elsewhere is t.FALSE and box.interior is t.TRUE and defect.side.item == 1
    if not (saw_all and alone and apart and box.layout.exact and at[axis] < line.extent <= _WIDEST_MAP):
        return Replay(run), defect
    reached = touched(axis, np.arange(line.extent))
    known = defect.span[0] if defect.span[0] < line.extent and not reached[defect.span[0]] else at[axis]
    span = next(pair for pair in _ranges(~reached) if pair[0] <= known < pair[1])
    axes = [
        replace(line, written=_ranges(reached)[:_MOST_RANGES]) if each is line else each for each in defect.picture.axes
    ]
    return Replay(run), replace(defect, span=span, picture=replace(defect.picture, axes=axes))


def _offset_of(defect: Defect, model: Model, steps: list[int]) -> int | None:
    """Where the faulty element lies. If the index is not linear, that is where its own thread would store."""
    box, bind = defect.box, defect.box.pairing.bind
    if box.layout.exact:
        along = (step * model(side.target) for step, side in zip(steps, box.sides, strict=True))
        return model(bind(box.layout.base)) + sum(along)
    for writer in (each for each in box.writers if each.piece.access is defect.access and model(each.lands)):
        offset = Rewriter(writer.values, t.THREAD)(bind(writer.piece.offset))
        if not offset.kinds & (t.DATA | t.LOST):
            return model(offset)
    return None


def _ranges(flags: Array) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _rows_apart(defect: Defect, strides: list[Term], padded: bool) -> Model | None:
    """The witness, with strides that give each element its own place. The proof, in coordinates, needs none.

    `padded` strides also make room for all that the grid reaches beyond the extents.
    """
    box, model = defect.box, defect.model
    extents = [model(side.extent.size) for side in box.sides]
    if padded:
        reaches = (model(tile_extent(side.dimension, box.layout, box.pairing).size) for side in box.sides)
        # A vast reach is that of a loop, which its own test ends.
        extents = [reach if own < reach <= _WIDEST_MAP else own for own, reach in zip(extents, reaches, strict=True)]
    inner = [t.const(box.layout.unit), *(stride * extent for stride, extent in zip(strides, extents, strict=True))]
    used = zip(strides, inner, box.sides, extents, strict=False)
    nested = t.all_of(t.at_least(a, b) for a, b, side, extent in used if max(extent - 1, model(side.target)) > 0)
    if model(nested):
        return model
    free = {*symbols(*strides)}.difference(symbols(box.written, *defect.about))
    pins = {s: model(s) for s in {*model.values, *symbols(*defect.about)} - free}
    found = admitted(box.pairing.solver, t.both(box.pairing.context, nested), pins, firm=True)
    return found and Model(model.values | found.values)


def replay_overread(witnesses: Witnesses, overread: Overread) -> Replay:
    pairing, access, model = overread.pairing, overread.access, overread.model
    run = witnesses.rehearse(pairing, model)
    if not isinstance(run, Rehearsal):
        return run
    _, (offset,) = pairing.on_threads(access.offset)
    # The fault holds for every id that the witness leaves open, but only the first is sure to be launched.
    first = {symbol: symbol.lo for symbol in symbols(offset, kinds=t.THREAD)}
    # What data adds to an offset, such as the start of a batch, is most likely 0 there.
    unknown = dict.fromkeys(symbols(offset, kinds=t.DATA | t.LOST), 0)
    within = Model(first | model.values | run.model.values | unknown)(offset)
    run = witnesses.towards(run, access, within)
    unplaced = cannot(f"the place that is read in `{access.region.name}` depends on data")
    if (bound := run.bound(access.region)) is None:
        return unplaced
    place = bound.offset + within
    reads = (read for read in run.touches.of(bound.buffer, False) if read.line.at == access.calls[-1].at)
    if any(((read.offsets <= place) & (place < read.offsets + read.size)).any() for read in reads):
        return Replay(run)
    if unknown:
        return unplaced
    return refuted("nothing is read there") if run.saw_all(bound.buffer, False) else witnesses.why_unseen(run)
