/** The engine's side of `transcribeLive`. */
import type { ModelCache } from "../../engine/model-cache.js";
import type { JobContext } from "../../engine/worker.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import type { Decoding, RecognizerChoice } from "../calls.js";
import { ReaderFactory } from "../transcribe/open-reader.js";
import { LivePipeline } from "./live-pipeline.js";

export async function transcribeLiveTrack(
  models: ModelCache,
  choice: RecognizerChoice,
  track: Track,
  decoding: Decoding,
  pauseSeconds: number | undefined,
  context: JobContext,
): Promise<void> {
  const { queue, callback } = context;
  queue.priority = "live";
  using factory = new ReaderFactory(models, decoding, context);
  const { reader, ...opened } = await factory.open(choice);
  await reader.load?.();
  const { speechDetection } = decoding;
  const pipeline = new LivePipeline(reader, {
    ...opened,
    queue,
    speechDetection,
    pauseSeconds,
    onEvent: callback("onEvent"),
  });
  callback("onReady")(undefined);
  for await (const samples of monoPieces(track, opened.sampleRate, { pieceSamples: 1 })) await pipeline.push(samples);
  await pipeline.finish();
}
