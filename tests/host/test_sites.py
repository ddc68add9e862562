"""Where launches are listed, and what their callers can settle. These run the real rules."""

import pytest

from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.sites import find_launches
from gridcheck.kernel.table import read_table
from gridcheck.project.config import open_project

KERNEL = """
    #include <metal_stdlib>
    using namespace metal;
    kernel void fill(device float* y [[buffer(0)]], constant uint& n [[buffer(1)]],
                     uint i [[thread_position_in_grid]]) {
      if (i < n) y[i] = 0;
    }
"""
PRELUDE = """
    #import <Metal/Metal.h>
    struct Gpu { id<MTLLibrary> library; id<MTLComputeCommandEncoder> enc; id<MTLBuffer> y; };
    #define FILL(gpu, n, groups) \\
      [gpu.enc setComputePipelineState:[gpu.library.device \\
          newComputePipelineStateWithFunction:[gpu.library newFunctionWithName:@"fill"] error:nil]]; \\
      [gpu.enc setBuffer:gpu.y offset:0 atIndex:0]; \\
      [gpu.enc setBytes:&n length:4 atIndex:1]; \\
      [gpu.enc dispatchThreadgroups:MTLSizeMake(groups, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)]
"""
FLOOR = """
    static void fill(Gpu gpu, unsigned n) {
      if (n > 4096) return;
      FILL(gpu, n, n / 64);
    }
"""
GUARDED = "void guarded(Gpu gpu, unsigned n) { if (n % 64 == 0) fill(gpu, n); }\n"


@pytest.fixture
def check(write):
    def run(source, **others):
        project = open_project(write({"fill.metal": KERNEL, "engine.mm": PRELUDE + source, **others}))
        analyzer = Analyzer(project.tree, read_table(project.tree), project.knowledge, project.tests)
        return find_launches(analyzer, lambda tasks: [analyzer.run(task) for task in tasks])

    return run


def statuses(report):
    return [(launch.function, launch.status) for launch in report.launches]


def test_a_finding_goes_away_when_every_caller_excludes_it(check):
    report = check(FLOOR + GUARDED + "void fixed(Gpu gpu) { fill(gpu, 128); }")
    assert (statuses(report), report.findings) == ([("fill", "proved")], [])


def test_the_guard_may_be_several_calls_away(check):
    relay = "static void relay(Gpu gpu, unsigned n) { fill(gpu, n); }\n"
    assert statuses(check(FLOOR + relay + GUARDED.replace("fill(", "relay("))) == [("fill", "proved")]


@pytest.mark.parametrize(
    "other",
    [
        "void careless(Gpu gpu, unsigned n) { fill(gpu, n); }",
        "void (*handlers[])(Gpu, unsigned) = {fill};",
        "void keep(void (*)(Gpu, unsigned));\nvoid enrol() { keep(fill); }",
    ],
)
def test_one_caller_that_does_not_keeps_the_finding(check, other):
    report = check(FLOOR + GUARDED + other)
    assert statuses(report) == [("fill", "failed")]


def test_a_test_excuses_nothing(check):
    public = FLOOR.replace("static ", "")
    test = "struct Gpu { id a, b, c; };\nvoid fill(Gpu gpu, unsigned n);\nvoid check(Gpu gpu) { fill(gpu, 64); }"
    assert statuses(check(public, **{"tests/fill.mm": test})) == [("fill", "failed")]


def test_the_instantiations_of_a_template_are_one_site(check):
    source = """
        template <unsigned TILE> void fill(Gpu gpu, unsigned n) {
          if (n > 4096) return;
          FILL(gpu, n, (n + TILE - 1) / TILE);
        }
        void right(Gpu gpu, unsigned n) { fill<64>(gpu, n); }
    """
    assert statuses(check(source)) == [("fill", "proved")]
    assert statuses(check(source + "void wrong(Gpu gpu, unsigned n) { fill<128>(gpu, n); }")) == [("fill", "failed")]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("template <int N> void f(Gpu gpu, unsigned n) {\n FILL(gpu, n, N);\n}", "no instantiation"),
        ("void f(Gpu gpu, unsigned n) {\n if (n < 4) return; if (n < 4) {\n FILL(gpu, n, 1); }\n}", "no input"),
        ("void f(Gpu gpu, unsigned n) {\n n = missing(n);\n FILL(gpu, n, missing(n));\n}", "missing"),
        ("void f(Gpu gpu, Missing m, unsigned n) {\n FILL(gpu, n, m.groups);\n}", ""),
    ],
)
def test_a_launch_that_cannot_be_evaluated_is_listed_as_unknown(check, source, reason):
    (launch,) = check(source).launches
    assert launch.status == "unknown"
    assert reason in launch.reason


def test_a_method_that_reads_kernel_and_grid_off_a_tensor_is_no_wrapper(check):
    source = """
        struct Tensor { unsigned shape[3]; bool narrow; };
        struct Op { virtual void run(Gpu gpu, const Tensor& x) = 0; };
        struct Fill : Op {
          void run(Gpu gpu, const Tensor& x) override {
            id<MTLFunction> f = [gpu.library newFunctionWithName:x.narrow ? @"fill_half" : @"fill"];
            [gpu.enc setComputePipelineState:[gpu.library.device newComputePipelineStateWithFunction:f error:nil]];
            [gpu.enc dispatchThreads:MTLSizeMake(x.shape[0], x.shape[1], x.shape[2])
               threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
          }
        };
        void evaluate(Gpu gpu, Op& op, const Tensor& x) { op.run(gpu, x); }
    """
    assert [launch.function for launch in check(source).launches] == ["Fill::run"]


TUNED = """
    void fill(Gpu gpu, unsigned n, unsigned threads) {
      if (n < 1 || n > 4096 || threads < 1 || threads > 4096) return;
      FILL(gpu, n, (n + threads - 1) / threads);
    }
"""
TEST = """
    struct Gpu { id a, b, c; };
    void fill(Gpu gpu, unsigned n, unsigned threads);
    static const unsigned widths[] = {%s};
    static void once(Gpu gpu, unsigned threads) { fill(gpu, 256, threads); }
    void check(Gpu gpu) { for (unsigned width : widths) once(gpu, width); }
"""


@pytest.mark.parametrize(("widths", "status"), [("32, 64", "proved"), ("64, 128", "failed")])
def test_the_tiles_that_tests_pass_are_the_range(check, widths, status):
    report = check(TUNED, **{"tests/fill.mm": TEST % widths})
    assert statuses(report) == [("fill", status)]
    assert [finding.witness["threads"] for finding in report.findings] == [128] * (status == "failed")


def test_a_tile_that_tests_work_out_is_no_witness(check):
    test = TEST.replace("once(gpu, width)", "once(gpu, width * width)") % "4"
    report = check(TUNED, **{"tests/fill.mm": test})
    assert (statuses(report), report.findings) == ([("fill", "unknown")], [])


def test_a_caller_that_cannot_be_read_leaves_a_warning(check):
    report = check(FLOOR + GUARDED + "void broken(Gpu gpu, unsigned n) {\n n = missing(n);\n fill(gpu, n);\n}")
    assert statuses(report) == [("fill", "unknown")]
    assert {finding.severity for finding in report.findings} == {"warning"}


@pytest.mark.parametrize(("floats", "status"), [(800, "proved"), (100, "failed")])
def test_a_proof_is_held_against_what_callers_allocate(check, floats, status):
    source = f"""
        static void fill(Gpu gpu, unsigned n) {{ if (n > 4096) return; FILL(gpu, n, (n + 63) / 64); }}
        static void relay(Gpu gpu, unsigned n) {{ fill(gpu, n); }}
        void make(Gpu gpu) {{
          gpu.y = [gpu.library.device newBufferWithLength:{floats} * 4 options:0];
          relay(gpu, 800);
        }}
    """
    (launch,) = check(source).launches
    assert launch.status == status
    assert status == "failed" or not [each for each in launch.assumptions if each.kind == "length"]


@pytest.mark.parametrize("include", ["metal-cpp/Metal/Metal.hpp", "generated/everything.h"])
def test_metal_cpp_is_served_however_it_is_reached(sites, include):
    source = """
        #include "../common/all.hpp"
        void run(MTL::ComputeCommandEncoder* enc, MTL::Library* library) {
          auto function = library->newFunction(NS::String::string("a", NS::UTF8StringEncoding));
          enc->setComputePipelineState(library->device()->newComputePipelineState(function, (NS::Error**)nullptr));
          enc->dispatchThreads(MTL::Size(1, 1, 1), MTL::Size(1, 1, 1));
        }"""
    files = {"src/a.cpp": source, "common/all.hpp": f'#include "{include}"'}
    assert [site.names for site in sites(files, broken="Metal" not in include)] == [["a"]]
