// Vectors and matrices, with Metal's sizes and alignments.
//
// The lanes x, y, z and w are fields. Every other spelling (`.r`, `.zx`) is a static member, which takes no room and
// is never a constant. `__GC_SWIZZLES` lists the ones that the sources use, since all 680 would slow each parse.
#ifndef __GC_SWIZZLES
#define __GC_SWIZZLES(declare)
#endif

namespace metal {
namespace __gc {

template <class... A> constexpr int lane_count = (0 + ... + (shape<A>::lanes ?: 1));
template <class T, class A> constexpr bool splat = shape<A>::lanes == 0 && __is_convertible(A, T);

template <class T, int I, class A, class... Rest> constexpr T lane(const A& first, const Rest&... rest) {
  constexpr int width = shape<A>::lanes ?: 1;
  if constexpr (I >= width && sizeof...(Rest) == 0) return T();
  else if constexpr (I >= width) return lane<T, I - width>(rest...);
  else if constexpr (shape<A>::lanes == 0) return T(first);
  else if constexpr (shape<A>::lanes == 1 || shape<A>::lanes > 4) return T(first[I]);
  else if constexpr (I == 0) return T(first.x);
  else if constexpr (I == 1) return T(first.y);
  else if constexpr (I == 2) return T(first.z);
  else return T(first.w);
}

// Friends of a base that packed and unpacked vectors share, so that both convert to one operator's parameters.
template <class T, int N> struct operators {
  typedef vec<T, N> V;
  typedef vec<bool, N> B;
#define __GC_ARITHMETIC(op) \
  friend V operator op(V left, V right); \
  friend V& operator op##=(V& target, V value); \
  friend packed_vec<T, N>& operator op##=(packed_vec<T, N>& target, V value);
  __GC_ARITHMETIC(+) __GC_ARITHMETIC(-) __GC_ARITHMETIC(*) __GC_ARITHMETIC(/) __GC_ARITHMETIC(%)
  __GC_ARITHMETIC(&) __GC_ARITHMETIC(|) __GC_ARITHMETIC(^) __GC_ARITHMETIC(<<) __GC_ARITHMETIC(>>)
#define __GC_COMPARISON(op) friend B operator op(V left, V right);
  __GC_COMPARISON(==) __GC_COMPARISON(!=) __GC_COMPARISON(<) __GC_COMPARISON(<=) __GC_COMPARISON(>)
  __GC_COMPARISON(>=) __GC_COMPARISON(&&) __GC_COMPARISON(||)
  friend V operator+(V operand);
  friend V operator-(V operand);
  friend V operator~(V operand);
  friend B operator!(V operand);
  friend V& operator++(V& target);
  friend V& operator--(V& target);
  friend V operator++(V& target, int);
  friend V operator--(V& target, int);
};

}

#define __GC_SWIZZLE(name, lanes) static vec<T, lanes> name;
#define __GC_ACCESS \
  T& operator[](long index); \
  const T& operator[](long index) const; \
  static T r, g, b, a; \
  __GC_SWIZZLES(__GC_SWIZZLE)

#define __GC_EACH2(each) x(each(0)), y(each(1))
#define __GC_EACH3(each) __GC_EACH2(each), z(each(2))
#define __GC_EACH4(each) __GC_EACH3(each), w(each(3))
#define __GC_SAME(index) T(value)
#define __GC_PART(index) __gc::lane<T, index>(parts...)
#define __GC_LANE(index) __gc::lane<T, index>(value)

#define __GC_VECTOR(name, other, N, alignment, ...) \
  template <class T> struct alignas(alignment) name<T, N> : __gc::operators<T, N> { \
    T __VA_ARGS__; \
    name() = default; \
    template <class A, enable_if_t<__gc::splat<T, A>, int> = 0> \
    constexpr name(A value) : __GC_EACH##N(__GC_SAME) {} \
    template <class... A, enable_if_t<(sizeof...(A) > 1) && __gc::lane_count<A...> <= N, int> = 0> \
    constexpr name(A... parts) : __GC_EACH##N(__GC_PART) {} \
    constexpr name(other<T, N> value) : __GC_EACH##N(__GC_LANE) {} \
    template <class A, enable_if_t<__gc::shape<A>::lanes == N && !__is_same(__gc::element<A>, T), long> = 0> \
    constexpr explicit name(A value) : __GC_EACH##N(__GC_LANE) {} \
    static conditional_t<N == 2, T, vec<T, 2>> lo, hi, even, odd; \
    __GC_ACCESS \
  };
__GC_VECTOR(vec, packed_vec, 2, 2 * sizeof(T), x, y)
__GC_VECTOR(vec, packed_vec, 3, 4 * sizeof(T), x, y, z)
__GC_VECTOR(vec, packed_vec, 4, 4 * sizeof(T), x, y, z, w)
__GC_VECTOR(packed_vec, vec, 2, sizeof(T), x, y)
__GC_VECTOR(packed_vec, vec, 3, sizeof(T), x, y, z)
__GC_VECTOR(packed_vec, vec, 4, sizeof(T), x, y, z, w)

// Other widths, such as the 8 lanes of a matrix fragment.
#define __GC_WIDE_VECTOR(name, other, alignment) \
  template <class T, int N> struct alignas(alignment) name : __gc::operators<T, N> { \
    T lanes[N]; \
    name() = default; \
    template <class A, enable_if_t<__gc::splat<T, A>, int> = 0> name(A value); \
    template <class... A, enable_if_t<(sizeof...(A) > 1) && __gc::lane_count<A...> <= N, int> = 0> name(A... parts); \
    name(other<T, N> value); \
    template <class A, enable_if_t<__gc::shape<A>::lanes == N && !__is_same(__gc::element<A>, T), long> = 0> \
    explicit name(A value); \
    static T x, y, z, w; \
    __GC_ACCESS \
  };
__GC_WIDE_VECTOR(vec, packed_vec, sizeof(T) << (31 - __builtin_clz(2 * N - 1)))
__GC_WIDE_VECTOR(packed_vec, vec, sizeof(T))

// A shift count may have another element type.
template <class T, class U, int N> enable_if_t<!__is_same(T, U), vec<T, N>> operator<<(vec<T, N> left, vec<U, N> right);
template <class T, class U, int N> enable_if_t<!__is_same(T, U), vec<T, N>> operator>>(vec<T, N> left, vec<U, N> right);

template <class T, int Cols, int Rows> struct matrix {
  vec<T, Rows> columns[Cols];
  matrix() = default;
  template <class A, enable_if_t<__gc::splat<T, A>, int> = 0> matrix(A diagonal);
  template <class... A, enable_if_t<(sizeof...(A) > 1), int> = 0> matrix(A... parts);
  matrix(vec<T, Rows> c0, vec<T, Rows> c1);
  matrix(vec<T, Rows> c0, vec<T, Rows> c1, vec<T, Rows> c2);
  matrix(vec<T, Rows> c0, vec<T, Rows> c1, vec<T, Rows> c2, vec<T, Rows> c3);
  template <class U> explicit matrix(matrix<U, Cols, Rows> value);
  vec<T, Rows>& operator[](long column) { return columns[column]; }
  const vec<T, Rows>& operator[](long column) const { return columns[column]; }
  matrix& operator+=(matrix value);
  matrix& operator-=(matrix value);
  matrix& operator*=(matrix value);
  matrix& operator*=(T value);
  matrix& operator/=(T value);
  matrix operator+(matrix right) const;
  matrix operator-(matrix right) const;
  matrix operator-() const;
  template <int K> matrix<T, K, Rows> operator*(matrix<T, K, Cols> right) const;
  friend vec<T, Rows> operator*(matrix left, vec<T, Cols> right);
  friend vec<T, Cols> operator*(vec<T, Rows> left, matrix right);
  friend vec<T, Cols>& operator*=(vec<T, Rows>& target, matrix value);
};
template <class T, int C, int R, class A>
enable_if_t<__gc::scalar<A>, matrix<T, C, R>> operator*(matrix<T, C, R> left, A right);
template <class T, int C, int R, class A>
enable_if_t<__gc::scalar<A>, matrix<T, C, R>> operator*(A left, matrix<T, C, R> right);
template <class T, int C, int R, class A>
enable_if_t<__gc::scalar<A>, matrix<T, C, R>> operator/(matrix<T, C, R> left, A right);
template <class T, int C, int R> matrix<T, R, C> transpose(matrix<T, C, R> value);
template <class T, int N> T determinant(matrix<T, N, N> value);

#define __GC_MATRIX_NAMES(T, C) \
  typedef matrix<T, C, 2> T##C##x2; \
  typedef matrix<T, C, 3> T##C##x3; \
  typedef matrix<T, C, 4> T##C##x4;
__GC_MATRIX_NAMES(float, 2) __GC_MATRIX_NAMES(float, 3) __GC_MATRIX_NAMES(float, 4)
__GC_MATRIX_NAMES(half, 2) __GC_MATRIX_NAMES(half, 3) __GC_MATRIX_NAMES(half, 4)

}

using metal::vec;
using metal::packed_vec;

#define __GC_VECTOR_NAMES(T) \
  typedef vec<T, 2> T##2; \
  typedef vec<T, 3> T##3; \
  typedef vec<T, 4> T##4; \
  typedef packed_vec<T, 2> packed_##T##2; \
  typedef packed_vec<T, 3> packed_##T##3; \
  typedef packed_vec<T, 4> packed_##T##4; \
  namespace metal { \
  using ::T##2; using ::T##3; using ::T##4; \
  using ::packed_##T##2; using ::packed_##T##3; using ::packed_##T##4; \
  }
__GC_VECTOR_NAMES(bool)
__GC_VECTOR_NAMES(char)
__GC_VECTOR_NAMES(uchar)
__GC_VECTOR_NAMES(short)
__GC_VECTOR_NAMES(ushort)
__GC_VECTOR_NAMES(int)
__GC_VECTOR_NAMES(uint)
__GC_VECTOR_NAMES(long)
__GC_VECTOR_NAMES(ulong)
__GC_VECTOR_NAMES(half)
__GC_VECTOR_NAMES(float)
#if __METAL_VERSION__ >= 310
__GC_VECTOR_NAMES(bfloat)
#endif
