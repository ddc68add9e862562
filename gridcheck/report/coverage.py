"""Divides one dimension of an output into what is written, missed and overrun."""

from typing import Literal, NamedTuple

from gridcheck.report.models import AxisMap

Kind = Literal["written", "missed", "overrun"]
_LISTED_RANGES = 3


class Stretch(NamedTuple):
    """A half-open range of indices."""

    start: int
    stop: int
    kind: Kind


def stretches(axis: AxisMap) -> list[Stretch]:
    """In order, and each as long as it can be. What lies outside the output and is not written has none."""
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(span for span in axis.written if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    found = []
    reached = 0
    for start, stop in merged:
        found += [
            Stretch(reached, min(start, axis.extent), "missed"),
            Stretch(start, min(stop, 0), "overrun"),
            Stretch(max(start, 0), min(stop, axis.extent), "written"),
            Stretch(max(start, axis.extent), stop, "overrun"),
        ]
        reached = max(reached, stop)
    found.append(Stretch(reached, axis.extent, "missed"))
    return [stretch for stretch in found if stretch.start < stretch.stop]


def cells(parts: list[Stretch], width: int) -> list[Kind | None]:
    """At most `width` equal cells. A fault wins its cell, so that a single missed element still shows."""
    if not parts:
        return []
    low, span = parts[0].start, parts[-1].stop - parts[0].start
    width = min(width, span)
    row: list[Kind | None] = [None] * width
    for start, stop, kind in sorted(parts, key=lambda part: part.kind != "written"):
        first, last = (start - low) * width // span, (stop - 1 - low) * width // span
        row[first : last + 1] = [kind] * (last + 1 - first)
    return row


def ranges(parts: list[Stretch], kind: Kind) -> str:
    """Inclusive, as messages spell them: `160..639`."""
    spans = [f"{start}..{stop - 1}" if stop - start > 1 else str(start) for start, stop, its in parts if its == kind]
    return ", ".join(spans[:_LISTED_RANGES]) + (", ..." if len(spans) > _LISTED_RANGES else "")
