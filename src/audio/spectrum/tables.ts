/** The constant matrices of a transform. They are kept as plain arrays, so they serve any device and hold no tensor. */
import { product, type Shape } from "../../core/shape.js";

export interface Table {
  readonly values: Float64Array;
  readonly shape: Shape;
}

/** Enough for the speech detector and a few models. */
const MAX_KEPT = 6;

export function tabulate(shape: Shape, valueAt: (position: readonly number[]) => number): Table {
  const position = shape.map(() => 0);
  const values = new Float64Array(product(shape)).map(() => {
    const value = valueAt(position);
    for (let axis = shape.length - 1; axis >= 0 && ++position[axis] === shape[axis]; axis--) position[axis] = 0;
    return value;
  });
  return { values, shape };
}

/** Keeps the results for the latest few settings. */
export function memoised<Settings extends (number | string)[], Result>(
  build: (...settings: Settings) => Result,
): (...settings: Settings) => Result {
  const kept = new Map<string, Result>();
  return (...settings) => {
    const key = settings.join();
    const result = kept.get(key) ?? build(...settings);
    if (kept.set(key, result).size > MAX_KEPT) kept.delete([...kept.keys()][0]);
    return result;
  };
}
