"""Whether the stores have room: within the length of their buffer, and within the pitch of their rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from itertools import pairwise

from gridcheck.proof.coverage.claim import Box
from gridcheck.proof.coverage.wording import kernel_places
from gridcheck.proof.layout.evidence import known_lengths, sizes_in
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.proof.verdict.obligations import Obligation
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import is_bounded
from gridcheck.records.footprint import Access
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term

_OPAQUE = t.DATA | t.LOST


def spills(subject: Subject, box: Box) -> Iterator[Obligation]:
    """For a box that is proved to be filled exactly. Its guards may agree with the grid, and both ask for too much."""
    if not any(side.evidence.counted or side.dimension.placed for side in box.sides):
        yield from _past_length(subject, box)
        yield from _past_pitch(subject, box)


def _past_length(subject: Subject, box: Box) -> Iterator[Obligation]:
    pairing, name = box.pairing, box.region.name
    bound = buffer_of(box.region, pairing)
    if not bound or pairing.any_size:
        return
    lengths = [pairing.narrow(length) for length in known_lengths(bound.buffer, pairing)]
    start, allocated = pairing.narrow(bound.offset), bound.buffer in pairing.run.lengths
    if not lengths or any(term.kinds & _OPAQUE for term in (start, *lengths)):
        return
    extents, most = [side.extent.size for side in box.sides], reduce(t.maximum, lengths)
    for access, made, end in _ends(box):
        measured = {size for size in sizes_in(end, *extents) if not size.kinds & t.THREAD}
        if not end.kinds & _OPAQUE and any(_is_comparable(box, each - start, measured, allocated) for each in lengths):
            yield Obligation(
                t.all_of([box.context, made, t.less(most, start + end)]),
                partial(_too_long, name, start + end, most),
                [*extents, start, *lengths],
                "the buffer's length, its offset or the size of an element differs between the two sides",
                pairing,
                kernel_places(subject, access.calls, f"writes `{name}`"),
                "error",
            )


def _too_long(name: str, end: Term, length: Term, model: Model) -> str:
    return f"the stores to `{name}` need {model(end)} bytes, and the host provides for {model(length)}"


def _past_pitch(subject: Subject, box: Box) -> Iterator[Obligation]:
    """In `row * rows + column`, the stride is the extent of the wrong side. It is no pitch that callers choose."""
    for inner, outer in pairwise(box.sides):
        width, count = inner.extent.size, outer.extent.size
        crossed = any(each.source == "stride" and each.size is count for each in inner.evidence.declared)
        if crossed and count.value is None and inner.extent.source == "guard":
            yield Obligation(
                t.all_of([box.context, box.enabled, t.less(t.ONE, count), t.less(count, width)]),
                f"the {outer.name} of `{box.region.name}` overlap: their stride is their own number, `{show(count)}`",
                [width, count],
                f"step by the number of {inner.name}; this holds only if callers ensure {show(width)} <= {show(count)}",
                box.pairing,
                kernel_places(subject, box.layout.pieces[0].access.calls, f"writes `{box.region.name}`"),
                "warning",
            )


def _ends(box: Box) -> Iterator[tuple[Access, Term, Term]]:
    """A store, when it is made, and the byte after it. Of a box with strides, only the far corner matters."""
    bind, layout = box.pairing.bind, box.layout
    if layout.exact:
        sizes = [side.extent.size for side in box.sides]
        strides = [bind(side.dimension.stride or t.ZERO) for side in box.sides]
        last = bind(layout.base) + t.total(stride * (size - 1) for stride, size in zip(strides, sizes, strict=True))
        yield layout.pieces[0].access, t.all_of([box.enabled, *(t.at_least(s, 1) for s in sizes)]), last + layout.unit
    else:
        for piece in layout.pieces:
            yield piece.access, box.runs(piece), bind(piece.offset) + piece.access.size


def _is_comparable(box: Box, room: Term, measured: set[Term], allocated: bool) -> bool:
    """A capacity made from other inputs may be enough for reasons out of view, and `length > 0` is no capacity."""
    own = sizes_in(room)
    if not own <= measured:
        return False
    return all(allocated and is_bounded(size, box.context) for size in measured - own) and (allocated or bool(own))
