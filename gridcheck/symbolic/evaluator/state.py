"""The heap and path condition of the paths that are being followed together."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache

from gridcheck.budget import spend
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Value, merge

RESULT = "result"  # the heap cell that carries a value through a merge


@cache
def is_one_of(term: Term, values: tuple[int, ...]) -> Term:
    return t.any_of(t.equal(term, value) for value in values)


@cache
def one_of(condition: Term) -> tuple[Term, frozenset[int]] | None:
    """The term and its values, if the condition says that a term is one of some constants."""
    if condition.op == "eq":
        constant = t.polynomial(condition.args[0]).get((), 0)
        tested = condition.args[0] - constant
        return None if tested.op == "sum" else (tested, frozenset([-constant]))
    parts = [one_of(part) for part in condition.args] if condition.op == "or" else [None]
    if parts[0] is None or any(part is None or part[0] is not parts[0][0] for part in parts):
        return None
    return parts[0][0], frozenset(value for part in parts if part for value in part[1])


def enumerated_by(condition: Term) -> set[Term]:
    """The terms that the condition holds to a list of constants."""
    return {tested[0] for tested in map(one_of, t.conjuncts(condition)) if tested}


@dataclass(slots=True)
class State:
    """`path` lists conditions in the order met, so that two states agree up to the branch that parted them.

    `domains` holds the values that the path leaves to a term, where it lists them. It is replaced, never changed.
    """

    heap: dict[Hashable, Value] = field(default_factory=dict)
    path: tuple[Term, ...] = ()
    known: frozenset[Term] = frozenset()
    alive: bool = True
    domains: dict[Term, frozenset[int]] = field(default_factory=dict)

    @property
    def condition(self) -> Term:
        return t.all_of(self.path) if self.alive else t.FALSE

    def copy(self) -> State:
        return State(dict(self.heap), self.path, self.known, self.alive, self.domains)

    def become(self, other: State) -> State:
        """Take over another state. An expression leaves the same object current, since its caller may be holding it."""
        self.heap, self.path, self.known = other.heap, other.path, other.known
        self.alive, self.domains = other.alive, other.domains
        return self

    def decide(self, condition: Term, depth: int = 3) -> Term:
        """TRUE or FALSE if the path already settles the condition; otherwise the condition."""
        if condition in self.known:
            return t.TRUE
        if condition.value is None:
            if t.negate(condition) in self.known:
                return t.FALSE
            if self.domains and (settled := self._by_domain(condition)) is not None:
                return settled
            if depth and condition.op in ("and", "or"):
                parts = tuple([self.decide(part, depth - 1) for part in condition.args])
                if parts == condition.args:
                    return condition
                return t.all_of(parts) if condition.op == "and" else t.any_of(parts)
        return condition

    def _by_domain(self, condition: Term) -> Term | None:
        denied = condition.op == "ne"
        tested = one_of(t.negate(condition) if denied else condition)
        possible = self.domains.get(tested[0]) if tested else None
        if tested is None or possible is None or not (possible <= tested[1] or possible.isdisjoint(tested[1])):
            return None
        return t.TRUE if (possible <= tested[1]) != denied else t.FALSE

    def assume(self, condition: Term) -> None:
        if condition is t.FALSE:
            self.alive = False
        elif condition is not t.TRUE:
            self.path += (condition,)
            self.known |= {condition, *t.conjuncts(condition)}
            for part in t.conjuncts(condition):
                denied = part.op == "ne"
                if (tested := one_of(t.negate(part) if denied else part)) and (not denied or tested[0] in self.domains):
                    old = self.domains.get(tested[0], tested[1])
                    self.domains = {**self.domains, tested[0]: old - tested[1] if denied else old & tested[1]}

    def learn(self, condition: Term) -> None:
        """Let later tests rely on a condition that is not worth carrying in the path."""
        if condition not in self.known and condition.value is None and t.negate(condition) not in self.known:
            self.known |= {condition}

    def fork(self, condition: Term) -> State:
        """Split off the paths on which the condition holds, and keep the others."""
        taken = self.copy()
        taken.assume(condition)
        self.assume(t.negate(condition))
        return taken

    def leave(self) -> State:
        """Hand over all paths, as a `return` or `break` does."""
        gone = State(self.heap, self.path, self.known, self.alive, self.domains)
        self.heap, self.alive = dict(self.heap), False
        return gone


def join(states: list[State], initial: Callable[[Hashable], Value], depth: int = 0) -> State:
    """Merge states whose paths exclude each other. `initial` gives the value of a cell that one has not touched."""
    alive = [state for state in states if state.alive]
    if len(alive) < 2:
        return alive[0] if alive else states[-1]
    if len(alive) == 2 and (depth := _parting(alive[0].path, alive[1].path, depth)) < min(len(s.path) for s in alive):
        return _join_pair(alive[0], alive[1], depth, initial)
    while True:
        groups: dict[tuple[Term, ...], list[State]] = {}
        for state in alive:
            groups.setdefault(state.path[depth : depth + 1], []).append(state)
        if len(groups) > 1 or () in groups:
            break
        depth += 1
    merged = groups.pop((), []) + [join(group, initial, depth + 1) for group in groups.values()]
    result = merged.pop()
    while merged:
        result = _join_pair(merged.pop(), result, depth, initial)
    return result


def _parting(first: tuple[Term, ...], second: tuple[Term, ...], depth: int) -> int:
    end = min(len(first), len(second))
    while depth < end and first[depth] is second[depth]:
        depth += 1
    return depth


def _join_pair(first: State, second: State, depth: int, initial: Callable[[Hashable], Value]) -> State:
    mine, theirs = first.path[depth:], second.path[depth:]
    if mine and theirs and mine[0] is t.negate(theirs[0]):
        selector = mine[0]
        remaining = t.choose(selector, t.all_of(mine[1:]), t.all_of(theirs[1:]))
    else:
        selector = t.all_of(mine)
        remaining = t.either(selector, t.all_of(theirs))
    heap, other = first.heap, second.heap
    spend(4 + (len(other) + len(first.known)) // 32)
    for cell, value in other.items():
        current = heap.get(cell, first)
        if current is not value:
            heap[cell] = merge(selector, initial(cell) if current is first else current, value)  # type: ignore[arg-type]
    if len(heap) > len(other):
        for cell in [cell for cell in heap if cell not in other]:
            heap[cell] = merge(selector, heap[cell], initial(cell))
    result = State(heap, first.path[:depth], first.known & second.known, domains=first.domains)
    if first.domains is not second.domains:
        result.domains = {key: own | second.domains[key] for key, own in first.domains.items() if key in second.domains}
    result.assume(remaining)
    return result
