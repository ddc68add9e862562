"""What one evaluation is after, and so which calls it follows."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

from gridcheck.ir import nodes as ir
from gridcheck.ir.metal import DISPATCH_WORDS
from gridcheck.ir.walk import walk
from gridcheck.symbolic.terms import Term


@dataclass
class Focus:
    """`wanted` functions lead to the launches of interest. `skipped` ones launch only others, and are not entered."""

    wanted: frozenset[str] = frozenset()
    wrappers: frozenset[str] = frozenset()
    skipped: frozenset[str] = frozenset()
    singletons: frozenset[str] = frozenset()  # records of which the program is taken to have one object
    goal: str = ""  # the callee through which the launches that matter are reached, if they are not made here
    scouting: bool = False  # only find the enum values with which each function is called
    set_up: bool = True  # whether to look for the functions that fill the fields and globals that are read
    deferred: frozenset[ir.Function] = frozenset()  # closures that launch, and that nothing in view calls
    slots: frozenset[str] = frozenset()  # of the wrappers, so that a call to what one overrides counts too
    too_long: set[str] = field(default_factory=set)  # functions that ran out of steps
    signed: set[tuple[str, tuple[Term, ...]]] = field(default_factory=set)  # inputs that the code tests for sign


def is_dispatch(function: ir.Function) -> bool:
    return function.library and function.short_name.partition(":")[0] in DISPATCH_WORDS


def overrides(key: str, virtual: ir.Function) -> bool:
    """Whether the key is that of a method with the name and parameters of a virtual one."""
    return virtual.virtual and "@S@" in key and key.rpartition("@F@")[2] == virtual.key.rpartition("@F@")[2]


def is_among(function: ir.Function, keys: Collection[str]) -> bool:
    return function.key in keys or (function.virtual and any(overrides(key, function) for key in keys))


@cache
def calls_in(function: ir.Function) -> list[ir.Call]:
    """The calls to the project's own functions and to Metal's dispatch."""
    nodes = walk(function.body.block) if function.body else ()
    return [n for n in nodes if isinstance(n, ir.Call) and (not n.function.library or is_dispatch(n.function))]


def launching_calls(function: ir.Function, wrappers: Collection[str]) -> list[ir.Location]:
    """The lines of a function that call Metal's dispatch or a wrapper of it."""
    return [call.at for call in calls_in(function) if call.function.library or is_among(call.function, wrappers)]
