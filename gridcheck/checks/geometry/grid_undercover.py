"""grid-undercover: grid × tile falls short of the extent."""

from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.wording import outcomes_for, rule_of
from gridcheck.proof.verdict.obligations import discharge, if_violated
from gridcheck.proof.verdict.outcome import Outcome
from gridcheck.proof.verdict.subject import Subject

RULE = "grid-undercover"


def check(subject: Subject, coverage: Coverage) -> Outcome:
    broken = any(defect.cause != "overrun" and rule_of(defect) != RULE for defect in coverage.defects)
    own = outcomes_for(subject, coverage.defects, RULE) or [discharge(subject, RULE, coverage.shortfalls)]
    if not own[0].findings and (unread := if_violated(subject, RULE, coverage.unread)):
        own.append(unread)
    return coverage.verdict(own, coverage.gaps, broken)
