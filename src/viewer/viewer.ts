/** Shows a transcript beside its waveform, in a browser. */
import type { SpacedWord, Warning } from "../text/transcript.js";

export interface ViewerOptions {
  /** From `rowsOf`. */
  readonly rows: readonly (readonly SpacedWord[])[];
  readonly warnings: readonly Warning[];
  /** The waveform, or its peak envelope at a lower rate. */
  readonly samples: Int16Array;
  readonly sampleRate: number;
  readonly audio: HTMLAudioElement;
  /** Whether a click plays one word, or plays on from it. */
  readonly click: "playWord" | "seek";
}

/** Returns its unmount function. A plot's page embeds this as source text, so it must refer to nothing outside. */
export function mountViewer(root: HTMLElement, options: ViewerOptions): () => void {
  const { rows, warnings, samples, sampleRate, audio, click } = options;
  const [ROW_SECONDS, MARGIN_SECONDS, HEIGHT] = [10, 0.2, 56];
  const buttons = new Map<SpacedWord, HTMLElement>();
  const words = rows.flat();
  const listeners = new AbortController();
  let [stopAt, frame] = [Infinity, 0];
  let highlighted: HTMLElement | undefined;
  let lastHighlighted: HTMLElement | undefined;
  let lastPlayed: Element | null = null;
  let tabStop: HTMLElement | undefined;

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
    lastPlayed = end === Infinity ? document.activeElement : null;
    // A click that follows at once interrupts this one.
    audio.play().catch(() => {});
  }

  const playWord = ({ start, end }: SpacedWord): void => play(start, click === "playWord" ? end : Infinity);

  function follow(): void {
    // After a seek, `currentTime` can be slightly before the word's start.
    const time = audio.currentTime + 0.001;
    if (audio.currentTime >= stopAt) audio.pause();
    const word = audio.paused && click === "playWord" ? undefined : words.find(({ end }) => end > time);
    highlight(word && word.start <= time ? buttons.get(word) : undefined);
    cancelAnimationFrame(frame);
    if (!audio.paused) frame = requestAnimationFrame(follow);
  }

  /** The view follows the speech, unless the reader has scrolled away from it. */
  function highlight(button: HTMLElement | undefined): void {
    if (button === highlighted) return;
    highlighted?.classList.remove("playing");
    highlighted?.removeAttribute("aria-current");
    highlighted = button;
    if (!button) return;
    button.classList.add("playing");
    button.setAttribute("aria-current", "true");
    const last =
      lastHighlighted?.parentElement === button.parentElement ? undefined : lastHighlighted?.getBoundingClientRect();
    if (last && last.bottom > 0 && last.top < innerHeight) button.scrollIntoView({ block: "nearest" });
    lastHighlighted = button;
  }

  /** Roving tabindex: the words are one stop for the Tab key, since there can be thousands. */
  function makeTabStop(button: HTMLElement): void {
    if (tabStop) tabStop.tabIndex = -1;
    tabStop = Object.assign(button, { tabIndex: 0 });
  }

  function moveFocus(event: KeyboardEvent, word: SpacedWord, rowIndex: number): void {
    const forward = getComputedStyle(event.target as Element).direction === "rtl" ? -1 : 1;
    const index = words.indexOf(word);
    const targets: Record<string, SpacedWord | undefined> = {
      ArrowLeft: words[index - forward],
      ArrowRight: words[index + forward],
      ArrowUp: rows[rowIndex - 1]?.[0],
      ArrowDown: rows[rowIndex + 1]?.[0],
      Home: words[0],
      End: words.at(-1),
    };
    const target = targets[event.key];
    if (!target || event.altKey || event.metaKey) return;
    event.preventDefault();
    buttons.get(target)?.focus();
  }

  function draw(canvas: HTMLCanvasElement, row: readonly SpacedWord[], from: number, span: number): void {
    const [width, height] = [canvas.clientWidth, HEIGHT].map((size) => Math.round(size * devicePixelRatio));
    const context = Object.assign(canvas, { width, height }).getContext("2d") as CanvasRenderingContext2D;
    const colour = (name: string): string => getComputedStyle(canvas).getPropertyValue(`--${name}`);
    const xOf = (seconds: number): number => ((seconds - from) / span) * width;
    for (const word of row) {
      context.fillStyle = colour(gradeOf(word));
      context.fillRect(xOf(word.start), 0, Math.max(xOf(word.end) - xOf(word.start) - 1, 1), height);
    }
    const sampleAt = (x: number): number => Math.round((from + (x / width) * span) * sampleRate);
    const peaks = Array.from({ length: Math.ceil(xOf(row[row.length - 1].end + MARGIN_SECONDS)) }, (_, x) =>
      samples.subarray(sampleAt(x), sampleAt(x + 1)).reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0),
    );
    const scale = height / Math.max(...peaks, 1);
    context.fillStyle = colour("wave");
    for (const [x, peak] of peaks.entries())
      context.fillRect(x, (height - peak * scale) / 2, 1, Math.max(peak * scale, 1));
  }

  // Hours of audio make thousands of rows, so each is drawn when it comes into view.
  const drawings = new Map<Element, () => void>();
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) drawings.get(target)?.();
  });

  function addRow(row: readonly SpacedWord[], rowIndex: number): void {
    const from = Math.max(row[0].start - MARGIN_SECONDS, 0);
    const span = Math.max(row[row.length - 1].end + MARGIN_SECONDS - from, ROW_SECONDS);
    const section = add(root, "section", "row");
    const rowTime = add(section, "button", "time", clock(row[0].start));
    rowTime.onclick = () => play(row[0].start, Infinity);
    // Where a word plays on, this button adds nothing for the keyboard.
    if (click === "seek") rowTime.tabIndex = -1;
    const canvas = add(section, "canvas", "");
    canvas.ariaHidden = "true";
    canvas.onclick = ({ offsetX }) => {
      const time = from + (offsetX / canvas.clientWidth) * span;
      const word = row.find(({ start, end }) => start <= time && time < end);
      if (word) playWord(word);
      else play(time, Infinity);
    };
    drawings.set(canvas, () => draw(canvas, row, from, span));
    observer.observe(canvas);
    const line = Object.assign(add(section, "p", ""), { dir: "auto" });
    for (const word of row) {
      line.append(word.space);
      const button = add(line, "button", `word ${gradeOf(word)}`, word.word);
      button.title = `${word.start} to ${word.end} s, score ${word.score}${word.estimated ? ", estimated" : ""}`;
      button.tabIndex = -1;
      button.onclick = () => playWord(word);
      button.onfocus = () => makeTabStop(button);
      button.onkeydown = (event) => moveFocus(event, word, rowIndex);
      if (!tabStop) makeTabStop(button);
      buttons.set(word, button);
    }
  }

  const hint =
    click === "playWord" ? "Click a word to hear it, or a time to play on." : "Click a word to play from there.";
  const legend = add(root, "p", "legend", `${hint} Arrow keys move between words, and Space pauses.\nScores: `);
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

  /** Space is left to a field or a button, but among the words it pauses, and then goes on from there. */
  function pauseOrResume(event: KeyboardEvent): void {
    if (event.key === "Escape") audio.pause();
    const target = event.target as Element;
    if (event.key !== " " || (!root.contains(target) && target.matches("input, textarea, select, button, audio")))
      return;
    if (audio.paused && (audio.ended || audio.currentTime === 0 || (root.contains(target) && target !== lastPlayed)))
      return;
    event.preventDefault();
    if (audio.paused) audio.play().catch(() => {});
    else audio.pause();
  }

  const on = <Kind extends Event>(target: EventTarget, event: string, listener: (event: Kind) => void): void =>
    target.addEventListener(event, listener as EventListener, { signal: listeners.signal });
  on(document, "keydown", pauseOrResume);
  on(audio, "play", follow);
  on(audio, "seeked", follow);
  on(audio, "pause", () => {
    if (audio.paused) stopAt = Infinity;
  });

  // Observing a canvas anew draws it again, if it is in view.
  function redraw(): void {
    observer.disconnect();
    for (const canvas of drawings.keys()) observer.observe(canvas);
  }
  on(window, "resize", redraw);
  on(matchMedia("(prefers-color-scheme: dark)"), "change", redraw);
  follow();

  return () => {
    listeners.abort();
    observer.disconnect();
    cancelAnimationFrame(frame);
    root.replaceChildren();
  };
}
