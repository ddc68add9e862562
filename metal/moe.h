// One mixture-of-experts layer for a prompt chunk, with GGUF weights.
#pragma once

#include "buffers.h"
#include "pipelines.h"

namespace gck {

// The values are GGUF's type ids.
enum class MoeType { Q8_0 = 8, Q4_K = 12, Q5_K = 13, Q6_K = 14, IQ4_NL = 20, IQ4_XS = 23 };

struct MoeLayer {
  MoeType gate_type;  // Of gate and up.
  MoeType down_type;
  int tokens;
  int experts;
  int top_k;
  int model_width;
  int ffn_width;
};

// All arrays are dense and row-major. `rows` is moe_max_rows(layer).
// The offsets of x, y, hidden and routed are multiples of 16 bytes, and the others of 4.
struct MoeBuffers {
  BufferRef gate;           // [experts, ffn_width, model_width]
  BufferRef up;             // [experts, ffn_width, model_width]
  BufferRef down;           // [experts, model_width, ffn_width]
  BufferRef x;              // float [tokens, model_width]
  BufferRef expert_ids;     // int32 [tokens, top_k]; an id out of range drops that route
  BufferRef route_weights;  // float [tokens, top_k]
  BufferRef y;              // float [tokens, model_width]

  // Scratch. It needs no clearing, and layers may share it.
  BufferRef tile_experts;  // int32 [rows / 16]
  BufferRef row_pairs;     // int32 [rows]
  BufferRef pair_rows;     // int32 [tokens, top_k]
  BufferRef grids;         // uint32 [2, 3]
  BufferRef hidden;        // half [rows, ffn_width]
  BufferRef routed;        // float [rows, model_width]
};

// The most rows that any routing needs once each expert is padded to whole tiles.
int moe_max_rows(const MoeLayer& layer);

// The size of gate, up or down in the given type.
size_t moe_weight_bytes(const MoeLayer& layer, MoeType type);

// Encodes the layer's four launches. Barriers separate them, so the encoder may be concurrent; the caller then orders
// the layer against other work, another layer that shares its scratch included.
// Throws std::invalid_argument, with nothing encoded, for an unsupported layer or an array that does not fit.
void encode_moe_layer(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MoeBuffers& buffers,
                      const MoeLayer& layer);

}  // namespace gck
