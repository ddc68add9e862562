"""`gridcheck explain`."""

import argparse

from gridcheck.cli.options import wants_colour
from gridcheck.report import pages
from gridcheck.report.rules import CORE_RULES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="leave it out to list the rules")


def run(arguments: argparse.Namespace) -> int:
    if arguments.rule is None:
        width = max(map(len, pages.NAMES))
        for name in pages.NAMES:
            print(f"{name:{width}} {'*' if name in CORE_RULES else ' '} {pages.summary(name)}")
        print("\n* A launch is proved when these hold. `gridcheck explain RULE` says more about one rule.")
    elif wants_colour():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(pages.page(arguments.rule)), width=100)
    else:
        print(pages.page(arguments.rule), end="")
    return 0
