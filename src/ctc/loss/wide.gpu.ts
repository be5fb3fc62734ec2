import type { Argument } from "../../gpu/argument.js";
import { setterOf } from "../../gpu/arrays.js";

/** The words of one wide number in memory. */
export const WIDE_WORDS = 3;

/**
 * As on the CPU, probabilities are a mantissa and an exponent of their own, so nothing underflows. Here the exponent is
 * two integers, which stay exact where a label is masked by -1e9 and the CPU turns to float64.
 */
export const WIDE = /* wgsl */ `
  // mantissa * 2^(coarse * FINE_RANGE + fine)
  struct Wide { mantissa: f32, coarse: i32, fine: i32 }
  const FINE_BITS = 24;
  const FINE_RANGE = 1 << FINE_BITS;
  const ZERO = Wide(0, -(1 << 29), 0);
  const ONE = Wide(1, 0, 0);

  fn normalised(x: Wide) -> Wide {
    let parts = frexp(x.mantissa);
    let fine = x.fine + parts.exp;
    if (x.mantissa == 0 || x.coarse <= ZERO.coarse) { return ZERO; }
    return Wide(parts.fract, x.coarse + (fine >> FINE_BITS), fine & (FINE_RANGE - 1));
  }

  fn wideExp(x: f32) -> Wide {
    if (!isLess(abs(x), 1e15)) { return ZERO; }
    let exponent = round(x * ${Math.LOG2E});
    let coarse = trunc(exponent / FINE_RANGE);
    // Far down, a logarithm's own last place is too coarse to give a mantissa.
    let rest = select(0, fma(exponent, ${-Math.LN2}, x), abs(x) < 1e6);
    return Wide(exp(rest), i32(coarse), i32(exponent - coarse * FINE_RANGE));
  }

  fn wideLog(x: Wide) -> f32 {
    let exponent = f32(x.coarse + 1) * FINE_RANGE + f32(x.fine - FINE_RANGE);
    return logarithm(x.mantissa) + exponent * ${Math.LN2};
  }

  // How far the first's exponent is above the second's, where that is near enough to matter.
  fn lead(a: Wide, b: Wide) -> i32 { return clamp(a.coarse - b.coarse, -8, 8) * FINE_RANGE + a.fine - b.fine; }

  // As an ordinary number, in units of the other's power of two, which must not be far below its own.
  fn relativeTo(x: Wide, unit: Wide) -> f32 {
    let ahead = lead(x, unit);
    return select(0, ldexp(x.mantissa, clamp(ahead, -100, 100)), ahead > -100);
  }

  fn plus(a: Wide, b: Wide) -> Wide {
    var sum = a;
    if (lead(b, a) > 0) { sum = b; }
    sum.mantissa = relativeTo(a, sum) + relativeTo(b, sum);
    return sum;
  }

  fn times(a: Wide, b: Wide) -> Wide { return Wide(a.mantissa * b.mantissa, a.coarse + b.coarse, a.fine + b.fine); }
  fn over(a: Wide, b: Wide) -> Wide { return Wide(a.mantissa / b.mantissa, a.coarse - b.coarse, a.fine - b.fine); }`;

/**
 * From an int32 array `(item, column, word, state)`. In a kernel, `name(item, column, state)` is then a wide number,
 * and `setName` changes it.
 */
export function ofWides(words: Argument): Argument {
  const at = (word: number): string => `item, column, ${word}, state`;
  return {
    key: words.key,
    words: words.words,
    use: words.use,
    declare(name, place) {
      const setter = setterOf(name);
      const getter = /* wgsl */ `
        ${words.declare(`${name}Words`, place)}
        fn ${name}(item: i32, column: i32, state: i32) -> Wide {
          return Wide(bitcast<f32>(${name}Words(${at(0)})), ${name}Words(${at(1)}), ${name}Words(${at(2)}));
        }`;
      if (words.use?.access === "read") return getter;
      return /* wgsl */ `${getter}
        fn ${setter}(item: i32, column: i32, state: i32, x: Wide) {
          ${setter}Words(${at(0)}, bitcast<i32>(x.mantissa));
          ${setter}Words(${at(1)}, x.coarse);
          ${setter}Words(${at(2)}, x.fine);
        }`;
    },
  };
}
