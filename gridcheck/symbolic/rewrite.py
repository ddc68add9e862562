"""Walking, substituting into and taking apart terms."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache

from gridcheck.budget import spend
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import bitwise, floor_div, floor_mod, power_of_two
from gridcheck.symbolic.terms import Polynomial, Term


def operands(term: Term) -> Iterable[Term]:
    if term.op == "sum":
        return [atom for monomial, _ in term.args for atom in monomial]
    if term.op == "sym":
        return term.parts
    return () if term.op == "const" else term.args


def subterms(roots: Iterable[Term], kinds: int = 0, into_symbols: bool = True) -> Iterator[Term]:
    """Each distinct subterm once, outermost first. With `kinds`, only those that depend on one of them."""
    seen: set[Term] = set()
    stack = list(roots)[::-1]
    while stack:
        term = stack.pop()
        if term in seen or (kinds and not term.kinds & kinds):
            continue
        seen.add(term)
        yield term
        if term.op == "sum":
            for monomial, _ in term.args:
                stack += monomial
        elif term.op == "sym":
            stack += term.args[1] if into_symbols else ()
        elif term.op != "const":
            stack += term.args


def symbols(*roots: Term, kinds: int = 0) -> list[Term]:
    """The symbols that the solver sees: what they are functions of is left out."""
    return list(_symbols(roots, kinds))


@lru_cache(maxsize=1 << 14)
def _symbols(roots: tuple[Term, ...], kinds: int) -> tuple[Term, ...]:
    return tuple(term for term in subterms(roots, kinds, into_symbols=False) if term.op == "sym")


def mentions(term: Term, wanted: Term) -> bool:
    kinds = wanted.kinds & ~t.HANDLE
    return term is wanted or (term.kinds & kinds == kinds and wanted in subterms([term], kinds))


_BUILDERS: dict[str, Callable[..., Term]] = {
    "div": floor_div,
    "mod": floor_mod,
    "min": t.minimum,
    "max": t.maximum,
    "pow2": power_of_two,
    "ge": t.non_negative,
    "eq": lambda a: t.equal(a, 0),
    "ne": t.truth,
    "&": lambda a, b: bitwise("&", a, b),
    "|": lambda a, b: bitwise("|", a, b),
    "^": lambda a, b: bitwise("^", a, b),
}


class Rewriter:
    """Replaces subterms and simplifies the result, remembering its work between calls.

    `known` is consulted before a term's operands are rewritten, and `after` sees each rebuilt term. With `kinds`,
    terms that depend on none of them are left alone.
    """

    def __init__(
        self, known: Mapping[Term, Term] | None = None, kinds: int = 0, after: Callable[[Term], Term] | None = None
    ) -> None:
        self._done: dict[Term, Term] = dict(known or {})
        self._kinds = kinds
        self._after = after

    def __call__(self, term: Term) -> Term:
        result = self._done.get(term)
        if result is None:
            if term.op == "const" or (self._kinds and not term.kinds & self._kinds):
                return term
            spend(1 + len(term.args) // 2)
            result = self._rebuild(term)
            if self._after is not None:
                result = self._after(result)
            self._done[term] = result
        return result

    def _rebuild(self, term: Term) -> Term:
        op = term.op
        if op == "ite":
            condition = self(term.args[0])
            if condition.value is not None:
                return self(term.args[1 if condition.lo else 2])
            return t.ite(condition, self(term.args[1]), self(term.args[2]))
        if op == "sum":
            return self._rebuild_sum(term)
        if op in ("and", "or"):
            return self._rebuild_junction(term)
        old = term.args[1] if op == "sym" else term.args
        new = tuple([self(part) for part in old])
        if new == old:
            return term
        if op == "sym":
            return t.symbol(term.name, term.lo, term.hi, term.own_kinds, new)
        return _BUILDERS[op](*new)

    def _rebuild_junction(self, term: Term) -> Term:
        done, absorbing = self._done, t.FALSE if term.op == "and" else t.TRUE
        parts = []
        for part in term.args:
            new = done.get(part) or self(part)
            if new is absorbing:
                return new
            parts.append(new)
        if tuple(parts) == term.args:
            return term
        return t.all_of(parts) if term.op == "and" else t.any_of(parts)

    def _rebuild_sum(self, term: Term) -> Term:
        poly: Polynomial = {}
        done, changed = self._done, False
        for monomial, coefficient in term.args:
            kept: t.Monomial = ()
            factor = None
            for atom in monomial:
                new = done.get(atom) or self(atom)
                if new is atom:
                    kept += (atom,)
                    continue
                changed = True
                if new.value is not None:
                    coefficient *= new.value
                else:
                    factor = new if factor is None else factor * new
            if factor is None:
                poly[kept] = poly.get(kept, 0) + coefficient
            elif coefficient:
                t.add_product(poly, [(kept, coefficient)], factor)
        return t.from_polynomial(poly) if changed else term


def substitute(term: Term, known: Mapping[Term, Term]) -> Term:
    return Rewriter(known)(term)


def assuming(conditions: Iterable[Term]) -> dict[Term, Term]:
    """The replacements that are valid wherever the conditions hold."""
    known: dict[Term, Term] = {}
    for condition in conditions:
        for part in (condition, *t.conjuncts(condition)):
            if part.value is None:
                known[part], known[t.negate(part)] = t.TRUE, t.FALSE
    return known


def branches(term: Term) -> dict[Term, Term]:
    """The distinct outcomes of a choice, each with its condition. Any other term is its own only outcome."""
    memo: dict[Term, dict[Term, Term]] = {}

    def visit(current: Term) -> dict[Term, Term]:
        if current not in memo:
            if current.op == "ite":
                condition, then, otherwise = current.args[0], visit(current.args[1]), visit(current.args[2])
                memo[current] = {
                    leaf: t.choose(condition, then.get(leaf, t.FALSE), otherwise.get(leaf, t.FALSE))
                    for leaf in then | otherwise
                }
            else:
                memo[current] = {current: t.TRUE}
        return memo[current]

    if term.op in ("min", "max"):
        left, right = term.args
        first = t.at_least(right, left) if term.op == "min" else t.at_least(left, right)
        return {left: first, right: t.negate(first)}
    if term.op in t.CONDITIONS:
        return {t.ONE: term, t.ZERO: t.negate(term)}
    return visit(term)


def map_branches(term: Term, change: Callable[[Term], Term]) -> Term:
    """Apply `change` to each outcome of a choice."""
    memo: dict[Term, Term] = {}

    def visit(current: Term) -> Term:
        if current not in memo:
            if current.op == "ite":
                memo[current] = t.ite(current.args[0], visit(current.args[1]), visit(current.args[2]))
            else:
                memo[current] = change(current)
        return memo[current]

    return visit(term)


def linear_in(term: Term, variable: Term) -> tuple[Term, Term] | None:
    """Write the term as `slope * variable + rest`, if neither of those mentions the variable."""
    slope: Polynomial = {}
    rest: Polynomial = {}
    for monomial, coefficient in t.polynomial(term).items():
        others = tuple(atom for atom in monomial if atom is not variable)
        if len(others) < len(monomial) - 1 or any(mentions(atom, variable) for atom in others):
            return None
        (slope if len(others) < len(monomial) else rest)[others] = coefficient
    return t.from_polynomial(slope), t.from_polynomial(rest)
