// 24 accumulators, four vectors of B and a broadcast of A take 29 of the 32 registers.
#include <immintrin.h>

#include "paired.h"

#define VECTOR_BYTES 64
#define TILE_VECTORS 4
#define FLOAT_TARGET "avx512f"
#define MIN _mm512_min_ps
#define MAX _mm512_max_ps

#define NAME avx512_float32
#define TARGET "avx512f"
#define TILE_ROWS 6
#define ELEMENT float
#include "tile.h"

#define NAME avx512_float16
#define TARGET "avx512f"
#define TILE_ROWS 6
#define ELEMENT float
#define FLOAT_KERNEL avx512_float32
#define WIDEN(halves) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(halves)))
#include "tile.h"

#define NAME avx512_float64
#define TARGET "avx512f"
#define TILE_ROWS 6
#define ELEMENT double
#include "tile.h"

#define ADD_PAIRS(acc, word, line) _mm512_dpwssd_epi32((__m512i)acc, (__m512i)line, _mm512_set1_epi32(word))

#define NAME plain_int16
#define TARGET "avx512f,avx512vnni"
#define TILE_ROWS 6
#define ELEMENT float
#define ADD_DOTS ADD_PAIRS
#include "tile.h"

// VNNI takes one side as unsigned, and flipping a byte's top bit adds 128 to it.
#define NAME avx512_int8
#define TARGET "avx512f,avx512vnni"
#define TILE_ROWS 6
#define ELEMENT float
#define DOT_BIAS 128
#define ADD_DOTS(acc, word, line) \
  _mm512_dpbusd_epi32((__m512i)acc, _mm512_set1_epi32(word) ^ _mm512_set1_epi8(-128), (__m512i)line)
#include "tile.h"

#undef TILE_VECTORS
#define TILE_VECTORS PAIRED_VECTORS
#define NAME paired_int16
#define TARGET PAIRED_TARGET
#define TILE_ROWS PAIRED_ROWS
#define ELEMENT float
#define ADD_DOTS ADD_PAIRS
#define FIRST_STEPS paired_steps
#define LINES_PER_PREFETCH (3 * PAIRED_VECTORS)
#include "tile.h"

// Few rows wait for memory, and the wider tile reads more of it at once.
void avx512_int16(const Gemm *gemm) {
  (gemm->row_count >= 3 * PAIRED_ROWS && has_spare_ports() ? paired_int16 : plain_int16)(gemm);
}
