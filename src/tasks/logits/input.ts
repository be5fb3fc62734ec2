/** Logits as callers give them, from any runtime. */

import { checkOptions, isPlainObject } from "../../core/checks.js";
import { invalidArgument } from "../../core/errors.js";
import { formatShape, shapeError } from "../../core/shape.js";
import { checkVocabulary, type Vocabulary } from "../../ctc/vocabulary.js";
import { tensor } from "../../tensor/create.js";
import { checkOnCpu } from "../../tensor/dispatch.js";
import { Tensor } from "../../tensor/tensor.js";

/** One clip's logits, raw or log-normalised: `[frames, classes]`, `[1, frames, classes]`, or flat in that order. */
export type Logits = Tensor | Float32Array | Float64Array | number[][] | number[][][];

/** What must be known of the model that logits come from. */
export interface LogitsOptions {
  vocabulary: Vocabulary;
  /** The time from one frame to the next. For wav2vec2 it is 0.02. */
  frameSeconds: number;
}

export function checkLogitsOptions(task: string, options: LogitsOptions, own: readonly string[]): void {
  // A loaded model has both fields, so it can be passed as the options.
  if (!options?.vocabulary || isPlainObject(options))
    checkOptions(task, options, ["vocabulary", "frameSeconds", ...own]);
  const { vocabulary, frameSeconds } = options;
  checkVocabulary(vocabulary);
  if (!(frameSeconds > 0 && frameSeconds < Infinity)) throw invalidArgument("frameSeconds", "above 0", frameSeconds);
}

/** As `[frames, classes]`, in the caller's scope. */
export function rowsOf(task: string, given: Logits, classCount: number): Tensor {
  const logits = given instanceof Tensor ? given : tensor(given);
  checkOnCpu(task, logits);
  const { shape, ndim } = logits;
  const isOneClip = ndim === 2 || (ndim === 3 && shape[0] === 1);
  if (ndim === 1 ? shape[0] % classCount === 0 : isOneClip && shape[ndim - 1] === classCount) {
    return logits.reshape([-1, classCount]);
  }
  const expected = `[frames, ${classCount}] or [1, frames, ${classCount}] for this vocabulary`;
  throw shapeError(task, `expected shape ${expected}, but got ${formatShape(shape)}`);
}
