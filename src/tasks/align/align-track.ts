/** `align`, as the engine does it. */
import { Loudness } from "../../audio/loudness.js";
import { inTurns } from "../../engine/scheduler.js";
import type { Track } from "../../media/track.js";
import type { CtcModel } from "../../models/capabilities.js";
import { scope } from "../../tensor/scope.js";
import type { Script } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { computeLogits } from "../emissions.js";
import { rowsOf } from "../logits.js";
import type { TrackContext } from "../track-context.js";
import { alignScript } from "./aligner.js";
import { Evidence } from "./evidence.js";

/** The longest that the search of an alignment keeps other tasks waiting. */
const TURN_MS = 50;

export async function alignTrack(
  model: CtcModel,
  track: Track,
  script: Script,
  language: string | undefined,
  options: TrackContext,
): Promise<Transcript> {
  const [loudness, evidence] = [new Loudness(model.sampleRate), new Evidence(model.vocabulary)];
  const duration = await computeLogits(model, track, loudness, options, (logits) =>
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
