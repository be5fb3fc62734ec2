/**
 * The forward-backward algorithm for one item, inside a kernel. The backward pass needs the forward columns. Where they
 * are too many to hold, it recomputes them from checkpoints, a segment at a time.
 */
import type { FloatType } from "../../core/dtype.js";
import type { Grid } from "../../cpu/arguments.js";
import {
  eachVector,
  type Int,
  type Pointer,
  range,
  repeat,
  type Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { ARRAYS_PER_COLUMN, Column, type Frame, Lattice } from "./lattice.js";
import type { Wide } from "./wide.js";

export interface Batch {
  /** `[batch, frames, classes]`. */
  logits: Grid;
  gradient: Grid | undefined;
  /** `[batch, 2]`: how many frames and labels each item has. */
  sizes: Grid;
  /** `[batch, frames]`: each frame's largest logit, and the log of the sum of `exp(logit - max)`. */
  maxima: Grid;
  logTotals: Grid;
  classCount: Int;
}

export interface Recursion extends Batch {
  classes: Grid;
  losses: Grid;
  blank: Int;
  span: Int;
  segment: Int;
  /** One segment's forward columns, and the column before each segment. */
  columns: Pointer;
  checkpoints: Pointer;
  /** Two backward columns, and one frame's posteriors. */
  buffers: Pointer;
}

export class ForwardBackward {
  readonly frames: Int;
  private readonly lattice: Lattice;
  private readonly columnSize: Int;
  /** The first frame of the last segment. */
  private readonly lastStart: Int;

  constructor(
    private readonly job: Recursion,
    private readonly item: Int,
  ) {
    const [frames, labels] = [0, 1].map((size) => job.sizes.at(item, size).loadInt());
    this.frames = frames;
    this.lattice = new Lattice(job.maxima.dtype as FloatType, job.classes.at(item), labels, job.blank);
    this.columnSize = job.span.mul(ARRAYS_PER_COLUMN);
    this.lastStart = frames.max(1).sub(1).div(job.segment).mul(job.segment);
  }

  /** Gives the sum over all paths, and leaves the last segment's columns in place. */
  forward(): Wide {
    const { columns, checkpoints, segment, span } = this.job;
    this.lattice.start(new Column(checkpoints, span), 1);
    range(0, this.lastStart.add(1), segment, (first) => {
      this.fillSegment(first);
      this.copyColumn(this.checkpointOf(first.add(segment)), columns.at(this.lengthFrom(first), this.columnSize));
    });
    return this.lattice.total(this.column(columns, this.lengthFrom(this.lastStart)));
  }

  /** Subtracts the posteriors from `gradient`, `[frames, classes]`. `exponent` is that of the sum over all paths. */
  backward(gradient: Grid, exponent: Vector): void {
    const { lattice, job } = this;
    for (const parity of [0, 1]) lattice.start(this.column(job.buffers, parity), lattice.count.add(1));
    range(0, this.frames, job.segment, (done) => {
      const first = this.lastStart.sub(done);
      const length = this.lengthFrom(first);
      when(done, () => this.fillSegment(first));
      repeat(length, (fromEnd) => {
        const slot = length.sub(fromEnd);
        const frame = first.add(slot).sub(1);
        this.backwardFrame(frame, this.column(job.columns, slot), gradient.at(frame), exponent);
      });
    });
  }

  /** Column 0 is the one before the segment's first frame. */
  private fillSegment(first: Int): void {
    const { columns } = this.job;
    this.copyColumn(columns, this.checkpointOf(first));
    repeat(this.lengthFrom(first), (slot) => {
      this.lattice.alphaStep(
        this.column(columns, slot),
        this.column(columns, slot.add(1)),
        this.frame(first.add(slot)),
      );
    });
  }

  private backwardFrame(frame: Int, alpha: Column, gradient: Pointer, exponent: Vector): void {
    const { lattice, job } = this;
    const posteriors = job.buffers.at(2, this.columnSize);
    const [from, to] = [frame, frame.add(1)].map((parity) => this.column(job.buffers, parity.and(1)));
    const sums = [0, 1].map(() => variable(exponent.like(0)));
    lattice.betaStep(from, to, alpha, this.frame(frame), (index, { blank, label }) => {
      const occupancies = [blank, label].map((paths) => paths.relativeTo(exponent));
      posteriors.at(index).store(occupancies[1]);
      for (const [kind, sum] of sums.entries()) sum.set(sum.add(occupancies[kind]));
    });

    // Dividing by the frame's own total, and not by the item's, cancels most of the rounding.
    const [blankTotal, labelTotal] = sums.map((lanes) => lanes.acrossLanes((a, b) => a.add(b)));
    const total = blankTotal.add(labelTotal);
    const subtract = (target: Pointer, amount: Vector): void => target.storeLane(target.splat().sub(amount));
    lattice.eachVector((index) => posteriors.at(index).store(posteriors.at(index).load().div(total)));
    range(1, lattice.count.add(1), 1, (position) => {
      subtract(gradient.at(lattice.classes.at(position).loadInt()), posteriors.at(position).splat());
    });
    subtract(gradient.at(lattice.blank), blankTotal.div(total));
  }

  /** Without a gradient no segment is recomputed, so they share one checkpoint. */
  private checkpointOf(first: Int): Pointer {
    const { gradient, checkpoints, segment } = this.job;
    return gradient ? checkpoints.at(first.div(segment), this.columnSize) : checkpoints;
  }

  private lengthFrom(first: Int): Int {
    return this.frames.sub(first).min(this.job.segment);
  }

  private column(array: Pointer, slot: Int | number): Column {
    return new Column(array.at(slot, this.columnSize), this.job.span);
  }

  private frame(index: Int): Frame {
    return { logits: this.job.logits.row(this.item, index), max: this.job.maxima.at(this.item, index).splat() };
  }

  private copyColumn(target: Pointer, source: Pointer): void {
    eachVector(this.lattice.type, this.columnSize, (lanes) => lanes.store(target, lanes.load(source)));
  }
}
