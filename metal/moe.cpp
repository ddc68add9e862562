#include "moe.h"

#include <algorithm>

#include "moe_args.h"

namespace gck {
namespace {

constexpr int kMaxTokens = 16384;
constexpr int kMaxTopK = 16;
constexpr int kMaxWidth = 65536;
constexpr int kGemmThreads = 64;
constexpr int kGateUpGridOffset = 0;
constexpr int kDownGridOffset = 3 * sizeof(uint32_t);
constexpr int kGridBytes = 6 * sizeof(uint32_t);

struct MoeFormat {
  const char* name;
  int block;  // Weights per block.
  int bytes;  // Of a block.
};

// The suffix is _TM_TN_TK_SG. It travels with its TN, so a grid cannot be sized for another tile.
struct MoeTile {
  const char* suffix;
  int tn;
};

MoeFormat format_of(MoeType type) {
  switch (type) {
    case MoeType::Q4_K: return {"q4_k", 256, 144};
    case MoeType::Q5_K: return {"q5_k", 256, 176};
    case MoeType::Q6_K: return {"q6_k", 256, 210};
    case MoeType::Q8_0: return {"q8_0", 32, 34};
    case MoeType::IQ4_XS: return {"iq4_xs", 256, 136};
    case MoeType::IQ4_NL: return {"iq4_nl", 32, 18};
  }
  throw std::invalid_argument("moe: weights must be Q4_K, Q5_K, Q6_K, Q8_0, IQ4_XS or IQ4_NL");
}

MoeTile gate_up_tile(MoeType type) {
  switch (type) {
    case MoeType::Q4_K:
    case MoeType::Q5_K:
    case MoeType::Q6_K: return {"_16_16_128_2", 16};
    case MoeType::Q8_0:
    case MoeType::IQ4_XS: return {"_16_64_32_2", 64};
    default: return {"_16_64_16_2", 64};
  }
}

MoeTile down_tile() {
  return {"_16_64_32_2", 64};
}

void refuse_unless_multiple(int width, int divisor, const char* width_name, const char* divisor_name) {
  if (width % divisor != 0) {
    throw std::invalid_argument(std::string("moe: the ") + width_name + " " + std::to_string(width) +
                                " is not a multiple of " + std::to_string(divisor) + ", the " + divisor_name);
  }
}

void validate_sizes(const MoeLayer& layer) {
  refuse_unless(layer.tokens >= 1 && layer.tokens <= kMaxTokens, "moe: tokens must be in 1..16384");
  refuse_unless(layer.experts >= 1 && layer.experts <= GCK_MOE_MAX_EXPERTS, "moe: experts must be in 1..512");
  refuse_unless(layer.top_k >= 1 && layer.top_k <= kMaxTopK, "moe: top_k must be in 1..16");
  refuse_unless(layer.model_width >= 1 && layer.model_width <= kMaxWidth, "moe: the model width must be in 1..65536");
  refuse_unless(layer.ffn_width >= 1 && layer.ffn_width <= kMaxWidth, "moe: the ffn width must be in 1..65536");
}

void validate_buffers(const MoeBuffers& buffers, const MoeLayer& layer) {
  const size_t activations = size_t(layer.tokens) * layer.model_width;
  const size_t pairs = size_t(layer.tokens) * layer.top_k;
  const size_t rows = moe_max_rows(layer);
  refuse_unless_fits(buffers.gate, moe_weight_bytes(layer, layer.gate_type), 4, "moe: gate");
  refuse_unless_fits(buffers.up, moe_weight_bytes(layer, layer.gate_type), 4, "moe: up");
  refuse_unless_fits(buffers.down, moe_weight_bytes(layer, layer.down_type), 4, "moe: down");
  refuse_unless_fits(buffers.x, activations * sizeof(float), 16, "moe: x");
  refuse_unless_fits(buffers.expert_ids, pairs * sizeof(int32_t), 4, "moe: expert_ids");
  refuse_unless_fits(buffers.route_weights, pairs * sizeof(float), 4, "moe: route_weights");
  refuse_unless_fits(buffers.y, activations * sizeof(float), 16, "moe: y");
  refuse_unless_fits(buffers.tile_experts, rows / GCK_MOE_TILE_ROWS * sizeof(int32_t), 4, "moe: tile_experts");
  refuse_unless_fits(buffers.row_pairs, rows * sizeof(int32_t), 4, "moe: row_pairs");
  refuse_unless_fits(buffers.pair_rows, pairs * sizeof(int32_t), 4, "moe: pair_rows");
  refuse_unless_fits(buffers.grids, kGridBytes, 4, "moe: grids");
  refuse_unless_fits(buffers.hidden, rows * layer.ffn_width * sizeof(uint16_t), 16, "moe: hidden");
  refuse_unless_fits(buffers.routed, rows * layer.model_width * sizeof(float), 16, "moe: routed");
}

}  // namespace

int moe_max_rows(const MoeLayer& layer) {
  validate_sizes(layer);
  const int pairs = layer.tokens * layer.top_k;
  const int padding = std::min(pairs, layer.experts) * (GCK_MOE_TILE_ROWS - 1);
  return (pairs + padding) / GCK_MOE_TILE_ROWS * GCK_MOE_TILE_ROWS;
}

size_t moe_weight_bytes(const MoeLayer& layer, MoeType type) {
  const MoeFormat format = format_of(type);
  return size_t(layer.experts) * layer.ffn_width * layer.model_width / format.block * format.bytes;
}

void encode_moe_layer(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MoeBuffers& buffers,
                      const MoeLayer& layer) {
  validate_sizes(layer);
  const MoeFormat gate_format = format_of(layer.gate_type);
  const MoeFormat down_format = format_of(layer.down_type);
  const MoeTile gate_up = gate_up_tile(layer.gate_type);
  const MoeTile down = down_tile();
  refuse_unless_multiple(layer.model_width, gate_format.block, "model width", "block of the gate/up weights");
  refuse_unless_multiple(layer.ffn_width, down_format.block, "ffn width", "block of the down weights");
  refuse_unless_multiple(layer.ffn_width, gate_up.tn, "ffn width", "width of the gate/up tile");
  refuse_unless_multiple(layer.model_width, down.tn, "model width", "width of the down tile");
  validate_buffers(buffers, layer);

  // A pipeline that does not build must not leave half a layer encoded.
  auto* plan_state = pipelines.get("gck_moe_plan");
  auto* gate_up_state = pipelines.get(std::string("gck_moe_gate_up_") + gate_format.name + gate_up.suffix);
  auto* down_state = pipelines.get(std::string("gck_moe_down_") + down_format.name + down.suffix);
  auto* combine_state = pipelines.get("gck_moe_combine");

  MoePlan plan;
  plan.gate_up_groups = layer.ffn_width / gate_up.tn;
  plan.down_groups = layer.model_width / down.tn;
  plan.pairs = layer.tokens * layer.top_k;
  plan.experts = layer.experts;
  encoder->setComputePipelineState(plan_state);
  bind_array(encoder, buffers.expert_ids, 0);
  bind_array(encoder, buffers.tile_experts, 1);
  bind_array(encoder, buffers.row_pairs, 2);
  bind_array(encoder, buffers.pair_rows, 3);
  bind_array(encoder, buffers.grids, 4);
  encoder->setBytes(&plan, sizeof(plan), 5);
  encoder->dispatchThreadgroups(MTL::Size(1, 1, 1), MTL::Size(GCK_MOE_PLAN_THREADS, 1, 1));
  encoder->memoryBarrier(MTL::BarrierScopeBuffers);

  const MoeGemmArgs gate_up_args{layer.model_width, layer.ffn_width, layer.top_k};
  encoder->setComputePipelineState(gate_up_state);
  bind_array(encoder, buffers.gate, 0);
  bind_array(encoder, buffers.up, 1);
  bind_array(encoder, buffers.x, 2);
  bind_array(encoder, buffers.tile_experts, 3);
  bind_array(encoder, buffers.row_pairs, 4);
  bind_array(encoder, buffers.hidden, 5);
  encoder->setBytes(&gate_up_args, sizeof(gate_up_args), 6);
  encoder->dispatchThreadgroups(buffers.grids.buffer, buffers.grids.offset + kGateUpGridOffset,
                                MTL::Size(kGemmThreads, 1, 1));
  encoder->memoryBarrier(MTL::BarrierScopeBuffers);

  const MoeGemmArgs down_args{layer.ffn_width, layer.model_width, layer.top_k};
  encoder->setComputePipelineState(down_state);
  bind_array(encoder, buffers.down, 0);
  bind_array(encoder, buffers.hidden, 1);
  bind_array(encoder, buffers.tile_experts, 2);
  bind_array(encoder, buffers.routed, 3);
  encoder->setBytes(&down_args, sizeof(down_args), 4);
  encoder->dispatchThreadgroups(buffers.grids.buffer, buffers.grids.offset + kDownGridOffset,
                                MTL::Size(kGemmThreads, 1, 1));
  encoder->memoryBarrier(MTL::BarrierScopeBuffers);

  const MoeCombineArgs combine_args{layer.model_width / 4, layer.top_k};
  encoder->setComputePipelineState(combine_state);
  bind_array(encoder, buffers.routed, 0);
  bind_array(encoder, buffers.pair_rows, 1);
  bind_array(encoder, buffers.route_weights, 2);
  bind_array(encoder, buffers.y, 3);
  encoder->setBytes(&combine_args, sizeof(combine_args), 4);
  const MTL::Size grid((combine_args.quads + GCK_MOE_COMBINE_THREADS - 1) / GCK_MOE_COMBINE_THREADS, layer.tokens, 1);
  encoder->dispatchThreadgroups(grid, MTL::Size(GCK_MOE_COMBINE_THREADS, 1, 1));
}

}  // namespace gck
