// Metal 4 tensors and the tensor operations of Metal Performance Primitives.
namespace metal {

constexpr size_t dynamic_extent = ~0UL;

template <class Index, size_t... Extents> struct extents {
  typedef Index index_type;
  extents();
  template <class... A> explicit extents(A... sizes);
  static constexpr size_t rank() { return sizeof...(Extents); }
  static constexpr size_t static_extent(size_t axis) {
    const size_t sizes[] = {Extents..., 0};
    return sizes[axis];
  }
  Index extent(size_t axis) const;
};

namespace __gc {
template <class Index, size_t Rank, size_t... Extents> struct dynamic : dynamic<Index, Rank - 1, dynamic_extent, Extents...> {};
template <class Index, size_t... Extents> struct dynamic<Index, 0, Extents...> { typedef extents<Index, Extents...> type; };
}
template <class Index, size_t Rank> using dextents = typename __gc::dynamic<Index, Rank>::type;

struct tensor_handle {};
struct tensor_inline {};
struct tensor_offset {};
struct int4b_format;
struct uint4b_format;

template <class T, class Extents, class Descriptor = tensor_handle, class... Tags> struct tensor {
  typedef T element_type;
  typedef __remove_cv(T) value_type;
  typedef Extents extents_type;
  typedef typename Extents::index_type index_type;
  ulong handle;
  tensor();
  template <class P, class E> tensor(P* data, E extents);
  template <class P, class E> tensor(P* data, E extents, array<index_type, Extents::rank()> strides);
  template <class P, class E, class S> tensor(P* data, E extents, S strides);
  template <class... A> tensor slice(A... origin) const;
  template <size_t First, size_t... Rest, class... A>
  tensor<T, extents<index_type, First, Rest...>, Descriptor, Tags...> slice(A... origin) const;
  template <size_t First, size_t... Rest, class... A>
  tensor<T, extents<index_type, First, Rest...>, Descriptor, Tags...> static_slice(A... origin) const;
  template <class I> T& operator[](I index) const;
  template <class... A> value_type get(A... index) const;
  template <class... A> void set(A... arguments) const;
  static constexpr size_t get_rank() { return Extents::rank(); }
  index_type get_extent(size_t axis) const;
  index_type get_stride(size_t axis) const;
  Extents get_extents() const;
  T* data_handle() const;
};
template <class T, class E> tensor(T*, E) -> tensor<T, E, tensor_inline>;
template <class T, class E, class S> tensor(T*, E, S) -> tensor<T, E, tensor_inline>;

template <class T, class Extents = dextents<int, 2>, class Layout = void> struct cooperative_tensor {
  typedef T element_type;
  typedef T value_type;
  struct iterator {
    T& operator*() const;
    iterator& operator++();
    iterator operator++(int);
    bool operator==(iterator right) const;
    bool operator!=(iterator right) const;
    bool is_valid_element() const;
    array<int, 2> get_multidimensional_index() const;
  };
  T& operator[](ushort index);
  const T& operator[](ushort index) const;
  T get(ushort index) const;
  void set(ushort index, T value);
  ushort get_capacity() const;
  bool get_mask(ushort index) const;
  bool is_valid_element(ushort index) const;
  array<int, 2> get_multidimensional_index(ushort index) const;
  iterator begin() const;
  iterator end() const;
  iterator get_iterator(ushort index) const;
  template <class I> iterator map_iterator(I other) const;
  template <class Tensor> void load(const Tensor& source);
  template <class Tensor> void store(const Tensor& destination) const;
};

struct execution_thread {};
template <size_t Count> struct execution_simdgroups {};
typedef execution_simdgroups<1> execution_simdgroup;

}

namespace mpp {
namespace tensor_ops {

template <class T> constexpr T dynamic_length_v = T(-1);

struct matmul2d_descriptor {
  enum class mode { multiply, multiply_accumulate };
  int m, n, k;
  bool transpose_left, transpose_right, relaxed_precision;
  mode matmul_mode;
  constexpr matmul2d_descriptor(int m, int n, int k = -1, bool transpose_left = false, bool transpose_right = false,
                                bool relaxed_precision = false, mode matmul_mode = mode::multiply)
      : m(m), n(n), k(k), transpose_left(transpose_left), transpose_right(transpose_right),
        relaxed_precision(relaxed_precision), matmul_mode(matmul_mode) {}
  // C++17 takes no class as a template argument, so the descriptor is passed as one number: from bit 0, 16 bits each
  // of m, n and k (all ones if dynamic), then transpose_left, transpose_right and whether it accumulates.
  constexpr operator long() const {
    return long(m & 0xffff) | long(n & 0xffff) << 16 | long(k & 0xffff) << 32 | long(transpose_left) << 48 |
           long(transpose_right) << 49 | long(matmul_mode) << 50;
  }
};

template <long Descriptor, class Scope> struct matmul2d {
  template <class L, class R, class D>
  void run(const L& left, const R& right, D&& destination, long descriptor = Descriptor) const;
  template <class L, class R, class T, class... A> metal::cooperative_tensor<T> get_destination_cooperative_tensor() const;
  template <class L, class R, class T, class... A> metal::cooperative_tensor<L> get_left_input_cooperative_tensor(A... source) const;
  template <class L, class R, class T, class... A> metal::cooperative_tensor<R> get_right_input_cooperative_tensor(A... source) const;
  template <class L, class R, class T> metal::cooperative_tensor<T> get_row_reduction_destination_cooperative_tensor() const;
  template <class L, class R, class T> metal::cooperative_tensor<T> get_column_reduction_destination_cooperative_tensor() const;
};

enum class reduction_operation { sum, max, min };
template <class S, class D, class... A> void reduce_rows(S& source, D& destination, A... options);
template <class S, class D, class... A> void reduce_columns(S& source, D& destination, A... options);
template <class S, class D> bool is_iterator_compatible(const S& source, const D& destination);

enum class convolution2d_activation_layout { nhwc };
enum class convolution2d_weights_layout { hwio };
struct convolution2d_descriptor {
  enum class mode { multiply, multiply_accumulate };
  template <class... A> constexpr convolution2d_descriptor(A...) {}
  constexpr operator long() const { return 0; }
};
template <long Descriptor, class Scope> struct convolution2d {
  void set_offsets(int2 offsets);
  template <class A, class W, class D> void run(const A& activation, const W& weights, D&& destination) const;
  template <class A, class W, class T> metal::cooperative_tensor<T> get_destination_cooperative_tensor() const;
};

}
}
