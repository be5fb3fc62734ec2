import { detectSpeech, info, OssicleError } from "ossicle";
import { counted } from "../dist/core/errors.js";
import { chosenAudio, isRecording, setUpAudioInput } from "./audio-input.js";
import { setUpDrops } from "./drops.js";
import { page } from "./elements.js";
import { markDownloaded } from "./models.js";
import { clearDraft, setUpResult, showResult } from "./result.js";
import { readSettings, setUpSettings } from "./settings.js";
import { say, sayInView, setWorking, showError } from "./status.js";
import { releaseModel, runTask } from "./task.js";
import { setUpTextInput } from "./text-input.js";

/** With these, the engine or the GPU may have stopped, and taken the model along. */
const LOSSES: readonly OssicleError["code"][] = ["INTERNAL", "GPU_UNAVAILABLE", "OUT_OF_MEMORY", "DISPOSED"];

async function start(): Promise<void> {
  if (isRecording()) throw new Error("Stop the recording first.");
  const audio = chosenAudio();
  if (!audio) throw new Error("Choose an audio file, or record one.");
  const settings = readSettings();
  const cancelling = new AbortController();
  page.cancel.onclick = () => cancelling.abort();
  const signal = AbortSignal.any([cancelling.signal, audio.failure]);
  setWorking(true);
  try {
    const [transcript, sound] = await Promise.all([runTask(audio.file, settings, signal), audio.sound]);
    const words = counted(transcript.segments.flatMap((segment) => segment.words).length, "word");
    if (transcript.warnings[0]?.code === "TEXT_MISMATCH")
      return sayInView("The text does not match the audio. Check that it belongs to this recording.");
    if (transcript.segments.length === 0)
      return sayInView(`Done: ${transcript.warnings.length > 0 ? "the model found no words" : "no speech was heard"}.`);
    showResult(transcript, sound, audio.file.name);
    say(`Done: ${words}.`);
  } catch (error) {
    audio.failure.throwIfAborted();
    if (cancelling.signal.aborted) return say("Cancelled.");
    if (error instanceof OssicleError && LOSSES.includes(error.code)) releaseModel();
    throw error;
  } finally {
    clearDraft();
    setWorking(false);
    markDownloaded();
  }
}

setUpResult();
setUpSettings();
setUpAudioInput();
setUpTextInput();
setUpDrops();
page.form.onsubmit = (event) => {
  event.preventDefault();
  start().catch(showError);
};
info().then(({ threads, gpu, whyOneThread = "" }) => {
  if (!gpu.startsWith("none.")) page.device.append(new Option("GPU", "gpu"));
  page.runtime.textContent = `The CPU runs on ${counted(threads, "thread")}. ${whyOneThread}`;
});
// The engine and its threads fetch their scripts now, while there is a connection.
detectSpeech({ samples: new Float32Array(), sampleRate: 16_000 }).catch(showError);
