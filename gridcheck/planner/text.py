"""A plan for a terminal, and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.planner import wording
from gridcheck.planner.models import LayerTable, ModelPlan, Plan, PlannedLaunch, Sweep, Track
from gridcheck.report.json_report import dump
from gridcheck.report.wording import inert

JSON_VERSION = 1
_LISTED_STEPS = 200


def as_json(plan: Plan) -> str:
    return dump({"version": JSON_VERSION, **vars(plan), "missing": plan.missing})


def as_text(plan: Plan) -> str:
    blocks = [[wording.heading(plan), *(f"  note: {note}" for note in plan.notes)]]
    if plan.model:
        blocks += _model(plan.model)
    elif plan.sweep:
        blocks += [list(_track(plan.sweep, track)) for track in plan.sweep.tracks]
        blocks.append(list(wording.refusals(plan.sweep)))
    else:
        blocks += [list(_launch(launch)) for launch in plan.launches]
    return _joined(blocks)


def model_text(model: ModelPlan) -> str:
    return _joined(_model(model))


def _joined(blocks: list[list[str]]) -> str:
    return "\n".join("".join(inert(line).rstrip() + "\n" for line in block) for block in blocks if block)


def _place(item: PlannedLaunch | Track | LayerTable) -> str:
    return f"{item.path}:{item.line} in {item.function}"


def _columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))


def _launch(launch: PlannedLaunch) -> Iterator[str]:
    yield _place(launch) + (f": {launch.verdict}" if launch.verdict else "")
    yield from _columns(list(wording.facts(launch)))


def _track(sweep: Sweep, track: Track) -> Iterator[str]:
    yield _place(track)
    yield from _columns([(sweep.name, *wording.SWEEP_HEADINGS), *map(wording.step_cells, track.steps[:_LISTED_STEPS])])
    if more := len(track.steps[_LISTED_STEPS:]):
        yield f"  and {more:,} more rows; --format json has them all"
    yield from (f"  {line}" for line in wording.track_summary(sweep, track))
    yield from (f"  {title}: {text}" for title, text in wording.open_ends([step.launch for step in track.steps]))


def _model(model: ModelPlan) -> list[list[str]]:
    blocks = []
    for table in model.tables:
        rows = [[*wording.row_cells(r), r.verdict + (f": {r.reason}" if r.reason else "")] for r in table.rows]
        blocks.append([_place(table), *_columns([wording.LAYER_HEADINGS, *rows])])
    return [*blocks, [f"{wording.model_heading(model)}, {wording.model_summary(model)}"]]
