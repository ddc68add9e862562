"""One row for each layer of a model, in a table for each launch whose kernel the layer's values choose."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from gridcheck.planner.bindings import Layer
from gridcheck.planner.gguf import TensorType
from gridcheck.planner.models import LayerRow, LayerTable
from gridcheck.planner.reading import Read, Values
from gridcheck.planner.session import Session
from gridcheck.planner.settings import UnknownType
from gridcheck.planner.sweep import Identity, identified


def varying_names(layers: Sequence[Layer]) -> list[str]:
    """Types always stay symbols, which shows the launches that they choose."""
    first, *others = (layer.values for layer in layers if not layer.absent)
    return [n for n, v in first.items() if isinstance(v, TensorType) or any(other[n] != v for other in others)]


def layer_tables(session: Session, layers: Sequence[Layer], varied: Collection[str]) -> list[LayerTable]:
    points = {layer.number: tuple((n, layer.values[n]) for n in varied) for layer in layers if not layer.absent}
    last = dict(points[max(points)])
    outcomes = {point: _outcome(session, dict(point), last) for point in dict.fromkeys(points.values())}
    reads: dict[Identity, list[Read]] = {}
    for outcome in outcomes.values():
        for identity, read in outcome.items() if isinstance(outcome, dict) else ():
            reads.setdefault(identity, []).append(read)
    chosen = {key: frozenset().union(*(read.chosen_by for read in each)) for key, each in reads.items()}
    failing = {key for key, each in reads.items() if any(read.launch.verdict == "failed" for read in each)}
    partial = {key for key, each in reads.items() if len(each) < sum(isinstance(o, dict) for o in outcomes.values())}
    shown = [key for key in reads if chosen[key] or key in failing | partial or not any(chosen.values())]

    def rows(identity: Identity | None) -> list[LayerRow]:
        names = (identity and chosen[identity]) or varied
        found = []
        for layer in layers:
            outcome = f"the layer has no {layer.absent}" if layer.absent else outcomes[points[layer.number]]
            found.append(_row(layer, names, outcome if isinstance(outcome, str) else outcome.get(identity)))  # type: ignore[arg-type]
        return _folded(found)

    if not shown:
        at = session.function.at
        return [LayerTable(session.relative(at.path), at.line, session.function.name, rows(None))]
    launches = {identity: reads[identity][0].launch for identity in shown}
    return [LayerTable(one.path, one.line, one.function, rows(identity)) for identity, one in launches.items()]


def _outcome(session: Session, point: Values, last: Values) -> dict[Identity, Read] | str:
    try:
        found = session.launches(point, judged=True, last=last) or session.second_look(point, judged=True)
    except UnknownType as error:
        return str(error)
    return found if isinstance(found, str) else identified(found)


def _row(layer: Layer, names: Collection[str], outcome: Read | str | None) -> LayerRow:
    types = (value for name, value in layer.values.items() if name in names and isinstance(value, TensorType))
    row = LayerRow(layer.number, layer.number, ", ".join(map(str, types)), "absent", "the layer does not launch this")
    if outcome is None:
        return row
    if isinstance(outcome, str):
        return replace(row, verdict="absent" if layer.absent else "refused", reason=outcome)
    launch = outcome.launch
    reasons = [finding.message for finding in launch.findings if finding.severity == "error"]
    reasons += [f"give {', '.join(needs)}"] if (needs := launch.missing or launch.name_missing) else []
    reasons += [finding.message for finding in launch.findings] + launch.notes[::-1]
    verdict = launch.verdict or "unknown"
    row = replace(
        row, verdict=verdict, reason=None if verdict == "proved" else next(iter(reasons), None), launch=launch
    )
    across = next((axis for axis in launch.axes if axis.grid_axes), None)
    if across is None:
        return row
    return replace(row, tn=across.tile, width=across.extent, needed=across.needed, launched=across.launched)


def _folded(rows: list[LayerRow]) -> list[LayerRow]:
    folded: list[LayerRow] = []
    for row in rows:
        if folded and folded[-1].last + 1 == row.first and _unnumbered(row) == _unnumbered(folded[-1]):
            folded[-1] = replace(folded[-1], last=row.last)
        else:
            folded.append(row)
    return folded


def _unnumbered(row: LayerRow) -> LayerRow:
    return replace(row, first=0, last=0)
