/**
 * The Fourier transform as two rounds of small matrix products, which run on the matmul panel and have gradients. A
 * length `rows * columns` is transformed down its rows, and then across its columns with the twiddle factors folded in.
 */

import { invalidArgument } from "../../core/errors.js";
import { product } from "../../core/shape.js";
import { tensor } from "../../tensor/create.js";
import type { Tensor } from "../../tensor/tensor.js";

/** The first round's matrix grows with the square of this. */
const MAX_ROWS = 4096;

/**
 * The first `bins` of the transform of real `[frames, length]`, as `[frames, bins, 2]`. It is for the caller's scope.
 */
export function fourier(frames: Tensor, bins: number): Tensor {
  const [count, length] = frames.shape;
  let columns = Math.floor(Math.sqrt(length));
  while (length % columns !== 0) columns--;
  const rows = length / columns;
  if (rows > MAX_ROWS) throw invalidArgument("stft: nFft", `a product of two numbers up to ${MAX_ROWS}`, length);
  const wanted = Math.ceil(bins / rows);

  const [cosines, sines] = [Math.cos, Math.sin].map((wave) =>
    Float64Array.from({ length }, (_, turn) => wave((2 * Math.PI * turn) / length)),
  );
  // Part `to` (real or imaginary) of 1 or i, as `from` says, turned back by `turn / length` of a circle.
  const turned = (turn: number, from: number, to: number): number =>
    from === to ? cosines[turn % length] : (from - to) * sines[turn % length];
  const down = tabulate([rows, 2, rows], frames, ([bin, to, row]) => turned(bin * row * columns, 0, to));
  const across = tabulate([rows, wanted, 2, 2, columns], frames, ([low, high, to, from, column]) =>
    turned((low + rows * high) * column, from, to),
  );

  // Frames lie innermost throughout, so both products are wide however short the transform is.
  const partial = down.flatten(0, 1).matmul(frames.transpose(0, 1).reshape([rows, columns * count]));
  const whole = across.reshape([rows, 2 * wanted, 2 * columns]).matmul(partial.reshape([rows, 2 * columns, count]));
  return whole.reshape([rows, wanted, 2, count]).transpose(0, 1).flatten(0, 1).narrow(0, 0, bins).permute([2, 0, 1]);
}

function tabulate(
  shape: readonly number[],
  { dtype, device }: Tensor,
  valueAt: (position: readonly number[]) => number,
): Tensor {
  const position = shape.map(() => 0);
  const values = new Float64Array(product(shape)).map(() => {
    const value = valueAt(position);
    for (let axis = shape.length - 1; axis >= 0 && ++position[axis] === shape[axis]; axis--) position[axis] = 0;
    return value;
  });
  return tensor(values, { shape, dtype, device });
}
