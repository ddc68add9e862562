"""Judges the launches of a function by themselves, and then within the callers that bound or allocate its inputs."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from gridcheck import budget
from gridcheck.engine.bound_buffers import binds_allocation, binds_one_twice, measured_slots
from gridcheck.engine.callers import CallGraph, Chain, is_damaged
from gridcheck.engine.passed import admitted_values
from gridcheck.engine.places import Placement, placements
from gridcheck.engine.refinement import (
    across_calls,
    assumes_length,
    is_unreachable,
    joined,
    refined,
    still_open,
    unaccused,
    unconfirmed,
    undecided,
    unsettled,
    with_dependents,
)
from gridcheck.engine.tasks import Subclass, Task
from gridcheck.host.driver import evaluate
from gridcheck.host.focus import Focus
from gridcheck.host.setup.plan import Setup
from gridcheck.host.writers import nodes_of
from gridcheck.ir import nodes as ir
from gridcheck.project.knowledge import Knowledge
from gridcheck.proof.verdict.outcome import Judgement, Outcome, worst
from gridcheck.records.launch import Step
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.report.models import Finding
from gridcheck.report.rules import LENGTH_RULES, RULES
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap

if TYPE_CHECKING:  # The process that only lists tasks does without the rules.
    from gridcheck.checks.judge import Judge
    from gridcheck.engine.cache.memos import Memos

# Parts of a launch's budget. An error, or a kernel that is not known yet, is worth all of it.
_STEPS_TO_DECIDE = 400_000
_STEPS_TO_FIND_ALLOCATIONS = 30_000  # for each caller; most proofs ask for this, and few gain by it
_STEPS_FOR_A_CALLER = 700_000  # one that takes more is a whole forward pass, and seldom ends
_STEPS_FOR_TESTS = 300_000
_MOST_ALLOCATING_CALLERS = 6
_LARGE_CALLER = 1_500  # nodes of IR, which those steps would not get through
_HOST_STAGE = "following the host code"


def site_of(subclass: Subclass) -> Step:
    return Step(subclass.name, subclass.name, ir.Location(subclass.path, subclass.line))


class Contexts:
    """The evaluations that one task makes."""

    def __init__(self, graph: CallGraph, knowledge: Knowledge, task: Task, memos: Memos | None = None) -> None:
        self._graph, self._knowledge, self._memos = graph, knowledge, memos
        self.wrappers = frozenset(wrapper.key for wrapper in task.wrappers) - {task.key}
        self.slots = frozenset(each.slot for each in task.wrappers if each.slot and each.key != task.key)
        self._launchers = frozenset(task.launchers)
        self._own_site = task.subclass and site_of(task.subclass)
        self._setups: list[Setup] = []
        self._runs: dict[Chain, HostRun] = {}
        self._sites: dict[Chain, dict[Step, list[Placement]]] = {}
        self._too_dear: dict[Chain, float] = {}  # the steps that did not suffice to evaluate each

    def start(self, function: ir.Function) -> list[Chain]:
        """Evaluates the function for all its launches together, under an allowance of its own."""
        starts = self._graph.from_entries((function,))
        for chain in starts:
            try:
                with budget.allowance(_HOST_STAGE):
                    self.run(chain)
            except budget.OutOfBudget as error:
                self._runs[chain] = HostRun(chain[-1], [], stopped=Gap(chain[-1].at, str(error)))
        return starts

    def run(self, chain: Chain) -> HostRun:
        if chain not in self._runs:
            most = _STEPS_FOR_A_CALLER if len(chain) > 1 else budget.LAUNCH_STEPS
            with budget.at_most(most), budget.stage(_HOST_STAGE):
                account = budget.current()
                if account.left <= 2 * self._too_dear.get(chain, -1):
                    raise budget.OutOfBudget(account)
                self._too_dear[chain] = account.left
                self._runs[chain] = evaluate(self._graph.program, self._knowledge, chain[-1], self._focus(chain))
        return self._runs[chain]

    def _focus(self, chain: Chain) -> Focus:
        wanted = frozenset(function.key for function in chain)
        goal = chain[-2].key if len(chain) > 1 else ""
        focus = Focus(wanted, self.wrappers, self._launchers, goal=goal, slots=self.slots, setups=self._setups)
        return replace(focus, goal="", own_class=self._graph.own_class) if self._own_site else focus

    def sites(self, chain: Chain) -> dict[Step, list[Placement]]:
        """The launches of the chain's first function, when it is reached through the others."""
        if chain not in self._sites:
            keys = {function.key for function in chain}
            found: dict[Step, list[Placement]] = {}
            for placement in placements(self.run(chain), self.wrappers):
                if placement.owner == chain[0].key and keys <= {step.key for step in placement.launch.stack}:
                    site = self._own_site or placement.site
                    found.setdefault(site, []).append(placement._replace(site=site))
            self._sites[chain] = found
        return self._sites[chain]

    def judge(self, judge: Judge, starts: list[Chain], site: Step) -> Judgement | None:
        """None if no input reaches the site."""
        with budget.allowance("the proof"):
            try:
                found = [(chain, self._judge_in(judge, chain, site)) for chain in starts]
            except budget.OutOfBudget as error:
                return undecided(str(error))
            results = [self._admitted(judge, chain, site, alone) for chain, alone in found if alone]
        return joined(results) if results else None

    def tested(self, judge: Judge, function: ir.Function, sites: Collection[Step]) -> set[str]:
        """The kernels that the function launches when a test calls it, directly or not."""
        names: set[str] = set()
        with budget.allowance("following the tests", _STEPS_FOR_TESTS * len(sites)), suppress(budget.OutOfBudget):
            for chain in self._graph.from_tests(function):
                found = (self._judge_in(judge, chain, site, ["missing-kernel"]) for site in sites)
                names.update(name for judgement in found if judgement for name in judgement.kernels)
        return names

    def _judge_in(self, judge: Judge, chain: Chain, site: Step, rules: Collection[str] = RULES) -> Judgement | None:
        return self._judge_all(judge, self.run(chain), self.sites(chain).get(site, []), rules)

    def _judge_again(
        self, judge: Judge, chain: Chain, site: Step, alone: Judgement, rules: frozenset[str]
    ) -> Judgement | None:
        """Within a caller, which may get there in several ways. One that bears a finding out settles its rule."""
        run, found = self.run(chain), []
        for placement in self.sites(chain).get(site, []):
            if rules and (inner := self._judge_all(judge, run, [placement], with_dependents(alone, rules))):
                found.append(inner)
                rules = still_open(alone, refined(alone, inner), rules) if alone.findings else rules
        return joined(found) if found else self._judge_all(judge, run, [], rules)

    def _judge_all(
        self, judge: Judge, run: HostRun, placed: list[Placement], rules: Collection[str]
    ) -> Judgement | None:
        judgements = []
        for placement in placed:
            if self._memos is None:
                site, _, launch, held = placement
                judgements.append(judge.judge(*specialize(run, launch, held), site, only=rules))
            else:
                judgements.append(self._memos.judgement(run, placement, rules))
        judgements = [each for each in judgements if not is_unreachable(each)]
        if run.stopped is not None:
            judgements.append(undecided(run.stopped.reason))
        return joined(judgements) if judgements else None

    def _admitted(self, judge: Judge, chain: Chain, site: Step, alone: Judgement) -> Judgement:
        """The judgement on the inputs that the program admits."""
        if alone.kernels and not alone.findings and all(each.launch.gaps for each in self.sites(chain).get(site, ())):
            return alone  # The code that could not be followed is the same for every caller.
        standing: dict[str, Outcome] = {}
        if alone.findings and self._graph.extensions(chain):
            # What a set-up is given holds in every caller, and may spare evaluating them.
            bounded = self._with_passed_values(judge, chain, site, alone, unsettled(alone))
            standing = across_calls(bounded) if bounded is not alone else {}
            alone = alone if bounded.findings else bounded
        pressing = alone.status == "failed" or not alone.kernels
        with budget.at_most(budget.LAUNCH_STEPS if pressing else _STEPS_TO_DECIDE):
            result = self._with_callers(judge, chain, site, alone) or alone
        result = replace(result, outcomes=result.outcomes | standing)
        with budget.at_most(_STEPS_TO_DECIDE), suppress(budget.OutOfBudget):
            for finding in self._refusals(judge, chain, site):
                outcome = worst([Outcome("failed", [finding]), result.outcomes.get(finding.rule, Outcome("n/a"))])
                result = replace(result, outcomes=result.outcomes | {finding.rule: outcome})
        if result.status == "proved" and (assumes_length(result) or not self.run(chain).tensors):
            with budget.at_most(_STEPS_TO_DECIDE), suppress(budget.OutOfBudget):
                return self._with_allocations(judge, chain, site, result) or result
        return result

    def _refusals(self, judge: Judge, chain: Chain, site: Step) -> Iterator[Finding]:
        """The callers whose buffers the chain's own checks of a length turn away."""
        from gridcheck.checks.geometry import refused_length as refused

        if any(refused.checks_a_length(self.run(chain), each.launch) for each in self.sites(chain).get(site, ())):
            for longer in filter(
                self._is_cheap, sorted(self._graph.extensions(chain), key=_size)[:_MOST_ALLOCATING_CALLERS]
            ):
                opened = refused.with_open_lengths(
                    self._graph.program, self._knowledge, longer[-1], self._focus(longer)
                )
                for placement in (each for each in placements(opened.run, self.wrappers) if each.site == site):
                    yield from refused.refusals(opened, placement.launch, site, judge.subject)
                if not opened.lengths:
                    yield from self._refusals(judge, longer, site)

    def _with_callers(
        self, judge: Judge, chain: Chain, site: Step, alone: Judgement, rules: Collection[str] = RULES
    ) -> Judgement | None:
        """Settles what is open by each caller in turn. None if no caller reaches the site."""
        open_ = unsettled(alone).intersection(rules)
        longer = self._graph.extensions(chain) if open_ else []
        if not longer:
            return self._with_passed_values(judge, chain, site, alone, open_) if open_ else alone
        results: list[Judgement] = []
        unfollowed = None
        for each in sorted(longer, key=_size):
            asked = with_dependents(alone, open_)
            try:
                followed = open_ and not is_damaged(each[-1])
                inner = self._judge_again(judge, each, site, alone, open_) if followed else None
            except budget.OutOfBudget:
                unfollowed = each[-1]
                break
            unfollowed = each[-1] if is_damaged(each[-1]) else unfollowed
            if inner and (inner := self._with_callers(judge, each, site, refined(alone, inner), open_)):
                results.append(replace(inner, outcomes={r: o for r, o in inner.outcomes.items() if r in asked}))
                open_ = still_open(alone, inner, open_) if alone.kernels else open_
        if unfollowed is not None and open_:
            rest = unconfirmed(alone, open_, f"its caller {unfollowed.name} could not be followed")
            asked = with_dependents(alone, open_)
            results.append(replace(rest, outcomes={r: o for r, o in rest.outcomes.items() if r in asked}))
        if not results:
            return None
        within = joined(results)
        if not open_:  # some callers were left out, so what they launch and assume is as without them
            within = replace(
                within, kernels=alone.kernels, assumptions=sorted({*alone.assumptions, *within.assumptions})
            )
        return replace(within, outcomes=alone.outcomes | within.outcomes)

    def _with_passed_values(
        self, judge: Judge, chain: Chain, site: Step, alone: Judgement, rules: frozenset[str]
    ) -> Judgement:
        """The judgement on the constants that callers, or else tests, pass to the chain and its set-ups."""
        run, placed = self.run(chain), self.sites(chain).get(site, [])
        narrowed = [
            each._replace(held=t.both(each.held, admitted_values(self._graph, run, each.launch))) for each in placed
        ]
        if narrowed != placed:
            with suppress(budget.OutOfBudget):
                inner = self._judge_all(judge, run, narrowed, with_dependents(alone, rules))
                if inner and any(each.held.kinds & t.LOST for each in narrowed):
                    alone = unaccused(alone)  # No witness is known to be among the values that the tests choose.
                return refined(alone, inner) if inner else alone
        return alone

    def _with_allocations(self, judge: Judge, chain: Chain, site: Step, alone: Judgement) -> Judgement | None:
        """A proof, held against the lengths that callers allocate or check. None if none reaches it."""
        longer = sorted(self._graph.extensions(chain), key=_size)
        results = [alone] if not 0 < len(longer) <= _MOST_ALLOCATING_CALLERS else []
        for each in longer[:_MOST_ALLOCATING_CALLERS]:
            inner = self._with_allocations_of(judge, each, site, alone) if self._is_cheap(each) else alone
            if inner and inner.status == "failed":
                return inner
            results += [inner] if inner else []
        trusted = {assumption for each in results for assumption in each.assumptions}
        return replace(alone, assumptions=sorted(trusted)) if results else None

    def _is_cheap(self, chain: Chain) -> bool:
        if not is_damaged(chain[-1]) and _size(chain) <= _LARGE_CALLER:
            with budget.at_most(_STEPS_TO_FIND_ALLOCATIONS), suppress(budget.OutOfBudget):
                return self.run(chain).stopped is None
        return False

    def _with_allocations_of(self, judge: Judge, chain: Chain, site: Step, alone: Judgement) -> Judgement | None:
        """Only an error breaks the proof, since fewer inputs cannot make it less true."""
        placed = self.sites(chain).get(site, [])
        twice = any(map(binds_one_twice, placed))
        known = measured_slots(self.run(chain[:-1]), self.sites(chain[:-1]).get(site, ()))
        told = not known.issuperset(measured_slots(self.run(chain), placed))
        allocated = assumes_length(alone) and any(binds_allocation(self.run(chain), each) for each in placed)
        if not (twice or told or allocated):
            return self._with_allocations(judge, chain, site, alone) if placed else None
        rules = {*LENGTH_RULES, "write-race"} if twice else LENGTH_RULES
        inner = self._judge_in(judge, chain, site, rules)
        if inner and inner.status == "failed":
            inner = self._with_callers(judge, chain, site, inner, rules)
        if inner and inner.status == "failed":
            errors = {rule: outcome for rule, outcome in inner.outcomes.items() if outcome.verdict == "failed"}
            return refined(alone, replace(inner, kernels=alone.kernels, outcomes=errors))
        if inner and inner.status == "proved":
            alone = replace(alone, assumptions=inner.assumptions)
            return self._with_allocations(judge, chain, site, alone) if assumes_length(alone) else alone
        return inner and alone


def _size(chain: Chain) -> int:
    return len(nodes_of(chain[-1]))
