#include <metal_stdlib>
using namespace metal;

struct RmsArgs {
  uint n;
  float eps;
};

// One threadgroup of 128 threads for each row.
kernel void rms(device const float* in [[buffer(0)]],
                device float* out [[buffer(1)]],
                constant RmsArgs& args [[buffer(2)]],
                uint row [[threadgroup_position_in_grid]],
                uint tid [[thread_index_in_threadgroup]]) {
  threadgroup float sums[4];
  float sum = 0.0f;
  for (uint i = tid; i < args.n; i += 128) {
    sum += in[row * args.n + i] * in[row * args.n + i];
  }
  sum = simd_sum(sum);
  if (tid % 32 == 0) sums[tid / 32] = sum;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const float mean = (sums[0] + sums[1] + sums[2] + sums[3]) / float(args.n);
  for (uint i = tid; i < args.n; i += 128) {
    out[row * args.n + i] = in[row * args.n + i] * rsqrt(mean + args.eps);
  }
}
