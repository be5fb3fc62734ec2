import type { View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { along, source, target } from "../../gpu/arrays.js";
import { rowKernel, rowReduction, rowsOf } from "../../gpu/rows.js";

/**
 * Defines `softmaxStats(thread)` for a kernel's `input(row, position)`: the two passes of a safe softmax, which find
 * the row's maximum and the sum of exp(x - max). A row with no finite value has the sum 0.
 */
export const SOFTMAX_STATS = /* wgsl */ `
  struct SoftmaxStats { max: f32, sum: f32 }
  ${rowReduction("rowMax", "f32", (a, b) => `maximum(${a}, ${b})`)}

  fn softmaxStats(thread: RowThread) -> SoftmaxStats {
    var maxValue = LOWEST_FINITE;
    for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
      maxValue = maximum(maxValue, input(thread.row, i));
    }
    maxValue = rowMax(thread, maxValue);
    var total = 0f;
    for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
      total += exponential(input(thread.row, i) - maxValue);
    }
    return SoftmaxStats(maxValue, rowSum(thread, total));
  }`;

const softmaxKernel = rowKernel<{ input: Argument; output: Argument; isLog: boolean }>(
  () => /* wgsl */ `
    ${SOFTMAX_STATS}

    fn eachRow(thread: RowThread) {
      let stats = softmaxStats(thread);
      let total = select(stats.sum, nan(), isZero(stats.sum));
      let logTotal = logarithm(total);
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        let shifted = input(thread.row, i) - stats.max;
        setOutput(thread.row, i, select(exponential(shifted) / total, shifted - logTotal, isLog));
      }
    }`,
);

/** From the upstream gradient `g` and the result `y`. */
const gradientKernel = rowKernel<{ g: Argument; y: Argument; output: Argument; isLog: boolean }>(
  () => /* wgsl */ `
    fn eachRow(thread: RowThread) {
      var total = 0f;
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        total += g(thread.row, i) * select(y(thread.row, i), 1, isLog);
      }
      total = rowSum(thread, total);
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        let upstream = g(thread.row, i);
        let result = y(thread.row, i);
        setOutput(thread.row, i, select((upstream - total) * result, upstream - exponential(result) * total, isLog));
      }
    }`,
);

export function softmaxOnGpu(output: View, input: View, axis: number, isLog: boolean): void {
  const rows = along(axis);
  softmaxKernel({ input: source(input, rows), output: target(output, rows), isLog }, rowsOf(input, [axis]));
}

export function softmaxGradientOnGpu(output: View, g: View, y: View, axis: number, isLog: boolean): void {
  const rows = along(axis);
  gradientKernel({ g: source(g, rows), y: source(y, rows), output: target(output, rows), isLog }, rowsOf(y, [axis]));
}
