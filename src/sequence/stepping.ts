/** What `generate` and `beamSearch` share: the caller's model, and the calls to it. */

import { checkInteger } from "../core/checks.js";
import { invalidArgument } from "../core/errors.js";
import { formatShape, shapeError } from "../core/shape.js";
import { checkTaskContext, throwIfCancelled } from "../core/task-context.js";
import { tensor } from "../tensor/create.js";
import { checkTensors } from "../tensor/handle.js";
import type { Tensor } from "../tensor/tensor.js";

/** What a step is told besides the last tokens. */
export interface StepContext {
  /** Counted from 0. */
  readonly index: number;
  /** For each row, the row of the step before that it continues, as `KeyValueCache.reorder` takes them. */
  readonly parents: readonly number[];
  /** For each row, its tokens so far, without the start token. */
  readonly sequences: readonly (readonly number[])[];
}

/**
 * From each row's last token, as int32 `[rows]`, to the logits of its next, as `[rows, classes]`. They may be on either
 * device, and are then freed.
 */
export type Step = (tokens: Tensor, context: StepContext) => Tensor | Promise<Tensor>;

/** When decoding starts and stops. */
export interface StepOptions {
  /** The token that the first step gets, or one for each item of a batch. */
  start: number | readonly number[];
  /** The most tokens to make for an item. */
  maxTokens: number;
  /** Any of these ends a sequence. */
  endTokens?: readonly number[];
  /** Aborting it stops the decoding before its next step. */
  signal?: AbortSignal;
}

/** A decoded sequence. */
export interface Sequence {
  /** Without the start token, and with the end token if it reached one. */
  tokens: number[];
  /** Of each, under the step's logits. */
  logProbabilities: number[];
  /** Their sum. */
  logProbability: number;
}

export const STEP_OPTIONS = ["start", "maxTokens", "endTokens", "signal"];

/** Gives each item's start token. */
export function checkStepping(
  operation: string,
  step: Step,
  { start, maxTokens, endTokens = [], signal }: StepOptions,
): number[] {
  if (typeof step !== "function") throw invalidArgument(`${operation}: the step`, "a function", step);
  if (!Array.isArray(endTokens)) throw invalidArgument(`${operation}: endTokens`, "an array", endTokens);
  const starts = [start].flat();
  for (const token of starts) checkInteger(`${operation}: each start token`, token, 0);
  for (const token of endTokens) checkInteger(`${operation}: each end token`, token, 0);
  checkInteger(`${operation}: maxTokens`, maxTokens, 0);
  checkTaskContext({ signal });
  return starts;
}

/** The logits come to the CPU, where tokens are chosen. The caller owns them. */
export async function takeStep(
  operation: string,
  step: Step,
  last: readonly number[],
  context: StepContext,
  signal?: AbortSignal,
): Promise<Tensor> {
  throwIfCancelled(signal);
  using tokens = tensor(Int32Array.from(last));
  const result = await step(tokens, context);
  checkTensors(`${operation}: the step's result`, [result]);
  using logits = result;
  const { shape } = logits;
  if (shape.length === 2 && shape[0] === last.length && shape[1] > 0) return await logits.toCpu();
  throw shapeError(operation, `the step must give shape [${last.length}, classes], but gave ${formatShape(shape)}`);
}
