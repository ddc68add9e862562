// Type traits and small containers.
namespace metal {

using ::size_t;
using ::ptrdiff_t;
using ::as_type;
using ::is_function_constant_defined;
typedef decltype(nullptr) nullptr_t;

template <class T, int N> struct vec;
template <class T, int N> struct packed_vec;
template <class T, int Cols, int Rows = Cols> struct matrix;

template <class T, T V> struct integral_constant {
  static constexpr T value = V;
  typedef T value_type;
  typedef integral_constant type;
  constexpr operator T() const { return V; }
  constexpr T operator()() const { return V; }
};
template <bool B> using bool_constant = integral_constant<bool, B>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;

template <bool B, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool B, class T, class F> struct conditional { typedef F type; };
template <class T, class F> struct conditional<true, T, F> { typedef T type; };
template <bool B, class T, class F> using conditional_t = typename conditional<B, T, F>::type;
template <class T> T&& declval();

namespace __gc {
// `element` is the scalar type, `lanes` is 0 for a scalar, and `with<U>` has the same shape with other elements.
template <class T> struct shape {
  typedef T element;
  static constexpr int lanes = 0;
  template <class U> using with = U;
};
template <class T> struct shape<const T> : shape<T> {};
template <class T, int N> struct shape<vec<T, N>> {
  typedef T element;
  static constexpr int lanes = N;
  template <class U> using with = vec<U, N>;
};
template <class T, int N> struct shape<packed_vec<T, N>> : shape<vec<T, N>> {};
template <class T> using element = typename shape<T>::element;
template <class T, class U> using reshaped = typename shape<T>::template with<U>;
template <class T> constexpr bool scalar = __is_arithmetic(T) || (__is_enum(T) && __is_convertible(T, int));
template <class T> constexpr bool number = scalar<element<T>>;
template <class T> constexpr bool matrix_type = false;
template <class T, int C, int R> constexpr bool matrix_type<matrix<T, C, R>> = true;
}

#define __GC_TRANSFORM(name, ...) \
  template <class T> struct name { typedef __VA_ARGS__ type; }; \
  template <class T> using name##_t = typename name<T>::type;
__GC_TRANSFORM(remove_const, __remove_const(T))
__GC_TRANSFORM(remove_volatile, __remove_volatile(T))
__GC_TRANSFORM(remove_cv, __remove_cv(T))
__GC_TRANSFORM(remove_cvref, __remove_cvref(T))
__GC_TRANSFORM(remove_reference, __remove_reference_t(T))
__GC_TRANSFORM(remove_pointer, __remove_pointer(T))
__GC_TRANSFORM(remove_extent, __remove_extent(T))
__GC_TRANSFORM(remove_all_extents, __remove_all_extents(T))
__GC_TRANSFORM(remove_addrspace, T)
__GC_TRANSFORM(add_const, const T)
__GC_TRANSFORM(add_volatile, volatile T)
__GC_TRANSFORM(add_cv, const volatile T)
__GC_TRANSFORM(add_pointer, __add_pointer(T))
__GC_TRANSFORM(add_lvalue_reference, __add_lvalue_reference(T))
__GC_TRANSFORM(add_rvalue_reference, __add_rvalue_reference(T))
__GC_TRANSFORM(decay, __decay(T))
__GC_TRANSFORM(underlying_type, __underlying_type(T))
__GC_TRANSFORM(make_scalar, __gc::element<T>)
__GC_TRANSFORM(make_signed, __gc::reshaped<T, __make_signed(__gc::element<T>)>)
__GC_TRANSFORM(make_unsigned, __gc::reshaped<T, __make_unsigned(__gc::element<T>)>)

#define __GC_PREDICATE(name, ...) \
  template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; \
  template <class T> constexpr bool name##_v = name<T>::value;
__GC_PREDICATE(is_void, __is_void(T))
__GC_PREDICATE(is_null_pointer, __is_same(__remove_cv(T), nullptr_t))
__GC_PREDICATE(is_integral, __is_integral(__gc::element<T>))
__GC_PREDICATE(is_floating_point, __is_floating_point(__gc::element<T>))
__GC_PREDICATE(is_arithmetic, __is_arithmetic(__gc::element<T>))
__GC_PREDICATE(is_signed, __is_signed(__gc::element<T>))
__GC_PREDICATE(is_unsigned, __is_unsigned(__gc::element<T>))
__GC_PREDICATE(is_scalar, __is_scalar(T))
__GC_PREDICATE(is_vector, __gc::shape<T>::lanes > 0)
__GC_PREDICATE(is_matrix, __gc::matrix_type<__remove_cv(T)>)
__GC_PREDICATE(is_array, __is_array(T))
__GC_PREDICATE(is_enum, __is_enum(T))
__GC_PREDICATE(is_union, __is_union(T))
__GC_PREDICATE(is_class, __is_class(T) && __gc::shape<T>::lanes == 0)
__GC_PREDICATE(is_function, __is_function(T))
__GC_PREDICATE(is_pointer, __is_pointer(T))
__GC_PREDICATE(is_reference, __is_reference(T))
__GC_PREDICATE(is_lvalue_reference, __is_lvalue_reference(T))
__GC_PREDICATE(is_rvalue_reference, __is_rvalue_reference(T))
__GC_PREDICATE(is_const, __is_const(T))
__GC_PREDICATE(is_volatile, __is_volatile(T))
__GC_PREDICATE(is_trivial, __is_trivial(T))
__GC_PREDICATE(is_trivially_copyable, __is_trivially_copyable(T))
__GC_PREDICATE(is_standard_layout, __is_standard_layout(T))

#define __GC_RELATION(name) \
  template <class A, class B> struct name : bool_constant<__##name(A, B)> {}; \
  template <class A, class B> constexpr bool name##_v = __##name(A, B);
__GC_RELATION(is_same)
__GC_RELATION(is_convertible)
__GC_RELATION(is_base_of)
__GC_RELATION(is_assignable)
template <class T, class... A> struct is_constructible : bool_constant<__is_constructible(T, A...)> {};
template <class T, class... A> constexpr bool is_constructible_v = __is_constructible(T, A...);
template <class... B> struct conjunction : bool_constant<(bool(B::value) && ...)> {};
template <class... B> struct disjunction : bool_constant<(bool(B::value) || ...)> {};
template <class... B> using _conjunction = conjunction<B...>;
template <class... B> using _disjunction = disjunction<B...>;
template <class B> struct negation : bool_constant<!B::value> {};
template <class... B> constexpr bool conjunction_v = conjunction<B...>::value;
template <class... B> constexpr bool disjunction_v = disjunction<B...>::value;
template <class B> constexpr bool negation_v = !B::value;
template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T> struct vec_elements : integral_constant<int, (__gc::shape<T>::lanes ?: 1)> {};

template <class T, class... Rest> struct common_type { typedef __decay(T) type; };
template <class A, class B, class... Rest>
struct common_type<A, B, Rest...> : common_type<decltype(true ? declval<A>() : declval<B>()), Rest...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;

template <class T, T... V> struct integer_sequence {
  static constexpr size_t size() { return sizeof...(V); }
};
template <size_t... V> using index_sequence = integer_sequence<size_t, V...>;
template <class T, T N> using make_integer_sequence = __make_integer_seq<integer_sequence, T, N>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;

template <class T, size_t N> struct array {
  typedef T value_type;
  T elements[N ? N : 1];
  constexpr T& operator[](size_t index) { return elements[index]; }
  constexpr const T& operator[](size_t index) const { return elements[index]; }
  constexpr T& front() { return elements[0]; }
  constexpr const T& front() const { return elements[0]; }
  constexpr T& back() { return elements[N - 1]; }
  constexpr const T& back() const { return elements[N - 1]; }
  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
  constexpr T* begin() { return elements; }
  constexpr const T* begin() const { return elements; }
  constexpr T* end() { return elements + N; }
  constexpr const T* end() const { return elements + N; }
  static constexpr size_t size() { return N; }
  static constexpr bool empty() { return N == 0; }
  void fill(const T& value);
};
template <class T> struct array_ref {
  template <size_t N> array_ref(const array<T, N>& elements);
  const T& operator[](size_t index) const;
  size_t size() const;
};

// A uniform value is an ordinary one with a promise about other threads.
template <class T> using uniform = T;
template <class T> constexpr T make_uniform(T value) { return value; }

}
