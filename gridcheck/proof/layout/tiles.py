"""The tiles that a kernel's guards reveal, and how far an access reaches within one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gridcheck.proof.layout.dimensions import by_stride
from gridcheck.proof.layout.guards import bounds, varying_part
from gridcheck.proof.layout.stores import is_held
from gridcheck.records.footprint import FLAT, GROUP, LOCAL, POSITION, Access
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod, split_multiple
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
from gridcheck.symbolic.terms import Term

_LONG_LOOP = 1 << 12
_SMALLEST_TILE = 8  # `n / 2` and `n / 4` are where a half or a quarter starts


class Tile(NamedTuple):
    """`size * counter` is compared with `extent`. The counter is a grid id, a loop's, or the number of whole tiles."""

    extent: Term
    size: int
    counter: Term

    @property
    def on_grid(self) -> bool:
        return any(symbol in GROUP or symbol in POSITION for symbol in symbols(self.counter))

    @property
    def partial(self) -> Term:
        """The tile at the counter runs past the extent."""
        return t.less(self.extent, (self.counter + 1) * self.size)


@lru_cache(maxsize=1 << 12)
def tiles_in(guard: Term) -> dict[Tile, bool]:
    """Each tile that a guard tests, and whether it looks inside the tile rather than only at its start."""
    found: dict[Tile, bool] = {}
    for bound in bounds(guard):
        steps = {m[0]: c for m, c in t.polynomial(bound.varying).items() if len(m) == 1}
        counters = [atom for atom in steps if _counts_tiles(atom)]
        if counters and bound.limit.kinds & t.ARGUMENT and not bound.limit.kinds & (t.DATA | t.LOST):
            counter = max(counters, key=lambda atom: steps[atom])
            if steps[counter] > 1 and len(steps) == len(t.polynomial(bound.varying)):
                tile = Tile(bound.limit, steps[counter], counter)
                if not (bound.always or tile.on_grid):
                    continue
                found[tile] = found.get(tile, False) or len(steps) > 1 or bound.slack != 0
    found.update(dict.fromkeys((tile for part in t.conjuncts(guard) for tile in _tails_in(part)), True))
    return found


@lru_cache(maxsize=1 << 14)
def _tails_in(test: Term) -> tuple[Tile, ...]:
    """A test of `extent % size` is about the tile that follows the whole ones."""
    remainders = (part for part in subterms([test], t.ARGUMENT, False) if part.op == "mod" and is_held(part))
    return tuple(
        Tile(extent, size.lo, t.node("div", (extent, size), 0, extent.hi // size.lo))
        for extent, size in (part.args for part in remainders)
        if size.value and extent.op == "sym"
    )


def tails_at(offset: Term) -> dict[Tile, bool]:
    """An access that starts after `extent / size` whole tiles is in the partial one."""
    uniform = t.polynomial(offset - varying_part(offset))
    quotients = [atom for monomial in uniform for atom in monomial if atom.op == "div" and is_held(atom)]
    tiles = (Tile(q.args[0], q.args[1].value or 0, q) for q in quotients if q.args[0].op == "sym")
    return {tile: True for tile in tiles if tile.size >= _SMALLEST_TILE}


def _counts_tiles(atom: Term) -> bool:
    inner = symbols(atom, kinds=t.THREAD)
    if atom.kinds & (t.DATA | t.LOST) or any(symbol is FLAT or symbol in LOCAL for symbol in inner):
        return False
    return atom.hi >= _LONG_LOOP


class Reach(NamedTuple):
    """The access touches an element at or past the extent where `beyond` holds. `inside` is its place in the tile."""

    beyond: Term
    inside: Term
    span: int


def reaches(access: Access, tile: Tile) -> Iterator[Reach]:
    """How the access moves along a tile's dimension, if it plainly does."""
    whole, exact = _with_exact_strides(access.offset, keep=tile)
    groups, rest = by_stride(whole)
    if any(max(t.polynomial(moved).values(), default=0) < 0 for moved in groups.values()):
        return  # a dimension that runs backwards starts at its far end, which reads as a step along the next
    for key in sorted(groups.keys() | {t.ONE}, key=lambda each: -max(map(len, t.polynomial(each)))):
        uniform, rest = split_multiple(rest, key)
        poly = t.polynomial(groups.get(key, t.ZERO) + uniform)
        span = poly.pop((tile.counter,), 0)
        if span <= 0 or (tile.counter.op == "div" and span % tile.size and tile.size % span):
            continue
        local = t.from_polynomial({m: c for m, c in poly.items() if not any(map(_is_far, m))})
        if varying_part(local).kinds & (t.DATA | t.LOST):
            continue
        # A scalar that stands for several along the extent is needed whole, even if only its first is inside.
        inside = local + (access.size - access.scalar if key is t.ONE else 0)
        beyond = t.at_least((tile.counter * span + inside) * tile.size, tile.extent * span)
        yield Reach(t.both(exact, beyond), inside, span)


def _is_far(atom: Term) -> bool:
    """Something that moves the access along another dimension, or to where the tensor starts."""
    return not atom.kinds & t.THREAD or any(s in GROUP or s in POSITION for s in symbols(atom)) or atom.hi >= _LONG_LOOP


def _with_exact_strides(offset: Term, keep: Tile) -> tuple[Term, Term]:
    """`row * K / 8` has a stride only where 8 divides K. Returns the offset for such inputs, and their condition."""
    multiples: dict[Term, int] = {}
    for part in subterms([offset], t.ARGUMENT):
        if part.op == "div" and part.args[1].value and part is not keep.counter:
            for atom in {
                a for monomial in t.polynomial(part.args[0]) for a in monomial if a.op == "sym" and is_held(a)
            }:
                multiples[atom] = math.lcm(multiples.get(atom, 1), part.args[1].lo)
    known = {s: t.symbol(f"{s.args[0]} in units", 0, s.hi, t.ARGUMENT) * m for s, m in multiples.items()}
    exact = t.all_of(t.equal(floor_mod(symbol, t.const(m)), 0) for symbol, m in multiples.items())
    return Rewriter({**known, keep.counter: keep.counter})(offset), exact
