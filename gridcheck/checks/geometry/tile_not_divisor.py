"""tile-not-divisor: the tile does not divide the extent, and nothing handles the rest."""

from gridcheck.proof.coverage import overreads
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.wording import outcomes_for
from gridcheck.proof.verdict.outcome import Outcome
from gridcheck.proof.verdict.subject import Subject

RULE = "tile-not-divisor"


def check(subject: Subject, coverage: Coverage, reads: overreads.Overreads) -> Outcome:
    own = [*outcomes_for(subject, coverage.defects, RULE), *overreads.outcomes_for(subject, reads, RULE)]
    return coverage.verdict(own, coverage.gaps)
