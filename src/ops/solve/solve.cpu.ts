/**
 * LU decomposition with partial pivoting, in float64, on each augmented matrix `[A | B]`. It is recursive, as LAPACK's
 * `getrf2` is, so that all but narrow bands are GEMM.
 */
import { OssicleError } from "../../core/errors.js";
import { Formula } from "../../core/formula.js";
import { narrow, rowMajor, slice } from "../../core/layout.js";
import { ceilDiv, product, roundUp } from "../../core/shape.js";
import { diagonal, transposed, type View, withLayout } from "../../core/view.js";
import { type Grid, grid } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { allocateOnCpu, elementsOf, temporary } from "../../cpu/storage.js";
import {
  convert,
  eachVector,
  type Int,
  mapRow,
  range,
  repeat,
  sumOf,
  unravel,
  Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { copyInto, fill, mapInto } from "../map/write.js";
import { gemm } from "../matmul/cpu/gemm.js";

const TYPE = "float64";

/** The recursion ends at so many rows or columns. */
const BAND = 24;
const COLUMNS_PER_TASK = 64;
const LESS_PRODUCT = Formula.trace(2, (product, before) => before.sub(product));

/** From a first index up to an end. */
type Range = readonly [number, number];

/** Eliminates below the diagonal within one band of columns. Rows are swapped whole. */
const factorKernel = kernel<{ systems: Grid; singular: Grid; band: Int[]; size: Int; width: Int }>(
  ({ systems, singular, band: [first, end], size, width }, item) => {
    const system = systems.sub(item);
    range(first, end, 1, (step) => {
      swapInPivot(system, step, size, width);
      when(isPivotNegligible(system, step, size), () => singular.at(item).storeInt(1));
      const pivot = system.at(step, step).splat();
      range(step.add(1), size, 1, (row) => {
        const factor = system.at(row, step).splat().div(pivot);
        system.at(row, step).storeLane(factor);
        subtractRow(system, row, step, factor, step.add(1), end);
      });
    });
  },
);

/** Forward substitution with L, whose diagonal is 1, or back substitution with U, within one band of rows. */
const substituteKernel = kernel<{ systems: Grid; band: Int[]; columns: Int[]; tasks: Int[]; isBack: boolean }>(
  ({ systems, band: [first, end], columns, tasks, isBack }, task) => {
    const [item, block] = unravel(task, tasks);
    const [system, from] = [systems.sub(item), block.mul(COLUMNS_PER_TASK).add(columns[0])];
    const to = from.add(COLUMNS_PER_TASK).min(columns[1]);
    repeat(end.sub(first), (done) => {
      const row = isBack ? end.sub(done).sub(1) : first.add(done);
      range(isBack ? row.add(1) : first, isBack ? end : row, 1, (solved) =>
        subtractRow(system, row, solved, system.at(row, solved).splat(), from, to),
      );
      if (!isBack) return;
      const [values, pivot] = [system.at(row, from), system.at(row, row).splat()];
      eachVector(TYPE, to.sub(from), (lanes) => lanes.store(values, lanes.load(values).div(pivot)));
    });
  },
);

/** `systems` is `[count, size, width]` here and below. */
function factor(systems: View, singular: View, columns: Range): void {
  const [[count, size, width], [first, end]] = [systems.layout.shape, columns];
  if (end - first <= BAND) {
    const parameters = { systems: grid(systems), singular: grid(singular), band: columns, size, width };
    factorKernel(parameters, { tasks: count, work: count * size * (end - first) ** 2 });
    return;
  }
  const [left, right] = halves(columns);
  factor(systems, singular, left);
  substitute(systems, left, right, false);
  subtractProduct(systems, [right[0], size], right, left);
  factor(systems, singular, right);
}

function substitute(systems: View, rows: Range, columns: Range, isBack: boolean): void {
  const [height, width] = [rows, columns].map(([first, end]) => end - first);
  if (height <= BAND) {
    const tasks = [systems.layout.shape[0], ceilDiv(width, COLUMNS_PER_TASK)];
    const workload = { tasks: product(tasks), work: tasks[0] * width * height ** 2 };
    substituteKernel({ systems: grid(systems), band: rows, columns, tasks, isBack }, workload);
    return;
  }
  const [earlier, later] = isBack ? halves(rows).toReversed() : halves(rows);
  substitute(systems, earlier, columns, isBack);
  subtractProduct(systems, later, columns, earlier);
  substitute(systems, later, columns, isBack);
}

/** The Schur complement: `S[rows, columns] -= S[rows, inner] · S[inner, columns]`. */
function subtractProduct(systems: View, rows: Range, columns: Range, inner: Range): void {
  const part = (...ranges: Range[]): View => withLayout(systems, slice(systems.layout, [null, ...ranges]));
  const target = part(rows, columns);
  const sums = allocateOnCpu({ dtype: TYPE, shape: target.layout.shape });
  try {
    gemm({ rows: part(rows, inner), columns: transposed(part(inner, columns)), output: sums, extras: [] });
    mapInto(target, [sums, target], LESS_PRODUCT);
  } finally {
    sums.storage.release();
  }
}

function halves([first, end]: Range): Range[] {
  const middle = first + roundUp((end - first) / 2, BAND / 2);
  return [
    [first, middle],
    [middle, end],
  ];
}

function swapInPivot(system: Grid, step: Int, size: Int, width: Int): void {
  const best = variable(step);
  range(step.add(1), size, 1, (row) => {
    const isLarger = system.at(row, step).splat().abs().gt(system.at(best, step).splat().abs());
    when(isLarger.any(), () => best.set(row));
  });
  const [upper, lower] = [system.at(step), system.at(best)];
  eachVector(TYPE, width, (lanes) => {
    const saved = lanes.load(upper);
    lanes.store(upper, lanes.load(lower));
    lanes.store(lower, saved);
  });
}

/**
 * Rounding seldom leaves a singular matrix an exact 0 for a pivot, so it is compared with the terms that cancelled in
 * it. Unlike a fixed limit, that does not depend on how the rows and columns are scaled.
 */
function isPivotNegligible(system: Grid, step: Int, size: Int): Int {
  const [factors, column] = [system.row(step), system.transposed().row(step)];
  const cancelled = sumOf(TYPE, step, (lanes) => lanes.load(factors).mul(lanes.load(column)).abs());
  const noise = cancelled.mul(convert(Vector.fromInt(size), TYPE)).mul(4 * Number.EPSILON);
  return system.at(step, step).splat().abs().le(noise).any();
}

function subtractRow(system: Grid, row: Int, other: Int, factor: Vector, firstColumn: Int, end: Int): void {
  const [target, source] = [system.at(row, firstColumn), system.at(other, firstColumn)];
  mapRow(TYPE, end.sub(firstColumn), target, (lanes) => lanes.load(target).sub(lanes.load(source).mul(factor)));
}

export function solveInto(operation: string, output: View, a: View, b: View | undefined): void {
  const { shape } = output.layout;
  const [size, rightSides] = shape.slice(-2);
  const [count, width] = [product(shape.slice(0, -2)), size + rightSides];
  const systems = temporary(TYPE, shape.with(-1, width));
  const [left, right] = [
    narrow(systems.layout, shape.length - 1, 0, size),
    narrow(systems.layout, shape.length - 1, size, rightSides),
  ].map((layout) => withLayout(systems, layout));
  copyInto(left, a);
  if (b) {
    copyInto(right, b);
  } else {
    fill(right, 0);
    fill(diagonal(right), 1);
  }

  const singular = temporary("int32", [count]);
  const flat = withLayout(systems, rowMajor([count, size, width]));
  fill(singular, 0);
  factor(flat, singular, [0, size]);
  const item = elementsOf(singular).indexOf(1);
  if (item >= 0) {
    const subject = shape.length > 2 ? `matrix ${item} of the batch` : "the matrix";
    throw new OssicleError("SINGULAR_MATRIX", `${operation}: ${subject} is singular, so there is no single answer.`);
  }
  for (const isBack of [false, true]) substitute(flat, [0, size], [size, width], isBack);
  copyInto(output, right);
}
