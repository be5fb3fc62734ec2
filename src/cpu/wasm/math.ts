/** Transcendental functions on float vectors, accurate to a few units in the last place. */
import { ERF_DENOMINATOR, ERF_NUMERATOR, ERF_RATIONAL_LIMIT, ERF_TAIL, FAST_EXP } from "../../core/coefficients.js";
import type { FloatType } from "../../core/dtype.js";
import { unrolled } from "./control.js";
import type { Vector } from "./vector.js";

const FORMATS = {
  float32: { fractionBits: 23, bias: 127, expTerms: 8, logTerms: 5 },
  float64: { fractionBits: 52, bias: 1023, expTerms: 14, logTerms: 11 },
} as const;

/** ln 2 split for Cody-Waite reduction. The high part is so short that its product with any exponent is exact. */
export const LN2_HIGH = 355 / 512;
export const LN2_LOW = -2.1219444005469057e-4;

const formatOf = (x: Vector): (typeof FORMATS)[FloatType] => FORMATS[x.type as FloatType];
export const factorial = (n: number): number => (n < 2 ? 1 : n * factorial(n - 1));

export function exp(x: Vector): Vector {
  const { bias, fractionBits } = formatOf(x);
  const { excess, exponent } = splitExp(x.atLeast(-(bias + fractionBits + 2) * Math.LN2).atMost((bias + 2) * Math.LN2));
  // Scaling in two steps reaches subnormal results and infinity.
  const half = exponent.mul(0.5).round();
  return excess
    .add(1)
    .mul(powerOfTwo(half))
    .mul(powerOfTwo(exponent.sub(half)));
}

/** Quicker than `exp`, because it flushes subnormal results to 0, and is wrong past the first that overflow. */
export function quickExp(x: Vector): Vector {
  const { bias, fractionBits } = formatOf(x);
  const clamped = x.atLeast(-bias * Math.LN2);
  if (x.type === "float64") {
    const { excess, exponent } = splitExp(clamped);
    return excess.add(1).mul(powerOfTwo(exponent));
  }
  // Adding a magic number both rounds the exponent and leaves it biased in the lowest bits. An unsplit ln 2 errs by
  // less than the rounding of x did.
  const magic = 2 ** fractionBits + bias;
  const biased = clamped.mul(Math.LOG2E).add(magic);
  const reduced = clamped.sub(biased.sub(magic).mul(Math.LN2));
  return polynomial(reduced, [1, ...FAST_EXP]).mul(biased.shiftLeft(fractionBits));
}

export function log(x: Vector): Vector {
  const { fraction, exponent } = splitFloat(x);
  // log(f) = 2 atanh((f - 1) / (f + 1)), whose series is short for f near 1.
  const ratio = fraction.sub(1).div(fraction.add(1));
  const series = ratio.mul(
    polynomial(
      ratio.square(),
      unrolled(formatOf(x).logTerms, (n) => 2 / (2 * n + 1)),
    ),
  );
  const finite = exponent.mul(LN2_LOW).add(series).add(exponent.mul(LN2_HIGH));
  const special = x.eq(0).select(x.like(-Infinity), x.lt(0).or(x)); // A mask's bits are a NaN.
  return x.gt(0).and(x.lt(Infinity)).select(finite, special);
}

export function tanh(x: Vector): Vector {
  const { excess, exponent } = splitExp(x.abs().atMost(20).mul(-2));
  const scale = powerOfTwo(exponent);
  const expm1 = excess.mul(scale).add(scale.sub(1)); // Nothing cancels, even near 0.
  return expm1.div(expm1.add(2)).abs().or(x.and(-0));
}

/** 1 / (1 + exp(-x)), with both sides scaled down, so that the exponential stays finite for subnormal results. */
export function sigmoid(x: Vector): Vector {
  const [{ bias, fractionBits }, shift] = [formatOf(x), 64];
  const { excess, exponent } = splitExp(
    x
      .neg()
      .atLeast(-40)
      .atMost((bias + fractionBits + 2) * Math.LN2),
  );
  const scaledOne = x.like(2 ** -shift);
  return scaledOne.div(
    excess
      .add(1)
      .mul(powerOfTwo(exponent.sub(shift)))
      .add(scaledOne),
  );
}

export function erf(x: Vector): Vector {
  return x.type === "float32" ? erfRational(x) : erfInTwoRanges(x);
}

/** Range reduction and a Taylor series: exp(x) = (1 + excess) * 2^exponent. */
export function splitExp(x: Vector): { excess: Vector; exponent: Vector } {
  const series = unrolled(formatOf(x).expTerms - 1, (n) => 1 / factorial(n + 1));
  const exponent = x.mul(Math.LOG2E).round();
  const reduced = x.sub(exponent.mul(LN2_HIGH)).sub(exponent.mul(LN2_LOW));
  return { excess: polynomial(reduced, series).mul(reduced), exponent };
}

/** Like `frexp`: a positive x = fraction * 2^exponent, but with the fraction between √½ and √2. */
export function splitFloat(x: Vector): { fraction: Vector; exponent: Vector } {
  const { bias, fractionBits } = formatOf(x);
  const smallestNormal = 2 ** (1 - bias);
  const isSubnormal = x.lt(smallestNormal);
  const normal = isSubnormal.select(x.mul(2 ** fractionBits), x);
  const fromOneToTwo = mantissaOf(normal);
  const isHigh = fromOneToTwo.gt(Math.SQRT2);
  return {
    fraction: isHigh.select(fromOneToTwo.mul(0.5), fromOneToTwo),
    exponent: exponentOf(normal).add(isHigh.and(1)).sub(isSubnormal.and(fractionBits)),
  };
}

/** Of a positive normal number: from 1 up to 2. */
export function mantissaOf(x: Vector): Vector {
  const { bias, fractionBits } = formatOf(x);
  const fractionMask = 2 ** (1 - bias) * (1 - 2 ** -fractionBits);
  return x.and(fractionMask).or(1);
}

/** The inverse of `powerOfTwo`. */
export function exponentOf(x: Vector): Vector {
  const { bias, fractionBits } = formatOf(x);
  return x
    .shiftRight(fractionBits)
    .or(2 ** fractionBits)
    .sub(2 ** fractionBits + bias);
}

/** Flushes subnormal results to 0. */
export function flushedPowerOfTwo(exponent: Vector): Vector {
  return powerOfTwo(exponent.atLeast(-formatOf(exponent).bias));
}

/** The addition leaves the biased exponent in the lowest bits, from where a shift moves it into place. */
function powerOfTwo(exponent: Vector): Vector {
  const { bias, fractionBits } = formatOf(exponent);
  return exponent.add(2 ** fractionBits + bias).shiftLeft(fractionBits);
}

function erfRational(x: Vector): Vector {
  const clamped = x.atLeast(-ERF_RATIONAL_LIMIT).atMost(ERF_RATIONAL_LIMIT);
  const square = clamped.square();
  const ratio = clamped.mul(polynomial(square, ERF_NUMERATOR)).div(polynomial(square, ERF_DENOMINATOR));
  return ratio.atLeast(-1).atMost(1);
}

function erfInTwoRanges(x: Vector): Vector {
  const magnitude = x.abs().atMost(6);
  const square = magnitude.square();
  const taylor = unrolled(19, (n) => (2 * (-1) ** n) / (Math.sqrt(Math.PI) * factorial(n) * (2 * n + 1)));
  const near = magnitude.mul(polynomial(square, taylor));
  const complement = quickExp(square.neg()).mul(polynomial(magnitude.sub(3).div(magnitude.add(3)), ERF_TAIL));
  const sign = x.and(-0);
  return magnitude.lt(1).select(near, complement.neg().add(1)).or(sign);
}

/** Horner's rule, with the constant term first. */
export function polynomial(x: Vector, coefficients: readonly number[]): Vector {
  const [highest, ...lower] = coefficients.toReversed();
  return lower.reduce((sum, coefficient) => sum.mul(x).add(coefficient), x.like(highest));
}
