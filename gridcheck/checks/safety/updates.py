"""A compare and store at an index from data. Invented data seldom takes the store, so no run would show it."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import Access, Footprint
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols


def contested(subject: Subject) -> Iterator[Obligation]:
    for pairing in subject.pairings.sampled:
        for store in pairing.footprint.outputs:
            if _keeps_an_extreme(pairing.footprint, store):
                name = store.region.name
                yield Obligation(
                    t.less(t.ONE, t.product([*pairing.grid, *pairing.group])),
                    f"threads update `{name}` without atomics, where data may let two of them meet",
                    [],
                    "use an atomic minimum, maximum or exchange",
                    pairing,
                    kernel_places(subject, store.calls, f"tests and writes `{name}`"),
                    severity="warning",
                    in_kernel=True,
                )


def _keeps_an_extreme(footprint: Footprint, store: Access) -> bool:
    """A test against a constant only marks a place as visited, which two threads may do alike."""
    placing = symbols(store.offset, kinds=t.THREAD)
    if store.atomic or not placing or not all(symbol.kinds & t.DATA for symbol in placing):
        return False
    tests = (symbols(test) for test in t.conjuncts(store.guard) if test.op == "ge")
    return any(
        footprint.source_of(word) == store.region and word.parts == (store.offset,) and other.kinds & t.THREAD
        for used in tests
        for word in used
        for other in used
        if other is not word
    )
