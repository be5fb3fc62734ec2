import { Resampler } from "../audio/resample/resample.js";
import { joinArrays } from "../core/arrays.js";
import { meanOf } from "./mixer.js";
import { audioError, blocksOf, type Track } from "./track.js";

/** Pieces of about this many samples keep the cost of each step's set-up small. */
const PIECE_SAMPLES = 2 ** 16;
/** Full scale is 1. Some float files keep the scale of 32-bit integers, and none goes beyond that. */
const LOUDEST_SAMPLE = 2 ** 32;

/** A track's samples on one channel and at `sampleRate`, in at least one piece. */
export async function* monoPieces(
  track: Track,
  sampleRate: number,
  channel?: number,
  mix = meanOf,
): AsyncGenerator<Float32Array> {
  const resampler = sampleRate === track.sampleRate ? undefined : new Resampler(track.sampleRate, sampleRate);
  const held: Float32Array[] = [];
  let heldSamples = 0;

  function release(): Float32Array {
    const samples = joinArrays(Float32Array, held.splice(0));
    heldSamples = 0;
    if (!isSound(samples)) throw audioError(track.name, "some of its samples are NaN or out of all range");
    return resampler?.push(samples) ?? samples;
  }

  for await (const channels of blocksOf(track)) {
    held.push(channel === undefined ? mix(channels) : channels[channel]);
    heldSamples += channels[0].length;
    if (heldSamples >= PIECE_SAMPLES) yield release();
  }
  yield resampler ? joinArrays(Float32Array, [release(), resampler.flush()]) : release();
}

function isSound(samples: Float32Array): boolean {
  for (let i = 0; i < samples.length; i++) if (!(Math.abs(samples[i]) <= LOUDEST_SAMPLE)) return false;
  return true;
}
