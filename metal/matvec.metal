// PTQ1_0 ternary matrix-vector product. Each decoded weight is used for a whole tile of columns.
#include "matvec_args.h"
#include "simd.h"

#define GCK_LANES_PER_BLOCK 4

// True when the column tiles fill the output exactly, which removes the column checks.
constant bool GCK_FULL_TILES [[function_constant(GCK_MATVEC_FULL_TILES_CONSTANT)]];

namespace gck {

// A byte is a fraction of 256, whose digits in base three are the weights plus one.
struct BlockPTQ1_0 {
  uchar4 head[4];    // Digit n of byte b is weight 16 n + b.
  uchar2 middle[4];  // Digit n of byte b is weight 80 + 8 n + b.
  uchar2 tail;       // Digit n of byte b is weight 120 + 2 n + b, for n < 4.
  half scale;
};
static_assert(sizeof(BlockPTQ1_0) == GCK_PTQ1_BLOCK_BYTES, "GGUF layout");

constant float kSkipDigits[GCK_LANES_PER_BLOCK] = {1.0f / 256, 3.0f / 256, 9.0f / 256, 27.0f / 256};

// Three times a fraction, less one; the fraction counts in `unit`.
// Its floor is the next weight, and its fractional part holds the rest.
// Every value is a small multiple of 1/256, so nothing is rounded, even under fast math.
template <typename V>
inline V next_digit(V fraction, float unit) {
  return fma(fraction, V(3.0f * unit), V(-1.0f));
}

}  // namespace gck

// y[batch, column, row] = dot(w[batch / broadcast, row], x[batch, column])
template <int COLUMNS>
kernel void gck_matvec_ptq1_0(device const gck::BlockPTQ1_0* w [[buffer(0)]],
                              device const float* x [[buffer(1)]],
                              device float* y [[buffer(2)]],
                              constant gck::MatvecArgs& args [[buffer(3)]],
                              uint3 tg [[threadgroup_position_in_grid]],
                              uint sg [[simdgroup_index_in_threadgroup]],
                              uint lane [[thread_index_in_simdgroup]]) {
  constexpr int ROWS = GCK_MATVEC_ROWS_PER_SIMDGROUP;
  const int row0 = (int(tg.x) * GCK_MATVEC_SIMDGROUPS + int(sg)) * ROWS;
  const int column0 = int(tg.y) * COLUMNS;
  const int batch = int(tg.z);
  const int part = int(lane) % GCK_LANES_PER_BLOCK;

  // Rows and columns past the end repeat the last one, so the main loop has no branches.
  device const gck::BlockPTQ1_0* rows[ROWS];
  GCK_UNROLL for (int r = 0; r < ROWS; ++r) {
    rows[r] = w + (long(batch / args.broadcast) * args.rows + min(row0 + r, args.rows - 1)) * args.blocks;
  }
  device const float* columns[COLUMNS];
  GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
    const int column = GCK_FULL_TILES ? column0 + c : min(column0 + c, args.columns - 1);
    columns[c] = x + long(batch) * args.x_batch_stride + long(column) * args.x_column_stride;
  }

  float sums[ROWS][COLUMNS] = {};
  for (int b = int(lane) / GCK_LANES_PER_BLOCK; b < args.blocks; b += GCK_SIMD_WIDTH / GCK_LANES_PER_BLOCK) {
    const int k = b * GCK_PTQ1_BLOCK_WEIGHTS;
    float4 head[ROWS];
    float2 middle[ROWS];
    float unscaled[ROWS][COLUMNS];
    float2 narrow[COLUMNS];
    float4 wide[COLUMNS];

    // Packed loads need only the alignment of a float, so x may have any stride.
    GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
      narrow[c] = float2(*reinterpret_cast<device const packed_float2*>(columns[c] + k + 120 + 2 * part));
    }
    GCK_UNROLL for (int r = 0; r < ROWS; ++r) {
      device const gck::BlockPTQ1_0& block = rows[r][b];
      head[r] = gck::next_digit(float4(block.head[part]), 1.0f / 256);
      middle[r] = gck::next_digit(float2(block.middle[part]), 1.0f / 256);
      const float2 weights = floor(gck::next_digit(fract(float2(block.tail) * gck::kSkipDigits[part]), 1.0f));
      GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
        unscaled[r][c] = dot(weights, narrow[c]);
      }
    }
    GCK_UNROLL for (int digit = 0; digit < 5; ++digit) {
      GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
        wide[c] = float4(*reinterpret_cast<device const packed_float4*>(columns[c] + k + 16 * digit + 4 * part));
        narrow[c] = float2(*reinterpret_cast<device const packed_float2*>(columns[c] + k + 80 + 8 * digit + 2 * part));
      }
      GCK_UNROLL for (int r = 0; r < ROWS; ++r) {
        const float4 head_weights = floor(head[r]);
        const float2 middle_weights = floor(middle[r]);
        GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
          unscaled[r][c] += dot(head_weights, wide[c]) + dot(middle_weights, narrow[c]);
        }
        if (digit < 4) {
          head[r] = gck::next_digit(head[r] - head_weights, 1.0f);
          middle[r] = gck::next_digit(middle[r] - middle_weights, 1.0f);
        }
      }
    }
    GCK_UNROLL for (int r = 0; r < ROWS; ++r) {
      const float scale = float(rows[r][b].scale);
      GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
        sums[r][c] += unscaled[r][c] * scale;
      }
    }
  }

  GCK_UNROLL for (int c = 0; c < COLUMNS; ++c) {
    GCK_UNROLL for (int r = 0; r < ROWS; ++r) {
      const float total = simd_sum(sums[r][c]);
      if (lane == 0 && row0 + r < args.rows && (GCK_FULL_TILES || column0 + c < args.columns)) {
        y[(long(batch) * args.columns + column0 + c) * args.rows + row0 + r] = total;
      }
    }
  }
}

#define GCK_MATVEC(COLUMNS)                              \
  template [[host_name("gck_matvec_ptq1_0_c" #COLUMNS)]] \
  kernel decltype(gck_matvec_ptq1_0<COLUMNS>) gck_matvec_ptq1_0<COLUMNS>;

GCK_MATVEC(1)
GCK_MATVEC(2)
GCK_MATVEC(3)
GCK_MATVEC(4)
