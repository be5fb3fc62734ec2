// The GEMM microkernel. src/cpu/microkernel/contract.ts describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LINE_BYTES = 64, INT16_HEADER = 2, INT8_HEADER = 2 };
// From so many rows on, float16 panels are worth widening beforehand: on the stack, up to a block of packed weights.
enum { MANY_ROWS = 48, MAX_WIDENED = 64 * 512 };

#define EACH(index, count) _Pragma("GCC unroll 16") for (int index = 0; index < count; index++)

typedef enum { NO_ACTIVATION, GELU, EXP, SILU, RELU } Activation;

// Strides and depth count elements. For integers, an element is a 32-bit word of them.
typedef struct {
  const void *rows;  // [row_count][depth], row_stride apart
  ptrdiff_t row_stride;
  ptrdiff_t row_count;
  const void *panels;  // [panel][depth][line]
  ptrdiff_t column_count;
  ptrdiff_t depth;
  void *sums;  // [panel][row_count][line], by the two strides
  ptrdiff_t sum_panel_stride;
  ptrdiff_t sum_row_stride;
  bool accumulate;
  const void *bias;      // [column_count], or NULL.
  Activation activation; // Only for float32 sums.
  const char *prefetch;  // The panels of the next call, or NULL.
} Gemm;

typedef void Microkernel(const Gemm *gemm);

// Whether this processor, and its operating system, can run each group of microkernels.
bool has_avx2(void), has_avx512(void), has_vnni(void), has_neon_dot(void);
// Whether it adds vectors and widens float16 on ports that do not multiply, as AMD's processors do.
bool has_spare_ports(void);

Microkernel avx2_float32, avx2_float16, avx2_float64, avx2_int16, avx2_int8;
Microkernel avx512_float32, avx512_float16, avx512_float64, avx512_int16, avx512_int8;
Microkernel neon_float32, neon_float16, neon_float64, neon_int8;
