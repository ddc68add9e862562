// POSIX: files, memory maps, threads, signals and dynamic loading.
#pragma once
#include "libc.h"

__BEGIN_DECLS

typedef int pid_t, sig_atomic_t, dev_t;
typedef unsigned uid_t, gid_t, useconds_t, sigset_t;
typedef unsigned short mode_t;
typedef uint64_t ino_t;

#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4
#define O_RDONLY 0
#define O_WRONLY 1
#define O_RDWR 2
#define O_NONBLOCK 4
#define O_APPEND 8
#define O_CREAT 0x200
#define O_TRUNC 0x400
#define O_EXCL 0x800
#define O_CLOEXEC 0x1000000
#define F_GETFL 3
#define F_SETFL 4
#define F_RDADVISE 44
#define F_RDAHEAD 45
#define F_NOCACHE 48
#define _SC_PAGESIZE 29
#define _SC_PAGE_SIZE _SC_PAGESIZE
#define _SC_NPROCESSORS_CONF 57
#define _SC_NPROCESSORS_ONLN 58
#define _SC_PHYS_PAGES 200
#define S_IRUSR 0400
#define S_IWUSR 0200
#define S_IRWXU 0700
#define S_IRGRP 040
#define S_IROTH 04
#define S_ISDIR(mode) (((mode) & 0170000) == 0040000)
#define S_ISREG(mode) (((mode) & 0170000) == 0100000)
#define st_mtime st_mtimespec.tv_sec
struct stat {
  dev_t st_dev;
  mode_t st_mode;
  ino_t st_ino;
  struct timespec st_mtimespec;
  off_t st_size, st_blocks;
  int st_blksize;
};
struct radvisory { off_t ra_offset; int ra_count; };
struct dirent { ino_t d_ino; uint8_t d_type; char d_name[1024]; };
typedef struct __DIR DIR;
int open(const char *path, int flags, ...), close(int file), fcntl(int file, int command, ...);
ssize_t read(int file, void *to, size_t size), write(int file, const void *from, size_t size);
ssize_t pread(int file, void *to, size_t size, off_t offset);
ssize_t pwrite(int file, const void *from, size_t size, off_t offset);
ssize_t readlink(const char *path, char *to, size_t size);
off_t lseek(int file, off_t offset, int origin);
int stat(const char *path, struct stat *), lstat(const char *path, struct stat *), fstat(int file, struct stat *);
int access(const char *path, int mode), unlink(const char *path), mkdir(const char *path, mode_t mode);
int chdir(const char *path), rmdir(const char *path), ftruncate(int file, off_t size), fsync(int file);
int isatty(int file), dup(int file), dup2(int file, int copy), pipe(int files[2]), getpagesize(void);
char *getcwd(char *to, size_t size), *dirname(char *path), *basename(char *path);
DIR *opendir(const char *path);
struct dirent *readdir(DIR *folder);
int closedir(DIR *folder);
long sysconf(int name);
unsigned sleep(unsigned seconds);
int usleep(useconds_t microseconds), sched_yield(void);
pid_t getpid(void), getppid(void), fork(void), waitpid(pid_t process, int *status, int options);
int execlp(const char *file, const char *argument, ...), execvp(const char *file, char *const arguments[]);
GRIDCHECK_NORETURN void _exit(int status);
#define WIFEXITED(status) (((status) & 0177) == 0)
#define WEXITSTATUS(status) (((status) >> 8) & 0xff)

extern char *optarg;
extern int optind;
enum { no_argument, required_argument, optional_argument };
struct option { const char *name; int has_arg; int *flag; int val; };
int getopt(int count, char *const words[], const char *letters);
int getopt_long(int count, char *const words[], const char *letters, const struct option *options, int *index);

#define PROT_NONE 0
#define PROT_READ 1
#define PROT_WRITE 2
#define MAP_FILE 0
#define MAP_SHARED 1
#define MAP_PRIVATE 2
#define MAP_FIXED 0x10
#define MAP_NOCACHE 0x400
#define MAP_ANON 0x1000
#define MAP_ANONYMOUS MAP_ANON
#define MAP_FAILED ((void *)-1)
#define MS_ASYNC 1
#define MS_SYNC 0x10
#define MADV_NORMAL 0
#define MADV_RANDOM 1
#define MADV_SEQUENTIAL 2
#define MADV_WILLNEED 3
#define MADV_DONTNEED 4
#define MADV_FREE 5
#define POSIX_MADV_RANDOM 1
#define POSIX_MADV_SEQUENTIAL 2
#define POSIX_MADV_WILLNEED 3
#define POSIX_MADV_DONTNEED 4
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset);
int munmap(void *address, size_t size), mprotect(void *address, size_t size, int protection);
int mlock(const void *address, size_t size), munlock(const void *address, size_t size);
int madvise(void *address, size_t size, int advice), posix_madvise(void *address, size_t size, int advice);
int msync(void *address, size_t size, int flags), mincore(const void *address, size_t size, char *resident);

#define RUSAGE_SELF 0
struct timeval { time_t tv_sec; int tv_usec; };
struct rusage { struct timeval ru_utime, ru_stime; long ru_maxrss, ru_minflt, ru_majflt; };
struct utsname { char sysname[256], nodename[256], release[256], version[256], machine[256]; };
int gettimeofday(struct timeval *now, void *zone), getrusage(int who, struct rusage *), uname(struct utsname *);

#define SIGINT 2
#define SIGABRT 6
#define SIGKILL 9
#define SIGBUS 10
#define SIGSEGV 11
#define SIGPIPE 13
#define SIGTERM 15
#define SIG_DFL ((void (*)(int))0)
#define SIG_IGN ((void (*)(int))1)
struct sigaction { void (*sa_handler)(int); sigset_t sa_mask; int sa_flags; };
void (*signal(int number, void (*handler)(int)))(int);
int raise(int number), kill(pid_t process, int number), sigemptyset(sigset_t *set);
int sigaction(int number, const struct sigaction *action, struct sigaction *previous);

#define PTHREAD_MUTEX_INITIALIZER {0}
#define PTHREAD_COND_INITIALIZER {0}
#define PTHREAD_RWLOCK_INITIALIZER {0}
#define PTHREAD_ONCE_INIT {0}
typedef struct _opaque_pthread_t *pthread_t;
typedef struct { long state; } pthread_mutex_t, pthread_cond_t, pthread_rwlock_t, pthread_once_t;
typedef struct { long state; } pthread_attr_t, pthread_mutexattr_t, pthread_condattr_t;
pthread_t pthread_self(void);
int pthread_create(pthread_t *, const pthread_attr_t *, void *(*run)(void *), void *argument);
int pthread_join(pthread_t, void **result), pthread_detach(pthread_t), pthread_setname_np(const char *name);
int pthread_mutex_init(pthread_mutex_t *, const pthread_mutexattr_t *), pthread_mutex_destroy(pthread_mutex_t *);
int pthread_mutex_lock(pthread_mutex_t *), pthread_mutex_trylock(pthread_mutex_t *);
int pthread_mutex_unlock(pthread_mutex_t *);
int pthread_cond_init(pthread_cond_t *, const pthread_condattr_t *), pthread_cond_destroy(pthread_cond_t *);
int pthread_cond_wait(pthread_cond_t *, pthread_mutex_t *);
int pthread_cond_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
int pthread_cond_signal(pthread_cond_t *), pthread_cond_broadcast(pthread_cond_t *);
int pthread_rwlock_rdlock(pthread_rwlock_t *), pthread_rwlock_wrlock(pthread_rwlock_t *);
int pthread_rwlock_unlock(pthread_rwlock_t *);
static inline int pthread_once(pthread_once_t *once, void (*run)(void)) { run(); return 0; }

#define RTLD_LAZY 1
#define RTLD_NOW 2
#define RTLD_LOCAL 4
#define RTLD_GLOBAL 8
#define RTLD_DEFAULT ((void *)-2)
typedef struct { const char *dli_fname; void *dli_fbase; const char *dli_sname; void *dli_saddr; } Dl_info;
void *dlopen(const char *path, int mode), *dlsym(void *library, const char *name);
int dlclose(void *library), dladdr(const void *address, Dl_info *info), backtrace(void **frames, int size);
char *dlerror(void), **backtrace_symbols(void *const *frames, int size);
void backtrace_symbols_fd(void *const *frames, int size, int file);

__END_DECLS
