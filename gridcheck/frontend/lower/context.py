"""The state shared by the modules that lower one body, and the dispatch between them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.damage import DamageFinder
from gridcheck.frontend.clang.libclang import Cursor
from gridcheck.frontend.lower.declarations import Declarations
from gridcheck.ir.nodes import (
    Binary,
    Block,
    Body,
    Cast,
    Conditional,
    Damage,
    Evaluate,
    Expr,
    FloatLiteral,
    Function,
    IntLiteral,
    Location,
    Stmt,
    Unary,
    Unsupported,
    Variable,
)
from gridcheck.ir.types import VOID, Type
from gridcheck.ir.walk import walk

ExpressionRule = Callable[["Context", int], Expr]
StatementRule = Callable[["Context", int, list[Stmt]], None]


class Destruction(NamedTuple):
    """A destructor to call on the part of an object that `path` leads to. None stands for one that cannot be read."""

    path: tuple[tuple[str | int, Type], ...]
    destructor: Function | None


@dataclass
class Shared:
    """What all the bodies of a unit share. `damage` is None when the unit has no errors."""

    declarations: Declarations
    damage: DamageFinder | None
    expression_rules: Mapping[int, ExpressionRule]
    statement_rules: Mapping[int, StatementRule]
    lower_body: Callable[[Cursor], Body | None]
    names: dict[int, Callable[[Type], Expr]] = field(default_factory=dict)  # how to refer to each declaration
    fields: dict[int, tuple[str, bool]] = field(default_factory=dict)  # each field's name, and if it is a reference
    widths: dict[int, int] = field(default_factory=dict)  # of the bit-fields among them
    destructors: dict[Type, list[Destruction]] = field(default_factory=dict)
    operators: dict[int, tuple[str, bool]] = field(default_factory=dict)


def is_constant(value: Expr) -> bool:
    """Whether `value` is made of literals alone, and so has no side effect."""
    match value:
        case IntLiteral() | FloatLiteral():
            return True
        case Binary():
            return is_constant(value.left) and is_constant(value.right)
        case Unary() | Cast():
            return is_constant(value.operand)
        case Conditional():
            return is_constant(value.condition) and is_constant(value.then) and is_constant(value.otherwise)
    return False


class Context:
    """`home` is the place of the definition, and stands in where broken code has left a node with none."""

    def __init__(self, shared: Shared, home: Location) -> None:
        self.shared = shared
        self._home = home
        self.declarations = shared.declarations
        self.api = shared.declarations.api
        self.types = shared.declarations.types
        self.at = self.api.at
        self.damage: list[Damage] = []
        self.parameters: tuple[Variable, ...] = ()
        self.bound: dict[int, Variable] = {}  # opaque values that are held in a temporary
        self.widths: dict[Expr, int] = {}  # of the expressions that name a bit-field
        self.destroyed: dict[Variable, list[Destruction]] = {}  # the locals whose destructors do something
        self.jumps = 0  # how many `break` and `continue` statements have been lowered
        self.labels: set[str] = set()
        self.gotos: dict[str, Location] = {}
        self._known_types = self.types.known
        self._rules = shared.expression_rules
        self._suspect = shared.damage is not None

    def type(self, node: int) -> Type:
        address = ast.type_of(node)
        return self._known_types.get(address) or self.types.lower(address)

    def expression(self, node: int) -> Expr:
        if self._suspect and (not node or ast.is_unresolved(node)):
            at = self._place(node)
            self.damage.append(Damage(at, "an expression did not compile"))
            return Unsupported(self.type(node) if node else VOID, "expression that did not compile", at)
        rule = self._rules.get(ast.class_of(node))
        return rule(self, node) if rule else self.unsupported(node)

    def expressions(self, nodes: list[int]) -> tuple[Expr, ...]:
        return tuple([self.expression(node) for node in nodes])

    def unsupported(self, node: int, what: str = "") -> Unsupported:
        kind = ast.class_of(node)
        type_ = self.type(node) if kind in ast.Class.EXPRESSIONS else VOID
        return Unsupported(type_, what or f"`{self.api.excerpt(node)}`", self._place(node))

    def _place(self, node: int) -> Location:
        return at if node and (at := self.at(node)).path else self._home

    def truth(self, node: int, lowered: Expr) -> bool | None:
        """The value of a condition that is a constant."""
        if not is_constant(lowered):
            return None
        for part in walk(lowered):
            if isinstance(part, IntLiteral) and part.folded is not None:
                part.folded.decided_as = part.value
        value = lowered.value if isinstance(lowered, IntLiteral) else self.api.evaluate(node)
        return None if value is None else value != 0

    def emit(self, node: int, out: list[Stmt]) -> None:
        """Appends the statements that `node` stands for, if it is present."""
        if not node:
            return
        kind = ast.class_of(node)
        rule = self.shared.statement_rules.get(kind)
        if rule:
            rule(self, node, out)
        else:
            value = self.expression(node) if kind in ast.Class.EXPRESSIONS else self.unsupported(node)
            out.append(Evaluate(self.at(node), value))

    def statement(self, node: int) -> Stmt:
        out: list[Stmt] = []
        self.emit(node, out)
        return out[0] if len(out) == 1 else Block(self._place(node), tuple(out))

    def block(self, node: int) -> Block:
        lowered = self.statement(node)
        return lowered if isinstance(lowered, Block) else Block(lowered.at, (lowered,))

    def check_declaration(self, cursor: Cursor) -> None:
        if self.shared.damage:
            self.damage.extend(self.shared.damage.invalid_declaration(cursor))
