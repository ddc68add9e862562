"""Models of Metal 4's argument tables, which bind buffers by their addresses."""

from __future__ import annotations

from gridcheck.host.machine import MetalMachine
from gridcheck.host.metal.buffers import as_buffer
from gridcheck.host.metal.encoders import put_slot, set_part
from gridcheck.host.models import model
from gridcheck.ir.types import OtherType
from gridcheck.records.launch import BufferSlice, Placed
from gridcheck.records.resources import gpu_address, slice_at
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.values import Pointer, Record, Value, handle

_ANY = OtherType("object")


@model("object", "gpuAddress")
def _gpu_address(host: MetalMachine, call: Invocation) -> Value:
    return gpu_address(as_buffer(host, call.receiver))


def slice_given(host: MetalMachine, address: Value) -> BufferSlice:
    found = slice_at(host.integer(address))
    return found or BufferSlice(host.lost_handle("a buffer that is given by its address"), t.ZERO)


def _argument_table(host: MetalMachine, table: Value) -> Pointer:
    """A table may hold anything that was set before this function ran."""
    cell = ("argument table", host.identity(table))
    if host.cell(cell) is None:
        host.state.heap[cell] = Record({"bindings": Record({}, host.lost_handle("an argument table"))})
    return Pointer(cell, ("bindings",), _ANY)


@model("object", "setArgumentTable", "setArgumentTable:")
def _set_table(host: MetalMachine, call: Invocation) -> Value:
    """The table is read when the dispatch is made."""
    set_part(host, call.receiver, "bindings", _argument_table(host, call.arguments[0]))
    return None


@model("object", "setAddress", "setAddress:atIndex:")
def _set_address(host: MetalMachine, call: Invocation) -> Value:
    bound = slice_given(host, call.arguments[0])
    slot = host.integer(call.arguments[-1])
    put_slot(host, _argument_table(host, call.receiver), slot, Placed(bound, host.site_step()))
    return None


@model("object", "newArgumentTable", "newArgumentTableWithDescriptor:error:")
def _new_table(host: MetalMachine, call: Invocation) -> Value:
    return handle(host.fresh_name("an argument table"), t.INPUT, nullable=False)
