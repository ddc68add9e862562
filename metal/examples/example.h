// What the examples share: a device with the kernels loaded, and numbers from the command line.
#pragma once

// One file of a program instantiates metal-cpp. An engine that uses it has such a file already.
#define NS_PRIVATE_IMPLEMENTATION
#define MTL_PRIVATE_IMPLEMENTATION
#include <Metal/Metal.hpp>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace example {

// The examples end after one submission, and so release nothing.
struct Gpu {
  Gpu(int argc, char** argv) {
    if (!device) throw std::runtime_error("this machine has no Metal device");
    const char* path = argc > 1 ? argv[1] : "gck.metallib";
    NS::Error* error = nullptr;
    library = device->newLibrary(NS::String::string(path, NS::UTF8StringEncoding), &error);
    if (!library) throw std::runtime_error(error->localizedDescription()->utf8String());
    commands = device->newCommandQueue()->commandBuffer();
    encoder = commands->computeCommandEncoder();
  }

  // Filled with zeros. An engine writes its data through contents().
  MTL::Buffer* allocate(size_t bytes) { return device->newBuffer(bytes, MTL::ResourceStorageModeShared); }

  void finish() {
    encoder->endEncoding();
    commands->commit();
    commands->waitUntilCompleted();
    if (commands->error()) throw std::runtime_error(commands->error()->localizedDescription()->utf8String());
    std::puts("done");
  }

  NS::AutoreleasePool* pool = NS::AutoreleasePool::alloc()->init();
  MTL::Device* device = MTL::CreateSystemDefaultDevice();
  MTL::Library* library = nullptr;
  MTL::CommandBuffer* commands = nullptr;
  MTL::ComputeCommandEncoder* encoder = nullptr;
};

inline int argument(int argc, char** argv, int index, int otherwise) {
  return index < argc ? std::atoi(argv[index]) : otherwise;
}

[[noreturn]] inline void fail(const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::exit(1);
}

}  // namespace example
