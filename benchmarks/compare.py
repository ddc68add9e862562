"""Shows which verdicts and findings differ between two versions of gridcheck.

    python benchmarks/compare.py OLD NEW CHECKOUT...
    python benchmarks/compare.py OLD.json NEW.json

A version is a commit of this repository, a folder that holds the `gridcheck` package, or the saved output of
`gridcheck check --format json`. Checks run without the cache. The exit status is 1 if a verdict was lost.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]

Row = dict[str, Any]


class Measured(NamedTuple):
    report: Row
    times: str


def code_of(version: str, scratch: Path) -> Path:
    if (Path(version) / "gridcheck" / "__init__.py").is_file():
        return Path(version).resolve()
    done = subprocess.run(["git", "archive", "--end-of-options", version], cwd=REPOSITORY, capture_output=True)
    if done.returncode:
        raise ValueError(f"{version} is not a commit, a copy of gridcheck or a saved report")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def measure(version: str, checkout: Path | None, jobs: int | None, scratch: Path) -> Measured:
    if Path(version).is_file():
        return Measured(json.loads(Path(version).read_text()), "saved")
    if checkout is None:
        raise ValueError(f"name a checkout to run {version} on")
    command = [sys.executable, "-P", "-m", "gridcheck", "check", str(checkout), "--format=json", "--no-cache"]
    variables = os.environ | {"PYTHONPATH": str(code_of(version, scratch))}
    start, before = time.monotonic(), os.times()
    done = subprocess.run([*command, *([f"--jobs={jobs}"] if jobs else [])], env=variables, stdout=subprocess.PIPE)
    wall, after = time.monotonic() - start, os.times()
    if not done.stdout:
        raise ValueError(f"{version} gave no report on {checkout}, and exit status {done.returncode}")
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return Measured(json.loads(done.stdout), f"{wall:.1f} s, {processor:.1f} s of processor time")


def paired(old: list[Row], new: list[Row], key: Callable[[Row], Any]) -> Iterator[tuple[Row | None, Row | None]]:
    before, after = ({key(row): row for row in rows} for rows in (old, new))
    return ((before.get(each), after.get(each)) for each in sorted({*before, *after}))


def differences(old: Row, new: Row) -> tuple[dict[str, list[str]], int]:
    """The lines to print under each heading, and how many launches were decided and no longer are."""
    lines: dict[str, list[str]] = defaultdict(list)
    lost = 0
    for before, after in paired(old["launches"], new["launches"], lambda row: (row["path"], row["line"])):
        row = after or before or {}
        was, now = (each["status"] if each else "absent" for each in (before, after))
        place = f"{row['path']}:{row['line']} {row['function']}"
        if was != now:
            lost += was in ("proved", "failed") and now in ("unknown", "absent")
            lines[f"launches {was} -> {now}"].append(place + (f": {row['reason']}" if now == "unknown" else ""))
        elif before and after:
            for rule, verdict in before["checks"].items():
                if verdict != (changed := after["checks"].get(rule, "absent")):
                    lines[f"rule {rule} {verdict} -> {changed}"].append(place)
    for before, after in paired(old["findings"], new["findings"], lambda row: (row["rule"], row["path"], row["line"])):
        row = after or before or {}
        was, now = (each["severity"] if each else "none" for each in (before, after))
        if was != now:
            lines[f"findings {row['rule']} {was} -> {now}"].append(f"{row['path']}:{row['line']}: {row['message']}")
    return lines, lost


def show(title: str, old: Measured, new: Measured) -> int:
    lines, lost = differences(old.report, new.report)
    print(f"# {title}")
    for name, (report, times) in {"old": old, "new": new}.items():
        print(f"{name}: {', '.join(f'{number} {what}' for what, number in report['summary'].items())} ({times})")
    for heading, rows in sorted(lines.items()):
        print(f"\n{heading} ({len(rows)})", *rows, sep="\n  ")
    print(f"\nverdicts lost: {lost}\n", flush=True)
    return lost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("checkouts", nargs="*", type=Path, metavar="CHECKOUT")
    parser.add_argument("--jobs", "-j", type=int, metavar="N")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep each report as DIR/CHECKOUT-{old,new}.json")
    arguments = parser.parse_intermixed_args()
    versions = {"old": arguments.old, "new": arguments.new}
    if len(arguments.checkouts) > 1 and any(map(os.path.isfile, versions.values())):
        parser.error("a saved report stands for one checkout")
    lost = 0
    with tempfile.TemporaryDirectory() as scratch:
        for checkout in arguments.checkouts or [None]:
            title = checkout.resolve().name if checkout else Path(arguments.new).stem
            try:
                runs = {side: measure(each, checkout, arguments.jobs, Path(scratch)) for side, each in versions.items()}
                for side, run in runs.items() if arguments.save else ():
                    arguments.save.mkdir(parents=True, exist_ok=True)
                    (arguments.save / f"{title}-{side}.json").write_text(json.dumps(run.report, indent=1))
                lost += show(title, *runs.values())
            except (OSError, ValueError) as error:
                parser.error(str(error))
            except (KeyError, TypeError):
                parser.error("a saved report must be the output of `gridcheck check --format json`")
    return int(lost > 0)


if __name__ == "__main__":
    sys.exit(main())
