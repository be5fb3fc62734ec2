import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { fuse } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { FRAME_OPTIONS, type FrameOptions, stft } from "./stft.js";
import { memoised, type Table, tabulate } from "./tables.js";

/** The options of `melSpectrogram`. By default, frames are 400 samples with a Hann window, every 160. */
export interface MelOptions extends Partial<FrameOptions> {
  /** The default is 16,000. */
  sampleRate?: number;
  /** How many filters. The default is 80. */
  nMels?: number;
  /** Where the first filter starts, in hertz. The default is 0. */
  fMin?: number;
  /** Where the last one ends. The default is half the sample rate. */
  fMax?: number;
  /** "slaney", the default, is linear below 1 kHz, with filters of equal area. Those of "htk" all peak at 1. */
  melScale?: "slaney" | "htk";
}

/** The options of `logMel`. */
export interface LogMelOptions extends MelOptions {
  /** The least power, so that silence has a logarithm. The default is 1e-10. */
  floor?: number;
}

interface Scale {
  toMel(hertz: number): number;
  toHertz(mel: number): number;
}

const SLANEY_STEP = Math.log(6.4) / 27;

const SCALES: Readonly<Record<"slaney" | "htk", Scale>> = {
  slaney: {
    toMel: (hertz) => (hertz < 1000 ? (15 * hertz) / 1000 : 15 + Math.log(hertz / 1000) / SLANEY_STEP),
    toHertz: (mel) => (mel < 15 ? (1000 * mel) / 15 : 1000 * Math.exp((mel - 15) * SLANEY_STEP)),
  },
  htk: {
    toMel: (hertz) => 2595 * Math.log10(1 + hertz / 700),
    toHertz: (mel) => 700 * (10 ** (mel / 2595) - 1),
  },
};

const MEL_OPTIONS = [...FRAME_OPTIONS, "sampleRate", "nMels", "fMin", "fMax", "melScale"];

const power = fuse((real, imaginary) => real.mul(real).add(imaginary.mul(imaginary)));

/**
 * The power of `[..., samples]` in triangular mel filters, as `[..., nMels, frames]`.
 *
 * @example
 * melSpectrogram(zeros([16_000]), { nFft: 512, nMels: 128 }).shape; // [128, 101]
 */
export function melSpectrogram(x: Tensor, options: MelOptions = {}): Tensor {
  checkOptions("melSpectrogram", options, MEL_OPTIONS);
  return scope(() => melPower("melSpectrogram", x, options));
}

/**
 * The natural logarithm of `melSpectrogram`.
 *
 * @example
 * logMel(zeros([16_000])).shape; // [80, 101]
 */
export function logMel(x: Tensor, options: LogMelOptions = {}): Tensor {
  checkOptions("logMel", options, [...MEL_OPTIONS, "floor"]);
  const { floor = 1e-10, ...rest } = options;
  if (!(Number.isFinite(floor) && floor >= 0)) throw invalidArgument("logMel: floor", "at least 0", floor);
  return scope(() => melPower("logMel", x, rest).map((value) => value.maximum(floor).log()));
}

function melPower(operation: string, x: Tensor, options: MelOptions): Tensor {
  const { sampleRate = 16_000, nMels = 80, fMin = 0, fMax = sampleRate / 2, melScale = "slaney", ...framing } = options;
  const { nFft = 400, hopLength = 160, window = "hann" } = framing;
  checkInteger(`${operation}: sampleRate`, sampleRate, 1);
  checkInteger(`${operation}: nMels`, nMels, 1);
  checkChoice(`${operation}: melScale`, melScale, ["slaney", "htk"]);
  if (!(fMin >= 0 && fMin < fMax && fMax <= sampleRate / 2))
    throw invalidArgument(`${operation}: fMin and fMax`, `in order from 0 to ${sampleRate / 2}`, [fMin, fMax]);

  const spectrum = stft(x, { ...framing, nFft, hopLength, window });
  const { values, shape } = filterBank(melScale, nMels, fMin, fMax, spectrum.size(-3), sampleRate / nFft);
  const [real, imaginary] = [0, 1].map((part) => spectrum.narrow(-1, part, 1).squeeze(-1));
  return tensor(values, { shape, dtype: spectrum.dtype, device: x.device }).matmul(power(real, imaginary));
}

const filterBank = memoised(
  (scale: keyof typeof SCALES, count: number, fMin: number, fMax: number, bins: number, binHertz: number): Table => {
    const { toMel, toHertz } = SCALES[scale];
    const edges = Array.from({ length: count + 2 }, (_, edge) =>
      toHertz(toMel(fMin) + ((toMel(fMax) - toMel(fMin)) * edge) / (count + 1)),
    );
    return tabulate([count, bins], ([filter, bin]) => {
      const [hertz, low, peak, high] = [bin * binHertz, edges[filter], edges[filter + 1], edges[filter + 2]];
      const height = Math.max(Math.min((hertz - low) / (peak - low), (high - hertz) / (high - peak)), 0);
      return scale === "slaney" ? (2 * height) / (high - low) : height;
    });
  },
);
