import { releaseTemporaries } from "../../dist/core/temporaries.js";
import { scratch } from "../../dist/cpu/arguments.js";
import { kernel } from "../../dist/cpu/kernel.js";
import { microkernel } from "../../dist/cpu/microkernel/contract.js";
import { eachVector, type Pointer, repeat, Vector } from "../../dist/cpu/wasm/index.js";

const [ROWS, COLUMNS, DEPTH] = [60, 64, 384];
const [TASKS, CALLS_PER_TASK] = [64, 500];
const SCRATCH_ELEMENTS = COLUMNS * DEPTH;

const bareKernel = kernel<{ rows: Pointer; panels: Pointer; sums: Pointer }>(({ rows, panels, sums }) => {
  for (const operand of [rows, panels])
    eachVector("float32", SCRATCH_ELEMENTS, (lanes) => lanes.store(operand, Vector.splat("float32", 0.3)));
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

/** Runs only the microkernel, on per-thread scratch that stays in the cache. */
export function multiplyInCache(): void {
  const buffer = scratch("float32", SCRATCH_ELEMENTS);
  bareKernel({ rows: buffer, panels: buffer, sums: buffer }, { tasks: TASKS, work: 2 ** 30 });
  releaseTemporaries();
}
