"""The cases under fixtures/, and what each side of one must get.

A case.toml names the `rules` that may report the `broken/` side, in one of its `files`. The finding must be an error
unless `severity` is "warning". A case without rules has no broken side. The `fixed/` side must get no finding, and have
every launch proved unless `launches` is false.
"""

import re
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


NONSENSE = [
    r"\b(\d+) \w+ (?:are|is) needed where \1 runs?\b",
    r"(?<![\w.,*×-] )(?<![\w.,])1 (?:threadgroups|threads|elements|bytes|columns|rows|kernels|indices)\b",
    r"\b(\d+)\.\.\1\b",
    r"\d\.\.-\d",
    r"\(\s*\)|\[\s*\]|\s[,.;:](?:\s|$)|,,|  |^\s|[\s:,;]$",
    r"\b(?:of|and|or|with|the|a|are|only)(?:[,.;](?!\w)|$)",
    r"\bNone\b|\b(?:If|And|Or|Not)\(|\w!\d",
]


def nonsense_in(text):
    """The parts of a sentence that no reader could make sense of. Quoted code is left alone, unless it is empty."""
    prose = re.sub(r"`[^`]+`|(?<=\w)\(\)", "X", text.replace("``", "()"))
    return [found.group() for pattern in NONSENSE for found in re.finditer(pattern, prose)]


def nonsense_of(project):
    report = report_of(project)
    sentences = [
        *(text for finding in report.findings for text in (finding.message, finding.help)),
        *(place.label for finding in report.findings for place in finding.related),
        *(assumption.message for launch in report.launches for assumption in launch.assumptions),
    ]
    return {text: found for text in sentences if text and (found := nonsense_in(text))}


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
