"""Declarations, expressions and statements. Nodes compare by identity and are never changed once built.

There is no lvalue-to-rvalue node: the consumer asks an expression for its place or for its value. Every other
conversion that changes a value is an explicit `Cast`, so the operands of a `Binary` already have their common type.

A local's destructor is a plain `Call` at each exit from its scope. Host code has none for a temporary, for `delete` or
for a destructor that is defined in another file.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gridcheck.ir.types import Expr as Expr
from gridcheck.ir.types import Type


def _nothing() -> None:
    return None


class Location(NamedTuple):
    """An absolute path and a line. Inside a macro, it is where the outermost macro is used."""

    path: str
    line: int


@dataclass(eq=False, slots=True)
class Variable:
    """A parameter or an automatic local. Every use, in nested lambdas and blocks too, holds this same object.

    `attributes` holds Metal's address space and attributes: `{"device": "", "buffer": "3"}`.
    """

    name: str
    type: Type
    at: Location
    attributes: dict[str, str] = field(default_factory=dict)
    decided_as: int | None = None  # of a constant local: its value, if the front end dropped a branch on that


@dataclass(eq=False)
class Global:
    """A variable with static storage: at namespace scope, a static member or a static local.

    `key` is the same in every translation unit that shares the variable. `defined` is false when this unit has only
    an `extern` declaration. A function constant has `attributes["function_constant"]`, its index in decimal.
    """

    name: str
    key: str
    type: Type
    at: Location
    const: bool
    defined: bool
    attributes: dict[str, str] = field(default_factory=dict)
    load_initializer: Callable[[], Expr | None] = field(default=_nothing, repr=False)
    internal: bool = False  # no other file can name it

    @cached_property
    def initializer(self) -> Expr | None:
        return self.load_initializer()

    def finish(self) -> None:
        """Lowers what was put off, and lets go of what it is lowered from."""
        _ = self.initializer
        self.load_initializer = _nothing


@dataclass(frozen=True)
class Damage:
    """Evidence that clang dropped or misread code, so that the lowered body is not the whole function."""

    at: Location
    reason: str


@dataclass(eq=False)
class Body:
    """A function's definition. `initializers` is for constructors, in the order in which they run.

    Each pairs a field name with its value. The name is None for a base class or a delegating constructor, whose
    `Construct` builds the same object. A field that is not listed takes its default.
    """

    parameters: tuple[Variable, ...]
    block: Block
    initializers: tuple[tuple[str | None, Expr], ...] = ()
    damage: tuple[Damage, ...] = ()


def first_word(name: str) -> str:
    """What text must contain to use a short name: a selector's first piece, a destructor's class, or `operator`."""
    word = re.search(r"\w+", name)
    return word[0] if word else ""


class FunctionId(NamedTuple):
    """A function as plain data, for other processes and the cache. Its fields are those of `Function`."""

    key: str
    word: str
    slot: str


@dataclass(eq=False)
class Function:
    """A function, method, constructor, lambda, block or Objective-C method; for a template, one instantiation.

    `name` is qualified, without template arguments, anonymous namespaces or inline namespaces (`Engine::run`,
    `std::vector::push_back`, `Encoder::setBytes:length:atIndex:`). `key` is the same in every translation unit that
    shares the function, whatever its language. `body` is lowered on first use, and is None when this unit has no
    definition. `at` and `last_line` bound the definition if there is one. `library` is true for what our stub
    headers declare, and for compiler builtins. `owner` is the class of a non-static method or constructor.

    Only a front end knows how `key` and `slot` are spelled. A method has the `slot` of each that it overrides, and so
    may one of an unrelated class. Any other function's is empty.
    """

    name: str
    key: str
    at: Location
    last_line: int
    result: Type
    parameter_types: tuple[Type, ...]
    parameter_names: tuple[str, ...]
    owner: Type | None = None
    library: bool = False
    const: bool = False
    constructor: bool = False
    virtual: bool = False
    message: bool = False  # an Objective-C method; one without an `owner` is a class method
    slot: str = ""
    noreturn: bool = False
    internal: bool = False  # static, private or in an anonymous namespace: all its callers are in the tree
    attributes: dict[str, str] = field(default_factory=dict)
    load_body: Callable[[], Body | None] = field(default=_nothing, repr=False)

    @cached_property
    def body(self) -> Body | None:
        return self.load_body()

    def finish(self) -> None:
        """Lowers what was put off, and lets go of what it is lowered from."""
        _ = self.body
        self.load_body = _nothing

    @property
    def short_name(self) -> str:
        if self.name.endswith(":"):  # a selector, whose unnamed parts can spell `::`
            return self.name.partition("::")[2]
        return self.name.rpartition("::")[2]

    @property
    def word(self) -> str:
        return first_word(self.short_name)

    @property
    def id(self) -> FunctionId:
        return FunctionId(self.key, self.word, self.slot)


@dataclass(eq=False, slots=True)
class IntLiteral(Expr):
    """Also an enumerator, `sizeof`, a template argument, or any other integer that the language calls constant."""

    value: int
    folded: Variable | None = None  # the constant local that the source names here


@dataclass(eq=False, slots=True)
class FloatLiteral(Expr):
    value: float


@dataclass(eq=False, slots=True)
class StringLiteral(Expr):
    """A C or Objective-C literal, with escapes decoded and neighbours joined."""

    value: str


@dataclass(eq=False, slots=True)
class Null(Expr):
    """nullptr, NULL or nil."""


@dataclass(eq=False, slots=True)
class Local(Expr):
    variable: Variable


@dataclass(eq=False, slots=True)
class GlobalRef(Expr):
    variable: Global


@dataclass(eq=False, slots=True)
class FunctionRef(Expr):
    function: Function


@dataclass(eq=False, slots=True)
class This(Expr):
    """The pointer `this` or `self`. In a lambda or block it is the enclosing method's."""


@dataclass(eq=False, slots=True)
class Member(Expr):
    """`base.name`, where `base` is a record. `p->name` and an Objective-C ivar have a `Deref` as their base."""

    base: Expr
    name: str
    reference: bool = False  # the field is declared as a reference


@dataclass(eq=False, slots=True)
class Swizzle(Expr):
    """Lanes of a vector: `.y` is `(1,)` and `.zx` is `(2, 0)`."""

    base: Expr
    lanes: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Index(Expr):
    """`base[index]`, where `base` is an array (not decayed), a pointer or a vector."""

    base: Expr
    index: Expr
    at: Location


@dataclass(eq=False, slots=True)
class Deref(Expr):
    pointer: Expr
    at: Location


@dataclass(eq=False, slots=True)
class AddressOf(Expr):
    """`&operand`. An array that decays is the address of its element 0."""

    operand: Expr


@dataclass(eq=False, slots=True)
class Unary(Expr):
    """`-`, `~` or `!`."""

    op: str
    operand: Expr


@dataclass(eq=False, slots=True)
class Binary(Expr):
    """Arithmetic, bitwise, comparison, `&&`, `||` or `,`, on scalars, pointers or vectors."""

    op: str
    left: Expr
    right: Expr
    at: Location


@dataclass(eq=False, slots=True)
class Assign(Expr):
    """`target = value`, or with `op` such as `+`, `target += value`. Also a record's implicit `operator=`."""

    op: str
    target: Expr
    value: Expr
    at: Location


@dataclass(eq=False, slots=True)
class Increment(Expr):
    target: Expr
    step: int
    postfix: bool
    at: Location


@dataclass(eq=False, slots=True)
class Conditional(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(eq=False, slots=True)
class Cast(Expr):
    """A conversion to `type`. With `reference`, the operand's place is read as `type` and nothing is converted."""

    operand: Expr
    at: Location
    reference: bool = False


@dataclass(eq=False, slots=True)
class Call(Expr):
    """A direct call, overloaded operators and Objective-C messages included, with default arguments filled in.

    `receiver` is the object itself, not a pointer to it: `p->f()` and `[p f]` have `Deref(p)`. It is None for free
    functions, static methods and class messages. Objective-C properties, subscripts and literals are the messages
    that they stand for. To call a lambda, `function` is its `operator()` and `receiver` the closure.
    """

    function: Function
    receiver: Expr | None
    arguments: tuple[Expr, ...]
    at: Location
    direct: bool = False  # `Base::f()` or `[super f]`, which no override can take over


@dataclass(eq=False, slots=True)
class IndirectCall(Expr):
    """A call through a function pointer or a block."""

    target: Expr
    arguments: tuple[Expr, ...]
    at: Location


@dataclass(eq=False, slots=True)
class Construct(Expr):
    """Builds a record or vector. An implicit or defaulted copy or move is just its operand, and never this node.

    `constructor` is None for a vector, and for an implicit default constructor.
    """

    constructor: Function | None
    arguments: tuple[Expr, ...]
    at: Location


@dataclass(eq=False, slots=True)
class Aggregate(Expr):
    """A braced record, array or `std::initializer_list`, with designators and elided braces resolved.

    A key is a field name or an index. What is not listed takes its default initializer, or else zero.
    """

    items: tuple[tuple[str | int, Expr], ...]
    at: Location


@dataclass(eq=False, slots=True)
class Lambda(Expr):
    """A lambda or a block. `function` is None for a generic lambda: each `Call` names its own instantiation.

    Of the enclosing variables, those in `copies` are copied when the closure is made, and the rest are shared.
    `bindings` holds init-captures.
    """

    function: Function | None
    copies: tuple[Variable, ...] = ()
    bindings: tuple[Declare, ...] = ()


@dataclass(eq=False, slots=True)
class New(Expr):
    """`new T(...)`, with None for an array or an uninitialized object."""

    value: Expr | None


@dataclass(eq=False, slots=True)
class Throw(Expr):
    at: Location
    thrown: Expr | None = None  # kept for its message, and no part of a walk


@dataclass(eq=False, slots=True)
class StatementExpr(Expr):
    """GNU `({ ...; value; })`."""

    block: Block
    value: Expr | None


@dataclass(eq=False, slots=True)
class Unsupported(Expr):
    """A construct with no lowering. It may have any value and any effect."""

    what: str
    at: Location


@dataclass(eq=False, slots=True)
class Stmt:
    at: Location


@dataclass(eq=False, slots=True)
class Block(Stmt):
    statements: tuple[Stmt, ...]


@dataclass(eq=False, slots=True)
class Declare(Stmt):
    variable: Variable
    value: Expr | None


@dataclass(eq=False, slots=True)
class Unpack(Stmt):
    """A structured binding: `names` refer, in order, to the fields or elements of `value`."""

    names: tuple[Variable, ...]
    value: Expr


@dataclass(eq=False, slots=True)
class Evaluate(Stmt):
    value: Expr


@dataclass(eq=False, slots=True)
class If(Stmt):
    """An init-statement or a declared condition comes before it in an enclosing `Block`."""

    condition: Expr
    then: Stmt
    otherwise: Stmt | None


@dataclass(eq=False, slots=True)
class Loop(Stmt):
    """`for`, `while` or, with `test_first` false, `do`. A `for`'s init comes before it in an enclosing `Block`."""

    condition: Expr | None
    step: Expr | None
    body: Stmt
    test_first: bool = True


@dataclass(eq=False, slots=True)
class ForEach(Stmt):
    """Range-based `for`, or Objective-C's `for ... in`. With a structured binding, `body` starts with the `Unpack`."""

    variable: Variable
    sequence: Expr
    body: Stmt


@dataclass(eq=False, slots=True)
class Case:
    """Statements entered on one of `values` (or on any other, if `default`). They fall through to the next case."""

    values: tuple[int, ...]
    default: bool
    statements: tuple[Stmt, ...]


@dataclass(eq=False, slots=True)
class Switch(Stmt):
    value: Expr
    cases: tuple[Case, ...]


@dataclass(eq=False, slots=True)
class Break(Stmt):
    pass


@dataclass(eq=False, slots=True)
class Continue(Stmt):
    pass


@dataclass(eq=False, slots=True)
class Return(Stmt):
    value: Expr | None


@dataclass(eq=False, slots=True)
class Goto(Stmt):
    label: str


@dataclass(eq=False, slots=True)
class Label(Stmt):
    """Marks a position in its block; the labelled statement follows it."""

    name: str


@dataclass(eq=False, slots=True)
class Try(Stmt):
    body: Stmt
    handlers: tuple[Stmt, ...]
