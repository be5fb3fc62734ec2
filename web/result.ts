/** The player, the words and their downloads. */
import { type Format, formatTranscript, type LiveEvent, type Segment, type Transcript } from "ossicle";
import { rowsOf } from "../dist/viewer/rows.js";
import { VIEWER_STYLE } from "../dist/viewer/style.js";
import { mountViewer } from "../dist/viewer/viewer.js";
import { download } from "./download.js";
import { page } from "./elements.js";
import type { Playback } from "./playback.js";

const FOLLOW_PIXELS = 40;

let removeViewer: (() => void) | undefined;

export function setUpResult(): void {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(VIEWER_STYLE);
  document.adoptedStyleSheets.push(sheet);
}

const hasResult = (): boolean => removeViewer !== undefined;

/** Once there is a transcript, the player keeps that transcript's audio. */
export function previewPlayback(playback: Playback | undefined): void {
  if (!hasResult()) setPlayback(playback);
}

function setPlayback(playback: Playback | undefined): void {
  page.audio.pause();
  URL.revokeObjectURL(page.audio.src);
  page.audio.hidden = !playback;
  if (playback) page.audio.src = URL.createObjectURL(playback.wav);
}

/** Shows the partial transcript as segments arrive. */
export function appendPartial({ text }: Segment): void {
  page.empty.hidden = true;
  page.draft.append(text, " ");
}

/** The newest words stay in view, unless the reader has scrolled away from them. */
export function showCaption(event: LiveEvent): void {
  const isFollowing = !page.empty.hidden || page.partial.getBoundingClientRect().bottom <= innerHeight + FOLLOW_PIXELS;
  page.empty.hidden = true;
  page.partial.textContent = event.type === "partial" ? event.segment.text : "";
  if (event.type === "final")
    page.draft.append(event.segment.text, event.endsUtterance ? document.createElement("br") : " ");
  if (isFollowing) page.partial.scrollIntoView({ block: "nearest" });
}

export function clearPartial(): void {
  page.partial.replaceChildren();
  page.draft.replaceChildren();
  page.empty.hidden = hasResult();
}

export function showResult(transcript: Transcript, playback: Playback, fileName: string): void {
  removeViewer?.();
  setPlayback(playback);
  clearPartial();
  page.resultName.textContent = fileName;
  page.resultTitle.focus({ preventScroll: true });
  const [rows, { warnings, language }] = [rowsOf(transcript), transcript];
  const options = { rows, warnings, samples: playback.peaks, sampleRate: playback.peakRate, audio: page.audio };
  removeViewer = mountViewer(page.viewer, { ...options, click: "seek" });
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
