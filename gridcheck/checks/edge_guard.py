"""edge-guard: a partial tile's bound is missing, or tests the wrong axis."""

from gridcheck.checks import overreads
from gridcheck.checks.coverage import Coverage
from gridcheck.checks.descriptions import outcomes_for
from gridcheck.checks.outcome import Outcome
from gridcheck.checks.subject import Subject

RULE = "edge-guard"


def check(subject: Subject, coverage: Coverage, reads: overreads.Overreads) -> Outcome:
    own = [*outcomes_for(subject, coverage.defects, RULE), *overreads.outcomes_for(subject, reads, RULE)]
    broken = any(defect.cause == "overrun" for defect in coverage.defects)
    return coverage.verdict(own, coverage.overruns, broken)
