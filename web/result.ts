/** The player, the words and their downloads. */
import { type Format, formatTranscript, type Segment, type Transcript } from "ossicle";
import { rowsOf } from "../dist/viewer/rows.js";
import { VIEWER_STYLE } from "../dist/viewer/style.js";
import { mountViewer } from "../dist/viewer/viewer.js";
import { page } from "./elements.js";
import type { Sound } from "./sound.js";

/** A download reads its URL some time after the click. */
const DOWNLOAD_URL_MS = 60_000;

let removeViewer: (() => void) | undefined;

export function setUpResult(): void {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(VIEWER_STYLE);
  document.adoptedStyleSheets.push(sheet);
}

export function setSound(sound: Sound | undefined): void {
  page.audio.pause();
  URL.revokeObjectURL(page.audio.src);
  page.audio.hidden = !sound;
  if (sound) page.audio.src = URL.createObjectURL(sound.wav);
}

export function clearResult(): void {
  removeViewer?.();
  removeViewer = undefined;
  page.draft.replaceChildren();
  page.empty.hidden = false;
  page.downloads.hidden = true;
}

/** What has been heard so far. */
export function addToDraft({ text }: Segment): void {
  page.empty.hidden = true;
  page.draft.append(text, " ");
}

export function showResult(transcript: Transcript, { peaks, peakRate }: Sound, fileName: string): void {
  clearResult();
  page.empty.hidden = true;
  page.resultTitle.focus();
  const [rows, { warnings, language }] = [rowsOf(transcript), transcript];
  if (rows.length === 0) {
    page.draft.textContent = warnings.length > 0 ? "The model found no words in the speech." : "No speech was heard.";
    return;
  }
  const viewing = { rows, warnings, samples: peaks, sampleRate: peakRate, audio: page.audio };
  removeViewer = mountViewer(page.viewer, { ...viewing, click: "seek" });
  if (language) for (const line of page.viewer.querySelectorAll<HTMLElement>(".row p")) line.lang = language;

  page.downloads.hidden = false;
  for (const button of page.downloads.querySelectorAll("button")) {
    const format = button.value as Format;
    button.onclick = () =>
      download(`${fileName.replace(/\.\w+$/, "")}.${format}`, formatTranscript(transcript, format));
  }
}

function download(name: string, content: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_MS);
}
