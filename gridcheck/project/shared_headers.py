"""Finds the headers that many sources open with, and that mean the same if they are read before everything else.

Such a header is read once only, and is included under no condition and after no code. No macro may change its meaning
for the move, wherever it is used. The answer depends on the tree alone, not on what was parsed before.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import networkx

from gridcheck.project.includes import include_graph, vendored_library
from gridcheck.project.reads import unrecorded
from gridcheck.project.text import line_of, mask, text_or_nothing
from gridcheck.project.tree import SourceTree

_FEWEST_SHARERS = 4
_FEWEST_BYTES = 4000
_MOST_HEADERS = 4
_MOST_STRETCHES = 20_000
_SOURCE_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++")
_DIRECTIVE_TEXT = r"[ \t]*+#[ \t]*+(\w*+)((?:[^\n\\]++|\\\n?)*+)"
_DIRECTIVE = re.compile("^" + _DIRECTIVE_TEXT, re.MULTILINE)
_NEXT_DIRECTIVE = re.compile(r"\s*+" + _DIRECTIVE_TEXT)
_PRAGMA_ONCE = re.compile(r"\s*+#[ \t]*+pragma[ \t]++once\b")
_GUARD = re.compile(r"\s*+#[ \t]*+ifndef[ \t]++(\w++)\s++#[ \t]*+define[ \t]++\1\b")
_WORD = re.compile(r"[A-Za-z_]\w*")
_OPENING_BYTES = 8192
# These outlast their file and bear on all code, so they count as a macro that everything uses.
_LASTING_PRAGMA = re.compile(r"\s*+(?:pack|options|push_macro|pop_macro|clang\s++attribute)\b")
_PRAGMAS = "#pragma"


class _Stretch(NamedTuple):
    """The text up to an include of one of the tree's files, or up to the end."""

    words: frozenset[str]
    macros: tuple[str, ...]  # those that it defines or undefines
    include: str | None
    conditional: bool


class _Outline(NamedTuple):
    once: bool
    stretches: tuple[_Stretch, ...]
    bodies: dict[str, set[str]]  # the words in each macro's definition
    opaque: bool  # it has an include that a macro names


class SharedHeaders:
    """A source means the same whatever the answer, so no result depends on what is read here."""

    @unrecorded()
    def __init__(self, tree: SourceTree) -> None:
        self._graph = include_graph(tree)
        self._sources = [path for path in tree.host_files if path.lower().endswith(_SOURCE_SUFFIXES)]
        self._headers = frozenset(tree.headers)
        self._opening = cache(self._find_opening)
        self._outline = cache(self._find_outline)
        self._size = cache(_size)

    @unrecorded()
    def first_read(self, source: str) -> list[str]:
        """The headers to read, in order, before `source`. Each spares the most text among the sources that are left."""
        chosen: list[str] = []
        sharers, covered = self._sources, set[str]()
        while len(chosen) < _MOST_HEADERS and len(sharers) >= _FEWEST_SHARERS:
            counts = Counter(header for path in sharers for header in self._movable[path])
            sizes = {
                header: sum(map(self._size, {header, *self._graph.transitive(header)} - covered))
                for header in self._movable.get(source, ())
                if counts[header] >= _FEWEST_SHARERS
            }
            ranked = sorted(sizes, key=lambda header: (-sizes[header] * counts[header], header))
            worthy = (header for header in ranked if sizes[header] >= _FEWEST_BYTES)
            best = next((header for header in worthy if self._is_neutral(source, [*chosen, header])), None)
            if best is None:
                break
            chosen.append(best)
            covered.update((best, *self._graph.transitive(best)))
            sharers = [path for path in sharers if best in self._movable[path]]
        return chosen

    @cached_property
    def _movable(self) -> dict[str, frozenset[str]]:
        """For each source, the headers that it opens with, and those that they open with."""
        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(self._sources)
        graph.add_edges_from(
            (path, header) for path in (*self._sources, *self._headers) for header in self._opening(path)
        )
        return {source: frozenset(networkx.descendants(graph, source)) for source in self._sources}

    def _find_opening(self, path: str) -> list[str]:
        included = {item.line: item.path for item in self._graph.direct(path) if item.path in self._headers}
        if not included:
            return []
        code = mask(text_or_nothing(path)[:_OPENING_BYTES])
        found, position = [], 0
        depth = -1 if _GUARD.match(code) and self._outline(path).once else 0
        while directive := _NEXT_DIRECTIVE.match(code, position):
            depth += directive[1].startswith("if") - (directive[1] == "endif")
            if depth <= 0 and (header := included.get(line_of(code, directive.start(1)))):
                found += [] if vendored_library(header) else [header]
            position = directive.end()
        return found

    def _find_outline(self, path: str) -> _Outline:
        code = "" if vendored_library(path) else mask(text_or_nothing(path))
        included = {item.line: item.path for item in self._graph.direct(path)}
        directives = list(_DIRECTIVE.finditer(code))
        guarded = bool(_GUARD.match(code)) and _is_one_block(directives) and not code[directives[-1].end() :].strip()
        stretches, macros, bodies = [], list[str](), dict[str, set[str]]()
        depth, start, opaque = -guarded, 0, False
        for directive in directives:
            word, rest = directive.groups()
            depth += word.startswith("if") - (word == "endif")
            if word in ("define", "undef") and (names := _WORD.findall(rest)):
                macros.append(names[0])
                bodies.setdefault(names[0], set()).update(names[1:])
            elif word == "pragma" and _LASTING_PRAGMA.match(rest):
                macros.append(_PRAGMAS)
            elif word in ("include", "import", "include_next"):
                opaque |= not rest.lstrip().startswith(('"', "<"))
                if header := included.get(line_of(code, directive.start())):
                    stretches.append(
                        _Stretch(_words(code[start : directive.start()]), tuple(macros), header, depth > 0)
                    )
                    start, macros = directive.end(), []
        stretches.append(_Stretch(_words(code[start:]), tuple(macros), None, False))
        once = guarded or not code or _PRAGMA_ONCE.match(code) is not None
        return _Outline(once, tuple(stretches), bodies, opaque)

    def _is_neutral(self, source: str, headers: Sequence[str]) -> bool:
        """Whether each stretch of text sees the same definitions of the macros that it uses, with `headers` first."""
        outlines = [self._outline(path) for path in (source, *self._graph.transitive(source))]
        if not self._outline(headers[-1]).once or any(outline.opaque for outline in outlines):
            return False
        bodies = [(name, words) for outline in outlines for name, words in outline.bodies.items()]
        macros: networkx.DiGraph[str] = networkx.DiGraph()
        macros.add_nodes_from((_PRAGMAS, *(name for name, _ in bodies)))
        names = frozenset(macros)
        macros.add_edges_from((name, inner) for name, words in bodies for inner in names & words)
        used = cache(
            lambda words: [name for layer in networkx.bfs_layers(macros, list(names & words)) for name in layer]
        )
        for conditions_hold in (True, False):
            views = []
            for files in ([source], [*headers, source]):
                seen: Counter[object] = Counter()
                history: dict[str, int] = {}
                for count, (place, stretch) in enumerate(self._read(files, conditions_hold, set(), ())):
                    if count > _MOST_STRETCHES:
                        return False
                    seen[place, tuple(map(history.get, used(stretch.words)))] += 1
                    history.update({name: hash((history.get(name), place)) for name in stretch.macros})
                views.append(seen)
            if views[0] != views[1]:
                return False
        return True

    def _read(
        self, files: Sequence[str], conditions_hold: bool, done: set[str], open_: tuple[str, ...]
    ) -> Iterator[tuple[tuple[str, int], _Stretch]]:
        """The stretches in the order in which a preprocessor meets them."""
        for path in files:
            outline = self._outline(path)
            if path in open_ or (outline.once and path in done):
                continue
            done.add(path)
            for index, stretch in enumerate(outline.stretches):
                yield (path, index), stretch
                if stretch.include and (conditions_hold or not stretch.conditional):
                    yield from self._read([stretch.include], conditions_hold, done, (*open_, path))


def _words(code: str) -> frozenset[str]:
    words = frozenset(_WORD.findall(code))
    return words | {_PRAGMAS} if words else words


def _is_one_block(directives: Sequence[re.Match[str]]) -> bool:
    """Whether the first conditional lasts to the last directive, and has no other branch."""
    depth = 0
    for directive in directives:
        if (depth == 0) != (directive is directives[0]) or (depth == 1 and directive[1].startswith("el")):
            return False
        depth += directive[1].startswith("if") - (directive[1] == "endif")
    return depth == 0


def _size(path: str) -> int:
    return 0 if vendored_library(path) else len(text_or_nothing(path))
