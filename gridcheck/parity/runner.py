"""Runs cases: asks the dispatch code what to launch, launches it, and judges the output."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import Literal

from gridcheck.parity.case import Launches, ParityCase
from gridcheck.parity.verdict import Verdict
from gridcheck.runner.backend import Backend, Counters, KernelFault
from gridcheck.runner.launches import BufferOffset, Dispatcher, RecordedLaunch, Refused
from gridcheck.runner.sources import inline_includes

Status = Literal["pass", "fail", "skip"]
# Starts a phase with a title and a total, and returns the function that advances it.
Progress = Callable[[str, int], Callable[[int], None]]


def no_progress(_title: str, _total: int) -> Callable[[int], None]:
    return lambda _: None


@dataclass(frozen=True)
class Result:
    case: ParityCase
    status: Status
    kernels: list[str]
    verdict: Verdict = field(default_factory=Verdict)  # For a skipped case, its problem is the reason.
    counters: Counters | None = None
    seconds: float = 0.0


class Runner:
    def __init__(self, folder: Path, dispatcher: Dispatcher, backend: Backend) -> None:
        self.backend = backend
        self._folder = folder
        self._dispatcher = dispatcher
        self._sources: dict[str, str] = {}

    def source(self, family: str) -> str:
        if family not in self._sources:
            self._sources[family] = inline_includes(self._folder / f"{family}.metal")
        return self._sources[family]

    def launches(self, case: ParityCase) -> Launches:
        calls = (self._dispatcher.launches(call.function, call.values, call.environment) for call in case.calls())
        return [[_by_array(launch) for launch in launches] for launches in calls]

    def run(self, cases: Sequence[ParityCase], progress: Progress = no_progress) -> list[Result]:
        advance = progress("Planning", len(cases))
        plans: list[Launches | Refused] = []
        kernels: defaultdict[str, set[str]] = defaultdict(set)
        for case in cases:
            try:
                launches = self.launches(case)
                plans.append(launches)
                kernels[case.family].update(_kernel_names(launches))
            except Refused as refused:
                plans.append(refused)
            advance(1)

        advance = progress("Compiling", sum(map(len, kernels.values())))
        for family, names in kernels.items():
            self.backend.prepare(self.source(family), names, advance)

        advance = progress("Running", len(cases))
        results = []
        for case, plan in zip(cases, plans, strict=True):
            results.append(_judge_refusal(case, plan) if isinstance(plan, Refused) else self._run_case(case, plan))
            advance(1)
        return results

    def _run_case(self, case: ParityCase, launches: Launches) -> Result:
        kernels = _kernel_names(launches)
        if case.refusal:
            return Result(case, "fail", kernels, Verdict([f"launched, but should be refused: {case.refusal}"]))
        start, counters = perf_counter(), None
        try:
            if case.needs_matrices and self.backend.missing_matrices:
                self.backend.require(self.source(case.family), kernels)
                return Result(case, "skip", kernels, Verdict([self.backend.missing_matrices]))
            staged = case.stage(self.backend, self.source(case.family), launches)
            execution = self.backend.run(staged.steps)
            verdict, counters = staged.verify(execution), execution.counters
        except KernelFault as fault:
            verdict = Verdict([str(fault)])
        if case.expect and not any(case.expect in name for name in kernels):
            verdict.problems.append(f"should launch a kernel with `{case.expect}` in its name")
        return Result(case, "fail" if verdict.problems else "pass", kernels, verdict, counters, perf_counter() - start)


def _by_array(launch: RecordedLaunch) -> RecordedLaunch:
    """Reports say `buffers.y` for the buffer of that BufferRef."""

    def renamed(bound: BufferOffset) -> BufferOffset:
        return BufferOffset(bound.name.removesuffix(".buffer"), bound.offset)

    return replace(
        launch,
        grid=renamed(launch.grid) if isinstance(launch.grid, BufferOffset) else launch.grid,
        bindings={at: each if isinstance(each, bytes) else renamed(each) for at, each in launch.bindings.items()},
    )


def _kernel_names(launches: Launches) -> list[str]:
    return list(dict.fromkeys(launch.kernel for call in launches for launch in call))


def _judge_refusal(case: ParityCase, refused: Refused) -> Result:
    if case.refusal and case.refusal in str(refused):
        return Result(case, "pass", [])
    return Result(case, "fail", [], Verdict([f"refused: {refused}"]))
