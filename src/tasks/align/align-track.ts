/** The engine's side of `align`. */
import { Loudness } from "../../audio/loudness.js";
import { runPreemptibly } from "../../core/steps.js";
import type { ModelKey } from "../../engine/protocol.js";
import type { JobContext, TrackContext } from "../../engine/worker.js";
import type { Track } from "../../media/track.js";
import { asCtc } from "../../models/architectures.js";
import { scope } from "../../tensor/scope.js";
import { LONG_TEXT_CHARACTERS, parseScript } from "../../text/script.js";
import type { Transcript } from "../../text/transcript.js";
import { rowsOf } from "../logits/input.js";
import { computeLogits } from "../logits/track-logits.js";
import { alignScript } from "./aligner.js";
import { Emissions } from "./emissions.js";

export async function alignTrack(
  key: ModelKey,
  track: Track,
  text: string,
  language: string | undefined,
  options: TrackContext & Pick<JobContext, "model">,
): Promise<Transcript> {
  // A bad text is reported before a model is downloaded, unless it is long and a stream's duration is still unknown.
  const mustWait = track.duration === undefined && text.length > LONG_TEXT_CHARACTERS;
  const script = mustWait ? undefined : parseScript(text, language, track.duration);
  const model = asCtc(await options.model(key), "Aligning");
  const [loudness, emissions] = [new Loudness(model.sampleRate), new Emissions(model.vocabulary)];
  const duration = await computeLogits(model, track, loudness, options, (logits) =>
    scope(() => emissions.push(rowsOf("align", logits, model.vocabulary.size))),
  );
  const steps = alignScript(script ?? parseScript(text, language, duration), emissions, {
    frameSeconds: model.hop / model.sampleRate,
    duration,
    language,
    loudness,
  });
  const transcript = await options.queue.enqueue((preempt) => runPreemptibly(steps, preempt));
  options.onProgress?.({ stage: "transcribe", done: duration, total: duration });
  return transcript;
}
