import pytest
from sample_kernels import compiled, dispatch

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.dispatch import RunLimits
from gridcheck.interpreter.examine import examine

SHARED = "threadgroup_barrier(mem_flags::mem_threadgroup);"
DEVICE = "threadgroup_barrier(mem_flags::mem_device);"
# Two threadgroups of 64 threads run each body: `i` in the grid and `t` in the group. `x`, `y` and `ids` have 128
# elements of invented data, and `s` has 64.
CASES = {
    "y[i] = x[i];": [],
    "y[i + 1] = x[i];": ["error grid-overrun"],
    "y[i] = x[i + 1];": ["error read-overrun"],
    "float next = x[i + 1];\n y[i] = i < 127 ? next : 0;": ["warning read-overrun"],
    "y[i] = x[int(i) - 1];": ["error read-overrun"],
    "s[t + 1] = 0;": ["error threadgroup-memory"],
    "float own[2]; for (uint k = 0; k < t % 4; ++k) own[k] = 0;": ["warning edge-guard"],
    f"s[t] = x[i];\n {SHARED}\n y[i] = s[63 - t];": [],
    "s[t] = x[i];\n y[i] = s[63 - t];": ["error missing-barrier"],
    f"s[t] = x[i];\n {DEVICE}\n y[i] = s[63 - t];": ["error missing-barrier"],
    f"s[t] = x[i];\n {SHARED}\n y[i] = s[63 - t];\n s[t] = 0;": ["error missing-barrier"],
    "s[t] = x[i];\n y[i] = s[t ^ 1];": ["warning missing-barrier"],
    "s[t] = x[i];\n simdgroup_barrier(mem_flags::mem_threadgroup);\n y[i] = s[t ^ 1];": [],
    f"s[t] = x[i];\n if (t < 32) {SHARED}\n y[i] = s[63 - t];": ["error barrier-divergence"],
    f"s[t] = x[i];\n if (t >= 40) return;\n {SHARED}\n y[i] = s[63 - t];": [],
    f"if (t >= 40) return;\n s[t] = x[i];\n {SHARED}\n y[i] = s[63 - t];": ["error unset-read"],
    f"if (t < 40) s[t] = x[i];\n {SHARED}\n float v = s[t];\n y[i] = t < 40 ? v : 0;": [],
    "s[t] = x[i];\n y[i] = s[63 - t] * 0;": ["warning missing-barrier"],
    "s[t] = x[i];\n y[i] = s[t ^ 1] * 0;": [],
    "y[i / 32] += 1;": ["error write-race"],
    "y[t] = x[i];": ["error write-race"],
    "y[t] = x[t];": [],
    "s[0] = x[0];\n y[i] = s[0];": [],
    f"float v = y[i ^ 32];\n {SHARED}\n y[i] = v;": [],
    f"y[i] = x[i];\n {SHARED}\n ids[i] = y[i ^ 32];": ["error missing-barrier"],
    f"y[i] = x[i];\n {DEVICE}\n ids[i] = y[i ^ 32];": [],
    f"y[i] = x[i];\n {DEVICE}\n ids[i] = y[i ^ 64];": ["error write-race"],
    "atomic_fetch_add_explicit((device atomic_uint*)ids, 1, memory_order_relaxed);": [],
    "y[ids[i]] += 1;": ["warning write-race"],
    # Invented data supports no finding, even through a branch that it did not take.
    "y[ids[i] + 500] = x[i];": [],
    "uint k = 999; if (ids[0] == 7) k = i;\n y[k] = 1;": [],
    "uint k = 999; if (ids[0] == 7) { if (t < 64) k = i; }\n y[k] = 1;": [],
    "uint k = 999; for (uint j = 1; j < ids[0]; ++j) k = i;\n y[k] = 1;": [],
    "if (ids[0] == 7) return;\n y[i + 1] = 1;": [],
    f"if (ids[0] == 7) s[t] = 1;\n {SHARED}\n y[i] = s[t];": [],
    f"s[t] = 1;\n if (ids[0] == 7) {SHARED}\n y[i] = s[63 - t];": [],
    "float v = x[i]; if (v < 0) v = 0;\n y[i + 1] = v;": ["error grid-overrun"],
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    source = "".join(
        f"kernel void k{n}(device const float* x, device float* y, device uint* ids,\n"
        "uint i [[thread_position_in_grid]], uint t [[thread_index_in_threadgroup]]) {\n"
        f"threadgroup float s[64];\n{body}\n}}\n"
        for n, body in enumerate(CASES)
    )
    return dict(
        zip(
            CASES,
            map(compiled(tmp_path_factory.mktemp("faults"), source).get, map("k{}".format, range(99))),
            strict=False,
        )
    )


def launch(function):
    return dispatch(function, 2, 64, *(Buffer.blank(name, 512) for name in ("x", "y", "ids")))


@pytest.mark.parametrize("lanes", [64, 128])
@pytest.mark.parametrize("body", CASES)
def test_faults(kernels, body, lanes):
    examined = examine(launch(kernels[body]), RunLimits(lanes=lanes))
    assert examined.stopped is None
    assert sorted({f"{fault.severity} {fault.rule}" for fault in examined.faults}) == CASES[body]


def test_a_fault_names_its_threads_its_element_and_its_lines(kernels):
    (stray,) = examine(launch(kernels["y[i] = x[i + 1];"])).faults
    assert stray.message == "thread 63 of threadgroup 1 reads `x[128]`, but `x` has 128 elements"
    (race,) = examine(launch(kernels["s[t] = x[i];\n y[i] = s[63 - t];"])).faults
    assert race.message.startswith("thread 63 of threadgroup 0 reads `s[0]`, which thread 0 of threadgroup 0 writes")
    assert race.at.line == race.other.at.line + 1


def test_a_length_that_nothing_states_supports_no_finding(kernels):
    y = Buffer.blank("y")
    assert examine(dispatch(kernels["y[i + 1] = x[i];"], 2, 64, Buffer.blank("x"), y)).faults == []
    assert y.reached == 129 * 4


def test_counts(kernels):
    launched = launch(kernels[f"s[t] = x[i];\n {SHARED}\n y[i] = s[63 - t];"])
    counts = examine(launched).counts
    assert (counts.threadgroups, counts.barriers, counts.threadgroup_bytes) == (2, 2, 256)
    assert (counts.loads, counts.stores, counts.unset_inputs) == ({"x": 512}, {"y": 512}, {"x"})
