"""`gridcheck vendor`."""

import argparse
from pathlib import Path

from gridcheck.parity.families import FAMILIES
from gridcheck.parity.vendor import vendor
from gridcheck.report.wording import inert


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A file that you edited is never overwritten. Exit status: 0, or 2 if nothing could be copied."
    parser.add_argument("folder", type=Path, metavar="DIR", help="where the kernels go; it is made if need be")
    parser.add_argument("--family", choices=FAMILIES, action="append", help="may be repeated (default: all)")


def run(arguments: argparse.Namespace) -> int:
    for name, step in vendor(arguments.folder, arguments.family or FAMILIES).items():
        print(inert(f"{arguments.folder / name}: {step.value}"))
    return 0
