/**
 * What a path through the text pays. The unit is one frame that the model flatly contradicts. A surer contradiction
 * costs no more, so a misheard name weighs what its wrong letters do, and the costs suit sharp and soft models alike.
 */
import type { Emissions } from "./emissions.js";

export const COSTS = {
  /** For each letter of the text that nobody says, and each letter heard that the text lacks. */
  unspoken: 0.25,
  unmatched: 0.35,
  /** To leave the text, and to take it up again. A mismatch is likelier to start and end with a sentence. */
  betweenSentences: 0.75,
  withinSentence: 1.25,
  /** For each frame within a word, so that none stretches over a pause to reach a stray letter. */
  stretch: 0.01,
  /** A wildcard is the last resort, and then pays a little less than leaving the text would. */
  wildcard: 1.5,
  wildLetter: 0.3,
  wildOther: 0.1,
  wildSilence: 0.5,
};

/** The difference in log probability at which a contradiction costs 63% of the unit. */
const SATURATION = 4;

/** What a frame can be besides a class. They come after the classes in a row of costs. */
const SOUNDS = ["space", "pause", "unmatched", "wildLetter", "wildGap"] as const;

export class FrameCosts {
  readonly sounds: Readonly<Record<(typeof SOUNDS)[number], number>>;
  private readonly row: Float32Array;
  private readonly isSilent: readonly boolean[];

  constructor(readonly emissions: Emissions) {
    const { size, tokens } = emissions.vocabulary;
    this.sounds = Object.fromEntries(SOUNDS.map((sound, index) => [sound, size + index])) as FrameCosts["sounds"];
    this.row = new Float32Array(size + SOUNDS.length);
    this.isSilent = tokens.map((_, label) => !emissions.isLetter(label));
  }

  /** By class and sound. Valid until the next call. */
  at(frame: number): Float32Array {
    const { emissions, row, sounds, isSilent } = this;
    const [best, peak] = [emissions.classAt(frame, 0), emissions.logProbabilityAt(frame, 0)];
    const costAt = (rank: number): number =>
      1 - Math.exp((emissions.logProbabilityAt(frame, rank) - peak) / SATURATION);
    let silence = costAt(emissions.width - 1);
    row.fill(silence);
    for (let rank = 0; rank < emissions.width - 1; rank++) {
      const label = emissions.classAt(frame, rank);
      row[label] = costAt(rank);
      if (isSilent[label]) silence = Math.min(silence, row[label]);
    }
    const isNewLetter = !isSilent[best] && (frame === 0 || emissions.classAt(frame - 1, 0) !== best);
    row[sounds.space] = silence;
    row[sounds.pause] = silence - COSTS.stretch;
    row[sounds.unmatched] = (isNewLetter ? COSTS.unmatched : 0) - COSTS.stretch;
    row[sounds.wildLetter] = isSilent[best] ? COSTS.wildSilence : isNewLetter ? COSTS.wildLetter : 0;
    row[sounds.wildGap] = Math.min(row[emissions.vocabulary.blank], silence + COSTS.wildOther);
    return row;
  }
}
