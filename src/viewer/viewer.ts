/** Shows a transcript beside its waveform, in a browser. */
import type { SpacedWord } from "../text/phrases.js";
import type { Warning } from "../text/transcript.js";

export interface Viewing {
  /** Runs of words that are short enough for one line of waveform. */
  readonly rows: readonly (readonly SpacedWord[])[];
  readonly warnings: readonly Warning[];
  readonly samples: Int16Array;
  readonly sampleRate: number;
  readonly audio: HTMLAudioElement;
}

/** A plot's page holds this function as text, so it may use nothing outside itself. */
export function mountViewer(root: HTMLElement, { rows, warnings, samples, sampleRate, audio }: Viewing): void {
  const [ROW_SECONDS, MARGIN_SECONDS, HEIGHT] = [10, 0.2, 56];
  const buttons = new Map<SpacedWord, HTMLElement>();
  const words = rows.flat();
  let stopAt = Infinity;
  let lit: HTMLElement | undefined;

  function add<Tag extends keyof HTMLElementTagNameMap>(
    parent: Element,
    tag: Tag,
    className: string,
    text = "",
  ): HTMLElementTagNameMap[Tag] {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  const clock = (seconds: number): string => new Date(seconds * 1000).toISOString().slice(seconds < 3600 ? 14 : 11, 21);
  const gradeOf = ({ score, estimated }: SpacedWord): string =>
    estimated ? "estimated" : score >= 0.8 ? "sure" : score >= 0.5 ? "fair" : "poor";

  function play(start: number, end: number): void {
    [audio.currentTime, stopAt] = [start, end];
    // A click that follows at once interrupts this one.
    audio.play().catch(() => {});
  }

  function follow(): void {
    const time = audio.currentTime;
    if (time >= stopAt) audio.pause();
    const word = audio.paused ? undefined : words.find(({ end }) => end > time);
    lit?.classList.remove("playing");
    lit = word && word.start <= time ? buttons.get(word) : undefined;
    lit?.classList.add("playing");
    if (!audio.paused) requestAnimationFrame(follow);
  }

  function draw(canvas: HTMLCanvasElement, row: readonly SpacedWord[], from: number, span: number): void {
    const [width, height] = [canvas.clientWidth, HEIGHT].map((size) => Math.round(size * devicePixelRatio));
    const pen = Object.assign(canvas, { width, height }).getContext("2d") as CanvasRenderingContext2D;
    const colour = (name: string): string => getComputedStyle(canvas).getPropertyValue(`--${name}`);
    const across = (seconds: number): number => ((seconds - from) / span) * width;
    for (const word of row) {
      pen.fillStyle = colour(gradeOf(word));
      pen.fillRect(across(word.start), 0, Math.max(across(word.end) - across(word.start) - 1, 1), height);
    }
    const sampleAt = (x: number): number => Math.round((from + (x / width) * span) * sampleRate);
    const peaks = Array.from({ length: Math.ceil(across(row[row.length - 1].end + MARGIN_SECONDS)) }, (_, x) =>
      samples.subarray(sampleAt(x), sampleAt(x + 1)).reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0),
    );
    const scale = height / Math.max(...peaks, 1);
    pen.fillStyle = colour("wave");
    for (const [x, peak] of peaks.entries()) pen.fillRect(x, (height - peak * scale) / 2, 1, Math.max(peak * scale, 1));
  }

  // Hours of audio make thousands of rows, so each is drawn when it comes into view.
  const drawings = new Map<Element, () => void>();
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) drawings.get(target)?.();
  });

  function addRow(row: readonly SpacedWord[]): void {
    const from = Math.max(row[0].start - MARGIN_SECONDS, 0);
    const span = Math.max(row[row.length - 1].end + MARGIN_SECONDS - from, ROW_SECONDS);
    const section = add(root, "section", "row");
    add(section, "button", "time", clock(row[0].start)).onclick = () => play(row[0].start, Infinity);
    const canvas = add(section, "canvas", "");
    canvas.ariaHidden = "true";
    canvas.onclick = ({ offsetX }) => {
      const time = from + (offsetX / canvas.clientWidth) * span;
      const word = row.find(({ start, end }) => start <= time && time < end);
      play(word?.start ?? time, word?.end ?? Infinity);
    };
    drawings.set(canvas, () => draw(canvas, row, from, span));
    observer.observe(canvas);
    const line = Object.assign(add(section, "p", ""), { dir: "auto" });
    for (const word of row) {
      line.append(word.space);
      const button = add(line, "button", `word ${gradeOf(word)}`, word.word);
      button.title = `${word.start} to ${word.end} s, score ${word.score}${word.estimated ? ", estimated" : ""}`;
      button.onclick = () => play(word.start, word.end);
      buttons.set(word, button);
    }
  }

  const legend = add(root, "p", "legend", "Click a word to hear it, or a time to play on. Scores: ");
  const grades = { sure: "0.8 and up", fair: "0.5 to 0.8", poor: "below 0.5", estimated: "estimated" };
  for (const [grade, meaning] of Object.entries(grades))
    legend.append(add(legend, "span", `word ${grade}`, meaning), " ");
  const list = add(root, "ul", "warnings");
  for (const { message, start, end } of warnings) {
    const item = add(list, "li", "");
    add(item, "button", "time", clock(start)).onclick = () => play(start, end);
    item.append(message);
  }
  rows.forEach(addRow);
  audio.addEventListener("play", follow);
  audio.addEventListener("pause", () => {
    if (audio.paused) stopAt = Infinity;
  });
}
