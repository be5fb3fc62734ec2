/** A clip's statistics. They take float64, which the GPU lacks, and less time than building kernels for them would. */
import type { Preprocessing } from "./config.js";

const NORMALISE_EPS = 1e-7;
/** This share of the energy lies above float64's rounding, and keeps the root real for silence or a pure tone. */
const RIDGE = { share: 1e-11, min: 1e-30 };

/** Of the windows that a filter sees. */
export interface WindowStatistics {
  /** `[taps]`. */
  readonly mean: number[];
  /**
   * `[taps, taps]`: times its own transpose, it is the covariance. In float32, the covariance itself would put the
   * variance of a filter that removes a loud hum out by a hundredth.
   */
  readonly root: number[][];
}

/** A clip as the network takes it. */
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
  const root = fromTap.map(() => new Array<number>(taps).fill(0));
  // Cholesky's method.
  for (let row = 0; row < taps; row++) {
    for (let column = 0; column <= row; column++) {
      const moment = meanProduct(fromTap[row], fromTap[column], stride, count);
      const explained = root[row].reduce((total, entry, index) => total + entry * root[column][index], 0);
      const rest = moment - mean[row] * mean[column] - explained;
      root[row][column] =
        column < row ? rest / root[column][column] : Math.sqrt(Math.max(rest, 0) + RIDGE.share * moment + RIDGE.min);
    }
  }
  return { mean, root };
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
