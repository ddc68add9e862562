"""`gridcheck run`."""

import argparse
import io
import re
from pathlib import Path
from typing import get_args

import numpy as np

from gridcheck.cli import options
from gridcheck.cli.progress import ProgressBar
from gridcheck.errors import GridcheckError
from gridcheck.files import replace_file
from gridcheck.interpreter.scalars import Array
from gridcheck.planner.settings import parse_settings
from gridcheck.project.outputs import require_output
from gridcheck.project.target import find_target
from gridcheck.runner.call.result import BackendName, RunResult
from gridcheck.runner.call.run import run_finding, run_function
from gridcheck.runner.call.text import as_json, as_text

_FORMATS = {"text": as_text, "json": as_json}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if nothing is wrong, 1 on a fault or a wrong value, 2 if it cannot run."
    parser.add_argument("path", nargs="?", type=Path, metavar="PATH", help="the project folder (default: .)")
    add = parser.add_argument_group("what to run").add_argument
    add("--function", metavar="NAME", help="a host function, or FILE:LINE within one")
    add("--set", action="append", default=[], metavar="NAME=VALUE,...", help="its values, as `plan` takes them")
    add("--input", action="append", default=[], metavar="NAME=FILE.npy", help="a buffer's contents; may be repeated")
    add("--finding", metavar="ID", help="instead, the witness of a finding of `check`")
    add("--backend", choices=get_args(BackendName), default="interpreter", help="default: interpreter")
    add = parser.add_argument_group("the result").add_argument
    add("--expect", action="append", default=[], metavar="NAME=FILE.npy", help="what a buffer should end up holding")
    add("--rtol", type=float, metavar="X", help="relative tolerance (default: by the buffer's type)")
    add("--atol", type=float, metavar="X", help="absolute tolerance (default: rtol times the RMS of what is expected)")
    add("--save", type=Path, metavar="DIR", help="write each buffer that a kernel wrote to DIR/NAME.npy")
    add("--format", choices=tuple(_FORMATS), default="text", help="default: text")
    options.add_project_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.finding is not None:
        others = [f"--{flag}" for flag in ("function", "set", "input", "expect", "save") if getattr(arguments, flag)]
        if others := others + ["--backend metal"] * (arguments.backend == "metal"):
            raise GridcheckError(f"--finding replays a witness by itself, and cannot be combined with {others[0]}")
    if arguments.save and arguments.save.exists() and not arguments.save.is_dir():
        raise GridcheckError(f"--save {arguments.save} is not a folder")
    input_files, expected_files = _files("--input", arguments.input), _files("--expect", arguments.expect)
    inputs, expected = ({name: _load(path) for name, path in each.items()} for each in (input_files, expected_files))
    root, _ = find_target([arguments.path] if arguments.path else [], arguments.config)
    project = options.project_at(root, arguments)
    with ProgressBar() as progress:
        how = options.run_options(arguments, progress)
        if arguments.finding is not None:
            result = run_finding(project, how, arguments.finding)
        else:
            values = parse_settings(arguments.set)
            result = run_function(project, how, arguments.function, values, inputs, arguments.backend)
    compared = expected.items() if result.buffers else ()
    wrong = {name: result.differences(name, each, rtol=arguments.rtol, atol=arguments.atol) for name, each in compared}
    options.deliver(_FORMATS[arguments.format](result, wrong), None)
    if arguments.save:
        _save(result, arguments.save, [*input_files.values(), *expected_files.values()])
    return int(bool(result.faults) or any(wrong.values()))


def _files(flag: str, words: list[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for name, _, path in (word.partition("=") for word in words):
        if not (name and path):
            raise GridcheckError(f"cannot read {flag} {name}: write NAME=FILE.npy")
        if name in files:
            raise GridcheckError(f"{flag} names `{name}` twice")
        files[name] = Path(path).expanduser()
    return files


def _load(path: Path) -> Array:
    try:
        with open(path, "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise GridcheckError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, MemoryError) as error:
        raise GridcheckError(f"{path} is not an array of numbers that numpy.save wrote: {error}") from None


def _save(result: RunResult, folder: Path, needed: list[Path]) -> None:
    written = [each for each in result.buffers if each.written.any()]
    paths = [folder / (re.sub(r"[^\w.\[\]()-]", "_", each.role.name) + ".npy") for each in written]
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        require_output(path, needed)
    for each, path in zip(written, paths, strict=True):
        np.save(file := io.BytesIO(), each.values())
        replace_file(path, file.getvalue())
