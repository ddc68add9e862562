"""Cases for the affine quantized matmul."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridcheck.interpreter.dispatch import Size
from gridcheck.parity.case import Arrays, EncodeCall, Launches, ParityCase, Staged, parameter, under
from gridcheck.parity.dtypes import BFLOAT, FLOAT, HALF, Floats, OutputType
from gridcheck.parity.formats import Bytes, dequantize_affine, random_bytes
from gridcheck.parity.verdict import Indices, OutputPart, Verdict, product
from gridcheck.runner.backend import Backend, BoundLaunch, Completion
from gridcheck.runner.launches import BufferOffset, RecordedLaunch

DTYPES = (FLOAT, HALF, BFLOAT)  # In the order of QmmType.
_FULL_THREADGROUPS = 64  # The CPU samples larger grids.
_FULL_PRODUCTS = 1 << 33  # Above this many multiplications, the reference is sampled even for a GPU.


@dataclass(frozen=True)
class _Sample:
    threadgroups: list[Size] | None  # None is all of them.
    rows: Indices
    columns: Indices


@dataclass(frozen=True)
class Weights:
    """Leading axes are [batch, row]. Scales and biases are raw bits."""

    packed: Bytes
    scales: NDArray[Any]
    biases: NDArray[Any]


@dataclass(frozen=True)
class QmmCase(ParityCase):
    family = "qmm"

    dtype: OutputType
    group: int
    bits: int
    M: int
    N: int
    K: int
    transposed: bool = True
    batch: int = 1
    batched_weights: bool = False
    default_tile_only: bool = False

    def shape(self) -> dict[str, int | str]:
        shape: dict[str, int | str] = {"M": self.M, "N": self.N, "K": self.K, "dtype": self.dtype.name}
        shape |= {"group": self.group, "bits": self.bits, "transposed": int(self.transposed)}
        if self.batch > 1:
            shape |= {"batch": self.batch, "batched_weights": int(self.batched_weights)}
        return shape | ({"default_tile_only": 1} if self.default_tile_only else {})

    def calls(self) -> list[EncodeCall]:
        names = ("group", "bits", "M", "N", "K", "batch", "transposed", "batched_weights", "default_tile_only")
        fields = {name: getattr(self, name) for name in names}
        element, weights = self.dtype.size, (self.batch if self.batched_weights else 1) * self.N * self.K
        per_group = (weights // max(self.group, 1) * element, element)
        arrays = self.places(
            w=(weights // 8 * self.bits, 8),
            scales=per_group,
            biases=per_group,
            x=(self.batch * self.M * self.K * element, 4 * element),
            y=(self.batch * self.M * self.N * element, element),
        )
        return [EncodeCall("encode_qmm", under("shape", type=DTYPES.index(self.dtype), **fields), arrays)]

    def random_weights(self, rng: np.random.Generator) -> Weights:
        count = self.batch if self.batched_weights else 1
        rows, length = (self.N, self.K) if self.transposed else (self.K, self.N)
        groups = (count, rows, length // self.group)
        ranges = rng.random(groups, np.float32) - 0.5
        ranges += np.copysign(0.5, ranges)  # MLX's scales can be negative.
        biases = -ranges * (0.3 + 0.4 * rng.random(groups, np.float32))
        packed = random_bytes(rng, count, rows, length * self.bits // 8)
        return Weights(packed, self.dtype.encode(ranges / 2**self.bits), self.dtype.encode(biases))

    def stage(self, backend: Backend, source: str, launches: Launches) -> Staged:
        rng, dtype = self.rng(), self.dtype
        sample = self._sample(rng, backend, launches[0])
        weights = self.random_weights(rng)
        arrays = Arrays(backend, self.calls()[0].arrays)
        arrays.upload(w=weights.packed, scales=weights.scales, biases=weights.biases)
        x = arrays.allocate("x").view(dtype.bits).reshape(self.batch, self.M, self.K)
        y = arrays.allocate("y").view(dtype.bits).reshape(self.batch, self.M, self.N)
        # Only what will run is touched: the largest outputs have hundreds of megabytes.
        rows = sample.rows if backend.samples else np.arange(self.M)
        x[:, rows] = dtype.encode(rng.standard_normal((self.batch, len(rows), self.K), np.float32))
        if backend.samples:
            y[:, rows[:, None], sample.columns] = dtype.poison
        else:
            y[:] = dtype.poison

        def verify(execution: Completion) -> Verdict:
            verdict = Verdict(sampled=sample.threadgroups is not None)
            for entry in range(self.batch):
                name = f"`y[{entry}]`" if self.batch > 1 else "`y`"
                if (
                    verdict.sampled
                    and not backend.samples
                    and verdict.require_written(OutputPart(name), y[entry], dtype).any()
                ):
                    continue
                matrix = self._dequantize(weights, entry if self.batched_weights else 0, sample.columns)
                reference, magnitude = product(dtype.decode(x[entry, sample.rows]), matrix)
                bits = y[entry, sample.rows[:, None], sample.columns]
                verdict.compare(OutputPart(name, sample.rows, sample.columns), bits, dtype, reference, magnitude)
                verdict.add_to_norm(dtype.decode(bits), reference)
            outputs = self.batch * len(sample.rows) * len(sample.columns)
            verdict.require_stored_once(execution.counters, parameter("y"), outputs * dtype.size)
            arrays.require_fronts_intact(verdict)
            return verdict

        return Staged(
            [BoundLaunch(source, launch, arrays.parameters, sample.threadgroups) for launch in launches[0]], verify
        )

    def _dequantize(self, weights: Weights, entry: int, columns: Indices) -> Floats:
        """The weights of these output columns, as [column, K]."""
        rows = columns if self.transposed else np.arange(self.K)
        scales, biases = self.dtype.decode(weights.scales[entry, rows]), self.dtype.decode(weights.biases[entry, rows])
        matrix = dequantize_affine(weights.packed[entry, rows], scales, biases, self.bits)
        return matrix if self.transposed else matrix.T[columns]

    def _sample(self, rng: np.random.Generator, backend: Backend, launches: Sequence[RecordedLaunch]) -> _Sample:
        """Choose threadgroups from the launch's grid, and find their outputs from the tile in its kernel's name."""
        everything = _Sample(None, np.arange(self.M), np.arange(self.N))
        if len(launches) != 1:
            return everything
        launch = launches[0]
        tile = re.search(r"_bm([1-9]\d*)_bn([1-9]\d*)", launch.kernel)
        if tile is None or isinstance(launch.grid, BufferOffset) or launch.counts_threads or 0 in launch.grid:
            return everything
        if backend.samples and math.prod(launch.grid) <= _FULL_THREADGROUPS:
            return everything
        if not backend.samples and self.batch * self.M * self.N * self.K <= _FULL_PRODUCTS:
            return everything
        across, columns = _sample_axis(rng, launch.grid[0], int(tile[2]), self.N)
        down, rows = _sample_axis(rng, launch.grid[1], int(tile[1]), self.M)
        if (len(across), len(down)) == launch.grid[:2]:
            return everything
        return _Sample(list(itertools.product(across, down, range(launch.grid[2]))), rows, columns)


def _sample_axis(rng: np.random.Generator, count: int, tile: int, extent: int) -> tuple[list[int], Indices]:
    """The first, the last two and a random threadgroup. The last answers for all the rest, so a short grid shows."""
    chosen = sorted({0, int(rng.integers(count)), max(count - 2, 0), count - 1})
    spans = [np.arange(at * tile, extent if at == count - 1 else min((at + 1) * tile, extent)) for at in chosen]
    return chosen, np.concatenate(spans)
