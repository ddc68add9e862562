// Shows that bytes, buffer offsets and function constants arrive as the back end means them to.
// It uses no SIMD operation, which the virtual GPU of a hosted Mac may lack.
#include <metal_stdlib>
using namespace metal;

constant bool NEGATE [[function_constant(0)]];

kernel void self_test(constant int& step [[buffer(0)]],
                      device int* out [[buffer(1)]],
                      uint tid [[thread_index_in_threadgroup]]) {
  const int product = int(tid) * step;
  out[tid] = NEGATE ? -product : product;
}
