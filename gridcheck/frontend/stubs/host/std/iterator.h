// <iterator>. Containers iterate with plain pointers; only the adaptors are classes.
#pragma once

namespace std {
struct input_iterator_tag {};
struct output_iterator_tag {};
struct forward_iterator_tag : input_iterator_tag {};
struct bidirectional_iterator_tag : forward_iterator_tag {};
struct random_access_iterator_tag : bidirectional_iterator_tag {};
struct contiguous_iterator_tag : random_access_iterator_tag {};

template <class I> concept __iterator = requires(I position) { *position; ++position; };
template <class I> using iter_reference_t = decltype(*declval<I&>());
template <class I> using iter_value_t = remove_cvref_t<iter_reference_t<I>>;
template <class I> struct iterator_traits {};
template <__iterator I> struct iterator_traits<I> {
  using difference_type = ptrdiff_t;
  using value_type = iter_value_t<I>;
  using reference = iter_reference_t<I>;
  using pointer = add_pointer_t<reference>;
  using iterator_category = random_access_iterator_tag;
};

template <class I> using iter_difference_t = ptrdiff_t;
template <class I> concept input_or_output_iterator = __iterator<I>;
template <class I> concept input_iterator = __iterator<I>;
template <class I, class T> concept output_iterator = __iterator<I>;
template <class I> concept forward_iterator = __iterator<I>;
template <class I> concept bidirectional_iterator = __iterator<I> && requires(I position) { --position; };
template <class I> concept random_access_iterator = __iterator<I> && requires(I position) { position + 1; };
template <class I> concept contiguous_iterator = random_access_iterator<I>;
template <class S, class I> concept sentinel_for = requires(S last, I position) { position == last; };

template <class I> struct reverse_iterator {
  using value_type = iter_value_t<I>;
  I past;
  reverse_iterator();
  constexpr explicit reverse_iterator(I position) : past(position) {}
  template <class J> constexpr reverse_iterator(const reverse_iterator<J>& other) : past(other.past) {}
  constexpr I base() const { return past; }
  constexpr I operator->() const { I at = past; return --at; }
  constexpr iter_reference_t<I> operator*() const { I at = past; return *--at; }
  constexpr reverse_iterator& operator++() { --past; return *this; }
  iter_reference_t<I> operator[](ptrdiff_t) const;
  reverse_iterator &operator--(), &operator+=(ptrdiff_t), &operator-=(ptrdiff_t);
  reverse_iterator operator++(int), operator--(int), operator+(ptrdiff_t) const, operator-(ptrdiff_t) const;
  ptrdiff_t operator-(const reverse_iterator&) const;
#define GRIDCHECK_COMPARE(op) \
  template <class J> constexpr bool operator op(const reverse_iterator<J>& other) const { return other.past op past; }
  GRIDCHECK_COMPARISONS(GRIDCHECK_COMPARE)
#undef GRIDCHECK_COMPARE
};
template <class I> reverse_iterator<I> make_reverse_iterator(I);
template <class I> constexpr I make_move_iterator(I position) { return position; }

template <class C> struct back_insert_iterator {
  template <class T> back_insert_iterator& operator=(const T&);
  back_insert_iterator &operator*(), &operator++(), operator++(int);
};
template <class C> struct insert_iterator : back_insert_iterator<C> {};
template <class C> back_insert_iterator<C> back_inserter(C&);
template <class C, class I> insert_iterator<C> inserter(C&, I);

template <class C> constexpr auto begin(C& items) -> decltype(items.begin()) { return items.begin(); }
template <class C> constexpr auto end(C& items) -> decltype(items.end()) { return items.end(); }
template <class C> constexpr auto begin(const C& items) -> decltype(items.begin()) { return items.begin(); }
template <class C> constexpr auto end(const C& items) -> decltype(items.end()) { return items.end(); }
template <class C> constexpr auto data(C& items) -> decltype(items.data()) { return items.data(); }
template <class C> constexpr auto size(const C& items) -> decltype(items.size()) { return items.size(); }
template <class C> constexpr auto empty(const C& items) -> decltype(items.empty()) { return items.empty(); }
template <class T, size_t N> constexpr T* begin(T (&items)[N]) { return items; }
template <class T, size_t N> constexpr T* end(T (&items)[N]) { return items + N; }
template <class T, size_t N> constexpr T* data(T (&items)[N]) { return items; }
template <class T, size_t N> constexpr size_t size(const T (&)[N]) { return N; }
template <class C> constexpr ptrdiff_t ssize(const C& items) { return std::size(items); }
template <class C> constexpr auto cbegin(const C& items) { return std::begin(items); }
template <class C> constexpr auto cend(const C& items) { return std::end(items); }
template <class C> auto rbegin(C& items) -> reverse_iterator<decltype(std::begin(items))>;
template <class C> auto rend(C& items) -> reverse_iterator<decltype(std::begin(items))>;

template <class I> I next(I position, ptrdiff_t count = 1);
template <class I> I prev(I position, ptrdiff_t count = 1);
template <class I> ptrdiff_t distance(I first, I last);
template <class I> void advance(I& position, ptrdiff_t count);
template <class T> constexpr T* next(T* position, ptrdiff_t count = 1) { return position + count; }
template <class T> constexpr T* prev(T* position, ptrdiff_t count = 1) { return position - count; }
template <class T> constexpr ptrdiff_t distance(T* first, T* last) { return last - first; }
template <class T> constexpr void advance(T*& position, ptrdiff_t count) { position += count; }
}  // namespace std
