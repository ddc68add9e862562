"""Closed forms for a loop, from one symbolic iteration.

Each integer that the loop changes starts that iteration as a placeholder. One that moves by a fixed step is then
`start + step * k` in iteration k, and one that doubles is `start * 2^k`. The condition to reach iteration k
follows from the condition to go round.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div, power_of_two, truncating_div
from gridcheck.symbolic.rewrite import Rewriter, linear_in, mentions, substitute, subterms
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    FLOAT,
    Address,
    Choice,
    Object,
    Pointer,
    Record,
    Sequence,
    Value,
    alternatives,
    merge,
)

WIDEST = 1 << 63
_MOST_SWAPPED = 4
MAX_ITERATIONS = (1 << 40) - 1
_MOST_DOUBLINGS = 63


@dataclass
class Carried:
    """An integer that one iteration hands to the next."""

    start: Term
    end: Term | None = None


class Generalizer:
    """Replaces what differs between the start and the end of an iteration with placeholders."""

    def __init__(
        self, fresh_name: Callable[[str], str], lost: Callable[[str], Term], lazy: Callable[[Value], bool]
    ) -> None:
        self._fresh_name = fresh_name
        self._lazy = lazy
        self._lost = lost
        self.carried: dict[Term, Carried] = {}
        self.given_up: set[Term] = set()
        self.grew = False
        self._swapped: list[Value] = []
        self.blurred = False  # an array was filled at the loop's index, which one iteration cannot show

    def placeholder(self, start: Term, name: str = "a loop variable", signed: bool = True) -> Term:
        self.grew = True
        symbol = t.symbol(self._fresh_name(name), -WIDEST if signed else 0, WIDEST, t.PENDING)
        self.carried[symbol] = Carried(start)
        return symbol

    def covering(self, start: Value, end: Value) -> Value:
        """A value general enough to start any iteration. Records each placeholder's value at the end."""
        if start is end and type(start) is not Term:
            return start
        if isinstance(start, Term) and start in self.carried and isinstance(end, Term):
            self.carried[start].end = end
            return start
        if start is None and isinstance(end, Record) and end.rest is not None:
            self.blurred |= bool(end.rest.kinds & t.LOST)
        if start is end or start is None or start is FLOAT or (isinstance(start, Term) and start in self.given_up):
            return start
        if isinstance(start, Term) and isinstance(end, Term) and not (start.kinds | end.kinds) & t.HANDLE:
            return self.placeholder(start)
        if start is t.ZERO and self._lazy(end):
            self.grew = True
            return end
        if isinstance(end, Record) and isinstance(start, Term | Record):
            return self._covering_record(start if isinstance(start, Record) else Record({}, start), end)
        if isinstance(start, Address) and isinstance(end, Address) and start.region == end.region:
            return Address(start.region, self._term(start.offset, end.offset))
        if swapped := self._covering_swap(start, end):
            return swapped
        if isinstance(start, Pointer) and isinstance(end, Pointer) and (moved := self._covering_pointer(start, end)):
            return moved
        if isinstance(end, Sequence) and (grown := self._covering_sequence(start, end)):
            return grown
        if isinstance(start, Object) and type(start) is type(end) and (spanned := start.spanning(end, self._term)):
            return spanned
        if end is FLOAT:
            return FLOAT
        return start if start == end else self._give_up(end)

    def _covering_swap(self, start: Value, end: Value) -> Value:
        """A pointer that takes turns among a few places, as in double buffering, may be any of them."""
        if not isinstance(start, Address | Choice) or not isinstance(end, Address | Choice) or start == end:
            return None
        own, later = ([self._unseeded(leaf) for _, leaf in alternatives(each)] for each in (start, end))
        if not all(isinstance(leaf, Address) and not leaf.offset.kinds for leaf in (*own, *later)):
            return None
        places = list(dict.fromkeys((*own, *later)))
        if any(start is each for each in self._swapped) and len(places) == len(set(own)):
            return start
        if len(places) > _MOST_SWAPPED:
            return None
        self.grew, result = True, places[0]
        for place in places[1:]:
            result = merge(t.truth(self._lost("a pointer that a loop swaps")), place, result)
        self._swapped.append(result)
        return result

    def _unseeded(self, pointer: Value) -> Value:
        seeded = isinstance(pointer, Address) and self.carried.get(pointer.offset)
        return Address(pointer.region, seeded.start) if isinstance(pointer, Address) and seeded else pointer

    def _give_up(self, end: Value) -> Term:
        self.grew = True
        lost = self._lost("a value changed by a loop")
        if isinstance(end, Term) and end.kinds & t.DATA:
            lost = t.symbol(lost.args[0], lost.lo, lost.hi, t.DATA | t.HANDLE)
        self.given_up.add(lost)
        return lost

    def _term(self, start: Term, end: Term) -> Term:
        result = self.covering(start, end)
        assert isinstance(result, Term)
        return result

    def _covering_record(self, start: Record, end: Record) -> Value:
        if start.rest is not end.rest and start.rest not in self.given_up:
            return self._give_up(end.rest)
        items = {key: self.covering(start.get(key), end.get(key)) for key in start.items | end.items}
        return Record(items, start.rest)

    def _covering_pointer(self, start: Pointer, end: Pointer) -> Pointer | None:
        if start.root != end.root or start.path[:-1] != end.path[:-1] or len(start.path) != len(end.path):
            return None
        path = start.path
        if path and isinstance(path[-1], Term) and isinstance(end.path[-1], Term):
            path = (*path[:-1], self._term(path[-1], end.path[-1]))
        elif path != end.path:
            return None
        return replace(start, path=path, offset=self._term(start.offset, end.offset))

    def _covering_sequence(self, start: Value, end: Sequence) -> Sequence | None:
        if isinstance(start, Term):
            start = Sequence((), None if start.value == 0 else start)
        if (
            not isinstance(start, Sequence)
            or start.rest is not end.rest
            or end.items[: len(start.items)] != start.items
        ):
            return None
        self.grew |= not start.repeats
        return replace(start, repeats=True)


def made_since(term: Term, serial: int) -> bool:
    """Whether the term has a symbol that was created after the evaluator's counter stood at `serial`."""
    return term.serial > serial


def stepped(start: Term, step: Term, count: Term) -> Term:
    return start + step * count


def scaled(symbol: Term, carried: Carried) -> Callable[[Term], Term] | None:
    """The value in any iteration, of an integer that each one multiplies or divides by a power of two."""
    start, end = carried.start, carried.end
    if end is None or start.lo < 0:
        return None
    quotient = end.args[1] if end.op == "ite" else end  # A signed one is rounded by its sign.
    factor = quotient.args[1].lo if quotient.op == "div" else t.polynomial(end).get((symbol,), 0)
    if factor < 2 or factor.bit_count() != 1:
        return None
    shift = factor.bit_length() - 1
    if end is symbol * factor:
        return lambda count: start * power_of_two(count * shift)
    if end in (floor_div(symbol, t.const(factor)), truncating_div(symbol, t.const(factor))):
        return lambda count: floor_div(start, power_of_two(count * shift))
    return None


def bounded_like(form: Callable[[Term], Term], lost: Term) -> Term:
    """An unknown value, kept on the side of its start to which a `scaled` form moves."""
    start, last = form(t.ZERO), form(t.const(_MOST_DOUBLINGS))
    return t.maximum(lost, start) if (last - start).lo >= 0 else t.minimum(t.maximum(lost, t.ZERO), start)


def _direction(term: Term, counter: Term) -> int | None:
    """1 if the term never falls as the counter grows, -1 if it never rises, and 0 if it does not depend on it."""
    if not mentions(term, counter):
        return 0
    if term is counter or term.op == "pow2":
        return 1 if term is counter else _direction(term.args[0], counter)
    if term.op == "div" and term.args[0].lo >= 0 and not mentions(term.args[0], counter):
        return {1: -1, -1: 1}.get(_direction(term.args[1], counter) or 0)
    directions: set[int | None] = set()
    for monomial, coefficient in term.args if term.op == "sum" else ():
        moving = [atom for atom in monomial if mentions(atom, counter)]
        if moving:
            plain = len(moving) == 1 and all(atom.lo >= 0 for atom in monomial)
            own = _direction(moving[0], counter) if plain else None
            directions.add(own and (own if coefficient > 0 else -own))
    return directions.pop() if len(directions) == 1 else None


def whole_chunks(carried: dict[Term, Carried], tests: Iterable[Term], serial: int) -> Rewriter:
    """Rewrites `min(chunk, remaining)` as `chunk` where taking all that remains would end the loop.

    That is exact for every iteration that another follows, and so for the values with which each one starts.
    """
    ends = {symbol: each.end for symbol, each in carried.items() if each.end is not None}
    known: dict[Term, Term] = {}
    for least in [part for part in subterms(ends.values(), t.PENDING) if part.op == "min"]:
        chunk, rest = sorted(least.args, key=lambda side: made_since(side, serial))
        for test in (test for test in tests if test.op in ("ge", "ne") and not made_since(chunk, serial)):
            form = linear_in(Rewriter(ends, t.PENDING)(test.args[0]), least)
            left = form[0] * rest + form[1] if form and form[0].hi < 0 else None
            if left is not None and test.op == "ge" and left.hi < 0:
                known[least] = chunk
            elif left is t.ZERO and test.op == "ne" and test.args[0].lo >= 0:  # `while (remaining)`
                known[least], known[test] = chunk, t.at_least(test.args[0], 1)
    return Rewriter(known, t.PENDING)


def iteration_bound(conditions: Iterable[Term], counter: Term) -> int:
    """The largest counter for which the conditions can hold."""
    bound = MAX_ITERATIONS
    for condition in conditions:
        form = linear_in(condition.args[0], counter) if condition.op == "ge" else None
        if form is not None and form[0].hi < 0:
            bound = min(bound, form[1].hi // -form[0].hi)
        elif form is None and condition.op == "ge" and _direction(condition.args[0], counter) == -1:
            rounds = range(_MOST_DOUBLINGS + 1)
            failing = (k for k in rounds if substitute(condition, {counter: t.const(k)}) is t.FALSE)
            bound = min(bound, next(failing, bound + 1) - 1)
    return max(bound, 0)


def held_before(condition: Term, counter: Term, tested_first: bool) -> Term | None:
    """The condition held in every iteration before `counter`, or None if that has no closed form.

    With `tested_first`, the result is only used where the condition holds in this iteration too.
    """
    first = t.equal(counter, 0)
    if not mentions(condition, counter):
        return t.TRUE if tested_first else t.either(first, condition)
    form = linear_in(condition.args[0], counter) if condition.op in ("ge", "ne") else None
    if form is None:
        falls = condition.op == "ge" and _direction(condition.args[0], counter) == -1
        if not falls:
            return None
        return t.TRUE if tested_first else t.either(first, substitute(condition, {counter: counter - 1}))
    slope, rest = form
    if condition.op == "ne":
        return t.negate(t.within(-rest * slope, counter)) if slope.value in (1, -1) else None
    # A linear inequality that holds at both ends of a range holds between them.
    at_start = t.TRUE if slope.hi <= 0 else t.non_negative(rest)
    return (
        at_start if tested_first else t.either(first, t.both(at_start, substitute(condition, {counter: counter - 1})))
    )


def trip_count(conditions: Iterable[Term], counter: Term) -> Term | None:
    """How many times the loop goes round, if each condition is a bound that the counter approaches."""
    count: Term | None = None
    invariant = []
    for condition in conditions:
        if not mentions(condition, counter):
            invariant.append(condition)
            continue
        form = linear_in(condition.args[0], counter) if condition.op == "ge" else None
        if form is None or form[0].hi > 0:
            return None
        rounds = t.maximum(t.ZERO, floor_div(form[1], -form[0]) + 1)
        count = rounds if count is None else t.minimum(count, rounds)
    return None if count is None else t.ite(t.all_of(invariant), count, t.ZERO)
