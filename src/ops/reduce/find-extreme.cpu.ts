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
    (a, b) => (kind === "max" ? a.atLeast(b) : a.atMost(b)).or(b.isNaN()),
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
  // A blocked transpose costs less than reading a column twice.
  const byRow = axisLast(input, axis);
  const { grids, rows, width } = alongRows(
    [byRow.layout.strides.at(-1) === 1 ? byRow : temporaryCopy(byRow)],
    byRow.layout.shape.length - 1,
  );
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
