// What MLX puts before the source of a custom kernel, as far as such kernels use it.
#pragma once
using namespace metal;

typedef half float16_t;
typedef bfloat bfloat16_t;

#define MLX_MTL_PRAGMA_UNROLL
#define MTL_CONST constant

struct complex64_t {
  float real, imag;
  complex64_t() = default;
  complex64_t(float real, float imag = 0) : real(real), imag(imag) {}
};
complex64_t operator+(complex64_t, complex64_t);
complex64_t operator-(complex64_t, complex64_t);
complex64_t operator*(complex64_t, complex64_t);
complex64_t operator/(complex64_t, complex64_t);

template <class T> struct Limits {
  static constexpr T finite_max = numeric_limits<T>::max();
  static constexpr T finite_min = numeric_limits<T>::lowest();
  static constexpr T max = numeric_limits<T>::has_infinity ? numeric_limits<T>::infinity() : finite_max;
  static constexpr T min = numeric_limits<T>::has_infinity ? T(-numeric_limits<T>::infinity()) : finite_min;
};

template <class A, class B> inline A ceildiv(A count, B step) { return (count + step - 1) / step; }

inline float log1p(float x) { return log(1.0f + x); }

// The offset of an array's element, from its place in row-major order.
template <class Index = int64_t> inline Index elem_to_loc(Index place, const int* shape, const int64_t* strides, int rank) {
  Index offset = 0;
  for (int axis = rank - 1; axis >= 0; --axis) {
    offset += place % shape[axis] * Index(strides[axis]);
    place /= shape[axis];
  }
  return offset;
}
