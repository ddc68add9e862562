"""Metal's address spaces and attributes, which reach clang as annotations of the form `name` or `name:argument`."""

import ast
import operator
import re
from collections.abc import Callable

from gridcheck.frontend.clang.libclang import Api, Cursor

_INTEGER_SUFFIX = re.compile(r"(?<=[0-9a-fA-F])[uUlL]+\b")
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.LShift: lambda value, by: value << min(by, 64),
    ast.RShift: operator.rshift,
}


def _arithmetic(node: ast.expr) -> int:
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        value = _ARITHMETIC[type(node.op)](_arithmetic(node.left), _arithmetic(node.right))
        if value >= 0:  # below zero, Python's division is not C's
            return value
    raise ValueError


def attribute_value(text: str) -> str:
    """Constant integer arithmetic in decimal, and any other text as it is."""
    text = text.strip()
    if not text or text.isdecimal() or text.isidentifier():
        return text
    try:
        return str(_arithmetic(ast.parse(_INTEGER_SUFFIX.sub("", text), mode="eval").body))
    except (SyntaxError, ValueError, ZeroDivisionError):
        return text


def attributes_of(api: Api, declaration: Cursor) -> dict[str, str]:
    labels = (label.partition(":") for label in api.annotations(declaration))
    return {name: attribute_value(value) for name, _, value in labels}
