// What a translated kernel calls. It includes no other header, so kernels compile quickly and see only MSL names.
#pragma once

namespace gc {

enum class Element { Float, Half, Bfloat };
enum class Atomic { Load, Store, Add };

struct Position {
  unsigned threadgroup_position_in_grid[3];
  unsigned threadgroups_per_grid[3];
  unsigned thread_position_in_threadgroup[3];
  unsigned threads_per_threadgroup[3];
  unsigned thread_position_in_grid[3];
  unsigned thread_index_in_threadgroup[3];
  unsigned simdgroup_index_in_threadgroup[3];
  unsigned thread_index_in_simdgroup[3];
};

const Position& position();
void* buffer(int index, unsigned long alignment);
void* dynamic_threadgroup_memory(int index);
void* threadgroup_memory(const char* name, unsigned long size, unsigned long alignment);
long function_constant(int index);
[[noreturn]] void misaligned(unsigned long alignment);

void threadgroup_barrier(bool orders_memory);
void simdgroup_barrier(bool orders_memory);
float simd_sum(float value, bool only_lower_lanes);
unsigned simd_sum(unsigned value, bool only_lower_lanes);
unsigned atomic(Atomic operation, void* address, unsigned operand);

// Lane 0 holds the whole 8 x 8 matrix. The other lanes only show that they reached the call.
void matrix_fill(float* matrix, float value);
void matrix_load(float* matrix, Element element, const void* source, unsigned long stride, bool transpose);
void matrix_store(const float* matrix, Element element, void* target, unsigned long stride, bool transpose);
void matrix_multiply_add(float* d, Element element, const float* a, const float* b, const float* c);
float matrix_element(const float* matrix, int which);  // One of the two that a GPU keeps in this lane.

void count_arithmetic(unsigned elements);

__attribute__((const)) unsigned short half_bits(float value);
__attribute__((const)) unsigned short bfloat_bits(float value);
__attribute__((const)) float half_value(unsigned short bits);
__attribute__((const)) float bfloat_value(unsigned short bits);

}  // namespace gc
