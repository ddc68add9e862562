"""Draws the tile grid over an output, coloured by what the launch does to each part."""

from collections.abc import Iterator
from dataclasses import dataclass

from gridcheck.report.coverage import Kind, Stretch, ranges, stretches
from gridcheck.report.html_page import Markup, tag
from gridcheck.report.models import AxisMap, CoverageMap

_KINDS: tuple[Kind, ...] = ("written", "missed", "overrun")
_WIDTH, _MARGIN, _TOP = 720, 24, 22
_THINNEST_FAULT = 2  # pixels, so that one missed element among thousands still shows
_CLOSEST_LINES = 4
_DIGIT_WIDTH = 8
_MOST_DRAWN = 400


@dataclass(frozen=True)
class _Scale:
    """Places one axis's indices on `length` pixels from `origin`."""

    axis: AxisMap
    parts: list[Stretch]
    origin: int
    length: int

    @property
    def low(self) -> int:
        return min(0, self.parts[0].start)

    @property
    def high(self) -> int:
        return max(self.axis.extent, self.parts[-1].stop)

    def at(self, index: int) -> float:
        return self.origin + (index - self.low) * self.length / (self.high - self.low)

    def tile_edges(self) -> list[float]:
        """None where the tiles are too narrow to tell apart."""
        if self.at(self.axis.tile) - self.at(0) < _CLOSEST_LINES:
            return []
        return [self.at(index) for index in range(self.axis.tile, self.high, self.axis.tile)]


def coverage_figure(covered: CoverageMap) -> Markup | None:
    """The faulty axis runs across, and the innermost of the others runs down."""
    axis = covered.axes[covered.faulty]
    parts = stretches(axis)
    if not parts:
        return None
    other = next((one for one in covered.axes if one is not axis and one.extent > 1), None)
    across = _Scale(axis, parts, _MARGIN, _WIDTH - 2 * _MARGIN)
    # Only the faulty axis is the finding's subject, so the other shows its tiles and no faults.
    down = _Scale(other or AxisMap("", 1, 1, []), [Stretch(0, 1, "written")], _TOP, 96 if other else 36)
    key = [(kind, f"{kind} {text}") for kind in _KINDS if (text := ranges(parts, kind))]
    ways = ((one, way) for one, way in ((axis, "across"), (other, "down")) if one)
    title = f"{covered.buffer}: " + "; ".join(
        f"{a.name} {way} ({a.extent:,}, in tiles of {a.tile:,})" for a, way in ways
    )
    picture = tag(
        "svg",
        _shapes(across, down),
        _ticks(across),
        viewBox=f"0 0 {_WIDTH} {_TOP + down.length + 4}",
        role="img",
        aria_label=f"{title}. " + ", ".join(text for _, text in key),
    )
    legend = (tag("span", text, class_=f"key {kind}") for kind, text in key)
    return tag("figure", tag("figcaption", title), picture, tag("div", legend), class_="map")


def _shapes(across: _Scale, down: _Scale) -> Iterator[Markup]:
    top, bottom = down.origin, down.origin + down.length
    drawn = set()
    for start, stop, kind in sorted(across.parts, key=lambda part: part.kind != "written"):
        left, right = across.at(start), across.at(stop)
        if (pixels := (int(left), int(right), kind)) not in drawn:
            drawn.add(pixels)
            yield tag("rect", x=left, y=top, width=max(right - left, _THINNEST_FAULT), height=down.length, class_=kind)
    for x in across.tile_edges():
        yield tag("line", x1=x, x2=x, y1=top, y2=bottom, class_="tile")
    for y in down.tile_edges():
        yield tag("line", x1=across.origin, x2=across.origin + across.length, y1=y, y2=y, class_="tile")
    width = across.at(across.axis.extent) - across.at(0)
    yield tag("rect", x=across.at(0), y=top, width=width, height=down.length, class_="outline")


def _ticks(across: _Scale) -> Iterator[Markup]:
    """The ends of the output, then each boundary that has room for its number."""
    taken: list[float] = []
    for index in (0, across.axis.extent, *(part.stop for part in across.parts[:_MOST_DRAWN])):
        x = across.at(index)
        if all(abs(x - other) > _DIGIT_WIDTH * len(str(across.high)) for other in taken):
            taken.append(x)
            yield tag("text", index, x=x, y=_TOP - 7, text_anchor="end" if index == across.high else "middle")
