"""What Python code calls, and what the commands are built on."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.run import RunOptions, run
from gridcheck.errors import GridcheckError
from gridcheck.project.config import Project, survey_project
from gridcheck.report.baseline import read_baseline
from gridcheck.report.models import Report
from gridcheck.report.notices import NOTICES
from gridcheck.report.pages import require_rule
from gridcheck.report.rules import RULES
from gridcheck.report.triage import Outcome, Policy, triage

if TYPE_CHECKING:
    from gridcheck.planner.models import Plan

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
    policy = policy_for(project, select, ignore, _path(baseline))
    outcome = check_project(project, policy, RunOptions(jobs, cache, _path(cache_dir)))
    require_launches(project, outcome)
    return outcome.report


def plan(
    path: StrPath = ".",
    function: str | None = None,
    values: Mapping[str, int | str] | None = None,
    *,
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
    from gridcheck.planner.run import DEFAULT_CORES, Request, make_plan
    from gridcheck.planner.settings import Span

    if isinstance(defines, str) or isinstance(include_dirs, str):
        raise TypeError("defines and include_dirs take a list, not a string")
    span = None if sweep is None else Span(*sweep)
    request = Request(function, values or {}, span, _path(model), DEFAULT_CORES if cores is None else cores)
    project = survey_project(Path(path), _path(config), defines, [Path(directory) for directory in include_dirs])
    return make_plan(project, request, RunOptions(None, cache, _path(cache_dir)))


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def policy_for(
    project: Project,
    select: Sequence[str],
    ignore: Sequence[str],
    baseline: Path | None,
    focus: tuple[str, ...] = (),
    no_ignores: bool = False,
) -> Policy:
    """A selection replaces the config's rules, and what is ignored adds to the config's."""
    configured: dict[str, list[str]] = {"select": [], "ignore": []}
    if config := project.config:
        for key in configured:
            names = config.names("rules", key) or ()
            configured[key] = [require_rule(name, f"{config.path}: `rules.{key}`: ") for name in names]
    selected = {*map(require_rule, select)} or {*(configured["select"] or RULES)} - {*configured["ignore"]}
    notices = {*NOTICES} - {*configured["ignore"]}
    rules = frozenset((selected | notices).difference(map(require_rule, ignore)))
    if baseline is None:
        return Policy(rules, focus, no_ignores)
    return Policy(rules, focus, no_ignores, read_baseline(baseline), project.tree.relative(os.path.realpath(baseline)))


def check_project(project: Project, policy: Policy, options: RunOptions) -> Outcome:
    if options.jobs is not None and options.jobs < 1:
        raise GridcheckError(f"the number of jobs must be at least 1, not {options.jobs}")
    snapshot = Snapshot(project.tree)
    return triage(run(project, snapshot, options), snapshot.texts_naming_us(), policy)


def require_launches(project: Project, outcome: Outcome) -> None:
    """A check that finds nothing to check must not pass for a clean one."""
    if outcome.accepted.launches:
        return
    tree = project.tree
    if fatal := [problem for problem in outcome.accepted.problems if problem.fatal]:
        why = f"{fatal[0].path}:{fatal[0].line}: {fatal[0].message}"
    elif tree.host_files or tree.headers:
        why = "no host code that could be read there dispatches a compute kernel"
    else:
        why = "it has no C, C++ or Objective-C source" + (" that the config selects" if tree.excluded else "")
    raise GridcheckError(f"found no Metal launch in {tree.root}: {why}")
