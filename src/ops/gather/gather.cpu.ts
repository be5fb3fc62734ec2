import { DTYPES } from "../../core/dtype.js";
import { indexOutside } from "../../core/errors.js";
import { rowMajor } from "../../core/layout.js";
import { ceilDiv, product, type Shape } from "../../core/shape.js";
import { acrossAxis, merged, type View, withLayout } from "../../core/view.js";
import { Grid, grid, pointer } from "../../cpu/arguments.js";
import { blockOfTask } from "../../cpu/blocks.js";
import { onHost } from "../../cpu/graph.js";
import { kernel } from "../../cpu/kernel.js";
import { elementsOf, temporary } from "../../cpu/storage.js";
import {
  eachVector,
  fold,
  Int,
  type IntLike,
  type Lanes,
  type Pointer,
  repeat,
  unravel,
  Vector,
  when,
} from "../../cpu/wasm/index.js";
import { copyMatrix } from "../map/copy-matrix.js";
import { inBlocks } from "../map/tiling.js";
import { copyInto, fill, rowMajorView } from "../map/write.js";
import { PackedWeights } from "../matmul/packed-weights.js";
import { croppedTo, unbroadcast } from "./indexed.js";

const COLUMNS_PER_SCATTER_TASK = 256;
const INDICES_PER_TASK = 256;

/** `source` is at index 0 of the gathered axis, whose stride is `step`. */
const gatherKernel = kernel<{
  output: Grid;
  source: Grid;
  indices: Grid;
  step: Int;
  tasks: Int[];
  plane: Int[];
  block: Int[];
}>((parameters, task) => {
  const { step, tasks, plane, block } = parameters;
  const { blockOf, extent } = blockOfTask(task, tasks, plane, block);
  const [output, source, indices] = [parameters.output, parameters.source, parameters.indices].map(blockOf);
  repeat(extent[0], (row) => {
    if (indices.strides[1] === 0) {
      const chosen = new Grid(source.at(row).at(indices.at(row).loadInt(), step), source.strides);
      copyMatrix(output.from(row), chosen, [Int.from(1), extent[1]], 1);
      return;
    }
    const [to, from, by] = [output, source, indices].map((array) => array.sub(row));
    repeat(extent[1], (column) => to.at(column).copyFrom(from.at(column).at(by.at(column).loadInt(), step)));
  });
});

export function gatherInto(output: View, source: View, indices: View, axis: number): void {
  const { shape } = indices.layout;
  const weights = PackedWeights.behind(source);
  if (weights && axis === 0 && indices.layout.strides[1] === 0) {
    const rows = rowMajorView(croppedTo(indices, [shape[0], 1]));
    onHost(() => {
      for (const [position, row] of elementsOf(rows).entries())
        weights.readRow(row, withLayout(output, { ...rowMajor([shape[1]]), offset: position * shape[1] }));
    });
    return;
  }
  const { views, tasks, plane, block } = inBlocks(merged([output, atIndexZero(source, shape, axis), indices], 2));
  const [to, from, by] = views.map((view) => grid(view));
  gatherKernel(
    { output: to, source: from, indices: by, step: source.layout.strides[axis], tasks, plane, block },
    { tasks: product(tasks), work: 4 * product(shape) },
  );
}

/** The grids are `[..., length, width]`. One task does all of `length`, in order, so no two add to one element. */
const scatterKernel = kernel<{
  totals: Grid;
  values: Grid;
  indices: Grid;
  step: Int;
  tasks: Int[];
  length: Int;
  width: Int;
  columnsPerTask: Int;
  isByColumn: boolean;
}>((parameters, task) => {
  const { step, tasks, length, width, columnsPerTask } = parameters;
  const outer = unravel(task, tasks);
  const first = (outer.pop() as Int).mul(columnsPerTask);
  const count = width.sub(first).min(columnsPerTask);
  const [totals, values, indices] = [parameters.totals, parameters.values, parameters.indices].map((array) =>
    array.sub(...outer).from(0, first),
  );
  const type = DTYPES[totals.dtype].computesIn;
  function addElement(row: Int, column: IntLike): void {
    const target = totals.at(0, column).at(indices.at(row, column).loadInt(), step);
    target.storeLane(target.splat().add(values.at(row, column).splat()));
  }
  repeat(length, (row) => {
    if (parameters.isByColumn) return addElement(row, 0);
    if (indices.strides[1] === 0) {
      const [target, source] = [
        { ...totals.row(), start: totals.start.at(indices.at(row).loadInt(), step) },
        values.row(row),
      ];
      eachVector(type, count, (lanes) => lanes.store(target, lanes.load(target).add(lanes.load(source))));
      return;
    }
    repeat(count, (column) => addElement(row, column));
  });
});

export function scatterAddInto(output: View, base: View, indices: View, values: View, axis: number): void {
  const { shape } = indices.layout;
  const type = DTYPES[output.dtype].computesIn;
  const totals = output.dtype === type ? output : temporary(type, output.layout.shape);
  copyInto(totals, base);

  const operands = [atIndexZero(totals, shape, axis), croppedTo(values, shape), indices];
  const views = acrossAxis(operands, axis);
  const [length, width] = views[0].layout.shape.slice(-2);
  const columnsPerTask = axis === shape.length - 1 ? 1 : COLUMNS_PER_SCATTER_TASK;
  const tasks = [...views[0].layout.shape.slice(0, -2), ceilDiv(width, columnsPerTask)];
  const [to, from, by] = views.map((view) => grid(view));
  scatterKernel(
    {
      totals: to,
      values: from,
      indices: by,
      step: totals.layout.strides[axis],
      tasks,
      length,
      width,
      columnsPerTask,
      isByColumn: columnsPerTask === 1,
    },
    { tasks: product(tasks), work: 4 * product(shape) },
  );
  if (totals !== output) copyInto(output, totals);
}

const checkKernel = kernel<{ indices: Pointer; count: Int; length: Int; found: Pointer }>(
  ({ indices, count, length, found }, task) => {
    const first = task.mul(INDICES_PER_TASK);
    const isOutside = (lanes: Lanes): Vector => {
      const values = lanes.load(indices.at(first));
      return values.lt(0).or(values.lt(Vector.fromInt(length)).not());
    };
    const any = fold(count.sub(first).min(INDICES_PER_TASK), Vector.splat("int32", 0), (a, b) => a.or(b), isOutside);
    when(any.any(), () => found.storeInt(1));
  },
);

/** Kernels trust indices, and one that is out of range would reach another tensor's memory. */
export function checkIndices(operation: string, indices: View, length: number): void {
  const distinct = rowMajorView(unbroadcast(indices));
  const count = product(distinct.layout.shape);
  onHost(() => {
    if (count > INDICES_PER_TASK) {
      const found = temporary("int32", [1]);
      fill(found, 0);
      checkKernel(
        { indices: pointer(distinct), count, length, found: pointer(found) },
        { tasks: ceilDiv(count, INDICES_PER_TASK), work: count },
      );
      if (elementsOf(found)[0] === 0) return;
    }
    const outside = elementsOf(distinct).find((index) => index >>> 0 >= length);
    if (outside !== undefined) throw indexOutside(operation, outside, length);
  });
}

/** `view` with its `axis` fixed at index 0, broadcast to `shape`. */
function atIndexZero(view: View, shape: Shape, axis: number): View {
  return withLayout(view, { shape, strides: view.layout.strides.with(axis, 0), offset: view.layout.offset });
}
