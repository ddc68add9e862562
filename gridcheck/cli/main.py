"""The `gridcheck` entry point. It imports nothing until Ctrl-C can be caught."""

import sys

# Each command is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "check": "prove each launch right, or print an input that breaks it",
    "kernels": "list the kernels that the Metal sources define",
    "plan": "show what is launched for given shapes",
    "run": "run a host function and its kernels on given values and arrays",
    "parity": "run the shipped kernels against a reference",
    "vendor": "copy the shipped kernels into a project",
    "explain": "describe a rule",
}
EXIT_INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    try:
        from gridcheck.cli.running import run_command

        return run_command(COMMANDS, sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
