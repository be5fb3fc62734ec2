import { releaseTemporaries } from "../../dist/core/temporaries.js";
import { scratch } from "../../dist/cpu/arguments.js";
import { kernel } from "../../dist/cpu/kernel.js";
import { microkernel } from "../../dist/cpu/microkernel/contract.js";
import { eachVector, type Pointer, repeat, Vector } from "../../dist/cpu/wasm/index.js";

const [ROWS, COLUMNS, DEPTH] = [60, 64, 384];
const [TASKS, CALLS_PER_TASK] = [64, 500];
const ROOM = COLUMNS * DEPTH;

const bareKernel = kernel<{ rows: Pointer; panels: Pointer; sums: Pointer }>(({ rows, panels, sums }) => {
  for (const operand of [rows, panels])
    eachVector("float32", ROOM, (lanes) => lanes.store(operand, Vector.splat("float32", 0.3)));
  repeat(CALLS_PER_TASK, () =>
    microkernel({
      rows,
      rowStride: DEPTH,
      rowCount: ROWS,
      panels,
      columnCount: COLUMNS,
      depth: DEPTH,
      sums,
      accumulate: 0,
    }),
  );
});

/** Nothing but the panel, on operands that each thread has to itself. */
export function multiplyInCache(): void {
  const room = scratch("float32", ROOM);
  bareKernel({ rows: room, panels: room, sums: room }, { tasks: TASKS, work: 2 ** 30 });
  releaseTemporaries();
}
