/** As on the CPU, rows are reduced in blocks, and the blocks' results again. Several threads share each block. */
import { DTYPES } from "../../core/dtype.js";
import { IDENTITY } from "../../core/formula.js";
import { ceilDiv } from "../../core/shape.js";
import { repeated, type View } from "../../core/view.js";
import { type Argument, alias } from "../../gpu/argument.js";
import { along, ROWS, source, target, typeOf } from "../../gpu/arrays.js";
import { rowKernel, rowReduction, rowsOf, threadsFor } from "../../gpu/rows.js";
import { temporaryOnGpu } from "../../gpu/storage.js";
import { wgslFunction } from "../../gpu/wgsl/formula.js";
import { fill } from "../map/write.js";
import { type Rule, readingOrder } from "./rule.js";

const MAX_ELEMENTS_PER_THREAD = 64;

const reduceKernel = rowKernel<{
  Value: Argument;
  combine: Argument;
  term: Argument;
  /** `(row, position)`, and `(row, block)`. */
  input: Argument;
  output: Argument;
  inOrder: boolean;
  rowCount: number;
  length: number;
}>(
  () => /* wgsl */ `
    ${rowReduction("reduceRow", "Value", (a, b) => `combine(${a}, ${b})`)}

    fn eachRow(thread: RowThread) {
      let row = thread.row % params.rowCount;
      let block = thread.row / params.rowCount;
      let start = block * params.width;
      let count = min(thread.width, params.length - start);
      // Threads interleave, so that reads coalesce, unless order matters. Each then takes a contiguous chunk.
      let chunk = select(1, (params.width + params.threadsPerRow - 1) / params.threadsPerRow, inOrder);
      let first = thread.index * chunk;
      let end = select(count, min(first + chunk, count), inOrder);
      let stride = select(params.threadsPerRow, 1, inOrder);

      var total = Value();
      if (first < end) { total = term(input(row, start + first)); }
      for (var i = first + stride; i < end; i += stride) {
        total = combine(total, term(input(row, start + i)));
      }
      var reducing = thread;
      reducing.activeThreads = (count + chunk - 1) / chunk;
      total = reduceRow(reducing, total);
      if (isLeader(thread)) { setOutput(row, block, total); }
    }`,
);

export function reduceOnGpu(output: View, input: View, axes: readonly number[], rule: Rule): void {
  const { combine, identity, term = IDENTITY } = rule;
  const rows = rowsOf(input, axes);
  if (rows.width === 0) {
    fill(output, identity as number);
    return;
  }
  const width = Math.min(rows.width, threadsFor(rows).threadsPerRow * MAX_ELEMENTS_PER_THREAD);
  const [blocks, type] = [ceilDiv(rows.width, width), typeOf(output)];
  const results =
    blocks > 1
      ? temporaryOnGpu(DTYPES[output.dtype].computesIn, [rows.count, blocks])
      : repeated(output, output.layout.shape.length);

  reduceKernel(
    {
      Value: alias(type),
      combine: wgslFunction(combine, type, 2),
      term: wgslFunction(term, type, 1),
      input: source(input, along(...readingOrder(input, axes, rule)), type),
      output: target(results, ROWS),
      inOrder: identity === undefined,
      rowCount: rows.count,
      length: rows.width,
    },
    { ...rows, count: rows.count * blocks, width },
  );
  if (blocks > 1) reduceOnGpu(output, results, [1], { combine, identity });
}
