const STEP_SECONDS = 0.01;
/** The level of 16-bit dither, which digital silence is raised to. */
const MIN_POWER = 1e-9;

/** A recording's level in decibels, every 10 ms, computed as its samples stream in. */
export class Loudness {
  readonly stepSeconds: number;
  private readonly levels: number[] = [];
  private readonly stepSamples: number;
  private filled = 0;
  private sum = 0;
  private sumOfSquares = 0;

  constructor(sampleRate: number) {
    this.stepSamples = Math.ceil(STEP_SECONDS * sampleRate);
    this.stepSeconds = this.stepSamples / sampleRate;
  }

  push(samples: Float32Array): void {
    for (let start = 0; start < samples.length; ) {
      const end = Math.min(start + this.stepSamples - this.filled, samples.length);
      let { sum, sumOfSquares } = this;
      for (let index = start; index < end; index++) {
        sum += samples[index];
        sumOfSquares += samples[index] * samples[index];
      }
      [this.sum, this.sumOfSquares, this.filled, start] = [sum, sumOfSquares, this.filled + end - start, end];
      if (this.filled < this.stepSamples) continue;
      // The variance, which leaves out any DC offset.
      const power = this.sumOfSquares / this.filled - (this.sum / this.filled) ** 2;
      this.levels.push(Math.round(10 * Math.log10(Math.max(power, MIN_POWER))));
      [this.filled, this.sum, this.sumOfSquares] = [0, 0, 0];
    }
  }

  /** The levels from one time to another, as far as they are known. */
  between(start: number, end: number): number[] {
    const [from, to] = [start, end].map((seconds) => Math.max(Math.round(seconds / this.stepSeconds), 0));
    return this.levels.slice(from, to);
  }
}

/** The range of dither on 16-bit silence. Models normalise their input's gain, and would transcribe it. */
const MAX_SILENT_RANGE = 4 / 32768;

export const isSilent = (samples: Float32Array): boolean =>
  samples.every((sample) => Math.abs(sample - samples[0]) <= MAX_SILENT_RANGE);
