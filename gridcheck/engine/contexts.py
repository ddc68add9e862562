"""Judges the launches of a function by themselves and, where that settles too little, within its callers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from gridcheck.budget import OutOfBudget, allowance
from gridcheck.engine.places import Placement, calls_to, placements
from gridcheck.engine.tasks import Task
from gridcheck.host.driver import evaluate
from gridcheck.host.focus import Focus
from gridcheck.ir import nodes as ir
from gridcheck.project.knowledge import Knowledge
from gridcheck.proof.verdict.outcome import Judgement, Outcome, unknown, worst
from gridcheck.records.launch import Step
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.report.rules import CORE_RULES, RULES
from gridcheck.symbolic.evaluator.memory import Gap, Memory

if TYPE_CHECKING:
    from gridcheck.checks.judge import Judge
    from gridcheck.engine.cache.memos import Memos
    from gridcheck.frontend.host.program import HostProgram

MAX_DEPTH = 4
MAX_CONTEXTS = 40
MAX_CALLING_FILES = 24  # each would have to be parsed
_BEYOND_EXCUSE = "tile-name-mismatch"  # it is about what is written, whoever calls

Chain = tuple[ir.Function, ...]  # a function, its caller, that one's caller...


def undecided(reason: str) -> Judgement:
    return Judgement([], {rule: unknown(reason) for rule in RULES})


def joined(judgements: Sequence[Judgement]) -> Judgement:
    """The judgement of a site that must be right in each of several evaluations."""
    if len(judgements) == 1:
        return judgements[0]
    rules = dict.fromkeys(rule for each in judgements for rule in each.outcomes)
    return Judgement(
        sorted({name for each in judgements for name in each.kernels}),
        {rule: worst(each.outcomes[rule] for each in judgements if rule in each.outcomes) for rule in rules},
        sorted({axis for each in judgements for axis in each.assumed}),
        list(dict.fromkeys(fact for each in judgements for fact in each.facts)),
        sorted({path for each in judgements for path in each.kernel_files}),
        sorted({assumption for each in judgements for assumption in each.assumptions}),
    )


def _is_unreachable(judgement: Judgement) -> bool:
    return not judgement.kernels and all(outcome.verdict == "n/a" for outcome in judgement.outcomes.values())


def _refined(alone: Judgement, within: Judgement) -> Judgement:
    """What holds for any caller stands. For the rest, the callers that exist decide."""

    def refine(rule: str, own: Outcome, inner: Outcome) -> Outcome:
        if own.verdict == "proved" or (own.verdict == "n/a" and alone.kernels and not inner.findings):
            return own if alone.kernels else inner
        if rule == _BEYOND_EXCUSE and own.findings:
            return own
        if inner.verdict == "unknown" and not inner.findings and own.findings:
            doubted = [replace(finding, severity="warning") for finding in own.findings]
            return Outcome("unknown", doubted, inner.reason, inner.hint)
        return inner

    outcomes = {rule: refine(rule, own, within.outcomes.get(rule, own)) for rule, own in alone.outcomes.items()}
    return Judgement(
        within.kernels or alone.kernels,
        outcomes,
        alone.assumed if alone.status == "proved" else within.assumed,
        list(dict.fromkeys((*alone.facts, *within.facts))),
        sorted({*alone.kernel_files, *within.kernel_files}),
        within.assumptions or alone.assumptions,
    )


class Contexts:
    """The evaluations that one task makes."""

    def __init__(
        self, program: HostProgram, knowledge: Knowledge, tests: Collection[str], task: Task, memos: Memos | None = None
    ) -> None:
        self._program, self._knowledge, self._tests = program, knowledge, tests
        self.wrappers = frozenset(task.wrappers) - {task.key}
        self._launchers = frozenset(task.launchers)
        self._runs: dict[Chain, HostRun] = {}
        self._memos = memos
        self._spent = 0

    def run(self, chain: Chain) -> HostRun:
        if chain not in self._runs:
            wanted = frozenset(function.key for function in chain)
            focus = Focus(wanted, self.wrappers, self._launchers, goal=chain[-2].key if len(chain) > 1 else "")
            try:
                with allowance("following the host code"):
                    self._runs[chain] = evaluate(self._program, self._knowledge, chain[-1], focus)
            except OutOfBudget as error:
                self._runs[chain] = HostRun(chain[-1], [], Memory(), stopped=Gap(chain[-1].at, str(error)))
        return self._runs[chain]

    def sites(self, chain: Chain) -> dict[Step, list[Placement]]:
        """The launches of the chain's first function, when it is reached through the others."""
        keys = {function.key for function in chain}
        found: dict[Step, list[Placement]] = {}
        for placement in placements(self.run(chain), self.wrappers):
            if placement.owner == chain[0].key and keys <= {step.key for step in placement.launch.stack}:
                found.setdefault(placement.site, []).append(placement)
        return found

    def starts(self, chain: Chain) -> list[Chain]:
        """The function alone, or with each way to it from an entry that is declared to cover it."""
        callers = self.callers(chain) if self._knowledge.is_covered(chain[-1].name) and len(chain) <= MAX_DEPTH else []
        return [start for caller in callers for start in self.starts((*chain, caller))] or [chain]

    def judge(self, judge: Judge, starts: list[Chain], site: Step) -> Judgement | None:
        """None if no input reaches the site."""
        self._spent = 0
        found = ((chain, self._judge_in(judge, chain, site)) for chain in starts)
        results = [self._with_callers(judge, chain, site, alone) or alone for chain, alone in found if alone]
        return joined(results) if results else None

    def _judge_in(self, judge: Judge, chain: Chain, site: Step, rules: Collection[str] = RULES) -> Judgement | None:
        run, judgements = self.run(chain), []
        for placement in self.sites(chain).get(site, ()):
            try:
                with allowance("the proof"):
                    if self._memos is None:
                        judgements.append(
                            judge.judge(*specialize(run, placement.launch, placement.held), site, only=rules)
                        )
                    else:
                        judgements.append(self._memos.judgement(run, placement, rules))
            except OutOfBudget as error:
                judgements.append(undecided(str(error)))
        judgements = [each for each in judgements if not _is_unreachable(each)]
        if run.stopped is not None:
            judgements.append(undecided(run.stopped.reason))
        return joined(judgements) if judgements else None

    def callers(self, chain: Chain) -> list[ir.Function]:
        """Every caller outside the tests, or none if the function can also be reached in a way that is not seen."""
        function = chain[-1]
        if function.virtual or self._knowledge.is_entry(function.name):
            return []
        if len(self._program.files_naming(function.short_name.partition(":")[0])) > MAX_CALLING_FILES:
            return []
        keys = {link.key for link in chain}
        callers = [c for c in self._program.callers(function) if c.at.path not in self._tests and c.key != function.key]
        if any(caller.key in keys or not calls_to(caller, [function.key]) for caller in callers):
            return []
        return [] if callers and self._program.referring_globals(function) else callers

    def tested(self, judge: Judge, function: ir.Function, sites: Collection[Step]) -> set[str]:
        """The kernels that the function launches when a test calls it, directly or not."""
        names: set[str] = set()
        chains: list[Chain] = (
            [(function,)] if self._tests and (function.at.path in self._tests or not self._knowledge.entries) else []
        )
        for chain in islice(chains, MAX_CONTEXTS):
            callers = self._program.callers(chain[-1]) if len(chain) <= MAX_DEPTH else []
            longer = [(*chain, caller) for caller in callers if caller not in chain and caller.body is not None]
            chains += longer
            # A helper within a test is told its tile by the test, so it counts only if nothing calls it.
            if chain[-1].at.path in self._tests and not longer:
                found = (self._judge_in(judge, chain, site, ["missing-kernel"]) for site in sites)
                names.update(name for judgement in found if judgement for name in judgement.kernels)
        return names

    def _unsettled(self, judgement: Judgement) -> frozenset[str]:
        """The rules on which callers could change the answer."""
        if not judgement.kernels:
            return frozenset(RULES)
        # Under a profile the sizes are a tensor's, which no caller bounds.
        final = {_BEYOND_EXCUSE, "index-overflow"} if self._knowledge.entries else {_BEYOND_EXCUSE}
        outcomes = judgement.outcomes.items()
        undecided = {rule: each for rule, each in outcomes if rule in CORE_RULES and each.verdict == "unknown"}
        hopeless = any(each.lasting for each in undecided.values())
        return (
            frozenset([*(rule for rule, each in outcomes if each.findings), *(() if hopeless else undecided)]) - final
        )

    def _with_callers(
        self, judge: Judge, chain: Chain, site: Step, alone: Judgement, rules: Collection[str] = RULES
    ) -> Judgement | None:
        """None if no caller reaches the site."""
        open_ = self._unsettled(alone).intersection(rules)
        callers = self.callers(chain) if open_ and len(chain) <= MAX_DEPTH else []
        unread = any(caller.body is None or caller.body.damage for caller in callers)
        if not callers or unread or self._spent + len(callers) > MAX_CONTEXTS:
            return alone
        self._spent += len(callers)
        results: list[Judgement] = []
        for caller in callers:
            longer = (*chain, caller)
            inner = self._judge_in(judge, longer, site, _with_dependents(alone, open_)) if open_ else None
            if inner and (inner := self._with_callers(judge, longer, site, _refined(alone, inner), open_)):
                asked = _with_dependents(alone, open_)
                results.append(replace(inner, outcomes={r: o for r, o in inner.outcomes.items() if r in asked}))
                open_ = _still_open(alone, inner, open_) if alone.kernels else open_
        if not results:
            return None
        within = joined(results)
        return replace(
            within, kernels=within.kernels if open_ else alone.kernels, outcomes=alone.outcomes | within.outcomes
        )


def _with_dependents(judgement: Judgement, rules: frozenset[str]) -> frozenset[str]:
    """A rule that is undecided because a core rule is may be decided along with it."""
    reasons = {judgement.outcomes[rule].reason for rule in rules.intersection(judgement.outcomes)} - {None}
    return rules | {rule for rule, outcome in judgement.outcomes.items() if outcome.reason in reasons}


def _still_open(alone: Judgement, inner: Judgement, rules: frozenset[str]) -> frozenset[str]:
    """The rules that the remaining callers could still improve, now that one caller has given `inner`."""

    def severities(judgement: Judgement, rule: str) -> set[str]:
        return {finding.severity for finding in judgement.outcomes[rule].findings}

    def is_final(rule: str) -> bool:
        if own := severities(alone, rule):
            return "error" in severities(inner, rule) or own == severities(inner, rule)
        return inner.status != "proved"

    return frozenset(rule for rule in rules if rule in alone.outcomes and not is_final(rule))
