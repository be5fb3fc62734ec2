/** Takes a track through a CTC model, a window at a time, as the engine does it. */

import { Loudness } from "../audio/loudness.js";
import { joinArrays } from "../core/arrays.js";
import { checkInteger } from "../core/checks.js";
import { throwIfCancelled } from "../core/supervision.js";
import type { BeamOptions } from "../ctc/beam/options.js";
import { audibleMixer } from "../media/mixer.js";
import { monoPieces } from "../media/mono.js";
import type { Track } from "../media/track.js";
import { notFinite } from "../models/config.js";
import type { CtcModel } from "../models/ctc-model.js";
import { type Segment, type Transcript, transcriptOf } from "../text/transcript.js";
import { LogitsDecoder } from "./decode-logits.js";
import { type Recognition, reportProgress } from "./recognition.js";
import { isSilent } from "./silence.js";
import { inTurn } from "./turns.js";
import { WindowJoiner, windowsOf } from "./windows.js";

const IMPOSSIBLE_LOGIT = -1e4;

export async function transcribeWithCtc(
  model: CtcModel,
  track: Track,
  options: Recognition & BeamOptions,
): Promise<Transcript> {
  const loudness = new Loudness(model.sampleRate);
  const decoder = new LogitsDecoder(
    { ...options, vocabulary: model.vocabulary, frameSeconds: model.hop / model.sampleRate },
    loudness,
  );
  const segments: Segment[] = [];

  function announce(found: readonly Segment[]): void {
    segments.push(...found);
    for (const segment of found) options.onSegment?.(segment);
  }

  const duration = await hear(model, track, loudness, options, (logits) => announce(decoder.push(logits)));
  announce(decoder.finish());
  options.onProgress?.({ stage: "transcribe", done: duration, total: duration });
  return transcriptOf(segments, duration);
}

/** Gives a track's logits to `take` a window at a time, after `loudness` has had their sound. Returns its duration. */
export async function hear(
  model: CtcModel,
  track: Track,
  loudness: Loudness,
  options: Recognition,
  take: (logits: Float32Array) => void,
): Promise<number> {
  let [sampleCount, frameCount] = [0, 0];

  async function* measured(): AsyncGenerator<Float32Array> {
    for await (const piece of monoPieces(track, model.sampleRate, options.channel, audibleMixer())) {
      sampleCount += piece.length;
      loudness.push(piece);
      yield piece;
    }
  }

  const report = (): void => reportProgress(options, track, (frameCount * model.hop) / model.sampleRate);
  report();
  const score = async (samples: Float32Array): Promise<Float32Array> =>
    isSilent(samples, model.sampleRate) ? blanks(model, samples) : run(model, samples);
  for await (const logits of joinedFrames(model, model.vocabulary.size, measured(), score, options.signal)) {
    take(logits);
    frameCount += logits.length / model.vocabulary.size;
    report();
  }
  return sampleCount / model.sampleRate;
}

/** For a whole track in row-major order: the model's logits, or with a `layer` its features there. */
export async function framesOfTrack(
  model: CtcModel,
  track: Track,
  layer?: number,
  signal?: AbortSignal,
): Promise<{ values: Float32Array; width: number }> {
  if (layer !== undefined) checkInteger("features: the layer", layer, 0, model.layerCount);
  const [width, parts]: [number, Float32Array[]] = [layer === undefined ? model.vocabulary.size : model.width, []];
  const compute = (samples: Float32Array): Promise<Float32Array> => run(model, samples, layer);
  for await (const frames of joinedFrames(model, width, monoPieces(track, model.sampleRate), compute, signal))
    parts.push(frames);
  return { values: joinArrays(Float32Array, parts), width };
}

async function* joinedFrames(
  model: CtcModel,
  width: number,
  pieces: AsyncIterable<Float32Array>,
  score: (samples: Float32Array) => Promise<Float32Array>,
  signal?: AbortSignal,
): AsyncGenerator<Float32Array> {
  const joiner = new WindowJoiner(width);
  for await (const window of windowsOf(pieces, model)) {
    yield await inTurn(async () => {
      throwIfCancelled(signal);
      return joiner.push(window, await score(window.samples));
    });
  }
}

async function run(model: CtcModel, samples: Float32Array, layer?: number): Promise<Float32Array> {
  using frames = layer === undefined ? model.logits(samples) : model.features(samples, layer);
  const values = await frames.read();
  if (values.every(Number.isFinite)) return values as Float32Array;
  throw notFinite();
}

function blanks({ hop, span, vocabulary }: CtcModel, samples: Float32Array): Float32Array {
  const frames = Math.floor((samples.length - span) / hop) + 1;
  const logits = new Float32Array(frames * vocabulary.size).fill(IMPOSSIBLE_LOGIT);
  for (let frame = 0; frame < frames; frame++) logits[frame * vocabulary.size + vocabulary.blank] = 0;
  return logits;
}
