import { runsOf } from "../../core/arrays.js";
import { rounded, type Segment, type SpacedWord, type Span, type Warning } from "../../text/transcript.js";
import { segmentOfWords } from "../transcribe/segments.js";
import type { LiveEvent } from "./events.js";
import type { Cut, Seam } from "./stitch.js";

export interface OpenWord extends SpacedWord {
  /** The words of one segment share this object. */
  readonly group: { readonly language: string | undefined };
}

/** The words past the seam, by one reading of the window. */
export interface Reading {
  readonly words: readonly OpenWord[];
  readonly warnings: readonly Warning[];
}

export const NO_WORDS: Reading = { words: [], warnings: [] };

/** The text of a live transcription, which it gives out as events. It keeps only the final words of the last seconds. */
export class LiveText {
  seam: Seam = { time: 0, before: [], after: [] };
  private partialText = "";
  private isInUtterance = false;

  constructor(
    private readonly contextSeconds: number,
    private readonly pauseSeconds: number,
    private readonly onEvent: (event: LiveEvent) => void,
  ) {}

  /** The end of the last final word. */
  get end(): number {
    return this.seam.before.at(-1)?.end ?? 0;
  }

  show(words: readonly OpenWord[]): void {
    const segment = this.segmentOf(words);
    if (segment.text !== this.partialText) this.onEvent({ type: "partial", segment });
    this.partialText = segment.text;
  }

  /** Makes words final, a segment or an utterance at a time, and shows the rest. */
  settle({ words, warnings }: Reading, { time, count = words.length, isPause }: Cut): void {
    const [final, open] = [words.slice(0, count), words.slice(count)];
    const isPauseBetween = (before: Span | undefined, word: Span | undefined): boolean =>
      before && word ? word.start - before.end >= this.pauseSeconds : isPause;
    const runs = runsOf(final, (word, before) => word.group === before.group && !isPauseBetween(before, word));
    const passed = warnings.flatMap((warning) => {
      const [start, end] = [Math.max(warning.start, this.seam.time), Math.min(warning.end, time)].map(rounded);
      return start < end ? { ...warning, start, end } : [];
    });
    if (runs.length === 0 && (passed.length > 0 || (isPause && this.isInUtterance))) runs.push([]);
    for (const [index, run] of runs.entries()) {
      const endsUtterance = isPauseBetween(run.at(-1), runs[index + 1]?.[0] ?? open[0]);
      this.onEvent({ type: "final", segment: this.segmentOf(run), endsUtterance, warnings: passed.splice(0) });
      [this.isInUtterance, this.partialText] = [!endsUtterance, ""];
    }
    const before = [...this.seam.before, ...final];
    const first = before.findLastIndex(({ start }) => start < time - this.contextSeconds);
    this.seam = { time: Math.max(time, this.seam.time), before: before.slice(Math.max(first, 0)), after: open };
    this.show(open);
  }

  private segmentOf(words: readonly OpenWord[]): Segment {
    if (words.length === 0) return { text: "", start: this.end, end: this.end, score: 0, words: [] };
    const plain = words.map(({ group: _, ...word }) => word);
    return segmentOfWords(plain, words[0].group.language);
  }
}
