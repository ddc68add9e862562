"""One parsed host file: what is wrong with it, and which of its definitions hold a given line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from gridcheck.frontend.clang.unit import Diagnostic, Unit, parse
from gridcheck.frontend.host.absent import AbsentNames
from gridcheck.frontend.host.layers import HostLayers
from gridcheck.frontend.host.options import PRELUDE, SETTINGS, invocation
from gridcheck.frontend.host.stub_headers import STUBS
from gridcheck.frontend.lower.types import ABSENT_BASE, ABSENT_NAMES, is_absent_path
from gridcheck.ir.nodes import Call, Construct, Function, FunctionRef, Global, Lambda, Location
from gridcheck.ir.program import SourceProblem
from gridcheck.ir.walk import Node, walk
from gridcheck.project.disk import disk
from gridcheck.project.includes import include_graph
from gridcheck.project.text import mask, text_or_nothing
from gridcheck.project.tree import SourceTree

_LINES_PER_BUCKET = 64
_MOST_ROUNDS = 5  # of declaring absent names, since one error hides those that follow it in its statement


class Template(NamedTuple):
    name: str
    at: Location
    last_line: int


def _parse(tree: SourceTree, path: str, layers: HostLayers | None) -> tuple[Unit, list[Diagnostic]]:
    """The unit, and the errors that declaring absent names has cured."""
    asked = invocation(tree, path)
    unit = layers.parse_on_headers(path, asked) if layers else None
    if unit and not unit.errors:
        return unit, []

    def parse_after(absent: str) -> Unit:
        first = (ABSENT_NAMES, SETTINGS) if absent else (SETTINGS,)
        own = asked._replace(unsaved=asked.unsaved | {ABSENT_NAMES: absent})
        layered = layers.parse_on_stubs(path, own, first) if layers else None
        return layered or parse(path, own.flags(PRELUDE, *first), own.unsaved)

    # Finding what an error has cost takes the whole text of the project's headers.
    best = unit = original = parse_after("")
    names, header = AbsentNames(asked.is_cxx, asked.is_objc, cache(_code_of)), ""
    for _ in range(_MOST_ROUNDS if unit.errors else 0):
        names.learn(unit.errors, ABSENT_NAMES)
        if header == (header := names.header(ABSENT_BASE)):
            break
        unit = parse_after(header)
        best = unit if len(unit.errors) <= len(best.errors) else best
    left = {(error.at, error.message) for error in best.errors}
    cured = (error for error in original.errors if (error.at, error.message) not in left)
    return best, [error for error in cured if not names.is_left_to_the_build(error)]


def _code_of(path: str) -> str:
    return "" if not path or path.startswith(STUBS) else mask(text_or_nothing(path))


class HostUnit:
    def __init__(self, tree: SourceTree, path: str, layers: HostLayers | None = None) -> None:
        self.path = path
        self.unit, self._cured = _parse(tree, path, layers)
        self._definitions: dict[str, list[Function | Template]] = {}
        self._buckets: dict[str, dict[int, list[Function | Template]]] = {}
        self._graph = include_graph(tree)
        included = (file for file in self.unit.includes if not file.startswith(STUBS) and disk().find(file))
        self.files = frozenset((path, *included))

    def problems(self) -> Iterator[SourceProblem]:
        """A header that was not found explains the names that are missing. Otherwise each is worth knowing of."""
        lacks_header = any(error.message.endswith("file not found") for error in self.unit.errors)
        for error in (*self.unit.errors, *(() if lacks_header else self._cured)):
            if is_absent_path(error.at.path):
                continue
            places = (error.at, *(at for at, _ in error.notes))
            at = next((at for at in places if at.path in self.files), Location(self.path, 1))
            yield SourceProblem(at, error.message, fatal=False)

    def globals_in(self, path: str) -> list[Global]:
        return [item for item in self.unit.globals(path) if item.at.path == path]

    def definitions_in(self, path: str) -> list[Function | Template]:
        """Found file by file, since most of what a unit defines is in headers that nothing asks about."""
        if path not in self._definitions:
            templates = (Template(*template) for template in self.unit.templates(path))
            self._definitions[path] = [*self.unit.functions(path), *templates]
        return self._definitions[path]

    def holding(self, at: Location) -> list[Function | Template]:
        """The definitions that `at` is in, even when its file is included in the middle of a function."""
        pending = [at]
        for place in pending:
            nearby = self._by_lines(place.path).get(place.line // _LINES_PER_BUCKET, ())
            found = [item for item in nearby if item.at.line <= place.line <= item.last_line]
            if found := found or list(self._global_closures(place)):
                return found
            pending += [site for site in self._include_sites.get(place.path, ()) if site not in pending]
        return []

    def _by_lines(self, path: str) -> dict[int, list[Function | Template]]:
        if path not in self._buckets:
            buckets = self._buckets[path] = {}
            for item in self.definitions_in(path):
                for bucket in range(item.at.line // _LINES_PER_BUCKET, item.last_line // _LINES_PER_BUCKET + 1):
                    buckets.setdefault(bucket, []).append(item)
        return self._buckets[path]

    def references(self, function: Function) -> list[Function]:
        """What `function` calls, constructs or takes the address of, in its own code or in its lambdas'."""
        found: dict[Function, None] = {}
        pending = {function: None}
        queue = [function]
        has_generic_lambda = False
        for current in queue:
            own = _is_within(current, function)
            nodes = list(_nodes(current))
            has_generic_lambda |= own and any(isinstance(node, Lambda) and node.function is None for node in nodes)
            for target in _targets(nodes):
                # `make_unique` and the like construct on behalf of their caller.
                if own or (current.library and target.constructor):
                    found[target] = None
                # A generic lambda has a body only where it is called, which may be in a template that it is passed to.
                follow = target.library or (
                    (has_generic_lambda or _is_within(target, function))
                    and target not in self.definitions_in(target.at.path)
                )
                if follow and target not in pending:
                    pending[target] = None
                    queue.append(target)
        return list(found)

    @cached_property
    def _include_sites(self) -> dict[str | None, list[Location]]:
        sites: dict[str | None, list[Location]] = defaultdict(list)
        for path in sorted(self.files):
            for include in self._graph.direct(path):
                sites[include.path].append(Location(path, include.line))
        return sites

    def _global_closures(self, at: Location) -> Iterator[Function]:
        """Lambdas and blocks in the initializer of the last global that starts before `at`."""
        earlier = [item for item in self.globals_in(at.path) if item.at.line <= at.line]
        initializer = max(earlier, key=lambda item: item.at.line).initializer if earlier else None
        for node in walk(initializer) if initializer else ():
            if (
                isinstance(node, Lambda)
                and node.function
                and node.function.at.line <= at.line <= node.function.last_line
            ):
                yield node.function
                return


def initializer_references(variable: Global) -> Iterator[Function]:
    return _targets(list(walk(variable.initializer)) if variable.initializer else [])


def _is_within(inner: Function, outer: Function) -> bool:
    if inner is outer:
        return True
    nested = inner.at.path == outer.at.path and outer.at.line <= inner.at.line <= outer.last_line
    return nested and inner.name != outer.name


def _nodes(function: Function) -> Iterator[Node]:
    if body := function.body:
        for _, value in body.initializers:
            yield from walk(value)
        yield from walk(body.block)


def _targets(nodes: list[Node]) -> Iterator[Function]:
    for node in nodes:
        if isinstance(node, Call | FunctionRef):
            yield node.function
        elif isinstance(node, Construct) and node.constructor:
            yield node.constructor
