"""Models of `va_list`. One holds the arguments that are still to be read."""

from __future__ import annotations

from gridcheck.host.machine import Machine
from gridcheck.host.models import NotModelled, model
from gridcheck.ir.types import OtherType, PointerType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.values import Pointer, Record, Value

_SLOT = PointerType(OtherType("void"))


@model("free", "__gridcheck_va_start")
def _start(host: Machine, call: Invocation) -> Value:
    """The list is a pointer to the next argument, as it is on Apple's processors."""
    extra = host.extra_arguments.get(host.frame)
    if extra is None:  # the function is being run on unknown arguments
        raise NotModelled
    return host.allocated(_SLOT, Record(dict(enumerate(extra))))


@model("free", "__gridcheck_va_next")
def _next(host: Machine, call: Invocation) -> Value:
    """A pointer to the next argument, which is read as the type that `va_arg` names."""
    current = host.narrowed(host.load(call.arguments[0], _SLOT))
    if not isinstance(current, Pointer) or not isinstance(call.types[1], PointerType):
        raise NotModelled
    host.store(call.arguments[0], _SLOT, host.moved(current, t.ONE, current.type))
    return host.temporary(call.types[1].target, host.follow(current.root, current.path))
