"""Checks that lowered code keeps the promises that `nodes.py` makes to those who evaluate it."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.ir import nodes as n
from gridcheck.ir import types as t
from gridcheck.ir.printer import format_expression, format_type
from gridcheck.ir.walk import Node, children, walk

_SHIFTS = frozenset({"<<", ">>"})
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "&", "|", "^"})
_COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">="})
_OPERATORS = _SHIFTS | _ARITHMETIC | _COMPARISONS | {"&&", "||", ","}
_NO_PLACE = n.IntLiteral | n.FloatLiteral | n.Null | n.Unary | n.AddressOf | n.FunctionRef


class InvalidCodeError(Exception):
    """A defect of a front end, and never of the code that it read."""


def validate(body: n.Body) -> None:
    if found := problems(body):
        raise InvalidCodeError("\n".join(f"{at.path}:{at.line}: {message}" for at, message in found))


def problems(body: n.Body) -> list[tuple[n.Location, str]]:
    """A damaged body promises nothing."""
    if body.damage:
        return []
    roots: list[Node] = [*(value for _, value in body.initializers), body.block]
    return [problem for root in roots for problem in _Checker(root).check(root, body.block.at, frozenset())]


class _Checker:
    def __init__(self, root: Node) -> None:
        nodes = list(walk(root))
        self._labels = {node.name for node in nodes if isinstance(node, n.Label)}
        # Any other variable is a parameter, or belongs to a function around this one.
        self._hidden = {variable for node in nodes for variable in _declared(node)}

    def check(self, node: Node, at: n.Location, jumps: frozenset[type]) -> Iterator[tuple[n.Location, str]]:
        at = getattr(node, "at", at)
        if isinstance(node, n.Expr) and (fault := self._fault(node)):
            yield at, f"{fault}: {format_expression(node)}"
        elif isinstance(node, n.Break | n.Continue) and type(node) not in jumps:
            yield at, "a jump that has nothing to leave"
        elif isinstance(node, n.Goto) and node.label not in self._labels:
            yield at, f"no label `{node.label}`"
        if isinstance(node, n.Loop | n.ForEach):
            jumps = frozenset({n.Break, n.Continue})
        elif isinstance(node, n.Switch):
            jumps |= {n.Break}
        self._hidden.difference_update(_declared(node))
        parts = children(node)
        if isinstance(node, n.StatementExpr):  # its value is in the scope of its block
            parts = (*node.block.statements, *parts[1:])
        for part in parts:
            yield from self.check(part, at, jumps)
        if isinstance(node, n.Block | n.StatementExpr | n.Switch):
            self._hidden.update(variable for part in parts for variable in _declared(part))

    def _fault(self, node: n.Expr) -> str | None:
        match node:
            case n.Local() if node.variable in self._hidden:
                return "a variable outside its scope"
            case n.IntLiteral(type=t.IntType() as type_) if not type_.lowest <= node.value <= type_.highest:
                return f"a value outside {format_type(type_)}"
            case n.Swizzle() if not isinstance(node.base.type, t.VectorType):
                return "lanes of no vector"
            case n.Member() if not _has_member(node.base.type, node.name):
                return f"no such member of {format_type(node.base.type)}"
            case n.Index() if not isinstance(node.base.type, t.ArrayType | t.PointerType | t.VectorType):
                return f"an element of {format_type(node.base.type)}"
            case n.Unary() if node.op not in ("-", "~", "!"):
                return "an unknown operator"
            case n.Binary() | n.Assign() if node.op and node.op not in _OPERATORS:
                return "an unknown operator"
            case n.Binary() if node.op in _ARITHMETIC | _COMPARISONS and _differ(node.left.type, node.right.type):
                return f"operands of {format_type(node.left.type)} and {format_type(node.right.type)}"
            case n.Assign() | n.Increment() if isinstance(node.target, _NO_PLACE):
                return "a store to no place"
            case n.Assign() if not node.op and _differ(node.target.type, node.value.type):
                return f"a store of {format_type(node.value.type)} to {format_type(node.target.type)}"
            case n.Call() if len(node.arguments) < len(node.function.parameter_types):
                return "too few arguments"
        return "an expression of reference type" if isinstance(node.type, t.ReferenceType) else None


def _declared(node: Node) -> tuple[n.Variable, ...]:
    if isinstance(node, n.Declare | n.ForEach):
        return (node.variable,)
    return node.names if isinstance(node, n.Unpack) else ()


def _has_member(record: t.Type, name: str) -> bool:
    """The members of an Objective-C class, which has no size, may be spread over several files."""
    return isinstance(record, t.RecordType) and (record.size is None or any(f.name == name for f in record.fields))


def _differ(first: t.Type, second: t.Type) -> bool:
    """Whether two numbers need a conversion that is not written."""
    if isinstance(first, t.IntType) and isinstance(second, t.IntType):
        return (first.bits, first.signed) != (second.bits, second.signed)
    numbers = t.IntType | t.FloatType
    return isinstance(first, numbers) and isinstance(second, numbers) and first != second
