"""Compares each tuned tile with its baseline: by time on a GPU, and by counted work on the CPU."""

import importlib
import itertools
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.parity.case import ParityCase, Staged, parameter
from gridcheck.parity.dtypes import HALF
from gridcheck.parity.matvec import MatvecCase
from gridcheck.parity.qmm import QmmCase
from gridcheck.parity.runner import Progress, Runner, no_progress
from gridcheck.runner.backend import Backend, BoundLaunch, Completion, Counters, KernelFault, upload
from gridcheck.runner.launches import Refused

ROUNDS = 5
# Launches are repeated within one submission until it lasts about this long, so that its fixed cost vanishes.
TARGET_SECONDS = 0.05
_MAX_REPEATS = 500
# Launches take turns among copies of the weights, as a model's layers do, so that none is still in a cache.
# This is several times the system cache of the largest Apple chips, which is reported to be 96 MB.
COLD_BYTES = 512 << 20
_WEIGHTS = tuple(map(parameter, ("w", "scales", "biases")))
GPU_WIDTH = 4096
CPU_WIDTH = 128


@dataclass(frozen=True)
class Comparison:
    tuned_name: str
    baseline_name: str
    baseline: ParityCase
    tuned: ParityCase

    @property
    def title(self) -> str:
        return f"{self.tuned_name} against {self.baseline_name}"


@dataclass(frozen=True)
class Measurement:
    """Ratios are baseline over tuned, so more than 1 is a gain."""

    title: str
    shape: str
    metric: str
    ratio: float | None  # None where the tuned kernel does none of this work.
    low: float | None = None  # The range over the rounds of a timing.
    high: float | None = None
    baseline: float | None = None  # The count, or the median seconds for one call.
    tuned: float | None = None


def comparisons(width: int) -> list[Comparison]:
    found = []
    for tile, m in (("128 × 64", 4096), ("16 × 32", 16), ("one row", 1)):
        case = QmmCase(HALF, 64, 4, m, width, width)
        found.append(Comparison(tile, "32 × 32", replace(case, default_tile_only=True), case))
    for columns in (*range(2, 9), 12):
        # A batch that shares its weights runs the one-column kernel once per column.
        single = MatvecCase(width, 1, width, batch=columns, broadcast=columns)
        found.append(Comparison(f"{columns} columns", "one at a time", single, MatvecCase(width, columns, width)))
    return found


def bench(runner: Runner, families: Sequence[str], progress: Progress = no_progress) -> list[Measurement]:
    counts = runner.backend.samples
    chosen = [each for each in comparisons(CPU_WIDTH if counts else GPU_WIDTH) if each.tuned.family in families]
    advance = progress("Measuring", len(chosen))
    measurements: list[Measurement] = []
    for comparison in chosen:
        try:
            measurements += _count(runner, comparison) if counts else _time(runner, comparison)
        except (KernelFault, Refused) as error:
            raise GridcheckError(f"cannot measure {comparison.title}: {error}") from None
        advance(1)
    return measurements


def _stage_verified(runner: Runner, case: ParityCase) -> tuple[Staged, Completion]:
    """A wrong kernel is never measured. This run also warms the pipeline."""
    staged = case.stage(runner.backend, runner.source(case.family), runner.launches(case))
    execution = runner.backend.run(staged.steps)
    if problems := staged.verify(execution).problems:
        raise KernelFault(problems[0])
    return staged, execution


def _count(runner: Runner, comparison: Comparison) -> Iterator[Measurement]:
    baseline, tuned = (_work_per_output(runner, case) for case in (comparison.baseline, comparison.tuned))
    for metric, count in tuned.items():
        if count or baseline[metric]:
            title, shape = comparison.title, comparison.tuned.label
            ratio = baseline[metric] / count if count else None
            yield Measurement(title, shape, metric, ratio, baseline=baseline[metric], tuned=count)


def _work_per_output(runner: Runner, case: ParityCase) -> dict[str, float]:
    counters = _stage_verified(runner, case)[1].counters or Counters()
    outputs = counters.stores["buffers.y"] / (case.dtype.size if isinstance(case, QmmCase) else 4)
    return {
        "bytes loaded per output": sum(counters.loads.values()) / outputs,
        "weight bytes loaded per output": counters.loads["buffers.w"] / outputs,
        "matrix operations per output": counters.matrix_operations / outputs,
        "vector operations per output": counters.vector_operations / outputs,
        "barriers per threadgroup": counters.barriers / counters.threadgroups,
        "threadgroup bytes": counters.threadgroup_bytes,
    }


def _time(runner: Runner, comparison: Comparison) -> Iterator[Measurement]:
    backend, case = runner.backend, comparison.tuned
    baseline, tuned = (_stage_verified(runner, each)[0] for each in (comparison.baseline, case))
    once = backend.run(tuned.steps).gpu_seconds
    if once <= 0:
        raise KernelFault("the GPU reports no times")
    repeats = min(max(round(TARGET_SECONDS / once), 1), _MAX_REPEATS)
    run_baseline, run_tuned = (_cold_runs(backend, staged, repeats) for staged in (baseline, tuned))
    rounds = interleave(lambda: run_baseline().gpu_seconds, lambda: run_tuned().gpu_seconds)
    yield _summarize(comparison.title, case, "GPU time", rounds, repeats)

    if isinstance(case, QmmCase) and (mlx := _mlx_on_gpu()):
        # MLX does not expose GPU times, so both sides use the host's clock.
        rounds = interleave(_mlx_timer(mlx, case, repeats), lambda: run_tuned().wall_seconds)
        yield _summarize(f"{comparison.tuned_name} against MLX {mlx.__version__}", case, "wall time", rounds, repeats)


def _cold_runs(backend: Backend, staged: Staged, repeats: int) -> Callable[[], Completion]:
    """Each call submits the case `repeats` times, and goes on through the copies from where the last one stopped."""
    weights = {name: buffer.data for name, buffer in staged.steps[0].buffers.items() if name in _WEIGHTS}
    copies: list[list[BoundLaunch]] = []
    for _ in range(_copy_count(sum(data.size for data in weights.values()))):
        own = {name: upload(backend, data) for name, data in weights.items()}
        copies.append([replace(step, buffers={**step.buffers, **own}) for step in staged.steps])
        backend.run(copies[-1])  # The first use of a buffer maps it, which is no part of a kernel's time.
    turns = itertools.cycle(copies)
    return lambda: backend.run([step for steps in itertools.islice(turns, repeats) for step in steps])


def _copy_count(weight_bytes: int) -> int:
    return -(-COLD_BYTES // weight_bytes)


def interleave(baseline: Callable[[], float], tuned: Callable[[], float]) -> list[tuple[float, float]]:
    """The mean time of each side, for each round. The order A-B-B-A cancels a steady drift, such as a warming chip."""
    rounds = []
    for _ in range(ROUNDS):
        a1, b1, b2, a2 = baseline(), tuned(), tuned(), baseline()
        rounds.append(((a1 + a2) / 2, (b1 + b2) / 2))
    return rounds


def _summarize(
    title: str, case: ParityCase, metric: str, rounds: list[tuple[float, float]], repeats: int
) -> Measurement:
    ratios = [baseline / tuned for baseline, tuned in rounds]
    baseline, tuned = (statistics.median(side) / repeats for side in zip(*rounds, strict=True))
    return Measurement(title, case.label, metric, statistics.median(ratios), min(ratios), max(ratios), baseline, tuned)


def _mlx_on_gpu() -> Any:
    try:
        mlx = importlib.import_module("mlx.core")
    except ImportError:
        return None
    return mlx if mlx.metal.is_available() else None


def _mlx_timer(mlx: Any, case: QmmCase, repeats: int) -> Callable[[], float]:
    """Times the same span as Completion.wall_seconds: from the first call that describes work to its completion.

    Each product takes the last as its input, because MLX would overlap independent ones, and a serial encoder cannot.
    """
    rng = case.rng()
    weights = case.random_weights(rng)
    x = mlx.array(rng.standard_normal((case.M, case.K), np.float32).astype(np.float16))
    # Random weights have an RMS near 0.24. Rows of norm 1 keep a chain of products from overflowing.
    gain = np.float16(1 / (0.24 * case.K**0.5))
    parts = [weights.packed[0].view(np.uint32)]
    parts += [bits[0].view(np.float16) * gain for bits in (weights.scales, weights.biases)]
    copies = [[*map(mlx.array, parts)] for _ in range(_copy_count(sum(part.nbytes for part in parts)))]
    turns = itertools.cycle(copies)

    def seconds() -> float:
        start, y = perf_counter(), x
        for copy in itertools.islice(turns, repeats):
            y = mlx.quantized_matmul(y, *copy, transpose=True, group_size=case.group, bits=case.bits)
        mlx.eval(y)
        return perf_counter() - start

    for _ in range(0, len(copies), repeats):  # Builds MLX's pipeline, and maps every copy.
        seconds()
    return seconds
