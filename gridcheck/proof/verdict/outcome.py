"""What one rule, and all rules together, say about a launch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gridcheck.report.models import Assumption, Finding, ReliedFact, Status, Verdict
from gridcheck.report.rules import CORE_RULES

_WORST_FIRST: tuple[Verdict, ...] = ("failed", "unknown", "tested", "proved", "n/a")


@dataclass
class Outcome:
    """`failed` comes with an error. A warning alone leaves the rule `unknown`."""

    verdict: Verdict
    findings: list[Finding] = field(default_factory=list)
    reason: str | None = None
    hint: str | None = None
    lasting: bool = False  # it is unknown for a reason that knowing the callers would not remove
    config: str | None = None  # the lines that would settle it


def proved() -> Outcome:
    return Outcome("proved")


def not_applicable() -> Outcome:
    return Outcome("n/a")


def unknown(reason: str, hint: str | None = None, config: str | None = None) -> Outcome:
    return Outcome("unknown", [], reason, hint, config=config)


def beyond_reach(reason: str) -> Outcome:
    return Outcome("unknown", [], reason, lasting=True)


def found(finding: Finding, config: str | None = None) -> Outcome:
    if finding.severity == "error":
        return Outcome("failed", [finding])
    return Outcome("unknown", [finding], finding.message, finding.help, config=config)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The outcome of a rule that must hold in each of several cases."""
    listed = sorted(outcomes, key=lambda outcome: _WORST_FIRST.index(outcome.verdict))
    if not listed:
        return not_applicable()
    first = listed[0]
    findings = [finding for outcome in listed for finding in outcome.findings]
    return replace(first, findings=findings, lasting=first.lasting and not findings)


@dataclass
class Judgement:
    """Every rule's outcome on one evaluated launch. `kernel_files` are absolute."""

    kernels: list[str]
    outcomes: dict[str, Outcome]
    assumed: list[str] = field(default_factory=list)
    facts: list[ReliedFact] = field(default_factory=list)
    kernel_files: list[str] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [finding for outcome in self.outcomes.values() for finding in outcome.findings]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """A warning leaves a core rule unknown, and with it the launch. Any other rule has found what it looks for."""
        return {
            rule: "failed" if outcome.findings and rule not in CORE_RULES else outcome.verdict
            for rule, outcome in self.outcomes.items()
        }

    @property
    def obstacle(self) -> Outcome | None:
        """The first core rule that is undecided."""
        rules = ("missing-kernel", *CORE_RULES)
        outcomes = (self.outcomes[rule] for rule in rules if rule in self.outcomes)
        undecided = [outcome for outcome in outcomes if outcome.verdict == "unknown"]
        return next((outcome for outcome in undecided if outcome.findings), next(iter(undecided), None))

    @property
    def status(self) -> Status:
        if any(finding.severity == "error" for finding in self.findings):
            return "failed"
        return "proved" if self.kernels and self.obstacle is None else "unknown"
