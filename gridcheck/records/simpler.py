"""Symbols that stand for those parts of a launch whose form only hinders a proof."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import count, islice, takewhile

from gridcheck.records.inputs import is_product
from gridcheck.records.launch import Launch
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import length_of

_LARGE = 40  # subterms


def lost_threadgroups(launch: Launch) -> dict[Term, Term]:
    """A long computation of a threadgroup's size, of which a step was lost, may give any size."""
    known = {}
    for size in (size for size in launch.threads if size.kinds & t.LOST):
        if len([*islice(subterms([size], into_symbols=False), _LARGE)]) == _LARGE:
            cause = symbols(size, kinds=t.LOST)[0]
            known[size] = t.symbol(f"a threadgroup's size#{size.rank}x", max(size.lo, 0), size.hi, t.LOST, (cause,))
    return known


def whole_products(condition: Term, used: Collection[Term]) -> dict[Term, Term]:
    """The product of a container's items, where the code fixes their number and reads each."""
    known = {}
    items = {
        part.parts: part
        for part in used
        if part.op == "sym" and part.role is Role.ELEMENT and not part.kinds & t.HANDLE
    }
    for product in filter(is_product, used):
        (container,) = product.parts
        factors = [*takewhile(bool, (items.get((container, t.const(axis))) for axis in count()))]
        if factors and t.equal(length_of(container), len(factors)) in t.conjuncts(condition):
            known[product] = t.product(filter(None, factors))
    return known


def optional_axes(used: Iterable[Term]) -> tuple[dict[Term, Term], Term]:
    """`shape.size() > 2 ? shape[2] : 1` is `shape[2]`, if an axis that is absent counts as 1. None is empty."""
    known, conditions = {}, []
    for choice in sorted((part for part in used if part.op == "ite" and part.args[2] is t.ONE), key=lambda x: x.rank):
        test, axis, _ = choice.args
        if axis.op != "sym":
            continue
        place = [*(axis.parts if axis.role is Role.ELEMENT else axis.parts[0].parts if is_product(axis) else ())]
        if len(place) > 1 and place[1].value is not None and test is t.less(place[1], length_of(place[0])):
            known[choice] = axis
            conditions += [t.at_least(axis, 1), t.either(test, t.equal(axis, 1))]
    return known, t.all_of(conditions)
