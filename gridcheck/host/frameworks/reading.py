"""Reads a Python value as a number, a truth, a text or a sequence, and splits the paths where that takes a decision."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

from gridcheck.host.frameworks.values import (
    NONE,
    REAL,
    Array,
    Axes,
    Boolean,
    CallArguments,
    Entries,
    Items,
    Mutable,
    Range,
)
from gridcheck.host.machine import MetalMachine
from gridcheck.ir import nodes as ir
from gridcheck.ir.python import OBJECT
from gridcheck.ir.types import DOUBLE, INT
from gridcheck.records.launch import HostFault
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Either, Part, Text, equals_literal, spelled, text_of
from gridcheck.symbolic.values import Choice, Closure, Ratio, Value, is_handle, length_of, map_choices

_DEEPEST_SPLIT = 12
_FEW_VALUES = 8
MOST_ITEMS = 1024


class Python(MetalMachine, Protocol):
    """What these models need of the evaluator beyond what those of C++ do."""

    at: ir.Location
    globals: dict[str, ir.Global]

    def throw(self) -> None: ...
    def can_inline(self, function: ir.Function) -> bool: ...
    def inline(self, call: Invocation, function: ir.Function, closure: Closure | None = None) -> Value: ...
    def origin(self, value: Value) -> Gap | None: ...


class Open(Exception):
    """A model needs a condition decided. It has changed nothing yet, and is run again on each side."""

    def __init__(self, condition: Term) -> None:
        self.condition = condition


class Raised(Exception):
    """Python would raise an exception here."""


class Unfollowed(Exception):
    """The result is lost, for the reason given."""


Builtin = Callable[[Python, CallArguments], Value]
_Builtin = TypeVar("_Builtin", bound=Builtin)
FUNCTIONS: dict[str, Builtin] = {}
METHODS: dict[tuple[type, str], Builtin] = {}


def function(*names: str) -> Callable[[_Builtin], _Builtin]:
    def register(model: _Builtin) -> _Builtin:
        FUNCTIONS.update(dict.fromkeys(names, model))
        return model

    return register


def method(owner: type, *names: str) -> Callable[[_Builtin], _Builtin]:
    """The object is the first argument."""

    def register(model: _Builtin) -> _Builtin:
        METHODS.update({(owner, name): model for name in names})
        return model

    return register


def split(host: Python, action: Callable[[], Value], solver: Solver | None = None, depth: int = 0) -> Value:
    """Runs a model on each side of every condition that it needs decided. A solver drops the sides that cannot be."""
    try:
        return action()
    except Raised:
        host.throw()
        return None
    except Unfollowed as unfollowed:
        return host.lost_handle(str(unfollowed))
    except Open as opened:
        condition = opened.condition
    if depth > _DEEPEST_SPLIT:
        doubt(host, "too many choices to follow")
        return host.lost_handle("too many choices")

    def side() -> Value:
        if solver and not solver.possible(t.all_of(host.state.path[:-1]), host.state.path[-1]):
            host.state.alive = False
            return None
        return split(host, action, solver, depth + 1)

    return host.branch(condition, side, side)


def doubt(host: Python, reason: str) -> None:
    """No launch further along these paths can be proved."""
    host.gaps.append(Gap(host.at, reason, host.state.path))


def decided(host: Python, condition: Term) -> bool:
    if (settled := host.state.decide(condition)).value is None:
        raise Open(settled)
    return bool(settled.lo)


def one(host: Python, value: Value) -> Value:
    """The value with its outer choices decided. A choice among integers stays as it is."""
    while True:
        if isinstance(value, Choice):
            value = value.then if decided(host, value.condition) else value.otherwise
        elif isinstance(value, Term) and value.op == "ite" and value.kinds & t.HANDLE and _has_handle(value):
            value = value.args[1 if decided(host, value.args[0]) else 2]
        else:
            return host.lost_handle("a variable that is not set") if value is None else value


def _has_handle(term: Term) -> bool:
    return any(map(_has_handle, term.args[1:])) if term.op == "ite" else is_handle(term)


def outside(value: Value) -> Term | None:
    """The handle, if the value is one."""
    return value if isinstance(value, Term) and is_handle(value) else None


def why_lost(host: Python, value: Value, otherwise: str) -> str:
    while isinstance(value, Term) and value.op == "sym":
        if gap := host.origin(value):
            return gap.reason
        value = next(iter(value.parts), None)
    return otherwise


def integer(host: Python, value: Value) -> Term:
    if isinstance(value := host.narrowed(value), Choice):
        value = one(host, value)
    if isinstance(value, Boolean):
        return value.held
    if value is NONE:
        raise Raised
    if isinstance(value, Array):
        return host.integer(host.unknown(INT, "a number that is read from an array", t.DATA))
    return host.integer(host.typed(value, INT) if isinstance(value, Term) else None, INT)


def real(host: Python, unknown: Term) -> Value:
    """A float from outside. Only a run gives it a value."""
    given = host.typed(unknown, DOUBLE)
    return given if isinstance(given, Ratio) else REAL


def is_trial(host: Python) -> bool:
    """Whether the code is being followed on given values, for a plan or a run."""
    return host.inputs.supply is not None


def constant(host: Python, number: Term) -> int | None:
    """The number's value, which is decided here if it has only a few."""
    listed = host.state.domains.get(number)
    cases = {value: t.equal(number, value) for value in sorted(listed)} if listed else t.value_cases(number)
    if number.value is not None or not cases or len(cases) > _FEW_VALUES:
        return number.value
    *others, last = cases
    return next((value for value in others if decided(host, cases[value])), last)


def known(host: Python, value: Value, what: str) -> int:
    if (found := constant(host, integer(host, value))) is None:
        raise Unfollowed(f"{what} that is not a constant")
    return found


def truth(host: Python, value: Value) -> Term:
    def of_one(leaf: Value) -> Value:
        match leaf:
            case Boolean(held):
                return held
            case Term():
                return t.truth(integer(host, leaf))
            case Ratio(numerator):
                return t.truth(numerator)
            case Text():
                return t.negate(equals_literal(leaf, ""))
            case Mutable(cell):
                return truth(host, host.cell(cell))
            case Items(items) | Entries(items):
                return t.const(bool(items))
            case Range(count=count):
                return t.truth(count)
        if leaf is REAL or leaf is None or isinstance(leaf, Array):
            return host.unknown_condition("a test of a float or an array", t.INPUT)
        return t.const(leaf is not NONE)

    return t.truth(host.integer(map_choices(host.narrowed(value), of_one)))


def plain(host: Python, text: Text) -> Text:
    """The text with its choices decided."""
    parts: list[Part] = []
    for part in text.parts:
        if isinstance(part, Either):
            parts += plain(host, part.then if decided(host, part.condition) else part.otherwise).parts
        else:
            parts.append(part)
    return text_of(parts)


def literal(host: Python, value: Value, what: str = "a string") -> str:
    value = one(host, value)
    if not isinstance(value, Text) or (found := plain(host, value).literal) is None:
        raise Unfollowed(why_lost(host, value, f"{what} that is not known"))
    return found


def is_spelled(value: Text | Term, characters: str) -> Term:
    return equals_literal(value, characters) if isinstance(value, Text) else spelled(value, characters)


def contents(host: Python, value: Value) -> Value:
    """What a list, a set or a dict holds, and any other value as it is."""
    value = one(host, value)
    return one(host, host.cell(value.cell)) if isinstance(value, Mutable) else value


def items_of(host: Python, value: Value, what: str = "a sequence") -> tuple[Value, ...]:
    """In a shape, one of them may be `Axes`."""
    match found := contents(host, value):
        case Items(items):
            return items
        case Entries(pairs):
            return tuple(key for key, _ in pairs)
        case Range(start, step, count) if (length := constant(host, count)) is not None and length <= MOST_ITEMS:
            return tuple(start + step * index for index in range(length))
        case Term() if is_handle(found) and (length := constant(host, length_of(found))) is not None:
            return tuple(host.member(found, t.const(index)) for index in range(min(length, MOST_ITEMS)))
    if found is NONE:
        raise Raised
    raise Unfollowed(why_lost(host, found, f"{what} of unknown length"))


def each_of(host: Python, value: Value, what: str = "a sequence") -> tuple[Value, ...]:
    if any(isinstance(item, Axes) for item in items_of(host, value, what)):
        raise Unfollowed("a shape of unknown rank")
    return items_of(host, value, what)


def new_cell(host: Python, held: Value) -> Mutable:
    return Mutable(host.temporary(OBJECT, held, False).root)


def new_list(host: Python, items: Iterable[Value]) -> Mutable:
    return new_cell(host, Items(tuple(items)))


def admitted(solver: Solver, context: Term, number: Term, most: int) -> list[int] | None:
    """All the values that a context leaves to a number, unless there are more than `most`."""
    found: list[int] = []
    context = solver.related(context, number)
    while len(found) <= most:
        other = t.all_of(t.negate(t.equal(number, value)) for value in found)
        if not solver.possible(context, other):
            return sorted(found)
        if (model := solver.attempt(context, other)) is None:
            break
        found.append(model(number))
    return None


def sample(solver: Solver, context: Term, number: Term, liked: Iterable[int]) -> int | None:
    """One value that a context leaves to a number."""
    context = solver.related(context, number)
    fitting = (value for value in liked if solver.attempt(context, t.equal(number, value)))
    if (found := next(fitting, None)) is not None:
        return found
    model = solver.attempt(context, t.at_least(number, 1), t.less(number, MOST_ITEMS * MOST_ITEMS))
    return model(number) if model else None


@dataclass
class Remembered:
    """What the models keep through one evaluation, whatever the path."""

    files: dict[str, None] = field(default_factory=dict)  # those in which a kernel's source may be written
    faults: list[tuple[Term, HostFault]] = field(default_factory=list)  # for the launches further on these paths
    made: set[Term] = field(default_factory=set)  # the buffers that code in view allocates
    launched: set[Term] = field(default_factory=set)  # those that a kernel has been given
    overwritten: set[Term] = field(default_factory=set)  # buffers that no longer hold what they were made with


_remembered: WeakKeyDictionary[Python, Remembered] = WeakKeyDictionary()


def remembered(host: Python) -> Remembered:
    return _remembered.setdefault(host, Remembered())
