"""Pasting the config that an unknown launch prints settles it."""

import gridcheck

HOST = """
#include <Metal/Metal.hpp>
using Encoder = MTL::ComputeCommandEncoder*;
struct Shape { uint32_t rows, padded; };
extern MTL::Library* library;
MTL::ComputePipelineState* cached(const char* name);
uint32_t count_of(const Shape& shape);
static MTL::ComputePipelineState* load(const char* name) {
  auto function = library->newFunction(NS::String::string(name, NS::UTF8StringEncoding));
  return library->device()->newComputePipelineState(function, (NS::Error**)nullptr);
}
#define LAUNCH(function, pipeline, count, groups) \\
  void function(Encoder enc, MTL::Buffer* out, const Shape& shape) { \\
    uint32_t n = count; \\
    enc->setComputePipelineState(pipeline); enc->setBuffer(out, 0, 0); enc->setBytes(&n, 4, 1); \\
    enc->dispatchThreadgroups(MTL::Size(groups, 1, 1), MTL::Size(64, 1, 1)); }
LAUNCH(absent_cache, cached("guarded"), shape.rows, (n + 63) / 64)
LAUNCH(absent_size, load("guarded"), count_of(shape), (count_of(shape) + 63) / 64)
LAUNCH(whole_tiles, load("bare"), shape.rows, n / 64)
LAUNCH(two_sizes, load("guarded"), shape.rows, (shape.padded + 63) / 64)
"""
KERNELS = """
#define PARAMETERS device float* out [[buffer(0)]], constant uint& n [[buffer(1)]], uint i [[thread_position_in_grid]]
kernel void guarded(PARAMETERS) { if (i < n) out[i] = 0; }
kernel void bare(PARAMETERS) { out[i] = 0; }
"""


def test_the_printed_config_settles_each_unknown(tmp_path):
    (tmp_path / "a.cpp").write_text(HOST)
    (tmp_path / "a.metal").write_text(KERNELS)
    before = gridcheck.check(tmp_path, cache=False, jobs=1).launches
    assert [(launch.status, bool(launch.config)) for launch in before] == [("unknown", True)] * 4
    (tmp_path / "gridcheck.toml").write_text("\n".join(launch.config for launch in before))
    after = gridcheck.check(tmp_path, cache=False, jobs=1)
    assert [launch.status for launch in after.launches] == ["proved"] * 4
    assert after.findings == []
