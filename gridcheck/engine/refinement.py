"""How the judgement of a launch by itself combines with those that are made within its callers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gridcheck.proof.verdict.outcome import Judgement, Outcome, unknown, worst
from gridcheck.report.models import Finding
from gridcheck.report.rules import CORE_RULES, RULES, RUN_RULES

_BEYOND_EXCUSE = "tile-name-mismatch"  # it is about what is written, whoever calls
_OF_TWO_CALLS = "jit-mismatch"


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


def is_unreachable(judgement: Judgement) -> bool:
    return not judgement.kernels and all(outcome.verdict == "n/a" for outcome in judgement.outcomes.values())


def assumes_length(judgement: Judgement) -> bool:
    """Whether it takes on trust something that an allocation would state."""
    return any(assumption.kind == "length" for assumption in judgement.assumptions)


def unsettled(judgement: Judgement) -> frozenset[str]:
    """The rules on which callers could change the answer."""
    if not judgement.kernels:
        return frozenset(RULES)
    outcomes = judgement.outcomes.items()
    open_ = {rule: each for rule, each in outcomes if rule in CORE_RULES and each.verdict == "unknown"}
    hopeless = any(each.lasting for each in open_.values())
    accused = (rule for rule, each in outcomes if any(map(_is_excusable, each.findings)))
    return frozenset([*accused, *(() if hopeless else open_)]) - {_BEYOND_EXCUSE}


def _is_excusable(finding: Finding) -> bool:
    """The overflows that share a cause are those of tensors' sizes, which no caller bounds."""
    return finding.severity == "error" or finding.rule != "index-overflow" or finding.cause is None


def across_calls(judgement: Judgement) -> dict[str, Outcome]:
    """The outcomes that compare two calls on listed values, of which one caller may make only one."""
    outcome = judgement.outcomes.get(_OF_TWO_CALLS)
    return {_OF_TWO_CALLS: outcome} if outcome and any(each.cause for each in outcome.findings) else {}


def refined(alone: Judgement, within: Judgement) -> Judgement:
    """What holds for any caller stands, unless a caller's buffer breaks it. For the rest, the callers decide."""

    def refine(rule: str, own: Outcome, inner: Outcome) -> Outcome:
        if inner.verdict == "failed":
            return inner
        if own.verdict == "proved" or (own.verdict == "n/a" and alone.kernels and not inner.findings):
            return own if alone.kernels else inner
        if rule == _BEYOND_EXCUSE and own.findings:
            return own
        if inner.verdict == "unknown" and not inner.findings and own.findings:
            return replace(_doubted(own, inner.reason, inner.hint), config=inner.config or own.config)
        return inner

    outcomes = {rule: refine(rule, own, within.outcomes.get(rule, own)) for rule, own in alone.outcomes.items()}
    standing = alone if alone.status == "proved" else within
    return Judgement(
        within.kernels or alone.kernels,
        outcomes,
        standing.assumed,
        list(dict.fromkeys((*alone.facts, *within.facts))),
        sorted({*alone.kernel_files, *within.kernel_files}),
        standing.assumptions,
    )


def _doubted(outcome: Outcome, reason: str | None, hint: str | None = None) -> Outcome:
    return Outcome("unknown", [replace(finding, severity="warning") for finding in outcome.findings], reason, hint)


def unaccused(judgement: Judgement) -> Judgement:
    """Without the findings that narrower inputs could excuse."""
    outcomes = judgement.outcomes.items()
    open_ = {
        rule: unknown(each.findings[0].message)
        for rule, each in outcomes
        if each.findings and rule in unsettled(judgement)
    }
    return replace(judgement, outcomes=judgement.outcomes | open_)


def unconfirmed(alone: Judgement, rules: frozenset[str], reason: str) -> Judgement:
    """For callers that could not be followed. They may exclude a witness, though not a fault that needs none."""
    open_ = {rule: each for rule, each in alone.outcomes.items() if rule in rules and each.verdict == "failed"}
    doubts = {rule: _doubted(each, reason) for rule, each in open_.items() if all(f.witness for f in each.findings)}
    return replace(alone, outcomes=alone.outcomes | doubts)


def with_dependents(judgement: Judgement, rules: frozenset[str]) -> frozenset[str]:
    """A rule that is undecided along with a core rule may be decided along with it."""
    outcomes = judgement.outcomes
    if not any(rule in CORE_RULES and rule in outcomes and outcomes[rule].verdict == "unknown" for rule in rules):
        return rules
    undecided = {rule for rule, each in outcomes.items() if each.verdict == "unknown" and not each.findings}
    return rules | (undecided - {*RUN_RULES} if judgement.kernels else undecided)


def still_open(alone: Judgement, inner: Judgement, rules: frozenset[str]) -> frozenset[str]:
    """The rules that the remaining callers could still improve, now that one caller has given `inner`."""

    def severities(judgement: Judgement, rule: str) -> set[str]:
        return {finding.severity for finding in judgement.outcomes[rule].findings}

    def is_final(rule: str) -> bool:
        if own := severities(alone, rule):
            return "error" in severities(inner, rule) or own == severities(inner, rule)
        return inner.status != "proved"

    return frozenset(rule for rule in rules if rule in alone.outcomes and not is_final(rule))
