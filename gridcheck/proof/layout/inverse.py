"""Guesses which thread writes a given element. The guess is only ever used where the solver confirms it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gridcheck.proof.layout.dimensions import digits_of
from gridcheck.proof.layout.guards import varying_part, without_data
from gridcheck.proof.layout.linearize import Piece
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div
from gridcheck.symbolic.rewrite import Rewriter, linear_in, symbols
from gridcheck.symbolic.terms import Term

_LONG = 1 << 16


@dataclass(frozen=True)
class Writer:
    """The guessed value of each variable, and the three things that must hold of those values."""

    piece: Piece
    values: dict[Term, Term]
    launched: Term
    guard: Term
    lands: Term

    @property
    def writes(self) -> Term:
        return t.all_of((self.launched, self.guard, self.lands))


def writers(
    piece: Piece,
    coordinates: Sequence[Term],
    targets: Sequence[Term],
    bind: Callable[[Term], Term],
    overlapping: bool = False,
) -> list[Writer]:
    """One guess, and a second that leaves out the axes with a single threadgroup if it differs.

    With `overlapping`, another guess stops each variable at its last value and leaves the rest to those below it.
    """
    single = [s for s, variable in piece.variables.items() if variable.size.value == 1 and variable.role == "grid"]
    ways = [([], False), (single, False), *([([], True)] if overlapping else [])]
    guesses = [_writer(piece, coordinates, targets, bind, idle, clamped) for idle, clamped in ways]
    return [guess for index, guess in enumerate(guesses) if all(guess.writes is not g.writes for g in guesses[:index])]


def _writer(
    piece: Piece,
    coordinates: Sequence[Term],
    targets: Sequence[Term],
    bind: Callable[[Term], Term],
    idle: list[Term],
    clamped: bool,
) -> Writer:
    values: dict[Term, Term] = dict.fromkeys(idle, t.ZERO)
    sizes = {symbol: variable.size for symbol, variable in piece.variables.items() if clamped}
    for coordinate, target in zip(coordinates, targets, strict=True):
        digits = [pair for pair in digits_of(coordinate, piece, bind) if pair[0] not in idle]
        _invert(bind(coordinate), digits, target, values, sizes)
    guard = without_data(bind(piece.guard))
    free = [symbol for symbol in piece.variables if symbol not in values]
    for part in t.conjuncts(guard):
        for symbol in free if part.op == "eq" else ():
            form = linear_in(part.args[0], symbol)
            if symbol not in values and form is not None and form[0].value in (1, -1):
                others = {s: values.get(s, t.ZERO) for s in piece.variables}
                values[symbol] = Rewriter(others, t.THREAD)(-form[1] * form[0])
    values = {symbol: values.get(symbol, t.ZERO) for symbol in piece.variables}
    guess = Rewriter(values, t.THREAD)
    # Only wrapping would take an id or a long loop's counter past its type, and that is another rule's matter.
    in_range = [t.within(v, s.hi + 1) if s.hi < _LONG else t.non_negative(v) for s, v in values.items()]
    lands = [t.equal(guess(bind(c)), target) for c, target in zip(coordinates, targets, strict=True)]
    return Writer(piece, values, t.all_of([guess(bind(piece.domain)), *in_range]), guess(guard), t.all_of(lands))


def _invert(
    coordinate: Term, digits: list[tuple[Term, Term]], target: Term, values: dict[Term, Term], sizes: dict[Term, Term]
) -> None:
    """Reads `target` as a number whose digits are the variables."""
    poly = t.polynomial(varying_part(coordinate))
    uniform = coordinate - varying_part(coordinate)
    constant = t.polynomial(uniform).get((), 0)
    parts = [
        (term := t.from_polynomial({m: c}), {s for s in symbols(term) if s.kinds & t.THREAD}) for m, c in poly.items()
    ]
    for position, (symbol, step) in enumerate(digits):
        known = [(term, used) for term, used in parts if used <= values.keys()]
        solved = Rewriter(values, t.THREAD)(t.total(term for term, _ in known))
        clamped = [s for s, _ in digits[:position] if not any(s in used for _, used in known)]
        solved += t.total(values[s] * other for s, other in digits[:position] if s in clamped)
        # Stores that differ by a small constant then share their leading digits, which the solver finds much easier.
        below = t.total(s * other for s, other in digits[position + 1 :])
        small = constant % step.lo if step.value and below.hi + constant % step.lo < step.lo else 0
        values[symbol] = floor_div(target - solved - uniform + small, step)
        if symbol in sizes:
            values[symbol] = t.minimum(values[symbol], sizes[symbol] - 1)
