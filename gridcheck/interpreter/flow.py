"""Values that depend on invented data, and the record of how each was computed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gridcheck.interpreter.scalars import Array, Number

Value = Any  # a Number, a Guess, or a list of those


class Guess:
    """A number that depends on invented data. `node` is its place in the Flow, or 0."""

    __slots__ = ("node", "number")

    def __init__(self, number: Number, node: int = 0) -> None:
        self.number, self.node = number, node


def plain(value: Value) -> Number:
    return value.number if type(value) is Guess else value


def guessed(value: Value) -> Value:
    if type(value) is list:
        return [guessed(item) for item in value]
    return value if type(value) is Guess else Guess(value)


# Given the lanes in which a result matters, the lanes in which an operand does. None stands for the same lanes.
Route = Callable[[Array], Array] | None


class Flow:
    """Each node lists the nodes that it was computed from. Unless `recording`, every node is 0, which has no past."""

    def __init__(self, recording: bool = False) -> None:
        self.recording = recording
        self.nodes: list[Sequence[tuple[int, Route]]] = [()]
        self.decisions: list[tuple[int, Array]] = []  # the nodes that chose a path or an address, in these lanes

    def node(self, sources: Sequence[tuple[int, Route]] = ()) -> int:
        if not self.recording:
            return 0
        self.nodes.append(sources)
        return len(self.nodes) - 1

    def derived(self, number: Number, operands: Sequence[Value], route: Route = None) -> Value:
        """`number`, as the result of an operation on `operands`."""
        sources = [(operand.node, route) for operand in operands if type(operand) is Guess]
        if len(sources) == 1 and route is None:
            return Guess(number, sources[0][0])
        return Guess(number, self.node(sources)) if sources else number

    def apply(self, function: Callable[..., Number], *operands: Value) -> Value:
        """An operation within each lane."""
        if Guess not in map(type, operands):
            return function(*operands)
        return self.derived(function(*map(plain, operands)), operands)

    def comes_from(self, node: int, source: int) -> bool:
        """Whether a node is computed from an earlier one, within each lane or across them, but not through memory."""
        reached = {node}
        for each in range(node, source, -1):
            reached.update(operand for operand, _ in (self.nodes[each] if each in reached else ()))
        return source in reached

    def decide(self, value: Guess, lanes: Array) -> Number:
        if value.node:
            self.decisions.append((value.node, lanes))
        return value.number
