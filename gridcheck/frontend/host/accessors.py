"""The bodies that the compiler writes for an Objective-C property, for callers that do not see the implementation."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.ir.nodes import Assign, Block, Body, Deref, Evaluate, Function, Local, Member, Return, This, Variable
from gridcheck.ir.types import PointerType, Type


def accessor_of(method: Function, owner: Type, ivar: str) -> Function:
    at, parameters = method.at, tuple(Variable("value", type_, method.at) for type_ in method.parameter_types)
    type_ = parameters[0].type if parameters else method.result
    member = Member(type_, Deref(owner, This(PointerType(owner)), at), ivar)
    if parameters:
        body = Body(parameters, Block(at, (Evaluate(at, Assign(type_, "", member, Local(type_, parameters[0]), at)),)))
    else:
        body = Body((), Block(at, (Return(at, member),)))
    return replace(method, load_body=lambda: body)
