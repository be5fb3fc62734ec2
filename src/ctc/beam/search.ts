/** CTC prefix beam search, a frame at a time. */
import type { TypedArray } from "../../core/dtype.js";
import type { Bias, Context } from "./bias.js";
import { factorOf, Prefix } from "./prefix.js";

export interface SearchSettings {
  readonly blank: number;
  readonly classCount: number;
  readonly beam: number;
  readonly bias: Bias | undefined;
  /** Whether only the best text is wanted, so that those with no real chance of becoming it can go early. */
  readonly wantsBestOnly: boolean;
}

export interface Result {
  readonly prefix: Prefix;
  readonly score: number;
}

/** How far behind the best a prefix may fall, in log probability, if no bias sets a margin of its own. */
const MARGIN = 16;
const SPARE_LABELS = 32;

export class BeamSearch {
  /** Since the last restart. */
  frameCount = 0;
  private prefixes: Prefix[] = [];
  /** The heaviest prefix's weight. Each frame divides by it, and `logScale` keeps the account. */
  private heaviest = 1;
  private logScale = 0;
  /** The least weight that can still enter the beam in this frame, and its share of the heaviest. */
  private floor = 0;
  private readonly leastShare: number;
  private readonly mostGain: number;
  /** Room for the labels that are tried in one frame. */
  private readonly labels: Int32Array;

  constructor(private readonly settings: SearchSettings) {
    const { bias, beam, wantsBestOnly } = settings;
    // A prefix cannot put more children in the beam than it holds, though a bias may favour less likely ones.
    this.labels = new Int32Array(Math.min(settings.classCount, beam + SPARE_LABELS));
    this.leastShare = wantsBestOnly ? Math.exp(-(bias?.margin ?? MARGIN)) : 0;
    this.mostGain = factorOf(bias?.mostGain ?? 0);
    this.restart(bias?.opening);
  }

  get best(): Prefix {
    return this.prefixes.reduce((best, prefix) => (prefix.total > best.total ? prefix : best));
  }

  /** Goes on from one text alone, whose labels and score are forgotten. */
  restart(context: Context | undefined): void {
    const empty = new Prefix(undefined, this.settings.blank, context);
    empty.blank = 1;
    empty.enter();
    [this.prefixes, this.heaviest, this.logScale, this.frameCount] = [[empty], 1, 0, 0];
  }

  /** Best first, scored as texts that end here. */
  results(): Result[] {
    const { bias } = this.settings;
    const ending = ({ context }: Prefix): number => (bias && context ? bias.total(context) - context.bias : 0);
    return this.prefixes
      .map((prefix) => ({ prefix, score: Math.log(prefix.total) + this.logScale + ending(prefix) }))
      .sort((a, b) => b.score - a.score);
  }

  /** Takes the frame whose probabilities lie from `start` on. */
  advance(probabilities: TypedArray, start: number): void {
    const { prefixes } = this;
    const { blank, beam } = this.settings;
    const scale = 1 / this.heaviest;
    const ofBlank = probabilities[start + blank] * scale;
    let [most, least] = [0, Infinity];
    for (const prefix of prefixes) {
      if (prefix.parent?.isInBeam) prefix.receive(prefix.parent);
      const next =
        prefix.total * ofBlank + (prefix.labelled + prefix.arriving) * probabilities[start + prefix.label] * scale;
      if (next > most) most = next;
      if (next < least) least = next;
    }
    this.floor = Math.max(most * this.leastShare, prefixes.length === beam ? least : 0, Number.MIN_VALUE);

    const newcomers = this.extensions(probabilities, start, scale);
    for (const prefix of prefixes)
      prefix.advance(this.frameCount, blank, ofBlank, probabilities[start + prefix.label] * scale);
    this.logScale += Math.log(this.heaviest);
    this.frameCount++;
    this.keepBest(newcomers);
  }

  /** The prefixes that are one label longer than one in the beam, are not in it themselves, and deserve to be. */
  private extensions(probabilities: TypedArray, start: number, scale: number): Prefix[] {
    const { bias, beam, blank } = this.settings;
    let found: Prefix[] = [];
    const labelCount = this.listLikelyLabels(probabilities, start);
    for (let rank = 0; rank < labelCount; rank++) {
      const label = this.labels[rank];
      const ofLabel = probabilities[start + label] * scale;
      const reach = ofLabel * this.mostGain;
      if (this.heaviest * reach < this.floor) break;
      for (const parent of this.prefixes) {
        if (parent.total * reach < this.floor) continue;
        const known = parent.child(label);
        if (known?.isInBeam) continue;
        const child = known ?? new Prefix(parent, label, parent.context && bias?.after(parent.context, label));
        child.blank = child.labelled = 0;
        child.receive(parent);
        child.advance(this.frameCount, blank, 0, ofLabel);
        if (child.total < this.floor) continue;
        found.push(child);
        this.floor = Math.max(this.floor, child.total * this.leastShare);
      }
      if (found.length < 2 * beam) continue;
      found = heaviestOf(found, beam);
      this.floor = Math.max(this.floor, found[beam - 1].total);
    }
    return found;
  }

  /** Lists those that could lift the heaviest prefix over the floor, the likeliest first, and gives their number. */
  private listLikelyLabels(probabilities: TypedArray, start: number): number {
    const { blank, classCount } = this.settings;
    const { labels } = this;
    let least = this.floor / this.mostGain;
    let count = 0;
    for (let label = 0; label < classCount; label++) {
      const probability = probabilities[start + label];
      if (probability < least || label === blank) continue;
      let place = count < labels.length ? count++ : count - 1;
      for (; place > 0 && probabilities[start + labels[place - 1]] < probability; place--)
        labels[place] = labels[place - 1];
      labels[place] = label;
      if (count === labels.length) least = probabilities[start + labels[count - 1]];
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
    const least = Math.max(this.heaviest * this.leastShare, Number.MIN_VALUE);
    let count = 0;
    for (const prefix of prefixes) {
      if (prefix.total >= least) prefixes[count++] = prefix;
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
        loser.blank = loser.labelled = 0;
      }
    }
  }
}

const byWeight = (a: Prefix, b: Prefix): number => b.total - a.total;
const heaviestOf = (prefixes: Prefix[], count: number): Prefix[] => prefixes.sort(byWeight).slice(0, count);
