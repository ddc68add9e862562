"""The functions and variables of one translation unit, each made once. Bodies are lowered on demand."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.libclang import Api, Cursor, Kind, is_declaration
from gridcheck.frontend.lower.attributes import attributes_of
from gridcheck.frontend.lower.types import Dialect, Types, is_library_path
from gridcheck.frontend.lower.unknown import ABSENT
from gridcheck.ir.nodes import Body, Expr, Function, Global, Location, Variable
from gridcheck.ir.types import VOID, Type

_INTERNAL_LINKAGES = (1, 2, 3)  # none, internal, and unique to the unit
_PRIVATE = 3
_OBJC_CONTAINERS = Kind.IMPLEMENTATIONS | {Kind.CATEGORY}
_CONTAINERS = Kind.SCOPES | _OBJC_CONTAINERS
_OF_INTEREST = _CONTAINERS | Kind.FUNCTIONS | Kind.OBJC_METHODS | {Kind.FUNCTION_TEMPLATE, Kind.VARIABLE}
_BUILTIN_PREFIXES = ("__builtin_", "__sync_", "__atomic_", "__c11_")
_NORETURN = re.compile(r"\b(_Noreturn|noreturn)\b")


class Lowering(Protocol):
    """How code is lowered. It is passed in because bodies in turn refer to declarations."""

    def body(self, definition: Cursor, /) -> Body | None: ...
    def expression(self, node: int, /) -> Expr: ...
    def release(self) -> None: ...


@dataclass
class Definitions:
    """What the project's own files define. `objc` maps a class to its implementations and categories."""

    functions: list[Cursor] = field(default_factory=list)
    templates: list[Cursor] = field(default_factory=list)
    variables: list[Cursor] = field(default_factory=list)
    objc: dict[str, list[Cursor]] = field(default_factory=dict)


class Declarations:
    def __init__(self, api: Api, lowering: Lowering, dialect: Dialect) -> None:
        self.api = api
        self._call = api.call
        self._lowering = lowering
        self.types = Types(api, lowering.expression, lambda name: self.definitions.objc.get(name, []), dialect)
        self.variables: dict[int, Variable] = {}
        self._globals: dict[int, Global] = {}
        self._functions: dict[int, Function] = {}
        self._by_key: dict[str, Function] = {}
        self._key_uses: Counter[str] = Counter()
        self._accessors: dict[str, dict[str, str]] = {}
        self._addresses: dict[Variable, int] = {}
        self._made: list[Function | Global] = []
        self._written: dict[bool, list[tuple[str, Cursor]]] = {}
        self._definitions_in: dict[str, Definitions] = {}

    def finish(self) -> list[Global]:
        """Lowers whatever is still put off, so that nothing needs clang any more. Gives the globals."""
        made, records, done = self._made, self.types.records, 0
        while records or done < len(made):
            if records:
                records.pop().finish()
            else:
                made[done].finish()
                done += 1
        # The defaults of fields still lead here, and must not keep the tables alive.
        self._lowering.release()
        self.types.__dict__.clear()
        self.__dict__.clear()
        return [item for item in made if isinstance(item, Global)]

    @cached_property
    def definitions(self) -> Definitions:
        return self._sorted(cursor for _, cursor in self._members(self.api.has_precompiled_project))

    def definitions_in(self, path: str, precompiled: bool) -> Definitions:
        """Those of one file. Most of a unit is in headers that nothing asks about."""
        if path not in self._definitions_in:
            members = (cursor for file, cursor in self._members(precompiled) if file == path)
            self._definitions_in[path] = self._sorted(members)
        return self._definitions_in[path]

    def _members(self, precompiled: bool) -> list[tuple[str, Cursor]]:
        """The project's declarations outside functions, with their files. Precompiled ones are slow to load."""
        api = self.api
        whole = precompiled or not api.has_precompiled
        if whole not in self._written:
            self._written[whole] = []
            self._scan(api.children(api.root) if whole else api.parsed_declarations(), self._written[whole])
        return self._written[whole]

    def _scan(self, cursors: list[Cursor], found: list[tuple[str, Cursor]]) -> None:
        for cursor in cursors:
            if cursor.kind in _OF_INTEREST and not is_library_path(path := self.api.file_of(cursor.decl)):
                found.append((path, cursor))
                if cursor.kind in _CONTAINERS:
                    self._scan(self.api.children(cursor), found)

    def _sorted(self, cursors: Iterable[Cursor]) -> Definitions:
        found = Definitions()
        for cursor in cursors:
            if cursor.kind == Kind.VARIABLE:
                if not self._in_template(cursor):
                    found.variables.append(cursor)
            elif cursor.kind in _OBJC_CONTAINERS:
                found.objc.setdefault(self.types.scope(cursor).removesuffix("::"), []).append(cursor)
            elif cursor.kind not in _CONTAINERS and self._is_written_definition(cursor):
                generic = cursor.kind == Kind.FUNCTION_TEMPLATE or self._in_template(cursor)
                (found.templates if generic else found.functions).append(cursor)
        return found

    def _is_written_definition(self, cursor: Cursor) -> bool:
        call = self._call
        if not call.isCursorDefinition(cursor) or ast.is_implicit(cursor.decl):
            return False
        return not (call.CXXMethod_isDefaulted(cursor) or call.CXXMethod_isDeleted(cursor))

    def _in_template(self, cursor: Cursor) -> bool:
        for parent_of in (self._call.getCursorSemanticParent, self._call.getCursorLexicalParent):
            parent = parent_of(cursor)
            while is_declaration(parent):
                if parent.kind in Kind.CLASS_TEMPLATES:
                    return True
                parent = parent_of(parent)
        return False

    def annotations(self, cursor: Cursor) -> dict[str, str]:
        return attributes_of(self.api, cursor)

    def variable(self, cursor: Cursor) -> Variable:
        found = self.variables.get(cursor.decl)
        if found is None:
            type_ = self.types.lower(ast.declared_type(cursor.decl))
            found = Variable(self.api.name(cursor), type_, self.api.location(cursor), self.annotations(cursor))
            self.variables[cursor.decl] = found
            self._addresses[found] = cursor.decl
        return found

    def is_block_variable(self, variable: Variable) -> bool:
        """Whether it is declared `__block`."""
        if variable not in self._addresses:
            return False
        cursor = self.api.declaration(self._addresses[variable])
        return bool(self.api.attributes(cursor)) and 'blocks("byref")' in self.api.printed(cursor)

    def initializer(self, variable: Cursor) -> int:
        """A variable's initializer or a parameter's default argument."""
        # The C API loads it, but gives a property as it is written, without the messages behind it.
        written: int = self._call.Cursor_getVarDeclInitializer(variable).node
        return written and ast.initializer(variable.decl)

    def global_(self, cursor: Cursor) -> Global:
        found = self._globals.get(cursor.decl)
        if found is None:
            first = self._call.getCanonicalCursor(cursor)
            if (found := self._globals.get(first.decl)) is None:
                self._made.append(found := self._make_global(first))
            self._globals[cursor.decl] = self._globals[first.decl] = found
        return found

    def _make_global(self, first: Cursor) -> Global:
        definition = self.api.definition(first) or self._tentative_definition(first)
        cursor = definition or first
        node = self.initializer(cursor) or self.initializer(first)
        at, address = self.api.location(cursor), ast.declared_type(cursor.decl)
        return Global(
            self.types.qualified_name(first),
            self._key(first, at),
            self.types.lower(address),
            at,
            self.types.is_const(address),
            definition is not None or node != 0,
            self.annotations(first) | self.annotations(cursor),
            lambda: self._lowering.expression(node) if node else None,
            self._call.getCursorLinkage(first) in _INTERNAL_LINKAGES,
        )

    def _tentative_definition(self, first: Cursor) -> Cursor | None:
        """C's `int x;`, which clang does not count as a definition."""
        if self.api.parent(first).kind != Kind.UNIT or "function_constant" in self.annotations(first):
            return None
        return self._tentative.get(first.decl)

    @cached_property
    def _tentative(self) -> dict[int, Cursor]:
        call = self._call
        # Only C has them, and C is never precompiled.
        variables = () if self.api.has_precompiled else self.definitions.variables
        stored = (item for item in variables if not call.Cursor_hasVarDeclExternalStorage(item))
        return {call.getCanonicalCursor(item).decl: item for item in stored}

    def _key(self, cursor: Cursor, at: Location) -> str:
        usr = self.api.usr(cursor) or f"{self.types.qualified_name(cursor)}@{at.line}"
        return f"{at.path}:{usr}" if self._call.getCursorLinkage(cursor) in _INTERNAL_LINKAGES else usr

    def unique_key(self, key: str) -> str:
        """Tells apart overloads that differ only in attributes, and closures that come from one macro."""
        self._key_uses[key] += 1
        return key if self._key_uses[key] == 1 else f"{key}#{self._key_uses[key]}"

    def function(self, address: int) -> Function:
        found = self._functions.get(address)
        if found is None:
            first = self._call.getCanonicalCursor(self.api.declaration(address))
            make = self._make_objc_method if first.kind in Kind.OBJC_METHODS else self._make_function
            if (found := self._functions.get(first.decl)) is None:
                self._made.append(found := make(first))
            self._functions[address] = self._functions[first.decl] = found
        return found

    def _make_function(self, first: Cursor) -> Function:
        call = self._call
        definition = self.api.definition(first)
        cursor = definition or first
        function = self._signature(self.types.qualified_name(first), cursor, definition)
        function.key = self.unique_key(self._key(first, function.at))
        function.attributes = self.annotations(first) | function.attributes
        if first.kind == Kind.FUNCTION and function.name.startswith(_BUILTIN_PREFIXES):
            function.library = True
        elif first.kind == Kind.FUNCTION and definition is None and ast.is_implicit(first.decl):
            function.library, function.attributes[ABSENT] = True, ""  # C calls what nothing declares
        function.internal = (
            call.getCursorLinkage(first) in _INTERNAL_LINKAGES or call.getCXXAccessSpecifier(first) == _PRIVATE
        )
        function.noreturn = self._is_noreturn(first) or (cursor.decl != first.decl and self._is_noreturn(cursor))
        if first.kind != Kind.FUNCTION and not call.CXXMethod_isStatic(first):
            function.owner = self.types.of_declaration(self.api.parent(first))
            function.const = bool(call.CXXMethod_isConst(first))
            function.virtual = bool(call.CXXMethod_isVirtual(first))
            function.slot = "" if first.kind == Kind.CONSTRUCTOR else self.api.usr(first).rpartition("@F@")[2]
            function.constructor = first.kind == Kind.CONSTRUCTOR
        return function

    def _signature(self, name: str, cursor: Cursor, definition: Cursor | None) -> Function:
        parameters = self.api.parameters(cursor)
        at = self.api.location(cursor)
        function = Function(
            name,
            name,
            at,
            max(at.line, self.api.extent(cursor)[1].line),
            self.types.lower(self._call.getCursorResultType(cursor).address),
            tuple(self.types.lower(ast.declared_type(parameter.decl)) for parameter in parameters),
            tuple(map(self.api.name, parameters)),
            library=is_library_path(at.path),
            attributes=self.annotations(cursor),
        )
        if definition is not None:
            function.load_body = partial(self._lowering.body, definition)
        return function

    def _is_noreturn(self, cursor: Cursor) -> bool:
        type_ = self.api.canonical_type(ast.declared_type(cursor.decl))
        if self.types.lower(self._call.getResultType(type_).address) is not VOID:
            return False
        if self.api.type_name(type_).removesuffix(" noexcept").endswith("__attribute__((noreturn))"):
            return True
        unnamed = any(attribute.kind == Kind.ATTRIBUTE for attribute in self.api.attributes(cursor))
        return unnamed and _NORETURN.search(self.api.printed(cursor)) is not None

    def _make_objc_method(self, first: Cursor) -> Function:
        container = self.api.parent(first)
        class_name, selector = self.types.scope(container).removesuffix("::"), self.api.name(first)
        key = _objc_key(class_name, selector, first.kind == Kind.CLASS_METHOD)
        if key in self._by_key:
            return self._by_key[key]
        definition = self.objc_definition(class_name, selector, first.kind)
        function = self._by_key[key] = self._signature(f"{class_name}::{selector}", definition or first, definition)
        function.key, function.message = key, True
        hidden = container.kind in Kind.IMPLEMENTATIONS or (
            container.kind == Kind.CATEGORY and not self.api.name(container)
        )
        function.internal = hidden and not self.api.overrides(first)
        if first.kind == Kind.INSTANCE_METHOD:
            function.owner, function.slot = self._objc_owner(class_name, container), selector
            function.virtual = container.kind == Kind.PROTOCOL and not function.library
        return function

    def _objc_owner(self, class_name: str, container: Cursor) -> Type:
        if container.kind == Kind.PROTOCOL:
            return self.types.objc_class(f"id<{class_name}>")
        return self.types.objc_class(class_name, self.objc_interface(container))

    def objc_interface(self, container: Cursor) -> Cursor | None:
        """The class that an interface, implementation or category belongs to."""
        if container.kind in (Kind.INTERFACE, Kind.IMPLEMENTATION):
            first: Cursor = self._call.getCanonicalCursor(container)
            return first
        references = (child for child in self.api.children(container) if child.kind == Kind.CLASS_REF)
        return next(map(self._call.getCursorReferenced, references), None)

    def objc_definition(self, class_name: str, selector: str, kind: int) -> Cursor | None:
        return self._objc_definitions.get((class_name, selector, kind))

    @cached_property
    def _objc_definitions(self) -> dict[tuple[str, str, int], Cursor]:
        return {
            (self.types.scope(self.api.parent(method)).removesuffix("::"), self.api.name(method), method.kind): method
            for method in self.definitions.functions
            if method.kind in Kind.OBJC_METHODS
        }

    def accessors(self, class_name: str) -> dict[str, str]:
        """The ivar behind each getter and setter that the compiler writes for a class implemented in this unit.

        Where the implementation is not visible, an accessor may have been written by hand, and stays a call.
        """
        if class_name not in self._accessors:
            api, call = self.api, self._call
            found = self._accessors[class_name] = {}
            containers = self.definitions.objc.get(class_name, [])
            interfaces = [self.objc_interface(item) for item in containers if item.kind == Kind.IMPLEMENTATION]
            if interfaces and interfaces[0] is not None:
                interface = self.types.interface_definition(interfaces[0])
                members = [child for item in (interface, *containers) for child in api.children(item)]
                dynamic = {api.name(child) for child in members if child.kind == Kind.DYNAMIC}
                for child in members:
                    if child.kind == Kind.PROPERTY and api.name(child) not in dynamic:
                        for name_of in (call.Cursor_getObjCPropertyGetterName, call.Cursor_getObjCPropertySetterName):
                            selector = api.text(name_of(child))
                            if self.objc_definition(class_name, selector, Kind.INSTANCE_METHOD) is None:
                                found[selector] = self.types.backing_ivar(class_name, child)
        return self._accessors[class_name]

    def undeclared(self, name: str, result: Type, owner: Type | None = None, library: bool = True) -> Function:
        """A function that has no declaration: a literal's factory, a builtin, or an undeclared selector."""
        class_name, separator, selector = name.partition("::")
        key = _objc_key(class_name, selector, owner is None) if separator else name
        if key not in self._by_key:
            function = self._by_key[key] = Function(name, key, Location("", 0), 0, result, (), (), owner, library)
            function.message, function.slot = bool(separator), selector if owner else ""
        return self._by_key[key]


def _objc_key(class_name: str, selector: str, class_method: bool) -> str:
    return f"{'+' if class_method else '-'}[{class_name} {selector}]"
