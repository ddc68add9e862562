"""Launches on declared tensors, whose shapes measure what the grid and the guards may get wrong."""

import pytest
from proof.small_engine import summary

import gridcheck

CONFIG = """
version = 1

[[function]]
name = "Tensor::memory"
returns = "buffer(this)"

[[tensor]]
type = "Tensor"
extents = ["t.cols", "t.rows", "t.planes"]
strides = ["4", "t.row_bytes", "t.plane_bytes"]
"""
HOST = """
#include <Metal/Metal.hpp>
struct Tensor {{ uint32_t cols, rows, planes, row_bytes, plane_bytes; MTL::Buffer* memory() const; }};
struct Args {{ uint64_t cols, row_bytes, plane_bytes; }};
void run(MTL::Library* library, MTL::ComputeCommandEncoder* enc, const Tensor& x, MTL::Buffer* plain, uint32_t limit) {{
  NS::Error* error = nullptr;
  auto* function = library->newFunction(NS::String::string("work", NS::UTF8StringEncoding));
  enc->setComputePipelineState(library->device()->newComputePipelineState(function, &error));
  {before}
  Args args{{{cols}, x.row_bytes, x.plane_bytes}};
  enc->setBuffer(x.memory(), 0, 0);
  enc->setBuffer({output}, 0, 1);
  enc->setBytes(&args, sizeof args, 2);
  enc->dispatchThreadgroups(MTL::Size({grid}, 1), MTL::Size(32, 1, 1));
}}
"""
KERNEL = """
#include <metal_stdlib>
using namespace metal;
struct Args {{ ulong cols, row_bytes, plane_bytes; }};
kernel void work(device const char* in [[buffer(0)]], device char* out [[buffer(1)]], constant Args& a [[buffer(2)]],
                 uint3 g [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {{
  device const float* from = (device const float*)(in + {read});
  device float* to = (device float*)(out + {write});
  for (ulong c = lane; c < a.cols; c += 32) to[c] = from[c];
}}
"""
ROW = "g.x * a.row_bytes + g.y * a.plane_bytes"
NARROW = {"read": "g.x * uint(a.cols) * 4", "write": "g.x * uint(a.row_bytes) + g.y * uint(a.plane_bytes)"}


def check(folder, grid="x.rows, x.planes", cols="x.cols", output="x.memory()", before="", read=ROW, write=ROW):
    (folder / "gridcheck.toml").write_text(CONFIG)
    (folder / "engine.cpp").write_text(HOST.format(grid=grid, cols=cols, output=output, before=before))
    (folder / "engine.metal").write_text(KERNEL.format(read=read, write=write))
    return gridcheck.check(folder, jobs=1, cache=False)


@pytest.mark.parametrize("output", ["x.memory()", "plain", "limit ? plain : x.memory()"])
def test_swapped_axes_contradict_the_shape_of_the_output_or_of_an_input(tmp_path, output):
    right = check(tmp_path, output=output)
    assert (summary(right), right.launches[0].assumed) == ("proved", [])
    assert summary(check(tmp_path, grid="x.planes, x.rows", output=output)) == "grid-overrun grid-undercover"


def test_a_guard_that_stops_short_of_the_shape_is_reported(tmp_path):
    assert summary(check(tmp_path, cols="x.cols / 2")) == "grid-undercover?"


def test_a_witness_may_avoid_the_branch_on_which_the_host_tests_a_lost_value(tmp_path):
    before = "uint32_t steps = limit; while (steps % 7 != 3) steps = steps * steps + 1; if (%s) return;"
    avoidable = check(tmp_path, grid="x.planes, x.rows", before=before.replace("%s", "x.rows > 9 && steps > x.rows"))
    assert "grid-undercover" in summary(avoidable).split()
    assert summary(check(tmp_path, grid="x.planes, x.rows", before=before.replace("%s", "steps > x.rows"))) == "unknown"


@pytest.mark.parametrize(
    ("narrow", "kind"), [(["read"], "reads"), (["write"], "stores"), (["read", "write"], "stores")]
)
def test_offsets_that_wrap_are_told_apart_by_whether_they_are_stored_to(tmp_path, narrow, kind):
    (finding,) = check(tmp_path, **{side: NARROW[side] for side in narrow}).findings
    assert (finding.rule, finding.severity) == ("index-overflow", "warning")
    assert finding.message.startswith(f"offsets of {kind}")


DENSE = "if (x.cols != 8 || x.row_bytes != 32 || x.plane_bytes != 32 * x.rows) return;"


@pytest.mark.parametrize(("row", "missed"), [("g.x / 2 * 2", 1), ("min(g.x, 40u)", 66)])
def test_stores_with_no_pattern_are_refuted_on_concrete_shapes(tmp_path, row, missed):
    write = f"({row}) * a.row_bytes + g.y * a.plane_bytes"
    (finding,) = check(tmp_path, write=write, before=DENSE).findings
    assert finding.message == f"index {missed} along axis 1 of `out` is never written"
    assert finding.witness["x.rows"] == missed + 1


def test_a_concrete_shape_refutes_nothing_where_the_grid_is_sized_from_another_input(tmp_path):
    write = "min(g.x, 40u) * a.row_bytes + g.y * a.plane_bytes"
    assert summary(check(tmp_path, grid="limit, x.planes", write=write, before=DENSE)) == "unknown"


def test_a_long_subscript_is_left_out_of_a_witness_rather_than_the_whole_input(tmp_path):
    index = " + ".join(f"x.{field} * x.{field} * limit" for field in ("cols", "rows", "planes", "row_bytes"))
    before = f"extern const Tensor all[]; const Tensor& y = all[{index}]; if (y.cols == 0) return;"
    (finding,) = check(tmp_path, before=before + " enc->setThreadgroupMemoryLength(y.cols * 4, 0);").findings
    assert finding.witness == {"all[…].cols": 1}
