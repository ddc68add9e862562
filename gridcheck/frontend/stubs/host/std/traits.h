// <type_traits>, <concepts> and <limits>.
#pragma once

namespace std {
using nullptr_t = decltype(nullptr);
template <class T> __add_rvalue_reference(T) declval() noexcept;
template <class...> using void_t = void;

template <class T, T V> struct integral_constant {
  using value_type = T;
  using type = integral_constant;
  static constexpr T value = V;
  constexpr operator T() const noexcept { return V; }
  constexpr T operator()() const noexcept { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class T> struct type_identity { using type = T; };
template <class T> using type_identity_t = typename type_identity<T>::type;
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool B, class T, class F> using conditional_t = typename conditional<B, T, F>::type;

#define GRIDCHECK_TRANSFORM(name, ...) \
  template <class T> struct name { using type = __VA_ARGS__; }; \
  template <class T> using name##_t = __VA_ARGS__;
#define GRIDCHECK_BUILTIN(name) GRIDCHECK_TRANSFORM(name, __##name(T))
GRIDCHECK_BUILTIN(remove_cv) GRIDCHECK_BUILTIN(remove_const) GRIDCHECK_BUILTIN(remove_volatile)
GRIDCHECK_BUILTIN(remove_cvref) GRIDCHECK_BUILTIN(remove_pointer) GRIDCHECK_BUILTIN(remove_extent)
GRIDCHECK_BUILTIN(remove_all_extents) GRIDCHECK_BUILTIN(decay) GRIDCHECK_BUILTIN(add_pointer)
GRIDCHECK_BUILTIN(add_lvalue_reference) GRIDCHECK_BUILTIN(add_rvalue_reference) GRIDCHECK_BUILTIN(make_signed)
GRIDCHECK_BUILTIN(make_unsigned) GRIDCHECK_BUILTIN(underlying_type)
GRIDCHECK_TRANSFORM(remove_reference, __remove_reference_t(T))
GRIDCHECK_TRANSFORM(add_const, const T)
#undef GRIDCHECK_BUILTIN

#define GRIDCHECK_TEST(name, ...) \
  template <class T> struct name : bool_constant<__VA_ARGS__> {}; \
  template <class T> inline constexpr bool name##_v = __VA_ARGS__;
#define GRIDCHECK_BUILTIN(name) GRIDCHECK_TEST(name, __##name(T))
GRIDCHECK_BUILTIN(is_void) GRIDCHECK_BUILTIN(is_integral) GRIDCHECK_BUILTIN(is_floating_point)
GRIDCHECK_BUILTIN(is_arithmetic) GRIDCHECK_BUILTIN(is_signed) GRIDCHECK_BUILTIN(is_unsigned)
GRIDCHECK_BUILTIN(is_enum) GRIDCHECK_BUILTIN(is_class) GRIDCHECK_BUILTIN(is_union) GRIDCHECK_BUILTIN(is_array)
GRIDCHECK_BUILTIN(is_pointer) GRIDCHECK_BUILTIN(is_function) GRIDCHECK_BUILTIN(is_reference)
GRIDCHECK_BUILTIN(is_lvalue_reference) GRIDCHECK_BUILTIN(is_rvalue_reference) GRIDCHECK_BUILTIN(is_const)
GRIDCHECK_BUILTIN(is_volatile) GRIDCHECK_BUILTIN(is_scalar) GRIDCHECK_BUILTIN(is_object)
GRIDCHECK_BUILTIN(is_fundamental) GRIDCHECK_BUILTIN(is_empty) GRIDCHECK_BUILTIN(is_abstract)
GRIDCHECK_BUILTIN(is_final) GRIDCHECK_BUILTIN(is_polymorphic) GRIDCHECK_BUILTIN(is_aggregate)
GRIDCHECK_BUILTIN(is_pod) GRIDCHECK_BUILTIN(is_trivial) GRIDCHECK_BUILTIN(is_trivially_copyable)
GRIDCHECK_BUILTIN(is_standard_layout) GRIDCHECK_BUILTIN(is_destructible) GRIDCHECK_BUILTIN(is_trivially_destructible)
GRIDCHECK_BUILTIN(is_nothrow_destructible) GRIDCHECK_BUILTIN(is_member_pointer)
GRIDCHECK_BUILTIN(is_member_function_pointer) GRIDCHECK_BUILTIN(has_unique_object_representations)
GRIDCHECK_TEST(is_null_pointer, __is_same(__remove_cv(T), nullptr_t))
GRIDCHECK_TEST(is_default_constructible, __is_constructible(T))
GRIDCHECK_TEST(is_trivially_default_constructible, __is_trivially_constructible(T))
GRIDCHECK_TEST(is_nothrow_default_constructible, __is_nothrow_constructible(T))
GRIDCHECK_TEST(is_copy_constructible, __is_constructible(T, const T&))
GRIDCHECK_TEST(is_move_constructible, __is_constructible(T, T&&))
GRIDCHECK_TEST(is_nothrow_copy_constructible, __is_nothrow_constructible(T, const T&))
GRIDCHECK_TEST(is_nothrow_move_constructible, __is_nothrow_constructible(T, T&&))
GRIDCHECK_TEST(is_copy_assignable, __is_assignable(T&, const T&))
GRIDCHECK_TEST(is_move_assignable, __is_assignable(T&, T&&))
GRIDCHECK_TEST(is_nothrow_move_assignable, __is_nothrow_assignable(T&, T&&))
#undef GRIDCHECK_BUILTIN

#define GRIDCHECK_RELATION(name) \
  template <class A, class B> struct name : bool_constant<__##name(A, B)> {}; \
  template <class A, class B> inline constexpr bool name##_v = __##name(A, B);
GRIDCHECK_RELATION(is_same) GRIDCHECK_RELATION(is_base_of) GRIDCHECK_RELATION(is_convertible)
GRIDCHECK_RELATION(is_assignable)

template <class T, class... A> inline constexpr bool is_constructible_v = __is_constructible(T, A...);
template <class T, class... A> struct is_constructible : bool_constant<__is_constructible(T, A...)> {};
template <class T, class... A> struct is_nothrow_constructible : bool_constant<__is_nothrow_constructible(T, A...)> {};
template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T> inline constexpr size_t alignment_of_v = alignof(T);
template <class T, unsigned I = 0> inline constexpr size_t extent_v = __array_extent(T, I);
template <class T, unsigned I = 0> struct extent : integral_constant<size_t, __array_extent(T, I)> {};
template <size_t Size, size_t Align = 16> struct aligned_storage { struct type { alignas(Align) char bytes[Size]; }; };
template <size_t Size, size_t Align = 16> using aligned_storage_t = typename aligned_storage<Size, Align>::type;

template <class...> struct conjunction : true_type {};
template <class A, class... B> struct conjunction<A, B...> : conditional_t<bool(A::value), conjunction<B...>, A> {};
template <class...> struct disjunction : false_type {};
template <class A, class... B> struct disjunction<A, B...> : conditional_t<bool(A::value), A, disjunction<B...>> {};
template <class A> struct negation : bool_constant<!A::value> {};
template <class... A> inline constexpr bool conjunction_v = conjunction<A...>::value;
template <class... A> inline constexpr bool disjunction_v = disjunction<A...>::value;
template <class A> inline constexpr bool negation_v = !A::value;

template <class A, class...> struct common_type { using type = decay_t<A>; };
template <class A, class B, class... C>
struct common_type<A, B, C...> : common_type<decltype(true ? declval<A>() : declval<B>()), C...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;

template <class F, class... A> constexpr auto invoke(F&& f, A&&... a) -> decltype(f(static_cast<A&&>(a)...)) {
  return f(static_cast<A&&>(a)...);
}
template <class R, class C, class O, class... P, class... A> R invoke(R (C::*method)(P...), O&& object, A&&...);
template <class R, class C, class O, class... P, class... A> R invoke(R (C::*method)(P...) const, O&& object, A&&...);
template <class F, class... A> using invoke_result_t = decltype(std::invoke(declval<F>(), declval<A>()...));
template <class F, class... A> concept invocable = requires { typename invoke_result_t<F, A...>; };
template <class F, class... A> struct invoke_result {};
template <class F, class... A> requires invocable<F, A...>
struct invoke_result<F, A...> { using type = invoke_result_t<F, A...>; };
template <class F, class... A> inline constexpr bool is_invocable_v = invocable<F, A...>;
template <class F, class... A> struct is_invocable : bool_constant<invocable<F, A...>> {};
template <class R, class F, class... A> inline constexpr bool is_invocable_r_v =
    requires { requires __is_void(R) || __is_convertible(invoke_result_t<F, A...>, R); };
constexpr bool is_constant_evaluated() noexcept { return __builtin_is_constant_evaluated(); }

template <class A, class B> concept same_as = __is_same(A, B);
template <class A, class B> concept convertible_to = __is_convertible(A, B);
template <class A, class B> concept derived_from = __is_base_of(B, A);
template <class T, class... A> concept constructible_from = __is_constructible(T, A...);
template <class T> concept integral = __is_integral(T);
template <class T> concept signed_integral = integral<T> && __is_signed(T);
template <class T> concept unsigned_integral = integral<T> && __is_unsigned(T);
template <class T> concept floating_point = __is_floating_point(T);
template <class T> concept destructible = __is_destructible(T);
template <class T> concept default_initializable = __is_constructible(T);
template <class T> concept copy_constructible = is_copy_constructible_v<T>;
template <class T> concept move_constructible = is_move_constructible_v<T>;
template <class A, class B> concept assignable_from = __is_assignable(A, B);
template <class T> concept equality_comparable = requires(const T& value) { value == value; };
template <class T> concept totally_ordered = requires(const T& value) { value < value; };
template <class T> concept copyable = is_copy_constructible_v<T>;
template <class T> concept movable = is_move_constructible_v<T>;
template <class F, class... A> concept predicate = is_invocable_r_v<bool, F, A...>;

enum float_round_style { round_indeterminate = -1, round_toward_zero, round_to_nearest, round_toward_infinity, round_toward_neg_infinity };
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };
template <class T> struct numeric_limits {
  static constexpr bool is_specialized = false, is_integer = false, is_signed = false, has_infinity = false;
  static constexpr int digits = 0, digits10 = 0, max_digits10 = 0;
  static T min(), max(), lowest(), epsilon(), infinity(), quiet_NaN();
};
template <integral T> struct numeric_limits<T> {
  static constexpr bool is_specialized = true, is_integer = true, is_signed = __is_signed(T), has_infinity = false;
  static constexpr bool is_exact = true, has_quiet_NaN = false;
  static constexpr int digits = __is_same(T, bool) ? 1 : sizeof(T) * 8 - is_signed, radix = 2;
  static constexpr int digits10 = digits * 3 / 10, max_digits10 = 0;
  static constexpr T highest_value = T(~0ULL >> (64 - (digits < 64 ? digits : 64)));
  static constexpr T lowest_value = is_signed ? T(-highest_value - 1) : T(0);
  static constexpr T max() noexcept { return highest_value; }
  static constexpr T min() noexcept { return lowest_value; }
  static constexpr T lowest() noexcept { return lowest_value; }
  static constexpr T epsilon() noexcept { return 0; }
  static constexpr T infinity() noexcept { return 0; }
  static constexpr T quiet_NaN() noexcept { return 0; }
};
#define GRIDCHECK_FLOAT_LIMITS(T, P) \
  template <> struct numeric_limits<T> { \
    static constexpr bool is_specialized = true, is_integer = false, is_signed = true, has_infinity = true; \
    static constexpr bool is_exact = false, has_quiet_NaN = true, is_iec559 = true; \
    static constexpr int digits = P##_MANT_DIG__, digits10 = P##_DIG__, max_digits10 = P##_DECIMAL_DIG__; \
    static constexpr float_round_style round_style = round_to_nearest; \
    static constexpr float_denorm_style has_denorm = denorm_present; \
    static constexpr int radix = 2, min_exponent = P##_MIN_EXP__, max_exponent = P##_MAX_EXP__; \
    static constexpr T max() noexcept { return P##_MAX__; } \
    static constexpr T min() noexcept { return P##_MIN__; } \
    static constexpr T lowest() noexcept { return -P##_MAX__; } \
    static constexpr T epsilon() noexcept { return P##_EPSILON__; } \
    static constexpr T denorm_min() noexcept { return P##_DENORM_MIN__; } \
    static constexpr T infinity() noexcept { return __builtin_inff(); } \
    static constexpr T quiet_NaN() noexcept { return __builtin_nanf(""); } \
    static constexpr T signaling_NaN() noexcept { return __builtin_nansf(""); } \
  };
GRIDCHECK_FLOAT_LIMITS(float, __FLT)
GRIDCHECK_FLOAT_LIMITS(double, __DBL)
GRIDCHECK_FLOAT_LIMITS(long double, __LDBL)
}  // namespace std
