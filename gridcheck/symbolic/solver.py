"""Satisfiability of terms. The only importer of z3.

Queries travel as SMT-LIB text, which is several times faster than building z3 objects from Python. Work is bounded
by z3's `rlimit`, not by a clock, so that every machine gives the same verdicts.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, operands, subterms, symbols
from gridcheck.symbolic.terms import Term

WORK_LIMIT = 200_000
_HARD_QUERIES = 8  # after this many have reached the limit, the rest get a tenth of it
_SMALL_SIZES = (72, 4400)
_VALUE = re.compile(r"\(s(\d+) (?:\(- (\d+)\)|(\d+))\)")


class SolverLimit(Exception):
    """z3 could not decide a query within `WORK_LIMIT`."""


@dataclass(frozen=True)
class Model:
    """Values for symbols. One that the query did not constrain takes its allowed value nearest to 1."""

    values: dict[Term, int]

    def value_of(self, symbol: Term) -> int:
        return self.values.get(symbol, min(max(1, symbol.lo), symbol.hi))

    def __call__(self, term: Term) -> int:
        return Rewriter({symbol: t.const(self.value_of(symbol)) for symbol in symbols(term)})(term).lo

    def fixing(self, roots: Iterable[Term], keep: int) -> Rewriter:
        """A rewriter that gives its value to each symbol of `roots` that depends on none of the kinds in `keep`."""
        return Rewriter({s: t.const(self.value_of(s)) for s in symbols(*roots) if not s.kinds & keep})


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


class _Script:
    """SMT-LIB for a set of terms, with each shared subterm written once."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.symbols: list[Term] = []
        self._names: dict[Term, str] = {}
        self._quotients: dict[tuple[Term, ...], str] = {}
        self._applications: dict[str, list[Term]] = {}

    def condition(self, term: Term) -> str:
        if term.op in t.CONDITIONS:
            return self._name(term)
        return f"(not (= {self.integer(term)} 0))"

    def integer(self, term: Term) -> str:
        if term.op == "const":
            return _number(term.lo)
        return f"(ite {self._name(term)} 1 0)" if term.op in t.CONDITIONS else self._name(term)

    def _name(self, term: Term) -> str:
        name = self._names.get(term)
        if name is None:
            if term.op == "sym":
                name = self._symbol(term)
            elif term.op in ("&", "|", "^"):
                name = self._declare(f"b{len(self.lines)}", term)
            else:
                text = self._expression(term)
                name = f"t{len(self.lines)}"
                self.lines.append(f"(define-fun {name} () {'Bool' if term.op in t.CONDITIONS else 'Int'} {text})")
            self._names[term] = name
        return name

    def _declare(self, name: str, term: Term) -> str:
        self.lines.append(f"(declare-const {name} Int)(assert (<= {_number(term.lo)} {name} {_number(term.hi)}))")
        return name

    def _symbol(self, term: Term) -> str:
        name = self._names[term] = self._declare(f"s{len(self.symbols)}", term)
        self.symbols.append(term)
        if term.args[0] == "[]":
            # Two reads of one array agree when their indices do.
            array, index = term.args[1]
            for other in self._applications.setdefault(str(array.rank), []):
                same = t.equal(index, other.args[1][1])
                if same is not t.FALSE:
                    self.lines.append(f"(assert (=> {self.condition(same)} (= {name} {self._names[other]})))")
            self._applications[str(array.rank)].append(term)
        return name

    def _quotient(self, term: Term) -> str:
        name = self._quotients.get(term.args)
        if name is None:
            dividend, divisor = map(self.integer, term.args)
            name = self._quotients[term.args] = f"q{len(self.lines)}"
            bounds = f"(and (<= (* {divisor} {name}) {dividend}) (< {dividend} (+ (* {divisor} {name}) {divisor})))"
            if term.args[1].lo < 1:
                bounds = f"(ite (>= {divisor} 1) {bounds} (= {name} 0))"
            self.lines.append(f"(declare-const {name} Int)(assert {bounds})")
            if term.op == "div" and term.args[1].value is None:
                self.lines.append(f"(assert (<= {_number(min(term.lo, 0))} {name} {_number(max(term.hi, 0))}))")
        return name

    def _expression(self, term: Term) -> str:
        op = term.op
        if op == "sum":
            products = (
                f"(* {_number(c)} {' '.join(map(self.integer, monomial))})" if monomial else _number(c)
                for monomial, c in term.args
            )
            return f"(+ 0 {' '.join(products)})"
        if op in ("and", "or"):
            return f"({op} {' '.join(map(self.condition, term.args))})"
        if op == "ite":
            return f"(ite {self.condition(term.args[0])} {self.integer(term.args[1])} {self.integer(term.args[2])})"
        if op == "div":
            return self._quotient(term)
        a, b = self.integer(term.args[0]), self.integer(term.args[-1])
        if op == "mod":
            return f"(- {a} (* {b} {self._quotient(term)}))"
        if op in ("min", "max"):
            return f"(ite ({'<' if op == 'min' else '>'} {a} {b}) {a} {b})"
        if op == "pow2":
            exponents = range(term.lo.bit_length() - 1, term.hi.bit_length() - 1)
            return "".join(f"(ite (<= {a} {e}) {1 << e} " for e in exponents) + str(term.hi) + ")" * len(exponents)
        return {"ge": f"(>= {a} 0)", "eq": f"(= {a} 0)", "ne": f"(not (= {a} 0))"}[op]


def _multiples(context: Term, wanted: frozenset[Term]) -> dict[Term, Term]:
    """Each symbol that the context makes a multiple of a number, written as one. Quotients of it then vanish."""
    factors: dict[Term, int] = {}
    for part in t.conjuncts(context):
        if part.op == "eq" and part.args[0].op == "mod":
            whole, divisor = part.args[0].args
            if whole in wanted and divisor.value:
                factors[whole] = math.lcm(factors.get(whole, 1), divisor.lo)
    return {
        s: t.symbol(f"{s.rank} in units of {factor}", -(-s.lo // factor), s.hi // factor, t.INPUT) * factor
        for s, factor in factors.items()
        if -(-s.lo // factor) <= s.hi // factor
    }


class Solver:
    """One z3 context. A fresh solver for each piece of work keeps its answers independent of all other work."""

    def __init__(self) -> None:
        import z3

        self._z3 = z3
        self._context = z3.Context()
        self._answers: dict[Term, Model | SolverLimit | None] = {}
        self._supports: dict[Term, frozenset[Term]] = {}
        self._hard = 0
        self.queries = 0

    def _run(self, text: str) -> str:
        return str(self._z3.Z3_eval_smtlib2_string(self._context.ref(), text))

    def solve(self, *conditions: Term) -> Model | None:
        """A model of the conditions, or None if there is none. Raises `SolverLimit` when z3 cannot tell."""
        query = t.all_of(conditions)
        if query.value is not None:
            return Model({}) if query.lo else None
        if query not in self._answers:
            self._answers[query] = self._ask(query)
            self._hard += isinstance(self._answers[query], SolverLimit)
        answer = self._answers[query]
        if isinstance(answer, SolverLimit):
            raise answer
        return answer

    def _ask(self, query: Term) -> Model | SolverLimit | None:
        self.queries += 1
        script = _Script()
        goal = script.condition(query)
        try:
            limit = WORK_LIMIT if self._hard < _HARD_QUERIES else WORK_LIMIT // 10
            verdict = self._run(
                f"(set-option :rlimit {limit})(push){''.join(script.lines)}(assert {goal})(check-sat)"
            ).strip()
            if verdict != "sat":
                return None if verdict == "unsat" else SolverLimit()
            names = " ".join(f"s{index}" for index in range(len(script.symbols)))
            listing = _VALUE.findall(self._run(f"(get-value ({names}))")) if names else []
            return Model({script.symbols[int(i)]: -int(minus) if minus else int(plus) for i, minus, plus in listing})
        except self._z3.Z3Exception:
            # Running out of work outside `check-sat` is an error to z3, and leaves its scopes in doubt.
            self._context = self._z3.Context()
            self._run("(push)")
            return SolverLimit()
        finally:
            self._run("(pop)")

    def support(self, term: Term) -> frozenset[Term]:
        """The symbols of a term."""
        found = self._supports.get(term)
        if found is None:
            found = frozenset([term]) if term.op == "sym" else frozenset().union(*map(self.support, operands(term)))
            self._supports[term] = found
        return found

    def related(self, context: Term, *goals: Term) -> Term:
        """The conjuncts of `context` that share symbols with the goals, directly or through one another."""
        reached = frozenset().union(*map(self.support, goals))
        waiting = list(t.conjuncts(context))
        kept: list[Term] = []
        while True:
            joined = [part for part in waiting if not reached.isdisjoint(self.support(part))]
            if not joined:
                return t.all_of(kept) if context is not t.FALSE else t.FALSE
            kept += joined
            reached = reached.union(*map(self.support, joined))
            waiting = [part for part in waiting if part not in joined]

    def solve_in(self, context: Term, *goals: Term) -> Model | None:
        """Like `solve`, for a context that is known to be satisfiable. The model covers only its related part."""
        goal = t.all_of(goals)
        return self.solve(self.related(context, goal), goal)

    def counterexample(self, context: Term, goal: Term) -> Model | None:
        """Like `solve_in`, for a goal that is expected not to hold.

        Most such goals fail for a simple reason, which is looked for first: with each choice that the host makes
        treated as any number in its range, and with only what the context says of the goal's own symbols.
        """
        if goal is t.FALSE:
            return None
        related = self.related(context, goal)
        if multiples := _multiples(related, self.support(goal)):
            with suppress(SolverLimit):
                if self.counterexample(*map(Rewriter(multiples), (related, goal))) is None:
                    return None
        choices = [p for p in subterms([goal], 0, False) if p.op in ("ite", "min", "max") and not p.kinds & t.THREAD]
        blur = Rewriter({p: t.symbol(f"choice {p.rank}", p.lo, p.hi, t.INPUT) for p in choices})
        for change in (blur, Rewriter()) if choices and goal.kinds & t.THREAD else (Rewriter(),):
            simpler = change(goal)
            own = self.support(simpler)
            near = t.all_of(part for part in map(change, t.conjuncts(related)) if self.support(part) <= own)
            with suppress(SolverLimit):
                if self.solve(near, simpler) is None:
                    return None
        query = t.both(related, goal)
        sizes = [s for s in symbols(query) if s.hi > _SMALL_SIZES[0] and not s.kinds & t.HANDLE]
        sizes = [size for size in sizes if size.args[0] != ".text"]
        # Most sizes that the goal does not mention may as well be 1, which leaves z3 little that is not linear.
        others = [t.less(size, max(size.lo, 1) + 1) for size in sizes if size not in self.support(goal)]
        return (len(others) > 2 and self.attempt(query, *others)) or self.solve_small(query, sizes)

    def possible(self, context: Term, *goals: Term) -> bool:
        """False only if the goals cannot hold in the context."""
        try:
            return self.solve_in(context, *goals) is not None
        except SolverLimit:
            return True

    def implies(self, context: Term, goal: Term) -> bool:
        return not self.possible(context, t.negate(goal))

    def attempt(self, *conditions: Term) -> Model | None:
        """A model, if one is found within the limit."""
        try:
            return self.solve(*conditions)
        except SolverLimit:
            return None

    def solve_small(self, query: Term, sizes: Sequence[Term]) -> Model | None:
        """Like `solve`, but where z3 gives up, look again among small sizes, which it finds much easier."""
        try:
            return self.solve(query)
        except SolverLimit:
            for limit in _SMALL_SIZES:
                if model := self.attempt(query, *(t.less(size, max(limit, size.lo + 1)) for size in sizes)):
                    return model
            raise

    def minimize(self, query: Term, model: Model, objectives: Sequence[Term]) -> Model:
        """Make each objective in turn as small as it can be, but positive if it can be that."""
        positive = [t.at_least(objective, 1) for objective in objectives]
        if better := self.attempt(query, *positive):
            query, model = t.all_of([query, *positive]), better
        for objective in objectives:
            low = max(objective.lo, 0)
            if model(objective) < 1 and (better := self.attempt(query, t.at_least(objective, 1))):
                model = better
            low, step = max(low, min(1, model(objective))), 0
            while low < model(objective):
                probe = min(low + step, (low + model(objective) - 1) // 2)
                if better := self.attempt(query, t.at_least(objective, low), t.less(objective, probe + 1)):
                    model = better
                else:
                    low, step = probe + 1, step * 16 + 15
            query = t.both(query, t.equal(objective, model(objective)))
        return model
