#include "qmm.h"

#include "qmm_args.h"

namespace gck {
namespace {

// The kernels keep offsets within one tile in 32 bits, which these bounds allow.
constexpr int kMaxExtent = 1 << 20;
constexpr int kMaxBatch = 4096;

struct QmmTile {
  int bm;
  int bn;
};

constexpr QmmTile kDefaultTile{32, 32};
constexpr QmmTile kVectorTile{1, 16};
constexpr QmmTile kShortTile{16, 32};
constexpr QmmTile kLargeTile{128, 64};

// Every answer has an instantiation at the end of qmm.metal, and every instantiation is an answer.
QmmTile pick_tile(const QmmShape& shape) {
  if (shape.default_tile_only) return kDefaultTile;
  if (shape.M == 1 && shape.transposed) return kVectorTile;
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
  refuse_unless(shape.M >= 1 && shape.M <= kMaxExtent, "qmm: M must be in 1..1048576");
  refuse_unless(shape.N >= 1 && shape.N <= kMaxExtent, "qmm: N must be in 1..1048576");
  refuse_unless(shape.K >= 1 && shape.K <= kMaxExtent, "qmm: K must be in 1..1048576");
  refuse_unless(shape.batch >= 1 && shape.batch <= kMaxBatch, "qmm: the batch must be in 1..4096");
  refuse_unless(shape.group == 32 || shape.group == 64 || shape.group == 128, "qmm: the group must be 32, 64 or 128");
  refuse_unless((shape.bits >= 2 && shape.bits <= 6) || shape.bits == 8, "qmm: bits must be 2, 3, 4, 5, 6 or 8");
  if (shape.transposed) {
    refuse_unless(shape.K % shape.group == 0, "qmm: K must be a multiple of the group for transposed weights");
  } else {
    refuse_unless(shape.N % shape.group == 0, "qmm: N must be a multiple of the group for untransposed weights");
  }
}

void validate_buffers(const QmmBuffers& buffers, const QmmShape& shape) {
  const size_t element = shape.type == QmmType::Float ? 4 : 2;
  const size_t weights = size_t(shape.batched_weights ? shape.batch : 1) * shape.N * shape.K;
  const size_t rows = size_t(shape.batch) * shape.M;
  refuse_unless_fits(buffers.w, weights / 8 * shape.bits, 8, "qmm: w");
  refuse_unless_fits(buffers.scales, weights / shape.group * element, element, "qmm: scales");
  refuse_unless_fits(buffers.biases, weights / shape.group * element, element, "qmm: biases");
  refuse_unless_fits(buffers.x, rows * shape.K * element, 4 * element, "qmm: x");
  refuse_unless_fits(buffers.y, rows * shape.N * element, element, "qmm: y");
}

}  // namespace

void encode_qmm(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines, const QmmBuffers& buffers,
                const QmmShape& shape) {
  validate(shape);
  validate_buffers(buffers, shape);
  const QmmTile tile = pick_tile(shape);

  const bool vector = tile.bm == kVectorTile.bm;
  std::string name = vector ? "gck_qmv_" : shape.transposed ? "gck_qmm_t_" : "gck_qmm_n_";
  name += type_name(shape.type);
  name += "_gs" + std::to_string(shape.group) + "_b" + std::to_string(shape.bits);
  name += "_bm" + std::to_string(tile.bm) + "_bn" + std::to_string(tile.bn);
  if (shape.transposed && !vector) {
    const bool aligned = shape.N % tile.bn == 0;
    name += aligned ? "_alN_true" : "_alN_false";
  }

  const QmmArgs args{shape.M, shape.N, shape.K, shape.batched_weights ? 1 : 0};
  encoder->setComputePipelineState(pipelines.get(name));
  bind_array(encoder, buffers.w, 0);
  bind_array(encoder, buffers.scales, 1);
  bind_array(encoder, buffers.biases, 2);
  bind_array(encoder, buffers.x, 3);
  bind_array(encoder, buffers.y, 4);
  encoder->setBytes(&args, sizeof(args), 5);
  const MTL::Size grid((shape.N + tile.bn - 1) / tile.bn, (shape.M + tile.bm - 1) / tile.bm, shape.batch);
  encoder->dispatchThreadgroups(grid, MTL::Size(32, 2, 2));
}

}  // namespace gck
