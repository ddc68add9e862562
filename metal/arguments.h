// What the host and the kernels must agree on. Both languages include this file.
#pragma once

#ifndef __METAL_VERSION__
#include <cstdint>
#endif

#define MOE_TILE_ROWS 16
#define MOE_MAX_EXPERTS 512
#define MOE_PLAN_THREADS 256
#define MOE_COMBINE_THREADS 64

#define MATVEC_SIMDGROUPS 2
#define MATVEC_ROWS_PER_SIMDGROUP 4
#define MATVEC_FULL_TILES_CONSTANT 0

struct QmmArgs {
  int32_t M;
  int32_t N;
  int32_t K;
  int32_t weight_step;  // 1 if each batch entry has its own weights, 0 if all share one matrix.
};

// One layer's plan. The widths of its grids depend on the layer's own weight types.
struct MoePlan {
  uint32_t gate_up_groups;
  uint32_t down_groups;
  int32_t pairs;
  int32_t experts;
};

struct MoeGemmArgs {
  int32_t depth;  // Reduction length.
  int32_t width;  // Columns of the output.
  int32_t top_k;
};

struct MoeCombineArgs {
  int32_t quads;  // Model width in float4 elements.
  int32_t top_k;
};

struct MatvecArgs {
  int32_t rows;
  int32_t columns;
  int32_t blocks;     // Weight blocks per row.
  int32_t broadcast;  // Consecutive batch entries that share one weight matrix.
  int32_t x_column_stride;
  int32_t x_batch_stride;
};
