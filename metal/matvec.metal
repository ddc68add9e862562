// PTQ1_0 ternary matrix-vector product. Each decoded weight is used for a whole tile of columns.
#include "arguments.h"
#include "simd_tile.h"

#define BLOCK_WEIGHTS 128
#define LANES_PER_BLOCK 4

// True when the column tiles fill the output exactly, which removes the column checks.
constant bool FULL_TILES [[function_constant(MATVEC_FULL_TILES_CONSTANT)]];

// A byte is a base-3 fraction of 256: multiplying by three carries its next digit into bit 8.
struct block_ptq1_0 {
  uchar4 head[4];    // Digit n of byte b is weight 16 n + b.
  uchar2 middle[4];  // Digit n of byte b is weight 80 + 8 n + b.
  uchar2 tail;       // Digit n of byte b is weight 120 + 2 n + b, for n < 4.
  half scale;
};
static_assert(sizeof(block_ptq1_0) == 28, "GGUF layout");

constant uint POWERS_OF_THREE[LANES_PER_BLOCK] = {1, 3, 9, 27};

// y[batch, column, row] = dot(w[batch / broadcast, row], x[batch, column])
template <int COLUMNS>
kernel void matvec_ptq1_0(device const block_ptq1_0* w [[buffer(0)]],
                          device const float* x [[buffer(1)]],
                          device float* y [[buffer(2)]],
                          constant MatvecArgs& args [[buffer(3)]],
                          uint3 tg [[threadgroup_position_in_grid]],
                          uint sg [[simdgroup_index_in_threadgroup]],
                          uint lane [[thread_index_in_simdgroup]]) {
  constexpr int ROWS = MATVEC_ROWS_PER_SIMDGROUP;
  const int row0 = (int(tg.x) * MATVEC_SIMDGROUPS + int(sg)) * ROWS;
  const int column0 = int(tg.y) * COLUMNS;
  const int batch = int(tg.z);
  const int part = int(lane) % LANES_PER_BLOCK;

  // Rows and columns past the end repeat the last one, so the main loop has no branches.
  device const block_ptq1_0* rows[ROWS];
  UNROLL for (int r = 0; r < ROWS; ++r) {
    rows[r] = w + (long(batch / args.broadcast) * args.rows + min(row0 + r, args.rows - 1)) * args.blocks;
  }
  device const float* columns[COLUMNS];
  UNROLL for (int c = 0; c < COLUMNS; ++c) {
    const int column = FULL_TILES ? column0 + c : min(column0 + c, args.columns - 1);
    columns[c] = x + long(batch) * args.x_batch_stride + long(column) * args.x_column_stride;
  }

  float sums[ROWS][COLUMNS] = {};
  for (int b = int(lane) / LANES_PER_BLOCK; b < args.blocks; b += SIMD_WIDTH / LANES_PER_BLOCK) {
    const int k = b * BLOCK_WEIGHTS;
    uint4 head[ROWS];
    uint2 middle[ROWS];
    float scale[ROWS];
    float2 narrow[COLUMNS];
    float4 wide[COLUMNS];

    // Packed loads need only the alignment of a float, so x may have any stride.
    UNROLL for (int c = 0; c < COLUMNS; ++c) {
      narrow[c] = float2(*reinterpret_cast<device const packed_float2*>(columns[c] + k + 120 + 2 * part));
    }
    UNROLL for (int r = 0; r < ROWS; ++r) {
      device const block_ptq1_0& block = rows[r][b];
      head[r] = uint4(block.head[part]);
      middle[r] = uint2(block.middle[part]);
      scale[r] = float(block.scale);
      const uint2 tail = ((uint2(block.tail) * POWERS_OF_THREE[part]) & 255u) * 3u;
      const float2 weights = (float2(tail >> 8u) - 1.0f) * scale[r];
      UNROLL for (int c = 0; c < COLUMNS; ++c) {
        sums[r][c] += dot(weights, narrow[c]);
      }
    }
    UNROLL for (int digit = 0; digit < 5; ++digit) {
      UNROLL for (int c = 0; c < COLUMNS; ++c) {
        wide[c] = float4(*reinterpret_cast<device const packed_float4*>(columns[c] + k + 16 * digit + 4 * part));
        narrow[c] = float2(*reinterpret_cast<device const packed_float2*>(columns[c] + k + 80 + 8 * digit + 2 * part));
      }
      UNROLL for (int r = 0; r < ROWS; ++r) {
        head[r] = (head[r] & 255u) * 3u;
        middle[r] = (middle[r] & 255u) * 3u;
        const float4 head_weights = (float4(head[r] >> 8u) - 1.0f) * scale[r];
        const float2 middle_weights = (float2(middle[r] >> 8u) - 1.0f) * scale[r];
        UNROLL for (int c = 0; c < COLUMNS; ++c) {
          sums[r][c] += dot(head_weights, wide[c]) + dot(middle_weights, narrow[c]);
        }
      }
    }
  }

  UNROLL for (int c = 0; c < COLUMNS; ++c) {
    UNROLL for (int r = 0; r < ROWS; ++r) {
      const float total = simd_sum(sums[r][c]);
      if (lane == 0 && row0 + r < args.rows && (FULL_TILES || column0 + c < args.columns)) {
        y[(long(batch) * args.columns + column0 + c) * args.rows + row0 + r] = total;
      }
    }
  }
}

#define MATVEC(COLUMNS)                              \
  template [[host_name("matvec_ptq1_0_c" #COLUMNS)]] \
  kernel decltype(matvec_ptq1_0<COLUMNS>) matvec_ptq1_0<COLUMNS>;

MATVEC(1)
MATVEC(2)
MATVEC(3)
MATVEC(4)
