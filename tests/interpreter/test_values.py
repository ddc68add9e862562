import numpy as np
import pytest
from sample_kernels import compiled, dispatch

from gridcheck.interpreter.buffers import Buffer, Texels
from gridcheck.interpreter.dispatch import RunLimits
from gridcheck.interpreter.examine import examine
from gridcheck.interpreter.execute import execute
from gridcheck.interpreter.stop import Stop, TooLarge

LANES = np.arange(64)
ROWS = LANES.reshape(2, 32)
X = (LANES * 0.37 - 9).astype(np.float32)
HELPERS = """
struct Pair { int a = 7; short b; int sum() const { return a + b; } };
struct Counter : Pair {
  thread int& total;
  Counter(thread int& t, short x) : total(t) { b = x; }
  void add() { total += sum(); }
};
struct Scoped { thread int* p; ~Scoped() { *p += 5; } };
union Word { float f; uchar bytes[4]; };
constant int table[4] = {5, 6, 7, 8};
constant int scale [[function_constant(0)]];
constant int absent [[function_constant(1)]];
constant int twice = scale * 2;
int first_factor(int n) { for (int d = 2; d < n; ++d) { if (n % d == 0) return d; } return n; }
template <int (*F)(int)> int through(int n) { return F(n); }
"""


def first_factor(n):
    return next((d for d in range(2, n) if n % d == 0), n)


# The body of a function of a thread's index `i` and a float `x`, and what it returns for each of 64 threads.
CASES = {
    "return (i - 20) / 3 * 100 + (i - 20) % 3;": np.trunc((LANES - 20) / 3) * 100 + np.fmod(LANES - 20, 3),
    "return (uint(i) - 1u) >> 28;": np.where(LANES == 0, 15, 0),
    "uchar c = 250; c += i; return c;": (250 + LANES) % 256,
    "return char(i * 5) >> 1;": (LANES * 5).astype(np.int8) >> 1,
    "return int(x) + int(uint(-1.0f));": np.trunc(X),
    "return half(x * 100.3f);": (X * np.float32(100.3)).astype(np.float16),
    "return bfloat(257.0f + i);": np.round((257 + LANES) / 2) * 2,
    "return as_type<uint>(x) >> 23;": X.view(np.uint32) >> 23,
    "return as_type<half2>(0x40003c00u).y + as_type<uchar4>(i << 8).y;": 2 + LANES,
    "Word w; w.f = 1.0f; w.bytes[3] = 0x40; return w.f;": 4,
    "int n = 0; for (int k = 0; k < i; ++k) { if (k % 2) continue; if (k > 9) break; n += k; } return n;": [
        sum(k for k in range(min(i, 10)) if k % 2 == 0) for i in range(64)
    ],
    "return through<first_factor>(i);": [first_factor(i) for i in range(64)],
    "int n = 0; switch (i % 4) { case 0: ++n; case 1: n += 2; break; case 2: return 9; default: n = 7; } return n;": (
        np.array([3, 2, 9, 7])[LANES % 4]
    ),
    "int n = i; do { n -= 10; } while (n > 0); return n;": np.where(LANES == 0, -10, (LANES - 1) % 10 - 9),
    "int a[4] = {1, 2}; a[i % 4] += 10; int n = 0; for (int v : a) n = n * 2 + v; return n;": 16 + (80 >> LANES % 4),
    "int a = 1, b = 2; thread int* p = i % 2 ? &a : &b; *p = 5; return a * 10 + b;": np.where(LANES % 2, 52, 15),
    "int t = 1; Counter c(t, i); c.add(); c.add(); return t;": 15 + 2 * LANES,
    "int n = i; { Scoped s{&n}; n *= 2; } return n;": 2 * LANES + 5,
    "int n = 1, k = i; auto f = [&n, k](int m) { n += k * m; }; k = 0; f(2); return n;": 1 + 2 * LANES,
    "return table[i % 4] + twice + is_function_constant_defined(absent);": 5 + LANES % 4 + 6,
    "float4 v = float4(float2(1, 2), x, 4); v.wx += v.yz; return dot(v, float4(1, 10, 100, 1000));": 6021 + 101 * X,
    "int2 v = select(int2(1), int2(i, 5), int2(i, 0) > 3); return v.x + v.y * all(v > 0);": np.where(
        LANES > 3, LANES, 1
    )
    + 1,
    "float2x2 m(float2(1, 2), float2(3, x)); m *= 2.0f; return (transpose(m) * float2(1, 10)).y;": 6 + 20 * X,
    "return fma(exp(x / 4), 2.0f, clamp(x, -1.0f, 1.0f)) + max(NAN, 1.0f);": np.exp(X / 4) * 2 + np.clip(X, -1, 1) + 1,
    "return popcount(i) + extract_bits(uint(i), 2, 2) * 10 + mulhi(uint(i), 1u << 31) * 100;": [
        i.bit_count() + (i >> 2 & 3) * 10 + i // 2 * 100 for i in range(64)
    ],
    "return pack_float_to_unorm4x8(unpack_unorm4x8_to_float(i * 259u));": LANES * 259,
    "return i % 2 ? simd_sum(i) : 0;": np.where(LANES % 2, ROWS[:, 1::2].sum(axis=1).repeat(32), 0),
    "return simd_prefix_exclusive_sum(i) + quad_max(i);": (ROWS.cumsum(axis=1) - ROWS).ravel() + (LANES | 3),
    "return simd_shuffle_down(i, 3) + simd_shuffle_xor(i, 1) * 100;": np.where(LANES % 32 < 29, LANES + 3, LANES)
    + (LANES ^ 1) * 100,
    "return simd_broadcast_first(i) + ulong(simd_ballot(i % 32 < 3));": LANES // 32 * 32 + 7,
}
OTHERS = """
kernel void product(device const float* a, device const half* b, device float* c) {
  simdgroup_float8x8 left, sum(2.0f);
  simdgroup_half8x8 right;
  simdgroup_load(left, a, 16, ulong2(8, 0));
  simdgroup_load(right, b, 8, ulong2(0), true);
  simdgroup_multiply_accumulate(sum, left, right, sum);
  simdgroup_store(sum, c, 8);
}
kernel void tickets(device atomic_uint* next, device uint* drawn, device atomic_uint* total,
                    uint i [[thread_position_in_grid]]) {
  threadgroup atomic_uint local;
  atomic_store_explicit(&local, 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  drawn[i] = atomic_fetch_add_explicit(next + i % 2, 1, memory_order_relaxed) * 100
      + atomic_fetch_add_explicit(&local, 1, memory_order_relaxed);
  uint seen = atomic_load_explicit(total, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(total, &seen, seen + i, memory_order_relaxed, memory_order_relaxed)) {}
}
kernel void places(device uint* out, uint2 at [[thread_position_in_grid]], uint flat [[thread_index_in_threadgroup]],
                   uint2 size [[threads_per_threadgroup]]) { out[at.y * 5 + at.x] = flat + 100 * size.x; }
kernel void blur(texture2d<float> in, texture2d<half, access::write> out, uint2 at [[thread_position_in_grid]]) {
  constexpr sampler s(coord::pixel, filter::linear);
  out.write(half4(in.sample(s, float2(at) + float2(1, 0.5)) + in.read(at) * in.get_width()), at);
}
struct Bundle { constant uint& step [[buffer(1)]]; device uint* out; uint i [[thread_position_in_grid]]; };
kernel void bundled(Bundle b) { b.out[b.i] = b.i * b.step; }
kernel void tensors(device float* a, device float* b, device float* c, constant int& k) {
  auto left = tensor(a, dextents<int, 2>(k, 3)), right = tensor(b, dextents<int, 2>(5, k));
  mpp::tensor_ops::matmul2d<mpp::tensor_ops::matmul2d_descriptor(8, 8, 4), execution_simdgroups<1>> product;
  auto tile = product.get_destination_cooperative_tensor<decltype(left), decltype(right), float>();
  product.run(left, right, tile);
  tile.store(tensor(c, dextents<int, 2>(5, 3)));
}
kernel void by_element(device float* a, device float* b, device float* c) {
  auto left = tensor(a, dextents<int, 2>(4, 3)), right = tensor(b, dextents<int, 2>(5, 4));
  mpp::tensor_ops::matmul2d<mpp::tensor_ops::matmul2d_descriptor(3, 5, 4), execution_simdgroups<1>> product;
  auto tile = product.get_destination_cooperative_tensor<decltype(left), decltype(right), float>();
  product.run(left, right, tile);
  for (ushort e = 0; e < tile.get_capacity(); ++e) {
    if (!tile.is_valid_element(e)) continue;
    auto at = tile.get_multidimensional_index(e);
    c[at[1] * 5 + at[0]] = tile[e];
  }
}
kernel void spin(device atomic_uint* flag) { while (!atomic_load_explicit(flag, memory_order_relaxed)) {} }
kernel void far(device float* out) { out[1ul << 36] = 1; }
kernel void unmodelled(device float* out) {
  out[0] = dfdx(out[0]);
}
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    cases = "".join(
        f"float f{n}(int i, float x) {{ {body} }}\n"
        f"kernel void k{n}(device const float* x, device float* y, uint i [[thread_position_in_grid]]) "
        f"{{ y[i] = f{n}(i, x[i]); }}\n"
        for n, body in enumerate(CASES)
    )
    return compiled(tmp_path_factory.mktemp("values"), HELPERS + cases + OTHERS)


@pytest.mark.parametrize(("number", "body"), list(enumerate(CASES)))
@pytest.mark.parametrize("known", [True, False])
def test_the_language_and_its_library(kernels, number, body, known):
    x, y = Buffer.holding("x", X), Buffer.blank("y", 256)
    x.guessed = not known  # so both sides of each branch on it are followed
    execute(dispatch(kernels[f"k{number}"], 1, 64, x, y, constants={0: np.int32(3).tobytes()}))
    np.testing.assert_allclose(y.data.view(np.float32), CASES[body], rtol=1e-6, atol=1e-4)


def test_simdgroup_matrices(kernels):
    random = np.random.default_rng(0)
    a, b, c = random.random((8, 16), np.float32), random.random((8, 8)).astype(np.float16), Buffer.blank("c")
    execute(dispatch(kernels["product"], 1, 32, a, b, c))
    np.testing.assert_allclose(c.data[:256].view(np.float32).reshape(8, 8), a[:, 8:] @ b.T + 2 * np.eye(8), rtol=1e-5)


@pytest.mark.parametrize("lanes", [32, 4096])
def test_atomics_take_turns(kernels, lanes):
    drawn, total = Buffer.blank("drawn", 256), Buffer.holding("total", bytes(4))
    execute(dispatch(kernels["tickets"], 2, 32, bytes(8), drawn, total), RunLimits(lanes=lanes))
    assert drawn.data.view(np.uint32).tolist() == (LANES // 2 * 100 + LANES % 32).tolist()
    assert total.data.view(np.uint32)[0] == LANES.sum()


def test_the_last_threadgroups_of_a_grid_of_threads_are_smaller(kernels):
    out = Buffer.blank("out", 40)
    execute(dispatch(kernels["places"], (5, 2), (3, 2), out, counts_threads=True))
    assert out.data.view(np.uint32).tolist() == [300, 301, 302, 200, 201, 303, 304, 305, 202, 203]


def test_a_struct_of_parameters(kernels):
    out = Buffer.blank("out", 12)
    execute(dispatch(kernels["bundled"], 1, 3, out, 5))
    assert out.data.view(np.uint32).tolist() == [0, 5, 10]


def test_a_tensor_product_is_cut_to_its_tensors_but_for_a_fixed_depth(kernels):
    a, b, c = X[:12].reshape(3, 4), X[:20].reshape(4, 5), Buffer.blank("c", 60)
    assert examine(dispatch(kernels["tensors"], 1, 32, a, b, c, 4)).faults == []
    np.testing.assert_allclose(c.data.view(np.float32).reshape(3, 5), a @ b, rtol=1e-5)
    (fault,) = examine(dispatch(kernels["tensors"], 1, 32, a, b, c, 3)).faults
    assert fault.message == "a product sums over 4 terms where its tensor has 3 left"


def test_a_product_can_be_stored_element_by_element(kernels):
    a, b, c = X[:12].reshape(3, 4), X[:20].reshape(4, 5), Buffer.blank("c", 60)
    assert examine(dispatch(kernels["by_element"], 1, 32, a, b, c)).faults == []
    np.testing.assert_allclose(c.data.view(np.float32).reshape(3, 5), a @ b, rtol=1e-5)


def test_textures(kernels):
    texels, out = np.array([1, 3, 7], np.float32).repeat(4), Buffer.blank("out")
    textures = {0: Texels(Buffer.holding("in", texels), (3, 1, 1)), 1: Texels(out, (3, 1, 1))}
    execute(dispatch(kernels["blur"], 1, 3, textures=textures))
    assert out.data[:48].view(np.float32)[::4].tolist() == [2 + 3, 5 + 9, 7 + 21]


def test_a_run_stops_at_its_limits_and_at_what_has_no_model(kernels):
    with pytest.raises(TooLarge, match="limit of 500 steps"):
        execute(dispatch(kernels["spin"], 1, 1, 0), RunLimits(steps=500))
    with pytest.raises(TooLarge, match="`out` would take"):
        execute(dispatch(kernels["far"], 1, 1, Buffer.blank("out")))
    with pytest.raises(Stop, match="metal::dfdx has no model") as stop:
        execute(dispatch(kernels["unmodelled"], 1, 1, 0))
    assert stop.value.at.line == kernels["unmodelled"].at.line + 1
    with pytest.raises(Stop, match="not bound"):
        execute(dispatch(kernels["far"], 1, 1))
