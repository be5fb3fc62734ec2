/** The ways to give the page its audio: a file chosen or dropped, the microphone, or the sample. */
import { page } from "./elements.js";
import { record } from "./recorder.js";
import { say, showError } from "./status.js";

let recording: AbortController | undefined;

export const isRecording = (): boolean => recording !== undefined;

export function setUpAudioInput(take: (file: File) => void): void {
  page.file.onchange = () => {
    const [file] = page.file.files ?? [];
    if (file) take(file);
    // So that choosing the same file again counts as a change.
    page.file.value = "";
  };
  page.sample.onclick = () => fetchSample().then(take, showError);
  page.record.onclick = () => (recording ? recording.abort() : recordOnce(take));
  acceptDrops(take);
}

async function fetchSample(): Promise<File> {
  const response = await fetch(new URL("../samples/welcome.flac", import.meta.url));
  if (!response.ok) throw new Error(`Cannot fetch the sample: the server answered ${response.status}.`);
  return new File([await response.blob()], "welcome.flac");
}

async function recordOnce(take: (file: File) => void): Promise<void> {
  recording = new AbortController();
  const { signal } = recording;
  try {
    take(await record(signal, () => showRecording(true)));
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
  for (const other of [page.file, page.sample]) other.disabled = isOn;
  if (!isOn) return;
  page.audio.pause();
  say("Recording…");
}

/** Anywhere on the page, since a file that missed the box would replace the page. */
function acceptDrops(take: (file: File) => void): void {
  document.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (page.settings.disabled || recording) event.dataTransfer.dropEffect = "none";
    else page.drop.classList.add("over");
  };
  document.ondragleave = () => page.drop.classList.remove("over");
  document.ondrop = (event) => {
    const [file] = event.dataTransfer?.files ?? [];
    if (!file) return;
    event.preventDefault();
    page.drop.classList.remove("over");
    if (!page.settings.disabled && !recording) take(file);
  };
}
