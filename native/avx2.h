// The panel for AVX2 with FMA. The file that includes this defines Element, and MULTIPLY as the function's name.
#include "panel.h"

#define AVX2 __attribute__((target("avx2,fma")))
// Inlined with constant sizes, a tile's loops unroll and its sums stay in registers.
#define SPECIALISED static inline __attribute__((always_inline)) AVX2
#define UNROLLED _Pragma("GCC unroll 16")

// Twelve sums, two columns and a factor take 15 of the 16 registers.
enum { VECTOR_BYTES = 32, TILE_ROWS = 6, TILE_VECTORS = STRIP_BYTES / VECTOR_BYTES };
enum { LANES = VECTOR_BYTES / sizeof(Element), STRIP_WIDTH = STRIP_BYTES / sizeof(Element) };
enum { FOR_READING = 0, SECOND_LEVEL = 2 };

typedef Element Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Element)), may_alias));
typedef Vector Totals[TILE_ROWS][TILE_VECTORS];

SPECIALISED void add_products(Totals totals, int height, int vectors, const Element *rows, ptrdiff_t row_stride,
                              const Element *line) {
  Vector columns[TILE_VECTORS];
  UNROLLED for (int v = 0; v < vectors; v++) columns[v] = *(const Vector *)(line + v * LANES);
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) totals[r][v] += rows[r * row_stride] * columns[v];
  }
}

// Multiplies `height` rows by one strip. Meanwhile it fetches the two rows at `upcoming`: weights come from main
// memory, in runs too short for the processor to foresee.
SPECIALISED void multiply_tile(const Panel *panel, int height, int vectors, const Element *rows,
                               const Element *strip, Element *sums, const Element *upcoming) {
  const ptrdiff_t depth = panel->depth, row_stride = panel->row_stride;
  Totals totals;
  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) totals[r][v] = (Vector){0};
  }

  ptrdiff_t k = 0;
  for (; k + STRIP_WIDTH <= depth; k += STRIP_WIDTH) {
    __builtin_prefetch(upcoming + k, FOR_READING, SECOND_LEVEL);
    __builtin_prefetch(upcoming + row_stride + k, FOR_READING, SECOND_LEVEL);
    UNROLLED for (int step = 0; step < STRIP_WIDTH; step++) {
      add_products(totals, height, vectors, rows + k + step, row_stride, strip + (k + step) * STRIP_WIDTH);
    }
  }
  for (; k < depth; k++) add_products(totals, height, vectors, rows + k, row_stride, strip + k * STRIP_WIDTH);

  UNROLLED for (int r = 0; r < height; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) {
      Vector *place = (Vector *)(sums + r * STRIP_WIDTH + v * LANES);
      if (panel->accumulate) totals[r][v] += *place;
      *place = totals[r][v];
    }
  }
}

// The rows stay in the first-level cache while the strips stream past them.
SPECIALISED void multiply_rows(const Panel *panel, ptrdiff_t row, int height) {
  const Element *rows = (const Element *)panel->rows + row * panel->row_stride;
  for (ptrdiff_t column = 0; column < panel->column_count; column += STRIP_WIDTH) {
    const Element *strip = (const Element *)panel->strips + column * panel->depth;
    Element *sums = (Element *)panel->sums + column * panel->row_count + row * STRIP_WIDTH;
    const Element *upcoming = rows + (TILE_ROWS + column / STRIP_WIDTH * 2 % TILE_ROWS) * panel->row_stride;
    if (panel->column_count - column > LANES) multiply_tile(panel, height, TILE_VECTORS, rows, strip, sums, upcoming);
    else multiply_tile(panel, height, 1, rows, strip, sums, upcoming);
  }
}

AVX2 void MULTIPLY(const Panel *panel) {
  ptrdiff_t row = 0;
  // Two rows alone cannot hide the latency of a multiply-add, so eight are split as four and four.
  for (; panel->row_count - row >= TILE_ROWS && panel->row_count - row != 8; row += TILE_ROWS) {
    multiply_rows(panel, row, TILE_ROWS);
  }
  for (; panel->row_count - row >= 4; row += 4) multiply_rows(panel, row, 4);
  for (; row < panel->row_count; row++) multiply_rows(panel, row, 1);
}
