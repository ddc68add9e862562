// moe_example [LIBRARY [TOKENS EXPERTS TOP_K MODEL_WIDTH FFN_WIDTH [GATE_TYPE DOWN_TYPE]]]
#include "example.h"

#include "../moe.h"

int main(int argc, char** argv) try {
  gck::MoeLayer layer{};
  layer.tokens = example::argument(argc, argv, 2, 20);
  layer.experts = example::argument(argc, argv, 3, 8);
  layer.top_k = example::argument(argc, argv, 4, 2);
  layer.model_width = example::argument(argc, argv, 5, 256);
  layer.ffn_width = example::argument(argc, argv, 6, 640);
  layer.gate_type = gck::MoeType(example::argument(argc, argv, 7, int(gck::MoeType::Q4_K)));
  layer.down_type = gck::MoeType(example::argument(argc, argv, 8, int(gck::MoeType::Q8_0)));

  const size_t rows = gck::moe_max_rows(layer);
  const size_t pairs = size_t(layer.tokens) * layer.top_k;
  const size_t gate_bytes = gck::moe_weight_bytes(layer, layer.gate_type);

  example::Gpu gpu(argc, argv);
  gck::PipelineCache pipelines(gpu.device, gpu.library);
  MTL::Buffer* arena = gpu.allocate(2 * gate_bytes + gck::moe_weight_bytes(layer, layer.down_type));
  gck::MoeBuffers buffers;
  buffers.gate = {arena, 0};
  buffers.up = {arena, gate_bytes};
  buffers.down = {arena, 2 * gate_bytes};
  buffers.x = gpu.allocate(size_t(layer.tokens) * layer.model_width * sizeof(float));
  buffers.expert_ids = gpu.allocate(pairs * sizeof(int32_t));
  buffers.route_weights = gpu.allocate(pairs * sizeof(float));
  buffers.y = gpu.allocate(size_t(layer.tokens) * layer.model_width * sizeof(float));

  // Scratch is made once, for the largest layer and chunk.
  buffers.tile_experts = gpu.allocate(rows / 16 * sizeof(int32_t));
  buffers.row_pairs = gpu.allocate(rows * sizeof(int32_t));
  buffers.pair_rows = gpu.allocate(pairs * sizeof(int32_t));
  buffers.grids = gpu.allocate(6 * sizeof(uint32_t));
  buffers.hidden = gpu.allocate(rows * layer.ffn_width * sizeof(uint16_t));
  buffers.routed = gpu.allocate(rows * layer.model_width * sizeof(float));
  gck::encode_moe_layer(gpu.encoder, pipelines, buffers, layer);
  gpu.finish();
} catch (const std::exception& error) {
  example::fail(error);
}
