"""Sizes that a proof treats as one input, though the code reads them from a buffer or from two objects."""

from __future__ import annotations

from gridcheck.link.pairing import Pairing
from gridcheck.proof.verdict.origins import Origin, origin_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import terms_of
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import substitute, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term


def with_stand_ins(subject: Subject, pairing: Pairing) -> Pairing:
    launched = symbols(*pairing.grid)
    if not any(symbol.kinds & t.DATA or symbol.role is Role.FIELD for symbol in launched):
        return pairing
    stored = symbols(*(pairing.bind(term) for store in pairing.footprint.outputs for term in terms_of(store)))
    known: dict[Term, Term] = {}
    for symbol in launched:
        if symbol.kinds & t.DATA and symbol in stored:
            # A count that both the grid and a guard read is the same word, whatever it holds.
            known[symbol] = t.symbol(f"{show(symbol)}#count", symbol.lo, symbol.hi, t.INPUT)
            subject.counts.add(known[symbol])
        elif symbol not in stored and (twin := _twin(subject, pairing, symbol, {*stored} - {*launched})):
            known[symbol] = twin
            subject.assume("length", f"{show(symbol)} equals {show(twin)}: no code in view compares them")
    if not known:
        return pairing
    return pairing.within(substitute(pairing.context, known), known)


def _twin(subject: Subject, pairing: Pairing, symbol: Term, stored: set[Term]) -> Term | None:
    """The same field of another object, such as the width of the output beside that of the input."""
    twins = [other for other in stored if other.role is Role.FIELD is symbol.role and other.name == symbol.name]
    if len(twins) != 1 or any({symbol, twins[0]} <= {*symbols(test)} for test in t.conjuncts(pairing.context)):
        return None
    unchecked = all(origin_of(subject, each, pairing.context) is Origin.STATE for each in (symbol, twins[0]))
    return twins[0] if unchecked else None
