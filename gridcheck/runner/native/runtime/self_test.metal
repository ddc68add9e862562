// Shows that bytes, buffer offsets, function constants and SIMD groups arrive as the back end means them to.
#include <metal_stdlib>
using namespace metal;

constant bool NEGATE [[function_constant(0)]];

kernel void self_test(constant int& step [[buffer(0)]],
                      device int* out [[buffer(1)]],
                      uint tid [[thread_index_in_threadgroup]]) {
  const int sum = simd_sum(int(tid) * step);
  out[tid] = NEGATE ? -sum : sum;
}
