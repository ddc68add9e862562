"""Finds the places where one specialization's constants leave a thread nothing to do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gridcheck.ir import nodes as ir
from gridcheck.ir.constants import constant_of
from gridcheck.ir.types import ArrayType, IntType, RecordType, Type
from gridcheck.ir.walk import Node, children, walk

_BOUND = re.compile(r"\bfor\s*\([^;]*;\s*\w+\s*<\s*(?:\w+::)*(\w+)\s*;")


class Zero(NamedTuple):
    at: ir.Location
    function: str
    name: str
    problem: str


class ZeroFinder:
    """`lines` gives a file's lines without comments. The IR folds constants, so only the text names them."""

    def __init__(self, lines: Callable[[str], list[str]]) -> None:
        self._lines = lines
        self._read: dict[ir.Function, tuple[list[Zero], list[ir.Function]]] = {}
        self._empty: dict[Type, bool] = {}

    def first_in(self, kernel: ir.Function) -> Zero | None:
        """The first zero in the kernel or in what it calls."""
        reached = [kernel]
        for function in reached:
            if function not in self._read:
                self._read[function] = self._scan(function)
            zeros, callees = self._read[function]
            if zeros:
                return zeros[0]
            reached += [callee for callee in callees if callee not in reached]
        return None

    def _scan(self, function: ir.Function) -> tuple[list[Zero], list[ir.Function]]:
        if function.library or function.body is None:
            return [], []
        zeros: list[Zero] = []
        callees: dict[ir.Function, None] = {}
        nodes = list(_live(function.body.block))
        for node in nodes:
            kind = type(node)
            if kind is ir.Call or kind is ir.Construct:
                callee = node.function if isinstance(node, ir.Call) else getattr(node, "constructor", None)
                if callee is not None and not callee.library:
                    callees[callee] = None
            elif isinstance(node, ir.Declare):
                zeros += self._declared(function, node, nodes)
            elif isinstance(node, ir.Loop):
                zeros += self._looped(function, node)
        return zeros, list(callees)

    def _declared(self, function: ir.Function, node: ir.Declare, live: list[Node]) -> Iterator[Zero]:
        name = node.variable.name
        if self._has_empty_array(node.variable.type):
            yield Zero(node.at, function.name, name, f"`{name}` holds an array of no elements")
        elif node.value is not None and (division := _vanishing(node.value)) and not self._expected(function, name):
            shown = {n.at.line for n in live if hasattr(n, "at") and n.at.path == node.at.path} - {node.at.line}
            lines = self._lines(node.at.path)
            used = any(re.search(rf"\b{name}\b", lines[line - 1]) for line in shown if line <= len(lines))
            if used and not _takes_remainder(live, *division):
                yield Zero(node.at, function.name, name, f"`{name}` is {division[0]} / {division[1]} = 0")

    def _looped(self, function: ir.Function, loop: ir.Loop) -> Iterator[Zero]:
        """A loop up to a class's or the file's constant that is a quotient."""
        test = loop.condition
        if not (isinstance(test, ir.Binary) and test.op == "<" and constant_of(test.right) == 0):
            return
        lines = self._lines(loop.at.path)
        if bound := _BOUND.search("".join(lines[loop.at.line - 1 : loop.at.line])):
            name, text = bound[1], "\n".join(lines)
            local = re.search(rf"\b{name}\s*=(?!=)", "\n".join(lines[function.at.line - 1 : function.last_line]))
            defined = re.findall(rf"\b{name}\s*=(?!=)([^;]*);", "\n".join(lines[: loop.at.line]))
            divided = defined and "/" in defined[-1] and not re.search(r"[-%?]", defined[-1])
            if divided and not local and not _tests(text, name):
                yield Zero(loop.at, function.name, name, f"`{name}` is 0, so this loop never runs")

    def _expected(self, function: ir.Function, name: str) -> bool:
        return _tests("\n".join(self._lines(function.at.path)[function.at.line - 1 : function.last_line]), name)

    def _has_empty_array(self, type_: Type) -> bool:
        if isinstance(type_, ArrayType):
            return type_.length == 0 or self._has_empty_array(type_.element)
        if not isinstance(type_, RecordType) or type_.library:
            return False
        if type_ not in self._empty:
            self._empty[type_] = any(self._has_empty_array(member.type) for member in type_.fields)
        return self._empty[type_]


def _tests(text: str, name: str) -> bool:
    """Whether the code allows for a zero: it compares or clamps the constant, or goes on from where that leaves off."""
    patterns = (
        rf"\b{name}\s*(?:[<>=!]=|[<>])\s*[01]\b|\b[01]\s*(?:[<>=!]=|[<>])\s*{name}\b",
        rf"[(!]\s*{name}\s*\?|=\s*{name}\s*\?|\bif\s*(?:constexpr\s*)?\(\s*!?{name}\s*[)&|]",
        rf"\b(?:max|MAX)\w*\s*(?:<[^>]*>)?\([^;]*\b{name}\b",
        rf"\bfor\s*\([^;]*\b{name}\b|-\s*\(?\s*(?:{name}\s*\*|\w+\s*\*\s*{name}\b)",
    )
    return any(re.search(pattern, text) for pattern in patterns)


def _live(root: Node) -> Iterator[Node]:
    """All but what a constant condition switches off."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        parts = children(node)
        if isinstance(node, ir.If | ir.Conditional) and (value := constant_of(node.condition)) is not None:
            taken = node.then if value else node.otherwise
            parts = [] if taken is None else [taken]
        elif isinstance(node, ir.Block):
            parts = parts[: next((i + 1 for i, part in enumerate(parts) if _always_returns(part)), len(parts))]
        stack.extend(parts[::-1])


def _always_returns(node: Node | None) -> bool:
    if isinstance(node, ir.If) and (value := constant_of(node.condition)) is not None:
        return _always_returns(node.then if value else node.otherwise)
    if isinstance(node, ir.Block):
        return bool(node.statements) and _always_returns(node.statements[-1])
    return isinstance(node, ir.Return)


def _vanishing(node: ir.Expr) -> tuple[int, int] | None:
    """The dividend and divisor, if the value is 0 because a positive constant is divided by a larger one."""
    if isinstance(node, ir.Cast):
        return _vanishing(node.operand)
    if not (isinstance(node, ir.Binary) and node.op in ("/", "*") and isinstance(node.type, IntType)):
        return None
    left, right = constant_of(node.left), constant_of(node.right)
    if left is None or right is None:
        return None
    if node.op == "/" and 0 < left < right:
        return left, right
    return _vanishing(node.left) or (_vanishing(node.right) if node.op == "*" else None)


def _takes_remainder(live: list[Node], dividend: int, divisor: int) -> bool:
    operations = (part for node in live[:1] for part in walk(node) if isinstance(part, ir.Binary) and part.op == "%")
    return any((constant_of(part.left), constant_of(part.right)) == (dividend, divisor) for part in operations)
