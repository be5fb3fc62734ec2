// One panel, for any instruction set and element. The file that includes this defines:
//   VECTOR_BYTES, TILE_VECTORS   the registers across a tile
//   FLOAT_TARGET, MIN, MAX       see activations.h
//   NAME, TARGET, TILE_ROWS      the function, the instructions that it may use, and the rows of a tile
//   ELEMENT                      float or double
//   WIDEN(halves)                only for float16 strips: loads a vector of them as floats
//   FLOAT_PANEL                  and the panel that takes them once they are floats
//   ADD_DOTS(totals, word, line) only for int8: adds to each lane the dot product of its four bytes with the word's
//   DOT_BIAS                     what ADD_DOTS adds to each of the word's bytes first
// Those from NAME on are undefined again at the end.
#include "activations.h"
#include "panel.h"

#define JOIN(a, b) a##b
#define JOINED(a, b) JOIN(a, b)
#define OWN(name) JOINED(NAME, _##name)
// Inlined with constant sizes, a tile's loops unroll and its totals stay in registers.
#define SPECIALISED static inline __attribute__((always_inline, target(TARGET)))
#define EACH(index, count) _Pragma("GCC unroll 16") for (int index = 0; index < count; index++)
// With more steps unrolled, Clang loads ahead for them and runs out of registers.
#ifdef __clang__
#define STEPS_UNROLLED _Pragma("unroll 2")
#else
#define STEPS_UNROLLED _Pragma("GCC unroll 4")
#endif
#define LANES (ptrdiff_t)(VECTOR_BYTES / sizeof(ELEMENT))
#define WIDTH (ptrdiff_t)(LINE_BYTES / sizeof(ELEMENT))
// Where a tile's vector lies among strips that are `stride` apart.
#define PLACE(vector, stride) (vector * LANES / WIDTH * (stride) + vector * LANES % WIDTH)
#define Vector OWN(Vector)
#define Total OWN(Total)
#define Stored OWN(Stored)

typedef ELEMENT Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(ELEMENT)), may_alias));
#ifdef ADD_DOTS
typedef int32_t Total __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t __attribute__((may_alias)) Word;
#define HEADER INT8_HEADER
#define ADD_PRODUCT(total, factor, line) total = (Total)ADD_DOTS(total, *(const Word *)&factor, line)
#else
typedef Vector Total;
#define HEADER 0
#define ADD_PRODUCT(total, factor, line) total += factor * line
#endif
#ifdef WIDEN
typedef uint16_t Stored;
#define LOAD_LINE(place) (Vector) WIDEN(place)
#else
typedef ELEMENT Stored;
#define LOAD_LINE(place) *(const Vector *)(place)
#endif

SPECIALISED void OWN(step)(Total totals[][TILE_VECTORS], int height, int vectors, const ELEMENT *rows,
                           ptrdiff_t row_stride, const Stored *strips, ptrdiff_t strip_stride) {
  Vector lines[TILE_VECTORS];
  EACH(v, vectors) lines[v] = LOAD_LINE(strips + PLACE(v, strip_stride));
  EACH(r, height) EACH(v, vectors) ADD_PRODUCT(totals[r][v], rows[r * row_stride], lines[v]);
}

// Meanwhile it fetches a line from `ahead` every four steps. What comes next is often in main memory.
SPECIALISED void OWN(tile)(const Panel *panel, int height, int vectors, ptrdiff_t row, ptrdiff_t column,
                           const char *ahead) {
  const ptrdiff_t depth = panel->depth, row_stride = panel->row_stride, strip_stride = depth * WIDTH;
  const ELEMENT *rows = (const ELEMENT *)panel->rows + row * row_stride;
  const Stored *strips = (const Stored *)panel->strips + column * depth;
  const ptrdiff_t sum_row_stride = panel->sum_row_stride, sum_strip_stride = panel->sum_strip_stride;
  ELEMENT *sums = (ELEMENT *)panel->sums + column / WIDTH * sum_strip_stride + row * sum_row_stride;
  EACH(r, height) EACH(v, vectors) __builtin_prefetch(sums + r * sum_row_stride + PLACE(v, sum_strip_stride), 1);

  Total totals[TILE_ROWS][TILE_VECTORS];
  EACH(r, height) EACH(v, vectors) totals[r][v] = (Total){0};

  ptrdiff_t k = HEADER;
  for (; k + 16 <= depth; k += 16) {
    EACH(r, height) __builtin_prefetch(rows + (height + r) * row_stride + k, 0, 2);
    _Pragma("GCC unroll 1") for (ptrdiff_t j = k; j < k + 16; j += 4, ahead += LINE_BYTES) {
      __builtin_prefetch(ahead, 0, 2);
      STEPS_UNROLLED for (ptrdiff_t i = j; i < j + 4; i++) {
        OWN(step)(totals, height, vectors, rows + i, row_stride, strips + i * WIDTH, strip_stride);
      }
    }
  }
  for (; k < depth; k++) OWN(step)(totals, height, vectors, rows + k, row_stride, strips + k * WIDTH, strip_stride);

  const bool accumulate = panel->accumulate;
  const ELEMENT *bias = panel->bias;
  EACH(r, height) EACH(v, vectors) {
    Vector *place = (Vector *)(sums + r * sum_row_stride + PLACE(v, sum_strip_stride));
#ifdef ADD_DOTS
    const float step = rows[r * row_stride], middle = rows[r * row_stride + 1];
    const Vector *header = (const Vector *)(strips + PLACE(v, strip_stride));
    Vector result = __builtin_convertvector(totals[r][v], Vector) * step * header[0] +
                    (middle - DOT_BIAS * step) * header[WIDTH / LANES];
#else
    Vector result = totals[r][v];
#endif
    if (accumulate) result += *place;
    if (bias) result += *(const Vector *)(bias + column + v * LANES);
    *place = result;
  }
  if (!panel->activation) return;
  EACH(v, vectors) activate(panel->activation, (float *)(sums + PLACE(v, sum_strip_stride)), height, sum_row_stride);
}

// The rows stay in the first-level cache while the strips stream past them.
SPECIALISED void OWN(rows)(const Panel *panel, int height, ptrdiff_t row, ptrdiff_t *fetched) {
  const ptrdiff_t share = panel->depth / 4 * LINE_BYTES, all = panel->column_count * panel->depth * sizeof(Stored);
  for (ptrdiff_t column = 0; column < panel->column_count; column += TILE_VECTORS * LANES, *fetched += share) {
    const char *ahead = panel->upcoming && *fetched < all ? panel->upcoming + *fetched : panel->strips;
    const ptrdiff_t left = panel->column_count - column;
    if (left > (TILE_VECTORS - 1) * LANES) OWN(tile)(panel, height, TILE_VECTORS, row, column, ahead);
    else if (TILE_VECTORS > 3 && left > 2 * LANES) OWN(tile)(panel, height, 3, row, column, ahead);
    else if (TILE_VECTORS > 2 && left > LANES) OWN(tile)(panel, height, 2, row, column, ahead);
    else OWN(tile)(panel, height, 1, row, column, ahead);
  }
}

__attribute__((target(TARGET))) void NAME(const Panel *panel) {
#ifdef WIDEN
  // Where widening takes a multiplier's turn, and many tiles would repeat it, it is done once beforehand.
  const ptrdiff_t count = (panel->column_count + WIDTH - 1) / WIDTH * WIDTH * panel->depth;
  if (panel->row_count >= MANY_ROWS && count <= MOST_WIDENED && !widens_for_free()) {
    _Alignas(LINE_BYTES) float floats[MOST_WIDENED];
    for (ptrdiff_t i = 0; i < count; i += LANES) *(Vector *)(floats + i) = LOAD_LINE((const Stored *)panel->strips + i);
    Panel widened = *panel;
    widened.strips = floats;
    FLOAT_PANEL(&widened);
    return;
  }
#endif
  ptrdiff_t row = 0, fetched = 0;
  for (; panel->row_count - row >= TILE_ROWS; row += TILE_ROWS) OWN(rows)(panel, TILE_ROWS, row, &fetched);
  for (; panel->row_count - row >= 3; row += 3) OWN(rows)(panel, 3, row, &fetched);
  for (; panel->row_count - row >= 2; row += 2) OWN(rows)(panel, 2, row, &fetched);
  for (; row < panel->row_count; row++) OWN(rows)(panel, 1, row, &fetched);
}

#undef NAME
#undef TARGET
#undef TILE_ROWS
#undef ELEMENT
#undef WIDEN
#undef FLOAT_PANEL
#undef LOAD_LINE
#undef ADD_DOTS
#undef DOT_BIAS
#undef HEADER
#undef ADD_PRODUCT
