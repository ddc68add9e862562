// GGUF weight blocks. dequantize() expands one unit, which is sixteen consecutive weights of a block.
// Blocks of 18, 34 and 210 bytes are only two-byte aligned, so their codes are packed vectors.
#pragma once

#include "simd.h"

#define GCK_UNIT_WEIGHTS 16

namespace gck {

struct BlockQ8_0 {
  static constant constexpr int WEIGHTS = 32;
  half scale;
  packed_char4 codes[8];
};

struct BlockIQ4_NL {
  static constant constexpr int WEIGHTS = 32;
  half scale;
  packed_uchar4 codes[4];
};

struct BlockIQ4_XS {
  static constant constexpr int WEIGHTS = 256;
  half scale;
  ushort factors_high;
  uint factors_low;
  uchar4 codes[32];
};

struct BlockQ4_K {
  static constant constexpr int WEIGHTS = 256;
  half scale;
  half offset;
  uchar factors[12];
  uchar4 codes[32];
};

struct BlockQ5_K {
  static constant constexpr int WEIGHTS = 256;
  half scale;
  half offset;
  uchar factors[12];
  uchar4 fifth_bits[8];
  uchar4 codes[32];
};

struct BlockQ6_K {
  static constant constexpr int WEIGHTS = 256;
  packed_uchar4 codes[32];
  packed_uchar4 top_bits[16];
  char factors[16];
  half scale;
};

static_assert(sizeof(BlockQ8_0) == 34 && sizeof(BlockIQ4_NL) == 18 && sizeof(BlockIQ4_XS) == 136, "GGUF layout");
static_assert(sizeof(BlockQ4_K) == 144 && sizeof(BlockQ5_K) == 176 && sizeof(BlockQ6_K) == 210, "GGUF layout");

constant float kIq4Levels[16] = {-127.0f, -104.0f, -83.0f, -65.0f, -49.0f, -35.0f, -22.0f, -10.0f,
                                 1.0f,    13.0f,   25.0f,  38.0f,  53.0f,  69.0f,  89.0f,  113.0f};

inline uint4 bit_field(uchar4 bytes, uint shift, uint mask) {
  return (uint4(bytes) >> shift) & mask;
}

inline float4 iq4_levels(uint4 codes) {
  return float4(kIq4Levels[codes.x], kIq4Levels[codes.y], kIq4Levels[codes.z], kIq4Levels[codes.w]);
}

// The six-bit factors of a K-quant's scale (x) and offset (y) for one of its eight parts of 32 weights.
inline float2 part_factors(device const uchar* factors, uint part) {
  const uint first = factors[part % 4];
  const uint second = factors[part % 4 + 4];
  if (part < 4) {
    return float2(float(first & 63), float(second & 63));
  }
  const uint nibbles = factors[part + 4];
  return float2(float((nibbles & 15) | (first >> 6 << 4)), float((nibbles >> 4) | (second >> 6 << 4)));
}

inline void dequantize(device const BlockQ8_0& block, uint unit, thread half4* out) {
  const float scale = float(block.scale);
  GCK_UNROLL for (uint i = 0; i < 4; ++i) {
    out[i] = half4(float4(char4(block.codes[unit * 4 + i])) * scale);
  }
}

inline void dequantize(device const BlockIQ4_NL& block, uint unit, thread half4* out) {
  const float scale = float(block.scale);
  GCK_UNROLL for (uint i = 0; i < 4; ++i) {
    out[i] = half4(iq4_levels(bit_field(uchar4(block.codes[i]), unit * 4, 15)) * scale);
  }
}

inline void dequantize(device const BlockIQ4_XS& block, uint unit, thread half4* out) {
  const uint part = unit / 2;
  const uint factor = ((block.factors_low >> (4 * part)) & 15) | (((uint(block.factors_high) >> (2 * part)) & 3) << 4);
  const float scale = float(block.scale) * (float(factor) - 32.0f);
  GCK_UNROLL for (uint i = 0; i < 4; ++i) {
    out[i] = half4(iq4_levels(bit_field(block.codes[part * 4 + i], unit % 2 * 4, 15)) * scale);
  }
}

inline void dequantize(device const BlockQ4_K& block, uint unit, thread half4* out) {
  const uint part = unit / 2;
  const float2 affine = part_factors(block.factors, part) * float2(float(block.scale), float(block.offset));
  GCK_UNROLL for (uint i = 0; i < 4; ++i) {
    const uint4 codes = bit_field(block.codes[part / 2 * 8 + unit % 2 * 4 + i], part % 2 * 4, 15);
    out[i] = half4(fma(float4(codes), float4(affine.x), float4(-affine.y)));
  }
}

inline void dequantize(device const BlockQ5_K& block, uint unit, thread half4* out) {
  const uint part = unit / 2;
  const float2 affine = part_factors(block.factors, part) * float2(float(block.scale), float(block.offset));
  GCK_UNROLL for (uint i = 0; i < 4; ++i) {
    const uint4 low = bit_field(block.codes[part / 2 * 8 + unit % 2 * 4 + i], part % 2 * 4, 15);
    const uint4 high = bit_field(block.fifth_bits[unit % 2 * 4 + i], part, 1);
    out[i] = half4(fma(float4(low | (high << 4u)), float4(affine.x), float4(-affine.y)));
  }
}

inline void dequantize(device const BlockQ6_K& block, uint unit, thread half4* out) {
  const uint side = unit / 8;
  const uint part = unit % 8 / 2;
  const float scale = float(block.scale) * float(block.factors[unit]);
  GCK_UNROLL for (uint i = 0; i < 4; ++i) {
    const uint4 low = bit_field(uchar4(block.codes[side * 16 + unit % 4 * 4 + i]), part / 2 * 4, 15);
    const uint4 high = bit_field(uchar4(block.top_bits[side * 8 + unit % 2 * 4 + i]), part * 2, 3);
    out[i] = half4((float4(low | (high << 4u)) - 32.0f) * scale);
  }
}

}  // namespace gck
