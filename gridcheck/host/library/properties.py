"""What is read off an object of a library that has no model: the same each time, until the object is changed."""

from __future__ import annotations

from gridcheck.host.machine import MetalMachine
from gridcheck.host.models import NotModelled
from gridcheck.ir.types import IntType, RecordType, ReferenceType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Pointer, Value, child, handle, is_handle, pointed_at


def read_member(host: MetalMachine, call: Invocation) -> Value:
    """The object is the first argument, and any others are numbers."""
    owner, name = host.narrowed(host.operand(call, 0)), call.function.name
    if not isinstance(owner, Term) or not is_handle(owner):
        raise NotModelled
    numbers = [host.integer(host.operand(call, index)) for index in range(1, len(call.arguments))]
    if name == "operator[]":
        return host.typed(child(owner, numbers[0]), call.result)
    member = handle(f".{name}()", 0, (pointed_at(owner), *numbers)) if numbers else child(owner, name)
    return host.typed(member, call.result)


def read_property(host: MetalMachine, call: Invocation) -> Value:
    """Of an Objective-C object that comes from outside. Metal's and Foundation's own tie theirs to other values."""
    function = call.function
    plain = isinstance(function.owner, RecordType) and not function.owner.name.startswith(("MTL", "NS", "id<MTL"))
    if not plain or call.receiver is None or call.arguments or not isinstance(call.result, IntType):
        raise NotModelled
    owner = host.identity(call.receiver)
    if owner.kinds & t.LOST:
        raise NotModelled
    return host.typed(child(owner, function.short_name), call.result)


def forget_changed(host: MetalMachine, call: Invocation) -> None:
    """Each object of unknown layout that the call may write becomes another."""
    for argument, declared in zip(call.arguments, call.function.parameter_types, strict=False):
        target = declared.target if isinstance(declared, ReferenceType) and not declared.const else None
        if isinstance(target, RecordType) and target.library and target.size is None and isinstance(argument, Pointer):
            host.store(argument, target, host.lost_handle(f"the call to {call.function.name}"))
