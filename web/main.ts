import { detectSpeech, info, OssicleError, type Transcript } from "ossicle";
import { counted } from "../dist/core/errors.js";
import { type ChosenAudio, chosenAudio, isRecording, setUpAudioInput } from "./audio-input.js";
import { setUpDrops } from "./drops.js";
import { page } from "./elements.js";
import { runLive } from "./live.js";
import { markDownloaded } from "./models.js";
import { clearPartial, setUpResult, showResult } from "./result.js";
import { readSettings, type Settings, setUpSettings } from "./settings.js";
import { setStatus, setStatusInView, setWorking, showError } from "./status.js";
import { releaseModel, runTask } from "./task.js";
import { setUpTextInput } from "./text-input.js";

/** After these errors the engine or the GPU may have stopped, so the loaded model cannot be reused. */
const FATAL_CODES: readonly OssicleError["code"][] = ["INTERNAL", "GPU_UNAVAILABLE", "OUT_OF_MEMORY", "DISPOSED"];

type Outcome = [transcript: Transcript, audio: ChosenAudio];

async function runOnFile(): Promise<void> {
  if (isRecording()) throw new Error("Stop the recording first.");
  const audio = chosenAudio();
  if (!audio) throw new Error("Choose an audio file, or record one.");
  await start(async (settings, cancelled) => {
    const task = runTask(audio.file, settings, AbortSignal.any([cancelled, audio.failure]));
    const [transcript] = await Promise.all([task, audio.playback]).finally(() => audio.failure.throwIfAborted());
    return [transcript, audio];
  });
}

const runOnMicrophone = (): Promise<void> =>
  start(async (settings, stopped) => [await runLive(settings, stopped), chosenAudio() as ChosenAudio]);

async function start(run: (settings: Settings, signal: AbortSignal) => Promise<Outcome>): Promise<void> {
  const settings = readSettings();
  const cancelling = new AbortController();
  page.cancel.onclick = () => cancelling.abort();
  setWorking(true);
  try {
    const [transcript, audio] = await run(settings, cancelling.signal);
    const words = counted(transcript.segments.flatMap((segment) => segment.words).length, "word");
    if (transcript.warnings[0]?.code === "TEXT_MISMATCH")
      return setStatusInView("The text does not match the audio. Check that it belongs to this recording.");
    if (transcript.segments.length === 0)
      return setStatusInView(
        `Done: ${transcript.warnings.length > 0 ? "the model found no words" : "no speech was heard"}.`,
      );
    showResult(transcript, await audio.playback, audio.file.name);
    setStatus(`Done: ${words}.`);
  } catch (error) {
    if (cancelling.signal.aborted) return setStatus("Cancelled.");
    if (error instanceof OssicleError && FATAL_CODES.includes(error.code)) releaseModel();
    throw error;
  } finally {
    clearPartial();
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
  runOnFile().catch(showError);
};
page.live.onclick = () => runOnMicrophone().catch(showError);
info().then(({ threads, gpu, whyOneThread = "" }) => {
  if (!gpu.startsWith("none.")) page.device.append(new Option("GPU", "gpu"));
  page.runtime.textContent = `The CPU runs on ${counted(threads, "thread")}. ${whyOneThread}`;
});
// The engine and its threads fetch their scripts now, while there is a connection.
detectSpeech({ samples: new Float32Array(), sampleRate: 16_000 }).catch(showError);
