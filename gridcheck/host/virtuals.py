"""Calls to a method that subclasses override. The class of an unknown object is an input like any other."""

from __future__ import annotations

from gridcheck.host.core import HostCore
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import IntType, RecordType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Pointer

_MAX_CLASSES = 8


def _lineages(program: Program, base: str) -> dict[str, tuple[str, ...]]:
    """The class and each that derives from it, with the chain from each up to the base."""
    found: dict[str, tuple[str, ...]] = {base: (base,)}
    for name in (pending := [base]):
        for child in program.subclasses(name) if len(found) <= _MAX_CLASSES else ():
            if child not in found:
                found[child] = (child, *found[name])
                pending.append(child)
    return found


def _last_word(type_: RecordType) -> str:
    return type_.name.rpartition("::")[2]


def overriding(host: HostCore, call: Invocation) -> list[tuple[Term, ir.Function]] | None:
    """Each definition that the call may reach and when. None if nothing overrides it, and empty if too much does."""
    function, receiver, program = call.function, host.narrowed(call.receiver), host.program
    is_message = function.message
    if not (function.virtual or is_message) or not isinstance(function.owner, RecordType):
        return None
    caller = host.frame.function
    if not isinstance(receiver, Pointer) or (caller is not None and caller.short_name == function.short_name):
        return None  # an override that calls the method which it overrides
    base = _last_word(function.owner)
    lineages = _lineages(program, base) if base.isidentifier() else {}
    if len(lineages) < 2:
        return None
    if len(lineages) > _MAX_CLASSES:
        return []

    def defined_in(name: str) -> list[ir.Function]:
        named = program.named(f"{name}::{function.short_name}")
        return [each for each in named if each.slot == function.slot]

    reached = {name: next((f for each in chain for f in defined_in(each)), None) for name, chain in lineages.items()}
    static = _last_word(receiver.type) if isinstance(receiver.type, RecordType) else base
    if not isinstance(receiver.root, Term):
        return [(t.TRUE, exact)] if (exact := reached.get(static)) else None
    classes = IntType(8, False, "class", tuple((name, index) for index, name in enumerate(lineages)))
    which = host.integer_input(".class()", classes, t.INPUT, (host.identity(receiver),))
    options: dict[ir.Function, list[Term]] = {}
    for name, index in classes.enumerators:
        if (definition := reached[name]) and (static in lineages[name] or static not in lineages):
            options.setdefault(definition, []).append(t.equal(which, index))
    return [(t.any_of(tests), definition) for definition, tests in options.items()] or None
