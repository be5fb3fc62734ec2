import { ceilDiv } from "../../core/shape.js";
import type { View } from "../../core/view.js";
import { type Argument, floatScalar } from "../../gpu/argument.js";
import { FLAT, ROWS, source, target } from "../../gpu/arrays.js";
import { kernel } from "../../gpu/kernel.js";
import { type Rows, rowKernel, rowsOf } from "../../gpu/rows.js";
import { temporaryOnGpu } from "../../gpu/storage.js";

type Norm = { x: Argument; weight: Argument; output: Argument; eps: Argument };

/** Two-pass variance: E[x²] - E[x]² cancels badly when the mean is large. */
const MOMENTS = /* wgsl */ `
  struct Moments { mean: f32, scale: f32 }

  fn momentsOf(thread: RowThread) -> Moments {
    var total = 0f;
    for (var i = thread.index; i < thread.width; i += params.threadsPerRow) { total += x(thread.row, i); }
    let mean = rowSum(thread, total) / f32(params.width);
    var squares = 0f;
    for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
      let centred = x(thread.row, i) - mean;
      squares += centred * centred;
    }
    return Moments(mean, inverseSqrt(rowSum(thread, squares) / f32(params.width) + eps()));
  }

  fn normalised(row: i32, i: i32, stats: Moments) -> f32 { return (x(row, i) - stats.mean) * stats.scale; }`;

const layerNormKernel = rowKernel<Norm & { bias: Argument }>(
  () => /* wgsl */ `
    ${MOMENTS}

    fn eachRow(thread: RowThread) {
      let stats = momentsOf(thread);
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        setOutput(thread.row, i, normalised(thread.row, i, stats) * weight(i) + bias(i));
      }
    }`,
);

/** It leaves each row's mean and scale in `moments`. */
const inputGradientKernel = rowKernel<Norm & { g: Argument; moments: Argument }>(
  () => /* wgsl */ `
    ${MOMENTS}

    fn eachRow(thread: RowThread) {
      let stats = momentsOf(thread);
      var totals = vec2f();
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        totals += g(thread.row, i) * weight(i) * vec2(1, normalised(thread.row, i, stats));
      }
      let mean = rowSum(thread, totals.x) / f32(params.width);
      let meanProjection = rowSum(thread, totals.y) / f32(params.width);
      for (var i = thread.index; i < thread.width; i += params.threadsPerRow) {
        let gNormal = g(thread.row, i) * weight(i);
        setOutput(thread.row, i, (gNormal - mean - normalised(thread.row, i, stats) * meanProjection) * stats.scale);
      }
      if (isLeader(thread)) {
        setMoments(thread.row, 0, stats.mean);
        setMoments(thread.row, 1, stats.scale);
      }
    }`,
);

/** An invocation sums one column over `rowsPerPart` rows, so that reads coalesce. */
const parameterGradientKernel = kernel<{
  x: Argument;
  g: Argument;
  moments: Argument;
  dWeight: Argument;
  dBias: Argument;
  rows: number;
  width: number;
  rowsPerPart: number;
}>(
  () => /* wgsl */ `
    fn each(index: i32) {
      let i = index % params.width;
      let first = index / params.width * params.rowsPerPart;
      var totals = vec2f();
      for (var row = first; row < min(first + params.rowsPerPart, params.rows); row++) {
        totals += g(row, i) * vec2((x(row, i) - moments(row, 0)) * moments(row, 1), 1);
      }
      setDWeight(index, totals.x);
      setDBias(index, totals.y);
    }`,
);

export function layerNormOnGpu(output: View, x: View, weight: View, bias: View, eps: number): void {
  layerNormKernel({ ...normOf(output, x, weight, eps), bias: source(bias, FLAT) }, lastAxisOf(x));
}

/** `outputs` are the input's gradient, and partial sums `[parts, width]` of the weight's and of the bias's. */
export function layerNormGradientOnGpu(outputs: readonly View[], g: View, x: View, weight: View, eps: number): void {
  const [dInput, dWeight, dBias] = outputs;
  const [rows, [parts, width]] = [lastAxisOf(x), dWeight.layout.shape];
  const [norm, moments] = [normOf(dInput, x, weight, eps), temporaryOnGpu("float32", [rows.count, 2])];
  inputGradientKernel({ ...norm, g: source(g, ROWS), moments: target(moments, ROWS) }, rows);
  parameterGradientKernel(
    {
      x: norm.x,
      g: source(g, ROWS),
      moments: source(moments, ROWS),
      dWeight: target(dWeight, FLAT),
      dBias: target(dBias, FLAT),
      rows: rows.count,
      width,
      rowsPerPart: ceilDiv(rows.count, parts),
    },
    parts * width,
  );
}

const lastAxisOf = (x: View): Rows => rowsOf(x, [x.layout.shape.length - 1]);

function normOf(output: View, x: View, weight: View, eps: number): Norm {
  return { x: source(x, ROWS), weight: source(weight, FLAT), output: target(output, ROWS), eps: floatScalar(eps) };
}
