/**
 * The Viterbi recursion over a few frames. A path gains at most one place a frame, so a tile of places needs only as
 * many on its left as there are frames. Each tile therefore runs by itself, on any thread and in the nearest cache.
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
/** Before a tile's first place, so that it has a neighbour and stays aligned, and after its last. */
const MARGIN = LANES.float32;

interface Sweep {
  /** `[2, places]`, float64. */
  before: Grid;
  /** `[frames or 1, 2, places]`, float64. */
  after: Grid;
  /** `[frames, classes]`. */
  logProbabilities: Grid;
  /** By place, from the one before the first. */
  classes: Pointer;
  blank: Int;
  frames: Int;
  places: Int;
  keepsEveryFrame: boolean;
  /** Two float32 columns of `[2, span]`, which take turns. */
  working: Pointer;
  span: Int;
}

const sweepKernel = kernel<Sweep>((job, tile) => {
  const { before, after, frames, span, keepsEveryFrame } = job;
  const start = tile.mul(TILE);
  const first = start.sub(frames).max(0);
  const width = start.add(TILE).min(job.places).sub(first);
  const columns = new Grid(job.working.at(MARGIN), [span.mul(2), span, 1]);
  for (const turn of [0, 1]) {
    for (const kind of KINDS) columns.at(turn, kind, -1).storeLane(Vector.splat("float32", -Infinity));
  }

  // Scores fall without bound. Counted from the tile's best, those that matter stay precise in float32.
  const peak = fold(
    width,
    Vector.splat("float64", -Number.MAX_VALUE),
    (a, b) => a.atLeast(b),
    (lanes) => lanes.load(before.at(BLANKS, first)).atLeast(lanes.load(before.at(LABELS, first))),
  );
  eachVector("float64", width, (lanes) => {
    for (const kind of KINDS) lanes.store(columns.at(0, kind), lanes.load(before.at(kind, first)).sub(peak));
  });

  repeat(frames, (frame) => {
    const [from, to] = [frame, frame.add(1)].map((turn) => columns.sub(turn.and(1)));
    advance(from, to, job.logProbabilities.row(frame), job.classes.at(first), job.blank, width);
    const keep = (): void =>
      eachVector("float64", first.add(width).sub(start), (lanes) => {
        for (const kind of KINDS) {
          const scores = lanes.load(to.at(kind, start.sub(first)));
          lanes.store(after.at(keepsEveryFrame ? frame : 0, kind, start), scores.add(peak));
        }
      });
    if (keepsEveryFrame) keep();
    else when(frame.eq(frames.sub(1)), keep);
  });
});

/** One frame. A label is reached from the blank before it, or from the label before that unless the two are equal. */
function advance(from: Grid, to: Grid, frame: Row, classes: Pointer, blank: Int, width: Int): void {
  const ofBlank = frame.start.at(blank, frame.stride).splat();
  const [blanksBefore, labelsBefore] = KINDS.map((kind) => from.at(kind, -1));
  range(0, width, LANES.float32, (place) => {
    const [blanks, labels, own] = [blanksBefore.at(place), labelsBefore.at(place), classes.at(place)];
    const sources = unrolled(LANES.float32, (lane) => frame.start.at(own.at(1 + lane).loadInt(), frame.stride));
    const isRepeat = own.load().eq(own.at(1).load()).bitsAs("float32");
    const [stayed, between] = [labels.at(1).load(), blanks.load()];
    const arrived = isRepeat.select(between, between.atLeast(labels.load()));
    to.at(LABELS, place).store(stayed.atLeast(arrived).add(Pointer.gather(sources, "float32")));
    to.at(BLANKS, place).store(blanks.at(1).load().atLeast(stayed).add(ofBlank));
  });
}

/** How many classes must follow the last place's, for the lanes that lie past it. */
export const SPARE_CLASSES = LANES.float32;

export function sweepInto(after: View, [before, logProbabilities, classes]: readonly View[], blank: number): void {
  const [[kept, , places], [frames]] = [after.layout.shape, logProbabilities.layout.shape];
  const span = TILE + frames + 2 * MARGIN;
  sweepKernel(
    {
      before: grid(before),
      after: grid(after),
      logProbabilities: grid(logProbabilities),
      classes: pointer(classes),
      blank,
      frames,
      places,
      keepsEveryFrame: kept > 1,
      working: scratch("float32", 4 * span),
      span,
    },
    { tasks: ceilDiv(places, TILE), work: 2 * frames * places },
  );
}
