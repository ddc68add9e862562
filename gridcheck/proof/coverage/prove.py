"""Decides whether a launch writes every element of each output, and none beyond."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from gridcheck.link.arguments import options
from gridcheck.link.pairing import Pairing, specialized
from gridcheck.proof.coverage.capacity import spills
from gridcheck.proof.coverage.claim import Box, Side, box_of
from gridcheck.proof.coverage.defect import Defect, NoPattern, Undecided, WrongGuess, explain_gap, explain_overrun
from gridcheck.proof.coverage.other_launches import written_by_others
from gridcheck.proof.coverage.probes import unwritten_corner
from gridcheck.proof.coverage.wording import kernel_places
from gridcheck.proof.layout.dimensions import by_start, layout_of
from gridcheck.proof.layout.linearize import Piece
from gridcheck.proof.layout.stores import store_cases
from gridcheck.proof.verdict.obligations import Obligation
from gridcheck.proof.verdict.outcome import Outcome, beyond_reach, not_applicable, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import IDS, Region
from gridcheck.records.launch import AXES, BufferSlice
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import SolverLimit

_SOLVER_LIMIT = "the solver's work limit was reached"
_STOPPED = "the analysis of this launch stopped at its first failures"
_MOST_FAILURES = 4


@dataclass
class Coverage:
    """`gaps` and `overruns` hold what is undecided about each half of the claim. `boxes` are the outputs examined."""

    defects: list[Defect] = field(default_factory=list)
    gaps: list[Outcome] = field(default_factory=list)
    overruns: list[Outcome] = field(default_factory=list)
    assumed: set[str] = field(default_factory=set)
    boxes: list[Box] = field(default_factory=list)
    shortfalls: list[Obligation] = field(default_factory=list)  # idle axes, and corners that a probe found unwritten
    spills: list[Obligation] = field(default_factory=list)  # ends of buffers and rows that must not be passed
    skipped: bool = False  # it was proved before

    @property
    def clean(self) -> bool:
        return not (self.defects or self.gaps or self.overruns)

    @property
    def hopeless(self) -> bool:
        """Whether further kernels and cases could add little to what has been found."""
        errors = any(defect.severity == "error" for defect in self.defects)
        return errors or any(gap.lasting for gap in self.gaps) or len(self.defects) + len(self.gaps) >= _MOST_FAILURES

    def include(self, other: Coverage) -> None:
        self.defects += other.defects
        self.gaps += other.gaps
        self.overruns += other.overruns
        self.assumed |= other.assumed
        self.boxes += other.boxes
        self.shortfalls += other.shortfalls
        self.spills += other.spills

    def give_up(self, reason: str, hint: str | None = None) -> None:
        doubt = unknown(reason, hint)
        doubt.lasting = any(earlier.lasting for earlier in (*self.gaps, *self.overruns))
        self.gaps.append(doubt)
        self.overruns.append(doubt)

    def verdict(self, own: Iterable[Outcome], doubts: Iterable[Outcome], broken: bool = False) -> Outcome:
        """With `broken`, another rule reports a defect that leaves this one's claim open."""
        others = [unknown("another rule reports a defect in the same output")] if broken else []
        return worst([*own, *doubts, *others, proved() if self.boxes or self.skipped else not_applicable()])


def examine(subject: Subject) -> Coverage:
    coverage = Coverage()
    if subject.obstacle is not None:
        coverage.give_up(*subject.obstacle)
    for pairing in subject.pairings.outputs:
        if coverage.hopeless:
            coverage.give_up(_STOPPED)
            break
        own = Coverage()
        _examine_pairing(subject, pairing, own)
        if not own.clean and not any(gap.lasting for gap in own.gaps) and (closer := specialized(pairing)):
            again = Coverage()
            _examine_pairing(subject, closer, again)
            own = again if again.clean else own
        coverage.include(own)
    return coverage


def _examine_pairing(subject: Subject, pairing: Pairing, coverage: Coverage) -> None:
    footprint = pairing.footprint
    if footprint.gaps:
        doubt = beyond_reach(f"{footprint.gaps[0].reason} at {subject.where(footprint.gaps[0].at)}")
        coverage.include(Coverage(gaps=[doubt], overruns=[doubt]))
        return
    used = (part for store in footprint.outputs for part in subterms([store.offset, store.guard], t.THREAD))
    if IDS.isdisjoint(used) and all(size.value == 1 for size in pairing.grid):
        return  # a planning step: one threadgroup, whose threads all write the same
    if not footprint.outputs:
        coverage.give_up(f"{footprint.function} writes no buffer")
        return
    if reason := subject.lost(*(size for size in pairing.grid if size.op == "sym" and "indirect" in size.args[0])):
        coverage.give_up(f"nothing in view writes {reason}")
        return
    for case, outputs in store_cases(pairing):
        found = len(coverage.defects)
        parts = [_examine_output(subject, case, region, pieces) for region, pieces in outputs.items()]
        boxes = [box for part in parts for box in part.boxes]
        for part in parts:
            coverage.include(part)
        if len(coverage.defects) == found:
            _examine_idle(subject, case, boxes, outputs, coverage)
        if len(coverage.defects) > found or coverage.hopeless:
            coverage.give_up(_STOPPED)
            return


def _examine_output(subject: Subject, case: Pairing, region: Region, pieces: list[Piece]) -> Coverage:
    """One buffer may hold several tensors. Stores that start at different places are then judged apart."""

    def examined(groups: list[list[Piece]]) -> Coverage:
        result = Coverage(
            boxes=[box_of(case, region, layout_of(group, case), subject.pairings.sampled) for group in groups]
        )
        for box in result.boxes:
            if result.hopeless:
                result.give_up(_STOPPED)
                break
            _examine_box(subject, box, result)
        return result

    together, groups = examined([pieces]), by_start(pieces)
    if together.gaps and not together.defects and (corner := unwritten_corner(subject, together.boxes[0])):
        together.shortfalls.append(corner)
        return together
    if together.clean or len(groups) == 1:
        return together
    apart = examined(groups)
    if apart.clean or not together.defects:
        return apart if apart.clean else together
    causes = {defect.cause for defect in together.defects}
    apart.defects = [defect for defect in apart.defects if defect.cause in causes]
    apart.give_up(f"the parts of `{region.name}` cannot be fitted together")
    return apart


def _examine_box(subject: Subject, box: Box, coverage: Coverage) -> None:
    solver = subject.solver
    if all(size.value == 1 for size in box.pairing.grid) and any(p.offset.kinds & t.DATA for p in box.layout.pieces):
        return  # One threadgroup that writes where data says has no grid to get wrong.

    def attempt(doubts: list[Outcome], decide: Callable[[], Defect | None]) -> None:
        try:
            coverage.defects += filter(None, [decide()])
        except Undecided as undecided:
            doubts.append(
                beyond_reach(*undecided.args) if isinstance(undecided, NoPattern) else unknown(*undecided.args)
            )
        except SolverLimit:
            doubts.append(beyond_reach(_SOLVER_LIMIT))

    def gap() -> Defect | None:
        try:
            return gap_in(box)
        except WrongGuess:
            return gap_in(replace(box, overlapping=True))

    def gap_in(box: Box) -> Defect | None:
        goal = box.missed
        model = solver.counterexample(box.context, goal)
        if model is not None and (elsewhere := written_by_others(subject, box)) is not t.FALSE:
            goal = t.both(goal, t.negate(elsewhere))
            model = solver.counterexample(box.context, goal)
        return None if model is None else explain_gap(subject, box, goal, model)

    def overrun() -> Defect | None:
        for side in box.sides:
            if side.extent.source != "tile" and not side.evidence.counted:
                goal = box.beyond(side, side.extent.size)
                if model := solver.counterexample(box.context, goal):
                    return explain_overrun(subject, box, side, goal, model)
        return None

    attempt(coverage.gaps, gap)
    attempt(coverage.overruns, overrun)
    for side in box.sides:
        if doubt := side.dispute or side.suspicion:
            coverage.give_up(f"`{box.region.name}`: {doubt}", "declare the output's shape in a [[tensor]]")
        if side.slip:
            (coverage.spills if side.slip > 0 else coverage.shortfalls).append(_slipped(subject, box, side))
        if side.assumed:
            coverage.assumed.update(side.evidence.axes)
    if _may_be_unbound(box):
        coverage.give_up(f"on some inputs no buffer is bound for `{box.region.name}`")
    if coverage.clean:
        coverage.spills += spills(subject, box)


def _slipped(subject: Subject, box: Box, side: Side) -> Obligation:
    top, name = side.evidence.top, box.region.name
    assert top is not None
    way, harm = ("more", "written past its end") if side.slip > 0 else ("less", "left short")
    return Obligation(
        box.context,
        f"grid.{top.axes} is one {way} than {show(top.asked - side.slip)}, so `{name}` may be {harm}",
        [top.asked],
        "if that is meant, guard the store by the extent, or declare the output's shape in a [[tensor]]",
        box.pairing,
        kernel_places(subject, box.layout.pieces[0].access.calls, f"writes `{name}` with no bound along {top.axes}"),
        "warning",
    )


def _may_be_unbound(box: Box) -> bool:
    pairing = box.pairing
    held = options(pairing.launch.bindings, box.region.index)
    buffers = [each.value.buffer if isinstance(each.value, BufferSlice) else each.value for each in held]
    empty = t.any_of(each.condition for each, buffer in zip(held, buffers, strict=True) if buffer is t.ZERO)
    return pairing.narrow(empty) is not t.FALSE and pairing.solver.possible(box.context, empty, box.enabled)


def _examine_idle(
    subject: Subject, case: Pairing, boxes: list[Box], outputs: dict[Region, list[Piece]], coverage: Coverage
) -> None:
    """A launch that writes nothing, or repeats itself along an axis, is not what its author meant."""
    context = t.all_of(box.context for box in boxes) if boxes else case.context
    if case.solver.possible(context, t.negate(t.any_of(box.enabled for box in boxes))):
        coverage.give_up(f"on some inputs {case.footprint.function} writes nothing")
    pieces = [piece for found in outputs.values() for piece in found]
    flags = all(piece.guard.kinds & t.DATA and not piece.offset.kinds & t.THREAD for piece in pieces)
    if any(piece.access.atomic for piece in pieces) or (pieces and flags):
        return
    used = {
        axis
        for piece in pieces
        for symbol in subterms([piece.offset, piece.guard], t.THREAD)
        if symbol in piece.variables and piece.variables[symbol].role != "local"
        for axis in piece.variables[symbol].axes
    }
    for axis, count, width in zip(AXES, case.grid, case.group, strict=True):
        several = t.less(width if case.launch.counts_threads else t.ONE, count)
        if axis not in used and case.solver.possible(context, several):
            message = f"every threadgroup along {axis} writes the same elements"
            advice = f"the kernel takes no index from grid.{axis}; an axis may be swapped on one side"
            places = kernel_places(subject, pieces[0].access.calls, f"does not depend on {axis}") if pieces else []
            coverage.shortfalls.append(Obligation(several, message, [count], advice, case, places, "warning"))
            coverage.give_up(message)
        elif axis not in used and count.value == 0:
            coverage.give_up(f"the grid is empty along {axis}")
