"""Reads past an extent in a partial tile: on a path meant for one, or in a loop whose step does not divide."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.room import stated_length
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.layout.tiles import Reach, Tile, reaches, tails_at, tiles_in
from gridcheck.proof.verdict.obligations import kernel_places
from gridcheck.proof.verdict.outcome import Outcome, found, unknown
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, not_empty, severity_of, smallest
from gridcheck.records.footprint import Access
from gridcheck.report.models import Place, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model, SolverLimit
from gridcheck.symbolic.terms import Term


@dataclass(frozen=True)
class Overread:
    """`edge` says that the access is on a path taken only for partial tiles, so that it was meant to be bounded."""

    pairing: Pairing
    access: Access
    tile: Tile
    model: Model
    edge: bool
    severity: Severity

    @property
    def extent(self) -> Term:
        return self.pairing.bind(self.tile.extent)

    @property
    def selected(self) -> bool:
        """Whether the host picks this kernel or variant by a remainder of the extent."""
        constants = [s for s in symbols(self.access.guard) if s.kinds & t.CONSTANT]
        tests = [self.pairing.condition, *map(self.pairing.arguments.bind, constants)]
        return any(part.op == "mod" and part.args[0] is self.extent for part in subterms(tests))

    @property
    def rule(self) -> str:
        if self.selected and not self.edge:
            return "aligned-mismatch"
        return "edge-guard" if self.edge or self.tile.on_grid else "tile-not-divisor"


@dataclass
class Overreads:
    found: list[Overread] = field(default_factory=list)
    undecided: dict[str, str] = field(default_factory=dict)  # by rule


def examine(subject: Subject) -> Overreads:
    result = Overreads()
    reported: set[object] = set()
    # A witness can be run only where no data places the reads, so such kernels speak first.
    for pairing in sorted(subject.pairings.sampled, key=_reads_by_data):
        checked = _validated_tiles(subject, pairing)
        for access in sorted(pairing.footprint.accesses, key=lambda access: len(access.calls)):
            if access.store or access.region.space != "buffer" or not access.offset.kinds & t.THREAD:
                continue
            for tile, looks_inside in {**tiles_in(access.guard), **tails_at(access.offset), **checked}.items():
                key = tile.on_grid, access.calls[-1].function if tile.counter.op == "div" else access.calls[0].function
                if key in reported or (tile.on_grid and not looks_inside):
                    continue
                for reach in reaches(access, tile):
                    try:
                        overread = _overread(subject, pairing, access, tile, reach, tile in checked, result)
                    except SolverLimit:
                        result.undecided[_rule_for(tile)], overread = "the solver's work limit", None
                    if overread is not None:
                        reported.add(key)
                        result.found.append(overread)
    return result


def _reads_by_data(pairing: Pairing) -> int:
    reads = (access for access in pairing.footprint.accesses if not access.store and access.region.in_device)
    return len({access.region for access in reads if access.offset.kinds & (t.DATA | t.LOST)})


def _rule_for(tile: Tile) -> str:
    return "edge-guard" if tile.on_grid or tile.counter.op == "div" else "tile-not-divisor"


def _validated_tiles(subject: Subject, pairing: Pairing) -> dict[Tile, bool]:
    """The grid tiles that the stores bound, on extents that the host validates.

    Engines that allocate for themselves often read the surplus rows of a tile into padding. One that checks its sizes
    has taken on the rest.
    """
    tiles = {tile for store in pairing.footprint.outputs for tile, inside in tiles_in(store.guard).items() if inside}
    extents = ((tile, pairing.bind(tile.extent)) for tile in sorted(tiles, key=lambda each: each.counter.rank))
    return {
        tile: True
        for tile, extent in extents
        if tile.on_grid and not subject.run.tensors and severity_of(subject, pairing.context, extent) == "error"
    }


def _overread(
    subject: Subject, pairing: Pairing, access: Access, tile: Tile, reach: Reach, checked: bool, result: Overreads
) -> Overread | None:
    solver = subject.solver
    terms = (access.guard, reach.beyond, reach.inside, tile.partial, tile.extent, access.offset)
    domain, (guard, beyond, inside, partial, extent, offset) = pairing.on_threads(*terms)
    ragged = t.negate(t.equal(floor_mod(extent, t.const(tile.size)), 0))
    moving = {*symbols(beyond, kinds=t.THREAD)}
    if ragged is t.FALSE or any(p.kinds & t.DATA and moving & {*symbols(p)} for p in t.conjuncts(guard)):
        return None
    guard = without_data(guard)
    context = t.both(pairing.context, not_empty([extent]))
    if solver.counterexample(context, ragged) is None:
        return None
    runs = t.all_of([domain, guard])
    goal = t.all_of([runs, beyond, ragged])
    if checked and (length := stated_length(access.region, pairing)):  # it may have room for the whole tile
        goal = t.both(goal, t.less(length.room, offset + access.size))
    # Most reads are in whole tiles too, or move along another dimension, and either is quick to show.
    needs_edge = tile.on_grid and tile.counter.op != "div" and not checked
    if needs_edge and solver.possible(context, runs, t.negate(partial)):
        return None
    if solver.possible(context, runs, t.negate(t.within(inside, reach.span))):
        return None
    if (model := solver.counterexample(context, goal)) is None:
        return None
    if reason := doubt_in(subject, pairing, goal):
        result.undecided[_rule_for(tile)] = reason
        return None
    edge = needs_edge or tile.counter.op == "div" or not solver.possible(context, runs, t.negate(partial))
    _, model = smallest(subject, context, goal, model, extent, pairing.condition)
    overread = Overread(pairing, access, tile, model, edge, "error")
    return overread if edge or overread.selected else replace(overread, severity=severity_of(subject, context, extent))


def outcomes_for(subject: Subject, overreads: Overreads, rule: str) -> list[Outcome]:
    outcomes = [_outcome(subject, each) for each in overreads.found if each.rule == rule]
    if rule in overreads.undecided:
        outcomes.append(unknown(f"whether a partial tile is read past its end depends on {overreads.undecided[rule]}"))
    return outcomes


def _edge_function(subject: Subject, overread: Overread) -> Place:
    """The function that is called for a partial tile. Every read within it has the same cause."""
    resolve, calls = overread.pairing.footprint.resolve, overread.access.calls
    for call in calls:
        if (
            call.defined is not None
            and "operator()" not in call.function
            and tiles_in(resolve(call.entry)).get(overread.tile)
        ):
            return subject.place(call.defined, call.function, "is called for a partial tile, and should bound it")
    return subject.place(calls[-1].at, calls[-1].function, "reads the partial tile")


def _outcome(subject: Subject, overread: Overread) -> Outcome:
    pairing, tile, name = overread.pairing, overread.tile, overread.access.region.name
    argument = pairing.footprint.arguments.get(tile.extent.args[0]) if tile.extent.op == "sym" else None
    label, extent = argument.label if argument else show(overread.extent), overread.model(overread.extent)
    places = kernel_places(subject, overread.access.calls, f"reads `{name}` for the whole tile of {tile.size}")
    if overread.edge:
        message = f"a partial tile is read past `{label}`, on the path that is meant to bound it"
        advice = f"bound the index along `{label}` by what is left of it; the test here is missing or on another axis"
    elif tile.on_grid:
        message = f"the last tile of `{name}` is read past `{label}` = {extent}"
        advice = "bound or clamp the index as the store does"
    else:
        message = f"`{name}` is read in steps of {tile.size}, which runs past `{label}` = {extent}"
        advice = f"ensure {subject.show(overread.extent)} % {tile.size} == 0, or handle the rest"
    finding = subject.finding(
        overread.rule,
        overread.severity,
        message,
        label=f"launches {pairing.kernels[0]}",
        at=_edge_function(subject, overread) if overread.edge else None,
        related=places,
        kernels=pairing.kernels,
        model=overread.model,
        about=[overread.extent, pairing.condition],
        help=advice,
    )
    return found(finding)
