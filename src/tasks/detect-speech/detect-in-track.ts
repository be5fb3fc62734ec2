/** The engine's side of `detectSpeech`. */
import { reportProgress, type TrackContext } from "../../engine/worker.js";
import { phaseSafeDownmixer } from "../../media/downmix.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import { DETECTION } from "../../models/capabilities.js";
import { createSpeechDetector } from "../../models/load.js";
import { rounded, type Span } from "../../text/transcript.js";
import { CLEAR_SPEECH, SpeechRuns } from "./speech-runs.js";

/** Padding, for the weak onset and offset of a word. */
const MARGIN_SECONDS = 0.06;

export async function detectInTrack(track: Track, context: TrackContext): Promise<Span[]> {
  const { sampleRate } = DETECTION;
  const [detector, speech] = [createSpeechDetector(sampleRate), new SpeechRuns()];
  let sampleCount = 0;
  for await (const samples of monoPieces(track, sampleRate, { channel: context.channel, mix: phaseSafeDownmixer() })) {
    speech.push(await context.queue.enqueue(() => detector.push(samples)));
    sampleCount += samples.length;
    reportProgress(context, track, sampleCount / sampleRate);
  }
  return speech
    .push(await context.queue.enqueue(() => detector.finish()))
    .runs.filter(({ maxProbability }) => maxProbability >= CLEAR_SPEECH)
    .map(({ start, end }) => ({
      start: rounded(Math.max(start - MARGIN_SECONDS, 0)),
      end: rounded(Math.min(end + MARGIN_SECONDS, sampleCount / sampleRate)),
    }));
}
