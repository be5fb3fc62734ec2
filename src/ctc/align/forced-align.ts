import { checkOptions } from "../../core/checks.js";
import { counted, OssicleError } from "../../core/errors.js";
import { tensor } from "../../tensor/create.js";
import { checkOnCpu } from "../../tensor/dispatch.js";
import { scope } from "../../tensor/scope.js";
import type { Tensor } from "../../tensor/tensor.js";
import { CTC_OPTIONS, type CtcOptions, checkBatch, checkTargets, framesNeeded } from "../batch.js";
import { logProbabilitiesOf } from "../probabilities.js";
import { bestStates } from "./viterbi.js";

/** The frames of one label. */
export interface Span {
  token: number;
  start: number;
  /** The frame after its last. */
  end: number;
  /** Its mean probability over those frames. */
  score: number;
}

/** One item's best path. */
export interface Alignment {
  /** The path's log probability. */
  score: number;
  spans: Span[];
}

/**
 * The Viterbi path of each target through `[batch, frames, classes]`, raw or log-normalised. It is exact, in time
 * that grows with frames times labels, and memory that grows with their sum.
 *
 * @example
 * const [{ spans }] = forcedAlign(tensor([[[0, 9, 0], [0, 9, 0], [0, 0, 9]]]), [[1, 2]]);
 * spans.map(({ end }) => end); // [2, 3]
 */
export function forcedAlign(
  logits: Tensor,
  targets: readonly ArrayLike<number>[],
  options: CtcOptions = {},
): Alignment[] {
  checkOptions("forcedAlign", options, CTC_OPTIONS);
  const { blank, lengths } = checkBatch("forcedAlign", logits, options);
  checkOnCpu("forcedAlign", logits);
  checkTargets("forcedAlign", logits, targets, blank);
  const alignmentError = (item: number, problem: string): OssicleError =>
    new OssicleError(
      "INVALID_ARGUMENT",
      `forcedAlign: item ${item} ${problem}. Check that the text belongs to this audio.`,
    );

  for (const [item, labels] of targets.entries()) {
    const needed = framesNeeded(Array.from(labels));
    if (needed <= lengths[item]) continue;
    const need = `${counted(labels.length, "label")} need${labels.length === 1 ? "s" : ""} at least ${needed}`;
    throw alignmentError(item, `has ${counted(lengths[item], "frame")}, but its ${need}`);
  }
  return targets.map((labels, item) => {
    const alignment = scope(() =>
      alignLabels(logProbabilitiesOf(logits.slice(item, [0, lengths[item]])), labels, blank),
    );
    if (alignment) return alignment;
    throw alignmentError(item, "has no path with a probability above 0");
  });
}

/** `forcedAlign` for one item's `[frames, classes]`. `undefined` if every path is impossible. */
function alignLabels(logProbabilities: Tensor, labels: ArrayLike<number>, blank: number): Alignment | undefined {
  const states = scope(() => bestStates(logProbabilities.cast("float32"), labels, blank));
  if (!states) return undefined;
  const classes = states.map((state) => (state % 2 ? labels[state >> 1] : blank));
  const chosen = scope(() => logProbabilities.gather(1, tensor(classes, { shape: [classes.length, 1] })).data());

  const spans: Span[] = [];
  let score = 0;
  states.forEach((state, frame) => {
    score += chosen[frame];
    if (state % 2 === 0) return;
    spans[state >> 1] ??= { token: classes[frame], start: frame, end: frame, score: 0 };
    spans[state >> 1].end++;
    spans[state >> 1].score += Math.exp(chosen[frame]);
  });
  for (const span of spans) span.score /= span.end - span.start;
  return { score, spans };
}
