// Foundation, as metal-cpp wraps it.
#pragma once
#include "darwin.h"
#include "runtime.h"

#define MTLSTR(text) NS::String::string(text, NS::UTF8StringEncoding)
#define GRIDCHECK_ALLOCATED(Self) static Self* alloc(); Self* init();

namespace NS {
using Integer = long;
using UInteger = unsigned long;
using TimeInterval = double;
inline constexpr Integer IntegerMax = LONG_MAX, IntegerMin = LONG_MIN, NotFound = LONG_MAX;
inline constexpr UInteger UIntegerMax = ULONG_MAX;
enum StringEncoding : UInteger { ASCIIStringEncoding = 1, UTF8StringEncoding = 4 };
enum StringCompareOptions : UInteger { CaseInsensitiveSearch = 1, LiteralSearch = 2, BackwardsSearch = 4 };
struct OperatingSystemVersion { Integer majorVersion, minorVersion, patchVersion; };
struct Range {
  UInteger location, length;
  constexpr Range(UInteger location, UInteger length) : location(location), length(length) {}
  static constexpr Range Make(UInteger location, UInteger length) { return Range(location, length); }
};

class String;
class Object {
 public:
  Object *retain(), *autorelease();
  void release();
  UInteger hash() const;
  bool isEqual(const Object* other) const;
  String *description() const, *debugDescription() const;
};
template <class Self, class Base = Object> class Referencing : public Base {
 public:
  Self *retain(), *autorelease();
  void release();
  UInteger retainCount() const;
};
template <class Self, class Base = Object> class Copying : public Referencing<Self, Base> {
 public:
  Self* copy() const;
};

template <class T> class SharedPtr {
 public:
  T* ptr;
  SharedPtr() : ptr(nullptr) {}
  SharedPtr(std::nullptr_t) : ptr(nullptr) {}
  template <class U> requires(__is_convertible(U*, T*)) SharedPtr(const SharedPtr<U>& other) : ptr(other.ptr) {}
  T* get() const { return ptr; }
  T* operator->() const { return ptr; }
  explicit operator bool() const { return ptr != nullptr; }
  void reset() { ptr = nullptr; }
  void detach() { ptr = nullptr; }
  bool operator==(const SharedPtr& other) const { return ptr == other.ptr; }
  bool operator!=(const SharedPtr& other) const { return ptr != other.ptr; }
};
template <class T> SharedPtr<T> TransferPtr(T* object) {
  SharedPtr<T> shared;
  shared.ptr = object;
  return shared;
}
template <class T> SharedPtr<T> RetainPtr(T* object) { return NS::TransferPtr(object); }

class String : public Copying<String> {
 public:
  GRIDCHECK_ALLOCATED(String)
  static String *string(), *string(const String* text), *string(const char* text, StringEncoding encoding);
  String *init(const String* text), *init(const char* text, StringEncoding encoding);
  String* init(void* bytes, UInteger length, StringEncoding encoding, bool owned);
  const char *utf8String() const, *cString(StringEncoding encoding) const, *fileSystemRepresentation() const;
  UInteger length() const;
  bool isEqualToString(const String* other) const;
  Range rangeOfString(const String* part, StringCompareOptions options) const;
  String* stringByAppendingString(const String* text) const;
};
class Number : public Copying<Number> {
 public:
  template <class T> static Number* number(T value);
  bool boolValue() const;
  int intValue() const;
  unsigned unsignedIntValue() const;
  Integer integerValue() const;
  UInteger unsignedIntegerValue() const;
  float floatValue() const;
  double doubleValue() const;
};
class Array : public Copying<Array> {
 public:
  GRIDCHECK_ALLOCATED(Array)
  static Array *array(), *array(const Object* item), *array(const Object* const* items, UInteger count);
  Array* init(const Object* const* items, UInteger count);
  UInteger count() const;
  template <class T = Object> T* object(UInteger index) const;
};
class Dictionary : public Copying<Dictionary> {
 public:
  GRIDCHECK_ALLOCATED(Dictionary)
  static Dictionary *dictionary(), *dictionary(const Object* item, const Object* key);
  static Dictionary* dictionary(const Object* const* items, const Object* const* keys, UInteger count);
  Dictionary* init(const Object* const* items, const Object* const* keys, UInteger count);
  UInteger count() const;
  template <class T = Object> T* object(const Object* key) const;
};
class Data : public Copying<Data> {
 public:
  void *mutableBytes() const, *bytes() const;
  UInteger length() const;
};
class Error : public Copying<Error> {
 public:
  GRIDCHECK_ALLOCATED(Error)
  static Error* error(String* domain, Integer code, Dictionary* details);
  Integer code() const;
  String *domain() const, *localizedDescription() const, *localizedFailureReason() const;
  String* localizedRecoverySuggestion() const;
  Dictionary* userInfo() const;
};
class URL : public Copying<URL> {
 public:
  GRIDCHECK_ALLOCATED(URL)
  static URL* fileURLWithPath(const String* path);
  URL *init(const String* text), *initFileURLWithPath(const String* path);
  const char* fileSystemRepresentation() const;
};
class Bundle : public Referencing<Bundle> {
 public:
  static Bundle *alloc(), *mainBundle(), *bundle(const String* path), *bundle(const URL* url);
  static Array *allBundles(), *allFrameworks();
  Bundle *init(const String* path), *init(const URL* url);
  URL *bundleURL() const, *resourceURL() const, *executableURL() const;
  String *bundlePath() const, *resourcePath() const, *executablePath() const, *bundleIdentifier() const;
};
class ProcessInfo : public Referencing<ProcessInfo> {
 public:
  static ProcessInfo* processInfo();
  Array* arguments() const;
  Dictionary* environment() const;
  UInteger processorCount() const, activeProcessorCount() const;
  unsigned long long physicalMemory() const;
  OperatingSystemVersion operatingSystemVersion() const;
  String* operatingSystemVersionString() const;
  bool isOperatingSystemAtLeastVersion(OperatingSystemVersion version) const;
};
class AutoreleasePool : public Referencing<AutoreleasePool> {
 public:
  GRIDCHECK_ALLOCATED(AutoreleasePool)
  void drain();
};
}  // namespace NS
