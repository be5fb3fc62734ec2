import { DTYPES, isFloat } from "../core/dtype.js";
import { OssicleError } from "../core/errors.js";
import { IDENTITY } from "../core/formula.js";
import { broadcastLayout, repeatsElements } from "../core/layout.js";
import { profileClock, recordCost } from "../core/profile.js";
import { formatShape, sameShape, shapeError } from "../core/shape.js";
import { releaseTemporaries } from "../core/temporaries.js";
import { evaluateInto, map } from "../ops/map/map.js";
import { temporaryCopy } from "../ops/map/write.js";
import type { Apply } from "../ops/op.js";
import { bytesRead, checkDevices } from "./dispatch.js";
import { scope } from "./scope.js";
import { isRecorded, isRecording, Leaf } from "./tape.js";
import type { Tensor } from "./tensor.js";
import type { Traced } from "./trace.js";

/** Evaluates a formula into `target`. Every check comes first, so after an error nothing has been written. */
export function overwrite(operation: string, target: Tensor, traced: Traced, apply: Apply): void {
  checkFits(operation, target, traced);
  const { aliases } = target.references;
  if (isRecording() && aliases?.isOnTape && !target.requiresGrad) {
    throw new OssicleError("NO_GRADIENT", `${operation}: a view that was made inside noGrad() changes only there.`);
  }
  if (!isFloat(target.dtype) || !isRecorded([target, ...traced.inputs])) {
    write(target, traced);
    return;
  }
  if (target.origin?.node instanceof Leaf || aliases?.holdsParameter) {
    throw new OssicleError("NO_GRADIENT", `${operation}: a parameter, or a view of one, changes only inside noGrad().`);
  }
  scope(() => {
    // The gradient may need the values that are about to be overwritten.
    const inputs = traced.inputs.map((input) => (input.storage === target.storage ? input.clone() : input));
    // As an unread input, the target stays on the tape, so its sources get a gradient of zeros.
    const [result] = apply(
      map,
      target.requiresGrad && !aliases ? [...inputs, target] : inputs,
      { formula: traced.formula, shape: target.shape, dtype: target.dtype },
      target.device,
    );
    write(target, { inputs: [result], formula: IDENTITY });
    if (aliases) aliases.change(target, result);
    else target.origin = result.origin;
  });
}

export function checkWritable(operation: string, target: Tensor, inputs: readonly Tensor[]): void {
  checkDevices(operation, inputs, target.device);
  if (repeatsElements(target.layout)) {
    throw new OssicleError("INVALID_ARGUMENT", `${operation}: this view holds some elements twice. Use clone() first.`);
  }
}

function checkFits(operation: string, target: Tensor, { inputs, formula }: Traced): void {
  checkWritable(operation, target, inputs);
  const [result] = map.infer(inputs, { formula, shape: target.shape });
  if (!sameShape(result.shape, target.shape)) {
    throw shapeError(
      operation,
      `a result of shape ${formatShape(result.shape)} does not fit ${formatShape(target.shape)}`,
    );
  }
  const converts = inputs.length === 0 || formula.isIdentity;
  if (!converts && DTYPES[result.dtype].kind > DTYPES[target.dtype].kind) {
    throw new OssicleError(
      "DTYPE_MISMATCH",
      `${operation}: a ${result.dtype} result does not fit a ${target.dtype} tensor.`,
    );
  }
}

function write(target: Tensor, { inputs, formula }: Traced): void {
  const start = profileClock();
  try {
    const sources = inputs.map((input) => (overlapsUnsafely(input, target) ? temporaryCopy(input) : input));
    evaluateInto(target, sources, formula);
    target.storage.version++;
    if (start !== undefined)
      recordCost(start, { operation: `${formula.name} in place`, flops: 0, bytes: bytesRead([target, ...inputs]) });
  } finally {
    releaseTemporaries();
  }
}

/** Whether writing one element of `target` could change what `input` gives for another. */
function overlapsUnsafely(input: Tensor, target: Tensor): boolean {
  if (input.storage !== target.storage) return false;
  return (
    input.offset !== target.offset || !sameShape(broadcastLayout(input.layout, target.shape).strides, target.strides)
  );
}
