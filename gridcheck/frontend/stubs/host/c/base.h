// Integer types, their limits, and the platform's macros. Every host file starts with these.
#pragma once

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#define NULL __null
#define GRIDCHECK_INLINE constexpr inline
#else
#define __BEGIN_DECLS
#define __END_DECLS
#define NULL ((void *)0)
#define GRIDCHECK_INLINE static inline
#define static_assert _Static_assert
#define alignas _Alignas
#define alignof _Alignof
typedef __WCHAR_TYPE__ wchar_t;
#endif
#define GRIDCHECK_NORETURN __attribute__((__noreturn__))
#define GRIDCHECK_PASTE(a, b) a##b
#define GRIDCHECK_JOIN(a, b) GRIDCHECK_PASTE(a, b)
#define GRIDCHECK_UNIQUE(stem) GRIDCHECK_JOIN(stem, __COUNTER__)

typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef short int16_t, int_least16_t, int_fast16_t;
typedef int int32_t, int_least32_t, int_fast32_t;
typedef long long int64_t, int_least64_t, int_fast64_t, off_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t, u_int8_t, u_char;
typedef unsigned short uint16_t, uint_least16_t, uint_fast16_t, u_int16_t, u_short, ushort;
typedef unsigned uint32_t, uint_least32_t, uint_fast32_t, u_int32_t, u_int, uint;
typedef unsigned long long uint64_t, uint_least64_t, uint_fast64_t, u_int64_t;
typedef long intptr_t, ptrdiff_t, ssize_t, intmax_t;
typedef unsigned long uintptr_t, size_t, uintmax_t, u_long;
typedef long double max_align_t;

typedef __builtin_va_list va_list;
va_list __gridcheck_va_start(void);
void *__gridcheck_va_next(va_list *list, ...);
#define va_start(list, ...) ((void)((list) = __gridcheck_va_start()))
#define va_end(list) ((void)0)
#define va_arg(list, type) (*(__typeof__(type) *)__gridcheck_va_next(&(list), (__typeof__(type) *)0))
#define va_copy(to, from) ((void)((to) = (from)))
#define offsetof(type, member) __builtin_offsetof(type, member)

#define CHAR_BIT 8
#define CHAR_MIN (-128)
#define CHAR_MAX 127
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-__INT_MAX__ - 1)
#define INT_MAX __INT_MAX__
#define UINT_MAX 0xffffffffU
#define LONG_MIN (-__LONG_MAX__ - 1)
#define LONG_MAX __LONG_MAX__
#define ULONG_MAX 0xffffffffffffffffUL
#define LLONG_MIN (-__LONG_LONG_MAX__ - 1)
#define LLONG_MAX __LONG_LONG_MAX__
#define ULLONG_MAX 0xffffffffffffffffULL
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INTPTR_MIN LONG_MIN
#define INTPTR_MAX LONG_MAX
#define UINTPTR_MAX ULONG_MAX
#define INTMAX_MAX LONG_MAX
#define UINTMAX_MAX ULONG_MAX
#define PTRDIFF_MIN LONG_MIN
#define PTRDIFF_MAX LONG_MAX
#define SSIZE_MAX LONG_MAX
#define SIZE_MAX ULONG_MAX
#define PATH_MAX 1024
#define NAME_MAX 255
#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value##LL
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value##U
#define UINT64_C(value) value##ULL

#define FLT_MIN __FLT_MIN__
#define FLT_MAX __FLT_MAX__
#define FLT_EPSILON __FLT_EPSILON__
#define FLT_MANT_DIG __FLT_MANT_DIG__
#define DBL_MIN __DBL_MIN__
#define DBL_MAX __DBL_MAX__
#define DBL_EPSILON __DBL_EPSILON__
#define DBL_MANT_DIG __DBL_MANT_DIG__

#define PRId8 "hhd"
#define PRIu8 "hhu"
#define PRIx8 "hhx"
#define PRId16 "hd"
#define PRIu16 "hu"
#define PRIx16 "hx"
#define PRId32 "d"
#define PRIi32 "i"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRIX32 "X"
#define PRId64 "lld"
#define PRIi64 "lli"
#define PRIu64 "llu"
#define PRIx64 "llx"
#define PRIX64 "llX"
#define PRIdPTR "ld"
#define PRIuPTR "lu"
#define PRIxPTR "lx"
#define SCNd64 "lld"
#define SCNu64 "llu"

// The build is for macOS on Apple silicon, against the macOS 26 SDK.
#define TARGET_OS_MAC 1
#define TARGET_OS_OSX 1
#define TARGET_OS_IPHONE 0
#define TARGET_OS_IOS 0
#define TARGET_OS_TV 0
#define TARGET_OS_WATCH 0
#define TARGET_OS_VISION 0
#define TARGET_OS_MACCATALYST 0
#define TARGET_OS_SIMULATOR 0
#define TARGET_IPHONE_SIMULATOR 0
#define TARGET_CPU_ARM64 1
#define TARGET_CPU_X86_64 0
#define __MAC_10_15 101500
#define __MAC_11_0 110000
#define __MAC_12_0 120000
#define __MAC_13_0 130000
#define __MAC_13_3 130300
#define __MAC_14_0 140000
#define __MAC_15_0 150000
#define __MAC_26_0 260000
#define __MAC_OS_X_VERSION_MIN_REQUIRED __MAC_14_0
#define __MAC_OS_X_VERSION_MAX_ALLOWED __MAC_26_0
#define MAC_OS_X_VERSION_MIN_REQUIRED __MAC_14_0
#define MAC_OS_X_VERSION_MAX_ALLOWED __MAC_26_0
// Clang 18 does not know this platform, and rejects an `@available` that names it.
#define visionOS driverkit
#define API_AVAILABLE(...)
#define API_UNAVAILABLE(...)
#define API_DEPRECATED(...)
#define API_DEPRECATED_WITH_REPLACEMENT(...)
#define API_AVAILABLE_BEGIN(...)
#define API_AVAILABLE_END
#define __OSX_AVAILABLE(...)
#define __OSX_AVAILABLE_STARTING(...)
#define DEPRECATED_ATTRIBUTE
#define DEPRECATED_MSG_ATTRIBUTE(...)
#define __unused __attribute__((__unused__))
#define __printflike(...)

__BEGIN_DECLS
GRIDCHECK_NORETURN void abort(void);
__END_DECLS

// An assertion states what the author relies on, so it holds under NDEBUG too.
#define assert(...) ((__VA_ARGS__) ? (void)0 : abort())
