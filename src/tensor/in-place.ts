import { DTYPES } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { type Formula, IDENTITY } from "../core/formula.js";
import { broadcastTo, repeatsElements } from "../core/layout.js";
import { formatShape, sameShape, shapeError } from "../core/shape.js";
import { releaseTemporaries } from "../cpu/storage.js";
import { temporaryCopy } from "../ops/map/map.cpu.js";
import { map } from "../ops/map/map.js";
import { isRecorded } from "./tape.js";
import type { Tensor } from "./tensor.js";

/** Evaluates `formula` into `target`. Every check comes first, so after an error nothing has been written. */
export function overwrite(operation: string, target: Tensor, inputs: readonly Tensor[], formula: Formula): void {
  if ([target, ...inputs].some(({ device }) => device !== "cpu")) {
    throw new OssicleError("DEVICE_MISMATCH", `${operation} has no GPU kernel. Use the form that gives a new tensor.`);
  }
  if (isRecorded([target, ...inputs])) {
    throw new OssicleError(
      "NO_GRADIENT",
      `${operation} has no gradient. Use it inside noGrad(), or the form that gives a new tensor.`,
    );
  }
  const [result] = map.infer(inputs, { formula, shape: target.shape });
  if (!sameShape(result.shape, target.shape)) {
    throw shapeError(
      operation,
      `a result of shape ${formatShape(result.shape)} does not fit ${formatShape(target.shape)}`,
    );
  }
  const converts = inputs.length === 0 || formula.key === IDENTITY.key;
  if (!converts && DTYPES[result.dtype].kind > DTYPES[target.dtype].kind) {
    throw new OssicleError(
      "DTYPE_MISMATCH",
      `${operation}: a ${result.dtype} result does not fit a ${target.dtype} tensor.`,
    );
  }
  if (repeatsElements(target.layout)) {
    throw new OssicleError("INVALID_ARGUMENT", `${operation}: this view holds some elements twice. Use clone() first.`);
  }

  try {
    map.cpu(
      inputs.map((input) => (interferes(input, target) ? temporaryCopy(input) : input)),
      [target],
      { formula },
    );
    target.storage.version++;
  } finally {
    releaseTemporaries();
  }
}

/** Whether writing one element of `target` could change what `input` gives for another. */
function interferes(input: Tensor, target: Tensor): boolean {
  if (input.storage !== target.storage) return false;
  return input.offset !== target.offset || !sameShape(broadcastTo(input.layout, target.shape).strides, target.strides);
}
