// The epilogue of a microkernel whose sums are float32. The file that includes this defines:
//   VECTOR_BYTES, FLOAT_TARGET   the size of a register, and the instructions that it may use
//   MIN(limit, x), MAX(limit, x) for vectors, which leave a NaN in x as it is
// The build passes in the constants of src/core/coefficients.ts.
#pragma once

#include "microkernel.h"

typedef float Floats __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(float)), may_alias));
typedef int32_t Bits __attribute__((vector_size(VECTOR_BYTES)));

#define ON_FLOATS static inline __attribute__((always_inline, target(FLOAT_TARGET))) Floats
#define SPLAT(value) ((Floats){0} + (float)(value))
#define POLYNOMIAL(x, ...) polynomial(x, (const float[]){__VA_ARGS__}, sizeof(float[]){__VA_ARGS__} / sizeof(float))

// Horner's rule, with the constant term first.
ON_FLOATS polynomial(Floats x, const float *coefficients, int count) {
  Floats sum = SPLAT(coefficients[count - 1]);
  _Pragma("GCC unroll 8") for (int term = count - 2; term >= 0; term--) sum = sum * x + coefficients[term];
  return sum;
}

ON_FLOATS clamp(Floats x, float limit) { return MIN(SPLAT(limit), MAX(SPLAT(-limit), x)); }

ON_FLOATS gelu(Floats x) {
  const Floats clamped = clamp(x * 0.70710678f, ERF_RATIONAL_LIMIT), square = clamped * clamped;
  const Floats erf = clamped * POLYNOMIAL(square, ERF_NUMERATOR) / POLYNOMIAL(square, ERF_DENOMINATOR);
  return x * (clamp(erf, 1) * 0.5f + 0.5f);
}

// As in src/cpu/wasm/math.ts. Adding a magic number rounds the exponent and leaves it biased in the lowest bits.
ON_FLOATS exponential(Floats x) {
  const float ln2 = 0.69314718f, magic = (1 << 23) + 127;
  const Floats clamped = clamp(x, 127 * ln2), biased = clamped * (1 / ln2) + magic;
  return POLYNOMIAL(clamped - (biased - magic) * ln2, 1, FAST_EXP) * (Floats)((Bits)biased << 23);
}

// The exponential is at most 1, so nothing overflows.
ON_FLOATS silu(Floats x) {
  const Floats decay = exponential(MIN(-x, x));
  const Bits is_negative = x < 0;
  return x * (Floats)(((Bits)decay & is_negative) | ((Bits)SPLAT(1) & ~is_negative)) / (decay + 1);
}

// Activates `count` vectors that are `stride` apart. Inlined, its constants would take registers from the tile.
static __attribute__((noinline, target(FLOAT_TARGET))) void activate(Activation activation, float *first, int count,
                                                                     ptrdiff_t stride) {
  for (int index = 0; index < count; index++) {
    Floats *vector = (Floats *)(first + index * stride);
    if (activation == RELU) *vector = MAX(SPLAT(0), *vector);
    else *vector = activation == GELU ? gelu(*vector) : activation == SILU ? silu(*vector) : exponential(*vector);
  }
}
