"""Decides whether a launch writes every element of each output, and none beyond."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import islice

from gridcheck.link.pairing import Pairing, specialized
from gridcheck.link.sampling import family_of
from gridcheck.proof.coverage import room, skipped
from gridcheck.proof.coverage.box import Box
from gridcheck.proof.coverage.claims import Claims, claims_on
from gridcheck.proof.coverage.defect import (
    Defect,
    NoPattern,
    Undecided,
    WrongGuess,
    confirm_overlap,
    explain_gap,
    explain_overrun,
)
from gridcheck.proof.coverage.grading import graded
from gridcheck.proof.coverage.other_launches import FinerElements, Unfitting, is_sole_writer, written_by_others
from gridcheck.proof.coverage.partitions import unread_ends
from gridcheck.proof.coverage.probes import unwritten_corner
from gridcheck.proof.coverage.reductions import is_cut_by_its_own_guard, summed_inputs
from gridcheck.proof.coverage.stand_ins import with_stand_ins
from gridcheck.proof.coverage.tickets import overfull_lists
from gridcheck.proof.coverage.trust import Trust, taken_on_trust
from gridcheck.proof.layout.dimensions import by_start, layout_of
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.linearize import Piece
from gridcheck.proof.layout.stores import store_cases
from gridcheck.proof.verdict.excuses import unrelated_sizes
from gridcheck.proof.verdict.obligations import Obligation
from gridcheck.proof.verdict.outcome import Outcome, beyond_reach, not_applicable, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import IDS, Region
from gridcheck.records.launch import BufferSlice
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.solver import SolverLimit

_SOLVER_LIMIT = "the solver's work limit was reached"
_STOPPED = "the analysis of this launch stopped at its first failures"
_MOST_FAILURES = 4
_MOST_TRIED = 12  # templates, of which one kernel is examined whatever the others gave
_MOST_SUMMED = 4  # kernels of one launch share their reductions


@dataclass
class Coverage:
    """`gaps` and `overruns` hold what is undecided about each half of the proof. `boxes` are the outputs examined."""

    defects: list[Defect] = field(default_factory=list)
    gaps: list[Outcome] = field(default_factory=list)
    overruns: list[Outcome] = field(default_factory=list)
    trusted: list[Trust] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    whole: list[Box] = field(default_factory=list)  # the launches together must fill every byte of their buffers
    sized: list[Box] = field(default_factory=list)  # the host sizes their buffers, and no host loop writes them
    shortfalls: list[Obligation] = field(default_factory=list)  # ways in which a store may be skipped altogether
    unread: list[Obligation] = field(default_factory=list)  # no part of `proved`, so only a fault counts
    spills: list[Obligation] = field(default_factory=list)  # ends of buffers that must not be passed
    skipped: bool = False  # it was proved before

    @property
    def assumed(self) -> set[str]:
        """The axes of the grid that are taken as the extent."""
        return {axis for box in self.boxes for side in box.sides if side.assumed for axis in side.evidence.axes}

    @property
    def clean(self) -> bool:
        return not (self.defects or self.gaps or self.overruns)

    @property
    def failed(self) -> bool:
        return any(defect.severity == "error" for defect in self.defects)

    @property
    def hopeless(self) -> bool:
        """Whether further kernels and cases could add little to what has been found."""
        lasting = any(gap.lasting for gap in self.gaps)
        return self.failed or lasting or len(self.defects) + len(self.gaps) >= _MOST_FAILURES

    def include(self, other: Coverage) -> None:
        for name in (each.name for each in fields(self) if each.name != "skipped"):
            getattr(self, name).extend(getattr(other, name))

    def give_up(self, reason: str, hint: str | None = None) -> None:
        doubt = unknown(reason, hint)
        doubt.lasting = any(earlier.lasting for earlier in (*self.gaps, *self.overruns))
        self.gaps.append(doubt)
        self.overruns.append(doubt)

    def attempt(self, doubts: list[Outcome], decide: Callable[[], Defect | None]) -> None:
        try:
            self.defects += filter(None, [decide()])
        except Undecided as undecided:
            lasting = isinstance(undecided, NoPattern)
            doubts.append(beyond_reach(*undecided.args) if lasting else unknown(*undecided.args))
        except SolverLimit:
            doubts.append(beyond_reach(_SOLVER_LIMIT))

    def verdict(self, own: Iterable[Outcome], doubts: Iterable[Outcome], broken: bool = False) -> Outcome:
        """With `broken`, another rule reports a defect that leaves this one's claim open."""
        others = [unknown("another rule reports a defect in the same output")] if broken else []
        return worst([*own, *doubts, *others, proved() if self.boxes or self.skipped else not_applicable()])


def examine(subject: Subject) -> Coverage:
    coverage = Coverage()
    if subject.obstacle is not None:
        coverage.give_up(*subject.obstacle)
    by_family: dict[Hashable, Coverage] = defaultdict(Coverage)
    for pairing in subject.pairings.outputs:
        # What stays undecided in one template must not hide an error in the next.
        family = by_family[family_of(pairing.targets[0].kernel)]
        if family.hopeless or (coverage.hopeless and (coverage.failed or family.boxes or len(by_family) > _MOST_TRIED)):
            coverage.give_up(_STOPPED)
            continue
        own = _examine_pairing(subject, pairing)
        if not own.clean and not any(gap.lasting for gap in own.gaps) and (closer := specialized(pairing)):
            again = _examine_pairing(subject, closer)
            own = again if again.clean else own
        coverage.include(own)
        family.include(own)
    for pairing in subject.pairings.sampled[:_MOST_SUMMED] if coverage.clean else ():
        coverage.unread += unread_ends(subject, pairing)
    inputs = (box for each in subject.pairings.sampled[:_MOST_SUMMED] for box in summed_inputs(subject, each))
    for box in inputs if coverage.clean else ():
        # What a kernel reads is no part of `proved`, so only a fault counts.
        with suppress(Undecided, SolverLimit):
            unread = _gap(subject, box, in_place=False)
            stated = unread and unread.cause == "guard" and not is_cut_by_its_own_guard(box, unread.side)
            if unread and (stated or unread.cause in ("grid", "threads")):
                coverage.defects.append(unread)
    for trust in coverage.trusted:
        subject.assume(*trust)
    return coverage


def _examine_pairing(subject: Subject, pairing: Pairing) -> Coverage:
    footprint, coverage = pairing.footprint, Coverage()
    if footprint.gaps:
        doubt = beyond_reach(f"{footprint.gaps[0].reason} at {subject.where(footprint.gaps[0].at)}")
        return Coverage(gaps=[doubt], overruns=[doubt])
    used = (part for store in footprint.outputs for part in subterms([store.offset, store.guard], t.THREAD))
    # A planning step has one threadgroup, whose threads all write the same. Only what the host states counts there.
    planning = IDS.isdisjoint(used) and all(size.value == 1 for size in pairing.grid)
    if planning and not any(room.stated_length(store.region, pairing) for store in footprint.outputs):
        return coverage
    if not footprint.outputs:
        coverage.give_up(f"{footprint.function} writes no buffer")
    elif reason := pairing.launch.indirect and subject.lost(*(size for size in pairing.grid if size.op == "sym")):
        coverage.give_up(f"the indirect grid is not known: {reason}")
    for case, outputs in store_cases(with_stand_ins(subject, pairing)) if coverage.clean else ():
        own = _examine_case(subject, case, outputs)
        coverage.include(own)
        if own.defects or coverage.hopeless:
            coverage.give_up(_STOPPED)
            break
    coverage.spills += overfull_lists(subject, pairing) if coverage.clean else ()
    if planning and not any(defect.side.extent.source == "length" for defect in coverage.defects):
        return Coverage(spills=list(room.overruns(subject, pairing, footprint.outputs)))
    return coverage


def _examine_case(subject: Subject, case: Pairing, outputs: dict[Region, list[Piece]]) -> Coverage:
    coverage = Coverage()
    for region, pieces in outputs.items():
        coverage.include(_examine_output(subject, case, region, pieces))
    if coverage.defects:
        return coverage
    boxes = coverage.boxes
    coverage.shortfalls += filter(None, (skipped.on_size(subject, box, boxes) for box in boxes))
    context = t.all_of([case.context, *(box.context for box in boxes)])
    idle = t.negate(t.any_of(box.enabled for box in boxes))
    if case.solver.possible(context, idle):
        left_to_it = (box for box in coverage.sized if box.enabled is not t.TRUE and is_sole_writer(subject, box))
        coverage.shortfalls += [skipped.altogether(subject, box, idle) for box in islice(left_to_it, 1)]
        coverage.give_up(f"on some inputs {case.footprint.function} writes nothing")
    coverage.shortfalls += skipped.idle_axes(subject, case, [piece for found in outputs.values() for piece in found])
    return coverage


def _examine_output(subject: Subject, case: Pairing, region: Region, pieces: list[Piece]) -> Coverage:
    """One buffer may hold several tensors. Stores that start at different places are then judged apart."""

    def examined(groups: list[list[Piece]]) -> Coverage:
        result = Coverage()
        for group in groups:
            if result.hopeless:
                result.give_up(_STOPPED)
                break
            result.include(checked(group, len(groups) == 1))
        return result

    def checked(group: list[Piece], alone: bool, grain: int = 0) -> Coverage:
        claims = claims_on(case, region, layout_of(group, case, grain), subject.pairings.sampled, alone)
        enclosed.append(alone and claims.is_enclosed)
        try:
            return _check(subject, claims)
        except FinerElements as finer:
            return checked(group, alone, finer.size)

    enclosed: list[bool] = []
    result, groups = examined([pieces]), by_start(pieces)
    if (
        result.gaps
        and not result.defects
        and (corner := unwritten_corner(subject, result.boxes[0], result.whole != []))
    ):
        result.shortfalls.append(corner)
    elif not result.clean and len(groups) > 1 and not any(d.side.extent.source == "length" for d in result.defects):
        apart = examined(groups)
        if apart.clean:
            message = f"the stores to `{region.name}` start at {len(groups)} places, and those parts do not overlap"
            apart.trusted.append(Trust("extent", message, region.at))
            result = apart
        elif result.defects:
            causes = {defect.cause for defect in result.defects}
            apart.defects = [defect for defect in apart.defects if defect.cause in causes]
            apart.give_up(f"the parts of `{region.name}` cannot be fitted together")
            result = apart
    if not any(defect.cause == "overrun" for defect in result.defects) and not (result.clean and enclosed[-1]):
        result.spills += room.overruns(subject, case, dict.fromkeys(piece.access for piece in pieces))
    return result


def _check(subject: Subject, claims: Claims) -> Coverage:
    box, output = claims.own, claims.output
    coverage, name = Coverage(boxes=[box], trusted=list(taken_on_trust(claims))), box.region.name
    planning = all(size.value == 1 for size in box.pairing.grid)
    if planning and any(piece.offset.kinds & t.DATA for piece in box.layout.pieces):
        return coverage  # One threadgroup that writes where data says has no grid to get wrong.
    if not subject.solver.possible(box.pairing.context, box.context):
        return coverage  # Only empty shapes come here.

    def sized_gap(sized: Box) -> Defect | None:
        try:
            defect = _gap(subject, sized, output.in_place, every=True)
        except Unfitting:
            coverage.trusted.append(Trust("extent", f"other launches write the rest of `{name}`", box.region.at))
            return _gap(subject, box, output.in_place) if outranked else None
        if defect is None and any(piece.guard.kinds & t.DATA for piece in box.layout.pieces):
            coverage.shortfalls += filter(None, [skipped.on_data(subject, sized)])
        return defect

    def gap(claimed: Box | None) -> None:
        if claimed is not None and not coverage.defects:
            coverage.attempt(coverage.gaps, lambda: _gap(subject, claimed, output.in_place))

    if output.length is not None and box.layout.exact:
        box.room = output.length.room
    outranked = any(side.outranked for side in box.sides)
    gap(None if outranked else box)
    gap(claims.shaped)
    if (sized := claims.sized) is not None and not coverage.defects:
        coverage.attempt(coverage.gaps, lambda: sized_gap(sized))
    coverage.attempt(coverage.overruns, lambda: _overrun(subject, claims, coverage.trusted))
    for side in (side for side in box.sides if side.dispute and not side.outranked):
        coverage.give_up(f"`{name}`: {side.dispute}", "declare the output's shape in a [[tensor]]")
    if _may_be_unbound(box):
        coverage.give_up(f"on some inputs no buffer is bound for `{name}`")
    if claims.sized and not box.pairing.launch.loops:
        coverage.sized.append(box)
    end = None
    if output.skips_its_start:
        end = skipped.before_start(subject, box, output.start)
    elif claims.volume is not None and coverage.clean:
        end = skipped.after_end(subject, box, claims.volume, output)
    falls_short = end is not None and subject.solver.possible(box.pairing.context, end.violated)
    if end is not None and falls_short and is_sole_writer(subject, box):
        coverage.shortfalls.append(end)
    elif claims.is_whole or (falls_short and claims.is_dense):
        coverage.whole.append(box)
    return coverage


def _gap(subject: Subject, box: Box, in_place: bool, every: bool = False) -> Defect | None:
    solver = subject.solver
    if solver.counterexample(box.context, box.missed) is None:
        return None
    for attempt in (box, replace(box, overlapping=True)):
        try:
            attempt.elsewhere, some = written_by_others(subject, attempt, every)
        except Unfitting:
            if every:
                raise
            if _writes_its_channel(subject, box):
                return None
            reason = f"another launch writes a part of `{box.region.name}`, and the two cannot be fitted together"
            raise Undecided(reason) from None
        box.elsewhere = attempt.elsewhere
        goal = t.both(attempt.missed, box.has_room)
        if (model := solver.counterexample(box.context, goal)) is None:
            break
        try:
            return graded(subject, explain_gap(subject, attempt, goal, model, some), goal, in_place)
        except WrongGuess:
            if attempt.overlapping:
                raise
    return None


def _writes_its_channel(subject: Subject, box: Box) -> bool:
    """Whether it writes one channel of every item, where nothing counts the elements and others write there too."""
    sides = [replace(side, item=side.item if side.extent.fine else box.static_step(side)) for side in box.sides]
    own = replace(box, sides=sides, elsewhere=t.FALSE)
    if all(side.item == 1 for side in sides) or subject.solver.counterexample(own.context, own.missed) is not None:
        return False
    subject.assume("extent", f"other launches write the other channels of `{box.region.name}`", box.region.at)
    return True


def _overrun(subject: Subject, claims: Claims, trusted: list[Trust]) -> Defect | None:
    for limit in claims.limits:
        box, side = limit.box, limit.side
        if limit.reach is not None:
            excuse = unrelated_sizes(box.context, sizes_in(limit.reach), sizes_in(side.extent.size))
            if excuse is not None and (claims.output.is_declared or excuse.grade(subject, box.context) == "unknown"):
                stride = subject.show(side.extent.size)
                message = f"the rows of `{box.region.name}` do not overlap: `{stride}` is large enough"
                trusted.append(Trust("extent" if claims.output.is_declared else "length", message, box.region.at))
                continue
        goal = t.both(box.beyond(side, side.extent.size, limit.length), limit.only_if)
        if model := subject.solver.counterexample(box.context, goal):
            defect = replace(explain_overrun(subject, box, side, goal, model), reach=limit.reach)
            if limit.reach is not None:
                confirm_overlap(box, defect.model)
            return graded(subject, defect, goal, in_place=False)
    return None


def _may_be_unbound(box: Box) -> bool:
    pairing = box.pairing
    held = pairing.held(box.region)
    buffers = [each.value.buffer if isinstance(each.value, BufferSlice) else each.value for each in held]
    empty = t.any_of(each.condition for each, buffer in zip(held, buffers, strict=True) if buffer is t.ZERO)
    return pairing.narrow(empty) is not t.FALSE and pairing.solver.possible(box.context, empty, box.enabled)
