// Common, integer, relational, math, geometric and packing functions.
//
// Most are one variadic template, which any overload of the project's own beats. Its arguments keep their types, and
// the result has their common type. The plain float overloads are for classes that convert to float.
namespace metal {
namespace __gc {

template <class A, class B, bool = (shape<A>::lanes > 0), bool = (shape<B>::lanes > 0)> struct pair_type {
  typedef conditional_t<__is_same(A, B), A, decltype(A() + B())> type;
};
template <class A, class B, bool Wide> struct pair_type<A, B, true, Wide> { typedef reshaped<A, element<A>> type; };
template <class A, class B> struct pair_type<A, B, false, true> { typedef reshaped<B, element<B>> type; };

template <bool Numbers, class... A> struct joint {};
template <class A> struct joint<true, A> {
  typedef conditional_t<__is_enum(A), int, reshaped<A, element<A>>> type;
};
template <class A, class B, class... Rest>
struct joint<true, A, B, Rest...> : joint<true, typename pair_type<A, B>::type, Rest...> {};
template <class... A> using common = typename joint<(number<A> && ...), A...>::type;
template <class T> using floating = reshaped<T, conditional_t<__is_same(element<T>, half), half, float>>;
template <class... A> using real = floating<common<A...>>;
template <class... A> using truth = reshaped<common<A...>, bool>;
template <class... A> using on_scalars = enable_if_t<(scalar<A> && ...), common<A...>>;
template <class... A> using on_vectors = enable_if_t<!(scalar<A> && ...), common<A...>>;

}

#define __GC_REAL(name, ...) \
  template <class... A> __gc::real<A...> name(A... values); \
  float name(__VA_ARGS__);
#define __GC_REAL1(name) __GC_REAL(name, float x)
#define __GC_REAL2(name) __GC_REAL(name, float x, float y)
#define __GC_REAL3(name) __GC_REAL(name, float x, float y, float z)
#define __GC_COMMON(name) template <class... A> __gc::common<A...> name(A... values);
#define __GC_MEASURE(name) template <class... A> __gc::element<__gc::real<A...>> name(A... values);

#define __GC_MATH(one, two, three) \
  one(acos) one(acosh) one(asin) one(asinh) one(atan) one(atanh) one(ceil) one(cos) one(cosh) one(cospi) one(exp) \
  one(exp2) one(exp10) one(fabs) one(floor) one(fract) one(log) one(log2) one(log10) one(rint) one(round) one(rsqrt) \
  one(saturate) one(sign) one(sin) one(sinh) one(sinpi) one(sqrt) one(tan) one(tanh) one(tanpi) one(trunc) \
  two(atan2) two(copysign) two(divide) two(fdim) two(fmax) two(fmin) two(fmod) two(nextafter) two(pow) two(powr) \
  two(step) three(fma) three(fmax3) three(fmedian3) three(fmin3) three(mix) three(smoothstep)

#define __GC_EVERY_PRECISION \
  __GC_MATH(__GC_REAL1, __GC_REAL2, __GC_REAL3) \
  __GC_MEASURE(dot) __GC_MEASURE(length) __GC_MEASURE(length_squared) \
  __GC_MEASURE(distance) __GC_MEASURE(distance_squared) \
  __GC_COMMON(normalize) __GC_COMMON(cross) __GC_COMMON(reflect) __GC_COMMON(refract) __GC_COMMON(faceforward) \
  __GC_COMMON(min3) __GC_COMMON(max3) __GC_COMMON(median3) \
  template <class T, class E> __gc::real<T> frexp(T x, E& exponent); \
  template <class T, class E> __gc::real<T> ldexp(T x, E exponent); \
  template <class T, class U> __gc::real<T> modf(T x, U& whole); \
  template <class T, class U> __gc::real<T> sincos(T x, U& cosine); \
  template <class T> __gc::reshaped<__gc::real<T>, int> ilogb(T x); \
  template <class A, class B> constexpr __gc::on_scalars<A, B> min(A x, B y) { \
    typedef __gc::common<A, B> T; \
    return T(y) < T(x) ? T(y) : T(x); \
  } \
  template <class A, class B> constexpr __gc::on_scalars<A, B> max(A x, B y) { \
    typedef __gc::common<A, B> T; \
    return T(x) < T(y) ? T(y) : T(x); \
  } \
  template <class A, class B, class C> constexpr __gc::on_scalars<A, B, C> clamp(A x, B minval, C maxval) { \
    typedef __gc::common<A, B, C> T; \
    const T raised = T(x) < T(minval) ? T(minval) : T(x); \
    return T(maxval) < raised ? T(maxval) : raised; \
  } \
  template <class... A> constexpr __gc::on_scalars<A...> abs(A... x) { return ((x < 0 ? -x : x), ...); } \
  template <class A, class B> __gc::on_vectors<A, B> min(A x, B y); \
  template <class A, class B> __gc::on_vectors<A, B> max(A x, B y); \
  template <class A, class B, class C> __gc::on_vectors<A, B, C> clamp(A x, B minval, C maxval); \
  template <class... A> __gc::on_vectors<A...> abs(A... x); \
  float min(float x, float y); \
  float max(float x, float y); \
  float clamp(float x, float minval, float maxval); \
  float abs(float x);

__GC_EVERY_PRECISION
namespace fast { __GC_EVERY_PRECISION }
namespace precise { __GC_EVERY_PRECISION }

template <class A, class B, class C> constexpr enable_if_t<__gc::scalar<C>, __gc::common<A, B>> select(A a, B b, C c) {
  typedef __gc::common<A, B> T;
  return c ? T(b) : T(a);
}
template <class A, class B, class C>
enable_if_t<!__gc::scalar<C>, __gc::reshaped<C, __gc::element<__gc::common<A, B>>>> select(A a, B b, C c);

#define __GC_TEST(name, ...) \
  template <class... A> __gc::truth<A...> name(A... values); \
  bool name(__VA_ARGS__);
__GC_TEST(isfinite, float x) __GC_TEST(isinf, float x) __GC_TEST(isnan, float x) __GC_TEST(isnormal, float x)
__GC_TEST(signbit, float x) __GC_TEST(isordered, float x, float y) __GC_TEST(isunordered, float x, float y)
template <class T> enable_if_t<__gc::number<T>, bool> all(T x);
template <class T> enable_if_t<__gc::number<T>, bool> any(T x);

__GC_COMMON(addsat) __GC_COMMON(subsat) __GC_COMMON(hadd) __GC_COMMON(rhadd) __GC_COMMON(madhi) __GC_COMMON(madsat)
__GC_COMMON(mulhi) __GC_COMMON(mul24) __GC_COMMON(mad24) __GC_COMMON(rotate) __GC_COMMON(reverse_bits)
template <class... A> make_unsigned_t<__gc::common<A...>> absdiff(A... values);
template <class T> __gc::common<T> extract_bits(T x, uint offset, uint bits);
template <class T, class U> __gc::common<T> insert_bits(T base, U insert, uint offset, uint bits);

#define __GC_BIT_COUNT(name, ...) \
  template <class T> constexpr __gc::on_scalars<T> name(T x) { \
    constexpr int width = 8 * sizeof(T); \
    const ulong bits = ulong(x) & (~0UL >> (64 - width)); \
    return __VA_ARGS__; \
  } \
  template <class T> __gc::on_vectors<T> name(T x);
__GC_BIT_COUNT(popcount, __builtin_popcountl(bits))
__GC_BIT_COUNT(clz, bits ? __builtin_clzl(bits) - (64 - width) : width)
__GC_BIT_COUNT(ctz, bits ? __builtin_ctzl(bits) : width)

#define __GC_PACKING(format, Packed, N) \
  Packed pack_float_to_##format(float##N x); \
  Packed pack_half_to_##format(half##N x); \
  float##N unpack_##format##_to_float(Packed x); \
  half##N unpack_##format##_to_half(Packed x);
__GC_PACKING(unorm4x8, uint, 4) __GC_PACKING(snorm4x8, uint, 4) __GC_PACKING(srgb_unorm4x8, uint, 4)
__GC_PACKING(unorm4x8_srgb, uint, 4) __GC_PACKING(unorm2x16, uint, 2) __GC_PACKING(snorm2x16, uint, 2)
__GC_PACKING(unorm10a2, uint, 4) __GC_PACKING(snorm10a2, uint, 4) __GC_PACKING(unorm565, ushort, 3)

// Fragment functions share files with kernels.
__GC_COMMON(dfdx) __GC_COMMON(dfdy) __GC_COMMON(fwidth)
void discard_fragment();
uint get_num_samples();
float2 get_sample_position(uint index);

struct os_log {
  constexpr os_log(const char* subsystem, const char* category) {}
#define __GC_LOG(name) template <class... A> void name(const char* format, A... values) const;
  __GC_LOG(log) __GC_LOG(log_debug) __GC_LOG(log_info) __GC_LOG(log_error) __GC_LOG(log_fault)
};
constexpr os_log os_log_default("", "");

}

// The compiler's own builtins, with which projects extend the library to their types.
#define __GC_BUILTIN(name) template <class T, class... A> T __metal_##name(T value, A... rest);
__GC_MATH(__GC_BUILTIN, __GC_BUILTIN, __GC_BUILTIN)
__GC_BUILTIN(frexp) __GC_BUILTIN(ldexp) __GC_BUILTIN(modf) __GC_BUILTIN(sincos) __GC_BUILTIN(clamp)
