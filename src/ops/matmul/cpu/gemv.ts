/**
 * GEMV: a product with one or two columns, for which GEMM would fill a whole panel. Each row is read once, at the speed
 * of memory.
 */
import type { FloatType } from "../../../core/dtype.js";
import { ceilDiv, product } from "../../../core/shape.js";
import { transposed } from "../../../core/view.js";
import { type Grid, grid, type VectorFunction, vectorised } from "../../../cpu/arguments.js";
import { kernel } from "../../../cpu/kernel.js";
import { Int, range, sumOf, unravel } from "../../../cpu/wasm/index.js";
import { mapBlock } from "../../map/map.cpu.js";
import type { Product } from "../product.js";

export const MAX_GEMV_COLUMNS = 2;
const ROWS_PER_TASK = 64;

const gemvKernel = kernel<{
  type: FloatType;
  rows: Grid;
  columns: Grid;
  /** Each is `[...batch, columns, rows]`. */
  output: Grid;
  extras: Grid[];
  epilogue: VectorFunction | undefined;
  /** The batch axes, the blocks of rows, and the columns. */
  tasks: Int[];
  rowCount: Int;
  depth: Int;
}>(({ type, rows, columns, output, extras, epilogue, tasks, rowCount, depth }, task) => {
  const batch = unravel(task, tasks);
  const [block, column] = batch.splice(-2);
  const first = block.mul(ROWS_PER_TASK);
  const end = first.add(ROWS_PER_TASK).min(rowCount);
  const vector = columns.row(...batch, column);

  range(first, end, 1, (row) => {
    const source = rows.row(...batch, row);
    output
      .at(...batch, column, row)
      .storeLane(sumOf(type, depth, (lanes) => lanes.load(source).mul(lanes.load(vector))));
  });
  const blocks = [output, ...extras].map((array) => array.sub(...batch).from(column, first));
  if (epilogue) mapBlock(type, blocks[0], blocks, [Int.from(1), end.sub(first)], epilogue);
});

export function gemv(type: FloatType, { rows, columns, output, epilogue, extras }: Product): void {
  const [rowCount, columnCount] = output.layout.shape.slice(-2);
  const tasks = [...output.layout.shape.slice(0, -2), ceilDiv(rowCount, ROWS_PER_TASK), columnCount];
  const depth = rows.layout.shape[rows.layout.shape.length - 1];
  gemvKernel(
    {
      type,
      rows: grid(rows),
      columns: grid(columns),
      output: grid(transposed(output)),
      extras: extras.map((extra) => grid(transposed(extra))),
      epilogue: epilogue && vectorised(epilogue, type),
      tasks,
      rowCount,
      depth,
    },
    { tasks: product(tasks), work: product(output.layout.shape) * depth },
  );
}
