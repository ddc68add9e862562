"""`gridcheck kernels`: lists the name table, or compares it with a compiled library."""

import argparse
import json
import os
import sys
from pathlib import Path

from gridcheck.cli import options
from gridcheck.cli.progress import ProgressBar
from gridcheck.engine.run import kernel_table
from gridcheck.errors import GridcheckError
from gridcheck.kernel.metallib import read_metallib
from gridcheck.kernel.table import Kernel, KernelTable
from gridcheck.report.wording import inert

_MOST_PROBLEMS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", type=Path, metavar="PATH", help="the project folder")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--metallib", type=Path, metavar="FILE", help="compare the names with a compiled library's")
    options.add_project_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    compiled = set(read_metallib(arguments.metallib)) if arguments.metallib else None
    project = options.project_at(arguments.path, arguments)
    tree = project.tree
    with ProgressBar() as progress:
        table = kernel_table(project, options.run_options(arguments, progress))
    if not table.units:
        raise GridcheckError(f"no Metal source under {arguments.path}")
    _print_problems(table, tree.root)
    entries = {name: _entry(table.lookup(name), tree.root) for name in table.names}
    differences = {}
    if compiled is not None:
        differences = {
            "only_in_sources": [name for name in table.names if name not in compiled],
            "only_in_library": sorted(compiled.difference(table.names)),
        }
    if arguments.format == "json":
        document = {"version": 1, "kernels": list(entries.values()), "complete": table.complete}
        print(json.dumps(document | ({"metallib": differences} if differences else {}), indent=1))
    elif compiled is None:
        for name in table.names:
            _say(_describe(table.lookup(name), tree.root))
        _say(f"{len(table.names)} kernel{'' if len(table.names) == 1 else 's'}")
    else:
        for name in differences["only_in_sources"]:
            _say(f"only in the sources: {_describe(table.lookup(name), tree.root)}")
        for name in differences["only_in_library"]:
            _say(f"only in the library: {name}")
        ours, theirs = map(len, differences.values())
        _say(f"{len(table.names) - ours} in both, {ours} only in the sources, {theirs} only in the library")
    if not table.complete:
        raise GridcheckError("the list may be incomplete, because some Metal source could not be read")
    return int(any(differences.values()))


def _say(line: str, *, error: bool = False) -> None:
    """Names and paths come from the checked project, so their control characters must not reach the terminal."""
    print(inert(line), file=sys.stderr if error else sys.stdout)


def _print_problems(table: KernelTable, root: Path) -> None:
    problems = sorted(table.problems, key=lambda problem: not problem.fatal)
    for at, message, fatal, *_ in problems[:_MOST_PROBLEMS]:
        _say(f"{os.path.relpath(at.path, root)}:{at.line}: {'error' if fatal else 'warning'}: {message}", error=True)
    if len(problems) > _MOST_PROBLEMS:
        _say(f"and {len(problems) - _MOST_PROBLEMS} more", error=True)


def _needs(kernels: list[Kernel]) -> dict[str, bool]:
    """The feature settings without which the name does not exist."""
    return {name: on for name, on in kernels[0].defines.items() if all(k.defines.get(name) == on for k in kernels)}


def _entry(kernels: list[Kernel], root: Path) -> dict[str, object]:
    kernel = kernels[0]
    return {
        "name": kernel.name,
        "path": os.path.relpath(kernel.path, root),
        "line": kernel.line,
        "template": kernel.template,
        "arguments": kernel.arguments,
        "defines": _needs(kernels),
    }


def _describe(kernels: list[Kernel], root: Path) -> str:
    kernel = kernels[0]
    words = [kernel.name, f"{os.path.relpath(kernel.path, root)}:{kernel.line}"]
    if kernel.arguments:
        words.append(f"{kernel.template}<{', '.join(kernel.arguments)}>")
    words += [f"{'with' if on else 'without'} {name}" for name, on in _needs(kernels).items()]
    return "  ".join(words)
