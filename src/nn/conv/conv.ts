import { spanOf } from "../../core/layout.js";
import { product } from "../../core/shape.js";
import { otherFactors } from "../../ops/matmul/matmul.js";
import { type GradientContext, type Op, sharedFloatType } from "../../ops/op.js";
import { overlapAddOp, windowsOf } from "../../ops/unfold.js";
import { pad } from "../../tensor/combine.js";
import type { Tensor } from "../../tensor/tensor.js";
import { convolveInto } from "./conv.cpu.js";
import { convolveOnGpu } from "./conv.gpu.js";
import type { ConvAttrs } from "./groups.js";

/** `[batch, channels, samples]` by `[outputs, channels / groups, taps]` to `[batch, frames, outputs]`, unpadded. */
export const convolution: Op<ConvAttrs> = {
  name: "conv1d",

  infer(inputs, { stride, dilation }) {
    const [[batch, , length], [outputs, , taps]] = inputs.map((input) => input.shape);
    const frames = Math.floor((length - spanOf(taps, dilation)) / stride) + 1;
    return [{ shape: [batch, frames, outputs], dtype: sharedFloatType("conv", inputs) }];
  },

  cpu: ([x, weight, ...extras], [output], attrs) => convolveInto(output, x, weight, extras, attrs),
  gpu: ([x, weight, ...extras], [output], attrs) => convolveOnGpu(output, x, weight, extras, attrs),

  arithmetic: ([, { shape }], [output]) => ({
    detail: shape.join(" x "),
    flops: 2 * product(output.shape) * shape[1] * shape[2],
  }),

  gradient: {
    saves: otherFactors,
    backward: (context) => [
      context.needed[0] ? inputGradient(context) : undefined,
      context.needed[1] ? weightGradient(context) : undefined,
    ],
  },
};

// Each gradient is a convolution too, and where that suits the kernel it runs as one. Otherwise it is a GEMM with an
// explicit im2col or col2im, whose matrix is `taps / stride` times the size of the input.

/** With this many, the taps fill the width of a packed panel. */
const LONG_KERNEL = 16;

/** Between `[groups, batch, frames, channels, taps]` and `[batch, groups, channels, frames, taps]`. */
const swapOrder = (windows: Tensor): Tensor => windows.permute([1, 0, 3, 2, 4]);

function inputGradient({ upstream: [g], saved: [, weight], inputs, attrs, apply }: GradientContext<ConvAttrs>): Tensor {
  const { stride, dilation, groups } = attrs;
  const [[batch, channels, length], [outputs, channelsPerGroup, taps]] = inputs.map((input) => input.shape);
  const filters = weight.reshape([groups, outputs / groups, channelsPerGroup, taps]);
  if (stride === 1) {
    const margin = spanOf(taps, dilation) - 1;
    const padded = pad(g, [0, 0, margin, margin]).transpose(1, 2);
    return apply(convolution, [padded, filters.transpose(1, 2).flip(3).flatten(0, 1)], {
      stride,
      dilation,
      groups,
    })[0].transpose(1, 2);
  }
  const gradWindows = byGroup(g, groups)
    .matmul(filters.flatten(2))
    .reshape([groups, batch, g.size(1), channelsPerGroup, taps]);
  const [sums] = apply(overlapAddOp, [swapOrder(gradWindows)], { axis: 3, size: taps, hop: stride, dilation, length });
  return sums.reshape([batch, channels, length]);
}

function weightGradient({ upstream: [g], saved: [x], inputs, attrs, apply }: GradientContext<ConvAttrs>): Tensor {
  const { stride, dilation, groups } = attrs;
  const [[batch, , length], [outputs, channelsPerGroup, taps]] = inputs.map((input) => input.shape);
  const grouped = x.reshape([batch, groups, channelsPerGroup, length]);
  if (taps >= LONG_KERNEL) {
    // Batch and channels swap roles, and so do stride and dilation.
    const swapped = grouped.permute([2, 1, 0, 3]).reshape([channelsPerGroup, groups * batch, length]);
    const [sums] = apply(convolution, [swapped, g.permute([2, 0, 1])], { stride: dilation, dilation: stride, groups });
    return sums.narrow(1, 0, taps).permute([2, 0, 1]);
  }
  const windows = swapOrder(windowsOf(grouped, { axis: 3, size: taps, hop: stride, dilation }));
  const rows = windows.reshape([groups, batch * g.size(1), channelsPerGroup * taps]);
  return byGroup(g, groups).transpose(1, 2).matmul(rows).reshape([outputs, channelsPerGroup, taps]);
}

/** `[batch, frames, outputs]` to `[groups, batch * frames, outputs / groups]`. */
function byGroup(g: Tensor, groups: number): Tensor {
  return g.reshape([g.size(0) * g.size(1), groups, g.size(2) / groups]).transpose(0, 1);
}
