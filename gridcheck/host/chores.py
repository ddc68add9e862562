"""Tells functions that only move data about, such as buffer pools and weight converters, from those that matter."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import PointerType, RecordType, ReferenceType, Type
from gridcheck.ir.walk import walk

_DEPTH = 5
_LAUNCH_CLASSES = ("ComputeCommandEncoder", "Library", "FunctionConstantValues", "ComputePipeline")


class _Traits(NamedTuple):
    loops: bool = False
    launches: bool = False  # it touches what a launch is made of, or calls something that is out of view
    rejects: bool = False


@cache
def _traits(function: ir.Function, depth: int) -> _Traits:
    if function.library:
        launches = any(name in function.name.rpartition("::")[0] for name in _LAUNCH_CLASSES)
        return _Traits(launches=launches or "Pipeline" in function.name, rejects=function.noreturn)
    if function.body is None or not depth:
        return _Traits(launches=True)
    nodes = list(walk(function.body.block))
    called = [_traits(node.function, depth - 1) for node in nodes if isinstance(node, ir.Call)]
    own = _Traits(
        any(isinstance(node, ir.Loop | ir.ForEach) for node in nodes),
        any(isinstance(node, ir.IndirectCall) for node in nodes),
        any(isinstance(node, ir.Throw) for node in nodes),
    )
    return _Traits(*map(any, zip(own, *called, strict=True)))


def _record_of(type_: Type) -> RecordType | None:
    target = type_.target if isinstance(type_, PointerType | ReferenceType) else type_
    return target if isinstance(target, RecordType) else None


def _is_buffer(type_: Type) -> bool:
    record = _record_of(type_)
    return record is not None and record.library and "Buffer" in record.name and "Command" not in record.name


def _takes_only_data(function: ir.Function) -> bool:
    return function.owner is None and all(_is_buffer(each) or not _record_of(each) for each in function.parameter_types)


def is_chore(function: ir.Function) -> bool:
    """Whether it loops, and yet can only yield some buffer or nothing. Following it would cost much and tell nothing."""
    yields_buffer = _is_buffer(function.result)
    if not yields_buffer and not (
        function.result.size is None and _takes_only_data(function) and function.parameter_types
    ):
        return False
    traits = _traits(function, _DEPTH)
    return traits.loops and not traits.launches and (yields_buffer or not traits.rejects)
