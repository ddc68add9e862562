// Runs one launch. Each thread is a fiber that yields at barriers and SIMD operations.
//
// Kernels are compiled with -fsanitize=thread but linked against the hooks at the end of this file, not the
// sanitizer's library. Every access is therefore seen before it happens: checked, counted, and refused if wrong.
#include "runtime.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "fiber.h"
#include "numbers.h"

namespace {

constexpr int kLanes = 32, kMaxThreads = 1024, kSlots = 31, kMaxVariables = 32;
constexpr size_t kStackBytes = 128 << 10, kGuardBytes = 16 << 10;
constexpr size_t kSharedLimit = 32 << 10, kSharedGap = 16 << 10, kSharedSpace = 1 << 20;
constexpr uint64_t kStepLimit = 400000000;  // Accesses and waits per threadgroup; real ones need far fewer.

// Binding and Job are mirrored in cpu.py.
struct Binding {
  char* start;
  uint64_t size, offset, loaded, stored;
};

struct Job {
  char* stacks;  // Null in the first job, which fills it in.
  void (*entry)();
  uint64_t grid_threads[3], threads[3];
  const uint32_t* groups;
  uint64_t group_count;
  Binding bindings[kSlots];
  uint64_t threadgroup_lengths[kSlots];
  const int64_t* constants;  // Pairs of index and value.
  uint64_t constant_count;
  uint64_t matrix_operations, vector_operations, barriers, threadgroup_bytes;
  int64_t fault_binding;
  char fault[512];
};

enum class State { Ready, AtSimd, AtBarrier, Done };

struct Thread {
  void* stack;
  State state;
  bool orders_memory;
  uint32_t index, matrix_calls, element_reads, simd_value;
  gc::Position position;
};

struct Variable {
  const char* name;
  size_t start, size;
};

// The last write and the last reads of one byte of threadgroup memory, each as time << 12 | owner.
struct Shadow {
  uint32_t write, read;
};

// An owner is a thread's index, or one of these plus a simdgroup's index.
constexpr uint32_t kMatrixOwner = 1024, kSeveralLanes = 1056, kSeveralGroups = 1088, kAtomicOwner = 1089;
constexpr uint32_t kMaxTime = (1 << 20) - 1;

Job* job;
Thread threads[kMaxThreads];
Thread* current;
void* scheduler;
sigjmp_buf escape;
char* stacks;
uint64_t steps;

Binding* used[kSlots];
int used_count;
alignas(64) char shared[kSharedSpace];
Shadow shadow[kSharedSpace];
Variable variables[kMaxVariables];
int variable_count;
uint32_t now, barrier_time, simd_barrier_time[kMaxThreads / kLanes];
uint32_t simd_values[kLanes];

[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char* format, ...) {
  const unsigned* group = current->position.threadgroup_position_in_grid;
  const int length = snprintf(job->fault, sizeof job->fault, "thread %u of threadgroup (%u, %u, %u) ",
                              current->index, group[0], group[1], group[2]);
  va_list values;
  va_start(values, format);
  vsnprintf(job->fault + length, sizeof job->fault - length, format, values);
  va_end(values);
  siglongjmp(escape, 1);
}

inline void count_step() {
  if (++steps > kStepLimit) fail("does not finish");
}

// ---- Threadgroup memory

inline uint32_t simdgroup_of(uint32_t owner) {
  return owner < kMatrixOwner ? owner / kLanes : owner < kSeveralGroups ? owner % kLanes : kLanes;
}

inline bool unordered(uint32_t earlier, uint32_t owner) {
  const uint32_t time = earlier >> 12, other = earlier & 4095;
  if (time < barrier_time || other == owner) return false;
  const uint32_t group = simdgroup_of(owner);
  return simdgroup_of(other) != group || group == kLanes || time >= simd_barrier_time[group];
}

inline Shadow after_access(Shadow cell, bool write, uint32_t owner, const char* name) {
  if (unordered(cell.write, owner)) {
    fail("%s `%s` with no barrier after another thread's write", write ? "writes" : "reads", name);
  }
  if (!cell.write && (!write || owner == kAtomicOwner)) fail("reads a part of `%s` that nothing wrote", name);
  if (write) {
    if (unordered(cell.read, owner)) fail("writes `%s` with no barrier after another thread's read", name);
    return {now << 12 | owner, cell.read};
  }
  if (unordered(cell.read, owner)) {
    const uint32_t group = simdgroup_of(owner);
    owner = simdgroup_of(cell.read & 4095) == group ? kSeveralLanes + group : kSeveralGroups;
  }
  return {cell.write, now << 12 | owner};
}

void access_shared(size_t at, size_t size, bool write, uint32_t owner) {
  const Variable* variable = variables;
  while (variable + 1 < variables + variable_count && at + kSharedGap / 2 >= variable[1].start) ++variable;
  if (at < variable->start || at + size > variable->start + variable->size) {
    fail("%s byte %ld of `%s`, which has %zu bytes", write ? "writes" : "reads", long(at - variable->start),
         variable->name, variable->size);
  }
  // Neighbouring bytes nearly always share a history, so each distinct history is judged once.
  for (Shadow *cell = shadow + at, *end = cell + size; cell < end;) {
    const Shadow before = *cell, after = after_access(before, write, owner, variable->name);
    do *cell++ = after;
    while (cell < end && !memcmp(cell, &before, sizeof before));
  }
}

// ---- Device memory

void access_elsewhere(const char* address, size_t size, bool write) {
  // Tables in the `constant` address space live in this library's image.
  static uintptr_t image_page;
  Dl_info info;
  if (!write && (uintptr_t(address) >> 12 == image_page || dladdr(address, &info))) {
    image_page = uintptr_t(address) >> 12;
    return;
  }
  Binding* nearest = nullptr;
  uint64_t least = UINT64_MAX;
  for (int i = 0; i < used_count; ++i) {
    const char* start = used[i]->start;
    const uint64_t distance = address < start ? start - address : address + size - (start + used[i]->size);
    if (distance < least) least = distance, nearest = used[i];
  }
  if (!nearest) fail("%s memory outside every buffer", write ? "writes" : "reads");
  job->fault_binding = nearest - job->bindings;
  const long first = address - nearest->start;
  fail("%s bytes %ld..%ld of {buffer}, which has %lu", write ? "writes" : "reads", first, first + long(size) - 1,
       static_cast<unsigned long>(nearest->size));
}

void access_as(uint32_t owner, const void* pointer, size_t size, bool write) {
  const char* address = static_cast<const char*>(pointer);
  const size_t shared_offset = uintptr_t(address) - uintptr_t(shared);
  count_step();
  if (shared_offset < kSharedSpace) return access_shared(shared_offset, size, write, owner);
  for (int i = 0; i < used_count; ++i) {
    Binding& binding = *used[i];
    const uint64_t offset = uintptr_t(address) - uintptr_t(binding.start);
    if (offset < binding.size && offset + size <= binding.size) {
      (write ? binding.stored : binding.loaded) += size;
      return;
    }
  }
  if (uintptr_t(address) - uintptr_t(current) >= sizeof *current) access_elsewhere(address, size, write);
}

inline void access(const void* pointer, size_t size, bool write) {
  if (uintptr_t(pointer) - uintptr_t(stacks) < kMaxThreads * kStackBytes) return;
  access_as(current->index, pointer, size, write);
}

// ---- Scheduling

void wait_in(State state, bool orders_memory) {
  count_step();
  current->state = state;
  current->orders_memory = orders_memory;
  gc_switch(&current->stack, scheduler);
}

void thread_body() {
  job->entry();
  wait_in(State::Done, false);
}

uint32_t tick() {
  if (now == kMaxTime) fail("does not finish");
  return ++now;
}

// Runs one simdgroup until each of its lanes is done or waits at a threadgroup barrier.
void run_simdgroup(Thread* lanes, int count) {
  for (bool waiting = true; waiting;) {
    for (current = lanes; current < lanes + count; ++current) {
      if (current->state == State::Ready) gc_switch(&scheduler, current->stack);
    }
    waiting = false;
    bool orders_memory = true;
    memset(simd_values, 0, sizeof simd_values);
    for (int lane = 0; lane < count; ++lane) {
      current = lanes + lane;
      if (current->matrix_calls != lanes->matrix_calls) fail("and lane 0 reach different matrix operations");
      if (current->state != State::AtSimd) continue;
      waiting = true;
      orders_memory &= current->orders_memory;
      simd_values[lane] = current->simd_value;
      current->state = State::Ready;
    }
    if (waiting && orders_memory) simd_barrier_time[lanes->index / kLanes] = tick();
  }
}

// Returns the number of threads. A threadgroup at the edge of a grid that counts threads is smaller.
int start_threads(const uint32_t* group) {
  gc::Position position = {};
  unsigned* size = position.threads_per_threadgroup;
  for (int axis = 0; axis < 3; ++axis) {
    const uint64_t full = job->threads[axis], left = job->grid_threads[axis] - group[axis] * full;
    size[axis] = left < full ? left : full;
    position.threadgroup_position_in_grid[axis] = group[axis];
    position.threadgroups_per_grid[axis] = (job->grid_threads[axis] + full - 1) / full;
  }
  const unsigned count = size[0] * size[1] * size[2];
  for (unsigned i = 0; i < count; ++i) {
    const unsigned local[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
    for (int axis = 0; axis < 3; ++axis) {
      position.thread_position_in_threadgroup[axis] = local[axis];
      position.thread_position_in_grid[axis] = group[axis] * job->threads[axis] + local[axis];
    }
    position.thread_index_in_threadgroup[0] = i;
    position.simdgroup_index_in_threadgroup[0] = i / kLanes;
    position.thread_index_in_simdgroup[0] = i % kLanes;
    // Staggered tops keep the stacks from competing for the same cache sets.
    char* top = stacks + (i + 1) * kStackBytes - i % 64 * 448;
    threads[i] = {new_fiber(top, thread_body), State::Ready, false, i, 0, 0, 0, position};
  }
  return count;
}

void run_threadgroup(const uint32_t* group) {
  const int count = start_threads(group);
  for (int i = 0; i < variable_count; ++i) memset(shadow + variables[i].start, 0, variables[i].size * sizeof *shadow);
  memset(simd_barrier_time, 0, sizeof simd_barrier_time);
  now = barrier_time = 1;
  steps = 0;
  while (true) {
    for (int first = 0; first < count; first += kLanes) {
      run_simdgroup(threads + first, count - first < kLanes ? count - first : kLanes);
    }
    const State state = threads[0].state;
    bool orders_memory = true;
    for (int i = 0; i < count; ++i) {
      current = threads + i;
      if (current->state != state) fail("and thread 0 do not reach the same threadgroup barriers");
      orders_memory &= current->orders_memory;
      current->state = State::Ready;
    }
    if (state == State::Done) return;
    if (orders_memory) barrier_time = tick();
  }
}

void on_signal(int number) { fail("%s", number == SIGFPE ? "divides by zero" : "crashes"); }

// Each module has its own copy of this file. They share one set of stacks through the job, since every guard page is a
// mapping and Linux allows a process 65,530.
bool allocate_stacks() {
  if ((stacks = job->stacks)) return true;
  void* memory = mmap(nullptr, kMaxThreads * kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (memory == MAP_FAILED) return false;
  stacks = job->stacks = static_cast<char*>(memory);
  for (int i = 0; i < kMaxThreads; ++i) mprotect(stacks + i * kStackBytes, kGuardBytes, PROT_NONE);
  return true;
}

// ---- Matrices

inline bool is_first_lane() {
  ++current->matrix_calls;
  return current->index % kLanes == 0;
}

inline size_t size_of(gc::Element element) { return element == gc::Element::Float ? 4 : 2; }

inline unsigned short narrowed(gc::Element element, float value) {
  return element == gc::Element::Half ? gc::half_bits(value) : gc::bfloat_bits(value);
}

inline float widened(gc::Element element, unsigned short bits) {
  return element == gc::Element::Half ? gc::half_value(bits) : gc::bfloat_value(bits);
}

void access_matrix(const void* first, gc::Element element, size_t stride, bool write) {
  for (size_t row = 0; row < 8; ++row) {
    const char* address = static_cast<const char*>(first) + row * stride * size_of(element);
    access_as(kMatrixOwner + current->index / kLanes, address, 8 * size_of(element), write);
  }
}

}  // namespace

const gc::Position& gc::position() { return current->position; }

void* gc::buffer(int index, unsigned long alignment) {
  Binding* binding = job->bindings + index;
  if (!binding->start) fail("needs buffer %d, which is not bound", index);
  if (binding->offset % alignment) fail("needs buffer %d at an offset that is a multiple of %lu", index, alignment);
  int i = 0;
  while (i < used_count && used[i] != binding) ++i;
  if (i == used_count) used[used_count++] = binding;
  return binding->start + binding->offset;
}

void* gc::threadgroup_memory(const char* name, unsigned long size, unsigned long alignment) {
  size_t end = 0;
  for (int i = 0; i < variable_count; ++i) {
    if (variables[i].name == name) return shared + variables[i].start;
    end = variables[i].start + variables[i].size;
  }
  job->threadgroup_bytes += (size + 15) / 16 * 16;
  if (job->threadgroup_bytes > kSharedLimit) fail("needs more than 32 KiB of threadgroup memory at `%s`", name);
  if (variable_count == kMaxVariables) fail("has more than %d threadgroup variables", kMaxVariables);
  // No more alignment than the type promises, so that a cast which assumes more is caught.
  const size_t start = (end + kSharedGap) / 64 * 64 + alignment;
  variables[variable_count++] = {name, start, size};
  memset(shadow + start, 0, size * sizeof *shadow);
  return shared + start;
}

void* gc::dynamic_threadgroup_memory(int index) {
  static char names[kSlots][24];
  if (!job->threadgroup_lengths[index]) fail("needs threadgroup memory %d, which has no length", index);
  snprintf(names[index], sizeof names[index], "threadgroup(%d)", index);
  return threadgroup_memory(names[index], job->threadgroup_lengths[index], 16);
}

long gc::function_constant(int index) {
  for (uint64_t i = 0; i < job->constant_count; ++i) {
    if (job->constants[2 * i] == index) return job->constants[2 * i + 1];
  }
  fail("needs function constant %d, which is not set", index);
}

void gc::misaligned(unsigned long alignment) { fail("casts a pointer that is not aligned to %lu bytes", alignment); }

void gc::count_arithmetic(unsigned elements) { job->vector_operations += elements; }

void gc::threadgroup_barrier(bool orders_memory) {
  job->barriers += current->index == 0;
  wait_in(State::AtBarrier, orders_memory);
}

void gc::simdgroup_barrier(bool orders_memory) {
  job->barriers += current->index == 0;
  wait_in(State::AtSimd, orders_memory);
}

float gc::simd_sum(float value, bool only_lower_lanes) {
  current->simd_value = bits_of(value);
  wait_in(State::AtSimd, false);
  float total = 0;
  for (int i = only_lower_lanes ? current->index % kLanes : kLanes; i--;) total += float_of(simd_values[i]);
  return total;
}

unsigned gc::simd_sum(unsigned value, bool only_lower_lanes) {
  current->simd_value = value;
  wait_in(State::AtSimd, false);
  unsigned total = 0;
  for (int i = only_lower_lanes ? current->index % kLanes : kLanes; i--;) total += simd_values[i];
  return total;
}

// Additions commute, so they may overlap each other. An atomic load or store must be ordered like a plain one.
unsigned gc::atomic(Atomic operation, void* address, unsigned operand) {
  access_as(operation == Atomic::Add ? kAtomicOwner : current->index, address, 4, operation != Atomic::Load);
  unsigned* cell = static_cast<unsigned*>(address);
  const unsigned before = *cell;
  if (operation != Atomic::Load) *cell = operation == Atomic::Add ? before + operand : operand;
  return before;
}

void gc::matrix_fill(float* matrix, float value) {
  if (!is_first_lane()) return;
  for (int i = 0; i < 64; ++i) matrix[i] = value;
}

void gc::matrix_load(float* matrix, Element element, const void* source, unsigned long stride, bool transpose) {
  if (!is_first_lane()) return;
  access_matrix(source, element, stride, false);
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) {
      const size_t at = row * stride + column;
      matrix[transpose ? column * 8 + row : row * 8 + column] =
          element == Element::Float ? static_cast<const float*>(source)[at]
                                    : widened(element, static_cast<const unsigned short*>(source)[at]);
    }
  }
}

void gc::matrix_store(const float* matrix, Element element, void* target, unsigned long stride, bool transpose) {
  if (!is_first_lane()) return;
  access_matrix(target, element, stride, true);
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) {
      const float value = matrix[transpose ? column * 8 + row : row * 8 + column];
      if (element == Element::Float) {
        static_cast<float*>(target)[row * stride + column] = value;
      } else {
        static_cast<unsigned short*>(target)[row * stride + column] = narrowed(element, value);
      }
    }
  }
}

void gc::matrix_multiply_add(float* d, Element element, const float* a, const float* b, const float* c) {
  if (!is_first_lane()) return;
  typedef float Row __attribute__((vector_size(32), aligned(4)));
  ++job->matrix_operations;
  Row sums[8];
  for (int row = 0; row < 8; ++row) {
    Row sum = reinterpret_cast<const Row*>(c)[row];
    for (int k = 0; k < 8; ++k) sum += a[row * 8 + k] * reinterpret_cast<const Row*>(b)[k];
    sums[row] = sum;
  }
  memcpy(d, sums, sizeof sums);
  if (element == Element::Float) return;
  for (int i = 0; i < 64; ++i) d[i] = widened(element, narrowed(element, d[i]));
}

float gc::matrix_element(const float* matrix, int which) {
  // Lane 0 publishes the next matrix before the last lanes have read this one, so two copies take turns.
  static float published[2][64];
  float* copy = published[current->element_reads++ % 2];
  if (which != 0 && which != 1) fail("reads element %d of a matrix, of which a lane has two", which);
  if (is_first_lane()) memcpy(copy, matrix, sizeof published[0]);
  wait_in(State::AtSimd, false);
  // From its lowest bit up, a lane's number gives: 2 columns, 1 row, 2 rows, 4 columns, 4 rows.
  const uint32_t lane = current->index % kLanes;
  return copy[((lane >> 1 & 3) | (lane >> 2 & 4)) * 8 + ((lane << 1 & 2) | (lane >> 1 & 4)) + which];
}

extern "C" {

// Returns 0, or 1 with job->fault set. Not reentrant.
__attribute__((visibility("default"))) int gc_run(Job* request) {
  job = request;
  used_count = variable_count = 0;
  if (!allocate_stacks()) {
    snprintf(job->fault, sizeof job->fault, "there is no memory for the threads' stacks");
    return 1;
  }
  // A private array's overrun or a division by zero must fail the case, not the process.
  static char signal_stack[128 << 10];
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  static struct sigaction saved[5];
  static stack_t saved_stack;
  stack_t stack = {};
  stack.ss_sp = signal_stack;
  stack.ss_size = sizeof signal_stack;
  sigaltstack(&stack, &saved_stack);
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  for (int i = 0; i < 5; ++i) sigaction(numbers[i], &action, saved + i);

  if (!sigsetjmp(escape, 1)) {
    for (uint64_t i = 0; i < job->group_count; ++i) run_threadgroup(job->groups + 3 * i);
  }

  for (int i = 0; i < 5; ++i) sigaction(numbers[i], saved + i, nullptr);
  sigaltstack(&saved_stack, nullptr);
  return job->fault[0] != 0;
}

#define GC_HOOKS(N)                                                             \
  void __tsan_read##N(void* address) { access(address, N, false); }             \
  void __tsan_write##N(void* address) { access(address, N, true); }             \
  void __tsan_unaligned_read##N(void* address) { access(address, N, false); }   \
  void __tsan_unaligned_write##N(void* address) { access(address, N, true); }
GC_HOOKS(1) GC_HOOKS(2) GC_HOOKS(4) GC_HOOKS(8) GC_HOOKS(16)

void __tsan_read_range(void* address, size_t size) { access(address, size, false); }
void __tsan_write_range(void* address, size_t size) { access(address, size, true); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}

void* __tsan_memmove(void* target, const void* source, size_t size) {
  access(source, size, false);
  access(target, size, true);
  return memmove(target, source, size);
}

void* __tsan_memcpy(void* target, const void* source, size_t size) { return __tsan_memmove(target, source, size); }

void* __tsan_memset(void* target, int byte, size_t size) {
  access(target, size, true);
  return memset(target, byte, size);
}

}  // extern "C"
