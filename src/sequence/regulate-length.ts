import { checkInteger, checkOptions } from "../core/checks.js";
import { formatShape, sameShape, shapeError } from "../core/shape.js";
import { pad } from "../tensor/combine.js";
import { tensor } from "../tensor/create.js";
import { checkDevices } from "../tensor/dispatch.js";
import { checkRank } from "../tensor/operands.js";
import { scope } from "../tensor/scope.js";
import { Tensor } from "../tensor/tensor.js";

/** Days of speech. More is a duration predictor gone wrong. */
const MAX_FRAMES = 2 ** 24;

/**
 * FastSpeech's length regulator: repeats row `t` of `[batch, steps, width]` `durations[b, t]` times. `values` is padded
 * with zeros to the longest item, or padded or cut to `frames`. `lengths` is int32, and counts the frames that were
 * filled. A negative duration counts as 0.
 *
 * @example
 * regulateLength(tensor([[[5], [7]]]), [[2, 1]]).values; // [[[5], [5], [7]]]
 */
export function regulateLength(
  x: Tensor,
  durations: Tensor | number[][],
  options: { frames?: number } = {},
): { values: Tensor; lengths: Tensor } {
  checkOptions("regulateLength", options, ["frames"]);
  checkRank("regulateLength", x, ["batch", "steps", "width"]);
  const [batch, steps, width] = x.shape;
  const { device } = x;

  return scope(() => {
    const given = durations instanceof Tensor ? durations : tensor(durations, { dtype: "float64" });
    checkDevices("regulateLength: the list of durations", [given], "cpu");
    if (!sameShape(given.shape, [batch, steps])) {
      throw shapeError(
        "regulateLength",
        `expected durations of shape [${batch}, ${steps}], but got ${formatShape(given.shape)}`,
      );
    }
    const counts = Array.from(given.data(), (duration) => Math.max(duration, 0));
    for (const count of counts) checkInteger("regulateLength: each duration", count, 0);
    const items = Array.from({ length: batch }, (_, item) => counts.slice(item * steps, (item + 1) * steps));
    const totals = items.map((item) => item.reduce((total, count) => total + count, 0));
    const { frames = totals.reduce((max, total) => Math.max(max, total), 0) } = options;
    checkInteger("regulateLength: the number of frames", frames, 0, MAX_FRAMES);

    // Padding reads a row of zeros after the last, which gives no gradient to any real one.
    const sources = new Int32Array(batch * frames).fill(steps);
    items.forEach((item, index) => {
      const row = sources.subarray(index * frames, (index + 1) * frames);
      let filled = 0;
      for (const [step, count] of item.entries()) {
        row.fill(step, filled, filled + count);
        filled += count;
      }
    });
    return {
      values: pad(x, [0, 0, 0, 1]).gather(
        1,
        tensor(sources, { shape: [batch, frames, 1], device }).expand([batch, frames, width]),
      ),
      lengths: tensor(
        Int32Array.from(totals, (total) => Math.min(total, frames)),
        { device },
      ),
    };
  });
}
