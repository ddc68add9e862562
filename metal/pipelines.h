// What the three dispatchers share: a pipeline cache and argument checks.
#pragma once

#include <Metal/Metal.hpp>

#include <map>
#include <stdexcept>
#include <string>

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Builds each pipeline once. The device and the library must outlive the cache. Not thread-safe.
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
    MTL::Function* function = library_->newFunction(NS::String::string(name.c_str(), NS::UTF8StringEncoding));
    return build(name, function);
  }

  // The kernel specialized on one bool function constant.
  MTL::ComputePipelineState* get_specialized(const std::string& name, int index, bool value) {
    const std::string key = name + "/" + std::to_string(index) + (value ? "=true" : "=false");
    auto found = states_.find(key);
    if (found != states_.end()) return found->second;
    MTL::FunctionConstantValues* constants = MTL::FunctionConstantValues::alloc()->init();
    constants->setConstantValue(&value, MTL::DataTypeBool, NS::UInteger(index));
    NS::Error* error = nullptr;
    MTL::Function* function =
        library_->newFunction(NS::String::string(name.c_str(), NS::UTF8StringEncoding), constants, &error);
    constants->release();
    return build(key, function);
  }

 private:
  MTL::ComputePipelineState* build(const std::string& key, MTL::Function* function) {
    if (!function) throw std::runtime_error("the library has no kernel " + key);
    NS::Error* error = nullptr;
    MTL::ComputePipelineState* state = device_->newComputePipelineState(function, &error);
    function->release();
    if (!state) throw std::runtime_error("cannot build a pipeline for " + key);
    states_[key] = state;
    return state;
  }

  MTL::Device* device_;
  MTL::Library* library_;
  std::map<std::string, MTL::ComputePipelineState*> states_;
};
