// Routed experts for a prompt chunk: plan, fused gate/up GEMM, down GEMM, weighted combine.
// A pair is one (token, expert) route, numbered token * top_k + slot. A tile is 16 rows of one expert.
#include "moe_args.h"
#include "moe_blocks.h"
#include "simd_tile.h"

// One threadgroup sorts the pairs by expert, pads each expert to whole tiles and publishes both GEMM grids.
// A pair whose expert is out of range gets no row, and so adds nothing to its token.
kernel void gck_moe_plan(device const int* expert_ids [[buffer(0)]],
                         device int* tile_experts [[buffer(1)]],
                         device int* row_pairs [[buffer(2)]],
                         device int* pair_rows [[buffer(3)]],
                         device uint* grids [[buffer(4)]],
                         constant gck::MoePlan& plan [[buffer(5)]],
                         uint tid [[thread_index_in_threadgroup]],
                         uint sg [[simdgroup_index_in_threadgroup]],
                         uint lane [[thread_index_in_simdgroup]]) {
  threadgroup atomic_int counts[GCK_MOE_MAX_EXPERTS];
  threadgroup int first_tiles[GCK_MOE_MAX_EXPERTS];

  for (int expert = int(tid); expert < GCK_MOE_MAX_EXPERTS; expert += GCK_MOE_PLAN_THREADS) {
    atomic_store_explicit(&counts[expert], 0, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int pair = int(tid); pair < plan.pairs; pair += GCK_MOE_PLAN_THREADS) {
    const int expert = expert_ids[pair];
    if (expert >= 0 && expert < plan.experts) {
      atomic_fetch_add_explicit(&counts[expert], 1, memory_order_relaxed);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  int total_tiles = 0;
  if (sg == 0) {
    for (int base = 0; base < plan.experts; base += GCK_SIMD_WIDTH) {
      const int count = atomic_load_explicit(&counts[base + int(lane)], memory_order_relaxed);
      const int tiles = (count + GCK_MOE_TILE_ROWS - 1) / GCK_MOE_TILE_ROWS;
      first_tiles[base + int(lane)] = total_tiles + simd_prefix_exclusive_sum(tiles);
      total_tiles += simd_sum(tiles);
    }
  }
  if (tid == 0) {
    grids[0] = plan.gate_up_groups;
    grids[1] = uint(total_tiles);
    grids[2] = 1;
    grids[3] = plan.down_groups;
    grids[4] = uint(total_tiles);
    grids[5] = 1;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int expert = int(tid); expert < plan.experts; expert += GCK_MOE_PLAN_THREADS) {
    const int count = atomic_load_explicit(&counts[expert], memory_order_relaxed);
    const int tiles = (count + GCK_MOE_TILE_ROWS - 1) / GCK_MOE_TILE_ROWS;
    const int first = first_tiles[expert];
    for (int tile = 0; tile < tiles; ++tile) {
      tile_experts[first + tile] = expert;
    }
    for (int row = count; row < tiles * GCK_MOE_TILE_ROWS; ++row) {
      row_pairs[first * GCK_MOE_TILE_ROWS + row] = -1;
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  // Counting back down hands each pair a row. Their order varies from run to run; no result depends on it.
  for (int pair = int(tid); pair < plan.pairs; pair += GCK_MOE_PLAN_THREADS) {
    const int expert = expert_ids[pair];
    int row = -1;
    if (expert >= 0 && expert < plan.experts) {
      const int rank = atomic_fetch_sub_explicit(&counts[expert], 1, memory_order_relaxed) - 1;
      row = first_tiles[expert] * GCK_MOE_TILE_ROWS + rank;
      row_pairs[row] = pair;
    }
    pair_rows[pair] = row;
  }
}

namespace gck {

// A staged block of ROWS rows is cut into strips eight columns wide. Each fragment is then 128 consecutive bytes,
// which covers the memory banks evenly without padding. Returns the place of a row's columns 4 quad..4 quad + 3.
template <int ROWS>
inline int strip_index(int row, int quad) {
  return (quad / 2 * ROWS + row) * 2 + quad % 2;
}

template <int ROWS>
inline Staged<half> strips_from(threadgroup const half4* block, int row) {
  return Staged<half>{reinterpret_cast<threadgroup const half*>(block) + row * 8, 8, 64, ROWS * 8};
}

// Dequantizes columns k..k+TK of TN weight rows, each `blocks` long, into strips of ROWS rows.
template <typename Block, int TN, int TK, int ROWS, int THREADS>
inline void stage_weights(threadgroup half4* staged, int row0, device const Block* rows, int blocks, int k, int tid) {
  constexpr int UNITS = TK / GCK_UNIT_WEIGHTS;
  static_assert(TK % GCK_UNIT_WEIGHTS == 0 && Block::WEIGHTS % TK == 0, "TK must be whole units and divide the block");
  static_assert(TN * UNITS % THREADS == 0, "every thread dequantizes the same number of units");
  GCK_UNROLL for (int step = 0; step < TN * UNITS; step += THREADS) {
    const int row = (step + tid) % TN;
    const int unit = (step + tid) / TN;
    half4 weights[GCK_UNIT_WEIGHTS / 4];
    dequantize(rows[row * blocks + k / Block::WEIGHTS], uint(k % Block::WEIGHTS / GCK_UNIT_WEIGHTS + unit), weights);
    GCK_UNROLL for (int i = 0; i < GCK_UNIT_WEIGHTS / 4; ++i) {
      staged[strip_index<ROWS>(row0 + row, unit * (GCK_UNIT_WEIGHTS / 4) + i)] = weights[i];
    }
  }
}

}  // namespace gck

// hidden[row] = silu(gate * x[token]) * (up * x[token]) for the rows of one tile. Padding rows get zeros.
template <typename Block, int TM, int TN, int TK, int SG>
kernel void gck_moe_gate_up(device const Block* gate [[buffer(0)]],
                            device const Block* up [[buffer(1)]],
                            device const float4* x [[buffer(2)]],
                            device const int* tile_experts [[buffer(3)]],
                            device const int* row_pairs [[buffer(4)]],
                            device half* hidden [[buffer(5)]],
                            constant gck::MoeGemmArgs& args [[buffer(6)]],
                            uint3 tg [[threadgroup_position_in_grid]],
                            uint tid [[thread_index_in_threadgroup]],
                            uint sg [[simdgroup_index_in_threadgroup]],
                            uint lane [[thread_index_in_simdgroup]]) {
  constexpr int THREADS = SG * GCK_SIMD_WIDTH;
  constexpr int ACROSS = TN / SG / 8;
  constexpr int THREADS_PER_ROW = THREADS / TM;
  static_assert(TM == GCK_MOE_TILE_ROWS, "the plan is made of 16-row tiles");
  static_assert(TN % (8 * SG) == 0, "each simdgroup needs whole 8 x 8 fragments");
  static_assert(THREADS % TM == 0 && TK % (4 * THREADS_PER_ROW) == 0, "threads share each input row evenly");
  threadgroup half4 x_block[TM * TK / 4];
  threadgroup half4 w_block[2 * TN * TK / 4];  // TN rows of gate, then TN of up.

  const int row0 = int(tg.y) * TM;
  const int column0 = int(tg.x) * TN;
  const int blocks = args.depth / Block::WEIGHTS;
  const long first_block = (long(tile_experts[tg.y]) * args.width + column0) * blocks;

  // A thread gathers from the same token all along, so it looks the token up once.
  const int x_row = int(tid) / THREADS_PER_ROW;
  const int x_quad = int(tid) % THREADS_PER_ROW;
  const int pair = row_pairs[row0 + x_row];
  device const float4* token = x + long(max(pair, 0) / args.top_k) * (args.depth / 4);

  // A simdgroup takes every SG-th fragment of w_block, so it gets gate and up for the same columns in one product.
  const gck::Staged<half> a = gck::strips_from<TM>(x_block, 0);
  gck::Staged<half> b = gck::strips_from<2 * TN>(w_block, int(sg) * 8);
  b.across *= SG;
  gck::SimdTile<TM / 8, 2 * ACROSS> tile;
  tile.clear();
  for (int k = 0; k < args.depth; k += TK) {
    GCK_UNROLL for (int step = 0; step < TK / 4; step += THREADS_PER_ROW) {
      float4 values = float4(0.0f);
      if (pair >= 0) {
        values = token[k / 4 + step + x_quad];
      }
      x_block[gck::strip_index<TM>(x_row, step + x_quad)] = half4(values);
    }
    gck::stage_weights<Block, TN, TK, 2 * TN, THREADS>(w_block, 0, gate + first_block, blocks, k, int(tid));
    gck::stage_weights<Block, TN, TK, 2 * TN, THREADS>(w_block, TN, up + first_block, blocks, k, int(tid));
    threadgroup_barrier(mem_flags::mem_threadgroup);
    tile.template add_product<half, TK, true>(a, b);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  // A lane holds the gate and the up sum of the same outputs, so they meet in registers.
  GCK_UNROLL for (int i = 0; i < TM / 8; ++i) {
    const int row = row0 + i * 8 + gck::fragment_row(int(lane));
    GCK_UNROLL for (int j = 0; j < ACROSS; ++j) {
      const int column = column0 + (j * SG + int(sg)) * 8 + gck::fragment_column(int(lane));
      const float2 gates = tile.own_sums(i, j);
      const float2 ups = tile.own_sums(i, ACROSS + j);
      GCK_UNROLL for (int e = 0; e < 2; ++e) {
        // The clamp keeps exp() finite, which fast math assumes.
        const float activation = gates[e] / (1.0f + exp(min(-gates[e], 80.0f)));
        hidden[long(row) * args.width + column + e] = half(activation * ups[e]);
      }
    }
  }
}

// routed[row] = down * hidden[row] for the rows of one tile.
template <typename Block, int TM, int TN, int TK, int SG>
kernel void gck_moe_down(device const Block* down [[buffer(0)]],
                         device const half4* hidden [[buffer(1)]],
                         device const int* tile_experts [[buffer(2)]],
                         device float* routed [[buffer(3)]],
                         constant gck::MoeGemmArgs& args [[buffer(4)]],
                         uint3 tg [[threadgroup_position_in_grid]],
                         uint tid [[thread_index_in_threadgroup]],
                         uint sg [[simdgroup_index_in_threadgroup]]) {
  constexpr int THREADS = SG * GCK_SIMD_WIDTH;
  constexpr int SN = TN / SG;
  static_assert(TM == GCK_MOE_TILE_ROWS, "the plan is made of 16-row tiles");
  static_assert(TN % (8 * SG) == 0, "each simdgroup needs whole 8 x 8 fragments");
  static_assert(TM * TK % (4 * THREADS) == 0, "every thread loads the same number of vectors");
  threadgroup half4 hidden_block[TM * TK / 4];
  threadgroup half4 down_block[TN * TK / 4];

  const int row0 = int(tg.y) * TM;
  const int column0 = int(tg.x) * TN;
  const int blocks = args.depth / Block::WEIGHTS;
  const int quads = args.depth / 4;
  device const Block* weights = down + (long(tile_experts[tg.y]) * args.width + column0) * blocks;
  device const half4* inputs = hidden + long(row0) * quads;

  const int sn = int(sg) * SN;
  const gck::Staged<half> a = gck::strips_from<TM>(hidden_block, 0);
  const gck::Staged<half> b = gck::strips_from<TN>(down_block, sn);
  gck::SimdTile<TM / 8, SN / 8> tile;
  tile.clear();
  for (int k = 0; k < args.depth; k += TK) {
    GCK_UNROLL for (int step = 0; step < TM * TK / 4; step += THREADS) {
      const int row = (step + int(tid)) / (TK / 4);
      const int quad = (step + int(tid)) % (TK / 4);
      hidden_block[gck::strip_index<TM>(row, quad)] = inputs[row * quads + k / 4 + quad];
    }
    gck::stage_weights<Block, TN, TK, TN, THREADS>(down_block, 0, weights, blocks, k, int(tid));
    threadgroup_barrier(mem_flags::mem_threadgroup);
    tile.template add_product<half, TK, true>(a, b);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  GCK_UNROLL for (int i = 0; i < TM / 8; ++i) {
    GCK_UNROLL for (int j = 0; j < SN / 8; ++j) {
      simdgroup_store(tile.sums[i][j], routed + long(row0 + i * 8) * args.width + column0 + sn + j * 8,
                      ulong(args.width));
    }
  }
}

// y[token] = sum over its pairs of route_weights[pair] * routed[row of the pair], always in slot order.
kernel void gck_moe_combine(device const float4* routed [[buffer(0)]],
                            device const int* pair_rows [[buffer(1)]],
                            device const float* route_weights [[buffer(2)]],
                            device float4* y [[buffer(3)]],
                            constant gck::MoeCombineArgs& args [[buffer(4)]],
                            uint3 tg [[threadgroup_position_in_grid]],
                            uint tid [[thread_index_in_threadgroup]]) {
  const int token = int(tg.y);
  const int quad = int(tg.x) * GCK_MOE_COMBINE_THREADS + int(tid);
  if (quad >= args.quads) {
    return;
  }
  float4 sum = float4(0.0f);
  for (int slot = 0; slot < args.top_k; ++slot) {
    const int pair = token * args.top_k + slot;
    const int row = pair_rows[pair];
    if (row >= 0) {
      sum += routed[long(row) * args.quads + quad] * route_weights[pair];
    }
  }
  y[long(token) * args.quads + quad] = sum;
}

// These lists are exactly the rows of gate_up_tile() and down_tile() in moe.cpp.
#define GCK_MOE_GEMM(NAME, TYPE, BLOCK, TM, TN, TK, SG)                   \
  template [[host_name(#NAME "_" #TYPE "_" #TM "_" #TN "_" #TK "_" #SG)]] \
  kernel decltype(NAME<gck::BLOCK, TM, TN, TK, SG>) NAME<gck::BLOCK, TM, TN, TK, SG>;

GCK_MOE_GEMM(gck_moe_gate_up, q4_k, BlockQ4_K, 16, 16, 128, 2)
GCK_MOE_GEMM(gck_moe_gate_up, q5_k, BlockQ5_K, 16, 16, 128, 2)
GCK_MOE_GEMM(gck_moe_gate_up, q6_k, BlockQ6_K, 16, 16, 128, 2)
GCK_MOE_GEMM(gck_moe_gate_up, q8_0, BlockQ8_0, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_gate_up, iq4_xs, BlockIQ4_XS, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_gate_up, iq4_nl, BlockIQ4_NL, 16, 64, 16, 2)

GCK_MOE_GEMM(gck_moe_down, q4_k, BlockQ4_K, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_down, q5_k, BlockQ5_K, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_down, q6_k, BlockQ6_K, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_down, q8_0, BlockQ8_0, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_down, iq4_xs, BlockIQ4_XS, 16, 64, 32, 2)
GCK_MOE_GEMM(gck_moe_down, iq4_nl, BlockIQ4_NL, 16, 64, 32, 2)
