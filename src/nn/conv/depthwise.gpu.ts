import { IDENTITY } from "../../core/formula.js";
import { product } from "../../core/shape.js";
import { broadcastTo, type View } from "../../core/view.js";
import type { Argument } from "../../gpu/argument.js";
import { BY_AXIS, FLAT, source, target } from "../../gpu/arrays.js";
import { kernel } from "../../gpu/kernel.js";
import { wgslFunction } from "../../gpu/wgsl/formula.js";
import type { DepthwiseAttrs } from "./window-axis.js";

const AXES = ["row", "column"] as const;

type AxisNumbers = Record<
  `${(typeof AXES)[number]}${"Count" | "Length" | "Taps" | "Stride" | "Dilation" | "Padding" | "Upsampling"}`,
  number
>;

/** The index of the element that a tap reads, or -1. */
const indexAlong = (axis: string): string => /* wgsl */ `
  fn ${axis}Index(window: i32, tap: i32) -> i32 {
    let upsampled = window * params.${axis}Stride + tap * params.${axis}Dilation - params.${axis}Padding;
    let index = upsampled / params.${axis}Upsampling;
    return select(-1, index, index < params.${axis}Length && index * params.${axis}Upsampling == upsampled);
  }`;

/** An invocation for each result. Neighbours have neighbouring channels, so their reads coalesce. */
const depthwiseKernel = kernel<
  AxisNumbers & {
    input: Argument;
    filters: Argument;
    output: Argument;
    extras: Argument[];
    epilogue: Argument;
    channels: number;
  }
>(
  ({ extras }) => /* wgsl */ `
    ${AXES.map(indexAlong).join("")}

    fn each(index: i32) {
      let channel = index % params.channels;
      let column = index / params.channels % params.columnCount;
      let row = index / (params.channels * params.columnCount) % params.rowCount;
      let item = index / (params.channels * params.columnCount * params.rowCount);
      var total = 0f;
      for (var i = 0; i < params.rowTaps; i++) {
        let y = rowIndex(row, i);
        if (y < 0) { continue; }
        for (var j = 0; j < params.columnTaps; j++) {
          let x = columnIndex(column, j);
          if (x >= 0) { total += input(item, y, x, channel) * filters(item, i, j, channel); }
        }
      }
      setOutput(index, epilogue(${["total", ...extras.map((_, extra) => `extras${extra}(index)`)]}));
    }`,
);

/** All are `[batch, height, width, channels]`, or broadcast to that. */
export function depthwiseOnGpu(
  output: View,
  x: View,
  filters: View,
  extras: readonly View[],
  { axes, epilogue = IDENTITY }: DepthwiseAttrs,
): void {
  const { shape } = output.layout;
  const numbers = axes.flatMap(({ count, stride, dilation, padding, upsampling = 1 }, axis) =>
    Object.entries({
      Count: count,
      Length: x.layout.shape[1 + axis],
      Taps: filters.layout.shape[1 + axis],
      Stride: stride,
      Dilation: dilation,
      Padding: padding,
      Upsampling: upsampling,
    }).map(([name, value]) => [AXES[axis] + name, value]),
  );
  depthwiseKernel(
    {
      ...(Object.fromEntries(numbers) as AxisNumbers),
      input: source(x, BY_AXIS),
      filters: source(broadcastTo(filters, filters.layout.shape.with(0, shape[0])), BY_AXIS),
      output: target(output, FLAT),
      extras: extras.map((extra) => source(broadcastTo(extra, shape), FLAT, "f32")),
      epilogue: wgslFunction(epilogue, "f32", 1 + extras.length),
      channels: shape[3],
    },
    product(shape),
  );
}
