/**
 * Viterbi alignment with recursive checkpointing, in place of a trellis of frames by labels. Position 0 is the first
 * blank, and position `i` is label `i` with the blank after it. The forward pass keeps a few columns of scores, and the
 * parts between them are solved last to first. Each part's end state is known by then, so only the narrow cone of
 * positions that can reach it is recomputed.
 */
import { ceilDiv, roundUp } from "../../core/shape.js";
import type { Op } from "../../ops/op.js";
import { tensor } from "../../tensor/create.js";
import { scope } from "../../tensor/scope.js";
import { apply, type Tensor } from "../../tensor/tensor.js";
import { BLANKS, CLASS_PADDING, LABELS, sweepInto } from "./viterbi.cpu.js";

const FRAMES_PER_SWEEP = 64;
const MAX_PARTS = 32;

/** Takes a column, some frames, and the classes. Gives the columns after the last `kept` frames: one, or all. */
const sweepOp: Op<{ blank: number; kept: number }> = {
  name: "forcedAlign",
  infer: ([column], { kept }) => [{ shape: [kept, ...column.shape], dtype: "float64" }],
  cpu: (inputs, [after], { blank }) => sweepInto(after, inputs, blank),
};

/** The best score of the blank and of the label at each position from `first` on, as `[2, positions]`. */
interface Column {
  readonly scores: Tensor;
  readonly first: number;
}

/** Even states are blanks and odd ones labels, in the order of the path. */
const positionOf = (state: number): number => (state + 1) >> 1;

/**
 * Each frame's state on the best path through float32 `[frames, classes]`: `2 * i + 1` within label `i`, and `2 * i`
 * within the blank before it. `undefined` if every path is impossible.
 */
export function bestStates(logProbabilities: Tensor, labels: ArrayLike<number>, blank: number): Int32Array | undefined {
  const frames = logProbabilities.size(0);
  const states = new Int32Array(frames + 1);
  // Both ends of a whole path lead to the last blank, so one more frame in that state picks the better of them.
  states[frames] = 2 * labels.length;
  const classList = new Int32Array(labels.length + 2 + CLASS_PADDING).fill(blank);
  classList.set(labels, 2);
  using classes = tensor(classList);

  function sweep({ scores, first }: Column, start: number, end: number, kept: number): Tensor {
    const inputs = [scores, logProbabilities.slice([start, end]), classes.slice([first])];
    return apply(sweepOp, inputs, { blank, kept })[0];
  }

  /** Of the column before frame `start`, the positions that can reach the known state of frame `end`. */
  function cone({ scores, first }: Column, start: number, end: number): Column {
    const last = positionOf(states[end]);
    const from = Math.max(first, last - (end - start) - 1);
    return { scores: scores.slice(null, [from - first, last + 1 - first]), first: from };
  }

  function advance(column: Column, start: number, stop: number, end: number): Column {
    let current = column;
    for (let frame = start; frame < stop; frame += FRAMES_PER_SWEEP) {
      const [previous, next] = [current, frame + FRAMES_PER_SWEEP];
      current = scope(() =>
        cone({ scores: sweep(previous, frame, next, 1).slice(0), first: previous.first }, next, end),
      );
      if (previous !== column) previous.scores.dispose();
    }
    return current;
  }

  /** Fills in the states from `start` to `end`, and tells whether there is a path. */
  function solve(before: Column, start: number, end: number): boolean {
    const column = cone(before, start, end);
    if (end - start <= FRAMES_PER_SWEEP) return traceBack(column, start, end);
    const length = roundUp(ceilDiv(end - start, MAX_PARTS), FRAMES_PER_SWEEP);
    const parts = [{ column, start }];
    for (let next = start + length; next < end; next += length) {
      parts.unshift({ column: advance(parts[0].column, next - length, next, end), start: next });
    }
    return parts.every((part) => scope(() => solve(part.column, part.start, Math.min(part.start + length, end))));
  }

  function traceBack(column: Column, start: number, end: number): boolean {
    const [table, positions] = [sweep(column, start, end, end - start).data(), column.scores.size(1)];
    const scoreOf = (frame: number, state: number): number =>
      table[(2 * (frame - start) + (state % 2 ? LABELS : BLANKS)) * positions + positionOf(state) - column.first];

    for (let frame = end - 1; frame >= start; frame--) {
      const next = states[frame + 1];
      const maySkipBlank = next % 2 === 1 && labels[next >> 1] !== labels[(next >> 1) - 1];
      let best = next;
      for (let state = next - 1; state >= Math.max(next - (maySkipBlank ? 2 : 1), 0); state--) {
        if (scoreOf(frame, state) > scoreOf(frame, best)) best = state;
      }
      if (scoreOf(frame, best) === -Infinity) return false;
      states[frame] = best;
    }
    return true;
  }

  const initial = new Float64Array(2 * (labels.length + 1)).fill(-Infinity).fill(0, 0, 1);
  const isPossible = scope(() =>
    solve({ scores: tensor(initial, { shape: [2, labels.length + 1] }), first: 0 }, 0, frames),
  );
  return isPossible ? states.subarray(0, frames) : undefined;
}
