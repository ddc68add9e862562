// The part of a GEMM tile that one simdgroup accumulates.
#pragma once

#include <metal_stdlib>
using namespace metal;

#define UNROLL _Pragma("clang loop unroll(full)")
#define SIMD_WIDTH 32

// DOWN x ACROSS fragments of 8 x 8, summed in float whatever the type of the operands.
template <int DOWN, int ACROSS>
struct SimdTile {
  static_assert(DOWN >= 1 && ACROSS >= 1, "each simdgroup needs at least one 8 x 8 fragment");

  simdgroup_float8x8 sums[DOWN][ACROSS];

  void clear() {
    UNROLL for (int i = 0; i < DOWN; ++i) {
      UNROLL for (int j = 0; j < ACROSS; ++j) {
        sums[i][j] = make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
      }
    }
  }

  // Adds a * b. `a` is [rows, DEPTH]; `b` is [columns, DEPTH] if TRANSPOSED, else [DEPTH, columns].
  template <typename T, int DEPTH, bool TRANSPOSED>
  void add_product(threadgroup const T* a, int a_stride, threadgroup const T* b, int b_stride) {
    UNROLL for (int k = 0; k < DEPTH; k += 8) {
      simdgroup_matrix<T, 8, 8> right[ACROSS];
      UNROLL for (int j = 0; j < ACROSS; ++j) {
        const int origin = TRANSPOSED ? j * 8 * b_stride + k : k * b_stride + j * 8;
        simdgroup_load(right[j], b + origin, ulong(b_stride), ulong2(0, 0), TRANSPOSED);
      }
      UNROLL for (int i = 0; i < DOWN; ++i) {
        simdgroup_matrix<T, 8, 8> left;
        simdgroup_load(left, a + i * 8 * a_stride + k, ulong(a_stride));
        UNROLL for (int j = 0; j < ACROSS; ++j) {
          simdgroup_multiply_accumulate(sums[i][j], left, right[j], sums[i][j]);
        }
      }
    }
  }
};
