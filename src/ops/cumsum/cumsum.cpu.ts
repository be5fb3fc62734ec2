/** Floats add up in float64: a float32 total stops growing at 2^24 times the size of its terms. */
import { type ComputeType, isFloat } from "../../core/dtype.js";
import { ceilDiv, product } from "../../core/shape.js";
import { acrossAxis, type View } from "../../core/view.js";
import { alongRows, type Grid, grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  eachVector,
  type Int,
  type Pointer,
  repeat,
  unravel,
  unrolled,
  Vector,
  variable,
} from "../../cpu/wasm/index.js";

const COLUMNS_PER_TASK = 512;

/** With vectors along the summed axis: a Hillis-Steele scan within each, plus the carry from those before. */
const sumRows = kernel<{ type: ComputeType; output: Grid; input: Grid; rows: Int[]; width: Int }>(
  ({ type, output, input, rows, width }, task) => {
    const position = unravel(task, rows);
    const [target, source] = [output, input].map((array) => array.row(...position));
    const zero = Vector.splat(type, 0);
    const carry = variable(zero);
    eachVector(type, width, (lanes) => {
      let sums = lanes.load(source);
      for (let shift = 1; shift < zero.lanes; shift *= 2) {
        sums = sums.add(
          zero.shuffle(
            unrolled(zero.lanes, (lane) => zero.lanes + lane - shift),
            sums,
          ),
        );
      }
      lanes.store(target, carry.add(sums));
      carry.set(carry.add(sums.shuffle(unrolled(zero.lanes, () => zero.lanes - 1))));
    });
  },
);

/** `[..., length, width]`, with vectors across the kept axis. */
const sumColumns = kernel<{ output: Grid; input: Grid; tasks: Int[]; length: Int; width: Int; totals: Pointer }>(
  ({ output, input, tasks, length, width, totals }, task) => {
    const type = totals.dtype as ComputeType;
    const outer = unravel(task, tasks);
    const first = (outer.pop() as Int).mul(COLUMNS_PER_TASK);
    const count = width.sub(first).min(COLUMNS_PER_TASK);
    eachVector(type, count, (lanes) => lanes.store(totals, Vector.splat(type, 0)));
    repeat(length, (row) => {
      const [source, target] = [input.row(...outer, row, first), output.row(...outer, row, first)];
      eachVector(type, count, (lanes) => {
        const sums = lanes.load(totals).add(lanes.load(source));
        for (const destination of [totals, target]) lanes.store(destination, sums);
      });
    });
  },
);

export function cumsumInto(output: View, input: View, axis: number): void {
  const type = isFloat(output.dtype) ? "float64" : "int32";
  const { shape } = output.layout;
  const [length, work] = [shape[axis], 2 * product(shape)];
  if (product(shape.slice(axis + 1)) < 4) {
    const { grids, rows, width } = alongRows([output, input], axis);
    sumRows({ output: grids[0], input: grids[1], rows, width, type }, { tasks: product(rows), work });
    return;
  }
  const [target, source] = acrossAxis([output, input], axis);
  const width = target.layout.shape.at(-1) as number;
  const tasks = [...target.layout.shape.slice(0, -2), ceilDiv(width, COLUMNS_PER_TASK)];
  sumColumns(
    { output: grid(target), input: grid(source), tasks, length, width, totals: scratch(type, COLUMNS_PER_TASK) },
    { tasks: product(tasks), work },
  );
}
