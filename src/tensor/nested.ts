/** Between nested arrays and row-major values. */
import { invalidArgument } from "../core/errors.js";
import { formatShape, product, type Shape, shapeError } from "../core/shape.js";

/** A value, or arrays of them to any depth. */
export type Nested<Value> = Value | Nested<Value>[];

export function nest(values: ArrayLike<number>, shape: Shape, start = 0): Nested<number> {
  if (shape.length === 0) return values[start];
  const inner = shape.slice(1);
  const step = product(inner);
  return Array.from({ length: shape[0] }, (_, index) => nest(values, inner, start + index * step));
}

export function unnest(data: unknown): { values: number[]; shape: Shape; isBool: boolean } {
  const shape: number[] = [];
  for (let level = data; isList(level); level = level[0]) shape.push(level.length);
  const values: number[] = [];
  let numbers = 0;

  function visit(item: unknown, axis: number): void {
    if (isList(item) ? item.length !== shape[axis] : axis < shape.length) {
      throw shapeError("tensor", `the nested arrays start as shape ${formatShape(shape)}, but differ in length later`);
    }
    if (isList(item)) {
      for (let index = 0; index < item.length; index++) visit(item[index], axis + 1);
    } else if (typeof item === "number" || typeof item === "boolean") {
      values.push(Number(item));
      if (typeof item === "number") numbers++;
    } else {
      throw invalidArgument("tensor: each element", "a number or a boolean", item);
    }
  }

  visit(data, 0);
  return { values, shape, isBool: numbers === 0 && values.length > 0 };
}

export const isList = (value: unknown): value is ArrayLike<unknown> =>
  Array.isArray(value) || ArrayBuffer.isView(value);
