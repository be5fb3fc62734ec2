/**
 * A product with one or two columns, as in each step of a decoder. The panel would fill a whole strip for them. Here
 * each row is read once, at the speed of memory.
 */
import type { FloatType } from "../../core/dtype.js";
import { ceilDiv, product } from "../../core/shape.js";
import { transposed } from "../../core/view.js";
import { type Grid, grid, type VectorFunction, vectorised } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { Int, range, sumOf, unravel } from "../../cpu/wasm/index.js";
import { mapBlock } from "../map/map.cpu.js";
import type { Product } from "./product.js";

export const MOST_DOT_COLUMNS = 2;
const ROWS_PER_TASK = 64;

const dotKernel = kernel<{
  type: FloatType;
  rows: Grid;
  columns: Grid;
  /** The output and then the extras, as `[...batch, columns, rows]`. */
  results: Grid[];
  finish: VectorFunction | undefined;
  /** The batch axes, the blocks of rows, and the columns. */
  tasks: Int[];
  rowCount: Int;
  depth: Int;
}>(({ type, rows, columns, results, finish, tasks, rowCount, depth }, task) => {
  const batch = unravel(task, tasks);
  const [block, column] = batch.splice(-2);
  const first = block.mul(ROWS_PER_TASK);
  const end = first.add(ROWS_PER_TASK).min(rowCount);
  const vector = columns.row(...batch, column);

  range(first, end, 1, (row) => {
    const source = rows.row(...batch, row);
    results[0]
      .at(...batch, column, row)
      .storeLane(sumOf(type, depth, (lanes) => lanes.load(source).mul(lanes.load(vector))));
  });
  const blocks = results.map((array) => array.sub(...batch).from(column, first));
  if (finish) mapBlock(type, blocks[0], blocks, [Int.from(1), end.sub(first)], finish);
});

export function launchDots(type: FloatType, { rows, columns, output, finish, extras }: Product): void {
  const [rowCount, columnCount] = output.layout.shape.slice(-2);
  const tasks = [...output.layout.shape.slice(0, -2), ceilDiv(rowCount, ROWS_PER_TASK), columnCount];
  const depth = rows.layout.shape[rows.layout.shape.length - 1];
  dotKernel(
    {
      type,
      rows: grid(rows),
      columns: grid(columns),
      results: [output, ...extras].map((view) => grid(transposed(view))),
      finish: finish && vectorised(finish, type),
      tasks,
      rowCount,
      depth,
    },
    { tasks: product(tasks), work: product(output.layout.shape) * depth },
  );
}
