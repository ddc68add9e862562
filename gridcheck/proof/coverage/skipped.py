"""Stores that are skipped altogether: on a size, on data, at either end of a buffer, or along an idle axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.box import Box
from gridcheck.proof.coverage.other_launches import is_sole_writer
from gridcheck.proof.coverage.output import Output
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds, uniform_part, without_data
from gridcheck.proof.layout.linearize import Piece
from gridcheck.proof.verdict.excuses import Excuse, even_sizes
from gridcheck.proof.verdict.grade import Basis
from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.launch import AXES
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
from gridcheck.symbolic.show import brief, show
from gridcheck.symbolic.terms import Term


def on_size(subject: Subject, box: Box, beside: Sequence[Box]) -> Obligation | None:
    """A flag may switch an output off, and so may a size that switches another one on. A size alone may not."""
    pairing, pieces = box.pairing, box.layout.pieces
    if box.enabled is t.TRUE or any(piece.access.atomic for piece in pieces):
        return None
    accesses = pairing.footprint.accesses
    limits = dict.fromkeys(bound.limit for access in accesses for bound in bounds(access.guard))
    indexing = (pairing.on_threads(term)[1][0] for term in (*limits, *(access.offset for access in accesses)))
    sizes = sizes_in(*pairing.grid, *indexing, *(side.extent.size for side in box.sides))
    tests = [t.conjuncts(without_data(pairing.bind(uniform_part(piece.guard)))) for piece in pieces]
    tested = {test: {*symbols(test)} for own in tests for test in own}
    of_size = {test for test, used in tested.items() if used and used <= sizes and not test.kinds & t.LOST}
    if not of_size or not is_sole_writer(subject, box):
        return None
    asked = t.any_of(t.all_of(test for test in own if test not in of_size) for own in tests)
    instead = (each.enabled for each in beside if not pairing.solver.possible(box.context, each.enabled, box.enabled))
    inputs, name = sorted({*symbols(*of_size)}, key=show), box.region.name
    filled = (t.at_least(side.extent.size, 1) for side in box.sides)
    return Obligation(
        t.all_of([box.context, not_empty(inputs), asked, *filled, t.negate(t.any_of([box.enabled, *instead]))]),
        f"`{name}` is never written, since the kernel skips it at this size",
        inputs,
        "write it on that path too, or refuse such a size",
        pairing,
        kernel_places(subject, pieces[0].access.calls, f"writes `{name}` only if {brief(box.enabled)}"),
        excuse=lambda: Excuse(Basis.STATED, inputs, brief(box.enabled)),
    )


def altogether(subject: Subject, box: Box, idle: Term) -> Obligation:
    """`idle` holds where the kernel writes no output at all, so that no flag has merely switched this one off."""
    name, inputs = box.region.name, sorted(symbols(idle), key=show)
    return Obligation(
        t.both(box.context, idle),
        f"`{name}` is never written, since the kernel stores nothing on this input",
        inputs,
        "write it on that path too, or refuse such an input",
        box.pairing,
        kernel_places(subject, box.layout.pieces[0].access.calls, f"writes `{name}` only if {brief(box.enabled)}"),
        excuse=lambda: Excuse(Basis.STATED, inputs, brief(box.enabled)),
    )


def on_data(subject: Subject, box: Box) -> Obligation | None:
    """For a box that the host sizes and that is covered if every test of data passes."""
    pairing, pieces = box.pairing, box.layout.pieces
    placing = {*symbols(*(c for side in box.sides for c in side.dimension.coordinates))}
    for piece in pieces:
        # Within a loop, some round may pass the test.
        used = (symbol for symbol in subterms([piece.guard], t.THREAD) if symbol in piece.variables)
        if piece.guard.kinds & t.LOST or any(piece.variables[s].role == "loop" and s not in placing for s in used):
            return None
    guards = ((w, Rewriter(w.values, t.THREAD)(pairing.bind(w.piece.guard))) for w in box.writers)
    written = t.any_of(t.all_of([writer.launched, guard, writer.lands]) for writer, guard in guards)
    name = box.region.name
    return Obligation(
        t.all_of([box.context, box.inside, box.enabled, t.negate(t.either(written, box.elsewhere))]),
        f"an element of `{name}` is left as it was where a test of data fails, and nothing else fills it",
        [side.extent.size for side in box.sides],
        "store a value on the other path too",
        pairing,
        kernel_places(subject, pieces[0].access.calls, f"writes `{name}` only on some data"),
        excuse=lambda: Excuse(Basis.INTENT, (), "that the elements which are skipped are never read"),
        on_data=True,
    )


def before_start(subject: Subject, box: Box, start: Term) -> Obligation:
    name, unit = box.region.name, "texel" if box.region.space == "texture" else "byte"
    return Obligation(
        t.both(box.context, t.at_least(start, 1)),
        lambda model: f"nothing writes `{name}` before {unit} {model(start)}",
        [start],
        "begin the host's loop with the first slice, or fill that one otherwise",
        box.pairing,
        kernel_places(subject, box.layout.pieces[0].access.calls, f"writes `{name}`"),
        excuse=Excuse,
    )


def after_end(subject: Subject, box: Box, volume: Term, output: Output) -> Obligation:
    assert output.length is not None
    name, room, pairing = box.region.name, output.length.room, box.pairing
    short = t.all_of([box.context, box.enabled, t.less(volume, room)])
    return Obligation(
        short,
        lambda model: f"at most {model(volume)} of the {model(room)} bytes of `{name}` are written",
        [volume, room],
        "the host sizes the buffer for more than the kernel writes, and nothing else fills it",
        pairing,
        kernel_places(subject, box.layout.pieces[0].access.calls, f"writes `{name}`"),
        excuse=lambda: even_sizes(pairing, box.context, short, sizes_in(room)) or Excuse(),
    )


def idle_axes(subject: Subject, case: Pairing, pieces: Sequence[Piece]) -> Iterator[Obligation]:
    """A launch that repeats itself along an axis is not what its author meant."""
    flags = all(piece.guard.kinds & t.DATA and not piece.offset.kinds & t.THREAD for piece in pieces)
    if flags or any(piece.access.atomic or piece.offset.kinds & t.DATA for piece in pieces):
        return
    used = {
        axis
        for piece in pieces
        for symbol in subterms([piece.offset, piece.guard], t.THREAD)
        if symbol in piece.variables and piece.variables[symbol].role != "local"
        for axis in piece.variables[symbol].axes
    }
    for axis, count, width in zip(AXES, case.grid, case.group, strict=True):
        several = t.less(width if case.launch.counts_threads else t.ONE, count)
        if axis not in used and several is not t.FALSE:
            yield Obligation(
                several,
                f"every threadgroup along {axis} writes the same elements",
                [count],
                f"the kernel takes no index from grid.{axis}; an axis may be swapped on one side",
                case,
                kernel_places(subject, pieces[0].access.calls, f"does not depend on {axis}"),
                excuse=lambda: Excuse(Basis.INTENT),
            )
