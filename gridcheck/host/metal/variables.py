"""What the launching function calls its numbers, so that a finding can speak in its words."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from gridcheck.host.machine import MetalMachine
from gridcheck.ir.types import IntType, RecordType
from gridcheck.records.launch import HostVariable
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Pointer, Record

_MOST_LOCALS = 96  # the latest; one function may make thousands of launches


def variables_here(host: MetalMachine) -> tuple[HostVariable, ...]:
    """In the order of their declarations."""
    return tuple(_variables(host))


def _variables(host: MetalMachine) -> Iterator[HostVariable]:
    frame = next((f for f in reversed(host.frames) if f.function and f.function.key in host.focus.wanted), None)
    if frame is None or frame.function is None or frame.function.body is None:
        return
    latest = reversed(list(islice(reversed(frame.scope), _MOST_LOCALS)))
    for variable in dict.fromkeys((*frame.function.body.parameters, *latest)):
        pointer = frame.scope.get(variable)
        value = host.state.heap.get(pointer.root) if isinstance(pointer, Pointer) and not pointer.path else None
        parts = {variable.name: value} if isinstance(variable.type, IntType) else {}
        if isinstance(value, Record) and isinstance(variable.type, RecordType) and variable.type.library:
            parts = {f"{variable.name}.{key}": item for key, item in value.items.items() if isinstance(key, str)}
        for name, part in parts.items():
            if isinstance(part, Term) and part.kinds & ~t.PENDING == t.INPUT:
                yield HostVariable(name, part, frame.function.name, variable.at, isinstance(value, Record))
