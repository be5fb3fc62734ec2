/** Viterbi with a full trellis. Each task takes one item, with its tokens across the lanes, and then traces back. */
import { workingFloat } from "../../core/dtype.js";
import type { View } from "../../core/view.js";
import { Grid, grid, scratch } from "../../cpu/arguments.js";
import { kernel } from "../../cpu/kernel.js";
import { eachVector, type Int, type Pointer, repeat, Vector, variable, when } from "../../cpu/wasm/index.js";
import { fill } from "../../ops/map/write.js";

/** In place of the first duration of an item that has NaN or +Infinity. */
export const IS_UNUSABLE = -1;

const pathKernel = kernel<{
  /** `[batch, frames, tokens]`. */
  scores: Grid;
  /** `[batch, 2]`: how many tokens and frames each item has. */
  sizes: Grid;
  durations: Grid;
  /** Row `f + 1` is for frame `f`, and column `t + 1` for token `t`: the best score of a path that ends there. */
  table: Pointer;
  span: Int;
}>(({ scores, sizes, durations, table, span }, item) => {
  const type = workingFloat(table.dtype);
  const [tokens, frames] = [0, 1].map((size) => sizes.at(item, size).loadInt());
  const best = new Grid(table, [span, 1]);
  const [impossible, zero] = [-Infinity, 0].map((value) => Vector.splat(type, value));
  eachVector(type, tokens, (lanes) => lanes.store(best.at(0, 1), impossible));
  best.at(0, 0).storeLane(zero);

  const unusable = variable(zero);
  repeat(frames, (frame) => {
    const [before, after, row] = [best.at(frame), best.at(frame.add(1)), scores.row(item, frame)];
    after.storeLane(impossible);
    eachVector(type, tokens, (lanes) => {
      const own = lanes.padded(lanes.load(row), 0);
      unusable.set(unusable.or(own.lt(Infinity).not()));
      lanes.store(after.at(1), lanes.load(before.at(1)).atLeast(lanes.load(before)).add(own));
    });
  });

  const token = variable(tokens.sub(1));
  repeat(frames, (fromEnd) => {
    const [frame, duration] = [frames.sub(fromEnd).sub(1), durations.at(item, token)];
    duration.storeInt(duration.loadInt().add(1));
    const cameFromEarlier = best.at(frame, token).splat().gt(best.at(frame, token).at(1).splat()).any();
    token.set(token.sub(cameFromEarlier.or(token.eq(frame))));
  });
  when(unusable.any(), () => durations.at(item).storeInt(IS_UNUSABLE));
});

/** `scores` is `[batch, frames, tokens]`. */
export function durationsInto(durations: View, [scores, sizes]: readonly View[]): void {
  const [batch, frames, tokens] = scores.layout.shape;
  fill(durations, 0);
  pathKernel(
    {
      scores: grid(scores),
      sizes: grid(sizes),
      durations: grid(durations),
      table: scratch(workingFloat(scores.dtype), (frames + 1) * (tokens + 1)),
      span: tokens + 1,
    },
    { tasks: batch, work: 4 * batch * frames * tokens },
  );
}
