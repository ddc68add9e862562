// Keywords, scalar types, and the macros that the rewrite emits.
#undef __APPLE__
#undef __MACH__
#undef __aarch64__
#undef __arm64__
#undef __arm64
#undef __ARM_NEON
#undef __ARM_NEON__
#define __APPLE__ 1
#define __METAL_MACOS__ 1
#define __AIR64__ 1
#ifndef __METAL_VERSION__
#define __METAL_VERSION__ 400
#endif
#if __METAL_VERSION__ >= 310
#define __HAVE_BFLOAT__ 1
#endif
#if __METAL_VERSION__ >= 400
#define __HAVE_TENSOR__ 1
#endif
#define __HAVE_SIMDGROUP_MATRIX__ 1
#define __HAVE_ATOMIC_FLOAT__ 1
#define __METAL_FAST_MATH__ 1
#define __METAL_PRECISE_MATH__ 0
#define __METAL_MAYBE_FAST_MATH__ 1
#define TARGET_OS_MAC 1
#define TARGET_OS_OSX 1

#define __GC_TEXT(...) __GC_QUOTE(__VA_ARGS__)
#define __GC_QUOTE(...) #__VA_ARGS__
#define __GC_JOIN(a, b) __GC_PASTE(a, b)
#define __GC_PASTE(a, b) a##b

// An explicit instantiation becomes a string, so that clang expands its macros and instantiates nothing.
#ifdef __GC_LIST
#define __GC_INSTANCE(...) _Static_assert(1, "@gc " __GC_TEXT(__VA_ARGS__))
#else
#define __GC_INSTANCE(...)
#endif

// Overloads that differ only by address space are one function in C++. The one with more of these wins a tie.
#define __GC_RANK __attribute__((enable_if(1, "")))

#define kernel __attribute__((annotate("kernel")))
#define device __attribute__((annotate("device")))
#define constant const __attribute__((annotate("constant")))
#define threadgroup __attribute__((annotate("threadgroup")))
#define threadgroup_imageblock __attribute__((annotate("threadgroup_imageblock")))
#define object_data __attribute__((annotate("object_data")))
#define ray_data __attribute__((annotate("ray_data")))
#define __constant constant
#define thread
#define restrict __restrict

#define METAL_FUNC inline
#define METAL_INTERNAL inline
#define METAL_CONST const
#define METAL_ALIGN(bytes) __attribute__((aligned(bytes)))
#define METAL_ENABLE_IF(condition, message) __attribute__((enable_if(condition, message)))
#define NULL nullptr
#define assert(...) ((void)0)
#define offsetof(type, member) __builtin_offsetof(type, member)

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef uchar uint8_t;
typedef ushort uint16_t;
typedef uint uint32_t;
typedef ulong uint64_t;
typedef ulong size_t;
typedef long ptrdiff_t;
typedef long intptr_t;
typedef ulong uintptr_t;
typedef _Float16 half;
#if __METAL_VERSION__ >= 310
// Clang's own __bf16 has no cast to half. This type is distinct from half and has the same size.
typedef __fp16 bfloat;
#endif

template <class To, class From> To as_type(From value);
template <class T> bool is_function_constant_defined(const T& name);
