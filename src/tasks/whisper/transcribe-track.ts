import { joinArrays } from "../../core/arrays.js";
import { throwIfCancelled } from "../../core/supervision.js";
import { audibleMixer } from "../../media/mixer.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import { FRAME_SAMPLES, SAMPLE_RATE } from "../../models/whisper/hearing.js";
import type { WhisperModel } from "../../models/whisper/load.js";
import { type Segment, type Transcript, transcriptOf } from "../../text/transcript.js";
import { type Recognition, reportProgress } from "../recognition.js";
import { inTurn } from "../turns.js";
import { type Dictation, Scribe } from "./scribe.js";

/** Each window starts where the text of the one before ended. */
export async function transcribeWithWhisper(
  model: WhisperModel,
  track: Track,
  options: Recognition & Dictation,
): Promise<Transcript> {
  const scribe = new Scribe(model, options);
  const windowSamples = model.config.max_source_positions * FRAME_SAMPLES;
  const segments: Segment[] = [];
  let [held, done]: [Float32Array, number] = [new Float32Array(), 0];

  async function writeWindow(): Promise<void> {
    const written = await inTurn(() => {
      throwIfCancelled(options.signal);
      return scribe.write(held.subarray(0, windowSamples), done / SAMPLE_RATE, held.length <= windowSamples);
    });
    for (const segment of written.segments) {
      segments.push(segment);
      options.onSegment?.(segment);
    }
    [held, done] = [held.subarray(written.used), done + written.used];
    if (held.length > 0) reportProgress(options, track, done / SAMPLE_RATE);
  }

  reportProgress(options, track, 0);
  for await (const piece of monoPieces(track, SAMPLE_RATE, options.channel, audibleMixer())) {
    held = joinArrays(Float32Array, [held, piece]);
    while (held.length > windowSamples) await writeWindow();
  }
  while (held.length > 0) await writeWindow();
  const duration = done / SAMPLE_RATE;
  options.onProgress?.({ stage: "transcribe", done: duration, total: duration });
  return transcriptOf(segments, duration, scribe.language);
}
