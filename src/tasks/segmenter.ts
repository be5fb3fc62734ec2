import type { BestPath } from "../ctc/greedy.js";
import { isIdeographic, type Vocabulary } from "../ctc/vocabulary.js";
import { rounded, type Segment, segmentOf } from "../text/transcript.js";
import type { Boundaries, Extent } from "./boundaries.js";

/** This long between the spikes of two words ends a segment. */
const PAUSE_SECONDS = 0.5;
/** A segment that grows longer than this is cut at its longest pause. */
const LONGEST_SEGMENT_SECONDS = 20;

/** A word from its first spike to its last. */
interface Spikes {
  text: string;
  /** What stands before it in the text. */
  readonly space: string;
  readonly start: number;
  end: number;
  /** Over the frames of its tokens. */
  frames: number;
  probabilitySum: number;
}

/** Turns a CTC path into timed words and segments. How the path is cut into pushes does not change the result. */
export class Segmenter {
  private frame = 0;
  private previousClass = -1;
  private word: Spikes | undefined;
  private readonly words: Spikes[] = [];
  /** The last word that was given out: its spikes, and where it was said to end. */
  private last: { spikes: Extent; end: number } | undefined;
  private readonly finished: Segment[] = [];

  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly frameSeconds: number,
    private readonly boundaries: Boundaries,
  ) {}

  /** Takes the next frames, and gives the segments that they complete. */
  push({ classes, probabilities }: BestPath): Segment[] {
    classes.forEach((label, index) => {
      const spelling = this.vocabulary.spell(label);
      if (spelling === " ") this.closeWord();
      else if (spelling) this.extendWord(label === this.previousClass ? "" : spelling, probabilities[index]);
      this.previousClass = label;
      this.frame++;
      const last = this.words.at(-1);
      if (last && !this.word && this.now - last.end >= PAUSE_SECONDS) this.closeSegment(this.words.length);
    });
    return this.finished.splice(0);
  }

  /** Gives the segments that are left when the path ends. */
  finish(): Segment[] {
    this.closeWord();
    if (this.words.length > 0) this.closeSegment(this.words.length);
    return this.finished.splice(0);
  }

  private get now(): number {
    return rounded(this.frame * this.frameSeconds);
  }

  private extendWord(letters: string, probability: number): void {
    const space = this.word ? "" : " ";
    if (isIdeographic(letters)) this.closeWord();
    this.word ??= { text: "", space, start: this.now, end: 0, frames: 0, probabilitySum: 0 };
    this.word.text += letters;
    this.word.end = rounded((this.frame + 1) * this.frameSeconds);
    this.word.frames++;
    this.word.probabilitySum += probability;
  }

  private closeWord(): void {
    const { word, words } = this;
    if (!word) return;
    this.word = undefined;
    words.push(word);
    while (words.length > 1 && word.end - words[0].start > LONGEST_SEGMENT_SECONDS) {
      const pauses = words.slice(1).map((next, index) => rounded(next.start - words[index].end));
      this.closeSegment(pauses.lastIndexOf(Math.max(...pauses)) + 1);
    }
  }

  private closeSegment(wordCount: number): void {
    const words = this.words.slice(0, wordCount).map((spikes, index) => {
      const refined = this.boundaries.refine(spikes, this.last?.spikes, this.words[index + 1], this.now);
      const start = Math.max(refined.start, this.last?.end ?? 0);
      this.last = { spikes, end: refined.end };
      return { word: spikes.text, start, end: refined.end, score: rounded(spikes.probabilitySum / spikes.frames) };
    });
    const text = this.words.splice(0, wordCount).reduce((joined, { space, text }) => joined + space + text, "");
    this.finished.push(segmentOf(text.trimStart(), words));
  }
}
