// The panel for AVX2 with FMA.
#include <immintrin.h>

#include "panel.h"

#define AVX2 __attribute__((target("avx2,fma")))
// Inlined with constant sizes, a tile's loops unroll and its sums stay in registers.
#define SPECIALISED static inline __attribute__((always_inline)) AVX2
#define UNROLLED _Pragma("GCC unroll 16")

// Twelve sums, two columns and a factor take 15 of the 16 registers.
enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = STRIP_WIDTH / LANES, CACHE_LINE_FLOATS = 16 };

typedef __m256 Totals[TILE_ROWS][TILE_VECTORS];

SPECIALISED void add_products(Totals totals, int height, int vectors, const float *rows, ptrdiff_t row_stride,
                              const float *line) {
  __m256 columns[TILE_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) columns[v] = _mm256_loadu_ps(line + v * LANES);
  UNROLLED for (int r = 0; r < height; r++) {
    __m256 factor = _mm256_broadcast_ss(rows + r * row_stride);
    UNROLLED for (int v = 0; v < vectors; v++) totals[r][v] = _mm256_fmadd_ps(factor, columns[v], totals[r][v]);
  }
}

// Multiplies `height` rows by one strip. Meanwhile it fetches the two rows at `upcoming`: weights come from main
// memory, in runs too short for the processor to foresee.
SPECIALISED void multiply_tile(const Panel *panel, int height, int vectors, const float *rows, const float *strip,
                               float *sums, const float *upcoming) {
  const ptrdiff_t depth = panel->depth, row_stride = panel->row_stride;
  Totals totals;
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) totals[r][v] = _mm256_setzero_ps();
  }

  ptrdiff_t k = 0;
  for (; k + CACHE_LINE_FLOATS <= depth; k += CACHE_LINE_FLOATS) {
    _mm_prefetch((const char *)(upcoming + k), _MM_HINT_T1);
    _mm_prefetch((const char *)(upcoming + row_stride + k), _MM_HINT_T1);
    UNROLLED for (int step = 0; step < CACHE_LINE_FLOATS; step++) {
      add_products(totals, height, vectors, rows + k + step, row_stride, strip + (k + step) * STRIP_WIDTH);
    }
  }
  for (; k < depth; k++) add_products(totals, height, vectors, rows + k, row_stride, strip + k * STRIP_WIDTH);

  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) {
      float *place = sums + r * STRIP_WIDTH + v * LANES;
      _mm256_storeu_ps(place, panel->accumulate ? _mm256_add_ps(totals[r][v], _mm256_loadu_ps(place)) : totals[r][v]);
    }
  }
}

// The rows stay in the first-level cache while the strips stream past them.
SPECIALISED void multiply_rows(const Panel *panel, ptrdiff_t row, int height) {
  const float *rows = panel->rows + row * panel->row_stride;
  for (ptrdiff_t column = 0; column < panel->column_count; column += STRIP_WIDTH) {
    const float *strip = panel->strips + column * panel->depth;
    float *sums = panel->sums + column * panel->row_count + row * STRIP_WIDTH;
    const float *upcoming = rows + (TILE_ROWS + column / STRIP_WIDTH * 2 % TILE_ROWS) * panel->row_stride;
    if (panel->column_count - column > LANES) multiply_tile(panel, height, TILE_VECTORS, rows, strip, sums, upcoming);
    else multiply_tile(panel, height, 1, rows, strip, sums, upcoming);
  }
}

AVX2 void avx2_multiply(const Panel *panel) {
  ptrdiff_t row = 0;
  // Two rows alone cannot hide the latency of a multiply-add, so eight are split as four and four.
  for (; panel->row_count - row >= TILE_ROWS && panel->row_count - row != 8; row += TILE_ROWS) {
    multiply_rows(panel, row, TILE_ROWS);
  }
  for (; panel->row_count - row >= 4; row += 4) multiply_rows(panel, row, 4);
  for (; row < panel->row_count; row++) multiply_rows(panel, row, 1);
}

bool avx2_supported(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
