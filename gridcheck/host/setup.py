"""Pipelines and buffers that one function makes and keeps in a field or a global, for another to launch with.

The functions that store them are run first, with the record that holds them taken as the program's only one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.launch import Launch, Pipeline, grid_is_given, holds_pipeline
from gridcheck.host.metal_api import ENCODER, fresh_encoder
from gridcheck.host.writers import Slot, writers
from gridcheck.ir import nodes as ir
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Wildcard, all_parts
from gridcheck.symbolic.values import Record, Value, alternatives

_MAX_WRITERS = 12
_MAX_CLIMB = 3


@dataclass(frozen=True)
class Setup:
    functions: tuple[ir.Function, ...] = ()
    singletons: frozenset[str] = frozenset()


def _unresolved(host: HostEvaluator, launch: Launch) -> Iterator[Term]:
    """The handles that stand where a launch needs a pipeline or an indirect buffer."""
    if grid_is_given(launch, host.parameters):
        return
    for held, pipeline in alternatives(launch.pipeline):
        yield from (symbol for symbol in symbols(held, kinds=t.LOST) if symbol in host.rival_objects)
        if isinstance(pipeline, Term):
            yield from [pipeline] if pipeline.value is None else host.missed_caches
        elif isinstance(pipeline, Pipeline):
            yield from (part.handle for part in all_parts(pipeline.name) if isinstance(part, Wildcard))
    for _, buffer in alternatives(launch.indirect.buffer) if launch.indirect else ():
        if isinstance(buffer, Term) and buffer.value is None and buffer not in host.lengths:
            yield buffer


def missing_objects(host: HostEvaluator) -> int:
    """How many launches lack a pipeline, a whole name or an indirect buffer."""
    if not host.launches:
        return bool(host.missed_caches)
    return sum(next(_unresolved(host, launch), None) is not None for launch in host.launches)


def _slots(host: HostEvaluator) -> list[Slot]:
    """The fields and globals on the way to each unresolved handle, outermost first."""
    handles = [handle for launch in host.launches for handle in _unresolved(host, launch)]
    chains = (reversed(list(subterms([handle]))) for handle in handles or host.missed_caches)
    return list(dict.fromkeys(host.fields[part] for chain in chains for part in chain if part in host.fields))


def possible_setups(host: HostEvaluator, entry: ir.Function, known: Setup) -> Iterator[Setup]:
    program = host.program
    for slot in _slots(host):
        if host.knowledge.is_described(slot.record):
            continue
        singletons = known.singletons | {slot.record} - {""}
        functions = [function for function in writers(program, slot) if function.key != entry.key]
        for _ in range(_MAX_CLIMB):
            if not 0 < len(functions) <= _MAX_WRITERS:
                break
            yield Setup(tuple(dict.fromkeys((*known.functions, *functions))), singletons)
            # A writer that is told what to store means something only in its callers.
            above = [program.callers(function) if function.parameter_types else [] for function in functions]
            if not any(above):
                break
            climbed = (c for function, callers in zip(functions, above, strict=True) for c in callers or [function])
            functions = list({c.key: c for c in climbed if c.key != entry.key}.values())


def run_setup(host: HostEvaluator, setup: Setup) -> None:
    if not setup.functions:
        return
    ran: set[str] = set()
    for function in sorted(setup.functions, key=lambda function: not function.constructor):
        if function.key in ran:
            continue
        before, made = host.checkpoint(), host.made
        host.inlined = set()
        host.enter(function, prefix=f"{function.short_name}:")
        if host.state.alive and (host.made > made or function.constructor):
            ran |= host.inlined
        else:
            host.roll_back(before)
    host.launches.clear()
    host.parameters.clear()
    host.missed_caches.clear()
    host.state.heap[ENCODER] = fresh_encoder()
    _forget_changeable(host, ran)


def _forget_changeable(host: HostEvaluator, ran: set[str]) -> None:
    """What the set-up stored still holds at the launch only if nothing else writes it."""

    def lasts(slot: Slot, value: Value) -> bool:
        if holds_pipeline(value) or (isinstance(value, Term) and value.op == "sym" and value.kinds & t.HANDLE):
            return True
        others = (function for function in writers(host.program, slot) if function.key not in ran)
        return all(function.short_name.startswith(("~", "dealloc")) for function in others)

    heap = host.state.heap
    for cell, value in list(heap.items()):
        if isinstance(cell, Term):
            del heap[cell]
        elif isinstance(cell, tuple) and cell[0] == "global":
            variable = host.globals[cell[1]]
            if not lasts(Slot("", variable.name, variable.at.path), value):
                del heap[cell]
        elif isinstance(cell, tuple) and cell[0] == "singleton" and isinstance(value, Record):
            items = {name: item for name, item in value.items.items() if lasts(Slot(cell[1], str(name)), item)}
            rest = host.initial(cell)
            heap[cell] = Record(items, rest if isinstance(rest, Term) else None)
