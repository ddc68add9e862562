"""Division, remainder and bit operations on terms.

`floor_div` and `floor_mod` take a positive divisor. Shifts and masks by constants become these, so that the solver
and the index analysis see one family of operations.
"""

import math

from gridcheck.symbolic.terms import (
    CONDITIONS,
    ONE,
    ZERO,
    Monomial,
    Polynomial,
    Term,
    both,
    concrete,
    const,
    either,
    from_polynomial,
    ite,
    node,
    non_negative,
    polynomial,
    total,
    truth,
)

BIT_OPERATIONS = ("&", "|", "^")


def without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    """The monomial divided by `factor`, if it holds all its atoms."""
    rest = list(monomial)
    for atom in factor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def split_multiple(term: Term, divisor: Term) -> tuple[Term, Term]:
    """Return `(q, r)` with `term == q * divisor + r`, where q takes the parts that are plainly multiples."""
    factors = polynomial(divisor)
    if not factors:
        return ZERO, term
    if len(factors) > 1:
        return _split_by_sum(term, divisor, factors)
    ((factor, scale),) = factors.items()
    whole: Polynomial = {}
    rest: Polynomial = {}
    for monomial, coefficient in polynomial(term).items():
        if not monomial and not factor:
            whole[()], rest[()] = divmod(coefficient, scale)
        elif coefficient % scale == 0 and (reduced := without(monomial, factor)) is not None:
            whole[reduced] = coefficient // scale
        else:
            rest[monomial] = coefficient
    return from_polynomial(whole), from_polynomial(rest)


def _split_by_sum(term: Term, divisor: Term, factors: Polynomial) -> tuple[Term, Term]:
    leading = max(factors, key=len)
    whole, _ = split_multiple(term, from_polynomial({leading: factors[leading]}))
    rest = term - whole * divisor
    # `a + b` is within a row of `a + b + c`, and not `c` before the next.
    borrowed = any(monomial and monomial not in polynomial(term) for monomial in polynomial(rest))
    return (whole, rest) if len(polynomial(rest)) < len(polynomial(term)) and not borrowed else (ZERO, term)


def exact_quotient(term: Term, divisor: Term) -> Term | None:
    whole, rest = split_multiple(term, divisor)
    return whole if rest is ZERO else None


def _low_part(term: Term, divisor: int) -> tuple[int, Term, Term] | None:
    """Write `term` as `g * high + low`, with `0 <= low < g` and g a proper factor of the divisor."""
    factors = {math.gcd(c, divisor) for monomial, c in polynomial(term).items() if monomial}
    for factor in sorted(factors - {1, divisor}, reverse=True):
        high, low = split_multiple(term, const(factor))
        if low.lo >= 0 and low.hi < factor:
            return factor, high, low
    return None


def floor_div(term: Term, divisor: Term) -> Term:
    if divisor.hi <= 0:
        return ZERO
    whole, rest = split_multiple(term, divisor)
    least = max(divisor.lo, 1)
    if divisor.value is not None and rest.value is None and (split := _low_part(rest, least)):
        return whole + floor_div(split[1], const(least // split[0]))
    if rest.op == "div" and rest.args[1].value and divisor.value:
        return whole + floor_div(rest.args[0], rest.args[1] * divisor)
    lo = min(rest.lo // least, rest.lo // divisor.hi)
    hi = max(rest.hi // least, rest.hi // divisor.hi)
    return whole + node("div", (rest, const(least) if divisor.value else divisor), lo, hi)


def ceil_div(term: Term, divisor: Term) -> Term:
    return floor_div(term + divisor - 1, divisor)


def floor_mod(term: Term, divisor: Term) -> Term:
    if divisor.hi <= 0:
        return ZERO
    if term.op in BIT_OPERATIONS and divisor.value is not None and divisor.lo.bit_count() == 1:
        return bitwise(term.op, *(floor_mod(side, divisor) for side in term.args))
    _, rest = split_multiple(term, divisor)
    least = max(divisor.lo, 1)
    if rest.lo >= 0 and rest.hi < least:
        return rest
    if divisor.value is not None:
        divisor = const(least)
        if rest.lo // least == rest.hi // least:
            return rest - rest.lo // least * least
        if split := _low_part(rest, least):
            factor, high, low = split
            return floor_mod(high, const(least // factor)) * factor + low
        if rest.op == "mod" and (rest.args[1].value or 1) % least == 0:
            return floor_mod(rest.args[0], divisor)
    return node("mod", (rest, divisor), 0, min(divisor.hi - 1, rest.hi) if rest.lo >= 0 else divisor.hi - 1)


def is_non_negative_over(term: Term, divisor: Term) -> bool:
    """Whether the term is not negative, given that the divisor is at least 1: `n + d - 1` is."""
    return term.lo >= 0 or (divisor.lo >= 0 and (term - divisor).lo >= -1)


def truncating_div(term: Term, divisor: Term) -> Term:
    """C's `/`."""
    if divisor.lo < 0:
        flipped = -truncating_div(term, -divisor) if divisor.hi < 0 else -_toward_zero(term, -divisor)
        return flipped if divisor.hi < 0 else ite(non_negative(divisor), _toward_zero(term, divisor), flipped)
    return _toward_zero(term, divisor)


def _toward_zero(term: Term, divisor: Term) -> Term:
    if is_non_negative_over(term, divisor):
        return floor_div(term, divisor)
    return ite(non_negative(term), floor_div(term, divisor), -floor_div(-term, divisor))


def truncating_mod(term: Term, divisor: Term) -> Term:
    """C's `%`."""
    size = ite(non_negative(divisor), divisor, -divisor)
    if is_non_negative_over(term, divisor):
        return floor_mod(term, size)
    return ite(non_negative(term), floor_mod(term, size), -floor_mod(-term, size))


def power_of_two(exponent: Term) -> Term:
    return node("pow2", (exponent,), concrete("pow2", [exponent.lo]), concrete("pow2", [exponent.hi]))


def _masked(term: Term, mask: int) -> Term:
    if mask < 0:
        return term - _masked(term, ~mask)
    runs = []
    while mask:
        low = mask & -mask
        end = (mask + low) & -(mask + low)
        runs.append(floor_mod(floor_div(term, const(low)), const(end // low)) * low)
        mask &= ~(end - 1)
    return total(runs)


def _disjoint_bits(high: Term, low: Term) -> bool:
    return low.lo >= 0 and exact_quotient(high, const(1 << low.hi.bit_length())) is not None


def bitwise(op: str, left: Term, right: Term) -> Term:
    """`&`, `|` or `^` in two's complement of unlimited width."""
    if left.value is not None:
        if right.value is not None:
            return const(concrete(op, [left.lo, right.lo]))
        left, right = right, left
    if right.value is not None:
        common = _masked(left, right.lo)
    elif _disjoint_bits(left, right) or _disjoint_bits(right, left):
        common = ZERO
    elif op != "^" and all(t.op in CONDITIONS or (t.lo >= 0 and t.hi <= 1) for t in (left, right)):
        return (both if op == "&" else either)(truth(left), truth(right))
    elif (right + ONE).op == "pow2":
        common = floor_mod(left, right + ONE)
    else:
        span = 1 << max(abs(bound).bit_length() for bound in (left.lo, left.hi, right.lo, right.hi))
        if left.lo < 0 or right.lo < 0:
            return node(op, (left, right), -span, span - 1)
        return node(op, (left, right), 0, min(left.hi, right.hi) if op == "&" else span - 1)
    return common if op == "&" else left + right - common * (1 if op == "|" else 2)
