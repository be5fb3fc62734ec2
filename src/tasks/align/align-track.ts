/** `align`, as the engine does it. */
import { Loudness } from "../../audio/loudness.js";
import type { Track } from "../../media/track.js";
import type { CtcModel } from "../../models/ctc-model.js";
import { scope } from "../../tensor/scope.js";
import type { Script } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { hear } from "../ctc-track.js";
import { rowsOf } from "../logits.js";
import type { Recognition } from "../recognition.js";
import { inTurns } from "../turns.js";
import { alignScript } from "./aligner.js";
import { Evidence } from "./evidence.js";

/** The longest that the search of an alignment keeps other tasks waiting. */
const TURN_MS = 50;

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
