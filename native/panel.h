// The matmul panel. src/cpu/panel/contract.ts describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { STRIP_BYTES = 64 };

// Strides count elements, and a line is STRIP_BYTES of them.
typedef struct {
  const void *rows;  // [row_count][depth], row_stride apart
  ptrdiff_t row_stride;
  ptrdiff_t row_count;
  const void *strips;  // [strip][depth][line]
  ptrdiff_t column_count;
  ptrdiff_t depth;
  void *sums;  // [strip][row_count][line]
  bool accumulate;
} Panel;

void avx2_multiply_float32(const Panel *panel);
void avx2_multiply_float64(const Panel *panel);
