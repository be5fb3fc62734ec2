// One microkernel, for any instruction set and element. The file that includes this defines:
//   VECTOR_BYTES, TILE_VECTORS   the registers across a tile
//   FLOAT_TARGET, MIN, MAX       see activations.h
//   NAME, TARGET, TILE_ROWS      the function, the instructions that it may use, and the rows of a tile
//   ELEMENT                      float or double
//   WIDEN(halves)                only for float16 panels: loads a vector of them as floats
//   FLOAT_KERNEL                 and the microkernel that takes them once they are floats
//   ADD_DOTS(acc, word, line)    only for integers: adds to each lane the dot product of its numbers with the word's
//   DOT_BIAS                     only for int8: what ADD_DOTS adds to each of the word's bytes first
//   FIRST_STEPS                  only for paired.h: its loop, which replaces the one here
//   LINES_PER_PREFETCH           and how many lines of the panels that reads for each prefetch
// Those from NAME on are undefined again at the end.
#include "activations.h"
#include "microkernel.h"
#include "prefetch.h"

#define JOIN(a, b) a##b
#define JOINED(a, b) JOIN(a, b)
#define OWN(name) JOINED(NAME, _##name)
// Inlined with constant sizes, a tile's loops unroll and its accumulators stay in registers.
#define SPECIALISED static inline __attribute__((always_inline, target(TARGET)))
// With more steps unrolled, Clang loads ahead for them and runs out of registers.
#ifdef __clang__
#define STEPS_UNROLLED _Pragma("unroll 2")
#else
#define STEPS_UNROLLED _Pragma("GCC unroll 4")
#endif
#define LANES (ptrdiff_t)(VECTOR_BYTES / sizeof(ELEMENT))
#define WIDTH (ptrdiff_t)(LINE_BYTES / sizeof(ELEMENT))
#ifndef FIRST_STEPS
#define LINES_PER_PREFETCH 4
#endif
#define TILE_LINES (TILE_VECTORS * VECTOR_BYTES / LINE_BYTES)
// Where a tile's vector lies among panels that are `stride` apart.
#define OFFSET(vector, stride) (vector * LANES / WIDTH * (stride) + vector * LANES % WIDTH)
#define Vector OWN(Vector)
#define Accumulator OWN(Accumulator)
#define Stored OWN(Stored)

typedef ELEMENT Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(ELEMENT)), may_alias));
#ifdef ADD_DOTS
typedef int32_t Accumulator __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t __attribute__((may_alias)) Word;
#ifdef DOT_BIAS
#define HEADER INT8_HEADER
#else
#define HEADER INT16_HEADER
#endif
#define ADD_PRODUCT(acc, factor, line) acc = (Accumulator)ADD_DOTS(acc, *(const Word *)&factor, line)
#else
typedef Vector Accumulator;
#define HEADER 0
#define ADD_PRODUCT(acc, factor, line) acc += factor * line
#endif
#ifdef WIDEN
typedef uint16_t Stored;
#define LOAD_LINE(address) (Vector) WIDEN(address)
#else
typedef ELEMENT Stored;
#define LOAD_LINE(address) *(const Vector *)(address)
#endif

SPECIALISED void OWN(step)(Accumulator acc[][TILE_VECTORS], int height, int vectors, const ELEMENT *rows,
                           ptrdiff_t row_stride, const Stored *panels, ptrdiff_t panel_stride) {
  Vector lines[TILE_VECTORS];
  EACH(v, vectors) lines[v] = LOAD_LINE(panels + OFFSET(v, panel_stride));
  EACH(r, height) EACH(v, vectors) ADD_PRODUCT(acc[r][v], rows[r * row_stride], lines[v]);
}

// One register tile.
SPECIALISED void OWN(tile)(const Gemm *gemm, int height, int vectors, ptrdiff_t row, ptrdiff_t column,
                           Prefetch *prefetch) {
  const ptrdiff_t depth = gemm->depth, row_stride = gemm->row_stride, panel_stride = depth * WIDTH;
  const ELEMENT *rows = (const ELEMENT *)gemm->rows + row * row_stride;
  const Stored *panels = (const Stored *)gemm->panels + column * depth;
  const ptrdiff_t sum_row_stride = gemm->sum_row_stride, sum_panel_stride = gemm->sum_panel_stride;
  ELEMENT *sums = (ELEMENT *)gemm->sums + column / WIDTH * sum_panel_stride + row * sum_row_stride;
  EACH(r, height) EACH(v, vectors) __builtin_prefetch(sums + r * sum_row_stride + OFFSET(v, sum_panel_stride), 1);

  Accumulator acc[TILE_ROWS][TILE_VECTORS];
#ifdef FIRST_STEPS
  ptrdiff_t k = FIRST_STEPS(acc, height, vectors, rows, row_stride, panels, depth, prefetch);
#else
  ptrdiff_t k = HEADER;
  EACH(r, height) EACH(v, vectors) acc[r][v] = (Accumulator){0};
  for (; k + 16 <= depth; k += 16) {
    // Not the next tile's rows: at a stride of 4 KB they would evict these, which share their set of the cache.
    EACH(r, height) __builtin_prefetch(rows + r * row_stride + k + 32);
    _Pragma("GCC unroll 1") for (ptrdiff_t j = k; j < k + 16; j += 4) {
      EACH(line, TILE_LINES) prefetch_next(prefetch);
      STEPS_UNROLLED for (ptrdiff_t i = j; i < j + 4; i++) {
        OWN(step)(acc, height, vectors, rows + i, row_stride, panels + i * WIDTH, panel_stride);
      }
    }
  }
#endif
  for (; k < depth; k++) OWN(step)(acc, height, vectors, rows + k, row_stride, panels + k * WIDTH, panel_stride);

  const bool accumulate = gemm->accumulate;
  const ELEMENT *bias = gemm->bias;
  EACH(r, height) EACH(v, vectors) {
    Vector *address = (Vector *)(sums + r * sum_row_stride + OFFSET(v, sum_panel_stride));
#ifdef ADD_DOTS
    // In this form every tile fuses the same multiply-adds, so a row's result does not depend on the other rows.
    Vector result = accumulate ? *address : (Vector){0};
    const float scale = rows[r * row_stride];
    const Vector *header = (const Vector *)(panels + OFFSET(v, panel_stride));
    result += __builtin_convertvector(acc[r][v], Vector) * scale * header[0];
#ifdef DOT_BIAS
    result += (rows[r * row_stride + 1] - DOT_BIAS * scale) * header[WIDTH / LANES];
#endif
#else
    Vector result = acc[r][v];
    if (accumulate) result += *address;
#endif
    if (bias) result += *(const Vector *)(bias + column + v * LANES);
    *address = result;
  }
  if (!gemm->activation) return;
  EACH(v, vectors) activate(gemm->activation, (float *)(sums + OFFSET(v, sum_panel_stride)), height, sum_row_stride);
}

// The rows stay in L1 while the panels stream past them.
SPECIALISED void OWN(rows)(const Gemm *gemm, int height, ptrdiff_t row, Prefetch *prefetch) {
  for (ptrdiff_t column = 0; column < gemm->column_count; column += TILE_VECTORS * LANES) {
    const ptrdiff_t remaining = gemm->column_count - column;
    if (remaining > (TILE_VECTORS - 1) * LANES) OWN(tile)(gemm, height, TILE_VECTORS, row, column, prefetch);
    else if (TILE_VECTORS > 3 && remaining > 2 * LANES) OWN(tile)(gemm, height, 3, row, column, prefetch);
    else if (TILE_VECTORS > 2 && remaining > LANES) OWN(tile)(gemm, height, 2, row, column, prefetch);
    else OWN(tile)(gemm, height, 1, row, column, prefetch);
  }
}

__attribute__((target(TARGET))) void NAME(const Gemm *gemm) {
#ifdef WIDEN
  // Where widening competes with FMA for a port, and many tiles would repeat it, it is done once beforehand.
  const ptrdiff_t count = (gemm->column_count + WIDTH - 1) / WIDTH * WIDTH * gemm->depth;
  if (gemm->row_count >= MANY_ROWS && count <= MAX_WIDENED && !has_spare_ports()) {
    _Alignas(LINE_BYTES) float floats[MAX_WIDENED];
    for (ptrdiff_t i = 0; i < count; i += LANES) *(Vector *)(floats + i) = LOAD_LINE((const Stored *)gemm->panels + i);
    Gemm widened = *gemm;
    widened.panels = floats;
    FLOAT_KERNEL(&widened);
    return;
  }
#endif
  const ptrdiff_t lines = (gemm->column_count + WIDTH - 1) / WIDTH * gemm->depth;
  const ptrdiff_t row_tiles = (gemm->row_count + TILE_ROWS - 1) / TILE_ROWS;
  Prefetch prefetch = plan_prefetch(gemm, lines * WIDTH * sizeof(Stored), row_tiles * lines / LINES_PER_PREFETCH);
  ptrdiff_t row = 0;
  for (; gemm->row_count - row >= TILE_ROWS; row += TILE_ROWS) OWN(rows)(gemm, TILE_ROWS, row, &prefetch);
  for (; gemm->row_count - row >= 3; row += 3) OWN(rows)(gemm, 3, row, &prefetch);
  for (; gemm->row_count - row >= 2; row += 2) OWN(rows)(gemm, 2, row, &prefetch);
  for (; row < gemm->row_count; row++) OWN(rows)(gemm, 1, row, &prefetch);
}

#undef NAME
#undef TARGET
#undef TILE_ROWS
#undef ELEMENT
#undef WIDEN
#undef FLOAT_KERNEL
#undef LOAD_LINE
#undef ADD_DOTS
#undef FIRST_STEPS
#undef LINES_PER_PREFETCH
#undef DOT_BIAS
#undef HEADER
#undef ADD_PRODUCT
