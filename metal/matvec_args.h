// What matvec.cpp and matvec.metal must agree on. Both languages include this file.
#pragma once

#ifndef __METAL_VERSION__
#include <cstdint>
#endif

#define GCK_MATVEC_SIMDGROUPS 2
#define GCK_MATVEC_ROWS_PER_SIMDGROUP 4
#define GCK_PTQ1_BLOCK_WEIGHTS 128
#define GCK_PTQ1_BLOCK_BYTES 28

// Far from the low indices that engines give their own function constants.
#define GCK_MATVEC_FULL_TILES_CONSTANT 7100

namespace gck {

struct MatvecArgs {
  int32_t rows;
  int32_t columns;
  int32_t blocks;     // Weight blocks per row.
  int32_t broadcast;  // Consecutive batch entries that share one weight matrix.
  int32_t x_column_stride;
  int32_t x_batch_stride;
};

}  // namespace gck
