import { checkChoice, checkOptions } from "../core/checks.js";
import { isFloat, workingFloat } from "../core/dtype.js";
import { invalidArgument } from "../core/errors.js";
import { formatShape, sameShape, shapeError } from "../core/shape.js";
import { gather } from "../ops/gather/gather.js";
import { indicesFrom } from "../tensor/create.js";
import { checkTensors } from "../tensor/handle.js";
import { scope } from "../tensor/scope.js";
import { apply, type Tensor } from "../tensor/tensor.js";

/** The options of `crossEntropy`. */
export interface CrossEntropyOptions {
  /** How the targets' losses are combined. The default is their mean. */
  reduction?: "mean" | "sum" | "none";
  /** A target that is left out of the loss. The default is -100. */
  ignoreIndex?: number;
  /** The share of each target that is spread over all classes. The default is 0. */
  labelSmoothing?: number;
}

/**
 * The negative log probability of the targets, from raw scores `[batch, classes, ...]` or `[classes]`. Targets are
 * int32 classes, without that axis, or probabilities of the scores' shape.
 *
 * @example
 * crossEntropy(tensor([[0, 0], [0, 100]]), [0, 1], { reduction: "none" }); // [0.693, 0]
 */
export function crossEntropy(
  logits: Tensor,
  targets: Tensor | readonly number[],
  options: CrossEntropyOptions = {},
): Tensor {
  checkOptions("crossEntropy", options, ["reduction", "ignoreIndex", "labelSmoothing"]);
  const { reduction = "mean", ignoreIndex = -100, labelSmoothing = 0 } = options;
  checkChoice("crossEntropy: reduction", reduction, ["mean", "sum", "none"]);
  if (!(labelSmoothing >= 0 && labelSmoothing <= 1)) {
    throw invalidArgument("crossEntropy: labelSmoothing", "from 0 to 1", labelSmoothing);
  }

  return scope(() => {
    checkTensors("crossEntropy", [logits]);
    const labels = indicesFrom("crossEntropy: the targets", targets, logits.device);
    const axis = logits.ndim > 1 ? 1 : 0;
    const isSoft = isFloat(labels.dtype) && sameShape(labels.shape, logits.shape);
    if (!isSoft && !sameShape(labels.shape, logits.shape.toSpliced(axis, 1))) {
      const expected = `int32 classes of shape ${formatShape(logits.shape.toSpliced(axis, 1))}, or probabilities`;
      const found = `${labels.dtype} of shape ${formatShape(labels.shape)}`;
      throw shapeError(
        "crossEntropy",
        `scores of shape ${formatShape(logits.shape)} need ${expected}, but got ${found}`,
      );
    }

    const logs = logits.cast(workingFloat(logits.dtype)).logSoftmax(axis);
    const isCounted = isSoft
      ? logs
          .detach()
          .sum(axis)
          .map(() => 1)
      : labels.ne(ignoreIndex);
    const targetLogs = isSoft
      ? logs.mul(labels).sum(axis)
      : apply(gather, [logs, isCounted.select(labels, 0).unsqueeze(axis)], { name: "crossEntropy", axis })[0].squeeze(
          axis,
        );
    const smoothed =
      labelSmoothing > 0 ? targetLogs.mul(1 - labelSmoothing).add(logs.mean(axis).mul(labelSmoothing)) : targetLogs;
    const losses = isCounted.select(smoothed.neg(), 0);
    const result = reduction === "none" ? losses : losses.sum().div(reduction === "mean" ? isCounted.sum() : 1);
    return isFloat(logits.dtype) ? result.cast(logits.dtype) : result;
  });
}
