"""Valid Metal must parse without an error, and constants and layouts must have Metal's values."""

import pytest

from gridcheck.frontend.metal.session import MetalSession
from gridcheck.frontend.metal.sources import Part, metal_sources
from gridcheck.ir.printer import format_function
from gridcheck.project.discovery import discover

LAYOUTS = {
    "half": (2, 2),
    "bfloat": (2, 2),
    "size_t": (8, 8),
    "bool3": (4, 4),
    "uchar2": (2, 2),
    "half3": (8, 8),
    "float3": (16, 16),
    "long4": (32, 32),
    "packed_float3": (12, 4),
    "packed_half4": (8, 2),
    "atomic_uint": (4, 4),
    "float3x3": (48, 16),
    "half2x4": (16, 8),
    "float4x2": (32, 8),
    "array<short, 3>": (6, 2),
    "vec<half, 8>": (16, 16),
    "Mixed": (48, 16),
    "Pair": (16, 8),
    "Nested": (16, 8),
}
CONSTANTS = [
    "min(3, 5) == 3 && max(3u, 5u) == 5 && clamp(9, 0, 4) == 4 && abs(-2) == 2 && select(1, 2, true) == 2",
    "popcount(0xF0u) == 4 && clz(ushort(1)) == 15 && ctz(0u) == 32",
    "numeric_limits<short>::min() == -32768 && numeric_limits<ulong>::max() == ~0UL && numeric_limits<bool>::max()",
    "uint3(uint2(1, 2), 3).y == 2 && int4(7).w == 7 && short2(float2(1.5f, 2.5f)).y == 2",
    "is_same_v<decltype(1.0), float> && is_same_v<decltype(1.0h), half> && !is_same_v<half, bfloat>",
    "is_same_v<decltype(min(short(), short())), short> && is_same_v<decltype(exp(half2())), half2>",
    "is_same_v<decltype(float2() < 1), bool2> && is_same_v<decltype(dot(half4(), half4())), half>",
    "is_same_v<decltype(1.0bf), bfloat> && numeric_limits<half>::denorm_min() == 0x1p-24f",
    "is_same_v<int64_t, long> && is_signed_v<char> && is_floating_point_v<half> && is_floating_point_v<bfloat>",
]
BODIES = [
    "float4 v = 0; v.xy = v.wz * 2; v.rgb += float3(1); v[i] = -v.a; half4 h = half4(v); v = (float4)h / 3.0h;",
    "device packed_float3* p = (device packed_float3*)o; float3 v = p[0] * p[1] + float3(1); p[2] = v; p[3] += v;",
    "uint4 q = as_type<uint4>(float4(o[0])) >> uint4(0, 4, 8, 12) & 0xF;"
    "o[0] = any(q != 0) ? q.x : length(float3(q.xyz));",
    "float4x4 m(1.0f); float4 v = m * float4(1) * m; m = transpose(m * m) * 2; m[1][2] = v.x;"
    "float2x2 n = {{1, 2}, {3, 4}};",
    "o[0] = fast::exp(o[1]) + precise::tanh(1.0h) + pow(2, o[2]) + fma(o[0], 2, 1) + mix(0.f, 1.f, .5f) + M_PI_F;",
    "o[0] = simd_sum(o[1]) + simd_shuffle_down(o[2], 1) + quad_max(1.f) + popcount(ulong(simd_ballot(i > 0)));",
    "threadgroup float t[64]; threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device); t[i] = 0;",
    "threadgroup atomic_int n; atomic_store_explicit(&n, 0u, memory_order_relaxed);"
    "atomic_fetch_add_explicit((volatile device atomic<float>*)o, 1, memory_order_relaxed);",
    "simdgroup_float8x8 a, c = make_filled_simdgroup_matrix<float, 8>(0.f); simdgroup_load(a, o, 8, 0, true);"
    "simdgroup_multiply_accumulate(c, a, a, c); c.thread_elements()[0] *= 2; simdgroup_store(c, o + i);",
    "constexpr sampler s(coord::pixel, filter::linear); texture2d<half, access::read_write> t;"
    "t.write(t.read(ushort2(0)) + t.sample(s, float2(0), level(0)), uint2(t.get_width(), 0));",
    "auto t = tensor(o, dextents<int, 2>(4, 4)); constexpr auto d = mpp::tensor_ops::matmul2d_descriptor(8, 8);"
    "mpp::tensor_ops::matmul2d<d, execution_simdgroups<4>> op; auto s = t.slice(0, 4); op.run(s, s, t);",
    "constexpr float root = sqrt(2.0f); constexpr uint2 both = uint2(1, 2) * 2; o[both.x] = root;",
    "[[unroll]] for (int j = 0; j < 2; ++j) { [[maybe_unused]] int k = j; } o[0] = 1e-3h + 2.bf;",
    "raytracing::intersection_query<> q; q.next(); MTLDispatchThreadgroupsIndirectArguments a;"
    "a.threadgroupsPerGrid[0] = q.get_committed_primitive_id(); rgba8unorm<half4> p = half4(0);",
    "raytracing::intersector<> caster; raytracing::primitive_acceleration_structure scene;"
    "o[0] = caster.intersect(raytracing::ray(), scene).distance;",
]
OVERLOADS = {
    "free": "float get(device float* p) { return *p; }\nfloat get(threadgroup float* q) { return *q; }",
    "declared first": "float get(device float* p);\nfloat get(thread float* p);\n"
    "float get(thread float* p) { return *p; }\nfloat get(device float* p) { return *p; }",
    "in a macro": "#define GET(space) float get(space float* p) { return *p; }\n"
    "GET(device) GET(thread) GET(threadgroup)",
    "named by a macro": "#define ONE(name, space) float name(space float* p) { return *p; }\n"
    "#define ALL(name) ONE(name, device) ONE(name, thread)\nALL(get)",
    "methods": "struct S { S() thread {} S() constant {}\nfloat at(float x) thread { return x; }\n"
    "float at(float x) device { return x; }\nauto to(float x) const thread -> float { return x; }\n"
    "auto to(float x) const threadgroup -> float { return x; } };\n#define get(p) S().to(S().at(*p))",
    "traits": "template <class T> struct E;\ntemplate <class T> struct E<thread T*> { typedef T type; };\n"
    "template <class T> struct E<device T*> { typedef T type; };\n"
    "template <class P> typename E<P>::type get(P p) { return *p; }",
}


@pytest.fixture
def parse(tmp_path):
    def parse(source):
        (tmp_path / "k.metal").write_text("#include <metal_stdlib>\nusing namespace metal;\n" + source)
        tree = discover(tmp_path)
        parsed = MetalSession(metal_sources(tree), [Part(tree.kernel_files[0])], {}).parse()
        assert [(error.at.line, error.message) for error in parsed.errors] == []
        return {function.name: function for function in parsed.unit.functions()}

    return parse


def test_layouts(parse):
    records = "struct Mixed { char a; float3 b; packed_half3 c; }; struct Pair { float2 a, b; };\n"
    records += "struct Nested { uint2 a; packed_uint2 b; };\n"
    body = ", ".join(f"sizeof({name}), alignof({name})" for name in LAYOUTS)
    (declaration,) = parse(records + f"void f() {{ ulong all[] = {{{body}}}; }}")["f"].body.block.statements
    numbers = [item.value for _, item in declaration.value.items]
    assert dict(zip(LAYOUTS, zip(numbers[::2], numbers[1::2], strict=True), strict=True)) == LAYOUTS


@pytest.mark.parametrize("condition", CONSTANTS)
def test_constants(parse, condition):
    assert "f" in parse(f"void f() {{ static_assert({condition}); }}")


@pytest.mark.parametrize("body", BODIES)
def test_library(parse, body):
    function = parse(f"kernel void k(device float* o, uint i [[thread_position_in_grid]]) {{ {body} }}")["k"]
    assert function.body.damage == ()
    assert "unsupported" not in format_function(function).lower()


@pytest.mark.parametrize("declarations", OVERLOADS.values(), ids=OVERLOADS)
def test_overloads_on_address_space_keep_a_body(parse, declarations):
    function = parse(declarations + "\nfloat f(device float* p) { return get(p); }")["f"]
    (statement,) = function.body.block.statements
    assert statement.value.function.body.block.statements
    assert "address_space_overload" not in statement.value.function.attributes


def test_overloads_with_different_bodies_are_marked(parse):
    source = "int get(device int* p) { return p[0]; }\nint get(thread int* p) { return p[1]; }\n"
    (statement,) = parse(source + "int f(thread int* p) { return get(p); }")["f"].body.block.statements
    assert "address_space_overload" in statement.value.function.attributes


def test_a_projects_own_overloads_win(parse):
    source = "template <typename T> T exp(T x) { return x; }\ninline int min(int a, int b) { return a; }\n"
    (statement,) = parse(source + "int f(int x) { return min(exp(x), 1); }")["f"].body.block.statements
    assert not statement.value.function.library
    assert not statement.value.arguments[0].function.library


def test_half_widens_to_float_and_never_to_bfloat(parse):
    source = """float lg(float x) { return x; }
    bfloat lg(bfloat x) { return x; }
    struct Code { operator bfloat() thread { return 1; }
                  operator float() thread { return 2; } };
    float f(half x) { return lg(x); }
    half g() { return half(Code()); }"""
    functions = parse(source)
    assert functions["f"].body.block.statements[0].value.function.result.size == 4
    assert "operator float" in format_function(functions["g"])


def test_shared_headers(parse):
    assert "f" in parse(
        "#include <simd/simd.h>\nvoid f(vector_float3 a, simd_uint2 b, matrix_float4x4 c, simd::int2 d) {}"
    )


def test_bfloat_is_a_type_of_its_own_and_packed_vectors_align_to_a_lane(parse):
    function = parse("half f(bfloat x, packed_float4 packed, float4 whole) { return half(x); }")["f"]
    assert format_function(function).startswith("f16 f(bf16 x,")
    assert "cast<f16>(x)" in format_function(function)
    assert [type_.alignment for type_ in function.parameter_types] == [2, 4, 16]
