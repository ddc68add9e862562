"""Runs one dispatch: binds the kernel's parameters, and calls it for each batch of threadgroups."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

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
from gridcheck.interpreter.library.textures import is_texture
from gridcheck.interpreter.stop import Stop
from gridcheck.ir.nodes import Function, Variable
from gridcheck.ir.types import PointerType, RecordType, ReferenceType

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
        slots = slots_of(function)
        with np.errstate(all="ignore"):
            for batch in batches(self.dispatch, self.limits.lanes):
                m = Gpu(batch, self.limits, self.observers, self.flow, self.probes)
                m.steps = self.steps
                for observer in self.observers:
                    observer.begin(batch)
                try:
                    kernel = definition(function)
                    assert function.body is not None
                    arguments = [_argument(m, each, slots) for each in function.body.parameters]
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


@lru_cache(maxsize=1 << 10)
def _members(parameter: Variable) -> list[Variable]:
    """A struct that is passed by value is a bundle of parameters."""
    type_ = parameter.type
    bundle = isinstance(type_, RecordType) and not type_.library and "stage_in" not in parameter.attributes
    fields = type_.fields if bundle and isinstance(type_, RecordType) else ()
    return [Variable(each.name, each.type, parameter.at, each.attributes) for each in fields]


def _flattened(parameters: Iterable[Variable]) -> Iterator[Variable]:
    for parameter in parameters:
        yield from _flattened(_members(parameter)) if _members(parameter) else [parameter]


def _table(parameter: Variable) -> str | None:
    """The attribute that gives a parameter's index, if the host binds it."""
    type_ = parameter.type
    if any(map(is_builtin, parameter.attributes)):
        return None
    if isinstance(type_, PointerType | ReferenceType):
        return "threadgroup" if "threadgroup" in parameter.attributes else "buffer"
    return "texture" if is_texture(type_) else None


def slots_of(function: Function) -> dict[Variable, tuple[str, int]]:
    """The table and the index of each parameter that the host binds. One with no index takes the first that is free."""
    parameters = list(_flattened(function.body.parameters if function.body else ()))
    slots = {}
    for table in ("buffer", "threadgroup", "texture"):
        members = [parameter for parameter in parameters if _table(parameter) == table]
        given = {p: int(p.attributes[table]) for p in members if p.attributes.get(table, "").isdigit()}
        free = (index for index in itertools.count() if index not in given.values())
        slots.update({p: (table, given[p] if p in given else next(free)) for p in members})
    return slots


def _argument(m: Gpu, parameter: Variable, slots: dict[Variable, tuple[str, int]]) -> Value:
    if members := _members(parameter):
        return [item for member in members for item in items(_argument(m, member, slots))]
    if parameter not in slots:
        return _builtin(m, parameter)
    (table, index), type_, dispatch = slots[parameter], parameter.type, m.batch.dispatch
    if not isinstance(type_, PointerType | ReferenceType):
        if index not in dispatch.textures:
            return [0]
        texels = dispatch.textures[index].buffer
        return [m.open(Window(parameter.name, "texture", texels, None, TEXEL_BYTES, index)).address]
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


def _builtin(m: Gpu, parameter: Variable) -> Value:
    attribute = next(filter(is_builtin, parameter.attributes), None)
    if isinstance(parameter.type, RecordType) and parameter.type.name == "metal::sampler":
        return [Guess(0)]
    if attribute is None:
        raise Stop(f"the parameter `{parameter.name}` has no model")
    type_ = parameter.type
    layout = layout_of(type_.target if isinstance(type_, ReferenceType) else type_)
    value = builtin_value(m, attribute, layout)
    return m.temporary(value, layout) if isinstance(type_, ReferenceType) else value
