/**
 * Extended-range floats, in place of log probabilities: a mantissa and a separate exponent. Nothing underflows, each
 * step rounds only in the mantissa's last place, however small the number, and a sum needs no `exp` or `log`.
 */
import type { FloatType } from "../../core/dtype.js";
import {
  exponentOf,
  flushedPowerOfTwo,
  type IntLike,
  mantissaOf,
  type Pointer,
  splitExp,
  Vector,
} from "../../cpu/wasm/index.js";

/** Below this, a logarithm's own last place is too coarse to give a mantissa. */
const COARSE_LOGARITHM = { float32: -1e6, float64: -1e12 } as const;
const LOWEST_FINITE = { float32: -3e38, float64: -1e308 } as const;

/** `mantissa * 2^exponent` in each lane. Zero has the exponent -Infinity. */
export class Wide {
  constructor(
    readonly mantissa: Vector,
    readonly exponent: Vector,
  ) {}

  static constant(type: FloatType, value: 0 | 1): Wide {
    return new Wide(Vector.splat(type, 1), Vector.splat(type, Math.log2(value)));
  }

  static exp(logarithm: Vector): Wide {
    const limit = COARSE_LOGARITHM[logarithm.type as FloatType];
    const { excess, exponent } = splitExp(logarithm.atLeast(limit));
    return new Wide(excess.add(1), logarithm.lt(limit).select(logarithm.mul(Math.LOG2E), exponent));
  }

  static select(mask: Vector, whenSet: Wide, otherwise: Wide): Wide {
    return new Wide(
      mask.select(whenSet.mantissa, otherwise.mantissa),
      mask.select(whenSet.exponent, otherwise.exponent),
    );
  }

  add(other: Wide): Wide {
    const exponent = this.exponent.atLeast(other.exponent);
    const finite = exponent.atLeast(LOWEST_FINITE[exponent.type as FloatType]);
    return new Wide(this.relativeTo(finite).add(other.relativeTo(finite)), exponent);
  }

  mul(other: Wide): Wide {
    return new Wide(this.mantissa.mul(other.mantissa), this.exponent.add(other.exponent));
  }

  /** With the mantissa back between 1 and 2. */
  normalised(): Wide {
    return new Wide(mantissaOf(this.mantissa), this.exponent.add(exponentOf(this.mantissa)));
  }

  /** As an ordinary number, in units of `2^exponent`, which must not be far below its own. */
  relativeTo(exponent: Vector): Vector {
    return this.mantissa.mul(flushedPowerOfTwo(this.exponent.sub(exponent)));
  }
}

/** An array of wide numbers: the mantissas, and `span` further on the exponents. */
export class WideArray {
  private readonly parts: readonly Pointer[];

  constructor(start: Pointer, span: IntLike) {
    this.parts = [start, start.at(span)];
  }

  load(index: IntLike, offset = 0): Wide {
    const [mantissa, exponent] = this.parts.map((part) => part.at(index).at(offset).load());
    return new Wide(mantissa, exponent);
  }

  splat(index: IntLike): Wide {
    const [mantissa, exponent] = this.parts.map((part) => part.at(index).splat());
    return new Wide(mantissa, exponent);
  }

  store(index: IntLike, { mantissa, exponent }: Wide, offset = 0): void {
    this.parts[0].at(index).at(offset).store(mantissa);
    this.parts[1].at(index).at(offset).store(exponent);
  }

  storeOne(index: IntLike, { mantissa, exponent }: Wide): void {
    this.parts[0].at(index).storeLane(mantissa);
    this.parts[1].at(index).storeLane(exponent);
  }
}
