/** Anchored Viterbi alignment: the search is cut at anchors, so time and memory are linear in the text's length. */
import { partitionPoint } from "../../core/arrays.js";
import { anchorsBetween } from "./anchors.js";
import { FrameCosts } from "./costs.js";
import type { Emissions } from "./emissions.js";
import { type Cut, Lattice, type Placement, type Target } from "./lattice.js";

/** The most frames times labels in one piece. About a minute of speech is searched whole. */
const MAX_CELLS = 2 ** 22;
/** The letters that must agree on either side of an anchor. Fewer are tried only where more found too few anchors. */
const ANCHOR_CONTEXT_LENGTHS = [8, 5, 3];
/** Closer cuts would save next to no time. */
const MIN_FRAMES_BETWEEN_CUTS = 150;
/** Where there are no anchors, a sliding window is used. The last quarter of its path depends on what follows. */
const WINDOW = { frames: 1600, labels: 1000, trustedFrames: 1200 };
/** What a word adds to a lattice besides its labels, counted in labels. */
const WORD_OVERHEAD = 3;

export class Search {
  /** By word. One that was skipped has none. */
  readonly placements: (Placement | undefined)[];
  private readonly costs: FrameCosts;
  /** The size of the lattice before each word. */
  private readonly labelsBefore = [0];

  constructor(
    private readonly targets: readonly Target[],
    private readonly emissions: Emissions,
  ) {
    this.placements = new Array(targets.length).fill(undefined);
    this.costs = new FrameCosts(emissions);
    for (const [word, { parts }] of targets.entries()) {
      const size = parts.flat().reduce((total, { labels }) => total + labels.length, WORD_OVERHEAD);
      this.labelsBefore.push(this.labelsBefore[word] + size);
    }
  }

  /** Fills in the placements. It yields after each piece, so that other tasks can run. */
  run(): Generator<void> {
    return this.divide(
      { frame: 0, word: 0 },
      { frame: this.emissions.frameCount, word: this.targets.length },
      ANCHOR_CONTEXT_LENGTHS,
    );
  }

  private *divide(from: Cut, to: Cut, [contextLength, ...shorter]: readonly number[]): Generator<void> {
    if (this.fits(from, to) || contextLength === undefined) return yield* this.slide(from, to);
    let last = from;
    for (const anchor of anchorsBetween(from, to, this.targets, this.emissions, contextLength)) {
      if (anchor.frame - last.frame < MIN_FRAMES_BETWEEN_CUTS) continue;
      yield* this.divide(last, anchor, shorter);
      last = anchor;
    }
    yield* this.divide(last, to, shorter);
  }

  /** Text that repeats itself has no anchors, and neither has a text of other audio. */
  private *slide(from: Cut, to: Cut): Generator<void> {
    let next = from;
    while (!this.fits(next, to)) {
      next = this.searchWindow(next, to);
      yield;
    }
    if (next.word === to.word || next.frame === to.frame) return;
    for (const [word, placement] of this.latticeOf(next.word, to.word).place(next.frame, to.frame))
      this.placements[word] = placement;
    yield;
  }

  /** Keeps the words in the trusted part of one window, and gives the point after them, or else after that part. */
  private searchWindow({ frame, word }: Cut, to: Cut): Cut {
    const { labelsBefore } = this;
    const wordCount = partitionPoint(
      to.word - word,
      (count) => labelsBefore[word + count] - labelsBefore[word] < WINDOW.labels,
    );
    const end = Math.min(frame + WINDOW.frames, to.frame);
    const trusted = end === to.frame ? end : frame + WINDOW.trustedFrames;
    let next = { frame: trusted, word };
    for (const [index, placement] of this.latticeOf(word, word + wordCount).place(frame, end, true)) {
      if (placement.start >= trusted) break;
      this.placements[index] = placement;
      next = { frame: placement.end, word: index + 1 };
    }
    return next;
  }

  private latticeOf(first: number, end: number): Lattice {
    return new Lattice(this.costs, this.targets, first, end);
  }

  private fits(from: Cut, to: Cut): boolean {
    return (to.frame - from.frame) * (this.labelsBefore[to.word] - this.labelsBefore[from.word]) <= MAX_CELLS;
  }
}
