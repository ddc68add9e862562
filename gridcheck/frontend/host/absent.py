"""Declares the names that a source uses and that no header in view declares, so that the code around them compiles.

Clang's errors say which names are missing, and their uses say what kind of thing each is. A wrong guess only leaves an
error, since nothing is ever taken as known about such a name: see `lower/unknown.py`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from gridcheck.frontend.clang.damage import Diagnostic
from gridcheck.frontend.lower.unknown import ABSENT_LABELS

_QUOTED = r"'(\w+)'"
_VALUE = re.compile(rf"use of undeclared identifier {_QUOTED}")
_TYPE = re.compile(rf"(?:unknown type name|no template named) {_QUOTED}")
_IN_NAMESPACE = re.compile(rf"no (member|type|template) named {_QUOTED} in (?:namespace '([\w:]+)'|the global)")
_MEMBER = re.compile(rf"no member named {_QUOTED} in '")
_PROPERTY = re.compile(rf"property {_QUOTED} (?:not found on|cannot be found in forward class) object")
_CLASS = re.compile(
    r"(?:cannot find interface declaration for|attempting to use the forward class|unknown receiver"
    rf"|.* forward class object) {_QUOTED}"
)
_PROTOCOL = re.compile(rf"(?:cannot find protocol declaration for|no type or protocol named) {_QUOTED}")
_NO_TYPE = re.compile(rf"{_QUOTED} does not refer to a value")
_NO_SCOPE = re.compile(rf"{_QUOTED} is not a class, namespace")
_AT_A_TYPE = ("expected a type", "expected class name", "expected namespace name")
_AT_A_MACRO = "a type specifier is required for all declarations"

_WORD = re.compile(r"[A-Za-z_]\w*+")
_MEMBER_USE = re.compile(r"(?:(?<!\.)\.|->)([A-Za-z_]\w*+)(<[\w\s:,*]++>\s*+\()?")
_FREE_CALL = re.compile(r"(?<![\w.>])([A-Za-z_]\w*+)\s*+\(")
_ARGUMENTS = r"<(?:[^<>;{}|&]++|<(?:[^<>;{}]++|<[^<>;{}]*+>)*+>)*+>"
_STEP = re.compile(rf"\s*+({_ARGUMENTS})?\s*+(?:::\s*+(\w++))?")
_QUALIFIER = r"(?:(?:const|_Nullable|_Nonnull|__strong|__weak)\b\s*+)*+"
_DECLARATOR = re.compile(
    rf"\s*+{_QUALIFIER}(?:\{{|(?!and\b|or\b|in\b)[A-Za-z_]\w*+\s*+[^\s\]]|[*&][\s*&]*+{_QUALIFIER}[,)>])"
)
_POINTER_DECLARATOR = re.compile(rf"\s*+[*&][\s*&]*+{_QUALIFIER}\w++\s*+[=;(:,)\[]")
_PARAMETER = re.compile(r"(?:[*&]++ ++| ++[*&]++)\w++\s*+[,)]")  # an operator has the same space on both sides
_BEFORE_TYPE = re.compile(r"(?:\b(?:const|new|public|private|protected|typedef|static|extern)|\busing\s+\w+\s*=)\s*\Z")
_BEFORE_STATEMENT = re.compile(r"(?:[;{}]|\A|@property\s*(?:\([^()]*\))?)\s*\Z")
_DECORATED = re.compile(
    r"\s++(?:(?:void|bool|int|float|double|char|unsigned|static|inline|extern|class|struct|auto|virtual|template)\b"
    r"|(?!const\b)[\w:]++[\s*&]++(?!const\b)[\w:]++\s*+[(;=])"
)
_CALL = re.compile(r"\s*+\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)\s*+(\{?)")
_PLACE = re.compile(r"\w+_(?:PATH|DIR|DIRECTORY|FOLDER|METALLIB)")  # where a build says that the kernels are
_RESERVED = frozenset({"begin", "end", "operator", "template", "this", "self", "super", "new", "delete", "class"})
_GEOMETRY = {
    "size": "CGRect",
    "origin": "CGRect",
    "width": "CGSize",
    "height": "CGSize",
    "x": "CGPoint",
    "y": "CGPoint",
}
_NEAR = 80


@dataclass
class _Name:
    """`inner` follow it after `::`. `arguments` says of each template argument whether it is a type."""

    is_type: bool = False
    is_namespace: bool = False
    is_label: bool = False
    arguments: list[bool] | None = None
    inner: dict[str, _Name] = field(default_factory=dict)


class AbsentNames:
    """`code_of` gives a file's text without comments and strings."""

    def __init__(self, cxx: bool, objc: bool, code_of: Callable[[str], str]) -> None:
        self._cxx, self._objc = cxx, objc
        self._code_of = code_of
        self._code = ""
        self._read: set[str] = set()
        self._global = _Name(is_namespace=True)
        self._members: dict[str, bool] = {}  # whether each is a template
        self._macros: dict[str, str] = {}
        self._classes: set[str] = set()
        self._protocols: set[str] = set()
        self._objects: set[str] = set()  # aliases of `id`
        self._properties: set[str] = set()
        self._refused: set[str] = set()
        self._values: set[str] = set()  # taken for types at first, wrongly

    def learn(self, errors: Sequence[Diagnostic], header: str) -> None:
        """Adds what the errors miss, and takes back what they say `header` must not declare."""
        for path in sorted({error.at.path for error in errors} - self._read):
            self._read.add(path)
            self._code += self._code_of(path) + "\n;"
        macros = len(self._macros)
        for error in errors:
            self._learn_layout_macro(error)
        if len(self._macros) > macros:
            return  # the other errors may only follow from these
        for error in errors:
            clash = re.match(
                rf"(?:(?:typedef )?redefinition of|reference to|conflicting types for) {_QUOTED}", error.message
            )
            if clash and any(at.path == header for at, _ in error.notes):
                self._refused.add(clash[1])
            elif self._code_of(error.at.path):
                self._learn(error)
        if self._cxx and self._global.inner:
            # A class that derives from an absent one must still see the functions around it.
            called = set(_FREE_CALL.findall(self._code))
            for name, arguments in _MEMBER_USE.findall(self._code):
                if name not in called or name in self._members:
                    self._members[name] = self._members.get(name, False) or bool(arguments)

    def _learn_layout_macro(self, error: Diagnostic) -> None:
        """One that opens a namespace or decorates a declaration, and that the code reads as well without."""
        found = _TYPE.match(error.message)
        found = found or re.match(r"variable has incomplete type '(?:class|struct) (\w+)'", error.message)
        if found and found[1].isupper() and found[1] not in self._macros:
            for before, end in self._uses(found[1]):
                alone = before.rstrip(" \t").endswith("\n") and re.match(r"[ \t]*\n", self._code[end : end + _NEAR])
                if alone or _DECORATED.match(self._code, end) or before.rstrip().endswith(("class", "struct")):
                    self._macros[found[1]] = ""
                    self._macros |= {found[1].replace("BEGIN", "END"): ""}

    def _learn(self, error: Diagnostic) -> None:
        message = error.message
        if found := _VALUE.match(message) or _TYPE.match(message):
            self._add(found[1], found.re is _TYPE)
        elif found := _IN_NAMESPACE.match(message):
            scope = self._global
            for part in found[3].split("::") if found[3] else ():
                scope = scope.inner.setdefault(part, _Name())
                scope.is_namespace = True
            self._follow(scope, found[2], found[1] != "member", r"::\s*")
        elif found := _MEMBER.match(message):
            self._members.setdefault(found[1], False)
        elif found := _NO_TYPE.match(message):
            self._values.add(found[1])
        elif (found := _NO_SCOPE.match(message)) and found[1] in self._global.inner:
            self._follow(self._global, found[1], False)
        elif found := _PROTOCOL.match(message):
            adopted = re.search(rf"(?:\bid\s*|@interface[^<\n]*)<[\w\s,]*\b{found[1]}\b", self._code)
            is_argument = message.startswith("no type") and not adopted
            (self._objects if is_argument else self._protocols).add(found[1])
        elif message.startswith(_AT_A_TYPE) and (word := self._word_at(error)):
            self._add(word, True)
        elif message.startswith(_AT_A_MACRO) and (word := self._word_at(error)).isupper():
            self._add_statement_macro(word)
        if found := _CLASS.match(message):
            self._classes.add(found[1])
        if found := _PROPERTY.match(message):
            self._add_property(found[1])

    def _word_at(self, error: Diagnostic) -> str:
        lines = self._code_of(error.at.path).split("\n", error.at.line)
        word = _WORD.match(lines[error.at.line - 1], error.column - 1) if len(lines) >= error.at.line else None
        return word[0] if word else ""

    def _uses(self, name: str, after: str = "") -> Iterator[tuple[str, int]]:
        """The text just before each use of a name, and where the use ends."""
        for use in re.finditer(rf"{name}\b", self._code):
            before = self._code[max(0, use.start() - _NEAR) : use.start()]
            if re.search(rf"{after}\Z", before) if after else not re.search(r"(?:[\w.]|->|\w::)\Z", before):
                yield re.sub(r"(?:\w*::)+\Z", "", before), use.end()

    def _add(self, name: str, is_type: bool) -> None:
        if name in self._global.inner or name in self._macros or name in self._classes:
            if is_type and name in self._global.inner:
                self._global.inner[name].is_type = True
            return
        uses = list(self._uses(name))
        if name.isupper() and (_PLACE.fullmatch(name) or any(self._is_text(*use) for use in uses)):
            self._macros[name] = f' "{name}"'
        elif self._objc and name[0].isupper() and self._is_class(uses, is_type):
            self._classes.add(name)
        else:
            self._follow(self._global, name, is_type)

    def is_left_to_the_build(self, error: Diagnostic) -> bool:
        """Whether it only misses a path or another text, which is no fault of the source."""
        found = _VALUE.match(error.message)
        return found is not None and self._macros.get(found[1], "").endswith('"')

    def _is_text(self, before: str, end: int) -> bool:
        return before.rstrip().endswith(('"', "@")) or self._code[end : end + _NEAR].lstrip().startswith('"')

    def _is_class(self, uses: Iterable[tuple[str, int]], is_type: bool) -> bool:
        """An Objective-C class is sent messages. In C++ only that tells it from a type that is always pointed to."""
        shapes = [(before.rstrip()[-1:], self._code[end : end + _NEAR]) for before, end in uses]
        if any(before == "[" and re.match(r"\s++\w++\s*+[:\]]", after) for before, after in shapes):
            return True
        if not self._cxx and any(re.match(r"\.\w", after) for _, after in shapes):
            return True
        pointed = [bool(re.match(rf"\s*+(?:{_ARGUMENTS})?\s*+\*", after)) for _, after in shapes]
        return bool(pointed) and all(pointed) and (is_type or not self._cxx) and self._is_never_followed(shapes)

    def _is_never_followed(self, shapes: Sequence[tuple[str, str]]) -> bool:
        """Whether no pointer to it is followed by `->`, as one to a struct would be."""
        variables = {found[1] for _, after in shapes if (found := re.match(r"\s*+\*[\s)]*+(\w++)", after))}
        return not any(f"{variable}->" in self._code for variable in variables)

    def _follow(self, scope: _Name, name: str, is_type: bool, after: str = "") -> None:
        """Declares `name` in `scope`, with all that its uses name inside it."""
        root = scope.inner.setdefault(name, _Name())
        scoped = False
        for before, end in self._uses(name, after):
            node = root
            while step := _STEP.match(self._code, end):
                if step[1] and node.arguments is None:
                    node.arguments = [not re.match(r"\s*(?:-?\d|true\b|false\b)", each) for each in _split(step[1])]
                end = step.end(1) if step[1] else end
                if not step[2]:
                    break
                node.is_type |= bool(step[1])
                scoped, node, end = True, node.inner.setdefault(step[2], _Name()), step.end()
            node.is_namespace |= re.search(r"\bnamespace\s+(?:\w+\s*=\s*)?\Z", before) is not None
            node.is_type |= self._is_type(before, end)
            node.is_label |= re.search(r"\bcase\s+\Z", before) is not None
        root.is_type |= is_type and not scoped

    def _is_type(self, before: str, end: int) -> bool:
        code = self._code
        if _BEFORE_TYPE.search(before) or (_DECLARATOR.match(code, end) and not before.rstrip().endswith(("[", ":"))):
            return True
        if re.search(r"\w<\Z", before) and re.match(r"\s*[,>]", code[end : end + _NEAR]):
            return True
        if before.rstrip().endswith(("(", ",")) and _PARAMETER.match(code, end):
            return True
        return bool(_BEFORE_STATEMENT.search(before) and _POINTER_DECLARATOR.match(code, end))

    def _add_statement_macro(self, name: str) -> None:
        """One that stands outside any function. With a body after it, it is the head of a function."""
        calls = [call for _, end in self._uses(name) if (call := _CALL.match(self._code, end))]
        if calls:
            heads = any(call[1] for call in calls)
            self._macros[name] = "(...) static void GRIDCHECK_UNIQUE(defined_by_a_macro_)()" if heads else "(...)"

    def _add_property(self, name: str) -> None:
        for chain in re.findall(rf"\.({name}\b(?:\.\w++)*+)", self._code):
            first, *others = chain.split(".")
            self._properties.update((first, *takewhile(lambda each: each not in _GEOMETRY, others)))

    def header(self, base: str) -> str:
        """The declarations, after an include of `base`. Empty if there are none."""
        lines = [f"@protocol {name} <NSObject> @end" for name in sorted(self._protocols)]
        lines += [f"@interface {name} : NSObject @end" for name in sorted(self._classes - self._refused)]
        lines += [f"typedef id {name};" for name in sorted(self._objects - self._classes - self._global.inner.keys())]
        lines += self._declarations(self._global, "extern", iter(ABSENT_LABELS))
        if self._properties:
            lines += ["@protocol GridcheckAbsent", *map(self._property, sorted(self._properties - _RESERVED)), "@end"]
        lines += [f"#define {name}{body}" for name, body in sorted(self._macros.items())]
        members = " ".join(_value(name, generic, "static") for name, generic in sorted(self._usable_members()))
        head = [f"#define GRIDCHECK_ABSENT_MEMBERS {members}", f'#include "{base}"']
        return "\n".join([*head, *lines, ""]) if lines else ""

    def _usable_members(self) -> Iterator[tuple[str, bool]]:
        types = {name for name, node in self._global.inner.items() if node.is_type}
        return (item for item in self._members.items() if item[0] not in _RESERVED and item[0] not in types)

    def _property(self, name: str) -> str:
        """As a pair of methods, which cannot clash with a class's own property of that name."""
        use = re.search(rf"\.{name}(?:\.(\w++)|\s++\w++\s*+[:\]])|\bin\s++[\w.]*\.{name}\b", self._code)
        type_ = _GEOMETRY.get(use[1], "id<NSObject>") if use else "__absent"
        return f"- ({type_}){name}; - (void)set{name[0].upper()}{name[1:]}:({type_})value;"

    def _declarations(self, scope: _Name, storage: str, labels: Iterator[int]) -> Iterator[str]:
        for name, node in sorted(scope.inner.items()):
            if name in self._refused or name in _RESERVED or (scope is self._global and name in self._classes):
                continue
            if self._cxx and storage == "extern" and (node.is_namespace or (node.inner and not node.is_type)):
                yield from (f"namespace {name} {{", *self._declarations(node, "extern", labels), "}")
            elif node.is_label and not node.inner:
                yield f"enum {{ {name} = {next(labels)} }};"
            elif node.inner or (node.is_type and name not in self._values):
                inner = " ".join(self._declarations(node, "static", labels)) if self._cxx else ""
                yield f"{_template_head(node.arguments) if self._cxx else ''}GRIDCHECK_ABSENT_TYPE({name}, {inner})"
            else:
                yield _value(name, self._cxx and node.arguments is not None, storage)


def _split(arguments: str) -> list[str]:
    flat, removed = arguments[1:-1], 1
    while removed:
        flat, removed = re.subn(r"<[^<>]*+>|\([^()]*+\)", "", flat)
    return flat.split(",")


def _template_head(arguments: list[bool] | None) -> str:
    if arguments is None:
        return ""
    kinds = ["class" if is_type else "auto" for is_type in arguments]
    fixed = [] if len(set(kinds)) == 1 else kinds[:-1]
    return f"template <{', '.join([*fixed, kinds[-1] + '...'])}> "


def _value(name: str, generic: bool, storage: str) -> str:
    if not generic:
        return f"{storage} __absent {name};"
    heads = ("class...", "auto, auto...")
    return " ".join(f"template <{head}, class... A> {storage} __absent& {name}(A&&...);" for head in heads)
