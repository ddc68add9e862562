"""A caller that the library would refuse gets an error from `check`, before it ever runs."""

import pytest

import gridcheck
from gridcheck.parity.vendor import vendor

CALLER = """#include "matvec.h"
void project(MTL::Device* device, MTL::ComputeCommandEncoder* encoder, gck::PipelineCache& pipelines,
             MTL::Buffer* w, MTL::Buffer* x, int rows, int columns) {
  MTL::Buffer* y = device->newBuffer(%s, MTL::ResourceStorageModeShared);
  gck::encode_matvec(encoder, pipelines, {w, x, {y, %d}}, {rows, columns, 128, 1, 1, 128, 0});
}
"""


@pytest.mark.parametrize(
    ("length", "offset", "message"),
    [
        ("size_t(rows) * columns * 2", 0, "`y` is allocated with 2 bytes, and gck::encode_matvec needs 4"),
        ("size_t(rows) * columns * 4", 16, "`y` is allocated with 4 bytes, and gck::encode_matvec needs 20"),
        ("4096", 0, None),  # A capacity, which the library's check enforces.
    ],
)
def test_a_short_output_is_an_error_at_its_allocation(tmp_path, length, offset, message):
    vendor(tmp_path, ["matvec"])
    (tmp_path / "examples/matvec_example.cpp").write_text(CALLER.replace("matvec.h", "../matvec.h") % (length, offset))
    findings = gridcheck.check(tmp_path, cache=False, jobs=1).findings
    expected = [("error", "grid-overrun", "examples/matvec_example.cpp", 4, message)] if message else []
    assert [(each.severity, each.rule, each.path, each.line, each.message) for each in findings] == expected
