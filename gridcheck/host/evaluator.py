"""Evaluates host code down to the Metal API. Importing the library and Metal modules registers their models."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from gridcheck.host import calls
from gridcheck.host.core import DeclaredTensors
from gridcheck.host.declared import function_facts, tensor_facts
from gridcheck.host.focus import Focus
from gridcheck.host.frameworks import operations  # noqa: F401
from gridcheck.host.kinds import holds_encoder
from gridcheck.host.library import algorithms, foundation, libc, loops, maps, strings, substrings, torch, variadics  # noqa: F401
from gridcheck.host.loops import HostLoops
from gridcheck.host.metal import argument_tables, dispatches, encoders, pipelines, textures  # noqa: F401
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import IntType, PointerType, RecordType, ReferenceType, Type
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.launch import THIS, UsedFact
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Choice,
    Closure,
    Logarithm,
    Pointer,
    Record,
    Value,
    handle,
    map_choices,
)

_KEPT_FROM_SETUP = (
    *("serial", "origins", "containers", "globals", "lasting", "_initial_values", "definitions"),
    *(
        "setup_failed",
        "quotients",
        "fields",
        "rival_objects",
        "arguments",
        "ran_before",
        "premises",
        "last_rounds",
        "_named_at_depth",
    ),
)


def argument_names(function: ir.Function) -> list[str]:
    parameters = function.body.parameters if function.body else ()
    return [parameter.name or f"argument {index}" for index, parameter in enumerate(parameters)]


class HostEvaluator(HostLoops):
    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus) -> None:
        super().__init__(program, knowledge, focus)
        self.closures: dict[ir.Function, None] = {}
        self.stopped: Gap | None = None
        self.setup_failed = False
        self.ran_before: list[ir.Function] = []  # as its set-up
        self.is_declared_entry = False  # if so, a config says what the function can be called with

    def resume(self, other: HostEvaluator) -> None:
        """Go on from where another evaluator finished a set-up, leaving that one as it is."""
        for name in _KEPT_FROM_SETUP:
            setattr(self, name, copy(getattr(other, name)))
        self.inputs, self.state = self.inputs.continuing(other.inputs), other.state.copy()
        self.metal.take_resources(other.metal)
        self.wraps += other.wraps  # the sizes of the buffers that it made may have wrapped
        self.caches.overwritten = set(other.caches.overwritten)
        self.declared = DeclaredTensors(dict(other.declared.shapes), dict(other.declared.owners))

    def enter(self, function: ir.Function, names: Sequence[str] = ()) -> None:
        """Run a function on unknown arguments, each named after its parameter unless `names` are given."""
        self.at, self.skipping.first_step = function.at, self.steps
        self.inline(self._with_unknown_arguments(function, names), function)

    def _with_unknown_arguments(self, function: ir.Function, names: Sequence[str] = ()) -> Invocation:
        assert function.body is not None
        arguments: list[Value] = []
        names = names or argument_names(function)
        for index, parameter in enumerate(function.body.parameters):
            value = handle(names[index], t.INPUT)
            self.parameters.add(value)
            self.arguments[value] = function, index
            if not isinstance(parameter.type, IntType):
                self.pointers.add(value)
            declared = parameter.type
            arguments.append(self.temporary(declared.target, value) if isinstance(declared, ReferenceType) else value)
        receiver = None
        if function.owner is not None:
            receiver = self.pointer_to(THIS, function.owner)
        types = [parameter.type for parameter in function.body.parameters]
        return Invocation(function, receiver, arguments, types, function.result, function.at)

    def converted(self, value: Value, source: Type, target: Type) -> Value:
        if isinstance(value, Logarithm):
            return value.rounded(up=False) if isinstance(target, IntType) else value
        if isinstance(target, PointerType) and isinstance(value, Pointer | Choice):
            return map_choices(value, lambda leaf: libc.given_a_type(self, leaf, target.target))
        return super().converted(value, source, target)

    def _construct_default(self, target: Value, type_: RecordType) -> None:
        if self.knowledge.alias(type_.name):
            return self.store(target, type_, t.ZERO)
        return super()._construct_default(target, type_)

    def _value_lambda(self, expression: ir.Lambda) -> Value:
        closure, function = super()._value_lambda(expression), expression.function
        if function is not None and isinstance(closure, Closure) and self.site_step().key in self.focus.wanted:
            self.closures[function] = None
            if function in self.focus.deferred:
                self._run_apart(closure, function)
        return closure

    def _run_apart(self, closure: Closure, function: ir.Function) -> None:
        """Run a closure that is kept for later, here and on unknown arguments, for its launches alone."""
        state, self.state = self.state, self.state.copy()
        self.inline(self._with_unknown_arguments(function), function, closure)
        self.state = state

    def _value_aggregate(self, expression: ir.Aggregate) -> Value:
        aliased = isinstance(expression.type, RecordType) and self.knowledge.alias(expression.type.name)
        return t.ZERO if aliased and not expression.items else super()._value_aggregate(expression)

    def facts_here(self, bindings: Record) -> list[UsedFact]:
        return [*function_facts(self), *tensor_facts(self, bindings)]

    def dispatch(self, call: Invocation) -> Value:
        result = calls.dispatch(self, call)
        if isinstance(result, Term) and (gap := self.origin(result)) and gap.at == call.at and not gap.callee:
            self.origins[result.name] = replace(gap, callee=call.function)
        return result

    def call_defined(self, call: Invocation, function: ir.Function) -> Value:
        return calls.follow(self, call, function)

    def call_unknown(self, places: list[Value], types: list[Type], result: Type) -> Value:
        if any(map(holds_encoder, types)):
            encoders.doubt_unset_slots(self, "a call through an unknown pointer")
        return super().call_unknown(places, types, result)
