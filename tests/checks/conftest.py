"""Runs a one-function engine whose kernel clears `n` floats, TILE to a threadgroup."""

import pytest

import gridcheck

HOST = """
#include <Metal/Metal.hpp>
#include <cstdio>
#include <map>
#include <string>
#include <vector>
using std::string;
using std::to_string;
static NS::String* ns(const string& text) { return NS::String::string(text.c_str(), NS::UTF8StringEncoding); }
static MTL::Library* compile(MTL::Device* gpu, const string& source) {
  NS::Error* error = nullptr;
  return gpu->newLibrary(ns(source), nullptr, &error);
}
static MTL::ComputePipelineState* load(MTL::Device* gpu, MTL::Library* library, const string& name) {
  NS::Error* error = nullptr;
  return gpu->newComputePipelineState(library->newFunction(ns(name)), &error);
}
string read_file(const char* path);
enum class Kind { Half, Float, Byte };
@before
void clear(MTL::Device* gpu, MTL::Library* library, MTL::ComputeCommandEncoder* encoder, MTL::Buffer* y, uint32_t n,
           Kind kind, bool flag, int free_number, const string& free_text) {
  if (n == 0 || n > 65536) return;
  uint32_t tile = 64;
  MTL::ComputePipelineState* pipeline = nullptr;
  @body
  encoder->setComputePipelineState(pipeline);
  encoder->setBuffer(y, 0, 0);
  encoder->setBytes(&n, sizeof n, 1);
  encoder->dispatchThreadgroups(MTL::Size((n + tile - 1) / tile, 1, 1), MTL::Size(32, 1, 1));
}
"""


@pytest.fixture
def engine(tmp_path):
    """`files` are named with `_` for the dot. The result is the one launch, and the findings by rule."""

    def run(body, before="", **files):
        (tmp_path / "host.cpp").write_text(HOST.replace("@before", before).replace("@body", body))
        for name, text in files.items():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(text)
        report = gridcheck.check(tmp_path, jobs=1, cache=False)
        (launch,) = report.launches
        findings = {}
        for finding in report.findings:
            findings.setdefault(finding.rule, []).append(finding)
        return launch, findings

    return run
