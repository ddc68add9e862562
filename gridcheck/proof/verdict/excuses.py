"""The precondition by which a caller that is not in view could avoid a fault."""

from __future__ import annotations

from collections.abc import Collection, Set
from dataclasses import dataclass

from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.verdict.grade import Basis, Grade, grade
from gridcheck.proof.verdict.origins import origins_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.show import brief, show
from gridcheck.symbolic.terms import Term

_GRAINS = (4, 32, 256, 1024)


@dataclass(frozen=True)
class Excuse:
    """`inputs` are those that the precondition is about. With none, nothing excuses the fault."""

    basis: Basis = Basis.STATED
    inputs: Collection[Term] = ()
    precondition: str | None = None
    condition: Term | None = None  # the precondition itself, where it is more than words

    def grade(self, subject: Subject, context: Term) -> Grade:
        return grade(self.basis, origins_of(subject, context, self.inputs))


def even_sizes(
    pairing: Pairing, context: Term, fault: Term, sizes: Set[Term], grains: Collection[int] = _GRAINS
) -> Excuse | None:
    """The fault needs a size that is no multiple of a power of two."""
    listed = sorted(sizes, key=show)
    for grain in grains if listed else ():
        even = t.all_of(t.equal(floor_mod(size, t.const(grain)), 0) for size in listed)
        if pairing.solver.possible(context, even) and not pairing.solver.possible(context, fault, even):
            return Excuse(Basis.STATED, listed, " and ".join(f"{brief(size)} % {grain} == 0" for size in listed), even)
    return None


def unrelated_sizes(context: Term, reach: Set[Term], room: Set[Term]) -> Excuse | None:
    """How far the kernel goes and how much room there is come from different inputs, which no test compares."""
    compared = [sizes_in(test.args[0]) for test in t.conjuncts(context) if test.op in ("ge", "eq")]

    def is_tied(size: Term, others: Set[Term]) -> bool:
        return size in others or any(size in test and not test.isdisjoint(others) for test in compared)

    loose = {size for size in reach if not is_tied(size, room)} | {size for size in room if not is_tied(size, reach)}
    if not loose:
        return None
    names = ", ".join(sorted(map(brief, loose)))
    return Excuse(Basis.UNRELATED, loose, f"that there is room for what {names} may be")
