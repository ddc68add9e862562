"""The flags and the output handling that the commands on a project share."""

import argparse
import os
import sys
from pathlib import Path

from gridcheck.cli.progress import ProgressBar
from gridcheck.engine.run import RunOptions
from gridcheck.errors import GridcheckError
from gridcheck.files import write_output
from gridcheck.project.config import Project, survey_project


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the project").add_argument
    add("--config", type=Path, metavar="FILE", help="use this instead of the nearest gridcheck.toml")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=V]", help="define a macro on both sides")
    add(
        "-I", dest="include_dirs", action="append", default=[], type=Path, metavar="DIR", help="search for headers here"
    )
    add("--jobs", "-j", type=_positive, metavar="N", help="worker processes (default: one a core, up to 8)")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", type=Path, metavar="DIR", help="default: .gridcheck_cache in the project folder")


def project_at(root: Path, arguments: argparse.Namespace) -> Project:
    return survey_project(root, arguments.config, arguments.defines, arguments.include_dirs)


def run_options(arguments: argparse.Namespace, progress: ProgressBar) -> RunOptions:
    return RunOptions(arguments.jobs, not arguments.no_cache, arguments.cache_dir, progress=progress)


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


def deliver(text: str, output: Path | None) -> None:
    if output is None:
        sys.stdout.write(text)
        sys.stdout.flush()
        return
    try:
        write_output(output, text)
    except GridcheckError as error:
        sys.stdout.write(text)
        raise GridcheckError(f"{error}; the report is on standard output") from None
