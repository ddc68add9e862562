"""Runs a set-up, taken to succeed and to run for the first time."""

from __future__ import annotations

from collections.abc import Collection
from itertools import zip_longest

from gridcheck.host.effects import callees
from gridcheck.host.evaluator import HostEvaluator, argument_names
from gridcheck.host.setup.lasting import keep_what_lasts
from gridcheck.host.setup.plan import Setup
from gridcheck.host.virtuals import class_name, is_kind_of, lineages
from gridcheck.host.writers import assigned_by, last_word, only_releases
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import BOOL, IntType
from gridcheck.records.launch import THIS
from gridcheck.records.run import Premise
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.evaluator.statements import OutOfSteps
from gridcheck.symbolic.rewrite import Rewriter, assuming
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import map_terms

_SETUP_STEPS = 30_000
_ALL_SETUP_STEPS = 30_000  # after which no further function is begun
_SETTING_STEPS = 1_500


def run_setup(host: HostEvaluator, setup: Setup) -> None:
    ran: dict[str, ir.Function] = {}
    limit = host.step_limit
    host.setting_up = True
    for function in _in_order(setup.functions):
        if host.steps > _ALL_SETUP_STEPS:
            host.focus.too_long.add(function.key)
        elif not only_releases(function) and (function.key not in ran or _runs_again(host, setup, function, ran)):
            before, made = host.checkpoint(), host.pipelines_made + len(host.metal.allocations)
            host.inlined, host.last_made_under = {}, ()
            _run_one(host, setup, function, _SETTING_STEPS if function in setup.settings else _SETUP_STEPS)
            made_objects = host.pipelines_made + len(host.metal.allocations) > made
            if host.state.alive and (
                made_objects or setup.queues or function.constructor or function in setup.settings
            ):
                ran |= host.inlined
                host.ran_before.append(function)
                _take_as_succeeded(host)
            else:
                host.roll_back(before)
    host.setup_failed = not host.focus.too_long.isdisjoint(function.key for function in setup.functions)
    host.setting_up, host.step_limit = False, host.steps + limit
    keep_what_lasts(host, ran, setup)
    for recorded in (host.gaps, host.metal.computed_slots, host.metal.launches, host.caches.missed):
        recorded.clear()
    for met in (host.parameters, host.instances, host.numbers_read, host.made_records):
        met.clear()


def _in_order(functions: Collection[ir.Function]) -> list[ir.Function]:
    """Initializers come first. A function that another calls comes last, and so is run only where that one does."""
    called = {callee.key for function in functions for callee in callees(function) if callee.key != function.key}
    return sorted(functions, key=lambda function: (function.key in called, not _is_initializer(function)))


def _is_initializer(function: ir.Function) -> bool:
    return function.constructor or (function.message and function.word.startswith("init"))


def _runs_again(host: HostEvaluator, setup: Setup, function: ir.Function, ran: Collection[str]) -> bool:
    """Whether a setter that the set-up has called may be given other numbers by another caller."""
    told = function in setup.settings and any(isinstance(each, IntType) for each in function.parameter_types)
    return told and not _is_initializer(function) and any(c.key not in ran for c in host.program.callers(function))


def _run_one(host: HostEvaluator, setup: Setup, function: ir.Function, steps: int) -> None:
    """A subclass's method runs for its own objects. One that replaces what another stored may or may not have run."""
    lineage = lineages(host.program, last_word(host.owner)).get(class_name(function.owner), ())
    applies = is_kind_of(host, THIS, lineage)
    names = dict(setup.alike).get(function, ())
    if names:
        listed = ", ".join(f"`{name}`" for name in names if name)
        host.premises[Premise(f"`{function.short_name}` was last given the same {listed}", function.at)] = None

    def run_where(condition: Term) -> None:
        pairs = zip_longest(names, argument_names(function))
        given = [shared or f"{function.word}:{own}" for shared, own in pairs]
        host.branch(condition, lambda: host.enter(function, given), lambda: None)

    before, host.step_limit = host.checkpoint(), host.steps + steps
    host.replaced_earlier, host.stored_earlier = False, host.stored.copy()
    try:
        run_where(applies)
        if host.replaced_earlier:
            host.roll_back(before)
            run_where(t.both(applies, t.truth(host.integer_input(f"after {function.word}", BOOL, t.INPUT, ()))))
    except OutOfSteps:
        host.focus.too_long.add(function.key)
        host.state.alive = False


def _take_as_succeeded(host: HostEvaluator) -> None:
    """The path on which the last object was made is taken, as far as no input of the launch decides it.

    An unknown check has passed, or nothing would be launched. A test of what the set-up then overwrites, such as a
    capacity, only skips the work if an earlier call has done it.
    """
    overwritten = frozenset().union(*map(assigned_by, host.inlined.values()))

    def is_about_earlier_calls(part: Term) -> bool:
        return any((slot.record, slot.name) in overwritten for slot in host.slots_of(part))

    parts = (part for condition in host.last_made_under for part in t.conjuncts(condition))
    checks = [part for part in parts if part.kinds & t.LOST or is_about_earlier_calls(part)]
    settle = Rewriter(assuming(checks))
    state = State(map_terms(host.state.heap, settle) if checks else host.state.heap)
    for condition in map(settle, host.state.path):
        state.assume(t.all_of(part for part in t.conjuncts(condition) if not part.kinds & t.LOST))
    host.state = state
