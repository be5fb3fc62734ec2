/**
 * FlashAttention: each task takes a block of queries through the keys, a block at a time, with an online softmax. Here
 * the queries lie across the lanes of the packed panels. So the softmax needs no work across lanes, and its result is
 * already packed for the product with the values.
 */
import { type FloatType, workingFloat } from "../../core/dtype.js";
import { ceilDiv, product, roundUp } from "../../core/shape.js";
import { broadcastTo, permuted, transposed, type View } from "../../core/view.js";
import { Grid, grid, scalar, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { ACTIVATION, epilogueAlone, LINE_VECTORS, microkernel, panelWidth } from "../../cpu/microkernel/contract.js";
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
import { eachPanel, pack, unpack } from "../../ops/matmul/cpu/panels.js";

const MAX_QUERIES_PER_TASK = 128;
/** Whole tiles of six rows. */
const KEYS_PER_BLOCK = 252;
/** The queries that share one band of relative positions. More would widen it, and fewer would not fill a tile. */
const QUERIES_PER_BAND = 32;

/** Maxima start here, since -Infinity less a score of -Infinity would be NaN. */
const LOWEST_FINITE = { float32: -3.4028234663852886e38, float64: -Number.MAX_VALUE };

/** One panel of queries. */
interface OnlineSoftmax {
  /** `[keys][lane]`: scores on entry, and unnormalised weights on return. */
  readonly scores: Pointer;
  /** `[width][lane]`: the values summed with those weights so far. */
  readonly sums: Pointer;
  /** `[lane]`: the largest score so far, which the weights are relative to. */
  readonly maxima: Pointer;
  /** `[lane]`: the sum of the weights so far. */
  readonly totals: Pointer;
}

interface Parameters {
  /** `[batch, heads, length, width]`, but `[batch, heads, width, length]` for the values and the output. */
  query: Grid;
  key: Grid;
  value: Grid;
  output: Grid;
  /** `[batch, heads, 2, queries]`: the largest score, and the log of the sum of the weights relative to it. */
  normalisers: Grid;
  /** `[batch, heads, keys, queries]`, added to the scaled scores. */
  mask: Grid | undefined;
  /** With relative positions, the queries that meet them and then the positions, both laid out as `query` is. */
  relative: Grid[];
  scale: Vector;
  /** Batch, heads, blocks of queries. */
  tasks: Int[];
  queryCount: Int;
  queriesPerTask: Int;
  keyCount: Int;
  keyWidth: Int;
  valueWidth: Int;
  /** Scratch, in panels: the scaled queries, and the state of `OnlineSoftmax`. */
  queries: Pointer;
  scores: Pointer;
  sums: Pointer;
  maxima: Pointer;
  totals: Pointer;
  /** Likewise for relative positions: their scaled queries, and the scores of one band. */
  positionQueries: Pointer | undefined;
  band: Pointer | undefined;
}

const attentionKernel = kernel<Parameters>((parameters, task) => {
  const { query, key, value, output, normalisers, mask, relative, scale, tasks } = parameters;
  const { queryCount, queriesPerTask, keyCount, keyWidth, valueWidth } = parameters;
  const { queries, scores, sums, maxima, totals, positionQueries } = parameters;
  const [item, head, block] = unravel(task, tasks);
  const firstQuery = block.mul(queriesPerTask);
  const columnCount = queryCount.sub(firstQuery).min(queriesPerTask);

  function packScaled(panels: Pointer, source: Grid): void {
    pack(panels, source.sub(item, head).from(firstQuery), [columnCount, keyWidth]);
    eachPanel(panels, keyWidth, columnCount, (panel) => updateLines(panel, keyWidth, (values) => values.mul(scale)));
  }
  packScaled(queries, query);
  if (positionQueries) packScaled(positionQueries, relative[0]);
  eachPanel(sums, valueWidth, columnCount, (panel, column) => {
    updateLines(panel, valueWidth, () => scale.like(0));
    updateLines(totals.at(column), 1, () => scale.like(0));
    updateLines(maxima.at(column), 1, () => scale.like(LOWEST_FINITE[scale.type as FloatType]));
  });

  eachBlock(keyCount, KEYS_PER_BLOCK, (firstKey, keys) => {
    const keyRows = { rows: key.at(item, head, firstKey), rowStride: key.strides[2], rowCount: keys };
    microkernel({ ...keyRows, panels: queries, columnCount, depth: keyWidth, sums: scores, accumulate: 0 });
    if (positionQueries) {
      const firstRow = queryCount.sub(firstQuery).sub(columnCount).add(firstKey);
      addPositionScores(parameters, relative[1].sub(item, head).from(firstRow), [keys, columnCount]);
    }
    eachPanel(scores, keys, columnCount, (panel, column, used) => {
      const running = {
        scores: panel,
        sums: sums.at(column, valueWidth),
        maxima: maxima.at(column),
        totals: totals.at(column),
      };
      if (mask) addMask(panel, mask.sub(item, head).from(firstKey, firstQuery.add(column)), [keys, used]);
      advanceSoftmax(running, keys, valueWidth);
    });
    const valueRows = { rows: value.at(item, head).at(firstKey), rowStride: value.strides[2], rowCount: valueWidth };
    microkernel({ ...valueRows, panels: scores, columnCount, depth: keys, sums, accumulate: 1 });
  });

  eachPanel(sums, valueWidth, columnCount, (panel, column) => {
    // A query that may see no key gives zeros.
    const inverses = loadLine(totals.at(column)).map((total) => total.like(1).div(total).and(total.eq(0).not()));
    updateLines(panel, valueWidth, (sum, part) => sum.mul(inverses[part]));
  });
  unpack(output.sub(item, head).from(0, firstQuery), sums, [valueWidth, columnCount]);
  eachVector(scale.type, columnCount, (lanes) => {
    const total = lanes.load(totals);
    lanes.store(normalisers.at(item, head, 0, firstQuery), lanes.load(maxima));
    lanes.store(normalisers.at(item, head, 1, firstQuery), total.eq(0).select(total, log(total)));
  });
});

/**
 * Multiplies only the band of positions that these queries and keys are apart by, and adds it with the relative shift.
 * `positions` starts at the row for the last query and the first key.
 */
function addPositionScores(parameters: Parameters, positions: Grid, [keys, queryCount]: readonly Int[]): void {
  const { scores, keyWidth: depth } = parameters;
  const { positionQueries, band } = parameters as { positionQueries: Pointer; band: Pointer };
  const width = panelWidth(scores.dtype as FloatType);
  eachBlock(queryCount, QUERIES_PER_BAND, (first, columnCount) => {
    const rowCount = keys.add(columnCount).sub(1);
    const rows = {
      rows: positions.at(queryCount.sub(first).sub(columnCount)),
      rowStride: positions.strides[0],
      rowCount,
    };
    microkernel({ ...rows, panels: positionQueries.at(first, depth), columnCount, depth, sums: band, accumulate: 0 });
    eachPanel(band, rowCount, columnCount, (panel, column, used) => {
      const shifted = new Grid(lineAt(panel, columnCount.sub(column).sub(1)), [width, 1 - width]);
      addMask(scores.at(first.add(column), keys), shifted, [keys, used]);
    });
  });
}

function addMask(scores: Pointer, mask: Grid, [keys, queries]: readonly Int[]): void {
  repeat(keys, (key) => {
    const [line, biases] = [lineAt(scores, key), mask.row(key)];
    eachVector(scores.dtype as FloatType, queries, (lanes) =>
      lanes.store(line, lanes.load(line).add(lanes.load(biases))),
    );
  });
}

function advanceSoftmax({ scores, sums, maxima, totals }: OnlineSoftmax, keys: Int, valueWidth: Int): void {
  const oldMaxima = loadLine(maxima);
  const newMaxima = foldLines(scores, keys, oldMaxima, (maximum, score) => maximum.atLeast(score));
  const decays = oldMaxima.map((maximum, part) => expOfNegative(maximum.sub(newMaxima[part])));
  updateLines(sums, valueWidth, (sum, part) => sum.mul(decays[part]));

  if (scores.dtype === "float32") {
    // The microkernel's vectors are up to four times as wide. It adds a bias, so the maxima are negated for the moment.
    updateLines(maxima, 1, (_, part) => newMaxima[part].neg());
    epilogueAlone(scores, keys, maxima, ACTIVATION.expOfNegative);
  } else {
    updateLines(scores, keys, (score, part) => expOfNegative(score.sub(newMaxima[part])));
  }
  const added = foldLines(
    scores,
    keys,
    oldMaxima.map((maximum) => maximum.like(0)),
    (total, weight) => total.add(weight),
  );
  updateLines(totals, 1, (total, part) => total.mul(decays[part]).add(added[part]));
  updateLines(maxima, 1, (_, part) => newMaxima[part]);
}

const lineAt = (panel: Pointer, line: Int): Pointer => panel.at(line, panelWidth(panel.dtype as FloatType));
const partsOf = (line: Pointer): Pointer[] =>
  unrolled(LINE_VECTORS, (part) => line.at(part * LANES[line.dtype as FloatType]));
const loadLine = (line: Pointer): Vector[] => partsOf(line).map((part) => part.load());

function foldLines(panel: Pointer, lines: Int, initial: Vector[], combine: (a: Vector, b: Vector) => Vector): Vector[] {
  const results = initial.map((each) => variable(each));
  repeat(lines, (line) => {
    for (const [part, values] of loadLine(lineAt(panel, line)).entries())
      results[part].set(combine(results[part], values));
  });
  return results;
}

function updateLines(panel: Pointer, lines: Int | number, update: (values: Vector, part: number) => Vector): void {
  repeat(lines, (line) => {
    const start = lineAt(panel, line);
    const results = loadLine(start).map(update);
    for (const [part, target] of partsOf(start).entries()) target.store(results[part]);
  });
}

/** `output` is `[batch, queries, heads, width]`. The inputs, and `relative` too, are `[batch, heads, length, width]`. */
export function attendInto(
  [output, normalisers]: readonly View[],
  inputs: readonly View[],
  scale: number,
  relative: readonly View[] = [],
): void {
  const [query, key, value, mask] = inputs;
  const type = workingFloat(output.dtype);
  const dense = (view: View): View =>
    view.dtype === type && view.layout.strides[3] === 1 ? view : temporaryCopy(view, type);
  const result = output.dtype === type ? output : temporary(type, output.layout.shape);
  const [batch, queryCount, heads, valueWidth] = output.layout.shape;
  const [, , keyCount, keyWidth] = key.layout.shape;
  const blocks = ceilDiv(queryCount, MAX_QUERIES_PER_TASK);
  const queriesPerTask = roundUp(queryCount / blocks, panelWidth(type));
  const tasks = [batch, heads, ceilDiv(queryCount, queriesPerTask)];

  attentionKernel(
    {
      query: grid(dense(query)),
      key: grid(dense(key)),
      value: grid(dense(transposed(value))),
      output: grid(permuted(result, [0, 2, 3, 1]), 2),
      normalisers: grid(normalisers),
      mask: mask && grid(transposed(broadcastTo(mask, [batch, heads, queryCount, keyCount]))),
      relative: relative.map((view) => grid(dense(view))),
      scale: scalar(type, scale),
      tasks,
      queryCount,
      queriesPerTask,
      keyCount,
      keyWidth,
      valueWidth,
      queries: scratch(type, keyWidth * queriesPerTask),
      scores: scratch(type, KEYS_PER_BLOCK * queriesPerTask),
      sums: scratch(type, valueWidth * queriesPerTask),
      maxima: scratch(type, queriesPerTask),
      totals: scratch(type, queriesPerTask),
      positionQueries: relative[0] && scratch(type, keyWidth * queriesPerTask),
      band: relative[0] && scratch(type, (KEYS_PER_BLOCK + QUERIES_PER_BAND) * QUERIES_PER_BAND),
    },
    { tasks: product(tasks), work: batch * heads * queryCount * keyCount * 8 },
  );
  if (result !== output) copyInto(output, result);
}
