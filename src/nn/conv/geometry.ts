/** What convolutions and pooling share: how windows lie over the last axes of a tensor. */

import { checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { spanOf } from "../../core/layout.js";
import { formatShape, type Shape, shapeError } from "../../core/shape.js";
import { pad } from "../../tensor/combine.js";
import { checkTensors } from "../../tensor/handle.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { WindowAxis } from "./window-axis.js";

/** One number for every axis, or one for each. */
export type PerAxis = number | readonly number[];

/** How windows lie over an input. */
export interface WindowOptions {
  /** The distance from one window to the next. */
  stride?: PerAxis;
  /** Added at both ends. `"same"` keeps the length where the stride is 1. */
  padding?: PerAxis | "same";
  /** The distance between the elements of a window. The default is 1. */
  dilation?: PerAxis;
}

/** How a convolution's kernel moves over its input. */
export interface ConvOptions extends WindowOptions {
  /** How many equal groups of channels are convolved separately. The default is 1. */
  groups?: number;
}

export const WINDOW_OPTIONS = ["stride", "padding", "dilation"];
export const CONV_OPTIONS = [...WINDOW_OPTIONS, "groups"];

export function perAxis(subject: string, value: PerAxis, axes: number, min: number): number[] {
  const values = Array.isArray(value) ? [...value] : new Array(axes).fill(value);
  if (values.length !== axes) throw invalidArgument(subject, `one number or a list of ${axes}`, value);
  for (const each of values) checkInteger(subject, each, min);
  return values;
}

/** Checks the options for windows of `sizes` over the last axes of `x`. The padding `after` is at each axis's end. */
export function windowAxes(
  operation: string,
  x: Tensor,
  sizes: Shape,
  { stride = 1, padding = 0, dilation = 1 }: WindowOptions,
): (WindowAxis & { after: number })[] {
  const strides = perAxis(`${operation}: stride`, stride, sizes.length, 1);
  const dilations = perAxis(`${operation}: dilation`, dilation, sizes.length, 1);
  const spans = sizes.map((size, axis) => spanOf(size, dilations[axis]));
  if (padding === "same" && strides.some((each) => each > 1)) {
    throw invalidArgument(`${operation}: with "same" padding, the stride`, "1", stride);
  }
  const totals =
    padding === "same"
      ? spans.map((span) => span - 1)
      : perAxis(`${operation}: padding`, padding, sizes.length, 0).map((each) => 2 * each);
  const lengths = x.shape.slice(-sizes.length).map((length, axis) => length + totals[axis]);
  if (spans.some((span, axis) => span > lengths[axis])) {
    const [kernel, input] = [spans, lengths].map((each) => each.join(" x "));
    throw shapeError(operation, `a kernel of ${kernel} is longer than the padded input of ${input}`);
  }
  return totals.map((total, axis) => ({
    count: Math.floor((lengths[axis] - spans[axis]) / strides[axis]) + 1,
    stride: strides[axis],
    dilation: dilations[axis],
    padding: Math.floor(total / 2),
    after: Math.ceil(total / 2),
  }));
}

/** `x` with the padding of those axes, which holds `value`. */
export function padded(x: Tensor, axes: ReturnType<typeof windowAxes>, value = 0): Tensor {
  const amounts = axes.toReversed().flatMap(({ padding, after }) => [padding, after]);
  return amounts.some((amount) => amount > 0) ? pad(x, amounts, { value }) : x;
}

/** `axes` names the input's axes after its channels. */
export function checkConvolution(operation: string, x: Tensor, weight: Tensor, groups: number, axes: string[]): void {
  checkTensors(operation, [x, weight]);
  checkInteger(`${operation}: groups`, groups, 1);
  const rank = 2 + axes.length;
  const fits = x.shape[1] === weight.shape[1] * groups && weight.shape[0] % groups === 0 && weight.numel() > 0;
  if (x.ndim === rank && weight.ndim === rank && fits) return;
  const names = axes.join(", ");
  const expected = `[batch, channels, ${names}] and [a multiple of ${groups}, channels / ${groups}, ${names}]`;
  const shapes = `${formatShape(x.shape)} and ${formatShape(weight.shape)}`;
  throw shapeError(operation, `expected shapes ${expected}, but got ${shapes}`);
}
