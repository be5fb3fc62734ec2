/** The ways to give the page its audio: a file, the microphone, or the sample. */
import { page } from "./elements.js";
import { decodeForPlayback, type Playback } from "./playback.js";
import { record } from "./recorder.js";
import { keepRecording } from "./recordings.js";
import { previewPlayback } from "./result.js";
import { clock, setStatus, showError } from "./status.js";

export interface ChosenAudio {
  readonly file: File;
  readonly playback: Promise<Playback>;
  /** Aborted with the reason why the file cannot be read. */
  readonly failure: AbortSignal;
}

let chosen: ChosenAudio | undefined;
let decoding: AbortController | undefined;
let recording: AbortController | undefined;

export const chosenAudio = (): ChosenAudio | undefined => chosen;
export const isRecording = (): boolean => recording !== undefined;

export function setUpAudioInput(): void {
  page.file.onchange = () => {
    const [file] = page.file.files ?? [];
    if (file) chooseAudio(file);
    // So that choosing the same file again counts as a change.
    page.file.value = "";
  };
  const sample = fetchSample();
  sample.catch(() => {});
  page.sample.onclick = () => sample.catch(fetchSample).then(chooseAudio, showError);
  page.record.onclick = ({ detail: clicks }) => {
    if (clicks > 1) return;
    if (recording) recording.abort();
    else recordOnce();
  };
}

export function chooseAudio(file: File): void {
  decoding?.abort();
  const controller = new AbortController();
  decoding = controller;
  chosen = { file, playback: decodeForPlayback(file, controller.signal), failure: controller.signal };
  previewPlayback(undefined);
  setStatus("");
  page.drop.classList.add("filled");
  page.fileName.textContent = file.name;
  page.fileNote.textContent = "Reading…";
  chosen.playback.then(
    (playback) => {
      page.fileNote.textContent = `${clock(playback.duration)} long`;
      previewPlayback(playback);
    },
    (error) => {
      if (controller.signal.aborted) return;
      controller.abort(error);
      page.fileNote.textContent = "Choose another file";
      showError(error);
    },
  );
}

async function fetchSample(): Promise<File> {
  const response = await fetch(new URL("../samples/welcome.flac", import.meta.url));
  if (!response.ok) throw new Error(`Cannot fetch the sample: the server answered ${response.status}.`);
  return new File([await response.blob()], "welcome.flac");
}

async function recordOnce(): Promise<void> {
  recording = new AbortController();
  const { signal } = recording;
  try {
    chooseAudio(keepRecording(await record(signal, () => showRecording(true)), chooseAudio));
  } catch (error) {
    if (error !== signal.reason) showError(error);
  } finally {
    recording = undefined;
    showRecording(false);
  }
}

function showRecording(isOn: boolean): void {
  page.record.textContent = isOn ? "Stop" : "Record";
  page.record.classList.toggle("recording", isOn);
  for (const other of [page.file, page.sample, page.live]) other.disabled = isOn;
  if (!isOn) return;
  page.audio.pause();
  setStatus("Recording…");
}
