// qmm_example [LIBRARY [M N K [TYPE GROUP BITS TRANSPOSED]]]
#include "example.h"

#include "../qmm.h"

int main(int argc, char** argv) try {
  gck::QmmShape shape{};
  shape.M = example::argument(argc, argv, 2, 33);
  shape.N = example::argument(argc, argv, 3, 256);
  shape.K = example::argument(argc, argv, 4, 512);
  shape.type = gck::QmmType(example::argument(argc, argv, 5, int(gck::QmmType::Half)));
  shape.group = example::argument(argc, argv, 6, 64);
  shape.bits = example::argument(argc, argv, 7, 4);
  shape.transposed = example::argument(argc, argv, 8, 1) != 0;
  shape.batch = 1;

  const size_t element = shape.type == gck::QmmType::Float ? 4 : 2;
  const size_t code_bytes = size_t(shape.N) * shape.K / 8 * shape.bits;
  const size_t scale_bytes = size_t(shape.N) * shape.K / shape.group * element;

  example::Gpu gpu(argc, argv);
  gck::PipelineCache pipelines(gpu.device, gpu.library);
  MTL::Buffer* arena = gpu.allocate(code_bytes + 2 * scale_bytes);
  gck::QmmBuffers buffers;
  buffers.w = {arena, 0};
  buffers.scales = {arena, code_bytes};
  buffers.biases = {arena, code_bytes + scale_bytes};
  buffers.x = gpu.allocate(size_t(shape.M) * shape.K * element);
  buffers.y = gpu.allocate(size_t(shape.M) * shape.N * element);
  gck::encode_qmm(gpu.encoder, pipelines, buffers, shape);
  gpu.finish();
} catch (const std::exception& error) {
  example::fail(error);
}
