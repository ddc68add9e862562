"""The textual include graph, and the include directories that it implies.

Conditions are not evaluated, so the graph holds every include that some build could take.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gridcheck.project.disk import disk
from gridcheck.project.listing.git import repository_root
from gridcheck.project.reads import question
from gridcheck.project.text import line_of, mask, text_or_nothing
from gridcheck.project.tree import SourceTree, TreeView

if TYPE_CHECKING:
    import networkx

_DIRECTIVE = re.compile(r'#[ \t]*(?:include|import)[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)')

# In angle brackets these mean the system's header, even if the tree has a file of that name.
_SYSTEM_HEADER = re.compile(
    r"(?:sys|mach|os|simd)/.*|(?:assert|complex|ctype|errno|fenv|float|limits|locale|malloc|math|memory|signal"
    r"|semaphore|std[a-z]+|strings?|syslog|time|unistd|wchar)\.h"
)
# <Metal/Metal.h> is no misspelling of a project's own metal/metal.h.
_APPLE_FRAMEWORK = re.compile(
    r"(?:Metal(?:Kit|FX|Performance\w+)?|\w*Foundation|Core[A-Z]\w+|QuartzCore|(?:App|UI|IO)Kit|Accelerate)/"
)
_FRAMEWORK_HEADER = re.compile(r"([A-Z]\w*)/[^/]+\.h")
_OUTER_LEVELS = 3
_VENDORED = {
    "Metal/Metal.hpp": re.compile(
        r"/(?:(?:Metal|Foundation|QuartzCore|MetalFX|AppKit|MetalKit)|AppKit/AppKitPrivate|MetalKit/MetalKitPrivate"
        r"|(?:Metal/MTL|MetalFX/MTL|Foundation/NS|QuartzCore/CA|AppKit/NS|MetalKit/MTK)\w+)\.hpp$"
    ),
    "fmt/format.h": re.compile(
        r"/fmt/(?:bundled/)?(?:args|base|chrono|color|compile|core|format(?:-inl)?|os|ostream|printf|ranges|std)\.h$"
    ),
}
_METAL_CPP_NOTICE = re.compile(
    r"Copyright [-\d, ]+Apple Inc|\bnamespace (?:MTL|NS|CA|MTK)\b|#include \"(?:MTL|NS|CA|MTK)\w"
)


class Include(NamedTuple):
    """One directive. `path` is None if the tree has no such file; `directory` is the `-I` that finding it needs.

    `alias` is where clang will look in vain, if the name is not the file's own, as in another letter case.
    """

    name: str
    line: int
    angled: bool
    path: str | None
    directory: str | None
    alias: str | None = None


def library_of(name: str) -> str | None:
    """If `name` is how metal-cpp or fmt calls one of its headers, that library's main header."""
    return next((header for header, pattern in _VENDORED.items() if pattern.search(f"/{name}")), None)


def vendored_library(path: str) -> str | None:
    """If `path` belongs to a copy of metal-cpp or fmt, that library's main header."""
    library = library_of(path)
    # A project's own `Metal.hpp` that wraps the library has the same name as the library's.
    if library and path.endswith(".hpp") and not _METAL_CPP_NOTICE.search(text_or_nothing(path)):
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


def directives(text: str) -> Iterator[tuple[str, int, bool]]:
    """The name and line of each include, and whether it is in angle brackets."""
    matches = list(_DIRECTIVE.finditer(text))
    if not matches:
        return
    head = text[: matches[-1].end()]
    code = mask(text) if 'R"' in head else mask(head)
    for match in matches:
        start = match.start()
        if code[code.rfind("\n", 0, start) + 1 : start + 1].strip() == "#":
            yield (match[1] or match[2]).replace("\\", "/"), line_of(text, start), match[1] is None


class IncludeGraph(TreeView):
    """Names match in any letter case, as on a Mac's disk."""

    def __init__(self, tree: SourceTree) -> None:
        super().__init__(tree)
        self._known = {*tree.listed, *tree.excluded}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self._known):
            self._by_name[os.path.basename(path).lower()].append(path)
        self._resolved: dict[tuple[str, str, bool, tuple[str, ...]], tuple[str | None, str | None]] = {}

    @question
    def direct(self, path: str) -> tuple[Include, ...]:
        text = "" if vendored_library(path) else text_or_nothing(path)
        return tuple(self._include(path, *directive) for directive in directives(text))

    def targets(self, path: str) -> tuple[str, ...]:
        return tuple(include.path for include in self.direct(path) if include.path)

    @question
    def transitive(self, path: str) -> tuple[str, ...]:
        import networkx

        self._add(self._graph, path)
        return tuple(file for _, file in networkx.bfs_edges(self._graph, path))

    @question
    def includers(self, header: str) -> tuple[str, ...]:
        import networkx

        edges = networkx.bfs_edges(self._reverse, header) if header in self._reverse else ()
        return tuple(file for _, file in edges)

    @question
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
    def _graph(self) -> networkx.DiGraph[str]:
        """It grows as files are asked about."""
        import networkx

        return networkx.DiGraph()

    @cached_property
    def _reverse(self) -> networkx.DiGraph[str]:
        """From the listed files alone, so that it does not depend on what was asked before."""
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for path in sorted(self.tree.listed):
            self._add(graph, path)
        return graph.reverse()

    @cached_property
    def _outer_dirs(self) -> list[str]:
        """Where the headers of a larger project may be, when only one of its folders is checked."""
        top = repository_root(self.tree.root)
        parents = [
            parent for parent in self.tree.root.parents[:_OUTER_LEVELS] if top is None or parent.is_relative_to(top)
        ]
        return [str(folder) for parent in parents if parent.name for folder in (parent, parent / "include")]

    def _add(self, graph: networkx.DiGraph[str], start: str) -> None:
        """Reads `start`, and what it leads to, into the graph."""
        pending = [] if start in graph else [start]
        graph.add_node(start)
        for path in pending:
            targets = dict.fromkeys(self.targets(path))
            pending += (target for target in targets if target not in graph)
            graph.add_edges_from((path, target) for target in targets)

    def _include(self, path: str, name: str, line: int, angled: bool) -> Include:
        folder = os.path.dirname(path)
        query = (folder, name, angled, self._explicit_dirs(path))
        if query not in self._resolved:
            self._resolved[query] = self._resolve(*query)
        found, directory = self._resolved[query]
        written = os.path.join(directory or folder, name)
        elsewhere = found and found != os.path.normpath(written) and not os.path.exists(written)
        return Include(name, line, angled, found, directory, written if elsewhere else None)

    def _explicit_dirs(self, path: str) -> tuple[str, ...]:
        recorded = (flag[2:] for flag in self.tree.file_flags.get(path, ()) if flag.startswith("-I"))
        return (*self.tree.include_dirs, *recorded)

    def _existing(self, directory: str, name: str) -> str | None:
        path = os.path.normpath(os.path.join(directory, name))
        if path in self._known:
            return path
        namesakes = self._by_name.get(os.path.basename(path).lower(), ())
        return next((known for known in namesakes if known.lower() == path.lower()), None) or disk().find(path)

    def _resolve(self, folder: str, name: str, angled: bool, given: tuple[str, ...]) -> tuple[str | None, str | None]:
        if angled and _SYSTEM_HEADER.fullmatch(name):
            return None, None
        if not angled and (beside := self._existing(folder, name)):
            return beside, None
        for directory in given:
            if found := self._existing(directory, name):
                return found, directory
        suffix = os.sep + os.path.normpath(name)
        namesakes = self._by_name.get(os.path.basename(name).lower(), ())
        candidates = [path for path in namesakes if path.endswith(suffix)]
        if not candidates and not _APPLE_FRAMEWORK.match(name):
            candidates = [path for path in namesakes if path.lower().endswith(suffix.lower())]
            if not candidates and (framework := _FRAMEWORK_HEADER.fullmatch(name)):
                # Xcode gathers a framework's headers under its name, wherever they lie.
                inside = [path for path in namesakes if f"/{framework[1]}/" in path] or namesakes
                if len(inside) == 1:
                    return inside[0], os.path.dirname(inside[0])
        if not candidates:
            above = () if angled else ((self._existing(directory, name), directory) for directory in self._outer_dirs)
            return next(((found, directory) for found, directory in above if found), (None, None))
        nearest = min(
            candidates,
            key=lambda path: (-shared_depth(path, folder), "/include/" not in path, path.count(os.sep), path),
        )
        return nearest, nearest[: -len(suffix)] or os.sep


def include_graph(tree: SourceTree) -> IncludeGraph:
    return IncludeGraph.of(tree)


def include_dirs_for(tree: SourceTree, path: str) -> tuple[str, ...]:
    """The `-I` directories for `path`: the user's, the build's, then those inferred, nearest first."""
    return include_graph(tree).directories(path)


def transitive_includes(tree: SourceTree, path: str) -> tuple[str, ...]:
    """Every file that `path` includes, directly or not, most direct first."""
    return include_graph(tree).transitive(path)


def includers(tree: SourceTree, header: str) -> tuple[str, ...]:
    """Every file that includes `header`, directly or not, most direct first."""
    return include_graph(tree).includers(header)
