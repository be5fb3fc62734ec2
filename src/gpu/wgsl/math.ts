import { ERF_DENOMINATOR, ERF_NUMERATOR, ERF_RATIONAL_LIMIT } from "../../core/coefficients.js";

/** Horner's rule, with the constant term first. */
const polynomial = (x: string, coefficients: readonly number[]): string =>
  coefficients.map(String).reduceRight((sum, coefficient) => `fma(${sum}, ${x}, ${coefficient})`);

/**
 * The functions that WGSL lacks, or promises too little of: its sine may be wrong in the fourth digit, and its
 * logarithm has no relative accuracy near 1.
 */
export const MATH = /* wgsl */ `
  fn maximum(a: f32, b: f32) -> f32 { return select(max(a, b), nan(), isNan(a) || isNan(b)); }
  fn minimum(a: f32, b: f32) -> f32 { return select(min(a, b), nan(), isNan(a) || isNan(b)); }
  fn isLess(a: f32, b: f32) -> bool { return orderedBits(a) < orderedBits(b) && !isNan(a) && !isNan(b); }
  fn isEqual(a: f32, b: f32) -> bool { return orderedBits(a) == orderedBits(b) && !isNan(a); }

  fn exponential(x: f32) -> f32 {
    let saturated = select(select(0, infinity(), signBit(x) == 0), x, isNan(x));
    return select(saturated, exp(x), magnitudeBits(x) < magnitudeBits(88.7228));
  }

  fn logarithm(x: f32) -> f32 {
    let bits = magnitudeBits(x);
    let isSubnormal = bits < 0x800000;
    let parts = frexp(select(x, f32(bits), isSubnormal));
    let isLow = parts.fract < ${Math.SQRT1_2};
    let fraction = select(parts.fract, 2 * parts.fract, isLow);
    let exponent = parts.exp - i32(isLow) - select(0, 149, isSubnormal);
    // log(f) = 2 atanh((f - 1) / (f + 1)), whose series is short for f near 1.
    let ratio = (fraction - 1) / (fraction + 1);
    let square = ratio * ratio;
    let finite = f32(exponent) * ${Math.LN2} + ratio * ${polynomial("square", [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9])};
    return select(select(select(x, finite, isFinite(x)), nan(), signBit(x) != 0), negativeInfinity(), bits == 0);
  }

  fn sigmoid(x: f32) -> f32 {
    let decay = exponential(-abs(x)); // At most 1, so nothing overflows.
    return select(1, decay, isLess(x, 0)) / (decay + 1);
  }

  fn hyperbolicTangent(x: f32) -> f32 {
    let square = x * x;
    let near = x * ${polynomial("square", [945, 105, 1])} / ${polynomial("square", [945, 420, 15])};
    let decay = exponential(-2 * abs(x));
    return select(fromBits(bitcast<u32>((1 - decay) / (1 + decay)) | signBit(x)), near, isLess(abs(x), 1));
  }

  fn erf(x: f32) -> f32 {
    let square = x * x;
    let ratio = x * ${polynomial("square", ERF_NUMERATOR)} / ${polynomial("square", ERF_DENOMINATOR)};
    let far = select(fromBits(bitcast<u32>(1f) | signBit(x)), x, isNan(x));
    return select(far, clamp(ratio, -1, 1), isLess(abs(x), ${ERF_RATIONAL_LIMIT}));
  }

  // Payne-Hanek reduction: |x| modulo 2π, in units of 2^-32 turns. It uses integers, out of reach of fast math.
  fn reduceToTurns(x: f32) -> u32 {
    // 1 / 2π, with a word before the point.
    var digits = array(0u, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea);
    let mantissa = (magnitudeBits(x) & 0x7fffff) | 0x800000;
    let first = max(magnitudeBits(x) >> 23, 118) - 118;
    let word = first / 32;
    let leading = vec2(digits[word], digits[word + 1]) << vec2(first % 32);
    let window = leading | ((vec2(digits[word + 1], digits[word + 2]) >> vec2(1)) >> vec2(31 - first % 32));
    return mantissa * window.x + u32(f32(mantissa) * f32(window.y) * 0x1p-32);
  }

  // sin(|x| + quarters * π/2).
  fn sinusoid(x: f32, quarters: u32) -> f32 {
    let isSmall = abs(x) < ${Math.PI / 4};
    let turn = select(reduceToTurns(x), 0, isSmall);
    let nearest = (turn + (1u << 29)) >> 30;
    let reduced = select(f32(bitcast<i32>(turn - (nearest << 30))) * ${Math.PI / 2 ** 31}, abs(x), isSmall);
    let square = reduced * reduced;
    let sinSeries = reduced * ${polynomial("square", [1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362_880])};
    let cosSeries = ${polynomial("square", [1, -1 / 2, 1 / 24, -1 / 720, 1 / 40_320])};
    let quadrant = nearest + quarters;
    let magnitude = select(sinSeries, cosSeries, (quadrant & 1) == 1);
    return select(nan(), select(magnitude, -magnitude, (quadrant & 2) == 2), isFinite(x));
  }

  fn sine(x: f32) -> f32 { return sinusoid(x, signBit(x) >> 30); }
  fn cosine(x: f32) -> f32 { return sinusoid(x, 1); }

  // With the special cases of C's pow. Small whole exponents multiply, which is exact wherever the result can be.
  fn power(base: f32, exponent: f32) -> f32 {
    let isWhole = isEqual(exponent, round(exponent));
    if (isWhole && exponent >= 0 && exponent <= 16) {
      var result = 1f;
      for (var count = 0; count < i32(exponent); count++) { result *= base; }
      return result;
    }
    if (isLess(base, 0) && isFinite(base) && !isWhole) { return nan(); }
    let magnitude = select(exponential(exponent * logarithm(abs(base))), 1, isEqual(abs(base), 1));
    let isOdd = isWhole && isLess(abs(exponent), 0x1p24) && (i32(exponent) & 1) == 1;
    return fromBits(bitcast<u32>(magnitude) | select(0, signBit(base), isOdd));
  }

  // Repeated squaring. It truncates towards zero, so most negative exponents give 0.
  fn integerPower(base: i32, exponent: i32) -> i32 {
    var result = i32(exponent >= 0 || abs(base) == 1);
    var square = base;
    for (var rest = u32(abs(exponent)); rest > 0; rest >>= 1) {
      if ((rest & 1) == 1) { result *= square; }
      square *= square;
    }
    return result;
  }`;
