"""The result of evaluating one host function: all that linking and the rules read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import IntType
from gridcheck.records.launch import Launch
from gridcheck.symbolic.terms import Term

if TYPE_CHECKING:
    from gridcheck.symbolic.evaluator.memory import Gap, Memory


@dataclass(frozen=True)
class TensorShape:
    """What a profile says of the tensor in a buffer. Extents are in elements, strides in bytes, innermost first."""

    elements: Term | None
    extents: tuple[Term, ...] = ()
    strides: tuple[Term, ...] = ()

    def changed(self, change: Callable[[Term], Term]) -> TensorShape:
        elements = None if self.elements is None else change(self.elements)
        return TensorShape(elements, tuple(map(change, self.extents)), tuple(map(change, self.strides)))


@dataclass(eq=False)
class HostRun:
    """`launches` are in program order. A condition includes its facts and, once specialized, its `axioms`.

    `memory` reads copied bytes by layout, and its `origins` say why each LOST symbol is unknown. `quotients` maps a
    division to its numerator and divisor as written, and `lengths` a buffer to its size in bytes.
    """

    entry: ir.Function
    launches: list[Launch]
    memory: Memory
    quotients: dict[Term, tuple[Term, Term]] = field(default_factory=dict)
    lengths: dict[Term, Term] = field(default_factory=dict)
    enums: dict[Term, IntType] = field(default_factory=dict)
    tensors: dict[Term, TensorShape] = field(default_factory=dict)
    axioms: dict[Term, tuple[Term, ...]] = field(default_factory=dict)  # each with the terms that it is about
    siblings: Callable[[], list[Launch]] = list  # the other launches, in the terms of a specialized one
    parameters: frozenset[Term] = frozenset()  # the handles that stand for the arguments of `entry`
    stopped: Gap | None = None  # why the evaluation ended early
