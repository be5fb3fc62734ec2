import type { Argument } from "../../gpu/argument.js";
import { setterOf } from "../../gpu/arrays.js";

/** The words of one wide number in memory. */
export const WIDE_WORDS = 3;

/**
 * Extended-range floats: as on the CPU, a probability is a mantissa with a separate exponent, so nothing underflows.
 * Here the exponent is two integers, which stay exact where a label is masked by -1e9 and the CPU falls back to
 * float64.
 */
export const WIDE = /* wgsl */ `
  // mantissa * 2^(high * LOW_RANGE + low)
  struct Wide { mantissa: f32, high: i32, low: i32 }
  const LOW_BITS = 24;
  const LOW_RANGE = 1 << LOW_BITS;
  const ZERO = Wide(0, -(1 << 29), 0);
  const ONE = Wide(1, 0, 0);

  fn normalised(x: Wide) -> Wide {
    let parts = frexp(x.mantissa);
    let low = x.low + parts.exp;
    if (x.mantissa == 0 || x.high <= ZERO.high) { return ZERO; }
    return Wide(parts.fract, x.high + (low >> LOW_BITS), low & (LOW_RANGE - 1));
  }

  fn wideExp(x: f32) -> Wide {
    if (!isLess(abs(x), 1e15)) { return ZERO; }
    let exponent = round(x * ${Math.LOG2E});
    let high = trunc(exponent / LOW_RANGE);
    // For a very large |x|, its ulp is too coarse to give a mantissa.
    let reduced = select(0, fma(exponent, ${-Math.LN2}, x), abs(x) < 1e6);
    return Wide(exp(reduced), i32(high), i32(exponent - high * LOW_RANGE));
  }

  fn wideLog(x: Wide) -> f32 {
    let exponent = f32(x.high + 1) * LOW_RANGE + f32(x.low - LOW_RANGE);
    return logarithm(x.mantissa) + exponent * ${Math.LN2};
  }

  // The first's exponent minus the second's, saturated where the difference is too large to matter.
  fn exponentGap(a: Wide, b: Wide) -> i32 { return clamp(a.high - b.high, -8, 8) * LOW_RANGE + a.low - b.low; }

  // x as an f32, divided by the unit's power of two, which must not be far below its own.
  fn relativeTo(x: Wide, unit: Wide) -> f32 {
    let gap = exponentGap(x, unit);
    return select(0, ldexp(x.mantissa, clamp(gap, -100, 100)), gap > -100);
  }

  fn plus(a: Wide, b: Wide) -> Wide {
    var sum = a;
    if (exponentGap(b, a) > 0) { sum = b; }
    sum.mantissa = relativeTo(a, sum) + relativeTo(b, sum);
    return sum;
  }

  fn times(a: Wide, b: Wide) -> Wide { return Wide(a.mantissa * b.mantissa, a.high + b.high, a.low + b.low); }
  fn over(a: Wide, b: Wide) -> Wide { return Wide(a.mantissa / b.mantissa, a.high - b.high, a.low - b.low); }`;

/**
 * From an int32 array `(item, column, word, state)`. In a kernel, `name(item, column, state)` is then a wide number,
 * and `setName` changes it.
 */
export function wideArray(words: Argument): Argument {
  const at = (word: number): string => `item, column, ${word}, state`;
  return {
    key: words.key,
    words: words.words,
    use: words.use,
    declare(name, location) {
      const setter = setterOf(name);
      const getter = /* wgsl */ `
        ${words.declare(`${name}Words`, location)}
        fn ${name}(item: i32, column: i32, state: i32) -> Wide {
          return Wide(bitcast<f32>(${name}Words(${at(0)})), ${name}Words(${at(1)}), ${name}Words(${at(2)}));
        }`;
      if (words.use?.access === "read") return getter;
      return /* wgsl */ `${getter}
        fn ${setter}(item: i32, column: i32, state: i32, x: Wide) {
          ${setter}Words(${at(0)}, bitcast<i32>(x.mantissa));
          ${setter}Words(${at(1)}, x.high);
          ${setter}Words(${at(2)}, x.low);
        }`;
    },
  };
}
