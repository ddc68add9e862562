// <complex>, <random> and <numbers>.
#pragma once

namespace std {
template <class T> struct complex {
  using value_type = T;
  T real_part, imaginary_part;
  constexpr complex(T re = T(), T im = T()) : real_part(re), imaginary_part(im) {}
  template <class U> constexpr complex(const complex<U>& other) : real_part(other.real()), imaginary_part(other.imag()) {}
  constexpr T real() const { return real_part; }
  constexpr T imag() const { return imaginary_part; }
  void real(T), imag(T);
  complex &operator+=(const complex&), &operator-=(const complex&);
  complex &operator*=(const complex&), &operator/=(const complex&);
};
#define GRIDCHECK_DECLARE(Result, name) \
  template <class T> Result name(const complex<T>&, const complex<T>&); \
  template <class T> Result name(const complex<T>&, const T&); \
  template <class T> Result name(const T&, const complex<T>&);
GRIDCHECK_DECLARE(complex<T>, operator+) GRIDCHECK_DECLARE(complex<T>, operator-)
GRIDCHECK_DECLARE(complex<T>, operator*) GRIDCHECK_DECLARE(complex<T>, operator/) GRIDCHECK_DECLARE(complex<T>, pow)
GRIDCHECK_DECLARE(bool, operator==) GRIDCHECK_DECLARE(bool, operator!=)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_DECLARE(name) template <class T> complex<T> name(const complex<T>&);
GRIDCHECK_UNARY_MATH(GRIDCHECK_DECLARE) GRIDCHECK_DECLARE(conj) GRIDCHECK_DECLARE(operator-)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_DECLARE(name) template <class T> T name(const complex<T>&);
GRIDCHECK_DECLARE(real) GRIDCHECK_DECLARE(imag) GRIDCHECK_DECLARE(abs) GRIDCHECK_DECLARE(arg) GRIDCHECK_DECLARE(norm)
#undef GRIDCHECK_DECLARE
template <class T> complex<T> polar(const T& radius, const T& angle);
template <class T> ostream& operator<<(ostream&, const complex<T>&);

#define GRIDCHECK_ENGINE(name, Result) \
  struct name { \
    using result_type = Result; \
    explicit name(Result seed = 0); \
    Result operator()(); \
    void seed(Result seed = 0), discard(unsigned long long count); \
    static Result min(), max(); \
  };
GRIDCHECK_ENGINE(random_device, unsigned) GRIDCHECK_ENGINE(mt19937, uint32_t) GRIDCHECK_ENGINE(mt19937_64, uint64_t)
GRIDCHECK_ENGINE(minstd_rand, uint32_t)
using default_random_engine = minstd_rand;
#define GRIDCHECK_DISTRIBUTION(name, Default) \
  template <class T = Default> struct name { \
    using result_type = T; \
    name(); \
    explicit name(T first, T second = T()); \
    template <__iterator I> name(I first, I last); \
    template <class Engine> T operator()(Engine&); \
  };
GRIDCHECK_DISTRIBUTION(uniform_int_distribution, int) GRIDCHECK_DISTRIBUTION(discrete_distribution, int)
GRIDCHECK_DISTRIBUTION(uniform_real_distribution, double) GRIDCHECK_DISTRIBUTION(normal_distribution, double)
GRIDCHECK_DISTRIBUTION(exponential_distribution, double)
struct bernoulli_distribution {
  explicit bernoulli_distribution(double chance = 0.5);
  template <class Engine> bool operator()(Engine&);
};

namespace numbers {
template <class T> inline constexpr T pi_v = T(M_PI);
inline constexpr double pi = M_PI, e = M_E, ln2 = M_LN2, log2e = M_LOG2E, sqrt2 = M_SQRT2;
}  // namespace numbers
}  // namespace std
