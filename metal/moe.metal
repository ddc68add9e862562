// Routed experts for a prompt chunk: plan, fused gate/up GEMM, down GEMM, weighted combine.
// A pair is one (token, expert) route, numbered token * top_k + slot. A tile is 16 rows of one expert.
#include "arguments.h"
#include "moe_blocks.h"

// One threadgroup sorts the pairs by expert, pads each expert to whole tiles and publishes both GEMM grids.
// A pair whose expert is out of range gets no row, and so adds nothing to its token.
kernel void moe_plan(device const int* expert_ids [[buffer(0)]],
                     device int* tile_experts [[buffer(1)]],
                     device int* row_pairs [[buffer(2)]],
                     device int* pair_rows [[buffer(3)]],
                     device uint* grids [[buffer(4)]],
                     constant MoePlan& plan [[buffer(5)]],
                     uint tid [[thread_index_in_threadgroup]],
                     uint sg [[simdgroup_index_in_threadgroup]],
                     uint lane [[thread_index_in_simdgroup]]) {
  threadgroup atomic_int counts[MOE_MAX_EXPERTS];
  threadgroup int first_tiles[MOE_MAX_EXPERTS];

  for (int expert = int(tid); expert < MOE_MAX_EXPERTS; expert += MOE_PLAN_THREADS) {
    atomic_store_explicit(&counts[expert], 0, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int pair = int(tid); pair < plan.pairs; pair += MOE_PLAN_THREADS) {
    const int expert = expert_ids[pair];
    if (expert >= 0 && expert < plan.experts) {
      atomic_fetch_add_explicit(&counts[expert], 1, memory_order_relaxed);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  int total_tiles = 0;
  if (sg == 0) {
    for (int base = 0; base < plan.experts; base += SIMD_WIDTH) {
      const int count = atomic_load_explicit(&counts[base + int(lane)], memory_order_relaxed);
      const int tiles = (count + MOE_TILE_ROWS - 1) / MOE_TILE_ROWS;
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

  for (int expert = int(tid); expert < plan.experts; expert += MOE_PLAN_THREADS) {
    const int count = atomic_load_explicit(&counts[expert], memory_order_relaxed);
    const int tiles = (count + MOE_TILE_ROWS - 1) / MOE_TILE_ROWS;
    const int first = first_tiles[expert];
    for (int tile = 0; tile < tiles; ++tile) {
      tile_experts[first + tile] = expert;
    }
    for (int row = count; row < tiles * MOE_TILE_ROWS; ++row) {
      row_pairs[first * MOE_TILE_ROWS + row] = -1;
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  // Counting back down hands each pair a row. Their order varies from run to run; no result depends on it.
  for (int pair = int(tid); pair < plan.pairs; pair += MOE_PLAN_THREADS) {
    const int expert = expert_ids[pair];
    int row = -1;
    if (expert >= 0 && expert < plan.experts) {
      const int rank = atomic_fetch_sub_explicit(&counts[expert], 1, memory_order_relaxed) - 1;
      row = first_tiles[expert] * MOE_TILE_ROWS + rank;
      row_pairs[row] = pair;
    }
    pair_rows[pair] = row;
  }
}

// Dequantizes columns k..k+TK of TN weight rows, each `blocks` long, into rows of STRIDE halves.
template <typename Block, int TN, int TK, int STRIDE, int THREADS>
inline void stage_weights(threadgroup half4* staged, device const Block* rows, int blocks, int k, int tid) {
  constexpr int UNITS = TK / UNIT_WEIGHTS;
  static_assert(TK % UNIT_WEIGHTS == 0 && Block::WEIGHTS % TK == 0, "TK must be whole units and divide the block");
  static_assert(TN * UNITS % THREADS == 0, "every thread dequantizes the same number of units");
  UNROLL for (int step = 0; step < TN * UNITS; step += THREADS) {
    const int row = (step + tid) / UNITS;
    const int column = (step + tid) % UNITS * UNIT_WEIGHTS;
    const uint unit = uint((k + column) % Block::WEIGHTS / UNIT_WEIGHTS);
    dequantize(rows[row * blocks + k / Block::WEIGHTS], unit, staged + (row * STRIDE + column) / 4);
  }
}

// hidden[row] = silu(gate * x[token]) * (up * x[token]) for the rows of one tile. Padding rows get zeros.
template <typename Block, int TM, int TN, int TK, int SG>
kernel void moe_gate_up(device const Block* gate [[buffer(0)]],
                        device const Block* up [[buffer(1)]],
                        device const float4* x [[buffer(2)]],
                        device const int* tile_experts [[buffer(3)]],
                        device const int* row_pairs [[buffer(4)]],
                        device half* hidden [[buffer(5)]],
                        constant MoeGemmArgs& args [[buffer(6)]],
                        uint3 tg [[threadgroup_position_in_grid]],
                        uint tid [[thread_index_in_threadgroup]],
                        uint sg [[simdgroup_index_in_threadgroup]]) {
  constexpr int THREADS = SG * SIMD_WIDTH;
  constexpr int SN = TN / SG;
  constexpr int STRIDE = TK + 8;
  constexpr int THREADS_PER_ROW = THREADS / TM;
  static_assert(TM == MOE_TILE_ROWS, "the plan is made of 16-row tiles");
  static_assert(TN % (8 * SG) == 0, "each simdgroup needs whole 8 x 8 fragments");
  static_assert(THREADS % TM == 0 && TK % (4 * THREADS_PER_ROW) == 0, "threads share each input row evenly");
  threadgroup half4 x_block[TM * STRIDE / 4];
  threadgroup half4 gate_block[TN * STRIDE / 4];
  threadgroup half4 up_block[TN * STRIDE / 4];
  threadgroup float gate_sums[TM * TN];
  threadgroup float up_sums[TM * TN];

  const int row0 = int(tg.y) * TM;
  const int column0 = int(tg.x) * TN;
  const int blocks = args.depth / Block::WEIGHTS;
  const long first_block = (long(tile_experts[tg.y]) * args.width + column0) * blocks;

  // A thread gathers from the same token all along, so it looks the token up once.
  const int x_row = int(tid) / THREADS_PER_ROW;
  const int x_quad = int(tid) % THREADS_PER_ROW;
  const int pair = row_pairs[row0 + x_row];
  device const float4* token = x + long(max(pair, 0) / args.top_k) * (args.depth / 4);

  const int sn = int(sg) * SN;
  threadgroup const half* a = reinterpret_cast<threadgroup const half*>(x_block);
  threadgroup const half* gate_b = reinterpret_cast<threadgroup const half*>(gate_block) + sn * STRIDE;
  threadgroup const half* up_b = reinterpret_cast<threadgroup const half*>(up_block) + sn * STRIDE;
  SimdTile<TM / 8, SN / 8> gate_tile;
  SimdTile<TM / 8, SN / 8> up_tile;
  gate_tile.clear();
  up_tile.clear();
  for (int k = 0; k < args.depth; k += TK) {
    UNROLL for (int step = 0; step < TK / 4; step += THREADS_PER_ROW) {
      float4 values = float4(0.0f);
      if (pair >= 0) {
        values = token[k / 4 + step + x_quad];
      }
      x_block[x_row * (STRIDE / 4) + step + x_quad] = half4(values);
    }
    stage_weights<Block, TN, TK, STRIDE, THREADS>(gate_block, gate + first_block, blocks, k, int(tid));
    stage_weights<Block, TN, TK, STRIDE, THREADS>(up_block, up + first_block, blocks, k, int(tid));
    threadgroup_barrier(mem_flags::mem_threadgroup);
    gate_tile.template add_product<half, TK, true>(a, STRIDE, gate_b, STRIDE);
    up_tile.template add_product<half, TK, true>(a, STRIDE, up_b, STRIDE);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  UNROLL for (int i = 0; i < TM / 8; ++i) {
    UNROLL for (int j = 0; j < SN / 8; ++j) {
      simdgroup_store(gate_tile.sums[i][j], gate_sums + i * 8 * TN + sn + j * 8, ulong(TN));
      simdgroup_store(up_tile.sums[i][j], up_sums + i * 8 * TN + sn + j * 8, ulong(TN));
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  for (int at = int(tid); at < TM * TN; at += THREADS) {
    const float g = gate_sums[at];
    // The clamp keeps exp() finite, which fast math assumes.
    const float activation = g / (1.0f + exp(min(-g, 80.0f)));
    hidden[long(row0 + at / TN) * args.width + column0 + at % TN] = half(activation * up_sums[at]);
  }
}

// routed[row] = down * hidden[row] for the rows of one tile.
template <typename Block, int TM, int TN, int TK, int SG>
kernel void moe_down(device const Block* down [[buffer(0)]],
                     device const half4* hidden [[buffer(1)]],
                     device const int* tile_experts [[buffer(2)]],
                     device float* routed [[buffer(3)]],
                     constant MoeGemmArgs& args [[buffer(4)]],
                     uint3 tg [[threadgroup_position_in_grid]],
                     uint tid [[thread_index_in_threadgroup]],
                     uint sg [[simdgroup_index_in_threadgroup]]) {
  constexpr int THREADS = SG * SIMD_WIDTH;
  constexpr int SN = TN / SG;
  constexpr int STRIDE = TK + 8;
  static_assert(TM == MOE_TILE_ROWS, "the plan is made of 16-row tiles");
  static_assert(TN % (8 * SG) == 0, "each simdgroup needs whole 8 x 8 fragments");
  static_assert(TM * TK % (4 * THREADS) == 0, "every thread loads the same number of vectors");
  threadgroup half4 hidden_block[TM * STRIDE / 4];
  threadgroup half4 down_block[TN * STRIDE / 4];

  const int row0 = int(tg.y) * TM;
  const int column0 = int(tg.x) * TN;
  const int blocks = args.depth / Block::WEIGHTS;
  const int quads = args.depth / 4;
  device const Block* weights = down + (long(tile_experts[tg.y]) * args.width + column0) * blocks;
  device const half4* inputs = hidden + long(row0) * quads;

  const int sn = int(sg) * SN;
  threadgroup const half* a = reinterpret_cast<threadgroup const half*>(hidden_block);
  threadgroup const half* b = reinterpret_cast<threadgroup const half*>(down_block) + sn * STRIDE;
  SimdTile<TM / 8, SN / 8> tile;
  tile.clear();
  for (int k = 0; k < args.depth; k += TK) {
    UNROLL for (int step = 0; step < TM * TK / 4; step += THREADS) {
      const int row = (step + int(tid)) / (TK / 4);
      const int quad = (step + int(tid)) % (TK / 4);
      hidden_block[row * (STRIDE / 4) + quad] = inputs[row * quads + k / 4 + quad];
    }
    stage_weights<Block, TN, TK, STRIDE, THREADS>(down_block, weights, blocks, k, int(tid));
    threadgroup_barrier(mem_flags::mem_threadgroup);
    tile.template add_product<half, TK, true>(a, STRIDE, b, STRIDE);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  UNROLL for (int i = 0; i < TM / 8; ++i) {
    UNROLL for (int j = 0; j < SN / 8; ++j) {
      simdgroup_store(tile.sums[i][j], routed + long(row0 + i * 8) * args.width + column0 + sn + j * 8,
                      ulong(args.width));
    }
  }
}

// y[token] = sum over its pairs of route_weights[pair] * routed[row of the pair], always in slot order.
kernel void moe_combine(device const float4* routed [[buffer(0)]],
                        device const int* pair_rows [[buffer(1)]],
                        device const float* route_weights [[buffer(2)]],
                        device float4* y [[buffer(3)]],
                        constant MoeCombineArgs& args [[buffer(4)]],
                        uint3 tg [[threadgroup_position_in_grid]],
                        uint tid [[thread_index_in_threadgroup]]) {
  const int token = int(tg.y);
  const int quad = int(tg.x) * MOE_COMBINE_THREADS + int(tid);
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
#define MOE_GEMM(NAME, TYPE, TM, TN, TK, SG)                                    \
  template [[host_name(#NAME "_" #TYPE "_" #TM "_" #TN "_" #TK "_" #SG)]]       \
  kernel decltype(NAME<block_##TYPE, TM, TN, TK, SG>) NAME<block_##TYPE, TM, TN, TK, SG>;

MOE_GEMM(moe_gate_up, q4_k, 16, 16, 128, 2)
MOE_GEMM(moe_gate_up, q5_k, 16, 16, 128, 2)
MOE_GEMM(moe_gate_up, q6_k, 16, 16, 128, 2)
MOE_GEMM(moe_gate_up, q8_0, 16, 64, 32, 2)
MOE_GEMM(moe_gate_up, iq4_xs, 16, 64, 32, 2)
MOE_GEMM(moe_gate_up, iq4_nl, 16, 64, 16, 2)

MOE_GEMM(moe_down, q4_k, 16, 64, 32, 2)
MOE_GEMM(moe_down, q5_k, 16, 64, 32, 2)
MOE_GEMM(moe_down, q6_k, 16, 64, 32, 2)
MOE_GEMM(moe_down, q8_0, 16, 64, 32, 2)
MOE_GEMM(moe_down, iq4_xs, 16, 64, 32, 2)
MOE_GEMM(moe_down, iq4_nl, 16, 64, 32, 2)
