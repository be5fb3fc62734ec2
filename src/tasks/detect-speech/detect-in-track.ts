/** `detectSpeech`, as the engine does it. */
import { throwIfCancelled } from "../../core/supervision.js";
import { inTurn } from "../../engine/scheduler.js";
import { audibleMixer } from "../../media/mixer.js";
import { monoPieces } from "../../media/mono.js";
import type { Track } from "../../media/track.js";
import { SpeechDetector } from "../../models/vad/detector.js";
import { SAMPLE_RATE } from "../../models/vad/network.js";
import { rounded, type Span } from "../../text/transcript.js";
import { reportProgress, type TrackContext } from "../track-context.js";
import { CLEAR_SPEECH, SpeechRuns } from "./speech-runs.js";

/** The faint start and end of a word. */
const MARGIN_SECONDS = 0.06;

export async function detectInTrack(track: Track, context: TrackContext): Promise<Span[]> {
  const [detector, speech] = [new SpeechDetector(SAMPLE_RATE), new SpeechRuns()];
  let sampleCount = 0;
  for await (const samples of monoPieces(track, SAMPLE_RATE, context.channel, audibleMixer())) {
    throwIfCancelled(context.signal);
    speech.push(await inTurn(() => detector.push(samples)));
    sampleCount += samples.length;
    reportProgress(context, track, sampleCount / SAMPLE_RATE);
  }
  return speech
    .push(await inTurn(() => detector.finish()))
    .runs.filter(({ peak }) => peak >= CLEAR_SPEECH)
    .map(({ start, end }) => ({
      start: rounded(Math.max(start - MARGIN_SECONDS, 0)),
      end: rounded(Math.min(end + MARGIN_SECONDS, sampleCount / SAMPLE_RATE)),
    }));
}
