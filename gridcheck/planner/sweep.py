"""Follows each launch over a range of one value."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import pairwise

from gridcheck.planner.models import PlannedLaunch, Refusal, Sweep, SweepStep, Track
from gridcheck.planner.reading import Read
from gridcheck.planner.session import Session
from gridcheck.planner.settings import Span
from gridcheck.records.launch import Step

Identity = tuple[Step, int]  # a line, and how many times it has launched before


def identified(reads: list[Read]) -> dict[Identity, Read]:
    seen: Counter[Step] = Counter()
    found = {}
    for read in reads:
        found[read.site, seen[read.site]] = read
        seen[read.site] += 1
    return found


def run_sweep(session: Session, span: Span, cores: int) -> Sweep:
    steps: dict[Identity, list[SweepStep]] = {}
    refusals: list[Refusal] = []
    stride = span.values.step
    cause: list[bool] | None = None  # of the refusal of the value before
    for value in span.values:
        point = {span.name: value}
        found: list[Read] | str = session.launches(point, judged=False)
        before, cause = cause, None if found else session.throws_ruled_out(point)
        if not found:
            found = refusals[-1].reason if cause == before else session.second_look(point, judged=False)
        if not isinstance(found, str):
            cause = None
            for identity, read in identified(found).items():
                _extend(steps.setdefault(identity, []), _step(value, read.launch, cores), stride)
        elif before is not None and refusals[-1].reason == found:
            refusals[-1] = replace(refusals[-1], last=value)
        else:
            refusals.append(Refusal(value, value, found))
    tracks = [_track(each) for each in steps.values()]
    return Sweep(span.name, span.values[0], span.values[-1], stride, cores, tracks, refusals)


def _step(value: int, launch: PlannedLaunch, cores: int) -> SweepStep:
    padded = launch.real_share is not None and launch.real_share <= 0.5
    small = launch.threadgroups is not None and launch.threadgroups < cores
    return SweepStep(value, value, launch, launch.real_share, padded, small)


def _what_runs(step: SweepStep) -> object:
    launch = step.launch
    return launch.kernel, launch.constants, launch.grid, launch.threads, launch.tile


def _extend(steps: list[SweepStep], new: SweepStep, stride: int) -> None:
    old = steps[-1] if steps and steps[-1].last == new.first - stride else None
    if old and (_what_runs(old), old.half_padding) == (_what_runs(new), new.half_padding):
        steps[-1] = replace(old, last=new.last, last_real_share=new.last_real_share)
    else:
        steps.append(new)


def _track(steps: list[SweepStep]) -> Track:
    changes = [after.first for before, after in pairwise(steps) if _what_runs(before) != _what_runs(after)]
    launch = steps[0].launch
    return Track(launch.path, launch.line, launch.function, steps, changes)
