// The part of a GEMM tile that one simdgroup accumulates.
#pragma once

#include "simd.h"

namespace gck {

// A lane holds two neighbours in one row of each 8 x 8 fragment. Metal's specification leaves their place open. This is
// where Apple's GPUs have them, which MLX relies on too, and `gridcheck parity --backend metal` fails if it is wrong.
inline int fragment_row(int lane) {
  return lane / 16 * 4 + lane / 2 % 4;
}

inline int fragment_column(int lane) {
  return lane / 8 % 2 * 4 + lane % 2 * 2;
}

// Where the fragments of an operand lie in threadgroup memory. Distances are in elements.
template <typename T>
struct Staged {
  threadgroup const T* first;
  int stride;  // Between the rows of a fragment.
  int across;  // To the fragment of the next eight outputs.
  int deeper;  // To the fragment of the next eight terms.
};

// DOWN x ACROSS fragments of 8 x 8, summed in float whatever the type of the operands.
template <int DOWN, int ACROSS>
struct SimdTile {
  static_assert(DOWN >= 1 && ACROSS >= 1, "each simdgroup needs at least one 8 x 8 fragment");

  simdgroup_float8x8 sums[DOWN][ACROSS];

  void clear() thread {
    GCK_UNROLL for (int i = 0; i < DOWN; ++i) {
      GCK_UNROLL for (int j = 0; j < ACROSS; ++j) {
        sums[i][j] = make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
      }
    }
  }

  // Adds a * b, loading each fragment once. The rows of b's fragments are outputs if TRANSPOSED, else terms.
  template <typename T, int DEPTH, bool TRANSPOSED>
  void add_product(Staged<T> a, Staged<T> b) thread {
    GCK_UNROLL for (int k = 0; k < DEPTH / 8; ++k) {
      simdgroup_matrix<T, 8, 8> right[ACROSS];
      GCK_UNROLL for (int j = 0; j < ACROSS; ++j) {
        simdgroup_load(right[j], b.first + j * b.across + k * b.deeper, ulong(b.stride), ulong2(0, 0), TRANSPOSED);
      }
      GCK_UNROLL for (int i = 0; i < DOWN; ++i) {
        simdgroup_matrix<T, 8, 8> left;
        simdgroup_load(left, a.first + i * a.across + k * a.deeper, ulong(a.stride));
        GCK_UNROLL for (int j = 0; j < ACROSS; ++j) {
          simdgroup_multiply_accumulate(sums[i][j], left, right[j], sums[i][j]);
        }
      }
    }
  }

  // This lane's two sums of one fragment.
  float2 own_sums(int i, int j) thread {
    return float2(sums[i][j].thread_elements()[0], sums[i][j].thread_elements()[1]);
  }
};

}  // namespace gck
