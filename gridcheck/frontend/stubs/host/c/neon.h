// Arm's storage types. The intrinsics are left out: they occur in CPU kernels, which launch nothing.
#pragma once
typedef __fp16 float16_t;
typedef float float32_t;
typedef double float64_t;
typedef float16_t float16x4_t __attribute__((vector_size(8))), float16x8_t __attribute__((vector_size(16)));
typedef float float32x2_t __attribute__((vector_size(8))), float32x4_t __attribute__((vector_size(16)));
typedef int8_t int8x16_t __attribute__((vector_size(16)));
typedef uint8_t uint8x16_t __attribute__((vector_size(16)));
typedef int16_t int16x8_t __attribute__((vector_size(16)));
typedef uint16_t uint16x8_t __attribute__((vector_size(16)));
typedef int32_t int32x4_t __attribute__((vector_size(16)));
typedef uint32_t uint32x4_t __attribute__((vector_size(16)));
