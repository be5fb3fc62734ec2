/** Batched transducer decoding. One row is bound by memory, so a step of several passages costs little more. */
import { scope } from "../tensor/scope.js";
import type { Emission, Query, Scores, Search, Transducer } from "./transducer.js";

/** `passages` are the encoder's frames. No result depends on the other passages. */
export function decodeBatch(
  transducer: Transducer,
  search: Search,
  passages: readonly (readonly Float32Array[])[],
): Emission[][] {
  const runs = passages.map((frames) => search.run(frames.length));
  let steps = runs.map((run) => run.next());
  while (steps.some(({ done }) => !done)) {
    const queries = steps.flatMap(({ done, value }) => (done ? [] : value));
    const frames = steps.flatMap(({ done, value }, index) =>
      done ? [] : value.map(({ frame }) => passages[index][frame]),
    );
    const scores = score(transducer, queries, frames, search.candidates);
    steps = steps.map((step, index) => (step.done ? step : runs[index].next(scores.splice(0, step.value.length))));
  }
  return steps.map(({ value }) => value as Emission[]);
}

function score(
  transducer: Transducer,
  queries: readonly Query[],
  frames: readonly Float32Array[],
  candidates: number,
): Scores[] {
  const fresh = [...new Set(queries.map(({ prefix }) => prefix))].filter(({ prediction }) => !prediction);
  if (fresh.length > 0) {
    const predictions = transducer.predict(
      fresh.map(({ label }) => label),
      fresh.map(({ parent }) => parent?.prediction),
    );
    for (const [row, prefix] of fresh.entries()) prefix.prediction = predictions[row];
  }

  return scope(() => {
    const logits = transducer.joint(
      frames,
      queries.map(({ prefix }) => prefix.prediction as Float32Array),
    );
    const { length: durationCount } = transducer.durations;
    const [tokens, durations] = logits
      .split([logits.size(1) - durationCount, durationCount], 1)
      .map((part) => part.logSoftmax());
    const { indices, values } = tokens.topk(Math.min(candidates, tokens.size(1)));
    const [labels, byRank, byDuration] = [indices, values, durations].map((all) => all.toArray() as number[][]);
    return queries.map((_, row) => ({ labels: labels[row], byRank: byRank[row], byDuration: byDuration[row] }));
  });
}
