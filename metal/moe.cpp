#include "moe.h"

#include <algorithm>

#include "arguments.h"

namespace {

constexpr int kMaxTokens = 16384;
constexpr int kMaxTopK = 16;
constexpr int kMaxWidth = 65536;
constexpr int kGemmThreads = 64;
constexpr int kGateUpGridOffset = 0;
constexpr int kDownGridOffset = 3 * sizeof(uint32_t);

struct MoeFormat {
  const char* name;
  int block;  // Weights per block.
};

// The suffix is _TM_TN_TK_SG. It travels with its TN, so a grid cannot be sized for another tile.
struct MoeTile {
  const char* suffix;
  int tn;
};

MoeFormat format_of(MoeType type) {
  switch (type) {
    case MoeType::Q4_K: return {"q4_k", 256};
    case MoeType::Q5_K: return {"q5_k", 256};
    case MoeType::Q6_K: return {"q6_k", 256};
    case MoeType::Q8_0: return {"q8_0", 32};
    case MoeType::IQ4_XS: return {"iq4_xs", 256};
    case MoeType::IQ4_NL: return {"iq4_nl", 32};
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

void require_multiple(int width, int divisor, const char* width_name, const char* divisor_name) {
  if (width % divisor != 0) {
    throw std::invalid_argument(std::string("moe: the ") + width_name + " " + std::to_string(width) +
                                " is not a multiple of " + std::to_string(divisor) + ", the " + divisor_name);
  }
}

void validate_sizes(const MoeLayer& layer) {
  require(layer.tokens >= 1 && layer.tokens <= kMaxTokens, "moe: tokens must be in 1..16384");
  require(layer.experts >= 1 && layer.experts <= MOE_MAX_EXPERTS, "moe: experts must be in 1..512");
  require(layer.top_k >= 1 && layer.top_k <= kMaxTopK, "moe: top_k must be in 1..16");
  require(layer.model_width >= 1 && layer.model_width <= kMaxWidth, "moe: the model width must be in 1..65536");
  require(layer.ffn_width >= 1 && layer.ffn_width <= kMaxWidth, "moe: the ffn width must be in 1..65536");
}

}  // namespace

int moe_max_rows(const MoeLayer& layer) {
  validate_sizes(layer);
  const int pairs = layer.tokens * layer.top_k;
  const int padding = std::min(pairs, layer.experts) * (MOE_TILE_ROWS - 1);
  return (pairs + padding) / MOE_TILE_ROWS * MOE_TILE_ROWS;
}

void encode_moe_layer(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const MoeBuffers& buffers,
                      const MoeLayer& layer) {
  validate_sizes(layer);
  const MoeFormat gate_format = format_of(layer.gate_type);
  const MoeFormat down_format = format_of(layer.down_type);
  const MoeTile gate_up = gate_up_tile(layer.gate_type);
  const MoeTile down = down_tile();
  require_multiple(layer.model_width, gate_format.block, "model width", "block of the gate/up weights");
  require_multiple(layer.ffn_width, down_format.block, "ffn width", "block of the down weights");
  require_multiple(layer.ffn_width, gate_up.tn, "ffn width", "width of the gate/up tile");
  require_multiple(layer.model_width, down.tn, "model width", "width of the down tile");

  MoePlan plan;
  plan.gate_up_groups = layer.ffn_width / gate_up.tn;
  plan.down_groups = layer.model_width / down.tn;
  plan.pairs = layer.tokens * layer.top_k;
  plan.experts = layer.experts;
  encoder->setComputePipelineState(pipelines.get("moe_plan"));
  encoder->setBuffer(buffers.expert_ids, 0, 0);
  encoder->setBuffer(buffers.tile_experts, 0, 1);
  encoder->setBuffer(buffers.row_pairs, 0, 2);
  encoder->setBuffer(buffers.pair_rows, 0, 3);
  encoder->setBuffer(buffers.grids, 0, 4);
  encoder->setBytes(&plan, sizeof(plan), 5);
  encoder->dispatchThreadgroups(MTL::Size(1, 1, 1), MTL::Size(MOE_PLAN_THREADS, 1, 1));

  const MoeGemmArgs gate_up_args{layer.model_width, layer.ffn_width, layer.top_k};
  encoder->setComputePipelineState(pipelines.get(std::string("moe_gate_up_") + gate_format.name + gate_up.suffix));
  encoder->setBuffer(buffers.gate, 0, 0);
  encoder->setBuffer(buffers.up, 0, 1);
  encoder->setBuffer(buffers.x, 0, 2);
  encoder->setBuffer(buffers.tile_experts, 0, 3);
  encoder->setBuffer(buffers.row_pairs, 0, 4);
  encoder->setBuffer(buffers.hidden, 0, 5);
  encoder->setBytes(&gate_up_args, sizeof(gate_up_args), 6);
  encoder->dispatchThreadgroups(buffers.grids, kGateUpGridOffset, MTL::Size(kGemmThreads, 1, 1));

  const MoeGemmArgs down_args{layer.ffn_width, layer.model_width, layer.top_k};
  encoder->setComputePipelineState(pipelines.get(std::string("moe_down_") + down_format.name + down.suffix));
  encoder->setBuffer(buffers.down, 0, 0);
  encoder->setBuffer(buffers.hidden, 0, 1);
  encoder->setBuffer(buffers.tile_experts, 0, 2);
  encoder->setBuffer(buffers.routed, 0, 3);
  encoder->setBytes(&down_args, sizeof(down_args), 4);
  encoder->dispatchThreadgroups(buffers.grids, kDownGridOffset, MTL::Size(kGemmThreads, 1, 1));

  const MoeCombineArgs combine_args{layer.model_width / 4, layer.top_k};
  encoder->setComputePipelineState(pipelines.get("moe_combine"));
  encoder->setBuffer(buffers.routed, 0, 0);
  encoder->setBuffer(buffers.pair_rows, 0, 1);
  encoder->setBuffer(buffers.route_weights, 0, 2);
  encoder->setBuffer(buffers.y, 0, 3);
  encoder->setBytes(&combine_args, sizeof(combine_args), 4);
  const MTL::Size grid((combine_args.quads + MOE_COMBINE_THREADS - 1) / MOE_COMBINE_THREADS, layer.tokens, 1);
  encoder->dispatchThreadgroups(grid, MTL::Size(MOE_COMBINE_THREADS, 1, 1));
}
