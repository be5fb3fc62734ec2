/**
 * A reduce-then-scan prefix sum: an invocation scans one run, from the total of the runs before it. Those totals are
 * scanned recursively, so the rounding error grows with the logarithm of the length.
 */
import { DTYPES } from "../../core/dtype.js";
import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Argument, alias } from "../../gpu/argument.js";
import { along, source, target, typeOf } from "../../gpu/arrays.js";
import { kernel } from "../../gpu/kernel.js";
import { rowsOf } from "../../gpu/rows.js";
import { temporaryOnGpu } from "../../gpu/storage.js";

const RUN = 16;

type Runs = { Value: Argument; input: Argument; rows: number; length: number };

const totalsKernel = kernel<Runs & { totals: Argument }>(
  () => /* wgsl */ `
    fn each(index: i32) {
      let row = index % params.rows;
      let part = index / params.rows;
      var total = Value();
      for (var i = part * ${RUN}; i < (part + 1) * ${RUN}; i++) { total += input(row, i); }
      setTotals(row, part, total);
    }`,
);

const sumKernel = kernel<Runs & { output: Argument; carries: Argument | undefined }>(
  ({ carries }) => /* wgsl */ `
    fn each(index: i32) {
      let row = index % params.rows;
      let part = index / params.rows;
      var start = Value();
      ${carries ? "if (part > 0) { start = carries(row, part - 1); }" : ""}
      var total = Value();
      for (var i = part * ${RUN}; i < min((part + 1) * ${RUN}, params.length); i++) {
        total += input(row, i);
        setOutput(row, i, start + total);
      }
    }`,
);

/** `output` may be `input`. */
export function cumsumOnGpu(output: View, input: View, axis: number): void {
  const [{ count: rows, width: length }, type] = [rowsOf(input, [axis]), typeOf(output)];
  const runs = ceilDiv(length, RUN);
  const common = { Value: alias(type), input: source(input, along(axis), type), rows, length };
  const totals = runs > 1 ? temporaryOnGpu(DTYPES[output.dtype].computesIn, [runs - 1, rows]) : undefined;
  if (totals) {
    totalsKernel({ ...common, totals: target(totals, along(0)) }, rows * (runs - 1));
    cumsumOnGpu(totals, totals, 0);
  }
  sumKernel(
    { ...common, output: target(output, along(axis)), carries: totals && source(totals, along(0)) },
    rows * runs,
  );
}
