#include <Metal/Metal.hpp>

#include <stdexcept>

struct RmsArgs {
  uint32_t n;
  float eps;
};

MTL::ComputePipelineState* pipeline(MTL::Library* library, const char* name) {
  NS::Error* error = nullptr;
  MTL::Function* function = library->newFunction(NS::String::string(name, NS::UTF8StringEncoding));
  return library->device()->newComputePipelineState(function, &error);
}

void encode_rms(MTL::ComputeCommandEncoder* encoder, MTL::Library* library, MTL::Buffer* x, MTL::Buffer* y,
                uint32_t rows, uint32_t n, float eps) {
  if (rows < 1 || rows > 4096 || n < 1 || n > 65536) throw std::invalid_argument("bad shape");
  const RmsArgs args{n, eps};
  encoder->setComputePipelineState(pipeline(library, "rms"));
  encoder->setBuffer(x, 0, 0);
  encoder->setBuffer(y, 0, 1);
  encoder->setBytes(&args, sizeof(args), 2);
  encoder->dispatchThreadgroups(MTL::Size(rows, 1, 1), MTL::Size(128, 1, 1));
}
