"""A tree's Metal source as text: which pieces hold kernels, and which piece declares what. Nothing here needs clang."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.frontend.build_files import COMPILES_METAL, BuildMacro, build_files, build_macros
from gridcheck.frontend.metal.embedded import KERNEL, OPEN_KERNEL, Snippet, may_hold_kernel, snippets, traced
from gridcheck.frontend.metal.rewrite import rewrite, swizzles
from gridcheck.project.includes import IncludeGraph, include_graph, shared_depth
from gridcheck.project.reads import memoized, question
from gridcheck.project.text import line_of, mask, read_source
from gridcheck.project.tree import SourceTree, TreeView

_METAL_ONLY = re.compile(
    r"<metal_\w+>|\bnamespace\s+metal\b|\bmetal::|\b(?:device|constant|threadgroup|thread)\s+\w+\s*[\w*&]"
)
_HOST_ONLY = re.compile(
    r"\bstd::|@interface|#\s*(?:import|include)\s*<(?!metal_|simd/|std(?:int|def|bool)\.h|MetalPerformancePrim)"
)
_MOST_CANDIDATES = 4
_NEAR = 80
_NO_CHOICE: Mapping[str, str] = MappingProxyType({})
_COMPILES_AT_RUN_TIME = re.compile(r"CompileOptions|newLibraryWithSource|newDefaultLibrary")
_LANGUAGE_VERSION = re.compile(r"LanguageVersion(\d)_(\d)\b|-std=(?:\w+-)?metal(\d)\.(\d)")
_DEFAULT = re.compile(
    r"#[ \t]*+if(?:ndef|[ \t]*+![ \t]*+defined)[ \t(]*+(\w++)\)?\s++#[ \t]*+define[ \t]++\1[ \t(]++\d"
)
_OPTIONAL = re.compile(  # up to the next conditional directive, so a nested one leaves the rest in
    r"^[ \t]*+#[ \t]*+if(?:def|[ \t]++defined)[ \t(]*+(\w++)\)?[ \t]*+\n(?:(?![ \t]*+#[ \t]*+(?:if|el|endif)).*+\n)*+",
    re.MULTILINE,
)
_MACRO = re.compile(r"#[ \t]*define[ \t]+(\w+)")
_DIRECTIVE = re.compile(r"^[ \t]*+#(?:[^\n\\]++|\\\n?)*+", re.MULTILINE)
_SCOPE = re.compile(
    r"(?P<open>\b(?:namespace|enum)\b[\w\s:]*+\{)|[{}()]|(?P<name>\b[A-Za-z_]\w*+)(?=\s*+(?:[({=;,}\[]|:(?!:)))"
)


class Part(NamedTuple):
    """A whole file or, if `line` is not 0, the Metal text that starts on that line of a host file.

    A negative `line` stands for a text that the host puts together at run time.
    """

    path: str
    line: int = 0


class Setting(NamedTuple):
    """How host code and build files set a Metal macro: to each of `values`, where "" is none or one we cannot read."""

    values: frozenset[str]
    files: tuple[str, ...]

    @property
    def value(self) -> str | None:
        """The one number that the macro is always set to."""
        return next(iter(self.values)) or None if len(self.values) == 1 else None


def _setting(found: list[tuple[str, str]]) -> Setting | None:
    """From each value with the file that gives it."""
    return Setting(frozenset(value for value, _ in found), tuple({path: 0 for _, path in found})) if found else None


def defaulted_macros(text: str) -> list[str]:
    """Those to which the text gives a number unless they have a value already."""
    return _DEFAULT.findall(text)


def _around(word: str, text: str) -> str:
    """The stretches of a text that are near a word, which is much less for a pattern to search."""
    stretches, start = [], text.find(word)
    while start >= 0:
        end = text.find("\n", start + _NEAR)
        stretches.append(text[text.rfind("\n", 0, start) + 1 : end if end >= 0 else None])
        start = text.find(word, start + 1)
    return "\0".join(stretches)


def _definitions(name: str, text: str) -> frozenset[str]:
    return frozenset("".join(body.split()) for body in re.findall(rf"#[ \t]*define[ \t]+{name}\b([^\n/]*)", text))


def declared_names(text: str) -> frozenset[str]:
    """The macros, and roughly the names at namespace scope, that `text` declares."""
    code = mask(text)
    names = set(_MACRO.findall(code))
    code = _DIRECTIVE.sub("", code)
    names.update(re.findall(r"\bnamespace\s+(\w+)\s*\{|$", code))
    hiding: list[bool] = []
    depth = 0
    for match in _SCOPE.finditer(code):
        if match["name"]:
            if depth == 0:
                names.add(match["name"])
        elif match[0] in ")}":
            depth -= hiding.pop() if hiding else 0
        else:
            hiding.append(not match["open"])
            depth += hiding[-1]
            if match["open"] and depth == 0:
                names.update(re.findall(r"\w+", match["open"]))
    return frozenset(names - {"", "namespace", "enum", "class", "metal", "const", "kernel", "static_assert"})


class MetalSources(TreeView):
    """Reads and rewrites each file at most once."""

    def __init__(self, tree: SourceTree) -> None:
        super().__init__(tree)
        self.defines = tree.kernel_defines
        self._host_defines = {define.partition("=")[0] for define in tree.defines}
        self.root = tree.root
        self.includes: IncludeGraph = include_graph(tree)
        self.unreadable: dict[str, str] = {}
        self._given_directories = tree.include_dirs
        self._rewritten: dict[str, tuple[str, frozenset[str]]] = {}
        self._assembled: list[Snippet] = []
        self._declared: dict[Part, frozenset[str]] = {}

    @property
    def kernel_files(self) -> tuple[str, ...]:
        return self.tree.kernel_files

    @property
    def host_files(self) -> tuple[str, ...]:
        return (*self.tree.host_files, *self.tree.headers)

    @memoized
    def text(self, path: str) -> str:
        """The file's text. If it cannot be read, that is empty and `unreadable` says why."""
        try:
            return read_source(path)
        except GridcheckError as error:
            self.unreadable[path] = str(error)
            return ""

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def rewritten(self, text: str) -> tuple[str, frozenset[str]]:
        """`text` as C++, and the swizzles that it uses."""
        if text not in self._rewritten:
            self._rewritten[text] = rewrite(text), swizzles(text)
        return self._rewritten[text]

    @memoized
    def snippets(self, path: str) -> list[Snippet]:
        return snippets(self.text(path))

    def assembled(self, text: str, path: str, line: int) -> Part:
        """A part for text that the code at `line` of `path` compiles, placed in the file that has most of it."""
        lines = {line.strip() for line in text.split("\n") if len(line.strip()) > 12}
        near = (path, *self.includes.transitive(path))
        home = max(near, key=lambda file: sum(piece in self.text(file) for piece in lines))
        self._assembled.append(traced(text, self.text(home), line if home == path else 1))
        return Part(home, -len(self._assembled))

    @property
    @question
    def open_names(self) -> list[tuple[str, str, int]]:
        """The fixed start of each kernel name that host code completes at run time, with its file and line."""
        texts = ((path, self.text(path)) for path in self.host_files)
        found = ((path, text, m) for path, text in texts if may_hold_kernel(text) for m in OPEN_KERNEL.finditer(text))
        return [(match[1], path, line_of(text, match.start())) for path, text, match in found]

    def snippet(self, part: Part) -> Snippet:
        if part.line < 0:
            return self._assembled[-part.line - 1]
        for snippet in self.snippets(part.path):
            if snippet.line == part.line:
                return snippet
        raise GridcheckError(f"{part.path} changed while it was being read")

    def part_text(self, part: Part) -> str:
        return self.snippet(part).text if part.line else self.text(part.path)

    def files(self, part: Part, chosen: Mapping[str, str] = _NO_CHOICE) -> tuple[str, ...]:
        """The files that `part` brings in, itself included unless it is inside a host file.

        `chosen` gives the folder to take, for a name that several headers share.
        """
        if not part.line:
            return self._reached(part.path, chosen)
        names = set(re.findall(r'#\s*include\s*"([^"]+)"', self.part_text(part)))
        found = [
            path for path in (*self.kernel_files, *self.tree.headers) for name in names if path.endswith("/" + name)
        ]
        return tuple(file for path in found for file in self._reached(path, chosen))

    def _reached(self, path: str, chosen: Mapping[str, str]) -> tuple[str, ...]:
        pending, seen = [path], {path}
        for current in pending:
            for include in self.includes.direct(current):
                folder = include.directory and chosen.get(include.name)
                found = os.path.join(folder, include.name) if folder else include.path
                if found and found not in seen:
                    seen.add(found)
                    pending.append(found)
        return tuple(pending)

    def ambiguous_includes(
        self, paths: Iterable[str], broken: set[str], chosen: Mapping[str, str]
    ) -> Iterator[tuple[str, list[str]]]:
        """Each include in `paths` whose guessed file leads to a `broken` one, with the folders that could hold it."""
        for path in paths:
            for name, _, _, found, directory, _ in self.includes.direct(path):
                guessed = directory and directory not in self._given_directories and name not in chosen
                if found and guessed and not broken.isdisjoint(self._reached(found, chosen)):
                    others = [header for header in self.tree.headers if header.endswith("/" + name) and header != found]
                    others.sort(key=lambda header: -shared_depth(header, path))
                    if others:
                        yield name, [header.removesuffix("/" + name) for header in (found, *others[:_MOST_CANDIDATES])]

    @property
    @question
    def roots(self) -> tuple[Part, ...]:
        """Every piece that may hold kernels and that no other includes: .metal files, then headers, then strings."""
        files = [path for path in self.kernel_files if not self._is_string(path)]
        taken = {*files, *(path for file in files for path in self.includes.transitive(file))}
        embedded = []
        for path in (*self.kernel_files, *self.host_files):
            if path in taken or not may_hold_kernel(self.text(path)):
                continue
            inside = [Part(path, snippet.line) for snippet in self.snippets(path) if snippet.kernel_names]
            embedded += inside
            if not inside and path in self.tree.headers and KERNEL.search(mask(self.text(path))):
                files.append(path)
        return (*map(Part, self._outermost(files)), *embedded)

    def _outermost(self, files: list[str]) -> Iterator[str]:
        reach = {path: set(self.includes.transitive(path)) for path in files}
        includers: dict[str, list[str]] = {}
        for path, reached in reach.items():
            for file in reached:
                includers.setdefault(file, []).append(path)
        for path in files:
            # Of files that include each other, the first stands for all.
            if not any(other not in reach[path] or other < path for other in includers.get(path, ())):
                yield path

    def _is_string(self, path: str) -> bool:
        """True for a .metal file that is one literal, for host code to include."""
        return re.match(r'\s*(?:@|u8)?R?"', mask(self.text(path)[:4096], strings=False)) is not None

    @question
    def setting(self, name: str) -> Setting | None:
        """None unless host code names the macro in a string, or a build file mentions it."""
        named = [each for each in self._build_macros if each.name == name]
        builds = [(each.number, each.path) for each in [each for each in named if not each.for_host] or named]
        mentions = [
            ("", path) for path in self._setters[1] if not builds and re.search(rf"\b{name}\b", self.text(path))
        ]
        return _setting([*self._host_values(name, self.text), *builds, *mentions])

    @memoized
    def overridden(self, parts: tuple[Part, ...]) -> dict[str, Setting]:
        """The macros that have a number as their default in these parts, and that the host or the build sets."""
        files = dict.fromkeys(file for part in parts for file in self.files(part))
        texts = [*map(self.text, files), *(self.part_text(part) for part in parts if part.line > 0)]
        given = {define.partition("=")[0] for define in self.defines}
        names = sorted({name for text in texts for name in defaulted_macros(text)} - given)
        return {name: setting for name in names if (setting := self._override(name))}

    @question
    def _override(self, name: str) -> Setting | None:
        """What the default build of the kernels sets it to."""
        if not self.setting(name):
            return None
        builds = [each for each in self._build_macros if each.name == name and not (each.for_host or each.is_optional)]
        return _setting([*self._host_values(name, self._as_built), *((each.number, each.path) for each in builds)])

    @question
    def optional_value(self, name: str) -> str | None:
        """The number that an option of the build puts in place of a kernel's default.

        None if host code has the macro too, since that is read in the default build only.
        """
        values = {each.number for each in self._build_macros if each.name == name and not each.for_host}
        if len(values) != 1 or self._override(name):
            return None
        named = (self.text(path) for path in self._host_readers if name in self.text(path))
        return None if any(re.search(rf"\b{name}\b", mask(text)) for text in named) else values.pop() or None

    @property
    @question
    def language_version(self) -> str | None:
        """As `__METAL_VERSION__`, the newest that is asked for. None if some code compiles Metal without asking."""
        hosts, builds = self._setters
        texts = [text for text in map(self.text, hosts) if _COMPILES_AT_RUN_TIME.search(text)]
        texts += filter(COMPILES_METAL.search, map(self.text, builds))
        versions = [["".join(found) + "0" for found in _LANGUAGE_VERSION.findall(text)] for text in texts]
        return max(map(max, versions)) if versions and all(versions) else None

    def _as_built(self, path: str) -> str:
        """A file's text without the branches that need a macro which nothing in view defines."""
        text = self.text(path)
        if "MTL" not in text and "metal" not in text.lower():
            return ""  # options for another back end's compiler
        defined = {*_MACRO.findall(text), *self._host_defines}
        return _OPTIONAL.sub(lambda match: match[0] if match[1] in defined or match[1].startswith("__") else "", text)

    def _host_values(self, name: str, read: Callable[[str], str]) -> Iterator[tuple[str, str]]:
        number = r"(\d+)\b(?![.\w]| *(?:[+*/<]|-[ \d(]))"
        pattern = re.compile(
            rf'"{name}"(?:\]?\s*[:,=]\s*@?["(]?{number})?|(?:"|-D ?){name}=(?:{number})?|-D ?{name}\b'
            rf'|(?:"|\\n)#define +{name}\b *(?:{number})?'
        )
        for path in self._setters[0]:
            for match in pattern.finditer(_around(name, read(path)) if name in self.text(path) else ""):
                yield match[match.lastindex] if match.lastindex else "", path

    @cached_property
    def _build_macros(self) -> list[BuildMacro]:
        return build_macros(self._setters[1])

    @cached_property
    def _host_readers(self) -> set[str]:
        """The files that host code is made of, with the headers that it shares with kernels."""
        return {file for path in self.tree.host_files for file in (path, *self.includes.transitive(path))}

    @cached_property
    def _setters(self) -> tuple[list[str], list[str]]:
        """Host files and build files."""
        metal = {path for part in self.roots for path in self.files(part)}
        builds = build_files(str(self.root), [part.path for part in self.roots])
        return [path for path in self.host_files if path not in metal], list(builds)

    @cached_property
    def _pool(self) -> tuple[Part, ...]:
        """Every piece that a host could put before a kernel's source."""
        hosts = dict.fromkeys(part.path for part in self.roots if part.line)
        files = dict.fromkeys(path for part in self.roots for path in self.files(part))
        for path in self.tree.headers:
            if path not in files and path not in hosts and self._could_be_metal(path):
                files[path] = None
        for path in (*self.host_files, *self.kernel_files):
            if path not in files and "metal_stdlib" in self.text(path):
                hosts[path] = None
        strings = [Part(path, snippet.line) for path in hosts for snippet in self.snippets(path) if snippet.whole]
        return (*map(Part, files), *strings)

    def _could_be_metal(self, header: str) -> bool:
        """Whether a header that no Metal file includes is free of host code, or keeps it from Metal."""
        if "__METAL" in self.text(header):
            return True
        if _HOST_ONLY.search(self.text(header)) and _HOST_ONLY.search(mask(self.text(header))):
            return False
        return all(path == header or "std::" not in self.text(path) for path in self.files(Part(header)))

    def providers(self, names: Iterable[str], near: str) -> list[tuple[Part, frozenset[str]]]:
        """The pieces that declare some of `names`, with those names, likeliest first."""
        return self._providers(tuple(sorted(names)), near)

    @question
    def _providers(self, names: tuple[str, ...], near: str) -> list[tuple[Part, frozenset[str]]]:
        wanted = frozenset(names)
        found = []
        for part in self._pool:
            text = self.part_text(part)
            if any(name in text for name in wanted):
                if part not in self._declared:
                    self._declared[part] = declared_names(text)
                if given := wanted & self._declared[part]:
                    is_metal = part.line or part.path in self.kernel_files or _METAL_ONLY.search(text)
                    rank = (not is_metal, -len(given), part.path != near, -shared_depth(part.path, near), len(text))
                    found.append((rank, part, given))
        found.sort(key=lambda entry: entry[:2])
        rivals = [(part, given) for rank, part, given in found if rank[0] == found[0][0][0]]
        # Where pieces give a macro different values, any choice could prove the wrong program.
        disputed = {
            name
            for name in wanted
            if len(
                {_definitions(name, self.part_text(part)) for part, given in rivals if name in given} - {frozenset()}
            )
            > 1
        }
        return [(part, given - disputed) for _, part, given in found if given - disputed]


def metal_sources(tree: SourceTree) -> MetalSources:
    return MetalSources.of(tree)
