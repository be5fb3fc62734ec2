/** Most checkpoints were trained in float16, and their float32 weights fit it exactly. */

import type { Grid } from "../../cpu/arguments.js";
import { EXTRA_BIAS, EXTRA_BITS } from "../../cpu/wasm/convert.js";
import { type Int, range, repeat, Vector, variable } from "../../cpu/wasm/index.js";

/** A row's length must be a multiple of this. */
export const HALVES_PER_VECTOR = 8;

const LARGEST_HALF = 65_504;
const SMALLEST_NORMAL_HALF = 2 ** -14;

/**
 * Writes `[height, width]` of float32 as float16, and gives whether any value did not fit. Unlike a cast, it
 * need not round.
 */
export function tryHalving(target: Grid, source: Grid, [height, width]: readonly Int[]): Int {
  const [allBits, misfits] = [variable(Vector.splat("int32", 0)), variable(Vector.splat("int32", 0))];

  function halveMagnitudes(values: Vector): Vector {
    const magnitude = values.abs();
    const small = magnitude.atMost(SMALLEST_NORMAL_HALF);
    // Beside 0.5, a float32's last place is 2^-24, as for subnormal halves.
    const raised = small.add(0.5);
    allBits.set(allBits.or(values));
    misfits.set(misfits.or(raised.sub(0.5).xor(small)).or(magnitude.le(LARGEST_HALF).not()));
    const normal = magnitude
      .bitsAs("int32")
      .shiftRight(EXTRA_BITS)
      .sub(EXTRA_BIAS << 10);
    return normal.atLeast(raised.bitsAs("int32").sub(raised.like(0.5)));
  }

  repeat(height, (row) => {
    const [from, to] = [source.at(row), target.at(row)];
    range(0, width, HALVES_PER_VECTOR, (column) => {
      const [low, high] = [from.at(column).load(), from.at(column).at(4).load()];
      const magnitudes = halveMagnitudes(low).apply("i16x8.narrow_i32x4_s", halveMagnitudes(high).source);
      // Narrowing saturates, so it keeps each sign.
      const signs = low.bitsAs("int32").apply("i16x8.narrow_i32x4_s", high.source).and(0x8000_8000);
      to.at(column).storeBits(magnitudes.or(signs));
    });
  });
  return misfits.or(allBits.and(2 ** EXTRA_BITS - 1)).any();
}
