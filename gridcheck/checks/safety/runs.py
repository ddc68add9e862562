"""Runs a launch on a few boundary shapes, within a fixed number of steps, and grades what those runs find."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.dispatch import RunLimits
from gridcheck.link.pairing import Pairing
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in
from gridcheck.records.launch import Launch
from gridcheck.replay.collisions import collision
from gridcheck.replay.concrete import Unsettled
from gridcheck.replay.rehearsal import Rehearsal, rehearse
from gridcheck.replay.shapes import Shapes
from gridcheck.report.models import Severity
from gridcheck.symbolic.model import Model

_STEPS = 6_000  # for all the runs of one launch
_GRADING_STEPS = 20_000  # for those that settle how sure a fault is
_SETUP_STEPS = 600  # what choosing a shape and binding its buffers is counted as
_THREADS = 2048
_SMALL = 7
_RACES = ("write-race", "missing-barrier")

Inspector = Callable[["Runs", Rehearsal], Iterable[Fault]]


@dataclass(frozen=True)
class Sighting:
    fault: Fault
    run: Rehearsal
    severity: Severity
    excused: bool  # it is a warning only because a caller that is not in view may avoid it


def _boundaries(shapes: Shapes) -> Iterator[Iterable[int]]:
    """All sizes are equal, which keeps most of the unstated rules that relate them. The most telling come first."""
    if shapes.entangled and not shapes.lengths and not _shares_memory(shapes):
        yield itertools.repeat(_SMALL)  # only a thread's own arrays are left to check
        return
    tile = shapes.tile
    yield itertools.repeat(tile + 1)
    yield from filter(None, [shapes.cooperating])
    yield from map(itertools.repeat, filter(None, (_SMALL, 2 * tile + 1, shapes.past_one_each)))
    if not shapes.unchecked:
        yield itertools.cycle((tile + 2, 3, 2))
    if len(shapes.unchecked) <= 1:
        yield from map(itertools.repeat, (tile - 1, 1))


def _shares_memory(shapes: Shapes) -> bool:
    return any(region.in_threadgroup for region in shapes.pairing.footprint.regions)


def _is_blind(run: Rehearsal) -> bool:
    """Whether a run could place none of its accesses, so that another shape would show no more."""
    placed = any(run.touches.of(buffer, True) for buffer in run.memory.values())
    return bool(run.touches.doubted) and not placed and not _shares_memory(run.shapes)


@dataclass
class Runs:
    """`inspectors` look at each run for more than its own faults. `doubt` says why some template was not tested."""

    subject: Subject
    inspectors: list[Inspector]
    done: dict[Shapes, dict[Rehearsal, list[Fault]]] = field(default_factory=dict)
    doubt: str | None = None
    steps: int = _STEPS

    def make(self) -> Runs:
        templates: dict[str, list[Pairing]] = {}
        for pairing in self.subject.pairings.sampled:
            templates.setdefault(pairing.footprint.function, []).append(pairing)
        families = [[Shapes(self.subject, pairing) for pairing in each] for each in templates.values()]
        untested = dict.fromkeys(templates, "the steps for runs were used up")
        turns = Counter[Shapes]()
        for shapes in (family[0] for family in families if not family[0].unchecked):
            if model := collision(shapes):
                self._inspected(shapes, model)
        for shapes, wishes in _in_turn(families):
            if self.steps <= 0:
                break
            if any(map(_is_blind, self.done.get(shapes, ()))):
                continue
            name, result = shapes.pairing.footprint.function, self.run(shapes, wishes, turns[shapes])
            turns[shapes] += 1
            stopped = result if isinstance(result, str) else result and result.examination.stopped
            if stopped is None:
                untested.pop(name, None)
            elif name in untested:
                untested[name] = str(stopped)
        self.doubt = next((f"{name} was not run to its end: {why}" for name, why in untested.items()), None)
        return self

    def run(self, shapes: Shapes, wishes: Iterable[int], turn: int = 0) -> Rehearsal | str:
        """The run of a shape, or why there is none."""
        self.steps -= _SETUP_STEPS
        model = shapes.near(wishes, turn)
        return "no small shape was found that it admits" if model is None else self._inspected(shapes, model)

    def _inspected(self, shapes: Shapes, model: Model) -> Rehearsal | str:
        done = self.done.setdefault(shapes, {})
        if same := next((run for run in done if run.model.values == model.values), None):
            return same
        run = self.rehearse(shapes, model)
        if isinstance(run, Rehearsal):
            done[run] = [*run.faults, *(fault for inspect in self.inspectors for fault in inspect(self, run))]
        return run

    def rehearse(self, shapes: Shapes, model: Model) -> Rehearsal | str:
        try:
            run = rehearse(shapes, model, RunLimits(max(self.steps, _SETUP_STEPS)), _THREADS, wary=True)
        except Unsettled as unsettled:
            return str(unsettled)
        self.steps -= run.examination.counts.steps
        return run

    def alongside(self, run: Rehearsal, other: Launch) -> Rehearsal | None:
        """Another launch of the same call, on the same inputs."""
        same_round = {loop.counter for loop in other.loops} <= {loop.counter for loop in self.subject.launch.loops}
        pairings = self.subject.pair(other) if same_round and run.model(other.condition) else None
        for pairing in pairings or ():
            if run.model(pairing.context):
                found = self.rehearse(Shapes(self.subject, pairing), run.model)
                return found if isinstance(found, Rehearsal) else None
        return None

    def sightings(self, wanted: Callable[[Fault], bool]) -> list[Sighting]:
        """For each rule and memory, the gravest fault, on the smallest shape."""
        seen = [(f, run) for done in self.done.values() for run, faults in done.items() for f in faults if wanted(f)]
        seen.sort(key=lambda pair: (pair[0].severity, sum(map(pair[1].model, pair[1].shapes.sizes))))
        firsts: dict[tuple[str, str, str], tuple[Fault, Rehearsal]] = {}
        for fault, run in seen:
            mistaken = fault.of_reduction and any(each.scatters for each in self.done[run.shapes])
            if not mistaken and (run.exact or not fault.by_data):
                firsts.setdefault((fault.rule, fault.function, fault.memory), (fault, run))
        races = {(fault.at, fault.memory) for fault, _ in firsts.values() if fault.rule == "write-race"}
        firsts = {k: v for k, v in firsts.items() if k[0] != "missing-barrier" or (v[0].at, v[0].memory) not in races}
        self.steps = _GRADING_STEPS
        return list(filter(None, itertools.starmap(self._graded, firsts.values())))

    def _graded(self, fault: Fault, run: Rehearsal) -> Sighting | None:
        shapes = run.shapes
        if shapes.entangled and fault.space == "device" and fault.rule == "write-race":
            return None  # rows that overlap are more likely a fault of the made-up shape
        doubted = doubt_in(self.subject, shapes.pairing, *shapes.sizes) is not None
        if not (shapes.unchecked or doubted) or self._is_general(fault, run):
            return Sighting(fault, run, fault.severity, False)
        if doubted or (shapes.entangled and fault.space in ("device", "texture") and not fault.other):
            return None
        return Sighting(fault, run, "warning", fault.severity == "error")

    def _is_general(self, fault: Fault, run: Rehearsal) -> bool:
        """Whether it also happens on the round sizes that a precondition would ask for."""
        shapes, round_ = run.shapes, 2 * run.shapes.tile
        shows = partial(self._shows, fault, shapes)
        if fault.rule in _RACES:
            return shows(max(-(-run.model(size) // round_), 1) * round_ for size in shapes.sizes)
        return shows(itertools.repeat(round_)) and shows(itertools.repeat(shapes.tile))

    def _shows(self, fault: Fault, shapes: Shapes, wishes: Iterable[int]) -> bool:
        run = self.run(shapes, wishes)
        faults = self.done[shapes][run] if isinstance(run, Rehearsal) else []
        return any((each.rule, each.at, each.severity) == (fault.rule, fault.at, fault.severity) for each in faults)


def _in_turn(families: list[list[Shapes]]) -> Iterator[tuple[Shapes, Iterable[int]]]:
    """The first kernel of each template on each shape, and then on the first shape the others that share memory."""
    for round_ in itertools.zip_longest(*(_boundaries(family[0]) for family in families)):
        yield from ((family[0], wishes) for family, wishes in zip(families, round_, strict=True) if wishes is not None)
    for others in itertools.zip_longest(*(family[1:] for family in families)):
        yield from ((shapes, next(_boundaries(shapes))) for shapes in others if shapes and _shares_memory(shapes))
