/// <reference lib="esnext.disposable" preserve="true" />
export { loadSafetensors, saveSafetensors } from "../checkpoint/tensor-files.js";
export { type AttentionOptions, attention } from "../nn/attention/attention.js";
export { KeyValueCache, type KeyValueCacheOptions } from "../nn/attention/key-value-cache.js";
export {
  type AttentionMasks,
  MultiheadAttention,
  type MultiheadAttentionOptions,
} from "../nn/attention/multihead-attention.js";
export { type RelativeAttentionOptions, relativeAttention } from "../nn/attention/relative-attention.js";
export { Conv1d, conv1d } from "../nn/conv/conv1d.js";
export { Conv2d, conv2d } from "../nn/conv/conv2d.js";
export type { ConvOptions, PerAxis, WindowOptions } from "../nn/conv/geometry.js";
export type { ConvLayerOptions } from "../nn/conv/layer.js";
export { maxPool2d } from "../nn/conv/pool.js";
export { type CrossEntropyOptions, crossEntropy } from "../nn/cross-entropy.js";
export { Dropout } from "../nn/dropout.js";
export { Embedding } from "../nn/embedding.js";
export type { Epilogue, Epilogue as FinalStep } from "../nn/epilogue.js";
export { glu } from "../nn/glu.js";
export { Linear, linear } from "../nn/linear.js";
export { Module } from "../nn/module.js";
export { BatchNorm, type BatchNormOptions } from "../nn/norm/batch-norm.js";
export { GroupNorm } from "../nn/norm/group-norm.js";
export { LayerNorm, layerNorm, type NormOptions } from "../nn/norm/layer-norm.js";
export { AdamW, type AdamWOptions } from "../nn/optimisers/adam-w.js";
export { clipGradNorm } from "../nn/optimisers/clip.js";
export { Optimiser, type OptimiserOptions, type Update } from "../nn/optimisers/optimiser.js";
export { cosineSchedule, linearSchedule, type Schedule, type ScheduleOptions } from "../nn/optimisers/schedules.js";
export { SGD, type SGDOptions } from "../nn/optimisers/sgd.js";
export { GRU, LSTM, type RecurrentOptions } from "../nn/recurrent/layers.js";
export { Sequential, type Stage } from "../nn/sequential.js";
export type { StateDict, StateMismatch } from "../nn/state.js";
export type { Factor, Initial, LayerOptions, Weights } from "../nn/weights.js";
