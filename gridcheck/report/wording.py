"""Phrases that every format shares, and the escaping that keeps a project's text from acting as anything else."""

import re
import unicodedata
from collections import Counter

from gridcheck.report.models import Assumption, Finding, Place, ReliedFact, Report

STATUSES = ("proved", "failed", "unknown")
_LISTED_KERNELS = 3
_LONGEST_WITNESS = 120
# CI runners take these as commands: the first at the start of a line, the second anywhere.
_RUNNER_COMMAND = re.compile(r"(^\s*:)(?=:)|(##)(?=(?:vso|teamcity)?\[)")


def visible(text: str) -> str:
    """Spells out control characters and invisible ones, such as those that reverse the direction of text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def inert(text: str) -> str:
    """`text` as one line that neither a terminal nor a CI runner acts on."""
    return _RUNNER_COMMAND.sub(r"\g<0>\\", visible(text))


def count(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("ch") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def tally(report: Report) -> dict[str, int]:
    statuses = Counter[str](launch.status for launch in report.launches)
    errors = sum(finding.severity == "error" for finding in report.findings)
    launches = {"launches": len(report.launches)} | {status: statuses[status] for status in STATUSES}
    resting = sum(launch.status == "proved" and bool(launch.assumptions) for launch in report.launches)
    return launches | {"proved_with_assumptions": resting, "errors": errors, "warnings": len(report.findings) - errors}


def closing_count(report: Report) -> str:
    numbers = tally(report)
    launches = ", ".join(f"{numbers[status]:,} {status}" for status in STATUSES)
    if resting := numbers["proved_with_assumptions"]:
        launches += f"; {count(resting, 'proof')} with an assumption"
    findings = [count(numbers[f"{noun}s"], noun) for noun in ("error", "warning") if numbers[f"{noun}s"]]
    findings += [f"{count(number, 'finding')} {why}" for why, number in report.hidden.items()]
    line = f"{count(numbers['launches'], 'launch')}: {launches}" + (f" ({', '.join(findings)})" if findings else "")
    return f"{line}; {unread(report)}" if report.unread else line


def unread(report: Report) -> str:
    languages = sorted(Counter(place.label for place in report.unread).items())
    return ", ".join(f"{count(number, 'launch')} in {language} not read" for language, number in languages)


def places(finding: Finding) -> list[Place]:
    """The finding's own line, then the related ones."""
    return [Place(finding.path, finding.line, finding.function, finding.label), *finding.related]


def witness(finding: Finding, whole: bool = True) -> str:
    """Unless it must be `whole`, as many values as fit on a line."""
    values = [f"{name} = {value}" for name, value in finding.witness.items()]
    for kept in range(len(values), 0, -1):
        text = ", ".join(values[:kept]) + (f" and {len(values) - kept} more" if values[kept:] else "")
        if whole or kept == 1 or len(text) <= _LONGEST_WITNESS:
            return text
    return ""


def kernel_list(kernels: list[str]) -> str:
    more = len(kernels) - _LISTED_KERNELS
    return ", ".join(kernels[:_LISTED_KERNELS]) + (f" and {more:,} more" if more > 0 else "")


def cited(fact: ReliedFact) -> str:
    return f"{fact.name} ({fact.source})" if fact.source else fact.name


def assumed(assumption: Assumption) -> str:
    return f"{assumption.message} ({assumption.path}:{assumption.line})"


def notes(finding: Finding, verbose: bool = True) -> list[tuple[str, str]]:
    """What follows a finding's places, as pairs of heading and text."""
    pairs = [("kernels", kernel_list(finding.kernels) if len(finding.kernels) > 1 else "")]
    inputs = ", ".join(f"{name} = {value}" for name, value in finding.inputs.items()) if verbose else ""
    pairs += [("witness", witness(finding, verbose)), ("from the inputs", inputs)]
    pairs += [("relies on", cited(fact)) for fact in finding.facts]
    advice = [("not replayed", finding.not_replayed), ("help", finding.help), ("run", finding.run)]
    return [(heading, text) for heading, text in (*pairs, *advice) if text]
