/// <reference lib="esnext.disposable" preserve="true" />
export { type AttentionOptions, attention } from "../nn/attention/attention.js";
export { Conv1d, type Conv1dOptions, conv1d } from "../nn/conv/conv.js";
export type { FinalStep } from "../nn/final-step.js";
export { Linear, linear } from "../nn/linear.js";
export { Module } from "../nn/module.js";
export { LayerNorm, layerNorm } from "../nn/norm/layer-norm.js";
export { AdamW, type AdamWOptions, clipGradNorm, Optimiser, SGD, type SGDOptions } from "../nn/optimisers.js";
export type { Initial, LayerOptions, Weights } from "../nn/weights.js";
