// The ISO C library, with the extensions that macOS declares in the same headers.
#pragma once
#include "math.h"

__BEGIN_DECLS

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 0x7fffffff
#define alloca(size) __builtin_alloca(size)
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
GRIDCHECK_NORETURN void exit(int status);
GRIDCHECK_NORETURN void _Exit(int status);
GRIDCHECK_NORETURN void quick_exit(int status);
int atexit(void (*handler)(void)), system(const char *command);
void *malloc(size_t size), *calloc(size_t count, size_t size), *realloc(void *memory, size_t size);
void *aligned_alloc(size_t alignment, size_t size), *valloc(size_t size), free(void *memory);
int posix_memalign(void **memory, size_t alignment, size_t size);
char *getenv(const char *name), *realpath(const char *path, char *resolved), *mkdtemp(char *pattern);
int setenv(const char *name, const char *value, int overwrite), unsetenv(const char *name), mkstemp(char *pattern);
int atoi(const char *text);
long atol(const char *text), strtol(const char *text, char **end, int base);
long long atoll(const char *text), strtoll(const char *text, char **end, int base);
unsigned long strtoul(const char *text, char **end, int base);
unsigned long long strtoull(const char *text, char **end, int base);
double atof(const char *text), strtod(const char *text, char **end), drand48(void);
float strtof(const char *text, char **end);
int rand(void);
long random(void);
void srand(unsigned seed), srandom(unsigned seed), srand48(long seed), arc4random_buf(void *bytes, size_t size);
uint32_t arc4random(void), arc4random_uniform(uint32_t bound);
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *));
void *bsearch(const void *key, const void *base, size_t count, size_t size, int (*compare)(const void *, const void *));
GRIDCHECK_INLINE int abs(int value) { return value < 0 ? -value : value; }
GRIDCHECK_INLINE long labs(long value) { return value < 0 ? -value : value; }
GRIDCHECK_INLINE long long llabs(long long value) { return value < 0 ? -value : value; }
GRIDCHECK_INLINE div_t div(int a, int b) { div_t result = {a / b, a % b}; return result; }
GRIDCHECK_INLINE ldiv_t ldiv(long a, long b) { ldiv_t result = {a / b, a % b}; return result; }

void *memcpy(void *to, const void *from, size_t size), *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size), *memchr(const void *bytes, int byte, size_t size);
void bzero(void *to, size_t size);
int memcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *text), strnlen(const char *text, size_t limit);
size_t strspn(const char *text, const char *set), strcspn(const char *text, const char *set);
size_t strlcpy(char *to, const char *from, size_t size), strlcat(char *to, const char *from, size_t size);
int strcmp(const char *a, const char *b), strncmp(const char *a, const char *b, size_t limit);
int strcasecmp(const char *a, const char *b), strncasecmp(const char *a, const char *b, size_t limit);
char *strcpy(char *to, const char *from), *strncpy(char *to, const char *from, size_t limit);
char *strcat(char *to, const char *from), *strncat(char *to, const char *from, size_t limit);
char *strchr(const char *text, int character), *strrchr(const char *text, int character);
char *strstr(const char *text, const char *part), *strcasestr(const char *text, const char *part);
char *strdup(const char *text), *strndup(const char *text, size_t limit), *strerror(int code);
char *strtok(char *text, const char *separators), *strtok_r(char *text, const char *separators, char **state);
char *strsep(char **text, const char *separators), *strpbrk(const char *text, const char *set);
size_t wcslen(const wchar_t *text);
int isalnum(int), isalpha(int), isblank(int), iscntrl(int), isdigit(int), isgraph(int), islower(int), isprint(int);
int ispunct(int), isspace(int), isupper(int), isxdigit(int), tolower(int), toupper(int), ffs(int), fls(int);

#define EOF (-1)
#define BUFSIZ 1024
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
typedef struct __sFILE FILE;
extern FILE *stdin, *stdout, *stderr;
int printf(const char *format, ...), fprintf(FILE *file, const char *format, ...);
int sprintf(char *to, const char *format, ...), snprintf(char *to, size_t size, const char *format, ...);
int asprintf(char **to, const char *format, ...), dprintf(int descriptor, const char *format, ...);
int vprintf(const char *format, va_list values), vfprintf(FILE *file, const char *format, va_list values);
int vsprintf(char *to, const char *format, va_list values), vasprintf(char **to, const char *format, va_list values);
int vsnprintf(char *to, size_t size, const char *format, va_list values);
int scanf(const char *format, ...), sscanf(const char *text, const char *format, ...);
int fscanf(FILE *file, const char *format, ...);
FILE *fopen(const char *path, const char *mode), *fdopen(int descriptor, const char *mode), *tmpfile(void);
FILE *popen(const char *command, const char *mode), *freopen(const char *path, const char *mode, FILE *file);
int fclose(FILE *), pclose(FILE *), fflush(FILE *), feof(FILE *), ferror(FILE *), fileno(FILE *), fgetc(FILE *);
int getc(FILE *), getchar(void), putchar(int), putc(int, FILE *), fputc(int, FILE *), ungetc(int, FILE *);
int puts(const char *text), fputs(const char *text, FILE *file);
char *fgets(char *to, int size, FILE *file);
ssize_t getline(char **line, size_t *capacity, FILE *file);
size_t fread(void *to, size_t size, size_t count, FILE *file);
size_t fwrite(const void *from, size_t size, size_t count, FILE *file);
int fseek(FILE *file, long offset, int origin), fseeko(FILE *file, off_t offset, int origin);
long ftell(FILE *file);
off_t ftello(FILE *file);
void rewind(FILE *file), perror(const char *prefix), setbuf(FILE *file, char *buffer), clearerr(FILE *file);
int setvbuf(FILE *file, char *buffer, int mode, size_t size);
int remove(const char *path), rename(const char *from, const char *to);

int *__error(void);
#define errno (*__error())
#define EPERM 1
#define ENOENT 2
#define EINTR 4
#define EIO 5
#define EBADF 9
#define ENOMEM 12
#define EACCES 13
#define EFAULT 14
#define EBUSY 16
#define EEXIST 17
#define ENODEV 19
#define ENOTDIR 20
#define EISDIR 21
#define EINVAL 22
#define ENOSPC 28
#define EPIPE 32
#define EDOM 33
#define ERANGE 34
#define EAGAIN 35
#define EWOULDBLOCK EAGAIN
#define ENOTSUP 45
#define ECONNRESET 54
#define ETIMEDOUT 60
#define ENOSYS 78
#define EOVERFLOW 84

#define CLOCKS_PER_SEC 1000000
#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC_RAW 4
#define CLOCK_MONOTONIC 6
#define CLOCK_UPTIME_RAW 8
#define CLOCK_PROCESS_CPUTIME_ID 12
typedef long time_t;
typedef unsigned long clock_t;
typedef int clockid_t;
struct timespec { time_t tv_sec; long tv_nsec; };
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; };
time_t time(time_t *now), mktime(struct tm *parts);
clock_t clock(void);
double difftime(time_t end, time_t start);
int clock_gettime(clockid_t clock, struct timespec *now), nanosleep(const struct timespec *, struct timespec *);
uint64_t clock_gettime_nsec_np(clockid_t clock);
struct tm *localtime(const time_t *), *gmtime(const time_t *);
struct tm *localtime_r(const time_t *, struct tm *), *gmtime_r(const time_t *, struct tm *);
size_t strftime(char *to, size_t size, const char *format, const struct tm *parts);

#define LC_ALL 0
#define LC_NUMERIC 4
char *setlocale(int category, const char *locale);

__END_DECLS
