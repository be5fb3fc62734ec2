import { OssicleError } from "./errors.js";

/** The element types of a tensor. */
export type DType = "float32" | "float64" | "float16" | "bfloat16" | "int32" | "uint8" | "bool";

/** The types that arithmetic runs in. The narrower dtypes are only a way to store values. */
export type ComputeType = "float32" | "float64" | "int32";

export type FloatType = "float32" | "float64";

/** What a tensor's values are read into. */
export type TypedArray = Float32Array | Float64Array | Int32Array | Uint8Array;

interface Traits {
  readonly bytes: number;
  readonly computesIn: ComputeType;
  /** Mixing kinds gives the later of bool, integer and float. */
  readonly kind: Kind;
}

enum Kind {
  Bool,
  Integer,
  Float,
}

export const DTYPES: Readonly<Record<DType, Traits>> = {
  float32: { bytes: 4, computesIn: "float32", kind: Kind.Float },
  float64: { bytes: 8, computesIn: "float64", kind: Kind.Float },
  float16: { bytes: 2, computesIn: "float32", kind: Kind.Float },
  bfloat16: { bytes: 2, computesIn: "float32", kind: Kind.Float },
  int32: { bytes: 4, computesIn: "int32", kind: Kind.Integer },
  uint8: { bytes: 1, computesIn: "int32", kind: Kind.Integer },
  bool: { bytes: 1, computesIn: "int32", kind: Kind.Bool },
};

export const ALL_DTYPES = Object.keys(DTYPES) as readonly DType[];

export function isFloat(dtype: DType): boolean {
  return DTYPES[dtype].kind === Kind.Float;
}

const INTEGER_RANGES: Partial<Record<DType, readonly [number, number]>> = {
  int32: [-(2 ** 31), 2 ** 31 - 1],
  uint8: [0, 255],
};

/** Throws at a number that an integer dtype would wrap. A fraction is allowed, and truncated. */
export function checkRepresentable(operation: string, values: Iterable<number>, dtype: DType): void {
  const range = INTEGER_RANGES[dtype];
  if (!range) return;
  for (const value of values) {
    if (value > range[0] - 1 && value < range[1] + 1) continue;
    throw new OssicleError(
      "DTYPE_MISMATCH",
      `${operation}: ${value} does not fit ${dtype}, which holds ${range.join(" to ")}.`,
    );
  }
}

/** Type promotion, by PyTorch's rules. */
export function promote(a: DType, b: DType): DType {
  if (a === b) return a;
  const [first, second] = [DTYPES[a], DTYPES[b]];
  if (first.kind !== second.kind) return first.kind > second.kind ? a : b;
  if (first.bytes === second.bytes) return "float32"; // Neither 16-bit float holds the other.
  return first.bytes > second.bytes ? a : b;
}

/** The float type to do arithmetic on `dtype` in, where narrower values would overflow or underflow. */
export function workingFloat(dtype: DType): FloatType {
  return dtype === "float64" ? "float64" : "float32";
}

/** How a model holds its weights, and multiplies by them. "auto" is the fastest way that is as exact as float16. */
export type Precision = "auto" | "float32" | "int8";

export const PRECISIONS: readonly Precision[] = ["auto", "float32", "int8"];
