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

/** Beyond this, a change of bias would leave the range of a float. It decides the matter long before. */
const LARGEST_CHANGE = 200;

export const factorOf = (change: number): number =>
  Math.exp(Math.max(-LARGEST_CHANGE, Math.min(change, LARGEST_CHANGE)));

/**
 * A sequence of labels, as a node of the tree of those that are in the beam or lead to one that is. Its weights are
 * probabilities times e to the bias, on a scale that the search keeps in range, so a frame takes no logarithms.
 */
export class Prefix {
  /** Of its paths that end in a blank, and in its last label. */
  blank = 0;
  labelled = 0;
  /** The likeliest path of each kind. */
  blankPath: Step | undefined;
  labelledPath: Step | undefined;
  /** What its parent passes on in the frame under way, and by which path. */
  arriving = 0;
  arrivingPath: Step | undefined;
  isInBeam = false;
  /** What its last label does to the bias, as a factor. */
  readonly gain: number;
  private firstChild: Prefix | undefined;
  private sibling: Prefix | undefined;

  constructor(
    readonly parent: Prefix | undefined,
    /** The blank, for the empty sequence. */
    readonly label: number,
    readonly context: Context | undefined,
  ) {
    const change = context && parent?.context ? context.bias - parent.context.bias : 0;
    this.gain = change === 0 ? 1 : factorOf(change);
  }

  get total(): number {
    return this.blank + this.labelled;
  }

  get path(): Step | undefined {
    return this.labelled > this.blank ? this.labelledPath : this.blankPath;
  }

  child(label: number): Prefix | undefined {
    let child = this.firstChild;
    while (child && child.label !== label) child = child.sibling;
    return child;
  }

  /** Takes its parent's paths up to the last frame. A label that repeats must have had a blank between. */
  receive(parent: Prefix): void {
    const isRepeat = this.label === parent.label;
    this.arriving = this.gain * (isRepeat ? parent.blank : parent.total);
    this.arrivingPath = isRepeat ? parent.blankPath : parent.path;
  }

  /** Goes through a frame, with the weights of the blank and of its own label there. */
  advance(frame: number, blankLabel: number, ofBlank: number, ofLabel: number): void {
    const { blank, labelled, arriving } = this;
    if (labelled > blank) this.blankPath = { label: blankLabel, frame, before: this.labelledPath };
    if (arriving > labelled) this.labelledPath = { label: this.label, frame, before: this.arrivingPath };
    this.blank = (blank + labelled) * ofBlank;
    this.labelled = (labelled + arriving) * ofLabel;
    this.arriving = 0;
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
