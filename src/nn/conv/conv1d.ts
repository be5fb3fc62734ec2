import { checkOptions } from "../../core/checks.js";
import type { Shape } from "../../core/shape.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { applyProduct, checkFits, EPILOGUE_OPTIONS, type Epilogue } from "../epilogue.js";
import { convolution } from "./conv.js";
import { depthwise, isDepthwise } from "./depthwise.js";
import { CONV_OPTIONS, type ConvOptions, checkConvolution, padded, windowAxes } from "./geometry.js";
import type { ConvAttrs } from "./groups.js";
import { ConvLayer, type ConvLayerOptions } from "./layer.js";

const ONE_ROW = { count: 1, stride: 1, dilation: 1, padding: 0 };

/**
 * Convolves `[batch, channels, length]` with `[outputs, channels / groups, taps]`. The result has PyTorch's shape,
 * `[batch, outputs, frames]`, but lies in memory with channels last, so transposing it for a linear layer is free.
 *
 * @example
 * conv1d(tensor([[[1, 2, 3, 4]]]), ones([1, 1, 2]), { stride: 2 }); // [[[3, 7]]]
 */
export function conv1d(x: Tensor, weight: Tensor, options: ConvOptions & Epilogue = {}): Tensor {
  checkOptions("conv1d", options, [...CONV_OPTIONS, ...EPILOGUE_OPTIONS]);
  const { groups = 1, bias, activation, residual } = options;
  checkConvolution("conv1d", x, weight, groups, ["length"]);
  return scope(() => {
    const [axis] = windowAxes("conv1d", x, weight.shape.slice(2), options);
    const addend = residual && channelsLast(residual, [x.size(0), axis.count, weight.size(0)]);
    if (isDepthwise(weight, groups)) {
      const epilogue = { bias, activation, residual: addend?.unsqueeze(1) };
      return depthwise(x.unsqueeze(2), weight.unsqueeze(2), [ONE_ROW, axis], epilogue).squeeze(1).transpose(1, 2);
    }
    const attrs: ConvAttrs = { stride: axis.stride, dilation: axis.dilation, groups };
    const epilogue = { bias, activation, residual: addend };
    return applyProduct(convolution, [padded(x, [axis]), weight], attrs, epilogue).transpose(1, 2);
  });
}

/** From anything that broadcasts to `[batch, outputs, frames]`. */
function channelsLast(residual: Tensor, [batch, frames, outputs]: Shape): Tensor {
  checkTensors("conv1d", [residual]);
  checkFits("conv1d", residual.shape, [batch, outputs, frames]);
  return residual.expand([batch, outputs, frames]).transpose(1, 2);
}

/**
 * `conv1d` with parameters of its own.
 *
 * @example
 * new Conv1d(80, 256, 3, { padding: 1 }).call(zeros([1, 80, 100])).shape; // [1, 256, 100]
 */
export class Conv1d extends ConvLayer {
  constructor(channels: number, outputs: number, taps: number, options: ConvLayerOptions = {}) {
    super("Conv1d", channels, outputs, [taps], options);
  }

  /** `[batch, channels, length]` to `[batch, outputs, frames]`. */
  forward(x: Tensor, epilogue?: Omit<Epilogue, "bias">): Tensor {
    return conv1d(x, this.weight, { ...this.geometry, ...epilogue, bias: this.bias });
  }
}
