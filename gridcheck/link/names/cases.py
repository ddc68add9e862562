"""Case analysis under one launch's condition, cheap enough to run once for each of thousands of kernel names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gridcheck.budget import spend
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter
from gridcheck.symbolic.solver import Model, Solver
from gridcheck.symbolic.terms import Term

_SMALL_RANGE = 160
_LARGE = 1 << 17  # a number that can be this large is not worth listing


@dataclass(frozen=True, slots=True, eq=False)
class NameCase:
    """`allowed` lists the values left to symbols that have few.

    `rest` holds the other conjuncts, with single values put in. It says of each whether it is the case's own, rather
    than what remains of the launch's condition.
    """

    allowed: Mapping[Term, frozenset[int]]
    rest: Mapping[Term, bool]


class Cases:
    """`root` is the case in which only the launch's condition is known, or None if that is plainly false."""

    def __init__(self, solver: Solver, context: Term) -> None:
        self._solver = solver
        self.support = solver.support
        self._reduced: dict[tuple[Term, frozenset[tuple[Term, int]]], Term] = {}
        self._filtered: dict[tuple[Term, frozenset[int] | None], frozenset[int] | None] = {}
        self._members: dict[tuple[Term, frozenset[int]], Term] = {}
        self._points: dict[tuple[Term, int], Model] = {}
        self._possible: dict[object, bool] = {}
        self.root = self.narrow(NameCase({}, {}), context, own=False)

    def reduce(self, case: NameCase, term: Term) -> Term:
        """The term with the symbols that have a single value replaced by it."""
        return self._reduce(case.allowed, term)

    def _reduce(self, allowed: Mapping[Term, frozenset[int]], term: Term) -> Term:
        pins = [(s, *values) for s in self.support(term) if len(values := allowed.get(s, ())) == 1]
        return self.pinned(term, frozenset(pins)) if pins else term  # type: ignore[arg-type]

    def pinned(self, term: Term, pins: frozenset[tuple[Term, int]]) -> Term:
        """The term with these values put in."""
        result = self._reduced.get((term, pins))
        if result is None and len(pins) == len(self.support(term)):
            model = self._at(*min(pins)) if len(pins) == 1 else Model(dict(pins))
            result = self._reduced[term, pins] = t.const(model(term))
        elif result is None:
            # Other symbols stay as they are, even those that are functions of a pinned one.
            known = {s: s for s in self.support(term)} | {s: t.const(value) for s, value in pins}
            result = self._reduced[term, pins] = Rewriter(known)(term)
        return result

    def narrow(self, case: NameCase, condition: Term, own: bool = True) -> NameCase | None:
        """The part of the case where the condition holds, or None if there plainly is none."""
        condition = self.reduce(case, condition)
        if condition.value is not None:
            return case if condition.lo else None
        allowed, rest = dict(case.allowed), dict(case.rest)
        spend(2 + (len(allowed) + len(rest)) // 8)
        waiting = [(condition, own)]
        while waiting:
            spend(2)
            part, mine = waiting.pop()
            part = self._reduce(allowed, part)
            if part is t.FALSE or t.negate(part) in rest:
                return None
            if part.op == "and" or part is t.TRUE:
                waiting += [(inner, mine) for inner in t.conjuncts(part)]
                continue
            symbol, *others = self.support(part)
            values = None if others else self._satisfying(part, symbol, allowed.get(symbol))
            if values is None:
                rest.setdefault(part, mine)
            elif not values:
                return None
            elif values != allowed.get(symbol):
                fresh, allowed[symbol] = symbol not in allowed, values
                if fresh or len(values) == 1:
                    touched = [other for other in rest if symbol in self.support(other)]
                    waiting += [(other, rest.pop(other)) for other in touched]
        return case if allowed == case.allowed and rest == case.rest else NameCase(allowed, rest)

    def within(self, case: NameCase | None, *conditions: Term) -> NameCase | None:
        """The part of the case where the conditions hold, unless no input is in it."""
        for condition in conditions:
            case = case and self.narrow(case, condition)
        return case if case and self.possible(case) else None

    def _satisfying(self, part: Term, symbol: Term, among: frozenset[int] | None) -> frozenset[int] | None:
        key = (part, among)
        if key not in self._filtered:
            candidates = among or _candidates(part, symbol)
            spend(len(among or ()) * (1 + len(part.args) // 8))
            holds = (value for value in candidates or () if self._at(symbol, value)(part))
            self._filtered[key] = None if candidates is None else frozenset(holds)
        return self._filtered[key]

    def _at(self, symbol: Term, value: int) -> Model:
        if (symbol, value) not in self._points:
            self._points[symbol, value] = Model({symbol: value})
        return self._points[symbol, value]

    def _member(self, symbol: Term, values: frozenset[int]) -> Term:
        key = (symbol, values)
        if key not in self._members:
            low, high = min(values), max(values)
            if high - low + 1 == len(values) > 2:
                self._members[key] = t.both(t.at_least(symbol, low), t.less(symbol, high + 1))
            else:
                self._members[key] = t.any_of(t.equal(symbol, value) for value in values)
        return self._members[key]

    def condition(self, case: NameCase) -> Term:
        """What the case adds to the launch's condition."""
        given = self.root.allowed if self.root else {}
        members = [self._member(s, values) for s, values in case.allowed.items() if values != given.get(s)]
        return t.all_of([*members, *(part for part, own in case.rest.items() if own)])

    def whole(self, case: NameCase) -> Term:
        """The case together with the launch's condition."""
        return t.all_of([*(self._member(*item) for item in case.allowed.items()), *case.rest])

    def possible(self, case: NameCase) -> bool:
        """False only if no input is in the case. Groups of conjuncts that share no symbol are asked about apart."""
        used = frozenset().union(*map(self.support, case.rest))
        key = (frozenset(case.rest), frozenset(item for item in case.allowed.items() if item[0] in used))
        if key not in self._possible:
            self._possible[key] = all(self._group_possible(case, *group) for group in self._groups(case.rest))
        return self._possible[key]

    def _groups(self, parts: Iterable[Term]) -> list[tuple[frozenset[Term], list[Term]]]:
        groups: list[tuple[frozenset[Term], list[Term]]] = []
        for part in parts:
            used, members, apart = self.support(part), [part], []
            for group in groups:
                if group[0].isdisjoint(self.support(part)):
                    apart.append(group)
                else:
                    used, members = used | group[0], members + group[1]
            groups = [*apart, (used, members)]
        return groups

    def _group_possible(self, case: NameCase, used: frozenset[Term], parts: list[Term]) -> bool:
        members = [self._member(symbol, case.allowed[symbol]) for symbol in used if symbol in case.allowed]
        return self._solver.possible(t.TRUE, *parts, *members)

    def values(self, case: NameCase, term: Term, limit: int) -> list[int] | None:
        """Every value that the term takes in the case, or None if there may be more than `limit`."""
        if term in case.allowed:
            return sorted(case.allowed[term]) if len(case.allowed[term]) <= limit else None
        query = self._solver.related(self.whole(case), term)
        if term.hi > _LARGE and not term.finite and self._solver.possible(t.TRUE, query, t.at_least(term, _LARGE)):
            return None
        found: list[int] = []
        while self._solver.possible(t.TRUE, query):
            model = self._solver.attempt(query)
            if model is None or len(found) == limit:
                return None
            found.append(model(term))
            query = t.both(query, t.negate(t.equal(term, found[-1])))
        return sorted(found)


def _candidates(part: Term, symbol: Term) -> Iterable[int] | None:
    """A few values among which are all that satisfy a condition on one symbol."""
    if part.op == "eq":
        poly = t.polynomial(part.args[0])
        if poly.keys() <= {(), (symbol,)}:
            return [v for v in [-poly.get((), 0) // poly[symbol,]] if symbol.lo <= v <= symbol.hi]
    if symbol.hi - symbol.lo <= _SMALL_RANGE:
        return range(symbol.lo, symbol.hi + 1)
    inner = [_candidates(arg, symbol) for arg in part.args] if part.op in ("and", "or") else [None]
    listed = [values for values in inner if values is not None]
    if not listed or (part.op == "or" and len(listed) < len(inner)):
        return None
    return {value for values in listed for value in values}


def union(conditions: list[Term]) -> Term:
    """The disjunction, with the conjuncts that all of them have kept outside it."""
    if len(conditions) == 1:
        return conditions[0]
    common = set(t.conjuncts(conditions[0])).intersection(*map(t.conjuncts, conditions))
    rests = (t.all_of(part for part in t.conjuncts(condition) if part not in common) for condition in conditions)
    return t.all_of([*common, t.any_of(rests)])
