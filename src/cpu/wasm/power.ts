/** Powers on vectors. Small whole exponents use repeated squaring, which is quick, and exact where it can be. */
import { repeatWhile, unrolled, variable, when } from "./control.js";
import { convert, joinHalves } from "./convert.js";
import { exp, LN2_HIGH, LN2_LOW, log, polynomial, splitFloat } from "./math.js";
import type { Vector } from "./vector.js";

/** Each factor can add half a unit in the last place to the error. */
const MAX_FACTORS = { float32: 3, float64: 22 } as const;

/** Double-double arithmetic: a float64 and its rounding error. */
type DoubleDouble = readonly [high: Vector, low: Vector];

export function pow(base: Vector, exponent: Vector): Vector {
  if (base.type === "int32") {
    const isIntegral = exponent.gt(-1).or(base.abs().eq(1));
    return bySquaring(base, exponent.abs()).and(isIntegral);
  }
  const isWhole = exponent.eq(exponent.round());
  const isSmall = isWhole.and(exponent.gt(-1)).and(exponent.le(MAX_FACTORS[base.type]));
  const result = variable(bySquaring(base, exponent.and(isSmall)));
  when(isSmall.not().any(), () => result.set(isSmall.select(result, byLogarithm(base, exponent, isWhole))));
  return result;
}

function bySquaring(base: Vector, exponent: Vector): Vector {
  const [result, square, rest] = [base.like(1), base, exponent].map((initial) => variable(initial));
  repeatWhile(
    () => rest.eq(0).not().any(),
    () => {
      const half = rest.type === "int32" ? rest.shiftRight(1) : rest.mul(0.5).floor();
      result.set(half.add(half).eq(rest).select(result, result.mul(square)));
      square.set(square.square());
      rest.set(half);
    },
  );
  return result;
}

/** With the special cases of C's `pow`. */
function byLogarithm(base: Vector, exponent: Vector, isWhole: Vector): Vector {
  const absBase = base.abs();
  const magnitude = (base.type === "float64" ? inDoubleDouble : inFloat64)(absBase, exponent);
  const isOdd = isWhole.and(exponent.mul(0.5).floor().mul(2).lt(exponent));
  const signed = absBase.eq(1).select(absBase, magnitude).or(base.and(isOdd).and(-0));
  const hasNoRoot = base.lt(0).and(absBase.lt(Infinity)).and(isWhole.not());
  return signed.or(hasNoRoot); // A mask's bits are a NaN.
}

// The exponent magnifies the logarithm's rounding, so that needs more digits than the result has.

function inFloat64(absBase: Vector, exponent: Vector): Vector {
  const [low, high] = unrolled(2, (half) => {
    const [x, y] = [absBase, exponent].map((each) => convert(each.shuffle([half, half]), "float64"));
    return exp(log(x).mul(y));
  });
  return joinHalves(low, high, absBase.type);
}

function inDoubleDouble(absBase: Vector, exponent: Vector): Vector {
  const [high, low] = doubleDoubleLog(absBase);
  const isPositiveFinite = absBase.gt(0).and(absBase.lt(Infinity));
  const logarithm = isPositiveFinite.select(high, absBase.eq(0).select(absBase.like(-Infinity), absBase));
  const [product, error] = twoProduct(logarithm, exponent);
  const correction = error.add(low.mul(exponent)).and(product.abs().lt(1000));
  return exp(product).mul(correction.add(1));
}

/** The series of `log`, with its first term in double-double. */
function doubleDoubleLog(x: Vector): DoubleDouble {
  const { fraction, exponent } = splitFloat(x);
  const [divisor, divisorLow] = twoSum(fraction, fraction.like(1));
  const ratio = fraction.sub(1).div(divisor);
  const [back, backLow] = twoProduct(ratio, divisor);
  const ratioLow = fraction.sub(1).sub(back).sub(backLow).sub(ratio.mul(divisorLow)).div(divisor);
  const square = ratio.square();
  const terms = unrolled(12, (n) => 2 / (2 * n + 3));
  const rest = polynomial(square, terms)
    .mul(square)
    .mul(ratio)
    .add(ratioLow.mul(square.add(1)).mul(2));
  const [leading, leadingLow] = twoSum(exponent.mul(LN2_HIGH), ratio.mul(2));
  return twoSum(leading, leadingLow.add(exponent.mul(LN2_LOW)).add(rest));
}

/** Knuth's TwoSum: the sum and its exact rounding error. */
function twoSum(a: Vector, b: Vector): DoubleDouble {
  const sum = a.add(b);
  const partOfB = sum.sub(a);
  return [sum, a.sub(sum.sub(partOfB)).add(b.sub(partOfB))];
}

/** Dekker's TwoProduct: it splits each factor into halves, whose products are exact. */
function twoProduct(a: Vector, b: Vector): DoubleDouble {
  const [aHigh, bHigh] = [a, b].map((x) => x.shiftRight(27).shiftLeft(27));
  const [aLow, bLow] = [a.sub(aHigh), b.sub(bHigh)];
  const product = a.mul(b);
  return [product, aHigh.mul(bHigh).sub(product).add(aHigh.mul(bLow)).add(aLow.mul(bHigh)).add(aLow.mul(bLow))];
}
