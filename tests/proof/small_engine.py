"""An engine of one host function and one kernel, written from the few lines in which engines differ."""

from dataclasses import replace

import pytest

import gridcheck

HOST = """
#include <Metal/Metal.hpp>
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>
struct Args {{ uint32_t m, n, k, ld; }};
static MTL::ComputePipelineState* load(MTL::Library* library, const char* name) {{
  NS::Error* error = nullptr;
  auto* function = library->newFunction(NS::String::string(name, NS::UTF8StringEncoding));
  return library->device()->newComputePipelineState(function, &error);
}}
#define GROUPS(x, y, z, a, b, c) enc->dispatchThreadgroups(MTL::Size(x, y, z), MTL::Size(a, b, c))
#define THREADS(x, y, z, a, b, c) enc->dispatchThreads(MTL::Size(x, y, z), MTL::Size(a, b, c))
#define UP(n, d) (((n) + (d) - 1) / (d))
#define NEED(c) if (!(c)) throw std::invalid_argument(#c)
"""
FUNCTION = """
void {function}(MTL::Library* library, MTL::ComputeCommandEncoder* enc, MTL::Buffer* in, MTL::Buffer* out,
         MTL::Buffer* ids, uint32_t m, uint32_t n, uint32_t k, uint32_t ld) {{
  {checks}
  auto* pipeline = load(library, "{name}");
  Args args{{m, n, k, ld}};
  enc->setComputePipelineState(pipeline);
  enc->setBuffer(in, 0, 0);
  enc->setBuffer(out, 0, 1);
  enc->setBytes(&args, sizeof args, 2);
  enc->setBuffer(ids, 0, 3);
  {host};
}}
"""
CHECKS = "NEED(m >= 1 && m <= 4096 && n >= 1 && n <= 8192 && k >= 1 && k <= 64 && ld >= 1 && ld <= 8192);"
KERNEL = """
#include <metal_stdlib>
using namespace metal;
struct Args {{ uint m, n, k, ld; }};
#define PARAMETERS device const float* in [[buffer(0)]], device float* out [[buffer(1)]], \\
    constant Args& a [[buffer(2)]], device const uint* ids [[buffer(3)]], \\
    threadgroup float* scratch [[threadgroup(0)]], \\
    uint3 p [[thread_position_in_grid]], uint3 g [[threadgroup_position_in_grid]], \\
    uint3 l [[thread_position_in_threadgroup]], uint3 size [[threads_per_threadgroup]], \\
    uint3 all [[threads_per_grid]], uint3 groups [[threadgroups_per_grid]], \\
    uint flat [[thread_index_in_threadgroup]], \\
    uint simd [[simdgroup_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]]
"""
WORK = "kernel void {name}(PARAMETERS) {{\n  {kernel}\n}}\n"


def check(folder, host, kernel, checks=CHECKS, more=""):
    function = FUNCTION.format(function="run", name="work", host=host, checks=checks)
    return _checked(folder, function, WORK.format(name="work", kernel=kernel) + more)


def check_each(folder, cases, more=""):
    """A report for each (kernel, host) or (kernel, host, checks). One parse serves them all."""
    functions, kernels = [], []
    for index, (kernel, host, *checks) in enumerate(cases):
        names = {"function": f"run_{index}", "name": f"work_{chr(97 + index // 26)}{chr(97 + index % 26)}"}
        functions.append(FUNCTION.format(**names, host=host, checks=checks[0] if checks else CHECKS))
        kernels.append(WORK.format(**names, kernel=kernel))
    report = _checked(folder, "".join(functions), "".join(kernels) + more)
    assert report.problems == []

    def part(function):
        findings = [f for f in report.findings if function in {place.function for place in (f, *f.related)}]
        launches = [launch for launch in report.launches if launch.function == function]
        assert launches
        return replace(report, findings=findings, launches=launches)

    return [part(f"run_{index}") for index in range(len(cases))]


def table_test(cases, more=""):
    """A fixture and a test for rows of (kernel, host, [checks,] summary)."""

    @pytest.fixture(scope="module")
    def reports(tmp_path_factory):
        return check_each(tmp_path_factory.mktemp("engine"), [case[:-1] for case in cases], more)

    @pytest.mark.parametrize("index", range(len(cases)))
    def test(reports, index):
        report = reports[index]
        said = [*(f.message for f in report.findings), *(launch.reason for launch in report.launches)]
        assert summary(report) == cases[index][-1], (*cases[index], said)

    return reports, test


def _checked(folder, functions, kernels):
    (folder / "engine.cpp").write_text(HOST.format() + functions)
    (folder / "engine.metal").write_text(KERNEL.format() + kernels)
    return gridcheck.check(folder, jobs=1, cache=False)


def summary(report):
    """`proved`, `unknown`, or the findings as `rule` for an error and `rule?` for a warning."""
    rules = sorted({finding.rule + "?" * (finding.severity == "warning") for finding in report.findings})
    return " ".join(rules) or ("proved" if all(launch.status == "proved" for launch in report.launches) else "unknown")
