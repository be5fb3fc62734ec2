import { compute, intConstant, type Source } from "./assembler.js";
import type { Instruction } from "./instructions.js";

/** A run-time value, or a compile-time constant. */
export type IntLike = Int | number;

/** A 32-bit integer in a kernel: a size, an index, an address, or a condition. */
export class Int {
  constructor(readonly source: Source) {}

  static from(value: IntLike): Int {
    return typeof value === "number" ? new Int(intConstant(value)) : value;
  }

  add(other: IntLike): Int {
    return other === 0 ? this : this.with("i32.add", other);
  }

  sub(other: IntLike): Int {
    return this.with("i32.sub", other);
  }

  mul(other: IntLike): Int {
    return other === 1 ? this : this.with("i32.mul", other);
  }

  /** Rounds down. Neither side may be negative. */
  div(other: IntLike): Int {
    return this.with("i32.div_u", other);
  }

  ceilDiv(other: IntLike): Int {
    return this.add(other).sub(1).div(other);
  }

  rem(other: IntLike): Int {
    return this.with("i32.rem_u", other);
  }

  /** The largest multiple of `powerOfTwo` that is not above this. */
  roundDown(powerOfTwo: number): Int {
    return this.and(-powerOfTwo);
  }

  /** The quotient and remainder of `(this * factor + addend) / divisor`, right also when the product passes 32 bits. */
  mulAddDivMod(factor: Int, addend: IntLike, divisor: Int): [Int, Int] {
    const wide = (value: IntLike): Source => compute("i64", "i64.extend_i32_u", [Int.from(value).source]);
    const total = compute("i64", "i64.add", [compute("i64", "i64.mul", [wide(this), wide(factor)]), wide(addend)]);
    const quotient = new Int(compute("i32", "i32.wrap_i64", [compute("i64", "i64.div_u", [total, wide(divisor)])]));
    return [quotient, this.mul(factor).add(addend).sub(quotient.mul(divisor))];
  }

  eq(other: IntLike): Int {
    return this.with("i32.eq", other);
  }

  lt(other: IntLike): Int {
    return this.with("i32.lt_s", other);
  }

  gt(other: IntLike): Int {
    return this.with("i32.gt_s", other);
  }

  and(other: IntLike): Int {
    return this.with("i32.and", other);
  }

  or(other: IntLike): Int {
    return this.with("i32.or", other);
  }

  shiftRight(bits: IntLike): Int {
    return this.with("i32.shr_u", bits);
  }

  /** The position of the lowest bit that is set. */
  lowestBit(): Int {
    return new Int(compute("i32", "i32.ctz", [this.source]));
  }

  not(): Int {
    return new Int(compute("i32", "i32.eqz", [this.source]));
  }

  /** `this ? whenTrue : whenFalse`. */
  select(whenTrue: IntLike, whenFalse: IntLike): Int {
    return new Int(compute("i32", "select", [Int.from(whenTrue).source, Int.from(whenFalse).source, this.source]));
  }

  min(other: IntLike): Int {
    return this.lt(other).select(this, other);
  }

  max(other: IntLike): Int {
    return this.gt(other).select(this, other);
  }

  private with(instruction: Instruction, other: IntLike): Int {
    return new Int(compute("i32", instruction, [this.source, Int.from(other).source]));
  }
}

/** `a * b`, with constant folding. */
export function times(a: IntLike, b: IntLike): IntLike {
  if (a === 0 || b === 0) return 0;
  if (typeof a !== "number") return a.mul(b);
  return typeof b === "number" ? a * b : b.mul(a);
}
