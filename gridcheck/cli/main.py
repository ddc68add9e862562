"""The `gridcheck` entry point."""

import argparse
import importlib
import os
import sys

from gridcheck.errors import GridcheckError

# Each command is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "check": "prove each launch right, or print an input that breaks it",
    "kernels": "list the kernels that the Metal sources define",
    "plan": "show what is launched for given shapes",
    "parity": "run the shipped kernels against a reference",
    "explain": "describe a rule",
}
EXIT_COULD_NOT_RUN = 2
EXIT_INTERRUPTED = 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"gridcheck {version('gridcheck')}")
        parser.exit()


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="gridcheck", description="Check Metal launches against their kernels.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, which keeps an unchanged run fast.
        if words[:1] == [name]:
            module = importlib.import_module(f"gridcheck.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except GridcheckError as error:
        print(f"gridcheck: error: {error}", file=sys.stderr)
        return EXIT_COULD_NOT_RUN
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_COULD_NOT_RUN
