"""Makes an index linear by changing variables: `i / 32` and `i % 32` become two variables of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from gridcheck.link.threads import ThreadVariable
from gridcheck.records.footprint import Access
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, exact_quotient, floor_div, floor_mod
from gridcheck.symbolic.rewrite import Rewriter, mentions, subterms, symbols
from gridcheck.symbolic.terms import Term

_MAX_CHANGES = 24


@dataclass(frozen=True, eq=False)
class Piece:
    """A store by the launched threads. Kernel arguments are still symbols in `offset` and `guard`, but not in sizes.

    `limits` holds what the sizes of `variables` do not say.
    """

    access: Access
    offset: Term
    guard: Term
    variables: dict[Term, ThreadVariable]
    limits: Term
    original: Piece | None = None  # before its variables were changed

    @property
    def domain(self) -> Term:
        sized = (t.less(symbol, v.size) for symbol, v in self.variables.items() if v.role != "loop")
        return t.all_of([self.limits, *sized])

    def rewritten(self, change: Callable[[Term], Term]) -> Piece:
        return replace(self, offset=change(self.offset), guard=change(self.guard), limits=change(self.limits))


def linear_form(term: Term, variables: dict[Term, ThreadVariable]) -> dict[Term, Term] | None:
    """The coefficient of each variable, if nothing else in the term differs between threads."""
    form: dict[Term, Term] = {}
    for monomial, coefficient in t.polynomial(term).items():
        varying = [atom for atom in monomial if atom.kinds & t.THREAD]
        if len(varying) > 1 or (varying and varying[0] not in variables):
            return None
        if varying:
            factor = t.product(atom for atom in monomial if atom is not varying[0]) * coefficient
            form[varying[0]] = form.get(varying[0], t.ZERO) + factor
    return form


def linearized(piece: Piece, bind: Callable[[Term], Term], across_axes: bool = True, with_loops: bool = False) -> Piece:
    """Without `across_axes`, no variable is made from two axes of the grid. `with_loops`, short ones go into it."""
    original = piece
    stuck: set[Term] = set()
    for _ in range(_MAX_CHANGES):
        for atom, form in _divisions(piece):
            on_grid = sum(piece.variables[symbol].role in ("grid", "fold") for symbol in form)
            if atom not in stuck and (across_axes or on_grid < 2):
                if changed := _changed(piece, atom, form, bind, with_loops):
                    piece = changed
                    break
                stuck.add(atom)
        else:
            break
    return replace(piece, original=original)


def _divisions(piece: Piece) -> Iterator[tuple[Term, dict[Term, Term]]]:
    """Divisions of linear terms. The largest divisor comes first, since its remainder can be divided further."""
    in_offset = [p for p in subterms([piece.offset], t.THREAD, False) if p.op in ("div", "mod")]
    elsewhere = [p for p in subterms([piece.offset, piece.guard], t.THREAD) if p.op in ("div", "mod")]
    plain = set(symbols(piece.offset))
    for atoms in (in_offset, [atom for atom in elsewhere if atom not in in_offset]):
        for atom in sorted(atoms, key=lambda a: (-max(map(len, t.polynomial(a.args[1]))), -a.args[1].hi)):
            form = None if atom.args[1].kinds & t.THREAD else linear_form(atom.args[0], piece.variables)
            # What the index uses whole is not taken apart for the sake of a guard or of a table's index.
            spared = [
                s for s in form or () if s in plain and (piece.variables[s].role != "local" or not atom.args[1].value)
            ]
            if form and (atoms is in_offset or not spared):
                yield atom, form


def _changed(
    piece: Piece, atom: Term, form: dict[Term, Term], bind: Callable[[Term], Term], with_loops: bool
) -> Piece | None:
    divisor = atom.args[1]
    radices = {variable: exact_quotient(divisor, coefficient) for variable, coefficient in form.items()}
    if (divisor.value is None or None in radices.values()) and (
        merged := _merged(piece, form, bind, with_loops and divisor.value is None)
    ):
        return merged
    if divisor.value is None:
        (variable, *others) = form
        step, radix = form[variable], radices[variable]
        if others or step.value is None or radix is None or variable * step is not atom.args[0]:
            return None
        # `4 * i / (4 * n)` is `i / n`.
        plain = {
            floor_div(*atom.args): floor_div(variable, radix),
            floor_mod(*atom.args): floor_mod(variable, radix) * step,
        }
        return _split(piece.rewritten(Rewriter(plain, t.THREAD)), variable, radix, bind)
    for variable, radix in radices.items():
        if radix is not None and radix.value is not None and 1 < radix.lo <= variable.hi:
            return _split(piece, variable, radix, bind)
    return _merged(piece, form, bind)


def _split(piece: Piece, symbol: Term, radix: Term, bind: Callable[[Term], Term]) -> Piece:
    old, base = piece.variables[symbol], bind(radix)
    name = f"{symbol.args[0]} by {radix.rank}"
    high = t.symbol(f"{name} high", 0, max(symbol.hi // max(radix.lo, 1), 1), t.THREAD)
    low = t.symbol(f"{name} low", 0, max(min(radix.hi - 1, symbol.hi), 1), t.THREAD)
    exact = exact_quotient(old.size, base)
    whole = high * radix + low
    variables = {s: variable for s, variable in piece.variables.items() if s is not symbol}
    variables[high] = ThreadVariable(
        old.role, exact or ceil_div(old.size, base), old.axes, old.single, rounded=exact is None
    )
    if (width := exact_quotient(old.width, base)) is not None and old.groups is not None and exact is not None:
        variables[high] = variables[high]._replace(width=width, groups=old.groups)
    variables[low] = ThreadVariable("fold" if old.role == "grid" else old.role, base, old.axes)
    if old.role == "loop" and radix.value is None:
        variables[low] = ThreadVariable("fold", base, old.axes)
    if base.value is not None and old.size.value is not None and old.size.lo < base.lo:
        variables[low] = variables[low]._replace(size=old.size)

    changed = piece.rewritten(Rewriter({symbol: whole}, t.THREAD))
    changed = changed.rewritten(Rewriter({floor_div(low, radix): t.ZERO, floor_mod(low, radix): low}, t.THREAD))
    limits = [changed.limits, t.less(whole, symbol.hi + 1) if old.role == "loop" else t.TRUE]
    if exact is None and old.role != "loop":
        limits.append(t.less(whole, old.size))
    return replace(changed, variables=variables, limits=t.all_of(limits))


def _merged(
    piece: Piece, form: dict[Term, Term], bind: Callable[[Term], Term], with_loops: bool = False
) -> Piece | None:
    """Replaces `low + size * high` by one variable, where the two occur in no other way."""
    for low, step in form.items():
        inner = piece.variables[low]
        whole = inner.role != "loop" or (with_loops and inner.size.value == low.hi + 1)
        for high, stride in form.items():
            radix = exact_quotient(stride, step)
            if high is low or radix is None or not whole or (bind(radix) - inner.size).value != 0:
                continue
            outer = piece.variables[high]
            joined = t.symbol(f"{high.args[0]} with {low.args[0]}", 0, (high.hi + 1) * (low.hi + 1) - 1, t.THREAD)
            changed = piece.rewritten(Rewriter({low: joined - radix * high}, t.THREAD))
            if not any(mentions(term, high) for term in (changed.offset, changed.guard, changed.limits)):
                variables = {s: variable for s, variable in piece.variables.items() if s not in (low, high)}
                axes = "".join(sorted({*outer.axes, *(inner.axes if inner.role != "local" else "")}))
                variables[joined] = ThreadVariable(outer.role, outer.size * inner.size, axes, outer.single)
                if outer.role == "grid" and inner.role in ("local", "loop"):
                    variables[joined] = variables[joined]._replace(width=outer.width * inner.size, groups=outer.asked)
                return replace(changed, variables=variables, limits=t.both(changed.limits, t.at_least(inner.size, 1)))
    return None
