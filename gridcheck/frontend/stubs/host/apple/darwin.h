// Mach, sysctl, os, Grand Central Dispatch and Core Foundation.
#pragma once
#include "../c/bool.h"
#include "../c/libc.h"

__BEGIN_DECLS

typedef uint8_t UInt8, Boolean;
typedef uint16_t UInt16;
typedef uint32_t UInt32;
typedef uint64_t UInt64;
typedef int32_t SInt32, OSStatus;
typedef int64_t SInt64;

#define KERN_SUCCESS 0
#define KERN_INVALID_ADDRESS 1
#define KERN_NO_SPACE 3
#define VM_FLAGS_ANYWHERE 1
#define PAGE_SIZE vm_page_size
#define HOST_VM_INFO64 4
#define HOST_VM_INFO64_COUNT 38
#define MACH_TASK_BASIC_INFO 20
#define MACH_TASK_BASIC_INFO_COUNT 12
#define TASK_VM_INFO 22
#define TASK_VM_INFO_COUNT 93
#define round_page(size) (((size) + vm_page_size - 1) & ~(vm_page_size - 1))
typedef int kern_return_t, integer_t, *task_info_t, *host_info64_t;
typedef unsigned natural_t, mach_port_t, mach_msg_type_number_t, task_t, host_t, vm_map_t;
typedef uintptr_t vm_size_t, vm_address_t, vm_offset_t;
typedef uint64_t mach_vm_size_t, mach_vm_address_t;
typedef struct mach_timebase_info { uint32_t numer, denom; } mach_timebase_info_data_t;
typedef struct mach_task_basic_info { uint64_t virtual_size, resident_size, resident_size_max; } mach_task_basic_info_data_t;
typedef struct task_vm_info { uint64_t virtual_size, resident_size, compressed, phys_footprint; } task_vm_info_data_t;
typedef struct vm_statistics64 {
  natural_t free_count, active_count, inactive_count, wire_count, purgeable_count, speculative_count;
  natural_t compressor_page_count, external_page_count, internal_page_count;
  uint64_t pageins, pageouts, swapins, swapouts;
} vm_statistics64_data_t;
extern vm_size_t vm_page_size;
mach_port_t mach_task_self(void), mach_host_self(void);
uint64_t mach_absolute_time(void), mach_continuous_time(void);
kern_return_t mach_timebase_info(mach_timebase_info_data_t *info), host_page_size(host_t host, vm_size_t *size);
kern_return_t task_info(task_t task, int flavor, task_info_t info, mach_msg_type_number_t *count);
kern_return_t host_statistics64(host_t host, int flavor, host_info64_t info, mach_msg_type_number_t *count);
kern_return_t vm_allocate(task_t task, vm_address_t *address, vm_size_t size, int flags);
kern_return_t vm_deallocate(task_t task, vm_address_t address, vm_size_t size);
const char *mach_error_string(kern_return_t code);
int _NSGetExecutablePath(char *path, uint32_t *size);
size_t malloc_size(const void *memory), os_proc_available_memory(void);

#define CTL_HW 6
#define HW_NCPU 3
#define HW_MEMSIZE 24
int sysctl(int *name, unsigned length, void *value, size_t *size, void *replacement, size_t replacement_size);
int sysctlbyname(const char *name, void *value, size_t *size, void *replacement, size_t replacement_size);

// In Objective-C these handles are objects, which can be retained, bridged and compared with nil.
#ifdef __OBJC__
#define GRIDCHECK_HANDLE id
#else
#define GRIDCHECK_HANDLE struct dispatch_object_s *
#endif

#define OS_UNFAIR_LOCK_INIT {0}
typedef struct { uint32_t state; } os_unfair_lock, *os_unfair_lock_t;
void os_unfair_lock_lock(os_unfair_lock_t lock), os_unfair_lock_unlock(os_unfair_lock_t lock);
typedef GRIDCHECK_HANDLE os_log_t;
typedef uint64_t os_signpost_id_t;
#define OS_LOG_DEFAULT ((os_log_t)0)
#define OS_LOG_CATEGORY_POINTS_OF_INTEREST "PointsOfInterest"
#define OS_SIGNPOST_ID_EXCLUSIVE 0xEEEEB0B5B2B2EEEE
os_log_t os_log_create(const char *subsystem, const char *category);
void os_log(os_log_t, const char *format, ...), os_log_info(os_log_t, const char *format, ...);
void os_log_debug(os_log_t, const char *format, ...), os_log_error(os_log_t, const char *format, ...);
void os_log_fault(os_log_t, const char *format, ...);
os_signpost_id_t os_signpost_id_generate(os_log_t);
void os_signpost_interval_begin(os_log_t, os_signpost_id_t, const char *name, ...);
void os_signpost_interval_end(os_log_t, os_signpost_id_t, const char *name, ...);
void os_signpost_event_emit(os_log_t, os_signpost_id_t, const char *name, ...);

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL
#define DISPATCH_TIME_NOW 0ULL
#define DISPATCH_TIME_FOREVER (~0ULL)
#define DISPATCH_QUEUE_SERIAL NULL
#define DISPATCH_QUEUE_CONCURRENT _dispatch_queue_attr_concurrent
#define DISPATCH_QUEUE_PRIORITY_DEFAULT 0
#define DISPATCH_QUEUE_PRIORITY_HIGH 2
#define DISPATCH_QUEUE_PRIORITY_LOW (-2)
#define DISPATCH_APPLY_AUTO NULL
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT NULL
#define DISPATCH_DATA_DESTRUCTOR_FREE _dispatch_data_destructor_free
typedef enum {
  QOS_CLASS_BACKGROUND = 0x09, QOS_CLASS_UTILITY = 0x11, QOS_CLASS_DEFAULT = 0x15,
  QOS_CLASS_USER_INITIATED = 0x19, QOS_CLASS_USER_INTERACTIVE = 0x21
} qos_class_t;
typedef GRIDCHECK_HANDLE dispatch_object_t;
typedef dispatch_object_t dispatch_queue_t, dispatch_queue_attr_t, dispatch_semaphore_t, dispatch_group_t, dispatch_data_t;
typedef void (^dispatch_block_t)(void);
typedef uint64_t dispatch_time_t;
typedef long dispatch_once_t;
extern const dispatch_queue_attr_t _dispatch_queue_attr_concurrent;
extern const dispatch_block_t _dispatch_data_destructor_free;
int pthread_set_qos_class_self_np(qos_class_t quality, int priority);
dispatch_time_t dispatch_time(dispatch_time_t from, int64_t nanoseconds);
dispatch_queue_t dispatch_queue_create(const char *label, dispatch_queue_attr_t attributes);
dispatch_queue_t dispatch_get_global_queue(long priority, unsigned long flags), dispatch_get_main_queue(void);
dispatch_queue_attr_t dispatch_queue_attr_make_with_qos_class(dispatch_queue_attr_t, qos_class_t, int priority);
dispatch_semaphore_t dispatch_semaphore_create(long count);
long dispatch_semaphore_wait(dispatch_semaphore_t, dispatch_time_t until), dispatch_semaphore_signal(dispatch_semaphore_t);
dispatch_group_t dispatch_group_create(void);
long dispatch_group_wait(dispatch_group_t, dispatch_time_t until);
void dispatch_group_enter(dispatch_group_t), dispatch_group_leave(dispatch_group_t);
void dispatch_group_async(dispatch_group_t, dispatch_queue_t, dispatch_block_t block);
void dispatch_group_notify(dispatch_group_t, dispatch_queue_t, dispatch_block_t block);
dispatch_data_t dispatch_data_create(const void *bytes, size_t size, dispatch_queue_t, dispatch_block_t destructor);
void dispatch_retain(dispatch_object_t), dispatch_release(dispatch_object_t);
void dispatch_async(dispatch_queue_t, dispatch_block_t block), dispatch_barrier_async(dispatch_queue_t, dispatch_block_t block);
void dispatch_after(dispatch_time_t, dispatch_queue_t, dispatch_block_t block);
void dispatch_apply(size_t count, dispatch_queue_t, void (^block)(size_t));
static inline void dispatch_once(dispatch_once_t *once, dispatch_block_t block) { block(); }
static inline void dispatch_sync(dispatch_queue_t queue, dispatch_block_t block) { block(); }
static inline void dispatch_barrier_sync(dispatch_queue_t queue, dispatch_block_t block) { block(); }
#define Block_copy(...) (__VA_ARGS__)
#define Block_release(...) ((void)(__VA_ARGS__))

#define CFSTR(text) ((CFStringRef)(text))
#define kCFAllocatorDefault NULL
#define kCFStringEncodingUTF8 0x08000100
typedef const void *CFTypeRef;
typedef const struct __CFString *CFStringRef;
typedef const struct __CFData *CFDataRef;
typedef const struct __CFURL *CFURLRef;
typedef struct __CFBundle *CFBundleRef;
typedef long CFIndex;
typedef double CFTimeInterval, CFAbsoluteTime, CGFloat;
typedef struct CGPoint { CGFloat x, y; } CGPoint;
typedef struct CGSize { CGFloat width, height; } CGSize;
typedef struct CGRect { CGPoint origin; CGSize size; } CGRect;
GRIDCHECK_INLINE CGSize CGSizeMake(CGFloat width, CGFloat height) { CGSize size = {width, height}; return size; }
GRIDCHECK_INLINE CGPoint CGPointMake(CGFloat x, CGFloat y) { CGPoint point = {x, y}; return point; }
GRIDCHECK_INLINE CGRect CGRectMake(CGFloat x, CGFloat y, CGFloat width, CGFloat height) {
  CGRect rectangle = {{x, y}, {width, height}};
  return rectangle;
}
typedef struct CGAffineTransform { CGFloat a, b, c, d, tx, ty; } CGAffineTransform;
extern const CGPoint CGPointZero;
extern const CGSize CGSizeZero;
extern const CGRect CGRectZero;
typedef struct CGImage *CGImageRef;
typedef struct CGContext *CGContextRef;
typedef struct CGColorSpace *CGColorSpaceRef;
size_t CGImageGetWidth(CGImageRef image), CGImageGetHeight(CGImageRef image);
static inline CFTypeRef CFRetain(CFTypeRef object) { return object; }
static inline CFTypeRef CFAutorelease(CFTypeRef object) { return object; }
void CFRelease(CFTypeRef object);
CFAbsoluteTime CFAbsoluteTimeGetCurrent(void);
CFTimeInterval CACurrentMediaTime(void);
CFStringRef CFStringCreateWithCString(const void *allocator, const char *text, uint32_t encoding);
CFBundleRef CFBundleGetMainBundle(void), CFBundleGetBundleWithIdentifier(CFStringRef identifier);
CFURLRef CFBundleCopyResourceURL(CFBundleRef bundle, CFStringRef name, CFStringRef type, CFStringRef folder);
Boolean CFURLGetFileSystemRepresentation(CFURLRef url, Boolean absolute, UInt8 *to, CFIndex size);
typedef const struct __CFNumber *CFNumberRef;
typedef const struct __CFDictionary *CFDictionaryRef, *CFMutableDictionaryRef;
enum { kCFNumberSInt32Type = 3, kCFNumberSInt64Type = 4, kCFNumberIntType = 9, kCFNumberLongType = 10 };
unsigned long CFGetTypeID(CFTypeRef object), CFNumberGetTypeID(void);
Boolean CFNumberGetValue(CFNumberRef number, CFIndex type, void *value);

// Engines read the number of GPU cores from the I/O registry.
#define IO_OBJECT_NULL 0
#define kIOReturnSuccess 0
#define kIOServicePlane "IOService"
typedef mach_port_t io_object_t, io_iterator_t, io_service_t, io_registry_entry_t;
extern const mach_port_t kIOMainPortDefault, kIOMasterPortDefault;
CFMutableDictionaryRef IOServiceMatching(const char *name), IORegistryEntryIDMatching(uint64_t identifier);
io_service_t IOServiceGetMatchingService(mach_port_t port, CFDictionaryRef matching), IOIteratorNext(io_iterator_t);
kern_return_t IOServiceGetMatchingServices(mach_port_t port, CFDictionaryRef matching, io_iterator_t *services);
kern_return_t IOObjectRelease(io_object_t object);
CFTypeRef IORegistryEntryCreateCFProperty(io_registry_entry_t entry, CFStringRef key, const void *allocator, uint32_t options);

void *objc_autoreleasePoolPush(void), objc_autoreleasePoolPop(void *pool);

__END_DECLS
