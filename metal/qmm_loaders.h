// Cooperative loaders that stage a ROWS x COLS block in threadgroup memory, STRIDE elements to a row.
// An edge loader takes `valid` as (columns, rows) and fills the rest of the block with zeros.
#pragma once

#include "simd.h"

namespace gck {

template <typename T, int ROWS, int COLS, int STRIDE, int THREADS>
struct InputLoader {
  device const T* first_row;
  int row_length;

  // Needs rows that start on a vector boundary and COLS readable columns.
  void load_rows(threadgroup vec<T, 4>* block, int column0, int tid, int valid_rows) const thread {
    static_assert(ROWS * COLS % (4 * THREADS) == 0, "every thread loads the same number of vectors");
    GCK_UNROLL for (int step = 0; step < ROWS * COLS / 4; step += THREADS) {
      const int row = (step + tid) / (COLS / 4);
      const int column = (step + tid) % (COLS / 4) * 4;
      vec<T, 4> values = vec<T, 4>(float4(0.0f));
      if (row < valid_rows) {
        values = *reinterpret_cast<device const vec<T, 4>*>(first_row + row * row_length + column0 + column);
      }
      block[(row * STRIDE + column) / 4] = values;
    }
  }

  void load_edge(threadgroup T* block, int column0, int tid, int2 valid) const thread {
    for (int i = tid; i < ROWS * COLS; i += THREADS) {
      const int row = i / COLS;
      const int column = i % COLS;
      T value = T(0.0f);
      if (row < valid.y && column < valid.x) {
        value = first_row[row * row_length + column0 + column];
      }
      block[row * STRIDE + column] = value;
    }
  }
};

// Eight codes fill BITS bytes. Returns codes 0..3 in the low bits of x, and codes 4..7 in those of y.
template <int BITS>
inline uint2 read_eight_codes(device const uchar* bytes) {
  if (BITS == 8) {
    return *reinterpret_cast<device const uint2*>(bytes);
  }
  if (BITS == 4) {
    const uint word = *reinterpret_cast<device const uint*>(bytes);
    return uint2(word, word >> 16);
  }
  if (BITS == 2) {
    const uint word = *reinterpret_cast<device const ushort*>(bytes);
    return uint2(word, word >> 8);
  }
  if (BITS == 6) {
    device const ushort* pairs = reinterpret_cast<device const ushort*>(bytes);
    const uint middle = pairs[1];
    return uint2(uint(pairs[0]) | (middle << 16), (middle >> 8) | (uint(pairs[2]) << 8));
  }
  // Runs of three and five bytes start at odd addresses.
  const uint head = uint(bytes[0]) | (uint(bytes[1]) << 8) | (uint(bytes[2]) << 16);
  if (BITS == 3) {
    return uint2(head, head >> 12);
  }
  return uint2(head, (head >> 20) | (uint(bytes[3]) << 4) | (uint(bytes[4]) << 12));
}

// Four codes, masked but not shifted down. One factor of unshift() corrects many of them, and exactly.
template <int BITS>
inline float4 codes_in_place(uint word) {
  constexpr uint MASK = (1u << BITS) - 1;
  return float4(uint4(word) & uint4(MASK, MASK << BITS, MASK << 2 * BITS, MASK << 3 * BITS));
}

template <int BITS>
inline float4 unshift() {
  return float4(1.0f, 1.0f / float(1 << BITS), 1.0f / float(1 << 2 * BITS), 1.0f / float(1 << 3 * BITS));
}

// Weights in MLX's affine layout: a row is one little-endian bit stream, with a scale and a bias per GROUP codes.
template <typename T, int ROWS, int COLS, int STRIDE, int THREADS, int GROUP, int BITS>
struct WeightLoader {
  static_assert(BITS == 2 || BITS == 3 || BITS == 4 || BITS == 5 || BITS == 6 || BITS == 8, "unsupported width");
  static_assert(COLS <= GROUP && GROUP % COLS == 0, "a row of the block must lie within one group");
  static_assert(ROWS * COLS % (8 * THREADS) == 0, "every thread dequantizes the same number of runs");

  device const uchar* codes;
  device const T* scales;
  device const T* biases;
  int row_length;

  // The only 64-bit arithmetic: offsets within a block fit in 32 bits.
  void skip_rows(long rows) thread {
    codes += rows * (row_length / 8 * BITS);
    scales += rows * (row_length / GROUP);
    biases += rows * (row_length / GROUP);
  }

  void load_run(threadgroup vec<T, 4>* run, int row, int column) const thread {
    const int group = row * (row_length / GROUP) + column / GROUP;
    const float4 scale = unshift<BITS>() * float(scales[group]);
    const float4 bias = float4(float(biases[group]));
    const uint2 words = read_eight_codes<BITS>(codes + (row * (row_length / 8) + column / 8) * BITS);
    run[0] = vec<T, 4>(fma(codes_in_place<BITS>(words.x), scale, bias));
    run[1] = vec<T, 4>(fma(codes_in_place<BITS>(words.y), scale, bias));
  }

  void load_full(threadgroup vec<T, 4>* block, int column0, int tid) const thread {
    GCK_UNROLL for (int step = 0; step < ROWS * COLS / 8; step += THREADS) {
      const int row = (step + tid) / (COLS / 8);
      const int column = (step + tid) % (COLS / 8) * 8;
      load_run(block + (row * STRIDE + column) / 4, row, column0 + column);
    }
  }

  // Columns never end within a block, because a row holds whole groups.
  void load_edge(threadgroup vec<T, 4>* block, int column0, int tid, int2 valid) const thread {
    GCK_UNROLL for (int step = 0; step < ROWS * COLS / 8; step += THREADS) {
      const int row = (step + tid) / (COLS / 8);
      const int column = (step + tid) % (COLS / 8) * 8;
      threadgroup vec<T, 4>* run = block + (row * STRIDE + column) / 4;
      if (row < valid.y) {
        load_run(run, row, column0 + column);
      } else {
        run[0] = vec<T, 4>(float4(0.0f));
        run[1] = vec<T, 4>(float4(0.0f));
      }
    }
  }
};

}  // namespace gck
