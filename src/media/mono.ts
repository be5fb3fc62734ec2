import { Resampler } from "../audio/resample/resample.js";
import { joinArrays } from "../core/arrays.js";
import { meanOf } from "./downmix.js";
import { audioError, blocksOf, type Track } from "./track.js";

/** Pieces of about this many samples amortise the per-call overhead of later steps. */
const PIECE_SAMPLES = 2 ** 16;
/** Full scale is 1. Some float files keep the scale of 32-bit integers, and none goes beyond that. */
const MAX_AMPLITUDE = 2 ** 32;

export interface MonoOptions {
  /** Without one, the channels are mixed. */
  readonly channel?: number;
  readonly mix?: typeof meanOf;
  readonly pieceSamples?: number;
}

/** A track downmixed to mono and resampled to `sampleRate`, in at least one piece. */
export async function* monoPieces(
  track: Track,
  sampleRate: number,
  { channel, mix = meanOf, pieceSamples = PIECE_SAMPLES }: MonoOptions = {},
): AsyncGenerator<Float32Array> {
  const resampler = sampleRate === track.sampleRate ? undefined : new Resampler(track.sampleRate, sampleRate);
  const buffered: Float32Array[] = [];
  let bufferedSamples = 0;

  function drain(): Float32Array {
    const samples = joinArrays(Float32Array, buffered.splice(0));
    bufferedSamples = 0;
    if (!isInRange(samples)) throw audioError(track.name, "some of its samples are NaN or out of all range");
    return resampler?.push(samples) ?? samples;
  }

  for await (const channels of blocksOf(track)) {
    buffered.push(channel === undefined ? mix(channels) : channels[channel]);
    bufferedSamples += channels[0].length;
    if (bufferedSamples >= pieceSamples) yield drain();
  }
  yield resampler ? joinArrays(Float32Array, [drain(), resampler.flush()]) : drain();
}

function isInRange(samples: Float32Array): boolean {
  for (let i = 0; i < samples.length; i++) if (!(Math.abs(samples[i]) <= MAX_AMPLITUDE)) return false;
  return true;
}
