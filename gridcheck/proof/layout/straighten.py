"""Rewrites a store whose index is clamped, or runs backwards, as one that writes the same places going forwards."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import ThreadVariable
from gridcheck.proof.layout.guards import bounds, varying_part, without_data
from gridcheck.proof.layout.linearize import Piece, linear_form
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, floor_div, floor_mod, split_multiple
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
from gridcheck.symbolic.terms import Term


def unclamped(piece: Piece) -> Piece:
    """`min(i, n - 1)` is `i` under `i < n`, where `i` counts in ones: a thread past the end repeats the last."""
    for clamp in [part for part in subterms([piece.offset], t.THREAD, False) if part.op == "min"]:
        index, last = sorted(clamp.args, key=lambda side: not side.kinds & t.THREAD)[:2]
        form = linear_form(index, piece.variables)
        if len(clamp.args) > 2 or last.kinds & (t.THREAD | t.DATA | t.LOST) or not form or last.value is not None:
            continue
        offset, guard = map(Rewriter({clamp: t.ZERO}, t.THREAD), (piece.offset, piece.guard))
        tests = [test for test in t.conjuncts(guard) if not form.keys().isdisjoint(symbols(test))]
        only_bounded = all(any(bound.always for bound in bounds(test)) for test in tests)
        counts = index is varying_part(index) and t.ONE in form.values()
        if counts and only_bounded and form.keys().isdisjoint(subterms([offset], t.THREAD)):
            piece = piece.rewritten(Rewriter({clamp: index}, t.THREAD))
            piece = replace(piece, guard=t.both(piece.guard, t.at_least(last, index)))
    return piece


def forwards(piece: Piece, pairing: Pairing) -> Piece:
    """`n - 1 - i` becomes a variable of its own, in terms of which the variables of `i` are written."""
    while turned := next(_turned(piece, pairing), None):
        piece = turned
    return piece


def _turned(piece: Piece, pairing: Pairing) -> Iterator[Piece]:
    form = linear_form(varying_part(piece.offset), piece.variables) or {}
    falling = {symbol: -step for symbol, step in form.items() if max(t.polynomial(step).values(), default=0) < 0}
    for unit in sorted(set(falling.values()), key=lambda step: (max(map(len, t.polynomial(step))), step.hi, step.rank)):
        digits = _digits(falling, unit, piece, pairing)
        variables = [piece.variables[symbol] for symbol in digits]
        index = t.total(symbol * split_multiple(falling[symbol], unit)[0] for symbol in digits)
        last = _last(piece, index, unit)
        if last is None or all(variable.role == "loop" for variable in variables):
            continue
        runs = pairing.bind(t.all_of([piece.domain, without_data(piece.guard), t.less(last, index)]))
        if pairing.solver.possible(pairing.context, runs):
            continue
        size = pairing.bind(last) + 1
        place = t.symbol(f"{digits[0].name} backwards", 0, max(size.hi - 1, 1), t.THREAD)
        values, rest = {}, last - place
        for symbol in digits:
            count = piece.variables[symbol].size
            values[symbol], rest = (rest, rest) if symbol is digits[-1] else _split(rest, count)
        within = (t.less(value, piece.variables[symbol].size) for symbol, value in values.items())
        lowest = next(symbol for symbol in digits if falling[symbol] is unit)
        whole = Rewriter({lowest: lowest + last - place - index}, t.THREAD)
        changed = _with_bounds_as_limits(piece, index, last + 1).rewritten(whole).rewritten(Rewriter(values, t.THREAD))
        axes = "".join(sorted({axis for each in variables if each.role != "local" for axis in each.axes}))
        kept = {symbol: variable for symbol, variable in piece.variables.items() if symbol not in values}
        kept[place] = ThreadVariable("fold", size, axes, mirrored=True)
        yield replace(changed, variables=kept, limits=t.all_of([changed.limits, *within]))


def _with_bounds_as_limits(piece: Piece, index: Term, size: Term) -> Piece:
    """A bound on the index would turn into one from below, and read as a border. One on whole rows needs no index."""
    guard, limits, own = [], [piece.limits], {*symbols(index, kinds=t.THREAD)}
    for test in t.conjuncts(piece.guard):
        bound = next((each for each in bounds(test) if each.always and test.op == "ge"), None)
        if bound is None or own.isdisjoint(symbols(test)) or test.kinds & (t.DATA | t.LOST):
            guard.append(test)
        elif bound.varying is not index and exact_quotient(test.args[0] + index + 1, size) is not None:
            guard.append(t.non_negative(test.args[0] + index))
        else:
            limits.append(test)
    return replace(piece, guard=t.all_of(guard), limits=t.all_of(limits))


def _split(number: Term, radix: Term) -> tuple[Term, Term]:
    return floor_mod(number, radix), floor_div(number, radix)


def _digits(form: dict[Term, Term], unit: Term, piece: Piece, pairing: Pairing) -> list[Term]:
    """The variables that count on from `unit` with no gap and no repeat, the least significant first."""
    found: list[Term] = []
    step = pairing.bind(unit)
    while fitting := [s for s in form if s not in found and (pairing.bind(form[s]) - step).value == 0]:
        found.append(min(fitting, key=lambda symbol: piece.variables[symbol].size.hi))
        step *= piece.variables[found[-1]].size
    return found


def _last(piece: Piece, index: Term, unit: Term) -> Term | None:
    """The number that the index is taken from: by the guard, or else the one size at which the stores start."""
    for bound in bounds(piece.guard):
        if bound.always and bound.varying is index and not bound.limit.kinds & (t.DATA | t.LOST):
            return bound.limit - 1
    start = t.polynomial(split_multiple(piece.offset - varying_part(piece.offset), unit)[0])
    sizes = [monomial[0] for monomial, times in start.items() if len(monomial) == 1 and times == 1]
    return sizes[0] + start.get((), 0) if len(sizes) == 1 and not sizes[0].kinds & (t.DATA | t.LOST) else None
