import { checkChoice, checkInteger, checkOptions } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { fuse } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { FRAME_OPTIONS, type FrameOptions, stft } from "./stft.js";

/** The options of `logMel`. By default, frames are 400 samples with a Hann window, every 160. */
export interface LogMelOptions extends Partial<FrameOptions> {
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

const power = fuse((real, imaginary) => real.mul(real).add(imaginary.mul(imaginary)));

/**
 * The natural logarithm of the power of `[..., samples]` in triangular mel filters, as `[..., nMels, frames]`.
 *
 * @example
 * logMel(zeros([16_000])).shape; // [80, 101]
 */
export function logMel(x: Tensor, options: LogMelOptions = {}): Tensor {
  checkOptions("logMel", options, [...FRAME_OPTIONS, "sampleRate", "nMels", "fMin", "fMax", "melScale", "floor"]);
  const {
    sampleRate = 16_000,
    nMels = 80,
    fMin = 0,
    fMax = sampleRate / 2,
    melScale = "slaney",
    floor = 1e-10,
    ...framing
  } = options;
  const { nFft = 400, hopLength = 160, window = "hann" } = framing;
  checkInteger("logMel: sampleRate", sampleRate, 1);
  checkInteger("logMel: nMels", nMels, 1);
  checkChoice("logMel: melScale", melScale, ["slaney", "htk"]);
  if (!(fMin >= 0 && fMin < fMax && fMax <= sampleRate / 2))
    throw invalidArgument("logMel: fMin and fMax", `in order from 0 to ${sampleRate / 2}`, [fMin, fMax]);
  if (!(Number.isFinite(floor) && floor >= 0)) throw invalidArgument("logMel: floor", "at least 0", floor);

  const { toMel, toHertz } = SCALES[melScale];
  const edges = Array.from({ length: nMels + 2 }, (_, edge) =>
    toHertz(toMel(fMin) + ((toMel(fMax) - toMel(fMin)) * edge) / (nMels + 1)),
  );
  return scope(() => {
    const spectrum = stft(x, { ...framing, nFft, hopLength, window });
    const bins = spectrum.size(-3);
    const filters = Float64Array.from({ length: nMels * bins }, (_, index) => {
      const [filter, hertz] = [Math.floor(index / bins), ((index % bins) * sampleRate) / nFft];
      const [low, peak, high] = [edges[filter], edges[filter + 1], edges[filter + 2]];
      const height = Math.max(Math.min((hertz - low) / (peak - low), (high - hertz) / (high - peak)), 0);
      return melScale === "slaney" ? (2 * height) / (high - low) : height;
    });
    const [real, imaginary] = [0, 1].map((part) => spectrum.narrow(-1, part, 1).squeeze(-1));
    const filtered = tensor(filters, { shape: [nMels, bins], dtype: spectrum.dtype, device: x.device }).matmul(
      power(real, imaginary),
    );
    return filtered.map((value) => value.maximum(floor).log());
  });
}
