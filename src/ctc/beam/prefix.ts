import type { Context } from "./bias.js";

/** A path, as the frames at which it changes class, from the last back. */
export interface Step {
  readonly label: number;
  readonly frame: number;
  readonly before: Step | undefined;
}

/** The frames of one class on a path, `end` exclusive. */
export interface Run {
  readonly label: number;
  readonly start: number;
  readonly end: number;
}

export function runsOf(path: Step | undefined, frameCount: number): Run[] {
  const runs: Run[] = [];
  for (let [step, end] = [path, frameCount]; step; step = step.before) {
    runs.push({ label: step.label, start: step.frame, end });
    end = step.frame;
  }
  return runs.reverse();
}

/** What the search is going through. */
export interface Frame {
  index: number;
  readonly blank: number;
  /** The blank's weight. */
  ofBlank: number;
  readonly sumsPaths: boolean;
}

/**
 * A sequence of labels, as a node of the tree of those that are in the beam or lead to one that is. Its weights are
 * probabilities times e to the bias, on a scale that the search keeps in range, so a frame takes no logarithms.
 */
export class Prefix {
  /** Of its paths that end in a blank, in its last label, and in either. */
  blank = 0;
  labelled = 0;
  total = 0;
  /** A path of each kind, which follows the heavier branch wherever two join. */
  blankPath: Step | undefined;
  labelledPath: Step | undefined;
  /** What its parent passes on in the frame under way, and by which path. */
  arriving = 0;
  arrivingPath: Step | undefined;
  isInBeam = false;
  private firstChild: Prefix | undefined;
  private sibling: Prefix | undefined;

  constructor(
    readonly parent: Prefix | undefined,
    /** The blank, for the empty sequence. */
    readonly label: number,
    readonly context: Context | undefined,
    /** What that label does to the bias, as a factor. */
    readonly gain: number,
    /** The logarithm of all the gains so far. */
    readonly credited: number,
  ) {}

  get path(): Step | undefined {
    return this.labelled > this.blank ? this.labelledPath : this.blankPath;
  }

  child(label: number): Prefix | undefined {
    let child = this.firstChild;
    while (child && child.label !== label) child = child.sibling;
    return child;
  }

  /** The weight of its paths that `label` can follow. A label that repeats must have had a blank between. */
  leadingTo(label: number): number {
    return label === this.label ? this.blank : this.total;
  }

  /** Takes its parent's paths up to the last frame. */
  receive(parent: Prefix): void {
    this.arriving = this.gain * parent.leadingTo(this.label);
    this.arrivingPath = this.label === parent.label ? parent.blankPath : parent.path;
  }

  /** What `total` will be after a frame in which its own label has the weight `ofLabel`. */
  nextTotal({ ofBlank, sumsPaths }: Frame, ofLabel: number): number {
    return merge(sumsPaths, this.total * ofBlank, merge(sumsPaths, this.labelled, this.arriving) * ofLabel);
  }

  advance({ index, blank, ofBlank, sumsPaths }: Frame, ofLabel: number): void {
    const { labelled, arriving } = this;
    if (labelled > this.blank) this.blankPath = { label: blank, frame: index, before: this.labelledPath };
    if (arriving > labelled) this.labelledPath = { label: this.label, frame: index, before: this.arrivingPath };
    this.blank = this.total * ofBlank;
    this.labelled = merge(sumsPaths, labelled, arriving) * ofLabel;
    this.total = merge(sumsPaths, this.blank, this.labelled);
    this.arriving = 0;
  }

  clear(): void {
    this.blank = this.labelled = this.total = 0;
  }

  enter(): void {
    const { parent } = this;
    if (parent && !this.isInBeam && !this.firstChild) {
      this.sibling = parent.firstChild;
      parent.firstChild = this;
    }
    this.isInBeam = true;
  }

  /** The tree forgets what leads nowhere, so that it does not grow with every prefix ever tried. */
  leave(): void {
    this.isInBeam = false;
    this.clear();
    for (let prefix: Prefix = this; prefix.parent && !prefix.isInBeam && !prefix.firstChild; prefix = prefix.parent) {
      prefix.parent.forget(prefix);
    }
  }

  private forget(child: Prefix): void {
    if (this.firstChild === child) this.firstChild = child.sibling;
    for (let other = this.firstChild; other; other = other.sibling) {
      if (other.sibling === child) other.sibling = child.sibling;
    }
  }
}

const merge = (sums: boolean, a: number, b: number): number => (sums ? a + b : Math.max(a, b));
