"""Metal's descriptors, which only hold what they are told until an object is made from them."""

from __future__ import annotations

from functools import partial

from gridcheck.host.machine import MetalMachine
from gridcheck.host.models import model
from gridcheck.ir.types import SIZE, OtherType, RecordType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Pointer, Record, Value

_ANY = OtherType("object")
_PROPERTIES = (
    *("preprocessorMacros", "name", "library", "computeFunction", "computeFunctionDescriptor", "functionDescriptor"),
    *("maxTotalThreadsPerThreadgroup", "requiredThreadsPerThreadgroup", "dispatchType"),
    "threadGroupSizeIsMultipleOfThreadExecutionWidth",
    *("width", "height", "depth", "arrayLength", "mipmapLevelCount"),
)


def described(host: MetalMachine, descriptor: Value, name: str) -> Value:
    return host.member(host.load(descriptor, _ANY), name)


def described_number(host: MetalMachine, descriptor: Value, name: str) -> Term:
    return host.integer(host.typed(described(host, descriptor, name), SIZE))


def describe(host: MetalMachine, call: Invocation, name: str) -> Value:
    target = host.pointer_to(call.receiver, _ANY)
    if isinstance(target, Pointer):
        host.store(Pointer(target.root, (*target.path, name), _ANY), _ANY, host.operand(call, 0))
    return None


for _name in _PROPERTIES:
    _setter = f"set{_name[0].upper()}{_name[1:]}"
    model("object", _setter, _setter + ":")(partial(describe, name=_name))
model("object", "setConstantValues:")(partial(describe, name="constantValues"))


@model("object", "computePassDescriptor")
def new_descriptor(host: MetalMachine, call: Invocation) -> Value:
    return host.allocated(RecordType("object", "object", None), Record({0: t.ZERO}))
