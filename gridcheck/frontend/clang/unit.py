"""Parses one translation unit and gives its declarations as IR."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from types import MappingProxyType

from clang import cindex

from gridcheck.errors import GridcheckError
from gridcheck.frontend.clang.damage import DamageFinder, Diagnostic
from gridcheck.frontend.clang.libclang import Api, Kind
from gridcheck.frontend.lower.bodies import Bodies
from gridcheck.frontend.lower.declarations import Declarations, Definitions
from gridcheck.frontend.lower.types import ABSENT_NAMES, Dialect, is_library_path
from gridcheck.ir.nodes import Function, Global, Location
from gridcheck.ir.types import Type
from gridcheck.project.parsing import note_parse
from gridcheck.project.reads import spoil

__all__ = ["METAL", "Diagnostic", "Purpose", "Unit", "parse"]

METAL = "-D__METAL__=1"  # the flag of a unit that is Metal source

_PREPROCESSING_RECORD, _INCOMPLETE, _FOR_SAVING, _SKIP_BODIES, _KEEP_GOING = 0x1, 0x2, 0x10, 0x40, 0x200
# Our stubs declare templates without defining them, which clang reports when one is given a lambda or a local type.
# It does so after the last line, so nothing is lost. Nor is it by a method whose base is absent, or by an `@import`.
_HARMLESS = re.compile(
    r"is used but not defined in this translation unit|marked '(?:override|final)'|use of '@import' when modules are"
)
_RECURSION_LIMIT = 10_000  # an `else if` chain or a long `<<` takes several frames for each link


class Purpose(IntEnum):
    """A unit can be read, or also saved. The `START` of other units is saved before clang has done its last chores."""

    READ = _KEEP_GOING
    SAVE = _KEEP_GOING | _FOR_SAVING
    START = _KEEP_GOING | _FOR_SAVING | _INCOMPLETE


def parse(path: str, flags: Sequence[str], unsaved: Mapping[str, str | bytes] = MappingProxyType({})) -> Unit:
    """`unsaved` gives the text of files that replace, or do not exist on, the disk."""
    return Unit(path, flags, unsaved)


def _dialect(flags: Sequence[str]) -> Dialect:
    return Dialect(
        METAL in flags, any(flag.endswith("c++") or "std=c++" in flag for flag in flags), ABSENT_NAMES in flags
    )


def _location(position: cindex.SourceLocation) -> Location:
    return Location(os.path.abspath(position.file.name) if position.file else "", position.line)


class Unit:
    """A parsed file. The functions, globals and records that it gives are made once each, and keep it alive.

    `precompiled` lists the files of a precompiled header that `flags` name.
    """

    def __init__(
        self,
        path: str,
        flags: Sequence[str],
        unsaved: Mapping[str, str | bytes],
        purpose: Purpose = Purpose.READ,
        precompiled: Sequence[str] = (),
    ) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self.path = os.path.abspath(path)
        self._inputs = (path, list(flags), list(unsaved.items()))
        self._precompiled = precompiled
        self.beneath: object = None  # keeps the header's file open, since a unit with errors is parsed again
        self.tu = self._parse(purpose)
        self._api = Api(self.tu, bool(precompiled), not all(map(is_library_path, precompiled)))
        self.errors = [
            Diagnostic(
                _location(item.location),
                item.spelling,
                [(_location(n.location), n.spelling) for n in item.children],
                item.location.column,
            )
            for item in self.tu.diagnostics
            if item.severity >= cindex.Diagnostic.Error and not _HARMLESS.search(item.spelling)
        ]
        note_parse(self.path, flags, self.includes, (error.message for error in self.errors))

    @cached_property
    def _declarations(self) -> Declarations:
        """Made late, because its cycles of references keep the unit until they are collected."""
        damage = None
        if self.errors:
            options = _KEEP_GOING | _PREPROCESSING_RECORD | _SKIP_BODIES
            damage = DamageFinder(
                self._api, self.errors, lambda: [self.path, *self.includes], lambda: Api(self._parse(options)).skipped()
            )
        return Bodies(self._api, damage, _dialect(self._inputs[1])).declarations

    def finish(self) -> list[Global]:
        """Lowers all that can be reached from what the unit gave, and frees clang's tree. Gives the globals reached.

        The unit cannot be used afterwards.
        """
        reached = self._declarations.finish()
        self._api.release()
        self.__dict__.clear()
        return reached

    def _parse(self, options: int) -> cindex.TranslationUnit:
        path, flags, unsaved = self._inputs
        try:
            return cindex.Index.create().parse(path, flags, unsaved, options)
        except cindex.TranslationUnitLoadError as error:
            message = f"{path}: clang could not parse it: it is unreadable, or the parser crashed"
            if not self._precompiled:  # or else it is tried again without that
                spoil(message)
            raise GridcheckError(message) from error

    @cached_property
    def includes(self) -> list[str]:
        """Every file that was included, directly or not."""
        return list(dict.fromkeys((*self._precompiled, *self._api.includes())))

    def functions(self, path: str | None = None) -> list[Function]:
        """The functions and methods that the project defines here, or in one of its files. Templates are left out."""
        cursors = self._defined_in(path).functions
        return list(dict.fromkeys(self._declarations.function(cursor.decl) for cursor in cursors))

    def templates(self, path: str | None = None) -> list[tuple[str, Location, int]]:
        """Name, place and last line of each function template, and method of a class template, that has a body."""
        api, types = self._api, self._declarations.types
        return [
            (types.qualified_name(cursor), api.location(cursor), api.extent(cursor)[1].line)
            for cursor in self._defined_in(path).templates
        ]

    def _defined_in(self, path: str | None) -> Definitions:
        if path is None:
            return self._declarations.definitions
        return self._declarations.definitions_in(path, path in self._precompiled)

    def globals(self, path: str | None = None) -> list[Global]:
        """The project's variables at namespace scope, and static members, that are defined here or in one file."""
        found = dict.fromkeys(map(self._declarations.global_, self._defined_in(path).variables))
        return [item for item in found if item.defined or "function_constant" in item.attributes]

    def accessors(self, class_name: str) -> dict[str, str]:
        """The ivar behind each getter and setter that the compiler writes for a class implemented here."""
        return self._declarations.accessors(class_name)

    def function(self, cursor: cindex.Cursor) -> Function:
        kind = cursor._kind_id
        if kind not in Kind.FUNCTIONS and kind not in Kind.OBJC_METHODS:
            raise ValueError(f"{cursor.spelling} is not a function")
        return self._declarations.function(cursor.data[0])

    def type(self, type_: cindex.Type) -> Type:
        return self._declarations.types.lower(type_.data[0] or 0)
