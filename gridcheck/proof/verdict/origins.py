"""Where the inputs of a witness come from, which says how far the code in view answers for their values."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import comes_from
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.state import enumerated_by
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term

_UNBOUNDED = (1 << 31) - 1
_MOST_DOUBLINGS = 65


class Origin(Enum):
    BOUNDED = auto()  # the code checks it, so that is where its other demands would be too
    DEVICE = auto()  # the GPU chooses it
    PARAMETER = auto()  # a caller that is not in view chooses it
    STATE = auto()  # it is read from an object, whose invariants are not in view
    DATA = auto()  # it is read from a buffer
    LOST = auto()  # the analysis could not follow it


def is_bounded(symbol: Term, context: Term) -> bool:
    """Whether the host refuses, or treats otherwise, large values of an input."""
    return symbol.hi < _UNBOUNDED or symbol in _bounded_by(context)


@lru_cache(maxsize=1024)
def _bounded_by(context: Term) -> frozenset[Term]:
    """The inputs that are held to a list of values, to a number, or to other inputs that are."""
    found = enumerated_by(context)
    tests = [t.polynomial(part.args[0]) for part in t.conjuncts(context) if part.op == "ge"]
    known = -1
    while known < len(found):
        known = len(found)
        for poly in tests:
            above = (atom for monomial, c in poly.items() if c > 0 for atom in monomial if atom not in found)
            if max(poly.get((), 0), 0) + sum(atom.hi for atom in above) < _UNBOUNDED:
                found.update(atom for monomial, c in poly.items() if c < 0 for atom in monomial)
    return frozenset(found)


def origin_of(subject: Subject, symbol: Term, context: Term) -> Origin:
    if symbol.kinds & t.LOST:
        return Origin.LOST
    if symbol.kinds & t.DATA or symbol in subject.counts:
        return Origin.DATA
    if symbol in subject.run.device_limits:
        return Origin.DEVICE
    if subject.run.entry.name == "main" and comes_from(symbol, subject.run.parameters):
        return Origin.BOUNDED  # The program's user may pass anything that the program lets through.
    # What a config declares narrows an input, but is no check that the code makes.
    declared = subject.knowledge.range_of(show(symbol)) is not None or subject.facts(symbol)
    if not declared and (is_bounded(symbol, context) or _is_tested_for_remainder(subject, symbol, context)):
        return Origin.BOUNDED
    return Origin.PARAMETER if symbol.role is Role.NAMED else Origin.STATE


def origins_of(subject: Subject, context: Term, terms: Iterable[Term]) -> set[Origin]:
    return {origin_of(subject, size, context) for size in sizes_behind(context, terms)}


def sizes_behind(context: Term, terms: Iterable[Term]) -> set[Term]:
    """What a host loop has counted up to is as free as the sizes that stopped it, so those are included."""
    sizes = {size for size in sizes_in(*terms) if not size.kinds & t.THREAD}
    counted = {size for size in sizes if size.role is Role.MADE and size.hi < _MOST_DOUBLINGS}
    tests = (test for test in t.conjuncts(context) if test.op == "ge") if counted else ()
    sizes.update(*(sizes_in(test.args[0]) for test in tests if not counted.isdisjoint(symbols(test))))
    return {size for size in sizes if not size.kinds & t.THREAD}


def _is_tested_for_remainder(subject: Subject, symbol: Term, context: Term) -> bool:
    """A size of a declared tensor is tested to pick among kernels, which validates nothing."""
    if symbol.role is not Role.NAMED and any(symbol in symbols(*s.extents) for s in subject.run.tensors.values()):
        return False
    return any(part.op == "mod" and part.args[0] is symbol for part in subterms([context]))
