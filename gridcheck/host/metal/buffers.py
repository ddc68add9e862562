"""Models of Metal's buffers. What the host writes into one is kept piece by piece, as for an indirect grid."""

from __future__ import annotations

from collections.abc import Hashable

from gridcheck.host.machine import MetalMachine
from gridcheck.host.models import model
from gridcheck.ir.types import SIZE, IntType
from gridcheck.records.launch import Placed
from gridcheck.records.resources import Allocation
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.rewrite import map_branches
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Address,
    Bytes,
    Choice,
    Pointer,
    Record,
    Value,
    alternatives,
    child,
    handle,
    map_choices,
    merge,
)

_MAX_PIECES = 64


def contents_cell(buffer: Hashable) -> tuple[str, Hashable]:
    """The heap cell for a buffer. It holds a record from byte offset to `Placed` bytes, with 0 where unwritten."""
    return ("contents", buffer)


def _length(piece: Value) -> int:
    lengths = [
        copied.length.hi
        for _, placed in alternatives(piece)
        if isinstance(placed, Placed)
        for _, copied in alternatives(placed.value)
        if isinstance(copied, Bytes)
    ]
    return max(lengths, default=0)


def note_filled(host: MetalMachine, resource: Hashable) -> None:
    if isinstance(resource, Term):
        host.metal.filled.update((leaf, None) for _, leaf in alternatives(resource) if isinstance(leaf, Term))


def forget_contents(host: MetalMachine, buffer: Hashable) -> None:
    """Code that is not followed may have written anything into it."""
    note_filled(host, buffer)
    if (cell := contents_cell(buffer)) in host.state.heap or cell in host.lasting:
        host.state.heap[cell] = Record({}, t.ZERO)


def write_buffer(host: MetalMachine, address: Address, piece: Bytes) -> None:
    note_filled(host, address.region)
    cell = contents_cell(address.region)
    old = host.cell(cell)
    start = address.offset.value
    if start is None or not isinstance(old, Record) or len(old.items) > _MAX_PIECES:
        host.state.heap[cell] = Record({}, t.ZERO)
        return
    # A later piece hides the part of an earlier one that it overlaps, so reading tries the latest first.
    end = start + piece.length.lo
    kept = {at: item for at, item in old.items.items() if not start <= int(at) <= int(at) + _length(item) <= end}
    kept.pop(start, None)
    host.state.heap[cell] = Record({**kept, start: Placed(piece, host.stack()[-1])}, t.ZERO)


def as_buffer(host: MetalMachine, value: Value) -> Term:
    if isinstance(value, Choice):
        value = map_choices(value, lambda leaf: as_buffer(host, leaf))
    if isinstance(value, Pointer) and isinstance(value.root, Term):
        return value.root
    return value if isinstance(value, Term) else host.lost_handle("a buffer")


@model("object", "newBuffer", "newBufferWithLength:options:", "newBufferWithBytes:length:options:")
@model("object", "newBufferWithBytesNoCopy:length:options:deallocator:")
def _new_buffer(host: MetalMachine, call: Invocation) -> Value:
    buffer = handle(host.fresh_name("a new buffer"), t.INPUT, nullable=False)
    filled = not isinstance(call.types[0], IntType)
    length = host.integer(call.arguments[filled])
    host.metal.allocations[buffer] = Allocation(length, host.site_step())
    if filled:
        write_buffer(host, Address(buffer, t.ZERO), host.bytes_from(call.arguments[0], length))
    return buffer


@model("object", "length")
def _buffer_length(host: MetalMachine, call: Invocation) -> Value:
    def of_one(buffer: Term) -> Term:
        made = host.metal.allocations.get(buffer)
        return made.length if made else host.integer(host.typed(child(buffer, "length"), SIZE))

    return map_branches(as_buffer(host, call.receiver), of_one)


@model("object", "contents")
def _buffer_contents(host: MetalMachine, call: Invocation) -> Value:
    result: Value = None
    for held, buffer in alternatives(as_buffer(host, call.receiver)):
        result = merge(held, Address(buffer, t.ZERO), result)
    return result
