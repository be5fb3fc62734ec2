import { roundUp } from "../../core/shape.js";
import type { Op } from "../../ops/op.js";
import { tensor } from "../../tensor/create.js";
import { isRecorded } from "../../tensor/tape.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { fftInto, radicesOf } from "./fft.cpu.js";
import { memoised, tabulate } from "./tables.js";

/** The lanes of a vector of either float type divide this. */
const FRAME_STEP = 4;

const fftOp: Op<undefined> = {
  name: "fft",
  infer([{ shape, dtype }]) {
    const [batch, count, length] = shape;
    return [{ shape: [batch, length / 2 + 1, 2, roundUp(count, FRAME_STEP)], dtype }];
  },
  cpu: (inputs, [output]) => fftInto(output, inputs),
};

const twiddleTable = memoised((length: number) =>
  tabulate([length, 2], ([k, part]) => (part === 0 ? Math.cos : Math.sin)((-2 * Math.PI * k) / length)),
);

/** The FFT has no gradient and no GPU kernel, and takes only lengths with small prime factors. */
export const suitsFft = (signal: Tensor, window: Tensor): boolean =>
  signal.device === "cpu" && !isRecorded([signal, window]) && radicesOf(window.size(0)) !== undefined;

/** The one-sided spectra of `[batch, samples]`, as `[batch, bins, frames, 2]`. The caller opens the scope. */
export function fft(signal: Tensor, window: Tensor, hop: number): Tensor {
  const frames = signal.contiguous().unfold(1, window.size(0), hop);
  const { values, shape } = twiddleTable(window.size(0));
  const [spectra] = apply(
    fftOp,
    [frames, window.contiguous(), tensor(values, { shape, dtype: signal.dtype })],
    undefined,
  );
  return spectra.narrow(3, 0, frames.size(1)).transpose(2, 3);
}
