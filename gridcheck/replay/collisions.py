"""Asks the solver for inputs on which two threads meet in a buffer. Only a run of them can show that they race."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import another_thread
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.records.footprint import Access
from gridcheck.replay.shapes import Shapes, admitted
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term

_MOST_PAIRS = 3
_SMALL = 300  # how far above its least value an input may go


def collision(shapes: Shapes) -> Model | None:
    """Boundary shapes make all sizes equal, which hides a pitch that is too small or two slices that overlap."""
    solver = shapes.subject.solver
    for meeting in islice(_meetings(shapes.pairing), _MOST_PAIRS):
        query = t.both(solver.related(shapes.running, meeting), meeting)
        inputs = [each for each in symbols(meeting) if not each.kinds & (t.THREAD | t.HANDLE)]
        small = t.both(query, t.all_of(t.less(each, max(each.lo, 0) + _SMALL) for each in inputs))
        if all(map(shapes.is_answered_for, inputs)) and (found := solver.attempt(small)):
            # In one small threadgroup, the two may share a SIMD group, where a race is only a warning.
            if larger := solver.attempt(small, several := _has_several_groups(shapes.pairing)):
                small, found = t.both(small, several), larger
            least = solver.minimize(small, found, inputs)
            pins = {each: least(each) for each in symbols(query) if not each.kinds & t.THREAD}
            return admitted(solver, shapes.running, pins, firm=True)
    return None


def _has_several_groups(pairing: Pairing) -> Term:
    one = pairing.group if pairing.launch.counts_threads else (t.ONE,) * len(pairing.grid)
    return t.all_of(t.less(least, size) for least, size in zip(one, pairing.grid, strict=True) if size.value is None)


def _meetings(pairing: Pairing) -> Iterator[Term]:
    launched = {*symbols(*pairing.grid, *pairing.group)}
    plain = (each for each in pairing.footprint.accesses if each.region.space == "buffer" and not each.atomic)
    placed = {each: bound for each in plain if (bound := buffer_of(each.region, pairing))}
    written = {bound.buffer for each, bound in placed.items() if each.store}
    placed = {each: bound for each, bound in placed.items() if bound.buffer in written}
    places = {each: pairing.narrow(bound.offset) + pairing.bind(each.offset) for each, bound in placed.items()}
    known = [each for each, place in places.items() if not place.kinds & (t.DATA | t.LOST)]
    for store in (each for each in known if each.store):
        for other in (each for each in known if placed[each].buffer is placed[store].buffer):
            # What tells the two places apart, or else what tells one thread's place from another's.
            apart = places[store] if other is store else places[store] - places[other]
            inputs = {each for each in symbols(apart) if each.kinds == t.INPUT}
            if inputs - launched or (inputs and other is not store):
                yield _meeting(pairing, store, other, placed[store].offset - placed[other].offset)


def _meeting(pairing: Pairing, store: Access, other: Access, ahead: Term) -> Term:
    """The store's buffer is bound `ahead` bytes after the other's."""
    terms = (store.offset, without_data(store.guard), other.offset, without_data(other.guard))
    domain, (stored, stores, touched, touches) = pairing.on_threads(*terms)
    twin = another_thread(symbols(domain, touched, touches, kinds=t.THREAD))
    differ = t.any_of(t.negate(t.equal(each, twin(each))) for each in pairing.threads(*terms).variables)
    overlap = t.within(pairing.narrow(ahead) + stored + store.size - 1 - twin(touched), store.size + other.size - 1)
    return t.all_of([domain, stores, twin(domain), twin(touches), differ, overlap])
