"""`gridcheck check`."""

import argparse
import sys
from pathlib import Path

from gridcheck.api import check_project, policy_for, require_launches
from gridcheck.cli import options
from gridcheck.cli.progress import ProgressBar
from gridcheck.errors import GridcheckError
from gridcheck.files import write_output
from gridcheck.planner.addendum import ModelCheck
from gridcheck.project.outputs import require_baseline_output, require_output
from gridcheck.project.settings import repository_root
from gridcheck.project.target import find_target
from gridcheck.report import wording
from gridcheck.report.baseline import Baseline
from gridcheck.report.models import Report
from gridcheck.report.sources import Sources
from gridcheck.report.triage import Outcome

FORMATS = ("text", "json", "sarif", "github", "gitlab", "html")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 clean, 1 errors, 2 could not run."
    paths = "the project folder (default: .), or files, to report only the launches that depend on them"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=paths)
    add = parser.add_argument_group("the report").add_argument
    add("--format", choices=FORMATS, default="text", help="default: text")
    add("--output", "-o", type=Path, metavar="FILE", help="write the report here instead of to standard output")
    add("--verbose", "-v", action="store_true", help="also list each unknown launch and each fact relied on")
    add = parser.add_argument_group("what fails the check").add_argument
    add("--select", action="extend", type=_names, default=[], metavar="RULE", help="report only these rules")
    add("--ignore", action="extend", type=_names, default=[], metavar="RULE", help="leave these rules out")
    add("--strict", action="store_true", help="fail on warnings and unknown launches too")
    add("--exit-zero", action="store_true", help="do not fail on findings")
    add("--baseline", type=Path, metavar="FILE", help="report only what is new since this baseline")
    add("--write-baseline", type=Path, metavar="FILE", help="accept the current findings, and record them here")
    add("--model", type=Path, metavar="FILE.gguf", help="also judge each layer of this model; see docs/plan.md")
    add("--no-ignores", action="store_true", help="disregard `gridcheck: ignore` comments")
    options.add_project_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    _require_targets(arguments)
    root, focus = find_target(arguments.paths, arguments.config)
    project = options.project_at(root, arguments)
    policy = policy_for(project, arguments.select, arguments.ignore, arguments.baseline, focus, arguments.no_ignores)
    with ProgressBar() as progress:
        model = ModelCheck(project, arguments.model, options.run_options(arguments, progress))
        outcome = check_project(project, policy, options.run_options(arguments, progress))
    report = outcome.report
    if outcome.accepted.launches or report.findings or report.problems or arguments.format != "text":
        options.deliver(_render(report, root, arguments, model), arguments.output)
    require_launches(project, outcome)
    if arguments.output:
        print(wording.closing_count(report), file=sys.stderr)
    if arguments.output or arguments.format not in ("text", "json", "html"):
        sys.stderr.write(model.text())
    if arguments.write_baseline:
        _require_readable(outcome.accepted, "the baseline was not written")
        _write_baseline(outcome.accepted, arguments.write_baseline)
        return 0
    _require_readable(report, "the check is incomplete")
    return int((_fails(outcome, arguments.strict) or model.fails(arguments.strict)) and not arguments.exit_zero)


def _require_targets(arguments: argparse.Namespace) -> None:
    require_output(arguments.output, (arguments.baseline, arguments.write_baseline, arguments.config, arguments.model))
    if arguments.write_baseline:
        require_baseline_output(arguments.write_baseline)


def _require_readable(report: Report, consequence: str) -> None:
    if fatal := [problem for problem in report.problems if problem.fatal]:
        more = f" (and {len(fatal) - 1} more)" if fatal[1:] else ""
        raise GridcheckError(f"{consequence}: {fatal[0].path}:{fatal[0].line}: {fatal[0].message}{more}")


def _write_baseline(report: Report, path: Path) -> None:
    write_output(path, Baseline.of(report).dump())
    counts = f"{wording.count(len(report.findings), 'finding')} and {wording.count(len(report.launches), 'launch')}"
    print(wording.inert(f"recorded {counts} in {path}"), file=sys.stderr)


def _fails(outcome: Outcome, strict: bool) -> bool:
    findings = outcome.report.findings
    return bool(findings or outcome.doubts) if strict else any(finding.severity == "error" for finding in findings)


def _render(report: Report, root: Path, arguments: argparse.Namespace, model: ModelCheck) -> str:
    sources = Sources(root)
    match arguments.format:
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

    colour = arguments.output is None and options.wants_colour()
    return as_text(report, sources, colour=colour, verbose=arguments.verbose) + model.text()


def _base(root: Path) -> str:
    """The project folder as seen from the root of the repository that we run in, which is how CI names files."""
    top = repository_root(Path.cwd())
    return root.relative_to(top).as_posix() if top and top != root and root.is_relative_to(top) else ""
