"""One parsed host file: what is wrong with it, and which of its definitions hold a given line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gridcheck.frontend.clang.unit import Unit, parse
from gridcheck.frontend.host.layers import HostLayers
from gridcheck.frontend.host.options import STUBS, invocation
from gridcheck.ir.nodes import Call, Construct, Function, FunctionRef, Global, Lambda, Location
from gridcheck.ir.program import SourceProblem
from gridcheck.ir.walk import Node, walk
from gridcheck.project.disk import disk
from gridcheck.project.includes import include_graph
from gridcheck.project.tree import SourceTree

_LINES_PER_BUCKET = 64
_UNDEFINED_LOCATION = re.compile(
    r"use of undeclared identifier '([A-Z][A-Z0-9_]*_(?:PATH|DIR|DIRECTORY|FOLDER|METALLIB))'"
)


class Template(NamedTuple):
    name: str
    at: Location
    last_line: int


def _parse(tree: SourceTree, path: str, layers: HostLayers | None) -> Unit:
    flags, unsaved = asked = invocation(tree, path)
    layered = layers.parse(path, asked) if layers else None
    unit = layered or parse(path, flags, unsaved)
    # Builds pass the place of the compiled kernels as a macro. Without one, the code that loads them would be lost.
    places = {found[1] for error in unit.errors if (found := _UNDEFINED_LOCATION.fullmatch(error.message))}
    if places:
        return parse(path, [*flags, *(f'-D{name}="{name}"' for name in sorted(places))], unsaved)
    # Finding what an error has cost takes the whole text.
    return parse(path, flags, unsaved) if layered and layered.errors else unit


class HostUnit:
    def __init__(self, tree: SourceTree, path: str, layers: HostLayers | None = None) -> None:
        self.path = path
        self.unit = _parse(tree, path, layers)
        self._definitions: dict[str, list[Function | Template]] = {}
        self._buckets: dict[str, dict[int, list[Function | Template]]] = {}
        self._graph = include_graph(tree)
        included = (file for file in self.unit.includes if not file.startswith(STUBS) and disk().find(file))
        self.files = frozenset((path, *included))

    def problems(self) -> Iterator[SourceProblem]:
        for error in self.unit.errors:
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
