"""The macros that build files define, read without running them. CMake and Make are followed through their defaults."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gridcheck.project.disk import disk
from gridcheck.project.text import text_or_nothing

_BUILD_FILE = (
    r"CMakeLists\.txt|(?:GNU)?[Mm]akefile|meson\.build|BUILD(?:\.bazel)?|build\.rs|setup\.py|Package\.swift"
    r"|.*\.(?:cmake|mk|sh|xcconfig|podspec)"
)
COMPILES_METAL = re.compile(r"\bxcrun\b.*\bmetal\b|(?:^|[\s/@])metal\s+-|\$[({]\w*METAL\w*[)}]\s.*-c\b", re.MULTILINE)
_COMPILES_HOST = re.compile(r"\$[({](?:CC|CXX|OBJC|OBJCXX)[)}]|(?:^|[\s/@])(?:clang\+\+|clang|g\+\+|gcc|c\+\+|cc)\s")
_NEEDS_METAL = re.compile(rf"{COMPILES_METAL.pattern}|\.metal\b|-framework Metal\b", re.MULTILINE)
_FLAG = re.compile(r"""(?<![\w-])-D ?(\w+)(?:=((?:\\?"[^"\n]*"|'[^'\n]*'|\$[({]\w+[)}]|[^\s"';,)\]])*))?""")
_BARE = re.compile(r"""(?<![\w$({-])([A-Za-z_]\w*)=((?:\\?"[^"\n]*"|[^\s"';])*)""")
_VARIABLE = re.compile(r"\$[({](\w+)[)}]")
_UNKNOWN = "$?"  # stands in a value for what could not be worked out
_CMAKE_COMMAND = re.compile(r'^[ \t]*+(\w++)[ \t]*+\(((?:"(?:[^"\\]++|\\.)*+"|[^()]|\([^()]*+\))*+)\)', re.M | re.S)
_CMAKE_FOR_HOST = re.compile(r"(?:add|target)_(?:compile_)?(?:definitions|options)")
_HOST_VARIABLE = re.compile(r"(?:CMAKE_)?(?:C|CXX|CPP|OBJC|OBJCXX)_?FLAGS\w*")
_MAKE_ASSIGNMENT = re.compile(r"(?:override\s+|export\s+)?(\w+)\s*([:?+]?=)\s*(.*)")
_PLATFORM = {"APPLE": "1", "UNIX": "1", "WIN32": "", "MSVC": "", "ANDROID": "", "CMAKE_SYSTEM_NAME": "Darwin"}
_OFF = frozenset({"", "0", "OFF", "NO", "FALSE", "N"})


class BuildMacro(NamedTuple):
    """`value` is None for a flag without one. `is_optional` is true if the default build leaves it out."""

    name: str
    value: str | None
    path: str
    for_host: bool
    is_optional: bool = False
    is_sure: bool = True  # that the default build has it

    @property
    def number(self) -> str:
        """Empty unless the value is one."""
        return self.value if self.value and self.value.isdecimal() else ""


class _BuildStep(NamedTuple):
    """`if`, `elseif`, `else`, `endif`, `set`, `default`, `append`, or any other word for a command."""

    kind: str
    name: str
    text: str


def build_files(root: str, near: Iterable[str]) -> Iterator[str]:
    """The build files in the folders from each of `near` up to the root, and in the usual folders for scripts."""
    folders = {root, os.path.join(root, "cmake"), os.path.join(root, "scripts")}
    for path in near:
        while (path := os.path.dirname(path)).startswith(root) and path not in folders:
            folders.add(path)
    for folder in sorted(folders):
        yield from disk().matching(folder, _BUILD_FILE)


def build_macros(paths: Iterable[str]) -> list[BuildMacro]:
    """`paths` come outermost first, since a CMake file sees the variables of those above it."""
    cmake, found = dict(_PLATFORM), list[BuildMacro]()
    for path in paths:
        name, text = os.path.basename(path), text_or_nothing(path)
        code = re.sub(r"(?m)(?:^|(?<=\s))#.*", "", text).replace("\\\n", " ")
        if name == "CMakeLists.txt" or name.endswith(".cmake"):
            found += _BuildReader(path, cmake, code).run(list(_cmake_steps(code)))
        elif name.lower().endswith(("makefile", ".mk")):
            found += _BuildReader(path, {}, code).run(list(_make_steps(code)))
        else:
            for line in code.split("\n"):
                found += (BuildMacro(flag[1], flag[2], path, _compiles_host(line)) for flag in _FLAG.finditer(line))
    return found


def _compiles_host(line: str) -> bool:
    return _COMPILES_HOST.search(line) is not None and not COMPILES_METAL.search(line)


def _variables_behind(lines: Iterable[str], steps: list[_BuildStep]) -> set[str]:
    """The variables that the lines use, directly or through others."""
    used = {name for line in lines for name in _VARIABLE.findall(line)}
    while more := {name for step in steps if step.name in used for name in _VARIABLE.findall(step.text)} - used:
        used |= more
    return used


def host_macros(macros: Iterable[BuildMacro]) -> dict[str, str]:
    """Those to which the default build gives host code one value. A text may hold a path that is not known."""
    values: dict[str, set[str | None]] = {}
    for macro in macros:
        if macro.for_host and not macro.is_optional:
            text = re.fullmatch(r"""'?\\?"(.*?)\\?"'?""", macro.value or "")
            value = '"{}"'.format(re.sub(r'["\\]', "", text[1])) if text else macro.number if macro.is_sure else ""
            values.setdefault(macro.name, set()).add(value)
    return {name: only for name, found in values.items() if len(found) == 1 and (only := next(iter(found)))}


def _cmake_steps(code: str) -> Iterator[_BuildStep]:
    for command, arguments in _CMAKE_COMMAND.findall(code):
        command, words = command.lower(), arguments.split()
        first, rest = (words[0], " ".join(words[1:])) if words else ("", "")
        if command == "option":
            yield _BuildStep("default", first, re.sub(r'^"(?:[^"\\]|\\.)*"\s*', "", rest))
        elif command == "set":
            value, cached, _ = rest.partition(" CACHE ")
            yield _BuildStep("default" if cached else "set", first, value)
        elif command in ("list", "string") and first == "APPEND" and len(words) > 1:
            yield _BuildStep("append", words[1], " ".join(words[2:]))
        else:
            yield _BuildStep(command, "", " ".join(words))


def _make_steps(code: str) -> Iterator[_BuildStep]:
    for line in map(str.strip, code.split("\n")):
        if test := re.fullmatch(r"(else\s+)?if(n?)(?:def\s+(\w+)|eq\s*\((.*),(.*)\))", line):
            condition = test[3] or f'"{test[4].strip()}" STREQUAL "{test[5].strip()}"'
            yield _BuildStep("elseif" if test[1] else "if", "", "NOT " * bool(test[2]) + condition)
        elif assignment := _MAKE_ASSIGNMENT.fullmatch(line):
            yield _BuildStep({"?=": "default", "+=": "append"}.get(assignment[2], "set"), assignment[1], assignment[3])
        else:
            yield _BuildStep(
                line if line in ("else", "endif") else "if" if re.match(r"ifn?eq\b", line) else "run", "", line
            )


@dataclass
class _Branch:
    """Whether the default build takes it, and whether it takes an earlier one. None is not known."""

    taken: bool | None
    earlier: list[bool | None] = field(default_factory=list)


class _BuildReader:
    def __init__(self, path: str, variables: dict[str, str], code: str) -> None:
        self._path, self._variables = path, variables
        self._is_make = not variables
        self._lines = code.split("\n")
        self._branches: list[_Branch] = []

    def run(self, steps: list[_BuildStep]) -> Iterator[BuildMacro]:
        written: list[tuple[_BuildStep, bool | None]] = []
        for index, step in enumerate(steps):
            if step.kind in ("if", "elseif", "else", "endif"):
                self._branch(step, _builds_metal(steps, index))
                continue
            states = {branch.taken for branch in self._branches}
            taken = False if False in states else None if None in states else True
            if taken is not False and step.kind in ("set", "default", "append"):
                self._assign(step, taken)
            # Make expands a variable where it is used, when all have been set.
            written.append((step if self._is_make else step._replace(text=self._expanded(step.text)), taken))
        flags = [step.text for step in steps if _HOST_VARIABLE.fullmatch(step.name)]
        of_metal = _variables_behind(filter(COMPILES_METAL.search, self._lines), steps)
        of_host = _variables_behind([*flags, *filter(_compiles_host, self._lines)], steps)
        for step, taken in written:
            for_host = step.name in of_host or bool(_HOST_VARIABLE.fullmatch(step.name) and step.name not in of_metal)
            for_host = for_host or bool(_CMAKE_FOR_HOST.fullmatch(step.kind)) or _compiles_host(step.text)
            for side in [True, *[False] * (step.name in of_metal)] if for_host else [False]:
                yield from self._macros(step._replace(text=self._expanded(step.text)), taken, side)

    def _branch(self, step: _BuildStep, builds_metal: bool) -> None:
        before = self._branches.pop() if self._branches and step.kind != "if" else None
        if step.kind != "endif":
            earlier = [*before.earlier, before.taken] if before else []
            own = True if step.kind == "else" else self._holds(step.text)
            taken = False if True in earlier or own is False else None if None in earlier else own
            # Whatever it takes to build the kernels at all is taken to be asked for.
            self._branches.append(_Branch(True if builds_metal and step.kind == "if" else taken, earlier))

    def _assign(self, step: _BuildStep, taken: bool | None) -> None:
        if step.kind != "default" or step.name not in self._variables:
            # A list of flags is read where it is written, under the condition that holds there.
            is_plain = taken and step.kind != "append" and "-D" not in step.text
            self._variables[step.name] = self._expanded(step.text).strip('"') if is_plain else _UNKNOWN

    def _expanded(self, text: str) -> str:
        unset = "" if self._is_make else _UNKNOWN
        return _VARIABLE.sub(lambda use: self._variables.get(use[1], _UNKNOWN if "=" in text else unset), text)

    def _holds(self, condition: str) -> bool | None:
        for word, decisive in ((" OR ", True), (" AND ", False)):
            if word in condition and "(" not in condition:
                parts = {self._holds(part) for part in condition.split(word)}
                return decisive if decisive in parts else None if None in parts else not decisive
        if condition.startswith("NOT "):
            inner = self._holds(condition.removeprefix("NOT "))
            return None if inner is None else not inner
        left, *others = (self._operand(each) for each in re.split(r" (?:STREQUAL|EQUAL|MATCHES) ", condition))
        if any("$" in each for each in (left, *others)):
            return None
        return left == others[0] if others else left.upper() not in _OFF

    def _operand(self, text: str) -> str:
        if text.isidentifier():
            return self._variables.get(text, "" if self._is_make else _UNKNOWN)
        return self._expanded(text).strip('"') if re.fullmatch(r'"[^"]*"|\S+', text) else _UNKNOWN

    def _macros(self, step: _BuildStep, taken: bool | None, for_host: bool) -> Iterator[BuildMacro]:
        flags = [*_FLAG.finditer(step.text), *(_BARE.finditer(step.text) if "definitions" in step.kind else ())]
        for flag in flags:
            yield BuildMacro(flag[1], flag[2], self._path, for_host, taken is False, taken is True)


def _builds_metal(steps: list[_BuildStep], start: int) -> bool:
    """Whether the conditional that starts here has one branch only, and compiles Metal in it."""
    depth, found = 0, False
    for step in steps[start:] if steps[start].kind == "if" else ():
        depth += (step.kind == "if") - (step.kind == "endif")
        if depth == 0 or (depth == 1 and step.kind in ("else", "elseif")):
            return found and depth == 0
        found = found or _NEEDS_METAL.search(step.text) is not None
    return False
