// The names under which headers shared with host code know Metal's vectors and matrices.
#pragma once

#define __GC_SHARED_VECTOR(name) \
  typedef name vector_##name; \
  typedef name simd_##name; \
  typedef packed_##name simd_packed_##name; \
  namespace simd { using ::name; }
#define __GC_SHARED_VECTORS(T) __GC_SHARED_VECTOR(T##2) __GC_SHARED_VECTOR(T##3) __GC_SHARED_VECTOR(T##4)
__GC_SHARED_VECTORS(char) __GC_SHARED_VECTORS(uchar) __GC_SHARED_VECTORS(short) __GC_SHARED_VECTORS(ushort)
__GC_SHARED_VECTORS(int) __GC_SHARED_VECTORS(uint) __GC_SHARED_VECTORS(long) __GC_SHARED_VECTORS(ulong)
__GC_SHARED_VECTORS(half) __GC_SHARED_VECTORS(float)

#define __GC_SHARED_MATRIX(name) \
  typedef metal::name matrix_##name; \
  typedef metal::name simd_##name; \
  namespace simd { using metal::name; }
#define __GC_SHARED_MATRICES(T) __GC_SHARED_MATRIX(T##x2) __GC_SHARED_MATRIX(T##x3) __GC_SHARED_MATRIX(T##x4)
__GC_SHARED_MATRICES(float2) __GC_SHARED_MATRICES(float3) __GC_SHARED_MATRICES(float4)
__GC_SHARED_MATRICES(half2) __GC_SHARED_MATRICES(half3) __GC_SHARED_MATRICES(half4)

namespace simd { using namespace metal; }
