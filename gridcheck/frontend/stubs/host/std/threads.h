// <chrono>, <atomic>, <mutex>, <thread> and <future>.
#pragma once

namespace std {
template <intmax_t N, intmax_t D = 1> struct ratio { static constexpr intmax_t num = N, den = D; };
using nano = ratio<1, 1000000000>;
using micro = ratio<1, 1000000>;
using milli = ratio<1, 1000>;

namespace chrono {
template <class Rep, class Period = ratio<1>> struct duration {
  using rep = Rep;
  using period = Period;
  duration() = default;
  GRIDCHECK_MODELLED constexpr explicit duration(Rep ticks) {}
  template <class R, class P> GRIDCHECK_MODELLED constexpr duration(const duration<R, P>& other) {}
  Rep count() const;
  static duration zero(), max();
  duration &operator+=(const duration&), &operator-=(const duration&);
  duration operator+(const duration&) const, operator-(const duration&) const;
  duration operator*(Rep) const, operator/(Rep) const;
  Rep operator/(const duration&) const;
#define GRIDCHECK_COMPARE(op) template <class R, class P> bool operator op(const duration<R, P>&) const;
  GRIDCHECK_COMPARISONS(GRIDCHECK_COMPARE)
#undef GRIDCHECK_COMPARE
};
using nanoseconds = duration<long long, nano>;
using microseconds = duration<long long, micro>;
using milliseconds = duration<long long, milli>;
using seconds = duration<long long>;
using minutes = duration<long, ratio<60>>;
using hours = duration<long, ratio<3600>>;
template <class To, class R, class P> To duration_cast(const duration<R, P>&);
template <class Clock, class Duration = nanoseconds> struct time_point {
  Duration time_since_epoch() const, operator-(const time_point&) const;
  time_point operator+(const Duration&) const, operator-(const Duration&) const, &operator+=(const Duration&);
#define GRIDCHECK_COMPARE(op) bool operator op(const time_point&) const;
  GRIDCHECK_COMPARISONS(GRIDCHECK_COMPARE)
#undef GRIDCHECK_COMPARE
};
#define GRIDCHECK_CLOCK(name) \
  struct name { \
    using duration = nanoseconds; \
    using time_point = chrono::time_point<name>; \
    static time_point now(); \
    static time_t to_time_t(const time_point&); \
  };
GRIDCHECK_CLOCK(steady_clock) GRIDCHECK_CLOCK(system_clock)
using high_resolution_clock = steady_clock;
}  // namespace chrono
inline namespace literals {
inline namespace chrono_literals {
constexpr auto operator""ns(unsigned long long ticks) { return chrono::nanoseconds(ticks); }
constexpr auto operator""us(unsigned long long ticks) { return chrono::microseconds(ticks); }
constexpr auto operator""ms(unsigned long long ticks) { return chrono::milliseconds(ticks); }
constexpr auto operator""s(unsigned long long ticks) { return chrono::seconds(ticks); }
}
}  // namespace literals
namespace chrono { using namespace chrono_literals; }

enum class memory_order { relaxed, consume, acquire, release, acq_rel, seq_cst };
inline constexpr memory_order memory_order_relaxed = memory_order::relaxed,
    memory_order_consume = memory_order::consume, memory_order_acquire = memory_order::acquire,
    memory_order_release = memory_order::release, memory_order_acq_rel = memory_order::acq_rel,
    memory_order_seq_cst = memory_order::seq_cst;
void atomic_thread_fence(memory_order);
template <class T> struct atomic {
  static constexpr bool is_always_lock_free = sizeof(T) <= 16;
  atomic();
  atomic(T value);
  operator T() const;
  T operator=(T value), load(memory_order = {}) const, exchange(T value, memory_order = {});
  void store(T value, memory_order = {}), wait(T old, memory_order = {}) const, notify_one(), notify_all();
  bool compare_exchange_weak(T& expected, T value, memory_order = {}, memory_order = {});
  bool compare_exchange_strong(T& expected, T value, memory_order = {}, memory_order = {});
  T fetch_add(T, memory_order = {}), fetch_sub(T, memory_order = {});
  T fetch_or(T, memory_order = {}), fetch_and(T, memory_order = {});
  T operator++(), operator++(int), operator--(), operator--(int), operator+=(T), operator-=(T), operator|=(T);
};
using atomic_bool = atomic<bool>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_size_t = atomic<size_t>;
using atomic_int32_t = atomic<int32_t>;
using atomic_uint32_t = atomic<uint32_t>;
using atomic_int64_t = atomic<int64_t>;
using atomic_uint64_t = atomic<uint64_t>;
#define ATOMIC_FLAG_INIT false
struct atomic_flag {
  atomic_flag(bool set = false);
  bool test_and_set(memory_order = {});
  void clear(memory_order = {});
};

#define GRIDCHECK_LOCKABLE void lock(), unlock(); bool try_lock();
struct mutex { GRIDCHECK_LOCKABLE };
struct recursive_mutex { GRIDCHECK_LOCKABLE };
struct timed_mutex { GRIDCHECK_LOCKABLE };
struct shared_mutex { GRIDCHECK_LOCKABLE void lock_shared(), unlock_shared(); };
using shared_timed_mutex = shared_mutex;
inline constexpr struct __lock_policy {} defer_lock{}, adopt_lock{}, try_to_lock{};
template <class M> struct lock_guard { explicit lock_guard(M&, __lock_policy = {}); };
template <class... M> struct scoped_lock { explicit scoped_lock(M&...); };
#define GRIDCHECK_LOCK(name) \
  template <class M> struct name { \
    name(); \
    explicit name(M&, __lock_policy = {}); \
    GRIDCHECK_LOCKABLE \
    bool owns_lock() const; \
    explicit operator bool() const; \
  };
GRIDCHECK_LOCK(unique_lock) GRIDCHECK_LOCK(shared_lock)
struct once_flag {};
template <class F, class... A> void call_once(once_flag&, F&& callable, A&&... a) {
  std::invoke(callable, static_cast<A&&>(a)...);
}
enum class cv_status { no_timeout, timeout };
struct condition_variable {
  void notify_one(), notify_all();
  template <class L, class... F> void wait(L& lock, F... ready);
  template <class L, class D> cv_status wait_for(L& lock, const D& time);
  template <class L, class D> cv_status wait_until(L& lock, const D& time);
  template <class L, class D, class F> bool wait_for(L& lock, const D& time, F ready);
  template <class L, class D, class F> bool wait_until(L& lock, const D& time, F ready);
};
using condition_variable_any = condition_variable;
template <ptrdiff_t Most = PTRDIFF_MAX> struct counting_semaphore {
  explicit counting_semaphore(ptrdiff_t count);
  void acquire(), release(ptrdiff_t count = 1);
  bool try_acquire();
};
using binary_semaphore = counting_semaphore<1>;

struct thread {
  struct id {
    bool operator==(const id&) const, operator!=(const id&) const, operator<(const id&) const;
    friend ostream& operator<<(ostream&, const id&);
  };
  thread();
  template <class F, class... A> requires(!__is_same(remove_cvref_t<F>, thread)) explicit thread(F&& run, A&&...);
  void join(), detach();
  bool joinable() const;
  id get_id() const;
  static unsigned hardware_concurrency();
};
using jthread = thread;
namespace this_thread {
thread::id get_id();
void yield();
template <class D> void sleep_for(const D& time);
template <class T> void sleep_until(const T& time);
}  // namespace this_thread

enum class launch { async = 1, deferred = 2 };
enum class future_status { ready, timeout, deferred };
#define GRIDCHECK_FUTURE \
  T get() const; \
  void wait() const; \
  bool valid() const; \
  template <class D> future_status wait_for(const D& time) const;
template <class T> struct shared_future;
template <class T> struct future { GRIDCHECK_FUTURE shared_future<T> share(); };
template <class T> struct shared_future { GRIDCHECK_FUTURE shared_future(); shared_future(future<T>&&); };
template <class T> struct promise {
  future<T> get_future();
  template <class... V> void set_value(V&&... value);
  void set_exception(exception_ptr);
};
template <class Signature> struct packaged_task;
template <class R, class... A> struct packaged_task<R(A...)> {
  packaged_task();
  template <class F> explicit packaged_task(F&& run);
  future<R> get_future();
  void operator()(A...);
};
template <class F, class... A> future<invoke_result_t<F, A...>> async(launch, F run, A...);
template <class F, class... A> future<invoke_result_t<F, A...>> async(F run, A...);
}  // namespace std
