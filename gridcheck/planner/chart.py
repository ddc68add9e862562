"""Draws a sweep as a step chart of threadgroups, over bands that mark padding."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from gridcheck.planner.models import Sweep, SweepStep, Track
from gridcheck.planner.wording import specialized
from gridcheck.report.html_page import Markup, tag

_WIDTH, _HEIGHT = 720, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 704, 14, 200
_DIGIT_WIDTH = 8
_LABEL_HEIGHT = 22


@dataclass(frozen=True)
class _Frame:
    """A value takes the width of one stride, so the last step is as wide as the others."""

    sweep: Sweep
    most: int

    def x(self, value: int) -> float:
        length = self.sweep.last + self.sweep.stride - self.sweep.first
        return _LEFT + (value - self.sweep.first) * (_RIGHT - _LEFT) / length

    def y(self, threadgroups: int | None) -> float:
        return _BOTTOM - (threadgroups or 0) * (_BOTTOM - _TOP) / self.most

    def end(self, step: SweepStep) -> float:
        return self.x(step.last + self.sweep.stride)


def step_chart(sweep: Sweep, track: Track) -> Markup | None:
    steps = [step for step in track.steps if step.launch.threadgroups is not None]
    counts = sorted({step.launch.threadgroups or 0 for step in steps}, reverse=True)
    if not any(counts):
        return None
    frame = _Frame(sweep, counts[0])
    title = f"threadgroups by {sweep.name}"
    shapes = (_bands(frame, steps), _levels(frame, counts), _line(frame, steps), _ticks(frame, track))
    picture = tag("svg", shapes, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
    keys = [
        ("padding", "half padding or more", any(step.half_padding for step in steps)),
        ("small", f"fewer threadgroups than {sweep.cores} cores", any(step.underfilled for step in steps)),
        ("switch", "another kernel", len({specialized(step.launch) for step in steps}) > 1),
    ]
    legend = (tag("span", text, class_=f"key {kind}") for kind, text, present in keys if present)
    return tag("figure", tag("figcaption", title), picture, tag("div", legend), class_="chart")


def _bands(frame: _Frame, steps: list[SweepStep]) -> Iterator[Markup]:
    for step in steps:
        left, width = frame.x(step.first), max(frame.end(step) - frame.x(step.first), 0.5)
        if step.half_padding:
            yield tag("rect", x=left, y=_TOP, width=width, height=_BOTTOM - _TOP, class_="padding")
        if step.underfilled:
            yield tag("rect", x=left, y=_BOTTOM + 2, width=width, height=6, class_="small")


def _levels(frame: _Frame, counts: list[int]) -> Iterator[Markup]:
    """A labelled line at each count that has room for one."""
    taken: list[float] = []
    for count in (0, *counts):
        y = frame.y(count)
        if all(abs(y - other) >= _LABEL_HEIGHT for other in taken):
            taken.append(y)
            yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="level")
            yield tag("text", f"{count:,}", x=_LEFT - 6, y=y + 4, text_anchor="end")


def _line(frame: _Frame, steps: list[SweepStep]) -> Iterator[Markup]:
    """It is broken where nothing is launched."""
    moves, switches = [], {}
    for before, step in zip((None, *steps), steps, strict=False):
        x, y = frame.x(step.first), frame.y(step.launch.threadgroups)
        joined = before is not None and before.last + frame.sweep.stride == step.first
        moves.append(f"{'L' if joined else 'M'}{x:.1f} {y:.1f}H{frame.end(step):.1f}")
        if before is not None and specialized(before.launch) != specialized(step.launch):
            switches[int(x)] = tag("circle", tag("title", specialized(step.launch)), cx=x, cy=y, r=4, class_="switch")
    yield tag("path", d="".join(moves), class_="steps")
    yield from switches.values()


def _ticks(frame: _Frame, track: Track) -> Iterator[Markup]:
    sweep = frame.sweep
    room = _DIGIT_WIDTH * (max(len(str(sweep.first)), len(str(sweep.last))) + 1)
    taken: list[float] = []
    for value in (sweep.first, sweep.last, *track.changes, *(step.first for step in track.steps)):
        x = frame.x(value)
        if all(abs(x - other) > room for other in taken):
            taken.append(x)
            yield tag("text", value, x=x, y=_BOTTOM + 23, text_anchor="middle")
