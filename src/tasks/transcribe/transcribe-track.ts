/** The engine's side of `transcribe`. */

import type { ModelCache } from "../../engine/model-cache.js";
import { type JobContext, reportProgress, type TrackContext } from "../../engine/worker.js";
import { phaseSafeDownmixer } from "../../media/downmix.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import type { Segment, Transcript } from "../../text/transcript.js";
import type { Decoding, RecognizerChoice } from "../calls.js";
import { ReaderFactory } from "./open-reader.js";
import { Pipeline } from "./pipeline.js";

export async function transcribeTrack(
  models: ModelCache,
  choice: RecognizerChoice,
  track: Track,
  decoding: Decoding,
  context: TrackContext & JobContext & { onSegment?: (segment: Segment) => void },
): Promise<Transcript> {
  using factory = new ReaderFactory(models, decoding, context);
  const { reader, sampleRate, aligner } = await factory.open(choice);
  const { onSegment, channel, queue } = context;

  let done = 0;
  function onAdvance(seconds: number): void {
    if (seconds > done) reportProgress(context, track, seconds);
    done = seconds;
  }
  const [{ speechDetection }, isStream] = [decoding, track.duration === undefined];
  const pipeline = new Pipeline(reader, {
    sampleRate,
    speechDetection,
    queue,
    isStream,
    aligner,
    onSegment,
    onAdvance,
  });
  reportProgress(context, track, 0);
  for await (const samples of monoPieces(track, sampleRate, { channel, mix: phaseSafeDownmixer() }))
    await pipeline.push(samples);
  const transcript = await pipeline.finish();
  context.onProgress?.({ stage: "transcribe", done: transcript.duration, total: transcript.duration });
  return transcript;
}
