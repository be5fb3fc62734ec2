import { checkOptions } from "../../core/checks.js";
import { counted, OssicleError } from "../../core/errors.js";
import { checkLengths } from "../../core/shape.js";
import { type Op, sharedFloatType } from "../../ops/op.js";
import { fuse, stack } from "../../tensor/combine.js";
import { arange, tensor, zeros } from "../../tensor/create.js";
import { checkOnCpu } from "../../tensor/dispatch.js";
import { checkRank } from "../../tensor/operands.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { durationsInto, IS_UNUSABLE } from "./monotonic.cpu.js";

/** The options of `monotonicAlign`. */
export interface MonotonicOptions {
  /** How many tokens of each item are valid. The default is all. */
  tokenLengths?: readonly number[];
  /** The same for frames. */
  frameLengths?: readonly number[];
}

const AXES = ["batch", "tokens", "frames"];

/** Takes scores of `[batch, frames, tokens]`, and each item's numbers of tokens and frames. */
const durationsOp: Op<undefined> = {
  name: "monotonicAlign",
  infer: ([{ shape }]) => [{ shape: [shape[0], shape[2]], dtype: "int32" }],
  cpu: (inputs, [durations]) => durationsInto(durations, inputs),
};

const isWithin = fuse((frame, start, end) => frame.lt(start).select(0, frame.lt(end).select(1, 0)));

/**
 * Monotonic alignment search, as in Glow-TTS: the path through `[batch, tokens, frames]` with the highest sum of scores
 * that gives each frame one token and each token a frame, in order. `path` is 1 on it and 0 elsewhere, and `durations`
 * is int32 `[batch, tokens]`.
 *
 * @example
 * monotonicAlign(tensor([[[0, 0, 1], [9, 9, 0]]])).durations; // [[1, 2]]
 */
export function monotonicAlign(scores: Tensor, options: MonotonicOptions = {}): { path: Tensor; durations: Tensor } {
  checkOptions("monotonicAlign", options, ["tokenLengths", "frameLengths"]);
  checkRank("monotonicAlign", scores, AXES);
  checkOnCpu("monotonicAlign", scores);
  const dtype = sharedFloatType("monotonicAlign", [scores]);
  const [batch, tokens, frames] = scores.shape;
  const tokenLengths = checkLengths("monotonicAlign", "tokenLengths", options.tokenLengths, batch, tokens);
  const frameLengths = checkLengths("monotonicAlign", "frameLengths", options.frameLengths, batch, frames);
  const sizes = tokenLengths.flatMap((tokenCount, item) => {
    const frameCount = frameLengths[item];
    if (tokenCount <= frameCount && (tokenCount > 0 || frameCount === 0)) return [tokenCount, frameCount];
    const has = `${counted(tokenCount, "token")} and ${counted(frameCount, "frame")}`;
    throw new OssicleError(
      "INVALID_ARGUMENT",
      `monotonicAlign: item ${item} has ${has}, but each token needs a frame, and each frame a token.`,
    );
  });

  return scope(() => {
    const inputs = [scores.detach().transpose(1, 2), tensor(Int32Array.from(sizes), { shape: [batch, 2] })];
    const [durations] = apply(durationsOp, inputs, undefined);
    if (durations.data().includes(IS_UNUSABLE))
      throw new OssicleError("INVALID_ARGUMENT", "monotonicAlign: the scores hold NaN or +Infinity.");
    const ends = durations.cumsum(1).unsqueeze(2).cast("float32");
    return { path: isWithin(arange(frames), ends.sub(durations.unsqueeze(2)), ends).cast(dtype), durations };
  });
}

/**
 * The quick, greedy form of `monotonicAlign`: 1 at each token's best frame at or after the previous token's, and 0
 * elsewhere. Ties go to the earlier frame, and NaN is the largest value, as in `argmax`.
 *
 * @example
 * monotonicArgmax(tensor([[[0, 5, 0], [9, 0, 1]]])); // [[[0, 1, 0], [0, 0, 1]]]
 */
export function monotonicArgmax(scores: Tensor): Tensor {
  checkRank("monotonicArgmax", scores, AXES);
  checkOnCpu("monotonicArgmax", scores);
  const dtype = sharedFloatType("monotonicArgmax", [scores]);
  if (scores.numel() === 0) return zeros(scores.shape, { dtype });
  const [batch, tokens, frames] = scores.shape;
  return scope(() => {
    const [rows, positions] = [scores.detach(), arange(frames, { dtype: "int32" })];
    const chosen = [zeros([batch, 1], { dtype: "int32" })];
    for (let token = 0; token < tokens; token++) {
      const earliest = chosen[token];
      const allowed = (): Tensor => rows.slice(null, token).maskedFill(positions.lt(earliest), -Infinity);
      // Where all that is allowed is -Infinity too, the first of the row would win.
      chosen.push(scope(() => allowed().argmax(1, { keepDims: true }).maximum(earliest)));
    }
    return stack(chosen.slice(1), 1).eq(positions).cast(dtype);
  });
}
