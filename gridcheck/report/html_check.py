"""The report of `check` as one page."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from gridcheck.project.discovery import KERNEL_SUFFIXES
from gridcheck.report import wording
from gridcheck.report.html_map import coverage_figure
from gridcheck.report.html_page import Content, Markup, badge, page, section, table, tag
from gridcheck.report.models import Finding, LaunchResult, Place, Report, Verdict
from gridcheck.report.sources import Sources

_CONTEXT_LINES = 2
_ORDER = ("failed", "unknown", "proved")
_LISTED_KERNELS = 50


def as_html(report: Report, sources: Sources, more: Content = None) -> str:
    subtitle = wording.closing_count(report)
    if report.profiles:
        subtitle += f" · profile {', '.join(report.profiles)}"
    findings = [_finding(finding, number, sources) for number, finding in enumerate(report.findings, 1)]
    return page(
        f"gridcheck: {sources.root.name}",
        subtitle,
        _overview(report),
        section("Findings", findings or tag("p", "None.", class_="quiet")),
        more,
        section("Launches", (_launches(report, status) for status in _ORDER)),
        _facts(report),
        _problems(report),
    )


def _prose(text: str) -> list[Content]:
    """Messages put names between backticks."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        return [text]
    return [tag("code", piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _overview(report: Report) -> Content:
    numbers = wording.tally(report)
    present = [status for status in wording.STATUSES if numbers[status]]
    shares = (tag("span", class_=status, style=f"flex: {numbers[status]}") for status in present)
    counts = (tag("a", tag("b", numbers[status]), f" {status}", class_=status, href=f"#{status}") for status in present)
    return tag("div", shares, class_="shares", aria_hidden="true"), tag("nav", counts, class_="counts")


def _finding(finding: Finding, number: int, sources: Sources) -> Markup:
    sides: dict[str, list[Markup]] = {"Host": [], "Kernel": []}
    for place in wording.places(finding):
        on_gpu = place.path.lower().endswith(KERNEL_SUFFIXES) or sources.is_metal(place.path)
        sides["Kernel" if on_gpu else "Host"].append(_excerpt(place, sources))
    heading: Content = [badge(finding.severity), " ", tag("code", finding.rule), " ", _prose(finding.message)]
    return tag(
        "article",
        tag("h3", heading),
        coverage_figure(finding.coverage) if finding.coverage else None,
        tag("div", (tag("div", tag("h4", side), shown) for side, shown in sides.items() if shown), class_="sides"),
        tag("dl", ((tag("dt", heading), tag("dd", _prose(text))) for heading, text in wording.notes(finding))),
        id=f"finding-{number}",
    )


def _excerpt(place: Place, sources: Sources) -> Markup:
    lines = [
        tag("div", text, class_="line marked" if number == place.line else "line", data_line=number)
        for number, text in sources.around(place.path, place.line, _CONTEXT_LINES)
    ]
    caption = tag("figcaption", tag("code", f"{place.path}:{place.line}", class_="quiet"), " ", _prose(place.label))
    return tag("figure", caption, tag("div", lines, class_="source") if lines else None)


def _launches(report: Report, status: str) -> Markup | None:
    launches = [launch for launch in report.launches if launch.status == status]
    if not launches:
        return None
    rows = ((_place(launch), _kernels(launch.kernels), _remarks(launch, report)) for launch in launches)
    title = tag("summary", badge(status), f" {wording.count(len(launches), 'launch')}")
    return tag("details", title, table(("Launch", "Kernels", "Verdict"), rows), open=True, id=status, class_="group")


def _place(launch: LaunchResult) -> Content:
    return tag("div", launch.function), tag("code", f"{launch.path}:{launch.line}", class_="quiet")


def _kernels(names: list[str]) -> Content:
    if len(names) < 2:
        return tag("code", names) if names else tag("span", "not linked", class_="quiet")
    listed = [tag("div", tag("code", name)) for name in names[1:_LISTED_KERNELS]]
    rest = f"and {len(names) - _LISTED_KERNELS:,} more" if len(names) > _LISTED_KERNELS else None
    more = tag("span", f" and {len(names) - 1:,} more", class_="quiet")
    return tag("details", tag("summary", tag("code", names[0]), more), listed, rest)


def _remarks(launch: LaunchResult, report: Report) -> Iterator[Markup]:
    def is_about_it(finding: Finding) -> bool:
        return any((place.path, place.line) == (launch.path, launch.line) for place in wording.places(finding))

    for number, finding in enumerate(report.findings, 1):
        if is_about_it(finding):
            yield tag("div", tag("a", finding.rule, href=f"#finding-{number}"), ": ", _prose(finding.message))
    for hidden in report.hidden_findings:
        if is_about_it(finding := hidden.finding):
            yield tag("div", badge(hidden.why), f" {finding.rule}: ", _prose(finding.message), class_="quiet")
    if launch.reason:
        yield tag("div", _prose(launch.reason))
    if launch.hint:
        yield tag("div", _prose(launch.hint), class_="quiet")
    if launch.config:
        yield tag("pre", launch.config, class_="quiet")
    yield from (tag("div", "assumes: ", _prose(wording.assumed(each))) for each in launch.assumptions)
    if launch.checks:
        verdicts = Counter[str](launch.checks.values())
        summary = ", ".join(f"{verdicts[one]} {one}" for one in get_args(Verdict) if verdicts[one])
        rules = (tag("div", tag("code", rule), f" {verdict}") for rule, verdict in launch.checks.items())
        yield tag("details", tag("summary", f"rules: {summary}"), rules, class_="quiet")


def _facts(report: Report) -> Markup | None:
    uses = Counter((fact.name, fact.source) for launch in report.launches for fact in set(launch.facts))
    rows = [(_prose(name), _prose(source), number) for (name, source), number in sorted(uses.items())]
    return section("Facts relied on", table(("Fact", "Enforced by", "Launches"), rows)) if rows else None


def _problems(report: Report) -> Markup | None:
    rows = [
        (
            tag("code", f"{problem.path}:{problem.line}"),
            (badge("error") if problem.fatal else None, " ", problem.message),
        )
        for problem in sorted(report.problems, key=lambda problem: not problem.fatal)
    ]
    return section("Notes on the source", table(("Place", "Note"), rows)) if rows else None
