/** Depthwise convolution. With one channel in each group it is no matrix product, so it has a kernel of its own. */
import { workingFloat } from "../../core/dtype.js";
import { product } from "../../core/shape.js";
import { otherFactors } from "../../ops/matmul/matmul.js";
import { type GradientContext, type Op, sharedFloatType } from "../../ops/op.js";
import type { Tensor } from "../../tensor/tensor.js";
import { applyProduct, type Epilogue } from "../epilogue.js";
import { depthwiseInto } from "./depthwise.cpu.js";
import { depthwiseOnGpu } from "./depthwise.gpu.js";
import type { DepthwiseAttrs, WindowAxis } from "./window-axis.js";

/** The channels lie across the SIMD lanes, so fewer go through the GEMM. */
const MIN_CHANNELS = 4;

/**
 * `[batch, height, width, channels]` by filters of `[batch or 1, height, width, channels]` to
 * `[batch, rows, columns, channels]`. With upsampling and with filters for each item, it is both its own gradients.
 */
const depthwiseOp: Op<DepthwiseAttrs> = {
  name: "depthwise conv",

  infer(inputs, { axes }) {
    const [batch, , , channels] = inputs[0].shape;
    return [{ shape: [batch, ...axes.map(({ count }) => count), channels], dtype: sharedFloatType("conv", inputs) }];
  },

  cpu: ([x, filters, ...extras], [output], attrs) => depthwiseInto(output, x, filters, extras, attrs),
  gpu: ([x, filters, ...extras], [output], attrs) => depthwiseOnGpu(output, x, filters, extras, attrs),

  arithmetic: ([, { shape }], [output]) => ({
    detail: shape.slice(1).join(" x "),
    flops: 2 * product(output.shape) * shape[1] * shape[2],
  }),

  gradient: { saves: otherFactors, backward },
};

function backward(context: GradientContext<DepthwiseAttrs>): (Tensor | undefined)[] {
  const { upstream, saved, inputs, needed, attrs, apply } = context;
  const [[g], [x, filters]] = [upstream, saved];
  const backToInput = attrs.axes.map(({ stride, dilation, padding }, axis) => ({
    count: inputs[0].shape[1 + axis],
    stride: 1,
    dilation: -dilation,
    padding: -padding,
    upsampling: stride,
  }));
  const overTaps = attrs.axes.map(({ stride, dilation, padding }, axis) => ({
    count: inputs[1].shape[1 + axis],
    stride: dilation,
    dilation: stride,
    padding,
  }));
  // The tape sums the filters' gradient over the batch, so it is not rounded to 16 bits before that.
  const widened = (each: Tensor): Tensor => each.cast(workingFloat(g.dtype));
  return [
    needed[0] ? apply(depthwiseOp, [g, filters], { axes: backToInput })[0] : undefined,
    needed[1] ? apply(depthwiseOp, [x, g].map(widened), { axes: overTaps })[0] : undefined,
  ];
}

export function isDepthwise({ shape: [outputs, channels] }: Tensor, groups: number): boolean {
  return channels === 1 && outputs === groups && groups >= MIN_CHANNELS;
}

/**
 * `[batch, channels, height, width]` by `[channels, 1, height, width]` to `[batch, rows, columns, channels]`. The caller
 * opens the scope.
 */
export function depthwise(x: Tensor, weight: Tensor, axes: readonly WindowAxis[], epilogue: Epilogue): Tensor {
  return applyProduct(depthwiseOp, [x.permute([0, 2, 3, 1]), weight.permute([1, 2, 3, 0])], { axes }, epilogue);
}
