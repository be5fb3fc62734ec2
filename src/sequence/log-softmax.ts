import { OssicleError } from "../core/errors.js";
import { inWorkingFloat } from "../tensor/operands.js";
import type { Tensor } from "../tensor/tensor.js";

/** Along the last axis. Throws if a row gives no probabilities. The caller's scope frees the intermediates. */
export function checkedLogSoftmax(operation: string, logits: Tensor): Tensor {
  const scores = inWorkingFloat(logits).logSoftmax(-1);
  // One NaN spreads to its whole row.
  if (!scores.narrow(-1, 0, 1).data().some(Number.isNaN)) return scores;
  throw new OssicleError("INVALID_ARGUMENT", `${operation}: a row of logits holds NaN, or has no finite maximum.`);
}
