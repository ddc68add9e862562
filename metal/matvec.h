// PTQ1_0 ternary matrix times a few float columns.
#pragma once

#include "pipelines.h"

struct MatvecBuffers {
  MTL::Buffer* w;  // 28-byte blocks [batch / broadcast, rows, depth / 128]
  MTL::Buffer* x;  // float [batch, columns, depth], with the strides in MatvecShape
  MTL::Buffer* y;  // float [batch, columns, rows], dense
};

struct MatvecShape {
  int rows;
  int columns;
  int depth;
  int batch;
  int broadcast;        // Consecutive batch entries that share one weight matrix.
  int x_column_stride;  // In floats.
  int x_batch_stride;   // In floats; 0 gives every batch entry the same columns.
};

// Encodes y = w * x. The environment variable PTQ1_MAX_COLUMNS (4..8, default 8) is the widest input that is tiled;
// wider input takes the one-column kernel. Throws std::invalid_argument, with nothing encoded, for a bad shape.
void encode_matvec(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MatvecBuffers& buffers,
                   const MatvecShape& shape);
