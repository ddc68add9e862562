"""What is run before a function that launches."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from gridcheck.host.writers import Slot
from gridcheck.ir import nodes as ir


@dataclass(frozen=True)
class Setup:
    functions: tuple[ir.Function, ...] = ()
    singletons: frozenset[str] = frozenset()
    settings: frozenset[ir.Function] = (
        frozenset()
    )  # those of `functions` that are run for a number or a buffer, and not for a pipeline
    queues: frozenset[Slot] = frozenset()  # containers of launches, which hold just what `functions` put there
    alike: frozenset[tuple[ir.Function, tuple[str, ...]]] = frozenset()  # those given arguments of the launch
    reader: str = ""  # the function that launches from an indirect buffer, whose own writes to it are followed

    def extended(self, functions: list[ir.Function], records: Iterable[str]) -> Setup:
        together = tuple(dict.fromkeys((*self.functions, *functions)))
        return replace(self, functions=together, singletons=self.singletons.union(records) - {""})
