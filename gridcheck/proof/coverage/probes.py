"""Where the stores have no pattern to prove, tries a few concrete shapes. It can only refute."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from gridcheck.proof.coverage.box import Box
from gridcheck.proof.coverage.other_launches import is_sole_writer
from gridcheck.proof.coverage.room import stated_length
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds
from gridcheck.proof.layout.tensors import buffer_of, written_shape
from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in
from gridcheck.records.launch import PIPELINE_LIMIT
from gridcheck.records.run import TensorShape
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.solver import Model, SolverLimit
from gridcheck.symbolic.terms import Term

_LEAST_SIZES = (2, 67, 1031)  # the last two are past the usual tiles and threadgroups, and no multiple of any
_MOST_ELEMENTS = 1 << 30  # past it indices may wrap, which is another rule's matter


def unwritten_corner(subject: Subject, box: Box, whole: bool) -> Obligation | None:
    """The last index along an axis that no thread writes, whatever the inputs that the grid does not depend on."""
    pairing, layout = box.pairing, box.layout
    bound = buffer_of(box.region, pairing)
    shape = bound and (written_shape(bound.buffer, layout, pairing) or _flat_shape(box, whole))
    if not (bound and shape and shape.strides) or pairing.launch.loops or not is_sole_writer(subject, box):
        return None
    offsets = [pairing.bind(piece.offset) for piece in layout.pieces]
    if pairing.narrow(bound.offset).value != 0 or layout.base is not t.ZERO:
        return None
    if any(term.kinds & (t.DATA | t.LOST) for term in (*offsets, *map(box.runs, layout.pieces))):
        return None
    inputs = [s for s in symbols(*pairing.grid, *pairing.group) if not s.kinds & t.HANDLE]
    if doubt_in(subject, pairing, *inputs):
        return None
    shape, store = shape.changed(pairing.narrow), layout.pieces[0].access
    with suppress(SolverLimit):
        for model in _models(box, inputs):
            if model(t.product(shape.extents)) > _MOST_ELEMENTS:
                continue
            fixed = t.all_of(t.equal(symbol, model(symbol)) for symbol in inputs)
            fix = Rewriter({symbol: t.const(model(symbol)) for symbol in inputs})
            for axis, (extent, stride) in enumerate(zip(shape.extents, shape.strides, strict=False)):
                # Blocks of quantized values have more elements than steps.
                unit = t.any_of(t.equal(stride, size) for size in (store.scalar, store.size)) if axis == 0 else t.TRUE
                last = model(extent) - 1
                exists = fix(t.both(t.less(t.const(last), extent), unit))
                if last > 0 and _surely_missed(box, fix(box.context), exists, fix(_hit(box, offsets, stride * last))):
                    return _obligation(subject, box, fixed, inputs, axis, last)
    return None


def _flat_shape(box: Box, whole: bool) -> TensorShape | None:
    """One row: all of a buffer that the host sizes, or as far as a guard lets the very index of each store go."""
    pieces, bind = box.layout.pieces, box.pairing.bind
    size, length = pieces[0].access.size, stated_length(box.region, box.pairing)
    tests = [(piece, [b for b in bounds(piece.guard) if b.always and not b.slack]) for piece in pieces]
    limits = [{b.limit for b in own if b.varying * size is piece.offset} for piece, own in tests]
    plain = all(len(t.conjuncts(piece.guard)) == 1 for piece in pieces)
    if whole and length is not None:
        count = floor_div(length.room, t.const(size))
    elif plain and (common := set.intersection(*limits)):
        count = bind(common.pop())
    else:
        return None
    return TensorShape(count, (count,), (t.const(size),))


def _models(box: Box, inputs: list[Term]) -> Iterator[Model]:
    solver = box.pairing.solver
    sizes = sorted(sizes_in(*inputs) - box.pairing.run.enums.keys(), key=lambda size: size.rank)
    for least in _LEAST_SIZES:
        query = box.context
        model = solver.solve_small(query, sizes)
        usual = t.equal(PIPELINE_LIMIT, PIPELINE_LIMIT.hi)
        for wanted in (usual, *(t.at_least(size, least) for size in sizes)):
            if model and (better := model if model(wanted) else solver.attempt(query, wanted)):
                query, model = t.both(query, wanted), better
        if model:
            yield solver.minimize(query, model, sizes)


def _hit(box: Box, offsets: list[Term], address: Term) -> Term:
    pairs = zip(box.layout.pieces, offsets, strict=True)
    return t.any_of(t.both(box.runs(piece), t.within(address - offset, piece.access.size)) for piece, offset in pairs)


def _surely_missed(box: Box, context: Term, exists: Term, hit: Term) -> bool:
    solver = box.pairing.solver
    return solver.implies(context, exists) and not solver.possible(context, hit)


def _obligation(subject: Subject, box: Box, fixed: Term, inputs: list[Term], axis: int, last: int) -> Obligation:
    name = box.region.name
    return Obligation(
        t.both(fixed, box.context),
        f"index {last} along axis {axis} of `{name}` is never written",
        inputs,
        "the kernel reads its place from the grid in another way than the host lays the grid out",
        box.pairing,
        kernel_places(subject, box.layout.pieces[0].access.calls, f"writes `{name}`"),
        "error",
    )
