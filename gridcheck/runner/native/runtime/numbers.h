// half and bfloat conversions that round to nearest even and need no hardware or compiler support.
#pragma once

#include <stdint.h>
#include <string.h>

#include "runtime.h"

inline uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline float float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

unsigned short gc::half_bits(float value) {
  const uint32_t sign = bits_of(value) >> 16 & 0x8000;
  const uint32_t magnitude = bits_of(value) & 0x7fffffff;
  if (magnitude > 0x7f800000) return sign | 0x7e00;
  if (magnitude >= 0x47800000) return sign | 0x7c00;
  // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so this addition does the rounding.
  if (magnitude < 0x38800000) return sign | (bits_of(float_of(magnitude) + 0.5f) - bits_of(0.5f));
  return sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

float gc::half_value(unsigned short bits) {
  const uint32_t sign = uint32_t(bits & 0x8000) << 16;
  const uint32_t magnitude = bits & 0x7fff;
  if (magnitude >= 0x7c00) return float_of(sign | 0x7f800000 | magnitude << 13);
  if (magnitude < 0x400) return float_of(sign | bits_of(float(magnitude) / 16777216.0f));
  return float_of(sign | ((magnitude << 13) + 0x38000000));
}

unsigned short gc::bfloat_bits(float value) {
  const uint32_t bits = bits_of(value);
  return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float gc::bfloat_value(unsigned short bits) { return float_of(uint32_t(bits) << 16); }
