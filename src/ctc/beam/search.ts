/** CTC prefix beam search, a frame at a time. */
import type { TypedArray } from "../../core/dtype.js";
import type { Bias, Context } from "./bias.js";
import { type Frame, Prefix } from "./prefix.js";

export interface SearchSettings {
  readonly blank: number;
  readonly classCount: number;
  readonly beam: number;
  readonly bias: Bias | undefined;
  /** Whether only the best text is wanted, so that those with no real chance of becoming it can go early. */
  readonly wantsBestOnly: boolean;
  /** Whether a prefix weighs what all its paths do, or only its best. */
  readonly sumsPaths: boolean;
}

export interface Result {
  readonly prefix: Prefix;
  readonly score: number;
}

/** How far behind the best a prefix may fall, in log probability, if no bias sets a margin of its own. */
const MARGIN = 16;
export const DEFAULT_BEAM = 100;
const SPARE_LABELS = 32;
/** Beyond this, a change of bias would leave the range of a float. It decides the matter long before. */
const LARGEST_CHANGE = 200;

export class BeamSearch {
  private readonly frame: Frame;
  private prefixes: Prefix[] = [];
  /** The heaviest prefix's weight. Each frame divides by it, and `logScale` keeps the account. */
  private heaviest = 1;
  private logScale = 0;
  /** The least weight that can still enter the beam in this frame, and its share of the heaviest. */
  private floor = 0;
  private readonly minShare: number;
  /** The factor that a label is allowed to gain, before its bias is worked out. */
  private readonly boost: number;
  /** Room for the labels that are tried in one frame. */
  private readonly labels: Int32Array;

  constructor(private readonly settings: SearchSettings) {
    const { bias, beam, blank, sumsPaths, wantsBestOnly } = settings;
    this.frame = { index: 0, blank, ofBlank: 0, sumsPaths };
    // A prefix cannot put more children in the beam than it holds, though a bias may favour less likely ones.
    this.labels = new Int32Array(Math.min(settings.classCount, beam + SPARE_LABELS));
    // A beam that is wider than usual also looks further down.
    const margin = (bias?.margin ?? MARGIN) * Math.max(Math.log(beam) / Math.log(DEFAULT_BEAM), 1);
    this.minShare = wantsBestOnly ? Math.exp(-margin) : 0;
    this.boost = Math.exp(inRange(bias?.usualGain ?? 0));
    this.restart(bias?.opening);
  }

  /** Since the last restart. */
  get frameCount(): number {
    return this.frame.index;
  }

  get best(): Prefix {
    return this.prefixes.reduce((best, prefix) => (prefix.total > best.total ? prefix : best));
  }

  /** Goes on from one text alone, whose labels and score are forgotten. */
  restart(context: Context | undefined): void {
    const empty = new Prefix(undefined, this.settings.blank, context, 1, 0);
    empty.blank = empty.total = 1;
    empty.enter();
    [this.prefixes, this.heaviest, this.logScale, this.frame.index] = [[empty], 1, 0, 0];
  }

  /** Best first, scored as texts that end here. */
  results(): Result[] {
    const { bias } = this.settings;
    const ending = ({ context, credited }: Prefix): number => (bias && context ? bias.total(context) - credited : 0);
    return this.prefixes
      .map((prefix) => ({ prefix, score: Math.log(prefix.total) + this.logScale + ending(prefix) }))
      .sort((a, b) => b.score - a.score);
  }

  /** Takes the frame whose probabilities lie from `start` on. */
  advance(probabilities: TypedArray, start: number): void {
    const { prefixes, frame } = this;
    const scale = 1 / this.heaviest;
    frame.ofBlank = probabilities[start + frame.blank] * scale;
    let max = 0;
    let min = Infinity;
    for (const prefix of prefixes) {
      if (prefix.parent?.isInBeam) prefix.receive(prefix.parent);
      const next = prefix.nextTotal(frame, probabilities[start + prefix.label] * scale);
      if (next > max) max = next;
      if (next < min) min = next;
    }
    this.floor = Math.max(max * this.minShare, prefixes.length === this.settings.beam ? min : 0, Number.MIN_VALUE);

    const newcomers = this.extensions(probabilities, start, scale);
    for (const prefix of prefixes) prefix.advance(frame, probabilities[start + prefix.label] * scale);
    this.logScale += Math.log(this.heaviest);
    frame.index++;
    this.keepBest(newcomers);
  }

  /** The prefixes that are one label longer than one in the beam, are not in it themselves, and deserve to be. */
  private extensions(probabilities: TypedArray, start: number, scale: number): Prefix[] {
    const { beam } = this.settings;
    const labelCount = this.listLikelyLabels(probabilities, start);
    const found: Prefix[] = [];
    for (let rank = 0; rank < labelCount; rank++) {
      const label = this.labels[rank];
      const ofLabel = probabilities[start + label] * scale;
      if (this.heaviest * ofLabel * this.boost < this.floor) break;
      for (const parent of this.prefixes) {
        const child = this.extension(parent, label, ofLabel);
        if (child) found.push(child);
      }
      if (found.length < 2 * beam) continue;
      for (const prefix of found.sort(byWeight).splice(beam)) prefix.clear();
      this.floor = Math.max(this.floor, found[beam - 1].total);
    }
    return found;
  }

  private extension(parent: Prefix, label: number, ofLabel: number): Prefix | undefined {
    const weight = parent.leadingTo(label) * ofLabel;
    if (weight * this.boost < this.floor) return undefined;
    const known = parent.child(label);
    if (known?.isInBeam) return undefined;
    const before = parent.context;
    const context = known?.context ?? (before && this.settings.bias?.after(before, label));
    const change = context && before ? inRange(context.bias - before.bias) : 0;
    const gain = change === 0 ? 1 : Math.exp(change);
    if (weight * gain < this.floor) return undefined;
    const child = known ?? new Prefix(parent, label, context, gain, parent.credited + change);
    child.receive(parent);
    child.advance(this.frame, ofLabel);
    this.floor = Math.max(this.floor, child.total * this.minShare);
    return child;
  }

  /** Lists those that could lift the heaviest prefix over the floor, the likeliest first, and gives their number. */
  private listLikelyLabels(probabilities: TypedArray, start: number): number {
    const { blank, classCount } = this.settings;
    const { labels } = this;
    let min = this.floor / this.boost;
    let count = 0;
    for (let label = 0; label < classCount; label++) {
      const probability = probabilities[start + label];
      if (probability < min || label === blank) continue;
      let place = count < labels.length ? count++ : count - 1;
      for (; place > 0 && probabilities[start + labels[place - 1]] < probability; place--)
        labels[place] = labels[place - 1];
      labels[place] = label;
      if (count === labels.length) min = probabilities[start + labels[count - 1]];
    }
    return count;
  }

  private keepBest(newcomers: readonly Prefix[]): void {
    const { beam, bias, wantsBestOnly } = this.settings;
    // Newcomers enter first, so that their parents stay in the tree.
    for (const prefix of newcomers) {
      prefix.enter();
      this.prefixes.push(prefix);
    }
    if (bias && wantsBestOnly) this.dropOutclassed();
    if (this.prefixes.length > beam) {
      for (const prefix of this.prefixes.sort(byWeight).splice(beam)) prefix.leave();
    }
    const { prefixes } = this;
    this.heaviest = this.best.total;
    const min = Math.max(this.heaviest * this.minShare, Number.MIN_VALUE);
    let count = 0;
    for (const prefix of prefixes) {
      if (prefix.total >= min) prefixes[count++] = prefix;
      else prefix.leave();
    }
    while (prefixes.length > count) prefixes.pop();
  }

  /** Texts that end a word in the same state share their future, so only the heaviest of them can win. */
  private dropOutclassed(): void {
    const { prefixes } = this;
    for (let index = 1; index < prefixes.length; index++) {
      const prefix = prefixes[index];
      const { letterCount, state, match } = prefix.context as Context;
      if (letterCount > 0) continue;
      for (let before = 0; before < index; before++) {
        const rival = prefixes[before];
        const other = rival.context as Context;
        if (rival.label !== prefix.label || other.state !== state || other.match !== match || other.letterCount > 0)
          continue;
        const loser = rival.total < prefix.total ? rival : prefix;
        loser.clear();
      }
    }
  }
}

const byWeight = (a: Prefix, b: Prefix): number => b.total - a.total;
const inRange = (change: number): number => Math.max(-LARGEST_CHANGE, Math.min(change, LARGEST_CHANGE));
