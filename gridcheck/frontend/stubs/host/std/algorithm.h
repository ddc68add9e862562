// <algorithm>, <numeric>, <bit> and the algorithms of <ranges>.
#pragma once

namespace std {
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T, class F> constexpr const T& min(const T& a, const T& b, F less) { return less(b, a) ? b : a; }
template <class T, class F> constexpr const T& max(const T& a, const T& b, F less) { return less(a, b) ? b : a; }
template <class T> constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return value < low ? low : high < value ? high : value;
}
template <class T> constexpr pair<T, T> minmax(const T& a, const T& b) {
  return b < a ? pair<T, T>(b, a) : pair<T, T>(a, b);
}
template <class T> GRIDCHECK_MODELLED constexpr T min(initializer_list<T> values) {
  T least = *values.begin();
  for (const T& value : values) least = value < least ? value : least;
  return least;
}
template <class T> GRIDCHECK_MODELLED constexpr T max(initializer_list<T> values) {
  T most = *values.begin();
  for (const T& value : values) most = most < value ? value : most;
  return most;
}

// Each takes a range and then values, predicates or further iterators, whose types do not affect the result's.
#define GRIDCHECK_ALGORITHMS(F) \
  F(bool, all_of) F(bool, any_of) F(bool, none_of) F(bool, equal) F(bool, is_sorted) F(bool, binary_search) \
  F(bool, includes) F(bool, is_permutation) F(bool, next_permutation) F(bool, lexicographical_compare) \
  F(ptrdiff_t, count) F(ptrdiff_t, count_if) F(I, find) F(I, find_if) F(I, find_if_not) F(I, find_first_of) \
  F(I, adjacent_find) F(I, search) F(I, min_element) F(I, max_element) F(I, lower_bound) F(I, upper_bound) \
  F(I, remove) F(I, remove_if) F(I, unique) F(I, partition) F(I, stable_partition) F(I, partition_point) \
  F(I, rotate) F(void, for_each) F(void, fill) F(void, generate) F(void, iota) F(void, replace) F(void, replace_if) \
  F(void, reverse) F(void, shuffle) F(void, sort) F(void, stable_sort) F(void, partial_sort) F(void, nth_element) \
  F(void, make_heap) F(void, push_heap) F(void, pop_heap) F(void, sort_heap)
#define GRIDCHECK_COPYING_ALGORITHMS(F) \
  F(copy) F(copy_if) F(copy_backward) F(move) F(move_backward) F(reverse_copy) F(remove_copy_if) F(unique_copy) \
  F(swap_ranges) F(partial_sum) F(inclusive_scan) F(exclusive_scan) F(adjacent_difference)

#define GRIDCHECK_DECLARE(Result, name) template <class I, class... A> Result name(I first, I last, const A&... rest);
GRIDCHECK_ALGORITHMS(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_DECLARE(name) template <class I, class O, class... A> O name(I first, I last, O to, A... rest);
GRIDCHECK_COPYING_ALGORITHMS(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_DECLARE(name) \
  template <class I, class J, class O, class... F> O name(I first, I last, J other, J other_last, O to, F... less);
GRIDCHECK_DECLARE(merge) GRIDCHECK_DECLARE(set_union) GRIDCHECK_DECLARE(set_intersection)
GRIDCHECK_DECLARE(set_difference)
#undef GRIDCHECK_DECLARE
template <class I, class O> O copy_n(I first, size_t count, O to);
template <class O, class T> O fill_n(O to, size_t count, const T& value);
template <class O, class F> O generate_n(O to, size_t count, F make);
template <class I, class O, class F> O transform(I first, I last, O to, F convert);
template <class I, class J, class O, class F> O transform(I first, I last, J other, O to, F combine);
template <class I, class... F> pair<I, I> minmax_element(I first, I last, F... less);
template <class I, class... A> pair<I, I> equal_range(I first, I last, const A&... rest);
template <class I, class J, class... A> pair<I, J> mismatch(I first, I last, J other, A... rest);
template <class I, class J> void iter_swap(I a, J b);

template <class I, class T, class... F> T accumulate(I first, I last, T start, F... combine);
template <class I, class T, class... F> T reduce(I first, I last, T start, F... combine);
template <class I> iter_value_t<I> reduce(I first, I last);
template <class I, class J, class T, class... F> T inner_product(I first, I last, J other, T start, F... combine);

// These bodies are run only over a few known items.
#define GRIDCHECK_LISTED __attribute__((annotate("listed"))) constexpr
#define GRIDCHECK_EACH_ITEM for (T* at = first; at != last; ++at)
template <class T, class F> GRIDCHECK_LISTED T* find_if(T* first, T* last, F test) {
  GRIDCHECK_EACH_ITEM if (test(*at)) return at;
  return last;
}
template <class T, class F> GRIDCHECK_LISTED T* find_if_not(T* first, T* last, F test) {
  GRIDCHECK_EACH_ITEM if (!test(*at)) return at;
  return last;
}
template <class T, class F>
constexpr reverse_iterator<T*> find_if(reverse_iterator<T*> first, reverse_iterator<T*> last, F test) {
  for (; first != last; ++first) if (test(*first)) return first;
  return last;
}
template <class T, class V> GRIDCHECK_LISTED T* find(T* first, T* last, const V& value) {
  GRIDCHECK_EACH_ITEM if (*at == value) return at;
  return last;
}
template <class T> GRIDCHECK_LISTED void replace(T* first, T* last, const T& old, const T& value) {
  for (; first != last; ++first)
    if (*first == old) *first = value;
}
template <class T, class F> GRIDCHECK_LISTED bool any_of(T* first, T* last, F test) {
  return std::find_if(first, last, test) != last;
}
template <class T, class F> GRIDCHECK_LISTED bool all_of(T* first, T* last, F test) {
  return std::find_if_not(first, last, test) == last;
}
template <class T, class F> GRIDCHECK_LISTED ptrdiff_t count_if(T* first, T* last, F test) {
  ptrdiff_t count = 0;
  GRIDCHECK_EACH_ITEM if (test(*at)) ++count;
  return count;
}
template <class T, class F> GRIDCHECK_LISTED F for_each(T* first, T* last, F visit) {
  GRIDCHECK_EACH_ITEM visit(*at);
  return visit;
}
template <class T, class U, class F> GRIDCHECK_LISTED U* transform(T* first, T* last, U* to, F convert) {
  GRIDCHECK_EACH_ITEM *to++ = convert(*at);
  return to;
}
template <class T, class U> GRIDCHECK_LISTED U* copy(T* first, T* last, U* to) {
  GRIDCHECK_EACH_ITEM *to++ = *at;
  return to;
}
template <class T, class V> GRIDCHECK_LISTED void fill(T* first, T* last, const V& value) {
  GRIDCHECK_EACH_ITEM *at = value;
}
#define GRIDCHECK_ORDERED(less, ...) \
  template <class T, class V __VA_OPT__(, class F)> \
  GRIDCHECK_LISTED T* lower_bound(T* first, T* last, const V& value __VA_OPT__(, F less)) { \
    GRIDCHECK_EACH_ITEM if (!less(*at, value)) return at; \
    return last; \
  } \
  template <class T, class V __VA_OPT__(, class F)> \
  GRIDCHECK_LISTED T* upper_bound(T* first, T* last, const V& value __VA_OPT__(, F less)) { \
    GRIDCHECK_EACH_ITEM if (less(value, *at)) return at; \
    return last; \
  } \
  template <class T __VA_OPT__(, class F)> GRIDCHECK_LISTED T* min_element(T* first, T* last __VA_OPT__(, F less)) { \
    T* best = first; \
    GRIDCHECK_EACH_ITEM if (less(*at, *best)) best = at; \
    return best; \
  } \
  template <class T __VA_OPT__(, class F)> GRIDCHECK_LISTED T* max_element(T* first, T* last __VA_OPT__(, F less)) { \
    T* best = first; \
    GRIDCHECK_EACH_ITEM if (less(*best, *at)) best = at; \
    return best; \
  }
template <class A, class B> constexpr bool __less(const A& a, const B& b) { return a < b; }
GRIDCHECK_ORDERED(__less) GRIDCHECK_ORDERED(less, given)
#undef GRIDCHECK_ORDERED
#undef GRIDCHECK_EACH_ITEM

template <class T> T midpoint(T a, T b);
template <class T> T lerp(T a, T b, T fraction);
template <class A, class B> GRIDCHECK_MODELLED constexpr common_type_t<A, B> gcd(A a, B b) {
  return b == 0 ? (a < 0 ? -a : a) : std::gcd<common_type_t<A, B>, common_type_t<A, B>>(b, a % b);
}
template <class A, class B> GRIDCHECK_MODELLED constexpr common_type_t<A, B> lcm(A a, B b) {
  return a == 0 || b == 0 ? 0 : a / std::gcd(a, b) * b * ((a < 0) == (b < 0) ? 1 : -1);
}

enum class endian { little, big, native = little };
template <class To, class From> GRIDCHECK_MODELLED constexpr To bit_cast(const From& value) {
  return __builtin_bit_cast(To, value);
}
template <class T> constexpr bool has_single_bit(T value) { return value != 0 && (value & (value - 1)) == 0; }
template <class T> GRIDCHECK_MODELLED constexpr int popcount(T value) { return __builtin_popcountll(value); }
template <class T> GRIDCHECK_MODELLED constexpr int bit_width(T value) {
  return value ? 64 - __builtin_clzll(value) : 0;
}
template <class T> GRIDCHECK_MODELLED constexpr int countl_zero(T value) { return sizeof(T) * 8 - bit_width(value); }
template <class T> GRIDCHECK_MODELLED constexpr int countr_zero(T value) {
  return value ? __builtin_ctzll(value) : sizeof(T) * 8;
}
template <class T> GRIDCHECK_MODELLED constexpr T bit_floor(T value) {
  return value ? T(1) << (bit_width(value) - 1) : 0;
}
template <class T> GRIDCHECK_MODELLED constexpr T bit_ceil(T value) {
  return value > 1 ? T(1) << bit_width(T(value - 1)) : 1;
}
template <class T> T rotl(T value, int count);
template <class T> T rotr(T value, int count);

namespace ranges {
using std::begin, std::end, std::size, std::data, std::empty, std::min, std::max, std::clamp, std::swap;
template <class R> concept range = requires(R& items) { std::begin(items); };
template <class R> concept input_range = range<R>;
template <class R> concept forward_range = range<R>;
template <class R> concept random_access_range = range<R>;
template <class R> concept sized_range = requires(R& items) { std::size(items); };
template <class R> concept contiguous_range = requires(R& items) { std::data(items); };
template <class R> using iterator_t = decltype(std::begin(declval<R&>()));
template <class R> using range_value_t = iter_value_t<iterator_t<R>>;
#define GRIDCHECK_DECLARE(Result, name) \
  template <range R, class... A, class I = iterator_t<R>> Result name(R&& items, const A&... rest);
GRIDCHECK_ALGORITHMS(GRIDCHECK_DECLARE)
GRIDCHECK_DECLARE(void, copy) GRIDCHECK_DECLARE(void, copy_if) GRIDCHECK_DECLARE(void, transform)
#undef GRIDCHECK_DECLARE
#define GRIDCHECK_FORWARDED(name) \
  template <range R, class A> constexpr auto name(R&& items, const A& given) { \
    return std::name(std::begin(items), std::end(items), given); \
  }
GRIDCHECK_FORWARDED(find) GRIDCHECK_FORWARDED(find_if) GRIDCHECK_FORWARDED(find_if_not) GRIDCHECK_FORWARDED(any_of)
GRIDCHECK_FORWARDED(all_of) GRIDCHECK_FORWARDED(none_of) GRIDCHECK_FORWARDED(count) GRIDCHECK_FORWARDED(count_if)
GRIDCHECK_FORWARDED(lower_bound) GRIDCHECK_FORWARDED(upper_bound) GRIDCHECK_FORWARDED(min_element)
GRIDCHECK_FORWARDED(max_element) GRIDCHECK_FORWARDED(for_each)
#undef GRIDCHECK_FORWARDED
template <range R, class V> constexpr bool contains(R&& items, const V& value) {
  return ranges::find(items, value) != std::end(items);
}
template <range R> constexpr range_value_t<R> min(R&& items) { return *std::min_element(std::begin(items), std::end(items)); }
template <range R> constexpr range_value_t<R> max(R&& items) { return *std::max_element(std::begin(items), std::end(items)); }
namespace views {
template <class T, class U> span<const T> iota(T first, U last);
}
}  // namespace ranges
namespace views = ranges::views;
}  // namespace std
