"""A plan as one page."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from gridcheck.planner import wording
from gridcheck.planner.chart import step_chart
from gridcheck.planner.models import LayerRow, LayerTable, ModelPlan, Plan, PlannedLaunch, Sweep, Track
from gridcheck.report.html_map import coverage_figure
from gridcheck.report.html_page import Content, Markup, badge, page, section, table, tag
from gridcheck.report.models import AxisMap, CoverageMap

_LISTED_STEPS = 200
_DRAWN_FAULTS = 4


def as_html(plan: Plan) -> str:
    remarks = [*([f"Nothing is launched: {plan.refusal}"] if plan.refusal else []), *plan.notes]
    body: Content
    if plan.model:
        body = model_section(plan.model)
    elif sweep := plan.sweep:
        title = f"Sweep of {sweep.name} = {wording.span(sweep.first, sweep.last)}"
        refused = (tag("p", line, class_="unknown") for line in wording.refusals(sweep))
        body = [_style(), section(title, (_track(sweep, track) for track in sweep.tracks), refused)]
    else:
        body = [_style(), section("Launches", map(_launch, plan.launches)) if plan.launches else None]
    notes = (tag("p", remark, class_="quiet") for remark in remarks)
    return page(f"gridcheck plan: {plan.function}", wording.heading(plan), notes, body)


def model_section(model: ModelPlan) -> Content:
    summary = tag("p", f"{wording.model_heading(model)}, {wording.model_summary(model)}")
    return [_style(), section("Layers", summary, map(_layers, model.tables))]


def _style() -> Markup:
    return tag("style", Markup(Path(__file__).with_name("plan.css").read_text(encoding="utf-8")))


def _prose(text: str) -> Content:
    """Messages put names between backticks."""
    pieces = text.split("`")
    return text if len(pieces) % 2 == 0 else [tag("code", p) if i % 2 else p for i, p in enumerate(pieces)]


def _article(item: PlannedLaunch | Track | LayerTable, verdict: str | None, *content: Content) -> Markup:
    place: Content = [tag("code", f"{item.path}:{item.line}"), f" in {item.function}"]
    return tag("article", tag("h3", verdict and badge(verdict), " ", place), content, class_="plan")


def _terms(pairs: Iterable[tuple[str, str]]) -> Markup:
    return tag(
        "dl",
        ((tag("dt", name), tag("dd", tag("code", text) if name == "kernel" else _prose(text))) for name, text in pairs),
    )


def _figure(launch: PlannedLaunch) -> Markup | None:
    """The fault if there is one, and otherwise the tiles over the output of a launch that is proved."""
    if found := next((finding.coverage for finding in launch.findings if finding.coverage), None):
        return coverage_figure(found)
    axes = [AxisMap(axis.name, axis.extent, axis.tile, [(0, axis.extent)]) for axis in launch.axes if axis.extent]
    return coverage_figure(CoverageMap(launch.output or "", axes, 0)) if axes and launch.verdict == "proved" else None


def _launch(launch: PlannedLaunch) -> Markup:
    return _article(launch, launch.verdict, _figure(launch), _terms(wording.facts(launch)))


def _track(sweep: Sweep, track: Track) -> Markup:
    cells = map(wording.step_cells, track.steps[:_LISTED_STEPS])
    rows: list[list[Content]] = [[values, tag("code", kernel), *rest] for values, kernel, *rest in cells]
    more = len(track.steps[_LISTED_STEPS:])
    return _article(
        track,
        None,
        step_chart(sweep, track),
        tag("ul", (tag("li", line) for line in wording.track_summary(sweep, track))),
        table((sweep.name, *wording.SWEEP_HEADINGS), rows),
        tag("p", f"and {more:,} more rows", class_="quiet") if more else None,
        _terms(wording.open_ends([step.launch for step in track.steps])),
    )


def _layers(layers: LayerTable) -> Markup:
    strip = (
        tag("span", class_=row.verdict, style=f"flex: {row.count}", title=wording.span(row.first, row.last))
        for row in layers.rows
    )
    rows: list[list[Content]] = [
        [*wording.row_cells(row), (badge(row.verdict), " ", _prose(row.reason or ""))] for row in layers.rows
    ]
    shares = tag("div", strip, class_="shares", aria_hidden="true")
    return _article(layers, None, shares, table(wording.LAYER_HEADINGS, rows), _faults(layers.rows))


def _faults(rows: list[LayerRow]) -> Iterator[Content]:
    failed = {(row.type, row.reason): row.launch for row in rows if row.verdict == "failed" and row.launch}
    for (type_, _), launch in list(failed.items())[:_DRAWN_FAULTS]:
        if figure := _figure(launch):
            yield tag("p", f"A layer of {type_}: " if type_ else None, tag("code", launch.kernel)), figure
