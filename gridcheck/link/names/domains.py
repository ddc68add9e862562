"""Declared domains: inputs that code out of view keeps to the combinations that have kernels."""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from gridcheck.link.names.cases import Cases, NameCase
from gridcheck.link.names.spelling import starting_with
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term


def peer_names(peers: Mapping[str, str], shape: str, names: Sequence[str]) -> list[str]:
    """The names that there would be if a name of this shape had all the kernels that its peers have."""
    pairs = ((own, other) for own, other in peers.items() if shape.startswith(own))
    return sorted(own + name.removeprefix(other) for own, other in pairs for name in starting_with(other, names))


class Projection:
    """The combinations of `members` that occur in the cases that have a kernel. Sets of them are bit masks."""

    def __init__(self, cases: Cases, start: NameCase, members: set[Term], with_kernels: Iterable[NameCase]) -> None:
        self._cases = cases
        self._start = start
        self._members = members
        rows = {cases.condition(own): own for own in map(self._own, with_kernels)}
        self._rows = list(rows)
        self._all = (1 << len(rows)) - 1
        self._spelling: dict[Term, int] = defaultdict(int)  # the rows that say anything of a member
        self._listing: dict[Term, int] = defaultdict(int)  # those that list its values
        self._having: dict[tuple[Term, int], int] = defaultdict(int)  # and those that list one value
        for index, own in enumerate(rows.values()):
            for symbol in self._used(own):
                self._spelling[symbol] |= 1 << index
            for symbol, values in own.allowed.items():
                self._listing[symbol] |= 1 << index
                for value in values:
                    self._having[symbol, value] |= 1 << index
        self._limits: dict[int, Term] = {}
        self.whole = self._limit(self._all)

    def around(self, case: NameCase) -> Term:
        """The domain as it bears on a case. A name that does not spell an input says nothing of its values."""
        own, fitting = self._own(case), self._all
        for symbol in self._used(own):
            fitting &= self._spelling.get(symbol, self._all)
        fitting = fitting or self._all
        for symbol, values in own.allowed.items():
            having = functools.reduce(operator.or_, (self._having.get((symbol, value), 0) for value in values))
            fitting &= having | ~self._listing.get(symbol, 0)
        return self._limit(fitting)

    def excludes(self, case: NameCase, condition: Term) -> bool:
        """Whether the members' values alone put that part of the case outside the domain."""
        if not self._cases.support(condition) <= self._members:
            return False
        allowed = {symbol: values for symbol, values in case.allowed.items() if symbol in self._members}
        narrower = self._cases.narrow(NameCase(allowed, {}), condition)
        return narrower is None or self.around(narrower) is t.FALSE

    def _limit(self, chosen: int) -> Term:
        if chosen not in self._limits:
            rows = (row for index, row in enumerate(self._rows) if chosen >> index & 1)
            self._limits[chosen] = t.any_of(rows) if self._rows else t.TRUE
        return self._limits[chosen]

    def _own(self, case: NameCase) -> NameCase:
        allowed = {s: v for s, v in case.allowed.items() if s in self._members and v != self._start.allowed.get(s)}
        return NameCase(
            allowed, {p: True for p, own in case.rest.items() if own and self._cases.support(p) <= self._members}
        )

    def _used(self, own: NameCase) -> frozenset[Term]:
        return frozenset(own.allowed).union(*map(self._cases.support, own.rest))
