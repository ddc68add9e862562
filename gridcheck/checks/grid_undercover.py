"""grid-undercover: grid × tile falls short of the extent."""

from gridcheck.checks.coverage import Coverage
from gridcheck.checks.descriptions import outcomes_for, rule_of
from gridcheck.checks.obligations import discharge
from gridcheck.checks.outcome import Outcome
from gridcheck.checks.subject import Subject

RULE = "grid-undercover"


def check(subject: Subject, coverage: Coverage) -> Outcome:
    broken = any(defect.cause != "overrun" and rule_of(defect) != RULE for defect in coverage.defects)
    own = outcomes_for(subject, coverage.defects, RULE) or [discharge(subject, RULE, coverage.shortfalls)]
    return coverage.verdict(own, coverage.gaps, broken)
