// C11 atomics.
#pragma once
#include "bool.h"

typedef enum {
  memory_order_relaxed, memory_order_consume, memory_order_acquire,
  memory_order_release, memory_order_acq_rel, memory_order_seq_cst
} memory_order;
typedef _Atomic(bool) atomic_bool, atomic_flag;
typedef _Atomic(int) atomic_int, atomic_int_least32_t, atomic_int_fast32_t;
typedef _Atomic(unsigned) atomic_uint, atomic_uint_least32_t, atomic_uint_fast32_t;
typedef _Atomic(long) atomic_long;
typedef _Atomic(long long) atomic_llong, atomic_int_least64_t, atomic_int_fast64_t;
typedef _Atomic(unsigned long) atomic_ulong, atomic_size_t, atomic_uintptr_t;
typedef _Atomic(unsigned long long) atomic_ullong, atomic_uint_least64_t, atomic_uint_fast64_t;

#define ATOMIC_FLAG_INIT false
#define ATOMIC_VAR_INIT(value) (value)
#define atomic_init __c11_atomic_init
#define atomic_thread_fence __c11_atomic_thread_fence
#define atomic_load_explicit __c11_atomic_load
#define atomic_store_explicit __c11_atomic_store
#define atomic_exchange_explicit __c11_atomic_exchange
#define atomic_fetch_add_explicit __c11_atomic_fetch_add
#define atomic_fetch_sub_explicit __c11_atomic_fetch_sub
#define atomic_fetch_or_explicit __c11_atomic_fetch_or
#define atomic_fetch_and_explicit __c11_atomic_fetch_and
#define atomic_compare_exchange_strong_explicit __c11_atomic_compare_exchange_strong
#define atomic_compare_exchange_weak_explicit __c11_atomic_compare_exchange_weak
#define atomic_load(object) __c11_atomic_load(object, __ATOMIC_SEQ_CST)
#define atomic_store(object, value) __c11_atomic_store(object, value, __ATOMIC_SEQ_CST)
#define atomic_exchange(object, value) __c11_atomic_exchange(object, value, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(object, value) __c11_atomic_fetch_add(object, value, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(object, value) __c11_atomic_fetch_sub(object, value, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(...) \
  __c11_atomic_compare_exchange_strong(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak(...) \
  __c11_atomic_compare_exchange_weak(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_flag_test_and_set(flag) atomic_exchange(flag, true)
#define atomic_flag_clear(flag) atomic_store(flag, false)
