// The steps of an int16 tile by Winograd's inner product, for AVX-512 processors that add beside their multipliers:
//
//     a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1
//
// The headers hold the sums of the last two terms, so two steps take one multiplication and two additions. Every third
// step stays plain, which fills both kinds of port. A sum may wrap around on the way, and still ends exact.
#include <immintrin.h>

#include "prefetch.h"

#define PAIRED_TARGET "avx512f,avx512bw,avx512vnni"
enum { PAIRED_ROWS = 6, PAIRED_VECTORS = 2, PAIR_DISTANCE = 4, PAIRED_STEPS = 3 * PAIR_DISTANCE };

typedef int32_t __attribute__((may_alias)) PairedWord;
typedef int32_t PairedLine __attribute__((vector_size(LINE_BYTES), aligned(sizeof(int32_t)), may_alias));
typedef int32_t PairedSums __attribute__((vector_size(LINE_BYTES)));

// Starts the sums, and gives the first step that it left. With intrinsics, GCC spills and Clang splits vpdpwssd.
static inline __attribute__((always_inline, target(PAIRED_TARGET))) ptrdiff_t paired_steps(
    PairedSums acc[][PAIRED_VECTORS], int height, int vectors, const void *rows, ptrdiff_t row_stride,
    const void *panels, ptrdiff_t depth, Prefetch *prefetch) {
  const PairedWord *a[PAIRED_ROWS];
  const PairedLine *b[PAIRED_VECTORS];
  EACH(r, height) a[r] = (const PairedWord *)rows + r * row_stride + INT16_HEADER;
  EACH(v, vectors) b[v] = (const PairedLine *)panels + v * depth + INT16_HEADER;
  EACH(r, height) EACH(v, vectors) acc[r][v] = b[v][-1] + a[r][-1];

  ptrdiff_t k = INT16_HEADER;
  _Pragma("GCC unroll 1") for (; k + PAIRED_STEPS <= depth; k += PAIRED_STEPS) {
    // Each pointer keeps a register, or the compilers would derive their addresses anew at each step.
    EACH(r, height) __asm__("" : "+r"(a[r]));
    EACH(v, vectors) __asm__("" : "+r"(b[v]));
    EACH(first, PAIR_DISTANCE) {
      const int second = first + PAIR_DISTANCE, plain = second + PAIR_DISTANCE;
      prefetch_next(prefetch);
      __m512i b0[PAIRED_VECTORS], b1[PAIRED_VECTORS], left, right;
      EACH(v, vectors) b0[v] = (__m512i)b[v][first], b1[v] = (__m512i)b[v][second];
      EACH(r, height) {
        const __m512i a0 = _mm512_set1_epi32(a[r][first]), a1 = _mm512_set1_epi32(a[r][second]);
        EACH(v, vectors) __asm__ volatile("vpaddw %3, %6, %1; vpaddw %4, %5, %2; vpdpwssd %1, %2, %0"
                                          : "+v"(acc[r][v]), "=&v"(left), "=&v"(right)
                                          : "v"(a0), "v"(a1), "v"(b0[v]), "v"(b1[v]));
      }
      EACH(v, vectors) b0[v] = (__m512i)b[v][plain];
      EACH(r, height) {
        const __m512i a0 = _mm512_set1_epi32(a[r][plain]);
        EACH(v, vectors) __asm__ volatile("vpdpwssd %1, %2, %0" : "+v"(acc[r][v]) : "v"(a0), "v"(b0[v]));
      }
    }
    EACH(r, height) a[r] += PAIRED_STEPS;
    EACH(v, vectors) b[v] += PAIRED_STEPS;
  }
  return k;
}
