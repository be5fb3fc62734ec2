/**
 * A cascade (blocked) reduction: an axis is reduced in blocks of a fixed length, and the blocks' results again, until
 * one is left. That keeps long sums accurate, and makes the result the same on any number of threads.
 */

import { type ComputeType, DTYPES } from "../../core/dtype.js";
import { type Formula, IDENTITY } from "../../core/formula.js";
import { mergeAxes, pickAxes, rowMajor } from "../../core/layout.js";
import { allAxes, ceilDiv, product } from "../../core/shape.js";
import { axisLast, mergedLeading, transposed, type View, withLayout } from "../../core/view.js";
import { type Grid, grid, scalar, scratch, type VectorFunction, vectorised } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { temporary } from "../../cpu/storage.js";
import {
  eachVector,
  fold,
  foldInOrder,
  type Int,
  inGroups,
  type Pointer,
  unravel,
  unrolled,
  type Vector,
} from "../../cpu/wasm/index.js";
import { fill } from "../map/write.js";
import { type Rule, readingOrder } from "./rule.js";

const ROW_BLOCK = 4096;
const COLUMN_BLOCK = 128;
const COLUMNS_PER_TASK = 1024;
/** So many rows are combined for each load and store of the totals. */
const ROWS_AT_ONCE = 4;

interface Reduction {
  combine: VectorFunction;
  term: VectorFunction;
  type: ComputeType;
  length: Int;
  tasks: Int[];
  input: Grid;
  output: Grid;
}

const combining =
  (combine: VectorFunction) =>
  (...pair: Vector[]): Vector =>
    combine((index) => pair[index]);

/** `[..., length]` to `[..., blocks]`, with vectors along the reduced axis. */
const reduceRows = kernel<Reduction & { identity: Vector | undefined }>(
  ({ combine, term, type, identity, length, tasks, input, output }, task) => {
    const position = unravel(task, tasks);
    const start = position[tasks.length - 1].mul(ROW_BLOCK);
    const row = input.row(...position.with(-1, start));
    const count = length.sub(start).min(ROW_BLOCK);
    const total = identity
      ? fold(count, identity, combining(combine), (lanes) => term(() => lanes.load(row)))
      : foldInOrder(type, count, row, combining(combine));
    output.at(...position).storeLane(total);
  },
);

/** `[..., length, width]` to `[..., blocks, width]`, with vectors across the kept axis. */
const reduceColumns = kernel<Reduction & { width: Int; totals: Pointer }>(
  ({ combine, term, type, length, tasks, input, output, width, totals }, task) => {
    const outer = unravel(task, tasks);
    const [block, group] = outer.splice(-2);
    const [start, column] = [block.mul(COLUMN_BLOCK), group.mul(COLUMNS_PER_TASK)];
    const count = width.sub(column).min(COLUMNS_PER_TASK);
    function reduceRowsFrom(first: Int, rowCount: number, earlier: Pointer[]): void {
      const rows = unrolled(rowCount, (row) => input.row(...outer, first.add(row), column));
      eachVector(type, count, (lanes) => {
        const terms = [...earlier.map((sums) => lanes.load(sums)), ...rows.map((row) => term(() => lanes.load(row)))];
        lanes.store(
          totals,
          terms.reduce((a, b) => combining(combine)(a, b)),
        );
      });
    }
    reduceRowsFrom(start, 1, []);
    const second = start.add(1);
    inGroups(length.sub(second).min(COLUMN_BLOCK - 1), ROWS_AT_ONCE, 1, (offset, rowCount) =>
      reduceRowsFrom(second.add(offset), rowCount, [totals]),
    );
    const target = output.row(...outer, block, column);
    eachVector(type, count, (lanes) => lanes.store(target, lanes.load(totals)));
  },
);

export function reduceOnCpu(output: View, input: View, axes: readonly number[], rule: Rule): void {
  const { combine, identity } = rule;
  let { term = IDENTITY } = rule;
  const { shape } = input.layout;
  if (product(shape) === 0) {
    fill(output, identity as number);
    return;
  }
  const type = DTYPES[output.dtype].computesIn;
  const kept = pickAxes(
    input.layout,
    allAxes(shape.length).filter((axis) => !axes.includes(axis)),
  );
  const [reduced] = mergeAxes([pickAxes(input.layout, readingOrder(input, axes, rule))], 1);
  let source = withLayout(input, {
    shape: [...kept.shape, ...reduced.shape],
    strides: [...kept.strides, ...reduced.strides],
    offset: kept.offset,
  });

  while (source.layout.shape.length > kept.shape.length) {
    const outer = source.layout.shape.slice(0, -1);
    const byColumns = suitsColumns(source);
    const blocks = ceilDiv(source.layout.shape[outer.length], byColumns ? COLUMN_BLOCK : ROW_BLOCK);
    const isLast = blocks === 1 && outer.length === kept.shape.length;
    const results = isLast ? withLayout(output, rowMajor([1, ...outer])) : temporary(type, [blocks, ...outer]);
    reduceLastAxis(axisLast(results, 0), source, byColumns, { combine, identity, term, type });
    term = IDENTITY;
    source = blocks === 1 ? withLayout(results, rowMajor(outer)) : axisLast(results, 0);
  }
}

/** Whether neighbours in memory belong to different results, or the reduced axis is too short to fill vectors. */
function suitsColumns({ layout: { shape, strides } }: View): boolean {
  const inner = shape.slice(0, -1).findLastIndex((size) => size > 1);
  if (inner < 0 || shape[inner] < 4) return false;
  return shape[shape.length - 1] <= 8 || (strides[inner] === 1 && strides[shape.length - 1] !== 1);
}

function reduceLastAxis(
  results: View,
  source: View,
  byColumns: boolean,
  step: { combine: Formula; identity: number | undefined; term: Formula; type: ComputeType },
): void {
  const [output, input] = mergedLeading([results, source], 1);
  const { shape } = output.layout;
  const { type } = step;
  const [combine, term] = [step.combine, step.term].map((formula) => vectorised(formula, type));
  const length = input.layout.shape[shape.length - 1];
  const work = product(source.layout.shape);
  if (!byColumns) {
    const identity = step.identity === undefined ? undefined : scalar(type, step.identity);
    reduceRows(
      { combine, term, type, identity, length, tasks: shape, input: grid(input), output: grid(output) },
      { tasks: product(shape), work },
    );
    return;
  }
  const [width, blocks] = shape.slice(-2);
  const tasks = [...shape.slice(0, -2), blocks, ceilDiv(width, COLUMNS_PER_TASK)];
  const totals = scratch(type, COLUMNS_PER_TASK);
  reduceColumns(
    {
      combine,
      term,
      type,
      length,
      tasks,
      input: grid(transposed(input)),
      output: grid(transposed(output)),
      width,
      totals,
    },
    { tasks: product(tasks), work },
  );
}
