"""Cases for the PTQ1_0 matrix-vector product."""

from dataclasses import dataclass

import numpy as np

from gridcheck.parity.case import POISON, Arrays, EncodeCall, Launches, ParityCase, Staged, parameter, under
from gridcheck.parity.dtypes import FLOAT
from gridcheck.parity.formats import PTQ1_0
from gridcheck.parity.verdict import OutputPart, Verdict, product
from gridcheck.runner.backend import Backend, BoundLaunch, Completion


@dataclass(frozen=True)
class MatvecCase(ParityCase):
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

    def calls(self) -> list[EncodeCall]:
        batch_stride, column_stride = self._strides
        values = under("shape", rows=self.rows, columns=self.columns, depth=self.depth, batch=self.batch)
        values |= under("shape", broadcast=self.broadcast, x_column_stride=column_stride, x_batch_stride=batch_stride)
        x_floats = (self.batch - 1) * batch_stride + (self.columns - 1) * column_stride + self.depth
        arrays = self.places(
            w=(self.batch // max(self.broadcast, 1) * self.rows * PTQ1_0.bytes_of(self.depth), 4),
            x=(x_floats * FLOAT.size, 4),
            y=(self.batch * self.columns * self.rows * FLOAT.size, 4),
        )
        environment = {} if self.max_columns is None else {"PTQ1_MAX_COLUMNS": self.max_columns}
        return [EncodeCall("encode_matvec", values, arrays, environment)]

    def stage(self, backend: Backend, source: str, launches: Launches) -> Staged:
        rng = self.rng()
        weights = PTQ1_0.random(rng, self.batch // self.broadcast, self.rows, self.depth)
        x = rng.standard_normal((self.batch, self.columns, self.depth), np.float32)
        # The gaps hold NaN, and the buffer ends with the last column, so a wrong stride cannot pass.
        batch_stride, column_stride = self._strides
        starts = np.arange(self.batch)[:, None] * batch_stride + np.arange(self.columns) * column_stride
        strided = np.full(starts.max() + self.depth, np.nan, np.float32)
        strided[starts[..., None] + np.arange(self.depth)] = x
        arrays = Arrays(backend, self.calls()[0].arrays)
        arrays.upload(w=weights, x=strided)
        output = arrays.allocate("y")
        output[:] = POISON

        def verify(execution: Completion) -> Verdict:
            verdict = Verdict()
            for entry, bits in enumerate(output.view(FLOAT.bits).reshape(self.batch, self.columns, self.rows)):
                reference, magnitude = product(x[entry], PTQ1_0.dequantize(weights[entry // self.broadcast]))
                region = OutputPart(f"`y[{entry}]`" if self.batch > 1 else "`y`", axes=("column", "row"))
                verdict.compare(region, bits, FLOAT, reference, magnitude)
                verdict.add_to_norm(FLOAT.decode(bits), reference)
            verdict.require_stored_once(execution.counters, parameter("y"), output.size)
            arrays.require_fronts_intact(verdict)
            return verdict

        return Staged([BoundLaunch(source, launch, arrays.parameters) for launch in launches[0]], verify)
