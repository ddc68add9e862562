"""Each launch below says in a comment what its verdict must be. All of them are checked in one run."""

import re

import pytest

import gridcheck

SHARED = '''
import mlx.core as mx

TILE = 64
COPY = """
    const uint i = thread_position_in_grid.x;
    if (i < N) out[i] = x[i];
"""

def round_up(n, step=TILE):
    return -(-n // step) * step

def make(source, name="copy", **options):
    if not mx.metal.is_available():
        return None
    return mx.fast.metal_kernel(name=name, input_names=["x"], output_names=["out"], source=source, **options)
'''

MLX = '''
import math
from functools import lru_cache

import mlx.core as mx
import mlx.nn as nn

from . import shared
from .shared import COPY, make, round_up

_copy = make(COPY)

def flat(x):
    return _copy(  # proved
        inputs=[x], template=[("N", x.size)], grid=(round_up(x.size), 1, 1), threadgroup=(shared.TILE, 1, 1),
        output_shapes=[x.shape], output_dtypes=[x.dtype])[0]

def floored(x):
    n = math.prod(x.shape)
    return _copy(  # grid-undercover
        inputs=[x], template=[("N", n)], grid=(n // 64 * 64, 1, 1), threadgroup=(64, 1, 1),
        output_shapes=[x.shape], output_dtypes=[x.dtype])[0]

def handed_on(x, project):
    (y,) = _copy(  # grid-undercover
        inputs=[x], template=[("N", x.size)], grid=(x.size, 1, 1), threadgroup=(64, 1, 1),
        output_shapes=[(2, x.size)], output_dtypes=[x.dtype])
    (z,) = _copy(  # proved
        inputs=[y], template=[("N", 1)], grid=(1, 1, 1), threadgroup=(1, 1, 1),
        output_shapes=[(1,)], output_dtypes=[x.dtype])
    return project(y, z)

@lru_cache(maxsize=None)
def _rows(width):
    lines = ["const uint row = thread_position_in_grid.y, c = thread_position_in_grid.x;"]
    lines.append("if (c < %d) out[row * {w}u + c] = x[row * {w}u + c];".format(w=width) % width)
    return make("\\n".join(lines))

def any_rank(x: mx.array):
    *lead, width = x.shape
    return _rows(width)(  # proved
        inputs=[x], grid=(32 * math.ceil(width / 32), x.size // width, 1), threadgroup=(32, 1, 1),
        output_shapes=[(*lead, width)], output_dtypes=[x.dtype])[0]

def first_axis_for_all(x: mx.array):
    assert x.ndim == 3 and max(x.shape) <= 512
    return _rows(x.shape[-1])(  # grid-undercover
        inputs=[x], grid=(x.shape[-1], x.shape[0], 1), threadgroup=(32, 1, 1),
        output_shapes=[x.shape], output_dtypes=[x.dtype])[0]

class Layer(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        if width % 4 or width > 4096:
            raise ValueError(f"bad width {width}")
        self.width = width
        self.kernel = make("""
            const uint i = 4 * (thread_position_in_grid.y * (W / 4) + thread_position_in_grid.x);
            for (int j = 0; j < 4; ++j) out[i + j] = x[i + j];
        """)

    def __call__(self, x):
        x = x.reshape(-1, self.width)
        return self.kernel(  # proved
            inputs=[x], template=[("W", self.width)], grid=(self.width // 4, x.shape[0], 1), threadgroup=(32, 1, 1),
            output_shapes=[x.shape], output_dtypes=[x.dtype])[0]

class Wrapper:
    def __init__(self, source, each=1):
        self.each, self.kernel = each, make(source)

    def __call__(self, x):
        return self.kernel(  # grid-undercover
            inputs=[x], template=[("N", x.size)], grid=((x.size + self.each - 1) // self.each, 1, 1),
            threadgroup=(32, 1, 1), output_shapes=[x.shape], output_dtypes=[x.dtype])[0]

WRAPPED = Wrapper(COPY), Wrapper(COPY, each=2)

def last_axis_for_all(x):
    return _copy(  # grid-undercover
        inputs=[x], template=[("N", x.shape[-1])], grid=(x.shape[-1], 1, 1), threadgroup=(32, 1, 1),
        output_shapes=[x.shape], output_dtypes=[x.dtype])[0]

_masked = mx.fast.metal_kernel(name="masked", input_names=["mask"], output_names=["out"], source="""
    const uint2 at = thread_position_in_grid.xy;
    out[at.y * threads_per_grid.x + at.x] = mask[at.y * mask_shape[1] + at.x];
""")

def one_row_of_mask(mask, rows: int):
    (width,) = mask.shape
    return _masked(  # proved
        inputs=[mask[None]], grid=(width, rows, 1), threadgroup=(32, 1, 1),
        output_shapes=[(rows, width)], output_dtypes=[mx.float32])

def closure(width):
    kernel = _rows(width)
    def apply(x):
        rows = x.shape[0]
        return kernel(  # proved
            inputs=[x], grid=(width, rows, 1), threadgroup=(32, 1, 1),
            output_shapes=[(rows, width)], output_dtypes=[x.dtype])[0]
    return apply

_kept = {}

def stale(x):
    rows, width = x.shape
    if "rows" not in _kept:
        _kept["rows"] = _rows(width)
    return _kept["rows"](  # jit-mismatch
        inputs=[x], grid=(width, rows, 1), threadgroup=(32, 1, 1), output_shapes=[x.shape], output_dtypes=[x.dtype])

_total = make(
    "atomic_fetch_add_explicit(&out[0], x[thread_position_in_grid.x], memory_order_relaxed);", atomic_outputs=True)

def never_cleared(x):
    return _total(  # grid-undercover
        inputs=[x], grid=(x.size, 1, 1), threadgroup=(32, 1, 1), output_shapes=[(1,)], output_dtypes=[mx.float32])

def given(kernel, x):
    return kernel(  # unknown: `kernel`
        inputs=[x], grid=(x.size, 1, 1), threadgroup=(32, 1, 1), output_shapes=[x.shape], output_dtypes=[x.dtype])

_staged = make("""
    threadgroup float stage[D];
    const uint t = thread_position_in_threadgroup.x, row = threadgroup_position_in_grid.y;
    stage[t] = x[row * D + t];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[row * D + t] = stage[D - 1 - t];
""")

def staged(x):
    rows, depth = x.shape
    assert depth <= 1024
    return _staged(  # proved
        inputs=[x], template=[("D", depth)], grid=(depth, rows, 1), threadgroup=(depth, 1, 1),
        output_shapes=[x.shape], output_dtypes=[mx.float32])

_lanes = make("""
    const uint first = thread_position_in_grid.y * D + thread_position_in_grid.x * (D / 32);
    for (int j = 0; j < D / 32; ++j) out[first + j] = x[first + j];
""")

def shape_of_another(x, state):
    rows, depth = x.shape
    assert 32 <= depth <= 256
    return _lanes(  # failed
        inputs=[x], template=[("D", depth)], grid=(32, rows, 1), threadgroup=(32, 1, 1),
        output_shapes=[state.shape], output_dtypes=[mx.float32])

def unrolled(x, count: int):
    body = "".join(f"out[thread_position_in_grid.x * {count} + {k}] = x[{k}];" for k in range(count))
    return make(body)(  # unknown: a loop that writes the source
        inputs=[x], grid=(8, 1, 1), threadgroup=(8, 1, 1), output_shapes=[(8, count)], output_dtypes=[mx.float32])

def excused(x):
    # gridcheck: ignore[threadgroup-size] a device of the future
    return _copy(  # failed
        inputs=[x], template=[("N", x.size)], grid=(x.size, 1, 1), threadgroup=(2048, 1, 1),
        output_shapes=[x.shape], output_dtypes=[x.dtype])[0]
'''

SHADER = """#include <metal_stdlib>
using namespace metal;
kernel void scale(device float* out, device const float* x, constant uint& n, constant float& by,
                  uint i [[thread_position_in_grid]]) {
    if (i < n) out[i] = by * x[i];
}
kernel void unguarded(device float* out, uint i [[thread_position_in_grid]]) {
    out[i] = 1.0f;
}
"""

TORCH = """
from pathlib import Path

import torch

class Shaders:
    def __init__(self):
        self._library = None

    @property
    def library(self):
        if self._library is None:
            self._library = torch.mps.compile_shader((Path(__file__).parent / "scale.metal").read_text())
        return self._library

    def scale(self, x, by=2.0):
        x = x.contiguous()
        out = torch.empty_like(x)
        group = 32
        while group < min(x.numel(), 1024):
            group *= 2
        self.library.scale(out, x, x.numel(), by, group_size=group)  # proved
        return out

    def ones(self, n: int):
        assert 0 < n < 4096
        out = torch.empty(n, device="mps")
        getattr(self.library, "unguarded")(out, threads=n + 1)  # grid-overrun
        return out

    def transposed(self, x):
        rows, columns = x.shape
        out = torch.empty(columns, rows, device="mps")
        self.library.scale(out, x.t(), rows * columns, 1.0)  # unknown: may not be contiguous

    def misnamed(self, x):
        self.library.scales(x)  # missing-kernel

def _launch(kernel, *arguments, **options):
    kernel(*arguments, **options)  # proved

def through_a_helper(n: int):
    _launch(Shaders().library.unguarded, torch.empty(n + 1), threads=n + 1)
"""

FILES = {"shared.py": SHARED, "layers.py": MLX, "shaders.py": TORCH, "scale.metal": SHADER, "__init__.py": ""}
FILES["unrelated.py"] = "def broken(:\n"
FILES["damaged.py"] = "import mlx.core as mx\nk = mx.fast.metal_kernel(name='k')\ndef f(:\n    k(output_shapes=[])\n"
_VERDICT = re.compile(r"  # (proved|failed|unknown|[a-z]+-[a-z]+)(?:: (.*))?$")
MARKED = [
    (name, number, *found.groups())
    for name, text in FILES.items()
    for number, line in enumerate(text.split("\n"), 1)
    if (found := _VERDICT.search(line))
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("python")
    for name, text in FILES.items():
        (root / name).write_text(text)
    return gridcheck.check(root, cache=False, jobs=1)


@pytest.mark.parametrize(("path", "line", "verdict", "reason"), MARKED)
def test_verdict(report, path, line, verdict, reason):
    (launch,) = (each for each in report.launches if (each.path, each.line) == (path, line))
    rules = [each.rule for each in report.findings if (each.path, each.line) == (path, line)]
    if "-" in verdict:
        assert (launch.status, rules) == ("failed", [verdict]), launch.reason
    else:
        assert launch.status == verdict, launch.reason
        assert (reason or "") in (launch.reason or "")
        assert verdict == "failed" or not rules


def test_nothing_else_is_a_launch(report):
    assert len(report.launches) == len(MARKED) + 1


def test_findings_name_the_line_of_the_kernel_in_its_own_file(report):
    places = {(place.path, place.line) for each in report.findings for place in each.related}
    assert ("shared.py", SHARED.split("\n").index("    if (i < N) out[i] = x[i];") + 1) in places
    assert ("scale.metal", SHADER.split("\n").index("    out[i] = 1.0f;") + 1) in places


def test_a_comment_suppresses(report):
    assert not [each for each in report.findings if each.function == "excused" or "suppression" in each.rule]


def test_only_a_file_that_may_launch_is_parsed(report):
    assert [(each.path, each.line) for each in report.problems] == [("damaged.py", 3)]
    (launch,) = (each for each in report.launches if each.path == "damaged.py")
    assert (launch.line, launch.status) == (4, "unknown")
