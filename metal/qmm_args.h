// What qmm.cpp and qmm.metal must agree on. Both languages include this file.
#pragma once

#ifndef __METAL_VERSION__
#include <cstdint>
#endif

namespace gck {

struct QmmArgs {
  int32_t M;
  int32_t N;
  int32_t K;
  int32_t weight_step;  // 1 if each batch entry has its own weights, 0 if all share one matrix.
};

}  // namespace gck
