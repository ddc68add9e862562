"""The state shared by the modules that lower one body, and the dispatch between them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.damage import DROPPED, DamageFinder, UnreadCode
from gridcheck.frontend.clang.libclang import Cursor, Kind
from gridcheck.frontend.lower.declarations import Declarations
from gridcheck.frontend.lower.unknown import unknown_call
from gridcheck.frontend.lower.unread import NAME, Surroundings, effects_of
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
    StatementExpr,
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
class UnitState:
    """What all the bodies of a unit share. `damage` is None when the unit has no errors."""

    declarations: Declarations
    damage: DamageFinder | None
    expression_rules: Mapping[int, ExpressionRule]
    statement_rules: Mapping[int, StatementRule]
    lower_body: Callable[[Cursor, Context], Body | None]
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

    def __init__(self, shared: UnitState, home: Location) -> None:
        self.shared = shared
        self._home = home
        self.declarations = shared.declarations
        self.api = shared.declarations.api
        self.types = shared.declarations.types
        self.at = self.api.at
        self.damage: list[Damage] = []
        self.around = Surroundings(has_references=self.types.dialect.cxx)
        self.contained: list[UnreadCode] = []  # what did not compile, and is lowered to its effects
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
            return self.unresolved(node, self.type(node) if node else VOID)
        rule = self._rules.get(ast.class_of(node))
        return rule(self, node) if rule else self.unsupported(node)

    def expression_as(self, node: int, type_: Type) -> Expr:
        """For a place that wants `type_`, which an expression that did not compile is not converted to."""
        return self.unresolved(node, type_) if self._suspect and ast.is_unresolved(node) else self.expression(node)

    def unresolved(self, node: int, type_: Type) -> Expr:
        at = self._place(node)
        unread = self.shared.damage.text_of(node) if self.shared.damage and node else None
        effects = self._contain(unread) if unread else None
        if effects is None:
            self.damage.append(Damage(at, "an expression did not compile"))
            return Unsupported(type_, "expression that did not compile", at)
        return StatementExpr(type_, Block(at, tuple(effects)), unknown_call(NAME, type_, at))

    def dropped(self, unread: UnreadCode, out: list[Stmt]) -> None:
        effects = self._contain(unread)
        if effects is None:
            self.damage.append(Damage(unread.at, DROPPED))
        out += effects or ()

    def _contain(self, unread: UnreadCode) -> list[Stmt] | None:
        """A kernel must be read whole, since any statement may store to an output."""
        damage = None if self.types.dialect.metal else self.shared.damage
        effects = effects_of(damage, self.around, unread) if damage else None
        if effects is not None:
            self.contained.append(unread)
        return effects

    def enter(self, definition: Cursor, parameters: list[Cursor], outer: Context | None) -> None:
        """Notes what a body's code can name. A block can name all that the code around it can."""
        if outer:
            self.around = replace(outer.around, visible=list(outer.around.visible), result=VOID)
        elif definition.kind in Kind.FUNCTIONS | Kind.OBJC_METHODS:
            function = self.declarations.function(definition.decl)
            self.around.owner, self.around.result = function.owner, function.result
        for parameter in parameters:
            self.declare(parameter)

    def declare(self, cursor: Cursor) -> Variable:
        variable = self.declarations.variable(cursor)
        if self._suspect:
            self.around.visible.append((variable, self.types.is_const(ast.declared_type(cursor.decl))))
        return variable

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
