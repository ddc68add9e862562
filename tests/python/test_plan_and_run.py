import numpy as np
import pytest

import gridcheck

CODE = '''
import mlx.core as mx
import torch

_totals = mx.fast.metal_kernel(
    name="totals", input_names=["values", "by"], output_names=["sums"], atomic_outputs=True,
    source="""
        const uint2 at = thread_position_in_grid.xy;
        atomic_fetch_add_explicit(&sums[at.y], by * float(values[at.y * COLS + at.x]), memory_order_relaxed);
    """,
)

def totals(x, by=0.25):
    rows, cols = x.reshape(-1, x.shape[-1]).shape
    return _totals(
        inputs=[x, by], template=[("COLS", cols)], grid=(cols, rows, 1), threadgroup=(32, 1, 1),
        output_shapes=[(rows,)], output_dtypes=[mx.float32], init_value=1,
    )[0]

_shaders = torch.mps.compile_shader("""
kernel void twice(device float* b, device const float* a, uint i [[thread_position_in_grid]]) { b[i] = 2 * a[i]; }
""")

def twice(x):
    doubled = torch.empty_like(x)
    _shaders.twice(doubled, x)
    return doubled
'''


@pytest.fixture
def root(tmp_path):
    (tmp_path / "ops.py").write_text(CODE)
    return tmp_path


def test_a_run_takes_shapes_and_types_from_the_arrays_and_the_rest_from_defaults(root):
    x = np.arange(2 * 3 * 40, dtype="float16").reshape(2, 3, 40)
    sums = x.astype("float32").sum(-1).ravel()
    gridcheck.run(root, "totals", inputs={"x": x}, cache=False).assert_close("sums", 1 + sums / 4)
    gridcheck.run(root, "totals", {"by": 0.1}, inputs={"x": x}, cache=False).assert_close("sums", 1 + sums / 10)


def test_a_tensor_goes_by_the_name_that_the_host_gives_it(root):
    x = np.arange(6, dtype="float32").reshape(2, 3)
    assert gridcheck.run(root, "twice", inputs={"x": x}, cache=False)["doubled"].tolist() == [0, 2, 4, 6, 8, 10]


def test_a_plan_counts_threadgroups(root):
    values = {"x.ndim": 2, "x.shape[0]": 5, "x.shape[1]": 70}
    (launch,) = gridcheck.plan(root, "totals", values, cache=False).launches
    assert (launch.kernel, launch.grid) == ("custom_kernel_totals", [3, 5, 1])
