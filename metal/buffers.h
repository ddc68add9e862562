// How an array is passed, and how arguments are refused.
#pragma once

#include <Metal/Metal.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace gck {

// An array that starts `offset` bytes into a buffer. A bare MTL::Buffer* converts to one that starts at 0.
struct BufferRef {
  BufferRef(MTL::Buffer* buffer = nullptr, size_t offset = 0) : buffer(buffer), offset(offset) {}

  MTL::Buffer* buffer;
  size_t offset;
};

inline void refuse_unless(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

inline void refuse_unless_fits(const BufferRef& array, size_t bytes, size_t alignment, const char* name) {
  if (!array.buffer) throw std::invalid_argument(std::string(name) + " has no buffer");
  if (array.offset % alignment != 0) {
    throw std::invalid_argument(std::string(name) + " needs an offset that is a multiple of " +
                                std::to_string(alignment));
  }
  const size_t length = array.buffer->length();
  if (array.offset > length || bytes > length - array.offset) {
    throw std::invalid_argument(std::string(name) + " needs " + std::to_string(bytes) + " bytes at offset " +
                                std::to_string(array.offset) + ", but its buffer has " + std::to_string(length));
  }
}

inline void bind_array(MTL::ComputeCommandEncoder* encoder, const BufferRef& array, int index) {
  encoder->setBuffer(array.buffer, array.offset, index);
}

}  // namespace gck
