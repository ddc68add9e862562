// Affine quantized matmul. A threadgroup of WM x WN simdgroups computes BM x BN outputs, BK deep at a time.
#include "qmm_args.h"
#include "qmm_loaders.h"
#include "simd_tile.h"

// Sixteen bytes after each staged row spread a fragment's rows over the memory banks.
#define GCK_PADDED(T, columns) ((columns) + 16 / int(sizeof(T)))

namespace gck {

// Each lane converts and stores the sums that it holds, so the output needs no threadgroup memory and no barrier.
template <typename T, int DOWN, int ACROSS, bool ALIGNED_N>
inline void store_sums(thread SimdTile<DOWN, ACROSS>& tile, device T* y, int row0, int column0, int M, int N,
                       int lane) {
  GCK_UNROLL for (int i = 0; i < DOWN; ++i) {
    const int row = row0 + i * 8 + fragment_row(lane);
    GCK_UNROLL for (int j = 0; j < ACROSS; ++j) {
      const float2 sums = tile.own_sums(i, j);
      GCK_UNROLL for (int e = 0; e < 2; ++e) {
        const int column = column0 + j * 8 + fragment_column(lane) + e;
        if (row < M && (ALIGNED_N || column < N)) {
          y[long(row) * N + column] = T(sums[e]);
        }
      }
    }
  }
}

}  // namespace gck

// y[M, N] = x[M, K] * transpose(w[N, K])
template <typename T, int GROUP, int BITS, int BM, int BN, int BK, int WM, int WN, bool ALIGNED_N>
kernel void gck_qmm_t(device const uchar* w [[buffer(0)]],
                      device const T* scales [[buffer(1)]],
                      device const T* biases [[buffer(2)]],
                      device const T* x [[buffer(3)]],
                      device T* y [[buffer(4)]],
                      constant gck::QmmArgs& args [[buffer(5)]],
                      uint3 tg [[threadgroup_position_in_grid]],
                      uint tid [[thread_index_in_threadgroup]],
                      uint sg [[simdgroup_index_in_threadgroup]],
                      uint lane [[thread_index_in_simdgroup]]) {
  static_assert(BM % (8 * WM) == 0 && BN % (8 * WN) == 0, "each simdgroup needs whole 8 x 8 fragments");
  constexpr int THREADS = WM * WN * GCK_SIMD_WIDTH;
  constexpr int SM = BM / WM;
  constexpr int SN = BN / WN;
  constexpr int STRIDE = GCK_PADDED(T, BK);
  threadgroup vec<T, 4> x_block[BM * STRIDE / 4];
  threadgroup vec<T, 4> w_block[BN * STRIDE / 4];

  const int m0 = int(tg.y) * BM;
  const int n0 = int(tg.x) * BN;
  const int sm = int(sg) / WN * SM;
  const int sn = int(sg) % WN * SN;
  const int valid_m = min(BM, args.M - m0);
  const int valid_n = ALIGNED_N ? BN : min(BN, args.N - n0);

  const gck::InputLoader<T, BM, BK, STRIDE, THREADS> inputs{x + (long(tg.z) * args.M + m0) * args.K, args.K};
  gck::WeightLoader<T, BN, BK, STRIDE, THREADS, GROUP, BITS> weights{w, scales, biases, args.K};
  weights.skip_rows(long(tg.z) * args.weight_step * args.N + n0);
  const gck::Staged<T> a{reinterpret_cast<threadgroup const T*>(x_block) + sm * STRIDE, STRIDE, 8 * STRIDE, 8};
  const gck::Staged<T> b{reinterpret_cast<threadgroup const T*>(w_block) + sn * STRIDE, STRIDE, 8 * STRIDE, 8};

  gck::SimdTile<SM / 8, SN / 8> tile;
  tile.clear();
  for (int k = 0; k < args.K; k += BK) {
    inputs.load_rows(x_block, k, int(tid), valid_m);
    if (valid_n == BN) {
      weights.load_full(w_block, k, int(tid));
    } else {
      weights.load_edge(w_block, k, int(tid), int2(BK, valid_n));
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    tile.template add_product<T, BK, true>(a, b);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  gck::store_sums<T, SM / 8, SN / 8, ALIGNED_N>(tile, y + long(tg.z) * args.M * args.N, m0 + sm, n0 + sn,
                                                args.M, args.N, int(lane));
}

// y[M, N] = x[M, K] * w[K, N]. Groups run along N, so BN divides N; K may be anything.
template <typename T, int GROUP, int BITS, int BM, int BN, int BK, int WM, int WN>
kernel void gck_qmm_n(device const uchar* w [[buffer(0)]],
                      device const T* scales [[buffer(1)]],
                      device const T* biases [[buffer(2)]],
                      device const T* x [[buffer(3)]],
                      device T* y [[buffer(4)]],
                      constant gck::QmmArgs& args [[buffer(5)]],
                      uint3 tg [[threadgroup_position_in_grid]],
                      uint tid [[thread_index_in_threadgroup]],
                      uint sg [[simdgroup_index_in_threadgroup]],
                      uint lane [[thread_index_in_simdgroup]]) {
  static_assert(BM % (8 * WM) == 0 && BN % (8 * WN) == 0, "each simdgroup needs whole 8 x 8 fragments");
  constexpr int THREADS = WM * WN * GCK_SIMD_WIDTH;
  constexpr int SM = BM / WM;
  constexpr int SN = BN / WN;
  constexpr int X_STRIDE = GCK_PADDED(T, BK);
  constexpr int W_STRIDE = GCK_PADDED(T, BN);
  threadgroup vec<T, 4> x_block[BM * X_STRIDE / 4];
  threadgroup vec<T, 4> w_block[BK * W_STRIDE / 4];

  const int m0 = int(tg.y) * BM;
  const int n0 = int(tg.x) * BN;
  const int sm = int(sg) / WN * SM;
  const int sn = int(sg) % WN * SN;
  const int valid_m = min(BM, args.M - m0);

  const gck::InputLoader<T, BM, BK, X_STRIDE, THREADS> inputs{x + (long(tg.z) * args.M + m0) * args.K, args.K};
  gck::WeightLoader<T, BK, BN, W_STRIDE, THREADS, GROUP, BITS> weights{w, scales, biases, args.N};
  weights.skip_rows(long(tg.z) * args.weight_step * args.K);
  threadgroup T* x_elements = reinterpret_cast<threadgroup T*>(x_block);
  const gck::Staged<T> a{x_elements + sm * X_STRIDE, X_STRIDE, 8 * X_STRIDE, 8};
  const gck::Staged<T> b{reinterpret_cast<threadgroup const T*>(w_block) + sn, W_STRIDE, 8, 8 * W_STRIDE};

  gck::SimdTile<SM / 8, SN / 8> tile;
  tile.clear();
  for (int k = 0; k < args.K; k += BK) {
    const int valid_k = min(BK, args.K - k);
    if (valid_k == BK && args.K % 4 == 0) {
      inputs.load_rows(x_block, k, int(tid), valid_m);
    } else {
      inputs.load_edge(x_elements, k, int(tid), int2(valid_k, valid_m));
    }
    if (valid_k == BK) {
      weights.load_full(w_block, n0, int(tid));
    } else {
      weights.load_edge(w_block, n0, int(tid), int2(BN, valid_k));
    }
    weights.skip_rows(BK);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    tile.template add_product<T, BK, false>(a, b);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  gck::store_sums<T, SM / 8, SN / 8, true>(tile, y + long(tg.z) * args.M * args.N, m0 + sm, n0 + sn,
                                           args.M, args.N, int(lane));
}

// gck_qmm_t for a single row, which in a tile would be mostly padding. No weight is dequantized: a lane sums
// code * x over sixteen codes and then applies their scale and bias. Each of SG simdgroups takes BN / SG weight rows.
template <typename T, int GROUP, int BITS, int BN, int SG>
kernel void gck_qmv(device const uchar* w [[buffer(0)]],
                    device const T* scales [[buffer(1)]],
                    device const T* biases [[buffer(2)]],
                    device const vec<T, 4>* x [[buffer(3)]],
                    device T* y [[buffer(4)]],
                    constant gck::QmmArgs& args [[buffer(5)]],
                    uint3 tg [[threadgroup_position_in_grid]],
                    uint sg [[simdgroup_index_in_threadgroup]],
                    uint lane [[thread_index_in_simdgroup]]) {
  constexpr int SN = BN / SG;
  constexpr int RUNS = 2;  // Of eight codes.
  static_assert(BN % SG == 0 && GROUP % (8 * RUNS) == 0, "a lane's codes must lie within one group");

  const int n0 = int(tg.x) * BN + int(sg) * SN;
  if (n0 >= args.N) {
    return;
  }
  const long row = long(tg.z) * args.M + int(tg.y);
  const long first_weights = long(tg.z) * args.weight_step * args.N + n0;
  const int row_runs = args.K / 8;
  const int row_groups = args.K / GROUP;
  x += row * (args.K / 4);
  w += first_weights * row_runs * BITS;
  scales += first_weights * row_groups;
  biases += first_weights * row_groups;

  float sums[SN] = {};
  for (int run = int(lane) * RUNS; run < row_runs; run += GCK_SIMD_WIDTH * RUNS) {
    float4 inputs[2 * RUNS];
    float input_sum = 0.0f;
    GCK_UNROLL for (int i = 0; i < 2 * RUNS; ++i) {
      const float4 values = float4(x[2 * run + i]);
      input_sum += dot(values, float4(1.0f));
      inputs[i] = values * gck::unshift<BITS>();
    }
    GCK_UNROLL for (int j = 0; j < SN; ++j) {
      // Rows past the end repeat the last one, so the loop has no branches.
      const int own = min(n0 + j, args.N - 1) - n0;
      float products = 0.0f;
      GCK_UNROLL for (int i = 0; i < RUNS; ++i) {
        const uint2 words = gck::read_eight_codes<BITS>(w + (own * row_runs + run + i) * BITS);
        products += dot(gck::codes_in_place<BITS>(words.x), inputs[2 * i]);
        products += dot(gck::codes_in_place<BITS>(words.y), inputs[2 * i + 1]);
      }
      const int group = own * row_groups + run / (GROUP / 8);
      sums[j] += float(scales[group]) * products + float(biases[group]) * input_sum;
    }
  }
  GCK_UNROLL for (int j = 0; j < SN; ++j) {
    const float total = simd_sum(sums[j]);
    if (lane == 0 && n0 + j < args.N) {
      y[row * args.N + n0 + j] = T(total);
    }
  }
}

// These lists are exactly what pick_tile() in qmm.cpp can ask for.
#define GCK_QMM_T_VARIANT(T, GROUP, BITS, BM, BN, ALIGNED)                                             \
  template [[host_name("gck_qmm_t_" #T "_gs" #GROUP "_b" #BITS "_bm" #BM "_bn" #BN "_alN_" #ALIGNED)]] \
  kernel decltype(gck_qmm_t<T, GROUP, BITS, BM, BN, 32, 2, 2, ALIGNED>)                                \
      gck_qmm_t<T, GROUP, BITS, BM, BN, 32, 2, 2, ALIGNED>;

#define GCK_QMM_T(T, GROUP, BITS, BM, BN)         \
  GCK_QMM_T_VARIANT(T, GROUP, BITS, BM, BN, true) \
  GCK_QMM_T_VARIANT(T, GROUP, BITS, BM, BN, false)

#define GCK_QMM_N(T, GROUP, BITS, BM, BN)                                             \
  template [[host_name("gck_qmm_n_" #T "_gs" #GROUP "_b" #BITS "_bm" #BM "_bn" #BN)]] \
  kernel decltype(gck_qmm_n<T, GROUP, BITS, BM, BN, 32, 2, 2>) gck_qmm_n<T, GROUP, BITS, BM, BN, 32, 2, 2>;

#define GCK_QMV(T, GROUP, BITS, BN)                                           \
  template [[host_name("gck_qmv_" #T "_gs" #GROUP "_b" #BITS "_bm1_bn" #BN)]] \
  kernel decltype(gck_qmv<T, GROUP, BITS, BN, 4>) gck_qmv<T, GROUP, BITS, BN, 4>;

#define GCK_QMM_FORMAT(T, GROUP, BITS) \
  GCK_QMV(T, GROUP, BITS, 16)          \
  GCK_QMM_T(T, GROUP, BITS, 32, 32)    \
  GCK_QMM_T(T, GROUP, BITS, 16, 32)    \
  GCK_QMM_N(T, GROUP, BITS, 32, 32)    \
  GCK_QMM_N(T, GROUP, BITS, 16, 32)

#define GCK_QMM_GROUP(T, GROUP) \
  GCK_QMM_FORMAT(T, GROUP, 2)   \
  GCK_QMM_FORMAT(T, GROUP, 3)   \
  GCK_QMM_FORMAT(T, GROUP, 4)   \
  GCK_QMM_FORMAT(T, GROUP, 5)   \
  GCK_QMM_FORMAT(T, GROUP, 6)   \
  GCK_QMM_FORMAT(T, GROUP, 8)

#define GCK_QMM_TYPE(T) \
  GCK_QMM_GROUP(T, 32)  \
  GCK_QMM_GROUP(T, 64)  \
  GCK_QMM_GROUP(T, 128)

#define GCK_QMM_LARGE(T)       \
  GCK_QMM_T(T, 32, 4, 128, 64) \
  GCK_QMM_T(T, 32, 8, 128, 64) \
  GCK_QMM_T(T, 64, 4, 128, 64) \
  GCK_QMM_T(T, 64, 8, 128, 64)

GCK_QMM_TYPE(float)
GCK_QMM_TYPE(half)
GCK_QMM_TYPE(bfloat)
GCK_QMM_LARGE(half)
GCK_QMM_LARGE(bfloat)
