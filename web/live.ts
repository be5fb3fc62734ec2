/** Live captions from the microphone. The audio is recorded too, so that the result can be played and kept. */
import { type LiveTranscription, type Segment, type Transcript, transcribeLive, type Warning } from "ossicle";
import { transcriptOf } from "../dist/text/transcript.js";
import { chooseAudio } from "./audio-input.js";
import { prepareCapture } from "./capture.js";
import { page } from "./elements.js";
import { record } from "./recorder.js";
import { keepRecording } from "./recordings.js";
import { showCaption } from "./result.js";
import type { Settings } from "./settings.js";
import { showStage } from "./status.js";
import { modelFor } from "./task.js";

/** `stop` cancels the loading, and after that ends the audio. The recording becomes the chosen audio. */
export async function runLive(settings: Settings, stop: AbortSignal): Promise<Transcript> {
  // A context may start only soon after a click.
  const context = new AudioContext();
  const failure = new AbortController();
  try {
    const [model, { sampleRate }] = [await modelFor(settings, stop), context];
    using live = await transcribeLive({ sampleRate, model, language: settings.language });
    let sampleCount = 0;
    const capture = await prepareCapture(context, (samples) => {
      sampleCount += samples.length;
      live.push(samples);
    });
    const recording = record(AbortSignal.any([stop, failure.signal]), (microphone) => {
      capture(microphone);
      page.audio.pause();
      page.cancel.textContent = "Stop";
      showStage("Listening…");
    });
    const kept = recording
      .then((data) => chooseAudio(keepRecording(data, chooseAudio)))
      .finally(() => context.suspend().then(() => live.end()));
    const [{ segments, warnings }] = await Promise.all([showCaptions(live), kept]);
    return transcriptOf(segments, sampleCount / sampleRate, segments[0]?.language, warnings);
  } finally {
    failure.abort();
    page.cancel.textContent = "Cancel";
    context.close();
  }
}

async function showCaptions(live: LiveTranscription): Promise<{ segments: Segment[]; warnings: Warning[] }> {
  const [segments, warnings]: [Segment[], Warning[]] = [[], []];
  for await (const event of live) {
    showCaption(event);
    if (event.type === "partial") continue;
    if (event.segment.words.length > 0) segments.push(event.segment);
    warnings.push(...event.warnings);
  }
  return { segments, warnings };
}
