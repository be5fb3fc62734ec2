import { checkInteger } from "../core/checks.js";
import { stack } from "../tensor/combine.js";
import { arange, zeros } from "../tensor/create.js";
import { checkOnCpu } from "../tensor/dispatch.js";
import { checkRank } from "../tensor/operands.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import { checkedLogSoftmax } from "./log-softmax.js";

/**
 * The `count` sequences of `[batch, steps, classes]` with the highest sums of log-softmax, best first: int32 `tokens`
 * of `[batch, count, steps]`, and `scores` of `[batch, count]`. It is exact, since the steps do not depend on each
 * other.
 *
 * @example
 * bestSequences(tensor([[[0, 2], [1, 0]]]), 2).tokens; // [[[1, 0], [1, 1]]]
 */
export function bestSequences(logits: Tensor, count: number): { tokens: Tensor; scores: Tensor } {
  checkRank("bestSequences", logits, ["batch", "steps", "classes"]);
  checkOnCpu("bestSequences", logits);
  const [batch, steps, classes] = logits.shape;
  checkInteger(`bestSequences: the count for ${steps} steps of ${classes} classes`, count, 1, classes ** steps);
  const width = Math.min(count, classes);

  return scope(() => {
    const likeliest = checkedLogSoftmax("bestSequences", logits).topk(width);
    let scores = zeros([batch, 1], { dtype: likeliest.values.dtype });
    // For each step and each sequence kept there: `width` times the sequence it continues, plus its token's rank.
    const choices = Array.from({ length: steps }, (_, step) => {
      const before = scores;
      const best = scope(() => {
        const sums = before.unsqueeze(2).add(likeliest.values.slice(null, step).unsqueeze(1)).flatten(1);
        return sums.topk(Math.min(count, sums.size(1)));
      });
      scores = best.values;
      return best.indices;
    });

    const columns = new Array<Tensor>(steps);
    let kept = arange(count, { dtype: "int32" }).expand([batch, count]);
    for (let step = steps - 1; step >= 0; step--) {
      const choice = choices[step].gather(1, kept);
      kept = choice.cast("float64").div(width).floor().cast("int32");
      columns[step] = likeliest.indices.slice(null, step).gather(1, choice.sub(kept.mul(width)));
    }
    return { tokens: steps > 0 ? stack(columns, 2) : zeros([batch, count, 0], { dtype: "int32" }), scores };
  });
}
