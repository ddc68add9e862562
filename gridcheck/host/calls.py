"""Decides how each call is carried out: by a declared meaning, by a model, by following it, or as unknown."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace

from gridcheck.host.core import HostCore
from gridcheck.host.declared import apply_meaning
from gridcheck.host.effects import is_chore, is_sprawling, makes_objects
from gridcheck.host.formulas import NotApplicable
from gridcheck.host.library.containers import is_short_range
from gridcheck.host.library.properties import forget_changed, read_member, read_property
from gridcheck.host.models import CONSTRUCTOR, NotModelled, family_of, find_model
from gridcheck.host.unknown_calls import forget_outputs, skipped_launcher, unknown_call
from gridcheck.host.virtuals import overriding
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import IntType
from gridcheck.records.launch import THIS, holds_pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.statements import OutOfSteps
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Pointer,
    Record,
    Value,
    handle,
)

CALL_STEPS = 6_000  # statements that one call off the way to a launch may take before it counts as unknown
CALLER_STEPS = 5_000  # after which a caller of the launching function allows each other call only these
HURRIED_CALL_STEPS = 150
REPEATED_CALL_STEPS = 12_000  # for all the dear calls of one function that works out a number
MAX_FILE_HOPS = 5  # source files that a chain of calls off that way may pass through
_HEADERS = (".h", ".hh", ".hpp", ".inc")
_LISTED = "listed"  # marks an algorithm whose body is worth running only over a few known items
_ABSENT, _MEMBER = "absent", "member"  # mark a call into an absent header, and one that only reads an object
_CONVERSION = re.compile(r"operator [\w:]")


def dispatch(host: HostCore, call: Invocation) -> Value:
    function = call.function
    if host.focus.scouting:
        host.skipping.arrivals.setdefault(function.key, []).append(host.state.domains)
    if meaning := host.knowledge.meaning(function.name, function.parameter_names):
        try:
            return unknown_call(host, call) if meaning.opaque else apply_meaning(host, meaning, call)
        except NotApplicable:
            pass
    owner, name = function.name.removesuffix(function.short_name).removesuffix("::"), function.short_name
    alias = None if function.library else host.knowledge.alias(owner)
    if name in ("operator==", "operator!=") and call.types and host.acts_as_vector(call.types[-1]):
        alias = "std::vector"
    if function.library or alias:
        name = CONSTRUCTOR if function.constructor else "<conversion>" if _CONVERSION.match(name) else name
        if found := find_model(family_of(alias or owner), name) or (":" in name and find_model("object", name)):
            try:
                result = found(host, call)
                _note_queued(host, name, call)
                return result
            except NotModelled:
                pass
    if function.noreturn:
        host.state.alive = False
        return None
    if function.library and (_MEMBER in function.attributes or function.message):
        with suppress(NotModelled):
            return (read_property if function.message else read_member)(host, call)
    if function.library and _ABSENT in function.attributes:
        result = unknown_call(host, call)
        forget_changed(host, call)
        return result
    if function.library:
        followed = host.can_inline(function) and family_of(owner) != "string"
        followed = followed and (_LISTED not in function.attributes or is_short_range(host, call))
        return host.inline(call, function) if followed else unknown_call(host, call)
    if alias:
        return unknown_call(host, call)
    if _is_skipped(host, function):
        return skipped_launcher(host, call)
    if not host.focus.scouting and (options := overriding(host, call)) is not None:
        return _call_override(host, call, _towards_the_launch(host, options))
    definitions = host.program.definitions(function) if _is_followed(host, function) else []
    return _call_any(host, call, [found for found in definitions if host.can_inline(found)])


def _call_override(host: HostCore, call: Invocation, options: list[tuple[Term, ir.Function]]) -> Value:
    on_itself = len(options) != 1 and host.identity(call.receiver) is THIS
    result = _call_one_of(host, call, options) if options else unknown_call(host, call)
    if on_itself and not host.setting_up:
        host.left_to_subclasses[call.function] = (
            host.follow(result.root, result.path) if isinstance(result, Pointer) else result
        )
    return result


def _towards_the_launch(host: HostCore, options: list[tuple[Term, ir.Function]]) -> list[tuple[Term, ir.Function]]:
    """A launch that lies within one override is not made by an object of another class."""
    return [option for option in options if option[1].key in host.focus.wanted] or options


def _call_one_of(host: HostCore, call: Invocation, options: list[tuple[Term, ir.Function]]) -> Value:
    (held, first), *others = options

    def run() -> Value:
        followed = host.can_inline(first) and not _is_skipped(host, first)
        return host.call_defined(call, first) if followed else _unfollowed(host, replace(call, function=first))

    if not others:
        host.state.assume(host.state.decide(held))  # any other class is abstract
        return run()
    return host.branch(held, run, lambda: _call_one_of(host, call, others))


def _unfollowed(host: HostCore, call: Invocation) -> Value:
    return skipped_launcher(host, call) if _is_skipped(host, call.function) else unknown_call(host, call)


def _is_skipped(host: HostCore, function: ir.Function) -> bool:
    entry = host.frames[1].function if len(host.frames) > 1 else None
    if entry is not None and entry.key == function.key and host.focus.launches_in(entry):
        return True  # it is being evaluated for all arguments already
    if function.key not in host.focus.skipped or function.key in host.focus.wanted:
        return False
    if host.metal.encoders.unlaunched:
        return False  # it may use or replace what has been bound for a later launch
    return function.body is None or host.focus.launches_in(function)


def _note_queued(host: HostCore, name: str, call: Invocation) -> None:
    if name in ("push_back", "emplace_back") and call.arguments:
        item = host.operand(call, 0)
        if isinstance(item, Record) and holds_pipeline(item):
            host.queued.append(None)


def _is_followed(host: HostCore, function: ir.Function) -> bool:
    if function.key in host.focus.wanted or function.key in host.focus.wrappers:
        return True
    if function.virtual and host.focus.scouting:
        return False
    if function.body is None:
        sources = {
            frame.function.at.path
            for frame in host.frames
            if frame.function and frame.function.key not in host.focus.wanted
        }
        if host.focus.scouting or sum(not path.endswith(_HEADERS) for path in sources) >= MAX_FILE_HOPS:
            return False
    return True


def _call_any(host: HostCore, call: Invocation, definitions: list[ir.Function]) -> Value:
    """With several definitions, the build picks one. All functions of one file go together."""
    if len(definitions) < 2:
        return host.call_defined(call, definitions[0]) if definitions else unknown_call(host, call)
    first, *others = definitions
    built = host.integer_input(f"built with {os.path.basename(first.at.path)}", IntType(1, False), t.INPUT, ())
    return host.branch(t.truth(built), lambda: host.call_defined(call, first), lambda: _call_any(host, call, others))


def follow(host: HostCore, call: Invocation, function: ir.Function) -> Value:
    """Runs one of the project's own functions, unless that costs more than it can tell."""
    assert function.body is not None
    if function.key in host.focus.wanted or function.key in host.focus.wrappers:
        return host.inline(call, function)
    if function.body.damage or function.key in host.focus.too_long:
        return unknown_call(host, call)
    if _is_chore(host, function):
        forget_outputs(host, call, f"the call to {function.name}")
        return handle(host.fresh_name(function.short_name + "(…)"), t.INPUT, nullable=False)
    if (
        not host.setting_up
        and function.result.size is None
        and not function.constructor
        and is_sprawling(host.program, function)
    ):
        host.focus.too_long.add(function.key)
        return unknown_call(host, call)
    statements = function.body.block.statements
    if len(statements) < 4 and not any(isinstance(statement, ir.Block | ir.Loop) for statement in statements):
        return host.inline(call, function)
    if host.focus.scouting:
        return unknown_call(host, call)
    hurried = _is_hurried(host)
    if hurried and function.key in host.skipping.too_long_for_a_caller:
        return unknown_call(host, call)
    taken, first = host.skipping.steps_taken, host.steps
    if isinstance(function.result, IntType) and taken[function.key] > REPEATED_CALL_STEPS and not host.setting_up:
        return unknown_call(host, call)
    before, limit, state = host.checkpoint(), host.step_limit, host.state
    allowed = limit if host.setting_up else HURRIED_CALL_STEPS if hurried else CALL_STEPS
    host.step_limit = min(limit, host.steps + allowed)
    try:
        return host.inline(call, function)
    except OutOfSteps:
        if host.step_limit == limit:
            raise
        host.roll_back(before)
        host.state = state.become(host.state)
        (host.skipping.too_long_for_a_caller if hurried else host.focus.too_long).add(function.key)
        return unknown_call(host, call)
    finally:
        host.step_limit = limit
        taken[function.key] += host.steps - first if host.steps - first > HURRIED_CALL_STEPS else 0


def _is_hurried(host: HostCore) -> bool:
    """Whether a caller of the launching function has used up what it may spend on its other calls."""
    if not host.focus.goal or host.setting_up or host.steps - host.skipping.first_step < CALLER_STEPS:
        return False
    running = (frame.function for frame in host.frames if frame.function)
    return not any(map(host.focus.launches_in, running))


def _is_chore(host: HostCore, function: ir.Function) -> bool:
    return is_chore(host.program, function) and not (host.setting_up and makes_objects(host.program, function))
