/**
 * Each task takes a block of queries through the keys, a block at a time, with a running softmax. Queries lie across
 * the lanes of the panel's strips. So the softmax runs down the lines with no work across lanes, and its result is
 * already packed for the product with the values.
 */
import { type FloatType, workingFloat } from "../../core/dtype.js";
import { ceilDiv, product, roundUp } from "../../core/shape.js";
import { permuted, stretched, transposed, type View } from "../../core/view.js";
import { type Grid, grid, scalar, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { ACTIVATION, LINE_VECTORS, lastStepAlone, panel, stripWidth } from "../../cpu/panel/contract.js";
import { temporary } from "../../cpu/storage.js";
import {
  eachBlock,
  eachVector,
  expOfNegative,
  type Int,
  LANES,
  log,
  type Pointer,
  repeat,
  unravel,
  unrolled,
  type Vector,
  variable,
} from "../../cpu/wasm/index.js";
import { copyInto, temporaryCopy } from "../../ops/map/write.js";
import { eachStrip, pack, unpack } from "../../ops/matmul/strips.js";

const MOST_QUERIES_PER_TASK = 128;
/** Whole tiles of six rows. */
const KEYS_PER_BLOCK = 252;

/** Peaks start here, since -Infinity less a score of -Infinity would be NaN. */
const LOWEST_FINITE = { float32: -3.4028234663852886e38, float64: -Number.MAX_VALUE };

/** One strip of queries. */
interface Running {
  /** `[keys][lane]`: scores on entry, and unnormalised weights on return. */
  readonly scores: Pointer;
  /** `[width][lane]`: the values summed with those weights so far. */
  readonly sums: Pointer;
  /** `[lane]`: the largest score so far, which the weights are relative to. */
  readonly peaks: Pointer;
  /** `[lane]`: the sum of the weights so far. */
  readonly totals: Pointer;
}

const attentionKernel = kernel<{
  /** `[batch, heads, length, width]`, but `[batch, heads, width, length]` for the values and the output. */
  query: Grid;
  key: Grid;
  value: Grid;
  output: Grid;
  /** `[batch, heads, 2, queries]`: the largest score, and the log of the total of the weights against it. */
  normalisers: Grid;
  /** `[batch, heads, keys, queries]`, added to the scaled scores. */
  mask: Grid | undefined;
  scale: Vector;
  /** Batch, heads, blocks of queries. */
  tasks: Int[];
  sizes: Int[];
  buffers: Pointer[];
}>(({ query, key, value, output, normalisers, mask, scale, tasks, sizes, buffers }, task) => {
  const [queryCount, queriesPerTask, keyCount, keyWidth, valueWidth] = sizes;
  const [queries, scores, sums, peaks, totals] = buffers;
  const [item, head, block] = unravel(task, tasks);
  const firstQuery = block.mul(queriesPerTask);
  const columnCount = queryCount.sub(firstQuery).min(queriesPerTask);

  pack(queries, query.sub(item, head).from(firstQuery), [columnCount, keyWidth]);
  eachStrip(queries, keyWidth, columnCount, (strip) => updateLines(strip, keyWidth, (values) => values.mul(scale)));
  eachStrip(sums, valueWidth, columnCount, (strip, column) => {
    updateLines(strip, valueWidth, () => scale.like(0));
    updateLines(totals.at(column), 1, () => scale.like(0));
    updateLines(peaks.at(column), 1, () => scale.like(LOWEST_FINITE[scale.type as FloatType]));
  });

  eachBlock(keyCount, KEYS_PER_BLOCK, (firstKey, keys) => {
    const keyRows = { rows: key.at(item, head, firstKey), rowStride: key.strides[2], rowCount: keys };
    panel({ ...keyRows, strips: queries, columnCount, depth: keyWidth, sums: scores, accumulate: 0 });
    eachStrip(scores, keys, columnCount, (strip, column, used) => {
      const running = {
        scores: strip,
        sums: sums.at(column, valueWidth),
        peaks: peaks.at(column),
        totals: totals.at(column),
      };
      if (mask) addMask(strip, mask.sub(item, head).from(firstKey, firstQuery.add(column)), [keys, used]);
      advanceSoftmax(running, keys, valueWidth);
    });
    const valueRows = { rows: value.at(item, head).at(firstKey), rowStride: value.strides[2], rowCount: valueWidth };
    panel({ ...valueRows, strips: scores, columnCount, depth: keys, sums, accumulate: 1 });
  });

  eachStrip(sums, valueWidth, columnCount, (strip, column) => {
    // A query that may see no key gives zeros.
    const shares = loadLine(totals.at(column)).map((total) => total.like(1).div(total).and(total.eq(0).not()));
    updateLines(strip, valueWidth, (sum, part) => sum.mul(shares[part]));
  });
  unpack(output.sub(item, head).from(0, firstQuery), sums, [valueWidth, columnCount]);
  eachVector(scale.type, columnCount, (lanes) => {
    const total = lanes.load(totals);
    lanes.store(normalisers.at(item, head, 0, firstQuery), lanes.load(peaks));
    lanes.store(normalisers.at(item, head, 1, firstQuery), total.eq(0).select(total, log(total)));
  });
});

function addMask(scores: Pointer, mask: Grid, [keys, queries]: readonly Int[]): void {
  repeat(keys, (key) => {
    const [line, biases] = [lineAt(scores, key), mask.row(key)];
    eachVector(scores.dtype as FloatType, queries, (lanes) =>
      lanes.store(line, lanes.load(line).add(lanes.load(biases))),
    );
  });
}

function advanceSoftmax({ scores, sums, peaks, totals }: Running, keys: Int, valueWidth: Int): void {
  const oldPeaks = loadLine(peaks);
  const newPeaks = foldLines(scores, keys, oldPeaks, (peak, score) => peak.atLeast(score));
  const decays = oldPeaks.map((peak, part) => expOfNegative(peak.sub(newPeaks[part])));
  updateLines(sums, valueWidth, (sum, part) => sum.mul(decays[part]));

  if (scores.dtype === "float32") {
    // The panel's vectors are up to four times as wide. It adds a bias, so the peaks are negated for the moment.
    updateLines(peaks, 1, (_, part) => newPeaks[part].neg());
    lastStepAlone(scores, keys, peaks, ACTIVATION.expOfNegative);
  } else {
    updateLines(scores, keys, (score, part) => expOfNegative(score.sub(newPeaks[part])));
  }
  const added = foldLines(
    scores,
    keys,
    oldPeaks.map((peak) => peak.like(0)),
    (total, weight) => total.add(weight),
  );
  updateLines(totals, 1, (total, part) => total.mul(decays[part]).add(added[part]));
  updateLines(peaks, 1, (_, part) => newPeaks[part]);
}

const lineAt = (strip: Pointer, line: Int): Pointer => strip.at(line, stripWidth(strip.dtype as FloatType));
const partsOf = (line: Pointer): Pointer[] =>
  unrolled(LINE_VECTORS, (part) => line.at(part * LANES[line.dtype as FloatType]));
const loadLine = (line: Pointer): Vector[] => partsOf(line).map((part) => part.load());

function foldLines(strip: Pointer, lines: Int, initial: Vector[], combine: (a: Vector, b: Vector) => Vector): Vector[] {
  const results = initial.map((each) => variable(each));
  repeat(lines, (line) => {
    for (const [part, values] of loadLine(lineAt(strip, line)).entries())
      results[part].set(combine(results[part], values));
  });
  return results;
}

function updateLines(strip: Pointer, lines: Int | number, update: (values: Vector, part: number) => Vector): void {
  repeat(lines, (line) => {
    const start = lineAt(strip, line);
    const results = loadLine(start).map(update);
    for (const [part, place] of partsOf(start).entries()) place.store(results[part]);
  });
}

/** `output` is `[batch, queries, heads, width]`, and the inputs are `[batch, heads, length, width]`. */
export function attendInto([output, normalisers]: readonly View[], inputs: readonly View[], scale: number): void {
  const [query, key, value, mask] = inputs;
  const type = workingFloat(output.dtype);
  const dense = (view: View): View =>
    view.dtype === type && view.layout.strides[3] === 1 ? view : temporaryCopy(view, type);
  const result = output.dtype === type ? output : temporary(type, output.layout.shape);
  const [batch, queryCount, heads, valueWidth] = output.layout.shape;
  const [, , keyCount, keyWidth] = key.layout.shape;
  const blocks = ceilDiv(queryCount, MOST_QUERIES_PER_TASK);
  const queriesPerTask = roundUp(queryCount / blocks, stripWidth(type));
  const tasks = [batch, heads, ceilDiv(queryCount, queriesPerTask)];

  attentionKernel(
    {
      query: grid(dense(query)),
      key: grid(dense(key)),
      value: grid(dense(transposed(value))),
      output: grid(permuted(result, [0, 2, 3, 1]), 2),
      normalisers: grid(normalisers),
      mask: mask && grid(transposed(stretched(mask, [batch, heads, queryCount, keyCount]))),
      scale: scalar(type, scale),
      tasks,
      sizes: [queryCount, queriesPerTask, keyCount, keyWidth, valueWidth],
      buffers: [keyWidth, KEYS_PER_BLOCK, valueWidth, 1, 1].map((lines) => scratch(type, lines * queriesPerTask)),
    },
    { tasks: product(tasks), work: batch * heads * queryCount * keyCount * 8 },
  );
  if (result !== output) copyInto(output, result);
}
