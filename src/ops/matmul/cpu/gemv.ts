/**
 * GEMV: a product with one or two columns, for which GEMM would fill a whole panel. The matrix is read once, in the order
 * of memory: by dot products with its rows, or by adding up multiples of its columns.
 */
import type { FloatType } from "../../../core/dtype.js";
import { ceilDiv, product } from "../../../core/shape.js";
import { transposed } from "../../../core/view.js";
import { type Grid, grid, type VectorFunction, vectorised } from "../../../cpu/arguments.js";
import { kernel } from "../../../cpu/kernel.js";
import { eachVector, Int, inGroups, repeat, sumOf, unravel, unrolled, Vector } from "../../../cpu/wasm/index.js";
import { isColumnMajor } from "../../map/copy-matrix.js";
import { mapBlock } from "../../map/map.cpu.js";
import type { Product } from "../product.js";

export const MAX_GEMV_COLUMNS = 2;
const ROWS_PER_TASK = { rowMajor: 64, columnMajor: 1024 };
/** So many columns are added for each load and store of the sums. */
const COLUMNS_AT_ONCE = 8;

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
  rowsPerTask: Int;
  depth: Int;
}>(({ type, rows, columns, output, extras, epilogue, tasks, rowCount, rowsPerTask, depth }, task) => {
  const batch = unravel(task, tasks);
  const [block, column] = batch.splice(-2);
  const first = block.mul(rowsPerTask);
  const count = rowCount.sub(first).min(rowsPerTask);
  const [matrix, vector] = [rows.sub(...batch).from(first), columns.sub(...batch, column)];
  const blocks = [output, ...extras].map((array) => array.sub(...batch).from(column, first));
  (isColumnMajor(matrix.strides) ? addColumns : dotRows)(type, blocks[0].sub(0), matrix, vector, [count, depth]);
  if (epilogue) mapBlock(type, blocks[0], blocks, [Int.from(1), count], epilogue);
});

function dotRows(type: FloatType, output: Grid, matrix: Grid, vector: Grid, [count, depth]: readonly Int[]): void {
  repeat(count, (row) => {
    const factors = [matrix.row(row), vector.row()];
    output.at(row).storeLane(sumOf(type, depth, (lanes) => lanes.load(factors[0]).mul(lanes.load(factors[1]))));
  });
}

function addColumns(type: FloatType, output: Grid, matrix: Grid, vector: Grid, [count, depth]: readonly Int[]): void {
  const sums = output.row();
  function add(first: Int, columns: number): void {
    const terms = unrolled(columns, (at) => ({
      column: matrix.transposed().row(first.add(at)),
      factor: vector.at(first.add(at)).splat(),
    }));
    eachVector(type, count, (lanes) => {
      const products = terms.map(({ column, factor }) => lanes.load(column).mul(factor));
      lanes.store(sums, products.reduce((a, b) => a.add(b)).add(lanes.load(sums)));
    });
  }
  eachVector(type, count, (lanes) => lanes.store(sums, Vector.splat(type, 0)));
  inGroups(depth, COLUMNS_AT_ONCE, 1, add);
}

export function gemv(type: FloatType, { rows, columns, output, epilogue, extras }: Product): void {
  const [rowCount, columnCount] = output.layout.shape.slice(-2);
  const rowsPerTask = ROWS_PER_TASK[isColumnMajor(rows.layout.strides.slice(-2)) ? "columnMajor" : "rowMajor"];
  const tasks = [...output.layout.shape.slice(0, -2), ceilDiv(rowCount, rowsPerTask), columnCount];
  const depth = rows.layout.shape[rows.layout.shape.length - 1];
  gemvKernel(
    {
      type,
      rows: grid(rows, 2),
      columns: grid(columns),
      output: grid(transposed(output)),
      extras: extras.map((extra) => grid(transposed(extra))),
      epilogue: epilogue && vectorised(epilogue, type),
      tasks,
      rowCount,
      rowsPerTask,
      depth,
    },
    { tasks: product(tasks), work: product(output.layout.shape) * depth },
  );
}
