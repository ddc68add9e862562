"""Since Metal 3.1, a thread's position may be a variable at program scope."""

import pytest

import gridcheck

HOST = """
#include <Metal/Metal.hpp>
void run(MTL::Library* library, MTL::ComputeCommandEncoder* enc, MTL::Buffer* out, uint32_t n) {
  auto* function = library->newFunction(NS::String::string("fill", NS::UTF8StringEncoding));
  enc->setComputePipelineState(library->device()->newComputePipelineState(function, (NS::Error**)nullptr));
  enc->setBuffer(out, 0, 0);
  enc->setBytes(&n, 4, 1);
  enc->dispatchThreadgroups(MTL::Size(%s, 1, 1), MTL::Size(32, 1, 1));
}"""
KERNEL = """
uint3 group [[threadgroup_position_in_grid]];
uint lane [[thread_index_in_threadgroup]];
kernel void fill(device float* out, constant uint& n) { uint i = group.x * 32 + lane; if (i < n) out[i] = 0; }
"""


@pytest.mark.parametrize(("groups", "status"), [("(n + 31) / 32", "proved"), ("n / 32", "failed")])
def test_a_position_at_program_scope_places_the_stores(tmp_path, groups, status):
    (tmp_path / "a.cpp").write_text(HOST % groups)
    (tmp_path / "a.metal").write_text(KERNEL)
    report = gridcheck.check(tmp_path, cache=False, jobs=1)
    assert [launch.status for launch in report.launches] == [status]
    assert [finding.replayed for finding in report.findings] == [True] * (status == "failed")
