// matvec_example [LIBRARY [ROWS COLUMNS DEPTH]]
#include "example.h"

#include "../matvec.h"
#include "../matvec_args.h"

int main(int argc, char** argv) try {
  gck::MatvecShape shape{};
  shape.rows = example::argument(argc, argv, 2, 100);
  shape.columns = example::argument(argc, argv, 3, 5);
  shape.depth = example::argument(argc, argv, 4, 512);
  shape.batch = shape.broadcast = 1;
  shape.x_column_stride = shape.depth;

  example::Gpu gpu(argc, argv);
  gck::PipelineCache pipelines(gpu.device, gpu.library);
  gck::MatvecBuffers buffers;
  buffers.w = gpu.allocate(size_t(shape.rows) * (shape.depth / GCK_PTQ1_BLOCK_WEIGHTS) * GCK_PTQ1_BLOCK_BYTES);
  buffers.x = gpu.allocate(size_t(shape.columns) * shape.depth * sizeof(float));
  buffers.y = gpu.allocate(size_t(shape.columns) * shape.rows * sizeof(float));
  gck::encode_matvec(gpu.encoder, pipelines, buffers, shape);
  gpu.finish();
} catch (const std::exception& error) {
  example::fail(error);
}
