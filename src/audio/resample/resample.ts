import { joinArrays } from "../../core/arrays.js";
import { DTYPES } from "../../core/dtype.js";
import { invalidArgument } from "../../core/errors.js";
import { ceilDiv } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { pad } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import { checkOnCpu } from "../../tensor/dispatch.js";
import { checkTensors } from "../../tensor/handle.js";
import { scope } from "../../tensor/scope.js";
import { isRecorded } from "../../tensor/tape.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { filterInBands, isBanded } from "./banded.js";
import { designFilter, type Filter } from "./filter.js";
import { polyphaseInto } from "./resample.cpu.js";

interface PolyphaseAttrs {
  readonly filter: Filter;
  /** Where the first output lies past its input sample, in `up`ths of a sample. */
  readonly firstPhase: number;
  readonly count: number;
}

/** Output `n` reads `taps` samples of the last axis, from `(firstPhase + n * down) / up` on. */
const polyphase: Op<PolyphaseAttrs> = {
  name: "resample",
  infer: ([x], { count }) => [{ shape: x.shape.with(-1, count), dtype: x.dtype }],
  cpu: ([x, table], [output], { filter, firstPhase }) => polyphaseInto(output, x, table, filter, firstPhase),
};

function applyFilter(padded: Tensor, attrs: PolyphaseAttrs): Tensor {
  const { filter, firstPhase, count } = attrs;
  // The matmul would have a gradient, but then only some rates would have one.
  if (isBanded(filter) && !isRecorded([padded])) return filterInBands(padded, filter, firstPhase, count);
  const { table, taps } = filter;
  const rows = tensor(table, { shape: [-1, taps], dtype: DTYPES[padded.dtype].computesIn });
  return apply(polyphase, [padded, rows], attrs)[0];
}

/**
 * Changes the sample rate of the last axis, band-limited and without delay, to `ceil(length * toRate / fromRate)`
 * samples. It is flat within 0.1 dB to 90% of the lower Nyquist rate, and keeps aliases under -80 dB.
 *
 * @example
 * resample(zeros([44_100]), 44_100, 16_000).shape; // [16000]
 */
export function resample(x: Tensor, fromRate: number, toRate: number): Tensor {
  checkTensors("resample", [x]);
  checkOnCpu("resample", x);
  sharedFloatType("resample", [x]);
  const filter = designFilter(fromRate, toRate);
  const count = ceilDiv(x.size(-1) * filter.up, filter.down);
  return scope(() => applyFilter(pad(x, [filter.lead, filter.taps]), { filter, firstPhase: 0, count }));
}

/**
 * `resample` for audio that comes in pieces. What `push` and `flush` return joins to exactly the same samples.
 *
 * @example
 * const resampler = new Resampler(48_000, 16_000);
 * resampler.push(new Float32Array(4800)).length + resampler.flush().length; // 1600
 */
export class Resampler {
  private readonly filter: Filter;
  /** The input from the first sample that the next output reads. */
  private pending: Float32Array;
  private phase = 0;

  constructor(fromRate: number, toRate: number) {
    this.filter = designFilter(fromRate, toRate);
    this.pending = new Float32Array(this.filter.lead);
  }

  /**
   * Takes more input, and gives the output that is now certain.
   *
   * @example
   * new Resampler(48_000, 16_000).push(new Float32Array(3)).length; // 0
   */
  push(samples: Float32Array): Float32Array {
    if (!(samples instanceof Float32Array)) throw invalidArgument("Resampler: a piece", "a Float32Array", samples);
    const { filter, phase } = this;
    const input = joinArrays(Float32Array, [this.pending, samples]);
    const count = Math.max(ceilDiv((input.length - filter.taps + 1) * filter.up - phase, filter.down), 0);
    const output = scope(() => applyFilter(tensor(input), { filter, firstPhase: phase, count }).data());
    const end = phase + count * filter.down;
    this.pending = input.slice(Math.floor(end / filter.up));
    this.phase = end % filter.up;
    return output as Float32Array;
  }

  /**
   * Gives the rest of the output, and gets ready for another recording.
   *
   * @example
   * const resampler = new Resampler(48_000, 16_000);
   * resampler.push(new Float32Array(3));
   * resampler.flush().length; // 1
   */
  flush(): Float32Array {
    const { taps, lead } = this.filter;
    const rest = this.push(new Float32Array(taps - lead - 1));
    [this.pending, this.phase] = [new Float32Array(lead), 0];
    return rest;
  }
}
