"""Models of the calls that launch a kernel, each of which records a `Launch`."""

from __future__ import annotations

from gridcheck.host.machine import MetalMachine
from gridcheck.host.metal.argument_tables import slice_given
from gridcheck.host.metal.buffers import as_buffer, contents_cell
from gridcheck.host.metal.caches import with_kept_numbers
from gridcheck.host.metal.encoders import (
    cells_of,
    doubted,
    encoded_cell,
    part_of,
    table_of,
)
from gridcheck.host.metal.pipelines import kernel_name
from gridcheck.host.metal.state import TABLES
from gridcheck.host.metal.variables import variables_here
from gridcheck.host.models import model
from gridcheck.ir.types import SIZE, UINT, IntType
from gridcheck.records.launch import BufferSlice, Launch, Triple
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Address, Value, pointed_at


def _size(host: MetalMachine, call: Invocation, index: int) -> Triple:
    size = host.operand(call, index % len(call.arguments))
    x, y, z = (host.integer(host.typed(host.member(size, name), SIZE)) for name in ("width", "height", "depth"))
    return x, y, z


def _threads_in(host: MetalMachine, arguments: BufferSlice) -> Triple:
    """Metal 4 reads the size of a threadgroup from the three words after those of the grid."""
    words = (host.load(Address(arguments.buffer, arguments.offset + UINT.size * index), UINT) for index in (3, 4, 5))
    x, y, z = map(host.integer, words)
    return x, y, z


@model("object", "dispatchThreadgroups", "dispatchThreadgroups:threadsPerThreadgroup:")
@model("object", "concurrentDispatchThreadgroups", "concurrentDispatchThreadgroups:threadsPerThreadgroup:")
@model("object", "concurrentDispatchThreads", "concurrentDispatchThreads:threadsPerThreadgroup:")
@model("object", "dispatchThreads", "dispatchThreads:threadsPerThreadgroup:")
@model("object", "dispatchThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerThreadgroup:")
@model("object", "dispatchThreadgroupsWithIndirectBuffer:threadsPerThreadgroup:", "dispatchThreadsWithIndirectBuffer:")
def _dispatch(host: MetalMachine, call: Invocation) -> Value:
    indirect = None
    if len(call.arguments) == 3:
        indirect = BufferSlice(as_buffer(host, call.arguments[0]), host.integer(call.arguments[1]))
    elif isinstance(call.types[0], IntType):
        indirect = slice_given(host, call.arguments[0])
    encoder = call.receiver
    tables = [table_of(host, encoder, name) for name in TABLES]
    gaps = [gap for gap in host.gaps if host.state.decide(t.all_of(gap.path)) is not t.FALSE]
    bindings, textures, samplers, scratch = (
        doubted(host, table, gaps[0].reason) if gaps else table for table in tables
    )
    cells, known = cells_of(host, encoder), host.metal.encoders
    identity = cells[0][1][1]
    for held, cell in cells[1:]:
        identity = t.ite(held, cell[1], identity)
    launch = Launch(
        stack=host.stack(),
        condition=host.state.condition,
        pipeline=with_kept_numbers(host, host.narrowed(part_of(host, encoder, "pipeline"))),
        grid=None if indirect else _size(host, call, 0),
        indirect=indirect,
        threads=_threads_in(host, indirect) if indirect and len(call.arguments) == 1 else _size(host, call, -1),
        counts_threads="ispatchThreadgroups" not in call.function.short_name,
        bindings=bindings,
        scratch=scratch,
        facts=host.facts_here(bindings),
        gaps=gaps,
        textures=textures,
        samplers=samplers,
        variables=variables_here(host),
        encoder=identity,
        concurrent=t.any_of(t.both(held, known.concurrent.get(cell, t.FALSE)) for held, cell in cells),
        barriers=tuple(barrier for before, barrier in known.barriers if before == len(host.metal.launches)),
    )
    if (name := kernel_name(launch.pipeline)) and host.metal.limits_read.keys().isdisjoint((name, None)):
        launch.limit_of = next(reversed(host.metal.limits_read), None)
    host.metal.launches.append(launch)
    known.unlaunched = False
    host.metal.computed_before[launch] = list(host.metal.computed_slots)
    return None


@model("object", "commit")
def _commit(host: MetalMachine, call: Invocation) -> Value:
    settle_memory(host)
    return None


def settle_memory(host: MetalMachine) -> None:
    """The GPU reads buffers when the commands run, so a host write after encoding still counts."""
    unsettled = [launch for launch in host.metal.launches if launch.memory is None]
    memory, encoded = (_by_buffer(host, cell(None)[0]) if unsettled else {} for cell in (contents_cell, encoded_cell))
    for launch in unsettled:
        launch.memory, launch.encoded, launch.filled = memory, encoded, tuple(host.metal.filled)


def _by_buffer(host: MetalMachine, kind: str) -> dict[Term, Value]:
    cells = (cell for cell in {*host.state.heap, *host.lasting} if isinstance(cell, tuple) and cell[0] == kind)
    return {pointed_at(cell[1]): host.cell(cell) for cell in sorted(cells, key=lambda cell: cell[1].rank)}
