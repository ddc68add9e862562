"""Counts how much of a project gridcheck links and decides.

    python benchmarks/trees.py CHECKOUT_OR_REPORT...

A folder is checked without the cache. A file is the saved output of `gridcheck check --format json`.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def read_report(path: Path) -> Any:
    if not path.is_dir():
        return json.loads(path.read_text())
    command = [sys.executable, "-m", "gridcheck", "check", str(path), "--format", "json", "--no-cache"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if not done.stdout:
        raise ValueError(f"gridcheck gave no report, and exit status {done.returncode}")
    return json.loads(done.stdout)


def is_decided(launch: dict[str, Any]) -> bool:
    """A proof counts only if there was something to cover."""
    covered = launch["checks"].get("grid-undercover") == "proved"
    return bool(launch["status"] == "failed" or (launch["status"] == "proved" and covered))


def counts(report: dict[str, Any]) -> list[str]:
    launches, severities = report["launches"], [finding["severity"] for finding in report["findings"]]
    linked, decided = sum(bool(launch["kernels"]) for launch in launches), sum(map(is_decided, launches))
    shares = (f"{part} ({part / len(launches):.1%})" if launches else "0" for part in (linked, decided))
    return [str(len(launches)), *shares, str(severities.count("error")), str(severities.count("warning"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="CHECKOUT_OR_REPORT")
    paths = parser.parse_args().paths
    print("| Tree | Launches | Linked | Decided | Errors | Warnings |\n|---|--:|--:|--:|--:|--:|", flush=True)
    for path in paths:
        try:
            cells = counts(read_report(path))
        except (OSError, ValueError) as error:
            parser.error(f"cannot read {path}: {error}")
        except (KeyError, TypeError):
            parser.error(f"{path} is not a report of `gridcheck check --format json`")
        print(f"| {' | '.join((path.resolve().name.removesuffix('.json'), *cells))} |", flush=True)


if __name__ == "__main__":
    main()
