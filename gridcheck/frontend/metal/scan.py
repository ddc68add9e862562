"""Lists the kernels and kernel templates of a piece of Metal source, without instantiating any."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NamedTuple

from clang import cindex

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.libclang import Api, Cursor
from gridcheck.frontend.metal.declaration import (
    Declaration,
    parse_declaration,
    restore_keywords,
    take_attributes,
    template_arguments,
)
from gridcheck.frontend.metal.session import STUBS, Error, MetalSession
from gridcheck.ir.nodes import Location
from gridcheck.project.text import find_defect

_Kind = cindex.CursorKind
_PARAMETER_KINDS = (_Kind.TEMPLATE_TYPE_PARAMETER, _Kind.TEMPLATE_NON_TYPE_PARAMETER, _Kind.TEMPLATE_TEMPLATE_PARAMETER)
_BODY_KINDS = frozenset(
    kind.value
    for kind in (
        _Kind.FUNCTION_DECL,
        _Kind.FUNCTION_TEMPLATE,
        _Kind.STRUCT_DECL,
        _Kind.CLASS_DECL,
        _Kind.CLASS_TEMPLATE,
    )
)
_HIDES_CODE = re.compile(
    r"file not found|expected '\}'|unterminated|macro invocation|extraneous closing|too many errors"
)
MACRO_USE = re.compile(r"(?<![\w:])[A-Z][A-Z_\d]+\b(?!::)")
_LAST_COLUMN = 1 << 30
_INSTANCE_MARK = "@gc "
# The form that nearly all instantiations have, which one match reads several times faster than the general way.
_USUAL_INSTANCE = re.compile(
    r'__attribute__\(\(annotate\("host_name" ":"(?P<name>(?: *"\w*")+) *\)\)\) +'
    r'(?:__attribute__\(\(annotate\("kernel"\)\)\) +)?'
    r"decltype\((?P<id>(?P<template>\w+)<(?P<arguments>[\w ,]+)>)\) +(?P=id)"
)
_real_path = lru_cache(maxsize=256)(MetalSession.real_path)


class TemplateParameter(NamedTuple):
    """A template parameter. A pack's name ends in `...`, and its default is empty."""

    name: str
    is_type: bool
    default: str | None


class ListedKernel(NamedTuple):
    name: str
    at: Location
    scope: str
    declaration: Declaration
    attributes: dict[str, str]


class ListedTemplate(NamedTuple):
    name: str
    at: Location
    scope: str
    parameters: tuple[TemplateParameter, ...]


@dataclass
class Listing:
    """`problems` marks as fatal those that may have hidden a kernel. `definitions` has name, path and line range."""

    kernels: list[ListedKernel] = field(default_factory=list)
    templates: list[ListedTemplate] = field(default_factory=list)
    problems: list[tuple[Location, str, bool]] = field(default_factory=list)
    definitions: list[tuple[str, str, int, int]] = field(default_factory=list)


def list_kernels(session: MetalSession) -> Listing:
    listing = _list(session)
    # An instantiation is kept as a string, so clang does not miss a macro in it that another piece of source defines.
    arguments = {argument for found in listing.kernels for argument in found.declaration.arguments or ()}
    missing = set(MACRO_USE.findall(" ".join(arguments))) - {name for name, *_ in listing.definitions}
    return _list(session) if missing and session.provide(sorted(missing)) else listing


def _list(session: MetalSession) -> Listing:
    parsed = session.parse(listing=True)
    listing = Listing()
    tu = parsed.unit.tu
    api = Api(tu)
    functions, templates, bodies = [], [], []
    for raw, scope, at in _declarations(api, api.root, ""):
        kind = raw.kind
        if kind == _Kind.STATIC_ASSERT.value:
            _read_instance(api, raw, scope, at, listing)
            continue
        first, last = (point.line for point in api.extent(raw))
        members = api.children(raw) if kind == _Kind.ENUM_DECL.value else ()
        listing.definitions += [(api.name(named), at.path, first, last) for named in (raw, *members)]
        if kind in _BODY_KINDS:
            cursor = cindex.Cursor.from_buffer_copy(raw)
            cursor._tu = tu
            bodies.append((cursor, at, last))
            if kind == _Kind.FUNCTION_DECL.value and api.call.Cursor_hasAttrs(raw):
                functions.append((cursor, scope, at))
            elif kind == _Kind.FUNCTION_TEMPLATE.value:
                templates.append((cursor, scope, at))
    instantiated = {found.declaration.name.rpartition("::")[2] for found in listing.kernels}
    # A definition follows its forward declarations, and is the better place to point at.
    for cursor, scope, at in sorted(templates, key=lambda entry: not entry[0].is_definition()):
        if cursor.spelling in instantiated or "kernel" in annotations(cursor):
            listing.templates.append(ListedTemplate(cursor.spelling, at, scope, template_parameters(cursor)))
    names = Counter(
        cursor.spelling for cursor, _, _ in bodies if cursor.kind in (_Kind.FUNCTION_DECL, _Kind.FUNCTION_TEMPLATE)
    )
    for cursor, scope, at in functions:
        attributes = annotations(cursor)
        if "kernel" in attributes:
            _read_function(cursor, scope, at, attributes, names[cursor.spelling] > 1, listing)
    listing.problems += _problems(session, parsed.errors, bodies)
    return listing


def annotations(cursor: Any) -> dict[str, str]:
    labels = (child.spelling for child in cursor.get_children() if child.kind == _Kind.ANNOTATE_ATTR)
    return {name: restore_keywords(value) for name, _, value in (label.partition(":") for label in labels)}


def template_parameters(template: Any) -> tuple[TemplateParameter, ...]:
    parameters = []
    for cursor in template.get_children():
        if cursor.kind in _PARAMETER_KINDS:
            declared, equals, default = _printed(cursor).partition(" = ")
            is_type = cursor.kind != _Kind.TEMPLATE_NON_TYPE_PARAMETER
            if re.search(rf"\.\.\.\s*{re.escape(cursor.spelling)}$", declared):
                parameters.append(TemplateParameter(cursor.spelling + "...", is_type, ""))
            else:
                parameters.append(TemplateParameter(cursor.spelling, is_type, default if equals else None))
    return tuple(parameters)


def metal_spelling(spelling: str) -> str:
    """A canonical type under the names that Metal gives it."""
    spelling = spelling.replace("_Float16", "half").replace("__fp16", "bfloat").replace("metal::", "")
    spelling = re.sub(r"\bunsigned (char|short|int|long)\b", r"u\1", spelling).replace("signed char", "char")
    spelling = re.sub(r"\b(packed_)?vec<(bool|u?char|u?short|u?int|u?long|half|b?float), ([234])>", r"\1\2\3", spelling)
    return re.sub(r"\bmatrix<(half|b?float), (\d), (\d)>", r"\1\2x\3", spelling)


@cache
def _pretty_printer() -> Any:
    function = cindex.conf.lib.clang_getCursorPrettyPrinted
    function.argtypes = [cindex.Cursor, ctypes.c_void_p]
    function.restype = cindex._CXString
    function.errcheck = cindex._CXString.from_result
    return function


def _printed(cursor: Any) -> str:
    return str(_pretty_printer()(cursor, None))


def _declarations(api: Api, parent: Cursor, scope: str) -> Iterator[tuple[Cursor, str, Location]]:
    for cursor in api.children(parent):
        path, line = api.location(cursor)
        if not line or path.startswith(STUBS):
            continue
        if cursor.kind == _Kind.NAMESPACE.value:
            name = api.name(cursor)
            yield from _declarations(api, cursor, f"{scope}{name}::" if name else scope)
        elif cursor.kind == _Kind.LINKAGE_SPEC.value:
            yield from _declarations(api, cursor, scope)
        else:
            yield cursor, scope, Location(_real_path(path), line)


def _read_instance(api: Api, cursor: Cursor, scope: str, at: Location, listing: Listing) -> None:
    literals = [child for child in api.children(cursor) if child.kind == _Kind.STRING_LITERAL.value]
    text = ast.string(literals[0].node) if literals else ""
    if not text.startswith(_INSTANCE_MARK):
        return
    if instance := _instance(text.removeprefix(_INSTANCE_MARK)):
        name, declaration, attributes = instance
        listing.kernels.append(ListedKernel(name, at, scope, declaration, dict(attributes)))
    elif "host_name" in text:
        listing.problems.append((at, "cannot read the name or the template of this instantiation", True))


@lru_cache(maxsize=4096)  # each build of a unit repeats most of them
def _instance(text: str) -> tuple[str, Declaration, dict[str, str]] | None:
    if usual := _USUAL_INSTANCE.fullmatch(text):
        arguments = template_arguments(" ".join(usual["arguments"].split()))
        return "".join(usual["name"].split('"')[1::2]), Declaration("", usual["template"], arguments, None), {}
    attributes, rest = take_attributes(text)
    declaration = parse_declaration(rest)
    if "host_name" not in attributes or not declaration:
        return None
    attributes.pop("kernel", None)
    return attributes.pop("host_name"), declaration, attributes


def _read_function(
    cursor: Any, scope: str, at: Location, attributes: dict[str, str], overloaded: bool, listing: Listing
) -> None:
    definition = cursor.get_definition()
    if definition is not None and definition != cursor:
        return
    count = max(cursor.get_num_template_arguments(), 0)
    arguments = tuple(str(template_argument(cursor, index)) for index in range(count)) if count else None
    declaration = Declaration("", cursor.spelling, arguments, None)
    if overloaded:
        types = ", ".join(parameter.type.get_canonical().spelling for parameter in cursor.get_arguments())
        declaration = declaration._replace(result="void", parameters=types)
    if "host_name" in attributes or not count:
        listing.kernels.append(
            ListedKernel(attributes.get("host_name", scope + cursor.spelling), at, scope, declaration, {})
        )


def template_argument(function: Any, index: int, unsigned: bool = False) -> int | str | None:
    """A type's name or an integer. None for any other kind of argument."""
    try:
        kind = function.get_template_argument_kind(index)
    except ValueError:  # The bindings know only the first few kinds.
        return None
    if kind == cindex.TemplateArgumentKind.TYPE:
        return metal_spelling(function.get_template_argument_type(index).get_canonical().spelling)
    if kind != cindex.TemplateArgumentKind.INTEGRAL:
        return None
    magnitude = int(function.get_template_argument_unsigned_value(index))
    # As a signed number, a one-bit `true` is -1.
    return magnitude if unsigned or magnitude == 1 else int(function.get_template_argument_value(index))


def _problems(
    session: MetalSession, errors: tuple[Error, ...], bodies: list[tuple[Any, Location, int]]
) -> Iterator[tuple[Location, str, bool]]:
    for path, text in session.originals.items():
        if path in session.sources.unreadable:
            yield Location(path, 1), session.sources.unreadable[path], True
        elif defect := find_defect(text):
            yield Location(path, defect.line), defect.message, True
    for error in errors:
        at = session.place(error)
        column = error.column if error.at == at else _LAST_COLUMN
        # What comes before a definition's name may be a macro that clang did not know.
        inside = any(
            name.path == at.path
            and name.line <= at.line <= last
            and (name.line, cursor.location.column) < (at.line, column)
            and cursor.is_definition()
            for cursor, name, last in bodies
        )
        inside = inside and error.at.path != session.main
        harmless = error.failed_assert or (inside and not _HIDES_CODE.search(error.message))
        yield at, error.message, not harmless
