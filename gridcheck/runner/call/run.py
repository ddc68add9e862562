"""The two things that can be run: a host function on given values, and the witness of a finding."""

from __future__ import annotations

from collections.abc import Mapping
from typing import get_args

import numpy as np

from gridcheck.engine.checking import CheckRequest, check_project
from gridcheck.engine.run import RunOptions
from gridcheck.errors import GridcheckError
from gridcheck.planner.run import in_worker
from gridcheck.project.config import Project
from gridcheck.runner.call.arrays import as_array
from gridcheck.runner.call.device import device_job, run_on_device
from gridcheck.runner.call.interpret import interpret
from gridcheck.runner.call.result import BackendName, RanLaunch, RunFault, RunResult
from gridcheck.runner.call.script import script_of
from gridcheck.runner.metal import MetalBackend


def settings_of(values: Mapping[str, object]) -> dict[str, int | str]:
    """As `--set` gives them: a float is the text that reads back as it."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
    return {name: value if isinstance(value, int) else str(value) for name, value in plain.items()}


def run_function(
    project: Project,
    options: RunOptions,
    function: str | None,
    values: Mapping[str, object],
    inputs: Mapping[str, object],
    backend: str,
) -> RunResult:
    if backend not in get_args(BackendName):
        raise GridcheckError(f"there is no back end `{backend}`; choose {' or '.join(get_args(BackendName))}")
    given, arrays = settings_of(values), {name: as_array(name, array) for name, array in inputs.items()}
    if backend == "interpreter":
        return in_worker(project, options, "run", lambda tools: interpret(script_of(tools, function, given, arrays)))
    job = in_worker(project, options, "run", lambda tools: device_job(script_of(tools, function, given, arrays)))
    return run_on_device(job, MetalBackend())


def run_finding(project: Project, options: RunOptions, id_: str) -> RunResult:
    """The check replays each witness, and its cache holds a replay only as long as the code is the same."""
    report = check_project(project, CheckRequest(), options).triaged.report
    findings = (*report.findings, *(hidden.finding for hidden in report.hidden_findings))
    finding = next((each for each in findings if each.id == id_), None)
    if finding is None:
        raise GridcheckError(f"no finding has the id {id_}; it may be fixed, and `gridcheck check` lists what is left")
    if not finding.replayed:
        raise GridcheckError(f"finding {id_} cannot be run: {finding.not_replayed or 'it has no witness'}")
    shown = finding.replay
    launch = RanLaunch(
        finding.path,
        finding.line,
        finding.function,
        shown.kernel if shown else next(iter(finding.kernels), ""),
        [*shown.grid] if shown else [],
        [*shown.threads] if shown else [],
        [RunFault(finding.rule, finding.message, finding.path, finding.line)],
    )
    values = ", ".join(f"{name} = {value}" for name, value in finding.witness.items())
    return RunResult("interpreter", [launch], notes=[f"run with {values}"] if values else [])
