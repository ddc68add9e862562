// <simd/simd.h>. Three lanes take the room of four, as in Metal.
#pragma once
#include "../c/libc.h"

#define GRIDCHECK_VECTOR(T, name, lanes) \
  typedef T simd_##name##lanes __attribute__((ext_vector_type(lanes))); \
  typedef simd_##name##lanes vector_##name##lanes; \
  typedef simd_##name##lanes simd_packed_##name##lanes __attribute__((aligned(sizeof(T))));
#define GRIDCHECK_VECTORS(T, name) \
  GRIDCHECK_VECTOR(T, name, 2) GRIDCHECK_VECTOR(T, name, 3) GRIDCHECK_VECTOR(T, name, 4) GRIDCHECK_VECTOR(T, name, 8) \
  GRIDCHECK_INLINE simd_##name##2 simd_make_##name##2(T x, T y) { simd_##name##2 made = {x, y}; return made; } \
  GRIDCHECK_INLINE simd_##name##3 simd_make_##name##3(T x, T y, T z) { simd_##name##3 made = {x, y, z}; return made; } \
  GRIDCHECK_INLINE simd_##name##4 simd_make_##name##4(T x, T y, T z, T w) { \
    simd_##name##4 made = {x, y, z, w}; \
    return made; \
  }
#define GRIDCHECK_ELEMENTS(F) \
  F(signed char, char) F(unsigned char, uchar) F(short, short) F(unsigned short, ushort) F(int, int) F(unsigned, uint) \
  F(long, long) F(unsigned long, ulong) F(_Float16, half) F(float, float) F(double, double)
GRIDCHECK_ELEMENTS(GRIDCHECK_VECTORS)

typedef struct { simd_float2 columns[2]; } simd_float2x2, matrix_float2x2;
typedef struct { simd_float3 columns[3]; } simd_float3x3, matrix_float3x3;
typedef struct { simd_float4 columns[4]; } simd_float4x4, matrix_float4x4;
typedef struct { simd_float4 vector; } simd_quatf;
extern const simd_float3x3 matrix_identity_float3x3;
extern const simd_float4x4 matrix_identity_float4x4;

#define GRIDCHECK_OVERLOADED __attribute__((overloadable))
#define GRIDCHECK_GEOMETRY(V, prefix) \
  GRIDCHECK_OVERLOADED float prefix##dot(V, V); \
  GRIDCHECK_OVERLOADED float prefix##length(V); \
  GRIDCHECK_OVERLOADED float prefix##distance(V, V); \
  GRIDCHECK_OVERLOADED V prefix##normalize(V); \
  GRIDCHECK_OVERLOADED V prefix##cross(V, V); \
  GRIDCHECK_OVERLOADED V prefix##min(V, V); \
  GRIDCHECK_OVERLOADED V prefix##max(V, V);
GRIDCHECK_GEOMETRY(simd_float2, simd_) GRIDCHECK_GEOMETRY(simd_float3, simd_) GRIDCHECK_GEOMETRY(simd_float4, simd_)
GRIDCHECK_OVERLOADED simd_float4x4 simd_mul(simd_float4x4, simd_float4x4);
GRIDCHECK_OVERLOADED simd_float4 simd_mul(simd_float4x4, simd_float4);
simd_float4x4 simd_inverse(simd_float4x4), simd_transpose(simd_float4x4);

#ifdef __cplusplus
namespace simd {
template <class T, int N> using vec __attribute__((ext_vector_type(N))) = T;
#define GRIDCHECK_ALIASES(T, name) \
  using name##2 = ::simd_##name##2; \
  using name##3 = ::simd_##name##3; \
  using name##4 = ::simd_##name##4; \
  using name##8 = ::simd_##name##8; \
  constexpr name##2 make_##name##2(T x, T y) { return name##2{x, y}; } \
  constexpr name##3 make_##name##3(T x, T y, T z) { return name##3{x, y, z}; } \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return name##4{x, y, z, w}; }
GRIDCHECK_ELEMENTS(GRIDCHECK_ALIASES)
using float2x2 = ::simd_float2x2;
using float3x3 = ::simd_float3x3;
using float4x4 = ::simd_float4x4;
GRIDCHECK_GEOMETRY(float2, ) GRIDCHECK_GEOMETRY(float3, ) GRIDCHECK_GEOMETRY(float4, )
}  // namespace simd
#endif
