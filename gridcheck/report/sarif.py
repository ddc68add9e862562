"""SARIF 2.1.0, with the fields that GitHub's code scanning requires."""

import os
import re
from urllib.parse import quote

from gridcheck.report import pages, wording
from gridcheck.report.ci import in_repository
from gridcheck.report.fingerprints import fingerprints
from gridcheck.report.json_report import dump
from gridcheck.report.models import Finding, Place, Report
from gridcheck.report.sources import Sources
from gridcheck.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1024


def as_sarif(report: Report, sources: Sources, base: str = "") -> str:
    rules = sorted({finding.rule for finding in report.findings})
    results = [
        _result(finding, sources, base)
        | {"ruleIndex": rules.index(finding.rule), "partialFingerprints": {"gridcheck/v1": fingerprint}}
        for finding, fingerprint in zip(report.findings, fingerprints(report.findings), strict=True)
    ]
    notifications = [
        {
            "level": "error" if problem.fatal else "note",
            "message": {"text": _literal(problem.message)},
            "locations": [_location(Place(problem.path, problem.line, "", ""), sources, base)],
        }
        for problem in report.problems
    ]
    succeeded = not any(problem.fatal for problem in report.problems)
    run = {
        "tool": {"driver": {"name": "gridcheck", "version": __version__, "rules": list(map(_rule, rules))}},
        "columnKind": "unicodeCodePoints",
        "results": results,
        "invocations": [{"executionSuccessful": succeeded, "toolExecutionNotifications": notifications}],
        "properties": wording.tally(report),
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> dict[str, object]:
    return {
        "id": name,
        "shortDescription": {"text": pages.summary(name)[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": pages.description(name)[:_LONGEST_DESCRIPTION]},
        "help": {"text": pages.page(name), "markdown": pages.page(name)},
        "properties": {"tags": ["correctness"]},
    }


def _literal(text: str) -> str:
    """In a SARIF message, brackets make a link and braces a placeholder."""
    return re.sub(r"[\\\[\]]", r"\\\g<0>", wording.visible(text)).replace("{", "{{").replace("}", "}}")


def _location(place: Place, sources: Sources, base: str) -> dict[str, object]:
    text, line = sources.line(place.path, place.line) or "", max(place.line, 1)
    first = sources.column(place.path, place.line)
    region = {"startLine": line, "startColumn": first, "endLine": line, "endColumn": max(first, len(text.rstrip()) + 1)}
    artifact = {"uri": quote(os.fsencode(in_repository(base, place.path)))}
    location: dict[str, object] = {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    if place.function:
        location["logicalLocations"] = [{"fullyQualifiedName": place.function, "kind": "function"}]
    if place.label:
        location["message"] = {"text": _literal(place.label)}
    return location


def _result(finding: Finding, sources: Sources, base: str) -> dict[str, object]:
    own, *related = wording.places(finding)
    # GitHub shows a related location only where the message links to it.
    links = [f"[{_literal(f'{p.path}:{p.line}')}]({n}): {_literal(p.label)}" for n, p in enumerate(related, 1)]
    notes = [_literal(f"{heading}: {text}") for heading, text in wording.notes(finding)]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": "\n".join((_literal(finding.message), *links, *notes))},
        "locations": [_location(own, sources, base)],
        "relatedLocations": [{"id": n} | _location(place, sources, base) for n, place in enumerate(related, 1)],
    }
