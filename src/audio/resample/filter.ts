import { checkInteger } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { roundUp } from "../../core/shape.js";

/** A polyphase filter bank: a Kaiser-windowed sinc, sampled at each fractional delay where an output can fall. */
export interface Filter {
  /** Output `n` lies at `n * down / up` input samples. */
  readonly up: number;
  readonly down: number;
  /** How many inputs an output reads, of which `lead` come before the one at or below its own position. */
  readonly taps: number;
  readonly lead: number;
  /** If this is not `up`, outputs fall between rows of the table, and interpolate the two nearest. */
  readonly phases: number;
  /** `[phases + 1, taps]`. */
  readonly table: Float64Array;
}

// As fractions of the lower Nyquist rate: the passband ends at 0.9, and the stopband starts at 1.
const CUTOFF = 0.95;
const TRANSITION = 0.1;
const ATTENUATION_DB = 88;
/** Interpolating between this many phases errs by less than -100 dB. */
const MAX_PHASES = 640;
const MAX_RATE = 10_000_000;
const MAX_RATIO = 1024;

let cached: Filter | undefined;

export function designFilter(fromRate: number, toRate: number): Filter {
  checkInteger("resample: the rate to convert from", fromRate, 1, MAX_RATE);
  checkInteger("resample: the rate to convert to", toRate, 1, MAX_RATE);
  if (Math.max(fromRate / toRate, toRate / fromRate) > MAX_RATIO) {
    throw invalidArgument("resample: the rates", `within a factor of ${MAX_RATIO}`, [fromRate, toRate]);
  }
  const divisor = greatestCommonDivisor(fromRate, toRate);
  const [up, down] = [toRate / divisor, fromRate / divisor];
  if (cached?.up !== up || cached.down !== down) cached = tabulate(up, down);
  return cached;
}

function tabulate(up: number, down: number): Filter {
  if (up === down) return { up, down, taps: 1, lead: 0, phases: 1, table: Float64Array.of(1, 0) };
  const bandwidth = Math.min(up / down, 1);
  // Kaiser's estimates of the length and the window shape that reach an attenuation.
  const taps = roundUp((ATTENUATION_DB - 8) / (2.285 * Math.PI * TRANSITION * bandwidth), 16);
  const beta = 0.1102 * (ATTENUATION_DB - 8.7);
  const [lead, phases, cutoff] = [taps / 2 - 1, Math.min(up, MAX_PHASES), CUTOFF * bandwidth];
  const gain = cutoff / besselI0(beta);
  const table = Float64Array.from({ length: (phases + 1) * taps }, (_, index) => {
    const distance = (index % taps) - lead - Math.floor(index / taps) / phases;
    const window = besselI0(beta * Math.sqrt(1 - ((2 * distance) / taps) ** 2));
    return gain * sinc(cutoff * distance) * window;
  });
  return { up, down, taps, lead, phases, table };
}

const sinc = (x: number): number => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));
const greatestCommonDivisor = (a: number, b: number): number => (b === 0 ? a : greatestCommonDivisor(b, a % b));

function besselI0(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-12; k++) {
    term *= (x * x) / (4 * k * k);
    sum += term;
  }
  return sum;
}
