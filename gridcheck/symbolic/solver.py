"""Satisfiability of terms. The only importer of z3.

Work is bounded by z3's `rlimit`, not by a clock, so that every machine gives the same verdicts.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from gridcheck.budget import spend
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import Rewriter, operands, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.smtlib import Script
from gridcheck.symbolic.terms import Term

__all__ = ["WORK_LIMIT", "Model", "Solver", "SolverLimit"]

WORK_LIMIT = 200_000
_SIDE_LIMIT = WORK_LIMIT // 4  # for a query on which no verdict hangs
_HARD_QUERIES = 8  # after this many have reached the limit, the rest get a tenth of it
_MOST_FAILURES = 3  # in making one number smaller
_SMALL_SIZES = (72, 4400)
_QUERY_STEPS = 100
_CHARACTERS_PER_STEP = 8
_WORK_PER_STEP = 12
_RECENT_MODELS = 4
_MANY_SYMBOLS = 6
_ROUND_SIZES = sorted({1, 3, *(size + rest for size in (1 << n for n in range(1, 33)) for rest in (0, 1))})
_VALUE = re.compile(r"\(s(\d+) (?:\(- (\d+)\)|(\d+))\)")


class SolverLimit(Exception):
    """z3 could not decide a query within `WORK_LIMIT`."""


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
        self._context: Any = None
        self._recent = [Model({})]
        self._answers: dict[Term, Model | SolverLimit | None] = {}
        self._supports: dict[Term, frozenset[Term]] = {}
        self._groups: dict[Term, list[tuple[frozenset[Term], Term]]] = {}
        self._hard = 0
        self._worked = 0  # by z3's count, in this context
        self.queries = 0

    def _run(self, text: str) -> str:
        import z3

        self._context = self._context or z3.Context()
        return str(z3.Z3_eval_smtlib2_string(self._context.ref(), text))

    def solve(self, *conditions: Term, likely: bool = True) -> Model | None:
        """A model of the conditions, or None if there is none. Raises `SolverLimit` when z3 cannot tell.

        `likely` says that there probably is one, so that it pays to look for it near the last.
        """
        query = t.all_of(conditions)
        if query.value is not None:
            return Model({}) if query.lo else None
        if query not in self._answers:
            found = self._recall(query) or (self._repair(query) if likely else None)
            self._answers[query] = found or self._ask(query, self._eased(WORK_LIMIT))
            self._hard += isinstance(self._answers[query], SolverLimit)
        answer = self._answers[query]
        if isinstance(answer, SolverLimit):
            raise answer
        return answer

    def _eased(self, limit: int) -> int:
        return limit if self._hard < _HARD_QUERIES else limit // 10

    def _recall(self, query: Term) -> Model | None:
        """Queries come in runs that differ little, so a model of one is often a model of the next."""
        for model in self._recent:
            if model(query) and (own := self._consistent(model, query)):
                return own
        return None

    def _repair(self, query: Term) -> Model | None:
        """Solves for the symbols of the conjuncts that a recent model fails, with the others as they were."""
        parts, used = t.conjuncts(query), self.support(query)
        if len(used) < _MANY_SYMBOLS:
            return None
        faults = ((m, frozenset().union(*(self.support(p) for p in parts if not m(p)))) for m in self._recent)
        near, free = min(faults, key=lambda pair: len(pair[1]))
        if not 0 < len(free) < len(used):
            return None
        fix = Rewriter({symbol: symbol if symbol in free else t.const(near(symbol)) for symbol in used})
        rest = t.all_of(fix(part) for part in parts if not free.isdisjoint(self.support(part)))
        found = self._ask(rest, WORK_LIMIT // 10) if rest.value is None else None
        if not isinstance(found, Model):
            return None
        whole = self._recent[0] = Model(near.values | found.values)
        return self._consistent(whole, query) if whole(query) else None

    def _consistent(self, model: Model, query: Term) -> Model | None:
        """The model's values for a query, unless two reads of one array at one index differ."""
        used = list(self.support(query))
        read: dict[tuple[Term, int], int] = {}
        for symbol in used:
            if symbol.role is Role.ELEMENT:
                array, index = symbol.parts
                if read.setdefault((array, model(index)), model(symbol)) != model(symbol):
                    return None
                used += self.support(index).difference(used)
        return Model({symbol: model.value_of(symbol) for symbol in used})

    def _ask(self, query: Term, limit: int, exact: bool = False) -> Model | SolverLimit | None:
        from z3 import Z3Exception

        self.queries += 1
        script = Script(exact)
        try:
            text = script.asserting(query)
            spend(_QUERY_STEPS + len(text) // _CHARACTERS_PER_STEP)
            verdict = self._run(f"(set-option :rlimit {limit})(push){text}(check-sat)").strip()
            names = " ".join(f"s{index}" for index in range(len(script.symbols)))
            listing = self._run(f"(get-value ({names}))") if names and verdict == "sat" else ""
            if verdict == "unknown" and "mem" in self._run("(get-info :reason-unknown)"):
                raise MemoryError  # which, unlike the work limit, another machine may not meet
            worked = int(self._run("(pop)(get-info :rlimit)").strip("(:rlimt) \n"))
        except Z3Exception as error:
            if "out of memory" in str(error):
                raise MemoryError from error
            # Running out of work outside `check-sat` is an error to z3, and leaves its scopes in doubt.
            self._context, self._worked = None, 0
            spend(limit // _WORK_PER_STEP)
            return SolverLimit()
        before, self._worked = self._worked, worked
        spend((worked - before) // _WORK_PER_STEP)
        if verdict != "sat":
            return None if verdict == "unsat" else SolverLimit()
        values = {
            script.symbols[int(i)]: -int(minus) if minus else int(plus) for i, minus, plus in _VALUE.findall(listing)
        }
        if script.blurred and not Model(values)(query):
            return self._ask(query, limit, exact=True)
        self._recent = [Model(self._recent[0].values | values), *self._recent[: _RECENT_MODELS - 1]]
        return Model(values)

    def support(self, term: Term) -> frozenset[Term]:
        """The symbols of a term."""
        found = self._supports.get(term)
        if found is None:
            found = frozenset([term]) if term.op == "sym" else frozenset().union(*map(self.support, operands(term)))
            self._supports[term] = found
        return found

    def related(self, context: Term, *goals: Term) -> Term:
        """The conjuncts of `context` that share symbols with the goals, directly or through one another."""
        if context is t.FALSE:
            return context
        if context not in self._groups:
            self._groups[context] = self._grouped(t.conjuncts(context))
        reached = frozenset().union(*map(self.support, goals))
        return t.all_of(group for used, group in self._groups[context] if not reached.isdisjoint(used))

    def _grouped(self, parts: Iterable[Term]) -> list[tuple[frozenset[Term], Term]]:
        """Conjunctions that share no symbol, each with its own."""
        groups: list[tuple[frozenset[Term], list[Term]]] = []
        for part in parts:
            own = self.support(part)
            met = [group for group in groups if not own.isdisjoint(group[0])]
            groups = [group for group in groups if own.isdisjoint(group[0])]
            groups.append((own.union(*(used for used, _ in met)), [part, *(p for _, each in met for p in each)]))
        return [(used, t.all_of(members)) for used, members in groups]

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
        if known := self._recall(t.both(related, goal)):
            return known
        if multiples := _multiples(related, self.support(goal)):
            with suppress(SolverLimit):
                if self.counterexample(*map(Rewriter(multiples), (related, goal))) is None:
                    return None
        choices = [p for p in subterms([goal], 0, False) if p.op in ("ite", "min", "max") and not p.kinds & t.THREAD]
        blur = Rewriter({p: t.symbol(f"choice {p.rank}", p.lo, p.hi, t.INPUT) for p in choices})
        touching = [part for part in t.conjuncts(related) if not self.support(goal).isdisjoint(self.support(part))]
        for change in (blur, Rewriter()) if choices and goal.kinds & t.THREAD else (Rewriter(),):
            simpler = change(goal)
            own = self.support(simpler)
            near = t.all_of(part for part in map(change, touching) if self.support(part) <= own)
            with suppress(SolverLimit):
                if self.solve(near, simpler, likely=False) is None:
                    return None
        query = t.both(related, goal)
        sizes = [s for s in symbols(query) if s.hi > _SMALL_SIZES[0] and not s.kinds & t.HANDLE]
        sizes = [size for size in sizes if size.role is not Role.SPELLING]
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
        """Make each of some symbols in turn as small as it can be, but positive if it can be that."""
        for wanted in (objectives, *([objective] for objective in objectives)):
            positive = t.all_of(t.at_least(objective, 1) for objective in wanted)
            if better := model if model(positive) else self.attempt(query, positive):
                query, model = t.both(query, positive), better
        rest, settled = query, t.TRUE
        indices = symbols(*(each.parts[1] for each in symbols(query) if each.role is Role.ELEMENT))
        for objective in objectives:
            smaller = self._least(rest, model, objective, settled)
            if smaller is not model and smaller(query) and self._consistent(smaller, query):
                model = smaller
            if objective in indices:  # The index of a read is not rewritten, so z3 must be told its value.
                settled = t.both(settled, t.equal(objective, model(objective)))
            # With the number put in, the next query has fewer products.
            rest = Rewriter({s: s for s in self.support(rest)} | {objective: t.const(model(objective))})(rest)
        return model

    def _least(self, query: Term, model: Model, symbol: Term, settled: Term) -> Model:
        """Round numbers are tried without z3. One of them is usually the least, which a single query then shows."""
        low, step, lucky, failures = max(symbol.lo, min(1, model(symbol)), 0), 0, True, 0
        query = self.related(query, symbol)
        while low < (value := model(symbol)) and failures < _MOST_FAILURES:
            if rounded := self._rounded_down(query, model, symbol, low):
                model, lucky = rounded, True
                continue
            lucky = lucky and (value in _ROUND_SIZES or value <= _SMALL_SIZES[0])
            probe = value - 1 if lucky else min(low + step, (low + value - 1) // 2)
            asked = t.all_of([query, settled, t.at_least(symbol, low), t.less(symbol, probe + 1)])
            found = None if asked is t.FALSE else self._ask(asked, self._eased(_SIDE_LIMIT))
            failures += isinstance(found, SolverLimit)
            if isinstance(found, Model):
                model, lucky = Model(model.values | found.values), False
            elif found is not None and value <= _SMALL_SIZES[0]:
                break
            elif found is not None and lucky:
                lucky = False
            else:
                low, step = probe + 1, step * 16 + 15
        return model

    def _rounded_down(self, query: Term, model: Model, symbol: Term, low: int) -> Model | None:
        affected = t.all_of(part for part in t.conjuncts(query) if symbol in self.support(part))
        for size in _ROUND_SIZES:
            if low <= size < model(symbol):
                trial = Model({**model.values, symbol: size})
                if trial(affected) and self._consistent(trial, query):
                    return trial
        return None
