"""Makes a plan, in a worker, so that a crash or a hang in a parser ends in a message."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from gridcheck.engine.run import RunOptions, kernel_table
from gridcheck.errors import GridcheckError, suggest
from gridcheck.planner.bindings import Layer, bind_layers
from gridcheck.planner.gguf import read_header
from gridcheck.planner.models import ModelPlan, Plan
from gridcheck.planner.settings import Span, parse_span
from gridcheck.project.config import Project

if TYPE_CHECKING:
    from gridcheck.engine.analyzer import Analyzer

T = TypeVar("T")

DEFAULT_CORES = 32
_EXAMPLE = 'for example:\n  [model]\n  function = "encode_layer"\n  values = { "layer.type" = "ffn_gate_exps.type" }'


@dataclass(frozen=True)
class PlanRequest:
    """A grid of fewer threadgroups than `cores` is marked in a sweep."""

    function: str | None = None
    values: Mapping[str, int | str] = field(default_factory=dict)
    sweep: Span | None = None
    model: Path | None = None
    cores: int = DEFAULT_CORES

    def __post_init__(self) -> None:
        if self.sweep and self.model:
            raise GridcheckError("a sweep and a model cannot be combined")
        if self.sweep and self.sweep.name in self.values:
            raise GridcheckError(f"{self.sweep.name} is both set and swept")
        if self.cores < 1:
            raise GridcheckError(f"the number of cores must be at least 1, not {self.cores}")


@dataclass(frozen=True)
class _Model:
    function: str | None
    file: str
    architecture: str | None
    layers: list[Layer]


def saved_request(project: Project, name: str | None, request: PlanRequest) -> PlanRequest:
    """The config's plan of that name, with what the request says put over it."""
    if name is None:
        return request
    plans = project.config.config.plans if project.config else {}
    if name not in plans:
        advice = suggest(name, list(plans)) if plans else f"add a [plans.{name}] section to gridcheck.toml"
        raise GridcheckError(f"the config has no plan `{name}`; {advice}")
    saved = plans[name]
    sweep = request.sweep or (parse_span(saved.sweep) if saved.sweep and not request.model else None)
    sweep = None if sweep and sweep.name in request.values else sweep
    values = {key: value for key, value in saved.values.items() if sweep is None or key != sweep.name}
    return replace(
        request, function=request.function or saved.function, values=values | {**request.values}, sweep=sweep
    )


def make_plan(project: Project, request: PlanRequest, options: RunOptions) -> Plan:
    model = _read_model(project, request.model, request.values) if request.model else None
    return in_worker(
        project,
        options,
        "make the plan",
        lambda analyzer: _for_model(analyzer, request, model) if model else _for_values(analyzer, request),
    )


def in_worker(project: Project, options: RunOptions, aim: str, work: Callable[[Analyzer], T]) -> T:
    """`aim` completes "cannot ..."."""
    from gridcheck.engine.analyzer import Analyzer
    from gridcheck.engine.pool import Pool, Workers
    from gridcheck.engine.worker import Limits, Lost

    analyzer = Analyzer(project.tree, kernel_table(project, options), project.knowledge, project.tests)

    def attempt(_: object) -> T | GridcheckError:
        try:
            return work(analyzer)
        except GridcheckError as error:
            return error

    with Pool(attempt, Workers(1, options.limits or Limits(), options.progress)) as pool:
        [result] = pool.map("following the host code", [None], [""])
    if isinstance(result, Lost):
        raise GridcheckError(f"cannot {aim}: {result.reason}")
    if isinstance(result, GridcheckError):
        raise result
    return cast(T, result)


def _read_model(project: Project, path: Path, overridden: Mapping[str, object]) -> _Model:
    header = read_header(path)
    section = next(filter(None, (settings.config.model for settings in project.settings)), None)
    if section is None or not section.values:
        raise GridcheckError(
            f"a model needs a [model] section in gridcheck.toml that binds it to host values, {_EXAMPLE}"
        )
    layers = bind_layers(header, {n: v for n, v in section.values.items() if n not in overridden}, path.name)
    if all(layer.absent for layer in layers):
        raise GridcheckError(f"no layer of {path.name} has all the tensors that [model] names")
    return _Model(section.function, path.name, header.architecture, layers)


def _for_values(analyzer: Analyzer, request: PlanRequest) -> Plan:
    from gridcheck.planner.session import Session
    from gridcheck.planner.sweep import run_sweep

    values, span = dict(request.values), request.sweep
    session = Session(analyzer, request.function, values, [span.name] if span else [])
    if span is not None:
        sweep = run_sweep(session, span, request.cores)
        launches = [step.launch for track in sweep.tracks for step in track.steps]
        refusal = None if launches else sweep.refusals[0].reason
        return Plan(session.function.name, values, launches, refusal, session.notes, sweep)
    found = session.launches({}, judged=True) or session.second_look({}, judged=True)
    if isinstance(found, str):
        return Plan(session.function.name, values, [], found, session.notes)
    return Plan(session.function.name, values, [read.launch for read in found], None, session.notes)


def _for_model(analyzer: Analyzer, request: PlanRequest, model: _Model) -> Plan:
    from gridcheck.planner.layers import layer_tables, varying_names
    from gridcheck.planner.session import Session

    varied = varying_names(model.layers)
    first = next(layer.values for layer in model.layers if not layer.absent)
    fixed = {name: value for name, value in first.items() if name not in varied and isinstance(value, int)}
    values: dict[str, int | str] = {**fixed, **request.values}
    session = Session(analyzer, request.function or model.function, values, varied)
    tables = layer_tables(session, model.layers, varied)
    launches = [row.launch for table in tables for row in table.rows if row.launch]
    planned = ModelPlan(model.file, model.architecture, len(model.layers), tables)
    return Plan(session.function.name, values, launches, notes=session.notes, model=planned)
