"""The cases under fixtures/, and what each side of one must get.

A case.toml names the `rules` that may report the `broken/` side, in one of its `files`. The finding must be an error
unless `severity` is "warning". A case without rules has no broken side. The `fixed/` side must get no finding, and have
every launch proved unless `launches` is false.
"""

import tomllib
from functools import cache
from pathlib import Path

import gridcheck

FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = {
    path.parent.relative_to(FIXTURES).as_posix(): tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(FIXTURES.glob("*/*/case.toml"))
}
CORE = [name for name in CASES if name.startswith("core/")]


def sides_of(name):
    return [f"{name}/broken", f"{name}/fixed"] if CASES[name]["rules"] else [f"{name}/fixed"]


@cache
def report_of(project):
    return gridcheck.check(FIXTURES / project, jobs=1, cache=False)


def shortfall(project):
    """None if this side of a case gets what it should. Otherwise what it gets: its findings, or else its statuses."""
    name, side = project.rsplit("/", 1)
    case, report = CASES[name], report_of(project)
    statuses = {launch.status for launch in report.launches}
    if side == "fixed":
        right = not report.findings and (statuses == {"proved"} or not case.get("launches", True))
    else:
        right = any(
            finding.rule in case["rules"]
            and finding.severity in ("error", case.get("severity"))
            and any(place.path in case["files"] for place in (finding, *finding.related))
            for finding in report.findings
        )
    got = {f"{finding.severity}[{finding.rule}]" for finding in report.findings} or statuses or {"no launch"}
    return None if right else ", ".join(sorted(got))
