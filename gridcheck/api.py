"""What Python code calls, and what the commands are built on."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gridcheck.engine.checking import CheckRequest, check_project, require_launches
from gridcheck.engine.run import RunOptions
from gridcheck.project.config import Project, survey_project
from gridcheck.project.target import project_words
from gridcheck.report.models import Report

if TYPE_CHECKING:
    from gridcheck.planner.models import Plan
    from gridcheck.runner.call.result import RunResult

StrPath = str | os.PathLike[str]


def check(
    path: StrPath = ".",
    *,
    config: StrPath | None = None,
    defines: Sequence[str] = (),
    include_dirs: Sequence[StrPath] = (),
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    baseline: StrPath | None = None,
    since: str | None = None,
    exhaustive: bool = False,
    jobs: int | None = None,
    cache: bool = True,
    cache_dir: StrPath | None = None,
) -> Report:
    """Checks the project in the folder `path`. The options are those of `gridcheck check`.

    Raises `GridcheckError` if the check cannot run or finds no launch. Source that cannot be read raises nothing: it
    is listed in `problems`, and the launches that need it are unknown.
    """
    for name, value in {"defines": defines, "include_dirs": include_dirs, "select": select, "ignore": ignore}.items():
        if isinstance(value, str):
            raise TypeError(f"{name} takes a list, not a string")
    project = survey_project(Path(path), _path(config), defines, [Path(directory) for directory in include_dirs])
    words = project_words(project.tree.root, _path(config), defines, include_dirs)
    request = CheckRequest(select, ignore, _path(baseline), since, words=words)
    checked = check_project(replace(project, exhaustive=exhaustive), request, RunOptions(jobs, cache, _path(cache_dir)))
    require_launches(project, checked.triaged)
    return checked.triaged.report


def plan(
    path: StrPath = ".",
    function: str | None = None,
    values: Mapping[str, int | str] | None = None,
    *,
    saved: str | None = None,
    sweep: tuple[str, range] | None = None,
    model: StrPath | None = None,
    cores: int | None = None,
    config: StrPath | None = None,
    defines: Sequence[str] = (),
    include_dirs: Sequence[StrPath] = (),
    cache: bool = True,
    cache_dir: StrPath | None = None,
) -> "Plan":
    """What `function` launches for `values`, as `gridcheck plan` shows it. A sweep is `("M", range(1, 129))`.

    Raises `GridcheckError` if it cannot run. Values that reach no launch, or too few of them, raise nothing: the plan
    has its `refusal` and what is `missing`.
    """
    from gridcheck.planner.run import DEFAULT_CORES, PlanRequest, make_plan, saved_request
    from gridcheck.planner.settings import Span

    span = None if sweep is None else Span(*sweep)
    request = PlanRequest(function, values or {}, span, _path(model), DEFAULT_CORES if cores is None else cores)
    project = _project(path, config, defines, include_dirs)
    return make_plan(project, saved_request(project, saved, request), RunOptions(None, cache, _path(cache_dir)))


def run(
    path: StrPath = ".",
    function: str | None = None,
    values: Mapping[str, int | float | str] | None = None,
    *,
    inputs: Mapping[str, object] | None = None,
    backend: str = "interpreter",
    config: StrPath | None = None,
    defines: Sequence[str] = (),
    include_dirs: Sequence[StrPath] = (),
    cache: bool = True,
    cache_dir: StrPath | None = None,
) -> "RunResult":
    """Runs `function` and its kernels, as `gridcheck run` does. `inputs` has an array for each buffer that is read.

    Raises `GridcheckError` if it cannot run, or lacks a value or an array. A fault raises nothing until `assert_close`.
    """
    from gridcheck.runner.call.run import run_function

    project = _project(path, config, defines, include_dirs)
    options = RunOptions(None, cache, _path(cache_dir))
    return run_function(project, options, function, values or {}, inputs or {}, backend)


def boundaries(
    path: StrPath,
    function: str | None,
    name: str,
    values: Mapping[str, int | str] | None = None,
    *,
    config: StrPath | None = None,
    defines: Sequence[str] = (),
    include_dirs: Sequence[StrPath] = (),
    cache: bool = True,
    cache_dir: StrPath | None = None,
) -> list[int]:
    """Values of the input `name` that the host accepts, on both sides of each tile and of each branch on it."""
    from gridcheck.planner import boundaries as found
    from gridcheck.planner.run import in_worker

    project = _project(path, config, defines, include_dirs)
    options = RunOptions(None, cache, _path(cache_dir))
    aim = "find the boundaries"
    return in_worker(project, options, aim, lambda analyzer: found.boundaries(analyzer, function, name, values or {}))


def _project(path: StrPath, config: StrPath | None, defines: Sequence[str], include_dirs: Sequence[StrPath]) -> Project:
    if isinstance(defines, str) or isinstance(include_dirs, str):
        raise TypeError("defines and include_dirs take a list, not a string")
    return survey_project(Path(path), _path(config), defines, [Path(directory) for directory in include_dirs])


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)
