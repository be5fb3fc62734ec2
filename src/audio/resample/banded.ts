/**
 * Polyphase resampling as a banded matmul. The filter's phases repeat, so the same few matrices turn every period of
 * the input into a period of the output. Each makes one group of adjacent outputs, from only the inputs they read.
 */

import { workingFloat } from "../../core/dtype.js";
import { ceilDiv, product } from "../../core/shape.js";
import { MAX_GEMV_COLUMNS } from "../../ops/matmul/cpu/gemv.js";
import { pad } from "../../tensor/combine.js";
import { tensor } from "../../tensor/create.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { Filter } from "./filter.js";

/** The width of a packed float32 panel. */
const GROUP = 16;
/** Fewer would go to GEMV, which sums in another order, so the result would depend on how a stream is cut. */
const MIN_PERIODS = MAX_GEMV_COLUMNS + 1;

/** Whether every phase has a row of the table, and each group starts at least one input after the last. */
export const isBanded = ({ up, down, phases }: Filter): boolean => up !== down && phases === up && GROUP * down >= up;

/** For each group of a period, `[GROUP, depth]`. Each group's inputs start `step` after those of the one before. */
function bandsOf(
  { up, down, taps, table }: Filter,
  firstPhase: number,
  groups: number,
): { bands: Float64Array; step: number; depth: number } {
  const step = Math.floor((GROUP * down) / up);
  const offsetOf = (output: number): number =>
    Math.floor((firstPhase + output * down) / up) - Math.floor(output / GROUP) * step;
  const depth = offsetOf(groups * GROUP - 1) + taps;
  const bands = new Float64Array(groups * GROUP * depth);
  for (let output = 0; output < groups * GROUP; output++) {
    const phase = (firstPhase + output * down) % up;
    bands.set(table.subarray(phase * taps, (phase + 1) * taps), output * depth + offsetOf(output));
  }
  return { bands, step, depth };
}

/** `count` outputs from the last axis of `padded`. The caller's scope frees the intermediates. */
export function filterInBands(padded: Tensor, filter: Filter, firstPhase: number, count: number): Tensor {
  const { up, down } = filter;
  const repeats = ceilDiv(GROUP, up);
  const [groups, periods] = [ceilDiv(repeats * up, GROUP), Math.max(ceilDiv(count, repeats * up), MIN_PERIODS)];
  const { bands, step, depth } = bandsOf(filter, firstPhase, groups);
  const [leading, span] = [padded.shape.slice(0, -1), (groups - 1) * step + depth];
  const signal = padded.cast(workingFloat(padded.dtype)).reshape([product(leading), padded.size(-1)]);
  const whole = pad(signal, [0, Math.max((periods - 1) * repeats * down + span - signal.size(1), 0)]);
  // [signals, groups, periods, depth], as a view.
  const windows = whole
    .unfold(1, span, repeats * down)
    .narrow(1, 0, periods)
    .unfold(2, depth, step)
    .transpose(1, 2);
  const matrices = tensor(bands, { shape: [groups, GROUP, depth], dtype: signal.dtype })
    .transpose(1, 2)
    .contiguous();
  const outputs = windows
    .matmul(matrices)
    .transpose(1, 2)
    .flatten(2)
    .narrow(2, 0, repeats * up);
  return outputs
    .flatten(1)
    .narrow(1, 0, count)
    .reshape([...leading, count])
    .cast(padded.dtype)
    .contiguous();
}
