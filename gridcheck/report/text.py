"""The report for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gridcheck.report import coverage, wording
from gridcheck.report.models import CoverageMap, Finding, LaunchResult, Problem, Report
from gridcheck.report.sources import Sources
from gridcheck.report.wording import inert

_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "unknown": "1;35",
    "bold": "1",
    "place": "36",
    "dim": "2",
    "written": "32",
    "missed": "31",
    "overrun": "33",
}
_MARKS: dict[coverage.Kind, str] = {"written": "#", "missed": ".", "overrun": "!"}
_MAP_WIDTH = 40
_LISTED_PROBLEMS = 10
_LISTED_ALIKE = 5

# A line is pieces of text, each with the name of its style.
_Line = list[tuple[str, str]]


def as_text(
    report: Report,
    sources: Sources,
    *,
    colour: bool = False,
    verbose: bool = False,
    doubts: Sequence[LaunchResult] = (),
) -> str:
    """`doubts` are unknown launches to list even without `verbose`."""
    folded = _folded(report.findings)
    blocks = [[*_finding(first, sources, verbose), *_alike(others, verbose)] for first, *others in folded]
    unknown = [launch for launch in report.launches if launch.status == "unknown"] if verbose else doubts
    blocks += [list(_unknown(launch)) for launch in unknown]
    if verbose:
        blocks += [list(_assumptions(report)), list(_facts(report))]
        blocks.append(
            [[(f"{at.path}:{at.line}", "place"), (f": a launch in {at.label}, not read", "")] for at in report.unread]
        )
    blocks += [list(_problems(report, verbose)), list(_closing(report, verbose))]
    return "\n".join("".join(_paint(line, colour) + "\n" for line in block) for block in blocks if block)


def _folded(findings: list[Finding]) -> Iterable[list[Finding]]:
    """Warnings that say the same thing in several places are told once."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        groups.setdefault((finding.rule, finding.message) if finding.severity == "warning" else index, []).append(
            finding
        )
    return groups.values()


def _alike(others: list[Finding], verbose: bool) -> Iterator[_Line]:
    listed = others if verbose else others[:_LISTED_ALIKE]
    for finding in listed:
        within = f" in {finding.function}" if finding.function else ""
        yield [("  also at: ", "bold"), (f"{finding.path}:{finding.line}", "place"), (within, "")]
    if len(listed) < len(others):
        yield [(f"  and at {wording.count(len(others) - len(listed), 'more place')}; --verbose lists them", "dim")]


def _paint(line: _Line, colour: bool) -> str:
    if not colour:
        return inert("".join(text for text, _ in line)).rstrip()
    return "".join(f"\x1b[{_STYLES[style]}m{inert(text)}\x1b[0m" if style else inert(text) for text, style in line)


def _note(heading: str, text: str) -> _Line:
    return [(f"  {heading}: ", "bold"), (text, "")]


def _finding(finding: Finding, sources: Sources, verbose: bool) -> Iterator[_Line]:
    yield [(f"{finding.severity}[{finding.rule}]", finding.severity), (f": {finding.message}", "bold")]
    places = wording.places(finding)
    width = max(len(f"{place.path}:{place.line}") for place in places)
    quoted = set()
    for index, place in enumerate(places):
        at = f"{place.path}:{place.line}"
        yield [("      " if index else "  --> ", "dim"), (at, "place"), (" " * (width - len(at) + 1) + place.label, "")]
        if at not in quoted:
            quoted.add(at)
            for _, source in sources.around(place.path, place.line, 0):
                yield [("        | ", "dim"), (source, "dim")]
    if finding.coverage:
        yield from _map(finding.coverage)
    for heading, text in wording.notes(finding, verbose):
        yield _note(heading, text)


def _map(covered: CoverageMap) -> Iterator[_Line]:
    axis = covered.axes[covered.faulty]
    parts = coverage.stretches(axis)
    row = coverage.cells(parts, _MAP_WIDTH)
    bar: _Line = []
    for kind in row:
        mark = _MARKS[kind] if kind else " "
        if bar and bar[-1][0][0] == mark:
            mark += bar.pop()[0]
        bar.append((mark, kind or ""))
    yield [*_note("map", "["), *bar, (f"] {covered.buffer}, {axis.name}", "")]
    spans = ((kind, coverage.ranges(parts, kind)) for kind in _MARKS)
    yield [(" " * 5, ""), *((f"  {_MARKS[kind]} {kind} {text}", kind) for kind, text in spans if text)]


def _unknown(launch: LaunchResult) -> Iterator[_Line]:
    yield [("unknown: ", "unknown"), (f"{launch.path}:{launch.line}", "place"), (f" in {launch.function}", "")]
    notes = {"kernels": wording.kernel_list(launch.kernels), "reason": launch.reason, "help": launch.hint}
    yield from (_note(heading, text) for heading, text in notes.items() if text)
    if launch.config:
        yield _note("config", "if this is true, add it to gridcheck.toml")
        yield from ([(f"    {line}".rstrip(), "")] for line in launch.config.splitlines())


def _assumptions(report: Report) -> Iterator[_Line]:
    for launch in report.launches:
        if launch.status == "proved" and launch.assumptions:
            yield [("proved: ", "written"), (f"{launch.path}:{launch.line}", "place"), (f" in {launch.function}", "")]
            yield from (_note("assumes", wording.assumed(each)) for each in launch.assumptions)


def _facts(report: Report) -> Iterator[_Line]:
    uses = Counter(wording.cited(fact) for launch in report.launches for fact in set(launch.facts))
    if uses:
        yield [("facts relied on:", "bold")]
    for fact, number in sorted(uses.items()):
        yield [(f"  {fact}", ""), (f" for {wording.count(number, 'launch')}", "dim")]


def _problem(problem: Problem) -> _Line:
    kind = ("error", "error") if problem.fatal else ("note", "bold")
    return [(f"{problem.path}:{problem.line}", "place"), (": ", ""), kind, (f": {problem.message}", "")]


def _problems(report: Report, verbose: bool) -> Iterator[_Line]:
    fatal = [problem for problem in report.problems if problem.fatal]
    others = [problem for problem in report.problems if not problem.fatal and (verbose or not problem.remote)]
    listed = others
    if not verbose and len(others) > _LISTED_PROBLEMS:
        # The first error in a file often causes its others.
        listed = list({problem.path: problem for problem in reversed(others)}.values())[::-1][:_LISTED_PROBLEMS]
    yield from map(_problem, (*fatal, *listed))
    if len(listed) < len(others):
        yield [(f"and {wording.count(len(others) - len(listed), 'more note')}; --verbose lists them", "dim")]


def _closing(report: Report, verbose: bool) -> Iterator[_Line]:
    facts = {fact for launch in report.launches for fact in launch.facts}
    if facts and not verbose:
        origin = f" (profile {', '.join(report.profiles)})" if report.profiles else ""
        yield [(f"relied on {wording.count(len(facts), 'declared fact')}{origin}; --verbose lists them", "dim")]
    yield [(wording.closing_count(report), "bold")]
