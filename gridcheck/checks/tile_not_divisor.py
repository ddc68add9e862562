"""tile-not-divisor: the tile does not divide the extent, and nothing handles the rest."""

from gridcheck.checks import overreads
from gridcheck.checks.coverage import Coverage
from gridcheck.checks.descriptions import outcomes_for
from gridcheck.checks.outcome import Outcome
from gridcheck.checks.subject import Subject

RULE = "tile-not-divisor"


def check(subject: Subject, coverage: Coverage, reads: overreads.Overreads) -> Outcome:
    own = [*outcomes_for(subject, coverage.defects, RULE), *overreads.outcomes_for(subject, reads, RULE)]
    return coverage.verdict(own, coverage.gaps)
