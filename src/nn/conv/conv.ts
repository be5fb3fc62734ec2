import { checkInteger, checkOptions } from "../../core/errors.js";
import { formatShape, shapeError } from "../../core/shape.js";
import { otherFactors, type ProductAttrs } from "../../ops/matmul/matmul.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { overlapSum } from "../../ops/unfold.js";
import { pad } from "../../tensor/combine.js";
import { scope } from "../../tensor/scope.js";
import { checkTensors, type Tensor } from "../../tensor/tensor.js";
import { applyProduct, FINAL_STEP_OPTIONS, type FinalStep } from "../final-step.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { convolveInto } from "./conv.cpu.js";

export interface Conv1dOptions {
  stride?: number;
  /** Zeros added at each end. */
  padding?: number;
  groups?: number;
}

const GEOMETRY_OPTIONS = ["stride", "padding", "groups"];

/** `[batch, channels, samples]` by `[outputs, channels / groups, taps]` to `[batch, frames, outputs]`, unpadded. */
const convolution: Op<ProductAttrs & { stride: number; groups: number }> = {
  name: "conv1d",

  infer(inputs, { stride, groups }) {
    const [x, weight] = inputs.map((input) => input.shape);
    const [[batch, channels, length], [outputs, channelsPerGroup, taps]] = [x, weight];
    if (x.length !== 3 || weight.length !== 3 || channels !== channelsPerGroup * groups || outputs % groups !== 0) {
      const expected = `[batch, channels, length] and [a multiple of ${groups}, channels / ${groups}, taps]`;
      throw shapeError("conv1d", `expected shapes ${expected}, but got ${formatShape(x)} and ${formatShape(weight)}`);
    }
    if (taps > length) throw shapeError("conv1d", `a kernel of ${taps} is longer than the padded input of ${length}`);
    const frames = Math.floor((length - taps) / stride) + 1;
    return [{ shape: [batch, frames, outputs], dtype: sharedFloatType("conv1d", inputs) }];
  },

  cpu: ([x, weight, ...extras], [output], attrs) => convolveInto(output, x, weight, extras, attrs),

  gradient: {
    saves: otherFactors,
    backward({ upstream: [g], saved: [x, weight], inputs, needed, attrs: { stride, groups }, apply }) {
      const [[batch, channels, length], [outputs, channelsPerGroup, taps]] = inputs.map((input) => input.shape);
      const frames = g.size(1);
      const byGroup = g.reshape([batch * frames, groups, outputs / groups]).transpose(0, 1);

      function ofInput(): Tensor {
        const filters = weight.reshape([groups, outputs / groups, channelsPerGroup * taps]);
        const windows = byGroup
          .matmul(filters)
          .reshape([groups, batch, frames, channelsPerGroup, taps])
          .permute([1, 0, 3, 2, 4]);
        return apply(overlapSum, [windows], { axis: 3, size: taps, hop: stride, length })[0].reshape([
          batch,
          channels,
          length,
        ]);
      }

      function ofWeight(): Tensor {
        const windows = x
          .unfold(2, taps, stride)
          .reshape([batch, groups, channelsPerGroup, frames, taps])
          .permute([1, 0, 3, 2, 4]);
        const rows = windows.reshape([groups, batch * frames, channelsPerGroup * taps]);
        return byGroup.transpose(1, 2).matmul(rows).reshape([outputs, channelsPerGroup, taps]);
      }

      return [needed[0] ? ofInput() : undefined, needed[1] ? ofWeight() : undefined];
    },
  },
};

/**
 * Convolves `[batch, channels, length]` with `[outputs, channels / groups, taps]`. The result has PyTorch's shape,
 * `[batch, outputs, frames]`, but lies in memory with channels last, so transposing it for a linear layer is free.
 *
 * @example
 * conv1d(x, weight, { stride: 2, activation: "gelu" });
 */
export function conv1d(x: Tensor, weight: Tensor, options: Conv1dOptions & FinalStep = {}): Tensor {
  checkOptions("conv1d", options, [...GEOMETRY_OPTIONS, ...FINAL_STEP_OPTIONS]);
  const { stride = 1, padding = 0, groups = 1, bias, activation, residual } = options;
  checkTensors("conv1d", [x, weight]);
  checkInteger("conv1d: stride", stride, 1);
  checkInteger("conv1d: padding", padding, 0);
  checkInteger("conv1d: groups", groups, 1);
  return scope(() => {
    const padded = padding > 0 ? pad(x, [padding, padding]) : x;
    const finalStep = { bias, activation, residual: residual?.transpose(-1, -2) };
    return applyProduct(convolution, [padded, weight], { stride, groups }, finalStep).transpose(1, 2);
  });
}

/**
 * A convolution over time.
 *
 * @example
 * new Conv1d(80, 256, 3, { padding: 1 }).call(features);
 */
export class Conv1d extends Module {
  readonly weight: Tensor;
  readonly bias: Tensor | undefined;
  private readonly geometry: Conv1dOptions;

  constructor(
    channels: number,
    outputs: number,
    taps: number,
    options: Conv1dOptions & LayerOptions & { bias?: boolean } = {},
  ) {
    super();
    const weights = weightsFor("Conv1d", [channels, outputs, taps], options, [...GEOMETRY_OPTIONS, "bias"]);
    const { stride, padding, groups = 1 } = options;
    const initial = { uniformWithin: Math.sqrt(groups / (channels * taps)) };
    this.geometry = { stride, padding, groups };
    this.weight = weights.take("weight", [outputs, channels / groups, taps], initial);
    this.bias = options.bias === false ? undefined : weights.take("bias", [outputs], initial);
  }

  /** `[batch, channels, length]` to `[batch, outputs, frames]`. */
  forward(x: Tensor, finalStep?: Omit<FinalStep, "bias">): Tensor {
    return conv1d(x, this.weight, { ...this.geometry, ...finalStep, bias: this.bias });
  }
}
