import { DTYPES } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import { axisLast, type View } from "../../core/view.js";
import { alongRows, type Grid, grid, scalar } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import {
  convert,
  eachVector,
  fold,
  type Int,
  laneNumbers,
  unravel,
  type Vector,
  variable,
  when,
} from "../../cpu/wasm/index.js";
import { temporaryCopy } from "../map/write.js";

/** A blocked transpose costs less than reading a column twice, but takes memory. */
const MAX_TRANSPOSED = 2 ** 24;

const findExtremeKernel = kernel<{
  input: Grid;
  output: Grid;
  rows: Int[];
  width: Int;
  kind: "max" | "min";
  identity: Vector;
}>(({ input, output, rows, width, kind, identity }, task) => {
  const { type } = identity;
  const row = input.row(...unravel(task, rows));
  const best = fold(
    width,
    identity,
    (a, b) => a[kind](b),
    (lanes) => lanes.load(row),
  );
  const first = variable(width);
  eachVector(type, width, (lanes) => {
    const values = lanes.load(row);
    const matches = lanes.padded(values.eq(best).or(values.isNaN()), 0);
    when(matches.any(), () => {
      const lane = matches.select(laneNumbers(type), values.lanes).acrossLanes((a, b) => a.atMost(b));
      first.set(first.min(lanes.index.add(convert(lane, "int32").firstInt())));
    });
  });
  output.start.at(task).storeInt(first);
});

export function findExtremeInto(output: View, input: View, axis: number, kind: "max" | "min", identity: number): void {
  const byRow = axisLast(input, axis);
  const { shape, strides } = byRow.layout;
  const isTransposed = Math.abs(strides[shape.length - 1]) > 1 && product(shape) <= MAX_TRANSPOSED;
  const { grids, rows, width } = alongRows([isTransposed ? temporaryCopy(byRow) : byRow], shape.length - 1);
  const tasks = product(rows);
  findExtremeKernel(
    {
      input: grids[0],
      rows,
      width,
      output: grid(output),
      kind,
      identity: scalar(DTYPES[input.dtype].computesIn, identity),
    },
    { tasks, work: 2 * tasks * width },
  );
}
