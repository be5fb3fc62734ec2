/** A self-contained HTML file with a transcript, its audio and the viewer. */
import { escapeText } from "entities/escape";
import { toPcm16, wavHeader } from "../media/containers/encode-wav.js";
import type { Audio } from "../media/sources/open-source.js";
import type { Transcript } from "../text/transcript.js";
import { rowsOf } from "./rows.js";
import { VIEWER_STYLE } from "./style.js";
import { mountViewer, type ViewerOptions } from "./viewer.js";

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; media-src blob:";
const PAGE_STYLE = `
body { margin: 0 auto; padding: 0 1rem 3rem; max-width: 68rem; background: var(--page); color: var(--ink);
  font: 1rem/1.5 system-ui, sans-serif; }
header { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: .5rem 1.5rem; align-items: center;
  padding: .75rem 0; background: var(--page); border-bottom: 1px solid var(--rule); }
h1 { margin: 0; font-size: 1.15rem; overflow-wrap: anywhere; }
audio { flex: 1 1 18rem; height: 2.25rem; }
`;

interface PageData extends Pick<ViewerOptions, "rows" | "warnings" | "sampleRate"> {
  readonly header: number[];
}

/** The sample rate of the embedded audio. A second takes 43 kB, or half that in a recording of over an hour. */
export const pageRateFor = ({ duration }: Transcript): number => (duration > 3600 ? 8000 : 16_000);

/** The page in pieces, since hours of audio do not fit in one string. */
export async function* plotPage(
  title: string,
  transcript: Transcript,
  pieces: AsyncIterable<Audio>,
): AsyncGenerator<string> {
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<title>${escapeText(title)}</title>
<style>${VIEWER_STYLE}${PAGE_STYLE}</style>
<header><h1>${escapeText(title)}</h1><audio controls></audio></header>
<main></main>
`;
  let [sampleCount, sampleRate] = [0, 0];
  for await (const piece of pieces) {
    [sampleCount, sampleRate] = [sampleCount + piece.samples.length, piece.sampleRate];
    yield `<script type="audio/L16">${Buffer.from(toPcm16(piece.samples)).toString("base64")}</script>\n`;
  }
  const data: PageData = {
    rows: rowsOf(transcript),
    warnings: transcript.warnings,
    sampleRate,
    header: [...wavHeader(sampleCount, sampleRate)],
  };
  // With "<" escaped, no word can end the script.
  yield `<script>(${openPage})(${mountViewer}, ${JSON.stringify(data).replaceAll("<", "\\u003c")});</script>\n</html>\n`;
}

/** Serialised into the page as source text, so it must not refer to anything outside itself. */
async function openPage(mount: typeof mountViewer, { header, ...data }: PageData): Promise<void> {
  const pieces = Array.from(document.querySelectorAll("script[type='audio/L16']"), (script) => {
    const text = atob(script.textContent ?? "");
    script.remove();
    return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  });
  const wav = new Blob([Uint8Array.from(header), ...pieces], { type: "audio/wav" });
  const audio = Object.assign(document.querySelector("audio") as HTMLAudioElement, { src: URL.createObjectURL(wav) });
  const samples = new Int16Array(await wav.arrayBuffer(), header.length);
  mount(document.querySelector("main") as HTMLElement, { ...data, samples, audio, click: "playWord" });
}
