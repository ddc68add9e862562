"""edge-guard: a partial tile's bound is missing, or tests the wrong axis."""

from gridcheck.proof.coverage import overreads
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.wording import outcomes_for
from gridcheck.proof.verdict.outcome import Outcome
from gridcheck.proof.verdict.subject import Subject

RULE = "edge-guard"


def check(subject: Subject, coverage: Coverage, reads: overreads.Overreads) -> Outcome:
    own = [*outcomes_for(subject, coverage.defects, RULE), *overreads.outcomes_for(subject, reads, RULE)]
    broken = any(defect.cause == "overrun" for defect in coverage.defects)
    return coverage.verdict(own, coverage.overruns, broken)
