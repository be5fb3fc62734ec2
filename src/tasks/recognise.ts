/** The work of the tasks, as the engine does it. */
import { Loudness } from "../audio/loudness.js";
import { joinArrays } from "../core/arrays.js";
import { OssicleError } from "../core/errors.js";
import { type Supervision, throwIfCancelled } from "../core/supervision.js";
import type { BeamOptions } from "../ctc/beam/options.js";
import { audibleMixer } from "../media/mixer.js";
import { monoPieces } from "../media/mono.js";
import type { Track } from "../media/track.js";
import type { CtcModel } from "../models/ctc-model.js";
import { scope } from "../tensor/scope.js";
import type { Script } from "../text/script.js";
import { type Segment, type Transcript, transcriptOf } from "../text/transcript.js";
import { alignScript } from "./align/aligner.js";
import { Evidence } from "./align/evidence.js";
import { LogitsDecoder } from "./decode-logits.js";
import { rowsOf } from "./logits.js";
import { inTurn, inTurns } from "./turns.js";
import { WindowJoiner, windowsOf } from "./windows.js";

export interface Recognition extends Supervision {
  channel?: number;
  onSegment?: (segment: Segment) => void;
}

/** No word is shorter than this. */
const SHORTEST_SPEECH_SECONDS = 0.1;
/** The swing of dither on 16-bit silence. The model turns its input up to unit variance, and would read that aloud. */
const SILENT_SWING = 4 / 32768;
const IMPOSSIBLE_LOGIT = -1e4;
/** The longest that the search of an alignment keeps other tasks waiting. */
const TURN_MS = 50;

export async function transcribeTrack(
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

export async function alignTrack(
  model: CtcModel,
  track: Track,
  script: Script,
  language: string | undefined,
  options: Recognition,
): Promise<Transcript> {
  const [loudness, evidence] = [new Loudness(model.sampleRate), new Evidence(model.vocabulary)];
  const duration = await hear(model, track, loudness, options, (logits) =>
    scope(() => evidence.push(rowsOf("align", logits, model.vocabulary.size))),
  );
  const steps = alignScript(script, evidence, {
    frameSeconds: model.hop / model.sampleRate,
    duration,
    language,
    loudness,
  });
  const transcript = await inTurns(steps, TURN_MS, options.signal);
  options.onProgress?.({ stage: "transcribe", done: duration, total: duration });
  return transcript;
}

/** Gives a track's logits to `take` a window at a time, after `loudness` has had their sound. Returns its duration. */
async function hear(
  model: CtcModel,
  track: Track,
  loudness: Loudness,
  { channel, onProgress, signal }: Recognition,
  take: (logits: Float32Array) => void,
): Promise<number> {
  let [sampleCount, frameCount] = [0, 0];

  async function* measured(): AsyncGenerator<Float32Array> {
    for await (const piece of monoPieces(track, model.sampleRate, channel, audibleMixer())) {
      sampleCount += piece.length;
      loudness.push(piece);
      yield piece;
    }
  }

  function report(): void {
    const done = (frameCount * model.hop) / model.sampleRate;
    const total = track.duration === undefined ? undefined : Math.max(track.duration, done);
    onProgress?.({ stage: "transcribe", done, total });
  }

  report();
  const score = (samples: Float32Array): Float32Array =>
    isSilent(model, samples) ? blanks(model, samples) : run(model, samples);
  for await (const logits of joinedLogits(model, measured(), score, signal)) {
    take(logits);
    frameCount += logits.length / model.vocabulary.size;
    report();
  }
  return sampleCount / model.sampleRate;
}

/** The model's logits for a whole track, `[frames, classes]` in row-major order. */
export async function logitsOfTrack(model: CtcModel, track: Track, signal?: AbortSignal): Promise<Float32Array> {
  const parts: Float32Array[] = [];
  const pieces = monoPieces(track, model.sampleRate);
  for await (const logits of joinedLogits(model, pieces, (samples) => run(model, samples), signal)) parts.push(logits);
  return joinArrays(Float32Array, parts);
}

async function* joinedLogits(
  model: CtcModel,
  pieces: AsyncIterable<Float32Array>,
  score: (samples: Float32Array) => Float32Array,
  signal?: AbortSignal,
): AsyncGenerator<Float32Array> {
  const joiner = new WindowJoiner(model.vocabulary.size);
  for await (const window of windowsOf(pieces, model)) {
    yield await inTurn(() => {
      throwIfCancelled(signal);
      return joiner.push(window, score(window.samples));
    });
  }
}

function run(model: CtcModel, samples: Float32Array): Float32Array {
  const logits = scope(() => model.logits(samples).data()) as Float32Array;
  if (logits.every(Number.isFinite)) return logits;
  throw new OssicleError(
    "BAD_CHECKPOINT",
    "The model gave NaN or infinite scores, so its weights are damaged. Get them again.",
  );
}

function isSilent({ sampleRate }: CtcModel, samples: Float32Array): boolean {
  return (
    samples.length < SHORTEST_SPEECH_SECONDS * sampleRate ||
    samples.every((sample) => Math.abs(sample - samples[0]) <= SILENT_SWING)
  );
}

function blanks({ hop, span, vocabulary }: CtcModel, samples: Float32Array): Float32Array {
  const frames = Math.floor((samples.length - span) / hop) + 1;
  const logits = new Float32Array(frames * vocabulary.size).fill(IMPOSSIBLE_LOGIT);
  for (let frame = 0; frame < frames; frame++) logits[frame * vocabulary.size + vocabulary.blank] = 0;
  return logits;
}
