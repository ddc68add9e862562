"""The value of an expression that is made of literals."""

import operator
from collections.abc import Callable

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import FloatType

_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "/": lambda a, b: int(a / b) if b else 0,
    "%": lambda a, b: a - b * int(a / b) if b else 0,
    ">>": lambda a, b: a >> min(max(b, 0), 64),
    "<<": lambda a, b: a << min(max(b, 0), 64),
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}


def constant_of(node: ir.Expr | None) -> int | None:
    """A null pointer is 0. Nothing wraps."""
    if isinstance(node, ir.Null):
        return 0
    if isinstance(node, ir.IntLiteral):
        return node.value
    if isinstance(node, ir.Cast) and not isinstance(node.type, FloatType):
        return constant_of(node.operand)
    if isinstance(node, ir.Unary) and node.op in "!-" and (value := constant_of(node.operand)) is not None:
        return int(not value) if node.op == "!" else -value
    if isinstance(node, ir.Binary) and node.op in _OPERATIONS:
        left, right = constant_of(node.left), constant_of(node.right)
        if left is not None and right is not None:
            return int(_OPERATIONS[node.op](left, right))
        known = right if left is None else left
        if known is not None and node.op == ("||" if known else "&&"):
            return int(bool(known))
    return None
