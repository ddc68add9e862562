#include "qmm.h"

#include "arguments.h"

namespace {

// The kernels keep offsets within one tile in 32 bits, which these bounds allow.
constexpr int kMaxExtent = 1 << 20;
constexpr int kMaxBatch = 4096;

struct QmmTile {
  int bm;
  int bn;
};

constexpr QmmTile kDefaultTile{32, 32};
constexpr QmmTile kShortTile{16, 32};
constexpr QmmTile kLargeTile{128, 64};

// Every answer has an instantiation at the end of qmm.metal, and every instantiation is an answer.
QmmTile pick_tile(const QmmShape& shape) {
  if (shape.default_tile_only) return kDefaultTile;
  if (shape.M <= 16) return kShortTile;
  const bool has_large_tile = shape.transposed && shape.type != QmmType::Float &&
                              (shape.group == 32 || shape.group == 64) && (shape.bits == 4 || shape.bits == 8);
  if (shape.M >= 4096 && has_large_tile) return kLargeTile;
  return kDefaultTile;
}

const char* type_name(QmmType type) {
  switch (type) {
    case QmmType::Float: return "float";
    case QmmType::Half: return "half";
    case QmmType::Bfloat: return "bfloat";
  }
  throw std::invalid_argument("qmm: the type must be float, half or bfloat");
}

void validate(const QmmShape& shape) {
  require(shape.M >= 1 && shape.M <= kMaxExtent, "qmm: M must be in 1..1048576");
  require(shape.N >= 1 && shape.N <= kMaxExtent, "qmm: N must be in 1..1048576");
  require(shape.K >= 1 && shape.K <= kMaxExtent, "qmm: K must be in 1..1048576");
  require(shape.batch >= 1 && shape.batch <= kMaxBatch, "qmm: the batch must be in 1..4096");
  require(shape.group == 32 || shape.group == 64 || shape.group == 128, "qmm: the group must be 32, 64 or 128");
  require((shape.bits >= 2 && shape.bits <= 6) || shape.bits == 8, "qmm: bits must be 2, 3, 4, 5, 6 or 8");
  if (shape.transposed) {
    require(shape.K % shape.group == 0, "qmm: K must be a multiple of the group for transposed weights");
  } else {
    require(shape.N % shape.group == 0, "qmm: N must be a multiple of the group for untransposed weights");
  }
}

}  // namespace

void encode_qmm(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const QmmBuffers& buffers,
                const QmmShape& shape) {
  validate(shape);
  const QmmTile tile = pick_tile(shape);

  std::string name = shape.transposed ? "qmm_t_" : "qmm_n_";
  name += type_name(shape.type);
  name += "_gs" + std::to_string(shape.group) + "_b" + std::to_string(shape.bits);
  name += "_bm" + std::to_string(tile.bm) + "_bn" + std::to_string(tile.bn);
  if (shape.transposed) {
    const bool aligned = shape.N % tile.bn == 0;
    name += aligned ? "_alN_true" : "_alN_false";
  }

  const QmmArgs args{shape.M, shape.N, shape.K, shape.batched_weights ? 1 : 0};
  encoder->setComputePipelineState(pipelines.get(name));
  encoder->setBuffer(buffers.w, 0, 0);
  encoder->setBuffer(buffers.scales, 0, 1);
  encoder->setBuffer(buffers.biases, 0, 2);
  encoder->setBuffer(buffers.x, 0, 3);
  encoder->setBuffer(buffers.y, 0, 4);
  encoder->setBytes(&args, sizeof(args), 5);
  const MTL::Size grid((shape.N + tile.bn - 1) / tile.bn, (shape.M + tile.bm - 1) / tile.bm, shape.batch);
  encoder->dispatchThreadgroups(grid, MTL::Size(32, 2, 2));
}
