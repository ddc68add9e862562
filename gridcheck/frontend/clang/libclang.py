"""Thin bindings to libclang's C API, several times faster than `clang.cindex`.

A statement, expression, declaration or type is known by its address, a plain int that is 0 for none. `Api` wraps one
in a cursor only for the length of a call.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from ctypes import (
    CDLL,
    CFUNCTYPE,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_longlong,
    c_size_t,
    c_uint,
    c_ulonglong,
    c_void_p,
    cast,
    py_object,
    string_at,
)
from functools import cache, cached_property
from typing import Any, NamedTuple

from clang import cindex

from gridcheck.errors import GridcheckError
from gridcheck.frontend.clang import ast
from gridcheck.ir.nodes import Location

SUPPORTED_VERSION = "clang version 18.1."


class Kind:
    """Values of `CXCursorKind`."""

    UNEXPOSED, STRUCT, UNION, CLASS, ENUM, FIELD, ENUMERATOR, FUNCTION, VARIABLE, PARAMETER = range(1, 11)
    INTERFACE, CATEGORY, PROTOCOL, PROPERTY, IVAR, INSTANCE_METHOD, CLASS_METHOD = range(11, 18)
    IMPLEMENTATION, CATEGORY_IMPLEMENTATION = 18, 19
    METHOD, NAMESPACE, LINKAGE, CONSTRUCTOR, DESTRUCTOR, CONVERSION = range(21, 27)
    FUNCTION_TEMPLATE, CLASS_TEMPLATE, PARTIAL_SPECIALIZATION = 30, 31, 32
    SYNTHESIZE, DYNAMIC, SUPERCLASS_REF, CLASS_REF, VARIABLE_REF = 37, 38, 40, 42, 50
    EXPRESSION, STATEMENT, COMPOUND, UNIT = 100, 200, 202, 350
    ATTRIBUTE, ANNOTATION, LAST_ATTRIBUTE, FRIEND = 400, 406, 499, 603

    RECORDS = frozenset({STRUCT, UNION, CLASS})
    CLASS_TEMPLATES = frozenset({CLASS_TEMPLATE, PARTIAL_SPECIALIZATION})
    SCOPES = RECORDS | CLASS_TEMPLATES | {NAMESPACE, LINKAGE, UNEXPOSED, FRIEND}
    ALIASES = frozenset({20, 36})  # typedef and using
    FUNCTIONS = frozenset({FUNCTION, METHOD, CONSTRUCTOR, DESTRUCTOR, CONVERSION})
    OBJC_METHODS = frozenset({INSTANCE_METHOD, CLASS_METHOD})
    IMPLEMENTATIONS = frozenset({IMPLEMENTATION, CATEGORY_IMPLEMENTATION})


_IMPLEMENTED_BY = {Kind.INTERFACE: Kind.IMPLEMENTATION, Kind.CATEGORY: Kind.CATEGORY_IMPLEMENTATION}


class Cursor(Structure):
    _fields_ = (("kind", c_int), ("extra", c_int), ("decl", c_size_t), ("node", c_size_t), ("unit", c_size_t))


class ClangType(Structure):
    _fields_ = (("kind", c_int), ("address", c_size_t), ("unit", c_size_t))


class _Position(Structure):
    _fields_ = (("sources", c_size_t), ("options", c_size_t), ("code", c_uint))


class _Range(Structure):
    _fields_ = (("sources", c_size_t), ("options", c_size_t), ("start", c_uint), ("end", c_uint))


class _String(Structure):
    _fields_ = (("data", c_size_t), ("flags", c_uint))


class _RangeList(Structure):
    _fields_ = (("count", c_uint), ("ranges", c_size_t))


class FilePoint(NamedTuple):
    """A byte of a file. With `macro`, it is where the outermost macro's name starts."""

    path: str
    line: int
    offset: int
    macro: bool


_ChildVisitor = CFUNCTYPE(c_int, Cursor, Cursor, py_object)
_FieldVisitor = CFUNCTYPE(c_int, Cursor, py_object)
_InclusionVisitor = CFUNCTYPE(None, c_size_t, c_size_t, c_uint, py_object)
_BREAK, _CONTINUE = 0, 1
_MACRO_BIT = 1 << 31
_TERSE_OUTPUT = 17
_EVALUATED_INTEGER, _EVALUATED_FLOAT = 1, 2

_SIGNATURES: tuple[tuple[Any, tuple[Any, ...], str], ...] = (
    (
        c_int,
        (Cursor,),
        """isCursorDefinition isInvalidDeclaration getCursorLinkage getCXXAccessSpecifier Cursor_getNumArguments
        Cursor_hasAttrs Cursor_hasVarDeclGlobalStorage Cursor_hasVarDeclExternalStorage Cursor_isAnonymous
        Cursor_isAnonymousRecordDecl Cursor_isInlineNamespace Cursor_isBitField getFieldDeclBitWidth
        CXXMethod_isConst CXXMethod_isStatic
        CXXMethod_isVirtual CXXMethod_isDefaulted CXXMethod_isDeleted CXXMethod_isCopyAssignmentOperator
        CXXMethod_isMoveAssignmentOperator CXXConstructor_isCopyConstructor CXXConstructor_isMoveConstructor""",
    ),
    (
        Cursor,
        (Cursor,),
        """getCanonicalCursor getCursorDefinition getCursorReferenced getCursorSemanticParent
        getCursorLexicalParent Cursor_getVarDeclInitializer getSpecializedCursorTemplate""",
    ),
    (
        _String,
        (Cursor,),
        "getCursorSpelling getCursorUSR Cursor_getObjCPropertyGetterName Cursor_getObjCPropertySetterName",
    ),
    (ClangType, (Cursor,), "getCursorType getCursorResultType getEnumDeclIntegerType getTypedefDeclUnderlyingType"),
    (c_longlong, (Cursor,), "Cursor_getOffsetOfField getEnumConstantDeclValue"),
    (c_size_t, (Cursor,), "Cursor_Evaluate getCursorPrintingPolicy"),
    (_Position, (Cursor,), "getCursorLocation"),
    (_Range, (Cursor,), "getCursorExtent"),
    (Cursor, (Cursor, c_uint), "Cursor_getArgument"),
    (c_longlong, (Cursor, c_uint), "Cursor_getTemplateArgumentValue"),
    (_String, (Cursor, c_size_t), "getCursorPrettyPrinted"),
    (c_uint, (Cursor, _ChildVisitor, py_object), "visitChildren"),
    (None, (c_size_t, _InclusionVisitor, py_object), "getInclusions"),
    (c_uint, (ClangType, _FieldVisitor, py_object), "Type_visitFields"),
    (
        ClangType,
        (ClangType,),
        "getCanonicalType getUnqualifiedType getPointeeType getElementType getResultType Type_getValueType",
    ),
    (c_int, (ClangType,), "Type_getNumTemplateArguments getNumArgTypes"),
    (c_longlong, (ClangType,), "Type_getSizeOf Type_getAlignOf getNumElements"),
    (ClangType, (ClangType, c_uint), "Type_getTemplateArgumentAsType getArgType"),
    (Cursor, (ClangType,), "getTypeDeclaration"),
    (_String, (ClangType,), "getTypeSpelling"),
    (Cursor, (c_size_t,), "getTranslationUnitCursor"),
    (_String, (c_size_t,), "getFileName"),
    (c_size_t, (c_size_t,), "getAllSkippedRanges"),
    (c_int, (c_size_t,), "EvalResult_getKind EvalResult_isUnsignedInt"),
    (c_longlong, (c_size_t,), "EvalResult_getAsLongLong"),
    (c_ulonglong, (c_size_t,), "EvalResult_getAsUnsigned"),
    (c_double, (c_size_t,), "EvalResult_getAsDouble"),
    (None, (c_size_t,), "EvalResult_dispose PrintingPolicy_dispose disposeSourceRangeList disposeOverriddenCursors"),
    (None, (Cursor, c_void_p, c_void_p), "getOverriddenCursors"),
    (None, (c_size_t, c_int, c_uint), "PrintingPolicy_setProperty"),
    (c_size_t, (c_size_t, c_size_t, c_void_p), "getFileContents"),
    (None, (_Position, c_void_p, c_void_p, c_void_p, c_void_p), "getExpansionLocation"),
    (c_size_t, (c_size_t, c_char_p), "getFile"),
    (c_char_p, (_String,), "getCString"),
    (None, (_String,), "disposeString"),
    (_String, (), "getClangVersion"),
)


class _ClangFunctions:
    """libclang's functions, without their `clang_` prefix."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        raise AttributeError(f"clang_{name} has no signature")


@cache
def _load() -> _ClangFunctions:
    if os.name == "nt" or sys.maxsize < 1 << 32 or sys.byteorder != "little":
        raise GridcheckError("reading C++ needs 64-bit Linux or macOS; on Windows, run gridcheck under WSL")
    # A second handle, because cindex has set its own signatures on the first.
    path = cindex.conf.get_filename()
    library, functions = CDLL(path), _ClangFunctions()
    for result, parameters, names in _SIGNATURES:
        for name in names.split():
            function = library["clang_" + name]
            function.restype, function.argtypes = result, parameters
            setattr(functions, name, function)
    version = functions.getCString(functions.getClangVersion()).decode()
    if SUPPORTED_VERSION not in version:
        raise GridcheckError(f"{path} is {version}, and gridcheck needs 18.1: install the libclang==18.1.1 wheel")
    return functions


def _collect_child(cursor: Cursor, _parent: Cursor, found: list[Cursor]) -> int:
    found.append(cursor)
    return _CONTINUE


def _collect_attribute(cursor: Cursor, _parent: Cursor, found: list[Cursor]) -> int:
    if not Kind.ATTRIBUTE <= cursor.kind <= Kind.LAST_ATTRIBUTE:
        return _BREAK  # attributes come first
    found.append(cursor)
    return _CONTINUE


def _collect_field(cursor: Cursor, found: list[Cursor]) -> int:
    found.append(cursor)
    return _CONTINUE


def _collect_inclusion(file: int, _stack: int, depth: int, found: list[int]) -> None:
    if depth:
        found.append(file)


_COLLECT_INCLUSION = _InclusionVisitor(_collect_inclusion)
_COLLECT_CHILD = _ChildVisitor(_collect_child)
_COLLECT_ATTRIBUTE = _ChildVisitor(_collect_attribute)
_COLLECT_FIELD = _FieldVisitor(_collect_field)


def is_declaration(cursor: Cursor) -> bool:
    return bool(0 < cursor.kind < Kind.SUPERCLASS_REF)


class Api:
    """Questions about one translation unit, which this keeps alive. `call` holds the raw functions."""

    def __init__(self, tu: cindex.TranslationUnit, has_precompiled: bool = False, of_project: bool = False) -> None:
        self.has_precompiled = has_precompiled
        self.has_precompiled_project = of_project  # and not only the stubs
        self.call = _load()
        self._tu = tu
        self._unit = cast(tu.obj, c_void_p).value
        self.root: Cursor = self.call.getTranslationUnitCursor(self._unit)
        self._expression = Cursor(Kind.EXPRESSION, 0, 0, 0, self._unit)
        self._statement = Cursor(Kind.STATEMENT, 0, 0, 0, self._unit)
        self._locations: dict[int, Location] = {}
        self._paths: dict[int, str] = {0: ""}
        self._files: dict[str, int] = {}
        self._file, self._line, self._offset = c_size_t(), c_uint(), c_uint()
        self._outputs = (byref(self._file), byref(self._line), None, byref(self._offset))

    def release(self) -> None:
        """Lets go of the unit. Nothing may be asked afterwards."""
        self.__dict__.clear()

    def includes(self) -> list[str]:
        """The files that were included, apart from those of a precompiled header."""
        found: list[int] = []
        self.call.getInclusions(self._unit, _COLLECT_INCLUSION, found)
        return [self._path(file) for file in found]

    def text(self, string: _String) -> str:
        data: bytes | None = self.call.getCString(string)
        self.call.disposeString(string)
        return os.fsdecode(data) if data else ""

    def declaration(self, address: int) -> Cursor:
        """A cursor for exactly this declaration, which need not be the first of its entity."""
        cursor = Cursor(Kind.UNEXPOSED, 0, address, 1, self._unit)
        cursor.kind = self.call.getCanonicalCursor(cursor).kind
        return cursor

    def statement(self, node: int) -> Cursor:
        return Cursor(Kind.STATEMENT, 0, 0, node, self._unit)

    def expression(self, node: int) -> Cursor:
        return Cursor(Kind.EXPRESSION, 0, 0, node, self._unit)

    def canonical_type(self, address: int) -> ClangType:
        unexposed = 1 if address else 0
        result: ClangType = self.call.getCanonicalType(ClangType(unexposed, address, self._unit))
        return result

    def definition(self, cursor: Cursor) -> Cursor | None:
        found: Cursor = self.call.getCursorDefinition(cursor)
        return found if is_declaration(found) else None

    def parent(self, cursor: Cursor) -> Cursor:
        found: Cursor = self.call.getCursorSemanticParent(cursor)
        return found

    def children(self, cursor: Cursor) -> list[Cursor]:
        found: list[Cursor] = []
        self.call.visitChildren(cursor, _COLLECT_CHILD, found)
        return found

    def parsed_declarations(self) -> list[Cursor]:
        """The top-level declarations, without loading those of a precompiled header."""
        found = list(map(self.declaration, ast.parsed_declarations(self.root.decl)))
        for cursor in found:
            # An implementation has the canonical kind of what it implements, and is its own definition.
            if cursor.kind in _IMPLEMENTED_BY and self.call.getCursorDefinition(cursor).decl == cursor.decl:
                cursor.kind = _IMPLEMENTED_BY[cursor.kind]
        return found

    def subexpressions(self, node: int) -> list[int]:
        children = self.children(self.expression(node))
        return [child.node for child in children if Kind.EXPRESSION <= child.kind < Kind.STATEMENT]

    def attributes(self, cursor: Cursor) -> list[Cursor]:
        found: list[Cursor] = []
        if self.call.Cursor_hasAttrs(cursor):
            self.call.visitChildren(cursor, _COLLECT_ATTRIBUTE, found)
        return found

    def annotations(self, cursor: Cursor) -> list[str]:
        return [self.name(item) for item in self.attributes(cursor) if item.kind == Kind.ANNOTATION]

    def members(self, record: Cursor) -> list[Cursor]:
        """What a class declares. The C API lists nothing of an instantiated one."""
        return self.children(record) or list(map(self.declaration, ast.member_declarations(record.decl)))

    def fields(self, record: ClangType) -> list[Cursor]:
        found: list[Cursor] = []
        self.call.Type_visitFields(record, _COLLECT_FIELD, found)
        return found

    def field_initializer(self, field: int) -> int:
        stored = ast.field_initializer(field)
        loaded: int = self.children(self.declaration(field))[-1].node if stored & 1 else stored
        return loaded

    def parameters(self, function: Cursor) -> list[Cursor]:
        count = self.call.Cursor_getNumArguments(function)
        return [self.call.Cursor_getArgument(function, index) for index in range(count)]

    def overrides(self, method: Cursor) -> bool:
        """Whether a base class or a protocol declares the method too."""
        found, count = c_size_t(), c_uint()
        self.call.getOverriddenCursors(method, byref(found), byref(count))
        if count.value:
            self.call.disposeOverriddenCursors(found)
        return count.value > 0

    def name(self, cursor: Cursor) -> str:
        return self.text(self.call.getCursorSpelling(cursor))

    def usr(self, cursor: Cursor) -> str:
        return self.text(self.call.getCursorUSR(cursor))

    def type_name(self, type_: ClangType) -> str:
        return self.text(self.call.getTypeSpelling(type_))

    def printed(self, cursor: Cursor) -> str:
        """The declaration without its body and with macros expanded, which names the attributes that have no kind."""
        policy = self.call.getCursorPrintingPolicy(cursor)
        self.call.PrintingPolicy_setProperty(policy, _TERSE_OUTPUT, 1)
        text = self.text(self.call.getCursorPrettyPrinted(cursor, policy))
        self.call.PrintingPolicy_dispose(policy)
        return text

    def evaluate(self, node: int) -> int | float | None:
        """Clang's value for an expression. It ignores side effects, so the caller must know that there are none."""
        self._expression.node = node
        result = self.call.Cursor_Evaluate(self._expression)
        if not result:
            return None
        kind = self.call.EvalResult_getKind(result)
        value: int | float | None = None
        if kind == _EVALUATED_FLOAT:
            value = self.call.EvalResult_getAsDouble(result)
        elif kind == _EVALUATED_INTEGER and self.call.EvalResult_isUnsignedInt(result):
            value = self.call.EvalResult_getAsUnsigned(result)
        elif kind == _EVALUATED_INTEGER:
            value = self.call.EvalResult_getAsLongLong(result)
        self.call.EvalResult_dispose(result)
        return value

    def location(self, cursor: Cursor) -> Location:
        position = self.call.getCursorLocation(cursor)
        return self._locations.get(position.code) or self._locate(position)

    def at(self, node: int) -> Location:
        """Where a statement or expression starts."""
        self._statement.node = node
        position = self.call.getCursorLocation(self._statement)
        return self._locations.get(position.code) or self._locate(position)

    def file_of(self, declaration: int) -> str:
        """Faster than `location`, since no line is counted."""
        self._position.code = ast.location_code(declaration)
        self.call.getExpansionLocation(self._position, self._outputs[0], None, None, None)
        return self._path(self._file.value)

    @cached_property
    def _position(self) -> _Position:
        """One that belongs to this unit."""
        span = self.call.getCursorExtent(self.root)
        return _Position(span.sources, span.options, 0)

    def extent(self, cursor: Cursor) -> tuple[FilePoint, FilePoint]:
        return self._points(self.call.getCursorExtent(cursor))

    def source(self, path: str) -> bytes:
        """The text that clang read."""
        size = c_size_t()
        file = self._files.get(path) or self.call.getFile(self._unit, os.fsencode(path))
        data = self.call.getFileContents(self._unit, file, byref(size)) if file else 0
        return string_at(data, size.value) if data else b""

    def excerpt(self, node: int) -> str:
        """The start of a statement's or expression's text, to name it in a message."""
        start, end = self.extent(self.statement(node))
        text = self.source(start.path)[start.offset : start.offset + 40]
        if end.path == start.path and end.offset > start.offset:
            text = text[: end.offset - start.offset]
        return text.partition(b"\n")[0].decode("utf-8", "replace").strip()

    def skipped(self) -> list[tuple[FilePoint, FilePoint]]:
        """What the preprocessor skipped, if the unit was parsed with a detailed preprocessing record."""
        address = self.call.getAllSkippedRanges(self._unit)
        listed = _RangeList.from_address(address)
        found = [self._points(item) for item in (_Range * listed.count).from_address(listed.ranges)]
        self.call.disposeSourceRangeList(address)
        return found

    def _points(self, span: _Range) -> tuple[FilePoint, FilePoint]:
        return (
            self._point(_Position(span.sources, span.options, span.start)),
            self._point(_Position(span.sources, span.options, span.end)),
        )

    def _locate(self, position: _Position) -> Location:
        point = self._point(position)
        location = self._locations[position.code] = Location(point.path, point.line)
        return location

    def _point(self, position: _Position) -> FilePoint:
        self.call.getExpansionLocation(position, *self._outputs)
        file = self._file.value
        path = self._paths.get(file) or self._path(file)
        return FilePoint(path, self._line.value, self._offset.value, bool(position.code & _MACRO_BIT))

    def _path(self, file: int) -> str:
        path = self._paths.get(file)
        if path is None:
            path = self._paths[file] = os.path.abspath(self.text(self.call.getFileName(file)))
            self._files[path] = file
        return path
