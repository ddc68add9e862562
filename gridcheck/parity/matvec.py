"""Cases for the PTQ1_0 matrix-vector product."""

from dataclasses import dataclass

import numpy as np

from gridcheck.parity.case import Call, Case, Launches, Staged, as_parameters, poisoned, under
from gridcheck.parity.dtypes import FLOAT
from gridcheck.parity.formats import PTQ1_0
from gridcheck.parity.verdict import Region, Verdict, product
from gridcheck.runner.backend import Backend, Execution, Step, upload


@dataclass(frozen=True)
class MatvecCase(Case):
    family = "matvec"
    needs_matrices = False

    rows: int
    columns: int
    depth: int
    batch: int = 1
    broadcast: int = 1
    gap: int = 0  # Floats between the columns of x, and between its batch entries.
    max_columns: str | None = None  # The setting, as the environment holds it.

    def shape(self) -> dict[str, int | str]:
        shape: dict[str, int | str] = {"rows": self.rows, "columns": self.columns, "depth": self.depth}
        if self.batch > 1:
            shape |= {"batch": self.batch, "broadcast": self.broadcast}
        if self.gap:
            shape["gap"] = self.gap
        return shape | ({} if self.max_columns is None else {"max_columns": self.max_columns})

    @property
    def _strides(self) -> tuple[int, int]:
        column = self.depth + self.gap
        return self.columns * column + self.gap, column

    def calls(self) -> list[Call]:
        batch_stride, column_stride = self._strides
        values = under("shape", rows=self.rows, columns=self.columns, depth=self.depth, batch=self.batch)
        values |= under("shape", broadcast=self.broadcast, x_column_stride=column_stride, x_batch_stride=batch_stride)
        return [
            Call("encode_matvec", values, {} if self.max_columns is None else {"PTQ1_MAX_COLUMNS": self.max_columns})
        ]

    def stage(self, backend: Backend, source: str, launches: Launches) -> Staged:
        rng = self.rng()
        weights = PTQ1_0.random(rng, self.batch // self.broadcast, self.rows, self.depth)
        x = rng.standard_normal((self.batch, self.columns, self.depth), np.float32)
        # The gaps hold NaN, and the buffer ends with the last column, so a wrong stride cannot pass.
        batch_stride, column_stride = self._strides
        starts = np.arange(self.batch)[:, None] * batch_stride + np.arange(self.columns) * column_stride
        strided = np.full(starts.max() + self.depth, np.nan, np.float32)
        strided[starts[..., None] + np.arange(self.depth)] = x
        output = poisoned(backend, self.batch * self.columns * self.rows * FLOAT.size)
        buffers = as_parameters({"w": upload(backend, weights), "x": upload(backend, strided), "y": output})

        def verify(execution: Execution) -> Verdict:
            verdict = Verdict()
            for entry, bits in enumerate(output.data.view(FLOAT.bits).reshape(self.batch, self.columns, self.rows)):
                reference, magnitude = product(x[entry], PTQ1_0.dequantize(weights[entry // self.broadcast]))
                region = Region(f"`y[{entry}]`" if self.batch > 1 else "`y`", axes=("column", "row"))
                verdict.compare(region, bits, FLOAT, reference, magnitude)
                verdict.add_to_norm(FLOAT.decode(bits), reference)
            verdict.require_stored_once(execution.counters, "buffers.y", output.data.size)
            return verdict

        return Staged([Step(source, launch, buffers) for launch in launches[0]], verify)
