/** What the CTC functions ask of a batch of logits and its targets. */

import { checkInteger } from "../core/checks.js";
import { counted, invalidArgument } from "../core/errors.js";
import { checkLengths } from "../core/shape.js";
import { isList } from "../tensor/nested.js";
import { checkRank } from "../tensor/operands.js";
import type { Tensor } from "../tensor/tensor.js";

/** What every CTC function takes. */
export interface CtcOptions {
  /** The blank's class. The default is 0. */
  blank?: number;
  /** How many frames of each item are valid. The default is all. */
  lengths?: readonly number[];
}

export const CTC_OPTIONS = ["blank", "lengths"];

/** Checks logits of `[batch, frames, classes]` against the options, and fills in the defaults. */
export function checkBatch(operation: string, logits: Tensor, options: CtcOptions): Required<CtcOptions> {
  checkRank(operation, logits, ["batch", "frames", "classes"]);
  const [batch, frames, classes] = logits.shape;
  const { blank = 0 } = options;
  checkInteger(`${operation}: the blank`, blank, 0, classes - 1);
  return { blank, lengths: checkLengths(operation, "lengths", options.lengths, batch, frames) };
}

/** Throws unless there is a list of labels for each item, and each label is a class other than the blank. */
export function checkTargets(
  operation: string,
  logits: Tensor,
  targets: readonly ArrayLike<number>[],
  blank: number,
): void {
  const [batch, , classes] = logits.shape;
  if (!Array.isArray(targets) || targets.length !== batch || !Array.from(targets).every(isList)) {
    throw invalidArgument(
      `${operation}: the targets`,
      `${counted(batch, "list")} of labels, one for each item`,
      targets,
    );
  }
  targets.forEach((labels, item) => {
    for (let position = 0; position < labels.length; position++) {
      const label = labels[position];
      if (Number.isInteger(label) && label >= 0 && label < classes && label !== blank) continue;
      const expected = `a class from 0 to ${classes - 1} other than the blank (${blank})`;
      throw invalidArgument(`${operation}: label ${position} of item ${item}`, expected, label);
    }
  });
}

/** A label takes a frame, and so does the blank between two that are equal. */
export function framesNeeded(labels: readonly number[]): number {
  return labels.length + labels.filter((label, position) => label === labels[position - 1]).length;
}
