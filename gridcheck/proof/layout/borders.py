"""Tests by which a kernel leaves out elements for where they lie: a border, a triangle, every other cell."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping

from gridcheck.proof.layout.guards import varying_part
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term


def border_tests(guard: Term, leading: Collection[Term], placing: Collection[Term]) -> Iterator[Term]:
    """The conjuncts that exclude by position, and are no upper bound on an index.

    `placing` are the variables of an element's coordinates, and `leading` the most significant of each. A test without
    one of those is about a place within a tile, and a test of any other variable chooses among threads.
    """
    for test in t.conjuncts(guard):
        used = {*symbols(test, kinds=t.THREAD)}
        positional = not used.isdisjoint(leading) and used <= {*placing} and not test.kinds & (t.DATA | t.LOST)
        if positional and _excludes_within(test):
            yield test


def last_places(bind: Callable[[Term], Term], guard: Term, sizes: Mapping[Term, Term]) -> Iterator[Term]:
    """The conjuncts that stop one of the variables a fixed number of places before its size."""
    for test in (test for test in t.conjuncts(guard) if test.op == "ge"):
        for variable, size in sizes.items():
            if ((size - 1 - variable - bind(test.args[0])).value or 0) > 0:
                yield test


def _excludes_within(test: Term) -> bool:
    moving = [part for part in test.args if part.kinds & t.THREAD] if test.op in ("and", "or") else []
    if moving:
        return all(map(_excludes_within, moving))
    if test.op == "ge":
        steps = t.polynomial(varying_part(test.args[0]))
        plain = all(atom.op not in ("min", "max", "ite") for monomial in steps for atom in monomial)
        return plain and any(coefficient > 0 for coefficient in steps.values())
    return test.op in ("eq", "ne")
