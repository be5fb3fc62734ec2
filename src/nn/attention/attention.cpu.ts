/**
 * FlashAttention: each task takes a block of queries through the keys, a block at a time. Here the queries lie across
 * the lanes of the packed panels, so the softmax needs no work across lanes, and its result is already packed for the
 * product with the values.
 *
 * There is no running maximum. Plain scores are exponentiated as they are, in the epilogue of their product, and others
 * relative to their first block's maximum. Only a task whose totals then show overflow or underflow finds its true
 * maxima, and starts again.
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
  exp,
  Int,
  LANES,
  log,
  type Pointer,
  repeat,
  unravel,
  unrolled,
  type Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { copyInto, temporaryCopy } from "../../ops/map/write.js";
import { evenBlock, ROW_STEP } from "../../ops/matmul/cpu/blocking.js";
import { eachPanel, pack, unpack } from "../../ops/matmul/cpu/panels.js";

const MAX_QUERIES_PER_TASK = 128;
const MAX_KEYS_PER_BLOCK = 384;
/** The queries that share one band of relative positions. More would widen it, and fewer would not fill a tile. */
const QUERIES_PER_BAND = 32;

/** The shift for a query that may see no key, since Infinity plus a score of -Infinity would be NaN. */
const LARGEST_FINITE = { float32: 3.4028234663852886e38, float64: Number.MAX_VALUE };

/** Totals within these leave no weight that matters out of range, nor its product with a value of 1e-19 to 1e14. */
const SAFE_TOTAL = { min: 1e-18, max: 1e24 };

export interface AttentionAttrs {
  readonly scale: number;
  /** Only a hint: the mask must hide the later keys too. */
  readonly causal: boolean;
}

interface AttentionParameters {
  /** `[batch, heads, length, width]`, but `[batch, heads, width, length]` for the values and the output. */
  query: Grid;
  key: Grid;
  value: Grid;
  output: Grid;
  /** `[batch, heads, 2, queries]`: a shift of the scores, and the log of the sum of their exponentials after it. */
  normalisers: Grid;
  /** `[batch, heads, keys, queries]`, added to the scaled scores. */
  mask: Grid | undefined;
  /** With relative positions, the queries that meet them and then the positions, both laid out as `query` is. */
  relative: Grid[];
  scale: Vector;
  /** Whether the mask hides every key after a query's own, so that most of those can be skipped. */
  causal: boolean;
  /** Batch, heads, blocks of queries. */
  tasks: Int[];
  queryCount: Int;
  queriesPerTask: Int;
  keyCount: Int;
  keysPerBlock: Int;
  keyWidth: Int;
  valueWidth: Int;
  /** Scratch, in panels: the scaled queries, a block's scores or weights, and the values summed with the weights. */
  queries: Pointer;
  scores: Pointer;
  sums: Pointer;
  /** For each query: what is added to its scores, and the sum of its weights. */
  shifts: Pointer;
  totals: Pointer;
  /** Likewise for relative positions: their scaled queries, and the scores of one band. */
  positionQueries: Pointer | undefined;
  band: Pointer | undefined;
}

/** The queries of one task. */
interface Block {
  readonly outer: Int[];
  readonly firstQuery: Int;
  readonly columnCount: Int;
  /** Of the keys that they may see. */
  readonly keyCount: Int;
}

const attentionKernel = kernel<AttentionParameters>((parameters, task) => {
  const { query, output, normalisers, relative, scale, tasks, queryCount, queriesPerTask, keyWidth, valueWidth } =
    parameters;
  const { queries, sums, shifts, totals, positionQueries, causal, keyCount } = parameters;
  const [item, head, index] = unravel(task, tasks);
  const firstQuery = index.mul(queriesPerTask);
  const columnCount = queryCount.sub(firstQuery).min(queriesPerTask);
  const laterQueries = causal ? queryCount.sub(firstQuery).sub(columnCount) : 0;
  const block = { outer: [item, head], firstQuery, columnCount, keyCount: keyCount.sub(laterQueries).max(1) };

  function packScaled(panels: Pointer, source: Grid): void {
    pack(panels, source.sub(item, head).from(firstQuery), [columnCount, keyWidth]);
    eachPanel(panels, keyWidth, columnCount, (panel) => updateLines(panel, keyWidth, (values) => values.mul(scale)));
  }
  packScaled(queries, query);
  if (positionQueries) packScaled(positionQueries, relative[0]);

  fillByQuery(shifts, columnCount, isPlain(parameters) ? 0 : LARGEST_FINITE[scale.type as FloatType]);
  const attempts = variable(1);
  repeat(attempts, (attempt) => {
    when(attempt, () => shiftByMaxima(parameters, block));
    sumValues(parameters, block);
    eachVector(scale.type, columnCount, (lanes) => {
      const total = lanes.padded(lanes.load(totals), 1);
      when(total.gt(SAFE_TOTAL.min).and(total.lt(SAFE_TOTAL.max)).not().any(), () => attempts.set(Int.from(2)));
    });
  });

  eachPanel(sums, valueWidth, columnCount, (panel, column) => {
    // A query that may see no key gives zeros.
    const inverses = loadLine(totals.at(column)).map((total) => total.like(1).div(total).and(total.eq(0).not()));
    updateLines(panel, valueWidth, (sum, part) => sum.mul(inverses[part]));
  });
  unpack(output.sub(item, head).from(0, firstQuery), sums, [valueWidth, columnCount]);
  eachVector(scale.type, columnCount, (lanes) => {
    const total = lanes.load(totals);
    lanes.store(normalisers.at(item, head, 0, firstQuery), lanes.load(shifts).neg());
    lanes.store(normalisers.at(item, head, 1, firstQuery), total.eq(0).select(total, log(total)));
  });
});

function shiftByMaxima(parameters: AttentionParameters, block: Block): void {
  const [{ scores, shifts }, { columnCount, keyCount }] = [parameters, block];
  fillByQuery(shifts, columnCount, LARGEST_FINITE[scores.dtype as FloatType]);
  eachBlock(keyCount, parameters.keysPerBlock, (firstKey, keys) => {
    computeScores(parameters, block, [firstKey, keys]);
    lowerShifts(parameters, keys, columnCount);
  });
}

function lowerShifts({ scores, shifts }: AttentionParameters, keys: Int, columnCount: Int): void {
  eachPanel(scores, keys, columnCount, (panel, column) =>
    foldLines(shifts.at(column), panel, keys, (shift, score) => shift.atMost(score.neg())),
  );
}

const isPlain = ({ scores, mask, relative }: AttentionParameters): boolean =>
  scores.dtype === "float32" && !mask && relative.length === 0;

function sumValues(parameters: AttentionParameters, block: Block): void {
  const [{ value, scores, sums, shifts, totals, valueWidth }, { outer, columnCount, keyCount }] = [parameters, block];
  const isFloat32 = scores.dtype === "float32";
  const isFused = isPlain(parameters);
  fillByQuery(totals, columnCount, 0);
  eachBlock(keyCount, parameters.keysPerBlock, (firstKey, keys) => {
    computeScores(
      parameters,
      block,
      [firstKey, keys],
      isFused ? { bias: shifts.address, activation: ACTIVATION.exp } : {},
    );
    if (!isFused) when(firstKey.eq(0), () => lowerShifts(parameters, keys, columnCount));
    eachPanel(scores, keys, columnCount, (panel, column) => {
      const own = loadLine(shifts.at(column));
      if (!isFloat32) updateLines(panel, keys, (score, part) => exp(score.add(own[part])));
      else if (!isFused) epilogueAlone(panel, keys, shifts.at(column), ACTIVATION.exp);
      foldLines(totals.at(column), panel, keys, (total, weight) => total.add(weight));
    });
    const rows = { rows: value.at(...outer).at(firstKey), rowStride: value.strides[2], rowCount: valueWidth };
    microkernel({ ...rows, panels: scores, columnCount, depth: keys, sums, accumulate: firstKey.gt(0) });
  });
}

function computeScores(
  parameters: AttentionParameters,
  { outer, firstQuery, columnCount }: Block,
  [firstKey, keys]: readonly Int[],
  epilogue: { bias?: Int; activation?: number } = {},
): void {
  const { key, mask, relative, queries, scores, queryCount, keyWidth } = parameters;
  const rows = { rows: key.at(...outer, firstKey), rowStride: key.strides[2], rowCount: keys };
  microkernel({ ...rows, panels: queries, columnCount, depth: keyWidth, sums: scores, accumulate: 0, ...epilogue });
  if (relative.length > 0) {
    const firstRow = queryCount.sub(firstQuery).sub(columnCount).add(firstKey);
    addPositionScores(parameters, relative[1].sub(...outer).from(firstRow), [keys, columnCount]);
  }
  if (!mask) return;
  eachPanel(scores, keys, columnCount, (panel, column, used) =>
    addMask(panel, mask.sub(...outer).from(firstKey, firstQuery.add(column)), [keys, used]),
  );
}

/**
 * Multiplies only the band of positions that these queries and keys are apart by, and adds it with the relative shift.
 * `positions` starts at the row for the last query and the first key.
 */
function addPositionScores(parameters: AttentionParameters, positions: Grid, [keys, queryCount]: readonly Int[]): void {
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

const lineAt = (panel: Pointer, line: Int): Pointer => panel.at(line, panelWidth(panel.dtype as FloatType));
const partsOf = (line: Pointer): Pointer[] =>
  unrolled(LINE_VECTORS, (part) => line.at(part * LANES[line.dtype as FloatType]));
const loadLine = (line: Pointer): Vector[] => partsOf(line).map((part) => part.load());

/** Combines each of a panel's lines into the one line at `target`. */
function foldLines(target: Pointer, panel: Pointer, lines: Int, combine: (a: Vector, b: Vector) => Vector): void {
  const results = loadLine(target).map((each) => variable(each));
  repeat(lines, (line) => {
    for (const [part, values] of loadLine(lineAt(panel, line)).entries())
      results[part].set(combine(results[part], values));
  });
  for (const [part, pointer] of partsOf(target).entries()) pointer.store(results[part]);
}

/** Sets a value for each query, up to a whole line. */
function fillByQuery(target: Pointer, queryCount: Int, value: number): void {
  updateLines(target, queryCount.ceilDiv(panelWidth(target.dtype as FloatType)), (old) => old.like(value));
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
  { scale, causal }: AttentionAttrs,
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
  const keysPerBlock = evenBlock(keyCount, MAX_KEYS_PER_BLOCK, ROW_STEP);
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
      causal,
      tasks,
      queryCount,
      queriesPerTask,
      keyCount,
      keysPerBlock,
      keyWidth,
      valueWidth,
      queries: scratch(type, keyWidth * queriesPerTask),
      scores: scratch(type, keysPerBlock * queriesPerTask),
      sums: scratch(type, valueWidth * queriesPerTask),
      shifts: scratch(type, queriesPerTask),
      totals: scratch(type, queriesPerTask),
      positionQueries: relative[0] && scratch(type, keyWidth * queriesPerTask),
      band: relative[0] && scratch(type, (keysPerBlock + QUERIES_PER_BAND) * QUERIES_PER_BAND),
    },
    { tasks: product(tasks), work: batch * heads * queryCount * keyCount * 8 },
  );
  if (result !== output) copyInto(output, result);
}
