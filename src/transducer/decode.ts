/** Batched transducer decoding. One row is bound by memory, so a step of several passages costs little more. */
import type { Emission, Query, Scorer, Scores, Search } from "./transducer.js";

/** `passages` are the encoder's frames. No result depends on the other passages. */
export function decodeBatch(
  scorer: Scorer,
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
    const scores = score(scorer, queries, frames);
    steps = steps.map((step, index) => (step.done ? step : runs[index].next(scores.splice(0, step.value.length))));
  }
  return steps.map(({ value }) => value as Emission[]);
}

function score(scorer: Scorer, queries: readonly Query[], frames: readonly Float32Array[]): Scores[] {
  const fresh = [...new Set(queries.map(({ prefix }) => prefix))].filter(({ prediction }) => !prediction);
  if (fresh.length > 0) {
    const predictions = scorer.predict(
      fresh.map(({ label }) => label),
      fresh.map(({ parent }) => parent?.prediction),
    );
    for (const [row, prefix] of fresh.entries()) prefix.prediction = predictions[row];
  }
  return scorer.score(
    frames,
    queries.map(({ prefix }) => prefix.prediction as Float32Array),
  );
}
