const STEP_SECONDS = 0.01;
/** The level of 16-bit dither. Digital silence is no quieter to the ear. */
const QUIETEST_POWER = 1e-9;

/** A recording's level in decibels, every 10 ms, taken as its samples pass. */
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
    for (const sample of samples) {
      this.sum += sample;
      this.sumOfSquares += sample * sample;
      if (++this.filled < this.stepSamples) continue;
      // The variance, since a constant offset makes no sound.
      const power = this.sumOfSquares / this.filled - (this.sum / this.filled) ** 2;
      this.levels.push(Math.round(10 * Math.log10(Math.max(power, QUIETEST_POWER))));
      [this.filled, this.sum, this.sumOfSquares] = [0, 0, 0];
    }
  }

  /** The levels from one time to another, as far as they are known. */
  between(start: number, end: number): number[] {
    const [from, to] = [start, end].map((seconds) => Math.max(Math.round(seconds / this.stepSeconds), 0));
    return this.levels.slice(from, to);
  }
}

/** The swing of dither on 16-bit silence. Models turn their input up, and would read that aloud. */
const SILENT_SWING = 4 / 32768;

export const isSilent = (samples: Float32Array): boolean =>
  samples.every((sample) => Math.abs(sample - samples[0]) <= SILENT_SWING);
