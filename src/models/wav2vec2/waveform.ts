/** A clip's statistics, in plain loops: they need float64, which the GPU lacks, and take less time than compiling. */
import type { Preprocessing } from "./config.js";

const NORMALISE_EPS = 1e-7;
/** Added to the diagonal. It exceeds float64's rounding, so the factorisation succeeds for silence or a pure tone. */
const RIDGE = { share: 1e-11, min: 1e-30 };

/** Of a convolution's input windows. */
export interface WindowStatistics {
  /** `[taps]`. */
  readonly mean: number[];
  /**
   * `[taps, taps]`: the covariance's Cholesky factor. In float32, the covariance itself would give an error of 1% in
   * the variance of a filter that removes a loud hum.
   */
  readonly cholesky: number[][];
}

/** A clip, normalised to zero mean and unit variance if the model expects that. */
export function inputOf(samples: Float32Array, { do_normalize }: Preprocessing): Float32Array {
  if (!do_normalize) return samples;
  const mean = meanOf(samples, 1, samples.length);
  const variance = meanProduct(samples, samples, 1, samples.length) - mean ** 2;
  const scale = 1 / Math.sqrt(Math.max(variance, 0) + NORMALISE_EPS);
  const normalised = new Float32Array(samples.length);
  for (let index = 0; index < samples.length; index++) normalised[index] = (samples[index] - mean) * scale;
  return normalised;
}

export function windowStatistics(samples: Float32Array, taps: number, stride: number): WindowStatistics {
  const count = Math.floor((samples.length - taps) / stride) + 1;
  const fromTap = Array.from({ length: taps }, (_, tap) => samples.subarray(tap));
  const mean = fromTap.map((values) => meanOf(values, stride, count));
  const cholesky = fromTap.map(() => new Array<number>(taps).fill(0));
  // Cholesky decomposition, row by row.
  for (let row = 0; row < taps; row++) {
    for (let column = 0; column <= row; column++) {
      const moment = meanProduct(fromTap[row], fromTap[column], stride, count);
      const explained = cholesky[row].reduce((total, entry, index) => total + entry * cholesky[column][index], 0);
      const rest = moment - mean[row] * mean[column] - explained;
      cholesky[row][column] =
        column < row
          ? rest / cholesky[column][column]
          : Math.sqrt(Math.max(rest, 0) + RIDGE.share * moment + RIDGE.min);
    }
  }
  return { mean, cholesky };
}

function meanOf(values: Float32Array, stride: number, count: number): number {
  let total = 0;
  for (let index = 0; index < count * stride; index += stride) total += values[index];
  return total / count;
}

function meanProduct(a: Float32Array, b: Float32Array, stride: number, count: number): number {
  let total = 0;
  for (let index = 0; index < count * stride; index += stride) total += a[index] * b[index];
  return total / count;
}
