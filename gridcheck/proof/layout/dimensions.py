"""Reads the stores to one buffer as coordinates along dimensions: `offset = base + Σ stride · coordinate`.

Where an index goes through a table, a loop or a reshape, the dimensions are those of the index space that the kernel's
guards and the grid describe, and have no stride.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import ThreadVariable
from gridcheck.proof.layout.guards import Bound, bounds, varying_part
from gridcheck.proof.layout.linearize import Piece, linear_form, linearized
from gridcheck.proof.layout.numerators import numerators
from gridcheck.proof.layout.stores import is_held
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, split_multiple
from gridcheck.symbolic.rewrite import Rewriter, mentions, subterms, symbols
from gridcheck.symbolic.terms import Monomial, Polynomial, Term

_OPAQUE = t.DATA | t.LOST
_LARGE = 1_000_003


@dataclass(eq=False)
class Dimension:
    """`coordinates` has one term for each piece. A `placed` dimension starts where data or a loop's result says."""

    stride: Term | None
    coordinates: list[Term]
    placed: bool = False
    starved: bool = False  # it has a place for more threads, and the launch has only one of them


@dataclass(eq=False)
class Layout:
    """Dimensions with a stride come first, innermost first. `unit` is the size of an element in bytes."""

    pieces: list[Piece]
    dimensions: list[Dimension] = field(default_factory=list)
    unit: int = 1
    base: Term = t.ZERO

    @property
    def exact(self) -> bool:
        """Whether coordinates determine addresses."""
        return all(dimension.stride is not None and not dimension.placed for dimension in self.dimensions)


def magnitude(term: Term) -> int:
    """A host term's value for large inputs, which orders strides."""
    parts = t.polynomial(term).items()
    return sum(c * math.prod(map(_large_value, monomial)) for monomial, c in parts)


def _large_value(atom: Term) -> int:
    """A share of a size is less than the size, though by their ranges they may be equal."""
    is_share = atom.op == "div" and atom.args[1].value is None
    return max(min(atom.hi, _LARGE) // (1 + is_share), 2)


def shadow(coordinate: Term, variables: dict[Term, ThreadVariable]) -> dict[Term, Term]:
    """The coefficient of each variable, looking through a clamp if that is the only place where it occurs."""
    form: dict[Term, Term] = {}
    clamps = []
    for monomial, coefficient in t.polynomial(varying_part(coordinate)).items():
        term = t.from_polynomial({monomial: coefficient})
        if (linear := linear_form(term, variables)) is not None:
            form.update({symbol: form.get(symbol, t.ZERO) + step for symbol, step in linear.items()})
        elif len(monomial) == 1 and monomial[0].op in ("min", "max"):
            clamps += [side * coefficient for side in monomial[0].args]
    for side in clamps:
        inner = shadow(side, variables)
        if inner.keys().isdisjoint(form) and all(step.hi > 0 for step in inner.values()):
            form.update(inner)
    return form


def digits_of(coordinate: Term, piece: Piece, bind: Callable[[Term], Term]) -> list[tuple[Term, Term]]:
    """The variables of a coordinate with their bound coefficients, the most significant first."""
    form = [(symbol, bind(step)) for symbol, step in shadow(coordinate, piece.variables).items()]
    return sorted(form, key=lambda pair: (-magnitude(pair[1]), -magnitude(piece.variables[pair[0]].size), pair[0].rank))


def layout_of(pieces: list[Piece], pairing: Pairing, grain: int = 0) -> Layout:
    """With a `grain` in bytes, the elements are no larger than that."""
    layout = _strided(pieces, pairing, grain)
    if layout is None or _straddles(layout):
        plain = [linearized(piece.original or piece, pairing.bind, across_axes=False) for piece in pieces]
        layout = Layout([_without_idle(piece) for piece in plain])
    layout.dimensions += _logical(layout, pairing)
    return layout


def _placing(piece: Piece) -> list[Term]:
    """Each thread that adds to a sum counts, though they all write the same place."""
    return [piece.offset, piece.guard] if piece.access.atomic else [piece.offset]


def _straddles(layout: Layout) -> bool:
    """Whether one guard bounds an index that is partly in a coordinate and partly in where the stores start."""
    for index, piece in enumerate(layout.pieces):
        taken = {symbol for dimension in layout.dimensions for symbol in symbols(dimension.coordinates[index])}
        hidden = {part for part in subterms(_placing(piece), t.THREAD) if part in piece.variables} - taken
        for bound in bounds(piece.guard):
            used = {*symbols(bound.varying)}
            if bound.always and bound.limit.value is None and used & taken and used & hidden:
                return True
    return False


def by_start(pieces: list[Piece]) -> list[list[Piece]]:
    """The pieces grouped by where they start, leaving out numbers and whole steps along their own strides."""
    groups: dict[Term, list[Piece]] = {}
    for piece in pieces:
        strides, rest = by_stride(piece.offset)
        poly = t.polynomial(rest)
        start = {m: c for m, c in poly.items() if m and t.from_polynomial({m: 1}) not in strides}
        groups.setdefault(t.from_polynomial(start), []).append(piece)
    return list(groups.values())


def _idle(piece: Piece) -> Rewriter:
    idle = [s for s, variable in piece.variables.items() if variable.size.value == 1 and variable.role != "grid"]
    return Rewriter(dict.fromkeys(idle, t.ZERO), t.THREAD)


def _without_idle(piece: Piece) -> Piece:
    return piece.rewritten(_idle(piece))


def _primitive(poly: Polynomial) -> tuple[Term, int]:
    content = math.gcd(*poly.values())
    if max(poly.items(), key=lambda item: (len(item[0]), [atom.rank for atom in item[0]]))[1] < 0:
        content = -content
    return t.from_polynomial({monomial: c // content for monomial, c in poly.items()}), content


def by_stride(offset: Term) -> tuple[dict[Term, Term], Term]:
    """The part of an offset that varies between threads, grouped by the arguments that multiply it; and the rest."""
    factors: dict[Monomial, Polynomial] = {}
    for monomial, coefficient in t.polynomial(varying_part(offset)).items():
        held = tuple(filter(is_held, monomial))
        factors.setdefault(tuple(atom for atom in monomial if not is_held(atom)), {})[held] = coefficient
    groups: dict[Term, Term] = {}
    for monomial, factor in factors.items():
        key, content = _primitive(factor)
        groups[key] = groups.get(key, t.ZERO) + t.from_polynomial({monomial: content})
    return groups, offset - varying_part(offset)


def _strided(pieces: list[Piece], pairing: Pairing, grain: int) -> Layout | None:
    split = [by_stride(piece.offset) for piece in pieces]
    rests = [t.polynomial(rest) for _, rest in split]
    common = {m: c for m, c in rests[0].items() if m and all(rest.get(m) == c for rest in rests)}
    least = min(rest.get((), 0) for rest in rests)
    base = t.from_polynomial(common) + (least if common else max(least, 0))
    keys = list(dict.fromkeys([t.ONE, *(key for groups, _ in split for key in groups)]))
    keys.sort(key=lambda key: max(map(len, t.polynomial(key))))
    columns: dict[Term, list[Term]] = {key: [] for key in keys}
    for groups, rest in split:
        rest -= base
        for key in reversed(keys):
            whole, left = split_multiple(rest, key)
            # `n - 1` is the end of this row, and not the place before the next.
            ends_row = key is not t.ONE and (groups.get(t.ONE, t.ZERO) + left).hi < 0
            whole, rest = (t.ZERO, rest) if ends_row else (whole, left)
            columns[key].append(groups.get(key, t.ZERO) + whole)
    unit = math.gcd(grain, _content(columns[t.ONE]), *(piece.access.scalar for piece in pieces))
    layout = Layout([_with_lanes(piece, unit) for piece in pieces], unit=unit, base=base)
    for key, column in columns.items():
        scale = unit if key is t.ONE else _content(column)
        for size in (max(piece.access.size for piece in pieces), max(piece.access.scalar for piece in pieces)):
            if key is not t.ONE and not _is_guarded_at(scale, column, pieces):
                scale = math.gcd(scale, size)
        coordinates = [_idle(p)(split_multiple(c, t.const(scale))[0]) for p, c in zip(pieces, column, strict=True)]
        if key is t.ONE:
            coordinates = [c + _lane(p.access.size // unit) for p, c in zip(pieces, coordinates, strict=True)]
        visible = [_without_opaque(coordinate) for coordinate in coordinates]
        starved = any(_is_starved(c, p, pairing) for p, c in zip(pieces, column, strict=True))
        dimension = Dimension(key * scale, visible, visible != coordinates, starved)
        layout.dimensions += _at_constant_strides(dimension, layout, pairing)
    layout.dimensions = [d for d in layout.dimensions if d.placed or any(c is not t.ZERO for c in d.coordinates)]
    layout.dimensions.sort(key=lambda d: (d.stride is not None and d.stride.value is None, _bound_size(d, pairing)))
    if all(pairing.bind(d.stride or t.ZERO).value for d in layout.dimensions):
        layout.dimensions.sort(key=lambda d: pairing.bind(d.stride or t.ZERO).lo)
    return layout if _is_invertible(layout) else None


def _is_starved(coordinate: Term, piece: Piece, pairing: Pairing) -> bool:
    """Whether a thread id with a single value has a step of its own, which no other variable takes."""
    digits = digits_of(coordinate, piece, pairing.bind)
    lone = [s for s, _ in digits if piece.variables[s].role == "local" and piece.variables[s].size.value == 1]
    taken = [step for symbol, step in digits if symbol not in lone]
    return any(step not in taken for symbol, step in digits if symbol in lone)


def _bound_size(dimension: Dimension, pairing: Pairing) -> tuple[int, int]:
    stride = dimension.stride or t.ZERO
    offsets = [symbol.args[1][0].lo for symbol in symbols(stride) if symbol.args[1]]
    return max(map(len, t.polynomial(stride))), magnitude(pairing.bind(stride)) * 1024 + max(offsets, default=0)


def _content(terms: Iterable[Term]) -> int:
    return math.gcd(*(coefficient for term in terms for coefficient in t.polynomial(term).values()))


def _is_guarded_at(scale: int, column: list[Term], pieces: list[Piece]) -> bool:
    """Whether the index counts in steps of `scale` as the kernel sees it: no guard bounds a finer one."""
    for coordinate, piece in zip(column, pieces, strict=True):
        steps = t.polynomial(coordinate)
        for bound in bounds(piece.guard):
            for monomial, coefficient in t.polynomial(bound.varying).items():
                if monomial in steps and bound.limit.value is None and (steps[monomial] // scale) % coefficient:
                    return False
    return True


def _lane(count: int) -> Term:
    return t.symbol("lane of a vector", 0, count - 1, t.THREAD) if count > 1 else t.ZERO


def _with_lanes(piece: Piece, unit: int) -> Piece:
    count = piece.access.size // unit
    lanes = {_lane(count): ThreadVariable("loop", t.const(count))} if count > 1 else {}
    return replace(_without_idle(piece), variables={**piece.variables, **lanes})


def _without_opaque(coordinate: Term) -> Term:
    poly = t.polynomial(coordinate)
    return t.from_polynomial({m: c for m, c in poly.items() if not any(a.kinds & _OPAQUE and _is_made(a) for a in m)})


def _is_made(atom: Term) -> bool:
    """Whether the kernel made the opaque value. One that the host gave is the same for all threads."""
    return bool(atom.kinds & t.THREAD)


def _is_invertible(layout: Layout) -> bool:
    """Each variable belongs to one dimension, moves forward in it, and is met outside every other operation."""
    for index, piece in enumerate(layout.pieces):
        taken: set[Term] = set()
        for dimension in layout.dimensions:
            coordinate = dimension.coordinates[index]
            form = shadow(coordinate, piece.variables)
            mentioned = {symbol for symbol in symbols(coordinate) if symbol.kinds & t.THREAD}
            if mentioned != form.keys() or not taken.isdisjoint(form) or any(step.hi <= 0 for step in form.values()):
                return False
            if any(
                part.op in ("div", "mod") and len(symbols(part, kinds=t.THREAD)) > 1 for part in subterms([coordinate])
            ):
                return False
            taken |= mentioned
    return True


def _at_constant_strides(whole: Dimension, layout: Layout, pairing: Pairing) -> list[Dimension]:
    """Splits `row * 4096 + column` in two, where both are counted along axes or bounded by guards of their own."""
    piece, coordinate = layout.pieces[0], whole.coordinates[0]
    digits = digits_of(coordinate, piece, pairing.bind)
    if len(digits) < 2 or linear_form(coordinate, piece.variables) is None or digits[0][1].value is None:
        return [whole]
    top, advance = digits[0]
    forms = [(b, linear_form(b.varying, piece.variables) or {}) for b in bounds(piece.guard)]
    own = [form[top] for _, form in forms if top in form]
    divisor = own[0] if own else numerators(piece.variables[top].asked, pairing.run.quotients)[0].divisor
    radix = exact_quotient(advance if own else advance * piece.variables[top].width, divisor)
    if radix is None or radix.value is None or radix.lo < 2 or (not own and piece.variables[top].role != "grid"):
        return [whole]
    lower = [symbol for symbol, step in digits if exact_quotient(step, radix) is None]
    own_axis = piece.variables[top].axes
    counted = any(
        each.role == "grid" or (each.role == "fold" and each.axes not in ("", own_axis))
        for each in map(piece.variables.__getitem__, lower)
    )
    guarded = all(_bounds_apart(each, top, lower) for each in layout.pieces)
    if not (counted or guarded) or any(top in form and not form.keys().isdisjoint(lower) for _, form in forms):
        return [whole]
    highs, lows = zip(*(split_multiple(each, radix) for each in whole.coordinates), strict=True)
    if top in symbols(*lows):
        return [whole]  # the radix is no divisor of the leading step, so nothing is split off
    assert whole.stride is not None
    inner = Dimension(whole.stride, list(lows), whole.placed, whole.starved)
    return [
        *_at_constant_strides(inner, layout, pairing),
        replace(whole, stride=whole.stride * radix, coordinates=list(highs)),
    ]


def _bounds_apart(piece: Piece, top: Term, lower: list[Term]) -> bool:
    forms = ((bound, linear_form(bound.varying, piece.variables)) for bound in bounds(piece.guard))
    return any(
        b.always and b.limit.value is None and form and top not in form and {*form} & {*lower} for b, form in forms
    )


def _logical(layout: Layout, pairing: Pairing) -> list[Dimension]:
    """Dimensions for the variables that an index depends on in a way that has no closed form."""
    columns: dict[Term | str, list[Term]] = {}
    for index, piece in enumerate(layout.pieces):
        taken = {s for dimension in layout.dimensions for s in symbols(dimension.coordinates[index])}
        hidden = [s for s in subterms(_placing(piece), t.THREAD) if s in piece.variables and s not in taken]
        guards = [b for b in bounds(piece.guard) if b.always and _is_extent(b, piece)]
        found: list[tuple[Term | str, Term]] = [(b.limit, b.varying) for b in guards]
        found.sort(key=lambda pair: -len(symbols(pair[1])))
        counted = [symbol for symbol in hidden if piece.variables[symbol].role in ("grid", "fold")]
        found += [(symbol.args[0], _index_around(symbol, piece)) for symbol in counted]
        found += [(symbol.args[0], symbol) for symbol in counted]
        for key, coordinate in found:
            used = {symbol for symbol in symbols(coordinate) if symbol in piece.variables}
            if taken.isdisjoint(used) and not used.isdisjoint(hidden):
                taken |= used
                while key in columns and columns[key][index] is not t.ZERO:
                    key = f"{key}'"
                column = columns.setdefault(key, [t.ZERO] * len(layout.pieces))
                column[index] = split_multiple(coordinate, t.const(_content([coordinate])))[0]
    return [Dimension(None, column) for column in columns.values()]


def _is_extent(bound: Bound, piece: Piece) -> bool:
    form = linear_form(bound.varying, piece.variables)
    if not form or bound.limit.kinds & t.LOST:
        return False
    return bound.limit.value is None or any(piece.variables[symbol].role == "grid" for symbol in form)


def _index_around(symbol: Term, piece: Piece) -> Term:
    """The grid variable together with the thread ids and counters that the kernel adds to it."""
    for part in reversed(list(subterms([piece.offset], t.THREAD))):
        if part.op == "sum" and (symbol,) in (poly := t.polynomial(part)):
            inside: Polynomial = {
                monomial: coefficient
                for monomial, coefficient in poly.items()
                if len(monomial) == 1
                and monomial[0] in piece.variables
                and piece.variables[monomial[0]].role in ("local", "loop")
                and 0 < coefficient < poly[symbol,]
            }
            return t.from_polynomial({(symbol,): poly[symbol,], **inside})
        if part.op == "sum" and any(
            symbol in monomial and not any(map(is_held, monomial)) for monomial, _ in part.args
        ):
            form = linear_form(varying_part(part), piece.variables) or {}
            inside_form = {s: step for s, step in form.items() if s is symbol or piece.variables[s].role == "local"}
            if (
                len(inside_form) > 1
                and symbol in form
                and not any(mentions(step, symbol) or step.kinds & t.ARGUMENT for step in form.values())
            ):
                return t.total(s * step for s, step in inside_form.items())
    return symbol
