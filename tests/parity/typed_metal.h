// Declarations that give Metal source clang's own vector types and address spaces. Only ever parsed.
#define device __attribute__((address_space(1)))
#define constant const __attribute__((address_space(2)))
#define threadgroup __attribute__((address_space(3)))
#define thread
#define kernel

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint, uint32_t;
typedef unsigned long ulong;
typedef int int32_t;
typedef _Float16 half;
typedef __bf16 bfloat;

namespace metal {

template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));
#define VECTOR(T, N) typedef vec<T, N> T##N; typedef vec<T, N> packed_##T##N __attribute__((aligned(sizeof(T))));
#define VECTORS(T) VECTOR(T, 2) VECTOR(T, 3) VECTOR(T, 4)
VECTORS(char) VECTORS(uchar) VECTORS(int) VECTORS(uint) VECTORS(ulong) VECTORS(half) VECTORS(float)

// Stands for a vector constructor, which C++ lacks.
template <class V, class... Parts> V construct(Parts...);

template <class T> T min(T, T);
template <class T> T max(T, T);
template <class T> T simd_sum(T);
template <class T> T simd_prefix_exclusive_sum(T);
template <class T> T floor(T);
template <class T> T fract(T);
template <class T> T fma(T, T, T);
float exp(float);
float dot(float2, float2);
float dot(float4, float4);

enum class mem_flags { mem_threadgroup };
void threadgroup_barrier(mem_flags);
void simdgroup_barrier(mem_flags);

enum memory_order { memory_order_relaxed };
enum class atomic_int : int {};
int atomic_load_explicit(threadgroup atomic_int*, memory_order);
void atomic_store_explicit(threadgroup atomic_int*, int, memory_order);
int atomic_fetch_add_explicit(threadgroup atomic_int*, int, memory_order);
int atomic_fetch_sub_explicit(threadgroup atomic_int*, int, memory_order);

template <class T, int COLUMNS, int ROWS> struct simdgroup_matrix { vec<T, 64>& thread_elements(); };
template <class T> using Matrix = simdgroup_matrix<T, 8, 8>;
typedef Matrix<float> simdgroup_float8x8;
template <class T, int COLUMNS, int ROWS> Matrix<T> make_filled_simdgroup_matrix(T);
template <class T> void simdgroup_load(Matrix<T>&, threadgroup const T*, ulong, ulong2 = {}, bool = false);
template <class T> void simdgroup_store(Matrix<T>, threadgroup T*, ulong);
template <class T> void simdgroup_store(Matrix<T>, device T*, ulong);
template <class R, class T> void simdgroup_multiply_accumulate(Matrix<R>&, Matrix<T>, Matrix<T>, Matrix<R>);

}  // namespace metal
