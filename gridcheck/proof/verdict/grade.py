"""How sure a finding is. This is the only place that decides it."""

from __future__ import annotations

from collections.abc import Set
from enum import Enum, auto
from typing import Literal

from gridcheck.proof.verdict.origins import Origin

Grade = Literal["error", "warning", "unknown"]


class Basis(Enum):
    """What a claim that fails rests on."""

    STATED = auto()  # two things that the code says contradict each other
    UNRELATED = auto()  # they do unless some inputs agree, and no code relates those
    INTENT = auto()  # the code may mean to do this


def grade(basis: Basis, origins: Set[Origin]) -> Grade:
    """`origins` are those of the inputs by which a caller could avoid the fault."""
    if Origin.LOST in origins or (basis is Basis.UNRELATED and Origin.STATE in origins):
        return "unknown"
    if basis is Basis.INTENT or origins & {Origin.DATA, Origin.PARAMETER, Origin.STATE}:
        return "warning"
    return "error"
