"""The textual include graph, and the include directories that it implies.

Conditions are not evaluated, so the graph holds every include that some build could take.
"""

import os
import re
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.project.text import line_of, mask, read_source
from gridcheck.project.tree import SourceTree

_DIRECTIVE = re.compile(r'#[ \t]*(?:include|import)[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)')

# In angle brackets these mean the system's header, even if the tree has a file of that name.
_SYSTEM_HEADER = re.compile(
    r"(?:sys|mach|os|simd)/.*|(?:assert|complex|ctype|errno|fenv|float|limits|locale|malloc|math|memory|signal"
    r"|semaphore|std[a-z]+|strings?|syslog|time|unistd|wchar)\.h"
)
_VENDORED = {
    "Metal/Metal.hpp": re.compile(
        r"/(?:(?:Metal|Foundation|QuartzCore|MetalFX)|(?:Metal/MTL|MetalFX/MTL|Foundation/NS|QuartzCore/CA)\w+)\.hpp$"
    ),
    "fmt/format.h": re.compile(
        r"/fmt/(?:bundled/)?(?:args|base|chrono|color|compile|core|format(?:-inl)?|os|ostream|printf|ranges|std)\.h$"
    ),
}
_METAL_CPP_NOTICE = re.compile(r"Copyright [-\d, ]+Apple Inc|\bnamespace (?:MTL|NS|CA)\b|#include \"(?:MTL|NS|CA)\w")


class Include(NamedTuple):
    """One directive. `path` is None if the tree has no such file; `directory` is the `-I` that finding it needs."""

    name: str
    line: int
    angled: bool
    path: str | None
    directory: str | None


def library_of(name: str) -> str | None:
    """If `name` is how metal-cpp or fmt calls one of its headers, that library's main header."""
    return next((header for header, pattern in _VENDORED.items() if pattern.search(f"/{name}")), None)


def vendored_library(path: str) -> str | None:
    """If `path` belongs to a copy of metal-cpp or fmt, that library's main header."""
    library = library_of(path)
    # A project's own `Metal.hpp` that wraps the library has the same name as the library's.
    if library and path.endswith(".hpp") and not _METAL_CPP_NOTICE.search(_text_or_nothing(path)):
        return None
    return library


def shared_depth(first: str, second: str) -> int:
    """How many leading path components the two have in common."""
    depth = 0
    for left, right in zip(first.split(os.sep), second.split(os.sep), strict=False):
        if left != right:
            break
        depth += 1
    return depth


def _text_or_nothing(path: str) -> str:
    """An unreadable file has no edges. Whoever needs its content reports it."""
    try:
        return read_source(path)
    except GridcheckError:
        return ""


def _directives(text: str) -> Iterator[tuple[str, int, bool]]:
    matches = list(_DIRECTIVE.finditer(text))
    if not matches:
        return
    head = text[: matches[-1].end()]
    code = mask(text) if 'R"' in head else mask(head)
    for match in matches:
        start = match.start()
        if code[code.rfind("\n", 0, start) + 1 : start + 1].strip() == "#":
            yield (match[1] or match[2]).replace("\\", "/"), line_of(text, start), match[1] is None


class IncludeGraph:
    """Reads each file at most once, when it is first asked about."""

    def __init__(self, tree: SourceTree) -> None:
        self._files = (*tree.host_files, *tree.kernel_files, *tree.headers)
        self._known = {*self._files, *tree.excluded}
        self._given_dirs = tree.include_dirs
        self._file_flags = tree.file_flags
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._known):
            self._by_name[os.path.basename(path)].append(path)
        self.probed: set[str] = set()  # unlisted paths that an include could mean, whether they exist or not
        self._direct: dict[str, tuple[Include, ...]] = {}
        self._resolved: dict[tuple[str, str, bool, tuple[str, ...]], tuple[str | None, str | None]] = {}
        self._transitive: dict[str, tuple[str, ...]] = {}

    def direct(self, path: str) -> tuple[Include, ...]:
        if path not in self._direct:
            text = "" if vendored_library(path) else _text_or_nothing(path)
            folder, given = os.path.dirname(path), self._explicit_dirs(path)
            includes = []
            for name, line, angled in _directives(text):
                query = (folder, name, angled, given)
                if query not in self._resolved:
                    self._resolved[query] = self._resolve(*query)
                includes.append(Include(name, line, angled, *self._resolved[query]))
            self._direct[path] = tuple(includes)
        return self._direct[path]

    def transitive(self, path: str) -> tuple[str, ...]:
        if path not in self._transitive:
            reached = {path: None}
            pending = [path]
            for current in pending:
                for include in self.direct(current):
                    if include.path and include.path not in reached:
                        reached[include.path] = None
                        pending.append(include.path)
            self._transitive[path] = tuple(pending[1:])
        return self._transitive[path]

    def includers(self, header: str) -> tuple[str, ...]:
        reached = {header}
        pending = [header]
        for current in pending:
            for includer in self._reverse.get(current, ()):
                if includer not in reached:
                    reached.add(includer)
                    pending.append(includer)
        return tuple(pending[1:])

    def directories(self, path: str) -> tuple[str, ...]:
        inferred = {
            include.directory
            for file in (path, *self.transitive(path))
            for include in self.direct(file)
            if include.directory
        }
        nearest_first = sorted(inferred, key=lambda directory: (-shared_depth(directory, path), directory))
        return tuple(dict.fromkeys((*self._explicit_dirs(path), *nearest_first)))

    @cached_property
    def _reverse(self) -> dict[str, list[str]]:
        reverse: dict[str, list[str]] = defaultdict(list)
        pending = sorted(self._files)
        seen = set(pending)
        for path in pending:
            for include in self.direct(path):
                if include.path:
                    reverse[include.path].append(path)
                    if include.path not in seen:
                        seen.add(include.path)
                        pending.append(include.path)
        return reverse

    def _explicit_dirs(self, path: str) -> tuple[str, ...]:
        recorded = (flag[2:] for flag in self._file_flags.get(path, ()) if flag.startswith("-I"))
        return (*self._given_dirs, *recorded)

    def _existing(self, directory: str, name: str) -> str | None:
        path = os.path.normpath(os.path.join(directory, name))
        if path in self._known:
            return path
        self.probed.add(path)
        return os.path.realpath(path) if os.path.isfile(path) else None

    def _resolve(self, folder: str, name: str, angled: bool, given: tuple[str, ...]) -> tuple[str | None, str | None]:
        if angled and _SYSTEM_HEADER.fullmatch(name):
            return None, None
        if not angled and (beside := self._existing(folder, name)):
            return beside, None
        for directory in given:
            if found := self._existing(directory, name):
                return found, directory
        suffix = os.sep + os.path.normpath(name)
        candidates = [path for path in self._by_name.get(os.path.basename(name), ()) if path.endswith(suffix)]
        if not candidates:
            return None, None
        nearest = min(
            candidates,
            key=lambda path: (-shared_depth(path, folder), "/include/" not in path, path.count(os.sep), path),
        )
        return nearest, nearest.removesuffix(suffix) or os.sep


_graphs: dict[int, IncludeGraph] = {}


def include_graph(tree: SourceTree) -> IncludeGraph:
    """The one graph of `tree`, which lives as long as the tree does."""
    if id(tree) not in _graphs:
        _graphs[id(tree)] = IncludeGraph(tree)
        weakref.finalize(tree, _graphs.pop, id(tree), None)
    return _graphs[id(tree)]


def include_dirs_for(tree: SourceTree, path: str) -> tuple[str, ...]:
    """The `-I` directories for `path`: the user's, the build's, then those inferred, nearest first."""
    return include_graph(tree).directories(path)


def transitive_includes(tree: SourceTree, path: str) -> tuple[str, ...]:
    """Every file that `path` includes, directly or not, most direct first."""
    return include_graph(tree).transitive(path)


def includers(tree: SourceTree, header: str) -> tuple[str, ...]:
    """Every file that includes `header`, directly or not, most direct first."""
    return include_graph(tree).includers(header)
