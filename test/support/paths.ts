import { positionsIn } from "./naive.ts";

/** Every CTC path through `[frames][classes]`, with the labels that it spells and its log probability. */
export function everyPath(logits, classes, blank) {
  const logTotals = logits.map((row) => Math.log(row.reduce((sum, logit) => sum + Math.exp(logit), 0)));
  return Array.from(positionsIn(logits.map(() => classes)), (path) => ({
    path: [...path],
    labels: path.filter((label, frame) => label !== blank && label !== path[frame - 1]),
    score: path.reduce((sum, label, frame) => sum + logits[frame][label] - logTotals[frame], 0),
  }));
}
