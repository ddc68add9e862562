"""Finds a grid axis that is written as a constant and one more or fewer, which evaluation has folded to a number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.ir import nodes as ir
from gridcheck.ir.constants import constant_of
from gridcheck.ir.walk import Node, walk
from gridcheck.records.launch import AXES, Launch


def nudge(entry: ir.Function, launch: Launch, axis: str, size: int) -> int:
    """1 or -1 if a function on the launch's stack spells that size of that axis as in `EXPERTS - 1`, and else 0."""
    on_stack, reached = {step.key for step in launch.stack}, [entry]
    for function in reached:
        for node in walk(function.body.block) if function.body else ():
            if isinstance(node, ir.Call) and node.function.key in on_stack and node.function not in reached:
                reached.append(node.function)
            for sizes in _grids(node):
                if step := _added(sizes[AXES.index(axis)], size):
                    return step
    return 0


def _grids(node: Node) -> Iterator[Sequence[ir.Expr]]:
    """Three sizes by themselves, or before the three of a threadgroup."""
    if isinstance(node, ir.Aggregate) and len(node.items) == 3:
        yield [value for _, value in node.items]
    elif isinstance(node, ir.Call | ir.Construct) and (len(node.arguments) == 3 or len(node.arguments) >= 6):
        yield node.arguments[-6:][:3]


def _added(node: ir.Expr, size: int) -> int:
    while isinstance(node, ir.Cast):
        node = node.operand
    if not (isinstance(node, ir.Binary) and node.op in ("+", "-") and constant_of(node.right) == 1):
        return 0
    return 0 if constant_of(node) != size else 1 if node.op == "+" else -1
