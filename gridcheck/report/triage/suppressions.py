"""`// gridcheck: ignore[rule] reason`, on any line that a finding names or just above it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from gridcheck.errors import suggest
from gridcheck.project.listing.python import is_python, python_comments
from gridcheck.project.text import comments
from gridcheck.report.models import Finding
from gridcheck.report.notices import LOST_PROOF, MALFORMED_SUPPRESSION, UNUSED_SUPPRESSION
from gridcheck.report.rules import RULES
from gridcheck.report.wording import places

# Anything that looks like an attempt is read, so that a near miss is reported and not silently passed over.
_ATTEMPT = re.compile(
    r"(?:^|//|/\*|#)[/*#! \t]*+(gridcheck(?:[ \t]*+:|[ \t_-]++(?:ignore|disable)\b)[^\n]*)", re.I | re.M
)
_WELL_FORMED = re.compile(r"gridcheck: *ignore\[([^\]]*)\](.*)")
_FORM = "write `// gridcheck: ignore[rule] reason`"


@dataclass(frozen=True)
class Suppression:
    """The comment is on `line` and applies to `target`. One with a `fault` applies to nothing."""

    line: int
    target: int
    rules: tuple[str, ...] = ()
    fault: str | None = None


def read_suppressions(text: str, path: str = "") -> Iterator[Suppression]:
    spans = list(python_comments(text) if is_python(path) else comments(text))
    code: list[str] = []
    line, counted = 1, 0
    for start, end in spans:
        for attempt in _ATTEMPT.finditer(text[start:end]):
            code = code or _without(text, spans).split("\n")
            line, counted = line + text.count("\n", counted, start + attempt.start(1)), start + attempt.start(1)
            target = line
            while target < len(code) and not code[target - 1].strip(" \t\\"):
                target += 1
            yield _parse(attempt[1].removesuffix("*/"), line, target)


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    pieces, reached = [], 0
    for start, end in spans:
        pieces += [text[reached:start], "\n" * text.count("\n", start, end)]
        reached = end
    return "".join(pieces) + text[reached:]


def _parse(directive: str, line: int, target: int) -> Suppression:
    match = _WELL_FORMED.fullmatch(directive)
    if not match:
        return Suppression(line, target, fault="this comment is not a suppression that gridcheck can read")
    rules = tuple(dict.fromkeys(rule.strip() for rule in match[1].split(",")))
    for rule in rules:
        if rule not in (*RULES, LOST_PROOF):
            fault = f"there is no rule `{rule}`; {suggest(rule, RULES)}" if rule else "this suppression names no rule"
            return Suppression(line, target, fault=fault)
    if not re.search(r"\w", match[2]):
        return Suppression(line, target, fault="this suppression gives no reason")
    return Suppression(line, target, rules)


def suppress(
    findings: list[Finding], texts: Mapping[str, str], judged: Collection[str]
) -> tuple[list[Finding], list[Finding]]:
    """The findings that no comment in `texts` covers, and warnings about the comments.

    Only a suppression of a `judged` rule can be called unused.
    """
    found = [(path, suppression) for path in sorted(texts) for suppression in read_suppressions(texts[path], path)]
    covered = {(path, suppression.target, rule) for path, suppression in found for rule in suppression.rules}
    named = [{(place.path, place.line, finding.rule) for place in places(finding)} for finding in findings]
    used = set().union(*named)
    notices = []
    for path, suppression in found:
        if suppression.fault:
            notices.append(
                Finding(MALFORMED_SUPPRESSION, "warning", suppression.fault, path, suppression.line, "", help=_FORM)
            )
        for rule in suppression.rules:
            if rule in judged and (path, suppression.target, rule) not in used:
                message = f"no `{rule}` finding names line {suppression.target}"
                advice = "remove the comment, or move it to a line of the finding"
                notices.append(Finding(UNUSED_SUPPRESSION, "warning", message, path, suppression.line, "", help=advice))
    return [finding for finding, lines in zip(findings, named, strict=True) if covered.isdisjoint(lines)], notices
