// 24 accumulators, four vectors of B and a broadcast of A take 29 of the 32 registers.
#include <arm_neon.h>
#define VECTOR_BYTES 16
#define TILE_VECTORS 4
#define FLOAT_TARGET PLAIN
#define MIN vminq_f32
#define MAX vmaxq_f32

#ifdef __clang__
#define PLAIN "neon"
#define WITH_DOT "dotprod"
#else
#define PLAIN "+simd"
#define WITH_DOT "arch=armv8.2-a+dotprod"
#endif

#define NAME neon_float32
#define TARGET PLAIN
#define TILE_ROWS 6
#define ELEMENT float
#include "tile.h"

#define NAME neon_float16
#define TARGET PLAIN
#define TILE_ROWS 6
#define ELEMENT float
#define FLOAT_KERNEL neon_float32
#define WIDEN(halves) vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(halves)))
#include "tile.h"

#define NAME neon_float64
#define TARGET PLAIN
#define TILE_ROWS 6
#define ELEMENT double
#include "tile.h"

#define NAME neon_int8
#define TARGET WITH_DOT
#define TILE_ROWS 6
#define ELEMENT float
#define DOT_BIAS 0
#define ADD_DOTS(acc, word, line) vdotq_s32((int32x4_t)acc, (int8x16_t)line, (int8x16_t)vdupq_n_s32(word))
#include "tile.h"
