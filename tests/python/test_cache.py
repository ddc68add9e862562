import gridcheck

SIZES = "GROUP = 256\n"
KERNEL = """
import mlx.core as mx
from sizes import GROUP

_fill = mx.fast.metal_kernel(
    name="fill", input_names=[], output_names=["y"], source="y[thread_position_in_grid.x] = 1;")

def fill(n: int):
    return _fill(inputs=[], grid=(n, 1, 1), threadgroup=(GROUP, 1, 1), output_shapes=[(n,)], output_dtypes=[mx.int32])
"""


def test_an_edit_to_an_imported_file_is_seen(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    (root / "fill.py").write_text(KERNEL)
    statuses = []
    for sizes in (SIZES, SIZES, SIZES.replace("256", "2048")):
        (root / "sizes.py").write_text(sizes)
        (launch,) = gridcheck.check(root, cache_dir=tmp_path / "cache", jobs=1).launches
        statuses.append(launch.status)
    assert statuses == ["proved", "proved", "failed"]
    assert launch.files == ["fill.py", "sizes.py"]
