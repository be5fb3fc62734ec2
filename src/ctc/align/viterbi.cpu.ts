/**
 * The Viterbi recursion over a few frames, in overlapped tiles. A path gains at most one position a frame, so a tile
 * needs a left halo only as wide as the frame count. Each tile therefore runs by itself, on any thread and in L1.
 */
import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { Grid, grid, pointer, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  eachVector,
  fold,
  type Int,
  LANES,
  Pointer,
  type Row,
  range,
  repeat,
  unrolled,
  Vector,
  when,
} from "../../cpu/wasm/index.js";

export const [BLANKS, LABELS] = [0, 1];
const KINDS = [BLANKS, LABELS];
const TILE = 1024;
/** Before a tile's first position, so that it has a neighbour and stays aligned, and after its last. */
const MARGIN = LANES.float32;

interface Sweep {
  /** `[2, positions]`, float64. */
  before: Grid;
  /** `[frames or 1, 2, positions]`, float64. */
  after: Grid;
  /** `[frames, classes]`. */
  logProbabilities: Grid;
  /** By position, from the one before the first. */
  classes: Pointer;
  blank: Int;
  frames: Int;
  positions: Int;
  keepsEveryFrame: boolean;
  /** Scratch: two float32 columns of `[2, span]`, as a double buffer. */
  buffers: Pointer;
  span: Int;
}

const sweepKernel = kernel<Sweep>((job, tile) => {
  const { before, after, frames, span, keepsEveryFrame } = job;
  const start = tile.mul(TILE);
  const first = start.sub(frames).max(0);
  const width = start.add(TILE).min(job.positions).sub(first);
  const columns = new Grid(job.buffers.at(MARGIN), [span.mul(2), span, 1]);
  for (const parity of [0, 1]) {
    for (const kind of KINDS) columns.at(parity, kind, -1).storeLane(Vector.splat("float32", -Infinity));
  }

  // Scores fall without bound. Relative to the tile's maximum, those that matter stay precise in float32.
  const max = fold(
    width,
    Vector.splat("float64", -Number.MAX_VALUE),
    (a, b) => a.atLeast(b),
    (lanes) => lanes.load(before.at(BLANKS, first)).atLeast(lanes.load(before.at(LABELS, first))),
  );
  eachVector("float64", width, (lanes) => {
    for (const kind of KINDS) lanes.store(columns.at(0, kind), lanes.load(before.at(kind, first)).sub(max));
  });

  repeat(frames, (frame) => {
    const [from, to] = [frame, frame.add(1)].map((parity) => columns.sub(parity.and(1)));
    advance(from, to, job.logProbabilities.row(frame), job.classes.at(first), job.blank, width);
    const keep = (): void =>
      eachVector("float64", first.add(width).sub(start), (lanes) => {
        for (const kind of KINDS) {
          const scores = lanes.load(to.at(kind, start.sub(first)));
          lanes.store(after.at(keepsEveryFrame ? frame : 0, kind, start), scores.add(max));
        }
      });
    if (keepsEveryFrame) keep();
    else when(frame.eq(frames.sub(1)), keep);
  });
});

/** One frame. A label is reached from the blank before it, or from the label before that unless the two are equal. */
function advance(from: Grid, to: Grid, frame: Row, classes: Pointer, blank: Int, width: Int): void {
  const blankScore = frame.start.at(blank, frame.stride).splat();
  const [blanksBefore, labelsBefore] = KINDS.map((kind) => from.at(kind, -1));
  range(0, width, LANES.float32, (position) => {
    const [blanks, labels, own] = [blanksBefore.at(position), labelsBefore.at(position), classes.at(position)];
    const sources = unrolled(LANES.float32, (lane) => frame.start.at(own.at(1 + lane).loadInt(), frame.stride));
    const isRepeat = own.load().eq(own.at(1).load()).bitsAs("float32");
    const [stayed, between] = [labels.at(1).load(), blanks.load()];
    const arrived = isRepeat.select(between, between.atLeast(labels.load()));
    to.at(LABELS, position).store(stayed.atLeast(arrived).add(Pointer.gather(sources, "float32")));
    to.at(BLANKS, position).store(blanks.at(1).load().atLeast(stayed).add(blankScore));
  });
}

/** How many classes must follow the last position's, for the lanes that lie past it. */
export const CLASS_PADDING = LANES.float32;

export function sweepInto(after: View, [before, logProbabilities, classes]: readonly View[], blank: number): void {
  const [[kept, , positions], [frames]] = [after.layout.shape, logProbabilities.layout.shape];
  const span = TILE + frames + 2 * MARGIN;
  sweepKernel(
    {
      before: grid(before),
      after: grid(after),
      logProbabilities: grid(logProbabilities),
      classes: pointer(classes),
      blank,
      frames,
      positions,
      keepsEveryFrame: kept > 1,
      buffers: scratch("float32", 4 * span),
      span,
    },
    { tasks: ceilDiv(positions, TILE), work: 2 * frames * positions },
  );
}
