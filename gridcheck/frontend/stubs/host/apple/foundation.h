// Foundation, for Objective-C.
#pragma once
#include "../c/minmax.h"
#include "../c/posix.h"
#include "darwin.h"
#include "runtime.h"

typedef long NSInteger;
typedef unsigned long NSUInteger;

#ifdef __OBJC__
#ifdef __cplusplus
#define FOUNDATION_EXPORT extern "C"
#else
#define FOUNDATION_EXPORT extern
#endif
#define ABS(value) ((value) < 0 ? -(value) : (value))
#define NSIntegerMin LONG_MIN
#define NSIntegerMax LONG_MAX
#define NSUIntegerMax ULONG_MAX
#define NSNotFound NSIntegerMax
#define FOUNDATION_EXTERN FOUNDATION_EXPORT
#define NS_INLINE static inline
#define NS_ENUM(type, name) enum name : type name; enum name : type
#define NS_CLOSED_ENUM NS_ENUM
#define NS_OPTIONS(type, name) type name; enum : type
#define NS_ERROR_ENUM(domain, name) NS_ENUM(NSInteger, name)
#define NS_ASSUME_NONNULL_BEGIN
#define NS_ASSUME_NONNULL_END
#define NS_DESIGNATED_INITIALIZER
#define NS_UNAVAILABLE
#define NS_REQUIRES_SUPER
#define NS_REQUIRES_NIL_TERMINATION
#define NS_RETURNS_RETAINED
#define NS_RETURNS_INNER_POINTER
#define NS_NOESCAPE
#define NS_REFINED_FOR_SWIFT
#define NS_SWIFT_SENDABLE
#define NS_TYPED_ENUM
#define NS_STRING_ENUM
#define NS_SWIFT_NAME(...)
#define NS_SWIFT_UNAVAILABLE(...)
#define NS_AVAILABLE(...)
#define NS_AVAILABLE_MAC(...)
#define NS_AVAILABLE_IOS(...)
#define NS_CLASS_AVAILABLE(...)
#define NS_FORMAT_FUNCTION(...)
#define NS_ENUM_AVAILABLE(...)
#define NS_CLASS_AVAILABLE_IOS(...)
#define NS_DEPRECATED(...)
#define NS_EXTENSIBLE_STRING_ENUM
#define NS_TYPED_EXTENSIBLE_ENUM
#define NS_VALID_UNTIL_END_OF_SCOPE
#define CF_RETURNS_RETAINED
#define CF_RETURNS_NOT_RETAINED
#define NSAssert(condition, ...) assert(condition)
#define NSAssert1 NSAssert
#define NSAssert2 NSAssert
#define NSAssert3 NSAssert
#define NSCAssert NSAssert
#define NSCAssert1 NSAssert
#define NSCAssert2 NSAssert
#define NSParameterAssert assert
#define NSCParameterAssert assert
#define NSLocalizedString(key, comment) (key)

@class NSString, NSError, NSURL, NSData, Protocol;
typedef double NSTimeInterval;
typedef unsigned short unichar;
typedef CGPoint NSPoint;
typedef CGSize NSSize;
typedef CGRect NSRect;
#define NSMakePoint CGPointMake
#define NSMakeSize CGSizeMake
#define NSMakeRect CGRectMake
typedef struct _NSZone NSZone;
typedef struct _NSRange { NSUInteger location, length; } NSRange;
GRIDCHECK_INLINE NSRange NSMakeRange(NSUInteger location, NSUInteger length) {
  NSRange range = {location, length};
  return range;
}
GRIDCHECK_INLINE NSUInteger NSMaxRange(NSRange range) { return range.location + range.length; }
static inline CFTypeRef CFBridgingRetain(id object) { return (CFTypeRef)object; }
static inline id CFBridgingRelease(CFTypeRef object) { return (id)object; }
typedef NS_ENUM(NSInteger, NSComparisonResult) { NSOrderedAscending = -1, NSOrderedSame, NSOrderedDescending };
typedef NS_OPTIONS(NSUInteger, NSStringEncoding) { NSASCIIStringEncoding = 1, NSUTF8StringEncoding = 4 };
enum : NSUInteger { NSCaseInsensitiveSearch = 1, NSLiteralSearch = 2, NSBackwardsSearch = 4, NSRegularExpressionSearch = 1024 };
enum : NSUInteger { NSDataReadingMappedIfSafe = 1, NSDataReadingMappedAlways = 8, NSJSONWritingPrettyPrinted = 1 };
typedef NSString *NSErrorDomain, *NSExceptionName, *NSErrorUserInfoKey;

__BEGIN_DECLS
extern NSString *const NSLocalizedDescriptionKey, *const NSUnderlyingErrorKey, *const NSCocoaErrorDomain;
extern NSString *const NSPOSIXErrorDomain, *const NSGenericException, *const NSInvalidArgumentException;
extern NSString *const NSRangeException, *const NSInternalInconsistencyException;
void NSLog(NSString *format, ...);
NSString *NSStringFromClass(Class), *NSStringFromSelector(SEL), *NSTemporaryDirectory(void), *NSHomeDirectory(void);
Class NSClassFromString(NSString *name);
SEL NSSelectorFromString(NSString *name);
NSUInteger NSPageSize(void);
__END_DECLS

@protocol GridcheckAbsent;  // holds the properties that a source uses and that no stub declares
@protocol NSObject <GridcheckAbsent>
@property(readonly) NSUInteger hash;
@property(readonly) NSString *description, *debugDescription;
- (instancetype)retain;
- (oneway void)release;
- (instancetype)autorelease;
- (instancetype)self;
- (NSUInteger)retainCount;
- (Class)class;
- (BOOL)isEqual:(id)other;
- (BOOL)isKindOfClass:(Class)kind;
- (BOOL)respondsToSelector:(SEL)selector;
- (BOOL)conformsToProtocol:(Protocol *)protocol;
- (id)performSelector:(SEL)selector;
- (id)performSelector:(SEL)selector withObject:(id)object;
@end
@protocol NSCopying @end
@protocol NSMutableCopying @end
@protocol NSCoding @end
@protocol NSSecureCoding @end
typedef struct { unsigned long state; id *itemsPtr; unsigned long *mutationsPtr, extra[5]; } NSFastEnumerationState;
@protocol NSFastEnumeration
- (NSUInteger)countByEnumeratingWithState:(NSFastEnumerationState *)state objects:(id *)buffer count:(NSUInteger)count;
@end

__attribute__((objc_root_class))
@interface NSObject <NSObject>
+ (instancetype)alloc;
+ (instancetype)allocWithZone:(NSZone *)zone;
+ (instancetype)new;
+ (Class)class;
+ (void)initialize;
- (instancetype)init;
- (void)dealloc;
- (id)copy;
- (id)mutableCopy;
- (id)valueForKey:(NSString *)key;
- (void)setValue:(id)value forKey:(NSString *)key;
@end

@interface NSValue : NSObject <NSCopying>
@property(readonly) void *pointerValue;
+ (NSValue *)valueWithPointer:(const void *)pointer;
+ (NSValue *)valueWithBytes:(const void *)bytes objCType:(const char *)type;
- (void)getValue:(void *)to;
@end
@interface NSNumber : NSValue
#define GRIDCHECK_NUMBER(T, Name, name) \
  @property(readonly) T name##Value; \
  + (NSNumber *)numberWith##Name:(T)value; \
  - (NSNumber *)initWith##Name:(T)value;
GRIDCHECK_NUMBER(BOOL, Bool, bool) GRIDCHECK_NUMBER(char, Char, char) GRIDCHECK_NUMBER(short, Short, short)
GRIDCHECK_NUMBER(int, Int, int) GRIDCHECK_NUMBER(long, Long, long) GRIDCHECK_NUMBER(long long, LongLong, longLong)
GRIDCHECK_NUMBER(unsigned char, UnsignedChar, unsignedChar) GRIDCHECK_NUMBER(unsigned short, UnsignedShort, unsignedShort)
GRIDCHECK_NUMBER(unsigned, UnsignedInt, unsignedInt) GRIDCHECK_NUMBER(unsigned long, UnsignedLong, unsignedLong)
GRIDCHECK_NUMBER(unsigned long long, UnsignedLongLong, unsignedLongLong) GRIDCHECK_NUMBER(NSInteger, Integer, integer)
GRIDCHECK_NUMBER(NSUInteger, UnsignedInteger, unsignedInteger) GRIDCHECK_NUMBER(float, Float, float)
GRIDCHECK_NUMBER(double, Double, double)
@property(readonly) NSString *stringValue;
- (BOOL)isEqualToNumber:(NSNumber *)other;
- (NSComparisonResult)compare:(NSNumber *)other;
@end
@interface NSNull : NSObject
+ (NSNull *)null;
@end

@interface NSArray<__covariant Item> : NSObject <NSCopying, NSFastEnumeration>
@property(readonly) NSUInteger count;
@property(readonly) Item firstObject, lastObject;
+ (instancetype)array;
+ (instancetype)arrayWithArray:(NSArray<Item> *)items;
+ (instancetype)arrayWithObject:(Item)item;
+ (instancetype)arrayWithObjects:(Item)first, ...;
+ (instancetype)arrayWithObjects:(const Item[])items count:(NSUInteger)count;
- (instancetype)initWithArray:(NSArray<Item> *)items;
- (Item)objectAtIndex:(NSUInteger)index;
- (Item)objectAtIndexedSubscript:(NSUInteger)index;
- (BOOL)containsObject:(Item)item;
- (BOOL)isEqualToArray:(NSArray<Item> *)other;
- (NSUInteger)indexOfObject:(Item)item;
- (NSArray<Item> *)arrayByAddingObject:(Item)item;
- (NSArray<Item> *)arrayByAddingObjectsFromArray:(NSArray<Item> *)items;
- (NSArray<Item> *)subarrayWithRange:(NSRange)range;
- (NSArray<Item> *)sortedArrayUsingSelector:(SEL)compare;
- (NSArray<Item> *)sortedArrayUsingComparator:(NSComparisonResult (^)(id, id))compare;
- (NSString *)componentsJoinedByString:(NSString *)separator;
- (void)enumerateObjectsUsingBlock:(void (^)(Item item, NSUInteger index, BOOL *stop))block;
@end
@interface NSMutableArray<Item> : NSArray<Item>
+ (instancetype)arrayWithCapacity:(NSUInteger)capacity;
- (instancetype)initWithCapacity:(NSUInteger)capacity;
- (void)addObject:(Item)item;
- (void)addObjectsFromArray:(NSArray<Item> *)items;
- (void)insertObject:(Item)item atIndex:(NSUInteger)index;
- (void)setObject:(Item)item atIndexedSubscript:(NSUInteger)index;
- (void)replaceObjectAtIndex:(NSUInteger)index withObject:(Item)item;
- (void)removeObject:(Item)item;
- (void)removeObjectAtIndex:(NSUInteger)index;
- (void)removeLastObject;
- (void)removeAllObjects;
@end

@interface NSDictionary<__covariant Key, __covariant Item> : NSObject <NSCopying, NSFastEnumeration>
@property(readonly) NSUInteger count;
@property(readonly) NSArray<Key> *allKeys;
@property(readonly) NSArray<Item> *allValues;
+ (instancetype)dictionary;
+ (instancetype)dictionaryWithDictionary:(NSDictionary<Key, Item> *)other;
+ (instancetype)dictionaryWithObject:(Item)item forKey:(Key)key;
+ (instancetype)dictionaryWithObjectsAndKeys:(id)first, ...;
+ (instancetype)dictionaryWithObjects:(const Item[])items forKeys:(const Key<NSCopying>[])keys count:(NSUInteger)count;
- (Item)objectForKey:(Key)key;
- (Item)objectForKeyedSubscript:(Key)key;
- (void)enumerateKeysAndObjectsUsingBlock:(void (^)(Key key, Item item, BOOL *stop))block;
@end
@interface NSMutableDictionary<Key, Item> : NSDictionary<Key, Item>
+ (instancetype)dictionaryWithCapacity:(NSUInteger)capacity;
- (instancetype)initWithCapacity:(NSUInteger)capacity;
- (void)setObject:(Item)item forKey:(Key)key;
- (void)setObject:(Item)item forKeyedSubscript:(Key)key;
- (void)addEntriesFromDictionary:(NSDictionary<Key, Item> *)other;
- (void)removeObjectForKey:(Key)key;
- (void)removeAllObjects;
@end
@interface NSCache<Key, Item> : NSObject
@property NSUInteger countLimit;
- (Item)objectForKey:(Key)key;
- (void)setObject:(Item)item forKey:(Key)key;
- (void)removeAllObjects;
@end
@interface NSSet<__covariant Item> : NSObject <NSCopying, NSFastEnumeration>
@property(readonly) NSUInteger count;
@property(readonly) NSArray<Item> *allObjects;
+ (instancetype)set;
+ (instancetype)setWithArray:(NSArray<Item> *)items;
+ (instancetype)setWithObjects:(Item)first, ...;
- (BOOL)containsObject:(Item)item;
@end
@interface NSMutableSet<Item> : NSSet<Item>
- (void)addObject:(Item)item;
- (void)removeObject:(Item)item;
- (void)removeAllObjects;
@end

@interface NSCharacterSet : NSObject
@property(class, readonly) NSCharacterSet *whitespaceCharacterSet, *whitespaceAndNewlineCharacterSet, *newlineCharacterSet;
+ (NSCharacterSet *)characterSetWithCharactersInString:(NSString *)characters;
@end
@interface NSString : NSObject <NSCopying>
@property(readonly) NSUInteger length;
@property(readonly) const char *UTF8String, *fileSystemRepresentation;
@property(readonly) int intValue;
@property(readonly) NSInteger integerValue;
@property(readonly) long long longLongValue;
@property(readonly) BOOL boolValue, isAbsolutePath;
@property(readonly) float floatValue;
@property(readonly) double doubleValue;
@property(readonly) NSString *lowercaseString, *uppercaseString, *lastPathComponent, *pathExtension;
@property(readonly) NSString *stringByDeletingLastPathComponent, *stringByDeletingPathExtension;
@property(readonly) NSString *stringByExpandingTildeInPath, *stringByStandardizingPath, *stringByResolvingSymlinksInPath;
+ (instancetype)string;
+ (instancetype)stringWithString:(NSString *)text;
+ (instancetype)stringWithUTF8String:(const char *)text;
+ (instancetype)stringWithCString:(const char *)text encoding:(NSStringEncoding)encoding;
+ (instancetype)stringWithFormat:(NSString *)format, ...;
+ (instancetype)stringWithContentsOfFile:(NSString *)path encoding:(NSStringEncoding)encoding error:(NSError **)error;
+ (instancetype)stringWithContentsOfURL:(NSURL *)url encoding:(NSStringEncoding)encoding error:(NSError **)error;
+ (NSString *)pathWithComponents:(NSArray<NSString *> *)components;
+ (NSStringEncoding)defaultCStringEncoding;
- (instancetype)initWithString:(NSString *)text;
- (instancetype)initWithUTF8String:(const char *)text;
- (instancetype)initWithCString:(const char *)text encoding:(NSStringEncoding)encoding;
- (instancetype)initWithFormat:(NSString *)format, ...;
- (instancetype)initWithFormat:(NSString *)format arguments:(va_list)values;
- (instancetype)initWithBytes:(const void *)bytes length:(NSUInteger)length encoding:(NSStringEncoding)encoding;
- (instancetype)initWithData:(NSData *)data encoding:(NSStringEncoding)encoding;
- (instancetype)initWithContentsOfFile:(NSString *)path encoding:(NSStringEncoding)encoding error:(NSError **)error;
- (const char *)cStringUsingEncoding:(NSStringEncoding)encoding;
- (NSData *)dataUsingEncoding:(NSStringEncoding)encoding;
- (NSUInteger)lengthOfBytesUsingEncoding:(NSStringEncoding)encoding;
- (unichar)characterAtIndex:(NSUInteger)index;
- (BOOL)isEqualToString:(NSString *)other;
- (BOOL)hasPrefix:(NSString *)prefix;
- (BOOL)hasSuffix:(NSString *)suffix;
- (BOOL)containsString:(NSString *)part;
- (BOOL)localizedCaseInsensitiveContainsString:(NSString *)part;
- (NSComparisonResult)compare:(NSString *)other;
- (NSComparisonResult)caseInsensitiveCompare:(NSString *)other;
- (NSRange)rangeOfString:(NSString *)part;
- (NSRange)rangeOfString:(NSString *)part options:(NSUInteger)options;
- (NSString *)substringFromIndex:(NSUInteger)index;
- (NSString *)substringToIndex:(NSUInteger)index;
- (NSString *)substringWithRange:(NSRange)range;
- (NSString *)stringByAppendingString:(NSString *)text;
- (NSString *)stringByAppendingFormat:(NSString *)format, ...;
- (NSString *)stringByAppendingPathComponent:(NSString *)component;
- (NSString *)stringByAppendingPathExtension:(NSString *)extension;
- (NSString *)stringByReplacingOccurrencesOfString:(NSString *)old withString:(NSString *)replacement;
- (NSString *)stringByTrimmingCharactersInSet:(NSCharacterSet *)characters;
- (NSArray<NSString *> *)componentsSeparatedByString:(NSString *)separator;
- (NSArray<NSString *> *)componentsSeparatedByCharactersInSet:(NSCharacterSet *)separators;
- (BOOL)writeToFile:(NSString *)path atomically:(BOOL)atomically encoding:(NSStringEncoding)encoding error:(NSError **)error;
@end
@interface NSMutableString : NSString
+ (NSMutableString *)stringWithCapacity:(NSUInteger)capacity;
- (void)setString:(NSString *)text;
- (void)appendString:(NSString *)text;
- (void)appendFormat:(NSString *)format, ...;
- (void)insertString:(NSString *)text atIndex:(NSUInteger)index;
- (NSUInteger)replaceOccurrencesOfString:(NSString *)old withString:(NSString *)replacement
                                 options:(NSUInteger)options range:(NSRange)range;
@end

@interface NSData : NSObject <NSCopying>
@property(readonly) const void *bytes;
@property(readonly) NSUInteger length;
+ (instancetype)data;
+ (instancetype)dataWithBytes:(const void *)bytes length:(NSUInteger)length;
+ (instancetype)dataWithBytesNoCopy:(void *)bytes length:(NSUInteger)length freeWhenDone:(BOOL)owned;
+ (instancetype)dataWithContentsOfFile:(NSString *)path;
+ (instancetype)dataWithContentsOfFile:(NSString *)path options:(NSUInteger)options error:(NSError **)error;
+ (instancetype)dataWithContentsOfURL:(NSURL *)url;
- (void)getBytes:(void *)to length:(NSUInteger)length;
- (NSData *)subdataWithRange:(NSRange)range;
- (BOOL)writeToFile:(NSString *)path atomically:(BOOL)atomically;
@end
@interface NSMutableData : NSData
@property(readonly) void *mutableBytes;
@property NSUInteger length;
+ (instancetype)dataWithLength:(NSUInteger)length;
+ (instancetype)dataWithCapacity:(NSUInteger)capacity;
- (void)appendBytes:(const void *)bytes length:(NSUInteger)length;
- (void)appendData:(NSData *)data;
@end

@interface NSError : NSObject
@property(readonly) NSInteger code;
@property(readonly) NSString *domain, *localizedDescription, *localizedFailureReason, *localizedRecoverySuggestion;
@property(readonly) NSDictionary<NSString *, id> *userInfo;
+ (instancetype)errorWithDomain:(NSString *)domain code:(NSInteger)code userInfo:(NSDictionary *)details;
@end
@interface NSException : NSObject
@property(readonly) NSString *name, *reason;
+ (NSException *)exceptionWithName:(NSString *)name reason:(NSString *)reason userInfo:(NSDictionary *)details;
+ (void)raise:(NSString *)name format:(NSString *)format, ... GRIDCHECK_NORETURN;
- (void)raise GRIDCHECK_NORETURN;
@end

@interface NSURL : NSObject <NSCopying>
@property(readonly) NSString *path, *absoluteString, *lastPathComponent, *pathExtension;
@property(readonly) NSURL *URLByDeletingLastPathComponent;
@property(readonly) const char *fileSystemRepresentation;
+ (NSURL *)fileURLWithPath:(NSString *)path;
+ (NSURL *)fileURLWithPath:(NSString *)path isDirectory:(BOOL)folder;
+ (instancetype)URLWithString:(NSString *)text;
- (instancetype)initFileURLWithPath:(NSString *)path;
- (NSURL *)URLByAppendingPathComponent:(NSString *)component;
@end
@interface NSBundle : NSObject
@property(class, readonly) NSBundle *mainBundle;
@property(class, readonly) NSArray<NSBundle *> *allBundles, *allFrameworks;
@property(readonly) NSString *bundlePath, *resourcePath, *executablePath, *bundleIdentifier;
@property(readonly) NSURL *bundleURL, *resourceURL, *executableURL;
+ (NSBundle *)bundleForClass:(Class)member;
+ (NSBundle *)bundleWithIdentifier:(NSString *)identifier;
+ (instancetype)bundleWithPath:(NSString *)path;
- (NSString *)pathForResource:(NSString *)name ofType:(NSString *)extension;
- (NSURL *)URLForResource:(NSString *)name withExtension:(NSString *)extension;
@end
@interface NSFileManager : NSObject
@property(class, readonly) NSFileManager *defaultManager;
@property(readonly) NSString *currentDirectoryPath;
- (BOOL)fileExistsAtPath:(NSString *)path;
- (BOOL)fileExistsAtPath:(NSString *)path isDirectory:(BOOL *)folder;
- (BOOL)isReadableFileAtPath:(NSString *)path;
- (BOOL)removeItemAtPath:(NSString *)path error:(NSError **)error;
- (BOOL)removeItemAtURL:(NSURL *)url error:(NSError **)error;
- (BOOL)createDirectoryAtPath:(NSString *)path withIntermediateDirectories:(BOOL)parents
                   attributes:(NSDictionary *)attributes error:(NSError **)error;
- (NSArray<NSString *> *)contentsOfDirectoryAtPath:(NSString *)path error:(NSError **)error;
- (NSDictionary<NSString *, id> *)attributesOfItemAtPath:(NSString *)path error:(NSError **)error;
- (NSString *)destinationOfSymbolicLinkAtPath:(NSString *)path error:(NSError **)error;
@end
FOUNDATION_EXPORT NSString *const NSFileType, *const NSFileTypeSymbolicLink, *const NSFileSize;
@interface NSJSONSerialization : NSObject
+ (id)JSONObjectWithData:(NSData *)data options:(NSUInteger)options error:(NSError **)error;
+ (NSData *)dataWithJSONObject:(id)object options:(NSUInteger)options error:(NSError **)error;
@end

typedef struct { NSInteger majorVersion, minorVersion, patchVersion; } NSOperatingSystemVersion;
@interface NSProcessInfo : NSObject
@property(class, readonly) NSProcessInfo *processInfo;
@property(readonly) NSDictionary<NSString *, NSString *> *environment;
@property(readonly) NSArray<NSString *> *arguments;
@property(readonly) NSString *processName, *operatingSystemVersionString;
@property(readonly) NSUInteger processorCount, activeProcessorCount;
@property(readonly) unsigned long long physicalMemory;
@property(readonly) NSInteger thermalState;
@property(readonly) NSTimeInterval systemUptime;
@property(readonly) NSOperatingSystemVersion operatingSystemVersion;
- (BOOL)isOperatingSystemAtLeastVersion:(NSOperatingSystemVersion)version;
@end
@interface NSUserDefaults : NSObject
@property(class, readonly) NSUserDefaults *standardUserDefaults;
- (NSInteger)integerForKey:(NSString *)key;
- (BOOL)boolForKey:(NSString *)key;
- (NSString *)stringForKey:(NSString *)key;
@end
@interface NSDate : NSObject
@property(readonly) NSTimeInterval timeIntervalSinceNow, timeIntervalSince1970;
@property(class, readonly) NSTimeInterval timeIntervalSinceReferenceDate;
+ (instancetype)date;
- (NSTimeInterval)timeIntervalSinceDate:(NSDate *)earlier;
@end
@interface NSThread : NSObject
@property(class, readonly) NSThread *currentThread;
@property(class, readonly) BOOL isMainThread;
+ (void)sleepForTimeInterval:(NSTimeInterval)seconds;
@end
@protocol NSLocking
- (void)lock;
- (void)unlock;
@end
@interface NSLock : NSObject <NSLocking>
- (BOOL)tryLock;
@end
@interface NSRecursiveLock : NSObject <NSLocking>
@end
@interface NSCondition : NSObject <NSLocking>
- (void)wait;
- (void)signal;
- (void)broadcast;
@end
@interface NSAutoreleasePool : NSObject
- (void)drain;
@end
#endif
