"""A caller that the library's check of a length would refuse gets an error from `check`, before it ever runs."""

import shutil

import gridcheck
from gridcheck.data import data_folder

KERNEL = """kernel void fill(device float* out [[buffer(0)]], uint at [[thread_position_in_grid]]) { out[at] = 1; }"""
HOST = """#include "buffers.h"
#include "pipelines.h"
void fill(MTL::ComputeCommandEncoder* encoder, gck::PipelineCache& pipelines, gck::BufferRef y, uint16_t n) {
  gck::refuse_unless(n >= 1, "n");
  gck::refuse_unless_fits(y, size_t(n) * 4, 4, "y");
  encoder->setComputePipelineState(pipelines.get("fill"));
  gck::bind_array(encoder, y, 0);
  encoder->dispatchThreads(MTL::Size(n, 1, 1), MTL::Size(32, 1, 1));
}
"""
CALLER = """void %s(MTL::Device* d, MTL::ComputeCommandEncoder* e, gck::PipelineCache& p, uint16_t n) { \
fill(e, p, {d->newBuffer(%s, MTL::ResourceStorageModeShared), %d}, n); }
"""


def test_a_short_output_is_an_error_at_its_allocation_and_a_capacity_is_not(tmp_path):
    for name in ("buffers.h", "pipelines.h"):
        shutil.copy(data_folder("metal") / name, tmp_path)
    callers = [("halves", "n * 2", 0), ("shifted", "n * 4", 16), ("exact", "n * 4", 0), ("capacity", "4096", 0)]
    (tmp_path / "fill.metal").write_text(KERNEL)
    (tmp_path / "host.cpp").write_text(HOST + "".join(CALLER % caller for caller in callers))
    findings = gridcheck.check(tmp_path, cache=False, jobs=1).findings
    assert [(each.severity, each.rule, each.function, each.message.partition(" is ")[2]) for each in findings] == [
        ("error", "grid-overrun", "halves", "allocated with 2 bytes, and fill needs 4"),
        ("error", "grid-overrun", "shifted", "allocated with 4 bytes, and fill needs 20"),
    ]
