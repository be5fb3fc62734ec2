import { DTYPES } from "../../core/dtype.js";
import { ceilDiv, product } from "../../core/shape.js";
import { mergedLeading, type View } from "../../core/view.js";
import { type Grid, grid } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { convert, type Int, range, sumOf, unravel, Vector } from "../../cpu/wasm/index.js";
import type { Filter } from "./filter.js";

const OUTPUTS_PER_TASK = 1024;

const polyphaseKernel = kernel<{
  output: Grid;
  input: Grid;
  table: Grid;
  tasks: Int[];
  count: Int;
  firstPhase: Int;
  up: Int;
  down: Int;
  taps: Int;
  /** Given only when outputs fall between the table's rows. */
  phases: Int | undefined;
}>(({ output, input, table, tasks, count, firstPhase, up, down, taps, phases }, task) => {
  const type = DTYPES[input.dtype].computesIn;
  const asFloat = (value: Int): Vector => convert(Vector.fromInt(value), type);
  const position = unravel(task, tasks);
  const first = (position.pop() as Int).mul(OUTPUTS_PER_TASK);

  range(first, count.min(first.add(OUTPUTS_PER_TASK)), 1, (index) => {
    const [start, phase] = index.mulAddDivMod(down, firstPhase, up);
    const window = input.row(...position, start);
    const filtered = (row: Int): Vector => {
      const weights = table.row(row);
      return sumOf(type, taps, (lanes) => lanes.load(window).mul(lanes.load(weights)));
    };
    const interpolated = (rows: Int): Vector => {
      const [row, rest] = phase.mulAddDivMod(rows, 0, up);
      const below = filtered(row);
      return below.add(
        filtered(row.add(1))
          .sub(below)
          .mul(asFloat(rest).div(asFloat(up))),
      );
    };
    output.at(...position, index).storeLane(phases ? interpolated(phases) : filtered(phase));
  });
});

export function polyphaseInto(output: View, input: View, table: View, filter: Filter, firstPhase: number): void {
  const { up, down, taps } = filter;
  const [target, source] = mergedLeading([output, input], 1);
  const count = target.layout.shape.at(-1) as number;
  const tasks = target.layout.shape.with(-1, ceilDiv(count, OUTPUTS_PER_TASK));
  const phases = filter.phases === up ? undefined : filter.phases;
  polyphaseKernel(
    { output: grid(target), input: grid(source), table: grid(table), tasks, count, firstPhase, up, down, taps, phases },
    { tasks: product(tasks), work: product(output.layout.shape) * taps },
  );
}
