// A stand-in for the part of metal-cpp that dispatch code uses. Each dispatch prints one line of JSON, or goes to
// `on_dispatch`.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

namespace NS {

using UInteger = std::uintptr_t;
enum StringEncoding { UTF8StringEncoding = 4 };

inline int open_pools = 0;

struct AutoreleasePool {
  static AutoreleasePool* alloc() { return new AutoreleasePool; }
  AutoreleasePool* init() { return ++open_pools, this; }
  void release() { --open_pools, delete this; }
};

struct String {
  std::string text;
  static String* string(const char* text, StringEncoding) {
    if (!open_pools) throw std::logic_error("a string is autoreleased with no pool in place");
    return new String{text};
  }
  const char* utf8String() const { return text.c_str(); }
};

struct Error {
  String text;
  const String* localizedDescription() const { return &text; }
};

}  // namespace NS

namespace MTL {

enum DataType { DataTypeInt = 29, DataTypeUInt = 33, DataTypeBool = 53 };
enum BarrierScope { BarrierScopeBuffers = 1 };
enum ResourceOptions { ResourceStorageModeShared = 0 };

struct Size {
  Size(NS::UInteger width, NS::UInteger height, NS::UInteger depth) : width(width), height(height), depth(depth) {}
  NS::UInteger width, height, depth;
};

struct Buffer {
  std::string name;
  NS::UInteger bytes;
  NS::UInteger length() const { return bytes; }
};

struct FunctionConstantValues {
  std::map<NS::UInteger, std::string> values;

  static FunctionConstantValues* alloc() { return new FunctionConstantValues; }
  FunctionConstantValues* init() { return this; }
  void release() { delete this; }
  void setConstantValue(const void* value, DataType type, NS::UInteger index) {
    values[index] = type == DataTypeBool  ? (*static_cast<const bool*>(value) ? "true" : "false")
                    : type == DataTypeInt ? std::to_string(*static_cast<const int32_t*>(value))
                                          : std::to_string(*static_cast<const uint32_t*>(value));
  }
};

struct Function {
  std::string name;
  FunctionConstantValues constants;
  void release() { delete this; }
};

struct ComputePipelineState {
  Function function;
  void release() { delete this; }
};

// Every name exists, but for those that contain `lacks`: the back end, which has the kernels, reports a missing one.
struct Library {
  std::string lacks = std::getenv("LIBRARY_LACKS") ? std::getenv("LIBRARY_LACKS") : "?";
  Function* newFunction(const NS::String* name, const FunctionConstantValues* constants, NS::Error** error) {
    if (name->text.find(lacks) == std::string::npos) return new Function{name->text, *constants};
    *error = new NS::Error{{"the stand-in has no such function"}};
    return nullptr;
  }
};

class ComputeCommandEncoder {
 public:
  struct Binding {
    const Buffer* buffer;
    NS::UInteger offset;
    std::string bytes;
  };
  std::map<NS::UInteger, Binding> bindings;
  std::function<void(Size grid, Size threads, bool counts_threads)> on_dispatch;

  void setComputePipelineState(const ComputePipelineState* state) { state_ = state; }
  void setBuffer(const Buffer* buffer, NS::UInteger offset, NS::UInteger index) {
    if (!buffer) throw std::logic_error("a null buffer is bound");
    bindings[index] = {buffer, offset, {}};
  }
  void setBytes(const void* bytes, NS::UInteger length, NS::UInteger index) {
    bindings[index] = {nullptr, 0, std::string(static_cast<const char*>(bytes), length)};
  }
  void setThreadgroupMemoryLength(NS::UInteger length, NS::UInteger index) { lengths_[index] = std::to_string(length); }
  void dispatchThreadgroups(Size grid, Size threads) { dispatch(grid, threads, false); }
  void dispatchThreads(Size grid, Size threads) { dispatch(grid, threads, true); }
  void dispatchThreadgroups(const Buffer* grid, NS::UInteger offset, Size threads) {
    print("indirect", json(grid, offset), threads);
  }
  void memoryBarrier(BarrierScope) {}
  void endEncoding() { state_ = nullptr; }

 private:
  using Table = std::map<NS::UInteger, std::string>;

  static std::string json(const Buffer* buffer, NS::UInteger offset) {
    if (!buffer) throw std::logic_error("a null buffer is bound");
    return "[\"" + buffer->name + "\"," + std::to_string(offset) + "]";
  }
  static std::string json(const Binding& binding) {
    if (binding.buffer) return json(binding.buffer, binding.offset);
    std::string hex;
    for (const unsigned char byte : binding.bytes) hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return '"' + hex + '"';
  }
  static std::string json(Size size) {
    char text[80];
    std::snprintf(text, sizeof text, "[%zu,%zu,%zu]", size_t(size.width), size_t(size.height), size_t(size.depth));
    return text;
  }
  static std::string json(const Table& table) {
    std::string text;
    for (const auto& [index, value] : table) text += (text.empty() ? "\"" : ",\"") + std::to_string(index) + "\":" + value;
    return "{" + text + "}";
  }
  void dispatch(Size grid, Size threads, bool counts_threads) const {
    if (on_dispatch) on_dispatch(grid, threads, counts_threads);
    else print(counts_threads ? "grid_threads" : "threadgroups", json(grid), threads);
  }
  void print(const char* kind, const std::string& grid, Size threads) const {
    if (!state_) throw std::logic_error("a dispatch has no pipeline");
    Table bound;
    for (const auto& [index, binding] : bindings) bound[index] = json(binding);
    std::printf("{\"kernel\":\"%s\",\"%s\":%s,\"threads\":%s,\"constants\":%s,\"lengths\":%s,\"bindings\":%s}\n",
                state_->function.name.c_str(), kind, grid.c_str(), json(threads).c_str(),
                json(state_->function.constants.values).c_str(), json(lengths_).c_str(), json(bound).c_str());
  }

  const ComputePipelineState* state_ = nullptr;
  Table lengths_;
};

struct CommandBuffer {
  ComputeCommandEncoder* computeCommandEncoder() { return new ComputeCommandEncoder; }
  void commit() {}
  void waitUntilCompleted() {}
  NS::Error* error() { return nullptr; }
};

struct CommandQueue {
  CommandBuffer* commandBuffer() { return new CommandBuffer; }
};

struct Device {
  int buffers = 0;
  ComputePipelineState* newComputePipelineState(const Function* function, NS::Error**) {
    return new ComputePipelineState{*function};
  }
  Library* newLibrary(const NS::String*, NS::Error**) { return new Library; }
  CommandQueue* newCommandQueue() { return new CommandQueue; }
  Buffer* newBuffer(NS::UInteger length, ResourceOptions) { return new Buffer{std::to_string(buffers++), length}; }
};

inline Device* CreateSystemDefaultDevice() { return new Device; }

}  // namespace MTL
