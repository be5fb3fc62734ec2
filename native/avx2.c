// Twelve accumulators, two vectors of B and a broadcast of A take 15 of the 16 registers.
#include <immintrin.h>
#define VECTOR_BYTES 32
#define TILE_VECTORS 2
#define FLOAT_TARGET "avx2,fma"
#define MIN _mm256_min_ps
#define MAX _mm256_max_ps

#define NAME avx2_float32
#define TARGET "avx2,fma"
#define TILE_ROWS 6
#define ELEMENT float
#include "tile.h"

// With the intrinsic, Clang converts the next step's lines early, and spills accumulators.
static inline __attribute__((always_inline, target("avx2,f16c"))) __m256 widened(const void *halves) {
  __m256 floats;
  __asm__ volatile("vcvtph2ps %1, %0" : "=x"(floats) : "m"(*(const __m128i_u *)halves));
  return floats;
}

#define NAME avx2_float16
#define TARGET "avx2,fma,f16c"
#define TILE_ROWS 6
#define ELEMENT float
#define FLOAT_KERNEL avx2_float32
#define WIDEN(halves) widened(halves)
#include "tile.h"

#define NAME avx2_float64
#define TARGET "avx2,fma"
#define TILE_ROWS 6
#define ELEMENT double
#include "tile.h"

#define ON_INTEGERS static inline __attribute__((always_inline, target("avx2"))) __m256i

ON_INTEGERS add_pairs(__m256i acc, __m256i word, __m256i line) {
  acc = _mm256_add_epi32(acc, _mm256_madd_epi16(word, line));
  __asm__("" : "+x"(acc));  // Or GCC regroups the additions, and runs out of registers.
  return acc;
}

#define NAME avx2_int16
#define TARGET "avx2,fma"
#define TILE_ROWS 6
#define ELEMENT float
#define ADD_DOTS(acc, word, line) add_pairs((__m256i)acc, _mm256_set1_epi32(word), (__m256i)line)
#include "tile.h"

// AVX2 multiplies unsigned bytes by signed ones, and adds each pair in 16 bits, which saturate. With the word's signs
// moved onto the weights, a pair is at most 2 * 128 * 127, which fits.
ON_INTEGERS add_fours(__m256i acc, __m256i word, __m256i line) {
  return add_pairs(acc, _mm256_maddubs_epi16(_mm256_abs_epi8(word), _mm256_sign_epi8(line, word)), _mm256_set1_epi16(1));
}

#define NAME avx2_int8
#define TARGET "avx2,fma"
#define TILE_ROWS 4
#define ELEMENT float
#define DOT_BIAS 0
#define ADD_DOTS(acc, word, line) add_fours((__m256i)acc, _mm256_set1_epi32(word), (__m256i)line)
#include "tile.h"
