// The float32 matmul panel. src/cpu/panel/contract.ts describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { STRIP_WIDTH = 16 };

typedef struct {
  const float *rows;  // [row_count][depth], row_stride apart
  ptrdiff_t row_stride;
  ptrdiff_t row_count;
  const float *strips;  // [strip][depth][STRIP_WIDTH]
  ptrdiff_t column_count;
  ptrdiff_t depth;
  float *sums;  // [strip][row_count][STRIP_WIDTH]
  bool accumulate;
} Panel;

bool avx2_supported(void);
void avx2_multiply(const Panel *panel);
