import type { LabelRun } from "../words.js";
import type { Context } from "./bias.js";

/** A path as back-pointers: the frames at which it changes class, from the last back. */
export interface PathNode {
  readonly label: number;
  readonly frame: number;
  readonly before: PathNode | undefined;
}

export function labelRunsOf(path: PathNode | undefined, frameCount: number): LabelRun[] {
  const runs: LabelRun[] = [];
  for (let [node, end] = [path, frameCount]; node; node = node.before) {
    runs.push({ label: node.label, start: node.frame, end });
    end = node.frame;
  }
  return runs.reverse();
}

/** The frame that the search is at. */
export interface Frame {
  index: number;
  readonly blank: number;
  /** The blank's probability, rescaled as the weights are. */
  blankWeight: number;
  readonly sumsPaths: boolean;
}

/**
 * A label sequence, as a node of the prefix tree of those that are in the beam or lead to one that is. Its weights are
 * probabilities times `exp(bias)`, rescaled at each frame to stay in range, so the search needs no log-sum-exp.
 */
export class Prefix {
  /** The weights of its paths that end in a blank, in its last label, and in either. */
  pBlank = 0;
  pNonBlank = 0;
  total = 0;
  /** A path of each kind, for timestamps. It follows the heavier branch wherever two merge. */
  blankPath: PathNode | undefined;
  nonBlankPath: PathNode | undefined;
  /** The weight that its parent passes on in the current frame, and by which path. */
  incoming = 0;
  incomingPath: PathNode | undefined;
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
    readonly logGain: number,
  ) {}

  get path(): PathNode | undefined {
    return this.pNonBlank > this.pBlank ? this.nonBlankPath : this.blankPath;
  }

  child(label: number): Prefix | undefined {
    let child = this.firstChild;
    while (child && child.label !== label) child = child.sibling;
    return child;
  }

  /** The weight of its paths that `label` can follow. A label that repeats must have had a blank between. */
  leadingTo(label: number): number {
    return label === this.label ? this.pBlank : this.total;
  }

  /** Takes its parent's paths up to the last frame. */
  receive(parent: Prefix): void {
    this.incoming = this.gain * parent.leadingTo(this.label);
    this.incomingPath = this.label === parent.label ? parent.blankPath : parent.path;
  }

  /** What `total` will be after a frame in which its own label has `labelWeight`. */
  nextTotal({ blankWeight, sumsPaths }: Frame, labelWeight: number): number {
    return merge(sumsPaths, this.total * blankWeight, merge(sumsPaths, this.pNonBlank, this.incoming) * labelWeight);
  }

  advance({ index, blank, blankWeight, sumsPaths }: Frame, labelWeight: number): void {
    const { pNonBlank, incoming } = this;
    if (pNonBlank > this.pBlank) this.blankPath = { label: blank, frame: index, before: this.nonBlankPath };
    if (incoming > pNonBlank) this.nonBlankPath = { label: this.label, frame: index, before: this.incomingPath };
    this.pBlank = this.total * blankWeight;
    this.pNonBlank = merge(sumsPaths, pNonBlank, incoming) * labelWeight;
    this.total = merge(sumsPaths, this.pBlank, this.pNonBlank);
    this.incoming = 0;
  }

  clear(): void {
    this.pBlank = this.pNonBlank = this.total = 0;
  }

  enter(): void {
    const { parent } = this;
    if (parent && !this.isInBeam && !this.firstChild) {
      this.sibling = parent.firstChild;
      parent.firstChild = this;
    }
    this.isInBeam = true;
  }

  /** Dead branches are unlinked, so that the tree does not grow with every prefix ever tried. */
  leave(): void {
    this.isInBeam = false;
    this.clear();
    for (let prefix: Prefix = this; prefix.parent && !prefix.isInBeam && !prefix.firstChild; prefix = prefix.parent) {
      prefix.parent.unlink(prefix);
    }
  }

  private unlink(child: Prefix): void {
    if (this.firstChild === child) this.firstChild = child.sibling;
    for (let other = this.firstChild; other; other = other.sibling) {
      if (other.sibling === child) other.sibling = child.sibling;
    }
  }
}

const merge = (sums: boolean, a: number, b: number): number => (sums ? a + b : Math.max(a, b));
