import type { ComputeType } from "../core/dtype.js";

/** Several invocations can change one word only through atomics. Each kind of access includes those before it. */
export const ACCESSES = ["read", "write", "atomic"] as const;
export type Access = (typeof ACCESSES)[number];

/** A kernel argument. The WGSL refers to it by the name that it is passed under. */
export interface Argument {
  /** Its part of the pipeline cache key: all that `declare` depends on. Sizes and values stay out of it. */
  readonly key: string;
  /** Its uniforms: the 32-bit words that change from call to call. */
  readonly words: readonly number[];
  readonly use?: { readonly buffer: GPUBuffer; readonly access: Access };
  declare(name: string, location: ShaderLocation): string;
}

/** Where a shader finds an argument's parts. */
export interface ShaderLocation {
  /** An `i32` expression for one of its words. */
  word(index: number): string;
  /** The variable for its buffer: an array of `u32`, which are atomic if any argument needs them to be. */
  readonly memory: string;
  readonly isAtomic: boolean;
}

export type WgslType = "f32" | "i32";

/** float64 never reaches the GPU. */
export const wgslType = (type: ComputeType): WgslType => (type === "int32" ? "i32" : "f32");

const scratch = new DataView(new ArrayBuffer(4));

/** A number's bits in a type. */
export function wordOf(type: WgslType, value: number): number {
  if (type === "i32") return value | 0;
  scratch.setFloat32(0, value);
  return scratch.getInt32(0);
}

/** In a kernel, `name()` gives the number as an `f32`. */
export function floatScalar(value: number): Argument {
  return {
    key: "real",
    words: [wordOf("f32", value)],
    declare: (name, { word }) => `fn ${name}() -> f32 { return bitcast<f32>(${word(0)}); }`,
  };
}

/** In a kernel, `name` is the type. */
export function alias(type: WgslType): Argument {
  return { key: type, words: [], declare: (name) => `alias ${name} = ${type};` };
}
