"""Finds what a caller could ensure to avoid a defect of coverage, and has the defect graded by that."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.proof.coverage.defect import Defect, NoPattern, Undecided
from gridcheck.proof.coverage.other_launches import sharing
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds, uniform_alternatives
from gridcheck.proof.verdict.excuses import Excuse, even_sizes, unrelated_sizes
from gridcheck.proof.verdict.grade import Basis
from gridcheck.proof.verdict.remedies import fact_for
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import AXES
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import brief
from gridcheck.symbolic.terms import Term

_FEW_SIZES = 256
_SMALL_GRAIN = (4,)  # a thread that writes a pair or a vector fails on odd sizes, whatever guards the tile


def graded(subject: Subject, defect: Defect, fault: Term, in_place: bool) -> Defect:
    """`fault` is the condition that the defect's witness satisfies. Raises `Undecided` where it cannot be graded."""
    box, side = defect.box, defect.side
    name, extent = box.region.name, side.extent
    # Padding can explain why less is written than a stride holds, but not why more is.
    if side.dispute and not (defect.cause == "overrun" and extent.source == "stride"):
        raise Undecided(f"`{name}`: {side.dispute}")
    folded = side.dimension.stride is None and side.evidence.top is not None and side.evidence.top.role == "fold"
    if folded and defect.cause != "overrun" and all(each.dimension.stride is None for each in box.sides):
        raise NoPattern(f"the tiles of `{name}` are taken in an order that is not linear")
    starts = (t.polynomial(c).get((), 0) for each in box.sides[1:] for c in each.dimension.coordinates)
    if box.layout.exact and min(starts, default=0) < 0 and box.pairing.bind(box.layout.base).value is None:
        raise NoPattern(f"the stores to `{name}` are shifted, and wrap around")
    if extent.source == "tile" and defect.cause in ("guard", "holes"):
        raise NoPattern(f"`{name}` is written with gaps that may be meant")
    if extent.source == "tile" and defect.cause != "overrun" and defect.empty_axes:
        raise NoPattern(f"the grid may be empty, and nothing says how much of `{name}` is needed then")
    whole = t.equal(floor_mod(extent.size, defect.tile), 0)
    tail = defect.tile.value != 1 and not box.pairing.solver.possible(box.context, fault, whole)
    defect = replace(defect, tail=tail, selected=tail and _tests_divisibility(defect))
    short = extent.source == "count" and defect.cause == "grid" and not tail
    if short and in_place and (box.pairing.launch.loops or any(sharing(subject, box.region, box.pairing, box.context))):
        raise NoPattern(f"the launches that update `{name}` may take turns along the count that the host divides")
    excuse = _guess_at_intent(defect, in_place) or _excuse(defect, fault)
    if extent.source == "count" and not defect.selected:
        # The count is only inferred to be the extent, unless the host checks it.
        excuse = replace(excuse, inputs=[*excuse.inputs, extent.size])
    counts = [symbol for symbol in symbols(extent.size) if symbol in subject.counts]
    grade = replace(excuse, inputs=[*excuse.inputs, *counts]).grade(subject, box.context)
    config = None if grade == "error" else fact_for(subject, excuse.condition)
    if grade == "unknown":
        reason = f"nothing in view relates the extent of `{name}` to the grid"
        raise Undecided(reason, f"declare a [[fact]] that says {excuse.precondition}", config)
    return replace(defect, severity=grade, precondition=excuse.precondition, config=config)


def _guess_at_intent(defect: Defect, in_place: bool) -> Excuse | None:
    side = defect.side
    if side.extent.source == "shape" and side.evidence.guard is not None and not side.misguarded:
        meant = "there is room for these" if defect.cause == "overrun" else "another launch writes these"
        return Excuse(Basis.INTENT, (), f"that {meant}")
    if side.extent.doubtful:
        return Excuse(Basis.INTENT, (), "that the output is larger than the count that the host divides")
    if defect.cause == "holes" and (in_place or side.extent.source in ("count", "stride")):
        return Excuse(Basis.INTENT, (), "that another launch writes these")
    return None


def _excuse(defect: Defect, fault: Term) -> Excuse:
    box, extent = defect.box, defect.side.extent
    pairing, context, possible = box.pairing, box.context, box.pairing.solver.possible
    switched = sizes_in(*symbols(defect.switch)) - {*symbols(*defect.sizes, pairing.condition)}
    if defect.cause == "overrun" and switched and not possible(context, fault, t.negate(defect.switch)):
        # One input makes room, and another says how much is stored.
        return Excuse(Basis.STATED, switched, brief(t.negate(defect.switch)), t.negate(defect.switch))
    if defect.cause == "empty":
        return Excuse(Basis.UNRELATED, defect.empty_axes, " and ".join(f"{brief(s)} >= 1" for s in defect.empty_axes))
    if unrelated := _unrelated(defect):
        return unrelated
    if defect.selected or _is_picked_for(defect):
        return Excuse()
    if defect.tail and not defect.guarded:
        whole = t.equal(floor_mod(extent.size, defect.tile), 0)
        return Excuse(Basis.STATED, [extent.size], f"({brief(extent.size)}) % {brief(defect.tile)} == 0", whole)
    inputs, own = sizes_in(extent.size), _launched_sizes(defect)
    launched = sizes_in(*pairing.grid, *pairing.group)
    unlaunched = inputs - launched
    if extent.source == "tile" and not inputs and launched and defect.cause != "overrun":
        # A few words that one thread far into the grid writes.
        large = t.all_of(t.at_least(size, _FEW_SIZES) for size in launched)
        if possible(context, large) and not possible(context, fault, large):
            return Excuse(Basis.STATED, launched, brief(large), large)
    if unlaunched and extent.source != "length" and defect.cause not in ("overrun", "holes"):
        if not own and unlaunched == inputs and _fits_when_small(defect, fault):
            small = t.less(extent.size, defect.span[0] + 1)
            return Excuse(Basis.STATED, [extent.size], f"{brief(extent.size)} <= {defect.span[0]}", small)
        single = t.all_of(t.equal(size, 1) for size in unlaunched)
        if own and not possible(context, fault, single):
            ones = " and ".join(sorted(f"{brief(size)} == 1" for size in unlaunched))
            return Excuse(Basis.STATED, [extent.size], ones, single)
    # That a product is even follows from its factors, but the solver may not see it.
    tried = [inputs | own, *([{extent.size}] if len(inputs) > 1 and defect.tail else [])]
    excuses = (even_sizes(pairing, context, fault, sizes, _SMALL_GRAIN) for sizes in tried)
    return next(filter(None, excuses), Excuse())


def _is_picked_for(defect: Defect) -> bool:
    """Whether the host picks this kernel for a few values of the extent, and so admits those."""
    pairing, size = defect.box.pairing, defect.side.extent.size
    picks = t.any_of(target.condition for target in pairing.targets if defect.model(target.condition))
    few = t.less(size, _FEW_SIZES)
    return size.op == "sym" and size in symbols(picks) and pairing.solver.implies(t.both(pairing.context, picks), few)


def _folded_axes(defect: Defect) -> list[Term]:
    evidence = defect.side.evidence
    folded = any(variable.role == "fold" for variable in evidence.variables)
    return [defect.box.pairing.grid[AXES.index(axis)] for axis in evidence.axes if folded]


def _launched_sizes(defect: Defect) -> set[Term]:
    """The inputs from which the host sizes the threads along the faulty side."""
    return sizes_in(*(variable.size for variable in defect.side.evidence.variables), *_folded_axes(defect))


def _unrelated(defect: Defect) -> Excuse | None:
    """The threads are counted from one input and the output from another, which callers may keep equal."""
    box, side = defect.box, defect.side
    own, inputs = _launched_sizes(defect), sizes_in(side.extent.size)
    if defect.reach is not None:
        excuse = unrelated_sizes(box.context, sizes_in(defect.reach), inputs)
        return excuse and replace(excuse, precondition=f"that no row is longer than {brief(side.extent.size)}")
    stated = [each.extent.size for each in box.sides if each.extent.source not in ("count", "tile")]
    foreign = own - inputs - sizes_in(*stated, *(size for each in box.sides for size in each.evidence.tested))
    declared = side.extent.source == "shape"
    apart = foreign and (_folded_axes(defect) or not inputs & own or (declared and inputs - own))
    unlaunched = declared and inputs and not inputs & own and not inputs <= sizes_in(*box.pairing.grid)
    if not (apart or unlaunched):
        return None
    involved = foreign | inputs
    # Two fields of one record are as plain as two parameters.
    plain = len({size.parts for size in involved}) == 1 and all(size.role is Role.FIELD for size in involved)
    relation = f"how {brief(side.extent.size)} follows from {', '.join(sorted(map(brief, foreign))) or 'the grid'}"
    same = t.equal(next(iter(foreign)), side.extent.size) if len(foreign) == 1 and side.extent.size in inputs else None
    return Excuse(Basis.STATED if plain and not declared else Basis.UNRELATED, involved, relation, same)


def _fits_when_small(defect: Defect, fault: Term) -> bool:
    """Whether the defect needs an extent above what was launched, rather than being a hole within it."""
    small = t.less(defect.side.extent.size, defect.span[0] + 1)
    return not defect.box.pairing.solver.possible(defect.box.context, fault, small) and not (
        defect.cause == "threads" and defect.side.evidence.axes
    )


def _tests_divisibility(defect: Defect) -> bool:
    """Whether the choice of this kernel, or one of its function constants, rests on a remainder of the extent."""
    box, size, model = defect.box, defect.side.extent.size, defect.model
    pairing = box.pairing
    constants = [s for s in pairing.footprint.output_arguments if s.kinds & t.CONSTANT]
    tests = [*(target.condition for target in pairing.targets), *map(pairing.arguments.bind, constants)]
    inputs = sizes_in(size)
    if any(part.op == "mod" and not inputs.isdisjoint(symbols(part)) and not model(part) for part in subterms(tests)):
        return True
    # A bound that a function constant switches off.
    stores = [store for store in pairing.footprint.outputs if store.region == box.region]
    switched = [part for store in stores for part in t.conjuncts(store.guard) if part.kinds & t.CONSTANT]
    off = [part for part in switched if model(pairing.bind(uniform_alternatives(part)))]
    return any(pairing.bind(bound.limit) is size for part in off for bound in bounds(part))
