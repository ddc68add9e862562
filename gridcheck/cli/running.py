"""Runs one command, and turns whatever ends it into a message and an exit status."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from gridcheck.errors import GridcheckError, require_platform
from gridcheck.version import __version__

EXIT_COULD_NOT_RUN = 2


def run_command(commands: Mapping[str, str], words: list[str]) -> int:
    _prepare_streams()
    try:
        with _unwinding_when_terminated():
            arguments = _parse(commands, words)
            status = int(arguments.run(arguments))
            sys.stdout.flush()
            return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (GridcheckError, OSError) as error:
        _complain(str(error))
    except Exception as error:
        if os.environ.get("GRIDCHECK_DEBUG"):
            raise
        _complain(f"internal error: {type(error).__name__}: {error} (set GRIDCHECK_DEBUG=1 for a traceback)")
    return EXIT_COULD_NOT_RUN


def _prepare_streams() -> None:
    """A closed stream is opened on nothing, in order, or else a worker's pipe would take its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _parse(commands: Mapping[str, str], words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gridcheck", description="Check Metal launches against their kernels.")
    parser.add_argument("--version", action="version", version=f"gridcheck {__version__}")
    parsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in commands.items():
        # An abbreviated flag would stop working when a later release adds a similar one.
        command = parsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        # Only the chosen command is imported, which keeps an unchanged run fast.
        if words[:1] == [name]:
            if name != "explain":
                require_platform()
            module = importlib.import_module(f"gridcheck.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            return command.parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def _complain(message: str) -> None:
    from gridcheck.report.wording import inert

    print("\n".join(map(inert, f"gridcheck: error: {message}".split("\n"))), file=sys.stderr)


@contextmanager
def _unwinding_when_terminated() -> Iterator[None]:
    """CI cancels a job with SIGTERM, which must stop the workers and remove temporary files as Ctrl-C does."""
    previous = None
    with suppress(ValueError):  # Only the main thread may handle signals.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
