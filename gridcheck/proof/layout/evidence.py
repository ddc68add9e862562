"""How far a dimension of an output reaches, from each kind of evidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gridcheck.ir.types import SIZE
from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import ThreadVariable
from gridcheck.proof.layout.dimensions import Dimension, Layout, digits_of, magnitude, shadow
from gridcheck.proof.layout.guards import Bound, bounds, tests_of_data
from gridcheck.proof.layout.linearize import Piece, linear_form
from gridcheck.proof.layout.numerators import Numerator, numerators
from gridcheck.proof.layout.tensors import buffer_of, read_extents, tile_reads, written_shape
from gridcheck.records.footprint import Region
from gridcheck.records.launch import PIPELINE_LIMIT
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, exact_quotient, floor_div, floor_mod
from gridcheck.symbolic.rewrite import operands, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import child

_SHORT_LOOP = 1024
_UNNAMED = "and no guard, shape or stride names the extent"
_TILES_DIFFER = f"the host's tile differs from the kernel's, {_UNNAMED}"

Source = Literal["guard", "shape", "stride", "length", "numerator", "tile"]


@dataclass(frozen=True)
class Extent:
    """`slack` is set where the guard stops short of `size` on purpose or by mistake, as in `i < n - 1`."""

    size: Term
    source: Source
    slack: bool = False
    grain: int = 0  # the guard lets only whole multiples of this through, as in `i < n / 4`
    always: bool = True  # some store is made only below it, rather than on both sides of it


@dataclass
class Evidence:
    """All that is known of one dimension. `top` is its leading variable, which moves it by `advance`.

    `counted` says that data bounds it. `doubt` says why the host's numerator is not accepted as an extent.
    """

    top: ThreadVariable | None = None
    advance: Term = t.ONE
    variables: list[ThreadVariable] = field(default_factory=list)
    guards: list[Extent] = field(default_factory=list)
    declared: list[Extent] = field(default_factory=list)
    launched: list[Extent] = field(default_factory=list)
    readings: list[Numerator] = field(default_factory=list)
    counted: bool = False
    tiles_counted: bool = False  # data bounds the leading variable too, and not only the place within a tile
    looked_up: bool = False  # the count is read from memory, rather than found by a search
    inner: bool = False  # threads, or a short loop, step further than the grid does
    doubt: str | None = None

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
    _from_guards(evidence, dimension, layout, pairing)
    if dimension.stride is not None and not dimension.placed:
        evidence.declared = list(_declared(dimension, layout, region, pairing))
    measured = evidence.guards or any(extent.source == "shape" for extent in evidence.declared)
    if len(evidence.variables) == 1 and evidence.advance.value == 1 and not measured:
        evidence.declared += [Extent(size, "shape") for size in read_extents(evidence.variables[0], pairing, sampled)]
    _from_launch(evidence, dimension, layout, region, pairing, sampled)
    return evidence


def _from_guards(evidence: Evidence, dimension: Dimension, layout: Layout, pairing: Pairing) -> None:
    found: list[tuple[Bound, Term, Term]] = []
    for piece, coordinate in zip(layout.pieces, dimension.coordinates, strict=True):
        form = shadow(coordinate, piece.variables)
        ordered = [symbol for symbol, _ in digits_of(coordinate, piece, pairing.bind)]
        leading = [*ordered[:1], *[s for s in ordered if piece.variables[s].size.value != 1][:1]]
        for bound in bounds(piece.guard):
            index = linear_form(bound.varying, piece.variables) or {}
            top = next((symbol for symbol in leading if symbol in index), None)
            rows = top and _whole_rows(bound, index, top, form, piece, pairing)
            if top is not None and rows is not None:
                found.append((bound._replace(limit=rows), form[top], t.ONE))
                continue
            if top is None or any(s not in form or form[s] * index[top] is not index[s] * form[top] for s in index):
                continue
            if bound.limit.value is None or piece.variables[top].role == "grid":
                found.append((bound, form[top], index[top]))
        for symbol in leading[:1]:
            if piece.variables[symbol].role == "fold" and piece.variables[symbol].size.value is None:
                found.append((Bound(symbol, piece.variables[symbol].size, 0, True), form[symbol], t.ONE))
        counts = [
            test for test in tests_of_data(pairing.bind(piece.guard)) if not form.keys().isdisjoint(symbols(test))
        ]
        evidence.counted |= bool(counts)
        evidence.tiles_counted |= any(symbol in leading for symbol in symbols(*counts))
        evidence.looked_up |= any(map(pairing.footprint.source_of, symbols(*counts)))
    scaled: dict[Term, tuple[int, bool]] = {}
    implied: set[Term] = set()
    grains: dict[Term, int] = {}
    for bound, step, guarded_step in found:
        limit, step, guarded_step = map(pairing.bind, (bound.limit, step, guarded_step))
        if limit.kinds & t.DATA:
            continue
        scale = exact_quotient(step, guarded_step)
        finer = exact_quotient(guarded_step, step)
        if scale is None and finer is None:
            continue
        size = limit * scale if scale is not None else ceil_div(limit, finer or t.ONE)
        reading = numerators(limit, pairing.run.quotients)[0]
        if scale is not None and scale.value != 1 and reading.divisor.value != 1 and scale is evidence.advance:
            # A guard on the number of tiles repeats what the host computed, and says nothing of its own.
            evidence.readings.append(reading)
            continue
        if scale is reading.divisor and scale.value and scale.lo > 1 and limit is floor_div(*reading):
            size, grains[reading.total] = reading.total, scale.lo
        coarseness = 1 if scale is None else magnitude(scale)
        implied |= {size} if bound.always else set()
        earlier = scaled.get(size, (coarseness, True))
        scaled[size] = (min(coarseness, earlier[0]), earlier[1] and bound.slack > 0)
    ordered_sizes = sorted(scaled, key=lambda size: (scaled[size], -size.hi, size.rank))
    finest = [size for size in ordered_sizes if scaled[size][0] == scaled[ordered_sizes[0]][0]]
    evidence.guards = [Extent(size, "guard", scaled[size][1], grains.get(size, 0), size in implied) for size in finest]


def _whole_rows(
    bound: Bound, index: dict[Term, Term], top: Term, own: dict[Term, Term], piece: Piece, pairing: Pairing
) -> Term | None:
    """`i < rows * n` bounds `i / n` by `rows`."""
    below = [symbol for symbol in index if symbol not in own]
    if not below or any(piece.variables[symbol].role != "fold" for symbol in below):
        return None
    leads = all(magnitude(pairing.bind(index[symbol])) < magnitude(pairing.bind(index[top])) for symbol in below)
    return exact_quotient(pairing.bind(bound.limit), pairing.bind(index[top])) if leads else None


def _declared(dimension: Dimension, layout: Layout, region: Region, pairing: Pairing) -> Iterator[Extent]:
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
    for following_stride in outer:
        ratio = exact_quotient(following_stride, dimension.stride)
        ratio = exact_quotient(pairing.bind(following_stride), stride) if ratio is None else pairing.bind(ratio)
        if ratio is not None:
            yield Extent(ratio, "stride")
            break
    if bound and not outer and layout.base is t.ZERO and not pairing.any_size:
        for length in known_lengths(bound.buffer, pairing):
            if (count := exact_quotient(pairing.narrow(length - bound.offset), stride)) is not None:
                yield Extent(count, "length")


def _holds_dense_rows(strides: list[Term], step: Term, outer: list[Term], pairing: Pairing) -> bool:
    """Whether the kernel steps through a row by a number that can be the size of the tensor's elements."""
    in_rows = len(strides) > 1 and step.value is not None and outer[:1] == strides[1:2]
    return in_rows and pairing.solver.possible(pairing.context, t.equal(strides[0], step))


def known_lengths(buffer: Term, pairing: Pairing) -> Iterator[Term]:
    """The buffer's size in bytes, or the least that the host accepts."""
    if buffer in pairing.run.lengths:
        yield pairing.run.lengths[buffer]
    elif buffer.op == "sym":
        # Where the host demands an exact length, that has replaced the symbol.
        exact = pairing.run.memory.typed(child(buffer, "length"), SIZE)
        if isinstance(exact, Term) and all(symbol.args[0] != ".length" for symbol in symbols(exact)):
            yield exact
    for part in t.conjuncts(pairing.context):
        for symbol in symbols(part) if part.op == "ge" else ():
            if symbol.args[:2] == (".length", (buffer,)) and t.polynomial(part.args[0]).get((symbol,)) == 1:
                yield symbol - part.args[0]


def _from_launch(
    evidence: Evidence,
    dimension: Dimension,
    layout: Layout,
    region: Region,
    pairing: Pairing,
    sampled: Sequence[Pairing],
) -> None:
    top, advance = evidence.top, evidence.advance
    if top is None or evidence.inner or (top.role != "grid" and top.size.value is not None):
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
    for reading in evidence.readings:
        scale = exact_quotient(advance, reading.divisor)
        whole_rows = reading.divisor.value == 1
        in_elements = dimension.stride is not None or (evidence.counted and advance.value != 1)
        if scale is None and _counts_rest(reading, top, pairing):
            evidence.launched.append(Extent(top.asked * advance, "numerator"))
            continue
        if whole_rows and not _divides_exactly(reading.total, pairing):
            evidence.doubt = f"grid axis {top.axes} is rounded, {_UNNAMED}"
        elif not reading.plain:
            evidence.doubt = f"the grid is off a size by a number, {_UNNAMED}"
        elif scale is not None and (scale.value in sizes or whole_rows):
            evidence.launched.append(Extent(reading.total * scale, "numerator"))
        elif advance.value == 1 and not evidence.guards and _makes_one(reading, top, pitch, pairing, sampled):
            evidence.launched.append(Extent(ceil_div(*reading), "numerator"))
        elif in_elements and reading.divisor.finite and magnitude(advance) < magnitude(reading.divisor):
            evidence.launched.append(Extent(reading.total, "numerator"))
        else:
            evidence.doubt = _TILES_DIFFER
    if evidence.launched:
        evidence.doubt = None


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
    """Whether each division by a tile in a size is exact, or rounds up and is multiplied back, as in a capacity."""
    for monomial, coefficient in t.polynomial(size).items():
        for atom in (atom for atom in monomial if atom.op == "div" and atom.args[1].finite):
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
    return Extent(reach, "tile")
