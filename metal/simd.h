// What every kernel needs.
#pragma once

#include <metal_stdlib>
using namespace metal;

#define GCK_UNROLL _Pragma("clang loop unroll(full)")
#define GCK_SIMD_WIDTH 32
