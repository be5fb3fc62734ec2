import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { workingFloat } from "../../core/dtype.js";
import { formatShape, product, sameShape, shapeError } from "../../core/shape.js";
import { sharedFloatType } from "../../ops/op.js";
import { concat, pad } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { Tensor } from "../../tensor/tensor.js";
import { fft, suitsFft } from "./fft.js";
import { fourier } from "./fourier.js";
import { memoised } from "./tables.js";

/** How a signal is cut into frames. The names and defaults are those of `torch.stft`. */
export interface FrameOptions {
  /** The samples in a frame. */
  nFft: number;
  /** From the start of one frame to the next. The default is a quarter of `nFft`. */
  hopLength?: number;
  /** The window's length. A shorter one lies in the middle of the frame. The default is that of `window`, or `nFft`. */
  winLength?: number;
  /** A weight for each sample, or "hann" for the periodic Hann window. The default is rectangular. */
  window?: Tensor | Float32Array | Float64Array | number[] | "hann";
  /** Whether frame `t` is centred on sample `t * hopLength`, by padding both ends. The default is true. */
  center?: boolean;
  /** What that padding holds: the signal mirrored, which is the default, or zeros. */
  padMode?: "reflect" | "constant";
}

/** The options of `stft`. */
export interface StftOptions extends FrameOptions {
  /** Whether to divide by the square root of `nFft`. */
  normalized?: boolean;
  /** Whether to leave out the bins above half the sample rate, which mirror those below. The default is true. */
  onesided?: boolean;
}

export const FRAME_OPTIONS = ["nFft", "hopLength", "winLength", "window", "center", "padMode"];
/** The tables of the transform grow faster than its length. */
const MAX_FRAME = 2 ** 14;

/**
 * The short-time Fourier transform of `[..., samples]`, as `[..., bins, frames, 2]` with the real and imaginary parts
 * last.
 *
 * @example
 * stft(zeros([16_000]), { nFft: 400, hopLength: 160, window: "hann" }).shape; // [201, 101, 2]
 */
export function stft(x: Tensor, options: StftOptions): Tensor {
  checkOptions("stft", options, [...FRAME_OPTIONS, "normalized", "onesided"]);
  checkTensors("stft", [x]);
  const {
    nFft,
    hopLength = Math.max(nFft >> 2, 1),
    center = true,
    padMode = "reflect",
    normalized = false,
    onesided = true,
  } = options;
  checkInteger("stft: nFft", nFft, 1, MAX_FRAME);
  checkInteger("stft: hopLength", hopLength, 1);
  checkChoice("stft: padMode", padMode, ["reflect", "constant"]);
  for (const [name, value] of Object.entries({ center, normalized, onesided }))
    checkChoice(`stft: ${name}`, value, [true, false]);
  const dtype = workingFloat(sharedFloatType("stft", [x]));
  const margin = center ? nFft >> 1 : 0;
  const min = Math.max(nFft - 2 * margin, padMode === "reflect" ? margin + 1 : 1);
  if (!((x.shape.at(-1) ?? 0) >= min)) {
    throw shapeError(
      "stft",
      `these frames need at least ${min} samples on the last axis, but got shape ${formatShape(x.shape)}`,
    );
  }

  return scope(() => {
    const signal = x.cast(dtype);
    const mirror = (start: number): Tensor => signal.narrow(-1, start, margin).flip(-1);
    const padded =
      padMode === "reflect" && margin > 0
        ? concat([mirror(1), signal, mirror(x.size(-1) - 1 - margin)], -1)
        : pad(signal, [margin, margin]);
    const window = windowOf(options, signal).mul(normalized ? nFft ** -0.5 : 1);
    if (onesided && suitsFft(padded, window)) {
      const outer = x.shape.slice(0, -1);
      const spectra = fft(padded.reshape([product(outer), padded.size(-1)]), window, hopLength);
      return spectra.reshape([...outer, ...spectra.shape.slice(1)]);
    }
    const frames = padded.unfold(-1, nFft, hopLength).mul(window);
    const [leading, bins] = [frames.shape.slice(0, -1), onesided ? (nFft >> 1) + 1 : nFft];
    return fourier(frames.reshape([product(leading), nFft]), bins)
      .reshape([...leading, bins, 2])
      .transpose(-3, -2);
  });
}

function windowOf({ nFft, window, winLength }: FrameOptions, { dtype, device }: Tensor): Tensor {
  if (typeof window === "string") checkChoice("stft: a window's name", window, ["hann"]);
  const isMadeHere = window === undefined || window === "hann";
  const length = winLength ?? (isMadeHere ? nFft : window instanceof Tensor ? window.numel() : window.length);
  checkInteger("stft: the window's length", length, 1, nFft);
  const values = isMadeHere ? (window ? hann(length) : new Float64Array(length).fill(1)) : window;
  const weights = values instanceof Tensor ? values.cast(dtype) : tensor(values, { dtype, device });
  if (!sameShape(weights.shape, [length]))
    throw shapeError("stft", `expected a window of ${length}, but got ${formatShape(weights.shape)}`);
  return pad(weights, [(nFft - length) >> 1, (nFft - length + 1) >> 1]);
}

const hann = memoised(
  (length: number): Float64Array =>
    Float64Array.from({ length }, (_, index) => (length > 1 ? Math.sin((Math.PI * index) / length) ** 2 : 1)),
);
