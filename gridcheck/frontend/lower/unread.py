"""Host code that did not compile, lowered from its text alone to what it may do. So it costs only what depends on it.

The variables that it may write are forgotten, and it may leave the function. Code that may do more stays damage: what
touches an encoder, calls a function of the project, jumps, or writes what cannot be named.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gridcheck.frontend.clang.damage import DamageFinder, UnreadCode
from gridcheck.frontend.lower.unknown import is_encoder, may_fail, unknown_call
from gridcheck.ir.nodes import Assign, Deref, Evaluate, Expr, If, Local, Location, Member, Return, Stmt, This, Variable
from gridcheck.ir.types import BOOL, VOID, IntType, PointerType, RecordType, ReferenceType, Type

NAME = "code that did not compile"

_WORD = re.compile(r"\w+")
_JUMPS = frozenset({"goto", "break", "continue", "case", "co_return", "co_await"})
_EXITS = frozenset({"if", "throw", "abort", "exit", "assert"})
_LAUNCHING = re.compile(
    r"\b(?:(?:concurrentD|d)ispatchThread|set(?:Bytes|Buffer|Texture|ComputePipeline|ThreadgroupMemory|ConstantValue"
    r"|KernelBuffer|Address|ArgumentTable|ComputeFunction|PreprocessorMacros)|computeFunction|preprocessorMacros)"
)
_ASSIGNS = r"(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
_MACRO_ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)|\+\+|--")
_PATH = re.compile(
    r"(?<![\w.])(?<!->)(?<!::)(?P<root>[A-Za-z_]\w*+)(?P<members>(?:\s*+(?:\.|->)\s*+\w++)*+)"
    rf"(?=(?P<index>\s*+\[)|\s*+(?P<assigned>{_ASSIGNS})|\s*+(?P<called>\()|\s*+(?P<last>[,)])|)"
)
_STEPPED = re.compile(r"(?:\+\+|--)\s*\Z")
_LENT = re.compile(r"(?:(?<![\w)\]&\s])\s*&|>>)\s*\Z")
_DECLARED = re.compile(r"(?:\b(?!else\b|return\b|do\b)\w+|>)[\s*&]+\Z")
_NEAR = 40


@dataclass
class Surroundings:
    """What the code at one point of a function can name. `visible` says of each variable whether it is constant."""

    owner: Type | None = None
    result: Type = VOID
    has_references: bool = True
    visible: list[tuple[Variable, bool]] = field(default_factory=list)
    invalid: set[str] = field(default_factory=set)  # the locals whose declarations did not compile


class _TooMuchError(Exception):
    pass


def effects_of(damage: DamageFinder, around: Surroundings, unread: UnreadCode) -> list[Stmt] | None:
    """None if the code may do more than can be said."""
    if not unread.is_whole or not damage.is_for_want_of_a_name(unread):
        return None
    expansions = damage.expansions(unread.code)
    code = " ; ".join((unread.code, *expansions))
    words = set(_WORD.findall(code))
    if words & _JUMPS or _LAUNCHING.search(code) or damage.calls_project(code):
        return None
    effects = _Effects(around, unread)
    try:
        effects.read(code, any(map(_MACRO_ASSIGNS.search, expansions)))
    except _TooMuchError:
        return None
    return list(effects.statements(words, any(word.isupper() for word in re.findall(r"(\w+)\s*\(", unread.code))))


class _Effects:
    def __init__(self, around: Surroundings, unread: UnreadCode) -> None:
        self._around = around
        self._at = unread.at
        self._assigned: list[Expr] = []
        self._lent: list[Expr] = []
        self._read: list[Expr] = []

    def read(self, code: str, all_lent: bool) -> None:
        declared: set[str] = set()
        for use in _PATH.finditer(code):
            before, members = code[max(0, use.start() - _NEAR) : use.start()], _WORD.findall(use["members"])
            place, constant = self._root(use["root"])
            assigned = bool(use["assigned"] or _STEPPED.search(before))
            if assigned and not members and _DECLARED.search(before):
                declared.add(use["root"])
                if place is not None:
                    raise _TooMuchError  # later code would be read as using the variable that this one hides
            if place is None:
                if assigned and use["root"] not in declared | self._around.invalid:
                    raise _TooMuchError
                continue
            passed = bool(use["last"]) and before.rstrip().endswith(("(", ",")) and self._around.has_references
            lent = all_lent or passed or bool(use["index"] or use["called"] or _LENT.search(before))
            self._use(place, members, assigned, lent and not constant, before.rstrip().endswith("*"))

    def _use(self, place: Expr, members: list[str], assigned: bool, lent: bool, starred: bool) -> None:
        for name in members:
            _refuse_encoder(place.type)
            inner = _member(place, name, self._at)
            if inner is None:
                if assigned:
                    raise _TooMuchError
                if lent and isinstance(place.type, RecordType) and place.type.library:
                    self._lent.append(place)
                return
            place = inner
        _refuse_encoder(place.type)
        if assigned and starred and isinstance(place.type, PointerType):
            self._assigned.append(Deref(place.type.target, place, self._at))
        elif assigned:
            self._assigned.append(place)
        elif isinstance(place.type, PointerType):
            if place.type.target.size is not None or place.type.target is VOID:
                self._read.append(place)
        elif lent:
            self._lent.append(place)
        elif isinstance(place.type, IntType):
            self._read.append(place)

    def _root(self, name: str) -> tuple[Expr | None, bool]:
        """What a name stands for, and whether that is constant."""
        for variable, constant in reversed(self._around.visible):
            if variable.name == name:
                type_ = variable.type
                if isinstance(type_, ReferenceType):
                    return Local(type_.target, variable), type_.const
                return Local(type_, variable), constant
        if self._around.owner is None:
            return None, False
        this = This(PointerType(self._around.owner))
        return this if name in ("this", "self") else _member(this, name, self._at), False

    def statements(self, words: set[str], uses_macro: bool) -> Iterator[Stmt]:
        at, result = self._at, self._around.result
        numbers = [each for each in (*self._read, *self._lent) if isinstance(each.type, IntType)]
        if uses_macro or words & _EXITS:
            yield may_fail(NAME, at, numbers)
        if self._read or self._lent:
            yield Evaluate(at, unknown_call(NAME, VOID, at, (*self._read, *self._lent), self._lent))
        for place in self._assigned:
            yield Evaluate(at, Assign(place.type, "", place, unknown_call(NAME, place.type, at), at))
        if "return" in words:
            leave = Return(at, None if result is VOID else unknown_call(NAME, result, at))
            yield If(at, unknown_call(NAME, BOOL, at, numbers), leave, None)


def _member(base: Expr, name: str, at: Location) -> Expr | None:
    """A field of a record, or of one that `base` points to. An Objective-C property is held in `_name`."""
    if isinstance(base.type, PointerType):
        base = Deref(base.type.target, base, at)
    fields = base.type.fields if isinstance(base.type, RecordType) else ()
    found = next((each for wanted in (name, f"_{name}") for each in fields if each.name == wanted), None)
    if found is None:
        return None
    if isinstance(found.type, ReferenceType):
        return Member(found.type.target, base, found.name, reference=True)
    return Member(found.type, base, found.name)


def _refuse_encoder(type_: Type) -> None:
    if is_encoder(type_):
        raise _TooMuchError
