// <math.h>. In C++ the overloads are global too, so `std::ceil` and `ceil` are one name.
#pragma once

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define MAXFLOAT FLT_MAX
#define FP_NAN 1
#define FP_INFINITE 2
#define FP_ZERO 3
#define FP_NORMAL 4
#define FP_SUBNORMAL 5
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#define GRIDCHECK_UNARY_MATH(F) \
  F(acos) F(acosh) F(asin) F(asinh) F(atan) F(atanh) F(cbrt) F(ceil) F(cos) F(cosh) F(erf) F(erfc) F(exp) F(exp2) \
  F(expm1) F(fabs) F(floor) F(lgamma) F(log) F(log10) F(log1p) F(log2) F(logb) F(nearbyint) F(rint) F(round) F(sin) \
  F(sinh) F(sqrt) F(tan) F(tanh) F(tgamma) F(trunc)
#define GRIDCHECK_BINARY_MATH(F) \
  F(atan2) F(copysign) F(fdim) F(fmax) F(fmin) F(fmod) F(hypot) F(nextafter) F(pow) F(remainder)

__BEGIN_DECLS
#define GRIDCHECK_DECLARE(name) double name(double); float name##f(float); long double name##l(long double);
GRIDCHECK_UNARY_MATH(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_DECLARE(name) double name(double, double); float name##f(float, float);
GRIDCHECK_BINARY_MATH(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
double fma(double, double, double), ldexp(double, int), scalbn(double, int), frexp(double, int *);
double modf(double, double *), nan(const char *);
float fmaf(float, float, float), ldexpf(float, int), scalbnf(float, int), frexpf(float, int *);
float modff(float, float *), nanf(const char *);
long lround(double), lroundf(float), lrint(double), lrintf(float);
long long llround(double), llroundf(float), llrint(double), llrintf(float);
int fpclassify(double), ilogb(double), ilogbf(float);
__END_DECLS

#ifdef __cplusplus
extern "C++" {
#define GRIDCHECK_DECLARE(name) \
  float name(float); \
  long double name(long double); \
  template <class T> requires(__is_integral(T)) double name(T);
GRIDCHECK_UNARY_MATH(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_DECLARE(name) \
  float name(float, float); \
  template <class A, class B> requires(__is_arithmetic(A) && __is_arithmetic(B)) double name(A, B);
GRIDCHECK_BINARY_MATH(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
float fma(float, float, float), ldexp(float, int), frexp(float, int *), modf(float, float *);
bool isnan(double), isinf(double), isfinite(double), isnormal(double), signbit(double);
constexpr long abs(long value) { return value < 0 ? -value : value; }
constexpr long long abs(long long value) { return value < 0 ? -value : value; }
constexpr float abs(float value) { return value < 0 ? -value : value; }
constexpr double abs(double value) { return value < 0 ? -value : value; }
}
#else
int isnan(double), isinf(double), isfinite(double), isnormal(double), signbit(double);
#endif
