"""Reads a grid size back into the extent and the tile that the host computed it from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.terms import Term


class Numerator(NamedTuple):
    """Each step along the axis is meant to cover `divisor` of `total`."""

    total: Term
    divisor: Term

    @property
    def plain(self) -> bool:
        """A size that is off by a number, such as `n - 1` or `n + 1`, is as likely a slip as an extent."""
        poly = t.polynomial(self.total)
        constant = poly.pop((), 0)
        computed = len(poly) > 1 or any(atom.op != "sym" for monomial in poly for atom in monomial)
        spare_tile = constant == self.divisor.value != 1
        return not poly or not constant or (constant > 0 and computed and not spare_tile)


def numerators(size: Term, written: Mapping[Term, tuple[Term, Term]]) -> list[Numerator]:
    """The readings of a size, likeliest first. `written` has the divisions that normal form has simplified away."""
    if size.op == "const" and len(size.args) == 3:
        return rounded(*map(t.const, size.args[1:]))
    if size.op in ("min", "max"):
        open_sides = [side for side in size.args if not side.finite and side.hi > 1024]
        if len(open_sides) == 1 and (size.op == "min" or size.lo == 1):
            return numerators(open_sides[0], written)
    if size in written and size.op != "div" and not any(part.op == "div" for part in subterms([size])):
        # Dividing one size by another counts what is left, such as a batch. It says nothing of a tile.
        return [*(rounded(*written[size]) if written[size][1].finite else ()), Numerator(size, t.ONE)]
    return _quotient(size) or [Numerator(size, t.ONE)]


def rounded(top: Term, divisor: Term) -> list[Numerator]:
    """`top / divisor` is a floor, or the ceiling of something smaller."""
    smaller = top - divisor + 1
    if top.value is not None:
        exact = divisor.value and top.lo % divisor.lo == 0
        # The rounder of the two is likelier to be the size.
        totals = [top] if exact else sorted((smaller, top), key=lambda total: -(total.lo & -total.lo))
        return [Numerator(total, divisor) for total in totals if total.lo > 0]
    simpler = len(t.polynomial(smaller)) < len(t.polynomial(top))
    constant = t.polynomial(top).get((), 0)
    return [Numerator(smaller if simpler or (divisor.value and constant >= divisor.lo - 1) else top, divisor)]


def _quotient(size: Term) -> list[Numerator] | None:
    poly = t.polynomial(size)
    found = [(monomial, atom) for monomial in poly for atom in monomial if atom.op == "div"]
    if size.op == "ite" and (size.args[1] - size.args[2]).value in (1, -1):  # n % d ? n / d + 1 : n / d
        return _quotient(t.minimum(size.args[1], size.args[2]))
    for monomial, atom in found:
        top, divisor = atom.args
        factor = t.product(other for other in monomial if other is not atom) * poly[monomial]
        if (step := exact_quotient(divisor, factor)) is None:
            factor = next((f for f in (divisor,) if exact_quotient(size, f) is not None), factor)
            step = exact_quotient(divisor, factor)
        whole = exact_quotient(size, factor) if step is not None else None
        if whole is None or step is None or step.hi < 0:
            continue
        rest = whole - atom
        if rest.op in t.CONDITIONS:  # n / d + (n % d != 0)
            rest = t.ZERO
        elif any(part is atom for part in subterms([rest])):
            continue
        (reading,) = rounded(top + rest * divisor, divisor)[:1]
        inner = _quotient(reading.total) or []
        nested = [Numerator(each.total, each.divisor * step) for each in inner]
        return [Numerator(reading.total, step), *nested]
    return None
