"""What one evaluation is after, and so which calls it follows."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

from gridcheck.host.setup.plan import Setup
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
    own_class: tuple[str, ...] = ()  # the class of `this` and then its bases, if it can be of no other
    goal: str = ""  # the callee through which the launches that matter are reached, if they are not made here
    scouting: bool = False  # only find the enum values with which each function is called
    set_up: bool = True  # whether to look for the functions that fill the fields and globals that are read
    deferred: frozenset[ir.Function] = frozenset()  # closures that launch, and that nothing in view calls
    slots: frozenset[str] = frozenset()  # of the wrappers, so that a call to what one overrides counts too
    setups: list[Setup] = field(default_factory=list)  # the one that served the launching function alone, if any
    too_long: set[str] = field(default_factory=set)  # functions that ran out of steps
    signed: set[tuple[str, tuple[Term, ...]]] = field(default_factory=set)  # inputs that the code tests for sign

    def launches_in(self, function: ir.Function) -> bool:
        return bool(launching_calls(function, self.wrappers, self.slots))


def is_dispatch(function: ir.Function) -> bool:
    return function.library and function.word in DISPATCH_WORDS


@cache
def calls_in(function: ir.Function) -> list[ir.Call]:
    """The calls to the project's own functions and to Metal's dispatch."""
    nodes = walk(function.body.block) if function.body else ()
    return [n for n in nodes if isinstance(n, ir.Call) and (not n.function.library or is_dispatch(n.function))]


def launching_calls(function: ir.Function, wrappers: Collection[str], slots: Collection[str] = ()) -> list[ir.Location]:
    """The lines of a function that call Metal's dispatch, a wrapper of it, or a method that a wrapper overrides."""
    called = ((call.function, call.at) for call in calls_in(function))
    return [at for each, at in called if each.library or each.key in wrappers or (each.virtual and each.slot in slots)]
