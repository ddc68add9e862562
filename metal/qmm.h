// Affine quantized matmul in MLX's weight layout.
#pragma once

#include "buffers.h"
#include "pipelines.h"

namespace gck {

enum class QmmType { Float = 0, Half = 1, Bfloat = 2 };

// All arrays are dense and row-major. Scales, biases, x and y have the type in QmmShape.
// The offset of w is a multiple of 8 bytes, that of x of four elements, and the others of one element.
struct QmmBuffers {
  BufferRef w;       // uint32 [N, K * bits / 32] if transposed, else [K, N * bits / 32]
  BufferRef scales;  // [N, K / group] if transposed, else [K, N / group]
  BufferRef biases;  // like scales
  BufferRef x;       // [batch, M, K]
  BufferRef y;       // [batch, M, N]
};

struct QmmShape {
  QmmType type;
  int group;
  int bits;
  int M;
  int N;
  int K;
  int batch;
  bool transposed;
  bool batched_weights;    // w, scales and biases have a leading batch axis.
  bool default_tile_only;  // Always take 32 x 32: the baseline of a benchmark.
};

// Encodes y = x * dequantize(w).
// Throws std::invalid_argument, with nothing encoded, for an unsupported shape or an array that does not fit.
void encode_qmm(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const QmmBuffers& buffers,
                const QmmShape& shape);

}  // namespace gck
