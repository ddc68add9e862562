"""Compares each tuned tile with its baseline: by time on a GPU, and by counted work on the CPU."""

import importlib
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.parity.case import Case, Staged
from gridcheck.parity.dtypes import HALF
from gridcheck.parity.matvec import MatvecCase
from gridcheck.parity.qmm import QmmCase
from gridcheck.parity.runner import Progress, Runner, no_progress
from gridcheck.runner.backend import Counters, Execution, KernelFault
from gridcheck.runner.launches import Refused

ROUNDS = 5
# Launches are repeated within one submission until it lasts about this long, so that its fixed cost vanishes.
TARGET_SECONDS = 0.05
_MAX_REPEATS = 500
GPU_WIDTH = 4096
CPU_WIDTH = 128


@dataclass(frozen=True)
class Comparison:
    title: str
    baseline: Case
    tuned: Case


@dataclass(frozen=True)
class Measurement:
    """Ratios are baseline over tuned, so more than 1 is a gain."""

    title: str
    shape: str
    metric: str
    ratio: float
    low: float | None = None  # The range over the rounds of a timing.
    high: float | None = None
    baseline: float | None = None
    tuned: float | None = None


def comparisons(width: int) -> list[Comparison]:
    found = []
    for title, m in (("128 × 64 against 32 × 32", 4096), ("16 × 32 against 32 × 32", 16)):
        case = QmmCase(HALF, 64, 4, m, width, width)
        found.append(Comparison(title, replace(case, default_tile_only=True), case))
    for columns in range(2, 9):
        # A batch that shares its weights runs the one-column kernel once per column.
        single = MatvecCase(width, 1, width, batch=columns, broadcast=columns)
        found.append(Comparison(f"{columns} columns against one at a time", single, MatvecCase(width, columns, width)))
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


def _stage_verified(runner: Runner, case: Case) -> tuple[Staged, Execution]:
    """A wrong kernel is never measured. This run also warms the pipeline."""
    staged = case.stage(runner.backend, runner.source(case.family), runner.launches(case))
    execution = runner.backend.run(staged.steps)
    if problems := staged.verify(execution).problems:
        raise KernelFault(problems[0])
    return staged, execution


def _count(runner: Runner, comparison: Comparison) -> Iterator[Measurement]:
    baseline, tuned = (_work_per_output(runner, case) for case in (comparison.baseline, comparison.tuned))
    for metric, count in tuned.items():
        if count:
            title, shape = comparison.title, comparison.tuned.label
            yield Measurement(title, shape, metric, baseline[metric] / count, baseline=baseline[metric], tuned=count)


def _work_per_output(runner: Runner, case: Case) -> dict[str, float]:
    counters = _stage_verified(runner, case)[1].counters or Counters()
    outputs = counters.stores["buffers.y"] / (case.dtype.size if isinstance(case, QmmCase) else 4)
    return {
        "bytes loaded per output": sum(counters.loads.values()) / outputs,
        "weight bytes loaded per output": counters.loads["buffers.w"] / outputs,
        "matrix operations per output": counters.matrix_operations / outputs,
    }


def _time(runner: Runner, comparison: Comparison) -> Iterator[Measurement]:
    run = runner.backend.run
    baseline, tuned = (_stage_verified(runner, case)[0] for case in (comparison.baseline, comparison.tuned))
    once = run(tuned.steps).gpu_seconds
    if once <= 0:
        raise KernelFault("the GPU reports no times")
    repeats = min(max(round(TARGET_SECONDS / once), 1), _MAX_REPEATS)
    baseline_steps, tuned_steps = [*baseline.steps] * repeats, [*tuned.steps] * repeats
    ratios = interleave(lambda: run(baseline_steps).gpu_seconds, lambda: run(tuned_steps).gpu_seconds)
    yield _summarize(comparison.title, comparison.tuned, "GPU time", ratios)

    if isinstance(comparison.tuned, QmmCase) and (mlx := _mlx_on_gpu()):
        # MLX does not expose GPU times, so both sides use the host's clock.
        ratios = interleave(_mlx_timer(mlx, comparison.tuned, repeats), lambda: run(tuned_steps).wall_seconds)
        title = comparison.title.partition(" against")[0] + " against MLX"
        yield _summarize(title, comparison.tuned, "wall time", ratios)


def interleave(baseline: Callable[[], float], tuned: Callable[[], float]) -> list[float]:
    """One ratio per round. The order A-B-B-A cancels a steady drift, such as a chip warming up."""
    ratios = []
    for _ in range(ROUNDS):
        a1, b1, b2, a2 = baseline(), tuned(), tuned(), baseline()
        ratios.append((a1 + a2) / (b1 + b2))
    return ratios


def _summarize(title: str, case: Case, metric: str, ratios: list[float]) -> Measurement:
    return Measurement(title, case.label, metric, statistics.median(ratios), min(ratios), max(ratios))


def _mlx_on_gpu() -> Any:
    try:
        mlx = importlib.import_module("mlx.core")
    except ImportError:
        return None
    return mlx if mlx.metal.is_available() else None


def _mlx_timer(mlx: Any, case: QmmCase, repeats: int) -> Callable[[], float]:
    rng = case.rng()
    weights = case.random_weights(rng)
    x = mlx.array(rng.standard_normal((case.M, case.K), np.float32).astype(np.float16))
    packed = mlx.array(weights.packed[0].view(np.uint32))
    scales, biases = (mlx.array(bits[0].view(np.float16)) for bits in (weights.scales, weights.biases))

    def seconds() -> float:
        outputs = [
            mlx.quantized_matmul(x, packed, scales, biases, transpose=True, group_size=case.group, bits=case.bits)
            for _ in range(repeats)
        ]
        start = perf_counter()
        mlx.eval(outputs)
        return perf_counter() - start

    seconds()  # Builds MLX's pipeline.
    return seconds
