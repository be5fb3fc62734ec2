import { info, OssicleError } from "ossicle";
import { counted } from "../dist/core/counted.js";
import { untilCancelled } from "../dist/core/supervision.js";
import { isRecording, setUpAudioInput } from "./audio-input.js";
import { page } from "./elements.js";
import { clearResult, setSound, setUpResult, showResult } from "./result.js";
import { readSettings, setUpSettings } from "./settings.js";
import { decodeSound, type Sound } from "./sound.js";
import { clock, say, setWorking, showError } from "./status.js";
import { releaseModel, runTask } from "./task.js";

interface Recording {
  readonly file: File;
  readonly sound: Promise<Sound>;
  /** Aborted when another file takes its place, or with the reason why it cannot be read. */
  readonly use: AbortController;
}

/** With these, the engine or the GPU may have stopped, and taken the model along. */
const LOSSES: readonly OssicleError["code"][] = ["INTERNAL", "GPU_UNAVAILABLE", "OUT_OF_MEMORY", "DISPOSED"];

let recording: Recording | undefined;

function choose(file: File): void {
  recording?.use.abort();
  const use = new AbortController();
  recording = { file, use, sound: decodeSound(file, use.signal) };
  clearResult();
  setSound(undefined);
  say("");
  page.drop.classList.add("filled");
  page.fileName.textContent = file.name;
  page.fileNote.textContent = "Reading…";
  recording.sound.then(
    (sound) => {
      page.fileNote.textContent = `${clock(sound.duration)} long`;
      setSound(sound);
    },
    (error) => {
      if (use.signal.aborted) return;
      use.abort(error);
      page.fileNote.textContent = "Choose another file";
      showError(error);
    },
  );
}

async function start(): Promise<void> {
  if (isRecording()) throw new Error("Stop the recording first.");
  if (!recording) throw new Error("Choose an audio file, or record one.");
  const { file, sound, use } = recording;
  use.signal.throwIfAborted();
  const settings = readSettings();
  const cancelling = new AbortController();
  const signal = AbortSignal.any([cancelling.signal, use.signal]);
  page.cancel.onclick = () => cancelling.abort();
  clearResult();
  setWorking(true);
  try {
    const transcript = await runTask(file, settings, signal);
    showResult(transcript, await untilCancelled(sound, signal), file.name);
    say(`Done: ${counted(transcript.segments.flatMap(({ words }) => words).length, "word")}.`);
  } catch (error) {
    use.signal.throwIfAborted();
    if (cancelling.signal.aborted) return say("Cancelled.");
    if (error instanceof OssicleError && LOSSES.includes(error.code)) releaseModel();
    throw error;
  } finally {
    setWorking(false);
  }
}

setUpResult();
setUpSettings();
setUpAudioInput(choose);
page.form.onsubmit = (event) => {
  event.preventDefault();
  start().catch(showError);
};
info().then(({ threads, gpu, whyOneThread = "" }) => {
  if (!gpu.startsWith("none.")) page.device.append(new Option("GPU", "gpu"));
  page.runtime.textContent = `The CPU runs on ${counted(threads, "thread")}. ${whyOneThread}`;
});
