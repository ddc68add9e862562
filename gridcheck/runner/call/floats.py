"""A trial that also follows floats, which a proof can ignore and a run cannot. Each is a ratio of two constants."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.host.driver import record_of, run_with
from gridcheck.host.focus import Focus
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import LONG, FloatType, Type
from gridcheck.link.arguments import options
from gridcheck.planner.trial import Given, Trial
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.inputs import HostMemory
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import components
from gridcheck.symbolic.show import show
from gridcheck.symbolic.values import FLOAT, Bytes, Ratio, Value, is_handle

_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_MATH = ("sqrt", "exp", "log", "log2", "log10", "pow", "sin", "cos", "tan", "tanh", "fabs")
_FUNCTIONS: dict[str, Callable[..., float]] = {name + f: getattr(math, name) for name in _MATH for f in ("", "f")}
_INFINITE = 1 << 1023  # Any narrower type rounds it to infinity.


def _ratio(number: float, type_: Type | None = None) -> Value:
    if isinstance(type_, FloatType) and type_.size == 4:
        with np.errstate(over="ignore"):
            number = float(np.float32(number))
    if math.isnan(number):
        return FLOAT
    exact = Fraction(math.copysign(_INFINITE, number) if math.isinf(number) else number)
    return Ratio(t.const(exact.numerator), t.const(exact.denominator))


def _number(value: Value) -> float | None:
    if isinstance(value, Ratio) and value.numerator.value is not None and value.denominator.value:
        return value.numerator.lo / value.denominator.lo
    return None


def _computed(function: Callable[..., float], operands: list[Value], result: Type) -> Value:
    """None unless each operand is known."""
    numbers = [each.value if isinstance(each, t.Term) else _number(each) for each in operands]
    try:
        return None if None in numbers else _ratio(function(*numbers), result)
    except (ArithmeticError, ValueError):
        return FLOAT


class FloatTrial(Trial):
    """`open_floats` are the float inputs that were read and have no value."""

    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus, *, known: Given) -> None:
        super().__init__(program, knowledge, focus, known=known)
        self.open_floats: dict[str, None] = {}

    def float_input(self, value: Value, type_: Type) -> Value:
        if not (isinstance(type_, FloatType) and isinstance(value, t.Term) and is_handle(value)):
            return None
        if value.kinds & (t.LOST | t.DATA):
            return FLOAT
        if (name := self.meet(show(value), LONG)) is None or name not in self.known.values:
            self.open_floats[show(value)] = None
            return FLOAT
        given = self.known.values[name]
        try:
            return _ratio(float(str(given)), type_)
        except ValueError:
            raise GridcheckError(f"{name} cannot be `{given}`; it takes a number") from None

    def typed(self, value: Value, type_: Type) -> Value:
        return self.float_input(self.narrowed(value), type_) or super().typed(value, type_)

    def float_literal(self, value: float) -> Value:
        return _ratio(value)

    def converted(self, value: Value, source: Type, target: Type) -> Value:
        result = super().converted(self.float_input(value, source) or value, source, target)
        return result if (number := _number(result)) is None else _ratio(number, target)

    def _float_binary(self, op: str, left: Value, right: Value, result: Type) -> Value:
        known = _computed(_OPERATORS[op], [left, right], result) if op in _OPERATORS else None
        return known or super()._float_binary(op, left, right, result)

    def dispatch(self, call: Invocation) -> Value:
        function = _FUNCTIONS.get(call.function.short_name) if call.function.library else None
        return (function and _computed(function, call.arguments, call.result)) or super().dispatch(call)


class _FloatMemory(HostMemory):
    """A float in a struct that the host only passes on is first read when its bytes are."""

    def __init__(self, memory: HostMemory, trial: FloatTrial) -> None:
        super().__init__(memory.inputs, memory.origins, memory.serial)
        self._trial = trial

    def typed(self, value: Value, type_: Type) -> Value:
        return self._trial.float_input(value, type_) or super().typed(value, type_)


def run_with_floats(
    program: Program, knowledge: Knowledge, function: ir.Function, given: Given
) -> tuple[HostRun, Trial]:
    trial = run_with(program, knowledge, function, Focus(), partial(FloatTrial, known=given))
    run = record_of(trial, function)
    run.memory = _FloatMemory(run.memory, trial)
    for table in (launch.bindings for launch in run.launches):
        for copied in (option.value for slot in table.items for option in options(table, slot)):
            if isinstance(copied, Bytes):
                _meet_floats(run.memory, copied, copied.type, 0)
    return run, trial


def _meet_floats(memory: HostMemory, copied: Bytes, type_: Type, offset: int) -> None:
    """Reading them now makes their names known, before the given names are matched."""
    if isinstance(type_, FloatType) and (found := memory.locate(copied.value, copied.type, t.const(offset))):
        memory.typed(*found)
    for _, inner, at in components(type_):
        _meet_floats(memory, copied, inner, offset + at)
