"""Links one evaluated launch to its kernels, and asks every rule about it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from gridcheck.checks import (
    aligned_mismatch,
    binding_mismatch,
    coverage,
    edge_guard,
    grid_overrun,
    grid_undercover,
    index_overflow,
    invalid_tile,
    jit_mismatch,
    missing_kernel,
    overreads,
    threadgroup_memory,
    threadgroup_size,
    tile_name_mismatch,
    tile_not_divisor,
)
from gridcheck.checks.outcome import Judgement, Outcome, not_applicable
from gridcheck.checks.subject import Subject
from gridcheck.host.launch import Launch, Step
from gridcheck.host.run import HostRun
from gridcheck.kernel.library import Instance, KernelLibrary
from gridcheck.kernel.table import Kernel, KernelTable
from gridcheck.link.footprints import Footprints
from gridcheck.link.names import link
from gridcheck.project.knowledge import Knowledge
from gridcheck.project.tree import SourceTree
from gridcheck.report.models import ReliedFact
from gridcheck.report.rules import RULES
from gridcheck.symbolic.solver import Solver

# Where these two are proved, no other rule has a defect of coverage to report.
_ON_COVERAGE = frozenset(("grid-undercover", "grid-overrun"))


class RecordingLibrary(KernelLibrary):
    """Tells which kernels an answer read, whether or not they had been instantiated before."""

    _records: tuple[dict[Kernel, None], ...] = ()

    @contextmanager
    def recording(self) -> Iterator[dict[Kernel, None]]:
        outer = self._records
        self._records = (*outer, {})
        try:
            yield self._records[-1]
        finally:
            self._records = outer

    def instantiate(self, kernels: Sequence[Kernel]) -> list[Instance]:
        for record in self._records:
            record.update(dict.fromkeys(kernels))
        return super().instantiate(kernels)


class Judge:
    def __init__(self, tree: SourceTree, table: KernelTable, knowledge: Knowledge) -> None:
        self._tree, self._knowledge = tree, knowledge
        self.library = RecordingLibrary(tree, table)
        self.footprints = Footprints(self.library)

    def subject(self, run: HostRun, launch: Launch, site: Step) -> Subject:
        library, solver = self.footprints.library, Solver()
        linked = link(library, self._knowledge, solver, run, launch)
        return Subject(self._tree.root, library, self._knowledge, solver, run, launch, site, linked, self.footprints)

    def judge(self, run: HostRun, launch: Launch, site: Step, only: Collection[str] = RULES) -> Judgement:
        """`only` spares the work for rules that are settled already. The others are left out of the result."""
        with self.library.recording() as kernels:
            judgement = self._judge(self.subject(run, launch, site), only)
        files = {path for instance in self.library.instantiate(list(kernels)) for path in instance.files}
        return replace(judgement, kernel_files=sorted(files))

    def _judge(self, subject: Subject, only: Collection[str]) -> Judgement:
        if subject.link.unreachable:
            return Judgement([], {rule: not_applicable() for rule in RULES if rule != "untested-tile"})
        covered = coverage.examine(subject) if _ON_COVERAGE.intersection(only) else coverage.Coverage(skipped=True)
        reads = cache(lambda: overreads.examine(subject))
        checks: dict[str, Callable[[], Outcome]] = {
            "tile-name-mismatch": lambda: tile_name_mismatch.check(subject),
            "tile-not-divisor": lambda: tile_not_divisor.check(subject, covered, reads()),
            "grid-undercover": lambda: grid_undercover.check(subject, covered),
            "grid-overrun": lambda: grid_overrun.check(subject, covered),
            "aligned-mismatch": lambda: aligned_mismatch.check(subject, covered, reads()),
            "missing-kernel": lambda: missing_kernel.check(subject),
            "jit-mismatch": lambda: jit_mismatch.check(subject),
            "invalid-tile": lambda: invalid_tile.check(subject),
            "threadgroup-size": lambda: threadgroup_size.check(subject, covered),
            "threadgroup-memory": lambda: threadgroup_memory.check(subject),
            "edge-guard": lambda: edge_guard.check(subject, covered, reads()),
            "binding-mismatch": lambda: binding_mismatch.check(subject),
            "index-overflow": lambda: index_overflow.check(subject),
        }
        outcomes = {rule: check() for rule, check in checks.items() if rule in only}
        extents = [side.extent.size for box in covered.boxes for side in box.sides]
        picks = [target.condition for target in subject.sample]
        facts = subject.facts(*subject.grid.sizes, *subject.launch.threads, *extents, *picks)
        return Judgement(
            sorted({target.kernel.name for target in subject.link.targets}),
            outcomes,
            sorted(covered.assumed),
            [*facts, *(ReliedFact(name, source) for name, source in subject.link.domains)],
        )
