"""Declared domains: inputs that code out of view keeps to the combinations that have kernels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from gridcheck.link.cases import Case, Cases
from gridcheck.link.spelling import starting_with
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term


def peer_names(peers: Mapping[str, str], shape: str, names: Sequence[str]) -> list[str]:
    """The names that there would be if a name of this shape had all the kernels that its peers have."""
    pairs = ((own, other) for own, other in peers.items() if shape.startswith(own))
    return sorted(own + name.removeprefix(other) for own, other in pairs for name in starting_with(other, names))


class Projection:
    """The combinations of `members` that occur in the cases that have a kernel."""

    def __init__(self, cases: Cases, start: Case, members: set[Term], with_kernels: Iterable[Case]) -> None:
        self._cases = cases
        self._start = start
        self._members = members
        self._rows: dict[frozenset[Term], dict[Term, None]] = {}
        self._limits: dict[frozenset[Term], Term] = {}
        for case in with_kernels:
            own = self._own(case)
            self._rows.setdefault(self._used(own), {})[cases.condition(own)] = None
        self.whole = self._limit(frozenset())

    def around(self, case: Case) -> Term:
        """The domain as it bears on a case. A name that does not spell an input says nothing of its values."""
        return self._limit(self._used(self._own(case)))

    def _limit(self, used: frozenset[Term]) -> Term:
        if used not in self._limits:
            spelled = used & frozenset().union(*self._rows)
            groups = [rows for key, rows in self._rows.items() if spelled <= key] or self._rows.values()
            self._limits[used] = t.any_of(row for rows in groups for row in rows) if groups else t.TRUE
        return self._limits[used]

    def _own(self, case: Case) -> Case:
        allowed = {s: v for s, v in case.allowed.items() if s in self._members and v != self._start.allowed.get(s)}
        return Case(
            allowed, {p: True for p, own in case.rest.items() if own and self._cases.support(p) <= self._members}
        )

    def _used(self, own: Case) -> frozenset[Term]:
        return frozenset(own.allowed).union(*map(self._cases.support, own.rest))
