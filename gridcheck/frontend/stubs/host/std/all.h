// The C++ standard library. The evaluator inlines what has a body here, and models the rest by its qualified name.
#pragma once
#include "../c/libc.h"

// Marks a body that exists only so that clang can evaluate constant expressions. It counts as having none.
#define GRIDCHECK_MODELLED __attribute__((annotate("modelled")))

#define __cpp_lib_optional 201606L
#define __cpp_lib_string_view 201803L
#define __cpp_lib_filesystem 201703L
#define __cpp_lib_span 202002L
#define __cpp_lib_format 201907L
#define __cpp_lib_bit_cast 201806L

constexpr ldiv_t div(long a, long b) { return ldiv(a, b); }

namespace std {
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::intptr_t, ::uintptr_t;
using ::int_least8_t, ::int_least16_t, ::int_least32_t, ::int_least64_t, ::int_fast8_t, ::int_fast16_t, ::int_fast32_t;
using ::int_fast64_t, ::uint_least8_t, ::uint_least16_t, ::uint_least32_t, ::uint_least64_t, ::uint_fast8_t;
using ::uint_fast16_t, ::uint_fast32_t, ::uint_fast64_t, ::intmax_t, ::uintmax_t, ::size_t, ::ptrdiff_t, ::max_align_t;
using ::va_list, ::div_t, ::ldiv_t, ::FILE, ::time_t, ::clock_t, ::tm, ::timespec;
using ::abort, ::exit, ::_Exit, ::quick_exit, ::atexit, ::system, ::getenv, ::malloc, ::calloc, ::realloc, ::free;
using ::aligned_alloc, ::atoi, ::atol, ::atoll, ::atof, ::strtol, ::strtoll, ::strtoul, ::strtoull, ::strtod, ::strtof;
using ::rand, ::srand, ::qsort, ::bsearch, ::abs, ::labs, ::llabs, ::div, ::ldiv, ::setlocale;
using ::memcpy, ::memmove, ::memset, ::memchr, ::memcmp, ::strlen, ::strspn, ::strcspn, ::strcmp, ::strncmp, ::strcpy;
using ::strncpy, ::strcat, ::strncat, ::strchr, ::strrchr, ::strstr, ::strerror, ::strtok, ::strpbrk, ::wcslen;
using ::isalnum, ::isalpha, ::isblank, ::iscntrl, ::isdigit, ::isgraph, ::islower, ::isprint, ::ispunct, ::isspace;
using ::isupper, ::isxdigit, ::tolower, ::toupper;
using ::printf, ::fprintf, ::sprintf, ::snprintf, ::vprintf, ::vfprintf, ::vsprintf, ::vsnprintf, ::scanf, ::sscanf;
using ::fscanf, ::fopen, ::freopen, ::tmpfile, ::fclose, ::fflush, ::feof, ::ferror, ::fgetc, ::getc, ::getchar;
using ::putchar, ::putc, ::fputc, ::ungetc, ::puts, ::fputs, ::fgets, ::fread, ::fwrite, ::fseek, ::ftell, ::rewind;
using ::perror, ::setbuf, ::setvbuf, ::clearerr, ::remove, ::rename;
using ::time, ::mktime, ::clock, ::difftime, ::localtime, ::gmtime, ::strftime;
using ::fma, ::fmaf, ::ldexp, ::ldexpf, ::scalbn, ::frexp, ::frexpf, ::modf, ::nan, ::nanf, ::ilogb, ::lround, ::lroundf;
using ::lrint, ::lrintf, ::llround, ::llrint, ::isnan, ::isinf, ::isfinite, ::isnormal, ::signbit, ::fpclassify;
#define GRIDCHECK_DECLARE(name) using ::name, ::name##f;
GRIDCHECK_UNARY_MATH(GRIDCHECK_DECLARE) GRIDCHECK_BINARY_MATH(GRIDCHECK_DECLARE)
#undef GRIDCHECK_DECLARE
}  // namespace std

// Each part builds on those before it.
#include "traits.h"
#include "utility.h"
#include "iterator.h"
#include "memory.h"
#include "string.h"
#include "containers.h"
#include "algorithm.h"
#include "streams.h"
#include "threads.h"
#include "numerics.h"
