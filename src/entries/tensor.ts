/// <reference lib="esnext.disposable" preserve="true" />
export type { DType, TypedArray } from "../core/dtype.js";
export { type ErrorCode, OssicleError } from "../core/errors.js";
export type { Expr } from "../core/expr.js";
export type { AxisSlice } from "../core/layout.js";
export type { Shape } from "../core/shape.js";
export { type Device, type MemoryUse, memory } from "../core/storage.js";
export { setThreads } from "../cpu/pool.js";
export { initGpu } from "../gpu/device.js";
export { concat, fuse, pad, stack, where } from "../tensor/combine.js";
export {
  type CreateOptions,
  full,
  ones,
  type TensorData,
  type TensorOptions,
  tensor,
  zeros,
} from "../tensor/create.js";
export { Generator, manualSeed, type RandomOptions, rand, randn } from "../tensor/random.js";
export { keep, scope } from "../tensor/scope.js";
export { noGrad } from "../tensor/tape.js";
export { type Axes, type ReduceOptions, Tensor } from "../tensor/tensor.js";
