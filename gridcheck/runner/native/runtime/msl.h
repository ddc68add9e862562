// The part of the Metal standard library that the shipped kernels use, in C++14.
// Conversions are at least as strict as Metal's: none is implicit between vectors, or to bfloat.
#pragma once

#include "runtime.h"

#define GC_INLINE inline __attribute__((always_inline))

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned int uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;

struct bfloat;

struct half {
  ushort bits;
  half() = default;
  GC_INLINE half(float value) : bits(gc::half_bits(value)) {}
  GC_INLINE operator float() const { return gc::half_value(bits); }
};

struct bfloat {
  ushort bits;
  bfloat() = default;
  GC_INLINE explicit bfloat(float value) : bits(gc::bfloat_bits(value)) {}
  GC_INLINE operator float() const { return gc::bfloat_value(bits); }
};

// Without these, half arithmetic would silently happen in float and hide overflow.
#define GC_SCALAR_OPERATOR(OP)                                                                \
  GC_INLINE half operator OP(half a, half b) { return half(float(a) OP float(b)); }           \
  GC_INLINE bfloat operator OP(bfloat a, bfloat b) { return bfloat(float(a) OP float(b)); }   \
  void operator OP(half, bfloat) = delete;                                                    \
  void operator OP(bfloat, half) = delete;
GC_SCALAR_OPERATOR(+)
GC_SCALAR_OPERATOR(-)
GC_SCALAR_OPERATOR(*)
GC_SCALAR_OPERATOR(/)

namespace gc {
template <class T> struct Same { typedef T type; };
template <class T> struct ElementOf;
template <> struct ElementOf<float> { static constexpr Element value = Element::Float; };
template <> struct ElementOf<half> { static constexpr Element value = Element::Half; };
template <> struct ElementOf<bfloat> { static constexpr Element value = Element::Bfloat; };
}  // namespace gc

namespace metal {

template <class T, int N> struct vec;
template <class T, int N> struct packed_vec { T elements[N]; };

#define GC_EACH_2(F, A) F(x, 0, A), F(y, 1, A)
#define GC_EACH_3(F, A) GC_EACH_2(F, A), F(z, 2, A)
#define GC_EACH_4(F, A) GC_EACH_3(F, A), F(w, 3, A)
#define GC_NAME(m, i, A) m
#define GC_PARAMETER(m, i, A) T m
#define GC_INITIALIZE(m, i, A) m(m)
#define GC_SPLAT(m, i, A) m(value)
#define GC_CONVERT(m, i, A) m(T(other.m))
#define GC_UNPACK(m, i, A) m(other.elements[i])
#define GC_APPLY(m, i, OP) T(a.m OP b.m)
#define GC_FLOOR(m, i, A) __builtin_floorf(a.m)
#define GC_FRACT(m, i, A) a.m - __builtin_floorf(a.m)
#define GC_FMA(m, i, A) __builtin_fmaf(a.m, b.m, c.m)

#define GC_OPERATOR(N, OP, ASSIGN)                                                                       \
  template <class T> GC_INLINE vec<T, N> operator OP(vec<T, N> a, vec<T, N> b) {                         \
    gc::count_arithmetic(N);                                                                             \
    return vec<T, N>(GC_EACH_##N(GC_APPLY, OP));                                                         \
  }                                                                                                      \
  template <class T> GC_INLINE vec<T, N> operator OP(vec<T, N> a, typename gc::Same<T>::type b) {        \
    return a OP vec<T, N>(b);                                                                            \
  }                                                                                                      \
  template <class T> GC_INLINE vec<T, N> operator OP(typename gc::Same<T>::type a, vec<T, N> b) {        \
    return vec<T, N>(a) OP b;                                                                            \
  }                                                                                                      \
  template <class T, class U> GC_INLINE vec<T, N>& operator ASSIGN(vec<T, N>& a, U b) { return a = a OP b; }

#define GC_VECTOR(N, SLOTS)                                                                              \
  template <class T> struct alignas(SLOTS * sizeof(T)) vec<T, N> {                                       \
    T GC_EACH_##N(GC_NAME, _);                                                                           \
    vec() = default;                                                                                     \
    GC_INLINE vec(GC_EACH_##N(GC_PARAMETER, _)) : GC_EACH_##N(GC_INITIALIZE, _) {}                       \
    GC_INLINE explicit vec(T value) : GC_EACH_##N(GC_SPLAT, _) {}                                        \
    GC_INLINE explicit vec(packed_vec<T, N> other) : GC_EACH_##N(GC_UNPACK, _) {}                        \
    template <class U> GC_INLINE explicit vec(vec<U, N> other) : GC_EACH_##N(GC_CONVERT, _) {            \
      gc::count_arithmetic(N);                                                                           \
    }                                                                                                    \
    GC_INLINE T& operator[](int i) { return (&x)[i]; }                                                   \
    GC_INLINE T operator[](int i) const { return (&x)[i]; }                                              \
  };                                                                                                     \
  GC_OPERATOR(N, +, +=) GC_OPERATOR(N, -, -=) GC_OPERATOR(N, *, *=) GC_OPERATOR(N, /, /=)                \
  GC_OPERATOR(N, &, &=) GC_OPERATOR(N, |, |=) GC_OPERATOR(N, <<, <<=) GC_OPERATOR(N, >>, >>=)
GC_VECTOR(2, 2)
GC_VECTOR(3, 4)
GC_VECTOR(4, 4)

#define GC_VECTOR_NAMES(T)                                                     \
  typedef vec<T, 2> T##2; typedef vec<T, 3> T##3; typedef vec<T, 4> T##4;      \
  typedef packed_vec<T, 2> packed_##T##2; typedef packed_vec<T, 4> packed_##T##4;
GC_VECTOR_NAMES(char) GC_VECTOR_NAMES(uchar) GC_VECTOR_NAMES(short) GC_VECTOR_NAMES(ushort)
GC_VECTOR_NAMES(int) GC_VECTOR_NAMES(uint) GC_VECTOR_NAMES(long) GC_VECTOR_NAMES(ulong)
GC_VECTOR_NAMES(half) GC_VECTOR_NAMES(bfloat) GC_VECTOR_NAMES(float)

// One type for both operands: Metal finds mixed calls ambiguous.
template <class T> GC_INLINE T min(T a, T b) { return b < a ? b : a; }
template <class T> GC_INLINE T max(T a, T b) { return a < b ? b : a; }
template <class T> GC_INLINE T clamp(T value, T low, T high) { return min(max(value, low), high); }
GC_INLINE float exp(float value) { return __builtin_expf(value); }

#define GC_MATH(N, NAME, F, ...)              \
  GC_INLINE float##N NAME(__VA_ARGS__) {      \
    gc::count_arithmetic(N);                  \
    return float##N(GC_EACH_##N(F, _));       \
  }
#define GC_FLOAT_FUNCTIONS(N)                                       \
  GC_MATH(N, floor, GC_FLOOR, float##N a)                           \
  GC_MATH(N, fract, GC_FRACT, float##N a)                           \
  GC_MATH(N, fma, GC_FMA, float##N a, float##N b, float##N c)
GC_FLOAT_FUNCTIONS(2)
GC_FLOAT_FUNCTIONS(4)

// A dot product counts as one multiply-add for each element.
GC_INLINE float dot(float2 a, float2 b) { const float2 p = a * b; return p.x + p.y; }
GC_INLINE float dot(float4 a, float4 b) { const float4 p = a * b; return p.x + p.y + p.z + p.w; }

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
GC_INLINE void threadgroup_barrier(mem_flags flags) { gc::threadgroup_barrier(int(flags) & 2); }
GC_INLINE void simdgroup_barrier(mem_flags flags) { gc::simdgroup_barrier(int(flags) & 2); }

#define GC_SIMD_SUMS(T, AS)                                                                   \
  GC_INLINE T simd_sum(T value) { return T(gc::simd_sum(AS(value), false)); }                 \
  GC_INLINE T simd_prefix_exclusive_sum(T value) { return T(gc::simd_sum(AS(value), true)); }
GC_SIMD_SUMS(float, float)
GC_SIMD_SUMS(int, uint)
GC_SIMD_SUMS(uint, uint)

enum memory_order { memory_order_relaxed };
template <class T> struct atomic { T value; };
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
template <class T> GC_INLINE T atomic_load_explicit(atomic<T>* cell, memory_order) {
  return T(gc::atomic(gc::Atomic::Load, cell, 0));
}
template <class T> GC_INLINE void atomic_store_explicit(atomic<T>* cell, T value, memory_order) {
  gc::atomic(gc::Atomic::Store, cell, uint(value));
}
template <class T> GC_INLINE T atomic_fetch_add_explicit(atomic<T>* cell, T value, memory_order) {
  return T(gc::atomic(gc::Atomic::Add, cell, uint(value)));
}
template <class T> GC_INLINE T atomic_fetch_sub_explicit(atomic<T>* cell, T value, memory_order) {
  return T(gc::atomic(gc::Atomic::Add, cell, 0u - uint(value)));
}

template <class T, int COLUMNS, int ROWS = COLUMNS> struct simdgroup_matrix {
  static_assert(COLUMNS == 8 && ROWS == 8, "Metal has only 8 x 8 matrices");
  float values[64];

  struct Elements {
    const float* values;
    GC_INLINE T operator[](int which) const { return T(gc::matrix_element(values, which)); }
  };
  GC_INLINE Elements thread_elements() { return {values}; }  // Only for reading.
};
typedef simdgroup_matrix<float, 8, 8> simdgroup_float8x8;
typedef simdgroup_matrix<half, 8, 8> simdgroup_half8x8;
typedef simdgroup_matrix<bfloat, 8, 8> simdgroup_bfloat8x8;

template <class T, int COLUMNS, int ROWS = COLUMNS>
GC_INLINE simdgroup_matrix<T, COLUMNS, ROWS> make_filled_simdgroup_matrix(T value) {
  simdgroup_matrix<T, COLUMNS, ROWS> matrix;
  gc::matrix_fill(matrix.values, value);
  return matrix;
}
template <class T>
GC_INLINE void simdgroup_load(simdgroup_matrix<T, 8, 8>& matrix, const T* source, ulong stride = 8,
                              ulong2 origin = ulong2(0, 0), bool transpose = false) {
  gc::matrix_load(matrix.values, gc::ElementOf<T>::value, source + origin.y * stride + origin.x, stride, transpose);
}
template <class T>
GC_INLINE void simdgroup_store(const simdgroup_matrix<T, 8, 8>& matrix, T* target, ulong stride = 8,
                               ulong2 origin = ulong2(0, 0), bool transpose = false) {
  gc::matrix_store(matrix.values, gc::ElementOf<T>::value, target + origin.y * stride + origin.x, stride, transpose);
}
template <class R, class T>
GC_INLINE void simdgroup_multiply_accumulate(simdgroup_matrix<R, 8, 8>& d, const simdgroup_matrix<T, 8, 8>& a,
                                             const simdgroup_matrix<T, 8, 8>& b, const simdgroup_matrix<R, 8, 8>& c) {
  gc::matrix_multiply_add(d.values, gc::ElementOf<R>::value, a.values, b.values, c.values);
}

}  // namespace metal

// What the translator writes in place of casts and attributes.
namespace gc {

template <class P> struct Pointee;
template <class T> struct Pointee<T*> { static constexpr ulong alignment = alignof(T); };

template <class P, class Q> GC_INLINE P aligned_cast(Q pointer) {
  if (reinterpret_cast<ulong>(pointer) % Pointee<P>::alignment) misaligned(Pointee<P>::alignment);
  return reinterpret_cast<P>(pointer);
}

template <class T> GC_INLINE T& threadgroup_variable(const char* name) {
  return *static_cast<T*>(threadgroup_memory(name, sizeof(T), alignof(T)));
}

struct FromBuffer { int index; };
struct FromThreadgroup { int index; };

template <class P> struct Argument {
  static GC_INLINE P from(const unsigned* axes) { return P(axes[0]); }
};
template <class T> struct Argument<metal::vec<T, 2>> {
  static GC_INLINE metal::vec<T, 2> from(const unsigned* axes) { return {T(axes[0]), T(axes[1])}; }
};
template <class T> struct Argument<metal::vec<T, 3>> {
  static GC_INLINE metal::vec<T, 3> from(const unsigned* axes) { return {T(axes[0]), T(axes[1]), T(axes[2])}; }
};
template <class T> struct Argument<T*> {
  static GC_INLINE T* from(FromBuffer slot) { return static_cast<T*>(buffer(slot.index, alignof(T))); }
  static GC_INLINE T* from(FromThreadgroup slot) { return static_cast<T*>(dynamic_threadgroup_memory(slot.index)); }
};
template <class T> struct Argument<T&> {
  static GC_INLINE T& from(FromBuffer slot) { return *Argument<T*>::from(slot); }
};

template <class... P, class... S> GC_INLINE void call(void (*kernel)(P...), S... sources) {
  kernel(Argument<P>::from(sources)...);
}

}  // namespace gc
