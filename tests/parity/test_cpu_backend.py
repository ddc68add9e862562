"""The CPU back end on small kernels that each do one thing, right or wrong."""

import numpy as np
import pytest

from gridcheck.parity.dtypes import BFLOAT, HALF
from gridcheck.runner.backend import BoundLaunch, KernelFault, upload
from gridcheck.runner.launches import BufferOffset, RecordedLaunch

BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
CORRECT = {
    "mirror": f"shared[tid] = data[tid]; {BARRIER} data[tid] = shared[63 - tid];",
    "sums": "data[tid] = simd_sum(data[tid]) + simd_prefix_exclusive_sum(1.0f);",
    "neighbour": "shared[tid] = data[tid]; simdgroup_barrier(mem_flags::mem_threadgroup); data[tid] = shared[tid ^ 1];",
    "dynamic": "scratch[tid] = 1.0f; data[id] = scratch[tid];",
    "to_half": "data[id] = float(half(data[id]));",
    "to_bfloat": "data[id] = float(bfloat(data[id]));",
    "half_overflow": "data[tid] = half(60000.0f) + half(data[tid] + 60000.0f) - half(60000.0f);",
}
FAULTY = {
    "overrun": ("data[tid + 1] = 0.0f;", r"thread 63 .* writes bytes 256\.\.259 of `data`, which has 256"),
    "underrun": ("data[tid] = data[int(tid) - 1];", r"thread 0 .* reads bytes -4\.\.-1 of `data`"),
    "far_away": ("data[long(tid + 1) << 40] = 0.0f;", "writes bytes"),
    "shared_overrun": (f"shared[tid + 1] = 1.0f; {BARRIER}", "writes byte 256 of `shared`, which has 256"),
    "unset": ("data[tid] = shared[tid];", "reads a part of `shared` that nothing wrote"),
    "read_race": (
        f"shared[tid] = 1.0f; {BARRIER} data[tid] = shared[tid & 32]; simd_sum(1); shared[tid] = 2.0f; {BARRIER}",
        "writes `shared` with no barrier after another thread's read",
    ),
    "write_race": (f"shared[0] = float(tid); {BARRIER}", "with no barrier after another thread's write"),
    "narrow_barrier": (
        "shared[tid] = 1.0f; simdgroup_barrier(mem_flags::mem_threadgroup); data[tid] = shared[tid % 32];",
        "thread 32 .* reads `shared` with no barrier",
    ),
    "no_fence": (
        "shared[tid] = 1.0f; threadgroup_barrier(mem_flags::mem_none); data[tid] = shared[63 - tid];",
        "reads `shared` with no barrier",
    ),
    "divergent_barrier": (f"if (tid < 32) {BARRIER}", "do not reach the same threadgroup barriers"),
    "divergent_matrix": (
        "simdgroup_float8x8 m; if (tid % 2 == 0) simdgroup_load(m, data);",
        "reach different matrix operations",
    ),
    "matrix_overrun": ("simdgroup_float8x8 m; simdgroup_load(m, data, 9);", r"reads bytes 252\.\.283"),
    "misaligned": ("*reinterpret_cast<device float4*>(data + 1) = float4(0.0f);", "not aligned to 16 bytes"),
    "too_much": (f"threadgroup float big[8192]; big[tid] = 1.0f; {BARRIER}", "more than 32 KiB"),
    "unset_constant": ("data[tid] = FLAG ? 1.0f : 0.0f;", "function constant 3, which is not set"),
    "trap": ("__builtin_trap();", "crashes"),
    "endless": (f"for (;;) if (tid == 0) data[int(data[1]) % 2] += 0.0f; else {BARRIER}", "does not finish"),
}
SOURCE = "#include <metal_stdlib>\nusing namespace metal;\nconstant bool FLAG [[function_constant(3)]];\n" + "".join(
    f"""kernel void {name}(device float* data [[buffer(0)]], threadgroup float* scratch [[threadgroup(0)]],
                           uint tid [[thread_index_in_threadgroup]], uint id [[thread_position_in_grid]]) {{
      threadgroup float shared[64];
      {body}
    }}\n"""
    for name, body in (CORRECT | {name: body for name, (body, _) in FAULTY.items()}).items()
)


@pytest.fixture(scope="module")
def launch(cpu):
    cpu.library(SOURCE).compile([*CORRECT, *FAULTY])

    def run(kernel, data=None, **fields):
        buffer = upload(cpu, np.arange(64, dtype=np.float32) if data is None else data)
        defaults = {"grid": (1, 1, 1), "threads": (64, 1, 1), "threadgroup_memory": {0: 256}}
        recorded = RecordedLaunch(kernel, **(defaults | {"bindings": {0: BufferOffset("data", 0)}} | fields))
        cpu.run([BoundLaunch(SOURCE, recorded, {"data": buffer})])
        return buffer.data.view(np.float32)

    return run


def test_barriers_and_simd_groups_are_real(launch):
    thread = np.arange(64)
    np.testing.assert_array_equal(launch("mirror"), 63 - thread)
    np.testing.assert_array_equal(launch("neighbour"), thread ^ 1)
    np.testing.assert_array_equal(launch("sums"), np.where(thread < 32, 496, 1520) + thread % 32)


def test_a_grid_of_threads_ends_in_a_smaller_threadgroup(launch):
    data = launch("dynamic", np.zeros(70, np.float32), grid=(70, 1, 1), counts_threads=True)
    assert data.tolist() == [1] * 70


@pytest.mark.parametrize("dtype", [HALF, BFLOAT], ids=lambda dtype: dtype.name)
def test_narrow_types_round_as_the_reference_does(launch, dtype):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    values = np.concatenate([halves, -ties, np.nextafter(ties, 0), np.float32([65519, 65520, 1e9, 1e-9])])
    rounded = launch(f"to_{dtype.name}", values, grid=(len(values), 1, 1), counts_threads=True)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(rounded, dtype.decode(dtype.encode(values)))


def test_half_arithmetic_overflows(launch):
    assert np.isinf(launch("half_overflow")).all()


@pytest.mark.parametrize("name", FAULTY)
def test_faults_are_caught_and_the_next_launch_works(launch, name):
    with pytest.raises(KernelFault, match=FAULTY[name][1]):
        launch(name)
    assert launch("mirror")[0] == 63


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"threads": (1025, 1, 1)}, "1..1024 threads"),
        ({"grid": (0, 1, 1)}, "empty"),
        ({"grid": BufferOffset("data", 250)}, "no indirect grid fits"),
        ({"threadgroup_memory": {0: 250}}, "multiple of 16"),
        ({"threadgroup_memory": {}}, "has no length"),
        ({"bindings": {0: bytes(4097)}}, "at most 4096"),
        ({"bindings": {0: bytes(8)}}, "the argument at index 0, which has 8"),
        ({"bindings": {0: BufferOffset("data", 2)}}, "multiple of 4"),
        ({"bindings": {0: BufferOffset("other", 0)}}, "does not have"),
        ({"bindings": {31: bytes(4)}}, "outside 0..30"),
    ],
)
def test_invalid_launches_are_refused(launch, fields, message):
    with pytest.raises(KernelFault, match=message):
        launch("mirror", **fields)
