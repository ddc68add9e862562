#include "matvec.h"

#include <algorithm>
#include <cstdlib>

#include "matvec_args.h"

namespace gck {
namespace {

constexpr int kMaxExtent = 1 << 20;
constexpr int kMaxCount = 4096;
constexpr int kMaxTileColumns = 4;
constexpr int kRowsPerThreadgroup = GCK_MATVEC_SIMDGROUPS * GCK_MATVEC_ROWS_PER_SIMDGROUP;

int max_columns() {
  const char* setting = std::getenv("PTQ1_MAX_COLUMNS");
  return setting ? std::clamp(std::atoi(setting), 4, 8) : kMaxCount;
}

// As few tiles as possible, and two of them as even as possible: 5 = 3 + 2, 6 = 3 + 3, 7 = 4 + 3, 9 = 4 + 4 + 1.
int tile_columns(int columns) {
  if (columns > max_columns()) return 1;
  return columns <= kMaxTileColumns ? columns : std::min((columns + 1) / 2, kMaxTileColumns);
}

void validate(const MatvecShape& shape) {
  refuse_unless(shape.rows >= 1 && shape.rows <= kMaxExtent, "matvec: rows must be in 1..1048576");
  refuse_unless(shape.depth >= 1 && shape.depth <= kMaxExtent, "matvec: the depth must be in 1..1048576");
  refuse_unless(shape.depth % GCK_PTQ1_BLOCK_WEIGHTS == 0,
                "matvec: the depth must be a multiple of 128, the PTQ1_0 block");
  refuse_unless(shape.columns >= 1 && shape.columns <= kMaxCount, "matvec: columns must be in 1..4096");
  refuse_unless(shape.batch >= 1 && shape.batch <= kMaxCount, "matvec: the batch must be in 1..4096");
  refuse_unless(shape.broadcast >= 1 && shape.broadcast <= shape.batch && shape.batch % shape.broadcast == 0,
                "matvec: the broadcast must divide the batch");
  refuse_unless(shape.x_column_stride >= 0 && shape.x_batch_stride >= 0, "matvec: strides must not be negative");
}

void validate_buffers(const MatvecBuffers& buffers, const MatvecShape& shape) {
  const size_t blocks = size_t(shape.batch / shape.broadcast) * shape.rows * (shape.depth / GCK_PTQ1_BLOCK_WEIGHTS);
  const size_t last_column =
      size_t(shape.batch - 1) * shape.x_batch_stride + size_t(shape.columns - 1) * shape.x_column_stride;
  refuse_unless_fits(buffers.w, blocks * GCK_PTQ1_BLOCK_BYTES, 4, "matvec: w");
  refuse_unless_fits(buffers.x, (last_column + shape.depth) * sizeof(float), 4, "matvec: x");
  refuse_unless_fits(buffers.y, size_t(shape.batch) * shape.columns * shape.rows * sizeof(float), 4, "matvec: y");
}

}  // namespace

void encode_matvec(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MatvecBuffers& buffers,
                   const MatvecShape& shape) {
  validate(shape);
  validate_buffers(buffers, shape);
  const int width = tile_columns(shape.columns);
  const bool full_tiles = shape.columns % width == 0;
  const std::string name = "gck_matvec_ptq1_0_c" + std::to_string(width);

  const MatvecArgs args{shape.rows,      shape.columns,         shape.depth / GCK_PTQ1_BLOCK_WEIGHTS,
                        shape.broadcast, shape.x_column_stride, shape.x_batch_stride};
  encoder->setComputePipelineState(pipelines.get_specialized(name, GCK_MATVEC_FULL_TILES_CONSTANT, full_tiles));
  bind_array(encoder, buffers.w, 0);
  bind_array(encoder, buffers.x, 1);
  bind_array(encoder, buffers.y, 2);
  encoder->setBytes(&args, sizeof(args), 3);
  const MTL::Size grid((shape.rows + kRowsPerThreadgroup - 1) / kRowsPerThreadgroup,
                       (shape.columns + width - 1) / width, shape.batch);
  encoder->dispatchThreadgroups(grid, MTL::Size(32, GCK_MATVEC_SIMDGROUPS, 1));
}

}  // namespace gck
