"""`gridcheck plan`."""

import argparse
from pathlib import Path

from gridcheck.cli import options
from gridcheck.cli.progress import ProgressBar
from gridcheck.errors import GridcheckError
from gridcheck.planner.html import as_html
from gridcheck.planner.run import DEFAULT_CORES, PlanRequest, make_plan, saved_request
from gridcheck.planner.settings import parse_settings, parse_span
from gridcheck.planner.text import as_json, as_text
from gridcheck.project.outputs import require_output
from gridcheck.project.target import find_target

_FORMATS = {"text": as_text, "json": as_json, "html": as_html}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0, or 2 if nothing is launched or a grid needs a value that was not given."
    parser.add_argument("path", nargs="?", type=Path, metavar="PATH", help="the project folder (default: .)")
    add = parser.add_argument_group("what to plan").add_argument
    add("--function", metavar="NAME", help="a host function, or FILE:LINE within one")
    values = "values of parameters, fields, locals and device probes; may be repeated"
    add("--set", action="append", default=[], metavar="NAME=VALUE,...", help=values)
    add("--saved", metavar="NAME", help="start from the config's [plans.NAME]")
    add("--sweep", metavar="NAME=FIRST..LAST[:STRIDE]", help="show where the kernel or the grid changes")
    cores = f"in a sweep, mark grids of fewer threadgroups than this (default: {DEFAULT_CORES})"
    add("--cores", type=int, default=DEFAULT_CORES, metavar="N", help=cores)
    add("--model", type=Path, metavar="FILE.gguf", help="show each layer, bound by the config's [model] section")
    add = parser.add_argument_group("the report").add_argument
    add("--format", choices=tuple(_FORMATS), default="text", help="default: text")
    add("--output", "-o", type=Path, metavar="FILE", help="write the report here instead of to standard output")
    options.add_project_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    sweep = None if arguments.sweep is None else parse_span(arguments.sweep)
    request = PlanRequest(arguments.function, parse_settings(arguments.set), sweep, arguments.model, arguments.cores)
    require_output(arguments.output, (arguments.config, arguments.model))
    root, _ = find_target([arguments.path] if arguments.path else [], arguments.config)
    project = options.project_at(root, arguments)
    with ProgressBar() as progress:
        plan = make_plan(
            project, saved_request(project, arguments.saved, request), options.run_options(arguments, progress)
        )
    options.deliver(_FORMATS[arguments.format](plan), arguments.output)
    if plan.refusal:
        raise GridcheckError(f"nothing is launched: {plan.refusal}")
    if plan.missing:
        raise GridcheckError(f"a grid needs more values; add --set {','.join(f'{name}=...' for name in plan.missing)}")
    return 0
