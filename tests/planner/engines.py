"""The projects that the plans are made of."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
METAL = ROOT / "metal"
FIXTURES = ROOT / "fixtures" / "core"
QMM = FIXTURES / "qmm-aligned-32" / "fixed"
QMM_VALUES = {"M": 4096, "N": 96, "K": 64, "group_size": 32, "bits": 4, "dtype": "F16"}
SHIPPED_QMM = {"type": "Half", "group": 64, "bits": 4, "K": 4096, "batch": 1, "transposed": 1, "default_tile_only": 0}
CHUNK_MODEL = '[model]\nfunction = "Prefill::chunk"\nvalues = { "layer.quant" = "ffn_gate_exps.type" }\n'

_KERNELS = """
#include <metal_stdlib>
using namespace metal;
template <int TILE>
kernel void fill(device float* out [[buffer(0)]], constant uint& n [[buffer(1)]],
                 threadgroup float* spare [[threadgroup(0)]],
                 uint group [[threadgroup_position_in_grid]], uint lane [[thread_position_in_threadgroup]]) {
  const uint at = group * TILE + lane;
  if (at < n) out[at] = 0;
}
template [[host_name("fill_32")]] kernel decltype(fill<32>) fill<32>;
template [[host_name("fill_64")]] kernel decltype(fill<64>) fill<64>;
kernel void each(device float* out [[buffer(0)]], uint at [[thread_position_in_grid]]) { out[at] = 0; }
"""
_HOST = """#include "gpu.h"
#include <cstdlib>
static void run(Gpu& gpu, MTL::ComputeCommandEncoder* enc, const std::string& name, MTL::Size grid, uint32_t threads) {
  enc->setComputePipelineState(gpu.pipeline(name));
  enc->dispatchThreadgroups(grid, MTL::Size(threads, 1, 1));
}
void clear(Gpu& gpu, MTL::ComputeCommandEncoder* enc, MTL::Buffer* out, uint32_t n) {
  enc->setBuffer(out, 0, 0);
  enc->setBytes(&n, 4, 1);
  enc->setThreadgroupMemoryLength(256, 0);
  run(gpu, enc, "fill_32", MTL::Size((n + 31) / 32, 1, 1), 32);
}
void fill(Gpu& gpu, MTL::ComputeCommandEncoder* enc, MTL::Buffer* out, uint32_t n%s) {
  enc->setBuffer(out, 0, 0);
  enc->setBytes(&n, 4, 1);
  enc->setThreadgroupMemoryLength(256, 0);
  %s
}
"""
BY_TILE = 'run(gpu, enc, "fill_" + std::to_string(tile), MTL::Size((n + tile - 1) / tile, 1, 1), tile);'


def small_engine(folder, body, parameters=""):
    """An engine whose function `fill` ends with `body`, on line 17."""
    shutil.copy(QMM / "gpu.h", folder)
    (folder / "fill.metal").write_text(_KERNELS)
    (folder / "host.cpp").write_text(_HOST % (parameters, body))
    return folder


def chunk_engine(folder, side):
    project = shutil.copytree(FIXTURES / "moe-grid-once-per-chunk" / side, folder / side)
    (project / "gridcheck.toml").write_text(CHUNK_MODEL)
    return project
