"""`run --backend metal`, against the stand-in. None of this touches a GPU."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gridcheck
from gridcheck.data import data_folder
from gridcheck.parity.formats import PTQ1_0

RNG = np.random.default_rng(0)
W, X = PTQ1_0.random(RNG, 9, 128), RNG.standard_normal((5, 128), np.float32)
Y = X @ PTQ1_0.dequantize(W).T
VALUES = {
    "rows": 9,
    "columns": 5,
    "depth": 128,
    "batch": 1,
    "broadcast": 1,
    "x_column_stride": 128,
    "x_batch_stride": 0,
}


@pytest.fixture
def matvec(tmp_path):
    """Runs a copy of the mat-vec in which `old` is replaced."""

    def run(old="", new="", inputs=None):
        for path in data_folder("metal").glob("*.*"):
            if not path.name.startswith(("qmm", "moe")):
                shutil.copy(path, tmp_path)
        kernel = Path(tmp_path, "matvec.metal")
        kernel.write_text(kernel.read_text().replace(old, new))
        inputs = inputs or {"w": W, "x": X}
        return gridcheck.run(tmp_path, "encode_matvec", VALUES, inputs=inputs, backend="metal", cache=False)

    return run


def test_the_same_launch_runs_on_the_gpu(machine, matvec):
    result = matvec()
    result.assert_close("y", Y)
    [launch] = machine.submissions[-1]
    assert (result.backend, launch.kernel, launch.grid) == ("metal", "gck_matvec_ptq1_0_c3", (2, 2, 1))
    assert launch.constants == {7100: False}


def test_poison_and_fences_show_what_data_decides(machine, matvec):
    negative = f"{(Y < 0).sum()} elements never written"
    assert negative in matvec("lane == 0 &&", "lane == 0 && total >= 0.0f &&").differences("y", Y)[0]
    [fault] = matvec("row0 + r] = total", "row0 + r + (total > -99.0f ? 1 : 0)] = total").faults
    assert "writes bytes 180..183 of `buffers.y.buffer`, which has 180" in fault.message


def test_a_missing_array_is_named_before_anything_is_submitted(machine, matvec):
    with pytest.raises(gridcheck.GridcheckError, match=r"reads `buffers\.x\.buffer`, for which no array is given"):
        matvec(inputs={"w": W})
    assert machine.submissions == []
