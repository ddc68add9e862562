// Calls one entry function: `recorder PATH=VALUE...`. Exits with 3, and the message, if the function throws.
// recorder.py writes entry.h, which includes the dispatch code and defines record().
#include <Metal/Metal.hpp>

#include <cstdlib>
#include <cstring>

static char** command_line;

template <class T>
void assign(T& target, const char* path) {
  const size_t length = std::strlen(path);
  for (char** word = command_line + 1; *word; ++word) {
    if (!std::strncmp(*word, path, length) && (*word)[length] == '=') {
      target = static_cast<T>(std::strtoll(*word + length + 1, nullptr, 10));
    }
  }
}

template <class Ref>
void assign_array(Ref& target, const std::string& path) {
  target.buffer = new MTL::Buffer{path + ".buffer", 0};
  assign(target.buffer->bytes, (path + ".buffer.length").c_str());
  assign(target.offset, (path + ".offset").c_str());
}

#include "entry.h"

int main(int, char** words) {
  command_line = words;
  MTL::Device device;
  MTL::Library library;
  MTL::ComputeCommandEncoder encoder;
  try {
    gck::PipelineCache pipelines(&device, &library);
    record(&encoder, pipelines);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 3;
  }
}
