import { checkInteger } from "./checks.js";
import { counted, describe, invalidArgument, OssicleError } from "./errors.js";

/** The length of each axis. */
export type Shape = readonly number[];

export function product(shape: Shape): number {
  let count = 1;
  for (let axis = 0; axis < shape.length; axis++) count *= shape[axis];
  return count;
}

export function ceilDiv(count: number, size: number): number {
  return Math.ceil(count / size);
}

export function roundUp(count: number, multiple: number): number {
  return ceilDiv(count, multiple) * multiple;
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(", ")}]`;
}

export function shapeError(operation: string, problem: string): OssicleError {
  return new OssicleError("SHAPE_MISMATCH", `${operation}: ${problem}.`);
}

export function checkShape(operation: string, shape: Shape): void {
  if (!Array.isArray(shape) || !shape.every((size) => Number.isInteger(size) && size >= 0)) {
    throw invalidArgument(`${operation}: the shape`, "an array of whole numbers, none negative", shape);
  }
}

export function allAxes(rank: number): number[] {
  const axes: number[] = [];
  for (let axis = 0; axis < rank; axis++) axes.push(axis);
  return axes;
}

/** Counts a negative axis from the end. */
export function resolveAxis(operation: string, axis: number, rank: number): number {
  if (Number.isInteger(axis) && axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  if (typeof axis !== "number") throw invalidArgument(`${operation}: an axis`, "a number", axis);
  throw shapeError(operation, `a tensor of rank ${rank} has no axis ${describe(axis)}`);
}

/** The distinct axes named by one number, a list, or (for all of them) nothing. Rank 0 allows 0 and -1. */
export function resolveAxes(operation: string, axes: number | readonly number[] | undefined, rank: number): number[] {
  if (axes === undefined) return allAxes(rank);
  if (rank === 0) return resolveAxes(operation, axes, 1).slice(1);
  if (!Array.isArray(axes)) return [resolveAxis(operation, axes as number, rank)];
  const resolved = axes.map((axis) => resolveAxis(operation, axis, rank));
  if (new Set(resolved).size < resolved.length) throw shapeError(operation, `${describe(axes)} names an axis twice`);
  return resolved;
}

/** The shape that both broadcast to, by NumPy's rules. */
export function broadcastShapes(operation: string, a: Shape, b: Shape): Shape {
  if (a.length === 0 || sameShape(a, b)) return b;
  const [longer, shorter] = a.length >= b.length ? [a, b] : [b, a];
  const missing = longer.length - shorter.length;
  return longer.map((size, axis) => {
    const other = axis < missing ? 1 : shorter[axis - missing];
    if (size === other || other === 1) return size;
    if (size === 1) return other;
    throw shapeError(operation, `shapes ${formatShape(a)} and ${formatShape(b)} cannot be broadcast together`);
  });
}

/** Checks an option that gives each item of a batch its valid part of an axis of `size`. The default is all of it. */
export function checkLengths(
  operation: string,
  option: string,
  given: readonly number[] | undefined,
  batch: number,
  size: number,
): number[] {
  const lengths = given ?? new Array(batch).fill(size);
  if (lengths.length !== batch)
    throw invalidArgument(`${operation}: ${option}`, `an array of ${counted(batch, "number")}`, lengths);
  return Array.from(lengths, (length, item) => {
    checkInteger(`${operation}: the length of item ${item} in ${option}`, length, 0, size);
    return length;
  });
}
