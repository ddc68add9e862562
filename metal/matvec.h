// PTQ1_0 ternary matrix times a few float columns.
#pragma once

#include "buffers.h"
#include "pipelines.h"

namespace gck {

// Offsets are multiples of 4 bytes.
struct MatvecBuffers {
  BufferRef w;  // 28-byte blocks [batch / broadcast, rows, depth / 128]
  BufferRef x;  // float [batch, columns, depth], with the strides in MatvecShape
  BufferRef y;  // float [batch, columns, rows], dense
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

// Encodes y = w * x. If the environment variable PTQ1_MAX_COLUMNS is set (4..8), wider input takes the one-column
// kernel. Throws std::invalid_argument, with nothing encoded, for an unsupported shape or an array that does not fit.
void encode_matvec(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MatvecBuffers& buffers,
                   const MatvecShape& shape);

}  // namespace gck
