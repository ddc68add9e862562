// The containers. Macros rather than base classes share their members, so that each member is named for its container.
#pragma once

#define GRIDCHECK_CONTAINER(Self) \
  using size_type = size_t; \
  using difference_type = ptrdiff_t; \
  using reference = value_type&; \
  using const_reference = const value_type&; \
  using pointer = value_type*; \
  using const_pointer = const value_type*; \
  using iterator = value_type*; \
  using const_iterator = const value_type*; \
  using reverse_iterator = std::reverse_iterator<iterator>; \
  using const_reverse_iterator = std::reverse_iterator<const_iterator>; \
  Self(); \
  Self(initializer_list<value_type> items); \
  template <__iterator I> Self(I first, I last); \
  size_t size() const, max_size() const; \
  bool empty() const; \
  iterator begin(), end(), erase(const_iterator position), erase(const_iterator first, const_iterator last); \
  const_iterator begin() const, end() const, cbegin() const, cend() const; \
  const_reverse_iterator crbegin() const, crend() const; \
  void clear(), reserve(size_t count), swap(Self& other); \
  bool operator==(const Self&) const, operator!=(const Self&) const; \
  strong_ordering operator<=>(const Self&) const;

#define GRIDCHECK_SEQUENCE(Self) \
  using value_type = T; \
  using allocator_type = Allocator; \
  GRIDCHECK_CONTAINER(Self) \
  reverse_iterator rbegin() { return reverse_iterator(end()); } \
  reverse_iterator rend() { return reverse_iterator(begin()); } \
  const_reverse_iterator rbegin() const { return const_reverse_iterator(end()); } \
  const_reverse_iterator rend() const { return const_reverse_iterator(begin()); } \
  explicit Self(size_t count); \
  Self(size_t count, const T& value); \
  T &operator[](size_t index), &at(size_t index), &front(), &back(); \
  const T &operator[](size_t index) const, &at(size_t index) const, &front() const, &back() const; \
  void push_back(const T& value), push_back(T&& value), pop_back(), shrink_to_fit(); \
  void resize(size_t count), resize(size_t count, const T& value); \
  void assign(size_t count, const T& value), assign(initializer_list<T> items); \
  template <__iterator I> void assign(I first, I last); \
  template <class... A> T& emplace_back(A&&... arguments); \
  template <class... A> T* emplace(const T* position, A&&... arguments); \
  T *insert(const T* position, const T& value), *insert(const T* position, T&& value); \
  T *insert(const T* position, size_t count, const T& value), *insert(const T* position, initializer_list<T> items); \
  template <__iterator I> T* insert(const T* position, I first, I last);

#define GRIDCHECK_DOUBLE_ENDED \
  void push_front(const T& value), push_front(T&& value), pop_front(); \
  template <class... A> T& emplace_front(A&&... arguments);

// `Inserted` is what an insertion returns. The templates serve lookups by a type that is not the key's.
#define GRIDCHECK_ASSOCIATIVE(Self, ...) \
  using key_type = K; \
  GRIDCHECK_CONTAINER(Self) \
  using Inserted = __VA_ARGS__; \
  reverse_iterator rbegin(), rend(); \
  const_reverse_iterator rbegin() const, rend() const; \
  explicit Self(size_t buckets); \
  iterator find(const K& key), lower_bound(const K& key), upper_bound(const K& key); \
  const_iterator find(const K& key) const, lower_bound(const K& key) const, upper_bound(const K& key) const; \
  pair<iterator, iterator> equal_range(const K& key) const; \
  size_t count(const K& key) const, erase(const K& key); \
  bool contains(const K& key) const; \
  template <class Q> requires(!__is_convertible(Q, K)) iterator find(const Q& key) const; \
  template <class Q> requires(!__is_convertible(Q, K)) size_t count(const Q& key) const; \
  template <class Q> requires(!__is_convertible(Q, K)) bool contains(const Q& key) const; \
  Inserted insert(const value_type& item), insert(value_type&& item); \
  iterator insert(const_iterator hint, const value_type& item); \
  void insert(initializer_list<value_type> items), merge(Self& other); \
  template <__iterator I> void insert(I first, I last); \
  template <class... A> Inserted emplace(A&&... arguments); \
  template <class... A> iterator emplace_hint(const_iterator hint, A&&... arguments);

#define GRIDCHECK_MAP(Self) \
  template <class K, class V, class... Policies> struct Self { \
    using mapped_type = V; \
    using value_type = pair<const K, V>; \
    GRIDCHECK_ASSOCIATIVE(Self, pair<iterator, bool>) \
    V &operator[](const K& key), &at(const K& key); \
    const V& at(const K& key) const; \
    __node<K, V> extract(const K& key), extract(const_iterator position); \
    template <class... A> Inserted try_emplace(const K& key, A&&... arguments); \
    template <class U = V> Inserted insert_or_assign(const K& key, U&& value); \
  };
#define GRIDCHECK_MULTIMAP(Self) \
  template <class K, class V, class... Policies> struct Self { \
    using mapped_type = V; \
    using value_type = pair<const K, V>; \
    GRIDCHECK_ASSOCIATIVE(Self, iterator) \
  };
#define GRIDCHECK_SET(Self, ...) \
  template <class K, class... Policies> struct Self { \
    using value_type = K; \
    GRIDCHECK_ASSOCIATIVE(Self, __VA_ARGS__) \
  }; \
  template <class K> Self(initializer_list<K>) -> Self<K>; \
  template <__iterator I> Self(I, I) -> Self<iter_value_t<I>>;

#define GRIDCHECK_ADAPTOR(Self) \
  using value_type = T; \
  Self(); \
  size_t size() const; \
  bool empty() const; \
  void push(const T& value), push(T&& value), pop(), swap(Self& other); \
  template <class... A> T& emplace(A&&... arguments);

namespace std {
template <class K, class V> struct __node {
  K& key() const;
  V& mapped() const;
  bool empty() const;
};

template <class T, class Allocator = allocator<T>> struct vector {
  GRIDCHECK_SEQUENCE(vector)
  T* data();
  const T* data() const;
  size_t capacity() const;
};
template <__iterator I> vector(I, I) -> vector<iter_value_t<I>>;
template <class T, class Allocator = allocator<T>> struct deque {
  GRIDCHECK_SEQUENCE(deque)
  GRIDCHECK_DOUBLE_ENDED
};
template <class T, class Allocator = allocator<T>> struct list {
  GRIDCHECK_SEQUENCE(list)
  GRIDCHECK_DOUBLE_ENDED
  void splice(const T* position, list& other), splice(const T* position, list& other, const T* item);
  void remove(const T& value), sort(), reverse();
  template <class F> void remove_if(F test);
};
template <class C, class T> size_t erase(C& items, const T& value);
template <class C, class F> size_t erase_if(C& items, F test);

GRIDCHECK_MAP(map) GRIDCHECK_MAP(unordered_map) GRIDCHECK_MULTIMAP(multimap) GRIDCHECK_MULTIMAP(unordered_multimap)
GRIDCHECK_SET(set, pair<iterator, bool>) GRIDCHECK_SET(unordered_set, pair<iterator, bool>)
GRIDCHECK_SET(multiset, iterator)

template <class T, class... Policies> struct queue { GRIDCHECK_ADAPTOR(queue) T &front() const, &back() const; };
template <class T, class... Policies> struct stack { GRIDCHECK_ADAPTOR(stack) T& top() const; };
template <class T, class... Policies> struct priority_queue {
  GRIDCHECK_ADAPTOR(priority_queue)
  template <class F> explicit priority_queue(F compare);
  const T& top() const;
};

inline constexpr size_t dynamic_extent = size_t(-1);
template <class T, size_t Extent = dynamic_extent> struct span {
  using element_type = T;
  using value_type = remove_cv_t<T>;
  using size_type = size_t;
  using iterator = T*;
  GRIDCHECK_MODELLED constexpr span() {}
  GRIDCHECK_MODELLED constexpr span(T* first, size_t count) {}
  template <__iterator I> span(I first, I last);
  template <size_t N> GRIDCHECK_MODELLED constexpr span(type_identity_t<T> (&items)[N]) {}
  template <class C> requires(!__is_same(remove_cvref_t<C>, span) && requires(C& c) { { c.data() } -> convertible_to<T*>; })
  GRIDCHECK_MODELLED constexpr span(C&& items) {}
  size_t size() const, size_bytes() const;
  bool empty() const;
  T &operator[](size_t index) const, &front() const, &back() const, *data() const, *begin() const, *end() const;
  reverse_iterator<T*> rbegin() const, rend() const;
  span<T> first(size_t count) const, last(size_t count) const;
  span<T> subspan(size_t offset, size_t count = dynamic_extent) const;
};
template <class T, size_t N> span(T (&)[N]) -> span<T, N>;
template <class C> span(C&& items) -> span<remove_reference_t<decltype(*items.data())>>;
enum class byte : unsigned char {};
template <class T> constexpr T to_integer(byte value) { return static_cast<T>(value); }
template <class T, size_t N> span<const byte> as_bytes(span<T, N>);
template <class T, size_t N> span<byte> as_writable_bytes(span<T, N>);

template <size_t N> struct bitset {
  bitset(unsigned long long bits = 0);
  bool &operator[](size_t), operator[](size_t) const, test(size_t) const, any() const, all() const, none() const;
  bitset &set(), &set(size_t, bool value = true), &reset(), &reset(size_t), &flip(size_t);
  bitset &operator|=(const bitset&), &operator&=(const bitset&);
  size_t count() const, to_ulong() const;
  constexpr size_t size() const { return N; }
  string to_string() const;
};
}  // namespace std
