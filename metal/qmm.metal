// Affine quantized matmul. A threadgroup of WM x WN simdgroups computes BM x BN outputs, BK deep at a time.
#include "arguments.h"
#include "qmm_loaders.h"

// Sixteen bytes after each staged row spread a fragment's rows over the memory banks.
#define PADDED(T, columns) ((columns) + 16 / int(sizeof(T)))

// Converts a simdgroup's sums to T, eight rows at a time. How a fragment is spread over lanes is unspecified,
// so the values pass through `strip`, which also lets neighbouring lanes write neighbouring columns.
template <typename T, int DOWN, int ACROSS, bool ALIGNED_N>
inline void store_sums(thread const SimdTile<DOWN, ACROSS>& tile, threadgroup float* strip, device T* y,
                       int row0, int column0, int M, int N, int lane) {
  constexpr int WIDTH = ACROSS * 8;
  UNROLL for (int i = 0; i < DOWN; ++i) {
    UNROLL for (int j = 0; j < ACROSS; ++j) {
      simdgroup_store(tile.sums[i][j], strip + j * 8, ulong(WIDTH));
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);
    for (int at = lane; at < 8 * WIDTH; at += SIMD_WIDTH) {
      const int row = row0 + i * 8 + at / WIDTH;
      const int column = column0 + at % WIDTH;
      if (row < M && (ALIGNED_N || column < N)) {
        y[long(row) * N + column] = T(strip[at]);
      }
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);
  }
}

// y[M, N] = x[M, K] * transpose(w[N, K])
template <typename T, int GROUP, int BITS, int BM, int BN, int BK, int WM, int WN, bool ALIGNED_N>
kernel void qmm_t(device const uchar* w [[buffer(0)]],
                  device const T* scales [[buffer(1)]],
                  device const T* biases [[buffer(2)]],
                  device const T* x [[buffer(3)]],
                  device T* y [[buffer(4)]],
                  constant QmmArgs& args [[buffer(5)]],
                  uint3 tg [[threadgroup_position_in_grid]],
                  uint tid [[thread_index_in_threadgroup]],
                  uint sg [[simdgroup_index_in_threadgroup]],
                  uint lane [[thread_index_in_simdgroup]]) {
  static_assert(BM % (8 * WM) == 0 && BN % (8 * WN) == 0, "each simdgroup needs whole 8 x 8 fragments");
  constexpr int THREADS = WM * WN * SIMD_WIDTH;
  constexpr int SM = BM / WM;
  constexpr int SN = BN / WN;
  constexpr int STRIDE = PADDED(T, BK);
  threadgroup vec<T, 4> x_block[BM * STRIDE / 4];
  threadgroup vec<T, 4> w_block[BN * STRIDE / 4];
  threadgroup float strips[WM * WN * 8 * SN];

  const int m0 = int(tg.y) * BM;
  const int n0 = int(tg.x) * BN;
  const int sm = int(sg) / WN * SM;
  const int sn = int(sg) % WN * SN;
  const int valid_m = min(BM, args.M - m0);
  const int valid_n = ALIGNED_N ? BN : min(BN, args.N - n0);

  const InputLoader<T, BM, BK, STRIDE, THREADS> inputs{x + (long(tg.z) * args.M + m0) * args.K, args.K};
  WeightLoader<T, BN, BK, STRIDE, THREADS, GROUP, BITS> weights{w, scales, biases, args.K};
  weights.skip_rows(long(tg.z) * args.weight_step * args.N + n0);
  threadgroup const T* a = reinterpret_cast<threadgroup const T*>(x_block) + sm * STRIDE;
  threadgroup const T* b = reinterpret_cast<threadgroup const T*>(w_block) + sn * STRIDE;

  SimdTile<SM / 8, SN / 8> tile;
  tile.clear();
  for (int k = 0; k < args.K; k += BK) {
    inputs.load_rows(x_block, k, int(tid), valid_m);
    if (valid_n == BN) {
      weights.load_full(w_block, k, int(tid));
    } else {
      weights.load_edge(w_block, k, int(tid), int2(BK, valid_n));
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    tile.template add_product<T, BK, true>(a, STRIDE, b, STRIDE);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  store_sums<T, SM / 8, SN / 8, ALIGNED_N>(tile, strips + sg * 8 * SN, y + long(tg.z) * args.M * args.N,
                                           m0 + sm, n0 + sn, args.M, args.N, int(lane));
}

// y[M, N] = x[M, K] * w[K, N]. Groups run along N, so BN divides N; K may be anything.
template <typename T, int GROUP, int BITS, int BM, int BN, int BK, int WM, int WN>
kernel void qmm_n(device const uchar* w [[buffer(0)]],
                  device const T* scales [[buffer(1)]],
                  device const T* biases [[buffer(2)]],
                  device const T* x [[buffer(3)]],
                  device T* y [[buffer(4)]],
                  constant QmmArgs& args [[buffer(5)]],
                  uint3 tg [[threadgroup_position_in_grid]],
                  uint tid [[thread_index_in_threadgroup]],
                  uint sg [[simdgroup_index_in_threadgroup]],
                  uint lane [[thread_index_in_simdgroup]]) {
  static_assert(BM % (8 * WM) == 0 && BN % (8 * WN) == 0, "each simdgroup needs whole 8 x 8 fragments");
  constexpr int THREADS = WM * WN * SIMD_WIDTH;
  constexpr int SM = BM / WM;
  constexpr int SN = BN / WN;
  constexpr int X_STRIDE = PADDED(T, BK);
  constexpr int W_STRIDE = PADDED(T, BN);
  threadgroup vec<T, 4> x_block[BM * X_STRIDE / 4];
  threadgroup vec<T, 4> w_block[BK * W_STRIDE / 4];
  threadgroup float strips[WM * WN * 8 * SN];

  const int m0 = int(tg.y) * BM;
  const int n0 = int(tg.x) * BN;
  const int sm = int(sg) / WN * SM;
  const int sn = int(sg) % WN * SN;
  const int valid_m = min(BM, args.M - m0);

  const InputLoader<T, BM, BK, X_STRIDE, THREADS> inputs{x + (long(tg.z) * args.M + m0) * args.K, args.K};
  WeightLoader<T, BK, BN, W_STRIDE, THREADS, GROUP, BITS> weights{w, scales, biases, args.N};
  weights.skip_rows(long(tg.z) * args.weight_step * args.K);
  threadgroup T* x_elements = reinterpret_cast<threadgroup T*>(x_block);
  threadgroup const T* b = reinterpret_cast<threadgroup const T*>(w_block) + sn;

  SimdTile<SM / 8, SN / 8> tile;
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
    tile.template add_product<T, BK, false>(x_elements + sm * X_STRIDE, X_STRIDE, b, W_STRIDE);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  store_sums<T, SM / 8, SN / 8, true>(tile, strips + sg * 8 * SN, y + long(tg.z) * args.M * args.N,
                                      m0 + sm, n0 + sn, args.M, args.N, int(lane));
}

// These lists are exactly what pick_tile() in qmm.cpp can ask for.
#define QMM_T_VARIANT(T, GROUP, BITS, BM, BN, ALIGNED)                                                        \
  template [[host_name("qmm_t_" #T "_gs" #GROUP "_b" #BITS "_bm" #BM "_bn" #BN "_alN_" #ALIGNED)]]            \
  kernel decltype(qmm_t<T, GROUP, BITS, BM, BN, 32, 2, 2, ALIGNED>) qmm_t<T, GROUP, BITS, BM, BN, 32, 2, 2, ALIGNED>;

#define QMM_T(T, GROUP, BITS, BM, BN)         \
  QMM_T_VARIANT(T, GROUP, BITS, BM, BN, true) \
  QMM_T_VARIANT(T, GROUP, BITS, BM, BN, false)

#define QMM_N(T, GROUP, BITS, BM, BN)                                              \
  template [[host_name("qmm_n_" #T "_gs" #GROUP "_b" #BITS "_bm" #BM "_bn" #BN)]]  \
  kernel decltype(qmm_n<T, GROUP, BITS, BM, BN, 32, 2, 2>) qmm_n<T, GROUP, BITS, BM, BN, 32, 2, 2>;

#define QMM_FORMAT(T, GROUP, BITS) \
  QMM_T(T, GROUP, BITS, 32, 32)    \
  QMM_T(T, GROUP, BITS, 16, 32)    \
  QMM_N(T, GROUP, BITS, 32, 32)    \
  QMM_N(T, GROUP, BITS, 16, 32)

#define QMM_GROUP(T, GROUP) \
  QMM_FORMAT(T, GROUP, 2)   \
  QMM_FORMAT(T, GROUP, 3)   \
  QMM_FORMAT(T, GROUP, 4)   \
  QMM_FORMAT(T, GROUP, 5)   \
  QMM_FORMAT(T, GROUP, 6)   \
  QMM_FORMAT(T, GROUP, 8)

#define QMM_TYPE(T) \
  QMM_GROUP(T, 32)  \
  QMM_GROUP(T, 64)  \
  QMM_GROUP(T, 128)

#define QMM_LARGE(T)       \
  QMM_T(T, 32, 4, 128, 64) \
  QMM_T(T, 32, 8, 128, 64) \
  QMM_T(T, 64, 4, 128, 64) \
  QMM_T(T, 64, 8, 128, 64)

QMM_TYPE(float)
QMM_TYPE(half)
QMM_TYPE(bfloat)
QMM_LARGE(half)
QMM_LARGE(bfloat)
