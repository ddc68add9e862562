"""The cells and phrases that the text and the page share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.planner.models import LayerRow, ModelPlan, Plan, PlannedLaunch, Sweep, SweepStep, Track
from gridcheck.report.models import Place
from gridcheck.report.wording import count, witness

SWEEP_HEADINGS = ("kernel", "tile", "grid", "threadgroups", "real output", "marks")
LAYER_HEADINGS = ("layers", "type", "tile", "TN", "width", "needed", "launched", "verdict")
_LISTED = 16
_LISTED_NAMES = 8


def number(value: int | None) -> str:
    return "?" if value is None else f"{value:,}"


def sizes(values: Sequence[int | None]) -> str:
    return " × ".join("?" if value is None else str(value) for value in values) or "?"


def share(value: float | None) -> str:
    """Never rounded up to a whole, or down to nothing."""
    if value is None or value == 1:
        return "?" if value is None else "100%"
    return f"{min(max(value, 0.001), 0.999):.1%}".replace(".0%", "%")


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}..{last}"


def heading(plan: Plan) -> str:
    values = ", ".join(f"{name} = {value}" for name, value in plan.values.items())
    return plan.function + (f" with {values}" if values else "")


def _constants(launch: PlannedLaunch) -> str:
    return ", ".join(f"{name} = {'?' if v is None else str(v).lower()}" for name, v in launch.constants.items())


def specialized(launch: PlannedLaunch) -> str:
    return launch.kernel + (f" ({_constants(launch)})" if launch.constants else "")


def facts(launch: PlannedLaunch) -> Iterator[tuple[str, str]]:
    """What is said of one launch, as pairs of heading and text."""
    yield "kernel", launch.kernel
    if launch.constants:
        yield "constants", _constants(launch)
    yield "tile", sizes(launch.tile) + (f" of {launch.output}" if launch.output else "")
    asked = f", for {sizes(launch.grid_threads)} threads" if launch.grid_threads else ""
    yield "grid", sizes(launch.grid) + asked
    yield "threads", sizes(launch.threads)
    yield "threadgroups", number(launch.threadgroups)
    yield "memory", "?" if launch.memory is None else f"{count(launch.memory, 'byte')} a threadgroup"
    yield "real output", share(launch.real_share) + ("" if launch.real_share is None else " of the launched tiles")
    for axis in launch.axes:
        if axis.needed is not None and axis.launched not in (None, axis.needed):
            tiles = f"{count(axis.needed, 'tile')} of {axis.tile}"
            yield (
                axis.name,
                f"{number(axis.extent)} need {tiles}, and grid {axis.grid_axes} has {number(axis.launched)}",
            )
    yield from open_ends([launch])
    for finding in launch.findings:
        example = f", at {witness(finding)}" if finding.witness else ""
        yield finding.severity, f"{finding.message}{example} [{finding.rule}]"
        places = (Place(finding.path, finding.line, finding.function, finding.label), *finding.related)
        others = (place for place in places if (place.path, place.line) != (launch.path, launch.line))
        yield from (("", f"{place.path}:{place.line} {place.label}") for place in others)


def open_ends(launches: Sequence[PlannedLaunch]) -> Iterator[tuple[str, str]]:
    lists = {
        "grid needs": [name for launch in launches for name in launch.missing],
        "name needs": [name for launch in launches for name in launch.name_missing],
        "picked by": [name for launch in launches for name in launch.depends_on],
    }
    yield from ((title, _listed(list(dict.fromkeys(names)), _LISTED_NAMES)) for title, names in lists.items() if names)
    yield from (("note", note) for note in dict.fromkeys(note for launch in launches for note in launch.notes))


def marks(step: SweepStep) -> list[str]:
    return ["half padding"] * step.half_padding + ["small grid"] * step.underfilled


def step_cells(step: SweepStep) -> list[str]:
    launch = step.launch
    shares = " to ".join(dict.fromkeys(map(share, (launch.real_share, step.last_real_share))))
    cells = [specialized(launch), sizes(launch.tile), sizes(launch.grid), number(launch.threadgroups), shares]
    return [span(step.first, step.last), *cells, ", ".join(marks(step))]


def track_summary(sweep: Sweep, track: Track) -> Iterator[str]:
    changes = [str(value) for value in track.changes]
    yield f"steps at {sweep.name} = {_listed(changes)}" if changes else "no steps"
    if padded := _bands([step for step in track.steps if step.half_padding], sweep.stride):
        yield f"half or more of the launched tiles is padding at {sweep.name} = {padded}"
    if small := _bands([step for step in track.steps if step.underfilled], sweep.stride):
        yield f"fewer threadgroups than {sweep.cores} GPU cores at {sweep.name} = {small}"


def refusals(sweep: Sweep) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for refusal in sweep.refusals:
        by_reason.setdefault(refusal.reason, []).append(span(refusal.first, refusal.last))
    for reason, spans in list(by_reason.items())[:_LISTED]:
        yield f"no launch at {sweep.name} = {_listed(spans)}: {reason}"
    if len(by_reason) > _LISTED:
        yield f"and {count(len(by_reason) - _LISTED, 'more reason')}"


def _bands(steps: list[SweepStep], stride: int) -> str:
    bands: list[tuple[int, int]] = []
    for step in steps:
        joins = bands and bands[-1][1] + stride == step.first
        bands.append((bands.pop()[0] if joins else step.first, step.last))
    return _listed([span(*band) for band in bands])


def _listed(items: list[str], most: int = _LISTED) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")


def row_cells(row: LayerRow) -> list[str]:
    """All but the verdict."""
    if row.launch is None:
        return [span(row.first, row.last), row.type or "-", *"-----"]
    numbers = map(number, (row.tn, row.width, row.needed, row.launched))
    return [span(row.first, row.last), row.type or "-", sizes(row.launch.tile), *numbers]


def model_heading(model: ModelPlan) -> str:
    return model.file + (f" ({model.architecture})" if model.architecture else "")


def model_summary(model: ModelPlan) -> str:
    """A layer counts once, under its worst verdict."""
    counted: set[int] = set()
    tally = {}
    for verdict in ("failed", "refused", "unknown", "proved", "absent"):
        layers = set(model.layers_with(verdict)) - counted
        counted |= layers
        tally[verdict] = len(layers)
    shown = [v for v in ("proved", "failed", "refused", "unknown", "absent") if tally[v] or v in ("proved", "failed")]
    return f"{count(model.layers, 'layer')}: " + ", ".join(f"{tally[verdict]:,} {verdict}" for verdict in shown)
