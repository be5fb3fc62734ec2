/**
 * The costs of an alignment path. A frame's cost is its log probability below the best class, saturated at 1. So a
 * misrecognised name costs about its wrong letters, and the same costs suit peaky and flat posteriors.
 */
import type { Emissions } from "./emissions.js";

export const COSTS = {
  /** For each deleted label (in the text but not spoken), and each inserted one (decoded but not in the text). */
  unspoken: 0.25,
  unmatched: 0.35,
  /** To open or close a deletion or an insertion, as in affine gap costs. Sentence boundaries are likelier places. */
  betweenSentences: 0.75,
  withinSentence: 1.25,
  /** For each frame within a word, so that none stretches over a pause to reach a stray letter. */
  perWordFrame: 0.01,
  /** A wildcard is the last resort, and then costs a little less than an insertion would. */
  wildcard: 1.5,
  wildLetter: 0.3,
  wildOther: 0.1,
  wildSilence: 0.5,
};

/** The difference in log probability at which a frame costs 1 - 1/e. */
const SATURATION = 4;

/** What a state can emit besides the model's classes. Their columns follow the classes' in a row of costs. */
const PSEUDO_CLASSES = ["space", "pause", "unmatched", "wildLetter", "wildGap"] as const;

export class FrameCosts {
  readonly columns: Readonly<Record<(typeof PSEUDO_CLASSES)[number], number>>;
  private readonly row: Float32Array;
  private readonly isSilent: readonly boolean[];

  constructor(readonly emissions: Emissions) {
    const { size, tokens } = emissions.vocabulary;
    this.columns = Object.fromEntries(
      PSEUDO_CLASSES.map((column, index) => [column, size + index]),
    ) as FrameCosts["columns"];
    this.row = new Float32Array(size + PSEUDO_CLASSES.length);
    this.isSilent = tokens.map((_, label) => !emissions.isLetter(label));
  }

  /** One frame's costs, by column. Valid until the next call. */
  at(frame: number): Float32Array {
    const { emissions, row, columns, isSilent } = this;
    const [best, max] = [emissions.classAt(frame, 0), emissions.logProbabilityAt(frame, 0)];
    const costAt = (rank: number): number => 1 - Math.exp((emissions.logProbabilityAt(frame, rank) - max) / SATURATION);
    let silence = costAt(emissions.width - 1);
    row.fill(silence);
    for (let rank = 0; rank < emissions.width - 1; rank++) {
      const label = emissions.classAt(frame, rank);
      row[label] = costAt(rank);
      if (isSilent[label]) silence = Math.min(silence, row[label]);
    }
    const isNewLetter = !isSilent[best] && (frame === 0 || emissions.classAt(frame - 1, 0) !== best);
    row[columns.space] = silence;
    row[columns.pause] = silence - COSTS.perWordFrame;
    row[columns.unmatched] = (isNewLetter ? COSTS.unmatched : 0) - COSTS.perWordFrame;
    row[columns.wildLetter] = isSilent[best] ? COSTS.wildSilence : isNewLetter ? COSTS.wildLetter : 0;
    row[columns.wildGap] = Math.min(row[emissions.vocabulary.blank], silence + COSTS.wildOther);
    return row;
  }
}
