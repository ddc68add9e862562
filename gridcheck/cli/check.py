"""`gridcheck check`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from gridcheck.cli import options
from gridcheck.cli.progress import ProgressBar
from gridcheck.engine.checking import Checked, CheckRequest, check_project, require_launches
from gridcheck.errors import GridcheckError
from gridcheck.files import write_output
from gridcheck.planner.addendum import ModelCheck
from gridcheck.project.listing.git import repository_root
from gridcheck.project.outputs import require_baseline_output, require_output
from gridcheck.project.target import find_target, project_words
from gridcheck.report import wording
from gridcheck.report.models import Report
from gridcheck.report.triage.baseline import Baseline, read_baseline
from gridcheck.report.triage.policy import updated

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "html")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 clean, 1 errors, 2 could not run."
    paths = "the project folder (default: .), or files, to report only the launches that depend on them"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=paths)
    add = parser.add_argument_group("the report").add_argument
    add("--format", choices=FORMATS, default="text", help="default: text")
    add("--output", "-o", type=Path, metavar="FILE", help="write the report here instead of to standard output")
    add("--verbose", "-v", action="store_true", help="also list unknown launches, and what each proof assumes")
    add = parser.add_argument_group("what fails the check").add_argument
    add("--select", action="extend", type=_names, default=[], metavar="RULE", help="report only these rules")
    add("--ignore", action="extend", type=_names, default=[], metavar="RULE", help="leave these rules out")
    add("--strict", action="store_true", help="fail on warnings and unknown launches too")
    add("--exit-zero", action="store_true", help="do not fail on findings")
    add("--baseline", type=Path, metavar="FILE", help="report only what is new since this baseline")
    add("--since", metavar="REV", help="report only what is worse than at this git revision")
    add("--exhaustive", action="store_true", help="follow every kernel of a template, however many it has")
    add("--write-baseline", type=Path, metavar="FILE", help="accept the current findings, and record them here")
    add("--model", type=Path, metavar="FILE.gguf", help="also judge each layer of this model; see docs/plan.md")
    add("--no-ignores", action="store_true", help="disregard `gridcheck: ignore` comments")
    options.add_project_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    require_output(arguments.output, (arguments.baseline, arguments.write_baseline, arguments.config, arguments.model))
    if arguments.write_baseline:
        require_baseline_output(arguments.write_baseline)
    root, focus = find_target(arguments.paths, arguments.config)
    project = replace(options.project_at(root, arguments), exhaustive=arguments.exhaustive)
    words = project_words(root, arguments.config, arguments.defines, arguments.include_dirs)
    chosen = arguments.select, arguments.ignore, arguments.baseline, arguments.since
    request = CheckRequest(*chosen, focus, arguments.no_ignores, words)
    with ProgressBar() as progress:
        model = ModelCheck(project, arguments.model, options.run_options(arguments, progress))
        checked = check_project(project, request, options.run_options(arguments, progress))
    require_output(arguments.output, checked.files)  # A source may have any ending, if another includes it.
    triaged, report = checked.triaged, checked.triaged.report
    if triaged.accepted.launches or report.findings or report.problems or arguments.format != "text":
        options.deliver(_render(checked, arguments, model), arguments.output)
    require_launches(project, triaged)
    doubts = triaged.doubts if arguments.strict else []
    for launch in doubts if arguments.output or arguments.format != "text" else ():
        print(wording.inert(f"{launch.path}:{launch.line}: unknown: {launch.reason}"), file=sys.stderr)
    if arguments.output or arguments.format == "concise":
        print(wording.closing_count(report), file=sys.stderr)
    if arguments.output or arguments.format not in ("text", "json", "html"):
        sys.stderr.write(model.text())
    if arguments.write_baseline:
        _require_readable(triaged.accepted, "the baseline was not written")
        _write_baseline(checked, arguments.write_baseline, bool(arguments.select or arguments.ignore))
        return 0
    _require_readable(report, "the check is incomplete")
    failing = [finding for finding in report.findings if arguments.strict or finding.severity == "error"]
    return int(bool(failing or doubts or model.fails(arguments.strict)) and not arguments.exit_zero)


def _require_readable(report: Report, consequence: str) -> None:
    if fatal := [problem for problem in report.problems if problem.fatal]:
        more = f" (and {len(fatal) - 1} more)" if fatal[1:] else ""
        raise GridcheckError(f"{consequence}: {fatal[0].path}:{fatal[0].line}: {fatal[0].message}{more}")


def _write_baseline(checked: Checked, path: Path, some_rules: bool) -> None:
    accepted, policy = checked.triaged.accepted, checked.policy
    baseline = Baseline.of(accepted)
    if (some_rules or policy.focus) and path.is_file() and path.stat().st_size:
        baseline = updated(read_baseline(path), accepted, policy.focus, policy.rules if some_rules else None)
    write_output(path, baseline.dump())
    counts = wording.count(len(baseline.findings), "finding"), wording.count(len(baseline.launches), "launch")
    print(wording.inert(f"recorded {' and '.join(counts)} in {path}"), file=sys.stderr)


def _render(checked: Checked, arguments: argparse.Namespace, model: ModelCheck) -> str:
    report, sources, root = checked.triaged.report, checked.sources, checked.sources.root
    match arguments.format:
        case "concise":
            from gridcheck.report.concise import as_concise

            return as_concise(report, root)
        case "json":
            from gridcheck.report.json_report import as_json

            return as_json(report, **model.json())
        case "sarif":
            from gridcheck.report.sarif import as_sarif

            return as_sarif(report, sources, _base(root))
        case "github" | "gitlab":
            from gridcheck.report.ci import as_github, as_gitlab

            return (as_github if arguments.format == "github" else as_gitlab)(report, _base(root))
        case "html":
            from gridcheck.report.html_check import as_html

            return as_html(report, sources, model.html())
    from gridcheck.report.text import as_text

    doubts = checked.triaged.doubts if arguments.strict else ()
    colour = arguments.output is None and options.wants_colour()
    return as_text(report, sources, colour=colour, verbose=arguments.verbose, doubts=doubts) + model.text()


def _base(root: Path) -> str:
    """The project folder as seen from the root of the repository that we run in, which is how CI names files."""
    top = repository_root(Path.cwd())
    return root.relative_to(top).as_posix() if top and top != root and root.is_relative_to(top) else ""
