"""Applies what a config or profile declares: the meanings of calls, and facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from gridcheck.host.core import HostCore
from gridcheck.host.formulas import Formulas, NotApplicable, Typed, given
from gridcheck.host.library.strings import as_text
from gridcheck.host.metal.buffers import as_buffer
from gridcheck.host.metal.encoders import bind
from gridcheck.host.metal.pipelines import listed_constants
from gridcheck.ir.types import PointerType, RecordType, ReferenceType, Type
from gridcheck.project.knowledge import name_matches
from gridcheck.records.launch import BufferSlice, Pipeline, Placed, UsedFact
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Record, Sequence, Value, alternatives, handle, terms_in

if TYPE_CHECKING:
    from gridcheck.project import schema

Names = dict[str, Callable[[], Typed]]


def apply_meaning(host: HostCore, meaning: schema.Meaning, call: Invocation) -> Value:
    function = call.function

    def reader(index: int) -> Callable[[], Typed]:
        return lambda: (host.operand(call, index), call.types[index])

    indices = {name: i for i, name in enumerate(function.parameter_names) if i < len(call.arguments)}
    names: Names = {name: reader(index) for name, index in indices.items()}
    if call.receiver is not None:
        names["this"] = lambda: (host.load(call.receiver, call.receiver_type), call.receiver_type)
    formulas = Formulas(host, names)
    if meaning.pipeline is not None:
        result: Value = _pipeline(host, meaning.pipeline, formulas)
    elif meaning.returns is not None:
        result = _as_result(formulas.value(meaning.returns), call.result)
    else:
        result = handle(host.fresh_name(function.short_name + "(…)"), t.INPUT)
    result = host.typed(result, call.result)
    names["result"] = given((result, call.result))
    ensured = [formulas.condition(formula) for formula in meaning.ensures]
    if meaning.always:
        subjects = tuple(symbols(*terms_in(_typed_members(host, result, call.result))))
        for formula in meaning.always:
            for part in t.conjuncts(formulas.condition(formula)):
                host.inputs.axioms[part] = (*host.inputs.axioms.get(part, ()), *subjects)
    if bound := meaning.binds:
        memory = BufferSlice(as_buffer(host, formulas.value(bound.buffer)), formulas.integer(bound.offset))
        bind(host, None, "bindings", formulas.integer(bound.index), memory)
    for name, formula in meaning.assigns.items():
        if name == "this":
            host.store(call.receiver, call.receiver_type, formulas.value(formula))
            continue
        if name not in indices:
            raise NotApplicable(name)
        type_ = call.types[indices[name]]
        target = type_.target if isinstance(type_, PointerType) and not call.by_reference(indices[name]) else type_
        host.store(call.arguments[indices[name]], target, host.typed(formulas.value(formula), target))
    for condition in ensured:
        host.state.assume(host.state.decide(condition))
    if function.constructor:
        host.store(call.receiver, call.receiver_type, result)
    return host.returned(call, result)


def _typed_members(host: HostCore, value: Value, type_: Type) -> Value:
    if not isinstance(value, Record) or not isinstance(type_, RecordType):
        return value
    return Record({member.name: host.typed(value.get(member.name), member.type) for member in type_.fields})


def _as_result(value: Value, type_: Type) -> Value:
    """A listed result fills a pair or a tuple in order."""
    if isinstance(value, Sequence) and isinstance(type_, RecordType) and type_.name in ("std::pair", "std::tuple"):
        return Record({member.name: item for member, (_, item) in zip(type_.fields, value.items, strict=False)})
    return value


def _pipeline(host: HostCore, declared: schema.PipelineSection, formulas: Formulas) -> Pipeline:
    name = as_text(host, formulas.value(declared.kernel))
    key = as_text(host, formulas.value(declared.key)) if declared.key else None
    constants = formulas.value(declared.constants) if declared.constants else t.ZERO
    library = formulas.value(declared.library) if declared.library else None
    return host.new_pipeline(name, listed_constants(host, constants), library, key)


def _names_in(host: HostCore, frame: Frame) -> Names:
    def reader(pointer: Value, type_: Type) -> Callable[[], Typed]:
        type_ = type_.target if isinstance(type_, ReferenceType) else type_
        return lambda: (host.load(pointer, type_), type_)

    # A local of a branch that is not being run has no value.
    live = ((v, pointer) for v, pointer in frame.scope.items() if host.is_set(pointer))
    names = {variable.name: reader(pointer, variable.type) for variable, pointer in live}
    if frame.this is not None and frame.function is not None and frame.function.owner is not None:
        names["this"] = reader(frame.this, frame.function.owner)
    return names


def _scope(fact: schema.Fact, formulas: Formulas) -> Term:
    try:
        return t.TRUE if fact.when is None else formulas.condition(fact.when)
    except NotApplicable:
        return t.FALSE


def _stated(host: HostCore, fact: schema.Fact, formulas: Formulas, scope: Term) -> Iterator[UsedFact]:
    when = host.state.decide(scope)
    if when is t.FALSE:
        return
    for formula in fact.holds:
        try:
            holds = t.either(t.negate(when), formulas.condition(formula))
        except NotApplicable:
            continue
        if holds is not t.TRUE and not holds.kinds & t.LOST:
            yield UsedFact(fact.name, fact.source, holds)


def function_facts(host: HostCore) -> Iterator[UsedFact]:
    for frame in list(host.frames):
        facts = host.knowledge.facts_in(frame.function.name) if frame.function else []
        formulas = Formulas(host, _names_in(host, frame) if facts else {})
        for fact in facts:
            yield from _stated(host, fact, formulas, _scope(fact, formulas))


def tensor_facts(host: HostCore, bindings: Record) -> Iterator[UsedFact]:
    if not host.knowledge.tensor_facts:
        return
    bound = (
        buffer
        for item in bindings.items.values()
        for _, placed in alternatives(host.narrowed(item))
        if isinstance(placed, Placed) and isinstance(placed.value, BufferSlice)
        for _, buffer in alternatives(placed.value.buffer)
    )
    for buffer in dict.fromkeys(bound):
        if isinstance(buffer, Term) and buffer in host.declared.owners:
            formulas = Formulas(host, {"t": given(host.declared.owners[buffer])})
            for fact, scope, tested in _facts_of(host, buffer, formulas):
                # Of a tensor that the code has not looked at, every case would apply and none would help.
                if all(symbol in host.state.domains for symbol in tested):
                    yield from _stated(host, fact, formulas, scope)


def _facts_of(host: HostCore, buffer: Term, formulas: Formulas) -> list[tuple[schema.Fact, Term, list[Term]]]:
    """The facts about a buffer's tensor, each with its `when` and the symbols of that."""
    if buffer not in host.declared.facts:
        type_ = host.declared.owners[buffer][1]
        record = type_.target if isinstance(type_, PointerType) else type_
        name = record.name if isinstance(record, RecordType) else ""
        scopes = ((fact, _scope(fact, formulas)) for fact in host.knowledge.tensor_facts if name_matches(name, fact.of))
        host.declared.facts[buffer] = [(fact, scope, symbols(scope)) for fact, scope in scopes]
    return host.declared.facts[buffer]
