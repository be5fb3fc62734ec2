import type { BestPath } from "../ctc/greedy.js";
import type { Vocabulary } from "../ctc/vocabulary.js";
import { rounded, type Segment, segmentOf, type Word } from "../text/transcript.js";

/** A pause this long ends a segment. */
const PAUSE_SECONDS = 0.5;
/** A segment that grows longer than this is cut at its longest pause. */
const LONGEST_SEGMENT_SECONDS = 20;

interface OpenWord {
  text: string;
  readonly firstFrame: number;
  endFrame: number;
  /** Over the frames of its tokens. */
  frames: number;
  probabilitySum: number;
}

/** Greedy CTC decoding into timed words and segments. How the path is cut into pushes does not change the result. */
export class Segmenter {
  private frame = 0;
  private previousClass = -1;
  private word: OpenWord | undefined;
  private readonly words: Word[] = [];
  private readonly finished: Segment[] = [];

  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly frameSeconds: number,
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
      if (last && !this.word && this.seconds(this.frame) - last.end >= PAUSE_SECONDS)
        this.closeSegment(this.words.length);
    });
    return this.finished.splice(0);
  }

  /** Gives the segments that are left when the path ends. */
  finish(): Segment[] {
    this.closeWord();
    if (this.words.length > 0) this.closeSegment(this.words.length);
    return this.finished.splice(0);
  }

  private extendWord(letters: string, probability: number): void {
    this.word ??= { text: "", firstFrame: this.frame, endFrame: 0, frames: 0, probabilitySum: 0 };
    this.word.text += letters;
    this.word.endFrame = this.frame + 1;
    this.word.frames++;
    this.word.probabilitySum += probability;
  }

  private closeWord(): void {
    if (!this.word) return;
    const { text, firstFrame, endFrame, frames, probabilitySum } = this.word;
    const [start, end] = [this.seconds(firstFrame), this.seconds(endFrame)];
    this.word = undefined;
    this.words.push({ word: text, start, end, score: rounded(probabilitySum / frames) });
    while (this.words.length > 1 && end - this.words[0].start > LONGEST_SEGMENT_SECONDS) {
      const pauses = this.words.slice(1).map((next, index) => rounded(next.start - this.words[index].end));
      this.closeSegment(pauses.lastIndexOf(Math.max(...pauses)) + 1);
    }
  }

  private closeSegment(wordCount: number): void {
    this.finished.push(segmentOf(this.words.splice(0, wordCount)));
  }

  private seconds(frame: number): number {
    return rounded(frame * this.frameSeconds);
  }
}
