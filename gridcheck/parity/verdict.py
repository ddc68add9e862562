"""Judges outputs element by element, and says where they are wrong."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gridcheck.parity.dtypes import Floats, OutputType
from gridcheck.runner.backend import Counters

Indices = NDArray[np.intp]
_MAX_RUNS = 4


@dataclass(frozen=True)
class OutputPart:
    """The part of an output that a 2-D array holds. Indices default to all, counted from zero."""

    name: str
    rows: Indices | None = None
    columns: Indices | None = None
    axes: tuple[str, str] = ("row", "column")

    def describe(self, mask: NDArray[np.bool_]) -> str:
        hit_rows, hit_columns = mask.any(axis=1), mask.any(axis=0)
        rows, columns = _runs(self.axes[0], self.rows, hit_rows), _runs(self.axes[1], self.columns, hit_columns)
        count = int(mask.sum())
        if count != int(hit_rows.sum()) * int(hit_columns.sum()):
            return f"{count} elements within {rows}, {columns}"
        if hit_rows.all():
            return columns
        return rows if hit_columns.all() else f"{rows}, {columns}"


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    sampled: bool = False
    bound_used: float | None = None  # The largest error as a fraction of its bound.
    _squared_error: float = 0.0
    _squared_reference: float | None = None

    @property
    def relative_error(self) -> float | None:
        if not self._squared_reference or not math.isfinite(self._squared_error):
            return None
        return math.sqrt(self._squared_error / self._squared_reference)

    def require_written(self, region: OutputPart, bits: NDArray[Any], dtype: OutputType) -> NDArray[np.bool_]:
        unwritten: NDArray[np.bool_] = bits == dtype.poison
        if unwritten.any():
            self.problems.append(f"{region.name}: {region.describe(unwritten)} never written")
        return unwritten

    def compare(
        self,
        region: OutputPart,
        bits: NDArray[Any],
        dtype: OutputType,
        reference: Floats,
        magnitude: Floats,
        precision: OutputType | None = None,
    ) -> None:
        """Require |output - reference| <= c·ε·magnitude, in the `precision` of the operands if that is lower."""
        unwritten = self.require_written(region, bits, dtype)
        precision = precision or dtype
        output = dtype.decode(bits)
        bound = precision.slack * precision.epsilon * magnitude.astype(np.float64) + dtype.smallest_normal
        with np.errstate(invalid="ignore"):
            used = np.abs(output.astype(np.float64) - reference) / bound
        used = np.where(unwritten, 0.0, np.where(np.isnan(used), np.inf, used))
        self.bound_used = max(self.bound_used or 0.0, float(used.max(initial=0.0)))
        if (wrong := used > 1).any():
            at = np.unravel_index(used.argmax(), used.shape)
            self.problems.append(
                f"{region.name}: {region.describe(wrong)} wrong; "
                f"the worst is {output[at]:.6g} instead of {reference[at]:.6g} ± {bound[at]:.2g}"
            )

    def add_to_norm(self, output: Floats, reference: Floats) -> None:
        with np.errstate(invalid="ignore"):
            self._squared_error += float(np.square(output.astype(np.float64) - reference).sum())
        self._squared_reference = (self._squared_reference or 0.0) + float(np.square(reference, dtype=np.float64).sum())

    def require_stored_once(self, counters: Counters | None, buffer: str, size: int) -> None:
        """Catches what values cannot show: an element stored twice, or a store outside the sampled tiles."""
        if counters and not self.problems and (stored := counters.stores.get(buffer, 0)) != size:
            self.problems.append(f"`{buffer}`: {stored} bytes were stored, but the outputs fill {size}")


def product(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return x · weightsᵀ in float32, and Σ|x·w| for each element."""
    return x @ weights.T, np.abs(x) @ np.abs(weights).T


def _runs(noun: str, indices: Indices | None, hit: Any) -> str:
    chosen = np.flatnonzero(hit) if indices is None else indices[hit]
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) != 1) + 1)
    words = [f"{run[0]}..{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:_MAX_RUNS]]
    more = f" and {len(runs) - _MAX_RUNS} more runs" if len(runs) > _MAX_RUNS else ""
    return f"{noun}{'s' if len(chosen) > 1 else ''} {', '.join(words)}{more}"
