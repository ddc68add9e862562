"""Runs one dispatch: binds the kernel's parameters, and calls it for each batch of threadgroups."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from gridcheck.interpreter.buffers import TEXEL_BYTES
from gridcheck.interpreter.compile.calls import definition
from gridcheck.interpreter.compile.context import innermost
from gridcheck.interpreter.compile.places import builtin_value
from gridcheck.interpreter.dispatch import Dispatch, RunLimits
from gridcheck.interpreter.events import Observer, Probe, Window
from gridcheck.interpreter.flow import Flow, Guess, Value
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.lanes import batches, is_builtin
from gridcheck.interpreter.layout import layout_of
from gridcheck.interpreter.library.signature import items
from gridcheck.interpreter.stop import Stop
from gridcheck.ir.nodes import Variable
from gridcheck.ir.parameters import TakenSlots, slots_of, unpacked
from gridcheck.ir.types import PointerType, ReferenceType

_MOST_THREADS = 1024
_MOST_SHARED = 32 * 1024
# IR of a form that no rule expects fails in one of these ways. That ends a run, and must not end a check.
_MISREADINGS = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass
class DispatchRun:
    """A run, which counts its `steps` even if it stops."""

    dispatch: Dispatch
    limits: RunLimits = field(default_factory=RunLimits)
    observers: Sequence[Observer] = ()
    flow: Flow = field(default_factory=Flow)
    probes: Collection[Probe] = ()
    steps: int = 0

    def run(self) -> None:
        function = self.dispatch.function
        if not 0 < math.prod(self.dispatch.threads) <= _MOST_THREADS:
            raise Stop(f"Metal refuses a threadgroup of {' × '.join(map(str, self.dispatch.threads))} threads")
        members = unpacked(function.body.parameters if function.body else ())
        slots = slots_of(members)
        with np.errstate(all="ignore"):
            for batch in batches(self.dispatch, self.limits.lanes):
                m = Gpu(batch, self.limits, self.observers, self.flow, self.probes)
                m.steps = self.steps
                for observer in self.observers:
                    observer.begin(batch)
                try:
                    kernel = definition(function)
                    assert function.body is not None
                    arguments = [_argument(m, each, members, slots) for each in function.body.parameters]
                    changing = {window.buffer for window in m.windows if window.writable}
                    for window in m.windows:  # what one parameter only reads, another may write
                        window.writable = window.buffer in changing
                        window.constant &= not window.writable
                    kernel(m, 0, arguments)
                except Stop as stop:
                    stop.at = stop.at or m.at
                    raise
                except _MISREADINGS as error:
                    raise Stop(f"the interpreter cannot follow this ({error!r})", m.at) from error
                finally:
                    self.steps = m.steps
                for observer in self.observers:
                    observer.end(m.windows)


def execute(dispatch: Dispatch, limits: RunLimits | None = None, observers: Sequence[Observer] = ()) -> None:
    """Changes the dispatch's buffers as the GPU would, or raises Stop."""
    DispatchRun(dispatch, limits or RunLimits(), observers).run()


def _argument(
    m: Gpu, parameter: Variable, members: dict[Variable, list[Variable]], slots: dict[Variable, TakenSlots]
) -> Value:
    if members[parameter]:
        return [item for member in members[parameter] for item in items(_argument(m, member, members, slots))]
    if parameter not in slots or any(map(is_builtin, parameter.attributes)):
        return _builtin(m, parameter)
    (table, index, width, held), type_, dispatch = slots[parameter], parameter.type, m.batch.dispatch
    if table == "sampler":
        return [Guess(0)] * width
    if table == "texture" and not isinstance(type_, ReferenceType):
        return [_texture(m, parameter.name, slot) for slot in range(index, index + width)]
    if not isinstance(type_, PointerType | ReferenceType) or held is not type_.target or table == "texture":
        raise Stop(f"the parameter `{parameter.name}` has no model")
    unit = innermost(type_.target).size or 1
    if table == "threadgroup":
        length = dispatch.scratch.get(index, 0)
        size = _MOST_SHARED if length is None else length
        return m.open_shared(parameter.name, size, unit, length is not None, index).address
    if index not in dispatch.buffers:
        return 0
    buffer, start = dispatch.buffers[index].buffer, dispatch.buffers[index].offset
    window = Window(parameter.name, "device", buffer, buffer.length, unit, index, start)
    window.writable, window.constant = not type_.const, "constant" in parameter.attributes
    return m.open(window).address


def _texture(m: Gpu, name: str, slot: int) -> int:
    bound = m.batch.dispatch.textures.get(slot)
    return 0 if bound is None else m.open(Window(name, "texture", bound.buffer, None, TEXEL_BYTES, slot)).address


def _builtin(m: Gpu, parameter: Variable) -> Value:
    attribute = next(filter(is_builtin, parameter.attributes), None)
    if attribute is None:
        raise Stop(f"the parameter `{parameter.name}` has no model")
    type_ = parameter.type
    layout = layout_of(type_.target if isinstance(type_, ReferenceType) else type_)
    value = builtin_value(m, attribute, layout)
    return m.temporary(value, layout) if isinstance(type_, ReferenceType) else value
