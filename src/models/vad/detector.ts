import { Resampler } from "../../audio/resample/resample.js";
import { joinArrays } from "../../core/arrays.js";
import type { Weights } from "../../nn/weights.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { SpeechDetector } from "../capabilities.js";
import { CONTEXT, FRAME_SAMPLES, SAMPLE_RATE, spectrogramOf, VadNetwork } from "./network.js";
import { integersOfText } from "./weight-text.js";
import { WEIGHTS } from "./weights.js";

/** Blocks lie on a fixed grid, so that the result does not depend on how the samples are pushed. */
const BLOCK_FRAMES = 750;

const VALUES = new Map(
  Object.entries(WEIGHTS).map(([name, { scale, int8 }]) => [
    name,
    new Float32Array(integersOfText(int8)).map((value) => scale * value),
  ]),
);

function storedWeights(prefix = ""): Weights {
  return {
    part: (name) => storedWeights(`${prefix}${name}.`),
    has: (name) => VALUES.has(prefix + name),
    take: (name, shape) => tensor(VALUES.get(prefix + name) as Float32Array, { shape }),
  };
}

/** It holds no tensor between calls. */
export class VadDetector implements SpeechDetector {
  private readonly resampler: Resampler | undefined;
  private buffered: Float32Array = new Float32Array();
  /** The frames at the start of `buffered` that have been emitted, and are kept as left context. */
  private doneFrames = 0;

  constructor(
    sampleRate: number,
    private readonly blockFrames = BLOCK_FRAMES,
  ) {
    this.resampler = sampleRate === SAMPLE_RATE ? undefined : new Resampler(sampleRate, SAMPLE_RATE);
  }

  push(samples: Float32Array): number[] {
    this.buffered = joinArrays(Float32Array, [this.buffered, this.resampler?.push(samples) ?? samples]);
    return this.advance(this.blockFrames + CONTEXT.ahead);
  }

  peek(): number[] {
    const frames = Math.floor(this.buffered.length / FRAME_SAMPLES);
    if (frames <= this.doneFrames) return [];
    return Array.from(probabilitiesOf(this.buffered.subarray(0, frames * FRAME_SAMPLES)).subarray(this.doneFrames));
  }

  finish(): number[] {
    const rest = joinArrays(Float32Array, [this.buffered, this.resampler?.flush() ?? []]);
    this.buffered = new Float32Array(Math.ceil(rest.length / FRAME_SAMPLES) * FRAME_SAMPLES);
    this.buffered.set(rest);
    return this.advance(1);
  }

  private advance(minFrames: number): number[] {
    const blocks: number[][] = [];
    while (this.buffered.length >= (this.doneFrames + minFrames) * FRAME_SAMPLES) {
      const end = this.doneFrames + this.blockFrames;
      const probabilities = probabilitiesOf(this.buffered.subarray(0, (end + CONTEXT.ahead) * FRAME_SAMPLES));
      blocks.push(Array.from(probabilities.subarray(this.doneFrames, end)));
      this.doneFrames = Math.min(end, CONTEXT.back);
      this.buffered = this.buffered.subarray((end - this.doneFrames) * FRAME_SAMPLES);
    }
    return blocks.flat();
  }
}

function probabilitiesOf(samples: Float32Array): Float32Array {
  return scope(() => {
    using network = new VadNetwork(storedWeights());
    return network
      .call(spectrogramOf(tensor(samples).unsqueeze(0)))
      .sigmoid()
      .data() as Float32Array;
  });
}
