"""Holds gridcheck's verdicts on generated host and kernel pairs against the truth from running them.

    python benchmarks/grammar.py [--pairs 3000] [--seed 1] [--only NUMBER...] [--keep FOLDER]

It needs a C++ compiler, and exits with 1 on a false proof or a false error. Each pair that is not decided is printed.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from generating.pairs import HOST_PRELUDE, KERNEL_PRELUDE, Pair, generate
from generating.truth import truths

import gridcheck
from gridcheck.report.models import Finding, Report
from gridcheck.runner.native.toolchain import Toolchain

_PAIRS_PER_TREE = 250
_VERDICTS = ("proved", "error", "warning", "unknown")
_DECIDED = (("right", "proved"), ("wrong", "error"), ("padding", "proved"), ("padding", "error"))


def _functions(finding: Finding) -> set[str | None]:
    return {finding.function, *(place.function for place in finding.related)}


def gravest(report: Report, pair: Pair) -> Finding | None:
    findings = (each for each in report.findings if f"run_{pair.name}" in _functions(each))
    return min(findings, key=lambda finding: finding.severity, default=None)


def verdict_of(report: Report, pair: Pair) -> tuple[str, str]:
    """The verdict, and what gridcheck says of it."""
    function = f"run_{pair.name}"
    if first := gravest(report, pair):
        return first.severity, f"{first.rule}: {first.message} {first.witness}"
    reasons = [launch.reason for launch in report.launches if launch.function == function]
    return ("proved", "") if reasons and not any(reasons) else ("unknown", next(filter(None, reasons), "no launch"))


def results(pairs: Sequence[Pair], tree: Path, toolchain: Toolchain, jobs: int) -> Iterator[tuple[str, str]]:
    tree.mkdir(parents=True, exist_ok=True)
    (tree / "pairs.cpp").write_text(HOST_PRELUDE + "".join(pair.host for pair in pairs))
    (tree / "pairs.metal").write_text(KERNEL_PRELUDE + "".join(pair.kernel for pair in pairs))
    report = gridcheck.check(tree, jobs=jobs, cache=False)
    witnesses = [finding.witness if (finding := gravest(report, pair)) else {} for pair in pairs]
    found = truths(pairs, witnesses, tree, toolchain)
    for pair in pairs:
        truth, (verdict, said) = found[pair.name].split()[0], verdict_of(report, pair)
        if (truth, verdict) not in _DECIDED:
            print(f"{pair.name}: {found[pair.name]}; {verdict} {said}", file=sys.stderr, flush=True)
        yield truth, verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the pairs to run")
    parser.add_argument("--keep", type=Path, help="leave the sources in this folder")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    options = parser.parse_args()
    pairs = [generate(options.seed, number) for number in options.only or range(options.pairs)]
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        toolchain = Toolchain.find(Path(scratch))
        for start in range(0, len(pairs), _PAIRS_PER_TREE):
            tree = (options.keep or Path(scratch)) / f"from-{start}"
            counts.update(results(pairs[start : start + _PAIRS_PER_TREE], tree, toolchain, options.jobs))
    print(f"| Truth | {' | '.join(_VERDICTS)} |\n|{'---|' * (len(_VERDICTS) + 1)}")
    for truth in ("right", "padding", "wrong"):
        print(f"| {truth} | {' | '.join(str(counts[truth, verdict]) for verdict in _VERDICTS)} |")
    false_proofs, false_errors = counts["wrong", "proved"], counts["right", "error"]
    decided = sum(counts[each] for each in _DECIDED) / len(pairs)
    print(f"{len(pairs)} pairs: {decided:.1%} decided, {false_proofs} false proofs, {false_errors} false errors")
    return int(false_proofs + false_errors > 0)


if __name__ == "__main__":
    sys.exit(main())
