import { checkOptions } from "../../core/checks.js";
import { windowsOf } from "../../ops/unfold.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { applyProduct, type Epilogue } from "../epilogue.js";
import { convolution } from "./conv.js";
import { depthwise, isDepthwise } from "./depthwise.js";
import {
  CONV_OPTIONS,
  type ConvOptions,
  checkConvolution,
  type PerAxis,
  padded,
  perAxis,
  windowAxes,
} from "./geometry.js";
import type { ConvAttrs } from "./groups.js";
import { ConvLayer, type ConvLayerOptions } from "./layer.js";

/**
 * Convolves `[batch, channels, height, width]` with `[outputs, channels / groups, height, width]`. The result has
 * PyTorch's shape, but lies in memory with channels last.
 *
 * @example
 * conv2d(ones([1, 1, 3, 3]), ones([1, 1, 2, 2])); // [[[[4, 4], [4, 4]]]]
 */
export function conv2d(x: Tensor, weight: Tensor, options: ConvOptions & Omit<Epilogue, "residual"> = {}): Tensor {
  checkOptions("conv2d", options, [...CONV_OPTIONS, "bias", "activation"]);
  const { groups = 1, bias, activation } = options;
  checkConvolution("conv2d", x, weight, groups, ["height", "width"]);
  return scope(() => {
    const axes = windowAxes("conv2d", x, weight.shape.slice(2), options);
    if (isDepthwise(weight, groups)) return depthwise(x, weight, axes, { bias, activation }).permute([0, 3, 1, 2]);
    // Each row of the result is a 1-D convolution, whose channels are the rows that the kernel covers.
    const [down, across] = axes;
    // With the channels last, and each group's rows together, the copy into `lines` moves whole runs.
    const image = padded(x, axes).permute([0, 2, 3, 1]).contiguous();
    const bands = windowsOf(image, { axis: 1, size: weight.size(2), hop: down.stride, dilation: down.dilation });
    const [batch, rows, width, channels, height] = bands.shape;
    const lines = bands
      .reshape([batch, rows, width, groups, channels / groups, height])
      .transpose(4, 5)
      .reshape([batch * rows, width, channels * height]);
    const filters = weight.transpose(1, 2).flatten(1, 2);
    const attrs: ConvAttrs = { stride: across.stride, dilation: across.dilation, groups };
    const result = applyProduct(convolution, [lines.transpose(1, 2), filters], attrs, {
      bias,
      activation,
    });
    return result.reshape([batch, rows, ...result.shape.slice(1)]).permute([0, 3, 1, 2]);
  });
}

/**
 * `conv2d` with parameters of its own.
 *
 * @example
 * new Conv2d(1, 8, 3, { stride: 2, padding: 1 }).call(zeros([4, 1, 28, 28])).shape; // [4, 8, 14, 14]
 */
export class Conv2d extends ConvLayer {
  constructor(channels: number, outputs: number, kernel: PerAxis, options: ConvLayerOptions = {}) {
    super("Conv2d", channels, outputs, perAxis("Conv2d: the kernel", kernel, 2, 1), options);
  }

  /** `[batch, channels, height, width]` to `[batch, outputs, rows, columns]`. */
  forward(x: Tensor, epilogue?: Pick<Epilogue, "activation">): Tensor {
    return conv2d(x, this.weight, { ...this.geometry, ...epilogue, bias: this.bias });
  }
}
