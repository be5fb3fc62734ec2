import { ALL_DTYPES, DTYPES, type DType, type TypedArray } from "../core/dtype.js";
import { checkChoice, checkOptions, invalidArgument } from "../core/errors.js";
import { Formula } from "../core/formula.js";
import { checkShape, type Shape } from "../core/shape.js";
import type { Device } from "../core/storage.js";
import { allocateOnCpu, elementsOf, TYPED_ARRAYS } from "../cpu/storage.js";
import { map } from "../ops/map/map.js";
import { type Nested, unnest } from "./nested.js";
import { scope } from "./scope.js";
import { apply, Tensor } from "./tensor.js";

export interface CreateOptions {
  /** float32, unless the data says otherwise. */
  dtype?: DType;
  device?: Device;
  requiresGrad?: boolean;
}

export interface TensorOptions extends CreateOptions {
  /** The shape to give the data, in row-major order. */
  shape?: Shape;
}

export const CREATE_OPTIONS = ["dtype", "device", "requiresGrad"];

export type TensorData = Nested<number | boolean | TypedArray>;

/**
 * A tensor holding a copy of a number, nested arrays or a typed array. A typed array keeps its element type.
 *
 * @example
 * tensor([[1, 2], [3, 4]]);
 * tensor(new Float32Array(6), { shape: [2, 3] });
 */
export function tensor(data: TensorData, options: TensorOptions = {}): Tensor {
  checkOptions("tensor", options, ["shape", ...CREATE_OPTIONS]);
  const ownType = (["float32", "float64", "int32", "uint8"] as const).find(
    (type) => data instanceof TYPED_ARRAYS[type],
  );
  const { values, shape, isBool } = ownType
    ? { values: data as TypedArray, shape: [(data as TypedArray).length], isBool: false }
    : unnest(data);
  const dtype = options.dtype ?? ownType ?? (isBool ? "bool" : "float32");
  return created("tensor", { ...options, dtype }, () => {
    const exactType = dtype === "bool" || DTYPES[dtype].bytes === 2 ? "float64" : dtype;
    const source = new Tensor(allocateOnCpu({ shape, dtype: ownType ?? exactType }));
    elementsOf(source).set(values);
    return source.cast(dtype).reshape(options.shape ?? shape);
  });
}

/**
 * A tensor with one value everywhere.
 *
 * @example
 * full([2, 3], 0.5);
 */
export function full(shape: Shape, value: number, options: CreateOptions = {}): Tensor {
  if (typeof value !== "number") throw invalidArgument("full: the value", "a number", value);
  return filled("full", shape, value, options);
}

/**
 * A tensor of zeros.
 *
 * @example
 * zeros([2, 3], { dtype: "int32" });
 */
export function zeros(shape: Shape, options?: CreateOptions): Tensor {
  return filled("zeros", shape, 0, options);
}

/**
 * A tensor of ones.
 *
 * @example
 * ones([4], { requiresGrad: true });
 */
export function ones(shape: Shape, options?: CreateOptions): Tensor {
  return filled("ones", shape, 1, options);
}

function filled(operation: string, shape: Shape, value: number, options: CreateOptions = {}): Tensor {
  checkShape(operation, shape);
  checkOptions(operation, options, CREATE_OPTIONS);
  const formula = Formula.constant(value);
  return created(operation, options, (dtype) => apply(map, [], { formula, shape: [...shape], dtype })[0]);
}

/** Checks the options that every new tensor takes, and applies them to what `make` gives on the CPU. */
export function created(
  operation: string,
  { dtype = "float32", device = "cpu", requiresGrad = false }: CreateOptions,
  make: (dtype: DType) => Tensor,
): Tensor {
  checkChoice(`${operation}: the dtype`, dtype, ALL_DTYPES);
  checkChoice(`${operation}: the device`, device, ["cpu", "gpu"]);
  return scope(() => {
    const result = device === "gpu" ? make(dtype).toGpu() : make(dtype);
    result.requiresGrad = requiresGrad;
    return result;
  });
}
