// Ranges of the scalar types, and mathematical constants.
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LONG_MAX
#define INT64_MIN LONG_MIN
#define UINT64_MAX ULONG_MAX
#define SIZE_MAX ULONG_MAX

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VALF INFINITY
#define HUGE_VALH half(INFINITY)
#define HUGE_VALBF bfloat(INFINITY)
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_EXP 128
#define FLT_MIN_EXP (-125)
#define FLT_MAX_10_EXP 38
#define FLT_MIN_10_EXP (-37)
#define MAXFLOAT FLT_MAX
#define HALF_MAX __FLT16_MAX__
#define HALF_MIN __FLT16_MIN__
#define HALF_EPSILON __FLT16_EPSILON__
#define HALF_RADIX 2
#define HALF_DIG 3
#define HALF_MANT_DIG 11
#define HALF_MAX_EXP 16
#define HALF_MIN_EXP (-13)
#define MAXHALF HALF_MAX
#define BFLT_MAX bfloat(0x1.fep127f)
#define BFLT_MIN bfloat(0x1p-126f)
#define BFLT_EPSILON bfloat(0x1p-7f)
#define MAXBFLOAT BFLT_MAX
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MIN

#define M_E_F 2.718281828459f
#define M_E_H half(M_E_F)
#define M_E_BF bfloat(M_E_F)
#define M_LOG2E_F 1.442695040889f
#define M_LOG2E_H half(M_LOG2E_F)
#define M_LOG2E_BF bfloat(M_LOG2E_F)
#define M_LOG10E_F 0.434294481903f
#define M_LOG10E_H half(M_LOG10E_F)
#define M_LOG10E_BF bfloat(M_LOG10E_F)
#define M_LN2_F 0.693147180560f
#define M_LN2_H half(M_LN2_F)
#define M_LN2_BF bfloat(M_LN2_F)
#define M_LN10_F 2.302585092994f
#define M_LN10_H half(M_LN10_F)
#define M_LN10_BF bfloat(M_LN10_F)
#define M_PI_F 3.141592653590f
#define M_PI_H half(M_PI_F)
#define M_PI_BF bfloat(M_PI_F)
#define M_PI_2_F 1.570796326795f
#define M_PI_2_H half(M_PI_2_F)
#define M_PI_2_BF bfloat(M_PI_2_F)
#define M_PI_4_F 0.785398163397f
#define M_PI_4_H half(M_PI_4_F)
#define M_PI_4_BF bfloat(M_PI_4_F)
#define M_1_PI_F 0.318309886184f
#define M_1_PI_H half(M_1_PI_F)
#define M_1_PI_BF bfloat(M_1_PI_F)
#define M_2_PI_F 0.636619772368f
#define M_2_PI_H half(M_2_PI_F)
#define M_2_PI_BF bfloat(M_2_PI_F)
#define M_2_SQRTPI_F 1.128379167096f
#define M_2_SQRTPI_H half(M_2_SQRTPI_F)
#define M_2_SQRTPI_BF bfloat(M_2_SQRTPI_F)
#define M_SQRT2_F 1.414213562373f
#define M_SQRT2_H half(M_SQRT2_F)
#define M_SQRT2_BF bfloat(M_SQRT2_F)
#define M_SQRT1_2_F 0.707106781187f
#define M_SQRT1_2_H half(M_SQRT1_2_F)
#define M_SQRT1_2_BF bfloat(M_SQRT1_2_F)

namespace metal {

// Projects specialize this internal template for their own number classes.
struct _fp_numeric_limits_impl_base {};
template <class T> struct _numeric_limits_impl {
  static constexpr T max() { return T(); }
  static constexpr T min() { return T(); }
  static constexpr T lowest() { return T(); }
  static constexpr T infinity() { return T(); }
};
template <class T> struct _fp_encoding_traits;
template <> struct _fp_encoding_traits<float> {
  static constexpr uint sign_mask = 0x80000000, inf_mask = 0x7f800000;
};

template <class T> struct numeric_limits {
  static constexpr bool is_specialized = __is_integral(T);
  static constexpr bool is_integer = __is_integral(T);
  static constexpr bool is_exact = __is_integral(T);
  static constexpr bool is_signed = __is_signed(T);
  static constexpr bool has_infinity = false;
  static constexpr bool has_quiet_NaN = false;
  static constexpr int radix = 2;
  static constexpr int digits = __is_same(T, bool) ? 1 : int(sizeof(T)) * 8 - is_signed;
  static constexpr T max() {
    if constexpr (is_integer) return T(~0UL >> (64 - digits));
    else return _numeric_limits_impl<T>::max();
  }
  static constexpr T min() {
    if constexpr (is_integer) return is_signed ? T(-max() - 1) : T();
    else return _numeric_limits_impl<T>::min();
  }
  static constexpr T lowest() {
    if constexpr (is_integer) return min();
    else return _numeric_limits_impl<T>::lowest();
  }
  static constexpr T epsilon() { return T(); }
  static constexpr T round_error() { return T(); }
  static constexpr T infinity() { return _numeric_limits_impl<T>::infinity(); }
  static constexpr T quiet_NaN() { return T(); }
  static constexpr T signaling_NaN() { return T(); }
  static constexpr T denorm_min() { return T(); }
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};

#define __GC_FLOAT_LIMITS(T, bits, top_exponent, largest, smallest) \
  template <> struct numeric_limits<T> { \
    static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true; \
    static constexpr bool has_infinity = true, has_quiet_NaN = true; \
    static constexpr int radix = 2, digits = bits, max_exponent = top_exponent, min_exponent = 3 - top_exponent; \
    static constexpr T max() { return T(largest); } \
    static constexpr T min() { return T(smallest); } \
    static constexpr T lowest() { return T(-largest); } \
    static constexpr T epsilon() { return T(1.0f / (1 << (bits - 1))); } \
    static constexpr T round_error() { return T(0.5f); } \
    static constexpr T infinity() { return T(INFINITY); } \
    static constexpr T quiet_NaN() { return T(NAN); } \
    static constexpr T signaling_NaN() { return T(NAN); } \
    static constexpr T denorm_min() { return T(smallest / (1 << (bits - 1))); } \
  };
__GC_FLOAT_LIMITS(float, 24, 128, FLT_MAX, FLT_MIN)
__GC_FLOAT_LIMITS(half, 11, 16, 65504.0f, 0x1p-14f)
__GC_FLOAT_LIMITS(__fp16, 8, 128, 0x1.fep127f, 0x1p-126f)

}
