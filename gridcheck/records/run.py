"""The result of evaluating one host function: all that linking and the rules read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import SIZE, IntType
from gridcheck.records.inputs import HostMemory, Inputs
from gridcheck.records.launch import Launch
from gridcheck.records.resources import Allocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import map_branches
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import child
from gridcheck.symbolic.wraps import Wrap


@dataclass(frozen=True)
class TensorShape:
    """What a profile says of the tensor in a buffer. Extents are in elements, strides in bytes, innermost first."""

    elements: Term | None
    extents: tuple[Term, ...] = ()
    strides: tuple[Term, ...] = ()

    def changed(self, change: Callable[[Term], Term]) -> TensorShape:
        elements = None if self.elements is None else change(self.elements)
        return TensorShape(elements, tuple(map(change, self.extents)), tuple(map(change, self.strides)))


class Premise(NamedTuple):
    """What the evaluation took on trust, in plain words, and the line that it is about."""

    message: str
    at: ir.Location


@dataclass(eq=False)
class HostRun:
    """`launches` are in program order. A condition includes its facts and, once specialized, its `axioms`.

    `quotients` maps a division to its numerator and divisor as written. A buffer
    that is not in `allocations` came from outside.
    """

    entry: ir.Function
    launches: list[Launch]
    memory: HostMemory = field(default_factory=lambda: HostMemory(Inputs(), {}, 0))
    quotients: dict[Term, tuple[Term, Term]] = field(default_factory=dict)
    allocations: dict[Term, Allocation] = field(default_factory=dict)
    enums: dict[Term, IntType] = field(default_factory=dict)
    tensors: dict[Term, TensorShape] = field(default_factory=dict)
    axioms: dict[Term, tuple[Term, ...]] = field(default_factory=dict)  # each with the terms that it is about
    siblings: Callable[[], list[Launch]] = list  # the other launches, in the terms of a specialized one
    preceding: int | None = None  # how many of the `siblings` come before that one
    parameters: frozenset[Term] = frozenset()  # the handles that stand for the arguments of `entry`
    arguments: dict[Term, tuple[ir.Function, int]] = field(default_factory=dict)  # the same with set-ups', and whose
    premises: tuple[Premise, ...] = ()
    stopped: Gap | None = None  # why the evaluation ended early
    wraps: Callable[[], tuple[Wrap, ...]] = tuple  # worked out on demand, since there can be thousands
    device_limits: tuple[Term, ...] = ()  # the inputs that the device chooses, and not a caller
    chooser: ir.Function | None = None  # the method by which each subclass picks its own kernel

    def length_of(self, buffer: Term) -> Term:
        """In bytes. For a buffer from outside, it is the input that the host's own checks of its length are about."""

        def of_one(leaf: Term) -> Term:
            if leaf in self.allocations:
                return self.allocations[leaf].length
            length = self.memory.typed(child(leaf, "length"), SIZE)
            assert isinstance(length, Term)
            return length

        return map_branches(buffer, of_one)
