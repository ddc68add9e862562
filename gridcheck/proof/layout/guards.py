"""Takes a guard apart into the bounds that it puts on indices."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term

_MAX_SIDES = 8


class Bound(NamedTuple):
    """`varying + slack < limit`. The first differs between threads; `limit` does so only if it is data, and is a
    number only if it has no symbol.

    `always` says that the guard implies the bound, rather than merely testing it.
    """

    varying: Term
    limit: Term
    slack: int
    always: bool


@lru_cache(maxsize=1 << 14)
def bounds(guard: Term, always: bool = True) -> tuple[Bound, ...]:
    found: Iterable[Bound | None] = ()
    if guard.kinds & t.THREAD and guard.op in ("and", "or"):
        # A bound that only a launch-wide switch can lift still stops the threads wherever it is on.
        binding = guard.op == "and" or sum(bool(part.kinds & t.THREAD) for part in guard.args) == 1
        found = (bound for part in guard.args for bound in bounds(part, always and binding))
    elif guard.kinds & t.THREAD and guard.op in ("ge", "eq", "ne"):
        sides = _sides(guard.args[0], always and guard.op == "ge", _MAX_SIDES)
        found = (_bound(side, implied) for side, implied in sides)
    return tuple(dict.fromkeys(filter(None, found)))


def _sides(term: Term, always: bool, budget: int) -> Iterator[tuple[Term, bool]]:
    """`term >= 0` with each `min`, `max` and choice replaced by its operands."""
    for monomial, coefficient in t.polynomial(term).items():
        atom = monomial[0] if len(monomial) == 1 else t.ZERO
        if atom.op in ("min", "max", "ite") and atom.kinds & t.THREAD and budget > 1:
            both = atom.op != "ite" and (atom.op == "min") == (coefficient > 0)
            for operand in atom.args[-2:]:
                yield from _sides(term + (operand - atom) * coefficient, always and both, budget // 2)
            return
    yield term, always


def varying_part(term: Term) -> Term:
    poly = t.polynomial(term)
    return t.from_polynomial({m: c for m, c in poly.items() if any(atom.kinds & t.THREAD for atom in m)})


def _bound(slackness: Term, always: bool) -> Bound | None:
    poly = t.polynomial(varying_part(slackness))
    varying = t.from_polynomial({m: c for m, c in poly.items() if not any(atom.kinds & t.DATA for atom in m)})
    signs = {coefficient > 0 for coefficient in t.polynomial(varying).values()}
    if len(signs) != 1:
        return None
    if signs == {True}:
        slackness, varying, always = -slackness - 1, -varying, False
    index = -varying
    limit = slackness + index + 1
    constant = 0 if limit.value is not None else t.polynomial(limit).get((), 0)
    return Bound(index, limit - constant, -constant, always)


def without_data(guard: Term) -> Term:
    """The guard for data that lets every test pass."""

    def drop(term: Term) -> Term:
        if term.op in ("and", "or"):
            return (t.all_of if term.op == "and" else t.any_of)(map(drop, term.args)) if term.kinds & t.DATA else term
        return t.TRUE if term.kinds & t.DATA else term

    return drop(guard)


def tests_of_data(guard: Term) -> Iterator[Term]:
    """The single comparisons in a guard that depend on data."""
    if guard.kinds & t.DATA and guard.op in ("and", "or"):
        yield from (test for part in guard.args for test in tests_of_data(part))
    elif guard.kinds & t.DATA:
        yield guard


def tests_of_place(guard: Term) -> Iterator[Term]:
    """The conjuncts that differ between threads, and by nothing but where they are."""
    return (part for part in t.conjuncts(guard) if part.kinds & (t.THREAD | t.DATA | t.LOST) == t.THREAD)


def uniform_part(guard: Term) -> Term:
    """The conjuncts that are the same for all threads."""
    return t.all_of(part for part in t.conjuncts(guard) if not part.kinds & t.THREAD)


def uniform_alternatives(test: Term) -> Term:
    """The ways to pass a test that are the same for all threads."""
    return t.any_of(part for part in (test.args if test.op == "or" else (test,)) if not part.kinds & t.THREAD)
