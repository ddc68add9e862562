"""Evaluates one host function, after whatever sets up the pipelines and buffers that it launches with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from gridcheck.host.evaluator import Focus, HostEvaluator
from gridcheck.host.launch import rewritten
from gridcheck.host.metal_api import settle_memory
from gridcheck.host.run import HostRun
from gridcheck.host.setup import Setup, missing_objects, possible_setups, run_setup
from gridcheck.ir import nodes as ir
from gridcheck.project.knowledge import Knowledge
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.memory import Gap
from gridcheck.symbolic.statements import OutOfSteps
from gridcheck.symbolic.values import map_terms

if TYPE_CHECKING:
    from gridcheck.frontend.program import HostProgram

_MAX_SIGN_RERUNS = 3
_MAX_SETUPS_TRIED = 8


def evaluate(
    program: HostProgram,
    knowledge: Knowledge,
    function: ir.Function,
    focus: Focus,
    prepare: Callable[[HostEvaluator], None] | None = None,
) -> HostRun:
    """`prepare` sees each evaluator before it runs. Pass a launch through `specialize` before judging it."""
    focus = replace(focus, wanted=focus.wanted | {function.key})

    def attempt(setup: Setup) -> HostEvaluator:
        for _ in range(_MAX_SIGN_RERUNS):
            signed = len(focus.signed)
            host = HostEvaluator(program, knowledge, replace(focus, singletons=setup.singletons))
            if prepare is not None:
                prepare(host)
            _run(host, function, setup)
            if len(focus.signed) == signed:
                break
        return host

    setup = Setup()
    host = attempt(setup)
    if focus.skipped and any(launch.indirect for launch in host.launches):
        focus = replace(focus, skipped=frozenset())  # an earlier kernel may write the grid
        host = attempt(setup)
    tried: set[Setup] = set()
    while focus.set_up and (missing := missing_objects(host)):
        for candidate in possible_setups(host, function, setup):
            if candidate not in tried and len(tried) < _MAX_SETUPS_TRIED:
                tried.add(candidate)
                other = attempt(candidate)
                if other.launches and missing_objects(other) < missing:
                    host, setup = other, candidate
                    break
        else:
            break
    return _result(host, function)


def _run(host: HostEvaluator, function: ir.Function, setup: Setup) -> None:
    try:
        run_setup(host, setup)
        host.enter(function)
    except OutOfSteps:
        host.stopped = Gap(host.at, f"the evaluation passed its limit of {host.step_limit} statements")
    except RecursionError:
        host.stopped = Gap(host.at, "the code nests too deeply")
    settle_memory(host)


def _result(host: HostEvaluator, function: ir.Function) -> HostRun:
    resolve = host.resolver()
    launches = [rewritten(launch, resolve) for launch in host.launches] if host.definitions else host.launches
    for launch in launches:
        launch.condition = t.all_of([launch.condition, *(fact.holds for fact in launch.facts)])
    quotients = {resolve(quotient): (resolve(a), resolve(b)) for quotient, (a, b) in host.quotients.items()}
    return HostRun(
        function,
        launches,
        host,
        quotients,
        map_terms(host.lengths, resolve),
        host.enums,
        {resolve(buffer): shape.changed(resolve) for buffer, shape in host.tensors.items()},
        axioms=tuple(map(resolve, host.axioms)),
        parameters=frozenset(host.parameters),
        stopped=host.stopped,
    )
