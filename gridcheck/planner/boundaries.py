"""The values of one input at which a launch is most likely to go wrong: around each tile, and each change of branch."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.engine.analyzer import Analyzer
from gridcheck.errors import GridcheckError
from gridcheck.planner.point import Point, launch_terms, path_of
from gridcheck.planner.reading import Values
from gridcheck.planner.session import Session
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term

LARGEST = 1 << 14  # A larger size is too dear to run in a test.
_FURTHEST = 512  # How far from a wanted value one that the host accepts may be.


def boundaries(analyzer: Analyzer, function: str | None, name: str, values: Values) -> list[int]:
    session = Session(analyzer, function, values, [name])
    given, known = Point(session.trial, session.trial.known.values), session.trial.known
    reads = session.every_launch()
    terms = [given(term) for read in reads for term in launch_terms(read.placement.launch)]
    for pairing in (pairing for read in reads for pairing in read.subject.pairings.sampled):
        guards = dict.fromkeys(access.guard for access in pairing.footprint.accesses)
        terms += map(given, pairing.on_threads(*guards)[1])
    own = {symbol for symbol in symbols(*terms) if known.name_for(path_of(symbol)) == name}
    tiles: set[int] = set()
    edges: set[tuple[int, ...]] = set()
    for term in (term for term in subterms(terms) if not own.isdisjoint(symbols(term))):
        tiles.update(_tiles_in(term))
        edges.update(_edges_in(term, own))
    for read in (read for read in reads if own.intersection(symbols(*read.placement.launch.grid or ()))):
        tiles.update(filter(None, (*read.launch.threads, *read.launch.tile) if read.launch.grid_threads else ()))
    wanted = {1, *(value for tile in tiles - {1} or {1} for value in (tile - 1, tile, tile + 1, 2 * tile + 1))}
    conditions = [t.both(read.placement.launch.condition, read.placement.held) for read in reads]
    solver = Solver()

    def accepted(value: int) -> bool:
        point = Point(session.trial, {**known.values, name: value})
        return any(solver.possible(t.TRUE, point(condition)) for condition in conditions)

    # Where the host refuses the larger side, the edge is only the largest size that it takes.
    wanted.update(value for sides in edges if sides[-1] <= LARGEST and accepted(sides[-1]) for value in sides)
    found = set()
    for value in (value for value in wanted if 1 <= value <= LARGEST):
        for way in (range(value, value + _FURTHEST), range(value, max(value - _FURTHEST, 0), -1)):
            found.add(next(filter(accepted, way), 0))
    if not (listed := sorted(value for value in found if 1 <= value <= LARGEST)):
        raise GridcheckError(f"{session.function.name} launches nothing for a small `{name}`")
    return listed


def _tiles_in(term: Term) -> Iterator[int]:
    """What the input is divided by, or compared with a multiple of."""
    if term.op in ("div", "mod") and (divisor := term.args[1].value):
        yield divisor
        for part in subterms([term.args[0]]):
            if part.op == "div" and part.args[1].value:
                yield divisor * part.args[1].lo
    elif term.op == "ge":
        yield from (abs(factor) for monomial, factor in t.polynomial(term.args[0]).items() if monomial)


def _edges_in(term: Term, own: set[Term]) -> Iterator[tuple[int, ...]]:
    """The values on both sides of a comparison with a number."""
    poly = t.polynomial(term.args[0]) if term.op in ("ge", "eq", "ne") and not term.kinds & t.THREAD else {}
    constant = poly.pop((), 0)
    for monomial, factor in poly.items() if len(poly) == 1 else ():
        if len(monomial) == 1 and monomial[0] in own:
            edge = -constant // factor
            sides = (-1, 0, 1) if term.op != "ge" else (-1, 0) if factor > 0 else (0, 1)
            yield tuple(edge + side for side in sides)
