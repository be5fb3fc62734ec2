/** Sine and cosine on float vectors, accurate to a few units in the last place for arguments of any size. */
import type { FloatType } from "../../core/dtype.js";
import { compute, computeOnHost } from "./assembler.js";
import { unrolled, variable, when } from "./control.js";
import { convert, joinHalves } from "./convert.js";
import { factorial, polynomial } from "./math.js";
import { Vector } from "./vector.js";

/** Cody-Waite reduction: π/2 as a sum, whose leading parts multiply exactly by any count below `limit`. */
const REDUCTIONS = {
  float32: {
    limit: 2 ** 13,
    terms: 7,
    rounder: 1.5 * 2 ** 23,
    signBit: 31,
    halfPi: [1.5703125, 4.837512969970703e-4, 7.549533620476723e-8, 2.5633440682570896e-12],
  },
  float64: {
    limit: 2 ** 20,
    terms: 11,
    rounder: 1.5 * 2 ** 52,
    signBit: 63,
    halfPi: [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21],
  },
} as const;

/** What kernels import for arguments past the limit, whose reduction takes a thousand bits of π. */
export const TRIGONOMETRY_IMPORTS = { sin: Math.sin, cos: Math.cos };

export const sin = (x: Vector): Vector => sinusoid("sin", x);
export const cos = (x: Vector): Vector => sinusoid("cos", x);

function sinusoid(name: keyof typeof TRIGONOMETRY_IMPORTS, x: Vector): Vector {
  const { limit, terms, halfPi, rounder, signBit } = REDUCTIONS[x.type as FloatType];
  // The nearest zero of the function is an even number of quarter turns for the sine, and an odd one for the cosine.
  const isCosine = name === "cos";
  const halfTurns = (isCosine ? x.mul(1 / Math.PI).add(0.5) : x.mul(1 / Math.PI)).round();
  const quarterTurns = isCosine ? halfTurns.add(halfTurns).sub(1) : halfTurns.add(halfTurns);
  const reduced = halfPi.reduce((angle, part) => angle.sub(quarterTurns.mul(part)), x);
  const taylor = unrolled(terms, (n) => (-1) ** n / factorial(2 * n + 1));
  const sine = reduced.mul(polynomial(reduced.square(), taylor)).atLeast(-1).atMost(1);
  // Adding the rounder leaves the count's parity in the lowest bit.
  const result = variable(sine.xor(halfTurns.add(rounder).shiftLeft(signBit)));

  const isLarge = x.abs().gt(limit);
  when(isLarge.any(), () => result.set(isLarge.select(onHost(name, x), result)));
  return result;
}

function onHost(name: string, x: Vector): Vector {
  if (x.type !== "float64") {
    const [low, high] = [x, x.shuffle([1, 1])].map((half) => onHost(name, convert(half, "float64")));
    return joinHalves(low, high, x.type);
  }
  const [low, high] = unrolled(2, (lane) => {
    const value = computeOnHost(name, compute("f64", "f64x2.extract_lane", [x.source], [lane]));
    return new Vector("float64", compute("v128", "f64x2.splat", [value]));
  });
  return low.shuffle([0, 2], high);
}
