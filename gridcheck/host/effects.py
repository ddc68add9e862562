"""Tells functions that only move data about, such as buffer pools and weight converters, from those that matter."""

from __future__ import annotations

from functools import cache
from operator import or_
from typing import NamedTuple

from gridcheck.host.kinds import is_buffer, record_in
from gridcheck.host.models import family_of
from gridcheck.host.writers import nodes_of, slots_in
from gridcheck.ir import nodes as ir
from gridcheck.ir.constants import constant_of
from gridcheck.ir.program import Program
from gridcheck.ir.types import BOOL, IntType, PointerType, RecordType
from gridcheck.ir.walk import Node

_DEPTH = 5
_PIPELINE_MAKERS = ("newFunction", "newComputePipeline")
_MAX_LOOPS = 30
_MAX_FUNCTIONS = 150
_STORING = ("operator[]", "insert", "emplace", "try_emplace", "set")
_LAUNCH_CLASSES = ("ComputeCommandEncoder", "Library", "FunctionConstantValues", "ComputePipeline")


class _Traits(NamedTuple):
    loops: bool = False
    launches: bool = False  # it touches what a launch is made of, or calls something that is out of view
    rejects: bool = False
    counts: bool = False  # it changes a number that a global holds


@cache
def callees(function: ir.Function) -> list[ir.Function]:
    nodes = nodes_of(function)
    constructors = (node.constructor for node in nodes if isinstance(node, ir.Construct) and node.constructor)
    return list(dict.fromkeys([*(node.function for node in nodes if isinstance(node, ir.Call)), *constructors]))


def _changes_global_number(node: Node) -> bool:
    if not isinstance(node, ir.Assign | ir.Increment) or not isinstance(node.target.type, IntType):
        return False
    return any(not record for record, _ in slots_in(node.target))


def _traits(program: Program, function: ir.Function, depth: int) -> _Traits:
    if function.library:
        launches = any(name in function.name.rpartition("::")[0] for name in _LAUNCH_CLASSES)
        return _Traits(
            launches=launches or "Pipeline" in function.name,
            rejects=function.noreturn and "assert" not in function.name,
        )

    def gather() -> list[_Traits]:
        definitions = program.definitions(function) if depth else []
        if len(definitions) != 1:
            return [_Traits(launches=bool(definitions) or not depth, rejects=function.noreturn)]
        nodes = nodes_of(definitions[0])
        found = _Traits(
            any(isinstance(node, ir.Loop | ir.ForEach) for node in nodes),
            any(isinstance(node, ir.IndirectCall) for node in nodes),
            any(isinstance(node, ir.Throw) for node in nodes),
            any(map(_changes_global_number, nodes)),
        )
        for callee in callees(definitions[0]):
            if not found.launches:
                found = _Traits(*map(or_, found, _traits(program, callee, depth - 1)))
        return [found]

    return program.remembered(("traits", function, depth), gather)[0]


def makes_objects(program: Program, function: ir.Function) -> bool:
    """Whether a pipeline or a buffer may be made within the function."""
    return _makes(program, function, (*_PIPELINE_MAKERS, "newBuffer"), _DEPTH)


def makes_pipelines(program: Program, function: ir.Function) -> bool:
    return _makes(program, function, _PIPELINE_MAKERS, _DEPTH)


def can_throw(function: ir.Function) -> bool:
    return any(isinstance(node, ir.Throw) for node in nodes_of(function)) or any(f.noreturn for f in callees(function))


def _makes(program: Program, function: ir.Function, makers: tuple[str, ...], depth: int) -> bool:
    if function.library:
        return function.short_name.startswith(makers)

    def search() -> list[bool]:
        owner = function.owner if function.constructor and isinstance(function.owner, RecordType) else None
        if owner is not None and any(member.default for member in owner.fields):
            return [True]
        called = [callee for each in program.definitions(function) for callee in callees(each)] if depth else []
        # Those in view come first, so that no other file is parsed when they settle it.
        called.sort(key=lambda callee: not callee.library and callee.body is None)
        return [any(_makes(program, callee, makers, depth - 1) for callee in called)]

    return program.remembered((makers, function, depth), search)[0]


def _takes_only_data(function: ir.Function) -> bool:
    return function.owner is None and all(is_buffer(each) or not record_in(each) for each in function.parameter_types)


def is_sprawling(program: Program, function: ir.Function) -> bool:
    """Whether it leads to so many loops that following it would only run out of steps."""

    def count() -> list[bool]:
        loops, seen = 0, {function.key}
        for current in (pending := [function]):
            loops += sum(isinstance(node, ir.Loop | ir.ForEach) for node in nodes_of(current))
            if loops > _MAX_LOOPS or len(seen) > _MAX_FUNCTIONS:
                break
            for callee in callees(current):
                if not callee.library and callee.key not in seen:
                    seen.add(callee.key)
                    pending += program.definitions(callee)[:1]
        return [loops > _MAX_LOOPS]

    return program.remembered(("sprawling", function), count)[0]


def is_chore(program: Program, function: ir.Function) -> bool:
    """Whether it loops, and yet can only yield some buffer or nothing. Following it costs much and tells nothing."""
    yields_buffer = is_buffer(function.result)
    if not yields_buffer and not (
        function.result.size is None and _takes_only_data(function) and function.parameter_types
    ):
        return False
    traits = _traits(program, function, _DEPTH)
    return traits.loops and not traits.launches and (yields_buffer or not (traits.rejects or traits.counts))


@cache
def goes_on_after(branch: ir.Stmt) -> bool:
    """Whether a branch does some work, as opposed to reporting a failure and leaving."""
    last = branch
    while isinstance(last, ir.Block) and last.statements:
        last = last.statements[-1]
    if isinstance(last, ir.Evaluate):
        return isinstance(last.value, ir.Assign) or (
            isinstance(last.value, ir.Call) and not last.value.function.library
        )
    return isinstance(last, ir.If)


@cache
def failing_returns(function: ir.Function | None) -> frozenset[ir.Stmt]:
    """The returns of a constant other than what the function gives when it runs to its end."""
    if function is None or function.body is None:
        return frozenset()
    last = next((each for each in function.body.block.statements if isinstance(each, ir.Return)), None)
    success = constant_of(last.value) if last else None
    if last is None or (success is None and not isinstance(function.result, PointerType) and function.result != BOOL):
        return frozenset()
    if success == 0 and (isinstance(function.result, PointerType) or function.result == BOOL):
        return frozenset()  # it ends in failure, so it succeeds on the way
    results = {node: constant_of(node.value) for node in nodes_of(function) if isinstance(node, ir.Return)}
    failing = (node for node, result in results.items() if result is not None and result != success)
    return frozenset(node for node in failing if success is not None or results[node] == 0)


def stores_in_map(function: ir.Function, depth: int = 1) -> bool:
    def stores(callee: ir.Function) -> bool:
        if callee.library:
            return family_of(
                callee.name.partition(f"::{callee.short_name}")[0]
            ) == "map" and callee.short_name.startswith(_STORING)
        return depth > 0 and stores_in_map(callee, depth - 1)

    return any(map(stores, callees(function)))
