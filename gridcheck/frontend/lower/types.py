"""Clang types to IR types."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.libclang import Api, ClangType, Cursor, Kind, is_declaration
from gridcheck.frontend.lower.attributes import attributes_of
from gridcheck.frontend.lower.bit_fields import cut_to_width
from gridcheck.ir.nodes import Expr
from gridcheck.ir.types import (
    BFLOAT,
    BOOL,
    INT,
    VOID,
    ArrayType,
    Field,
    FloatType,
    IntType,
    OtherType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
    VectorType,
)

_STUBS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "stubs")
_STUB_PREFIXES = (_STUBS + os.sep, os.path.realpath(_STUBS) + os.sep)
ABSENT_BASE = os.path.join(_STUBS, "host", "absent.h")
ABSENT_NAMES = os.path.join(_STUBS, "host", "absent_names.h")  # written for each source that needs it
_VECTOR_TEMPLATES = frozenset({"metal::vec", "metal::packed_vec", "simd::vec", "simd::packed_vec"})
_TEMPLATE_ARGUMENTS = re.compile(r"<.*>")

# Values of `CXTypeKind`.
_VOID, _BOOL, _NULLPTR, _RECORD, _ENUM, _OBJC_POINTER, _ATOMIC = 2, 3, 24, 105, 106, 109, 177
_UNSIGNED, _SIGNED = range(4, 13), range(13, 21)
_FLOATS = frozenset({21, 22, 23, 30, 31, 32, 39})
_FP16, _BF16 = 31, 39
_FUNCTIONS = (110, 111)
_OBJC_BUILTINS = {27: "id", 28: "Class", 29: "SEL"}
_POINTERS, _REFERENCES = frozenset({101, 102, _OBJC_POINTER}), frozenset({103, 104})
_OBJC_OBJECTS, _ARRAYS, _VECTORS = frozenset({108, 161}), frozenset({112, 114, 115}), frozenset({113, 176})


class Dialect(NamedTuple):
    metal: bool
    cxx: bool
    has_absent_names: bool


def is_library_path(path: str) -> bool:
    return path.startswith(_STUB_PREFIXES)


def is_absent_path(path: str) -> bool:
    return path in (ABSENT_BASE, ABSENT_NAMES)


def wrap(value: int, type_: IntType) -> int:
    """`value` converted to an integer type."""
    if type_.bits == 1:
        return int(value != 0)
    lowest = type_.lowest
    return (value - lowest) % (1 << type_.bits) + lowest


class Types:
    """The types of one translation unit. `lower_expression` lowers the in-class initializers of fields."""

    def __init__(
        self,
        api: Api,
        lower_expression: Callable[[int], Expr],
        implementations: Callable[[str], list[Cursor]],
        dialect: Dialect,
    ) -> None:
        self.dialect = dialect
        self._api = api
        self._call = api.call
        self._lower_expression = lower_expression
        self._implementations = implementations
        self.known: dict[int, Type] = {}
        self.records: list[RecordType] = []
        self._objc_classes: dict[str, RecordType] = {}
        self._scopes: dict[int, str] = {}
        self._without_layout: dict[int, bool] = {}
        self._inherited: dict[int, frozenset[str]] = {}
        self._members: dict[int, list[tuple[int, str | None]]] = {}

    def lower(self, address: int) -> Type:
        found = self.known.get(address)
        if found is None:
            canonical = self._call.getUnqualifiedType(self._api.canonical_type(address)) if address else ClangType()
            found = self.known.get(canonical.address) or self._build(canonical)
            self.known[address] = self.known[canonical.address] = found
        return found

    def of_declaration(self, cursor: Cursor) -> Type:
        return self.lower(self._call.getCursorType(cursor).address)

    def is_const(self, address: int) -> bool:
        return ast.is_const(self._api.canonical_type(address).address)

    def is_function(self, address: int) -> bool:
        return isinstance(self.lower(address), OtherType) and self._api.canonical_type(address).kind in _FUNCTIONS

    def is_absent(self, declaration: int) -> bool:
        """Whether it stands in for something of an absent header."""
        return self.dialect.has_absent_names and is_absent_path(self._api.file_of(declaration))

    def lacks_layout(self, address: int) -> bool:
        """Whether a part of the type is from an absent header, so that clang's size for it is made up."""
        if not self.dialect.has_absent_names:
            return False
        type_ = self._api.canonical_type(address)
        if type_.kind in _ARRAYS:
            return self.lacks_layout(self._call.getElementType(type_).address)
        if type_.kind not in (_RECORD, _ENUM):
            return False
        if type_.address not in self._without_layout:
            self._without_layout[type_.address] = self.is_absent(self._call.getTypeDeclaration(type_).decl)
            if type_.kind == _RECORD:
                parts = (*self.bases(type_), *(ast.declared_type(each.decl) for each in self._api.fields(type_)))
                self._without_layout[type_.address] |= any(map(self.lacks_layout, parts))
        return self._without_layout[type_.address]

    def qualified_name(self, cursor: Cursor) -> str:
        return self.scope(self._api.parent(cursor)) + self.plain_name(cursor)

    def plain_name(self, cursor: Cursor) -> str:
        name = self._api.name(cursor)
        if cursor.kind in Kind.RECORDS or cursor.kind == Kind.ENUM:
            return "(lambda)" if "(lambda at" in name else "(unnamed)" if "(" in name else name
        return _TEMPLATE_ARGUMENTS.sub("", name) if cursor.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR) else name

    def scope(self, cursor: Cursor) -> str:
        """The prefix, ending in `::` unless empty, of the names declared in `cursor`."""
        if not is_declaration(cursor):
            return ""
        found = self._scopes.get(cursor.decl)
        if found is None:
            if cursor.kind in (Kind.CATEGORY, Kind.CATEGORY_IMPLEMENTATION):
                found = self.extended_class(cursor) + "::"
            else:
                hidden = cursor.kind in (Kind.UNEXPOSED, Kind.LINKAGE) or self._call.Cursor_isInlineNamespace(cursor)
                name = "" if hidden else self.plain_name(cursor)
                found = self.scope(self._api.parent(cursor)) + (name and name + "::")
            self._scopes[cursor.decl] = found
        return found

    def extended_class(self, category: Cursor) -> str:
        references = (child for child in self._api.children(category) if child.kind == Kind.CLASS_REF)
        return next(map(self._api.name, references), "")

    def members(self, address: int) -> list[tuple[int, str | None]]:
        """What a braced list initializes, in order: each field's declaration and name.

        A base is (0, None). An anonymous struct or union has the name None.
        """
        canonical = self._api.canonical_type(address)
        found = self._members.get(canonical.address)
        if found is None:
            found = [(0, None) for _ in self.bases(canonical)]
            for field in self._api.fields(canonical):
                name = self.field_name(field)
                if name or not self._call.Cursor_isBitField(field):
                    found.append((field.decl, name or None))
            self._members[canonical.address] = found
        return found

    def field_name(self, field: Cursor) -> str:
        """Empty for the hidden field that holds an anonymous struct or union."""
        name = self._api.name(field)
        if not name or "(" in name:
            return ""
        record = self._api.parent(field)
        if record.decl not in self._inherited:
            bases = self._base_records(self._call.getCursorType(record)) if record.kind in Kind.RECORDS else ()
            inherited = (each.name for base in bases for each in base.fields)
            self._inherited[record.decl] = frozenset(inherited)
        return f"{self.plain_name(record)}::{name}" if name in self._inherited[record.decl] else name

    def bit_width(self, field: Cursor) -> int | None:
        width: int = self._call.getFieldDeclBitWidth(field)
        return width if width >= 0 else None

    def objc_class(self, name: str, interface: Cursor | None = None) -> RecordType:
        found = self._objc_classes.get(name)
        if found is None:
            interface = interface and self.interface_definition(interface)
            library = interface is None or is_library_path(self._api.location(interface).path)
            found = self._objc_classes[name] = RecordType(name, name, None, library)
            if interface is not None and not library:
                found.load_fields = partial(self._objc_fields, name, interface)
                found.load_bases = partial(self._superclass, interface)
        return found

    def interface_definition(self, interface: Cursor) -> Cursor:
        """A class's `@interface`. Asked for its definition, libclang would give the `@implementation`."""
        found: Cursor = self._call.getTypeDeclaration(self._call.getCursorType(interface))
        return found if found.kind == Kind.INTERFACE else interface

    def _build(self, type_: ClangType) -> Type:
        call, kind = self._call, type_.kind
        if kind == _VOID:
            return VOID
        if kind == _BOOL:
            return BOOL
        if kind in _UNSIGNED or kind in _SIGNED:
            return IntType(8 * call.Type_getSizeOf(type_), kind in _SIGNED)
        if kind == _BF16 or (kind == _FP16 and self.dialect.metal):  # the prelude's stand-in for bfloat
            return BFLOAT
        if kind in _FLOATS:
            return FloatType(call.Type_getSizeOf(type_))
        if kind == _NULLPTR:
            return PointerType(VOID)
        if kind in _OBJC_BUILTINS:
            return PointerType(self.objc_class(_OBJC_BUILTINS[kind]))
        if kind in _POINTERS or kind in _REFERENCES:
            target = call.getPointeeType(type_).address
            return (PointerType if kind in _POINTERS else ReferenceType)(self.lower(target), self.is_const(target))
        if kind in _ARRAYS or kind in _VECTORS:
            element, count = self.lower(call.getElementType(type_).address), call.getNumElements(type_)
            if kind in _VECTORS:
                return VectorType(element, count, call.Type_getSizeOf(type_))
            sized = count >= 0 and element.size is not None
            return ArrayType(element, count if count >= 0 else None, count * (element.size or 0) if sized else None)
        if kind in (_RECORD, _ENUM) and self.is_absent((declaration := call.getTypeDeclaration(type_)).decl):
            name = self.qualified_name(declaration).removeprefix("__absent_")
            return RecordType(name, name, None, library=True)
        if kind == _RECORD:
            return self._record(type_)
        if kind == _ENUM:
            return self._enum(call.getTypeDeclaration(type_))
        if kind in _OBJC_OBJECTS:
            return self._objc_object(type_)
        if kind == _ATOMIC:
            return self.lower(call.Type_getValueType(type_).address)
        return OtherType(self._api.type_name(type_))

    def _enum(self, declaration: Cursor) -> Type:
        base = self.lower(self._call.getEnumDeclIntegerType(declaration).address)
        base = base if isinstance(base, IntType) else INT
        children = self._api.children(self._api.definition(declaration) or declaration)
        enumerators = tuple(
            (self._api.name(child), wrap(self._call.getEnumConstantDeclValue(child), base))
            for child in children
            if child.kind == Kind.ENUMERATOR
        )
        return IntType(base.bits, base.signed, self.qualified_name(declaration), enumerators)

    def _record(self, type_: ClangType) -> Type:
        call = self._call
        declaration = call.getTypeDeclaration(type_)
        name = self.qualified_name(declaration)
        size = (
            -1
            if call.isInvalidDeclaration(declaration) or self.lacks_layout(type_.address)
            else call.Type_getSizeOf(type_)
        )
        count = call.Type_getNumTemplateArguments(type_)
        addresses = (call.Type_getTemplateArgumentAsType(type_, index).address for index in range(count))
        arguments = tuple(self.lower(address) for address in addresses if address)
        library = is_library_path(self._api.location(declaration).path)
        if library and name in _VECTOR_TEMPLATES and arguments:
            lanes = call.Cursor_getTemplateArgumentValue(declaration, 1)
            if size < 0:  # named but never instantiated
                size = (arguments[0].size or 0) * (4 if lanes == 3 and "packed" not in name else lanes)
            return VectorType(arguments[0], lanes, size, "packed" in name)
        record = RecordType(
            name,
            self._api.type_name(type_),
            size if size >= 0 else None,
            library,
            declaration.kind == Kind.UNION,
            arguments,
            partial(self._fields, type_),
            call.Type_getAlignOf(type_) if size >= 0 else None,
        )
        record.load_bases = partial(self._base_records, type_)
        self.records.append(record)
        return record

    def bases(self, type_: ClangType) -> list[int]:
        definition = self._api.definition(self._call.getTypeDeclaration(type_))
        if definition is None or not ast.is_cxx_record(definition.decl):
            return []
        if self._api.has_precompiled:
            self._call.Type_getSizeOf(type_)  # makes clang load the bases
        return ast.base_types(definition.decl)

    def _base_records(self, type_: ClangType) -> tuple[RecordType, ...]:
        return tuple(base for base in map(self.lower, self.bases(type_)) if isinstance(base, RecordType))

    def _superclass(self, interface: Cursor) -> tuple[RecordType, ...]:
        named = (child for child in self._api.children(interface) if child.kind == Kind.SUPERCLASS_REF)
        return tuple(self.objc_class(self._api.name(each), self._call.getCursorReferenced(each)) for each in named)

    def _fields(self, type_: ClangType) -> tuple[Field, ...]:
        own: list[Field] = []
        for cursor in self._api.fields(type_):
            name, member = self.field_name(cursor), self.lower(ast.declared_type(cursor.decl))
            bits = -1 if self.lacks_layout(type_.address) else self._call.Cursor_getOffsetOfField(cursor)
            offset = bits // 8 if bits >= 0 else None
            if name:
                initializer = self._api.field_initializer(cursor.decl)
                width = self.bit_width(cursor)
                default = cache(partial(self._default, initializer, width)) if initializer else None
                span = None if width is None else (bits if bits >= 0 else None, width)
                attributes = attributes_of(self._api, cursor)
                own.append(Field(name, member, None if span else offset, default, span, attributes))
            elif isinstance(member, RecordType):
                own.extend(_moved(field, offset) for field in member.fields)
        bases = [base for base in self._base_records(type_) if base.fields]
        # Clang reports no base offsets. The first base is at 0 unless a vtable pointer or a virtual base moves it.
        end = _first_byte(own[0]) if own else self.lower(type_.address).size
        first_at_zero = bool(bases) and end is not None and end < (bases[0].size or 0) + 8 + _size_after_first(bases)
        inherited = [
            _moved(field, 0 if index == 0 and first_at_zero else None)
            for index, base in enumerate(bases)
            for field in base.fields
        ]
        return (*inherited, *own)

    def _default(self, initializer: int, width: int | None) -> Expr:
        return cut_to_width(self._lower_expression(initializer), width, self._api.at(initializer))

    def _objc_object(self, type_: ClangType) -> RecordType:
        declaration = self._call.getTypeDeclaration(type_)
        if declaration.kind == Kind.INTERFACE:
            return self.objc_class(self._api.name(declaration), declaration)
        return self.objc_class(self._api.type_name(type_).removeprefix("__kindof "))

    def _objc_fields(self, name: str, interface: Cursor) -> tuple[Field, ...]:
        fields = {field.name: field for parent in self._superclass(interface) for field in parent.fields}
        for container in (interface, *self._implementations(name)):
            for child in self._api.children(container):
                if child.kind in (Kind.IVAR, Kind.PROPERTY):
                    ivar = self._api.name(child) if child.kind == Kind.IVAR else self.backing_ivar(name, child)
                    fields.setdefault(ivar, Field(ivar, self.of_declaration(child), None))
        return tuple(fields.values())

    def backing_ivar(self, class_name: str, property_: Cursor) -> str:
        name = self._api.name(property_)
        for container in self._implementations(class_name):
            for child in self._api.children(container):
                if child.kind == Kind.SYNTHESIZE and self._api.name(child) == name:
                    return self._api.printed(child).partition("=")[2].strip() or name
        return "_" + name


def _size_after_first(bases: list[RecordType]) -> int:
    return sum(base.size or 0 for base in bases[1:])


def _first_byte(field: Field) -> int | None:
    return field.bits[0] // 8 if field.bits and field.bits[0] is not None else field.offset


def _moved(field: Field, by: int | None) -> Field:
    if field.bits:
        first, width = field.bits
        return replace(field, bits=(None if by is None or first is None else first + 8 * by, width))
    return replace(field, offset=None if by is None or field.offset is None else field.offset + by)
