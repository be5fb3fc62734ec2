import { checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { product, type Shape } from "../../core/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { Module } from "../module.js";
import { type LayerOptions, weightsFor } from "../weights.js";
import { CONV_OPTIONS, type ConvOptions } from "./geometry.js";

/** The options of `Conv1d` and `Conv2d`. */
export interface ConvLayerOptions extends ConvOptions, LayerOptions {
  /** Whether it has a bias, as by default. */
  bias?: boolean;
}

/** The parameters and options of a convolution of any rank. */
export abstract class ConvLayer extends Module {
  /** `[outputs, channels / groups, ...kernel]`. */
  readonly weight: Tensor;
  /** `[outputs]`. */
  readonly bias: Tensor | undefined;
  protected readonly geometry: ConvOptions;

  protected constructor(name: string, channels: number, outputs: number, kernel: Shape, options: ConvLayerOptions) {
    super();
    const weights = weightsFor(name, [channels, outputs, ...kernel], options, [...CONV_OPTIONS, "bias"]);
    const { stride, padding, dilation, groups = 1 } = options;
    checkInteger(`${name}: groups`, groups, 1);
    if ((channels % groups) + (outputs % groups) > 0) {
      throw invalidArgument(`${name}: groups`, `a divisor of ${channels} and ${outputs}`, groups);
    }
    const initial = { uniformWithin: Math.sqrt(groups / (channels * product(kernel))) };
    this.geometry = { stride, padding, dilation, groups };
    // Depthwise filters are not packed: they are small, and models also compute with them directly.
    const isFactor = kernel.length === 1 && (dilation ?? 1) === 1 && channels > groups;
    this.weight = weights.take(
      "weight",
      [outputs, channels / groups, ...kernel],
      initial,
      isFactor ? { groups } : undefined,
    );
    this.bias = options.bias === false ? undefined : weights.take("bias", [outputs], initial);
  }
}
