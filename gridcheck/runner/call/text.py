"""A run for a terminal, and as JSON. `wrong` has the differences of each buffer that was compared."""

from __future__ import annotations

from collections.abc import Mapping

from gridcheck.planner.wording import sizes
from gridcheck.report.json_report import dump
from gridcheck.report.wording import count, inert
from gridcheck.runner.call.result import RunResult

JSON_VERSION = 1


def as_json(result: RunResult, wrong: Mapping[str, list[str]]) -> str:
    expected = [{"name": name, "close": not problems, "differences": problems} for name, problems in wrong.items()]
    document = {"version": JSON_VERSION, "backend": result.backend, "launches": result.launches}
    return dump(document | {"expected": expected, "notes": result.notes})


def as_text(result: RunResult, wrong: Mapping[str, list[str]]) -> str:
    lines = []
    for launch in result.launches:
        shape = f", {sizes(launch.grid)} threadgroups of {sizes(launch.threads)} threads" if launch.threads else ""
        lines.append(f"{launch.path}:{launch.line} in {launch.function}: {launch.kernel}{shape}")
        for severity, faults in (("error", launch.faults), ("warning", launch.warnings)):
            lines += [f"  {severity}[{each.rule}]: {each.message} ({each.path}:{each.line})" for each in faults]
    for name, problems in wrong.items():
        lines += problems or [f"`{name}` is as expected"]
    lines += [f"note: {note}" for note in result.notes]
    launches = f"{len(result.launches):,} launch{'es' * (len(result.launches) != 1)}"
    values = f", {count(sum(map(bool, wrong.values())), 'wrong buffer')}" if wrong else ""
    lines.append(f"{launches} on {result.backend}: {count(len(result.faults), 'fault')}{values}")
    return "".join(inert(line) + "\n" for line in lines)
