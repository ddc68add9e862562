"""grid-overrun: surplus threadgroups or threads write unguarded."""

from gridcheck.checks.coverage import Coverage
from gridcheck.checks.descriptions import outcomes_for, rule_of
from gridcheck.checks.outcome import Outcome
from gridcheck.checks.subject import Subject

RULE = "grid-overrun"


def check(subject: Subject, coverage: Coverage) -> Outcome:
    broken = any(defect.cause == "overrun" and rule_of(defect) != RULE for defect in coverage.defects)
    return coverage.verdict(outcomes_for(subject, coverage.defects, RULE), coverage.overruns, broken)
