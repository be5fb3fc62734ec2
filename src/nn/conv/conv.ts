import { spanOf, type Windows } from "../../core/layout.js";
import { otherFactors } from "../../ops/matmul/matmul.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { overlapSum, windowsOf } from "../../ops/unfold.js";
import type { Tensor } from "../../tensor/tensor.js";
import { type ConvAttrs, convolveInto } from "./conv.cpu.js";

/** `[batch, channels, samples]` by `[outputs, channels / groups, taps]` to `[batch, frames, outputs]`, unpadded. */
export const convolution: Op<ConvAttrs> = {
  name: "conv1d",

  infer(inputs, { stride, dilation }) {
    const [[batch, , length], [outputs, , taps]] = inputs.map((input) => input.shape);
    const frames = Math.floor((length - spanOf(taps, dilation)) / stride) + 1;
    return [{ shape: [batch, frames, outputs], dtype: sharedFloatType("conv", inputs) }];
  },

  cpu: ([x, weight, ...extras], [output], attrs) => convolveInto(output, x, weight, extras, attrs),

  gradient: {
    saves: otherFactors,
    backward({ upstream: [g], saved: [x, weight], inputs, needed, attrs: { stride, dilation, groups }, apply }) {
      const [[batch, channels, length], [outputs, channelsPerGroup, taps]] = inputs.map((input) => input.shape);
      const frames = g.size(1);
      const byGroup = g.reshape([batch * frames, groups, outputs / groups]).transpose(0, 1);
      const windows: Windows = { axis: 3, size: taps, hop: stride, dilation };
      const swapOrder = (each: Tensor): Tensor => each.permute([1, 0, 3, 2, 4]); // Groups with batch, frames with channels.

      function ofInput(): Tensor {
        const filters = weight.reshape([groups, outputs / groups, channelsPerGroup * taps]);
        const ofWindows = byGroup.matmul(filters).reshape([groups, batch, frames, channelsPerGroup, taps]);
        return apply(overlapSum, [swapOrder(ofWindows)], { ...windows, length })[0].reshape([batch, channels, length]);
      }

      function ofWeight(): Tensor {
        const seen = swapOrder(windowsOf(x.reshape([batch, groups, channelsPerGroup, length]), windows));
        const rows = seen.reshape([groups, batch * frames, channelsPerGroup * taps]);
        return byGroup.transpose(1, 2).matmul(rows).reshape([outputs, channelsPerGroup, taps]);
      }

      return [needed[0] ? ofInput() : undefined, needed[1] ? ofWeight() : undefined];
    },
  },
};
