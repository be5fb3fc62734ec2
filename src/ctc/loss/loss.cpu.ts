/**
 * One kernel takes the softmax of every frame, and a second takes each item through its lattice. The backward pass
 * needs the forward columns. Where they are too many to hold, it computes them again, a segment at a time.
 */

import { DTYPES, type FloatType } from "../../core/dtype.js";
import { ceilDiv, roundUp } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Grid, grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { temporary } from "../../cpu/storage.js";
import {
  convert,
  eachVector,
  type Int,
  log,
  mapRow,
  type Pointer,
  range,
  repeat,
  sumOf,
  unravel,
  Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { oddsOfRow } from "../../ops/softmax/softmax.cpu.js";
import { ARRAYS_PER_COLUMN, Column, type Frame, Lattice } from "./lattice.js";

/** Room for one item's forward columns, on each thread. */
const SEGMENT_BYTES = 2 ** 24;
const SEGMENT_WITHOUT_GRADIENT = 8;

/** How many places a table of classes needs for up to `count` labels. */
export const placesFor = (count: number): number => roundUp(count + 2, 4) + 4;

interface Batch {
  /** `[batch, frames, classes]`. */
  logits: Grid;
  gradient: Grid | undefined;
  /** `[batch, 2]`: how many frames and labels each item has. */
  sizes: Grid;
  /** `[batch, frames]`: each frame's largest logit, and the log of its odds' total. */
  peaks: Grid;
  logTotals: Grid;
  classCount: Int;
}

const softmaxKernel = kernel<Batch & { shape: Int[] }>(
  ({ logits, gradient, sizes, peaks, logTotals, classCount, shape }, task) => {
    const type = peaks.dtype as FloatType;
    const [item, frame] = unravel(task, shape);
    const [source, target] = [logits.row(item, frame), gradient?.at(item, frame)];

    function normalise(): void {
      const { peak, total } = oddsOfRow(type, source, classCount, target);
      const share = total.like(1).div(total);
      if (target) mapRow(type, classCount, target, (lanes) => lanes.load(target).mul(share));
      peaks.at(item, frame).storeLane(peak);
      logTotals.at(item, frame).storeLane(log(total));
    }
    when(frame.lt(sizes.at(item, 0).loadInt()), normalise, () => target && clear(target, classCount));
  },
);

interface Recursion extends Batch {
  classes: Grid;
  losses: Grid;
  blank: Int;
  span: Int;
  segment: Int;
  /** One segment's forward columns, and the column before each segment. */
  columns: Pointer;
  starts: Pointer;
  /** Two backward columns, and one frame's posteriors. */
  working: Pointer;
}

const latticeKernel = kernel<Recursion>((job, item) => {
  const { gradient, sizes, span, segment } = job;
  const frames = sizes.at(item, 0).loadInt();
  const lattice = new Lattice(
    job.peaks.dtype as FloatType,
    job.classes.at(item),
    sizes.at(item, 1).loadInt(),
    job.blank,
  );
  const columnSize = span.mul(ARRAYS_PER_COLUMN);
  const columnOf = (array: Pointer, index: Int): Column => new Column(array.at(index, columnSize), span);
  const startOf = (first: Int): Pointer => (gradient ? job.starts.at(first.div(segment), columnSize) : job.starts);
  const lengthFrom = (first: Int): Int => frames.sub(first).min(segment);
  const frameAt = (frame: Int): Frame => ({
    logits: job.logits.row(item, frame),
    peak: job.peaks.at(item, frame).splat(),
  });

  /** Column 0 is the one before the segment's first frame. */
  function goForward(first: Int): void {
    copy(job.columns, startOf(first), columnSize);
    repeat(lengthFrom(first), (step) => {
      lattice.advance(columnOf(job.columns, step), columnOf(job.columns, step.add(1)), frameAt(first.add(step)));
    });
  }

  lattice.start(new Column(job.starts, span), 1);
  const last = variable(0);
  range(0, frames.max(1), segment, (first) => {
    goForward(first);
    copy(startOf(first.add(segment)), job.columns.at(lengthFrom(first), columnSize), columnSize);
    last.set(first);
  });
  const { mantissa, exponent } = lattice.total(columnOf(job.columns, lengthFrom(last)));
  const logOfPaths = convert(exponent, "float64")
    .mul(Math.LN2)
    .add(log(convert(mantissa, "float64")));
  const logOfAll = sumOf("float64", frames, (lanes) => lanes.load(job.logTotals.at(item)));
  job.losses.at(item).storeLane(logOfAll.sub(logOfPaths).atLeast(0));
  if (!gradient) return;

  function goBack(): void {
    const posteriors = job.working.at(columnSize.mul(2));
    for (const parity of [0, 1])
      lattice.start(new Column(job.working.at(parity, columnSize), span), lattice.count.add(1));
    range(0, frames, segment, (done) => {
      const first = last.sub(done);
      when(done, () => goForward(first));
      repeat(lengthFrom(first), (fromEnd) => {
        const step = lengthFrom(first).sub(fromEnd).sub(1);
        const frame = first.add(step);
        const [from, to] = [frame, frame.add(1)].map((turn) => columnOf(job.working, turn.and(1)));
        const [ofBlanks, ofLabels] = [0, 1].map(() => variable(exponent.like(0)));
        lattice.retreat(from, to, columnOf(job.columns, step.add(1)), frameAt(frame), (index, { blank, label }) => {
          const posterior = label.relativeTo(exponent);
          posteriors.at(index).store(posterior);
          ofLabels.set(ofLabels.add(posterior));
          ofBlanks.set(ofBlanks.add(blank.relativeTo(exponent)));
        });
        subtractPosteriors((gradient as Grid).at(item, frame), lattice, posteriors, [ofBlanks, ofLabels]);
      });
    });
  }
  when(exponent.eq(-Infinity).any(), () => clear(gradient.at(item), frames.mul(job.classCount)), goBack);
});

/** Dividing by the frame's own total, and not by the item's, cancels most of the rounding. */
function subtractPosteriors(gradient: Pointer, lattice: Lattice, posteriors: Pointer, sums: readonly Vector[]): void {
  const [ofBlanks, ofLabels] = sums.map((lanes) => lanes.acrossLanes((a, b) => a.add(b)));
  const total = ofBlanks.add(ofLabels);
  const subtract = (place: Pointer, amount: Vector): void => place.storeLane(place.splat().sub(amount));
  lattice.eachVector((index) => posteriors.at(index).store(posteriors.at(index).load().div(total)));
  range(1, lattice.count.add(1), 1, (place) => {
    subtract(gradient.at(lattice.classes.at(place).loadInt()), posteriors.at(place).splat());
  });
  subtract(gradient.at(lattice.blank), ofBlanks.div(total));
}

function clear(target: Pointer, count: Int): void {
  const type = target.dtype as FloatType;
  eachVector(type, count, (lanes) => lanes.store(target, Vector.splat(type, 0)));
}

function copy(target: Pointer, source: Pointer, count: Int): void {
  eachVector(target.dtype as FloatType, count, (lanes) => lanes.store(target, lanes.load(source)));
}

export function ctcLossInto([losses, gradient]: readonly View[], inputs: readonly View[], blank: number): void {
  const [logits, classes, sizes] = inputs;
  const [[batch, frames, classCount], [, span]] = [logits.layout.shape, classes.layout.shape];
  const type = losses.dtype;
  const shared = {
    logits: grid(logits),
    gradient: gradient && grid(gradient),
    sizes: grid(sizes),
    peaks: grid(temporary(type, [batch, frames])),
    logTotals: grid(temporary(type, [batch, frames])),
    classCount,
  };
  softmaxKernel(
    { ...shared, shape: [batch, frames] },
    { tasks: batch * frames, work: 8 * batch * frames * classCount },
  );

  const columnSize = ARRAYS_PER_COLUMN * span;
  const fitting = Math.max(SEGMENT_BYTES / (columnSize * DTYPES[type].bytes), Math.sqrt(frames));
  const segment = gradient ? Math.ceil(Math.min(fitting, Math.max(frames, 1))) : SEGMENT_WITHOUT_GRADIENT;
  latticeKernel(
    {
      ...shared,
      classes: grid(classes),
      losses: grid(losses),
      blank,
      span,
      segment,
      columns: scratch(type, (segment + 1) * columnSize),
      starts: scratch(type, (gradient ? ceilDiv(frames, segment) + 2 : 1) * columnSize),
      working: scratch(type, 3 * columnSize),
    },
    { tasks: batch, work: 32 * batch * frames * span },
  );
}
