"""A list that threads fill through a counter, which must have room for as many as can draw a number."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.room import stated_length
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds, without_data
from gridcheck.proof.verdict.excuses import Excuse, unrelated_sizes
from gridcheck.proof.verdict.grade import Basis
from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import POSITION, Access
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import substitute, symbols
from gridcheck.symbolic.terms import Term


def overfull_lists(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    stores = pairing.footprint.outputs
    draws = {each.value: each for each in stores if each.atomic and each.value and not each.offset.kinds & t.THREAD}
    for store in stores if draws else ():
        drawn = symbols(store.offset, kinds=t.DATA)
        if len(drawn) == 1 and (own := draws.get(drawn[0])) and drawn[0] not in symbols(store.guard):
            alike = [each for each in draws.values() if (each.region, each.offset) == (own.region, own.offset)]
            yield from _overfull(subject, pairing, store, drawn[0], alike)


def _overfull(
    subject: Subject, pairing: Pairing, store: Access, number: Term, draws: list[Access]
) -> Iterator[Obligation]:
    """Where only upper bounds stop a thread, all those before it draw too, once at each place that it does."""
    guard, count, length = store.guard, 0, stated_length(store.region, pairing)
    for draw in draws:
        if t.both(guard, draw.guard) is not t.FALSE and pairing.solver.possible(t.TRUE, guard, draw.guard):
            guard, count = t.both(guard, draw.guard), count + 1
    tests = (test for test in t.conjuncts(without_data(guard)) if test.kinds & t.THREAD)
    if length is None or not all(any(bound.always for bound in bounds(test)) for test in tests):
        return
    last = t.product(position + 1 for position in POSITION) * count - 1
    domain, (runs, place) = pairing.on_threads(without_data(guard), substitute(store.offset, {number: last}))
    reach = {size for size in sizes_in(*pairing.grid) if not size.kinds & t.DATA}
    if sizes_in(length.room) - reach and unrelated_sizes(pairing.context, reach, sizes_in(length.room)):
        return  # a capacity that the caller chooses, knowing the data
    name = store.region.name
    yield Obligation(
        t.all_of([domain, runs, t.less(length.room, place + store.size)]),
        lambda model: f"a counter lets `{name}` be written past the {model(length.room)} bytes that the host provides",
        [*pairing.grid, length.room],
        "test the number that is drawn against the capacity, or make room for every increment",
        pairing,
        kernel_places(subject, store.calls, f"writes `{name}`"),
        excuse=lambda: Excuse(Basis.INTENT, (), "that the data never lets so many threads draw"),
        on_data=True,
    )
