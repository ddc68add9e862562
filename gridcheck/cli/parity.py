"""`gridcheck parity`."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gridcheck.data import data_folder
from gridcheck.errors import GridcheckError
from gridcheck.files import write_output
from gridcheck.parity.families import FAMILIES
from gridcheck.project.outputs import require_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="?", type=Path, metavar="PATH", help="a folder made by `vendor` (default: the shipped kernels)")
    add(
        "--backend", choices=("auto", "metal", "cpu"), default="auto", help="auto takes the GPU if it can run all cases"
    )
    add("--suite", choices=("quick", "full"), default="quick", help="default: quick")
    add("--family", choices=FAMILIES, action="append", help="run only this family; may be repeated")
    add("--bench", action="store_true", help="compare tuned tiles with baselines: time on metal, counted work on cpu")
    add("--format", choices=("text", "json", "junit"), default="text", help="default: text")
    add("--output", type=Path, metavar="FILE", help="write the report here instead of to standard output")
    add("--cache-dir", type=Path, metavar="DIR", help="for compiled code (default: ~/.cache/gridcheck/parity)")
    add("--verbose", action="store_true", help="list every case, not only failures")


def run(arguments: argparse.Namespace) -> int:
    folder, families = _kernel_folder(arguments.path or data_folder("metal"), arguments.family or [])
    if arguments.bench and families == ["moe"]:
        raise GridcheckError("--bench compares qmm and matvec tiles; moe has no baseline")
    require_output(arguments.output)
    # The references are small products, for which BLAS threads only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from gridcheck.parity import output
    from gridcheck.parity.bench import bench
    from gridcheck.parity.runner import Runner
    from gridcheck.parity.suites import suite
    from gridcheck.runner.choose import open_backend
    from gridcheck.runner.dispatcher import EvaluatedDispatcher
    from gridcheck.runner.native.toolchain import default_cache

    cache = arguments.cache_dir or default_cache()
    backend, fallback = open_backend(arguments.backend, cache, os.cpu_count() or 1)
    runner = Runner(folder, EvaluatedDispatcher(folder), backend)
    with _progress_bar() as progress:
        results = runner.run([case for case in suite(arguments.suite) if case.family in families], progress)
        statuses = {result.status for result in results}
        measurements = bench(runner, families, progress) if arguments.bench and statuses == {"pass"} else []
    finished = output.ParityRun(backend.name, backend.device, fallback, arguments.suite, results, measurements)
    if arguments.format == "text":
        _write(output.as_text(finished, arguments.verbose), arguments.output)
    else:
        _write((output.as_json if arguments.format == "json" else output.as_junit)(finished), arguments.output)
    if arguments.bench and not measurements:
        print("gridcheck: nothing was measured, because not every case passed", file=sys.stderr)
    if "fail" in statuses:
        return 1
    if "skip" in statuses:
        raise GridcheckError(f"{finished.tally['skip']} cases could not run: {backend.missing_matrices}")
    return 0


def _kernel_folder(path: Path, chosen: list[str]) -> tuple[Path, list[str]]:
    """PATH is a copy of metal/, or a project that has one. Unless some are chosen, it runs the families that it has."""
    if not path.is_dir():
        raise GridcheckError(f"{path} is not a folder")
    for folder in (path, path / "metal"):
        present = [family for family in FAMILIES if (folder / f"{family}.metal").is_file()]
        if present and {*chosen} <= {*present}:
            return folder, list(dict.fromkeys(chosen or present))
    wanted = (" and " if chosen else " or ").join(f"{family}.metal" for family in chosen or FAMILIES)
    raise GridcheckError(f"{path} is not a copy of gridcheck's metal/ folder: it should have {wanted}")


def _write(report: str, target: Path | None) -> None:
    if target is None:
        sys.stdout.write(report)
        return
    try:
        write_output(target, report)
    except GridcheckError as error:
        sys.stdout.write(report)
        raise GridcheckError(f"{error}; the report is on standard output") from None


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int], Callable[[int], None]]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:

        def start(title: str, total: int) -> Callable[[int], None]:
            task = bar.add_task(title, total=total)
            return lambda count: bar.advance(task, count)

        yield start
