#include "matvec.h"

#include <algorithm>
#include <cstdlib>

#include "arguments.h"

namespace {

constexpr int kMaxExtent = 1 << 20;
constexpr int kMaxCount = 4096;
constexpr int kBlockWeights = 128;
constexpr int kMaxTileColumns = 4;
constexpr int kRowsPerThreadgroup = MATVEC_SIMDGROUPS * MATVEC_ROWS_PER_SIMDGROUP;

int max_columns() {
  const char* setting = std::getenv("PTQ1_MAX_COLUMNS");
  return setting ? std::clamp(std::atoi(setting), 4, 8) : 8;
}

// As few tiles as possible, as even as possible: 5 = 3 + 2, 6 = 3 + 3, 7 = 4 + 3, 8 = 4 + 4.
int tile_columns(int columns) {
  if (columns > max_columns()) return 1;
  return columns <= kMaxTileColumns ? columns : (columns + 1) / 2;
}

void validate(const MatvecShape& shape) {
  require(shape.rows >= 1 && shape.rows <= kMaxExtent, "matvec: rows must be in 1..1048576");
  require(shape.depth >= 1 && shape.depth <= kMaxExtent, "matvec: the depth must be in 1..1048576");
  require(shape.depth % kBlockWeights == 0, "matvec: the depth must be a multiple of 128, the PTQ1_0 block");
  require(shape.columns >= 1 && shape.columns <= kMaxCount, "matvec: columns must be in 1..4096");
  require(shape.batch >= 1 && shape.batch <= kMaxCount, "matvec: the batch must be in 1..4096");
  require(shape.broadcast >= 1 && shape.broadcast <= shape.batch && shape.batch % shape.broadcast == 0,
          "matvec: the broadcast must divide the batch");
  require(shape.x_column_stride >= 0 && shape.x_batch_stride >= 0, "matvec: strides must not be negative");
}

}  // namespace

void encode_matvec(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MatvecBuffers& buffers,
                   const MatvecShape& shape) {
  validate(shape);
  const int width = tile_columns(shape.columns);
  const bool full_tiles = shape.columns % width == 0;
  const std::string name = "matvec_ptq1_0_c" + std::to_string(width);

  const MatvecArgs args{shape.rows,      shape.columns,         shape.depth / kBlockWeights,
                        shape.broadcast, shape.x_column_stride, shape.x_batch_stride};
  encoder->setComputePipelineState(pipelines.get_specialized(name, MATVEC_FULL_TILES_CONSTANT, full_tiles));
  encoder->setBuffer(buffers.w, 0, 0);
  encoder->setBuffer(buffers.x, 0, 1);
  encoder->setBuffer(buffers.y, 0, 2);
  encoder->setBytes(&args, sizeof(args), 3);
  const MTL::Size grid((shape.rows + kRowsPerThreadgroup - 1) / kRowsPerThreadgroup,
                       (shape.columns + width - 1) / width, shape.batch);
  encoder->dispatchThreadgroups(grid, MTL::Size(32, MATVEC_SIMDGROUPS, 1));
}
