import { joinArrays } from "../core/arrays.js";
import type { TypedArray } from "../core/dtype.js";
import { GraphedFunction } from "../tensor/graphed.js";
import { scope } from "../tensor/scope.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Scorer, Scores, Topology } from "./transducer.js";

/** What decoding needs of a transducer besides its encoder. It runs on the CPU, since each step waits for the last. */
export interface TransducerHead extends Topology {
  /** The length of a prediction. Before the first token it is all zeros. */
  readonly predictionSize: number;
  /** int32 `[rows]` and the predictions before them, to `[rows, predictionSize]`. */
  predict(tokens: Tensor, before: Tensor): Tensor;
  /** `[rows, width]` and their predictions, to `[rows, tokens + durations]` of logits. */
  joint(frames: Tensor, predictions: Tensor): Tensor;
}

/** Scores with a head's networks, each replayed as a graph. It gives the likeliest `candidates` among the tokens. */
export class NetworkScorer implements Scorer, Disposable {
  private readonly predictor: GraphedFunction;
  private readonly joiner: GraphedFunction;

  constructor(
    private readonly head: TransducerHead,
    candidates: number,
  ) {
    const byRow = (predictions: Tensor): Tensor => predictions.reshape([-1, head.predictionSize]);
    this.predictor = new GraphedFunction((tokens, before) => [head.predict(tokens, byRow(before))]);
    this.joiner = new GraphedFunction((frames, flat) => {
      const [predictions, { length: durationCount }] = [byRow(flat), head.durations];
      const logits = head.joint(frames.reshape([predictions.size(0), -1]), predictions);
      const [tokens, durations] = logits
        .split([logits.size(1) - durationCount, durationCount], 1)
        .map((part) => part.logSoftmax());
      const { indices, values } = tokens.topk(Math.min(candidates, tokens.size(1)));
      return [indices, values, durations];
    });
  }

  predict(tokens: readonly number[], before: readonly (Float32Array | undefined)[]): Float32Array[] {
    const states = before.map((prediction) => prediction ?? new Float32Array(this.head.predictionSize));
    const [predictions] = valuesOf(this.predictor, Int32Array.from(tokens), joinArrays(Float32Array, states));
    return rowsOf(predictions, tokens.length) as Float32Array[];
  }

  score(frames: readonly Float32Array[], predictions: readonly Float32Array[]): Scores[] {
    const [labels, byRank, byDuration] = valuesOf(
      this.joiner,
      joinArrays(Float32Array, frames),
      joinArrays(Float32Array, predictions),
    ).map((values) => rowsOf(values, frames.length).map((row) => Array.from(row)));
    return frames.map((_, row) => ({ labels: labels[row], byRank: byRank[row], byDuration: byDuration[row] }));
  }

  [Symbol.dispose](): void {
    this.predictor[Symbol.dispose]();
    this.joiner[Symbol.dispose]();
  }
}

const valuesOf = (graphed: GraphedFunction, ...inputs: TypedArray[]): TypedArray[] =>
  scope(() => graphed.call(...inputs).map((output) => output.data()));

function rowsOf(values: TypedArray, count: number): TypedArray[] {
  const width = values.length / count;
  return Array.from({ length: count }, (_, row) => values.subarray(row * width, (row + 1) * width));
}
