"""The lengths that code states for a buffer or a texture, and the claim that no access passes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.proof.verdict.excuses import Excuse, even_sizes, unrelated_sizes
from gridcheck.proof.verdict.grade import Basis
from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import Access, Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import split_multiple
from gridcheck.symbolic.rewrite import Rewriter, branches, linear_in, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model, SolverLimit
from gridcheck.symbolic.terms import Term

_LEAST_CAPACITY = 256  # a smaller constant, as in `length > 0`, only tests that there is a buffer
_ANY_INDEX = 1 << 28  # an index from data that can pass this is bounded by nothing
_MANY_KINDS = 4  # callers are not taken to pass every value of an enum with more
_TEXTURE_AXES = ("x", "y", "z", "slice")


@dataclass(frozen=True)
class Length:
    """`size` is in bytes, or texels, and `start` is the offset at which the kernel gets it.

    An `exact` one is allocated or tested with `==`, and any other is a capacity. So is a buffer that is `kept`.
    """

    size: Term
    start: Term
    exact: bool
    kept: bool = False
    dense: bool = False

    @property
    def room(self) -> Term:
        return self.size - self.start


def stated_length(region: Region, pairing: Pairing) -> Length | None:
    if region.space == "texture":
        texels = (access.texel for access in pairing.footprint.accesses if access.region == region)
        sizes = {t.product(map(pairing.bind, texel.extents)) for texel in texels if texel}
        return Length(sizes.pop(), t.ZERO, True) if len(sizes) == 1 else None
    if (bound := buffer_of(region, pairing)) is None:
        return None
    run, start, buffer = pairing.run, pairing.narrow(bound.offset), pairing.narrow(bound.buffer)
    choices = list(branches(buffer if buffer in run.allocations else bound.buffer))
    if made := [run.allocations[choice] for choice in choices if choice in run.allocations]:
        whole = buffer if buffer in run.allocations else bound.buffer
        size = pairing.narrow(run.length_of(whole))
        known = len(made) == len(choices) and not _has_open_kind(size, pairing)
        kept, dense = any(each.kept for each in made), all(each.dense for each in made)
        return Length(size, start, True, kept, dense) if known else None
    if bound.buffer.op != "sym":
        return None
    size = pairing.narrow(run.length_of(bound.buffer))
    if size.op != "sym" or size.parts != (bound.buffer,):
        return Length(size, start, True)  # a test with `==` has replaced the symbol
    return _checked_length(size, start, pairing)


def _has_open_kind(size: Term, pairing: Pairing) -> bool:
    """Whether a size depends on a many-valued enum, such as an element type, that does not pick the kernel."""
    kinds = (symbol for symbol in symbols(size) if symbol in pairing.run.enums and symbol.role is not Role.NAMED)
    return any(kind.hi >= _MANY_KINDS and kind not in symbols(pairing.condition) for kind in kinds)


def _checked_length(size: Term, start: Term, pairing: Pairing) -> Length | None:
    if size in symbols(*pairing.grid):
        return Length(size, start, True)  # the host takes its count from the length
    least, indirect = [t.const(size.lo)] * (size.lo >= _LEAST_CAPACITY), False
    for test in t.conjuncts(pairing.context):
        if test.op in ("ge", "eq") and size in symbols(test) and len(symbols(test)) > 1:
            slope, rest = linear_in(test.args[0], size) or (t.ZERO, t.ZERO)
            if test.op == "eq" and slope.value in (1, -1):
                return Length(pairing.narrow(-rest * slope), start, True)
            if slope.value == 1:
                least.append(pairing.narrow(-rest))
            indirect |= slope.value not in (1, -1)
    if indirect:
        return Length(size, start, False)
    return Length(reduce(t.maximum, least), start, False) if least else None


def stray_reads(subject: Subject) -> Iterator[Obligation]:
    for pairing in subject.pairings.sampled:
        reads = [access for access in pairing.footprint.accesses if not access.store and access.region.in_device]
        yield from overruns(subject, pairing, dict.fromkeys(reads))


def overruns(subject: Subject, pairing: Pairing, accesses: Iterable[Access]) -> Iterator[Obligation]:
    """What must be impossible for the accesses to stay within their lengths. The rest is listed as assumed."""
    lengths: dict[Region, Length | None] = {}
    for access in accesses:
        if access.texel is not None:
            for axis, coordinate, extent in zip(_TEXTURE_AXES, *access.texel[:2], strict=False):
                yield from _within(subject, pairing, access, coordinate, extent, axis)
            continue
        if access.region not in lengths:
            lengths[access.region] = stated_length(access.region, pairing)
        if length := lengths[access.region]:
            yield from _within(subject, pairing, access, length.start + access.offset, length.size, start=length.start)


def _within(
    subject: Subject,
    pairing: Pairing,
    access: Access,
    place: Term,
    length: Term,
    axis: str | None = None,
    start: Term = t.ZERO,
) -> Iterator[Obligation]:
    name, line = access.region.name, access.calls[-1].at
    domain, (place, guard, length) = pairing.on_threads(place, access.guard, length)
    end = place + access.size
    if (end.kinds | length.kinds) & t.LOST or length.kinds & t.DATA:
        _assume_room(subject, access)
        return
    looked_up = {symbol for symbol in symbols(place) if symbol.kinds & t.DATA}
    by_count = f"a count from data keeps the accesses within `{name}`"
    if not looked_up and _is_bounded_by_data(guard, place):
        subject.assume("data", by_count, line)
        return
    runs = t.all_of([domain, guard if looked_up else without_data(guard), not_empty([*pairing.grid, length])])
    outside = t.less(length, end) if looked_up else t.either(t.less(length, end), t.less(place, 0))
    moving = {*symbols(place, kinds=t.THREAD)}
    bounding = [test for test in t.conjuncts(runs) if not moving.isdisjoint(symbols(test))]
    reach = _inputs(place, *(test.args[0] for test in bounding if test.op == "ge"))
    if looked_up and not _has_telling_bound(pairing, runs, end, length, looked_up):
        subject.assume("data", f"an index from data stays within `{name}`", line)
        return
    # How far an earlier kernel counts is taken on trust. What a count of one reaches must fit all the same.
    counts = [] if looked_up else _sole_bounds(pairing, domain, guard, place)
    if counts:
        subject.assume("data", by_count, line)
    violated = t.all_of([runs, outside, *(t.equal(count, 1) for count in counts)])
    excuse = Excuse(Basis.INTENT) if looked_up else unrelated_sizes(pairing.context, reach, _inputs(length))
    if excuse is not None and excuse.grade(subject, pairing.context) == "unknown":
        _assume_room(subject, access)
        return
    if start.lo >= 0 and _fits_by_rows(pairing, runs, place - start, access.size, length - start):
        return
    verb = "written" if access.store else "read"

    def message(model: Model) -> str:
        if axis is not None:
            return f"`{name}` is {verb} at {axis} = {model(place)}, where its size is {model(length)}"
        if model(place) < 0:
            return f"`{name}` is {verb} {-model(place)} bytes before its start"
        cause = ", at an index that data can give" if looked_up else ""
        return f"`{name}` is {verb} up to byte {model(end)}{cause}, and the host provides for {model(length)}"

    yield Obligation(
        violated,
        message,
        [*sorted(reach, key=show), length],
        "bound the index by the size of the texture" if axis else "bound the index, or make room for it",
        pairing,
        kernel_places(subject, access.calls, f"{'writes' if access.store else 'reads'} `{name}`"),
        excuse=lambda: excuse or even_sizes(pairing, pairing.context, violated, reach) or Excuse(),
        any_count=bool(counts),
        on_data=bool(looked_up),
    )


def _sole_bounds(pairing: Pairing, domain: Term, guard: Term, place: Term) -> list[Term]:
    """The axes of the grid that an earlier kernel counted, where nothing else bounds the ids that move the place."""
    free = {*symbols(place, kinds=t.THREAD)} - {*symbols(without_data(guard))}
    bounding = {*symbols(*(test for test in t.conjuncts(domain) if not free.isdisjoint(symbols(test))))}
    return [count for count in pairing.grid if count in bounding and count.kinds & (t.DATA | t.LOST) == t.DATA]


def _fits_by_rows(pairing: Pairing, runs: Term, offset: Term, size: int, room: Term) -> bool:
    """Whether each coordinate stays below its own factor of a `room` that is a product. False decides nothing.

    With `offset = width * row + column` and `room = width * rows`, it is enough that the column fits the width and
    the row fits the rows. Those questions are linear, where the solver gives up on the whole.
    """
    if len(t.polynomial(room)) != 1:
        return False
    ((monomial, scale),) = t.polynomial(room).items()
    # A choice among constants, such as the size of an element, is no axis.
    factors = [factor for factor in monomial if not factor.finite]
    unit = t.product(factor for factor in monomial if factor.finite) * scale
    if len(factors) < 2 or unit.lo < 1:
        return False
    claims, span = [], t.const(size)
    while len(factors) > 1:
        # The innermost size is a factor of the most strides.
        uses = [sum(factor in stride for stride in t.polynomial(offset)) for factor in factors]
        width = factors.pop(uses.index(max(uses)))
        offset, column = split_multiple(offset, width)
        claims.append(t.within(column, width * unit - span + 1))
        span = unit
    claims.append(t.within(offset, factors[0] * unit - span + 1))
    try:
        return all(pairing.solver.counterexample(pairing.context, t.both(runs, t.negate(c))) is None for c in claims)
    except SolverLimit:
        return False


def _assume_room(subject: Subject, access: Access) -> None:
    message = f"`{access.region.name}` is large enough: no code in view relates its size to the launch's"
    subject.assume("length", message, access.region.at)


def _inputs(*terms: Term) -> set[Term]:
    return {size for size in sizes_in(*terms) if not size.kinds & (t.THREAD | t.DATA)}


def _is_bounded_by_data(guard: Term, place: Term) -> bool:
    """Whether data is compared with the index itself, and not merely read at it."""
    moving = {symbol for symbol in symbols(place) if symbol.kinds & t.THREAD}
    tests = (part for part in subterms([guard], t.DATA, False) if part.op in ("ge", "eq", "ne"))
    return any(not moving.isdisjoint(symbols(test)) for test in tests)


def _has_telling_bound(pairing: Pairing, runs: Term, end: Term, length: Term, words: set[Term]) -> bool:
    """Whether a type, a mask, a clamp or a test bounds an index from data, in a way that should fit the length."""
    possible, context = pairing.solver.possible, pairing.context
    tests = [test for test in t.conjuncts(runs) if not words.isdisjoint(symbols(test))]
    clamps = [part for part in subterms([end], t.DATA, False) if part.op in ("min", "mod")]
    if _inputs(*(test.args[0] for test in tests if test.op == "ge"), *clamps):
        return not any(symbol.kinds & t.DATA for symbol in {*symbols(*tests)} - words)
    most = Rewriter({word: t.const(_ANY_INDEX) for word in words if word.hi >= _ANY_INDEX})
    if most(end) is not end and not clamps and possible(context, most(t.all_of(tests))):
        return False
    # A narrow type says nothing where some admitted length holds all its values.
    return length.value is not None or not possible(context, t.at_least(length, min(end.hi, _ANY_INDEX)))
