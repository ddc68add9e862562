"""`gridcheck run` and `gridcheck.run` in the interpreter."""

import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

import gridcheck
from gridcheck import GridcheckError
from gridcheck.cli.main import main
from gridcheck.data import data_folder
from gridcheck.parity.formats import Q4_K, Q8_0

ROOT = Path(__file__).parents[2]
VALUES = {"rows": 3, "n": 129, "eps": 0.25}
X = np.random.default_rng(0).standard_normal((3, 129))
Y = X / np.sqrt((X * X).mean(axis=1, keepdims=True) + 0.25)

STEPS_KERNEL = """#include <metal_stdlib>
using namespace metal;
struct Step { uint n; float scale; };
constant float BIAS [[function_constant(3)]];
kernel void tally(device const bfloat* in, device int* total, constant Step& s, uint i [[thread_position_in_grid]]) {
  if (i < s.n) total[i] += int(float(in[i]) * s.scale + BIAS);
}
"""
STEPS_HOST = """#include <Metal/Metal.hpp>
#include <cmath>
struct Step { uint32_t n; float scale; };
void steps(MTL::ComputeCommandEncoder* encoder, MTL::Library* library, MTL::Buffer* x, int rounds, int width) {
  const uint32_t n = x->length() / 2;
  MTL::Buffer* sums = library->device()->newBuffer(n * 4, MTL::ResourceStorageModeShared);
  auto* constants = MTL::FunctionConstantValues::alloc()->init();
  const float bias = 0.3f;
  constants->setConstantValue(&bias, MTL::DataTypeFloat, NS::UInteger(3));
  NS::Error* error = nullptr;
  auto* function = library->newFunction(NS::String::string("tally", NS::UTF8StringEncoding), constants, &error);
  encoder->setComputePipelineState(library->device()->newComputePipelineState(function, &error));
  const Step step{n, 1.0f / std::sqrt(float(width))};
  for (int round = 0; round < rounds; ++round) {
    encoder->setBuffer(x, 0, 0);
    encoder->setBuffer(sums, 0, 1);
    encoder->setBytes(&step, sizeof step, 2);
    encoder->dispatchThreads(MTL::Size(n, 1, 1), MTL::Size(4, 1, 1));
  }
}
"""


@pytest.fixture
def command(capsys):
    def run(*words):
        return main(["run", *map(str, words), "--no-cache"]), *capsys.readouterr()

    return run


def test_the_manuals_example_passes_and_can_fail(rms, tmp_path, monkeypatch):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/test-your-kernel.md").read_text(), re.DOTALL)
    (tmp_path / "example.py").write_text(example)
    monkeypatch.chdir(rms())
    test = runpy.run_path(str(tmp_path / "example.py"))["test_rms"]
    assert test.pytestmark[0].args == ("n", [1, 127, 128, 129, 257])
    test(1)
    test(257)
    rms(("rms.metal", " + sums[3]", ""))
    with pytest.raises(AssertionError, match=r"tile \[2, 0:127\], written by threadgroup \(2, 0, 0\) of rms"):
        test(127)


def test_what_is_wrong_is_said_by_place(rms, run):
    result = run(rms(), "encode_rms", VALUES, inputs={"x": np.asfortranarray(X).astype(">f8")})
    result.assert_close("out", Y)
    assert result["y"].dtype == np.float32
    off = Y.copy()
    off[1, 5:9] += 1e-3
    assert result.differences("y", off)[0] == "`y`: 4 of 387 elements wrong, within [1, 5:9]"
    assert result.differences("y", off, atol=2e-3) == []
    assert result.differences("y", Y[:2]) == ["`y` is written as far as element 386, and 258 are expected"]
    assert result.differences("y", np.vstack([Y, Y[0]])) == ["`y`: 129 elements never written, within [3, 0:129]"]


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        (("rms.metal", "  threadgroup_barrier(mem_flags::mem_threadgroup);\n", ""), "missing-barrier"),
        (("rms.cpp", '"rms")', '"norm")'), "missing-kernel"),
        (("rms.cpp", "MTL::Size(128, 1, 1)", "MTL::Size(2048, 1, 1)"), "threadgroup-size"),
    ],
)
def test_a_fault_fails_even_where_the_values_are_right(rms, run, edit, rule):
    result = run(rms(edit), "encode_rms", VALUES, inputs={"x": X})
    with pytest.raises(AssertionError, match=rule):
        result.assert_close("y", Y)


@pytest.mark.parametrize(
    ("values", "inputs", "message"),
    [
        ({"rows": 3, "n": 129}, {"x": X}, r"add --set eps=\.\.\.$"),
        ({"n": 129, "eps": 1}, {"x": X}, r"add --set rows=\.\.\.$"),
        (VALUES, {}, "rms reads `x`, for which no array is given"),
        (VALUES, {"z": X}, "no launch has a buffer `z`; they have `x`, `y`"),
        (VALUES | {"n": 0}, {"x": X}, "throws: bad shape"),
        (VALUES | {"eps": "tiny"}, {"x": X}, "eps cannot be `tiny`"),
    ],
)
def test_what_is_missing_is_named(rms, run, values, inputs, message):
    with pytest.raises(GridcheckError, match=message):
        run(rms(), "encode_rms", values, inputs=inputs)


def test_a_loop_of_launches_on_an_allocation_with_computed_floats(tmp_path, run):
    (tmp_path / "step.metal").write_text(STEPS_KERNEL)
    (tmp_path / "host.cpp").write_text(STEPS_HOST)
    x = np.arange(10) * 10
    result = run(tmp_path, "steps", {"rounds": 70, "width": 3}, inputs={"x": x})
    assert [launch.grid for launch in result.launches] == [[3, 1, 1]] * 70
    result.assert_close("total", 70 * (x / np.sqrt(3) + 0.3).astype(int))


def test_indirect_grids_come_from_the_launch_before(run):
    rng = np.random.default_rng(0)
    gate, up, down = Q4_K.random(rng, 2, 64, 256), Q4_K.random(rng, 2, 64, 256), Q8_0.random(rng, 2, 256, 64)
    x, ids = rng.standard_normal((3, 256)), [1, 0, 1]
    values = {"gate_type": "Q4_K", "down_type": "Q8_0", "model_width": 256, "ffn_width": 64}
    inputs = {"gate": gate, "up": up, "down": down, "x": x, "expert_ids": ids, "route_weights": [1, 1, 1]}
    result = run(
        data_folder("metal"), "encode_moe_layer", values | {"tokens": 3, "experts": 2, "top_k": 1}, inputs=inputs
    )
    assert [launch.grid for launch in result.launches] == [[1, 1, 1], [4, 2, 1], [4, 2, 1], [1, 3, 1]]
    gates, ups = (np.einsum("tfk,tk->tf", Q4_K.dequantize(weights)[ids], x) for weights in (gate, up))
    hidden = gates / (1 + np.exp(-gates)) * ups
    result.assert_close("y", np.einsum("tmf,tf->tm", Q8_0.dequantize(down)[ids], hidden), rtol=4e-3)


def test_the_command_compares_and_saves(rms, command, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y + 1)
    words = [rms(), "--set=rows=3,n=129,eps=0.25", f"--input=x={tmp_path}/x.npy", f"--expect=y={tmp_path}/y.npy"]
    status, out, _ = command(*words, "--format=json", "--save", tmp_path / "new" / "out")
    report = json.loads(out)
    assert (status, report["version"], report["backend"], report["expected"][0]["close"]) == (
        1,
        1,
        "interpreter",
        False,
    )
    [launch] = report["launches"]
    assert [launch[key] for key in ("kernel", "grid", "threads", "faults")] == ["rms", [3, 1, 1], [128, 1, 1], []]
    assert [path.name for path in (tmp_path / "new/out").iterdir()] == ["y.npy"]
    np.testing.assert_allclose(np.load(tmp_path / "new/out/y.npy"), Y.ravel(), rtol=1e-5)

    status, out, err = command(*words, "--atol=1.1", "--save", tmp_path)
    assert (status, "`y` is as expected" in out, "would overwrite" in err) == (2, True, True)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), Y + 1)


def test_the_command_that_a_finding_prints_reproduces_it(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    finding = gridcheck.check("fixtures/core/qmm-bm16-grid/broken", cache=False, jobs=1).findings[0]
    status, out, _ = command(*shlex.split(finding.run)[2:], "--format=json", "-j1")
    [launch] = json.loads(out)["launches"]
    assert (status, launch["threads"]) == (1, [32, 2, 2])
    assert [(fault["rule"], fault["message"]) for fault in launch["faults"]] == [(finding.rule, finding.message)]


def test_bad_files_and_flags_exit_2(rms, command, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    (tmp_path / "empty.npy").touch()
    for cause, word in {
        "write NAME=FILE.npy": "--input=x",
        "No such file": f"--input=x={tmp_path}/absent.npy",
        "objects.npy is not an array of numbers": f"--input=x={tmp_path}/objects.npy",
        "empty.npy is not an array of numbers": f"--expect=y={tmp_path}/empty.npy",
        "is not a folder": f"--save={tmp_path}/empty.npy",
        "cannot be combined with --function": "--finding=00000000",
    }.items():
        status, _, err = command(rms(), "--function=encode_rms", word)
        assert (status, cause in err) == (2, True), err


def test_boundaries_keep_to_what_the_host_accepts():
    values = {"type": "Half", "group": 64, "bits": 4, "batch": 1, "transposed": True, "default_tile_only": False}
    found = gridcheck.boundaries(data_folder("metal"), "encode_qmm", "M", values, cache=False)
    assert {1, 2, 16, 17, 31, 33, 65, 4095, 4096} <= {*found}
    assert gridcheck.boundaries(data_folder("metal"), "encode_matvec", "depth", cache=False)[:2] == [128, 256]
