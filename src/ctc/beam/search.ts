/** CTC prefix beam search, a frame at a time, with threshold and histogram pruning. */
import type { TypedArray } from "../../core/dtype.js";
import type { Bias, Context } from "./bias.js";
import { type Frame, Prefix } from "./prefix.js";

export interface SearchSettings {
  readonly blank: number;
  readonly classCount: number;
  readonly beam: number;
  readonly bias: Bias | undefined;
  /** Whether only the best hypothesis is wanted, which allows threshold pruning and recombination. */
  readonly wantsBestOnly: boolean;
  /** Whether a prefix's weight is the sum over its paths, or their maximum as in Viterbi decoding. */
  readonly sumsPaths: boolean;
}

export interface Result {
  readonly prefix: Prefix;
  readonly score: number;
}

/** The beam threshold, in log probability below the best, if no bias sets its own. */
const MARGIN = 16;
export const DEFAULT_BEAM = 100;
const EXTRA_LABELS = 32;
/** Keeps `exp` of a change of bias within a float's range. Much smaller changes already decide the ranking. */
const MAX_BIAS_CHANGE = 200;

export class BeamSearch {
  private readonly frame: Frame;
  private prefixes: Prefix[] = [];
  /** The best prefix's weight. Each frame divides by it, and adds its logarithm to `logScale`. */
  private maxWeight = 1;
  private logScale = 0;
  /** The least weight that can still enter the beam in this frame, and the least ratio to the best. */
  private threshold = 0;
  private readonly minRatio: number;
  /** The gain that pruning assumes for a label, before its bias is computed. */
  private readonly assumedGain: number;
  /** Scratch for the labels that are tried in one frame. */
  private readonly labels: Int32Array;

  constructor(private readonly settings: SearchSettings) {
    const { bias, beam, blank, sumsPaths, wantsBestOnly } = settings;
    this.frame = { index: 0, blank, blankWeight: 0, sumsPaths };
    // A prefix cannot put more children in the beam than it holds, though a bias may favour less likely ones.
    this.labels = new Int32Array(Math.min(settings.classCount, beam + EXTRA_LABELS));
    // A beam that is wider than the default also gets a wider threshold.
    const margin = (bias?.margin ?? MARGIN) * Math.max(Math.log(beam) / Math.log(DEFAULT_BEAM), 1);
    this.minRatio = wantsBestOnly ? Math.exp(-margin) : 0;
    this.assumedGain = Math.exp(clampChange(bias?.usualGain ?? 0));
    this.restart(bias?.initial);
  }

  /** Since the last restart. */
  get frameCount(): number {
    return this.frame.index;
  }

  get best(): Prefix {
    return this.prefixes.reduce((best, prefix) => (prefix.total > best.total ? prefix : best));
  }

  /** Resets the beam to one empty prefix, with the scorer state `context`. */
  restart(context: Context | undefined): void {
    const empty = new Prefix(undefined, this.settings.blank, context, 1, 0);
    empty.pBlank = empty.total = 1;
    empty.enter();
    [this.prefixes, this.maxWeight, this.logScale, this.frame.index] = [[empty], 1, 0, 0];
  }

  /** Best first, scored as hypotheses that end here. */
  results(): Result[] {
    const { bias } = this.settings;
    const ending = ({ context, logGain }: Prefix): number => (bias && context ? bias.total(context) - logGain : 0);
    return this.prefixes
      .map((prefix) => ({ prefix, score: Math.log(prefix.total) + this.logScale + ending(prefix) }))
      .sort((a, b) => b.score - a.score);
  }

  /** Takes the frame whose probabilities lie from `start` on. */
  advance(probabilities: TypedArray, start: number): void {
    const { prefixes, frame } = this;
    const scale = 1 / this.maxWeight;
    frame.blankWeight = probabilities[start + frame.blank] * scale;
    let max = 0;
    let min = Infinity;
    for (const prefix of prefixes) {
      if (prefix.parent?.isInBeam) prefix.receive(prefix.parent);
      const next = prefix.nextTotal(frame, probabilities[start + prefix.label] * scale);
      if (next > max) max = next;
      if (next < min) min = next;
    }
    this.threshold = Math.max(max * this.minRatio, prefixes.length === this.settings.beam ? min : 0, Number.MIN_VALUE);

    const added = this.extensions(probabilities, start, scale);
    for (const prefix of prefixes) prefix.advance(frame, probabilities[start + prefix.label] * scale);
    this.logScale += Math.log(this.maxWeight);
    frame.index++;
    this.keepBest(added);
  }

  /** The one-label extensions of the beam's prefixes that pass the threshold and are not in the beam already. */
  private extensions(probabilities: TypedArray, start: number, scale: number): Prefix[] {
    const { beam } = this.settings;
    const labelCount = this.listLikelyLabels(probabilities, start);
    const found: Prefix[] = [];
    for (let rank = 0; rank < labelCount; rank++) {
      const label = this.labels[rank];
      const labelWeight = probabilities[start + label] * scale;
      if (this.maxWeight * labelWeight * this.assumedGain < this.threshold) break;
      for (const parent of this.prefixes) {
        const child = this.extension(parent, label, labelWeight);
        if (child) found.push(child);
      }
      if (found.length < 2 * beam) continue;
      for (const prefix of found.sort(byWeight).splice(beam)) prefix.clear();
      this.threshold = Math.max(this.threshold, found[beam - 1].total);
    }
    return found;
  }

  private extension(parent: Prefix, label: number, labelWeight: number): Prefix | undefined {
    const weight = parent.leadingTo(label) * labelWeight;
    if (weight * this.assumedGain < this.threshold) return undefined;
    const known = parent.child(label);
    if (known?.isInBeam) return undefined;
    const before = parent.context;
    const context = known?.context ?? (before && this.settings.bias?.after(before, label));
    const change = context && before ? clampChange(context.bias - before.bias) : 0;
    const gain = change === 0 ? 1 : Math.exp(change);
    if (weight * gain < this.threshold) return undefined;
    const child = known ?? new Prefix(parent, label, context, gain, parent.logGain + change);
    child.receive(parent);
    child.advance(this.frame, labelWeight);
    this.threshold = Math.max(this.threshold, child.total * this.minRatio);
    return child;
  }

  /** Lists the labels that could lift the best prefix over the threshold, likeliest first, and gives their number. */
  private listLikelyLabels(probabilities: TypedArray, start: number): number {
    const { blank, classCount } = this.settings;
    const { labels } = this;
    let min = this.threshold / this.assumedGain;
    let count = 0;
    for (let label = 0; label < classCount; label++) {
      const probability = probabilities[start + label];
      if (probability < min || label === blank) continue;
      let slot = count < labels.length ? count++ : count - 1;
      for (; slot > 0 && probabilities[start + labels[slot - 1]] < probability; slot--) labels[slot] = labels[slot - 1];
      labels[slot] = label;
      if (count === labels.length) min = probabilities[start + labels[count - 1]];
    }
    return count;
  }

  private keepBest(added: readonly Prefix[]): void {
    const { beam, bias, wantsBestOnly } = this.settings;
    // New prefixes enter first, so that their parents stay in the tree.
    for (const prefix of added) {
      prefix.enter();
      this.prefixes.push(prefix);
    }
    if (bias && wantsBestOnly) this.recombine();
    if (this.prefixes.length > beam) {
      for (const prefix of this.prefixes.sort(byWeight).splice(beam)) prefix.leave();
    }
    const { prefixes } = this;
    this.maxWeight = this.best.total;
    const min = Math.max(this.maxWeight * this.minRatio, Number.MIN_VALUE);
    let count = 0;
    for (const prefix of prefixes) {
      if (prefix.total >= min) prefixes[count++] = prefix;
      else prefix.leave();
    }
    while (prefixes.length > count) prefixes.pop();
  }

  /** Hypotheses that end a word in the same LM and hotword state are recombined, as in Viterbi decoding. */
  private recombine(): void {
    const { prefixes } = this;
    for (let index = 1; index < prefixes.length; index++) {
      const prefix = prefixes[index];
      const { letterCount, state, match } = prefix.context as Context;
      if (letterCount > 0) continue;
      for (let before = 0; before < index; before++) {
        const earlier = prefixes[before];
        const other = earlier.context as Context;
        if (earlier.label !== prefix.label || other.state !== state || other.match !== match || other.letterCount > 0)
          continue;
        const loser = earlier.total < prefix.total ? earlier : prefix;
        loser.clear();
      }
    }
  }
}

const byWeight = (a: Prefix, b: Prefix): number => b.total - a.total;
const clampChange = (change: number): number => Math.max(-MAX_BIAS_CHANGE, Math.min(change, MAX_BIAS_CHANGE));
