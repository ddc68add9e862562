// <simd/simd.h>. Three lanes take the room of four, as in Metal.
#pragma once
#include "../c/libc.h"

#define GRIDCHECK_OVERLOADED __attribute__((overloadable))
#define GRIDCHECK_MAKER GRIDCHECK_OVERLOADED GRIDCHECK_INLINE
#define GRIDCHECK_VECTOR(T, name, lanes) \
  typedef T simd_##name##lanes __attribute__((ext_vector_type(lanes))); \
  typedef simd_##name##lanes vector_##name##lanes; \
  typedef simd_##name##lanes simd_packed_##name##lanes __attribute__((aligned(sizeof(T))));
#define GRIDCHECK_VECTORS(T, name) \
  GRIDCHECK_VECTOR(T, name, 2) GRIDCHECK_VECTOR(T, name, 3) GRIDCHECK_VECTOR(T, name, 4) GRIDCHECK_VECTOR(T, name, 8) \
  GRIDCHECK_MAKER simd_##name##2 simd_make_##name##2(T x, T y) { simd_##name##2 made = {x, y}; return made; } \
  GRIDCHECK_MAKER simd_##name##3 simd_make_##name##3(T x, T y, T z) { simd_##name##3 made = {x, y, z}; return made; } \
  GRIDCHECK_MAKER simd_##name##4 simd_make_##name##4(T x, T y, T z, T w) { \
    simd_##name##4 made = {x, y, z, w}; \
    return made; \
  }
#define GRIDCHECK_ELEMENTS(F) \
  F(signed char, char) F(unsigned char, uchar) F(short, short) F(unsigned short, ushort) F(int, int) F(unsigned, uint) \
  F(long, long) F(unsigned long, ulong) F(_Float16, half) F(float, float) F(double, double)
GRIDCHECK_ELEMENTS(GRIDCHECK_VECTORS)

#define GRIDCHECK_MATRIX(C, R) typedef struct { simd_float##R columns[C]; } simd_float##C##x##R, matrix_float##C##x##R;
#define GRIDCHECK_MATRICES(each) each(2, 2) each(2, 3) each(2, 4) each(3, 2) each(3, 3) each(3, 4) each(4, 2) each(4, 3) each(4, 4)
GRIDCHECK_MATRICES(GRIDCHECK_MATRIX)
typedef struct { simd_float4 vector; } simd_quatf;
extern const simd_float3x3 matrix_identity_float3x3;
extern const simd_float4x4 matrix_identity_float4x4;

#define GRIDCHECK_GEOMETRY(V, prefix) \
  GRIDCHECK_OVERLOADED float prefix##dot(V, V); \
  GRIDCHECK_OVERLOADED float prefix##length(V); \
  GRIDCHECK_OVERLOADED float prefix##distance(V, V); \
  GRIDCHECK_OVERLOADED V prefix##normalize(V); \
  GRIDCHECK_OVERLOADED V prefix##cross(V, V); \
  GRIDCHECK_OVERLOADED V simd_min(V, V); \
  GRIDCHECK_OVERLOADED V simd_max(V, V);
GRIDCHECK_GEOMETRY(simd_float2, simd_) GRIDCHECK_GEOMETRY(simd_float3, simd_) GRIDCHECK_GEOMETRY(simd_float4, simd_)
#define GRIDCHECK_ALGEBRA(M, V) \
  GRIDCHECK_OVERLOADED M simd_mul(M, M); \
  GRIDCHECK_OVERLOADED V simd_mul(M, V); \
  GRIDCHECK_OVERLOADED V simd_mul(V, M); \
  GRIDCHECK_OVERLOADED M simd_inverse(M); \
  GRIDCHECK_OVERLOADED M simd_transpose(M);
GRIDCHECK_ALGEBRA(simd_float2x2, simd_float2) GRIDCHECK_ALGEBRA(simd_float3x3, simd_float3)
GRIDCHECK_ALGEBRA(simd_float4x4, simd_float4)
GRIDCHECK_OVERLOADED simd_float2 simd_make_float2(simd_float4);
GRIDCHECK_OVERLOADED simd_float3 simd_make_float3(simd_float4);
GRIDCHECK_OVERLOADED simd_float4 simd_make_float4(simd_float3, float);
GRIDCHECK_OVERLOADED simd_float3x3 simd_matrix(simd_float3, simd_float3, simd_float3);
GRIDCHECK_OVERLOADED simd_float4x4 simd_matrix(simd_float4, simd_float4, simd_float4, simd_float4);
simd_float4x4 simd_matrix_from_rows(simd_float4, simd_float4, simd_float4, simd_float4);
#define matrix_multiply simd_mul
#define matrix_invert simd_inverse
#define matrix_transpose simd_transpose
#define vector_normalize simd_normalize
#define vector_cross simd_cross
#define vector_dot simd_dot
#define vector_length simd_length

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
#define GRIDCHECK_MATRIX_CLASS(C, R) \
  struct float##C##x##R : ::simd_float##C##x##R { \
    float##C##x##R() = default; \
    float##C##x##R(const ::simd_float##C##x##R& plain); \
    explicit float##C##x##R(float diagonal); \
    float##C##x##R(float##R, float##R, float##R = {}, float##R = {}); \
  };
GRIDCHECK_MATRICES(GRIDCHECK_MATRIX_CLASS)
GRIDCHECK_GEOMETRY(float2, ) GRIDCHECK_GEOMETRY(float3, ) GRIDCHECK_GEOMETRY(float4, )
template <class... A> requires(!(__is_arithmetic(A) && ...)) float2 make_float2(A... parts);
template <class... A> requires(!(__is_arithmetic(A) && ...)) float3 make_float3(A... parts);
template <class... A> requires(!(__is_arithmetic(A) && ...)) float4 make_float4(A... parts);
#define GRIDCHECK_LANEWISE(name) template <class V, class... A> requires(!__is_arithmetic(V)) V name(V value, A... others);
GRIDCHECK_LANEWISE(min) GRIDCHECK_LANEWISE(max) GRIDCHECK_LANEWISE(abs) GRIDCHECK_LANEWISE(clamp) GRIDCHECK_LANEWISE(mix)
GRIDCHECK_LANEWISE(floor) GRIDCHECK_LANEWISE(ceil) GRIDCHECK_LANEWISE(round) GRIDCHECK_LANEWISE(inverse)
GRIDCHECK_LANEWISE(transpose)
}  // namespace simd
#define GRIDCHECK_PRODUCTS(N) \
  simd::float##N##x##N operator*(const simd_float##N##x##N&, const simd_float##N##x##N&); \
  simd_float##N operator*(const simd_float##N##x##N&, simd_float##N), operator*(simd_float##N, const simd_float##N##x##N&);
GRIDCHECK_PRODUCTS(2) GRIDCHECK_PRODUCTS(3) GRIDCHECK_PRODUCTS(4)
#endif
