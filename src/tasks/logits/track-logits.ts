/** Runs a CTC model over a track, one window at a time, in the engine. */

import { isSilent, type Loudness } from "../../audio/loudness.js";
import { joinArrays } from "../../core/arrays.js";
import { checkInteger } from "../../core/checks.js";
import { type Preempt, runPreemptibly } from "../../core/steps.js";
import type { JobQueue } from "../../engine/scheduler.js";
import { reportProgress, type TrackContext } from "../../engine/worker.js";
import { phaseSafeDownmixer } from "../../media/downmix.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import type { CtcModel } from "../../models/capabilities.js";
import { readFinite } from "../../models/read-finite.js";
import { WindowJoiner, windowsOf } from "./windows.js";

const IMPOSSIBLE_LOGIT = -1e4;
/** No word is shorter than this. */
const MIN_SPEECH_SECONDS = 0.1;

/** Streams a track's samples to `loudness`, and then each window's logits to `onLogits`. Returns its duration. */
export async function computeLogits(
  model: CtcModel,
  track: Track,
  loudness: Loudness,
  options: TrackContext,
  onLogits: (logits: Float32Array) => void,
): Promise<number> {
  let [sampleCount, frameCount] = [0, 0];

  async function* measured(): AsyncGenerator<Float32Array> {
    for await (const piece of monoPieces(track, model.sampleRate, {
      channel: options.channel,
      mix: phaseSafeDownmixer(),
    })) {
      sampleCount += piece.length;
      loudness.push(piece);
      yield piece;
    }
  }

  const report = (): void => reportProgress(options, track, (frameCount * model.hop) / model.sampleRate);
  report();
  const score = async (samples: Float32Array, preempt: Preempt): Promise<Float32Array> =>
    samples.length < MIN_SPEECH_SECONDS * model.sampleRate || isSilent(samples)
      ? blanks(model, samples)
      : run(model, samples, preempt);
  for await (const logits of joinedFrames(model, model.vocabulary.size, measured(), score, options.queue)) {
    onLogits(logits);
    frameCount += logits.length / model.vocabulary.size;
    report();
  }
  return sampleCount / model.sampleRate;
}

/** A whole track's `[frames, width]` in row-major order: logits, or with a `layer` that layer's hidden states. */
export async function framesOfTrack(
  model: CtcModel,
  track: Track,
  layer: number | undefined,
  queue: JobQueue,
): Promise<{ values: Float32Array; width: number }> {
  if (layer !== undefined) checkInteger("features: the layer", layer, 0, model.layerCount);
  const [width, parts]: [number, Float32Array[]] = [layer === undefined ? model.vocabulary.size : model.width, []];
  const compute = (samples: Float32Array, preempt: Preempt): Promise<Float32Array> =>
    run(model, samples, preempt, layer);
  for await (const frames of joinedFrames(model, width, monoPieces(track, model.sampleRate), compute, queue))
    parts.push(frames);
  return { values: joinArrays(Float32Array, parts), width };
}

async function* joinedFrames(
  model: CtcModel,
  width: number,
  pieces: AsyncIterable<Float32Array>,
  score: (samples: Float32Array, preempt: Preempt) => Promise<Float32Array>,
  queue: JobQueue,
): AsyncGenerator<Float32Array> {
  const joiner = new WindowJoiner(width);
  for await (const window of windowsOf(pieces, model))
    yield await queue.enqueue(async (preempt) => joiner.push(window, await score(window.samples, preempt)));
}

async function run(model: CtcModel, samples: Float32Array, preempt: Preempt, layer?: number): Promise<Float32Array> {
  const steps = layer === undefined ? model.logits(samples) : model.features(samples, layer);
  return readFinite(await runPreemptibly(steps, preempt));
}

function blanks({ hop, receptiveField, vocabulary }: CtcModel, samples: Float32Array): Float32Array {
  const frames = Math.floor((samples.length - receptiveField) / hop) + 1;
  const logits = new Float32Array(frames * vocabulary.size).fill(IMPOSSIBLE_LOGIT);
  for (let frame = 0; frame < frames; frame++) logits[frame * vocabulary.size + vocabulary.blank] = 0;
  return logits;
}
