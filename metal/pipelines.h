// Builds each pipeline once.
#pragma once

#include <Metal/Metal.hpp>

#include <map>
#include <stdexcept>
#include <string>

namespace gck {

// The device and the library must outlive the cache. It is not thread-safe, and needs no autorelease pool.
// A kernel that is missing or does not build throws std::runtime_error, with Metal's own reason.
class PipelineCache {
 public:
  PipelineCache(MTL::Device* device, MTL::Library* library) : device_(device), library_(library) {}
  PipelineCache(const PipelineCache&) = delete;
  PipelineCache& operator=(const PipelineCache&) = delete;

  ~PipelineCache() {
    for (auto& entry : states_) entry.second->release();
  }

  MTL::ComputePipelineState* get(const std::string& name) {
    auto found = states_.find(name);
    if (found != states_.end()) return found->second;
    return build(name, name, MTL::FunctionConstantValues::alloc()->init());
  }

  // The kernel specialized on one bool function constant.
  MTL::ComputePipelineState* get_specialized(const std::string& name, int index, bool value) {
    const std::string key = name + "/" + std::to_string(index) + (value ? "=true" : "=false");
    auto found = states_.find(key);
    if (found != states_.end()) return found->second;
    MTL::FunctionConstantValues* constants = MTL::FunctionConstantValues::alloc()->init();
    constants->setConstantValue(&value, MTL::DataTypeBool, NS::UInteger(index));
    return build(key, name, constants);
  }

 private:
  // Metal autoreleases its strings and errors, and the calling thread may have no pool.
  struct Pool {
    NS::AutoreleasePool* pool = NS::AutoreleasePool::alloc()->init();
    ~Pool() { pool->release(); }
  };

  // Releases `constants`.
  MTL::ComputePipelineState* build(const std::string& key, const std::string& name,
                                   MTL::FunctionConstantValues* constants) {
    const Pool pool;
    NS::Error* error = nullptr;
    MTL::Function* function =
        library_->newFunction(NS::String::string(name.c_str(), NS::UTF8StringEncoding), constants, &error);
    constants->release();
    if (!function) throw std::runtime_error("cannot load the kernel " + name + ": " + reason(error));
    MTL::ComputePipelineState* state = device_->newComputePipelineState(function, &error);
    function->release();
    if (!state) throw std::runtime_error("cannot build a pipeline for " + name + ": " + reason(error));
    states_[key] = state;
    return state;
  }

  static std::string reason(const NS::Error* error) {
    return error ? error->localizedDescription()->utf8String() : "Metal gives no reason";
  }

  MTL::Device* device_;
  MTL::Library* library_;
  std::map<std::string, MTL::ComputePipelineState*> states_;
};

}  // namespace gck
