"""How far a dimension of an output reaches, from each kind of evidence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, NamedTuple

from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import ThreadVariable
from gridcheck.proof.layout.dimensions import Dimension, Layout, digits_of, magnitude, shadow
from gridcheck.proof.layout.guards import Bound, bounds, tests_of_data, varying_part
from gridcheck.proof.layout.linearize import Piece, linear_form
from gridcheck.proof.layout.numerators import Numerator, numerators
from gridcheck.proof.layout.tensors import buffer_of, read_extents, tile_reads, written_shape
from gridcheck.records.footprint import Region
from gridcheck.records.launch import PIPELINE_LIMIT
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, exact_quotient, floor_div, floor_mod
from gridcheck.symbolic.rewrite import branches, operands, subterms, symbols
from gridcheck.symbolic.terms import Term

_SHORT_LOOP = 1024
_UNNAMED = "and no guard, shape or stride names the extent"
_TILES_DIFFER = f"the host's tile differs from the kernel's, {_UNNAMED}"

Source = Literal["guard", "shape", "stride", "length", "count", "tile"]


@dataclass(frozen=True)
class Extent:
    """A `fine` extent is measured in the elements that are stored. Any other counts items that may have parts."""

    size: Term
    source: Source
    fine: bool = True
    grain: int = 0  # the guard lets only whole multiples of this through, as in `i < n / 4`
    doubtful: bool = False  # the host's tile is not the kernel's, which may also mean that the output is scaled


@dataclass
class Evidence:
    """All that is known of one dimension. `top` is its leading variable, which moves it by `advance`.

    `counted` says that data bounds it. `doubt` says why the host's numerator is not accepted as an extent.
    """

    top: ThreadVariable | None = None
    advance: Term = t.ONE
    variables: list[ThreadVariable] = field(default_factory=list)
    guard: Extent | None = None  # what the guards of all stores admit together
    tested: list[Term] = field(default_factory=list)  # each size that a guard compares the coordinate with
    shapes: list[Extent] = field(default_factory=list)
    stride: Extent | None = None
    launched: list[Extent] = field(default_factory=list)
    readings: list[Numerator] = field(default_factory=list)
    counted: bool = False
    tiles_counted: bool = False  # data bounds the leading variable too, and not only the place within a tile
    looked_up: bool = False  # the count is read from memory, rather than found by a search
    inner: bool = False  # threads, or a short loop, step further than the grid does
    doubt: str | None = None
    shrunk: bool = False  # the doubt is that the grid is a size less a constant

    @property
    def axes(self) -> list[str]:
        on_grid = [v.axes for v in self.variables if v.role != "local"]
        return sorted({axis for axes in on_grid for axis in axes})

    @property
    def standing_doubt(self) -> str | None:
        """A grid that data bounds may be an estimate. A count within a tile stops a surplus one only from a table."""
        excused = self.tiles_counted or (self.looked_up and self.doubt != _TILES_DIFFER)
        return None if self.counted and excused else self.doubt


def sizes_in(*terms: Term) -> set[Term]:
    """The inputs that the terms measure, leaving out those that only pick among constants."""
    found: set[Term] = set()
    pending, seen = list(terms), set()
    while pending:
        term = pending.pop()
        if term not in seen and not term.finite:
            seen.add(term)
            if term.op == "sym":
                found.add(term)
            else:
                pending += term.args[1:] if term.op == "ite" else operands(term)
    return found - {PIPELINE_LIMIT}


def gather(
    dimension: Dimension, layout: Layout, region: Region, pairing: Pairing, sampled: Sequence[Pairing]
) -> Evidence:
    evidence = Evidence()
    pairs = list(zip(layout.pieces, dimension.coordinates, strict=True))
    digits = [(p.variables[s], step) for p, c in pairs for s, step in digits_of(c, p, pairing.bind)]
    evidence.variables = list(dict.fromkeys(variable for variable, _ in digits))
    if digits:
        live = [pair for pair in digits if pair[0].role == "grid"] or digits
        evidence.top, evidence.advance = max(live, key=lambda pair: (magnitude(pair[1]), pair[0].size.value != 1))
        # An axis of one threadgroup steps as far as what comes above it.
        reach = magnitude(evidence.advance * evidence.top.width) - (evidence.top.size.value == 1)
        above = [v for v, step in digits if v is not evidence.top and v.size.value != 1 and magnitude(step) > reach]
        evidence.inner = any(v.role == "local" or v.size.hi <= _SHORT_LOOP for v in above)
        evidence.advance *= evidence.top.width
    if dimension.stride is not None and not dimension.placed:
        evidence.shapes = list(_shapes(dimension, layout, region, pairing))
        evidence.stride = _next_stride(dimension, layout, pairing)
    _from_guards(evidence, dimension, layout, pairing)
    if len(evidence.variables) == 1 and evidence.advance.value == 1 and not (evidence.tested or evidence.shapes):
        evidence.shapes += [Extent(size, "shape") for size in read_extents(evidence.variables[0], pairing, sampled)]
    _from_launch(evidence, dimension, layout, region, pairing, sampled)
    return evidence


def _from_guards(evidence: Evidence, dimension: Dimension, layout: Layout, pairing: Pairing) -> None:
    """Within one store the tightest bound holds, and among stores the widest."""
    pairs = list(zip(layout.pieces, dimension.coordinates, strict=True))
    limits = [list(_limits(evidence, piece, coordinate, pairing)) for piece, coordinate in pairs]
    finest = min((limit.coarseness for own in limits for limit in own), default=0)
    limits = [[limit for limit in own if limit.coarseness == finest] for own in limits]
    evidence.tested = list(dict.fromkeys(limit.extent.size for own in limits for limit in own))
    reaches = [_tightest([limit.extent for limit in own if limit.always]) for own in limits]
    # Where a store is made on the far side of a bound, the guards choose between stores and do not stop them.
    if any(own and reach is None for own, reach in zip(limits, reaches, strict=True)):
        return
    if found := list(dict.fromkeys(filter(None, reaches))):
        evidence.guard = replace(found[0], size=reduce(t.maximum, (each.size for each in found)))


def _tightest(extents: list[Extent]) -> Extent | None:
    return replace(extents[0], size=reduce(t.minimum, (each.size for each in extents))) if extents else None


class _Limit(NamedTuple):
    extent: Extent
    coarseness: int  # how many elements come with each value of the index that is tested
    always: bool


def _limits(evidence: Evidence, piece: Piece, coordinate: Term, pairing: Pairing) -> Iterator[_Limit]:
    """The bounds that one store's guard puts on its coordinate. Those that data sets are noted in the evidence."""
    form = shadow(coordinate, piece.variables)
    ordered = [symbol for symbol, _ in digits_of(coordinate, piece, pairing.bind)]
    leading = [*ordered[:1], *[s for s in ordered if piece.variables[s].size.value != 1][:1]]
    counts = [test for test in tests_of_data(pairing.bind(piece.guard)) if not form.keys().isdisjoint(symbols(test))]
    evidence.counted |= bool(counts)
    evidence.tiles_counted |= any(symbol in leading for symbol in symbols(*counts))
    evidence.looked_up |= any(map(pairing.footprint.source_of, symbols(*counts)))
    start = coordinate - varying_part(coordinate)
    start = pairing.bind(start - t.polynomial(start).get((), 0))
    for bound, step, tested_step in _bounds_on(piece, form, leading, pairing):
        limit, step, tested_step = map(pairing.bind, (bound.limit, step, tested_step))
        scale, finer = exact_quotient(step, tested_step), exact_quotient(tested_step, step)
        if limit.kinds & t.DATA or (scale is None and finer is None):
            continue
        reading = numerators(limit, pairing.run.quotients)[0]
        mirrored = bound.varying in piece.variables and piece.variables[bound.varying].mirrored
        whole = scale is reading.divisor and scale.value and scale.lo > 1 and limit is floor_div(*reading)
        if scale is None:
            extent = Extent(ceil_div(limit, finer or t.ONE), "guard")
        elif mirrored:
            extent = Extent(limit * scale, "guard", fine=scale.value == 1)
        elif whole and (scale is not evidence.advance or bound.limit.op == "div"):
            extent = Extent(reading.total, "guard", grain=scale.lo)
        elif scale.value != 1 and reading.divisor.value != 1 and scale is evidence.advance:
            # A guard on the number of tiles repeats what the host computed, and says nothing of its own.
            evidence.readings.append(reading)
            continue
        else:
            # `i + 1 < n` stops one short of n, unless the store has another element at `i + 1`.
            beyond = (coordinate - varying_part(coordinate)).lo + (varying_part(coordinate) - bound.varying).hi
            short = max(bound.slack - max(beyond, 0), 0) if scale.value == 1 else max(bound.slack, 0)
            # `i < n + 2` is no slip for `i < n`, and nor is `i <= n` in rows of n + 1.
            added = min((coordinate - varying_part(coordinate)).lo, 0) - bound.slack if scale.value == 1 else 0
            if added > 1 or (added == 1 and evidence.stride and evidence.stride.size is limit + 1):
                short = -added
            elif bound.slack < 0 and _is_inclusive(limit, bound, evidence, pairing):
                short = bound.slack
            extent = Extent((limit - short * bound.always) * scale, "guard", fine=scale.value == 1)
        stops = bound.always or _stops_at(piece.guard, bound.limit)
        yield _Limit(replace(extent, size=extent.size + start), magnitude(scale or t.ONE), stops)


def _is_inclusive(limit: Term, bound: Bound, evidence: Evidence, pairing: Pairing) -> bool:
    """`i + k <= n` means what it says, and so does `i <= n` where the host counts n + 1. Elsewhere n is the extent."""
    counts = numerators(evidence.top.asked, pairing.run.quotients) if evidence.top else []
    reduced = any(monomial and coefficient < 0 for monomial, coefficient in t.polynomial(limit).items())
    capped = (leaf for size in (*pairing.grid, *pairing.group) for leaf in branches(size))
    return reduced or limit - bound.slack in (*(count.total for count in counts), *capped)


def _stops_at(guard: Term, limit: Term) -> bool:
    """Whether each way through the guard has a bound by the limit, as a whole tile and a partial one do."""
    if guard.op in ("and", "or"):
        parts = (_stops_at(part, limit) for part in guard.args if part.kinds & t.THREAD)
        return bool(guard.kinds & t.THREAD) and (any if guard.op == "and" else all)(parts)
    return any(bound.always and bound.limit is limit for bound in bounds(guard))


def _bounds_on(
    piece: Piece, form: dict[Term, Term], leading: list[Term], pairing: Pairing
) -> Iterator[tuple[Bound, Term, Term]]:
    """Each bound on a multiple of the coordinate, with the leading variable's step in the one and in the other."""
    for bound in bounds(piece.guard):
        index = linear_form(bound.varying, piece.variables) or {}
        top = next((symbol for symbol in leading if symbol in index), None)
        if top is None:
            continue
        if (rows := _whole_rows(bound, index, top, form, piece, pairing)) is not None:
            yield bound._replace(limit=rows), form[top], t.ONE
        elif bound.limit.value is None or piece.variables[top].role == "grid":
            proportional = all(s in form and form[s] * index[top] is index[s] * form[top] for s in index)
            # A grid axis that steps as far as the tested index does counts whole rows, of which the guard bounds one.
            untested = (s for s in form if s not in index and piece.variables[s].role == "grid")
            in_rows = piece.variables[top].role == "loop" and any(form[s] is form[top] for s in untested)
            yield from [(bound, form[top], index[top])] * (proportional and not in_rows)
    for symbol in leading[:1]:
        if piece.variables[symbol].role == "fold" and piece.variables[symbol].size.value is None:
            yield Bound(symbol, piece.variables[symbol].size, 0, True), form[symbol], t.ONE


def _whole_rows(
    bound: Bound, index: dict[Term, Term], top: Term, own: dict[Term, Term], piece: Piece, pairing: Pairing
) -> Term | None:
    """`i < rows * n` bounds `i / n` by `rows`."""
    below = [symbol for symbol in index if symbol not in own]
    if not below or any(piece.variables[symbol].role != "fold" for symbol in below):
        return None
    leads = all(magnitude(pairing.bind(index[symbol])) < magnitude(pairing.bind(index[top])) for symbol in below)
    return exact_quotient(pairing.bind(bound.limit), pairing.bind(index[top])) if leads else None


def _shapes(dimension: Dimension, layout: Layout, region: Region, pairing: Pairing) -> Iterator[Extent]:
    assert dimension.stride is not None
    stride = pairing.bind(dimension.stride)
    position = layout.dimensions.index(dimension)
    outer = [d.stride for d in layout.dimensions[position + 1 :] if d.stride is not None]
    bound = buffer_of(region, pairing)
    shape = bound and written_shape(bound.buffer, layout, pairing)
    if shape and layout.base is t.ZERO:
        strides = [pairing.narrow(each) for each in shape.strides]
        first = next((i for i, each in enumerate(strides) if (each - stride).value == 0), None)
        following = [pairing.bind(each) for each in outer]
        if first is None and position == 0 and _holds_dense_rows(strides, stride, following, pairing):
            first = 0
        last = next(
            (i for i, each in enumerate(strides) if first is not None and i > first and each in following), None
        )
        if first is not None and (last == first + 1 or first + 1 == len(strides)):
            yield Extent(pairing.narrow(shape.extents[first]), "shape")
        elif first is not None and (last is not None or not outer):
            yield Extent(pairing.narrow(t.product(shape.extents[first:last])), "shape")
        elif shape.elements is not None and not outer:
            count = exact_quotient(pairing.narrow(shape.elements) * (region.type.size or 1), stride)
            if count is not None and region.type.size == layout.unit:
                yield Extent(count, "shape")


def _next_stride(dimension: Dimension, layout: Layout, pairing: Pairing) -> Extent | None:
    assert dimension.stride is not None
    for outer in layout.dimensions[layout.dimensions.index(dimension) + 1 :]:
        if outer.stride is not None:
            if (ratio := exact_quotient(outer.stride, dimension.stride)) is not None:
                return Extent(pairing.bind(ratio), "stride")
            if (ratio := exact_quotient(pairing.bind(outer.stride), pairing.bind(dimension.stride))) is not None:
                return Extent(ratio, "stride")
            inner, whole = pairing.bind(dimension.stride), pairing.bind(outer.stride)
            if any(part.op == "div" for part in subterms([inner])) and sizes_in(inner) == sizes_in(whole):
                return Extent(ceil_div(whole, inner), "stride")  # a row that is shared out by a division
    return None


def _holds_dense_rows(strides: list[Term], step: Term, outer: list[Term], pairing: Pairing) -> bool:
    """Whether the kernel steps through a row by a number that can be the size of the tensor's elements."""
    in_rows = len(strides) > 1 and step.value is not None and outer[:1] == strides[1:2]
    return in_rows and pairing.solver.possible(pairing.context, t.equal(strides[0], step))


def _from_launch(
    evidence: Evidence,
    dimension: Dimension,
    layout: Layout,
    region: Region,
    pairing: Pairing,
    sampled: Sequence[Pairing],
) -> None:
    top, advance = evidence.top, evidence.advance
    if top is None or top.mirrored or evidence.inner or (top.role != "grid" and top.size.value is not None):
        return
    if _are_unlike(dimension, layout, pairing):
        evidence.doubt = f"the stores do not move alike, {_UNNAMED}"
        return
    if top.role == "loop":
        evidence.doubt = "no guard bounds the loop that writes it"
        return
    if top.rounded:
        evidence.doubt = f"grid axis {top.axes} is divided unevenly, {_UNNAMED}"
        return
    evidence.readings = list(dict.fromkeys([*evidence.readings, *numerators(top.asked, pairing.run.quotients)]))
    sizes = {1, (region.type.size or 1) // layout.unit, *(p.access.size // layout.unit for p in layout.pieces)} - {0}
    pitch = exact_quotient(pairing.bind(dimension.stride or t.ZERO), t.const(layout.unit))
    counts = {reading: _in_elements(reading, pairing) for reading in evidence.readings}
    evidence.readings = [count or reading for reading, count in counts.items()]
    for reading in evidence.readings:
        scale = exact_quotient(advance, reading.divisor)
        whole_rows = reading.divisor.value == 1
        in_elements = dimension.stride is not None or (evidence.counted and advance.value != 1)
        if scale is None and _counts_rest(reading, top, pairing):
            evidence.launched.append(Extent(top.asked * advance, "count", fine=False))
            continue
        if whole_rows and reading not in counts.values() and not _divides_exactly(reading.total, pairing):
            evidence.doubt = f"grid axis {top.axes} is rounded, {_UNNAMED}"
        elif not reading.plain:
            evidence.doubt = f"the grid is off a size by a number, {_UNNAMED}"
            by_items = whole_rows or (top.single and scale is not None and scale.value in sizes)
            evidence.shrunk = by_items and t.polynomial(reading.total).get((), 0) < 0
        elif scale is not None and (scale.value in sizes or whole_rows):
            evidence.launched.append(Extent(reading.total * scale, "count", fine=scale.value in sizes))
        elif advance.value == 1 and not evidence.tested and _makes_one(reading, top, pitch, pairing, sampled):
            evidence.launched.append(Extent(ceil_div(*reading), "count"))
        elif not evidence.tested and tile_reads(top, reading.divisor, pairing, sampled):
            # The host's tile is that of an input, of which the output is a scaled copy.
            if _divides_exactly(top.asked, pairing):
                evidence.launched.append(Extent(top.asked * advance, "count", fine=False))
            else:
                evidence.doubt = f"grid axis {top.axes} is rounded, {_UNNAMED}"
        elif in_elements and reading.divisor.finite and magnitude(advance) < magnitude(reading.divisor):
            evidence.launched.append(Extent(reading.total, "count"))
        elif in_elements and reading.divisor.finite and advance.finite and not evidence.counted:
            evidence.launched.append(Extent(reading.total, "count", doubtful=True))
        else:
            evidence.doubt = _TILES_DIFFER
    # Of a count that is divided twice, the reading that a guard names, or whose tile is the kernel's, comes first.
    evidence.launched.sort(key=lambda extent: (extent.size not in evidence.tested, extent.doubtful))
    if evidence.launched:
        evidence.doubt = None


def _in_elements(reading: Numerator, pairing: Pairing) -> Numerator | None:
    """A buffer's length that is divided by the size of its elements is a count, and that size is no tile."""
    length, divisor = reading.total - t.polynomial(reading.total).get((), 0), reading.divisor.value
    for region in pairing.footprint.regions if divisor and length.op == "sym" and length.parts else ():
        bound, size = buffer_of(region, pairing), math.gcd(divisor or 1, region.type.size or 1)
        measured = bound and length.parts == (bound.buffer,) and pairing.run.length_of(bound.buffer) is length
        if measured and size > 1 and 0 <= (length - reading.total).lo < size:
            return Numerator(floor_div(length, t.const(size)), floor_div(reading.divisor, t.const(size)))
    return None


def _are_unlike(dimension: Dimension, layout: Layout, pairing: Pairing) -> bool:
    """Whether the grid moves the stores by different steps, as along the rows and columns of a border."""
    pairs = zip(layout.pieces, dimension.coordinates, strict=True)
    digits = ((piece, digits_of(coordinate, piece, pairing.bind)) for piece, coordinate in pairs)
    steps = {(symbol, step) for piece, own in digits for symbol, step in own if piece.variables[symbol].role == "grid"}
    return len(steps) > len({symbol for symbol, _ in steps})


def _makes_one(
    reading: Numerator, top: ThreadVariable, pitch: Term | None, pairing: Pairing, sampled: Sequence[Pairing]
) -> bool:
    """Whether each of the host's tiles gives one item: a tile is read and reduced, or the item is as wide as a tile."""
    if pitch is not None and pitch.value is not None and pitch.value == reading.divisor.value:
        return True
    return bool(tile_reads(top, reading.divisor, pairing, sampled))


def _counts_rest(reading: Numerator, top: ThreadVariable, pairing: Pairing) -> bool:
    """Whether the host divides one size by another to count what is left, such as a batch, and not by a tile."""
    tile_like = reading.divisor.finite or any(reading.divisor is size for size in pairing.group)
    return not tile_like and top.asked is floor_div(*reading) and not reading.divisor.kinds & t.LOST


def _divides_exactly(size: Term, pairing: Pairing) -> bool:
    """Whether each division by a tile in a size is exact, or rounds up and is multiplied back, as in a capacity.

    One that is taken off counts what another launch has left.
    """
    for monomial, coefficient in t.polynomial(size).items():
        for atom in (atom for atom in monomial if atom.op == "div" and atom.args[1].finite and coefficient > 0):
            reading = numerators(atom, {})[0]
            padded = coefficient % atom.args[1].hi == 0 and all(width.value != coefficient for width in pairing.group)
            padded &= reading.total is not atom.args[0]
            if not padded and not pairing.solver.implies(pairing.context, t.equal(floor_mod(*reading), 0)):
                return False
    return True


def tile_extent(dimension: Dimension, layout: Layout, pairing: Pairing) -> Extent:
    """For a dimension that nothing measures: as far as the kernel's own loops and the threads reach."""
    reach = t.ONE
    for piece, coordinate in zip(layout.pieces, dimension.coordinates, strict=True):
        digits = digits_of(coordinate, piece, pairing.bind)
        last = {symbol: piece.variables[symbol].size - 1 for symbol, _ in digits}
        end = t.total(step * last[symbol] for symbol, step in digits) + t.polynomial(coordinate).get((), 0) + 1
        for bound in bounds(piece.guard):
            if bound.always and bound.limit.value is not None and (coordinate - bound.varying).value is not None:
                end = t.minimum(end, bound.limit + (coordinate - bound.varying))
        reach = t.maximum(reach, end)
    return Extent(reach, "tile", fine=False)
