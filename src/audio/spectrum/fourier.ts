/**
 * A Cooley-Tukey DFT in two stages, each a matmul, so it runs on the GEMM microkernel and has gradients. A length
 * `rows * columns` is transformed down its rows, and then across its columns with the twiddle factors folded in.
 */

import { invalidArgument } from "../../core/errors.js";
import { tensor } from "../../tensor/create.js";
import type { Tensor } from "../../tensor/tensor.js";
import { memoised, type Table, tabulate } from "./tables.js";

/** The first stage's matrix grows with the square of this. */
const MAX_ROWS = 4096;

/** The first `bins` of the DFT of real `[frames, length]`, as `[frames, bins, 2]`. Call it inside a scope. */
export function fourier(frames: Tensor, bins: number): Tensor {
  const [count, length] = frames.shape;
  let columns = Math.floor(Math.sqrt(length));
  while (length % columns !== 0) columns--;
  const rows = length / columns;
  if (rows > MAX_ROWS) throw invalidArgument("stft: nFft", `a product of two numbers up to ${MAX_ROWS}`, length);
  const wanted = Math.ceil(bins / rows);

  const [firstStage, secondStage] = stageTables(rows, columns, wanted).map(({ values, shape }) =>
    tensor(values, { shape, dtype: frames.dtype, device: frames.device }),
  );

  // Frames lie innermost throughout, so both products are wide however short the transform is.
  const partial = firstStage.flatten(0, 1).matmul(frames.transpose(0, 1).reshape([rows, columns * count]));
  const whole = secondStage
    .reshape([rows, 2 * wanted, 2 * columns])
    .matmul(partial.reshape([rows, 2 * columns, count]));
  return whole.reshape([rows, wanted, 2, count]).transpose(0, 1).flatten(0, 1).narrow(0, 0, bins).permute([2, 0, 1]);
}

const stageTables = memoised((rows: number, columns: number, wanted: number): Table[] => {
  const length = rows * columns;
  const [cosines, sines] = [Math.cos, Math.sin].map((wave) =>
    Float64Array.from({ length }, (_, k) => wave((2 * Math.PI * k) / length)),
  );
  // `exp(-2πi * k / length)` as a real 2 x 2 matrix. `from` and `to` are 0 for the real part, and 1 for the imaginary.
  const twiddle = (k: number, from: number, to: number): number =>
    from === to ? cosines[k % length] : (from - to) * sines[k % length];
  return [
    tabulate([rows, 2, rows], ([bin, to, row]) => twiddle(bin * row * columns, 0, to)),
    tabulate([rows, wanted, 2, 2, columns], ([low, high, to, from, column]) =>
      twiddle((low + rows * high) * column, from, to),
    ),
  ];
});
