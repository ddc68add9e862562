"""The report as JSON. Later versions may add fields, and never change or remove one."""

import json
from dataclasses import fields

from gridcheck.report.fingerprints import fingerprints
from gridcheck.report.models import Report
from gridcheck.report.wording import tally

VERSION = 1
_INTERNAL = ("files", "code")


def dump(document: object) -> str:
    """ASCII, with the brackets that follow `##` escaped, which a CI runner would read as a command."""
    text = json.dumps(document, indent=1, default=_plain)
    for marker in ("##", "##vso", "##teamcity"):
        text = text.replace(f"{marker}[", f"{marker}\\u005b")
    return text + "\n"


def _plain(item: object) -> dict[str, object]:
    return {field.name: getattr(item, field.name) for field in fields(item)}  # type: ignore[arg-type]


def as_json(report: Report, **more: object) -> str:
    marked = zip(report.findings, fingerprints(report.findings), strict=True)
    return dump(
        {
            "version": VERSION,
            "findings": [_plain(finding) | {"fingerprint": mark} for finding, mark in marked],
            "launches": [{k: v for k, v in _plain(launch).items() if k not in _INTERNAL} for launch in report.launches],
            "problems": report.problems,
            "unread": [{"path": at.path, "line": at.line, "language": at.label} for at in report.unread],
            "profiles": report.profiles,
            "summary": tally(report) | report.hidden,
            **more,
        }
    )
