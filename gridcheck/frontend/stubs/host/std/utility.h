// <utility>, <compare>, <initializer_list>, <tuple>, <array>, <optional>, <expected>, <variant> and <any>.
#pragma once

// All six are declared, so that C++20 never rewrites one comparison in terms of another.
#define GRIDCHECK_COMPARISONS(F) F(==) F(!=) F(<) F(<=) F(>) F(>=)
#define GRIDCHECK_FORWARD(value) static_cast<decltype(value)&&>(value)

namespace std {
template <class T> constexpr remove_reference_t<T>&& move(T&& value) noexcept {
  return static_cast<remove_reference_t<T>&&>(value);
}
template <class T> constexpr T&& forward(remove_reference_t<T>& value) noexcept { return static_cast<T&&>(value); }
template <class T> constexpr T&& forward(remove_reference_t<T>&& value) noexcept { return static_cast<T&&>(value); }
template <class T> constexpr const T& as_const(T& value) noexcept { return value; }
template <class T> constexpr T* addressof(T& value) noexcept { return &value; }
template <class T> constexpr T* launder(T* pointer) noexcept { return pointer; }
template <class T> constexpr auto to_underlying(T value) noexcept { return static_cast<underlying_type_t<T>>(value); }
template <class T> constexpr void swap(T& a, T& b) noexcept {
  T old = static_cast<T&&>(a);
  a = static_cast<T&&>(b);
  b = static_cast<T&&>(old);
}
template <class T, size_t N> void swap(T (&a)[N], T (&b)[N]) noexcept;
template <class T, class U = T> constexpr T exchange(T& place, U&& value) {
  T old = static_cast<T&&>(place);
  place = static_cast<U&&>(value);
  return old;
}
GRIDCHECK_NORETURN void unreachable();

template <class T, T... I> struct integer_sequence {
  static constexpr size_t size() noexcept { return sizeof...(I); }
};
template <size_t... I> using index_sequence = integer_sequence<size_t, I...>;
template <class T, T N> using make_integer_sequence = __make_integer_seq<integer_sequence, T, N>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;
template <class... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;

// The compiler builds these itself, and needs exactly these fields.
template <class T> class initializer_list {
  const T* first = nullptr;
  size_t count = 0;

 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;
  GRIDCHECK_MODELLED constexpr const T* begin() const noexcept { return first; }
  GRIDCHECK_MODELLED constexpr const T* end() const noexcept { return first + count; }
  GRIDCHECK_MODELLED constexpr size_t size() const noexcept { return count; }
};
#define GRIDCHECK_AGAINST_ZERO(op) constexpr bool operator op(int zero) const { return order op zero; }
struct partial_ordering {
  signed char order;
  static const partial_ordering less, equivalent, greater, unordered;
#define GRIDCHECK_COMPARE(op) bool operator op(int zero) const;
  GRIDCHECK_COMPARISONS(GRIDCHECK_COMPARE)
#undef GRIDCHECK_COMPARE
};
struct weak_ordering {
  signed char order;
  static const weak_ordering less, equivalent, greater;
  constexpr operator partial_ordering() const { return {order}; }
  GRIDCHECK_COMPARISONS(GRIDCHECK_AGAINST_ZERO)
};
struct strong_ordering {
  signed char order;
  static const strong_ordering less, equal, equivalent, greater;
  constexpr operator partial_ordering() const { return {order}; }
  constexpr operator weak_ordering() const { return {order}; }
  GRIDCHECK_COMPARISONS(GRIDCHECK_AGAINST_ZERO)
};
inline constexpr partial_ordering partial_ordering::less{-1}, partial_ordering::equivalent{0},
    partial_ordering::greater{1}, partial_ordering::unordered{-127};
inline constexpr weak_ordering weak_ordering::less{-1}, weak_ordering::equivalent{0}, weak_ordering::greater{1};
inline constexpr strong_ordering strong_ordering::less{-1}, strong_ordering::equal{0}, strong_ordering::equivalent{0},
    strong_ordering::greater{1};

inline constexpr struct in_place_t {} in_place{};
inline constexpr struct piecewise_construct_t {} piecewise_construct{};
template <class... T> struct tuple;
template <class I> struct reverse_iterator;

template <class A, class B> struct pair {
  using first_type = A;
  using second_type = B;
  A first;
  B second;
  constexpr pair() : first(), second() {}
  constexpr pair(const A& a, const B& b) : first(a), second(b) {}
  template <class U = A, class V = B> requires(__is_constructible(A, U) && __is_constructible(B, V))
  constexpr pair(U&& a, V&& b) : first(static_cast<U&&>(a)), second(static_cast<V&&>(b)) {}
  template <class U, class V> requires(__is_constructible(A, const U&) && __is_constructible(B, const V&))
  constexpr pair(const pair<U, V>& other) : first(other.first), second(other.second) {}
  template <class U, class V> requires(__is_constructible(A, U) && __is_constructible(B, V))
  constexpr pair(pair<U, V>&& other) : first(static_cast<U&&>(other.first)), second(static_cast<V&&>(other.second)) {}
  template <class U, class V> requires(__is_constructible(A, U) && __is_constructible(B, V))
  constexpr pair(tuple<U, V> other) : first(static_cast<U&&>(other.item0)), second(static_cast<V&&>(other.item1)) {}
  template <class... U, class... V> pair(piecewise_construct_t, tuple<U...>, tuple<V...>);
};
template <class A, class B> pair(A, B) -> pair<A, B>;
template <class A, class B> constexpr pair<decay_t<A>, decay_t<B>> make_pair(A&& a, B&& b) {
  return pair<decay_t<A>, decay_t<B>>(static_cast<A&&>(a), static_cast<B&&>(b));
}
template <class A, class B, class U, class V> constexpr bool operator==(const pair<A, B>& a, const pair<U, V>& b) {
  return a.first == b.first && a.second == b.second;
}
template <class A, class B, class U, class V> constexpr bool operator!=(const pair<A, B>& a, const pair<U, V>& b) {
  return !(a == b);
}
template <class A, class B> strong_ordering operator<=>(const pair<A, B>&, const pair<A, B>&);

// One specialization per length gives a tuple plain fields, `item0` and on.
#define GRIDCHECK_COMMA() ,
#define GRIDCHECK_AND() &&
#define GRIDCHECK_NOTHING()
#define GRIDCHECK_EACH1(F, S) F(0)
#define GRIDCHECK_EACH2(F, S) GRIDCHECK_EACH1(F, S) S() F(1)
#define GRIDCHECK_EACH3(F, S) GRIDCHECK_EACH2(F, S) S() F(2)
#define GRIDCHECK_EACH4(F, S) GRIDCHECK_EACH3(F, S) S() F(3)
#define GRIDCHECK_EACH5(F, S) GRIDCHECK_EACH4(F, S) S() F(4)
#define GRIDCHECK_EACH6(F, S) GRIDCHECK_EACH5(F, S) S() F(5)
#define GRIDCHECK_EACH7(F, S) GRIDCHECK_EACH6(F, S) S() F(6)
#define GRIDCHECK_EACH8(F, S) GRIDCHECK_EACH7(F, S) S() F(7)
#define GRIDCHECK_EACH9(F, S) GRIDCHECK_EACH8(F, S) S() F(8)
#define GRIDCHECK_EACH10(F, S) GRIDCHECK_EACH9(F, S) S() F(9)
#define GRIDCHECK_EACH11(F, S) GRIDCHECK_EACH10(F, S) S() F(10)
#define GRIDCHECK_EACH12(F, S) GRIDCHECK_EACH11(F, S) S() F(11)
#define GRIDCHECK_LIST(n, F) GRIDCHECK_EACH##n(GRIDCHECK_ITEM_##F, GRIDCHECK_COMMA)
#define GRIDCHECK_ITEM_CLASS(i) class T##i
#define GRIDCHECK_ITEM_TYPE(i) T##i
#define GRIDCHECK_ITEM_FIELD(i) T##i item##i;
#define GRIDCHECK_ITEM_ZERO(i) item##i()
#define GRIDCHECK_ITEM_EXACT(i) const T##i& value##i
#define GRIDCHECK_ITEM_OTHER_CLASS(i) class U##i = T##i
#define GRIDCHECK_ITEM_OTHER(i) U##i&& value##i
#define GRIDCHECK_ITEM_FITS(i) __is_constructible(T##i, U##i)
#define GRIDCHECK_ITEM_INIT(i) item##i(GRIDCHECK_FORWARD(value##i))
#define GRIDCHECK_ITEM_CONVERT(i) item##i(static_cast<__type_pack_element<i, U...>&&>(other.item##i))
#define GRIDCHECK_ITEM_ASSIGN(i) item##i = static_cast<__type_pack_element<i, U...>&&>(other.item##i);
#define GRIDCHECK_ITEM_EQUAL(i) item##i == other.item##i
#define GRIDCHECK_TUPLE(n, ...) \
  template <GRIDCHECK_LIST(n, CLASS)> struct tuple<GRIDCHECK_LIST(n, TYPE)> { \
    GRIDCHECK_EACH##n(GRIDCHECK_ITEM_FIELD, GRIDCHECK_NOTHING) \
    constexpr tuple() : GRIDCHECK_LIST(n, ZERO) {} \
    constexpr tuple(GRIDCHECK_LIST(n, EXACT)) : GRIDCHECK_LIST(n, INIT) {} \
    template <GRIDCHECK_LIST(n, OTHER_CLASS)> requires(GRIDCHECK_EACH##n(GRIDCHECK_ITEM_FITS, GRIDCHECK_AND)) \
    constexpr tuple(GRIDCHECK_LIST(n, OTHER)) : GRIDCHECK_LIST(n, INIT) {} \
    template <class... U> requires(sizeof...(U) == n && !__is_same(tuple<U...>, tuple)) \
    constexpr tuple(tuple<U...> other) : GRIDCHECK_LIST(n, CONVERT) {} \
    template <class... U> constexpr tuple& operator=(tuple<U...> other) { \
      GRIDCHECK_EACH##n(GRIDCHECK_ITEM_ASSIGN, GRIDCHECK_NOTHING) return *this; \
    } \
    template <class... U> constexpr bool operator==(const tuple<U...>& other) const { \
      return GRIDCHECK_EACH##n(GRIDCHECK_ITEM_EQUAL, GRIDCHECK_AND); \
    } \
    template <class... U> constexpr bool operator!=(const tuple<U...>& other) const { return !(*this == other); } \
    __VA_ARGS__ \
  };
template <> struct tuple<> {};
GRIDCHECK_TUPLE(1)
GRIDCHECK_TUPLE(2,
  template <class U, class V> constexpr tuple(const pair<U, V>& other) : item0(other.first), item1(other.second) {}
  template <class U, class V> constexpr tuple& operator=(pair<U, V> other) {
    item0 = static_cast<U&&>(other.first);
    item1 = static_cast<V&&>(other.second);
    return *this;
  })
GRIDCHECK_TUPLE(3) GRIDCHECK_TUPLE(4) GRIDCHECK_TUPLE(5) GRIDCHECK_TUPLE(6) GRIDCHECK_TUPLE(7)
GRIDCHECK_TUPLE(8) GRIDCHECK_TUPLE(9) GRIDCHECK_TUPLE(10) GRIDCHECK_TUPLE(11) GRIDCHECK_TUPLE(12)
template <class... T> tuple(T...) -> tuple<T...>;
template <class... T, class... U> strong_ordering operator<=>(const tuple<T...>&, const tuple<U...>&);
template <class... T> constexpr tuple<decay_t<T>...> make_tuple(T&&... items) {
  return tuple<decay_t<T>...>(static_cast<T&&>(items)...);
}
template <class... T> constexpr tuple<T&...> tie(T&... items) noexcept { return tuple<T&...>(items...); }
template <class... T> tuple<T&&...> forward_as_tuple(T&&... items) noexcept;
template <class... T, class... U> tuple<T..., U...> tuple_cat(tuple<T...>, tuple<U...>);
inline constexpr struct __ignore {
  template <class T> constexpr const __ignore& operator=(const T&) const { return *this; }
} ignore{};

template <class T, size_t N> struct array {
  using value_type = T;
  using size_type = size_t;
  using reference = T&;
  using const_reference = const T&;
  using iterator = T*;
  using const_iterator = const T*;
  T elems[N];
  constexpr size_t size() const noexcept { return N; }
  constexpr size_t max_size() const noexcept { return N; }
  constexpr bool empty() const noexcept { return N == 0; }
#define GRIDCHECK_ACCESSORS(Q) \
  constexpr Q T& operator[](size_t index) Q { return elems[index]; } \
  constexpr Q T& at(size_t index) Q { assert(index < N); return elems[index]; } \
  constexpr Q T& front() Q { return elems[0]; } \
  constexpr Q T& back() Q { return elems[N - 1]; } \
  constexpr Q T* data() Q noexcept { return elems; } \
  constexpr Q T* begin() Q noexcept { return elems; } \
  constexpr Q T* end() Q noexcept { return elems + N; } \
  constexpr reverse_iterator<Q T*> rbegin() Q { return reverse_iterator<Q T*>(elems + N); } \
  constexpr reverse_iterator<Q T*> rend() Q { return reverse_iterator<Q T*>(elems); }
  GRIDCHECK_ACCESSORS() GRIDCHECK_ACCESSORS(const)
#undef GRIDCHECK_ACCESSORS
  constexpr const T* cbegin() const noexcept { return elems; }
  constexpr const T* cend() const noexcept { return elems + N; }
  constexpr void fill(const T& value) { for (T& item : elems) item = value; }
  void swap(array& other);
  bool operator==(const array&) const, operator!=(const array&) const;
  strong_ordering operator<=>(const array&) const;
};
template <class T, class... U> array(T, U...) -> array<T, 1 + sizeof...(U)>;
template <class T, size_t N, size_t... I>
constexpr array<remove_cv_t<T>, N> __to_array(T (&items)[N], index_sequence<I...>) { return {{items[I]...}}; }
template <class T, size_t N> constexpr auto to_array(const T (&items)[N]) {
  return std::__to_array(items, make_index_sequence<N>());
}

template <class T> struct tuple_size;
template <class T> requires requires { tuple_size<T>::value; } struct tuple_size<const T> : tuple_size<T> {};
template <class... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <class A, class B> struct tuple_size<pair<A, B>> : integral_constant<size_t, 2> {};
template <class T, size_t N> struct tuple_size<array<T, N>> : integral_constant<size_t, N> {};
template <class T> inline constexpr size_t tuple_size_v = tuple_size<T>::value;
template <size_t I, class T> struct tuple_element;
template <size_t I, class T> using tuple_element_t = typename tuple_element<I, T>::type;
template <size_t I, class T> struct tuple_element<I, const T> { using type = const tuple_element_t<I, T>; };
template <size_t I, class... T> struct tuple_element<I, tuple<T...>> { using type = __type_pack_element<I, T...>; };
template <size_t I, class A, class B> struct tuple_element<I, pair<A, B>> { using type = conditional_t<I == 0, A, B>; };
template <size_t I, class T, size_t N> struct tuple_element<I, array<T, N>> { using type = T; };

#define GRIDCHECK_ITEM_OF(i) \
  template <class T> constexpr auto& __item(T& items, integral_constant<size_t, i>*) { return items.item##i; }
GRIDCHECK_EACH12(GRIDCHECK_ITEM_OF, GRIDCHECK_NOTHING)
#define GRIDCHECK_GET(Q, R) \
  template <size_t I, class... T> constexpr Q __type_pack_element<I, T...> R get(Q tuple<T...> R items) noexcept { \
    return (Q __type_pack_element<I, T...> R)std::__item(items, (integral_constant<size_t, I>*)nullptr); \
  } \
  template <size_t I, class A, class B> requires(I == 0) \
  constexpr Q A R get(Q pair<A, B> R items) noexcept { return static_cast<Q A R>(items.first); } \
  template <size_t I, class A, class B> requires(I == 1) \
  constexpr Q B R get(Q pair<A, B> R items) noexcept { return static_cast<Q B R>(items.second); } \
  template <size_t I, class T, size_t N> \
  constexpr Q T R get(Q array<T, N> R items) noexcept { return static_cast<Q T R>(items.elems[I]); } \
  template <class U, class... T> Q U R get(Q tuple<T...> R items) noexcept;
GRIDCHECK_GET(, &) GRIDCHECK_GET(const, &) GRIDCHECK_GET(, &&) GRIDCHECK_GET(const, &&)
template <class F, class T, size_t... I> constexpr decltype(auto) __apply(F& f, T& items, index_sequence<I...>) {
  return f(std::get<I>(items)...);
}
template <class F, class T> constexpr decltype(auto) apply(F&& f, T&& items) {
  return std::__apply(f, items, make_index_sequence<tuple_size_v<remove_cvref_t<T>>>());
}

struct nullopt_t { explicit constexpr nullopt_t(int) {} };
inline constexpr nullopt_t nullopt{0};
template <class T> struct optional;
template <class T> inline constexpr bool __is_optional = false;
template <class T> inline constexpr bool __is_optional<optional<T>> = true;
template <> inline constexpr bool __is_optional<nullopt_t> = true;
// What an empty optional holds. Where it can be, it is a constant, so that the optional can be one.
template <class T> T __unset();
template <class T> requires(__is_constructible(T) && __is_trivially_copyable(T)) constexpr T __unset() { return T(); }

template <class T> struct optional {
  using value_type = T;
  bool has;
  remove_const_t<T> item;
  constexpr optional() noexcept : has(false), item(std::__unset<remove_const_t<T>>()) {}
  constexpr optional(nullopt_t) noexcept : has(false), item(std::__unset<remove_const_t<T>>()) {}
  template <class U = T> requires(!__is_optional<remove_cvref_t<U>> && __is_constructible(T, U))
  constexpr explicit(!__is_convertible(U, T)) optional(U&& value) : has(true), item(static_cast<U&&>(value)) {}
  template <class U> requires(!__is_same(T, U) && __is_constructible(T, const U&))
  constexpr optional(const optional<U>& other) : has(other.has), item(other.item) {}
  template <class... A> constexpr explicit optional(in_place_t, A&&... a) : has(true), item(static_cast<A&&>(a)...) {}
  template <class... A> T& emplace(A&&...);
  template <class... A> requires is_move_assignable_v<T> constexpr T& emplace(A&&... a) {
    item = T(static_cast<A&&>(a)...);
    has = true;
    return item;
  }
  constexpr void reset() noexcept { has = false; }
  constexpr bool has_value() const noexcept { return has; }
  constexpr explicit operator bool() const noexcept { return has; }
#define GRIDCHECK_ACCESSORS(Q) \
  constexpr Q T& value() Q { assert(has); return item; } \
  constexpr Q T& operator*() Q { return item; } \
  constexpr Q T* operator->() Q { return &item; }
  GRIDCHECK_ACCESSORS() GRIDCHECK_ACCESSORS(const)
#undef GRIDCHECK_ACCESSORS
  template <class U = T> constexpr T value_or(U&& other) const {
    return has ? item : static_cast<T>(static_cast<U&&>(other));
  }
  constexpr bool operator==(nullopt_t) const { return !has; }
  constexpr bool operator!=(nullopt_t) const { return has; }
  template <class U> constexpr bool operator==(const optional<U>& other) const {
    return has == other.has && (!has || item == other.item);
  }
  template <class U> constexpr bool operator!=(const optional<U>& other) const { return !(*this == other); }
  template <class U> strong_ordering operator<=>(const optional<U>&) const;
};
template <class T> optional(T) -> optional<T>;
// An empty optional orders before every value.
#define GRIDCHECK_COMPARE(op) \
  template <class T, class U> requires(!__is_optional<U>) \
  constexpr bool operator op(const optional<T>& a, const U& b) { return a.has ? a.item op b : 0 op 1; } \
  template <class T, class U> requires(!__is_optional<U>) \
  constexpr bool operator op(const U& a, const optional<T>& b) { return b.has ? a op b.item : 1 op 0; }
GRIDCHECK_COMPARISONS(GRIDCHECK_COMPARE)
#undef GRIDCHECK_COMPARE
template <class T> constexpr optional<decay_t<T>> make_optional(T&& value) {
  return optional<decay_t<T>>(static_cast<T&&>(value));
}
template <class T, class... A> constexpr optional<T> make_optional(A&&... a) {
  return optional<T>(in_place, static_cast<A&&>(a)...);
}

template <class E> struct unexpected { explicit unexpected(E reason); };
template <class T, class E> struct expected : optional<T> {
  using optional<T>::optional;
  constexpr expected() : optional<T>(in_place) {}
  template <class U> constexpr expected(unexpected<U>) : optional<T>(nullopt) {}
  E& error() const;
};
template <class E> struct expected<void, E> {
  bool has;
  constexpr expected() : has(true) {}
  template <class U> constexpr expected(unexpected<U>) : has(false) {}
  constexpr bool has_value() const { return has; }
  constexpr explicit operator bool() const { return has; }
  E& error() const;
};

struct monostate {};
// The alternative that a value picks: its own type, or else the first that it converts to.
template <class U, class... T> constexpr size_t __alternative() {
  constexpr bool same[] = {__is_same(remove_cvref_t<U>, remove_cv_t<T>)...}, fits[] = {__is_convertible(U, T)...};
  for (size_t i = 0; i < sizeof...(T); ++i) if (same[i]) return i;
  for (size_t i = 0; i < sizeof...(T); ++i) if (fits[i]) return i;
  return 0;
}
template <class U, class V> U* __held(const V* whole, size_t index);
template <class U> void __hold(U* place, type_identity_t<U> value);
template <class... T> struct variant {
  size_t which;
  variant() : which(0) {}
  template <class U> requires(!__is_same(remove_cvref_t<U>, variant) && (__is_convertible(U, T) || ...))
  variant(U&& value) {
    constexpr size_t index = __alternative<U, T...>();
    which = index;
    std::__hold(std::__held<__type_pack_element<index, T...>>(this, index), static_cast<U&&>(value));
  }
  size_t index() const { return which; }
  template <class U, class... A> U& emplace(A&&...);
  bool operator==(const variant&) const, operator!=(const variant&) const;
};
template <class U, class... T> bool holds_alternative(const variant<T...>& whole) {
  constexpr size_t index = __alternative<U, T...>();
  return whole.which == index;
}
template <size_t I, class... T> __type_pack_element<I, T...>& get(const variant<T...>& whole) {
  return *std::__held<__type_pack_element<I, T...>>(&whole, I);
}
template <class U, class... T> U& get(const variant<T...>& whole) { return std::get<__alternative<U, T...>()>(whole); }
template <size_t I, class... T> __type_pack_element<I, T...>* get_if(const variant<T...>* whole) {
  return whole->which == I ? &std::get<I>(*whole) : nullptr;
}
template <class U, class... T> U* get_if(const variant<T...>* whole) { return std::get_if<__alternative<U, T...>()>(whole); }
template <size_t I, class F, class... T>
auto __visit(F& visitor, const variant<T...>& whole) -> decltype(visitor(std::get<0>(whole))) {
  if constexpr (I + 1 < sizeof...(T))
    if (whole.which != I) return std::__visit<I + 1>(visitor, whole);
  return visitor(std::get<I>(whole));
}
template <class F, class V> auto visit(F&& visitor, V&& whole) -> decltype(visitor(std::get<0>(whole))) {
  return std::__visit<0>(visitor, whole);
}
template <class F, class... V> auto visit(F&& visitor, V&&... values) -> decltype(visitor(std::get<0>(values)...));

struct any {
  any();
  template <class T> requires(!__is_same(remove_cvref_t<T>, any)) any(T&&);
  bool has_value() const;
  void reset();
};
template <class T> T any_cast(const any&);
template <class T> T* any_cast(any*);
}  // namespace std
