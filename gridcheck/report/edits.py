"""Points a new finding at the lines that have changed since a revision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache

from gridcheck.project.text import mask
from gridcheck.report.models import Finding, Place, Report
from gridcheck.report.sources import Sources
from gridcheck.report.wording import places

_MOST_CITED = 2
_NEAR = 150  # lines


def with_edits(report: Report, before: Sources, now: Sources, revision: str) -> list[Finding]:
    """The edits near a finding's own lines are cited, or else those in any file that its launch was read from."""

    @cache
    def edits(path: str) -> list[Place]:
        return list(_edits(path, before.lines(path), now.lines(path), revision))

    def cited(finding: Finding) -> Finding:
        own = places(finding)
        distances = {
            edit: min(abs(edit.line - at.line) for at in own if at.path == edit.path)
            for path in dict.fromkeys(at.path for at in own)
            for edit in edits(path)
        }
        near = sorted((edit for edit in distances if distances[edit] <= _NEAR), key=distances.__getitem__)
        lines = {(at.path, at.line) for at in own}
        read = (path for launch in report.launches if (launch.path, launch.line) in lines for path in launch.files)
        anywhere = [edit for path in dict.fromkeys(read) for edit in edits(path)] if not near else []
        chosen = near[:_MOST_CITED] or (anywhere if len(anywhere) <= _MOST_CITED else [])
        return replace(finding, related=[*(e for e in chosen if (e.path, e.line) not in lines), *finding.related])

    return list(map(cited, report.findings))


def _edits(path: str, old: list[str], new: list[str], revision: str) -> Iterator[Place]:
    """The first line of each run of changes. Comments and spacing aside, since they change no verdict."""
    if old == new or not old:
        return
    (_, was), (numbers, code) = _code(old), _code(new)
    for kind, _, _, start, _ in SequenceMatcher(None, was, code).get_opcodes():
        if kind != "equal" and numbers:
            what = "lines were removed next to this one" if kind == "delete" else "changed"
            yield Place(path, numbers[min(start, len(numbers) - 1)], "", f"{what} since {revision}")


def _code(lines: list[str]) -> tuple[list[int], list[str]]:
    bare = ("".join(line.split()) for line in mask("\n".join(lines), strings=False).split("\n"))
    kept = {number: line for number, line in enumerate(bare, 1) if line}
    return list(kept), list(kept.values())
