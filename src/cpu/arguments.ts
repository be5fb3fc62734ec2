/**
 * Kernel arguments. Each kind says what it writes into the heap for one launch, which compile-time constants it
 * specialises the kernel by, and what traced value the kernel's body gets for it.
 */
import { type ComputeType, DTYPES, type DType } from "../core/dtype.js";
import type { Formula } from "../core/formula.js";
import { roundUp, type Shape } from "../core/shape.js";
import { axisLast, mergedLeading, type View } from "../core/view.js";
import type { Address } from "./heap.js";
import { addressOf, temporary } from "./storage.js";
import { simdDialect } from "./wasm/dialect.js";
import { type Int, type IntLike, Pointer, type Row, type Vector } from "./wasm/index.js";

/** A compile-time constant that selects a kernel's variant. */
export type VariantKey = string | number | boolean | undefined;

export interface ArgumentWriter {
  /** How many threads can work on this launch at once. */
  readonly threads: number;
  specialise(value: VariantKey): void;
  int(value: number): void;
  /** It is read as an integer. */
  address(value: Address): void;
  scalar(type: ComputeType, value: number): void;
}

/** Reads back, inside the kernel, what was written, in the same order. */
export interface ArgumentReader {
  /** Below `threads`, and different for threads that work at once. */
  readonly threadIndex: Int;
  int(): Int;
  scalar(type: ComputeType): Vector;
}

export interface Argument<Traced> {
  write(writer: ArgumentWriter): void;
  read(reader: ArgumentReader): Traced;
}

/** A strided array inside a kernel. */
export class Grid {
  constructor(
    readonly start: Pointer,
    readonly strides: readonly IntLike[],
  ) {}

  get dtype(): DType {
    return this.start.dtype;
  }

  /** The element at an index for each of the first axes. */
  at(...position: IntLike[]): Pointer {
    return position.reduce<Pointer>((pointer, index, axis) => pointer.at(index, this.strides[axis]), this.start);
  }

  /** The last axis, from the element at `position` on. */
  row(...position: IntLike[]): Row {
    return { start: this.at(...position), stride: this.strides[this.strides.length - 1] };
  }

  /** The axes that are left once the first ones are fixed. */
  sub(...position: IntLike[]): Grid {
    return new Grid(this.at(...position), this.strides.slice(position.length));
  }

  /** The same axes, from the element at `position` on. */
  from(...position: IntLike[]): Grid {
    return new Grid(this.at(...position), this.strides);
  }

  transposed(): Grid {
    return new Grid(this.start, this.strides.toReversed());
  }
}

class GridArgument implements Argument<Grid> {
  constructor(
    private readonly address: Address,
    private readonly dtype: DType,
    private readonly strides: readonly number[],
    private readonly innerAxes: number,
  ) {}

  write(writer: ArgumentWriter): void {
    writer.specialise(this.dtype);
    writer.specialise(this.strides.length);
    writer.address(this.address);
    for (let axis = 0; axis < this.strides.length; axis++) {
      const isConstant = this.isConstant(axis);
      writer.specialise(isConstant && this.strides[axis]);
      if (!isConstant) writer.int(this.strides[axis]);
    }
  }

  read(reader: ArgumentReader): Grid {
    const start = new Pointer(this.dtype, reader.int());
    return new Grid(
      start,
      this.strides.map((stride, axis) => (this.isConstant(axis) ? stride : reader.int())),
    );
  }

  private isConstant(axis: number): boolean {
    return axis >= this.strides.length - this.innerAxes && Math.abs(this.strides[axis]) <= 1;
  }
}

/** A view. In its last `innerAxes`, a stride of 0, 1 or -1 is a compile-time constant, and a plain number in the body. */
export function grid(view: View, innerAxes = 1): Argument<Grid> {
  return new GridArgument(addressOf(view), view.dtype, view.layout.strides, innerAxes);
}

/** Views of one shape, for a kernel that works on each row along `axis` by itself. `rows` is the other axes, merged. */
export function alongRows(
  views: readonly View[],
  axis: number,
): { grids: Argument<Grid>[]; rows: Shape; width: number } {
  const arranged = mergedLeading(
    views.map((view) => axisLast(view, axis)),
    1,
  );
  const rows = arranged[0].layout.shape.slice(0, -1);
  return { grids: arranged.map((view) => grid(view)), rows, width: views[0].layout.shape[axis] };
}

class PointerArgument implements Argument<Pointer> {
  constructor(private readonly view: View) {}

  write(writer: ArgumentWriter): void {
    writer.specialise(this.view.dtype);
    writer.address(addressOf(this.view));
  }

  read(reader: ArgumentReader): Pointer {
    return new Pointer(this.view.dtype, reader.int());
  }
}

/** A view's first element. */
export function pointer(view: View): Argument<Pointer> {
  return new PointerArgument(view);
}

/** A compile-time constant. Each value compiles a variant, so there must be few. */
export function fixed(value: number): Argument<number> {
  return { write: (writer) => writer.specialise(value), read: () => value };
}

/** A number, in every lane. */
export function scalar(type: ComputeType, value: number): Argument<Vector> {
  return {
    write(writer) {
      writer.specialise(type);
      writer.scalar(type, value);
    },
    read: (reader) => reader.scalar(type),
  };
}

/** A formula inside a kernel. It asks only for the inputs that it uses. */
export type VectorFunction = (input: (index: number) => Vector) => Vector;

class FormulaArgument implements Argument<VectorFunction> {
  constructor(
    private readonly formula: Formula,
    private readonly type: ComputeType,
  ) {}

  write(writer: ArgumentWriter): void {
    writer.specialise(this.type);
    writer.specialise(this.formula.key);
    for (const constant of this.formula.constants) writer.scalar(this.type, constant);
  }

  read(reader: ArgumentReader): VectorFunction {
    const constants = this.formula.constants.map(() => reader.scalar(this.type));
    return (input) => this.formula.evaluate(simdDialect(this.type), input, constants);
  }
}

export function vectorised(formula: Formula, type: ComputeType): Argument<VectorFunction> {
  return new FormulaArgument(formula, type);
}

/** Per-thread scratch of `count` elements. */
export function scratch(dtype: DType, count: number): Argument<Pointer> {
  const stride = roundUp(count, 64 / DTYPES[dtype].bytes);
  return {
    write(writer) {
      writer.specialise(dtype);
      writer.address(addressOf(temporary(dtype, [writer.threads, stride])));
      writer.int(stride);
    },
    read: (reader) => new Pointer(dtype, reader.int()).at(reader.threadIndex, reader.int()),
  };
}
