// One mixture-of-experts layer for a prompt chunk, with GGUF weights.
#pragma once

#include "pipelines.h"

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
struct MoeBuffers {
  MTL::Buffer* gate;           // [experts, ffn_width, model_width]
  MTL::Buffer* up;             // [experts, ffn_width, model_width]
  MTL::Buffer* down;           // [experts, model_width, ffn_width]
  MTL::Buffer* x;              // float [tokens, model_width]
  MTL::Buffer* expert_ids;     // int32 [tokens, top_k]; an id out of range drops that route
  MTL::Buffer* route_weights;  // float [tokens, top_k]
  MTL::Buffer* y;              // float [tokens, model_width]

  // Scratch. It needs no clearing, and layers may share it.
  MTL::Buffer* tile_experts;  // int32 [rows / 16]
  MTL::Buffer* row_pairs;     // int32 [rows]
  MTL::Buffer* pair_rows;     // int32 [tokens, top_k]
  MTL::Buffer* grids;         // uint32 [2, 3]
  MTL::Buffer* hidden;        // half [rows, ffn_width]
  MTL::Buffer* routed;        // float [rows, model_width]
};

// The most rows that any routing needs once each expert is padded to whole tiles.
int moe_max_rows(const MoeLayer& layer);

// Encodes the layer's four launches, each of which reads the one before: the encoder must be serial.
// Throws std::invalid_argument, with nothing encoded, for an unsupported layer.
void encode_moe_layer(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MoeBuffers& buffers,
                      const MoeLayer& layer);
