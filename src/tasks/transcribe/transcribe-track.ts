/** The engine's side of `transcribe`. */

import { invalidArgument, OssicleError } from "../../core/errors.js";
import { flagOf } from "../../core/options.js";
import type { ModelCache } from "../../engine/model-cache.js";
import type { ModelKey } from "../../engine/protocol.js";
import { type JobContext, reportProgress, type TrackContext } from "../../engine/worker.js";
import { phaseSafeDownmixer } from "../../media/downmix.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import { ARCHITECTURES } from "../../models/architectures.js";
import type { LoadedModel } from "../../models/load.js";
import type { Segment, Transcript } from "../../text/transcript.js";
import type { Decoding } from "../calls.js";
import { Pipeline } from "./pipeline.js";

export async function transcribeTrack(
  models: ModelCache,
  key: ModelKey,
  track: Track,
  decoding: Decoding,
  context: TrackContext & Pick<JobContext, "model"> & { onSegment?: (segment: Segment) => void },
): Promise<Transcript> {
  const model = await context.model(key);
  checkApplicable(model, decoding.namesReferenceLanguage ? { ...decoding, language: undefined } : decoding);
  const [{ signal, onSegment, channel }, { sampleRate }, { lm, align, alignModel }] = [context, model, decoding];
  const settings = { ...decoding, lm: lm && models.languageModel(lm), signal };
  const recognizer = model.recognizer(settings);
  const aligns = align || alignModel !== undefined;
  // A fine-tune may translate by default.
  if (aligns && recognizer.translatesTo) throw invalidArgument("align", "left out, since this model translates", true);
  const aligner = aligns ? await (await import("./aligner.js")).loadAligner(model, decoding, context) : undefined;

  let done = 0;
  function onAdvance(seconds: number): void {
    if (seconds > done) reportProgress(context, track, seconds);
    done = seconds;
  }
  const { speechDetection } = decoding;
  const pipeline = new Pipeline(recognizer, { sampleRate, speechDetection, aligner, signal, onSegment, onAdvance });
  reportProgress(context, track, 0);
  for await (const samples of monoPieces(track, sampleRate, channel, phaseSafeDownmixer()))
    await pipeline.push(samples);
  const transcript = await pipeline.finish();
  context.onProgress?.({ stage: "transcribe", done: transcript.duration, total: transcript.duration });
  return transcript;
}

function checkApplicable({ architecture }: LoadedModel, decoding: Decoding): void {
  for (const [name, value] of Object.entries(decoding)) {
    const other = ARCHITECTURES.find(({ options }) => name in options);
    // A boolean option at its default value counts as not given.
    if (!other || name in architecture.options || value === undefined || value === other.options[name].isOn) continue;
    throw new OssicleError(
      "UNSUPPORTED_MODEL",
      `The option ${name} (${flagOf(name, other.options[name])}) does not apply to ${architecture.label}. Leave it out, or choose ${other.label} such as ${other.example}.`,
    );
  }
}
