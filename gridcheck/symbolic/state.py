"""The heap and path condition of the paths that are being followed together."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Value, merge

RESULT = "result"  # the heap cell that carries a value through a merge


@dataclass(slots=True)
class State:
    """`path` lists conditions in the order met, so that two states agree up to the branch that parted them."""

    heap: dict[Hashable, Value] = field(default_factory=dict)
    path: tuple[Term, ...] = ()
    known: frozenset[Term] = frozenset()
    alive: bool = True

    @property
    def condition(self) -> Term:
        return t.all_of(self.path) if self.alive else t.FALSE

    def copy(self) -> State:
        return State(dict(self.heap), self.path, self.known, self.alive)

    def decide(self, condition: Term) -> Term:
        """TRUE or FALSE if the path already settles the condition; otherwise the condition."""
        if condition in self.known:
            return t.TRUE
        if condition.value is None:
            if t.negate(condition) in self.known:
                return t.FALSE
            if condition.op in ("and", "or"):
                parts = [self.decide(part) for part in condition.args]
                return t.all_of(parts) if condition.op == "and" else t.any_of(parts)
        return condition

    def assume(self, condition: Term) -> None:
        if condition is t.FALSE:
            self.alive = False
        elif condition is not t.TRUE:
            self.path += (condition,)
            self.known |= {condition, *t.conjuncts(condition)}

    def fork(self, condition: Term) -> State:
        """Split off the paths on which the condition holds, and keep the others."""
        taken = self.copy()
        taken.assume(condition)
        self.assume(t.negate(condition))
        return taken

    def leave(self) -> State:
        """Hand over all paths, as a `return` or `break` does."""
        gone = State(self.heap, self.path, self.known, self.alive)
        self.heap, self.alive = dict(self.heap), False
        return gone


def join(states: list[State], initial: Callable[[Hashable], Value], depth: int = 0) -> State:
    """Merge states whose paths exclude each other. `initial` gives the value of a cell that one has not touched."""
    alive = [state for state in states if state.alive]
    if len(alive) < 2:
        return alive[0] if alive else states[-1]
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


def _join_pair(first: State, second: State, depth: int, initial: Callable[[Hashable], Value]) -> State:
    mine, theirs = first.path[depth:], second.path[depth:]
    if mine and theirs and mine[0] is t.negate(theirs[0]):
        selector = mine[0]
        remaining = t.choose(selector, t.all_of(mine[1:]), t.all_of(theirs[1:]))
    else:
        selector = t.all_of(mine)
        remaining = t.either(selector, t.all_of(theirs))
    heap, other = first.heap, second.heap
    for cell, value in other.items():
        current = heap.get(cell, first)
        if current is not value:
            heap[cell] = merge(selector, initial(cell) if current is first else current, value)  # type: ignore[arg-type]
    if len(heap) > len(other):
        for cell in [cell for cell in heap if cell not in other]:
            heap[cell] = merge(selector, heap[cell], initial(cell))
    result = State(heap, first.path[:depth], first.known & second.known)
    result.assume(remaining)
    return result
