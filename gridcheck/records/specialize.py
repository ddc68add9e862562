"""Rewrites a launch with what its condition settles, so that sizes that are equal become the same term.

The kernel proofs compare polynomials, which see `stride == 4 * width` only once one side has replaced the other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from gridcheck.records.inputs import is_product
from gridcheck.records.launch import PIPELINE_LIMIT, Launch, rewritten
from gridcheck.records.run import HostRun
from gridcheck.records.simpler import lost_threadgroups, optional_axes, whole_products
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import Rewriter, assuming, mentions, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import is_handle, map_terms, terms_in
from gridcheck.symbolic.wraps import Wrap, reaching

_FEW = 64
_MAX_ROUNDS = 60
_UNBOUNDED = (1 << 31) - 1  # a type's limit, which must not come to look like a check of a smaller number

Change = Callable[[Term], Term]


def specialize(run: HostRun, launch: Launch, only_if: Term = t.TRUE) -> tuple[HostRun, Launch]:
    """The run up to a launch, and that launch, on the paths where it happens and `only_if` holds."""
    used = _terms_used(run, launch, only_if)
    if len(run.quotients) > _FEW:  # rewriting them all for each launch would be quadratic
        run = replace(run, quotients={each: pair for each, pair in run.quotients.items() if _is_among(each, used)})
    axes, defined = optional_axes(used)
    known = whole_products(launch.condition, used) | axes | lost_threadgroups(launch)
    simpler = [Rewriter(known)] if known else []
    condition = t.all_of([launch.condition, only_if, *_axioms_about(run, used)])
    steps, condition = _solve(t.both(simpler[0](condition), defined) if simpler else condition, run)
    steps[:0] = simpler
    settled = Rewriter(assuming([condition]))
    done: dict[Term, Term] = {}

    def substituted(term: Term) -> Term:
        for step in steps:
            term = step(term)
        return term

    def change(term: Term) -> Term:
        if term not in done:
            done[term] = term if term.op == "const" else settled(substituted(term))
        return done[term]

    own = rewritten(launch, change)
    own.condition = condition
    own.facts = [replace(fact, holds=_mentioning(fact.holds, substituted)) for fact in launch.facts]
    earlier = run.launches[: run.launches.index(launch)] if launch.indirect else []
    quotients = {change(quotient): (change(a), change(b)) for quotient, (a, b) in run.quotients.items()}
    special = replace(
        run,
        launches=[*(rewritten(other, change) for other in earlier), own],
        axioms={},
        preceding=run.launches.index(launch) if run.preceding is None else run.preceding,
        wraps=lambda: map_terms(_wraps_among(run.wraps(), used), change),
        siblings=lambda: [
            rewritten(other, change) for other in (*run.siblings(), *run.launches) if other is not launch
        ],
        memory=run.memory.changed(change),
        quotients={quotient: pair for quotient, pair in quotients.items() if quotient.op != "const"},
        allocations={change(buffer): made for buffer, made in map_terms(run.allocations, change).items()},
        device_limits=tuple(limit for limit in map(change, run.device_limits) if limit.op == "sym"),
        enums={new: type_ for symbol, type_ in run.enums.items() if (new := change(symbol)).op == "sym"},
        tensors={change(buffer): shape.changed(change) for buffer, shape in run.tensors.items()},
    )
    return special, own


def _terms_used(run: HostRun, launch: Launch, only_if: Term) -> set[Term]:
    """What the launch mentions, or a buffer or tensor that it binds does."""
    tables = (launch.bindings, launch.textures, launch.scratch, launch.loops)
    used = set(subterms(terms_in((launch.condition, only_if, launch.pipeline, launch.grid, launch.threads, tables))))
    shapes = [(shape.elements, shape.extents, shape.strides) for shape in map(run.tensors.get, used) if shape]
    held = [(run.allocations.get(buffer), (launch.memory or {}).get(buffer)) for buffer in used if is_handle(buffer)]
    return used.union(subterms(terms_in((*shapes, *held))))


def _wraps_among(wraps: tuple[Wrap, ...], used: set[Term]) -> tuple[Wrap, ...]:
    """Of many, only those whose values went into the launch."""
    return (
        wraps if len(wraps) <= _FEW else tuple(reaching([each for each in wraps if _is_among(each.value, used)], used))
    )


def _is_among(quotient: Term, used: set[Term]) -> bool:
    """A sum is flattened into whatever uses it."""
    return quotient in used or any(not used.isdisjoint(monomial) for monomial in t.polynomial(quotient))


def _axioms_about(run: HostRun, used: set[Term]) -> list[Term]:
    relevant = (axiom for axiom, subjects in run.axioms.items() if not used.isdisjoint(subjects))
    return [axiom for axiom in relevant if used.issuperset(symbols(axiom, kinds=t.LOST))]


def _mentioning(holds: Term, change: Change) -> Term:
    """A fact that was substituted away reads as `true`. The ranges of its symbols keep it in view."""
    if (changed := change(holds)) is not t.TRUE:
        return changed
    return t.all_of(t.node("ge", (s - s.lo,), 0, 1) for s in symbols(*map(change, symbols(holds))))


def _solve(condition: Term, run: HostRun) -> tuple[list[Rewriter], Term]:
    steps: list[Rewriter] = []
    for _ in range(_MAX_ROUNDS):
        condition = _propagated(condition)
        known = _equalities(condition, run) or _tighter_ranges(condition) or _factored(run, steps)
        if not known:
            break
        steps.append(Rewriter(known))
        ranges = [
            bound for symbol, value in known.items() if not is_handle(symbol) for bound in _range_of(symbol, value)
        ]
        condition = t.all_of([steps[-1](condition), *ranges])
        if any(map(is_handle, known)):
            # A member of the object that is replaced may now be one that an earlier step has defined.
            for step in dict.fromkeys(steps[:-1]):
                steps.append(step)
                condition = step(condition)
    return steps, condition


def _propagated(condition: Term) -> Term:
    """Simplifies each compound conjunct with the simple ones."""
    for _ in range(4):
        parts = t.conjuncts(condition)
        simple = [part for part in parts if part.op != "or"]
        known = assuming(simple)
        rewrite = Rewriter(known)
        inner = (part if part.value is not None else rewrite._rebuild(part) for part in parts)
        simpler = t.all_of(inner)
        if simpler is condition:
            break
        condition = simpler
    return condition


def _range_of(symbol: Term, value: Term) -> Iterator[Term]:
    """What the replaced term said of its value."""
    if symbol.op != "sym":
        yield t.equal(symbol, value)
    yield t.at_least(value, symbol.lo)
    if symbol.hi < _UNBOUNDED:
        yield t.at_least(t.const(symbol.hi), value)


def _is_free(atom: Term) -> bool:
    return atom.op == "sym" and not atom.kinds & (t.HANDLE | t.PENDING) and atom is not PIPELINE_LIMIT


def _equalities(condition: Term, run: HostRun) -> dict[Term, Term]:
    """Definitions that can be applied at once: none mentions a symbol that another defines."""
    known: dict[Term, Term] = {}
    used: set[Term] = set()
    found = (_definition(part, run) for part in t.conjuncts(condition) if part.op in ("eq", "ne"))
    for symbol, value in sorted(filter(None, found), key=_urgency):
        inputs = set(subterms([value]))
        named = set(subterms([symbol]))
        if symbol not in used and inputs.isdisjoint(known) and named.isdisjoint(known):
            known[symbol] = value
            used |= inputs | named
    return known


def _urgency(definition: tuple[Term, Term]) -> tuple[bool, ...]:
    """Objects go first, since what is known of the members of one must carry over to the other."""
    symbol, value = definition
    return not is_handle(symbol), value.op != "const", value.op != "sym"


def _same_objects(difference: Term) -> tuple[Term, Term] | None:
    """Of two handles that are equal, the one with the longer name is replaced, in the names of its members too."""
    poly = t.polynomial(difference)
    sides = [monomial[0] for monomial in poly if len(monomial) == 1 and is_handle(monomial[0])]
    if len(sides) != 2 or sorted(poly.values()) != [-1, 1] or difference.kinds & t.LOST:
        return None
    kept, replaced = sorted(sides, key=lambda side: (len(show(side)), show(side)))
    return None if mentions(kept, replaced) else (replaced, kept)


def _definition(test: Term, run: HostRun) -> tuple[Term, Term] | None:
    zero = test.args[0]
    if test.op == "eq" and (twins := _same_objects(zero)):
        return twins
    if test.op == "ne":
        return (zero, t.ONE) if _is_free(zero) and (zero.lo, zero.hi) == (0, 1) else None
    if zero.op == "mod" and (_is_free(whole := zero.args[0]) or (whole.op == "ite" and not whole.finite)):
        divisor = zero.args[1]
        if divisor.op in ("sym", "sum") and divisor.lo >= 0 and not divisor.finite and not mentions(divisor, whole):
            return whole, _multiple(whole, divisor)
    options = []
    zero = _without_common_factors(zero)
    for monomial, coefficient in t.polynomial(zero).items():
        if len(monomial) == 1 and abs(coefficient) == 1 and _is_free(symbol := monomial[0]):
            value = symbol - zero * coefficient
            # A difference would hide that the size is not negative, and a lost value would spread.
            plain = value.lo >= 0 or value.op in ("sym", "const")
            if plain and not mentions(value, symbol) and not value.kinds & ~symbol.kinds & (t.LOST | t.DATA):
                options.append((symbol, value))
    return max(options, key=lambda pair: _replaceability(pair[0], run), default=None)


def _without_common_factors(zero: Term) -> Term:
    """`a * b == a * c` says `b == c` when `a` is positive."""
    first = next(iter(t.polynomial(zero)), ())
    for atom in first:
        zero = (atom.lo > 0 and exact_quotient(zero, atom)) or zero
    return zero


def _replaceability(symbol: Term, run: HostRun) -> tuple[bool, int, str]:
    """The shorter name stays, except that the product of a derived shape says more than that of its source."""
    name = show(symbol)
    return symbol not in run.enums, -len(name) if is_product(symbol) else len(name), name


def _factored(run: HostRun, steps: list[Rewriter]) -> dict[Term, Term]:
    """The product of a shape is a multiple of the dimensions that the code divides it by."""
    divisors: dict[Term, dict[Term, Term]] = {}
    for pair in run.quotients.values():
        if not any(is_product(s) for s in symbols(pair[0])):
            continue
        for step in steps:
            pair = (step(pair[0]), step(pair[1]))
        whole, factors = pair[0], [pair[1]]
        while whole.op == "div":
            whole, factors = whole.args[0], [*factors, whole.args[1]]
        if is_product(whole):
            chosen = divisors.setdefault(whole, {})
            for atom in (atom for factor in factors for monomial in t.polynomial(factor) for atom in monomial):
                index = _index_in(atom, whole.parts[0])
                if index is not None and all(t.equal(index, other) is t.FALSE for other in chosen):
                    chosen[index] = atom
    return {whole: _multiple(whole, t.product(chosen.values())) for whole, chosen in divisors.items() if chosen}


def _index_in(atom: Term, container: Term) -> Term | None:
    """The position of an item of the container, which may be read only if it exists: `n > 1 ? shape[n - 2] : 1`."""
    if atom.op == "ite" and atom.args[2] is t.ONE:
        atom = atom.args[1]
    return atom.parts[1] if atom.role is Role.ELEMENT and atom.parts[0] is container else None


def _multiple(whole: Term, divisor: Term) -> Term:
    """`whole` as a multiple of the divisor. The factor is a new symbol, named as the quotient is written."""
    named = whole if whole.op == "sym" else symbols(whole.args[1], whole)[0]
    name = f"({show(named)} / {show(divisor) if divisor.op == 'sym' else f'({show(divisor)})'})"
    return divisor * t.symbol(f"{name}#of {whole.rank}", min(whole.lo, 1), whole.hi, whole.kinds)


def _tighter_ranges(condition: Term) -> dict[Term, Term]:
    bounds: dict[Term, tuple[int, int]] = {}
    for part in t.conjuncts(condition):
        poly = t.polynomial(part.args[0]) if part.op in ("ge", "ne") else {}
        constant = poly.pop((), 0)
        if len(poly) != 1:
            continue
        ((monomial, sign),) = poly.items()
        positive = part.op == "ne" and not constant and len(monomial) > 1
        for symbol in monomial if len(monomial) == 1 or positive else ():
            if _is_free(symbol) and abs(sign) == 1:
                low, high = bounds.get(symbol, (symbol.lo, symbol.hi))
                if part.op == "ne":
                    bounds[symbol] = (low + (low == -constant * sign), high - (high == -constant * sign))
                else:
                    bounds[symbol] = (max(low, -constant), high) if sign > 0 else (low, min(high, constant))
    return {
        symbol: t.symbol(symbol.name, low, high, symbol.own_kinds, symbol.parts)
        for symbol, (low, high) in bounds.items()
        if low <= high and (low, high) != (symbol.lo, symbol.hi)
    }
