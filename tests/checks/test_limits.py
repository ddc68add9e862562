"""What Metal refuses, and the limits of threadgroups. All launches are in one tree, so that it is parsed once."""

import re
from textwrap import dedent

import pytest

import gridcheck

HOST = """
#include <Metal/Metal.hpp>
#include <algorithm>
#include <numeric>
#include <vector>
using Encoder = MTL::ComputeCommandEncoder;
static NS::String* ns(const char* text) { return NS::String::string(text, NS::UTF8StringEncoding); }
static MTL::ComputePipelineState* built(MTL::Library* library, MTL::Function* function) {
  NS::Error* error = nullptr;
  return library->device()->newComputePipelineState(function, &error);
}
struct Three { uint32_t x, y, z; };
struct Pointers { uint64_t other; };
extern std::vector<int> dims;
"""
LAUNCH = """
void {name}(MTL::Library* library, Encoder* enc, MTL::Buffer* y, MTL::Buffer* x, MTL::Texture* image, uint32_t n,
            size_t bytes) {{
  if (n < 1 || n > 100000) return;
  NS::Error* error = nullptr;
  MTL::FunctionConstantValues* values = MTL::FunctionConstantValues::alloc()->init();
  {constants}
  auto* pipeline = built(library, library->newFunction(ns("{name}"){fetch}));
  size_t threads = 64;
  enc->setComputePipelineState(pipeline);
  enc->setBuffer(y, 0, 0);
  enc->setBytes(&n, sizeof n, 1);
  {host}
  enc->dispatchThreadgroups(MTL::Size((n + threads - 1) / threads, 1, 1), MTL::Size(threads, 1, 1));
}}
"""
KERNEL = """
{before} kernel void {name}(device float* y [[buffer(0)]], constant uint& n [[buffer(1)]], {parameters}
    {position} i [[thread_position_in_grid]], uint t [[thread_index_in_threadgroup]]) {{
  {body}
  if (i < n) y[i] = {value};
}}
"""
PRELUDE = """
#include <metal_stdlib>
using namespace metal;
constant bool BIASED [[function_constant(0)]];
constant int STEP [[function_constant(1)]];
struct Inputs { device const float* x [[buffer(2)]]; constant float& gain [[buffer(3)]]; };
struct Pointers { device float* other; };
kernel void pick(device uint* at [[buffer(2)]]) { *at = 3; }
"""
X = "device const float* x [[buffer(2)]],"
SHARED = "threadgroup float s[64]; s[t] = 1; threadgroup_barrier(mem_flags::mem_threadgroup);"
DESCRIBED = """auto* described = MTL::ComputePipelineDescriptor::alloc()->init();
  described->setComputeFunction(library->newFunction(ns(__func__)));
  described->setThreadGroupSizeIsMultipleOfThreadExecutionWidth(true);
  enc->setComputePipelineState(library->device()->newComputePipelineState(described, 0, nullptr, &error));"""
INDEXED = {"parameters": "device const uint* at [[buffer(2)]],", "body": SHARED, "value": "s[*at]"}
WRITTEN = """uint32_t none = 64;
  enc->setBuffer(library->device()->newBuffer(&none, 4, MTL::ResourceStorageModeShared), 0, 2);"""
REPLACED = """enc->setComputePipelineState(built(library, library->newFunction(ns("pick"))));
  enc->dispatchThreadgroups(MTL::Size(1, 1, 1), MTL::Size(1, 1, 1));
  enc->setComputePipelineState(pipeline);"""
ROOM = "if (16 * n + pipeline->staticThreadgroupMemoryLength() > 32768) return;"
BOTH_KINDS = {
    "parameters": "threadgroup float* more [[threadgroup(0)]],",
    "body": "if (t == 0) *more = 1;" + SHARED,
    "value": "s[t] + *more",
}
UNBIASED = "bool biased = false; values->setConstantValue(&biased, MTL::DataTypeBool, NS::UInteger(0));"


def case(said="", **parts):
    """`said` matches `severity[rule] message` of the one finding, and is empty for a launch that is proved."""
    return said, parts


CASES = {
    "odd_length_within_the_pipelines_room": case(
        r"error\[threadgroup-memory\] a threadgroup memory length of 4 is no multiple of 16",
        host=ROOM + "enc->setThreadgroupMemoryLength(4 * n, 0);",
        **BOTH_KINDS,
    ),
    "length_within_the_pipelines_room": case(host=ROOM + "enc->setThreadgroupMemoryLength(16 * n, 0);", **BOTH_KINDS),
    "unbound_behind_an_argument": case(
        r"error\[binding-mismatch\] .*`x` at buffer\(2\), and nothing", parameters=X, value="n > 200000 ? x[i] : 0"
    ),
    "unbound_behind_a_constant": case(parameters=X, value="BIASED ? x[i] : 0", constants=UNBIASED),
    "nil_that_the_kernel_tests": case(parameters=X, value="x ? x[i] : 0", host="enc->setBuffer(nullptr, 0, 2);"),
    "twelve_bytes_for_uint3": case(
        r"error\[binding-mismatch\] .* takes 16 bytes, and gets 12",
        parameters="constant uint3& size [[buffer(2)]],",
        value="size.x",
        host="Three size{n, 1, 1}; enc->setBytes(&size, sizeof size, 2);",
    ),
    "twelve_bytes_for_packed_uint3": case(
        parameters="constant packed_uint3& size [[buffer(2)]],",
        value="size[0]",
        host="Three size{n, 1, 1}; enc->setBytes(&size, sizeof size, 2);",
    ),
    "count_given_for_bytes": case(
        r"error\[binding-mismatch\] .*reads `taps` at buffer\(2\) up to byte \d+, and the host passes 8",
        parameters="constant float* taps [[buffer(2)]],",
        value="taps[i % 8]",
        host="float taps[8] = {}; enc->setBytes(taps, 8, 2);",
    ),
    "slot_31": case(r"error\[binding-mismatch\] buffer\(31\) is bound", host="enc->setBuffer(x, 0, 31);"),
    "slot_after_an_acceleration_structure": case(
        r"error\[binding-mismatch\] .*`x` at buffer\(3\)",
        parameters="raytracing::primitive_acceleration_structure scene, device const float* x,",
        value="x[i]",
        host="enc->setBuffer(x, 0, 2);",
    ),
    "offset_in_halves": case(
        r"error\[binding-mismatch\] .*at byte 2, which is no multiple of 4",
        parameters=X,
        value="x[i]",
        host="enc->setBuffer(x, 2 * n, 2);",
    ),
    "offset_from_a_caller": case(parameters=X, value="x[i]", host="enc->setBuffer(x, bytes + 4 * n, 2);"),
    "struct_of_parameters": case(
        r"error\[binding-mismatch\] .*`gain` at buffer\(3\)",
        parameters="Inputs in,",
        value="in.x[i] * in.gain",
        host="enc->setBuffer(x, 0, 2);",
    ),
    "unsigned_for_a_signed_constant": case(
        r"error\[binding-mismatch\] .*`STEP` is `int` in the kernel, and is set as `uint`",
        value="STEP",
        constants="uint32_t step = 2; values->setConstantValue(&step, MTL::DataTypeUInt, NS::UInteger(1));",
    ),
    "unbound_sampler": case(
        r"error\[binding-mismatch\] .*`linear` at sampler\(0\)",
        parameters="texture2d<float> image, sampler linear,",
        value="image.sample(linear, float2(i)).x",
        host="enc->setTexture(image, 0);",
    ),
    "texture_that_may_be_absent": case(
        parameters="texture2d<float> image,", value="is_null_texture(image) ? 0 : image.get_width()"
    ),
    "level_past_the_last": case(
        r"error\[binding-mismatch\] .*reads mip level 2 of `image`, whose last is 0",
        parameters="texture2d<float> image,",
        value="image.read(uint2(0), 2).x",
        host="""auto* shape = MTL::TextureDescriptor::texture2DDescriptor(MTL::PixelFormatRGBA8Unorm, 8, 8, false);
                enc->setTexture(library->device()->newTexture(shape), 0);""",
    ),
    "level_of_a_texture_from_outside": case(
        parameters="texture2d<float> image,", value="image.read(uint2(0), 2).x", host="enc->setTexture(image, 0);"
    ),
    "store_through_an_argument_buffer": case(
        r"error\[grid-overrun\] .*`to.other`",
        parameters="constant Pointers& to [[buffer(2)]],",
        body="to.other[i] = 0;",
        host="""Pointers to{library->device()->newBuffer(4 * n, MTL::ResourceStorageModeShared)->gpuAddress()};
                enc->setBytes(&to, sizeof to, 2);""",
    ),
    "store_through_an_encoded_pointer": case(
        r"error\[grid-overrun\] .*`to.other`",
        parameters="constant Pointers& to [[buffer(2)]],",
        body="to.other[i] = 0;",
        host="""auto* arguments = library->newFunction(ns(__func__))->newArgumentEncoder(2);
                arguments->setArgumentBuffer(x, 0);
                arguments->setBuffer(library->device()->newBuffer(4 * n, MTL::ResourceStorageModeShared), 0, 0);
                enc->setBuffer(x, 0, 2);""",
    ),
    "position_in_16_bits": case(r"error\[index-overflow\] `i` reaches 65536", position="ushort"),
    "limit_lowered_by_the_attribute": case(
        before="[[max_total_threads_per_threadgroup(128)]]", host="threads = pipeline->maxTotalThreadsPerThreadgroup();"
    ),
    "shape_that_is_not_required": case(
        r"error\[threadgroup-size\] 64 × 1 × 1 threads .* requires 8 × 8 × 1",
        before="[[required_threads_per_threadgroup(8, 8, 1)]]",
    ),
    "promise_of_whole_simd_groups": case(
        r"error\[threadgroup-size\] 48 threads .* promised whole SIMD groups", host=DESCRIBED + "threads = 48;"
    ),
    "promise_that_is_kept": case(host=DESCRIBED),
    "byte_into_half_a_table": case(
        r"warning\[threadgroup-memory\] .*`s`",
        parameters="device const uchar* codes [[buffer(2)]],",
        body=SHARED,
        value="s[codes[i]]",
        host="enc->setBuffer(x, 0, 2);",
    ),
    "tree_of_sums": case(
        body=SHARED
        + """for (uint half_ = 32; half_ > 0; half_ /= 2) {
               if (t < half_) s[t] += s[t + half_];
               threadgroup_barrier(mem_flags::mem_threadgroup);
             }""",
        value="s[0]",
    ),
    "index_that_the_host_wrote": case(r"error\[threadgroup-memory\] .*`s`", **INDEXED, host=WRITTEN),
    "index_that_an_earlier_kernel_replaces": case(**INDEXED, host=WRITTEN + REPLACED),
    "read_before_an_array": case(r"error\[.*\] .*`s`", body=SHARED, value="s[int(t) - 1]"),
    "read_within_an_array": case(body=SHARED, value="t > 0 ? s[t - 1] : 0"),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, host, kernels = tmp_path_factory.mktemp("limits"), HOST, PRELUDE
    plain = dict.fromkeys(("constants", "host", "before", "parameters", "body"), "") | {
        "position": "uint",
        "value": "1",
    }
    for name, (_, parts) in CASES.items():
        filled = plain | parts | {"name": name, "fetch": ", values, &error" if "constants" in parts else ""}
        host, kernels = host + LAUNCH.format(**filled), kernels + KERNEL.format(**filled)
    (folder / "host.cpp").write_text(dedent(host))
    (folder / "kernels.metal").write_text(kernels)
    return gridcheck.check(folder, jobs=1, cache=False)


@pytest.mark.parametrize("name", CASES)
def test_a_launch(report, name):
    (launch,) = (each for each in report.launches if name in each.kernels)
    found = [f"{each.severity}[{each.rule}] {each.message}" for each in report.findings if name in each.kernels]
    if said := CASES[name][0]:
        assert any(re.match(said, text) for text in found), (found, launch.reason)
    else:
        assert (found, launch.status, launch.checks["binding-mismatch"]) == ([], "proved", "proved")


def test_a_fault_in_a_binding_is_cited_at_that_binding(report):
    (finding,) = (each for each in report.findings if each.function == "offset_in_halves")
    (launch,) = (each for each in report.launches if each.function == "offset_in_halves")
    assert (finding.path, finding.line) == ("host.cpp", launch.line - 1)


def test_a_witness_keeps_a_product_above_its_factors(tmp_path):
    host = """if (dims[0] < 1 || dims[0] > 9 || n > dims[0]) return;
      int count = std::accumulate(dims.begin(), dims.end(), 1, std::multiplies<int>());
      if (count < 1 || count > 99) return;
      enc->setBuffer(library->device()->newBuffer(4 * count, MTL::ResourceStorageModeShared), 0, 0);"""
    parts = dict.fromkeys(("constants", "before", "parameters", "body", "fetch"), "") | {"name": "fill", "host": host}
    (tmp_path / "host.cpp").write_text(HOST + LAUNCH.format(**parts))
    (tmp_path / "kernels.metal").write_text(PRELUDE + KERNEL.format(**parts, position="uint", value="1"))
    report = gridcheck.check(tmp_path, jobs=1, cache=False)
    assert not report.findings
    assert "product of a container" in report.launches[0].reason
