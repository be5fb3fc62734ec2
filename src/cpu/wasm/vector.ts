import type { ComputeType } from "../../core/dtype.js";
import { compute, intConstant, type Source, vectorConstant } from "./assembler.js";
import type { Instruction } from "./instructions.js";
import { Int } from "./int.js";

export type VectorLike = Vector | number;

export const VECTOR_BYTES = 16;
export const LANES = { float32: 4, float64: 2, int32: 4 } as const;

const PREFIXES = { float32: "f32x4", float64: "f64x2", int32: "i32x4" } as const;
const ARRAYS = { float32: Float32Array, float64: Float64Array, int32: Int32Array } as const;
const INTEGER_MNEMONICS: Readonly<Record<string, string>> = {
  lt: "lt_s",
  le: "le_s",
  pmin: "min_s",
  pmax: "max_s",
};

/** 128 bits of lanes in a kernel. A comparison gives a mask: all ones in the lanes where it holds. */
export class Vector {
  constructor(
    readonly type: ComputeType,
    readonly source: Source,
  ) {}

  static of(type: ComputeType, lanes: readonly number[]): Vector {
    return new Vector(type, vectorConstant(ARRAYS[type].from(lanes)));
  }

  static splat(type: ComputeType, value: number): Vector {
    return Vector.of(type, new Array(LANES[type]).fill(value));
  }

  static fromInt(value: Int): Vector {
    return new Vector("int32", compute("v128", "i32x4.splat", [value.source]));
  }

  get lanes(): number {
    return LANES[this.type];
  }

  add(other: VectorLike): Vector {
    return this.laneWise("add", other);
  }

  sub(other: VectorLike): Vector {
    return this.laneWise("sub", other);
  }

  mul(other: VectorLike): Vector {
    return this.laneWise("mul", other);
  }

  div(other: VectorLike): Vector {
    return this.laneWise("div", other);
  }

  neg(): Vector {
    return this.laneWise("neg");
  }

  abs(): Vector {
    return this.laneWise("abs");
  }

  square(): Vector {
    return this.mul(this);
  }

  sqrt(): Vector {
    return this.laneWise("sqrt");
  }

  /** To the nearest whole number, ties to even. */
  round(): Vector {
    return this.type === "int32" ? this : this.laneWise("nearest");
  }

  floor(): Vector {
    return this.type === "int32" ? this : this.laneWise("floor");
  }

  /** NaN if either is, and this of two zeros. wasm's own orders the zeros, at eight instructions on x86. */
  min(other: VectorLike): Vector {
    return this.atMost(other).or(this.like(other).isNaN());
  }

  max(other: VectorLike): Vector {
    return this.atLeast(other).or(this.like(other).isNaN());
  }

  /** `limit < this ? limit : this`, so a NaN in this stays and one in the limit is ignored. */
  atMost(limit: VectorLike): Vector {
    return this.laneWise("pmin", limit);
  }

  atLeast(limit: VectorLike): Vector {
    return this.laneWise("pmax", limit);
  }

  eq(other: VectorLike): Vector {
    return this.laneWise("eq", other);
  }

  lt(other: VectorLike): Vector {
    return this.laneWise("lt", other);
  }

  le(other: VectorLike): Vector {
    return this.laneWise("le", other);
  }

  gt(other: VectorLike): Vector {
    return this.like(other).lt(this);
  }

  isNaN(): Vector {
    return this.laneWise("ne", this);
  }

  and(other: VectorLike): Vector {
    return this.apply("v128.and", this.like(other).source);
  }

  or(other: VectorLike): Vector {
    return this.apply("v128.or", this.like(other).source);
  }

  xor(other: VectorLike): Vector {
    return this.apply("v128.xor", this.like(other).source);
  }

  not(): Vector {
    return this.apply("v128.not");
  }

  /** Shifts each lane's bits, whatever they stand for. */
  shiftLeft(bits: number): Vector {
    return this.apply(this.lanes === 2 ? "i64x2.shl" : "i32x4.shl", intConstant(bits));
  }

  shiftRight(bits: number): Vector {
    return this.apply(this.lanes === 2 ? "i64x2.shr_u" : "i32x4.shr_u", intConstant(bits));
  }

  /** For a mask: `whenSet` in its lanes, and `otherwise` in the rest. */
  select(whenSet: Vector, otherwise: VectorLike): Vector {
    return whenSet.apply("v128.bitselect", whenSet.like(otherwise).source, this.source);
  }

  /** Whether any bit is set. */
  any(): Int {
    return new Int(compute("i32", "v128.any_true", [this.source]));
  }

  /** For a mask of four lanes: one bit for each. */
  laneBits(): Int {
    return new Int(compute("i32", "i32x4.bitmask", [this.source]));
  }

  /** The same bits, as lanes of another type. */
  bitsAs(type: ComputeType): Vector {
    return new Vector(type, this.source);
  }

  /** The first 32 bits. */
  firstInt(): Int {
    return new Int(compute("i32", "i32x4.extract_lane", [this.source], [0]));
  }

  /** Picks equal parts by index from this followed by `other`: four indices pick 32-bit parts, two pick halves. */
  shuffle(parts: readonly number[], other: Vector = this): Vector {
    const width = VECTOR_BYTES / parts.length;
    const bytes = parts.flatMap((part) => Array.from({ length: width }, (_, byte) => part * width + byte));
    return new Vector(this.type, compute("v128", "i8x16.shuffle", [this.source, other.source], bytes));
  }

  /** A horizontal reduction. With a commutative `combine`, every lane ends up holding the result. */
  acrossLanes(combine: (a: Vector, b: Vector) => Vector): Vector {
    const pairs = this.lanes === 4 ? combine(this, this.shuffle([1, 0, 3, 2])) : this;
    return combine(pairs, pairs.shuffle([1, 0]));
  }

  /** Any instruction whose first operand is this, for those that have no method. */
  apply(instruction: Instruction, ...others: Source[]): Vector {
    return new Vector(this.type, compute("v128", instruction, [this.source, ...others]));
  }

  /** A number as a vector of this type. */
  like(value: VectorLike): Vector {
    return typeof value === "number" ? Vector.splat(this.type, value) : value;
  }

  private laneWise(operation: string, ...others: VectorLike[]): Vector {
    const mnemonic = (this.type === "int32" && INTEGER_MNEMONICS[operation]) || operation;
    const instruction = `${PREFIXES[this.type]}.${mnemonic}` as Instruction;
    return this.apply(instruction, ...others.map((other) => this.like(other).source));
  }
}

/** An in-register transpose of 2, 4, 8 or 16 vectors that each hold as many equal parts. */
export function transpose(rows: readonly Vector[]): readonly Vector[] {
  const size = rows.length;
  const interleaving = (first: number): number[] => rows.map((_, part) => first + (part >> 1) + (part % 2) * size);
  // Each round moves one bit of a part's column number into its row number, and one the other way.
  let result = rows;
  for (let span = 1; span < size; span *= 2) {
    result = result.map((_, row, all) =>
      all[row >> 1].shuffle(interleaving((row % 2) * (size / 2)), all[(row >> 1) + size / 2]),
    );
  }
  return result;
}
