import { checkChoice, checkInteger, checkOptions } from "../core/checks.js";
import { ALL_DTYPES, checkRepresentable, DTYPES, type DType, type TypedArray } from "../core/dtype.js";
import { invalidArgument } from "../core/errors.js";
import { Formula } from "../core/formula.js";
import { rowMajor } from "../core/layout.js";
import { ceilDiv, checkShape, type Shape } from "../core/shape.js";
import { DEVICES, type Device } from "../core/storage.js";
import { allocateOnCpu, elementsOf, TYPED_ARRAYS } from "../cpu/storage.js";
import { iota } from "../ops/iota.js";
import { map } from "../ops/map/map.js";
import { type Nested, unnest } from "./nested.js";
import { scope } from "./scope.js";
import { apply, Tensor } from "./tensor.js";

/** What every new tensor takes. */
export interface CreateOptions {
  /** float32, unless the data says otherwise. */
  dtype?: DType;
  device?: Device;
  requiresGrad?: boolean;
}

/** The options of `tensor`. */
export interface TensorOptions extends CreateOptions {
  /** The shape to give the data, in row-major order. */
  shape?: Shape;
}

export const CREATE_OPTIONS = ["dtype", "device", "requiresGrad"];

type Range = [end: number] | [start: number, end: number] | [start: number, end: number, step: number];

/** What `tensor` takes. */
export type TensorData = Nested<number | boolean | TypedArray>;

/**
 * A tensor holding a copy of a number, nested arrays or a typed array. A typed array keeps its element type.
 *
 * @example
 * tensor([[1, 2], [3, 4]]).shape; // [2, 2]
 * tensor(Int32Array.of(1, 2), { shape: [2, 1] }); // [[1], [2]]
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
  return createTensor("tensor", { ...options, dtype }, (_, device) => {
    if (dtype !== ownType) checkRepresentable("tensor", values, dtype);
    const exactType = dtype === "bool" || DTYPES[dtype].bytes === 2 ? "float64" : dtype;
    const source = new Tensor(allocateOnCpu({ shape, dtype: ownType ?? exactType }));
    elementsOf(source).set(values);
    return source
      .cast(dtype)
      .reshape(options.shape ?? shape)
      .on(device);
  });
}

/**
 * A tensor with one value everywhere.
 *
 * @example
 * full([2], 0.5); // [0.5, 0.5]
 */
export function full(shape: Shape, value: number, options: CreateOptions = {}): Tensor {
  if (typeof value !== "number") throw invalidArgument("full: the value", "a number", value);
  return filled("full", shape, value, options);
}

/**
 * A tensor of zeros.
 *
 * @example
 * zeros([1, 2], { dtype: "int32" }); // [[0, 0]]
 */
export function zeros(shape: Shape, options?: CreateOptions): Tensor {
  return filled("zeros", shape, 0, options);
}

/**
 * A tensor of ones.
 *
 * @example
 * ones([2], { requiresGrad: true }); // [1, 1]
 */
export function ones(shape: Shape, options?: CreateOptions): Tensor {
  return filled("ones", shape, 1, options);
}

/**
 * The numbers from `start` (0 by default) up to but not including `end`, `step` (1 by default) apart. Like any new
 * tensor it is float32, unless the options say otherwise.
 *
 * @example
 * arange(3, { dtype: "int32" }); // [0, 1, 2]
 * arange(1, 0, -0.25); // [1, 0.75, 0.5, 0.25]
 */
export function arange(...parameters: [...range: Range, options?: CreateOptions]): Tensor {
  const options = (typeof parameters.at(-1) === "number" ? undefined : parameters.pop()) ?? {};
  checkOptions("arange", options as CreateOptions, CREATE_OPTIONS);
  const range = parameters as Range;
  const [start, end, step = 1] = range.length === 1 ? [0, range[0]] : range;
  if (range.length > 3 || ![start, end, step].every(Number.isFinite) || step === 0) {
    throw invalidArgument("arange: the range", "[end] or [start, end, step] in finite numbers, step not 0", range);
  }
  const formula = Formula.trace(1, (index) => index.mul(step).add(start));
  return createTensor("arange", options as CreateOptions, (dtype, device) => {
    const count = Math.max(ceilDiv(end - start, step), 0);
    if (count > 0) checkRepresentable("arange", [start, start + (count - 1) * step], dtype);
    // In float64, so that every value is the nearest that its dtype has.
    const indices = apply(iota, [], rowMajor([count]));
    return apply(map, indices, { formula, dtype: "float64" })[0].cast(dtype).on(device);
  });
}

/**
 * A matrix with ones on its diagonal and zeros elsewhere. It is square unless `columns` is given.
 *
 * @example
 * eye(2); // [[1, 0], [0, 1]]
 * eye(1, 2, { dtype: "int32" }); // [[1, 0]]
 */
export function eye(rows: number, columns?: number | CreateOptions, options: CreateOptions = {}): Tensor {
  if (typeof columns !== "number") return eye(rows, rows, columns ?? options);
  checkShape("eye", [rows, columns]);
  checkOptions("eye", options, CREATE_OPTIONS);
  return createTensor("eye", options, (dtype, device) => offsetsFromDiagonal(rows, columns, device).eq(0).cast(dtype));
}

/** Column index minus row index, as an int32 Toeplitz view that stores only one row and one column. */
export function offsetsFromDiagonal(rows: number, columns: number, device: Device): Tensor {
  if (rows * columns === 0) return zeros([rows, columns], { dtype: "int32", device });
  return scope(() =>
    arange(1 - rows, columns, { dtype: "int32", device })
      .unfold(0, columns, 1)
      .flip(0),
  );
}

function filled(operation: string, shape: Shape, value: number, options: CreateOptions = {}): Tensor {
  checkShape(operation, shape);
  checkOptions(operation, options, CREATE_OPTIONS);
  checkRepresentable(operation, [value], options.dtype ?? "float32");
  const formula = Formula.constant(value);
  return createTensor(
    operation,
    options,
    (dtype, device) => apply(map, [], { formula, shape: [...shape], dtype }, device)[0],
  );
}

/** Checks the options that every new tensor takes, and applies them to what `make` gives. */
export function createTensor(
  operation: string,
  { dtype = "float32", device = "cpu", requiresGrad = false }: CreateOptions,
  make: (dtype: DType, device: Device) => Tensor,
): Tensor {
  checkChoice(`${operation}: the dtype`, dtype, ALL_DTYPES);
  checkChoice(`${operation}: the device`, device, DEVICES);
  return scope(() => {
    const result = make(dtype, device);
    result.requiresGrad = requiresGrad;
    return result;
  });
}

/** A list of indices as int32, checked so that none is silently rounded. A tensor stays as it is. */
export function indicesFrom(subject: string, indices: Tensor | readonly number[], device?: Device): Tensor {
  if (indices instanceof Tensor) return indices;
  if (!Array.isArray(indices)) throw invalidArgument(subject, "a tensor or a list", indices);
  for (const index of indices.flat(Infinity)) checkInteger(`${subject}: each`, index, -(2 ** 31), 2 ** 31 - 1);
  return tensor([...indices], { dtype: "int32", device });
}
