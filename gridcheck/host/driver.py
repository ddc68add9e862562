"""Evaluates one host function, after whatever sets up the pipelines and buffers that it launches with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from gridcheck.budget import OutOfBudget, allowance
from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.focus import Focus, launching_calls
from gridcheck.host.metal.dispatches import settle_memory
from gridcheck.host.metal.encoders import blur_computed
from gridcheck.host.metal.pipelines import DEVICE_LIMITS
from gridcheck.host.setup.choice import copied_limits, missing_objects, possible_setups, with_settings
from gridcheck.host.setup.plan import Setup
from gridcheck.host.setup.running import run_setup
from gridcheck.host.virtuals import ancestry
from gridcheck.host.writers import nodes_of
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import RecordType
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.inputs import HostMemory, InputKey
from gridcheck.records.launch import Launch, Pipeline, rewritten
from gridcheck.records.run import HostRun, Premise
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.induction import made_since
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.evaluator.state import is_one_of
from gridcheck.symbolic.evaluator.statements import OutOfSteps
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import alternatives, is_handle, map_terms, terms_in

_Host = TypeVar("_Host", bound=HostEvaluator)
_MAX_SIGN_RERUNS = 3
_MAX_SETUPS_TRIED = 8
_MAX_NAMED = 3
_MAX_PARTNERS = 3


def evaluate(program: Program, knowledge: Knowledge, function: ir.Function, focus: Focus) -> HostRun:
    """Pass a launch through `specialize` before judging it."""
    return record_of(run_with(program, knowledge, function, focus, HostEvaluator), function)


def run_with(
    program: Program,
    knowledge: Knowledge,
    function: ir.Function,
    focus: Focus,
    evaluator: Callable[[Program, Knowledge, Focus], _Host],
) -> _Host:
    """The evaluator that got furthest, of those that ran the function after one set-up or another."""
    focus = replace(focus, wanted=focus.wanted | {function.key})
    if not focus.own_class and len(classes := tuple(ancestry(function.owner))) > 1:
        focus.own_class = () if program.subclasses(classes[0]) else classes

    required = _required_values(program, knowledge, function, focus) if focus.goal else t.TRUE

    def attempt(setup: Setup) -> _Host:
        for _ in range(_MAX_SIGN_RERUNS):
            signed = set(focus.signed)
            host = evaluator(program, knowledge, replace(focus, singletons=setup.singletons))
            host.owner = function.owner.name if isinstance(function.owner, RecordType) else ""
            host.is_declared_entry = knowledge.is_entry(function.name) or knowledge.is_covered(function.name)
            if setup.functions:
                _set_up(host, setup)
            host.inputs.known.update((key, DEVICE_LIMITS[name](host)) for key, name in copies.items())
            _run(host, function, required)
            if not _depends_on(host, focus.signed - signed):
                break
        return host

    setup = next((each for each in focus.setups if function not in each.functions), Setup())
    copies: dict[InputKey, str] = {}
    host = attempt(setup)
    if _chooser(host):
        return host  # No set-up can tell which class it is.
    unrun = (closure for closure in host.closures if closure.key not in host.inlined)
    if deferred := frozenset(
        closure for closure in unrun if launching_calls(closure, focus.wrappers | focus.wanted, focus.slots)
    ):
        focus = replace(focus, deferred=deferred)
        host = attempt(setup)
    # An earlier launch may have written the grid, run alongside a later one, or left bindings that it relies on.
    tied = any(launch.indirect or launch.concurrent is t.TRUE for launch in host.metal.launches)
    if (tied and host.skipping.skipped_a_launcher) or (
        host.skipping.left_bindings and any(map(_has_holes, host.metal.launches))
    ):
        focus = replace(focus, skipped=frozenset())
        host = attempt(setup)
    elif 0 < len(partners := _partners(host)) <= _MAX_PARTNERS:
        narrow, focus = focus, replace(focus, skipped=focus.skipped - partners)
        other = attempt(setup)
        host, focus = (other, focus) if other.stopped is None else (host, narrow)
    if not setup.functions and any(launch.indirect for launch in host.metal.launches):
        setup = Setup(reader=function.key)
    hopeless: set[Setup] = set()
    tried: set[Setup] = set()
    while focus.set_up and (missing := missing_objects(host)):
        for candidate in possible_setups(host, function, setup, hopeless):
            if candidate not in tried and len(tried) < _MAX_SETUPS_TRIED:
                tried.add(candidate)
                other = attempt(candidate)
                if other.rival_objects or other.setup_failed:
                    hopeless.add(candidate)
                if other.metal.launches and missing_objects(other) < missing:
                    host, setup = other, candidate
                    break
        else:
            break
    if focus.set_up and not host.is_declared_entry and (fuller := with_settings(host, function, setup)) != setup:
        other = attempt(fuller)
        if len(other.metal.launches) >= len(host.metal.launches) and missing_objects(other) <= missing_objects(host):
            host, setup = other, fuller
    if focus.set_up and (copies := copied_limits(host)):
        host = attempt(setup)
    if not focus.goal and not focus.setups and setup.functions and not missing_objects(host):
        focus.setups.append(setup)
    return host


def _depends_on(host: HostEvaluator, inputs: set[InputKey]) -> bool:
    """Whether the inputs may matter. A caller tests the signs of many numbers that never reach the launch."""
    if not inputs or not host.focus.goal or not host.metal.launches:
        return bool(inputs)
    parts = tuple((each.pipeline, each.grid, each.threads, each.bindings) for each in host.metal.launches)
    return any((symbol.name, symbol.parts) in inputs for symbol in symbols(*terms_in(parts)))


def _partners(host: HostEvaluator) -> set[str]:
    """The skipped launchers that are given a buffer which a launch here binds, and so may write a part of it."""
    launches = host.metal.launches if host.skipping.handed else []
    bound = {*symbols(*terms_in(tuple(launch.bindings for launch in launches)))}
    return {key for key, buffers in host.skipping.handed.items() if not buffers.isdisjoint(bound)}


def _has_holes(launch: Launch) -> bool:
    slots = [index for index, slot in launch.bindings.items.items() if not isinstance(slot, Term)]
    return not slots or any(index not in slots for index in range(len(slots)))


def _required_values(program: Program, knowledge: Knowledge, function: ir.Function, focus: Focus) -> Term:
    """The enum values with which a caller can reach the goal. Knowing them from the start skips most of a switch."""

    def explore() -> list[HostEvaluator]:
        if not any(isinstance(node, ir.Switch) for node in nodes_of(function)):
            return []
        scout = HostEvaluator(
            program, knowledge, Focus(frozenset([function.key]), focus.wrappers, focus.skipped, scouting=True)
        )
        with allowance("evaluating a caller"):
            _run(scout, function, t.TRUE)
        return [scout] if scout.stopped is None else []

    for scout in program.remembered(("scout", function, knowledge, focus.wrappers, focus.skipped), explore):
        arrivals = scout.skipping.arrivals.get(focus.goal, [])
        known = (symbol for symbol in scout.inputs.enums if arrivals and all(symbol in domains for domains in arrivals))
        return t.all_of(
            is_one_of(symbol, tuple(sorted({value for domains in arrivals for value in domains[symbol]})))
            for symbol in known
            if not made_since(symbol, 0)
        )
    return t.TRUE


def _set_up(host: HostEvaluator, setup: Setup) -> None:
    """A set-up does not depend on the launch, so one run of it serves every function that needs it."""
    own = host.focus

    def run() -> list[HostEvaluator]:
        shared = HostEvaluator(
            host.program, host.knowledge, Focus(frozenset(), own.wrappers, own.skipped, own.singletons, own.own_class)
        )
        shared.owner = host.owner
        try:
            with allowance("evaluating the set-up"):
                run_setup(shared, setup)
        except OutOfBudget:
            return []
        return [shared]

    if type(host) is HostEvaluator:
        question = (setup, host.knowledge, host.owner, own.own_class, own.wrappers, own.skipped)
        if not (shared := host.program.remembered(question, run)):
            host.setup_failed, host.state.alive = True, False
            return None
        if own.signed.isdisjoint(shared[0].inputs.known):
            return host.resume(shared[0])
    return run_setup(host, setup)


def _run(host: HostEvaluator, function: ir.Function, required: Term) -> None:
    try:
        host.state.assume(required)
        host.enter(function)
    except OutOfSteps:
        host.stopped = Gap(host.at, f"the evaluation passed its limit of {host.step_limit} statements")
    except RecursionError:
        host.stopped = Gap(host.at, "the code nests too deeply")
    settle_memory(host)


def _premises_of_setup(host: HostEvaluator) -> list[Premise]:
    if not host.ran_before:
        return []
    names = ", ".join(f"`{function.short_name}`" for function in host.ran_before[:_MAX_NAMED])
    others = len(host.ran_before) - _MAX_NAMED
    ran = f"{names}{f' and {others} more' if others > 0 else ''} {'has' if len(host.ran_before) == 1 else 'have'} run"
    return [Premise(f"{ran} before, and set up the state that this launch uses", host.ran_before[0].at)]


def record_of(host: HostEvaluator, function: ir.Function) -> HostRun:
    resolve = host.resolver()
    for launch in host.metal.launches:
        for computed in host.metal.computed_before[launch]:
            blur_computed(launch, computed, resolve(computed.position).lo)
    launches = (
        [rewritten(launch, resolve) for launch in host.metal.launches] if host.definitions else host.metal.launches
    )
    for launch in launches:
        launch.condition = t.all_of([launch.condition, *(fact.holds for fact in launch.facts)])
    quotients = {resolve(quotient): (resolve(a), resolve(b)) for quotient, (a, b) in host.quotients.items()}
    return HostRun(
        function,
        launches,
        HostMemory(host.inputs, host.origins, host.serial, function.at),
        quotients,
        map_terms(host.metal.allocations, resolve),
        host.inputs.enums,
        {resolve(buffer): shape.changed(resolve) for buffer, shape in host.declared.shapes.items()},
        axioms={resolve(axiom): tuple(map(resolve, subjects)) for axiom, subjects in host.inputs.axioms.items()},
        parameters=frozenset(host.parameters),
        arguments=host.arguments,
        premises=(*_premises_of_setup(host), *host.premises),
        stopped=host.stopped,
        wraps=cache(partial(map_terms, tuple(dict.fromkeys(host.wraps)), resolve)),
        device_limits=tuple(host.metal.device_limits),
        chooser=_chooser(host),
    )


def _chooser(host: HostEvaluator) -> ir.Function | None:
    """The method that gave a launch its pipeline or its kernel's name."""
    if not host.left_to_subclasses or host.focus.goal:
        return None
    pipelines = [leaf for launch in host.metal.launches for _, leaf in alternatives(launch.pipeline)]
    used = {*symbols(*terms_in(tuple(each.name if isinstance(each, Pipeline) else each for each in pipelines)))}
    for method, answer in host.left_to_subclasses.items():
        for _, leaf in alternatives(answer):
            named = leaf.name if isinstance(leaf, Pipeline) else leaf
            names_one = isinstance(named, Text) or (isinstance(named, Term) and is_handle(named))
            if names_one and not used.isdisjoint(symbols(*terms_in(named))):
                return method
    return None
