/// <reference lib="esnext.disposable" preserve="true" />
export type { DType, TypedArray } from "../core/dtype.js";
export { type ErrorCode, OssicleError } from "../core/errors.js";
export type { Expr } from "../core/expr.js";
export type { AxisSlice } from "../core/layout.js";
export type { Shape } from "../core/shape.js";
export { type Device, type MemoryUse, memory } from "../core/storage.js";
export { setThreads } from "../cpu/thread-count.js";
export { initGpu } from "../gpu/device.js";
export { concat, fuse, pad, stack, tril, triu, where } from "../tensor/combine.js";
export {
  arange,
  type CreateOptions,
  eye,
  full,
  ones,
  type TensorData,
  type TensorOptions,
  tensor,
  zeros,
} from "../tensor/create.js";
export type { Ranked } from "../tensor/methods/indexing.js";
export type { Tolerance } from "../tensor/methods/reading.js";
export type { ReduceOptions, VarianceOptions } from "../tensor/methods/reductions.js";
export type { Axes } from "../tensor/methods/views.js";
export type { Nested } from "../tensor/nested.js";
export { Generator, manualSeed, type RandomOptions, rand, randn } from "../tensor/random.js";
export { keep, scope } from "../tensor/scope.js";
export { noGrad } from "../tensor/tape.js";
export { Tensor } from "../tensor/tensor.js";
