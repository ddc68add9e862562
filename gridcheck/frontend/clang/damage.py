"""Finds code that clang dropped. It does so silently when a statement uses a declaration that failed elsewhere."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import Class
from gridcheck.frontend.clang.libclang import Api, Cursor, FilePoint, Kind
from gridcheck.frontend.lower.types import is_library_path
from gridcheck.ir.nodes import Damage, Location

_STRING = rb""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT = rb"//[^\n]*|/\*.*?\*/"
_NOT_CODE = re.compile(_STRING + b"|" + _COMMENT + rb"|^[ \t]*#(?:\\\r?\n|[^\n])*", re.DOTALL | re.MULTILINE)
_BRACKET = re.compile(_STRING + b"|" + _COMMENT + rb"|[()]", re.DOTALL)
_MACRO_NAME = re.compile(rb"\w*(\s*\()?")
_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(?:if|el|endif)", re.MULTILINE)
_DEFINE = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\r?\n|[^\n])*)", re.MULTILINE)
_NAME = re.compile(rb"\w+")
_WORD = re.compile(rb"\w")
_UNENDED = re.compile(rb"[^;}]*")
_SPECIFIERS = re.compile(rb"[\w \t]*")  # macros that expand to nothing, on the line of the statement that follows
_CALLED = re.compile(r"(\w++)\s*+(?:<[^;(){}]*>\s*+)?\(|[\w\])]\s++(\w++)\s*+[:\]]")
_MISSING_NAME = re.compile(r"undeclared|unknown|no (?:member|type|template) named|not found|cannot be found|incomplete")
_CALLABLE = Kind.FUNCTIONS | Kind.OBJC_METHODS | {Kind.FUNCTION_TEMPLATE}
_HOLDERS = Kind.SCOPES | Kind.IMPLEMENTATIONS | {Kind.INTERFACE, Kind.CATEGORY, Kind.PROTOCOL}
DROPPED = "clang dropped a statement"


@dataclass(frozen=True)
class Diagnostic:
    """An error from clang."""

    at: Location
    message: str
    notes: list[tuple[Location, str]] = field(default_factory=list)
    column: int = 0


class UnreadCode(NamedTuple):
    """Code that clang dropped or could not make sense of, without its comments and strings."""

    at: Location
    code: str

    @property
    def is_whole(self) -> bool:
        return all(self.code.count(opening) == self.code.count(closing) for opening, closing in ("()", "[]", "{}"))

    def holds(self, at: Location) -> bool:
        return at.path == self.at.path and 0 <= at.line - self.at.line <= self.code.count("\n")


def _blank(text: bytes) -> bytes:
    return re.sub(rb"[^\n]", b" ", text)


def _code(text: bytes) -> bytes:
    return _NOT_CODE.sub(lambda match: _blank(match[0]), text)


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
        self,
        api: Api,
        errors: Sequence[Diagnostic],
        files: Callable[[], list[str]],
        skipped: Callable[[], list[tuple[FilePoint, FilePoint]]],
    ) -> None:
        self._files = files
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

    def is_for_want_of_a_name(self, unread: UnreadCode) -> bool:
        """False for a mistake of syntax, after which the code around it may be misread too."""
        messages = [error.message for error in self._errors if unread.holds(error.at)]
        return any(map(_MISSING_NAME.search, messages)) or not any(each.startswith("expected") for each in messages)

    def text_of(self, node: int) -> UnreadCode | None:
        start, end = self._api.extent(self._api.statement(node))
        source = self._source(start.path) if start.path == end.path else b""
        text = source[start.offset : _end_of_macro(source, end.offset) if end.macro else end.offset]
        return UnreadCode(Location(start.path, start.line), os.fsdecode(_code(text))) if text else None

    def expansions(self, code: str) -> list[str]:
        """The bodies of the project's macros that `code` uses, directly or not."""
        names = list(dict.fromkeys(_NAME.findall(os.fsencode(code))))
        bodies = []
        for name in names:
            for body in self._macros.get(name, ()):
                bodies.append(os.fsdecode(body))
                names += [each for each in dict.fromkeys(_NAME.findall(body)) if each not in names]
        return bodies

    def calls_project(self, code: str) -> bool:
        """Whether `code` seems to call a function of the project that could change something."""
        return any((called or sent) in self._project_functions for called, sent in _CALLED.findall(code))

    @cached_property
    def _project_functions(self) -> frozenset[str]:
        changing = (each for each in self._functions if not self._api.call.CXXMethod_isConst(each))
        return frozenset(self._api.name(each).partition(":")[0] for each in changing if each.kind != Kind.CONSTRUCTOR)

    @cached_property
    def _macros(self) -> dict[bytes, list[bytes]]:
        macros: dict[bytes, list[bytes]] = {}
        for path in self._files():
            for name, body in () if is_library_path(path) else _DEFINE.findall(self._source(path)):
                macros.setdefault(name, []).append(_code(b";" + body))
        return macros

    def invalid_declaration(self, declaration: Cursor) -> Iterator[Damage]:
        """A declaration that failed, or whose type is an alias that failed and that clang now reads as `int`."""
        call, cursor = self._api.call, declaration
        type_ = call.getCursorType(cursor) if cursor.kind in (Kind.VARIABLE, Kind.PARAMETER) else None
        while not call.isInvalidDeclaration(cursor):
            if type_ is None or (cursor := call.getTypeDeclaration(type_)).kind not in Kind.ALIASES:
                return
            type_ = call.getTypedefDeclUnderlyingType(cursor)
        yield Damage(self._api.location(declaration), f"the declaration of `{self._api.name(cursor)}` did not compile")

    def macros_with_failed_calls(self, definition: Cursor) -> Iterator[Damage]:
        """Uses of a macro that calls a function that failed. What is dropped inside a macro leaves no gap."""
        if self._suspect_macros:
            start, end = self._api.extent(definition)
            source = self._source(start.path)
            text = source[start.offset : _end_of_macro(source, end.offset) if end.macro else end.offset]
            for name in _NAME.finditer(_code(text)):
                if name[0] in self._suspect_macros:
                    line = start.line + text.count(b"\n", 0, name.start())
                    yield Damage(
                        Location(start.path, line), f"`{name[0].decode()}` uses a function that did not compile"
                    )

    @cached_property
    def _suspect_macros(self) -> set[bytes]:
        invalid = (each for each in self._functions if self._api.call.isInvalidDeclaration(each))
        failed = {os.fsencode(self._api.name(each)) for each in invalid}
        macros = {name: set(_NAME.findall(b" ".join(bodies))) for name, bodies in self._macros.items() if failed}
        suspects: set[bytes] = set()
        while found := {name for name, uses in macros.items() if name not in suspects and not uses.isdisjoint(failed)}:
            suspects |= found
            failed |= found
        return suspects

    @cached_property
    def _functions(self) -> list[Cursor]:
        """Those that the project declares."""
        found: list[Cursor] = []
        for scope in (scopes := [self._api.root]):
            own = scope is self._api.root and self._api.has_precompiled and not self._api.has_precompiled_project
            for child in self._api.parsed_declarations() if own else self._api.children(scope):
                if child.kind in _CALLABLE | _HOLDERS and not is_library_path(self._api.file_of(child.decl)):
                    (found if child.kind in _CALLABLE else scopes).append(child)
        return found

    def replaced_statement(self, empty: int) -> Iterator[Damage]:
        """Clang puts an empty statement in place of a branch that it could not compile."""
        start, _ = self._api.extent(self._api.statement(empty))
        if not start.macro and self._source(start.path)[start.offset : start.offset + 1] not in (b";", b""):
            yield Damage(Location(start.path, start.line), DROPPED)

    def dropped_statements(self, compound: int) -> Iterator[tuple[int, UnreadCode]]:
        """Code that stands between the statements of a block, with the statement after it, or 0 at the end."""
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
            yield from ((child, each) for each in self._code_between(opening.path, position, start.offset, after_macro))
            position = max(position, _end_of_macro(source, end.offset) if end.macro else end.offset)
        yield from ((0, each) for each in self._code_between(opening.path, position, closing.offset - 1, False))

    def _code_between(self, path: str, start: int, end: int, allow_macro: bool) -> Iterator[UnreadCode]:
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
        gap = _code(gap)
        word = _WORD.search(gap)
        if word and not (_UNENDED if allow_macro else _SPECIFIERS).fullmatch(gap, word.start()):
            code = gap.lstrip(b"; \t\r\n")
            line = source.count(b"\n", 0, start + len(gap) - len(code)) + 1
            yield UnreadCode(Location(path, line), os.fsdecode(code.rstrip()))
