// <new>, <memory> and <functional>.
#pragma once

namespace std {
enum class align_val_t : size_t {};
inline constexpr struct nothrow_t {} nothrow{};
}  // namespace std
void* operator new(size_t, void* place) noexcept;
void* operator new[](size_t, void* place) noexcept;
void* operator new(size_t, const std::nothrow_t&) noexcept;
void* operator new[](size_t, const std::nothrow_t&) noexcept;

namespace std {
template <class T> struct allocator {
  using value_type = T;
  allocator() = default;
  template <class U> allocator(const allocator<U>&);
  T* allocate(size_t count);
  void deallocate(T* memory, size_t count);
};
template <class T> struct default_delete { void operator()(remove_extent_t<T>*) const; };

#define GRIDCHECK_POINTER_ACCESS \
  using element_type = remove_extent_t<T>; \
  using pointer = element_type*; \
  pointer ptr; \
  pointer get() const noexcept { return ptr; } \
  pointer operator->() const noexcept { return ptr; } \
  add_lvalue_reference_t<element_type> operator*() const { return *ptr; } \
  add_lvalue_reference_t<element_type> operator[](size_t index) const { return ptr[index]; } \
  explicit operator bool() const noexcept { return ptr != nullptr; } \
  bool operator==(nullptr_t) const { return ptr == nullptr; } \
  bool operator!=(nullptr_t) const { return ptr != nullptr; } \
  void reset(pointer other = nullptr) noexcept { ptr = other; }

template <class T, class D = default_delete<T>> struct unique_ptr {
  GRIDCHECK_POINTER_ACCESS
  constexpr unique_ptr() noexcept : ptr(nullptr) {}
  constexpr unique_ptr(nullptr_t) noexcept : ptr(nullptr) {}
  explicit unique_ptr(pointer object) noexcept : ptr(object) {}
  unique_ptr(pointer object, const D&) noexcept : ptr(object) {}
  unique_ptr(unique_ptr&& other) noexcept : ptr(other.release()) {}
  template <class U, class E> requires(__is_convertible(U*, T*))
  unique_ptr(unique_ptr<U, E>&& other) noexcept : ptr(other.release()) {}
  unique_ptr& operator=(unique_ptr&& other) noexcept { ptr = other.release(); return *this; }
  pointer release() noexcept { pointer old = ptr; ptr = nullptr; return old; }
  void swap(unique_ptr& other) noexcept { std::swap(ptr, other.ptr); }
  D& get_deleter();
  bool operator==(const unique_ptr& other) const { return ptr == other.ptr; }
  bool operator!=(const unique_ptr& other) const { return ptr != other.ptr; }
};
template <class T, class... A> requires(!__is_array(T)) unique_ptr<T> make_unique(A&&... a) {
  return unique_ptr<T>(new T(static_cast<A&&>(a)...));
}
template <class T> requires(__is_array(T)) unique_ptr<T> make_unique(size_t count) {
  return unique_ptr<T>(new remove_extent_t<T>[count]);
}

template <class T> struct shared_ptr {
  GRIDCHECK_POINTER_ACCESS
  constexpr shared_ptr() noexcept : ptr(nullptr) {}
  constexpr shared_ptr(nullptr_t) noexcept : ptr(nullptr) {}
  explicit shared_ptr(pointer object) : ptr(object) {}
  template <class D> shared_ptr(pointer object, D) : ptr(object) {}
  template <class U> shared_ptr(const shared_ptr<U>&, pointer object) : ptr(object) {}
  template <class U> requires(__is_convertible(U*, T*)) shared_ptr(const shared_ptr<U>& other) : ptr(other.ptr) {}
  template <class U, class D> requires(__is_convertible(U*, T*))
  shared_ptr(unique_ptr<U, D>&& other) : ptr(other.release()) {}
  template <class D> void reset(pointer other, D) { ptr = other; }
  void swap(shared_ptr& other) noexcept { std::swap(ptr, other.ptr); }
  long use_count() const;
  template <class U> bool operator==(const shared_ptr<U>& other) const { return ptr == other.ptr; }
  template <class U> bool operator!=(const shared_ptr<U>& other) const { return ptr != other.ptr; }
  template <class U> bool operator<(const shared_ptr<U>&) const;
};
template <class T> requires(__is_array(T)) shared_ptr<T> make_shared(size_t count) {
  return shared_ptr<T>(new remove_extent_t<T>[count]);
}
template <class T, class... A> requires(!__is_array(T)) shared_ptr<T> make_shared(A&&... a) {
  return shared_ptr<T>(new T(static_cast<A&&>(a)...));
}
template <class T, class U> shared_ptr<T> static_pointer_cast(const shared_ptr<U>& other) {
  return shared_ptr<T>(static_cast<T*>(other.ptr));
}
template <class T, class U> shared_ptr<T> const_pointer_cast(const shared_ptr<U>& other) {
  return shared_ptr<T>(const_cast<T*>(other.ptr));
}
template <class T, class U> shared_ptr<T> dynamic_pointer_cast(const shared_ptr<U>&);
template <class T, class U> shared_ptr<T> reinterpret_pointer_cast(const shared_ptr<U>&);
template <class D, class T> D* get_deleter(const shared_ptr<T>&);
template <class T> shared_ptr<T> atomic_load(const shared_ptr<T>*);
template <class T> shared_ptr<T> atomic_exchange(shared_ptr<T>*, type_identity_t<shared_ptr<T>>);
template <class T> void atomic_store(shared_ptr<T>*, type_identity_t<shared_ptr<T>>);
template <class T> struct weak_ptr {
  weak_ptr();
  template <class U> weak_ptr(const shared_ptr<U>&);
  shared_ptr<T> lock() const;
  bool expired() const;
  long use_count() const;
  void reset();
};
template <class T> struct enable_shared_from_this {
  shared_ptr<T> shared_from_this() const;
  weak_ptr<T> weak_from_this() const;
};

template <class I, class O> O uninitialized_copy(I first, I last, O to);
template <class I, class O> O uninitialized_copy_n(I first, size_t count, O to);
template <class I, class O> O uninitialized_move(I first, I last, O to);
template <class I, class T> void uninitialized_fill(I first, I last, const T& value);
template <class I, class T> I uninitialized_fill_n(I first, size_t count, const T& value);
template <class I> void uninitialized_default_construct(I first, I last);
template <class I> void uninitialized_value_construct(I first, I last);
template <class I> void destroy(I first, I last);
template <class I> I destroy_n(I first, size_t count);
template <class T> void destroy_at(T* object);
template <class T, class... A> T* construct_at(T* place, A&&...);
void* align(size_t alignment, size_t size, void*& memory, size_t& space);

template <class T> struct reference_wrapper {
  using type = T;
  T* ptr;
  constexpr reference_wrapper(T& object) noexcept : ptr(&object) {}
  constexpr operator T&() const noexcept { return *ptr; }
  constexpr T& get() const noexcept { return *ptr; }
  template <class... A> constexpr invoke_result_t<T&, A...> operator()(A&&... a) const {
    return (*ptr)(static_cast<A&&>(a)...);
  }
};
template <class T> constexpr reference_wrapper<T> ref(T& object) { return reference_wrapper<T>(object); }
template <class T> constexpr reference_wrapper<const T> cref(const T& object) {
  return reference_wrapper<const T>(object);
}

template <class Signature> struct function;
template <class R, class... A> struct function<R(A...)> {
  using result_type = R;
  function();
  function(nullptr_t);
  template <class F> requires(!__is_same(F, function) && is_invocable_r_v<R, F&, A...>) function(F callable);
  R operator()(A...) const;
  void swap(function& other);
  template <class F> F* target() const;
  explicit operator bool() const;
  bool operator==(nullptr_t) const, operator!=(nullptr_t) const;
};

namespace placeholders {
template <int N> struct __placeholder { template <class T> operator T&() const; };
extern const __placeholder<1> _1;
extern const __placeholder<2> _2;
extern const __placeholder<3> _3;
extern const __placeholder<4> _4;
}  // namespace placeholders
template <class R> struct __bound { template <class... A> R operator()(A&&...) const; };
template <class F, class... A> __bound<invoke_result_t<F&, A&...>> bind(F callable, A... arguments);

template <class T> struct hash { size_t operator()(const T&) const noexcept; };
#define GRIDCHECK_FUNCTOR(name, op, Result) \
  template <class T = void> struct name { \
    constexpr Result operator()(const T& a, const T& b) const { return a op b; } \
  }; \
  template <> struct name<void> { \
    using is_transparent = void; \
    template <class A, class B> constexpr auto operator()(const A& a, const B& b) const { return a op b; } \
  };
GRIDCHECK_FUNCTOR(plus, +, T) GRIDCHECK_FUNCTOR(minus, -, T) GRIDCHECK_FUNCTOR(multiplies, *, T)
GRIDCHECK_FUNCTOR(divides, /, T) GRIDCHECK_FUNCTOR(modulus, %, T) GRIDCHECK_FUNCTOR(bit_and, &, T)
GRIDCHECK_FUNCTOR(bit_or, |, T) GRIDCHECK_FUNCTOR(bit_xor, ^, T) GRIDCHECK_FUNCTOR(less, <, bool)
GRIDCHECK_FUNCTOR(greater, >, bool) GRIDCHECK_FUNCTOR(less_equal, <=, bool) GRIDCHECK_FUNCTOR(greater_equal, >=, bool)
GRIDCHECK_FUNCTOR(equal_to, ==, bool) GRIDCHECK_FUNCTOR(not_equal_to, !=, bool)
GRIDCHECK_FUNCTOR(logical_and, &&, bool) GRIDCHECK_FUNCTOR(logical_or, ||, bool)
struct identity {
  template <class T> constexpr T&& operator()(T&& value) const { return static_cast<T&&>(value); }
};
}  // namespace std
