/** Gaussian elimination with partial pivoting, in float64, on each augmented matrix `[A | B]`. */
import { OssicleError } from "../../core/errors.js";
import { narrow, rowMajor } from "../../core/layout.js";
import { product } from "../../core/shape.js";
import { diagonal, type View, withLayout } from "../../core/view.js";
import { type Grid, grid } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { elementsOf, temporary } from "../../cpu/storage.js";
import {
  convert,
  eachVector,
  type Int,
  mapRow,
  range,
  repeat,
  sumOf,
  Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { copyInto, fill } from "../map/write.js";

const TYPE = "float64";

const solveKernel = kernel<{ systems: Grid; singular: Grid; size: Int; width: Int }>(
  ({ systems, singular, size, width }, item) => {
    const system = systems.sub(item);
    const isSingular = variable(0);
    repeat(size, (step) => {
      swapInPivot(system, step, size, width);
      isSingular.set(isSingular.or(isPivotNegligible(system, step, size)));
      const pivot = system.at(step, step).splat();
      range(step.add(1), size, 1, (row) => {
        const factor = system.at(row, step).splat().div(pivot);
        system.at(row, step).storeLane(factor);
        subtractRow(system, row, step, factor, step.add(1), width);
      });
    });
    singular.at(item).storeInt(isSingular);

    repeat(size, (fromEnd) => {
      const row = size.sub(fromEnd).sub(1);
      range(row.add(1), size, 1, (solved) =>
        subtractRow(system, row, solved, system.at(row, solved).splat(), size, width),
      );
      const [rightSide, pivot] = [system.at(row, size), system.at(row, row).splat()];
      eachVector(TYPE, width.sub(size), (lanes) => lanes.store(rightSide, lanes.load(rightSide).div(pivot)));
    });
  },
);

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

function subtractRow(system: Grid, row: Int, other: Int, factor: Vector, firstColumn: Int, width: Int): void {
  const [target, source] = [system.at(row, firstColumn), system.at(other, firstColumn)];
  mapRow(TYPE, width.sub(firstColumn), target, (lanes) => lanes.load(target).sub(lanes.load(source).mul(factor)));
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
  solveKernel(
    { systems: grid(withLayout(systems, rowMajor([count, size, width]))), singular: grid(singular), size, width },
    { tasks: count, work: count * size * size * width },
  );
  const item = elementsOf(singular).indexOf(1);
  if (item >= 0) {
    const subject = shape.length > 2 ? `matrix ${item} of the batch` : "the matrix";
    throw new OssicleError("SINGULAR_MATRIX", `${operation}: ${subject} is singular, so there is no single answer.`);
  }
  copyInto(output, right);
}
