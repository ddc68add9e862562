"""Links one evaluated launch to its kernels, and asks every rule about it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from gridcheck.checks.geometry import aligned_mismatch, edge_guard, grid_overrun, grid_undercover, tile_not_divisor
from gridcheck.checks.limits import binding_mismatch, index_overflow, threadgroup_memory, threadgroup_size
from gridcheck.checks.naming import invalid_tile, jit_mismatch, missing_kernel, tile_name_mismatch
from gridcheck.checks.safety import rules as safety
from gridcheck.kernel.library import Instance, KernelLibrary
from gridcheck.kernel.table import Kernel, KernelTable
from gridcheck.link.footprints import Footprints
from gridcheck.link.names.resolve import link
from gridcheck.project.knowledge import Knowledge
from gridcheck.project.tree import SourceTree
from gridcheck.proof.coverage import overreads
from gridcheck.proof.coverage import prove as coverage
from gridcheck.proof.verdict.outcome import Judgement, Outcome, found, not_applicable
from gridcheck.proof.verdict.remedies import meanings_for
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import Launch, Step
from gridcheck.records.run import HostRun
from gridcheck.replay.findings import Replays
from gridcheck.report.models import ReliedFact
from gridcheck.report.rules import CORE_RULES, RULES
from gridcheck.symbolic.solver import Solver

# Where these two are proved, no other rule has a defect of coverage to report.
_ON_COVERAGE = frozenset(("grid-undercover", "grid-overrun"))
_OF_NAMES = {
    "tile-name-mismatch": tile_name_mismatch.check,
    "missing-kernel": missing_kernel.check,
    "jit-mismatch": jit_mismatch.check,
}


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
        self.footprints = Footprints(self.library, knowledge.exhaustive)

    def subject(self, run: HostRun, launch: Launch, site: Step) -> Subject:
        library, solver = self.footprints.library, Solver()
        linked = link(library, self._knowledge, solver, run, launch)
        return Subject(self._tree.root, library, self._knowledge, solver, run, launch, site, linked, self.footprints)

    def judge(self, run: HostRun, launch: Launch, site: Step, only: Collection[str] = RULES) -> Judgement:
        """`only` spares the work for rules that are settled already. The others are left out of the result."""
        subject = self.subject(run, launch, site)
        return in_two_parts(self.of_names(subject, only), lambda: self.of_kernels(subject, only), only)

    def of_names(self, subject: Subject, only: Collection[str]) -> Judgement:
        """The rules that look at the whole name table."""
        linked = subject.link
        if linked.unreachable:
            return Judgement([], {rule: not_applicable() for rule in RULES if rule != "untested-tile"})
        with self.library.recording() as kernels:
            replays = Replays(subject)
            outcomes = {rule: replays.of_outcome(check(subject)) for rule, check in _OF_NAMES.items() if rule in only}
        outcomes = _with_meanings(subject, outcomes)
        compared = {each.precompiled.unit.path for each in linked.built if each.precompiled}
        files = [path for each in self.library.table.units if each.unit.path in compared for path in each.files]
        facts = subject.facts(*(target.condition for target in linked.targets))
        return Judgement(
            sorted({target.kernel.name for target in linked.targets}),
            outcomes,
            facts=[*facts, *(ReliedFact(name, source) for name, source in linked.domains)],
            kernel_files=sorted({*files, *linked.files, *self._files_of(kernels)}),
            assumptions=sorted(subject.assumptions),
        )

    def of_kernels(self, subject: Subject, only: Collection[str]) -> Judgement:
        """The rules that read the linked kernels. A solver of their own keeps them apart from what came before."""
        subject.renew_solver()
        for message in subject.launch.assumed:
            subject.assume("host", message)
        for premise in subject.run.premises:
            subject.assume("host", premise.message, premise.at)
        with self.library.recording() as kernels:
            covered = coverage.examine(subject) if _ON_COVERAGE.intersection(only) else coverage.Coverage(skipped=True)
            replays = Replays(subject)
            checks = _kernel_checks(subject, replays.of_coverage(covered), replays)
            proofs = {rule: replays.of_outcome(check()) for rule, check in checks.items() if rule in only}
            outcomes = safety.check(subject, covered, replays, proofs, only)
            for rule, message, advice in (fault for fault in subject.launch.faults if fault.rule in only):
                outcomes[rule] = found(subject.finding(rule, "error", message, help=advice))
            extents = [side.extent.size for box in covered.boxes for side in box.sides]
            facts = subject.facts(*subject.grid.sizes, *subject.launch.threads, *extents)
        files = sorted(self._files_of(kernels))
        return Judgement(
            [], _with_meanings(subject, outcomes), sorted(covered.assumed), facts, files, sorted(subject.assumptions)
        )

    def _files_of(self, kernels: Collection[Kernel]) -> set[str]:
        return {path for instance in self.library.instantiate(list(kernels)) for path in instance.files}


def _with_meanings(subject: Subject, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
    open_ = [rule for rule in CORE_RULES if (each := outcomes.get(rule)) and each.verdict == "unknown"]
    bare = [rule for rule in open_ if not (outcomes[rule].config or outcomes[rule].findings or outcomes[rule].lasting)]
    config = meanings_for(subject) if bare else None
    return outcomes | {rule: replace(outcomes[rule], config=config) for rule in bare}


def in_two_parts(names: Judgement, of_kernels: Callable[[], Judgement], only: Collection[str]) -> Judgement:
    """The second part is left out where no input makes the launch, or where none of its rules is asked for."""
    if not names.outcomes.keys() <= _OF_NAMES.keys() or _OF_NAMES.keys() >= set(only):
        return names
    kernels = of_kernels()
    outcomes = names.outcomes | kernels.outcomes
    return Judgement(
        names.kernels,
        {rule: outcomes[rule] for rule in RULES if rule in outcomes},
        kernels.assumed,
        list(dict.fromkeys((*kernels.facts, *names.facts))),
        sorted({*names.kernel_files, *kernels.kernel_files}),
        sorted({*names.assumptions, *kernels.assumptions}),
    )


def _kernel_checks(subject: Subject, covered: coverage.Coverage, replays: Replays) -> dict[str, Callable[[], Outcome]]:
    reads = cache(lambda: replays.of_overreads(overreads.examine(subject)))
    return {
        "tile-not-divisor": lambda: tile_not_divisor.check(subject, covered, reads()),
        "grid-undercover": lambda: grid_undercover.check(subject, covered),
        "grid-overrun": lambda: grid_overrun.check(subject, covered),
        "aligned-mismatch": lambda: aligned_mismatch.check(subject, covered, reads()),
        "invalid-tile": lambda: invalid_tile.check(subject),
        "threadgroup-size": lambda: threadgroup_size.check(subject, covered),
        "threadgroup-memory": lambda: threadgroup_memory.check(subject),
        "edge-guard": lambda: edge_guard.check(subject, covered, reads()),
        "binding-mismatch": lambda: binding_mismatch.check(subject),
        "index-overflow": lambda: index_overflow.check(subject),
    }
