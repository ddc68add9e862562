"""The models of the operations that Python is lowered to. Importing this registers them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import cast

from gridcheck.host.frameworks import arrays, caches, containers, launches, numbers, objects, operators  # noqa: F401
from gridcheck.host.frameworks.reading import (
    Python,
    Raised,
    Unfollowed,
    integer,
    items_of,
    literal,
    new_list,
    one,
    outside,
    remembered,
    split,
    truth,
)
from gridcheck.host.frameworks.strings import text_from
from gridcheck.host.frameworks.values import (
    ELLIPSIS,
    MISSING,
    NONE,
    REAL,
    Boolean,
    CallArguments,
    CustomKernel,
    Cut,
    Items,
    Mutable,
    Partial,
    PythonClass,
    PythonObject,
    Shaders,
    Spread,
)
from gridcheck.host.machine import MetalMachine
from gridcheck.host.models import model
from gridcheck.ir.python import FAMILY, LAUNCH, OBJECT
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, text_of
from gridcheck.symbolic.values import Closure, Value, merge

_Operation = Callable[..., Value]
_CONSTANTS: dict[str, Value] = {"None": NONE, "True": Boolean(t.TRUE), "False": Boolean(t.FALSE), "Ellipsis": ELLIPSIS}


def _operation(name: str) -> Callable[[_Operation], _Operation]:
    """It is given the evaluator and then the values of the operands."""

    def register(carry_out: _Operation) -> _Operation:
        @model(FAMILY, name)
        def run(machine: MetalMachine, call: Invocation) -> Value:
            host = cast(Python, machine)
            remembered(host).files[call.at.path] = None
            return host.typed(split(host, lambda: carry_out(host, *call.arguments)), call.result)

        return carry_out

    return register


_SIMPLE: dict[str, _Operation] = {
    "missing": lambda host: MISSING,
    "is missing": lambda host, value: t.const(value is MISSING),
    "unknown": lambda host, what: host.lost_handle(what.literal),
    "external": lambda host, name: objects.external(name.literal),
    "cell": lambda host, value=None: host.temporary(OBJECT, value, False),
    "truth": truth,
    "integer": integer,
    "flag": lambda host, held: Boolean(held),
    "format": lambda host, value, how: text_from(host, value, literal(host, how)),
    "concatenate": lambda host, *texts: text_of(part for each in texts for part in text_from(host, each).parts),
    "spread": lambda host, value: Spread(value),
    "tuple": lambda host, *values: Items(containers.spread(host, list(values))),
    "list": lambda host, *values: new_list(host, containers.spread(host, list(values))),
    "dict": lambda host, *values: containers.dictionary(host, list(values)),
    "slice": lambda host, *bounds: Cut(*bounds),
    "item": containers.item,
    "set item": containers.set_item,
    "append": lambda host, *values: containers.append(host, CallArguments(list(values))),
    "unpack": lambda host, value, count, star: containers.unpack(host, value, count.lo, star.lo),
    "iterate": containers.iterate,
    "listed": containers.listed,
    "count": containers.count,
    "element": containers.element,
    "binary": lambda host, op, *operands: operators.binary(host, op.literal, *operands),
    "compare": lambda host, op, *operands: operators.compare(host, op.literal, *operands),
    "attribute": lambda host, owner, name: objects.attribute(host, owner, name.literal),
    "set attribute": lambda host, owner, name, value: objects.set_attribute(host, owner, name.literal, value),
    "named": lambda host, value, name: arrays.named(host, value, name.literal),
    "receiver": objects.receiver,
    "declared": lambda host, value, kind: objects.declared(host, value, kind.literal),
    "mutated": lambda host, value, name: caches.mutated(host, value, name.literal),
}
for _name, _carry_out in _SIMPLE.items():
    _operation(_name)(_carry_out)


@_operation("constant")
def _constant(host: Python, written: Text) -> Value:
    try:
        return _CONSTANTS.get(written.literal or "") or operators.exactly(Fraction(written.literal or ""))
    except ValueError:
        return REAL if written.literal == "inf" else host.lost_handle("bytes or a complex number")


@_operation("declared or none")
def _declared_or_none(host: Python, value: Value, kind: Text) -> Value:
    typed = objects.declared(host, value, kind.literal or "")
    return merge(t.equal(unknown, 0), NONE, typed) if (unknown := outside(value)) and typed is not value else value


@_operation("in place")
def _in_place(host: Python, op: Text, target: Value, operand: Value) -> Value:
    if isinstance(target := one(host, target), Mutable) and op.literal == "+":
        containers.extend(host, CallArguments([target, operand]))
        return target
    arrays.overwritten(host, target)
    return operators.binary(host, op.literal or "", target, operand)


@_operation("keep")
def _keep(host: Python, value: Value, is_global: Term) -> Value:
    if caches.holds_kernel(value):
        caches.check_kept(host, NONE, value, bool(is_global.lo))
    return value


@_operation("class")
def _class(host: Python, name: Text, bases: Items, *members: Value) -> Value:
    named = {literal(host, key): value for key, value in zip(members[::2], members[1::2], strict=True)}
    return PythonClass(
        name.literal or "", bases.items, {key: value for key, value in named.items() if value is not None}
    )


@_operation("super")
def _super(host: Python, owner: Value, value: Value) -> Value:
    owner, value = one(host, owner), one(host, value)
    if not isinstance(value, PythonObject) or not isinstance(owner, PythonClass):
        raise Unfollowed("the base of a class that is not known")
    return replace(value, above=owner)


def _given(host: Python, positional: Value, keywords: Value) -> CallArguments:
    pairs = () if keywords is None else containers.entries_of(host, keywords).pairs
    return CallArguments(list(items_of(host, positional)), {literal(host, key): value for key, value in pairs})


@_operation("call")
def _call(host: Python, target: Value, positional: Value, keywords: Value = None) -> Value:
    return objects.call(host, target, _given(host, positional, keywords))


@_operation("call method")
def _call_method(host: Python, owner: Value, name: Text, positional: Value, keywords: Value = None) -> Value:
    return objects.call(host, objects.method_of(host, owner, name.literal or ""), _given(host, positional, keywords))


@_operation(LAUNCH)
def _launch(host: Python, target: Value, positional: Value, keywords: Value = None) -> Value:
    """A launch that cannot be followed is still recorded, with the reason."""
    try:
        if (target := one(host, target)) is NONE:
            raise Raised
        if not isinstance(target, CustomKernel | Shaders | Partial | Closure | PythonObject):
            raise Unfollowed(launches.whence(host, target))
        return objects.call(host, target, _given(host, positional, keywords))
    except Unfollowed as unfollowed:
        return launches.unfollowed(host, str(unfollowed))
