"""Results that may not fit their C type. Terms keep the mathematical value, so these say where that could be wrong."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from gridcheck.ir.nodes import Location
from gridcheck.ir.types import IntType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Object

_RECENT = 4


@dataclass(frozen=True, slots=True)
class Wrap(Object):
    """Where all of `path` holds, `value` is computed in `type`, or `converted` to it."""

    value: Term
    type: IntType
    path: tuple[Term, ...]
    converted: bool
    at: Location = field(compare=False)

    @property
    def overflows(self) -> Term:
        return t.all_of([*self.path, t.less(t.const(self.type.highest), self.value)])


def note(wraps: list[Wrap], new: Wrap) -> None:
    """Of recent values that differ only by a constant, the largest wraps first, and stands for the others."""
    for index in range(max(len(wraps) - _RECENT, 0), len(wraps)):
        old = wraps[index]
        if old.path is new.path and old.type == new.type and (excess := (new.value - old.value).value) is not None:
            wraps[index] = new if excess > 0 else old
            return
    wraps.append(new)


def reaching(wraps: Iterable[Wrap], roots: Iterable[Term]) -> list[Wrap]:
    """The wraps whose value went into one of the terms. Sums are flattened, so a multiple within a sum counts."""
    sums = [t.polynomial(part) for part in subterms(roots, into_symbols=False) if part.op != "const"]

    def is_within(value: t.Polynomial, whole: t.Polynomial) -> bool:
        varying = [(monomial, coefficient) for monomial, coefficient in value.items() if monomial]
        factor = whole.get(varying[0][0], 0) // varying[0][1] if varying else 0
        return factor != 0 and all(whole.get(monomial) == factor * coefficient for monomial, coefficient in varying)

    values = ((wrap, t.polynomial(wrap.value)) for wrap in dict.fromkeys(wraps))
    return [wrap for wrap, value in values if any(is_within(value, whole) for whole in sums)]
