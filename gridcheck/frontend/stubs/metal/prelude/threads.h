// Barriers, atomics, SIMD-group and quad-group functions, and SIMD-group matrices.
namespace metal {

enum class mem_flags {
  mem_none = 0,
  mem_device = 1,
  mem_threadgroup = 2,
  mem_device_and_threadgroup = 3,
  mem_texture = 4,
  mem_threadgroup_imageblock = 8,
  mem_object_data = 16,
};
constexpr mem_flags operator|(mem_flags left, mem_flags right) { return mem_flags(int(left) | int(right)); }
void threadgroup_barrier(mem_flags flags);
void simdgroup_barrier(mem_flags flags);

enum memory_order {
  memory_order_relaxed,
  memory_order_acquire = 2,
  memory_order_release,
  memory_order_acq_rel,
  memory_order_seq_cst,
};
enum thread_scope : int { thread_scope_thread, thread_scope_threadgroup, thread_scope_device, thread_scope_simdgroup = 4 };
void atomic_thread_fence(mem_flags flags, memory_order order, thread_scope scope = thread_scope_device);

template <class T> struct atomic { T value; };
template <class T> using _atomic = atomic<T>;
typedef atomic<bool> atomic_bool;
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<ulong> atomic_ulong;
typedef atomic<float> atomic_float;

template <class T, class... Order> T atomic_load_explicit(const volatile atomic<T>* object, Order... order);
#define __GC_ATOMIC(Result, name) \
  template <class T, class... Order> \
  Result atomic_##name##_explicit(volatile atomic<T>* object, decay_t<T> operand, Order... order);
__GC_ATOMIC(void, store) __GC_ATOMIC(void, min) __GC_ATOMIC(void, max) __GC_ATOMIC(T, exchange)
__GC_ATOMIC(T, fetch_add) __GC_ATOMIC(T, fetch_sub) __GC_ATOMIC(T, fetch_min) __GC_ATOMIC(T, fetch_max)
__GC_ATOMIC(T, fetch_and) __GC_ATOMIC(T, fetch_or) __GC_ATOMIC(T, fetch_xor)
template <class T, class... Order>
bool atomic_compare_exchange_weak_explicit(volatile atomic<T>* object, T* expected, decay_t<T> desired, Order... order);

#define __GC_GROUP_FUNCTIONS(group, reduction, move, fill) \
  reduction(group##_sum) reduction(group##_product) reduction(group##_min) reduction(group##_max) \
  reduction(group##_and) reduction(group##_or) reduction(group##_xor) reduction(group##_broadcast_first) \
  reduction(group##_prefix_inclusive_sum) reduction(group##_prefix_exclusive_sum) \
  reduction(group##_prefix_inclusive_product) reduction(group##_prefix_exclusive_product) \
  move(group##_broadcast) move(group##_shuffle) move(group##_shuffle_xor) move(group##_shuffle_up) \
  move(group##_shuffle_down) move(group##_shuffle_rotate_up) move(group##_shuffle_rotate_down) \
  fill(group##_shuffle_and_fill_up) fill(group##_shuffle_and_fill_down)

namespace __gc {
// What may cross lanes. Projects overload these functions for bool, 64-bit integers and their own types.
template <class T> using exchanged = enable_if_t<sizeof(element<T>) <= 4, common<T>>;
}
template <class T> struct __is_valid_simdgroup_type
    : bool_constant<__gc::number<T> && sizeof(__gc::element<T>) <= 4 && !__is_same(__gc::element<T>, bool) &&
                    !__is_same(__gc::element<T>, __fp16)> {};
#define __GC_REDUCTION(name) template <class T> __gc::exchanged<T> name(T data);
#define __GC_MOVE(name) template <class T> __gc::exchanged<T> name(T data, ushort lane);
#define __GC_FILL(name) \
  template <class T> __gc::exchanged<T> name(T data, T filling_data, ushort delta); \
  template <class T> __gc::exchanged<T> name(T data, T filling_data, ushort delta, ushort modulo);

#define __GC_GROUP(group, Bits) \
  __GC_GROUP_FUNCTIONS(group, __GC_REDUCTION, __GC_MOVE, __GC_FILL) \
  struct group##_vote { \
    typedef Bits vote_t; \
    vote_t bits; \
    constexpr explicit group##_vote(vote_t value = 0) : bits(value) {} \
    constexpr explicit operator vote_t() const { return bits; } \
    bool all() const; \
    bool any() const; \
  }; \
  group##_vote group##_ballot(bool expr); \
  group##_vote group##_active_threads_mask(); \
  bool group##_all(bool expr); \
  bool group##_any(bool expr); \
  bool group##_is_first(); \
  bool group##_is_helper_thread();
__GC_GROUP(simd, ulong)
__GC_GROUP(quad, ushort)

template <class T, int Cols, int Rows = Cols> struct simdgroup_matrix {
  typedef vec<T, Cols * Rows> storage_type;
  storage_type storage;
  simdgroup_matrix() = default;
  template <class A, enable_if_t<__gc::splat<T, A>, int> = 0> simdgroup_matrix(A diagonal);
  storage_type& thread_elements() { return storage; }
  const storage_type& thread_elements() const { return storage; }
};
typedef simdgroup_matrix<half, 8, 8> simdgroup_half8x8;
typedef simdgroup_matrix<float, 8, 8> simdgroup_float8x8;
#if __METAL_VERSION__ >= 310
typedef simdgroup_matrix<bfloat, 8, 8> simdgroup_bfloat8x8;
#endif

template <class T, int Cols, int Rows = Cols, class U> simdgroup_matrix<T, Cols, Rows> make_filled_simdgroup_matrix(U value);
template <class T, int Cols, int Rows>
void simdgroup_load(simdgroup_matrix<T, Cols, Rows>& d, const T* src, ulong elements_per_row = Cols,
                    ulong2 matrix_origin = ulong2(0, 0), bool transpose_matrix = false);
template <class T, int Cols, int Rows>
void simdgroup_store(simdgroup_matrix<T, Cols, Rows> a, T* dst, ulong elements_per_row = Cols,
                     ulong2 matrix_origin = ulong2(0, 0), bool transpose_matrix = false);
template <class D, class A, class B> void simdgroup_multiply(D& d, A a, B b);
template <class D, class A, class B, class C> void simdgroup_multiply_accumulate(D& d, A a, B b, C c);
template <class T, int Cols, int Rows, int K>
simdgroup_matrix<T, Cols, Rows> operator*(simdgroup_matrix<T, K, Rows> left, simdgroup_matrix<T, Cols, K> right);

}

__GC_GROUP_FUNCTIONS(simd, __GC_BUILTIN, __GC_BUILTIN, __GC_BUILTIN)
ushort __metal_get_simdgroup_size(ushort);
ushort __metal_get_thread_index_in_simdgroup(ushort);
