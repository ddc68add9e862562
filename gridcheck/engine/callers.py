"""Who calls a function, as far as the tree shows."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from gridcheck.engine.places import calls_to
from gridcheck.host.virtuals import overriders
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.project.knowledge import Knowledge

MAX_DEPTH = 4
MAX_CALLING_FILES = 24  # each would have to be parsed
_MOST_FUNCTIONS = 40

Chain = tuple[ir.Function, ...]  # a function, its caller, that one's caller...


class CallGraph:
    """`tests` are the absolute paths of the files that belong to tests and benchmarks.

    With `own_class`, a class and its bases, the graph has only the ways into a method on objects of that class.
    """

    def __init__(
        self, program: Program, knowledge: Knowledge, tests: Collection[str], own_class: tuple[str, ...] = ()
    ) -> None:
        self.program, self._knowledge, self._tests, self.own_class = program, knowledge, tests, own_class

    def is_test(self, function: ir.Function) -> bool:
        return function.at.path in self._tests

    def is_named_by_tests(self, function: ir.Function) -> bool:
        return any(path in self._tests for path in self.program.files_naming(function.word))

    def _is_searched(self, function: ir.Function) -> bool:
        entered = function.virtual or self.own_class or self._knowledge.is_entry(function.name)
        return not entered and len(self.program.files_naming(function.word)) <= MAX_CALLING_FILES

    def all_callers(self, function: ir.Function) -> list[ir.Function] | None:
        """Tests included. None if the function can also be reached in a way that is not seen."""
        if not self._is_searched(function):
            return None
        callers = [caller for caller in self.program.callers(function) if caller.key != function.key]
        return None if callers and self.program.referring_globals(function) else callers

    def extensions(self, chain: Chain) -> list[Chain]:
        """The chain with each caller outside the tests, or none unless those are all the ways into it."""
        keys = {link.key for link in chain}
        found = self.all_callers(chain[-1]) if len(chain) <= MAX_DEPTH else None
        callers = [caller for caller in found or () if not self.is_test(caller)]
        if any(
            caller.key in keys or not (is_damaged(caller) or calls_to(caller, [chain[-1].key])) for caller in callers
        ):
            return []
        return [(*chain, caller) for caller in callers]

    def from_entries(self, chain: Chain) -> list[Chain]:
        """The function alone, or with each way to it from an override or an entry that is declared to cover it."""
        if self.own_class and chain[0].virtual:
            final = next(overriders(self.program, chain[0], self.own_class), chain[0])
            return [chain if final.key == chain[0].key else (*chain, final)]
        longer = self.extensions(chain) if self._knowledge.is_covered(chain[-1].name) else []
        return [start for each in longer for start in self.from_entries(each)] or [chain]

    def from_tests(self, function: ir.Function) -> Iterator[Chain]:
        """The shortest way to the function from each test. A helper within a test is told its tile by the test."""
        import networkx as nx

        graph: nx.DiGraph[ir.Function] = nx.DiGraph()  # from a function to its callers
        graph.add_node(function)
        level = [function]
        for _ in range(MAX_DEPTH):
            searched = [callee for callee in level if len(graph) < _MOST_FUNCTIONS and self._is_searched(callee)]
            calls = [
                (f, caller) for f in searched for caller in self.program.callers(f) if caller.body and caller is not f
            ]
            level = list(dict.fromkeys(caller for _, caller in calls if caller not in graph))
            graph.add_edges_from(calls)
        for top, path in nx.single_source_shortest_path(graph, function).items():
            if self.is_test(top) and not graph.out_degree(top):
                yield tuple(path)


def is_damaged(function: ir.Function) -> bool:
    return function.body is None or bool(function.body.damage)
