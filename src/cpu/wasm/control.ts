import { declare, emit, NO_RESULT } from "./assembler.js";
import { Int, type IntLike } from "./int.js";
import { Vector } from "./vector.js";

/** A value that can be assigned. Using it reads what it holds at that point of the kernel. */
export type Variable<Value> = Value & { set(value: Value): void };

export function variable(initial: IntLike): Variable<Int>;
export function variable(initial: Vector): Variable<Vector>;
export function variable(initial: IntLike | Vector): Variable<Int> | Variable<Vector> {
  if (initial instanceof Vector) {
    const { source, assign } = declare("v128", initial.source);
    return Object.assign(new Vector(initial.type, source), { set: (value: Vector) => assign(value.source) });
  }
  const { source, assign } = declare("i32", Int.from(initial).source);
  return Object.assign(new Int(source), { set: (value: Int) => assign(value.source) });
}

/** `if (condition) body(); else otherwise();` */
export function when(condition: Int, body: () => void, otherwise?: () => void): void {
  emit("if", [condition.source], NO_RESULT);
  body();
  if (otherwise) {
    emit("else");
    otherwise();
  }
  emit("end");
}

/** `while (condition()) body();` */
export function repeatWhile(condition: () => Int, body: () => void): void {
  when(condition(), () => {
    emit("loop", [], NO_RESULT);
    body();
    emit("br_if", [condition().source], [0]);
    emit("end");
  });
}

/** `for (index = start; index < end; index += step) body(index);` */
export function range(start: IntLike, end: IntLike, step: IntLike, body: (index: Int) => void): void {
  const index = variable(start);
  repeatWhile(
    () => index.lt(end),
    () => {
      body(index);
      index.set(index.add(step));
    },
  );
}

/** `for (index = 0; index < count; index++) body(index);` */
export function repeat(count: IntLike, body: (index: Int) => void): void {
  range(0, count, 1, body);
}

/** Cuts `count` into blocks of `size`, of which the last may be shorter. */
export function eachBlock(count: Int, size: IntLike, body: (start: Int, length: Int) => void): void {
  range(0, count, size, (start) => body(start, count.sub(start).min(size)));
}

/** A compile-time loop: its body is emitted `count` times. */
export function unrolled<Result>(count: number, body: (index: number) => Result): Result[] {
  return Array.from({ length: count }, (_, index) => body(index));
}

/** The position of the `flat`th element of a row-major `shape`. */
export function unravel(flat: Int, shape: readonly Int[]): Int[] {
  const position: Int[] = [];
  let rest = flat;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    position[axis] = axis === 0 ? rest : rest.rem(shape[axis]);
    if (axis > 0) rest = rest.div(shape[axis]);
  }
  return position;
}

/** Covers `total`, a multiple of `min`, with groups of `max` and then of `min`. */
export function inGroups(total: Int, max: number, min: number, body: (first: Int, count: number) => void): void {
  const inFullGroups = total.roundDown(max);
  range(0, inFullGroups, max, (first) => body(first, max));
  if (min < max) range(inFullGroups, total, min, (first) => body(first, min));
}
