// What moe.cpp and moe.metal must agree on. Both languages include this file.
#pragma once

#ifndef __METAL_VERSION__
#include <cstdint>
#endif

#define GCK_MOE_TILE_ROWS 16
#define GCK_MOE_MAX_EXPERTS 512
#define GCK_MOE_PLAN_THREADS 256
#define GCK_MOE_COMBINE_THREADS 64

namespace gck {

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

}  // namespace gck
