/** The player, the words and their downloads. */
import { type Format, formatTranscript, type Segment, type Transcript } from "ossicle";
import { rowsOf } from "../dist/viewer/rows.js";
import { VIEWER_STYLE } from "../dist/viewer/style.js";
import { mountViewer } from "../dist/viewer/viewer.js";
import { download } from "./download.js";
import { page } from "./elements.js";
import type { Sound } from "./sound.js";

let removeViewer: (() => void) | undefined;

export function setUpResult(): void {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(VIEWER_STYLE);
  document.adoptedStyleSheets.push(sheet);
}

const hasResult = (): boolean => removeViewer !== undefined;

/** Once there is a transcript, the player stays with its sound. */
export function previewSound(sound: Sound | undefined): void {
  if (!hasResult()) setSound(sound);
}

function setSound(sound: Sound | undefined): void {
  page.audio.pause();
  URL.revokeObjectURL(page.audio.src);
  page.audio.hidden = !sound;
  if (sound) page.audio.src = URL.createObjectURL(sound.wav);
}

/** What has been heard so far. */
export function addToDraft({ text }: Segment): void {
  page.empty.hidden = true;
  page.draft.append(text, " ");
}

export function clearDraft(): void {
  page.draft.replaceChildren();
  page.empty.hidden = hasResult();
}

export function showResult(transcript: Transcript, sound: Sound, fileName: string): void {
  removeViewer?.();
  setSound(sound);
  clearDraft();
  page.resultName.textContent = fileName;
  page.resultTitle.focus({ preventScroll: true });
  const [rows, { warnings, language }] = [rowsOf(transcript), transcript];
  const viewing = { rows, warnings, samples: sound.peaks, sampleRate: sound.peakRate, audio: page.audio };
  removeViewer = mountViewer(page.viewer, { ...viewing, click: "seek" });
  if (language) for (const line of page.viewer.querySelectorAll<HTMLElement>(".row p")) line.lang = language;

  page.empty.hidden = true;
  page.downloads.hidden = false;
  page.result.scrollIntoView({ block: "start" });
  for (const button of page.downloads.querySelectorAll("button")) {
    const format = button.value as Format;
    button.hidden = format === "ass" && transcript.segments[0].cue?.format !== "ass";
    button.onclick = () =>
      download(`${fileName.replace(/\.\w+$/, "")}.${format}`, formatTranscript(transcript, format));
  }
}
