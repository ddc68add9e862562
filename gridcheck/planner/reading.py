"""Turns the launches of one evaluation into numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from gridcheck.checks.judge import Judge
from gridcheck.engine.places import Placement
from gridcheck.kernel.table import Kernel
from gridcheck.planner import geometry
from gridcheck.planner.models import PlannedLaunch
from gridcheck.planner.point import Point, name_terms, open_names
from gridcheck.planner.settings import Setting
from gridcheck.planner.trial import Trial
from gridcheck.proof.coverage import prove as coverage
from gridcheck.proof.coverage.box import Box
from gridcheck.proof.verdict.outcome import Outcome
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import AXES, Pipeline, Step
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div
from gridcheck.symbolic.rewrite import substitute, symbols
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.text import Text, pattern
from gridcheck.symbolic.values import alternatives

Values = Mapping[str, Setting]

_ENCODER_RULES = ("binding-mismatch", "threadgroup-memory")  # about state that a caller can leave in the encoder


class Read(NamedTuple):
    """`chosen_by` has the varied names that the kernel's name depends on. `placement` is in the terms of `run`."""

    launch: PlannedLaunch
    chosen_by: frozenset[str]
    run: HostRun
    placement: Placement
    point: Point
    subject: Subject
    kernels: list[Kernel]

    @property
    def site(self) -> Step:
        return self.placement.site


class NeedsValues(Exception):
    """The symbols that stand for the varied names do not tell what happens at this point."""


class _Linked:
    """A launch with its kernels, for all the varied values or, with `pinned`, for those of one point."""

    def __init__(self, judge: Judge, run: HostRun, trial: Trial, placement: Placement, pinned: Point | None) -> None:
        given = Point(trial, trial.known.values)
        run, launch = specialize(run, placement.launch, t.both(placement.held, given.conditions_on(placement.launch)))
        launch.pipeline = given.spelled_out(launch.pipeline)
        if pinned is not None:
            # These are not substituted, since `width / 64` names an extent and its value does not.
            launch.condition = t.both(launch.condition, pinned.conditions_on(launch))
        self.subject: Subject = judge.subject(run, launch, placement.site)
        self._by_name: dict[str, list[Kernel]] = {}

    @cached_property
    def boxes(self) -> list[Box]:
        return coverage.examine(self.subject).boxes

    def kernels(self, name: str, point: Point) -> list[Kernel]:
        if name not in self._by_name:
            targets = self.subject.link.targets
            reached = (target for target in targets if point(target.condition) is not t.FALSE)
            self._by_name[name] = list(dict.fromkeys(target.kernel for target in reached))
        return self._by_name[name]

    def plainest_build(self, kernels: list[Kernel], point: Point) -> tuple[list[Kernel], list[str]]:
        """Of the kernels that macros give one name, the one with every open switch off, and those switches."""
        conditions = {
            target: point(target.condition) for target in self.subject.link.targets if target.kernel in kernels
        }
        off = dict.fromkeys(symbols(*conditions.values()), t.ZERO)
        chosen = {target.kernel: None for target, held in conditions.items() if substitute(held, off) is t.TRUE}
        return ([*chosen], open_names(*off)) if len(chosen) == 1 else (kernels, [])


class Reader:
    def __init__(self, judge: Judge, run: HostRun, trial: Trial, placements: list[Placement]) -> None:
        self._judge, self._run, self._trial, self._placements = judge, run, trial, placements
        self._solver = Solver()
        self._linked: dict[int, _Linked] = {}

    def read(self, varied: Values, judged: bool, last: Values | None = None) -> list[Read]:
        """The launches that the values reach, in program order."""
        values = {**self._trial.known.values, **varied}
        point = Point(self._trial, values, last)
        conditions = [point(t.both(each.launch.condition, each.held)) for each in self._placements]
        if varied and (point.beyond or self._trial.needs_values):
            raise NeedsValues
        axioms = t.all_of(map(point, self._run.axioms))
        reached = {i: c for i, c in enumerate(conditions) if c is not t.FALSE and self._solver.possible(axioms, c)}
        shared = set.intersection(*(set(t.conjuncts(condition)) for condition in reached.values())) if reached else ()
        found = []
        for index, condition in reached.items():
            placement = self._placements[index]
            if judged:
                linked = self._pinned(placement, varied, last)
            else:
                linked = self._linked.get(index) or _Linked(self._judge, self._run, self._trial, placement, None)
                self._linked[index] = linked
            launch, kernels = self._describe(placement, linked, point, bool(varied))
            launch = replace(launch, depends_on=open_names(*(c for c in t.conjuncts(condition) if c not in shared)))
            launch = self._judged(launch, linked) if judged else launch
            found.append(Read(launch, self._picks(index), self._run, placement, point, linked.subject, kernels))
        return found

    def broken_fact(self) -> str | None:
        point = Point(self._trial, self._trial.known.values)
        facts = (fact for launch in self._run.launches for fact in launch.facts)
        return next((fact.name for fact in facts if point(fact.holds) is t.FALSE), None)

    def _pinned(self, placement: Placement, varied: Values, last: Values | None) -> _Linked:
        before, after = Point(self._trial, varied, last), Point(self._trial, varied, last)
        before.conditions_on(placement.launch)
        linked = _Linked(self._judge, self._run, self._trial, placement, after)
        if not before.pins.keys() <= after.pins.keys():
            raise NeedsValues
        return linked

    def _picks(self, index: int) -> frozenset[str]:
        choices = alternatives(self._placements[index].launch.pipeline)
        terms = [term for held, one in choices if isinstance(one, Pipeline) for term in (held, *name_terms(one.name))]
        known = self._trial.known
        return known.varied.intersection(map(known.name_for, open_names(*terms)))

    def _describe(
        self, placement: Placement, linked: _Linked, point: Point, varies: bool
    ) -> tuple[PlannedLaunch, list[Kernel]]:
        launch, subject = placement.launch, linked.subject
        sizes = [point(size) for size in launch.grid or subject.grid.sizes]
        threads = [point(size) for size in launch.threads]
        grid = list(map(ceil_div, sizes, threads)) if launch.counts_threads else sizes
        names = self._names(placement, point)
        name = " | ".join(dict.fromkeys(map(pattern, names))) or "?"
        open_terms = [term for text in names for term in name_terms(text)]
        kernels = linked.kernels(name, point)
        if len(spellings := {kernel.name for kernel in kernels}) == 1 and not subject.link.missing:
            name, open_terms = spellings.pop(), []
        build: list[str] = []
        if len(kernels) > 1 and not open_terms:
            kernels, build = linked.plainest_build(kernels, point)
        output, axes = geometry.output_axes(linked.boxes, kernels, point)
        known = [size for size in (*grid, *threads) if not size.kinds & (t.DATA | t.LOST)]
        lost = subject.lost(*grid, *threads, *open_terms)
        hidden = launch.grid and any(a.launched is None and a.grid_axes for a in axes) and not open_names(*known)
        if varies and (lost or hidden or point.beyond):
            raise NeedsValues
        counted = [axis for axis, size in zip(AXES, grid, strict=True) if size.kinds & t.DATA]
        notes = [f"grid {axis} depends on data" for axis in counted] + ([f"cannot follow {lost}"] if lost else [])
        if build:
            notes.append(f"the kernel has several builds; this is the one with {', '.join(f'{n} = 0' for n in build)}")
        if not kernels:
            notes.append(subject.link.reason or "the library has no such kernel")
        planned = PlannedLaunch(
            subject.relative(placement.site.at.path),
            placement.site.at.line,
            placement.site.function,
            name,
            [size.value for size in grid],
            [size.value for size in threads],
            t.product(grid).value,
            [size.value for size in sizes] if launch.counts_threads else None,
            geometry.threadgroup_memory(subject, launch, kernels, point),
            output,
            geometry.tile_of(axes),
            axes,
            None if open_names(*known) else geometry.real_share(axes),
            open_names(*known),
            open_names(*open_terms),
            notes=notes,
            constants=geometry.function_constants(subject, self._run, launch, kernels, point),
        )
        return planned, kernels

    def _names(self, placement: Placement, point: Point) -> list[Text]:
        others = [other.held for other in self._placements if other.launch is placement.launch]
        return [
            point.spell(pipeline.name)
            for held, pipeline in alternatives(placement.launch.pipeline)
            if isinstance(pipeline, Pipeline) and point(held) is not t.FALSE
            if len(others) == 1 or self._solver.possible(t.TRUE, point(held), point(placement.held))
        ]

    def _judged(self, launch: PlannedLaunch, linked: _Linked) -> PlannedLaunch:
        """With its kernel or its grid open, a launch is many, and `check` is the command that judges those."""
        if launch.missing or launch.name_missing:
            return launch
        subject = linked.subject
        judgement = self._judge.judge(subject.run, subject.launch, subject.site)
        outcomes = judgement.outcomes
        doubted = [rule for rule in _ENCODER_RULES if outcomes[rule].findings]
        if doubted and (callers := self._trial.program.callers(self._run.entry)):
            reason = f"the caller {callers[0].name} may set buffers or lengths; plan it to include them"
            for rule in doubted:
                warnings = [replace(finding, severity="warning") for finding in outcomes[rule].findings]
                outcomes[rule] = Outcome("unknown", warnings, reason)
            launch = replace(launch, notes=[*launch.notes, reason])
        obstacle = judgement.obstacle if judgement.status == "unknown" else None
        notes = [*launch.notes, *([obstacle.reason] if obstacle and obstacle.reason else [])]
        return replace(launch, verdict=judgement.status, findings=judgement.findings, notes=list(dict.fromkeys(notes)))
