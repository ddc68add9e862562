"""The integers that host code reads from outside, and the reading of copied bytes in terms of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gridcheck.ir.nodes import Location
from gridcheck.ir.types import IntType
from gridcheck.project.knowledge import Knowledge
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap, Memory
from gridcheck.symbolic.evaluator.state import is_one_of
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import handle

InputKey = tuple[str, tuple[Term, ...]]  # a symbol's name and parts
PRODUCT = "product()"  # of the items of a container


def is_product(term: Term) -> bool:
    return term.op == "sym" and term.name == PRODUCT


@dataclass(eq=False)
class Inputs:
    """An input is not negative unless it is in `signed`. `supply` may give a value for a path, in place of a symbol.

    `axioms` always hold, and each has the terms that it is about.
    """

    knowledge: Knowledge = field(default_factory=Knowledge)
    signed: set[InputKey] = field(default_factory=set)
    known: dict[InputKey, Term] = field(default_factory=dict)
    enums: dict[Term, IntType] = field(default_factory=dict)
    axioms: dict[Term, tuple[Term, ...]] = field(default_factory=dict)
    supply: Callable[[str, IntType], Term | None] | None = None

    def continuing(self, other: Inputs) -> Inputs:
        return replace(self, known=dict(other.known), enums=dict(other.enums), axioms=dict(other.axioms))

    def integer(self, name: str, type_: IntType, kind: int, parts: tuple[Term, ...]) -> Term:
        if (name, parts) not in self.known:
            path = show(handle(name, kind, parts))
            given = self.supply(path, type_) if self.supply and not kind & (t.LOST | t.DATA) else None
            self.known[name, parts] = given or self._symbol(path, (name, parts), type_, kind)
        return self.known[name, parts]

    def _symbol(self, path: str, key: InputKey, type_: IntType, kind: int) -> Term:
        low, high = type_.lowest if key in self.signed else 0, type_.highest
        values = sorted({value for _, value in type_.enumerators})
        if values:
            low, high = values[0], values[-1]
        if declared := self.knowledge.range_of(path):
            low, high = max(declared[0], type_.lowest), min(declared[1], type_.highest)
        symbol = t.symbol(key[0], low, high, kind, key[1])
        if values:
            self.enums[symbol] = type_
            flags = all(value & (value - 1) == 0 for value in values) and len(values) > 3
            if len(values) <= high - low and not flags:
                self.axioms[is_one_of(symbol, tuple(values))] = (symbol,)
        return symbol


class HostMemory(Memory):
    """Reads copied bytes by layout, as the evaluator would have. `origins` say why each LOST symbol is unknown."""

    def __init__(self, inputs: Inputs, origins: dict[str, Gap], serial: int, at: Location | None = None) -> None:
        super().__init__()
        self.at = at or self.at
        self.inputs, self.origins, self.serial = inputs, origins, serial
        self._change: Callable[[Term], Term] = lambda term: term

    def changed(self, change: Callable[[Term], Term]) -> HostMemory:
        """One that gives what it reads in other terms."""
        other = HostMemory(self.inputs, self.origins, self.serial, self.at)
        other._change = lambda term: change(self._change(term))
        return other

    def integer_input(self, name: str, type_: IntType, kind: int, parts: tuple[Term, ...]) -> Term:
        return self._change(self.inputs.integer(name, type_, kind, parts))
