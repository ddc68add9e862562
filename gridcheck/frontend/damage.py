"""Finds code that clang dropped. It does so silently when a statement uses a declaration that failed elsewhere."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from gridcheck.frontend import clang_ast as ast
from gridcheck.frontend.clang_ast import Class
from gridcheck.frontend.libclang import Api, Cursor, Point
from gridcheck.ir.nodes import Damage, Location

_STRING = rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT = rb"//[^\n]*|/\*.*?\*/"
_NOT_CODE = re.compile(_STRING + b"|" + _COMMENT + rb"|^[ \t]*#(?:\\\r?\n|[^\n])*", re.DOTALL | re.MULTILINE)
_BRACKET = re.compile(_STRING + b"|" + _COMMENT + rb"|[()]", re.DOTALL)
_MACRO_NAME = re.compile(rb"\w*(\s*\()?")
_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(?:if|el|endif)", re.MULTILINE)
_WORD = re.compile(rb"\w")
_UNENDED = re.compile(rb"[^;}]*")
_SPECIFIERS = re.compile(rb"[\w \t]*")  # macros that expand to nothing, on the line of the statement that follows
_DROPPED = "clang dropped a statement"


@dataclass(frozen=True)
class Diagnostic:
    """An error from clang."""

    at: Location
    message: str
    notes: list[tuple[Location, str]] = field(default_factory=list)


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text)


def _end_of_macro(source: bytes, start: int) -> int:
    name = _MACRO_NAME.match(source, start)
    if name is None or name[1] is None:
        return name.end() if name else start
    depth = 1
    for token in _BRACKET.finditer(source, name.end()):
        depth += (token[0] == b"(") - (token[0] == b")")
        if depth == 0:
            return token.end()
    return name.end()


class DamageFinder:
    """For a unit that has errors. `skipped` gives the ranges that the preprocessor left out, and may be slow."""

    def __init__(
        self, api: Api, errors: Sequence[Diagnostic], skipped: Callable[[], list[tuple[Point, Point]]]
    ) -> None:
        self._api = api
        self._errors = errors
        self._skipped = cache(skipped)
        self._source = cache(api.source)

    def errors_within(self, definition: Cursor) -> list[Damage]:
        start, end = self._api.extent(definition)
        return [
            Damage(error.at, error.message)
            for error in self._errors
            if error.at.path == start.path and start.line <= error.at.line <= end.line
        ]

    def replaced_statement(self, empty: int) -> Iterator[Damage]:
        """Clang puts an empty statement in place of a branch that it could not compile."""
        start, _ = self._api.extent(self._api.statement(empty))
        if not start.macro and self._source(start.path)[start.offset : start.offset + 1] not in (b";", b""):
            yield Damage(Location(start.path, start.line), _DROPPED)

    def dropped_statements(self, compound: int) -> Iterator[Damage]:
        """Code that stands between the statements of a block."""
        opening, closing = self._api.extent(self._api.statement(compound))
        if opening.macro or opening.path != closing.path:
            return
        source, position = self._source(opening.path), opening.offset + 1
        for child in ast.statements(compound):
            start, end = self._api.extent(self._api.statement(child))
            if start.path != opening.path or end.path != opening.path:
                continue
            # A macro that expands to nothing stands before its semicolon, or before the loop that it annotates.
            after_macro = ast.class_of(child) in (Class.EMPTY, Class.ATTRIBUTED, Class.FOR)
            yield from self._code_between(opening.path, position, start.offset, after_macro)
            position = max(position, _end_of_macro(source, end.offset) if end.macro else end.offset)
        yield from self._code_between(opening.path, position, closing.offset - 1, False)

    def _code_between(self, path: str, start: int, end: int, allow_macro: bool) -> Iterator[Damage]:
        source = self._source(path)
        gap = source[start:end]
        if not _WORD.search(gap):
            return
        if _CONDITIONAL.search(gap):
            for first, last in self._skipped():
                low, high = max(first.offset - start, 0), min(last.offset - start, len(gap))
                if first.path == path and low < high:
                    line_end = gap.find(b"\n", high)
                    high = len(gap) if line_end < 0 else line_end
                    gap = gap[:low] + _blank(gap[low:high]) + gap[high:]
        gap = _NOT_CODE.sub(lambda match: _blank(match[0]), gap)
        word = _WORD.search(gap)
        if word and not (_UNENDED if allow_macro else _SPECIFIERS).fullmatch(gap, word.start()):
            yield Damage(Location(path, source.count(b"\n", 0, start + word.start()) + 1), _DROPPED)
