"""Strings whose parts may be symbolic, and matching them against known names."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeAlias

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import branches
from gridcheck.symbolic.roles import SPELLING
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Object, Value

_NUMBER = re.compile(r"-?\d+")


@dataclass(frozen=True, slots=True)
class Decimal(Object):
    value: Term


@dataclass(frozen=True, slots=True)
class Wildcard(Object):
    """Unknown characters. The same handle always stands for the same ones."""

    handle: Term


@dataclass(frozen=True, slots=True, eq=False)
class Either(Object):
    condition: Term
    then: Text
    otherwise: Text


Part: TypeAlias = str | Decimal | Wildcard | Either


@dataclass(frozen=True, slots=True)
class Text(Object):
    """A std::string, C string, NSString or output stream. No two neighbouring parts are both literal."""

    parts: tuple[Part, ...] = ()

    @property
    def literal(self) -> str | None:
        if not self.parts:
            return ""
        return self.parts[0] if len(self.parts) == 1 and isinstance(self.parts[0], str) else None

    def __add__(self, other: Text) -> Text:
        return text_of((*self.parts, *other.parts))

    def joined(self, condition: Term, other: Text) -> Value:
        return either_text(condition, self, other)


def text_of(parts: Iterable[Part]) -> Text:
    flat: list[Part] = []
    for part in parts:
        pieces: tuple[Part, ...] = (part,)
        if isinstance(part, Decimal) and part.value.value is not None:
            pieces = (str(part.value.value),)
        elif isinstance(part, Either) and part.condition.value is not None:
            pieces = text_of((part.then if part.condition.lo else part.otherwise).parts).parts
        for piece in pieces:
            if isinstance(piece, str) and flat and isinstance(flat[-1], str):
                flat[-1] += piece
            elif piece != "":
                flat.append(piece)
    return Text(tuple(flat))


def literal_text(characters: str) -> Text:
    return Text((characters,) if characters else ())


def unknown_text(handle: Term) -> Text:
    """The string behind a handle. A null pointer reads as empty."""
    result = Text()
    for leaf, held in reversed(branches(handle).items()):
        option = Text() if leaf.value == 0 else Text((Wildcard(leaf),))
        result = either_text(held, option, result) if result.parts else option
    return result


def either_text(condition: Term, then: Text, otherwise: Text) -> Text:
    """`condition ? then : otherwise`, with the parts that both start with kept outside the choice."""
    if then == otherwise:
        return then
    mine, theirs, shared = list(then.parts), list(otherwise.parts), []
    while mine and theirs and mine[0] == theirs[0]:
        shared.append(mine.pop(0))
        theirs.pop(0)
    if mine and theirs and isinstance(mine[0], str) and isinstance(theirs[0], str):
        prefix = "".join(
            a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(mine[0], theirs[0], strict=False))
        )
        shared.append(prefix)
        mine[0], theirs[0] = mine[0][len(prefix) :], theirs[0][len(prefix) :]
    return text_of([*shared, Either(condition, text_of(mine), text_of(theirs))])


def spelled(handle: Term, characters: str) -> Term:
    """The condition that an unknown string is the given one."""
    code = int.from_bytes(characters.encode("utf-8", "replace") + b"\x01", "little")
    return t.equal(spelling(handle), code)


def spelling(handle: Term) -> Term:
    """An integer that stands for the characters of an unknown string."""
    return t.symbol(SPELLING, 0, 1 << 2048, 0, (handle,))


def characters_of(code: int) -> str:
    return code.to_bytes((code.bit_length() + 7) // 8, "little")[:-1].decode("utf-8", "replace")


def all_parts(text: Text) -> Iterator[Part]:
    """The parts of a text and of the choices within it, each choice once."""
    seen: set[int] = set()
    stack = list(text.parts)
    while stack:
        part = stack.pop()
        if isinstance(part, Either):
            if id(part) in seen:
                continue
            seen.add(id(part))
            stack += [*part.then.parts, *part.otherwise.parts]
        yield part


def pattern(text: Text, depth: int = 0) -> str:
    """The text for a reader, with what varies in braces."""

    def piece(part: Part) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Either):
            return "{…}" if depth else f"{{{pattern(part.then, 1)}|{pattern(part.otherwise, 1)}}}"
        term = part.value if isinstance(part, Decimal) else part.handle
        return "{" + (show(term) if term.op == "sym" else "…") + "}"

    return "".join(map(piece, text.parts))


def matches(text: Text, names: Sequence[str]) -> dict[str, Term]:
    """For each of the sorted `names` that the text can spell, the condition under which it does."""
    found = _advance(text.parts, {"": t.TRUE}, names, final=True)
    return {name: held for name, held in found.items() if next(_starting_with(name, names), None) == name}


def equals_literal(text: Text, characters: str) -> Term:
    return matches(text, [characters]).get(characters, t.FALSE)


def _starting_with(prefix: str, names: Sequence[str]) -> Iterator[str]:
    for index in range(bisect_left(names, prefix), len(names)):
        if not names[index].startswith(prefix):
            return
        yield names[index]


def _advance(parts: Sequence[Part], reached: dict[str, Term], names: Sequence[str], final: bool) -> dict[str, Term]:
    """Extend each reached prefix by the parts, keeping those that some name starts with."""
    for position, part in enumerate(parts):
        if not reached:
            break
        options: dict[str, list[Term]] = {}
        following = parts[position + 1] if position + 1 < len(parts) else None
        last = final and following is None
        for prefix, held in reached.items():
            for longer, condition in _extensions(part, prefix, names, following, last).items():
                if (joint := t.both(held, condition)) is not t.FALSE:
                    options.setdefault(longer, []).append(joint)
        reached = {prefix: t.any_of(conditions) for prefix, conditions in options.items()}
    return reached


def _extensions(part: Part, prefix: str, names: Sequence[str], following: Part | None, last: bool) -> dict[str, Term]:
    start = len(prefix)
    if isinstance(part, str):
        return {prefix + part: t.TRUE} if next(_starting_with(prefix + part, names), None) is not None else {}
    if isinstance(part, Either):
        then = _advance(part.then.parts, {prefix: t.TRUE}, names, last)
        otherwise = _advance(part.otherwise.parts, {prefix: t.TRUE}, names, last)
        return {
            longer: t.choose(part.condition, then.get(longer, t.FALSE), otherwise.get(longer, t.FALSE))
            for longer in then | otherwise
        }
    pieces: dict[str, None] = {}
    for name in _starting_with(prefix, names):
        if isinstance(part, Decimal):
            number = _NUMBER.match(name, start)
            ends = range(start + 1, number.end() + 1) if number else range(0)
        else:
            ends = range(len(name) if last else start, len(name) + 1)
        for end in ends:
            if not isinstance(following, str) or name.startswith(following, end):
                pieces[name[start:end]] = None
    if isinstance(part, Decimal):
        return {prefix + p: t.equal(part.value, int(p)) for p in pieces if p != "-" and str(int(p)) == p}
    return {prefix + piece: spelled(part.handle, piece) for piece in pieces}


def expansions(text: Text, limit: int) -> list[tuple[Term, Text]] | None:
    """The text with its choices and finite numbers spelled out, or None if that gives more than `limit` texts."""
    rows: list[tuple[Term, Text]] = [(t.TRUE, Text())]
    for part in text.parts:
        options: list[tuple[Term, Text]] = [(t.TRUE, Text((part,)))]
        if isinstance(part, Either):
            then = expansions(part.then, limit)
            otherwise = None if then is None else expansions(part.otherwise, limit)
            if then is None or otherwise is None:
                return None
            options = [(t.both(part.condition, held), rest) for held, rest in then]
            options += [(t.both(t.negate(part.condition), held), rest) for held, rest in otherwise]
        elif isinstance(part, Decimal) and (cases := t.value_cases(part.value)):
            options = [(held, literal_text(str(value))) for value, held in cases.items()]
        rows = [(joint, a + b) for x, a in rows for y, b in options if (joint := t.both(x, y)) is not t.FALSE]
        if len(rows) > limit:
            return None
    return rows
