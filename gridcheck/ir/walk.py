"""Traversal of statements and expressions, in source order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gridcheck.ir import nodes as n

Node = n.Stmt | n.Expr


def _present(*nodes: Node | None) -> list[Node]:
    return [node for node in nodes if node is not None]


def _closure(node: n.Lambda) -> list[Node]:
    body = node.function.body if node.function else None
    return _present(*node.bindings, body.block if body else None)


_CHILDREN: dict[type, Callable[[Any], Sequence[Node]]] = {
    n.Member: lambda node: (node.base,),
    n.Swizzle: lambda node: (node.base,),
    n.Index: lambda node: (node.base, node.index),
    n.Deref: lambda node: (node.pointer,),
    n.AddressOf: lambda node: (node.operand,),
    n.Unary: lambda node: (node.operand,),
    n.Cast: lambda node: (node.operand,),
    n.Binary: lambda node: (node.left, node.right),
    n.Assign: lambda node: (node.target, node.value),
    n.Increment: lambda node: (node.target,),
    n.Conditional: lambda node: (node.condition, node.then, node.otherwise),
    n.Call: lambda node: node.arguments if node.receiver is None else (node.receiver, *node.arguments),
    n.IndirectCall: lambda node: (node.target, *node.arguments),
    n.Construct: lambda node: node.arguments,
    n.Aggregate: lambda node: [value for _, value in node.items],
    n.Lambda: _closure,
    n.New: lambda node: _present(node.value),
    n.StatementExpr: lambda node: _present(node.block, node.value),
    n.Block: lambda node: node.statements,
    n.Declare: lambda node: () if node.value is None else (node.value,),
    n.Unpack: lambda node: (node.value,),
    n.Evaluate: lambda node: (node.value,),
    n.If: lambda node: _present(node.condition, node.then, node.otherwise),
    n.Loop: lambda node: _present(node.condition, node.step, node.body),
    n.ForEach: lambda node: (node.sequence, node.body),
    n.Switch: lambda node: [node.value, *(statement for case in node.cases for statement in case.statements)],
    n.Return: lambda node: _present(node.value),
    n.Try: lambda node: (node.body, *node.handlers),
}


def children(node: Node) -> Sequence[Node]:
    """The direct parts of `node`. A lambda's are its init-captures and, unless it is generic, its body."""
    parts = _CHILDREN.get(type(node))
    return parts(node) if parts else ()


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything in it, parents first. Calls are not followed."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        parts = _CHILDREN.get(type(node))
        if parts:
            stack.extend(parts(node)[::-1])
