"""Finds what C++ accepts but Metal Shading Language 3.1 or 4.1 rejects.

It reads preprocessed source and errs on the strict side. Type rules (bfloat and vector conversions, mixed `min`,
variable-length arrays, anything newer than C++14) are left to the compiler and `runtime/msl.h`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[A-Za-z_]\w*|\.?\d(?:[eE][+-]|[\w.])*|::|->|&&|\S')
_LINE_MARK = re.compile(r'#line (\d+) "([^"]*)"')
_SPACES = frozenset({"device", "constant", "threadgroup", "thread"})
_RESERVED = _SPACES | {"kernel", "vertex", "fragment", "half", "bfloat"}
_BANNED = frozenset(
    {"double", "goto", "new", "delete", "try", "catch", "throw", "typeid", "dynamic_cast", "virtual", "register"}
    | {"thread_local", "main", "std", "asm"}
)
_BUILTIN_TYPE = re.compile(
    r"(?:packed_)?(?:void|bool|u?char|u?short|u?int|u?long|half|bfloat|float)[234]?|u?int\d+_t|size_t|auto"
    r"|vec|atomic(?:_u?int)?|simdgroup_(?:matrix|\w+8x8)"
)
_POSITIONS = frozenset(
    {"thread_position_in_grid", "thread_position_in_threadgroup", "threadgroup_position_in_grid"}
    | {"threads_per_grid", "threads_per_threadgroup", "threadgroups_per_grid"}
)
_LAST_BUFFER = 30

_Problems = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Complaint:
    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: error: {self.message}"


def lint(text: str) -> list[Complaint]:
    source = _Source(text)
    rules = (_banned_words, _address_spaces, _storage, _member_functions, _kernel_signatures)
    found = sorted({problem for rule in rules for problem in rule(source)})
    return list(dict.fromkeys(Complaint(*source.places[at], message) for at, message in found))


class _Source:
    """Tokens, each with its place and the kind of scope that it is in: file, struct, function or kernel."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.places: list[tuple[str, int]] = []
        path, number = "source", 0
        for line in text.splitlines():
            number += 1
            if mark := _LINE_MARK.match(line):
                path, number = mark[2], int(mark[1]) - 1
                continue
            tokens = _TOKEN.findall(line)
            self.words += tokens
            self.places += [(path, number)] * len(tokens)
        self.types = {self[at + 1] for at, word in enumerate(self.words) if word in ("struct", "typename", "using")}
        self.scopes = self._find_scopes()

    def __getitem__(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ";"

    def is_type(self, at: int) -> bool:
        return self[at] in self.types or bool(_BUILTIN_TYPE.fullmatch(self[at]))

    def until(self, at: int, *stops: str) -> list[str]:
        end = at
        while self[end] not in (*stops, ";"):
            end += 1
        return self.words[at:end]

    def after_type(self, at: int) -> int:
        """The index after the type that starts at `at`, with its template arguments and qualifiers."""
        at += 1
        depth = 0
        while self[at] != ";" and (depth or self[at] == "<" or self[at] == "const" or self[at] in _SPACES):
            depth += {"<": 1, ">": -1}.get(self[at], 0)
            at += 1
        return at

    def _find_scopes(self) -> list[str]:
        stack, scopes, start = ["file"], [], 0
        for at, word in enumerate(self.words):
            scopes.append(stack[-1])
            if word == "{":
                head = self.words[start:at]
                if stack[-1] in ("function", "kernel") or "namespace" in head:
                    stack.append(stack[-1])
                else:
                    stack.append("kernel" if "kernel" in head else "function" if "(" in head else "struct")
            elif word == "}" and len(stack) > 1:
                stack.pop()
            if word in ("{", "}", ";"):
                start = at + 1
        return scopes


def _banned_words(source: _Source) -> _Problems:
    for at, word in enumerate(source.words):
        before, after = source[at - 1], source[at + 1]
        if word in _BANNED:
            yield at, f"Metal has no `{word}`"
        elif word == after == "long" or (word[0].isdigit() and re.search(r"(?i)ll", word)):
            yield at, "Metal has no `long long`"
        elif word == "[" and before in ("=", "(", ",", "return") and after != "[":
            yield at, "Metal 3.1 has no lambdas"
        elif word in ("struct", "class") and source[at + 2] == ":" and before != "enum":
            yield at, "Metal has no inheritance"
        elif word in _RESERVED and source.is_type(at - 1) and after in ("=", ";", ",", ")", "["):
            yield at, f"`{word}` is reserved and cannot be a name"


def _address_spaces(source: _Source) -> _Problems:
    spaces: dict[str, str] = {}  # Of each name's latest declaration.
    for at in range(len(source.words)):
        if not source.is_type(at):
            continue
        first = at
        while source[first - 1] == "::":
            first -= 2
        while source[first - 1] == "const" or source[first - 1] in _SPACES:
            first -= 1
        end = source.after_type(at)
        space = next((word for word in source.words[first:end] if word in _SPACES), None)
        if source[end] not in ("*", "&"):
            if source[end].isidentifier():
                spaces[source[end]] = space or "thread"
        elif space is None:
            yield at, "a pointer or reference needs an address space"
        elif source[end + 1] == ")" and source[first - 1] == "(":
            yield at, "cast pointers with reinterpret_cast, whose alignment the CPU back end checks"
        else:
            is_cast = source[end + 1] == ">" and source[end + 2] == "("
            if is_cast or source[end + 2] == "=":
                origin = source[end + 4] if source[end + 3] == "&" else source[end + 3]
                if spaces.get(origin, space) != space:
                    yield at, f"`{origin}` is in the {spaces[origin]} address space, not {space}"
            if source[end + 1].isidentifier():
                spaces[source[end + 1]] = space


def _storage(source: _Source) -> _Problems:
    for at, word in enumerate(source.words):
        scope = source.scopes[at]
        if source[at - 1] not in (";", "{", "}") or word in ("{", "}", ";"):
            continue
        head = source.until(at, "=", "{", "[")
        if scope in ("function", "kernel") and "static" in head:
            yield at, "Metal has no static local variables"
        elif scope != "kernel" and word == "threadgroup" and not {"*", "&"} & set(head):
            yield at, "a threadgroup variable must be declared in a kernel"
        elif "(" in head or {"constant", "using", "typedef", "struct", "enum", "namespace", "template"} & set(head):
            continue
        elif (scope == "file" and head) or (scope == "struct" and "static" in head):
            yield at, "a variable outside a function must be in the constant address space"


def _member_functions(source: _Source) -> _Problems:
    """From Metal 4.1, `this` is generic unless qualified, and a member then binds to no `thread` reference."""
    start = 0
    for at, word in enumerate(source.words):
        if word == "{" and source.scopes[at] == "struct" and source.scopes[at + 1 : at + 2] == ["function"]:
            head = source.words[start:at]
            qualifiers = head[head.index("(") :]
            qualifiers = qualifiers[: qualifiers.index(":")] if ":" in qualifiers else qualifiers
            if "static" not in head and qualifiers[-1] not in _SPACES:
                yield at, "a member function needs an address space after its parameters, such as `thread`"
        if word in ("{", "}", ";"):
            start = at + 1


def _kernel_signatures(source: _Source) -> _Problems:
    for at, word in enumerate(source.words):
        if word != "kernel" or source[at + 1] != "void":
            continue
        words = source.until(at, "{")
        widths, indices = set(), set()
        for offset, attribute in enumerate(words):
            if words[offset - 2 : offset] != ["[", "["]:
                continue
            if attribute in _POSITIONS:
                widths.add(words[offset - 4].lstrip("uintshor"))
            elif attribute == "buffer" and (index := words[offset + 2]).isdigit():
                if index in indices or int(index) > _LAST_BUFFER:
                    yield at + offset, f"buffer index {index} is taken or above {_LAST_BUFFER}"
                indices.add(index)
        if len(widths) > 1:
            yield at, "position attributes must all be scalars, or vectors of one width"
