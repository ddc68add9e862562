"""invalid-tile: a specialization that the launch can pick fails a static_assert, or gives its threads no work."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import Kernel
from gridcheck.kernel.zero_work import ZeroFinder
from gridcheck.link.names.target import Target
from gridcheck.link.sampling import families
from gridcheck.project.text import mask
from gridcheck.proof.verdict.name_witness import doubt, smallest_model
from gridcheck.proof.verdict.outcome import Outcome, found, not_applicable, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject

RULE = "invalid-tile"
_MOST_TILES = 16
_ASSERTION = re.compile(r"static.assert(?:ion)? failed(?: due to requirement '(?P<test>.*?)')?(?:: (?P<why>.*))?$")


def check(subject: Subject) -> Outcome:
    targets = {target.kernel: target for target in subject.link.targets}
    if not targets:
        return unknown(subject.link.reason, subject.link.hint) if subject.link.reason else not_applicable()
    finder = ZeroFinder(cache(lambda path: mask(subject.library.sources.text(path)).split("\n")))
    causes: dict[tuple[Location, str], list[tuple[Target, str]]] = defaultdict(list)
    outcomes = [unknown(subject.link.reason, subject.link.hint) if subject.link.reason else proved()]
    for instance in subject.library.instantiate(_tiles(subject, list(targets))):
        target = targets[instance.kernel]
        if instance.failed_asserts:
            at, message = instance.failed_asserts[0]
            causes[at, target.kernel.template].append((target, _assertion(message)))
        elif instance.function is None:
            outcomes.append(unknown(instance.problem or f"{target.kernel.name} has no body"))
        elif zero := finder.first_in(instance.function):
            causes[zero.at, zero.function].append((target, f"does no work: {zero.problem}"))
    return worst([*outcomes, *(_report(subject, *place, group) for place, group in causes.items())])


def _assertion(message: str) -> str:
    parts = _ASSERTION.match(message)
    if parts is None:
        return f"does not compile: {message}"
    details = [f"`{parts['test']}`" if parts["test"] else "", f"({parts['why']})" if parts["why"] else ""]
    return " ".join(filter(None, ["does not compile: it fails the static_assert", *details]))


def _tiles(subject: Subject, kernels: Sequence[Kernel]) -> list[Kernel]:
    """All of a template's kernels unless it is sampled. Then each set of numbers, or at least each pair of them."""
    return [
        k for each in families(kernels) for k in (each if subject.footprints.follows_whole(each) else _covering(each))
    ]


def _covering(family: list[Kernel]) -> Iterator[Kernel]:
    rows: dict[tuple[tuple[int, str], ...], Kernel] = {}
    for kernel in family:
        rows.setdefault(tuple(item for item in enumerate(kernel.arguments) if item[1][:1].isdecimal()), kernel)
    if len(rows) <= _MOST_TILES:
        yield from rows.values()
        return
    pairs = {row: {*itertools.combinations(row, 2), *row} for row in rows}
    unseen = set().union(*pairs.values())
    while unseen:
        best = max(pairs, key=lambda row: len(pairs[row] & unseen))
        unseen -= pairs.pop(best)
        yield rows[best]


def _report(subject: Subject, at: Location, function: str, group: list[tuple[Target, str]]) -> Outcome:
    target, problem = next((item for item in group if doubt(subject, item[0].condition) is None), group[0])
    kernel = target.kernel
    # A precompiled kernel that does not compile breaks the build, whether or not it is ever picked.
    if (target.built or "compile" not in problem) and (reason := doubt(subject, target.condition)):
        return unknown(f"{kernel.name} {problem}, and whether it is picked depends on {reason}")
    return found(
        subject.finding(
            RULE,
            "error",
            f"`{kernel.name}` {problem}",
            at=subject.place(at, function, f"in {kernel.declaration if len(kernel.declaration) < 80 else kernel.name}"),
            related=[subject.place(kernel.at, kernel.template, f"{kernel.name} is instantiated here")],
            kernels=[item.kernel.name for item, _ in group],
            model=smallest_model(subject, target.condition),
            about=[target.condition],
            help="pick another tile for these inputs, and drop this instantiation",
        )
    )
