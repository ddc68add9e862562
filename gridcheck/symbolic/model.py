"""Values for symbols, and what terms come to under them."""

from __future__ import annotations

from collections.abc import Iterable

from gridcheck.budget import spend
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.terms import Term


class Model:
    """A symbol that has no value takes its allowed one nearest to 1. `values` is never changed."""

    def __init__(self, values: dict[Term, int]) -> None:
        self.values = values
        self._known: dict[Term, int] = {}

    def value_of(self, symbol: Term) -> int:
        return self.values.get(symbol, min(max(1, symbol.lo), symbol.hi))

    def __call__(self, term: Term) -> int:
        value = self._known.get(term)
        if value is None:
            value = self._known[term] = self._evaluate(term)
        return value

    def _evaluate(self, term: Term) -> int:
        op, args = term.op, term.args
        if op == "sum":
            total = 0
            for monomial, product in args:
                for atom in monomial:
                    product *= self(atom)
                total += product
            return total
        if op == "sym":
            return self.value_of(term)
        if op == "ge":
            return int(self(args[0]) >= 0)
        if op in ("eq", "ne"):
            return int((self(args[0]) == 0) == (op == "eq"))
        if op in ("and", "or"):
            spend()
            return int((all if op == "and" else any)(map(self, args)))
        if op == "const":
            return term.lo
        if op == "ite":
            return self(args[1 if self(args[0]) else 2])
        values = [self(arg) for arg in args]
        if op in ("div", "mod") and values[1] < 1:  # undefined in C; this is the solver's reading
            return 0 if op == "div" else values[0]
        return t.concrete(op, values)

    def fixing(self, roots: Iterable[Term], keep: int) -> Rewriter:
        """A rewriter that gives its value to each symbol of `roots` that depends on none of the kinds in `keep`."""
        return Rewriter({s: t.const(self.value_of(s)) for s in symbols(*roots) if not s.kinds & keep})
